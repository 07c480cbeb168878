//! The messages and settings of [`Model::chat_prompt`](crate::Model::chat_prompt). A
//! [`maskwright::Chat`] also holds calls and their results.

use maskwright::{Chat, ChatMessage, Reasoning, Tools};
use serde_json::Value;

/// One turn of a conversation.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    with_role: fn(String) -> ChatMessage,
    content: &'a str,
}

impl<'a> Message<'a> {
    /// Instructions for the whole conversation.
    pub fn system(content: &'a str) -> Self {
        Message { with_role: ChatMessage::system, content }
    }

    /// What the user says.
    pub fn user(content: &'a str) -> Self {
        Message { with_role: ChatMessage::user, content }
    }

    /// What the model said earlier.
    pub fn assistant(content: &'a str) -> Self {
        Message { with_role: ChatMessage::assistant, content }
    }
}

/// What a chat template is told about the turn that it opens.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Turn {
    /// The entries of OpenAI's `tools`.
    pub tools: Vec<Value>,
    /// Whether the model may reason first. Most grammars leave no room for that.
    pub reasons: bool,
}

pub(crate) fn chat_of(messages: &[Message], turn: &Turn) -> Chat {
    let reasoning = if turn.reasons { Reasoning::Optional } else { Reasoning::Off };
    let tools = Tools::new(Value::from(&turn.tools[..]).to_string()).reasoning(reasoning);
    Chat::from_iter(messages.iter().map(|it| (it.with_role)(it.content.into()))).tools(tools)
}
