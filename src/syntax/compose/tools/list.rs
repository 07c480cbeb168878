//! Reads a list of tools in the form of OpenAI, Anthropic, MCP, Gemini or Bedrock.
//!
//! The forms differ only in their keys, so each entry is read by the keys that it has. A schema under
//! a key that we do not know would go unenforced, and is therefore an error.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::custom::Custom;
use super::gemini;
use super::json::{Fields, Json, is_key};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::syntax::compose::input::invalid;
use crate::syntax::schema::is_type_name;

/// A function without a schema takes no arguments.
const NO_PARAMETERS: &str =
    r#"{"type": "object", "properties": {}, "additionalProperties": false}"#;
const SCHEMA_KEYS: [&str; 3] = ["parameters", "input_schema", "parameters_json_schema"];
/// Whatever one of these holds is meant to describe the arguments.
const ARGUMENT_KEYS: [&str; 6] =
    ["parameters", "input_schema", "parameter_definitions", "params", "arguments", "args"];
/// These may hold a schema, or anything at all, but say nothing of a call.
const DESCRIPTIVE_KEYS: [&str; 6] =
    ["output_schema", "response", "response_json_schema", "input_examples", "annotations", "_meta"];

pub(super) struct Tool<'a> {
    pub name: String,
    pub namespace: Option<String>,
    pub description: Option<Json<'a>>,
    pub input: Input<'a>,
}

pub(super) enum Input<'a> {
    /// A JSON Schema, and the pointer to it.
    Arguments(Cow<'a, str>, String),
    Custom(Custom),
    /// Only its provider knows how it is called. The error says so.
    BuiltIn(Error),
}

impl Tool<'_> {
    /// What a model may call it. vLLM joins a namespace to a name with `__`, and SGLang with `.`.
    pub fn names(&self) -> Vec<String> {
        match &self.namespace {
            Some(namespace) => {
                ["__", "."].map(|join| [namespace, join, &self.name].concat()).into()
            }
            None => vec![self.name.clone()],
        }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.input, Input::BuiltIn(_))
    }

    /// The tool in the form of Chat Completions, unless it is built in.
    pub fn chat_json(&self) -> Option<String> {
        let mut description = self.description.as_ref().and_then(|text| text.string().ok());
        let parameters = match &self.input {
            Input::Arguments(schema, _) => schema,
            Input::Custom(custom) => {
                description = custom.describe(description);
                Custom::PARAMETERS
            }
            Input::BuiltIn(_) => return None,
        };
        let name = Value::from(self.names().swap_remove(0));
        let description = Value::from(description.unwrap_or_default());
        let function = format!(
            r#"{{"name": {name}, "description": {description}, "parameters": {parameters}}}"#
        );
        Some(format!(r#"{{"type": "function", "function": {function}}}"#))
    }
}

/// The tools of a list, or of a request or an MCP result that has one.
pub(super) fn read_tools<'a>(text: &'a str, limits: &Limits) -> Result<Vec<Tool<'a>>> {
    let mut list = List::default();
    for entry in entries(Json::parse(text, limits)?)? {
        list.entry(&entry, None)?;
    }
    Ok(list.tools)
}

fn entries(root: Json) -> Result<Vec<Json>> {
    if !root.text.starts_with('{') {
        return root.items();
    }
    let mut fields = root.fields()?;
    let is_namespace = fields.take("type").is_some_and(|kind| kind.text == "\"namespace\"");
    if is_namespace || fields.take("function_declarations").is_some() {
        return Ok(vec![root]);
    }
    // JSON-RPC wraps what MCP's `tools/list` returns.
    match (fields.require("tools"), fields.take("result")) {
        (Err(_), Some(result)) => result.fields()?.require("tools")?.items(),
        (tools, _) => tools?.items(),
    }
}

#[derive(Default)]
struct List<'a> {
    tools: Vec<Tool<'a>>,
    names: HashSet<String>,
}

