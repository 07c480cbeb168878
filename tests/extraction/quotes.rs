use maskwright::{ErrorKind, Extractor, Grammar, GrammarOptions, Pattern, Quotes};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::Scripted;
use crate::common::json::accepts;
use crate::common::vocabularies::single_bytes;

#[test]
fn the_grammar_has_exactly_the_spans() {
    let (mut random, vocabulary) = (StdRng::seed_from_u64(0), single_bytes());
    let mut word = |length| -> String {
        (0..length).map(|_| *['a', 'b', 'é'].choose(&mut random).unwrap()).collect()
    };
    for length in 1..40 {
        let document = word(length);
        let quotes = Quotes::new(&document).unwrap();
        let compiled = quotes.grammar().compile(&vocabulary).unwrap();
        for text in (0..200).map(|n| word(n % 7)).chain([document.clone()]) {
            let is_span = !text.is_empty() && document.contains(&text);
            assert_eq!(accepts(&compiled, &text), is_span, "{text} in {document}");
            assert_eq!(quotes.locate(&text).map(|at| &document[at]), is_span.then_some(&*text));
        }
    }
}

#[test]
fn a_model_cannot_invent_a_quote() {
    let quotes = Quotes::matching("Né in 1887, built in 1889.", r"\d{4}").unwrap();
    let ask = |wanted| Extractor::new(Scripted::saying(&single_bytes(), wanted)).quote(&quotes, "");
    assert_eq!(ask("1889").unwrap().range, 22..26);
    assert_eq!(ask("1900").unwrap().text, "1887");
}

#[test]
fn a_format_holds_a_field_to_the_decoded_spans() {
    let quotes = Quotes::new("She said \"no\".\nThen left.").unwrap();
    let options = GrammarOptions::new().quote_format("quote", &quotes);
    let schema = r#"{"type": "string", "format": "quote", "minLength": 3}"#;
    let grammar = Grammar::from_json_schema_with(schema, &options).unwrap();
    let compiled = grammar.compile(&single_bytes()).unwrap();
    assert!(accepts(&compiled, r#""said \"no\".\nThen""#));
    assert!(!accepts(&compiled, r#""said yes""#) && !accepts(&compiled, r#""no""#));
}

#[test]
fn a_document_without_such_a_span_or_past_the_limits_is_refused() {
    let kind = |quotes: maskwright::Result<Quotes>| quotes.unwrap_err().kind();
    assert_eq!(kind(Quotes::matching("no year", r"\d{4}")), ErrorKind::Unsatisfiable);
    assert_eq!(kind(Quotes::new("")), ErrorKind::Unsatisfiable);
    assert_eq!(kind(Quotes::new(&"ab".repeat(60_000))), ErrorKind::Limit);
}

#[test]
fn a_regex_gives_the_groups_of_its_whole_match() {
    let pattern = Pattern::new(r"(?<sign>-)?(?<whole>\d|\d\d+?)(\.(?<cents>\d\d))?").unwrap();
    let mut extractor = Extractor::new(Scripted::saying(&single_bytes(), "1234.50"));
    let found = extractor.regex(&pattern, "").unwrap();
    let groups = ["sign", "whole", "cents"].map(|name| found.group(name));
    assert_eq!((&*found.text, groups), ("1234.50", [None, Some("1234"), Some("50")]));
    assert_eq!(found.groups.len(), 3);
    assert_eq!((pattern.whole_match("12x"), pattern.whole_match("١")), (None, None));
    let deep = format!("{}a{}", "(".repeat(240), ")+".repeat(240));
    assert!(Pattern::new(&deep).unwrap().whole_match("aa").is_some());
}
