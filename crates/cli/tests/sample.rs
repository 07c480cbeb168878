//! `maskwright sample`.

mod common;

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use common::{Run, maskwright};
use serde_json::Value;

const SCHEMA: &str = r#"{"type": "object", "required": ["age"],
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "maximum": 120}}}"#;

fn sample(flags: &str) -> Run {
    let arguments: Vec<_> = ["sample"].into_iter().chain(flags.split(' ')).collect();
    let files = [("s.json", SCHEMA), ("any.json", "{}"), ("g.gbnf", "root ::= \"a\" [0-9]\r\n")];
    maskwright(&arguments, &files.map(|(name, text)| (name, text.as_bytes())))
}

fn is_valid(json: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).unwrap();
    jsonschema::is_valid(&parse(SCHEMA), &parse(json))
}

#[test]
fn a_schema_gives_one_json_text_a_line() {
    for (flag, expected) in [("", true), (" --invalid", false)] {
        let run = sample(&format!("--schema s.json -n 50 --seed 3{flag}"));
        assert_eq!((run.status, run.stderr.as_str(), run.stdout.lines().count()), (0, "", 50));
        assert!(run.stdout.lines().all(|line| is_valid(line) == expected), "{run:?}");
        assert!(!run.stdout.contains("\"age\": "));
        assert_eq!(sample(&format!("--schema s.json -n 50 --seed 3{flag}")).stdout, run.stdout);
        assert_ne!(sample(&format!("--schema s.json -n 50 --seed 4{flag}")).stdout, run.stdout);
    }
}

#[test]
fn regexes_and_grammars() {
    let judge = regex::Regex::new(r"\A(a[0-9]\n){7}\z").unwrap();
    for flags in ["--regex a[0-9] -n 7", "--grammar g.gbnf -n 7"] {
        assert!(judge.is_match(&sample(flags).stdout), "{flags}");
    }
}

#[test]
fn a_corpus_has_a_file_for_each_text_and_keeps_what_it_held() {
    let run = sample("--schema s.json -n 5 --out a/corpus");
    assert_eq!((run.status, run.stdout.as_str()), (0, ""));
    let corpus = run.folder.path().join("a/corpus");
    assert_eq!(sample(&format!("--schema s.json -n 3 --out {}", corpus.display())).status, 0);
    let files = fs::read_dir(corpus).unwrap();
    let texts: Vec<_> =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(texts.len() == 8 && texts.iter().all(|text| is_valid(text) && text.ends_with('}')));
}

#[test]
fn errors_name_their_cause() {
    sample("--schema s.json --max-bytes 3").assert_error(2, &["3 bytes", "the shortest has 9"]);
    sample("--schema any.json --invalid").assert_error(2, &["no near miss"]);
    sample("--regex a(").assert_error(2, &["--regex", "column 2"]);
    sample("--schema none.json").assert_error(2, &["none.json"]);
    sample("--regex a --out s.json").assert_error(2, &["cannot create s.json"]);
    sample("--regex a --schema s.json").assert_error(2, &["cannot be used with"]);
    sample("-n 1").assert_error(2, &["--schema"]);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskwright"));
    command.args(["sample", "--regex", "[a-z]+", "-n", "1000000000"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