impl<'a> List<'a> {
    fn entry(&mut self, entry: &Json<'a>, namespace: Option<&str>) -> Result<()> {
        let mut fields = entry.fields()?;
        let kind = fields.take_string("type")?;
        // Chat Completions put the definition under the name of its type.
        let wrapper = if kind.as_deref() == Some("custom") { "custom" } else { "function" };
        match kind.as_deref() {
            None if fields.rest.iter().any(|(key, _)| gemini::is_tool_key(key)) => {
                self.gemini_entry(fields)
            }
            None | Some("function" | "custom") => {
                if let Some(definition) = fields.take(wrapper).or_else(|| fields.take("tool_spec"))
                {
                    refuse_stray_schemas(&fields)?;
                    fields = definition.fields()?;
                }
                let name = name_of(&mut fields)?;
                let input = input_of(&mut fields, wrapper == "custom")?;
                self.add(name, namespace, input, fields)
            }
            Some("namespace") if namespace.is_some() => {
                Err(invalid(&entry.at, "a namespace cannot be inside another"))
            }
            Some("namespace") => {
                let name = name_of(&mut fields)?;
                for member in fields.require("tools")?.items()? {
                    self.entry(&member, Some(&name))?;
                }
                refuse_stray_schemas(&fields)
            }
            // A search that the client runs is a function of that name.
            Some("tool_search") if fields.rest.iter().any(|(key, _)| key == "parameters") => {
                let input = input_of(&mut fields, false)?;
                self.add("tool_search".into(), namespace, input, fields)
            }
            Some(kind) if is_nearly(kind, &["function", "custom", "namespace"]) => {
                let cause = format!("the type {kind:?} is not `function`, `custom` or `namespace`");
                Err(invalid(&entry.at, cause))
            }
            Some(kind) => {
                let name = fields.take_string("name")?.unwrap_or_else(|| kind.into());
                self.add_built_in(name, kind, &entry.at);
                Ok(())
            }
        }
    }

    /// One entry of Gemini's holds any number of functions and built-in tools.
    fn gemini_entry(&mut self, mut fields: Fields<'a>) -> Result<()> {
        let declarations = fields.take("function_declarations").map(|list| list.items());
        for declaration in declarations.transpose()?.unwrap_or_default() {
            let mut fields = declaration.fields()?;
            let name = name_of(&mut fields)?;
            let has_own_dialect = fields.rest.iter().any(|(key, _)| key == "parameters");
            let input = match input_of(&mut fields, false)? {
                Input::Arguments(schema, at) if has_own_dialect => {
                    Input::Arguments(gemini::json_schema(&schema, &at)?.into(), at)
                }
                input => input,
            };
            self.add(name, None, input, fields)?;
        }
        refuse_stray_schemas(&fields)?;
        for (kind, settings) in fields.rest {
            self.add_built_in(kind.clone(), &kind, &settings.at);
        }
        Ok(())
    }

    fn add(
        &mut self,
        name: String,
        namespace: Option<&str>,
        input: Input<'a>,
        mut rest: Fields<'a>,
    ) -> Result<()> {
        let description = rest.take("description");
        refuse_stray_schemas(&rest)?;
        let tool = Tool { name, namespace: namespace.map(Into::into), description, input };
        for name in tool.names() {
            if let Some(name) = self.names.replace(name) {
                return Err(invalid(&rest.at, format!("an earlier tool is also named {name:?}")));
            }
        }
        self.tools.push(tool);
        Ok(())
    }

    fn add_built_in(&mut self, name: String, kind: &str, at: &str) {
        let cause = format!(
            "{kind:?} is taken for a built-in tool, whose calls only its provider defines; \
             give it as a function with a schema"
        );
        let error = Error::new(ErrorKind::Unsupported, cause).at(Place::Pointer(at.into()));
        let input = Input::BuiltIn(error);
        self.tools.push(Tool { name, namespace: None, description: None, input });
    }
}

