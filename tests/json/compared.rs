//! Arrays whose items are compared by value.

use std::collections::{BTreeSet, HashSet};

use maskwright::{ErrorKind, Grammar, GrammarOptions, Whitespace};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::common::json::{accepts, compile, crossing_tokens, validator};
use crate::common::reference::random_walks;
use crate::common::schemas::{few_values, with_compared_items};
use crate::common::validation::spellings;
use crate::common::vocabularies::single_bytes;
use crate::{any_order, check, check_with};

/// The longest array that the reference lists.
const MOST_ITEMS: usize = 4;

/// Adds to `starts` every list of indexes with which a valid array starts, and says whether `items`
/// is one.
fn list_starts(
    is_valid: &dyn Fn(&[usize]) -> bool,
    values: usize,
    items: &mut Vec<usize>,
    starts: &mut HashSet<Vec<usize>>,
) -> bool {
    let mut is_start = is_valid(items);
    for value in (0..values).take(if items.len() < MOST_ITEMS { values } else { 0 }) {
        items.push(value);
        is_start |= list_starts(is_valid, values, items, starts);
        items.pop();
    }
    starts.extend(is_start.then(|| items.clone()));
    is_start
}

/// The items have so few values that the reference can list every valid array.
#[test]
fn each_mask_has_exactly_the_bytes_that_lead_to_a_valid_array() {
    let (options, mut steps) = (any_order().whitespace(Whitespace::Compact), 0);
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (item, values) = few_values(random, 2);
        let mut schema = with_compared_items(random, item, &values);
        schema["maxItems"] = random.random_range(2..=MOST_ITEMS).into();
        let validator = validator(&schema);
        let is_valid = |items: &[usize]| {
            validator.is_valid(&items.iter().map(|&item| values[item].clone()).collect())
        };
        let mut starts = HashSet::new();
        list_starts(&is_valid, values.len(), &mut Vec::new(), &mut starts);
        let grammar = match Grammar::from_json_schema_with(&schema.to_string(), &options) {
            Ok(grammar) => grammar,
            Err(error) => {
                assert!(error.kind() == ErrorKind::Unsatisfiable && starts.is_empty(), "{schema}");
                continue;
            }
        };
        let compiled = grammar.compile(&single_bytes()).unwrap();
        let texts: Vec<_> = values.iter().map(spellings).collect();
        for _ in 0..6 {
            let (mut matcher, mut items) = (compiled.matcher(), Vec::new());
            let mut written = String::from("[");
            assert!(matcher.accept_token(b'['.into()).unwrap());
            loop {
                // Each way on is an item, with the comma or the bracket after it.
                let mut ways = vec![];
                ways.extend((items.is_empty() && is_valid(&[])).then(|| ("]".to_owned(), 0)));
                for (value, texts) in texts.iter().enumerate() {
                    let longer = [&items[..], &[value]].concat();
                    let goes_on = |next| starts.contains(&[&longer[..], &[next]].concat());
                    let ends = [((0..values.len()).any(goes_on), ','), (is_valid(&longer), ']')];
                    for (_, end) in ends.into_iter().filter(|&(fits, _)| fits) {
                        ways.extend(texts.iter().map(|text| (format!("{text}{end}"), value)));
                    }
                }
                let longest = ways.iter().filter(|(text, _)| text.ends_with(','));
                let (way, value) = longest.choose(random).or(ways.choose(random)).unwrap();
                for (length, byte) in way.bytes().enumerate() {
                    let alike = ways.iter().filter(|(text, _)| text.starts_with(&way[..length]));
                    let expected: BTreeSet<_> =
                        alike.map(|(text, _)| char::from(text.as_bytes()[length])).collect();
                    let mask = matcher.mask().unwrap();
                    let allowed = (' '..='~').filter(|&c| c != '\\' && mask.allows(c.into()));
                    assert_eq!(allowed.collect::<BTreeSet<_>>(), expected, "{schema}: {written}");
                    assert!(matcher.accept_token(byte.into()).unwrap());
                    written.push(byte.into());
                    steps += 1;
                }
                items.push(*value);
                if way.ends_with(']') {
                    break;
                }
            }
        }
    }
    assert!(steps > 10_000, "{steps}");
}

#[test]
fn masks_of_tokens_that_cross_items_are_exact() {
    let (vocabulary, mut finished) = (crossing_tokens(), 0);
    for seed in 0..120 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut item, values) = few_values(random, 2);
        if seed % 3 == 0 {
            item = json!({"type": "object", "required": ["a", "b"], "additionalProperties": false,
                "properties": {"a": {"type": ["string", "number"], "maxLength": 9}, "b": item}});
        }
        let schema = with_compared_items(random, item, &values);
        let Ok(grammar) = Grammar::from_json_schema_with(&schema.to_string(), &any_order()) else {
            continue;
        };
        println!("{schema}");
        for walk in random_walks(&grammar, &vocabulary, 0..3, 60).iter().filter(|it| it.finished) {
            let Ok(value) = serde_json::from_slice::<Value>(&walk.text) else { continue };
            assert!(validator(&schema).is_valid(&value), "{value}");
            finished += 1;
        }
    }
    assert!(finished > 100, "{finished}");
}

