//! The range of a map's integer keys.
//!
//! `schemars` says only that such keys are digits. The type itself knows more: given the beginning of
//! a text that ends with a key, it either refuses the key or asks for more.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

const INTEGER_KEYS: [&str; 2] = [r"^\d+$", r"^-?\d+$"];
/// How many levels of a tuple's earlier items are written to reach a map after them.
const EXAMPLE_DEPTH: usize = 8;

/// The keys `-below..=above`, with or without 0.
#[derive(Clone, Copy, Default)]
struct Keys {
    below: u128,
    has_zero: bool,
    above: u128,
}

impl Keys {
    /// Those of every integer type.
    const COMMON: Keys = Keys { below: 0, has_zero: false, above: i8::MAX as u128 };

    /// `opening` is a text up to where the map begins.
    fn probe(opening: &str, can_begin: &dyn Fn(&str) -> bool) -> Self {
        let takes = |key: String| can_begin(&format!("{opening}{{\"{key}\":"));
        // Under `flatten` and most tagged enums serde reads ahead, and then has strings for keys,
        // which it never turns into integers.
        if takes("x".into()) {
            return Keys::default();
        }
        let widths = [128, 64, 32, 16, 8].map(|bits| u128::MAX >> (128 - bits));
        let above = widths.iter().flat_map(|&max| [max, max / 2]).find(|n| takes(n.to_string()));
        let below = widths.iter().map(|max| max / 2 + 1).find(|n| takes(format!("-{n}")));
        let has_zero = takes("0".into());
        above.map_or(Keys::COMMON, |above| Keys { below: below.unwrap_or(0), has_zero, above })
    }

    fn pattern(self) -> Option<String> {
        let zero = if self.has_zero { "0|" } else { "" };
        let negative = (self.below > 0).then(|| format!("-({})|", from_one_to(self.below)));
        let negative = negative.unwrap_or_default();
        (self.above > 0).then(|| format!("^({zero}{negative}{})$", from_one_to(self.above)))
    }
}

/// A regex for the numbers up to `most`, which has at least two digits.
fn from_one_to(most: u128) -> String {
    let digits = most.to_string();
    let mut branches = vec![format!(r"[1-9]\d{{0,{}}}", digits.len() - 2), digits.clone()];
    for (at, digit) in digits.bytes().map(|digit| digit - b'0').enumerate() {
        let (least, rest) = (u8::from(at == 0), digits.len() - at - 1);
        if digit > least {
            branches.push(format!(r"{}[{least}-{}]\d{{{rest}}}", &digits[..at], digit - 1));
        }
    }
    branches.join("|")
}

/// Replaces each pattern of integer keys by that of the keys which the type reads there.
pub(super) fn narrow(root: &mut Value, can_begin: &dyn Fn(&str) -> bool) {
    let mut found: HashMap<String, Keys> = HashMap::new();
    let mut seen = HashSet::new();
    // Each schema's pointer, and a text up to where its value begins.
    let mut pending = vec![(String::new(), String::new())];
    while let Some((pointer, opening)) = pending.pop() {
        // A definition is visited once where serde reads ahead, and once where it does not.
        let reads_ahead = ["[", "{"].iter().all(|open| can_begin(&format!("{opening}{open}")));
        let Some(schema) = root.pointer(&pointer) else { continue };
        if !seen.insert((pointer.clone(), reads_ahead)) {
            continue;
        }
        if INTEGER_KEYS.iter().any(|&keys| schema["patternProperties"].get(keys).is_some()) {
            let keys = Keys::probe(&opening, can_begin);
            let known = found.entry(pointer.clone()).or_insert(keys);
            *known = if keys.above < known.above { keys } else { *known };
        }
        pending.extend(reference(schema).map(|target| (target, opening.clone())));
        let parts = parts(root, schema).into_iter();
        pending.extend(
            parts.map(|(path, text)| (format!("{pointer}/{path}"), opening.clone() + &text)),
        );
    }
    // A map inside another goes first, while the pointer to it still holds.
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|(pointer, _)| std::cmp::Reverse(pointer.len()));
    for (pointer, keys) in found {
        let patterns = root.pointer_mut(&format!("{pointer}/patternProperties"));
        let Some(patterns) = patterns.and_then(Value::as_object_mut) else { continue };
        let values = INTEGER_KEYS.iter().find_map(|&keys| patterns.remove(keys));
        patterns.extend(keys.pattern().zip(values));
    }
}

fn reference(schema: &Value) -> Option<String> {
    let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
    Some(percent_encoding::percent_decode_str(pointer).decode_utf8_lossy().into_owned())
}

/// The path to each subschema, and the text from the beginning of `schema`'s value to that of its own.
fn parts(root: &Value, schema: &Value) -> Vec<(String, String)> {
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten().enumerate();
    let members = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
    let escape = |key: &str| key.replace('~', "~0").replace('/', "~1");
    let mut parts = Vec::new();
    for keyword in ["allOf", "anyOf", "oneOf"] {
        parts.extend(list(keyword).map(|(at, _)| (format!("{keyword}/{at}"), String::new())));
    }
    // An enum's tag tells serde what the other members are.
    let tags = members("properties")
        .filter_map(|(key, member)| Some(format!("{}:{},", json!(key), member.get("const")?)));
    let tags: String = tags.collect();
    for (key, _) in members("properties") {
        parts.push((format!("properties/{}", escape(key)), format!("{{{tags}{}:", json!(key))));
    }
    let patterns =
        members("patternProperties").map(|(p, _)| format!("patternProperties/{}", escape(p)));
    parts.extend(patterns.chain(["additionalProperties".into()]).map(|p| (p, r#"{"1":"#.into())));
    let mut items = String::from("[");
    for (at, item) in list("prefixItems") {
        parts.push((format!("prefixItems/{at}"), items.clone()));
        items += &format!("{},", example(root, item, EXAMPLE_DEPTH));
    }
    parts.push(("items".into(), items));
    parts
}

/// A value that `schema` probably allows. If it does not, the map after it gets [`Keys::COMMON`].
fn example(root: &Value, schema: &Value, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    let of = |schema| example(root, schema, depth);
    let target = reference(schema).and_then(|pointer| root.pointer(&pointer));
    if let Some(other) = target.or(schema["oneOf"].get(0)).or(schema["anyOf"].get(0)) {
        return of(other);
    }
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let constant = schema.get("const").or(schema["enum"].get(0));
    constant.cloned().unwrap_or_else(|| match schema["type"].as_str() {
        Some("boolean") => json!(true),
        Some("integer" | "number") => json!(1),
        Some("string") => json!("a"),
        Some("array") => list("prefixItems").map(of).collect(),
        Some("object") => {
            let keys = list("required").filter_map(Value::as_str);
            Map::from_iter(keys.map(|key| (key.into(), of(&schema["properties"][key])))).into()
        }
        _ => Value::Null,
    })
}
