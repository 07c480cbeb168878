//! Tools from a Rust type, and their calls as its values.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::typed;
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::ToolCall;
use crate::syntax::compose::Tools;

/// The key in `$defs` for a type that holds itself. No Rust type has this name.
const ROOT: &str = "the-type";

/// How a call of a tool becomes the JSON of the type.
#[derive(Clone, Copy)]
enum Form {
    /// The type is the arguments.
    Whole,
    /// A variant with fields: `{"name": arguments}`.
    Variant,
    /// A variant without any: `"name"`.
    Unit,
}

struct Tool<'a> {
    name: &'a str,
    form: Form,
    /// The schema that has the variant's or the type's description.
    described: &'a Value,
    arguments: Option<&'a Value>,
}

impl Tools {
    /// One tool for each variant of an enum, or a single one for a struct. Names are serde's, and
    /// descriptions are the doc comments. Objects have only the keys that `T` reads.
    /// [`ToolCall::parse`] gives a call as a `T`.
    ///
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// #[serde(rename_all = "snake_case")]
    /// enum Tool {
    ///     /// Gives the weather in a city.
    ///     Weather { city: String },
    ///     /// Gives the time.
    ///     Clock,
    /// }
    ///
    /// let list = maskwright::Tools::from_type::<Tool>()?.for_chat_template()?;
    /// assert!(list.contains(r#""name": "weather", "description": "Gives the weather in a city.""#));
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) if a tool's arguments would not be an object, or if
    /// the enum has a `tag` or is `untagged`.
    pub fn from_type<T: JsonSchema + DeserializeOwned>() -> Result<Self> {
        let root = typed::schema_of::<T>();
        let entries = tools_of(&root)?.into_iter().map(|tool| {
            let mut parameters = tool.arguments.map(|schema| standalone(schema, &root));
            let own = parameters.as_mut().and_then(|it| it.shift_remove("description"));
            let description = tool.described.get("description").or(own.as_ref());
            json!({"name": tool.name, "description": description, "parameters": parameters})
        });
        let mut tools = Tools::new(Value::from_iter(entries).to_string());
        tools.closed_objects = true;
        Ok(tools)
    }
}

impl ToolCall {
    /// The call as a value of the type that [`Tools::from_type`] was given.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if `T` has no tool of this name, and
    /// [`Unsupported`](ErrorKind::Unsupported) if it refuses the arguments.
    pub fn parse<T: JsonSchema + DeserializeOwned>(&self) -> Result<T> {
        let (root, name) = (schemars::schema_for!(T).to_value(), json!(self.name));
        let Some(tool) = tools_of(&root)?.into_iter().find(|tool| tool.name == self.name) else {
            let cause = format!("{} has no tool named {name}", T::schema_name());
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        match tool.form {
            Form::Whole => typed::parse(&self.arguments),
            Form::Variant => typed::parse(&format!("{{{name}:{}}}", self.arguments)),
            Form::Unit => typed::parse(&name.to_string()),
        }
    }
}

fn tools_of(root: &Value) -> Result<Vec<Tool<'_>>> {
    let name = root["title"].as_str().unwrap_or_default();
    let unsupported = || {
        let cause = format!(
            "{name} is no list of tools; that is a struct, or an enum without `tag` or `untagged` \
             whose variants have named fields, one struct or nothing"
        );
        Error::new(ErrorKind::Unsupported, cause)
    };
    if root["type"] == "object" {
        return Ok(vec![Tool { name, form: Form::Whole, described: root, arguments: Some(root) }]);
    }
    let mut tools = Vec::new();
    for described in root["oneOf"].as_array().map_or(std::slice::from_ref(root), Vec::as_slice) {
        let units =
            described["enum"].as_array().into_iter().flatten().chain(described.get("const"));
        let (before, names) = (tools.len(), units.filter_map(Value::as_str));
        tools.extend(names.map(|name| Tool { name, form: Form::Unit, described, arguments: None }));
        let members = described["properties"].as_object().filter(|members| members.len() == 1);
        for (name, arguments) in members.into_iter().flatten() {
            if resolved(arguments, root)["type"] == "object" {
                let arguments = Some(arguments);
                tools.push(Tool { name, form: Form::Variant, described, arguments });
            }
        }
        if tools.len() == before {
            return Err(unsupported());
        }
    }
    Ok(tools)
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let target = super::places::reference(schema).and_then(|pointer| root.pointer(&pointer));
    target.unwrap_or(schema)
}

/// `schema` with its properties at the top, where chat templates look for them, and with just those
/// of the root's definitions that it needs.
fn standalone(schema: &Value, root: &Value) -> Map<String, Value> {
    let without_heading = |schema: &Value| {
        let mut members = schema.as_object().cloned().unwrap_or_default();
        members.retain(|key, _| !["$schema", "$defs", "title"].contains(&key.as_str()));
        members
    };
    let mut whole = without_heading(resolved(schema, root));
    whole.entry("properties").or_insert(json!({}));
    let (mut definitions, mut needed) = (Map::new(), Vec::new());
    whole.values_mut().for_each(|part| collect_references(part, &mut needed));
    while let Some(name) = needed.pop() {
        if !definitions.contains_key(&name) {
            let mut definition = match root["$defs"].get(&name) {
                Some(definition) => definition.clone(),
                None => without_heading(root).into(),
            };
            collect_references(&mut definition, &mut needed);
            definitions.insert(name, definition);
        }
    }
    if !definitions.is_empty() {
        whole.insert("$defs".into(), definitions.into());
    }
    whole
}

/// Adds the names of the definitions that `schema` refers to. The root becomes one of them, since a
/// tool's schema has a root of its own.
fn collect_references(schema: &mut Value, names: &mut Vec<String>) {
    if schema["$ref"] == "#" {
        schema["$ref"] = format!("#/$defs/{ROOT}").into();
    }
    let pointer = super::places::reference(schema);
    let name = pointer.as_ref().and_then(|pointer| pointer.strip_prefix("/$defs/"));
    names.extend(name.map(|name| name.replace("~1", "/").replace("~0", "~")));
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| collect_references(item, names)),
        Value::Object(members) => members.values_mut().for_each(|it| collect_references(it, names)),
        _ => {}
    }
}
