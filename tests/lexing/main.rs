//! Where a terminal of a Lark grammar ends: longest match, lazy rules, lookarounds and indentation.

#[path = "../common/mod.rs"]
mod common;
mod endings;
mod generated;
mod indentation;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use common::texts::{accepts, check, matcher};
use maskwright::{ErrorKind, Grammar, TextGenerator};
use rand::SeedableRng;
use rand::rngs::StdRng;

fn lark(text: &str) -> Grammar {
    Grammar::from_lark(text).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

#[track_caller]
fn refused(text: &str, kind: ErrorKind, place: (usize, usize), words: &str) {
    common::texts::refused(Grammar::from_lark(text), kind, place, words);
}

/// All texts of up to `longest` of these pieces.
fn all_texts(pieces: &[&str], longest: usize) -> Vec<String> {
    let (mut texts, mut done) = (vec![String::new()], 0);
    for _ in 0..longest {
        for shorter in std::mem::replace(&mut done, texts.len())..texts.len() {
            let longer =
                Vec::from_iter(pieces.iter().map(|piece| [&texts[shorter], *piece].concat()));
            texts.extend(longer);
        }
    }
    texts
}

fn samples(grammar: &Grammar, count: usize, max_bytes: usize) -> Vec<String> {
    let generator = TextGenerator::new(grammar).unwrap().max_bytes(max_bytes);
    let random = &mut StdRng::seed_from_u64(1);
    (0..count).map(|_| generator.sample(random).unwrap()).collect()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn python(script: &str) -> Command {
    let mut command = Command::new(root().join("target/venv/bin/python"));
    command.arg(root().join("tests/lexing").join(script)).env("PYTHONPATH", root().join("scripts"));
    command
}

/// The verdicts of each reader on its texts. A reader is a Lark grammar, `ast` or `yaml`.
fn judged(batches: &[(&str, &[String])]) -> Vec<Vec<bool>> {
    let mut judge = python("judge.py")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("target/venv is missing: run `scripts/setup`");
    judge.stdin.take().unwrap().write_all(&serde_json::to_vec(batches).unwrap()).unwrap();
    serde_json::from_slice(&judge.wait_with_output().unwrap().stdout).expect("the judge failed")
}
