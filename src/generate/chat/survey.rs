//! What a chat template does with tools, found by giving it a sample conversation.
//!
//! Nothing here reads a template's source. A template shows tools if the sample tool's name is in
//! its prompt. It writes in a format if that format's grammar, in which the sample's arguments are
//! the only valid ones, takes the call as the template wrote it.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::template::{ChatTemplate, Variables};
use crate::error::{Error, ErrorKind, Result};
use crate::generate::LanguageModel;
use crate::support::work;
use crate::syntax::compose::{ToolChoice, ToolFormat, Tools};
use crate::syntax::grammar::Grammar;
use crate::vocab::{Token, TokenId, Vocabulary};

const TOOL: &str = "find_sample_room";
const CITY: &str = "Samplestadt";
const QUESTION: &str = "A sample question";
const INSTRUCTION: &str = "A sample instruction";

fn sample_tool(city: Value, nights: Value) -> Value {
    let parameters = json!({
        "type": "object",
        "properties": {"city": city, "nights": nights},
        "required": ["city", "nights"],
    });
    let function = json!({"name": TOOL, "description": "Finds a room.", "parameters": parameters});
    json!({"type": "function", "function": function})
}

/// What the template writes for the sample question, with the sample tool, and then `answer`.
fn sample_chat(template: &mut dyn ChatTemplate, answer: Option<Value>) -> Result<String> {
    let argument = |kind: &str| json!({"type": kind, "description": "An argument."});
    let (tools, opens_turn) =
        (&[sample_tool(argument("string"), argument("integer"))], answer.is_none());
    let question = json!({"role": "user", "content": QUESTION});
    let messages = &Vec::from_iter([question].into_iter().chain(answer));
    Variables { messages, tools, opens_turn, reasons: false }.render(template)
}

pub(super) fn shows_tools(template: &mut dyn ChatTemplate) -> bool {
    sample_chat(template, None).is_ok_and(|prompt| prompt.contains(TOOL))
}

pub(super) fn shows_system(template: &mut dyn ChatTemplate) -> bool {
    let messages = [("system", INSTRUCTION), ("user", QUESTION)];
    let messages = &messages.map(|(role, content)| json!({"role": role, "content": content}));
    let prompt = Variables { messages, tools: &[], opens_turn: true, reasons: false };
    prompt.render(template).is_ok_and(|prompt| prompt.contains(INSTRUCTION))
}

/// A conversation that ends with the sample call, as a template wrote it.
pub(super) struct SampleCall {
    text: String,
    /// Whether the template wants arguments as the text of their JSON, and not as an object.
    pub takes_text: bool,
}

impl SampleCall {
    /// `None` if the template drops calls, or refuses them.
    pub fn written_by(template: &mut dyn ChatTemplate) -> Option<Self> {
        let object = json!({"city": CITY, "nights": 2});
        let text = Value::from(object.to_string());
        [object, text].into_iter().find_map(|arguments| {
            let takes_text = arguments.is_string();
            let function = json!({"name": TOOL, "arguments": arguments});
            let call = json!({"id": "call00000", "type": "function", "function": function});
            let answer = json!({"role": "assistant", "content": "", "tool_calls": [call]});
            let text = sample_chat(template, Some(answer)).ok()?;
            // A template that prints the object, with Python's quotes, was written for text.
            let is_written = text.contains(CITY) && !text.contains("{'city'");
            is_written.then_some(SampleCall { text, takes_text })
        })
    }

    /// The built-in format that reads the call back.
    fn format(&self, template: &mut dyn ChatTemplate) -> Result<ToolFormat> {
        // A format must read the call from its start: `llama3` would find its own inside many
        // others. So all that comes before it must also come before an answer without a call.
        let answer = json!({"role": "assistant", "content": "A sample answer"});
        let others = [None, Some(answer)].map(|answer| sample_chat(template, answer).ok());
        let turn = after_question(&self.text);
        let shared = others.iter().flatten().map(|other| {
            turn.bytes().zip(after_question(other).bytes()).take_while(|(a, b)| a == b).count()
        });
        let shared = shared.max().unwrap_or(0);
        let shared = (0..=shared).rfind(|&at| turn.is_char_boundary(at)).unwrap_or(0);
        let latest_start = turn.len() - turn[shared..].trim_start().len();
        for format in ToolFormat::names().map(ToolFormat::named) {
            let format = format?;
            let starts = format.openings(TOOL).into_iter().flat_map(|opening| turn.find(&opening));
            if let Some(start) = starts.min().filter(|&start| start <= latest_start)
                && begins_with_sample_call(&turn[start..], &format)?
            {
                return Ok(format);
            }
        }
        let call = String::from_iter(turn.trim().chars().take(300));
        Err(no_format(format!("no built-in format reads what its chat template writes, {call:?}")))
    }
}

fn after_question(chat: &str) -> &str {
    chat.rsplit_once(QUESTION).map_or(chat, |(_, rest)| rest)
}

/// What follows the call is the end of the turn, which no format describes.
fn begins_with_sample_call(text: &str, format: &ToolFormat) -> Result<bool> {
    static BYTES: LazyLock<Result<Vocabulary>> = LazyLock::new(|| {
        let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
        work::shared(|| Vocabulary::new(bytes.chain([Token::Unused]), &[256]))
    });
    let list = json!([sample_tool(json!({"const": CITY}), json!({"const": 2}))]);
    let tools = Tools::new(list.to_string()).choice(ToolChoice::Named(TOOL.into()));
    let mut matcher = Grammar::from_tools(&tools, format)?.compile(&BYTES.clone()?)?.matcher();
    for byte in text.bytes() {
        if !matcher.accept_token(TokenId::from(byte))? {
            break;
        } else if matcher.try_is_complete()? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn no_format(cause: impl std::fmt::Display) -> Error {
    let cause = format!("the model's tool format is not known, so one must be given: {cause}");
    Error::new(ErrorKind::Unsupported, cause)
}

impl ToolFormat {
    /// The format in which `model` writes calls: that of its `response_template`, or else the
    /// built-in one that reads back a call that its chat template writes.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported), with the reason, if there is no such format.
    pub fn for_model(model: &mut impl LanguageModel) -> Result<Self> {
        Self::for_template(
            model.chat_template().ok_or_else(|| no_format("it has no chat template"))?,
        )
    }

    /// Like [`for_model`](Self::for_model), without the model's weights.
    pub fn for_template(template: &mut dyn ChatTemplate) -> Result<Self> {
        let declared = template.response_template();
        let refusal = match declared.map(|json| Self::from_response_template(&json)).transpose() {
            Ok(Some(format)) => return Ok(format),
            declared => declared.err(),
        };
        let found = match SampleCall::written_by(template) {
            Some(call) => call.format(template),
            None => Err(no_format("its chat template writes no calls")),
        };
        found.map_err(|error| match refusal {
            Some(refusal) => {
                let at = refusal.place().map(|place| format!(" at {place}")).unwrap_or_default();
                let (first, second) = (error.cause(), refusal.cause());
                let cause = format!("{first}; and in its response_template{at}, {second}");
                error.with_cause(cause)
            }
            None => error,
        })
    }
}
