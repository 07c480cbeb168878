//! Samples of the other kinds of grammar.

use std::collections::HashSet;

use maskwright::{Grammar, Quotes, Reasoning, Token, ToolFormat, Tools, Vocabulary};
use serde_json::json;

use crate::common::json::{accepts, validator};
use crate::common::vocabularies::single_bytes;
use crate::{REGEXES, generator, parse, rng, samples, whole};

fn distinct(grammar: maskwright::Result<Grammar>, count: usize) -> HashSet<String> {
    samples(&generator(grammar), count).into_iter().collect()
}

fn set<const N: usize>(texts: [&str; N]) -> HashSet<String> {
    texts.into_iter().map(String::from).collect()
}

#[track_caller]
fn assert_reaches(texts: &[String], parts: &[&str]) {
    for part in parts {
        assert!(texts.iter().any(|text| text.contains(part)), "no sample has {part:?}");
    }
}

#[test]
fn regexes_choices_and_quotes() {
    for regex in REGEXES {
        let (texts, judge) = (distinct(Grammar::from_regex(regex), 100), whole(regex));
        assert!(texts.len() > 8 && texts.iter().all(|text| judge.is_match(text)), "{texts:?}");
    }
    let lengths = distinct(Grammar::from_regex("[a-z]{0,90}"), 200);
    assert!([0, 90].iter().all(|&length| lengths.iter().any(|text| text.len() == length)));

    let choices = ["", "yes", "yesterday", "no", "a far longer answer (?)", "né"];
    assert_eq!(distinct(Grammar::from_choices(choices), 200), set(choices));
    let years = Quotes::matching("Built in 1889, lit in 1985.", r"\d{4}").unwrap();
    assert_eq!(distinct(Ok(years.grammar().clone()), 40), set(["1889", "1985"]));
    let document = "Café au lait, twice.";
    let spans = distinct(Ok(Quotes::new(document).unwrap().grammar().clone()), 100);
    assert!(spans.len() > 40 && spans.iter().all(|span| document.contains(span)));
}

#[test]
fn context_free_grammars_reach_every_alternative() {
    for json in [
        Grammar::from_gbnf(include_str!("../../grammars/json.gbnf")),
        Grammar::from_lark(include_str!("../../grammars/json.lark")),
    ] {
        let texts = samples(&generator(json).max_bytes(200), 200);
        for text in &texts {
            serde_json::from_str::<serde::de::IgnoredAny>(text).expect(text);
        }
        assert_reaches(&texts, &["true", "false", "null", "[[", "{}", "\\u", ",", "."]);
        let spaces = texts.concat().bytes().filter(u8::is_ascii_whitespace).count();
        assert!(spaces * 3 < texts.concat().len());
    }

    let sql = generator(Grammar::from_lark(include_str!("../../grammars/sql.lark")));
    let texts: Vec<_> = samples(&sql, 300).iter().map(|text| text.to_uppercase()).collect();
    let clauses = ["DISTINCT", "WHERE", "GROUP", "HAVING", "ORDER", "OFFSET", "DESC", "BETWEEN"];
    assert_reaches(&texts, &clauses);
    assert_reaches(&texts, &["EXISTS", "LIKE", "COALESCE", "ELSE", "TRIM(", "COUNT(*)", "||"]);

    let nested = distinct(Grammar::from_gbnf(r#"root ::= "(" root ")" | root "+" "x" | "x""#), 200);
    assert!(nested.contains("x") && nested.iter().any(|text| text.starts_with("((((")));
    let counted = distinct(Grammar::from_lark("start: p ~ 2..6\np: \"(\" p \")\" | \"x\""), 200);
    let counts: HashSet<_> = counted.iter().map(|text| text.matches('x').count()).collect();
    assert_eq!(counts, (2..=6).collect());
}

#[test]
fn explosive_recursion_ends_under_the_limit() {
    let grammar = r#"root ::= "(" root root root ")" | "[" (root | "")* "]" | "x""#;
    let compiled = Grammar::from_gbnf(grammar).unwrap().compile(&single_bytes()).unwrap();
    for limit in [1, 7, 200] {
        for text in samples(&generator(Grammar::from_gbnf(grammar)).max_bytes(limit), 40) {
            assert!(text.len() <= limit && accepts(&compiled, &text), "{text}");
        }
    }
}

#[test]
fn tokens_are_written_by_their_names() {
    let lark = Grammar::from_lark(r#"start: <|go|> ("a" | <[7-8]>)"#);
    assert_eq!(distinct(lark, 60), set(["<|go|>a", "<|go|><[7]>", "<|go|><[8]>"]));
    let parts = [Grammar::control_token("<|end|>"), Grammar::from_choices(["x", "y"]).unwrap()];
    assert_eq!(distinct(Grammar::sequence(parts), 30), set(["<|end|>x", "<|end|>y"]));
    let other = distinct(Grammar::from_gbnf("root ::= !<|go|>"), 30);
    assert!(other.iter().all(|text| text.len() == 1));
    let capped = distinct(Grammar::from_lark("start: a\na[max_tokens=3]: /[a-z]*/"), 60);
    assert_eq!(capped.iter().map(String::len).max(), Some(3));
}

#[test]
fn schemas_inside_other_grammars_get_their_edges() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 4321},
        "e": {"enum": ["red", "green"]}, "s": {"type": "string"},
        "l": {"type": "array", "items": {"type": "boolean"}}}, "required": ["n"]});
    let lark = generator(Grammar::from_lark(&format!("start: \"put \" %json {schema}")));
    let (texts, validator) = (samples(&lark, 100), validator(&schema));
    assert!(texts.iter().all(|text| validator.is_valid(&parse(&text["put ".len()..]))));
    assert_reaches(&texts, &["4321", "red", "green", "true", "false"]);

    let styles =
        "qwen_xml minimax_xml minimax_m3_xml deepseek_xml glm_xml cohere_xml kimi_k3_xml gemma";
    let tags = styles.split(' ').map(|style| {
        let format = json!({"type": "json_schema", "style": style, "json_schema": schema});
        Grammar::from_structural_tag(
            &json!({"type": "structural_tag", "format": format}).to_string(),
        )
    });
    let list = json!([{"type": "function", "function": {"name": "put", "parameters": schema}}]);
    let turns = ToolFormat::names().map(|name| {
        let tools = Tools::new(list.to_string()).reasoning(Reasoning::Off);
        Grammar::from_tools(&tools, &ToolFormat::named(name)?)
    });
    let bytes =
        (0..=255).map(|byte| Token::Text(vec![byte])).chain([Token::Control("<eos>".into())]);
    let bytes = Vocabulary::new(bytes, &[256]).unwrap();
    for grammar in tags.chain(turns) {
        let (compiled, generator) =
            (grammar.clone().unwrap().compile(&bytes).unwrap(), generator(grammar));
        let (texts, rng) = (samples(&generator, 150), &mut rng());
        assert_reaches(&texts, &["4321", "red", "green", "true", "false"]);
        for text in &texts[..8] {
            assert!(accepts(&compiled, text), "{text}");
            assert!(accepts(&compiled, &generator.mutate(text.as_bytes(), rng).unwrap()), "{text}");
        }
    }
}
