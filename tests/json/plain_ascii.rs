//! The option that refuses `\uXXXX` for printable ASCII under a `format` or a `pattern`.

use maskwright::{Grammar, GrammarOptions, TextGenerator, Vocabulary};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::check_with;
use crate::common::json::{accepts, compile, validator};
use crate::common::reference::random_walks;
use crate::common::vocabularies::bytes_and;

/// Every string in these is under a format or a pattern.
const SCHEMAS: [&str; 7] = [
    r#"{"type": "string", "format": "date"}"#,
    r#"{"type": "string", "pattern": "a", "maxLength": 6}"#,
    r#"{"type": "string", "pattern": "", "maxLength": 3}"#,
    r#"{"type": "string", "pattern": "^[a~\"/\\u007f\\u001fé]{1,4}$"}"#,
    r#"{"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "string", "pattern": "^[a2/]$"}}"#,
    r#"{"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^[a2]+$"}, "additionalProperties": {"const": 1}}"#,
    r#"{"type": "string", "pattern": "^a+$", "if": {"const": "a"}, "else": {"minLength": 3}}"#,
];

fn plain() -> GrammarOptions {
    GrammarOptions::new().plain_ascii(true)
}

fn escapes() -> Vocabulary {
    let words = r#"\u|\u0|\u00|\u006|\u007|\u0061|\u0061"|"\u0061|"\u0061"|"\u00|a\|a\u0032|u0061|0061|61|61"|7e|7f|\u007f"|\u00e9|\/|\"|a"|"a|","|":1|2020|-01"#;
    bytes_and(&words.split('|').map(str::as_bytes).collect::<Vec<_>>())
}

#[track_caller]
fn check_output(schema: &str, text: &str) {
    let value: Value = serde_json::from_str(text).unwrap();
    assert!(validator(&serde_json::from_str(schema).unwrap()).is_valid(&value), "{text}");
    let hidden = regex::Regex::new(r"(?i)\\u00([2-6].|7[0-9a-e])").unwrap();
    assert!(!hidden.is_match(&text.replace(r"\\", "_")), "{schema}: {text}");
}

#[test]
fn an_escape_is_refused_as_soon_as_it_can_only_be_printable_ascii() {
    check_with(SCHEMAS[0], &plain(), &[r#""2020-01-01""#, r#""|\u0032"#]);
    check_with(SCHEMAS[0], &GrammarOptions::new(), &[r#""\u0032020-01-01""#]);
    let texts =
        [r#""\"\/\u007F\u001f""#, r#""\u00e9""#, r#""\u00|61"#, r#""\u007|e"#, r#""\u00|22"#];
    check_with(SCHEMAS[3], &plain(), &texts);
    check_with(r#"{"pattern": "^/$"}"#, &plain(), &[r#""\/""#, r#""\|u002f"#]);
}

#[test]
fn exactly_the_printable_characters_of_such_strings_lose_their_escape() {
    let under = compile(r#"{"pattern": "^[^]$"}"#, &plain());
    let others = [r#"{"maxLength": 1}"#, r#"{"anyOf": [{"pattern": "a"}, {"maxLength": 1}]}"#];
    let others = others.map(|schema| compile(schema, &plain()));
    for point in 0..0x100 {
        let text = format!(r#""\u{point:04x}""#);
        assert_eq!(accepts(&under, &text), !(0x20..0x7f).contains(&point), "{text}");
        assert!(others.iter().all(|compiled| accepts(compiled, &text)), "{text}");
    }
}

#[test]
fn masks_are_exact_and_leave_no_dead_end() {
    // Both share the vocabulary's stored masks.
    let vocabulary = escapes();
    for schema in SCHEMAS {
        random_walks(&Grammar::from_json_schema(schema).unwrap(), &vocabulary, 0..6, 40);
        let grammar = Grammar::from_json_schema_with(schema, &plain()).unwrap();
        let walks = random_walks(&grammar, &vocabulary, 0..16, 60);
        assert!(walks.iter().any(|walk| walk.finished), "{schema}");
        for walk in walks.iter().filter(|walk| walk.finished) {
            check_output(schema, std::str::from_utf8(&walk.text).unwrap());
        }
    }
}

#[test]
fn a_style_refuses_them_in_the_json_that_it_holds() {
    let list = json!({"type": "array", "items": {"type": "string", "pattern": "^[aé]+$"}});
    let schema =
        json!({"properties": {"k": list}, "required": ["k"], "additionalProperties": false});
    let format = json!({"type": "json_schema", "style": "qwen_xml", "json_schema": schema});
    let tag = json!({"type": "structural_tag", "format": format}).to_string();
    let grammar = Grammar::from_structural_tag_with(&tag, &plain()).unwrap();
    let compiled = grammar.compile(&bytes_and(&[])).unwrap();
    let allows = |item| accepts(&compiled, &format!(r#"<parameter=k>["{item}"]</parameter>"#));
    assert!(allows(r"a\u00e9") && !allows(r"\u0061"));
    random_walks(&grammar, &escapes(), 0..8, 60);
}

#[test]
fn budgets_and_random_texts_keep_to_it() {
    let (vocabulary, random) = (escapes(), &mut StdRng::seed_from_u64(1));
    for schema in SCHEMAS {
        let grammar = Grammar::from_json_schema_with(schema, &plain()).unwrap();
        let (compiled, texts) =
            (grammar.compile(&vocabulary).unwrap(), TextGenerator::new(&grammar).unwrap());
        (0..100).for_each(|_| check_output(schema, &texts.sample(random).unwrap()));
        for budget in 16..28 {
            let (mut matcher, mut text) =
                (compiled.matcher().max_tokens(budget).unwrap(), Vec::new());
            let has_ended = (0..budget).any(|_| {
                let mask = matcher.mask().unwrap();
                let allowed = (0..vocabulary.size() as u32).filter(|&token| mask.allows(token));
                let allowed: Vec<u32> = allowed.collect();
                // The long tokens are those with escapes.
                let weight = |&token: &u32| if token > 256 { 20 } else { 1 };
                let token = *allowed.choose_weighted(random, weight).unwrap();
                assert!(matcher.accept_token(token).unwrap());
                vocabulary.text(token).map(|bytes| text.extend(bytes)).is_none()
            });
            assert!(has_ended, "{schema}");
            check_output(schema, std::str::from_utf8(&text).unwrap());
        }
    }
}
