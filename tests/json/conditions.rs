//! Objects with many conditions, and values that are dear to build.

use maskwright::{GrammarOptions, KeyOrder, Limits};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};

use crate::check_with;
use crate::common::json::crossing_tokens;
use crate::common::schemas::Maker;
use crate::common::validation::{Compared, Variant, compare};

fn with_step_work(step_work: u64) -> GrammarOptions {
    let mut limits = Limits::default();
    limits.step_work = step_work;
    GrammarOptions::new().limits(limits)
}

/// Conditions on the key `b`, as a list or as a chain of `else`.
fn conditions_on_a_tag(random: &mut StdRng, tags: &[Value]) -> Value {
    let mut rules = Vec::new();
    for _ in 0..random.random_range(5..9) {
        let count = random.random_range(1..=2);
        let list: Vec<_> = tags.sample(random, count).collect();
        let mut rule = json!({"if": {"properties": {"b": {"enum": list}}}});
        if random.random_bool(0.5) {
            rule["if"]["required"] = json!(["b"]);
        }
        rule["then"] = json!({"properties": {"a": Maker::new(random).schema(1, false)}});
        match random.random_range(0..8) {
            0 => rule["then"]["required"] = json!(["c"]),
            1 => rule["else"] = json!({"properties": {"c": {"type": "string"}}}),
            2 => rule = json!({"not": {"allOf": [rule["if"], rule["then"]]}}),
            3..=4 => rule["else"] = rules.pop().unwrap_or(true.into()),
            _ => {}
        }
        rules.push(rule);
    }
    let required = &["b", "a"][..random.random_range(0..=2)];
    json!({"type": "object", "properties": {"a": {}, "b": {}, "c": {}}, "required": required, "allOf": rules})
}

#[test]
fn conditions_on_one_tag_agree_with_a_validator() {
    let tags = [json!("a"), json!("b"), json!("ab"), json!("x"), json!(1), json!(2.5), json!(7)];
    let (vocabulary, mut compared) = (crossing_tokens(), Compared::default());
    for seed in 0..60 {
        let random = &mut StdRng::seed_from_u64(seed);
        let schema = conditions_on_a_tag(random, &tags[..6]);
        println!("{schema}");
        let mut value = || {
            let (tag, mut maker) = (tags.choose(random).unwrap().clone(), Maker::new(random));
            let members = [("a", maker.value(1)), ("b", tag), ("c", maker.value(0))];
            let members = members.into_iter().map(|(key, value)| (key.to_owned(), value));
            Value::Object(members.filter(|_| random.random_ratio(4, 5)).collect())
        };
        let values: Vec<_> = (0..40).map(|_| value()).collect();
        for variant in Variant::ALL {
            let options = (variant, GrammarOptions::new());
            compare(&schema, options, &values, (&vocabulary, &[seed]), &mut compared).unwrap();
        }
    }
    assert!(compared.valid_values > 2000 && compared.finished_walks > 30);
}

#[test]
fn a_payload_before_its_tag_takes_work_in_proportion_to_the_conditions() {
    for count in [24, 240] {
        let rule = |n| {
            json!({"if": {"properties": {"event": {"const": format!("e{n}")}}},
                "then": {"properties": {"data": {"required": [format!("k{n}")]}}}})
        };
        let schema = json!({"type": "object", "required": ["data", "event"],
            "properties": {"data": {"type": "object"}, "event": {"type": "string"}},
            "allOf": (0..count).map(rule).collect::<Vec<_>>()});
        let texts = [r#"{"data":{"k2":1},"event":"e2"}"#, r#"{"data":{"k2":1},"event":"e3|"}"#];
        for order in [KeyOrder::Declared, KeyOrder::Any] {
            check_with(&schema.to_string(), &with_step_work(2000 * count).key_order(order), &texts);
        }
    }
}

#[test]
fn conditions_that_share_no_key_are_solved_apart() {
    let names = |letter: char| (0..40).map(move |n| format!("{letter}{n}"));
    let flags = names('f').map(|name| (name, json!({"type": "boolean"})));
    let details = names('d').map(|name| (name, json!({"type": "string"})));
    let rule = |(flag, detail): (String, String)| {
        json!({"if": {"properties": {&flag: {"const": true}}, "required": [flag]},
            "then": {"required": [detail]}})
    };
    let schema = json!({"type": "object", "properties": flags.chain(details).collect::<Map<_, _>>(),
        "allOf": names('f').zip(names('d')).map(rule).collect::<Vec<_>>()});
    let texts =
        [r#"{"f0":true,"f7":false,"f39":true,"d0":"","d39":""}"#, r#"{"f3":true,"d2":""|}"#];
    for order in [KeyOrder::Declared, KeyOrder::Any] {
        check_with(&schema.to_string(), &with_step_work(50_000).key_order(order), &texts);
    }
}

#[test]
fn patterns_that_meet_are_multiplied_by_the_compile() {
    let words = ["NEW", "SIGNED", "EXECUTED", "REJECTED", "DRAFT", "LOST"];
    let schema = json!({"properties": {"outer": {"properties": {
        "mail": {"format": "email", "pattern": "^[^@]{1,30}@[^@]{1,60}$"},
        "state": {"oneOf": words.map(|word| json!({"type": "string", "pattern": word}))}}}}});
    let texts = [r#"{"outer":{"mail":"a@b.c","state":"LOST"}}"#, r#"{"outer":{"state":"LOSTNE|W"#];
    check_with(&schema.to_string(), &with_step_work(5000), &texts);
}
