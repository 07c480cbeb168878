//! `maskwright generate`, with a real model.
#![cfg(feature = "model")]

mod common;

use common::{ROOT, Run, maskwright};
use serde_json::Value;

fn generate(flags: &[&str], prompt: &str) -> Run {
    let model = ["generate", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct"];
    maskwright(&[&model, flags, &[prompt]].concat(), &[])
}

#[test]
fn the_output_satisfies_the_schema_and_answers_the_prompt() {
    let file = format!("{ROOT}/grammars/person.json");
    let prompt = "Describe this person in JSON: Maria Silva is a 34-year-old nurse in Lisbon.";
    let run = generate(&["--schema", &file, "--temp", "0", "--whitespace", "spaced"], prompt);
    assert_eq!(run.status, 0, "{run:?}");
    let schema = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    let person: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(jsonschema::is_valid(&schema, &person), "{person}");
    assert_eq!((&person["age"], &person["city"]), (&34.into(), &"Lisbon".into()));
    assert!(run.stderr.contains("output tokens"));
    assert_eq!(run.folder.path().read_dir().unwrap().count(), 0, "nothing is left in the folder");
}

#[test]
fn a_seed_repeats_a_sampled_match_of_the_regex() {
    let pattern = "[a-z]{3,8} [0-9]{4}";
    let sampling = "--temp 1.5 --top-k 50 --top-p 0.99 --min-p 0.001 --repeat-penalty 1.1 \
                    --frequency-penalty -0.5 --presence-penalty 0.5 --seed 7";
    let flags: Vec<_> = sampling.split_whitespace().chain(["--regex", pattern]).collect();
    let [first, second] = [(); 2].map(|()| generate(&flags, "Say a word and a year."));
    assert!(
        regex::Regex::new(&format!("^{pattern}\n$")).unwrap().is_match(&first.stdout),
        "{first:?}"
    );
    assert_eq!((first.status, first.stdout), (0, second.stdout));
}

#[test]
fn a_bias_picks_the_choice_and_a_last_token_that_ends_the_text_is_not_cut_short() {
    // Token 49 is `A`.
    let flags = ["--choice", "A", "--choice", "B", "--max-tokens", "1", "--logit-bias"];
    for (bias, output) in [("49+100", "A\n"), ("49-inf", "B\n")] {
        let run = generate(&[&flags[..], &[bias]].concat(), "A or B?");
        assert_eq!((run.status, &*run.stdout), (0, output), "{run:?}");
    }
}

#[test]
fn a_budget_finishes_the_output_or_names_the_number_needed() {
    let run = generate(&["--json", "--max-tokens", "6", "--temp", "0"], "Tell a story in JSON.");
    assert!(run.status == 0 && run.stderr.contains("shaped the output"), "{run:?}");
    assert!(serde_json::from_str::<Value>(&run.stdout).unwrap().is_object());

    let run = generate(&["--regex", "[0-9]{3}", "--max-tokens", "2"], "Say a number.");
    assert_eq!(run.status, 2, "{run:?}");
    assert!(run.stderr.contains("--max-tokens is 2, but a complete output needs 3"), "{run:?}");
}

#[test]
fn a_ban_overrules_the_model_and_explain_shows_it() {
    let flags = "--ban paris --ban-regex [0-9] --ban-ignore-case --explain --temp 0 -n 12";
    let run = generate(&flags.split(' ').collect::<Vec<_>>(), "What is the capital of France?");
    assert!(run.stdout.contains("France") && !run.stdout.contains("Paris"), "{run:?}");
    let shows = |line: &str| line.starts_with("overruled") && line.contains("\" Paris\"");
    assert!(run.stderr.lines().any(shows), "{run:?}");
}

#[test]
fn broken_grammars_flags_and_models_are_named() {
    let files =
        [("bad.json", &br#"{"type": "name"}"#[..]), ("config.json", br#"{"model_type": "t5"}"#)];
    for (flags, words) in [
        ("--schema gone.json", "cannot read gone.json"),
        ("--schema bad.json", "bad.json:1:"),
        ("--regex a(", "--regex:1:2"),
        ("--regex a --json", "cannot be used with"),
        ("--top-p 1.5", "top_p must be from 0 to 1"),
        ("--temp -1", "temperature must be"),
        ("--logit-bias 12", "--logit-bias"),
        ("--ban-regex a(", "banned regex 1"),
        ("--max-tokens 0", "--max-tokens"),
        ("--model ./gone", "./gone is neither a folder nor a name on the hub"),
        ("--model .", r#"model_type is "t5""#),
    ] {
        let arguments: Vec<_> = ["generate", "Hi"].into_iter().chain(flags.split(' ')).collect();
        maskwright(&arguments, &files).assert_error(2, &[words]);
    }
}
