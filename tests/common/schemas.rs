//! Generated schemas that nest all the keywords, and values that they tell apart.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde_json::{Map, Value, json};

const KEYS: [&str; 10] = ["a", "b", "c", "ab", "a", "b", "c", "ab", "", "é\""];
const PATTERNS: [&str; 9] =
    ["^a", "b$", "^[ab]$", "^a*$", "^(?!a)", "^[a-c]{1,2}$", "^(..)*$", "[^ -~]", "^(a|cab|é+)$"];
const STRINGS: [&str; 12] =
    ["", "a", "b", "ab", "aa", "cab", "é", "a\n", "\"😀", "1", "1.2.3.4", "2024-02-29"];
/// A validator that uses `f64` is exact on these.
const NUMBERS: [&str; 11] = ["0", "1", "2", "3", "-1", "1.5", "12", "-0.5", "0.25", "100", "-12"];
const OLDER_DRAFTS: [&str; 2] =
    ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2019-09/schema"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

pub struct Maker<'a, R> {
    random: &'a mut R,
    /// Whether tuples are written as they were before 2020-12.
    is_older: bool,
    has_definition: bool,
}

impl<'a, R: Rng> Maker<'a, R> {
    pub fn new(random: &'a mut R) -> Self {
        Maker { random, is_older: false, has_definition: false }
    }

    /// A whole schema, whose keywords nest `depth` deep.
    pub fn root(&mut self, depth: u32) -> Value {
        (self.is_older, self.has_definition) =
            (self.random.random_ratio(1, 6), self.random.random_ratio(1, 4));
        let mut schema = self.schema(depth, false);
        let Some(keywords) = schema.as_object_mut() else { return schema };
        if self.random.random_ratio(2, 3) {
            keywords.insert("type".into(), self.pick(&["array", "object"]).into());
        }
        if self.is_older {
            keywords.insert("$schema".into(), self.pick(&OLDER_DRAFTS).into());
        }
        if std::mem::take(&mut self.has_definition) {
            keywords.insert("definitions".into(), json!({"d": self.schema(depth.min(2), false)}));
        }
        schema
    }

    fn number(&mut self) -> Value {
        self.pick(&NUMBERS).parse().unwrap()
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(self.random).unwrap().clone()
    }

