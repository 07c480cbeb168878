//! The mutator and the crossover.

use maskwright::{Grammar, TextGenerator};
use serde_json::json;

use crate::common::json::{accepts, validator};
use crate::common::vocabularies::single_bytes;
use crate::{REGEXES, generator, of_schema, order, parse, samples, schemas, whole};

const ORDER: &str = r#"{"id":"QX-4711","status":"paid","note":"leave it at the door","lines":[{"count":12,"price":3.5},{"count":700}],"tags":["c","a"],"payment":{"by":"card","until":"2031-05-17"}}"#;

fn mutate(generator: &TextGenerator, text: &[u8], max_size: usize, seed: u32) -> String {
    let mut data = text.to_vec();
    data.resize(text.len().max(max_size), 0xff);
    let size = generator.fuzz_mutate(&mut data, text.len(), max_size, seed);
    assert!(size <= max_size);
    String::from_utf8(data[..size].to_vec()).unwrap()
}

/// The bytes of `old` that `new` has at its start and its end.
fn kept(old: &str, new: &str) -> usize {
    let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let end = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    (start + end).min(old.len())
}

/// Mutates again and again from nothing, and returns how many steps changed the text.
fn drift(generator: &TextGenerator, is_valid: impl Fn(&str) -> bool) -> usize {
    let mut text = String::new();
    let changes = (0..80).filter(|&seed| {
        let next = mutate(generator, text.as_bytes(), 400, seed);
        assert!(is_valid(&next), "{text} became {next}");
        std::mem::replace(&mut text, next) != text
    });
    changes.count()
}

#[test]
fn mutations_stay_valid_and_keep_moving() {
    for schema in schemas() {
        let validator = validator(&schema);
        assert!(
            drift(&of_schema(&schema), |text| validator.is_valid(&parse(text))) > 76,
            "{schema}"
        );
    }
    for regex in REGEXES {
        let judge = whole(regex);
        assert!(
            drift(&generator(Grammar::from_regex(regex)), |text| judge.is_match(text)) > 76,
            "{regex}"
        );
    }
    let sums = Grammar::from_lark(include_str!("../../grammars/arithmetic.lark"));
    let compiled = sums.clone().unwrap().compile(&single_bytes()).unwrap();
    assert!(drift(&generator(sums), |text| accepts(&compiled, text)) > 76);
    assert_eq!(mutate(&of_schema(&json!({"const": 1})), b"1", 10, 0), "1");
}

#[test]
fn a_mutation_changes_one_place_and_any_place() {
    let (generator, original) = (of_schema(&order()), parse(ORDER));
    let texts: Vec<_> =
        (0..400).map(|seed| mutate(&generator, ORDER.as_bytes(), 4096, seed)).collect();
    assert!(texts.iter().all(|text| text != ORDER));
    assert!(texts.iter().filter(|text| kept(ORDER, text) * 4 > ORDER.len() * 3).count() > 320);
    let values: Vec<_> = texts.iter().map(|text| parse(text)).collect();
    for pointer in ["/id", "/status", "/note", "/lines/0/price", "/lines/1/count", "/payment/until"]
    {
        let differs_only_there = values.iter().cloned().any(|mut value| {
            let old = original.pointer(pointer).unwrap().clone();
            let new = value.pointer_mut(pointer).map(|place| std::mem::replace(place, old.clone()));
            new.is_some_and(|new| new != old) && value == original
        });
        assert!(differs_only_there, "{pointer}");
    }
    for pointer in ["/lines/2", "/lines/1/price", "/tags/2"] {
        assert!(values.iter().any(|value| value.pointer(pointer).is_some()), "{pointer}");
    }
    assert!(values.iter().any(|value| value.get("note").is_none()));
    assert!(values.iter().any(|value| value["payment"]["by"] == "cash"));
    assert_eq!(mutate(&generator, ORDER.as_bytes(), 4096, 5), texts[5]);

    let sql = crate::generator(Grammar::from_lark(include_str!("../../grammars/sql.lark")));
    let query = "SELECT city, SUM(price) FROM orders WHERE (quantity + 1) > 2 AND status = 'paid' GROUP BY city LIMIT 5";
    let texts = (0..100).map(|seed| mutate(&sql, query.as_bytes(), 4096, seed));
    assert!(texts.filter(|text| kept(query, text) * 4 > query.len() * 3).count() > 70);
}

#[test]
fn invalid_and_oversized_inputs_are_repaired() {
    let (generator, validator) = (of_schema(&order()), validator(&order()));
    let (broken, line) = (ORDER.replace("700", "7x00"), format!("{ORDER}\n"));
    let inputs = [
        b"",
        &b"\xff\xfe"[..],
        b"[1]",
        &ORDER.as_bytes()[..60],
        broken.as_bytes(),
        ORDER.as_bytes(),
    ];
    for (input, seed) in inputs.iter().cycle().zip(0..60) {
        for max_size in [55, 120, 4096] {
            let text = mutate(&generator, input, max_size, seed);
            assert!(validator.is_valid(&parse(&text)), "{text}");
        }
    }
    assert_eq!(mutate(&generator, broken.as_bytes(), 4096, 0), ORDER);
    assert_eq!(mutate(&generator, line.as_bytes(), 4096, 0), ORDER);
    assert_eq!(mutate(&generator, ORDER.as_bytes(), 10, 0), "");
}

#[test]
fn a_crossover_takes_parts_of_the_second_text() {
    let (generator, validator) = (of_schema(&order()), validator(&order()));
    let mut out = [0; 1000];
    let children = samples(&generator.clone().max_bytes(400), 200).into_iter().zip(0..).map(
        |(first, seed)| {
            let size = generator.fuzz_crossover(first.as_bytes(), ORDER.as_bytes(), &mut out, seed);
            String::from_utf8(out[..size].to_vec()).unwrap()
        },
    );
    let children: Vec<_> = children.collect();
    assert!(children.iter().all(|child| validator.is_valid(&parse(child))));
    for part in ["QX-4711", "leave it at the door", r#"{"count":700}"#] {
        assert!(children.iter().any(|child| child.contains(part)), "{part}");
    }
}
