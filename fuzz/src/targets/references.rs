//! The comparisons of the integration tests, on a fuzzer's choices.

use std::sync::LazyLock;

use maskwright::{GrammarOptions, Result, Vocabulary};
use rand::RngExt;

use crate::Choices;
use crate::common::json::crossing_tokens;
use crate::common::rules::{self, Rules};
use crate::common::schemas::Maker;
use crate::common::validation::{self, Compared, Variant};
use crate::generate::options::limits;
use crate::notes::note;

/// A generated schema against the `jsonschema` crate.
pub fn schemas(_: &[u8], choices: &mut Choices) -> Result<()> {
    static CROSSING: LazyLock<Vocabulary> = LazyLock::new(crossing_tokens);
    let (variant, seed) = (choices.one_of(&Variant::ALL), choices.random());
    let depth = choices.random_range(1..=3);
    let mut maker = Maker::new(choices);
    let schema = maker.root(depth);
    note(format_args!("{variant:?}: {schema}"));
    let values = Vec::from_iter((0..24).map(|_| maker.value(2)));
    let options = (variant, GrammarOptions::new().limits(limits()));
    let mut compared = Compared::default();
    validation::compare(&schema, options, &values, (&CROSSING, &[seed]), &mut compared)?;
    if compared.valid_values + compared.finished_walks > 0 {
        note("compiled");
    }
    Ok(())
}

/// Generated rules against a naive recogniser.
pub fn grammars(_: &[u8], choices: &mut Choices) -> Result<()> {
    let rules = Rules::random(choices);
    note(rules.text(false));
    if rules::compare(&rules, limits(), choices)? > 0 {
        note("compiled");
    }
    Ok(())
}
