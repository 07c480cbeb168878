//! Our own steps where llguidance has no counterpart, beside our steps on the shared cases.

use std::fmt;

use indicatif::ProgressIterator;
use maskwright::{CompiledGrammar, KeyOrder, Matcher, TokenId};
use maskwright_cases::{Case, Engine, Maskwright, Settings, Stop, Text, Tokenizer};
use serde::Serialize;

use super::timed::{Times, time};
use crate::statistics::Row;

/// Microseconds.
#[derive(Serialize)]
pub struct Variants {
    shared_cases: Row,
    cases_only_we_pass: Row,
    any_key_order: Row,
    precomputed: Row,
    bare_copy: Row,
    precomputed_first_mask: Row,
}

struct Precomputed<'a>(Maskwright<'a>);

impl Engine for Precomputed<'_> {
    type Compiled = CompiledGrammar;
    type Matcher = Matcher;

    fn compile(&mut self, case: &Case) -> Result<CompiledGrammar, Stop> {
        let compiled = self.0.compile(case)?;
        compiled.precompute().map_err(|error| Stop::Refused(error.to_string()))?;
        Ok(compiled)
    }

    fn start(&mut self, compiled: &CompiledGrammar) -> Matcher {
        self.0.start(compiled)
    }

    fn step(&mut self, matcher: &mut Matcher, token: TokenId) -> Result<bool, Stop> {
        self.0.step(matcher, token)
    }
}

fn steps<'a>(times: impl IntoIterator<Item = &'a Times>) -> Row {
    Row::of_times(times.into_iter().flat_map(|times| &times.steps))
}

fn pass(engine: &mut impl Engine, cases: &[(&Case, &[Text])]) -> Vec<Times> {
    cases.iter().progress().filter_map(|(case, texts)| time(engine, case, texts).1).collect()
}

impl Variants {
    /// `shared` and `only_ours` are the times of the main pass.
    pub fn measure<'a>(
        tokenizer: &Tokenizer,
        settings: &Settings,
        cases: &[(&Case, &[Text])],
        shared: impl IntoIterator<Item = &'a Times>,
        only_ours: &[Times],
    ) -> Self {
        let vocabulary = tokenizer.vocabulary();
        vocabulary.clear_shared_masks();
        let any_order = settings.clone().with_key_order(KeyOrder::Any);
        let any_order = pass(&mut Maskwright::new(tokenizer, &any_order), cases);
        vocabulary.clear_shared_masks();
        let precomputed = pass(&mut Precomputed(Maskwright::new(tokenizer, settings)), cases);
        Variants {
            shared_cases: steps(shared),
            cases_only_we_pass: steps(only_ours),
            any_key_order: steps(&any_order),
            precomputed: steps(&precomputed),
            bare_copy: Row::of_bare_copy(vocabulary.mask_words()),
            precomputed_first_mask: Row::of_times(precomputed.iter().map(|case| &case.first_mask)),
        }
    }
}

impl fmt::Display for Variants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n== Maskwright alone\n\n{}", Row::heading("Time per step, µs"))?;
        for (name, row) in [
            ("on the cases that both pass", &self.shared_cases),
            ("on the cases that only we pass", &self.cases_only_we_pass),
            ("with keys in any order", &self.any_key_order),
            ("after precompute()", &self.precomputed),
            ("a bare copy of the mask", &self.bare_copy),
            ("first mask, with precompute()", &self.precomputed_first_mask),
        ] {
            writeln!(f, "{}", row.line(name))?;
        }
        Ok(())
    }
}
