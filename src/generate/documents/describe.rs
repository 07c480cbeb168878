//! A schema's fields as a short list, which a model follows better than it does the schema's JSON.

use std::collections::HashSet;

use serde_json::Value;

use super::schema::{Part, Schema};
use crate::error::Result;
use crate::syntax::options::GrammarOptions;

/// Deeper fields and further constants are left to the masks.
const MOST_LEVELS: usize = 12;
const MOST_CONSTANTS: usize = 50;
/// A longer pattern says more to a validator than to a model.
const LONGEST_PATTERN: usize = 40;

/// The fields of a JSON Schema as lines for a prompt, with their types and descriptions. A field
/// with no type is a string. `options` hold the documents that the schema refers to.
///
/// ```
/// let schema = r#"{"type": "object", "required": ["age"], "properties": {
///     "name": {"type": "string", "description": "As it is signed"}, "age": {"type": "integer"}}}"#;
/// let fields = maskwright::describe_fields(schema, &maskwright::GrammarOptions::new())?;
/// assert_eq!(fields, "- name: As it is signed\n- age (integer, required)");
/// # Ok::<(), maskwright::Error>(())
/// ```
pub fn describe_fields(schema: &str, options: &GrammarOptions) -> Result<String> {
    Ok(describe(&Schema::new(schema, options)?))
}

pub(super) fn describe(schema: &Schema) -> String {
    let mut listing = Listing { schema, lines: Vec::new(), listed: HashSet::new() };
    let root = schema.expand(vec![schema.root()]);
    let kind = listing.kind(&root, 0);
    if kind == "object" {
        listing.lines.extend(description(&root));
        listing.members(&root, 0);
    }
    if listing.lines.is_empty() {
        listing.field("the whole answer", &root, false, 0);
    }
    listing.lines.join("\n")
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn description(parts: &[Part]) -> Option<String> {
    parts.iter().find_map(|part| part.json["description"].as_str()).map(one_line)
}

struct Listing<'a> {
    schema: &'a Schema,
    lines: Vec<String>,
    /// The objects whose members have been listed. Each is listed once, which ends a recursion.
    listed: HashSet<*const Value>,
}

impl<'a> Listing<'a> {
    fn items(&self, parts: &[Part<'a>]) -> Vec<Part<'a>> {
        self.schema.expand(parts.iter().flat_map(Part::items).collect())
    }

    /// Such as `list of integer`, or `"a" or "b"`.
    fn kind(&self, parts: &[Part<'a>], level: usize) -> String {
        let mut kinds = Vec::new();
        for part in parts {
            let (json, constant) = (part.json, part.json.get("const").map(std::slice::from_ref));
            if let Some(values) = constant.or(json["enum"].as_array().map(Vec::as_slice)) {
                kinds.extend(values.iter().take(MOST_CONSTANTS).map(Value::to_string));
                kinds.extend((values.len() > MOST_CONSTANTS).then(|| "others".into()));
                continue;
            }
            if part.has_type("string") {
                let format = json["x-format"].as_str().or(json["format"].as_str());
                let pattern = json["pattern"].as_str().filter(|it| it.len() <= LONGEST_PATTERN);
                let pattern = pattern.map(|pattern| format!("string matching {pattern}"));
                kinds.push(format.map(one_line).or(pattern).unwrap_or("string".into()));
            }
            let scalars = ["integer", "number", "boolean"].into_iter();
            kinds.extend(scalars.filter(|name| part.has_type(name)).map(String::from));
            if part.has_type("object") || json["properties"].is_object() {
                kinds.push("object".into());
            }
        }
        if parts.iter().any(|part| part.has_type("array")) {
            let item = (level < 3).then(|| self.kind(&self.items(parts), level + 1));
            let item = item.filter(|item| !item.is_empty());
            kinds.push(item.map_or("list".into(), |item| format!("list of {item}")));
        }
        let mut seen = HashSet::new();
        kinds.retain(|kind| seen.insert(kind.clone()));
        kinds.join(" or ")
    }

    fn field(&mut self, name: &str, parts: &[Part<'a>], is_required: bool, level: usize) {
        let kind = Some(self.kind(parts, 0)).filter(|kind| !kind.is_empty() && kind != "string");
        let mut inner = parts.to_vec();
        for _ in 0..2 {
            inner.extend(self.items(&inner));
        }
        let is_known = inner.iter().any(|part| self.listed.contains(&part.id()));
        let notes = [(is_known, "as above"), (is_required, "required")];
        let notes = notes.into_iter().filter(|note| note.0).map(|note| note.1.into());
        let notes = Vec::from_iter(kind.into_iter().chain(notes)).join(", ");
        let mut line = format!("{}- {}", "  ".repeat(level), one_line(name));
        line.extend((!notes.is_empty()).then(|| format!(" ({notes})")));
        line.extend(description(parts).map(|description| format!(": {description}")));
        self.lines.push(line);
        if level < MOST_LEVELS {
            self.members(&inner, level + 1);
        }
    }

    fn members(&mut self, parts: &[Part<'a>], level: usize) {
        let mut objects = parts.to_vec();
        objects.retain(|it| it.json["properties"].is_object() && self.listed.insert(it.id()));
        let mut seen = HashSet::new();
        for (key, _) in objects.iter().flat_map(|object| object.children("properties")) {
            if seen.insert(key.clone()) {
                let is_required = objects.iter().all(|object| object.requires(&key));
                self.field(&key, &self.schema.member(&objects, &key), is_required, level);
            }
        }
    }
}
