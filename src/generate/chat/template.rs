//! A model's chat template, and how a conversation stays text on its way through it.
//!
//! Only the template may write control tokens. A message can spell one's name too, so a [`Guard`]
//! first breaks each such name with a *mark*: a private-use character that the conversation does not
//! have. The stretches of the prompt that hold a mark are then encoded as plain text, without it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::generate::{ModelError, model_failed};
use crate::vocab::{Piece, TokenId, Vocabulary};

/// How a model's conversations are written and tokenised. See
/// [`LanguageModel::chat_template`](crate::LanguageModel::chat_template).
pub trait ChatTemplate {
    /// The text that the template writes. `variables` is an object with `messages`,
    /// `add_generation_prompt`, `enable_thinking`, `thinking` and perhaps `tools`, as Hugging Face's
    /// templates read them.
    fn render(&mut self, variables: &Value) -> Result<String, ModelError>;

    /// The tokens of `text`, with none added. A control token's name is that token only if
    /// `reads_controls`.
    fn encode(&mut self, text: &str, reads_controls: bool) -> Result<Vec<TokenId>, ModelError>;

    /// The JSON of the `response_template` in the model's `tokenizer_config.json`, if it has one.
    fn response_template(&self) -> Option<String> {
        None
    }
}

/// What a template is asked to write.
pub(super) struct Variables<'a> {
    pub messages: &'a [Value],
    pub tools: &'a [Value],
    /// Whether the text ends by opening the model's turn.
    pub opens_turn: bool,
    pub reasons: bool,
}

impl Variables<'_> {
    pub fn render(&self, template: &mut dyn ChatTemplate) -> Result<String> {
        // Qwen's templates have the first name for this switch, and DeepSeek's and Kimi's the second.
        let mut variables = json!({
            "messages": self.messages,
            "add_generation_prompt": self.opens_turn,
            "enable_thinking": self.reasons,
            "thinking": self.reasons,
        });
        if !self.tools.is_empty() {
            variables["tools"] = self.tools.into();
        }
        template.render(&variables).map_err(model_failed)
    }
}

pub(super) struct Guard<'a> {
    vocabulary: &'a Vocabulary,
    names: HashMap<TokenId, &'a str>,
    mark: char,
}

impl<'a> Guard<'a> {
    /// A guard for these messages and tools.
    pub fn new<'v>(
        vocabulary: &'a Vocabulary,
        values: impl Iterator<Item = &'v Value>,
    ) -> Result<Self> {
        const FIRST_MARK: char = '\u{F0000}';
        let mut used = HashSet::new();
        for value in values {
            used.extend(value.to_string().chars().filter(|&character| character >= FIRST_MARK));
        }
        let Some(mark) = (FIRST_MARK..=char::MAX).find(|character| !used.contains(character))
        else {
            let cause = "the messages hold every private-use character";
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        Ok(Guard { vocabulary, names: vocabulary.controls().collect(), mark })
    }

    /// A template must still know the message's keys and its role, even in a model that has control
    /// tokens with such names as `user`.
    pub fn marked_message(&self, message: &Value) -> Value {
        let is_word =
            |it: &Value| it.as_str().is_some_and(|it| it.chars().all(char::is_alphabetic));
        let members = message.as_object().into_iter().flatten().map(|(key, value)| {
            (key, if key == "role" && is_word(value) { value.clone() } else { self.marked(value) })
        });
        members.collect()
    }

    /// `json` with the names of control tokens broken, in its strings and its keys.
    pub fn marked(&self, json: &Value) -> Value {
        match json {
            Value::String(text) => self.marked_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.marked(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| (self.marked_text(key), self.marked(it))).collect()
            }
            scalar => scalar.clone(),
        }
    }

    /// Every character of a name is marked, since another name may begin inside it.
    fn marked_text(&self, text: &str) -> String {
        let mut marked = String::with_capacity(text.len());
        for piece in self.vocabulary.pieces(text) {
            match piece {
                Piece::Text(text) => marked += text,
                // No mark can break one character.
                Piece::Control(id) if self.names[&id].chars().count() == 1 => {
                    marked += self.names[&id]
                }
                Piece::Control(id) => {
                    marked.extend(self.names[&id].chars().flat_map(|it| [it, self.mark]))
                }
            }
        }
        marked
    }

    /// The tokens of what the template wrote for marked values.
    pub fn encode(&self, template: &mut dyn ChatTemplate, prompt: &str) -> Result<Vec<TokenId>> {
        // Unmarked stretches are encoded together, as they would be in a prompt with no mark.
        let mut runs = vec![(String::new(), true)];
        for piece in self.vocabulary.pieces(prompt) {
            let unmarked = match piece {
                Piece::Text(text) if text.contains(self.mark) => {
                    runs.extend([(text.replace(self.mark, ""), false), (String::new(), true)]);
                    continue;
                }
                Piece::Text(text) => text,
                Piece::Control(id) => self.names[&id],
            };
            let last = runs.len() - 1;
            runs[last].0 += unmarked;
        }
        let mut tokens = Vec::new();
        for (text, reads_controls) in runs.iter().filter(|(text, _)| !text.is_empty()) {
            tokens.extend(template.encode(text, *reads_controls).map_err(model_failed)?);
        }
        Ok(tokens)
    }
}
