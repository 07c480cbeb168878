//! A turn as OpenAI's API gives it.

use serde::{Serialize, Serializer};
use serde_json::json;

/// What the model said in one turn. It serialises as OpenAI's assistant message.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct AssistantMessage {
    /// The free text, or the response's JSON. `None` if there is none, or only whitespace beside calls.
    pub content: Option<String>,
    /// The reasoning, without its markers. `None` if there is none.
    pub reasoning: Option<String>,
    /// The calls, in the order in which they were written.
    pub tool_calls: Vec<ToolCall>,
}

/// One call of a tool.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that the model wrote. If it wrote none, `call00000` for the turn's first call, and so on.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// A JSON object, whatever style the model wrote it in.
    pub arguments: String,
    /// Whether the arguments have ended. Until then they are the object so far, which need not
    /// satisfy the tool's schema.
    pub is_complete: bool,
}

impl AssistantMessage {
    /// The JSON of OpenAI's assistant message.
    pub fn json(&self) -> String {
        json!(self).to_string()
    }
}

impl Serialize for AssistantMessage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let AssistantMessage { content, reasoning, tool_calls } = self;
        let mut message = json!({"role": "assistant", "content": content, "reasoning": reasoning});
        // OpenAI's API refuses an empty list.
        if !tool_calls.is_empty() {
            message["tool_calls"] = json!(tool_calls);
        }
        message.serialize(serializer)
    }
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let function = json!({"name": self.name, "arguments": self.arguments});
        json!({"id": self.id, "type": "function", "function": function}).serialize(serializer)
    }
}
