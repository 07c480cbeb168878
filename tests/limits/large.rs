//! The shortcuts for many keys, branches and earlier items, beside plain references.

use std::collections::BTreeSet;

use maskwright::{GrammarOptions, KeyOrder};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::common::json::{accepts, compile, replay, validator};
use crate::inputs::list;

#[test]
fn a_wide_object_allows_exactly_the_keys_that_can_come_next() {
    const KEYS: usize = 1100;
    let mut rng = StdRng::seed_from_u64(1);
    let names = Vec::from_iter((0..KEYS).map(|n| format!("{n}\"")));
    let is_required = |n: usize| n % 450 == 449;
    let all = list(KEYS, ",", |n| format!(r#""{n}": {{"const": 1}}"#));
    let schema = format!(
        r#"{{"properties": {{{all}}}, "required": ["449", "899"], "additionalProperties": false}}"#
    );
    for (order, is_shuffled) in
        [(KeyOrder::Declared, false), (KeyOrder::Any, false), (KeyOrder::Any, true)]
    {
        let mut matcher = compile(&schema, &GrammarOptions::new().key_order(order)).matcher();
        let mut turns = Vec::from_iter(0..KEYS);
        match order {
            KeyOrder::Declared => turns.retain(|&n| is_required(n) || rng.random_bool(0.3)),
            _ if is_shuffled => turns.shuffle(&mut rng),
            _ => turns.sort_by_key(|&n| &names[n]),
        }
        let mut left = BTreeSet::from_iter(0..KEYS);
        for (count, &key) in turns.iter().enumerate() {
            let mut accept =
                |text: &str| text.bytes().all(|byte| matcher.accept_token(byte.into()).unwrap());
            assert!(accept(if count == 0 { "{\"" } else { ":1,\"" }));
            let is_declared = order == KeyOrder::Declared;
            let last =
                left.iter().copied().find(|&n| is_declared && is_required(n)).unwrap_or(KEYS);
            for (depth, byte) in names[key].bytes().enumerate() {
                let next = left
                    .range(..=last)
                    .filter_map(|&n| names[n].strip_prefix(&names[key][..depth]));
                let next = BTreeSet::from_iter(next.map(|rest| u32::from(rest.as_bytes()[0])));
                assert_eq!(BTreeSet::from_iter(matcher.mask().unwrap().allowed()), next, "{key}");
                assert!(matcher.accept_token(byte.into()).unwrap());
            }
            left.retain(|&n| n > key || (n < key && !is_declared));
        }
        assert!(b":1".iter().all(|&byte| matcher.accept_token(byte.into()).unwrap()));
        assert_eq!(matcher.mask().unwrap().allows(b','.into()), !left.is_empty());
        assert!(matcher.accept_token(b'}'.into()).unwrap());
    }
}

#[test]
fn branches_with_constants_agree_with_a_validator_whether_or_not_they_overlap() {
    let mut rng = StdRng::seed_from_u64(2);
    let constants =
        Vec::from_iter((0..24).map(|n| if n < 12 { json!(n) } else { json!(format!("s{n}")) }));
    let objects = constants.iter().flat_map(|tag| [json!({"t": tag}), json!({"t": tag, "x": 1})]);
    let values = Vec::from_iter(constants.iter().cloned().chain(objects).chain([json!({})]));
    for round in 0..48 {
        let pool = &constants[[0..12, 12..24, 0..24][round % 3].clone()];
        let mut tags = Vec::from_iter(pool.sample(&mut rng, 7));
        tags.extend(rng.random_bool(0.4).then_some(tags[0]));
        let is_object = rng.random_bool(0.6);
        let branches = tags.into_iter().map(|tag| {
            let required: &[&str] = [&["t"][..], &["t", "x"], &[]][rng.random_range(0..11) / 5];
            let object = json!({"type": "object", "properties": {"t": {"const": tag}}, "required": required});
            if is_object { object } else { json!({"const": tag}) }
        });
        let union = json!({"oneOf": Vec::from_iter(branches)});
        for schema in [json!({"not": union}), union] {
            let options = GrammarOptions::new().key_order(KeyOrder::Any);
            let (compiled, validator) =
                (compile(&schema.to_string(), &options), validator(&schema));
            for value in &values {
                assert_eq!(
                    accepts(&compiled, &value.to_string()),
                    validator.is_valid(value),
                    "{schema} {value}"
                );
            }
        }
    }
}

#[test]
fn unique_objects_are_refused_at_the_first_byte_that_leaves_only_repeats() {
    let mut rng = StdRng::seed_from_u64(3);
    let (ids, names) = (json!([1, 2, 12, "a", null]), json!(["x", "xy", 1]));
    let item = json!({"type": "object", "properties": {"id": {"enum": ids}, "name": {"enum": names}},
        "required": ["id"], "additionalProperties": false});
    let schema = json!({"type": "array", "items": item, "uniqueItems": true}).to_string();
    let mut all = Vec::<Value>::new();
    for id in ids.as_array().unwrap() {
        all.push(json!({"id": id}));
        all.extend(names.as_array().unwrap().iter().map(|name| json!({"id": id, "name": name})));
    }
    for closed in [false, true] {
        let compiled = compile(&schema, &GrammarOptions::new().closed_objects(closed));
        all.shuffle(&mut rng);
        let texts = Vec::from_iter(all.iter().map(|item| format!(",{item}")));
        for used in 1..=texts.len() {
            let before = format!("[{}", &texts[..used].concat()[1..]);
            for (index, text) in texts.iter().enumerate() {
                let shared = |other: &String| {
                    text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count()
                };
                let viable = texts[used..].iter().map(shared).max().unwrap_or(0);
                let expected = (before.len() + viable + usize::from(index >= used), index >= used);
                assert_eq!(
                    replay(&compiled, &format!("{before}{text}]")),
                    expected,
                    "{before}{text}"
                );
            }
        }
    }
}

#[test]
fn an_earlier_object_is_known_in_any_spelling_and_order() {
    let compiled = compile(r#"{"uniqueItems": true}"#, &GrammarOptions::new());
    let before = list(30, ",", |n| format!(r#"{{"a":{n},"b":"s{n}"}}"#));
    for (item, is_new) in [
        (r#"{"b":"\u00737","a":7.0}"#, false),
        (r#"{"a":7,"b":"s7"}"#, false),
        (r#"{"a":7.0,"b":"s8"}"#, true),
        (r#"{"b":"\u00737","a":31}"#, true),
        (r#"{"a":7,"b":"s7","c":1}"#, true),
        (r#"{"a":[7]}"#, true),
    ] {
        assert_eq!(accepts(&compiled, &format!("[{before},{item}]")), is_new, "{item}");
    }
}
