//! A grammar of any kind.

use maskwright::{Grammar, GrammarOptions, Quotes, Result, ToolFormat};
use rand::RngExt;
use serde_json::{Value, json};

use super::lark::lark;
use super::options::{limits, options};
use super::patterns::{CHARS, Dialect, regex};
use super::tags;
use crate::Choices;
use crate::common::rules::Rules;
use crate::common::schemas::Maker;
use crate::notes::note;

/// With `names_tokens`, the grammar may name tokens and count them, so that a mask does not follow
/// from the bytes alone.
pub fn grammar(choices: &mut Choices, names_tokens: bool) -> Result<Grammar> {
    let options = options(choices);
    grammar_with(choices, names_tokens, &options)
}

pub fn grammar_with(
    choices: &mut Choices,
    names_tokens: bool,
    options: &GrammarOptions,
) -> Result<Grammar> {
    match choices.random_range(0..12) {
        0 => composed(choices, names_tokens, options),
        _ => simple(choices, names_tokens, options),
    }
}

fn simple(choices: &mut Choices, names_tokens: bool, options: &GrammarOptions) -> Result<Grammar> {
    type Reader = fn(&str, &GrammarOptions) -> Result<Grammar>;
    let (read, text): (Reader, String) = match choices.random_range(0..16) {
        0..3 => (Grammar::from_json_schema_with, Maker::new(choices).root(2).to_string()),
        3 | 4 => (Grammar::from_json_schema_with, scalars(choices).to_string()),
        5 => (Grammar::from_regex_with, regex(choices, Dialect::Rust, 3)),
        6 => (Grammar::from_gbnf_with, Rules::random(choices).text(false)),
        7 | 8 => (Grammar::from_lark_with, lark(choices, names_tokens)),
        9 | 10 => (Grammar::from_structural_tag_with, tags::styled(choices).to_string()),
        11 if choices.one_in(2) => {
            let texts = choices.several(1, 5, text);
            note(format_args!("choices: {texts:?}"));
            return Grammar::from_choices_with(texts, options);
        }
        11 => {
            let document = choices.several(1, 4, text).concat();
            note(format_args!("quotes: {document:?}"));
            return Ok(Quotes::with_limits(&document, None, &limits())?.grammar().clone());
        }
        12 | 13 if names_tokens => {
            let name = choices.one_of(&Vec::from_iter(ToolFormat::names()));
            let tools = tags::tools(choices);
            note(format_args!("{name}: {tools:?}"));
            return tags::turn(&tools, &ToolFormat::named(name)?, options);
        }
        _ => {
            (Grammar::from_structural_tag_with, tags::format(choices, names_tokens, 2).to_string())
        }
    };
    note(&text);
    read(&text, options)
}

fn composed(
    choices: &mut Choices,
    names_tokens: bool,
    options: &GrammarOptions,
) -> Result<Grammar> {
    let mut part = || simple(choices, names_tokens, options);
    let (first, second, way) = (part()?, part()?, choices.random_range(0..4));
    note(["in sequence", "either", "the first repeated, then the second", "triggered"][way]);
    match way {
        0 => Grammar::sequence([first, second]),
        1 => Grammar::choice([first, second]),
        2 => Grammar::sequence([first.repeat(0, Some(2))?, second]),
        _ => Grammar::triggered([("<t>", first), ("ab", second)]),
    }
}

pub fn text(choices: &mut Choices) -> String {
    String::from_iter(choices.several(1, 4, |choices| choices.one_of(&CHARS)))
}

/// Strings and numbers with harder bounds than a validator that uses `f64` could judge.
fn scalars(choices: &mut Choices) -> Value {
    const FORMATS: [&str; 8] =
        ["email", "ipv6", "uuid", "time", "duration", "hostname", "json-pointer", "ipv4"];
    let number = |choices: &mut Choices| {
        let digits = choices.one_of(&["0", "1", "-1", "25", "0.1", "-9.99", "9007199254740993"]);
        let exponent = choices.one_of(&["", "", "", "e2", "e-3", "e30", "e-50"]);
        [digits, exponent].concat().parse::<Value>().unwrap()
    };
    let mut schema = json!({"type": choices.one_of(&["string", "string", "number", "integer"])});
    for _ in 0..choices.random_range(1..=3) {
        let (keyword, value) = match (schema["type"] == "string", choices.random_range(0..6)) {
            (true, 0) => ("format", choices.one_of(&FORMATS).into()),
            (true, 1 | 2) => ("pattern", format!("^{}$", regex(choices, Dialect::Ecma, 2)).into()),
            (true, 3) => ("minLength", choices.random_range(0..10).into()),
            (true, _) => ("maxLength", choices.random_range(0..20).into()),
            (false, 0) => ("multipleOf", choices.one_of(&[0.01, 0.3, 7.0, 250.0]).into()),
            (false, 1) => ("not", json!({"const": number(choices)})),
            (false, bound) => {
                let bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
                (bounds[bound - 2], number(choices))
            }
        };
        schema[keyword] = value;
    }
    match choices.random_range(0..4) {
        0 => json!({"type": "array", "items": schema, "uniqueItems": true, "minItems": 2}),
        1 => json!({"type": "object", "propertyNames": schema, "minProperties": 2}),
        _ => schema,
    }
}
