//! A schema as a tree of fields: what it says of a member, and the schema that the model writes to.
//!
//! This reading is rough, since it follows only `properties`, items, unions and plain references.
//! Nothing that must hold rests on it: each value is checked against the caller's own schema.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::support::json_text::without_bom;
use crate::syntax::options::GrammarOptions;

/// The format that is bound to each document's spans.
pub(super) const SPAN_FORMAT: &str = "x-document-span";
/// The keyword with which a field opts in to grounding, or out of it.
const GROUNDED: &str = "x-grounded";
const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
/// The keywords that an object may have if its absent members are to be written as `null`.
const PLAIN: &str = "type properties required additionalProperties title description default \
                     examples definitions deprecated";

/// A schema and the documents that it refers to, each with its URI. The schema comes first.
#[derive(Clone)]
pub(super) struct Schema(Vec<(String, Value)>);

/// A subschema.
#[derive(Clone)]
pub(super) struct Part<'a> {
    pub json: &'a Value,
    document: usize,
    pointer: String,
}

pub(super) fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

impl<'a> Part<'a> {
    pub fn id(&self) -> *const Value {
        self.json
    }

    fn at(&self, key: &str, json: &'a Value) -> Self {
        Part {
            json,
            document: self.document,
            pointer: format!("{}/{}", self.pointer, escaped(key)),
        }
    }

    pub fn child(&self, key: &str) -> Option<Self> {
        Some(self.at(key, self.json.get(key)?))
    }

    /// The members or items of the keyword `key`, with their names.
    pub fn children(&self, key: &str) -> Vec<(String, Self)> {
        let Some(parent) = self.child(key) else { return Vec::new() };
        let named: Vec<(String, &Value)> = match parent.json {
            Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
            Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        named.into_iter().map(|(name, json)| (name.clone(), parent.at(&name, json))).collect()
    }

    pub fn has_type(&self, name: &str) -> bool {
        let types = &self.json["type"];
        types == name || types.as_array().is_some_and(|types| types.iter().any(|it| it == name))
    }

    pub fn requires(&self, key: &str) -> bool {
        self.json["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key))
    }

    /// The schemas of the items, those of a tuple first.
    pub fn items(&self) -> Vec<Self> {
        let tuple = if self.json["items"].is_array() { "items" } else { "prefixItems" };
        let rest = self.child("items").filter(|items| !items.json.is_array());
        self.children(tuple).into_iter().map(|(_, item)| item).chain(rest).collect()
    }

    fn is_free_string(&self) -> bool {
        let has = |key| self.json.get(key).is_some();
        self.has_type("string") && !["enum", "const", "format", "x-format"].into_iter().any(has)
    }

    fn is_plain_object(&self) -> bool {
        let is_plain = |key: &String| {
            key.starts_with("x-")
                || (key.starts_with('$') && key != "$ref")
                || PLAIN.split(' ').any(|it| it == key)
        };
        let members = self.json.as_object().filter(|_| self.json["properties"].is_object());
        members.is_some_and(|members| members.keys().all(is_plain))
    }
}

impl Schema {
    pub fn new(schema: &str, options: &GrammarOptions) -> Result<Self> {
        let root = serde_json::from_str(without_bom(schema))
            .map_err(|error| Error::from_source(ErrorKind::Invalid, error).about("the schema"))?;
        // The other documents may be grammars.
        let others = options.documents.iter().filter_map(|(uri, text)| {
            Some((uri.clone(), serde_json::from_str(without_bom(text)).ok()?))
        });
        Ok(Schema([(String::new(), root)].into_iter().chain(others).collect()))
    }

    /// Its text, and `options` with its documents.
    pub fn source(&self, options: &GrammarOptions) -> (String, GrammarOptions) {
        let mut options = options.clone();
        options.documents = self.0[1..].iter().map(|it| (it.0.clone(), it.1.to_string())).collect();
        (self.0[0].1.to_string(), options)
    }

    pub fn root(&self) -> Part<'_> {
        Part { json: &self.0[0].1, document: 0, pointer: String::new() }
    }

    /// The URI of the document that holds `part`, and its pointer there.
    pub fn address<'a>(&'a self, part: &'a Part) -> (&'a str, &'a str) {
        (&self.0[part.document].0, &part.pointer)
    }

