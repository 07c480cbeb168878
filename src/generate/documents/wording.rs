//! What the model is told.

use super::describe::describe;
use super::options::ExtractOptions;
use super::schema::Schema;
use crate::error::Result;
use crate::generate::ChatMessage;

const THINK: &str = "First think it through in a few plain sentences, and write no JSON yet.";
const ANSWER: &str = "Now write the JSON.";

/// The messages that all documents share. They come first, so that the model reads them once.
pub(super) struct Wording<'a> {
    options: &'a ExtractOptions,
    task: String,
    examples: Vec<ChatMessage>,
}

impl<'a> Wording<'a> {
    pub fn new(schema: &Schema, options: &'a ExtractOptions) -> Result<Self> {
        let mut task = String::from("Extract these fields from the text as JSON.");
        if options.grounded {
            task += " Copy each value from the text, in as few words as possible.";
        }
        if schema.with_nulls()?.allows_null()? {
            task += " Use null for a field that the text does not mention.";
        }
        Ok(Wording {
            options,
            task: format!("{task}\n{}\n\n", describe(schema)),
            examples: Vec::new(),
        })
    }

    pub fn add_example(&mut self, document: &str, json: String) {
        let turn = [ChatMessage::user(self.question(document)), ChatMessage::assistant(json)];
        self.examples.extend(turn);
    }

    /// The user's message about `text`. Only the first one states the task.
    fn question(&self, text: &str) -> String {
        let task = if self.examples.is_empty() { &self.task } else { "" };
        let mut message = format!("{task}Text: {}", text.trim().replace("\r\n", "\n"));
        message.extend(self.options.instruction.as_ref().map(|it| format!("\n\n{}", it.trim())));
        message
    }

    /// The conversation about `text`. Where there is to be reasoning, it asks for that until it is given.
    pub fn messages(
        &self,
        text: &str,
        history: &[ChatMessage],
        reasoning: Option<&str>,
    ) -> Vec<ChatMessage> {
        let mut question = self.question(text);
        if self.options.reasoning_tokens > 0 {
            question += &format!("\n\n{THINK}");
        }
        let mut messages = [&self.examples[..], &[ChatMessage::user(question)], history].concat();
        if let Some(reasoning) = reasoning {
            messages.extend([ChatMessage::assistant(reasoning), ChatMessage::user(ANSWER)]);
        }
        messages
    }
}
