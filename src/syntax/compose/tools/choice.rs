//! Which tools may be called, and whether one must be: `tool_choice` in each provider's form.

use std::collections::HashSet;

use super::ToolChoice;
use super::json::{Fields, Json};
use super::list::Tool;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::syntax::compose::input::invalid;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Auto,
    Required,
    None,
}

enum Wanted {
    /// A tool, or all the tools of a namespace.
    Named(String),
    /// No built-in tool can be called, so they need not be told apart.
    BuiltIn,
}

#[derive(Default)]
pub(super) struct Choice {
    pub mode: Mode,
    /// There is at most one call.
    pub is_single: bool,
    /// `None` is every tool.
    allowed: Option<Vec<Wanted>>,
}

impl From<&ToolChoice> for Choice {
    fn from(choice: &ToolChoice) -> Self {
        match choice {
            ToolChoice::Auto => Choice::of(Mode::Auto),
            ToolChoice::Required => Choice::of(Mode::Required),
            ToolChoice::None => Choice::of(Mode::None),
            ToolChoice::Named(name) => Choice::only(Wanted::Named(name.clone())),
        }
    }
}

impl Choice {
    fn of(mode: Mode) -> Self {
        Choice { mode, ..Choice::default() }
    }

    fn only(tool: Wanted) -> Self {
        Choice { mode: Mode::Required, is_single: true, allowed: Some(vec![tool]) }
    }

    /// `text` is JSON, or a mode without its quotes.
    pub fn read(text: &str, limits: &Limits) -> Result<Self> {
        let choice = match Json::parse(text, limits) {
            Ok(json) if json.text == "null" => Ok(Choice::default()),
            Ok(json) if json.text.starts_with('"') => mode_of(&json).map(Choice::of),
            Ok(json) => json.fields().and_then(Choice::read_object),
            Err(error) if text.contains('{') => Err(error),
            Err(_) => mode_named(text, "").map(Choice::of),
        };
        // A place in an error is one in the list of tools, so this one goes into the cause.
        choice.map_err(|error| {
            let place = error.place().map(|place| format!(", at {place}")).unwrap_or_default();
            let is_limit = error.kind() == ErrorKind::Limit;
            let cause = format!("tool_choice{place}: {}", error.cause());
            if is_limit { error.with_cause(cause) } else { Error::new(ErrorKind::Argument, cause) }
        })
    }

    fn read_object(mut fields: Fields) -> Result<Self> {
        let is_single = fields.take("disable_parallel_tool_use");
        let is_single = is_single.map_or(Ok(false), |flag| flag.read("true or false"))?;
        let kind = fields.take_string("type")?;
        let mut choice = match kind.as_deref() {
            Some(mode @ ("auto" | "any" | "required" | "none")) => {
                Choice::of(mode_named(mode, &fields.at)?)
            }
            Some("allowed_tools") => Choice::read_mode_and_tools(&mut fields)?,
            None if !fields.rest.iter().any(|(key, _)| key == "name" || key == "function") => {
                Choice::read_mode_and_tools(&mut fields)?
            }
            kind => return Ok(Choice::only(wanted(kind, fields)?)),
        };
        refuse_unknown(&fields)?;
        choice.is_single = is_single;
        Ok(choice)
    }

    /// OpenAI's `allowed_tools`, MCP's `mode`, and Gemini's `functionCallingConfig`.
    fn read_mode_and_tools(fields: &mut Fields) -> Result<Self> {
        // These two settings of Gemini's have no bearing on what the model writes.
        fields.take("retrieval_config");
        fields.take("include_server_side_tool_invocations");
        let inner = fields.take("allowed_tools").or_else(|| fields.take("function_calling_config"));
        if let Some(inner) = inner {
            refuse_unknown(fields)?;
            *fields = inner.fields()?;
        }
        fields.take("stream_function_call_arguments");
        let mode = fields.take("mode").map_or(Ok(Mode::Auto), |mode| mode_of(&mode))?;
        let allowed = match (fields.take("tools"), fields.take("allowed_function_names")) {
            (Some(_), Some(names)) => return Err(invalid(&names.at, "there are also `tools`")),
            (Some(tools), None) => Some(tools.items()?),
            // Protocol buffers do not tell an empty list from one that is not set.
            (None, Some(names)) => Some(names.items()?).filter(|names| !names.is_empty()),
            (None, None) => None,
        };
        let allowed = allowed.map(|tools| tools.iter().map(allowed_tool).collect()).transpose()?;
        Ok(Choice { mode, is_single: false, allowed })
    }