    /// The object that the whole value is, if it has only its own keys and they do not depend on
    /// each other.
    pub fn top_object(&self, is_closed: bool) -> Option<Part<'_>> {
        let parts = self.expand(vec![self.root()]);
        let (object, references) = parts.split_last()?;
        let only_refers = |part: &Part| {
            let is_union = UNIONS.into_iter().any(|key| part.json.get(key).is_some());
            !is_union && part.json.get("properties").is_none()
        };
        let others = object.json.get("additionalProperties");
        let is_closed = others.map_or(is_closed, |others| others == false);
        (is_closed && object.is_plain_object() && references.iter().all(only_refers))
            .then(|| object.clone())
    }

    fn referred(&self, part: &Part) -> Option<Part<'_>> {
        let reference = part.json["$ref"].as_str()?;
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let path = format!("/{}", address.trim_start_matches(['.', '/']));
        let document = match address {
            "" => part.document,
            _ => (self.0.iter().position(|(uri, it)| uri == address || it["$id"] == address))
                .or_else(|| self.0.iter().position(|it| format!("/{}", it.0).ends_with(&path)))?,
        };
        let pointer = percent_decode_str(fragment).decode_utf8().ok()?.into_owned();
        Some(Part { json: self.0[document].1.pointer(&pointer)?, document, pointer })
    }

    /// The subschemas that describe the same value as `part`.
    fn beside<'a>(&'a self, part: &Part<'a>) -> Vec<Part<'a>> {
        let listed = UNIONS.into_iter().chain(["allOf"]).flat_map(|key| part.children(key));
        self.referred(part).into_iter().chain(listed.map(|(_, it)| it)).collect()
    }

    /// `parts`, and all that they reach through references, unions and `allOf`.
    pub fn expand<'a>(&'a self, mut pending: Vec<Part<'a>>) -> Vec<Part<'a>> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        pending.reverse();
        while let Some(part) = pending.pop() {
            if seen.insert(part.id()) {
                pending.extend(self.beside(&part).into_iter().rev());
                all.push(part);
            }
        }
        all
    }

    /// The expanded schemas of the member `key` of an object that has the schemas `parts`.
    pub fn member<'a>(&'a self, parts: &[Part<'a>], key: &str) -> Vec<Part<'a>> {
        let of = |part: &Part<'a>| {
            let declared = part.child("properties").and_then(|all| all.child(key));
            declared.or_else(|| part.child("additionalProperties"))
        };
        self.expand(parts.iter().filter_map(of).collect())
    }

    /// Each subschema that a value can reach, and whether its strings are grounded.
    fn reachable(&self, grounded: bool) -> Result<Vec<(Part<'_>, bool)>> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![(self.root(), grounded)];
        while let Some((part, inherited)) = pending.pop() {
            let grounded = part.json.get(GROUNDED).map_or(Some(inherited), Value::as_bool);
            let Some(grounded) = grounded else {
                let cause = format!("{}/{GROUNDED} must be true or false", part.pointer);
                return Err(Error::new(ErrorKind::Invalid, cause));
            };
            if seen.insert((part.id(), grounded)) {
                let members = ["properties", "patternProperties"].map(|key| part.children(key));
                let members = members.into_iter().flatten().map(|(_, it)| it);
                let inner = members.chain(part.child("additionalProperties")).chain(part.items());
                pending.extend(inner.chain(self.beside(&part)).map(|it| (it, grounded)));
                all.push((part, grounded));
            }
        }
        Ok(all)
    }

    /// Whether `null` may stand anywhere in a value.
    pub fn allows_null(&self) -> Result<bool> {
        Ok(self.reachable(false)?.iter().any(|(part, _)| part.has_type("null")))
    }

    fn edit(&mut self, part: &Part) -> Option<&mut Value> {
        self.0[part.document].1.pointer_mut(&part.pointer)
    }

    /// The schema with its grounded strings held to [`SPAN_FORMAT`]. `None` if it has none.
    pub fn grounded(&self, by_default: bool) -> Result<Option<Self>> {
        let mut edited = None;
        for (part, grounded) in self.reachable(by_default)? {
            if grounded
                && part.is_free_string()
                && let Some(json) = edited.get_or_insert_with(|| self.clone()).edit(&part)
            {
                json["format"] = SPAN_FORMAT.into();
            }
        }
        Ok(edited)
    }

    /// The schema in which each optional member is written, and may be `null`.
    ///
    /// A model that is shown a list of fields goes through all of it. So it needs a way to say that
    /// one is absent after it has written the key.
    pub fn with_nulls(&self) -> Result<Self> {
        let mut objects = Vec::from_iter(self.reachable(false)?.into_iter().map(|(it, _)| it));
        objects.retain(Part::is_plain_object);
        // An edit moves what lies below it, so the deepest comes first.
        objects.sort_by_key(|part| (std::cmp::Reverse(part.pointer.len()), part.id()));
        objects.dedup_by_key(|part| part.id());
        let mut edited = self.clone();
        for object in objects {
            let Some(json) = edited.edit(&object) else { continue };
            let mut required = json["required"].as_array().cloned().unwrap_or_default();
            for (key, member) in object.children("properties") {
                // A constant is a union's tag, which `null` must not stand for.
                if !object.requires(&key) && member.json.get("const").is_none() {
                    let schema = json["properties"][&key].take();
                    json["properties"][&key] = json!({"anyOf": [schema, {"type": "null"}]});
                    required.push(key.into());
                }
            }
            json["required"] = required.into();
        }
        Ok(edited)
    }
}