    fn list(&mut self, least: usize, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.random.random_range(least..=3)).map(|_| make(self)).collect()
    }

    fn map(&mut self, keys: &[&str], mut make: impl FnMut(&mut Self) -> Value) -> Value {
        let members =
            (0..self.random.random_range(0..=3)).map(|_| (self.pick(keys).to_owned(), make(self)));
        Value::Object(members.collect())
    }

    fn keys(&mut self) -> Value {
        let count = self.random.random_range(1..=2);
        KEYS[4..].sample(self.random, count).copied().collect()
    }

    pub fn value(&mut self, depth: u32) -> Value {
        match self.random.random_range(if depth == 0 { 0..3 } else { 0..7 }) {
            0 => self.pick(&[json!(null), json!(true), json!(false)]),
            1 => self.number(),
            2 => self.pick(&STRINGS).into(),
            3 | 4 => self.list(0, |maker| maker.value(depth - 1)),
            _ => self.map(&KEYS, |maker| maker.value(depth - 1)),
        }
    }

    /// `nested` says whether a property or an item lies between here and the root.
    pub fn schema(&mut self, depth: u32, nested: bool) -> Value {
        match self.random.random_range(0..20) {
            0 => return self.random.random_bool(0.5).into(),
            1 if nested => return json!({"$ref": "#"}),
            2..=4 if self.has_definition => return json!({"$ref": "#/definitions/d"}),
            _ => {}
        }
        let keywords =
            (0..self.random.random_range(1..=depth + 2)).flat_map(|_| self.keywords(depth, nested));
        Value::Object(keywords.collect())
    }

    fn keywords(&mut self, depth: u32, nested: bool) -> Map<String, Value> {
        let here = |maker: &mut Self| maker.schema(depth - 1, nested);
        let inside = |maker: &mut Self| maker.schema(depth - 1, true);
        let small = self.random.random_range(0..=3);
        let keywords = match self.random.random_range(if depth == 0 { 0..14 } else { 0..34 }) {
            0..=2 => json!({"type": self.pick(&TYPES)}),
            3 => json!({"type": self.pick(&["array", "object"])}),
            4 if small == 0 => json!({"const": self.value(2)}),
            4 => json!({"enum": self.list(1, |maker| maker.value(1))}),
            5 => {
                json!({self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): self.number()})
            }
            6 => json!({"multipleOf": self.pick(&[0.5, 2.0, 3.0, 0.75, 10.0])}),
            7 => json!({self.pick(&["minLength", "maxLength"]): small}),
            8 if small == 0 => json!({"format": self.pick(&["ipv4", "date"])}),
            8 => json!({"pattern": self.pick(&PATTERNS)}),
            9 => json!({self.pick(&["minItems", "maxItems"]): small}),
            10 => json!({self.pick(&["minProperties", "maxProperties"]): small}),
            11 => json!({"required": self.keys()}),
            12 => json!({"uniqueItems": true}),
            13 if self.is_older => json!({"dependencies": self.map(&KEYS, Self::keys)}),
            13 => json!({"dependentRequired": self.map(&KEYS, Self::keys)}),
            14..=16 => json!({"properties": self.map(&KEYS, inside)}),
            17 => json!({"patternProperties": self.map(&PATTERNS, inside)}),
            18 | 19 => {
                json!({self.pick(&["additionalProperties", "unevaluatedProperties"]): inside(self)})
            }
            20 => json!({"additionalProperties": false}),
            21 => json!({"propertyNames": inside(self)}),
            22 | 23 => json!({self.pick(&["items", "items", "unevaluatedItems"]): inside(self)}),
            24 if self.is_older => {
                json!({"items": self.list(1, inside), "additionalItems": inside(self)})
            }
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

/// A schema that has at most nine values, with all of them.
pub fn few_values(random: &mut impl Rng, depth: u32) -> (Value, Vec<Value>) {
    loop {
        let (schema, all) = finite(random, depth);
        let is_first = |&(index, value): &(usize, &Value)| !all[..index].contains(value);
        let values: Vec<_> =
            all.iter().enumerate().filter(is_first).map(|it| it.1.clone()).collect();
        if (1..=9).contains(&values.len()) {
            return (schema, values);
        }
    }
}

fn finite(random: &mut impl Rng, depth: u32) -> (Value, Vec<Value>) {
    let kind = random.random_range(if depth == 0 { 0..5 } else { 3..12 });
    let mut part = || few_values(random, depth - 1);
    let (schema, candidates) = match kind {
        0 => (json!({"type": "boolean"}), vec![json!(true), json!(false)]),
        1 => (json!({"const": null}), vec![json!(null)]),
        2 => (json!({"enum": ["a", "ab"]}), vec![json!("a"), json!("ab")]),
        3 => (
            json!({"type": "integer", "minimum": 9, "maximum": 11}),
            (9..=11).map(Value::from).collect(),
        ),
        4 => (json!({"type": "string", "pattern": "^ab?$"}), vec![json!("a"), json!("ab")]),
        5 => {
            let (first, second) = (part(), part());
            (json!({"anyOf": [first.0, second.0]}), [first.1, second.1].concat())
        }
        6 | 7 => {
            let (item, values) = part();
            let pairs = values.iter().flat_map(|a| values.iter().map(move |b| json!([a, b])));
            let singles = values.iter().map(|value| json!([value]));
            let schema = json!({"type": "array", "items": item, "uniqueItems": kind == 6,
                "minItems": random.random_range(0..=2), "maxItems": 2});
            (schema, pairs.chain(singles).chain([json!([])]).collect())
        }
        _ => {
            let (first, second) = (part(), part());
            let mut schema = match kind {
                8 => json!({"patternProperties": {"^a$": first.0, "^ab$": second.0}}),
                _ => json!({"properties": {"a": first.0, "ab": second.0}}),
            };
            (schema["type"], schema["additionalProperties"]) = ("object".into(), false.into());
            schema["required"] = json!(["a", "ab"][..random.random_range(0..=2)]);
            schema["minProperties"] = random.random_range(0..=1).into();
            let both =
                first.1.iter().flat_map(|a| second.1.iter().map(move |b| json!({"a": a, "ab": b})));
            let firsts = first.1.iter().map(|value| json!({"a": value}));
            let seconds = second.1.iter().map(|value| json!({"ab": value}));
            (schema, both.chain(firsts).chain(seconds).chain([json!({})]).collect())
        }
    };
    let validator = super::json::validator(&schema);
    (schema, candidates.into_iter().filter(|value| validator.is_valid(value)).collect())
}

/// A schema for arrays of `item` that compares the items, and may single out some of `values`.
pub fn with_compared_items(random: &mut impl Rng, item: Value, values: &[Value]) -> Value {
    let mut schema = json!({"type": "array", "allOf": [{"items": item}], "minItems": random.random_range(0..=3)});
    let mut some = || {
        let count = random.random_range(1..=2);
        json!({"enum": values.sample(random, count).collect::<Vec<_>>()})
    };
    let (first, second, third, unique) = (some(), some(), some(), json!({"uniqueItems": true}));
    match random.random_range(0..6) {
        0 => schema["not"] = unique,
        1 => schema["oneOf"] = json!([unique, {"contains": third}]),
        _ => schema["uniqueItems"] = true.into(),
    }
    match random.random_range(0..6) {
        0 => schema["contains"] = first,
        1 => (schema["contains"], schema["maxContains"]) = (first, 1.into()),
        2 => schema["prefixItems"] = json!([true, first, second]),
        _ => {}
    }
    schema
}