fn name_of(fields: &mut Fields) -> Result<String> {
    let name = fields.take_string("name")?.filter(|name| !name.is_empty());
    name.ok_or_else(|| invalid(&fields.at, "the tool has no name"))
}

/// `is_custom` is the tool's type. Anthropic's functions have that type too, but with a schema.
fn input_of<'a>(fields: &mut Fields<'a>, is_custom: bool) -> Result<Input<'a>> {
    let schemas: Vec<_> = SCHEMA_KEYS.iter().filter_map(|key| fields.take(key)).collect();
    match (&schemas[..], fields.take("format")) {
        ([], format) if is_custom => Ok(Input::Custom(Custom::read(format, &fields.at)?)),
        (_, Some(format)) => {
            Err(invalid(&format.at, "only a custom tool without a schema can have a `format`"))
        }
        ([], None) => Ok(Input::Arguments(NO_PARAMETERS.into(), fields.at.clone())),
        ([schema], None) => {
            // Bedrock puts the schema under the single key `json`.
            let fields =
                schema.at.ends_with("/inputSchema").then(|| schema.fields().ok()).flatten();
            let inner = fields.filter(|it| it.rest.len() == 1).and_then(|mut it| it.take("json"));
            let Json { text, at } = inner.unwrap_or_else(|| schema.clone());
            Ok(Input::Arguments(text.into(), at))
        }
        ([first, second, ..], None) => {
            Err(invalid(&second.at, format!("the tool already has a schema, at {}", first.at)))
        }
    }
}

/// Whether `word` is one of `names`, but for its case and a slip or, in a long name, two.
fn is_nearly(word: &str, names: &[&str]) -> bool {
    const LONGEST: usize = 32;
    let is_near =
        |name: &&str| strsim::osa_distance(&word.to_lowercase(), name) <= (name.len() / 5).min(2);
    word.len() <= LONGEST && names.iter().any(is_near)
}

fn refuse_stray_schemas(fields: &Fields) -> Result<()> {
    for (key, value) in &fields.rest {
        let is_descriptive =
            key.starts_with("x-") || DESCRIPTIVE_KEYS.iter().any(|name| is_key(key, name));
        let is_meant_as_schema =
            value.text.starts_with(['{', '[']) && is_nearly(key, &ARGUMENT_KEYS);
        if !is_descriptive && (is_meant_as_schema || looks_like_schema(value)) {
            let cause = format!(
                "`{key}` holds what looks like a schema, but would not be enforced; a tool has \
                 one schema, in `parameters`, `input_schema` or `inputSchema` beside its name"
            );
            return Err(invalid(&value.at, cause));
        }
    }
    Ok(())
}

/// Whether this is a schema, a map or a list of schemas, or any of those in a string.
fn looks_like_schema(value: &Json) -> bool {
    let unquoted = value.string().ok();
    let value = Json { text: unquoted.as_deref().unwrap_or(value.text), at: String::new() };
    let members = match value.fields() {
        Ok(fields) => fields.rest.into_iter().map(|(_, member)| member).collect(),
        Err(_) => value.items().unwrap_or_default(),
    };
    has_keyword(&value) || members.iter().any(has_keyword)
}

fn has_keyword(value: &Json) -> bool {
    let Ok(fields) = value.fields() else { return false };
    fields.rest.iter().any(|(key, value)| match key.as_str() {
        // Settings such as `{"type": "text"}` and `{"type": "any"}` are common, and are no schemas.
        "type" => value
            .string()
            .is_ok_and(|name| is_type_name(&name) && !matches!(&*name, "text" | "any" | "none")),
        "properties" => value.text.starts_with('{'),
        "anyOf" | "oneOf" | "allOf" | "enum" | "required" => value.text.starts_with('['),
        "$ref" | "$schema" => true,
        _ => false,
    })
}
