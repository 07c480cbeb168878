//! The context-free grammars in `grammars/`: their masks, their texts and their cost.

mod common;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use common::reference::random_walks;
use common::vocabularies::{real, single_bytes};
use maskwright::{Grammar, Matcher, TokenId};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

const LARK: [&str; 5] = ["arithmetic", "c", "csv", "json", "sql"];

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn read(file: &str) -> String {
    std::fs::read_to_string(path(&format!("grammars/{file}"))).unwrap()
}

fn lark(name: &str) -> Grammar {
    Grammar::from_lark(&read(&format!("{name}.lark"))).unwrap()
}

fn examples(name: &str) -> Vec<String> {
    let cases = read(&format!("{name}.cases.jsonl"));
    let case: serde_json::Value = serde_json::from_str(cases.lines().next().unwrap()).unwrap();
    serde_json::from_value(case["accept"].clone()).unwrap()
}

/// Goes on at random from a point in an example, and after a while leans towards bytes that close.
fn walk(mut matcher: Matcher, example: &[u8], random: &mut StdRng) -> Option<String> {
    let mut text = example[..random.random_range(0..example.len().min(120))].to_vec();
    text.iter().for_each(|&byte| assert!(matcher.accept_token(byte.into()).unwrap()));
    let mut closers = *b")]};\"'\n";
    for step in 0..120 {
        let mask = matcher.mask().unwrap();
        let allowed: Vec<_> = mask.allowed().filter(|&token| token < 256).collect();
        if matcher.is_complete() && (allowed.is_empty() || random.random_range(0..40) < step) {
            return Some(String::from_utf8(text).unwrap());
        }
        closers.shuffle(random);
        let is_closing = random.random_range(0..60) < step.min(45);
        let closer = closers.into_iter().map(TokenId::from).find(|&c| is_closing && mask.allows(c));
        let marks: Vec<_> =
            allowed.iter().copied().filter(|&t| (t as u8).is_ascii_punctuation()).collect();
        let mark = marks.choose(random).copied().filter(|_| random.random_bool(0.3));
        let token = closer.or(mark).unwrap_or_else(|| *allowed.choose(random).unwrap());
        assert!(matcher.accept_token(token).unwrap());
        text.push(token as u8);
    }
    None
}

/// What Lark, and for SQL also SQLite, finds wrong with the texts.
fn faults(name: &str, texts: &[String]) -> String {
    let mut judge = Command::new(path("target/venv/bin/python"))
        .args([path("tests/cfg_judge.py"), path(&format!("grammars/{name}.lark"))])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("target/venv is missing: run `scripts/setup`");
    judge.stdin.take().unwrap().write_all(&serde_json::to_vec(texts).unwrap()).unwrap();
    let output = judge.wait_with_output().unwrap();
    assert!(output.status.success(), "the judge failed on {name}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn random_walks_parse_with_lark_and_prepare_in_sqlite() {
    for name in LARK {
        let (compiled, examples) = (lark(name).compile(&single_bytes()).unwrap(), examples(name));
        let random = &mut StdRng::seed_from_u64(1);
        let walks = examples.iter().cycle().take(5000);
        let texts =
            walks.filter_map(|example| walk(compiled.matcher(), example.as_bytes(), random));
        let mut texts: Vec<_> = texts.take(60).collect();
        assert_eq!(texts.len(), 60, "too few walks on {name} end");
        // One text that none of the grammars has shows that the judge is awake.
        texts.push("\"".into());
        let faults = faults(name, &texts);
        assert!(faults.starts_with("'\"'") && faults.lines().count() == 1, "{name}:\n{faults}");
    }
}

#[test]
fn masks_on_a_real_vocabulary_equal_trying_each_token() {
    let gbnf = Grammar::from_gbnf(&read("json.gbnf")).unwrap();
    for grammar in LARK.map(lark).iter().chain([&gbnf]) {
        assert_eq!(random_walks(grammar, &real("mistral"), 0..2, 25).len(), 2);
    }
}

#[test]
fn warm_steps_allocate_nothing() {
    for name in LARK {
        let mut matcher = lark(name).compile(&single_bytes()).unwrap().matcher();
        let (examples, mut mask) = (examples(name), [0; 9]);
        let mut replay = || {
            for example in &examples {
                matcher.reset();
                for byte in example.bytes() {
                    matcher.fill_mask(&mut mask).unwrap();
                    assert!(matcher.accept_token(byte.into()).unwrap());
                }
            }
        };
        replay();
        replay();
        assert_eq!(allocation_counter::measure(replay).count_total, 0, "{name}");
    }
}
