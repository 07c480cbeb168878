//! The verdicts that a correct engine never gives cause for.

use std::path::Path;

use maskwright::TokenId;
use maskwright_cases::{Case, Engine, Outcome, Stop, Text, Tokenizer, read_cases, replay};

/// Compiles anything, and answers every step in one way.
struct Stuck(fn() -> Result<bool, Stop>);

impl Engine for Stuck {
    type Compiled = ();
    type Matcher = ();

    fn compile(&mut self, _: &Case) -> Result<(), Stop> {
        Ok(())
    }

    fn start(&mut self, (): &()) {}

    fn step(&mut self, (): &mut (), _: TokenId) -> Result<bool, Stop> {
        self.0()
    }
}

#[test]
fn a_broken_engine_does_not_pass() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../grammars/date.cases.jsonl");
    let case = &read_cases(&file).unwrap()[0];
    let tokenizer = Tokenizer::load("cl100k", &[]).unwrap();
    let texts = Text::all_of(case, &tokenizer);
    for (mut engine, outcome, words) in [
        (Stuck(|| Ok(true)), Outcome::WrongAccept, "reject[0] is allowed"),
        (Stuck(|| Ok(false)), Outcome::WrongReject, "accept[0] at byte 0"),
        (Stuck(|| Err(Stop::Refused("a\n  limit".into()))), Outcome::Refused, "a limit"),
        (Stuck(|| Err(Stop::Fault("dead end".into()))), Outcome::Fault, "dead end"),
        (Stuck(|| panic!("out of bounds")), Outcome::Fault, "panic: out of bounds"),
    ] {
        let verdict = replay(&mut engine, case, &texts);
        assert!(verdict.outcome == outcome && verdict.reason.contains(words), "{verdict:?}");
    }
}

#[test]
fn a_cases_controls_are_tokens_in_its_texts() {
    let plain = Tokenizer::load("cl100k", &[]).unwrap();
    let names = ["<|a|>", "<|a|>b", "hello", "<|fim_prefix|>"].map(String::from);
    let tokenizer = plain.with_controls(&names).unwrap().unwrap();
    let vocabulary = tokenizer.vocabulary();
    assert_eq!(vocabulary.size(), plain.vocabulary().size() + 2);
    let shown = |id| match vocabulary.controls().find(|control| control.0 == id) {
        Some((_, name)) => format!("[{name}]"),
        None => String::from_utf8_lossy(vocabulary.text(id).unwrap()).into(),
    };
    let tokens = tokenizer.encode("x<|a|>b<|a|>hello<|fim_prefix|><|a").unwrap();
    let text: String = tokens.into_iter().map(shown).collect();
    assert_eq!(text, "x[<|a|>b][<|a|>][hello][<|fim_prefix|>]<|a");
}
