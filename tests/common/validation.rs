//! One schema against a validator, in both directions.

use maskwright::{ErrorKind, Grammar, GrammarOptions, KeyOrder, Result, Vocabulary};
use serde_json::{Value, json};

use super::json::validator;
use super::reference::try_walks;

/// What a comparison has seen.
#[derive(Default)]
pub struct Compared {
    pub valid_values: usize,
    pub finished_walks: usize,
}

/// Which options a schema is compiled with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    AnyOrder,
    DeclaredOrder,
    Closed,
}

impl Variant {
    pub const ALL: [Self; 3] = [Self::AnyOrder, Self::DeclaredOrder, Self::Closed];
}

/// Panics unless the schema takes exactly the valid `values`, and the walk of each seed writes a
/// valid one. Token `b` of the vocabulary is the byte `b`. The error is a limit.
pub fn compare(
    schema: &Value,
    (variant, options): (Variant, GrammarOptions),
    values: &[Value],
    (vocabulary, seeds): (&Vocabulary, &[u64]),
    compared: &mut Compared,
) -> Result<()> {
    let order = if variant == Variant::DeclaredOrder { KeyOrder::Declared } else { KeyOrder::Any };
    let options = options.key_order(order).closed_objects(variant == Variant::Closed);
    let validator = validator(schema);
    let grammar = match Grammar::from_json_schema_with(&schema.to_string(), &options) {
        Ok(grammar) => grammar,
        Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{error}");
            let valid = values.iter().find(|value| validator.is_valid(value));
            assert!(variant == Variant::Closed || valid.is_none(), "{valid:?}: {error}");
            return Ok(());
        }
    };
    let mut matcher = grammar.compile(vocabulary)?.matcher();
    let mut accepts = |text: &str| {
        matcher.reset();
        for token in text.bytes().map(u32::from).chain([256]) {
            let is_allowed = matcher.mask()?.allows(token);
            assert_eq!(matcher.accept_token(token)?, is_allowed, "token {token} of {text}");
            if !is_allowed {
                return Ok(false);
            }
        }
        Result::<bool>::Ok(true)
    };
    for value in values {
        let is_valid = validator.is_valid(value);
        match variant {
            Variant::DeclaredOrder if is_valid => {
                let mut verdicts = spellings(value).into_iter().map(|text| accepts(&text));
                let found = verdicts.find(|verdict| !matches!(verdict, Ok(false)));
                found.unwrap_or_else(|| panic!("{value} is refused in every order"))?;
            }
            Variant::Closed if is_valid => {}
            _ => assert_eq!(accepts(&value.to_string())?, is_valid, "{value}"),
        }
        compared.valid_values += usize::from(is_valid);
    }
    for walk in try_walks(&grammar, vocabulary, seeds.iter().copied(), 40)? {
        if walk.finished && has_short_numbers(&walk.text) {
            let value: Value = serde_json::from_slice(&walk.text).unwrap();
            assert!(validator.is_valid(&value), "{value} is written, but not valid");
            compared.finished_walks += 1;
        }
    }
    Ok(())
}

/// The texts of `value` with its keys in every order.
pub fn spellings(value: &Value) -> Vec<String> {
    fn joined(parts: &[Vec<String>], any_order: bool) -> Vec<String> {
        if parts.is_empty() {
            return vec![String::new()];
        }
        let mut texts = Vec::new();
        for first in 0..if any_order { parts.len() } else { 1 } {
            let others = [&parts[..first], &parts[first + 1..]].concat();
            for rest in joined(&others, any_order) {
                let comma = if rest.is_empty() { "" } else { "," };
                texts.extend(parts[first].iter().map(|text| format!("{text}{comma}{rest}")));
            }
        }
        texts
    }
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(spellings).collect();
            joined(&items, false).iter().map(|text| format!("[{text}]")).collect()
        }
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                let key = json!(key);
                spellings(value).iter().map(|text| format!("{key}:{text}")).collect()
            };
            let members: Vec<_> = members.iter().map(member).collect();
            joined(&members, true).iter().map(|text| format!("{{{text}}}")).collect()
        }
        scalar => vec![scalar.to_string()],
    }
}

/// Whether every number in `text` survives parsing to `f64`, as the validator needs.
fn has_short_numbers(text: &[u8]) -> bool {
    let mut words = text.split(|byte| !b"0123456789.eE+-".contains(byte));
    words.all(|word| {
        word.len() < 12
            && !word.windows(2).any(|pair| pair[0].is_ascii_digit() && b"eE".contains(&pair[1]))
    })
}
