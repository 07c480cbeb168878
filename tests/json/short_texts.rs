//! Every short text over a small alphabet, against `serde_json` and a validator.

use std::collections::BTreeSet;

use maskwright::Matcher;
use serde_json::{Value, json};

use crate::any_order;
use crate::common::json::{compile, validator};

const ALPHABET: &str = "[]{}\",:1a";
const LONGEST: usize = 6;

fn collect_json(text: &mut String, found: &mut Vec<(String, Value)>) {
    found.extend(serde_json::from_str(text).ok().map(|value| (text.clone(), value)));
    for c in ALPHABET.chars().take(if text.len() < LONGEST { usize::MAX } else { 0 }) {
        text.push(c);
        collect_json(text, found);
        text.pop();
    }
}

fn collect_allowed(matcher: &mut Matcher, text: &mut String, found: &mut BTreeSet<String>) {
    found.extend(matcher.is_complete().then(|| text.clone()));
    if text.len() == LONGEST {
        return;
    }
    let mask = matcher.mask().unwrap();
    for c in ALPHABET.chars().filter(|&c| mask.allows(c.into())) {
        assert!(matcher.accept_token(c.into()).unwrap());
        text.push(c);
        collect_allowed(matcher, text, found);
        text.pop();
        matcher.rollback(1).unwrap();
    }
}

#[test]
fn the_masks_allow_exactly_the_valid_short_texts() {
    let mut texts = Vec::new();
    collect_json(&mut String::new(), &mut texts);
    for schema in [
        json!(true),
        json!({"maximum": 111, "pattern": "^a.?$", "minItems": 1, "minProperties": 1}),
        json!({"type": "array", "uniqueItems": true, "contains": {"not": {"const": 11}}}),
        json!({"oneOf": [{"maxLength": 2, "maxItems": 1}, {"minLength": 2, "items": {"type": "integer"}}]}),
    ] {
        let validator = validator(&schema);
        let valid = texts.iter().filter(|(_, value)| validator.is_valid(value));
        let valid: BTreeSet<String> = valid.map(|(text, _)| text.clone()).collect();
        let mut allowed = BTreeSet::new();
        let mut matcher = compile(&schema.to_string(), &any_order()).matcher();
        collect_allowed(&mut matcher, &mut String::new(), &mut allowed);
        assert!(valid.len() > 10, "{schema}");
        assert_eq!(allowed, valid, "{schema}");
    }
}
