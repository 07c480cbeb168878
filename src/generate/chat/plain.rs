//! Tools, calls and results as ordinary text, for a template that would drop them.

use serde_json::{Value, json};

use crate::error::Result;
use crate::syntax::compose::ToolFormat;

fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// Two texts, either of which may be empty, with `gap` between them.
fn joined(first: &str, gap: &str, second: &str) -> String {
    [first, if first.is_empty() || second.is_empty() { "" } else { gap }, second].concat()
}

/// Tells the model of `tools`, in the system message if the template shows one.
pub(super) fn describe_tools(
    messages: &mut Vec<Value>,
    tools: &[Value],
    format: &ToolFormat,
    shows_system: bool,
) {
    let mut description = String::from("You can call these tools:");
    description.extend(tools.iter().map(|tool| format!("\n{}", tool["function"])));
    if let Some(call) = format.write_calls(&[("NAME", r#"{"KEY": VALUE}"#.into())]) {
        description += &format!("\n\nTo call one, write:\n{call}");
    }
    description += "\n\nOnce you have a tool's result, use it to answer the user.";
    match messages.first_mut() {
        Some(first) if first["role"] == "system" => {
            first["content"] = joined(text(&first["content"]), "\n\n", &description).into()
        }
        Some(first) if !shows_system => {
            first["content"] = joined(&description, "\n\n", text(&first["content"])).into()
        }
        _ => messages.insert(0, json!({"role": "system", "content": description})),
    }
}

/// Moves each call into its message's content. Its arguments must be text. The calls of a format in
/// another style than JSON are shown in Hermes' format.
pub(super) fn spell_out_calls(mut messages: Vec<Value>, format: &ToolFormat) -> Result<Vec<Value>> {
    let hermes = ToolFormat::named("hermes")?;
    for message in &mut messages {
        let Some(calls) = message["tool_calls"].as_array() else { continue };
        let calls = calls.iter().map(|call| &call["function"]);
        let calls =
            Vec::from_iter(calls.map(|it| (text(&it["name"]), text(&it["arguments"]).into())));
        let calls = format.write_calls(&calls).or_else(|| hermes.write_calls(&calls));
        let content = joined(text(&message["content"]), "\n", &calls.unwrap_or_default());
        *message = json!({"role": message["role"], "content": content});
    }
    Ok(messages)
}

/// Makes each run of results a user's message. It is prose and asks for words, since a model that
/// was not trained on tools copies any tags around a result, or else repeats its call.
pub(super) fn spell_out_results(messages: Vec<Value>) -> Vec<Value> {
    let runs = messages.chunk_by(|a, b| a["role"] == "tool" && b["role"] == "tool");
    let spelled = runs.map(|run| match run {
        [only] if only["role"] != "tool" => only.clone(),
        results => {
            let lines = results.iter().map(|it| format!("Result: {}\n", text(&it["content"])));
            json!({"role": "user", "content": String::from_iter(lines) + "\nNow answer my question in plain words."})
        }
    });
    spelled.collect()
}

/// The whole conversation as one question, for a model that has no template.
pub(super) fn transcript(messages: &[Value]) -> String {
    let turns = messages.iter().filter(|message| message["role"] != "system").count();
    let paragraphs = messages.iter().map(|message| match text(&message["role"]) {
        role if role == "system" || turns == 1 => text(&message["content"]).into(),
        role => format!("{role}: {}", text(&message["content"])),
    });
    let opening = (turns > 1).then(|| "assistant:".into());
    Vec::from_iter(paragraphs.chain(opening)).join("\n\n")
}
