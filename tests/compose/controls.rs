//! Control tokens in a structural tag's free text, regexes and grammars.

use maskwright::{ErrorKind, Grammar, Place, TokenId};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::{EOS, check, check_with, tag, tokens, vocabulary};

const CONTROLS: [&str; 3] = ["<|a|>", "<|b|>", "<|end|>"];

#[track_caller]
fn marked(format: Value, accept: &[&str], reject: &[&str]) {
    check_with(&tag(format), &vocabulary(&CONTROLS, &["xy"]), accept, reject);
}

fn until(content: Value, end: impl Into<Value>) -> Value {
    json!({"type": "tag", "begin": "", "content": content, "end": end.into()})
}

fn regex(pattern: &str) -> Value {
    json!({"type": "regex", "pattern": pattern})
}

#[test]
fn free_text_takes_the_tokens_that_do_not_end_it() {
    let any = json!({"type": "any_text"});
    marked(any.clone(), &["", "<|a|>", "x<|a|><|end|>y"], &["x<eos>y"]);
    for end in [json!("<|end|>"), json!({"type": "token", "token": "<|end|>"})] {
        let accept = ["<|a|>x<|b|><|end|>", "<¦|end|><|end|>"];
        marked(until(any.clone(), end), &accept, &["<|a|>", "<|end|><|end|>"]);
    }
    marked(
        until(any, "<|end|>x<|a|>"),
        &["<|end|>xy<|a|><|end|><|end|>x<|a|>"],
        &["<|end|>x<|a|><|end|>x<|a|>"],
    );
    let without = |text: &str| json!({"type": "any_text", "excludes": [text]});
    marked(without("<|a|>"), &["<|b|>"], &["<|a|>", "<¦|a|>"]);
    marked(without("end"), &["<|b|>", "e<|b|>nd"], &["<|end|>"]);
}

#[test]
fn a_trigger_may_end_inside_a_tokens_name() {
    for (trigger, begin, bare) in [("<|a", "<|a|>f", "<|a|>"), ("x<|", "x<|b|>f", "x<|b|>")] {
        let tags = [json!({"begin": begin, "content": regex("1"), "end": "."})];
        let format = json!({"type": "triggered_tags", "triggers": [trigger], "tags": tags});
        marked(format, &[&format!("<|end|>{begin}1.")], &[bare, &format!("{begin}2.")]);
    }
}

#[test]
fn combinators_keep_control_tokens_out_of_their_text() {
    let known = vocabulary(&CONTROLS, &[]);
    let until = Grammar::text_until("<|end|>").unwrap();
    check_with(&until, &known, &["x<|end|>"], &["<|a|><|end|>"]);
    let triggered = Grammar::triggered([("<|a|>", Grammar::literal("x"))]).unwrap();
    check_with(&triggered, &known, &["y<|a|>x"], &["<|b|>"]);
}

#[test]
fn a_name_in_a_regex_or_a_grammar_is_that_token() {
    let pattern = r"^(?:[^<]*(<\|a\|>|y<\|b\|>)){1,2}.$";
    let (accept, reject) = (["x<|a|>y<|b|>.", "<|a|>."], ["<¦|a|>.", "<|b|>.", "<|a|><|a|>"]);
    marked(regex(pattern), &accept, &reject);
    check(&tag(regex(pattern)), &accept, &["<|b|>."]);
    for (syntax, grammar) in
        [("ebnf", r#"root ::= "x<|a|>" [^]*"#), ("lark", r#"start: "x" /<\|a\|>.*/"#)]
    {
        let format = json!({"type": "grammar", "syntax": syntax, "grammar": grammar});
        marked(format, &["x<|a|>y"], &["x<¦|a|>y", "x<|a|><|b|>"]);
    }
    let error = tag(regex(r"x\b<\|a\|>")).compile(&vocabulary(&CONTROLS, &[])).unwrap_err();
    let place = Place::Pointer("/format/pattern".into());
    assert_eq!((error.kind(), error.place()), (ErrorKind::Unsupported, Some(&place)));
}

/// Reads triggered text a letter at a time, where capitals stand for control tokens and each
/// trigger is followed by `!`. `None` if it is refused, and otherwise whether it is complete.
fn read(text: &str, triggers: &[String], excludes: &[String]) -> Option<bool> {
    let (mut free, mut in_span) = (String::new(), false);
    for letter in text.chars() {
        if std::mem::take(&mut in_span) {
            (letter == '!').then(|| free.clear())?;
            continue;
        }
        free.push(letter);
        in_span = triggers.iter().any(|trigger| free.ends_with(trigger));
        (in_span || !excludes.iter().any(|exclude| free.ends_with(exclude))).then_some(())?;
    }
    Some(!in_span)
}

#[test]
fn masks_agree_with_a_plain_search_for_mixed_markers() {
    let named = |text: &str| text.replace('A', CONTROLS[0]).replace('B', CONTROLS[1]);
    let steps = ["x", "y", "z", "!", "A", "B", "xy", "yxx", "x!", "!y"];
    let known = vocabulary(&CONTROLS, &steps[6..]);
    let ids: Vec<TokenId> = steps.iter().map(|step| tokens(&known, &named(step))[0]).collect();
    let random = &mut StdRng::seed_from_u64(0);
    for _ in 0..300 {
        let [triggers, excludes] = [(); 2].map(|()| {
            let count = random.random_range(0..3);
            let mut word = |_| -> String {
                let length = random.random_range(1..5);
                (0..length).map(|_| *['x', 'y', 'A', 'B'].choose(random).unwrap()).collect()
            };
            Vec::from_iter((0..count).map(&mut word))
        });
        let mark = json!({"type": "const_string", "value": "!"});
        let rules = Vec::from_iter(triggers.iter().map(|text| json!([named(text), mark])));
        let names = Vec::from_iter(excludes.iter().map(|text| named(text)));
        let format = json!({"type": "dispatch", "rules": rules, "excludes": names});
        let mut matcher = tag(format.clone()).compile(&known).unwrap().matcher();
        let mut text = String::new();
        for _ in 0..40 {
            let mask = matcher.mask().unwrap();
            let read = |more: &str| read(&format!("{text}{more}"), &triggers, &excludes);
            assert_eq!(Some(mask.allows(EOS)), read(""), "{format} after {text}");
            for (step, &id) in steps.iter().zip(&ids) {
                assert_eq!(mask.allows(id), read(step).is_some(), "{format}: {text} {step}");
            }
            let index = random.random_range(0..steps.len());
            assert_eq!(matcher.accept_token(ids[index]).unwrap(), mask.allows(ids[index]));
            text += if mask.allows(ids[index]) { steps[index] } else { "" };
        }
    }
}

#[test]
fn many_control_tokens_need_no_stack() {
    let mut limits = maskwright::Limits::default();
    limits.parser_items = 64;
    let format = until(json!({"type": "any_text"}), json!(["<|end|>x<|a|>", "y<|b|>"]));
    let options = maskwright::GrammarOptions::new().limits(limits);
    let grammar = Grammar::from_structural_tag_with(&format.to_string(), &options).unwrap();
    let text = "x<|end|>x<|b|><|a|>".repeat(200) + "y<|b|>";
    check_with(&grammar, &vocabulary(&CONTROLS, &[]), &[&text], &[]);
}