    /// Those of `tools` that may be called.
    pub fn select<'a>(&self, mut tools: Vec<Tool<'a>>) -> Result<Vec<Tool<'a>>> {
        if let Some(allowed) = &self.allowed {
            let full_names: HashSet<_> = tools.iter().flat_map(Tool::names).collect();
            // A member of a namespace also goes by its own name and by the namespace's, where those
            // are not another tool's.
            let aliases = |tool: &Tool| -> Vec<String> {
                let short = tool.namespace.iter().flat_map(|namespace| [namespace, &tool.name]);
                let short = short.filter(|&name| !full_names.contains(name)).cloned();
                short.chain(tool.names()).collect()
            };
            let known: HashSet<_> = tools.iter().flat_map(aliases).collect();
            let (mut names, mut has_built_in) = (HashSet::new(), false);
            for wanted in allowed {
                match wanted {
                    Wanted::Named(name) if known.contains(name) => _ = names.insert(name),
                    Wanted::Named(name) => {
                        let cause = format!("no tool is named {name:?}");
                        return Err(Error::new(ErrorKind::Argument, cause));
                    }
                    Wanted::BuiltIn => has_built_in = true,
                }
            }
            tools.retain(|tool| {
                (has_built_in && tool.is_built_in())
                    || aliases(tool).iter().any(|name| names.contains(name))
            });
        }
        match self.mode {
            Mode::None => Ok(Vec::new()),
            Mode::Required if tools.is_empty() => {
                let cause = "a call is required, but there are no tools that tool_choice allows";
                Err(Error::new(ErrorKind::Argument, cause))
            }
            _ => Ok(tools),
        }
    }
}

fn mode_of(mode: &Json) -> Result<Mode> {
    mode_named(&mode.string()?, &mode.at)
}

fn mode_named(name: &str, at: &str) -> Result<Mode> {
    match name.to_ascii_lowercase().as_str() {
        "auto" | "validated" | "mode_unspecified" => Ok(Mode::Auto),
        "required" | "any" => Ok(Mode::Required),
        "none" => Ok(Mode::None),
        _ => Err(invalid(at, format!(r#"{name:?} is not "auto", "required" or "none""#))),
    }
}

fn allowed_tool(tool: &Json) -> Result<Wanted> {
    if let Ok(name) = tool.string() {
        return Ok(Wanted::Named(name));
    }
    let mut fields = tool.fields()?;
    wanted(fields.take_string("type")?.as_deref(), fields)
}

/// The tool that an object names. It may repeat the tool's whole definition.
fn wanted(kind: Option<&str>, mut fields: Fields) -> Result<Wanted> {
    if let Some(inner) = fields.take("function").or_else(|| fields.take("custom")) {
        fields = inner.fields()?;
    }
    match (kind, fields.take_string("name")?, fields.take_string("namespace")?) {
        (Some("mcp"), ..) => Ok(Wanted::BuiltIn),
        (_, Some(name), Some(namespace)) => Ok(Wanted::Named(format!("{namespace}.{name}"))),
        (_, Some(name), None) => Ok(Wanted::Named(name)),
        (None | Some("function" | "custom" | "tool" | "namespace"), ..) => {
            Err(invalid(&fields.at, "it names no function"))
        }
        (Some("tool_search"), ..) => Ok(Wanted::Named("tool_search".into())),
        _ => Ok(Wanted::BuiltIn),
    }
}

fn refuse_unknown(fields: &Fields) -> Result<()> {
    match fields.rest.first() {
        Some((key, value)) => Err(invalid(&value.at, format!("`{key}` has no meaning here"))),
        None => Ok(()),
    }
}
