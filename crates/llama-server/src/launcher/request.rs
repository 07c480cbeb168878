//! Finds the constraints in a request's body, checks them, and marks them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use maskwright::Grammar;
use maskwright_llama_server::{grammar_options, marks};
use serde_json::value::{RawValue, to_raw_value};

/// The members stay text, so that no number is rounded and no schema's keys are sorted.
type Object = BTreeMap<String, Box<RawValue>>;

const ANY_OBJECT: &str = r#"{"type":"object"}"#;

/// The body that llama-server gets. A constraint that Maskwright refuses is an error here, where it
/// holds up no other request and its cause can reach the client.
pub fn mark(body: &[u8]) -> Result<String> {
    let mut request: Object =
        serde_json::from_slice(body).context("the request is not a JSON object")?;
    if let Some(grammar) = text(&request, "grammar").filter(|grammar| !grammar.is_empty()) {
        Grammar::from_gbnf_with(&grammar, &grammar_options()).context("in `grammar`")?;
        request.insert("grammar".into(), to_raw_value(&marks::mark_grammar(&grammar))?);
    }
    let has_schema = mark_schema(&mut request, "json_schema")?;
    edit(&mut request, "response_format", |format| mark_format(format, has_schema))?;
    // This is where the Responses API has it.
    edit(&mut request, "text", |text| {
        edit(text, "format", |format| mark_format(format, has_schema))
    })?;
    Ok(serde_json::to_string(&request)?)
}

/// `json_object` means any object, unless it or the request has a schema.
fn mark_format(format: &mut Object, request_has_schema: bool) -> Result<()> {
    let kind = text(format, "type").unwrap_or_default();
    if kind == "json_schema" {
        edit(format, "json_schema", |wrapper| mark_schema(wrapper, "schema").map(drop))?;
    } else if kind != "json_object" {
        return Ok(());
    } else if !request_has_schema && !format.contains_key("schema") {
        format.insert("schema".into(), RawValue::from_string(ANY_OBJECT.into())?);
    }
    mark_schema(format, "schema").map(drop)
}

/// Whether the member `key` holds a schema.
fn mark_schema(object: &mut Object, key: &str) -> Result<bool> {
    let Some(schema) = object.get_mut(key).filter(|schema| schema.get() != "null") else {
        return Ok(false);
    };
    // To llama-server, an empty schema means any object.
    let is_empty = serde_json::from_str(schema.get()).is_ok_and(|it: Object| it.is_empty());
    let text = if is_empty { ANY_OBJECT } else { schema.get() };
    Grammar::from_json_schema_with(text, &grammar_options())
        .with_context(|| format!("in `{key}`"))?;
    *schema = RawValue::from_string(marks::mark_schema(text))?;
    Ok(true)
}

fn text(object: &Object, key: &str) -> Option<String> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

/// Changes the member `key`, if it is an object. Anything else is llama-server's to judge.
fn edit(
    object: &mut Object,
    key: &str,
    change: impl FnOnce(&mut Object) -> Result<()>,
) -> Result<()> {
    if let Some(member) = object.get_mut(key)
        && let Ok(mut inner) = serde_json::from_str(member.get())
    {
        change(&mut inner).with_context(|| format!("in `{key}`"))?;
        *member = to_raw_value(&inner)?;
    }
    Ok(())
}
