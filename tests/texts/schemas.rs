//! Samples of schemas.

use std::collections::HashSet;

use arbitrary::Unstructured;
use maskwright::{ErrorKind, Grammar, GrammarOptions, KeyOrder, TextGenerator, Whitespace};
use rand::{Rng, RngExt};
use serde_json::{Value, json};

use crate::common::json::validator;
use crate::{generator, of_schema, order, parse, rng, samples, schemas};

fn values(schema: &Value, count: usize) -> Vec<Value> {
    samples(&of_schema(schema), count).iter().map(|text| parse(text)).collect()
}

#[test]
fn samples_are_valid_and_varied_under_every_option() {
    let spaced = Whitespace::Separators { comma: ", ".into(), colon: ": ".into() };
    let other = GrammarOptions::new().key_order(KeyOrder::Any).whitespace(spaced);
    for schema in schemas().into_iter().chain([json!(true)]) {
        let validator = validator(&schema);
        for options in [&GrammarOptions::new(), &other] {
            let generator = generator(Grammar::from_json_schema_with(&schema.to_string(), options));
            let texts = samples(&generator.max_bytes(600), 100);
            for text in &texts {
                assert!(validator.is_valid(&parse(text)), "{schema}: {text}");
                assert!(text.len() <= 600 && !text.contains('\n'), "{text}");
            }
            assert!(texts.iter().collect::<HashSet<_>>().len() > 8, "{schema}: {texts:?}");
        }
    }
}

#[test]
fn every_branch_and_edge_is_reached() {
    let texts = samples(&of_schema(&order()), 400);
    let orders: Vec<_> = texts.iter().map(|text| parse(text)).collect();
    let has = |pointer: &str, test: &dyn Fn(Option<&Value>) -> bool| {
        assert!(orders.iter().any(|order| test(order.pointer(pointer))), "{pointer}");
    };
    for status in order()["properties"]["status"]["enum"].as_array().unwrap() {
        has("/status", &|value| value == Some(status));
    }
    for optional in ["/note", "/tags", "/payment", "/lines/0/price", "/lines/1"] {
        has(optional, &|value| value.is_some());
        has(optional, &|value| value.is_none());
    }
    for (pointer, edge) in [
        ("/payment/by", json!("card")),
        ("/payment/by", json!("cash")),
        ("/lines/0/count", json!(-17)),
        ("/lines/0/count", json!(98765)),
        ("/lines/0/price", json!(999.75)),
        ("/note", json!("")),
        ("/tags", json!([])),
    ] {
        has(pointer, &|value| value == Some(&edge));
    }
    has("/lines/0/price", &|value| value.and_then(Value::as_f64).is_some_and(|price| price < 1e-9));
    has("/lines/4", &|value| value.is_some());
    has("/tags/2", &|value| value.is_some());
    has("/note", &|note| note.and_then(Value::as_str).is_some_and(|s| s.chars().count() == 40));
    has("/id", &|id| id.and_then(Value::as_str).is_some_and(|id| id.len() == 9));
    for spelling in [r"\\", r"\n", r"\u00", r"\ud", "é"] {
        assert!(texts.iter().any(|text| text.contains(spelling)), "{spelling}");
    }

    let declared = order()["properties"].clone();
    let has_stray =
        |order: &&Value| order.as_object().unwrap().keys().any(|key| declared.get(key).is_none());
    assert!((1..40).contains(&orders.iter().filter(has_stray).count()));
    assert!(texts.iter().collect::<HashSet<_>>().len() > 390);
}

#[test]
fn wide_and_deep_schemas_are_covered() {
    let names: Vec<_> = (0..150).map(|n| "a".repeat(n)).collect();
    let seen: HashSet<_> = values(&json!({"enum": names}), 1500).into_iter().collect();
    assert_eq!(seen.len(), names.len());

    let properties: Value =
        (0..300).map(|n| (format!("key{n}"), json!({"type": "string"}))).collect();
    let objects = values(&json!({"type": "object", "properties": properties}), 120);
    assert!((0..300).all(|n| objects.iter().any(|one| one.get(format!("key{n}")).is_some())));

    let list = json!({"type": "object", "properties": {"next": {"$ref": "#"}}});
    assert!(values(&list, 200).iter().any(|list| list.pointer(&"/next".repeat(5)).is_some()));

    let untyped = values(&json!({"properties": {"a": {"type": "null"}}}), 200);
    assert!((120..200).contains(&untyped.iter().filter(|value| value.is_object()).count()));
}

#[test]
fn any_bytes_give_a_valid_text() {
    let rng = &mut rng();
    for schema in schemas() {
        let (generator, validator) = (of_schema(&schema).max_bytes(300), validator(&schema));
        let random = (0..30).map(|_| {
            let mut bytes = vec![0; rng.random_range(0..200)];
            rng.fill_bytes(&mut bytes);
            bytes
        });
        for bytes in random.chain([vec![], vec![0; 9000], vec![1; 9000], vec![255; 9000]]) {
            let text = generator.arbitrary(&mut Unstructured::new(&bytes)).unwrap();
            assert!(text.len() <= 300 && validator.is_valid(&parse(&text)), "{schema}: {text}");
            assert_eq!(generator.arbitrary(&mut Unstructured::new(&bytes)).unwrap(), text);
        }
    }
}

#[test]
fn the_size_limit_holds_down_to_the_shortest_text() {
    let shortest = r#"{"id":"AA-000","status":404,"lines":[{"count":0}]}"#.len();
    let validator = validator(&order());
    for limit in [shortest, shortest + 1, shortest + 20] {
        for text in samples(&of_schema(&order()).max_bytes(limit), 40) {
            assert!(text.len() <= limit && validator.is_valid(&parse(&text)), "{text}");
        }
    }
    let error = of_schema(&order()).max_bytes(shortest - 1).sample(&mut rng()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Budget);
    assert!(error.to_string().contains(&format!("the shortest has {shortest}")), "{error}");

    let long = values(&json!({"type": "string", "minLength": 6000}), 3);
    assert!(long.iter().all(|text| text.as_str().unwrap().chars().count() >= 6000));
    let unlimited = generator(Grammar::from_regex("a*")).max_bytes(usize::MAX);
    assert!(samples(&unlimited, 12).iter().all(|text| text.len() <= 1 << 20));
    let endless = json!({"type": "array", "minItems": 1u64 << 62});
    let grammar = Grammar::from_json_schema(&endless.to_string()).unwrap();
    assert_eq!(TextGenerator::new(&grammar).unwrap_err().kind(), ErrorKind::Budget);
    let optional = values(&json!({"type": "object", "properties": {"a": endless}}), 20);
    assert!(optional.iter().all(|value| value.get("a").is_none()));
}

#[test]
fn a_seed_gives_the_same_texts() {
    for schema in schemas() {
        let [one, other] = [(); 2].map(|()| of_schema(&schema).max_bytes(300));
        let texts = samples(&one, 10);
        assert!(samples(&one, 10) == texts && samples(&other, 10) == texts, "{schema}");
    }
}

#[test]
fn only_a_bound_makes_a_number_huge() {
    let magnitudes = |schema| values(&schema, 100).into_iter().map(|n| n.as_f64().unwrap().abs());
    for step in [json!({"multipleOf": 6}), json!({"not": {"type": "integer"}}), json!({})] {
        let schema = json!({"type": "number", "allOf": [step]});
        assert!(magnitudes(schema).all(|n| !(1e20..1e300).contains(&n) || n == 3.4028235e38));
    }
    assert!(magnitudes(json!({"type": "number", "maximum": 1e50})).any(|n| n > 9e49 && n < 2e50));
}
