//! OpenAI's list of tools.

use std::collections::HashSet;

use serde::Deserialize;

use crate::compose::input::{Schemas, invalid, parse};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::reading::without_bom;

/// A function without `parameters` takes no arguments.
const NO_PARAMETERS: &str = r#"{"type": "object", "additionalProperties": false}"#;

/// Chat Completions put the name and the parameters in `function`, and Responses beside the type.
#[derive(Deserialize)]
#[serde(expecting = "a tool")]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    function: Option<Box<Entry>>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    tools: Vec<Entry>,
}

pub(super) struct Function<'a> {
    pub name: String,
    pub parameters: &'a str,
    /// The pointer to `parameters`.
    pub pointer: String,
}

/// The functions of a list of tools, or of a request that has one.
pub(super) fn functions<'a>(text: &'a str, limits: &Limits) -> Result<Vec<Function<'a>>> {
    let (entries, list): (Vec<Entry>, _) = match without_bom(text).trim_start() {
        request if request.starts_with('{') => (parse::<Request>(text, limits)?.tools, "/tools"),
        _ => (parse(text, limits)?, ""),
    };
    let (schemas, mut names) = (Schemas::find(text, &["parameters"], limits)?, HashSet::new());
    let functions = entries.into_iter().enumerate().map(|(index, mut entry)| {
        let mut at = format!("{list}/{index}");
        if let Some(kind) = entry.kind.as_deref().filter(|&kind| kind != "function") {
            let cause = format!("only tools of type \"function\" can be enforced, not {kind:?}");
            return Err(Error::new(ErrorKind::Unsupported, cause).at(Place::Pointer(at)));
        }
        if let Some(function) = entry.function {
            entry = *function;
            at.push_str("/function");
        }
        let name = entry.name.filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| invalid(&at, "the tool has no name"))?;
        if !names.insert(name.clone()) {
            return Err(invalid(&at, format!("an earlier tool is also named {name:?}")));
        }
        let pointer = format!("{at}/parameters");
        Ok(Function { name, parameters: schemas.get(&pointer).unwrap_or(NO_PARAMETERS), pointer })
    });
    functions.collect()
}
