//! Texts that are just invalid.

use std::collections::HashSet;

use maskwright::{ErrorKind, Grammar, GrammarOptions, TextGenerator};
use serde_json::json;

use crate::common::json::validator;
use crate::{REGEXES, generator, of_schema, order, parse, rng, schemas, whole};

fn misses(generator: &TextGenerator, count: usize) -> Vec<String> {
    let rng = &mut rng();
    (0..count).map(|_| generator.near_miss(rng).unwrap()).collect()
}

#[test]
fn validators_reject_them_with_and_without_formats() {
    let narrowed = json!({"properties": {"a": {"type": "integer", "format": "int8"}, "b": {"format": "date"}}});
    let forbidding = [json!({"contains": false}), json!({"patternProperties": {"^bq": false}})];
    let options = GrammarOptions::new().closed_objects(true);
    for schema in schemas().into_iter().chain([narrowed]).chain(forbidding) {
        let lax = jsonschema::options().should_validate_formats(false).build(&schema).unwrap();
        let (strict, grammar) =
            (validator(&schema), Grammar::from_json_schema_with(&schema.to_string(), &options));
        for text in misses(&generator(grammar).max_bytes(400), 40) {
            let value = parse(&text);
            assert!(
                text.len() <= 400 && !strict.is_valid(&value) && !lax.is_valid(&value),
                "{schema}: {text}"
            );
        }
    }
}

#[test]
fn they_break_one_keyword_and_each_in_turn() {
    let (validator, mut broken, mut single) = (validator(&order()), HashSet::new(), 0);
    let texts = misses(&of_schema(&order()), 400);
    for text in &texts {
        let value = parse(text);
        let paths: Vec<_> =
            validator.iter_errors(&value).map(|e| e.schema_path().to_string()).collect();
        single += usize::from(paths.len() == 1);
        broken.extend(paths.iter().map(|path| path.rsplit('/').next().unwrap().to_owned()));
    }
    assert!(single > 340, "{single}");
    let keywords = "type enum pattern maxLength minimum maximum exclusiveMinimum minItems maxItems \
        uniqueItems required additionalProperties oneOf";
    keywords.split(' ').for_each(|keyword| assert!(broken.contains(keyword), "{keyword}"));
    assert!([":-18", ":98766"].iter().all(|edge| texts.iter().any(|text| text.contains(edge))));
}

#[test]
fn other_kinds_get_typos() {
    for regex in REGEXES {
        let judge = whole(regex);
        let texts =
            misses(&generator(Grammar::from_regex(regex)), if regex == ".*" { 1 } else { 40 });
        assert!(texts.iter().all(|text| !judge.is_match(text)), "{regex}: {texts:?}");
    }
    let dates = misses(&generator(Grammar::from_regex(REGEXES[0])), 100);
    assert!(dates.iter().all(|text| (3..=8).contains(&text.chars().count())));
    for text in misses(
        &generator(Grammar::from_gbnf(r#"root ::= "[" (root ("," root)*)? "]""#)).max_bytes(60),
        60,
    ) {
        let is_lists = text.bytes().all(|byte| b"[],".contains(&byte));
        assert!(!is_lists || serde_json::from_str::<serde_json::Value>(&text).is_err(), "{text}");
    }
}

#[test]
fn a_grammar_that_takes_everything_has_none() {
    let everything = [
        json!(true),
        json!({"format": "date"}),
        json!({"anyOf": [{"minimum": 0}, {"maximum": 0}]}),
    ];
    let generators =
        everything.iter().map(of_schema).chain([generator(Grammar::from_regex("(?s).*"))]);
    for generator in generators {
        let error = generator.max_bytes(40).near_miss(&mut rng()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsatisfiable);
        assert!(error.to_string().contains("no near miss"), "{error}");
    }
}
