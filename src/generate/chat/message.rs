//! The messages of a conversation.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::matcher::{AssistantMessage, ToolCall};

/// Where clients put a message's reasoning. Templates read the first two.
const REASONING_KEYS: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// One message of a [`Chat`](crate::Chat). Its JSON is that of OpenAI's Chat Completions.
///
/// ```
/// use maskwright::ChatMessage;
///
/// let message: ChatMessage = serde_json::from_str(r#"{"role": "user", "content": "Hello"}"#)?;
/// assert_eq!(message, ChatMessage::user("Hello"));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "Value")]
pub struct ChatMessage(
    /// An object with no null member, whose `role`, `content` and calls' `arguments` are strings.
    pub(super) Value,
);

impl ChatMessage {
    fn new(role: &str, content: String) -> Self {
        ChatMessage(json!({"role": role, "content": content}))
    }

    /// Instructions for the whole conversation.
    pub fn system(content: impl Into<String>) -> Self {
        ChatMessage::new("system", content.into())
    }

    /// What the user says.
    pub fn user(content: impl Into<String>) -> Self {
        ChatMessage::new("user", content.into())
    }

    /// What the model said earlier. A whole reply, with its calls, converts with `From`.
    pub fn assistant(content: impl Into<String>) -> Self {
        ChatMessage::new("assistant", content.into())
    }

    /// The result of a call.
    pub fn tool(call: &ToolCall, result: impl Into<String>) -> Self {
        let (id, name, result) = (&call.id, &call.name, result.into());
        ChatMessage(json!({"role": "tool", "tool_call_id": id, "name": name, "content": result}))
    }

    pub(super) fn calls(&self) -> &[Value] {
        self.0["tool_calls"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The message as templates read it. Most want a call's arguments as an object.
    pub(super) fn for_template(&self, arguments_as_text: bool) -> Value {
        let mut json = self.0.clone();
        if let Some(reasoning) = REASONING_KEYS.iter().find_map(|key| self.0.get(key)) {
            REASONING_KEYS[..2].iter().for_each(|&key| json[key] = reasoning.clone());
        }
        for (index, call) in self.calls().iter().enumerate().filter(|_| !arguments_as_text) {
            let text = call["function"]["arguments"].as_str().unwrap_or_default();
            if let Ok(object) = serde_json::from_str(text) {
                json["tool_calls"][index]["function"]["arguments"] = object;
            }
        }
        json
    }
}

impl From<AssistantMessage> for ChatMessage {
    fn from(reply: AssistantMessage) -> Self {
        let mut message = ChatMessage::assistant(reply.content.unwrap_or_default());
        if let Some(reasoning) = reply.reasoning {
            message.0["reasoning"] = reasoning.into();
        }
        let calls = reply.tool_calls.into_iter().map(|ToolCall { id, name, arguments, .. }| {
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        if calls.len() > 0 {
            message.0["tool_calls"] = calls.collect();
        }
        message
    }
}

fn misuse(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, cause)
}

/// Keys that have no meaning here go to the chat template as they are.
impl TryFrom<Value> for ChatMessage {
    type Error = Error;

    fn try_from(mut json: Value) -> Result<Self> {
        let Some(role) = json["role"].as_str().map(String::from) else {
            return Err(misuse(r#"a message has the form {"role": "user", "content": "..."}"#));
        };
        if let Some(members) = json.as_object_mut() {
            // Templates take the key for a sign that there are calls.
            members.retain(|key, it| !it.is_null() && (key != "tool_calls" || *it != json!([])));
        }
        if json.get("content").is_none() && role != "assistant" {
            return Err(misuse(format!("a message of the role {role:?} needs a `content`")));
        }
        json["content"] = match text_of(&json["content"]) {
            Some(text) => text.into(),
            None if role == "tool" => json["content"].to_string().into(),
            None => return Err(misuse("`content` must be a string, or a list of text parts")),
        };
        match json.get_mut("tool_calls") {
            Some(Value::Array(calls)) => calls.iter_mut().try_for_each(normalise_call)?,
            Some(_) => return Err(misuse("`tool_calls` must be a list")),
            None => {}
        }
        Ok(ChatMessage(json))
    }
}

fn text_of(content: &Value) -> Option<String> {
    match content {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) if !parts.is_empty() => {
            let texts = parts.iter().map(|it| it["text"].as_str().filter(|_| it["type"] == "text"));
            Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
        }
        _ => None,
    }
}

fn normalise_call(call: &mut Value) -> Result<()> {
    if !call["function"]["name"].is_string() {
        return Err(misuse(r#"a call has the form {"function": {"name": ..., "arguments": ...}}"#));
    }
    call["type"] = "function".into();
    let arguments = &mut call["function"]["arguments"];
    let text = match arguments.take() {
        Value::String(text) if !text.is_empty() => text,
        Value::String(_) | Value::Null => "{}".into(),
        other => other.to_string(),
    };
    if !serde_json::from_str::<Value>(&text).is_ok_and(|parsed| parsed.is_object()) {
        return Err(misuse("a call's `arguments` must be a JSON object, or the text of one"));
    }
    *arguments = text.into();
    Ok(())
}
