//! Lists each subschema of a type, with the beginning of a JSON text that leads serde to it.
//!
//! A `schemars` schema allows some values that the type refuses. To find them, the type is given
//! such a beginning and a probe. For the field `ports` of a struct the beginning is `{"ports":`,
//! and the probe `{"70000":` shows whether the map's keys go that high.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

/// How many levels of a tuple's earlier items are written to reach a place after them.
const EXAMPLE_DEPTH: usize = 8;

pub(super) struct Place {
    pub pointer: String,
    /// A text up to where its value begins.
    pub opening: String,
    /// Whether serde buffers the value before the type sees it, as under `flatten` and most tags.
    pub reads_ahead: bool,
}

/// A definition is listed once where serde reads ahead, and once where it does not.
pub(super) fn places(root: &Value, can_begin: &dyn Fn(&str) -> bool) -> Vec<Place> {
    let (mut places, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(String::new(), String::new())];
    while let Some((pointer, opening)) = pending.pop() {
        let reads_ahead = ["[", "{"].iter().all(|open| can_begin(&format!("{opening}{open}")));
        let Some(schema) = root.pointer(&pointer) else { continue };
        if !seen.insert((pointer.clone(), reads_ahead)) {
            continue;
        }
        pending.extend(reference(schema).map(|target| (target, opening.clone())));
        let parts = parts(root, schema).into_iter();
        pending.extend(
            parts.map(|(path, text)| (format!("{pointer}/{path}"), opening.clone() + &text)),
        );
        places.push(Place { pointer, opening, reads_ahead });
    }
    places
}

pub(super) fn reference(schema: &Value) -> Option<String> {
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

/// A value that `schema` probably allows. If it does not, the type says nothing of what follows.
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