#[test]
fn items_are_equal_by_value() {
    let texts = [
        "[1,1.0|]",
        "[1,10e-1|]",
        "[0,-0.0|]",
        "[0.1,0.10000000000000001|]",
        "[9007199254740992,9007199254740993]",
        "[9007199254740993,9007199254740993.0|]",
        r#"["a","\u0061|"]"#,
        r#"[{"a":"a"},{"\u0061":"\u0061"|}]"#,
        r#"[{"a":1,"b":[2]},{"b":[2.0],"a":1|}]"#,
        r#"[{"a":1,"b":2},{"a":2,"b":1},[1,2],[2,1],[[1],2],[[1,2]],{},[],"",0,null,false]"#,
        r#"[[],[[]],[[],[]],[[]|]]"#,
        "[true,|true]",
    ];
    check(r#"{"uniqueItems": true}"#, &texts);
    let long = "x".repeat(700);
    let texts = [format!(r#"[["{long}"],["{long}"|]]"#), format!(r#"[["{long}"],["{long}y"]]"#)];
    check(r#"{"uniqueItems": true}"#, &texts.each_ref().map(String::as_str));
    let texts =
        ["[1,2|]", "[1,2,1.0]", "[0.1,0.10000000000000001|]", r#"[{"a":1,"b":2},{"b":2,"a":1}]"#];
    check(r#"{"type": "array", "not": {"uniqueItems": true}}"#, &texts);
    let last_repeats = r#"{"type": "array", "maxItems": 3, "not": {"uniqueItems": true}}"#;
    check(last_repeats, &[r#"["ab",[1.5],"a|c"]"#, r#"["ab",[1.5],[1.50]]"#, "[1,1,2]"]);
}

#[test]
fn numbers_that_run_out_leave_no_dead_end() {
    let halves = r#"{"uniqueItems": true, "items": {"type": "number", "multipleOf": 0.5, "minimum": 1, "maximum": 2}}"#;
    check(halves, &["[1,1.|0]", "[1,1.5,|1]", "[1,1.5,2|,", "[2.0,1.50,1]"]);
    let any = r#"{"uniqueItems": true, "items": {"type": "number"}}"#;
    check(any, &["[0,0|e1]", "[1,1e00|0]", "[1,1.000000000000000|01]", "[1,1e01]"]);
}

#[test]
fn a_residual_inside_an_item_leaves_no_dead_end() {
    let rules = (0..6).map(|n| {
        json!({"if": {"properties": {format!("f{n}"): {"const": true}}},
        "then": {"properties": {format!("f{}", n + 1): {"const": true}}}})
    });
    let flags: serde_json::Map<_, _> =
        (0..7).map(|n| (format!("f{n}"), json!({"type": "boolean"}))).collect();
    let item = json!({"type": "object", "required": flags.keys().collect::<Vec<_>>(), "properties": flags,
        "additionalProperties": false, "allOf": rules.collect::<Vec<_>>(),
        "dependentSchemas": {"f0": {"anyOf": [{"required": ["f1"]}, {"required": ["f2"]}, {"required": ["f3"]}, {"required": ["f4"]}]}}});
    let all_true = (0..7).rev().map(|n| format!(r#""f{n}":true"#)).collect::<Vec<_>>().join(",");
    let texts = [
        format!(r#"[{{{all_true}}},{{"f0":|true"#),
        format!(r#"[{{{all_true}}},{{"f1":true,"f0":|t"#),
    ];
    let schema = json!({"uniqueItems": true, "items": item}).to_string();
    check_with(&schema, &any_order(), &texts.each_ref().map(String::as_str));
}

#[test]
fn earlier_items_add_nothing_to_the_compiled_grammar() {
    let record = r#"{"properties": {"id": {"type": "number"}}, "additionalProperties": false}"#;
    let records = (0..3000).map(|n| format!(r#"{{"id":{n}.5}}"#)).collect::<Vec<_>>().join(",");
    let string = format!(r#""{}""#, "a long string, ".repeat(300));
    for (schema, text) in [
        (format!(r#"{{"uniqueItems": true, "items": {record}}}"#), format!("[{records}]")),
        (
            r#"{"uniqueItems": true, "contains": {"const": "x"}}"#.into(),
            format!(r#"[{string},{records},"x"]"#),
        ),
        (
            r#"{"type": "array", "not": {"uniqueItems": true}}"#.into(),
            format!("[{string},{records},{string}]"),
        ),
    ] {
        let compiled = compile(&schema, &GrammarOptions::new());
        assert!(accepts(&compiled, &text), "{schema}");
        assert!(compiled.memory_bytes() < 400_000, "{schema}: {}", compiled.memory_bytes());
    }
}

#[test]
fn a_huge_count_of_contained_items_needs_no_search() {
    let schema = r#"{"type": "array", "contains": {"const": 1}, "minContains": 1000000000}"#;
    check(schema, &["[1,2,1|]"]);
    let schema = r#"{"type": "array", "prefixItems": [true], "items": {"type": "integer"},
        "contains": {"const": 1}, "minContains": 1000000000}"#;
    assert_eq!(Grammar::from_json_schema(schema).unwrap_err().limit(), Some("compile_work"));
}
