//! Shrinking, as a call and as libFuzzer asks for it.

use std::collections::HashSet;

use maskwright::{ErrorKind, Grammar, Mutator};
use serde_json::{Value, json};

use crate::common::json::{accepts, validator};
use crate::common::vocabularies::single_bytes;
use crate::{REGEXES, generator, of_schema, order, parse, samples, schemas, whole};

/// Every value that has one member or item fewer, at any depth.
fn with_one_dropped(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    for (key, member) in value.as_object().into_iter().flatten() {
        found.push(value.clone());
        found.last_mut().and_then(Value::as_object_mut).unwrap().shift_remove(key);
        for smaller in with_one_dropped(member) {
            found.push(value.clone());
            found.last_mut().unwrap()[key] = smaller;
        }
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        found.push(value.clone());
        found.last_mut().and_then(Value::as_array_mut).unwrap().remove(index);
        for smaller in with_one_dropped(item) {
            found.push(value.clone());
            found.last_mut().unwrap()[index] = smaller;
        }
    }
    found
}

#[test]
fn no_member_or_item_can_be_dropped_afterwards() {
    for schema in schemas() {
        let (generator, validator) = (of_schema(&schema).max_bytes(300), validator(&schema));
        for text in samples(&generator, 6) {
            let marks = text.matches(['1', 'a']).count() / 2;
            let fails = |text: &str| text.matches(['1', 'a']).count() >= marks;
            let mut seen = HashSet::new();
            let small = generator.shrink(text.as_bytes(), |shorter| {
                assert!(validator.is_valid(&parse(shorter)), "{schema}: {shorter}");
                assert!(shorter.len() < text.len() && seen.insert(shorter.to_owned()));
                fails(shorter)
            });
            let small = small.unwrap();
            assert!(fails(&small));
            // Escapes hold marks too, and are lost when a value is written again.
            for smaller in with_one_dropped(&parse(&small)).iter().filter(|_| !small.contains('\\'))
            {
                let is_missed = validator.is_valid(smaller) && fails(&smaller.to_string());
                assert!(!is_missed, "{schema}: {small} could be {smaller}");
            }
        }
    }
}

#[test]
fn rules_and_regexes_shrink_to_what_fails() {
    let grammar = Grammar::from_lark(include_str!("../../grammars/sql.lark"));
    let compiled = grammar.clone().unwrap().compile(&single_bytes()).unwrap();
    let query = "SELECT city, price * (quantity + 17) FROM orders WHERE (quantity + 1) > 2 \
        AND status = 'paid' GROUP BY city LIMIT 5";
    let small = generator(grammar).shrink(query.as_bytes(), |text| {
        assert!(accepts(&compiled, text), "{text}");
        text.contains("17")
    });
    assert_eq!(small.unwrap().to_uppercase(), "SELECT 17 FROM ORDERS");

    let nested = generator(Grammar::from_gbnf(r#"root ::= "<" root "|" root ">" | "x" | "boom""#));
    let small = nested.shrink(b"<<x|<boom|x>>|<x|x>>", |text| text.contains("boom"));
    assert_eq!(small.unwrap(), "boom");

    let (mail, judge) = (generator(Grammar::from_regex(REGEXES[1])), whole(REGEXES[1]));
    let small =
        mail.shrink(b"quizzes@example.org", |text| judge.is_match(text) && text.contains('x'));
    assert_eq!(small.unwrap().len(), "s@x.org".len());
}

#[test]
fn an_invalid_text_is_refused_and_a_search_can_be_ended() {
    let lists = of_schema(&json!({"type": "array"}));
    for (text, cause) in
        [(&b"[1,]"[..], "offset 3"), (b"[1", "ends too soon"), (b"\xff", "offset 0")]
    {
        let error = lists.shrink(text, |_| true).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Argument && error.to_string().contains(cause),
            "{error}"
        );
    }
    assert_eq!(lists.try_shrink(b"[1,2]", |_| None).unwrap(), "[1,2]");
}

/// Follows libFuzzer's `-minimize_crash`: each round is a new process, which passes the first input's
/// size with every result in a row of five.
fn minimise(
    mutator: impl Fn() -> Mutator,
    input: &[u8],
    crashes: impl Fn(&[u8]) -> bool,
) -> Vec<u8> {
    let (mutator_of_round, mut data) = (mutator(), input.to_vec());
    for run in 0..2000 {
        if run % 5 == 0 {
            data.copy_from_slice(input);
        }
        let size =
            mutator_of_round.mutate(&mut data, input.len(), input.len() - 1, run, |_, _, _| 0);
        if size > 0 && crashes(&data[..size]) {
            return minimise(mutator, &data[..size], crashes);
        }
    }
    input.into()
}

#[test]
fn libfuzzer_minimises_through_valid_texts() {
    let (generator, validator) = (of_schema(&order()), validator(&order()));
    let mutator = || Mutator::new(generator.clone());
    let has_fault = |text: &[u8]| text.windows(3).any(|three| three == b"700");
    let crash =
        br#"{"id":"QX-4711","status":404,"note":"door","lines":[{"count":1},{"count":700}]}"#;
    let small = minimise(mutator, crash, |text| {
        assert!(validator.is_valid(&serde_json::from_slice(text).unwrap()));
        has_fault(text)
    });
    assert_eq!(small.len(), r#"{"id":"QX-471","status":404,"lines":[{"count":700}]}"#.len());
    assert_eq!(minimise(mutator, b"{\xff[1, 700], 'x", has_fault), b"700");
}

#[cfg(feature = "proptest")]
#[test]
fn proptest_shrinks_to_what_fails() {
    use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};

    let (texts, validator) = (of_schema(&order()), validator(&order()));
    let config = Config { failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let outcome = TestRunner::new_with_rng(config, rng).run(&texts, |text| {
        proptest::prop_assert!(validator.is_valid(&parse(&text)), "invalid");
        proptest::prop_assert!(parse(&text)["payment"]["by"] != "cash", "cash");
        Ok(())
    });
    let Err(TestError::Fail(reason, small)) = outcome else { panic!("no sample pays in cash") };
    assert!(reason.message().starts_with("cash"), "{reason}");
    let small = parse(&small);
    assert_eq!((small.as_object().unwrap().len(), &small["payment"]), (4, &json!({"by": "cash"})));
    assert_eq!(small["lines"], json!([{"count": 0}]));
}
