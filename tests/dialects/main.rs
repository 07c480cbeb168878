//! Regexes and Lark grammars mean what their authors meant, as Python's `re` and `lark` judge it.

#[path = "../common/mod.rs"]
mod common;
mod imports;
mod large;
mod llguidance;
mod regexes;
mod terminals;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use common::texts::{accepts, matcher, refused};
use common::vocabularies::single_bytes;
use maskwright::{ErrorKind, Grammar, GrammarOptions, Matcher, RegexDialect, Result};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::json;

fn in_dialect(dialect: RegexDialect) -> GrammarOptions {
    GrammarOptions::new().regex_dialect(dialect)
}

#[track_caller]
fn check(grammar: Result<Grammar>, accept: &[&str], reject: &[&str]) {
    common::texts::check(&grammar.unwrap(), accept, reject);
}

fn warnings(grammar: Result<Grammar>) -> Vec<String> {
    grammar.unwrap().warnings().iter().map(ToString::to_string).collect()
}

/// All texts of up to `longest` of these characters.
fn all_texts(chars: &str, longest: usize) -> Vec<String> {
    let (mut texts, mut done) = (vec![String::new()], 0);
    while texts[done].chars().count() < longest {
        let longer = Vec::from_iter(chars.chars().map(|c| format!("{}{c}", texts[done])));
        texts.extend(longer);
        done += 1;
    }
    texts
}

/// Python's verdicts on the texts, for each grammar that it takes.
fn verdicts(kind: &str, grammars: &[String], texts: &[String]) -> Vec<Option<Vec<bool>>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut judge = Command::new(root.join("target/venv/bin/python"))
        .arg(root.join("tests/dialects/judge.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("target/venv is missing: run `scripts/setup`");
    let job = json!({"kind": kind, "grammars": grammars, "texts": texts});
    judge.stdin.take().unwrap().write_all(job.to_string().as_bytes()).unwrap();
    serde_json::from_slice(&judge.wait_with_output().unwrap().stdout).expect("the judge failed")
}

/// Compares each grammar that Python takes with Python on all texts, and returns how many those are.
fn compare(
    kind: &str,
    grammars: &[String],
    texts: &[String],
    build: impl Fn(&str) -> Result<Grammar>,
) -> usize {
    let judged = grammars.iter().zip(verdicts(kind, grammars, texts));
    let judged = Vec::from_iter(judged.filter_map(|(grammar, valid)| Some((grammar, valid?))));
    for (grammar, valid) in &judged {
        let mut ours = match build(grammar) {
            Err(error) if error.kind() == ErrorKind::Unsatisfiable => None,
            built => Some(matcher(&built.unwrap_or_else(|error| panic!("{grammar}: {error}")))),
        };
        for (text, &is_valid) in texts.iter().zip(valid) {
            let text = if kind == "search" { &json!(text).to_string() } else { text };
            let is_accepted = ours.as_mut().is_some_and(|ours| accepts(ours, text));
            assert_eq!(is_accepted, is_valid, "{grammar} on {text:?}");
        }
    }
    judged.len()
}

/// A regex of these atoms, with groups that have these openings, and repeats with these marks.
fn random_regex(random: &mut StdRng, parts: [&[&str]; 3], depth: usize) -> String {
    let [atoms, openings, repeats] = parts;
    let term = |random: &mut StdRng| {
        let atom = match depth > 0 && random.random_bool(0.4) {
            true => {
                let opening = openings.choose(random).unwrap();
                format!("{opening}{})", random_regex(random, parts, depth - 1))
            }
            false => atoms.choose(random).unwrap().to_string(),
        };
        atom + if random.random_bool(0.4) { repeats.choose(random).unwrap() } else { "" }
    };
    let branch = |random: &mut StdRng| {
        let count = *[0, 1, 1, 2, 2, 2, 3, 3].choose(random).unwrap();
        String::from_iter((0..count).map(|_| term(random)))
    };
    let count = *[1, 1, 2, 3].choose(random).unwrap();
    Vec::from_iter((0..count).map(|_| branch(random))).join("|")
}
