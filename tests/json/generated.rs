//! Generated schemas that nest all the keywords, against a validator in both directions.

use maskwright::{ErrorKind, Grammar, GrammarOptions};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};

use crate::any_order;
use crate::common::json::{accepts, crossing_tokens, validator};
use crate::common::reference::random_walks;
use crate::common::vocabularies::single_bytes;

const KEYS: [&str; 4] = ["a", "b", "c", "ab"];
const PATTERNS: [&str; 6] = ["^a", "b$", "^[ab]$", "^a*$", "^(?!a)", "^[a-c]{1,2}$"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

struct Maker(StdRng);

impl Maker {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(&mut self.0).unwrap().clone()
    }

    fn list(&mut self, least: usize, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.0.random_range(least..=3)).map(|_| make(self)).collect()
    }

    fn map(&mut self, keys: &[&str], mut make: impl FnMut(&mut Self) -> Value) -> Value {
        let members =
            (0..self.0.random_range(0..=3)).map(|_| (self.pick(keys).to_owned(), make(self)));
        Value::Object(members.collect())
    }

    fn keys(&mut self) -> Value {
        let count = self.0.random_range(1..=2);
        KEYS.sample(&mut self.0, count).copied().collect()
    }

    fn value(&mut self, depth: u32) -> Value {
        match self.0.random_range(if depth == 0 { 0..3 } else { 0..7 }) {
            0 => self.pick(&[json!(null), json!(true), json!(false)]),
            1 => self.pick(&[json!(0), json!(1), json!(2), json!(-1), json!(1.5), json!(12)]),
            2 => self.pick(&["", "a", "b", "ab", "aa", "cab"]).into(),
            3 | 4 => self.list(0, |maker| maker.value(depth - 1)),
            _ => self.map(&KEYS, |maker| maker.value(depth - 1)),
        }
    }

    /// `nested` says whether a property or an item lies between here and the root.
    fn schema(&mut self, depth: u32, nested: bool) -> Value {
        match self.0.random_range(0..20) {
            0 => return self.0.random_bool(0.5).into(),
            1 if nested => return json!({"$ref": "#"}),
            _ => {}
        }
        let keywords =
            (0..self.0.random_range(1..=depth + 2)).flat_map(|_| self.keywords(depth, nested));
        Value::Object(keywords.collect())
    }

    fn keywords(&mut self, depth: u32, nested: bool) -> Map<String, Value> {
        let here = |maker: &mut Self| maker.schema(depth - 1, nested);
        let inside = |maker: &mut Self| maker.schema(depth - 1, true);
        let small = self.0.random_range(0..=3);
        let keywords = match self.0.random_range(if depth == 0 { 0..14 } else { 0..34 }) {
            0..=2 => json!({"type": self.pick(&TYPES)}),
            3 => json!({"type": self.pick(&["array", "object"])}),
            4 => json!({"enum": self.list(1, |maker| maker.value(1))}),
            5 => {
                json!({self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): small})
            }
            6 => json!({"multipleOf": self.pick(&[0.5, 2.0, 3.0])}),
            7 => json!({self.pick(&["minLength", "maxLength"]): small}),
            8 => json!({"pattern": self.pick(&PATTERNS)}),
            9 => json!({self.pick(&["minItems", "maxItems"]): small}),
            10 => json!({self.pick(&["minProperties", "maxProperties"]): small}),
            11 => json!({"required": self.keys()}),
            12 => json!({"uniqueItems": true}),
            13 => json!({"dependentRequired": self.map(&KEYS, Self::keys)}),
            14..=16 => json!({"properties": self.map(&KEYS, inside)}),
            17 => json!({"patternProperties": self.map(&PATTERNS, inside)}),
            18 | 19 => {
                json!({self.pick(&["additionalProperties", "unevaluatedProperties"]): inside(self)})
            }
            20 => json!({"additionalProperties": false}),
            21 => json!({"propertyNames": inside(self)}),
            22 | 23 => json!({self.pick(&["items", "items", "unevaluatedItems"]): inside(self)}),
            24 => json!({"prefixItems": self.list(1, inside)}),
            25 => {
                json!({"contains": inside(self), self.pick(&["minContains", "maxContains"]): small})
            }
            26 => json!({"dependentSchemas": self.map(&KEYS, here)}),
            27 | 28 => json!({"not": here(self)}),
            29 => json!({"if": here(self), "then": here(self), "else": here(self)}),
            _ => json!({self.pick(&["allOf", "anyOf", "oneOf", "oneOf"]): self.list(1, here)}),
        };
        keywords.as_object().unwrap().clone()
    }
}

/// The texts of `value` with its keys in every order.
fn spellings(value: &Value) -> Vec<String> {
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
            let member = |(key, value)| {
                spellings(value).iter().map(|text| format!("\"{key}\":{text}")).collect()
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

/// `MASKWRIGHT_SEEDS=FIRST..END` runs other seeds than the usual ones.
fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("MASKWRIGHT_SEEDS") else { return 0..400 };
    let (first, end) = range.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn generated_schemas_agree_with_a_validator() {
    let (bytes, crossing) = (single_bytes(), crossing_tokens());
    let (mut valid_values, mut finished_walks) = (0, 0);
    for seed in seeds() {
        let mut maker = Maker(StdRng::seed_from_u64(seed));
        let mut schema = maker.schema(2 + u32::from(seed % 4 == 0), false);
        if let Some(keywords) = schema.as_object_mut().filter(|_| seed % 3 > 0) {
            keywords.insert("type".into(), maker.pick(&["array", "object"]).into());
        }
        println!("seed {seed}: {schema}");
        let validator = validator(&schema);
        let values: Vec<Value> = (0..60).map(|_| maker.value(2)).collect();
        let closed = any_order().closed_objects(true);
        for (variant, options) in [any_order(), GrammarOptions::new(), closed].iter().enumerate() {
            let grammar = match Grammar::from_json_schema_with(&schema.to_string(), options) {
                Ok(grammar) => grammar,
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{error}");
                    assert!(
                        variant == 2 || !values.iter().any(|value| validator.is_valid(value)),
                        "{error}"
                    );
                    continue;
                }
            };
            let compiled = grammar.compile(&bytes).unwrap();
            for value in &values {
                let valid = validator.is_valid(value);
                match variant {
                    1 if valid => assert!(
                        spellings(value).iter().any(|text| accepts(&compiled, text)),
                        "{value}"
                    ),
                    2 if valid => {}
                    _ => assert_eq!(accepts(&compiled, &value.to_string()), valid, "{value}"),
                }
                valid_values += usize::from(valid);
            }
            for walk in random_walks(&grammar, &crossing, [seed], 40) {
                if walk.finished && has_short_numbers(&walk.text) {
                    let value: Value = serde_json::from_slice(&walk.text).unwrap();
                    assert!(validator.is_valid(&value), "{value}");
                    finished_walks += 1;
                }
            }
        }
    }
    let count = seeds().count();
    assert!(
        valid_values > 10 * count && finished_walks > count,
        "{valid_values} values, {finished_walks} walks"
    );
}
