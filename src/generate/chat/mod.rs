//! From a conversation to the prompt and the grammar of the model's next turn.
//!
//! Chat templates differ in what they do with tools. Some show the tools and write earlier calls,
//! some do one of the two, and some neither. `survey` finds out which, and `plain` writes what the
//! template would drop into the messages themselves.

mod message;
mod plain;
mod survey;
mod template;

use std::collections::HashMap;

use serde_json::Value;

use super::{LanguageModel, model_failed};
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::AssistantMessage;
use crate::syntax::compose::{Reasoning, ToolFormat, Tools};
use crate::syntax::grammar::Grammar;
use crate::syntax::options::GrammarOptions;
use crate::vocab::TokenId;
pub use message::ChatMessage;
use survey::SampleCall;
pub use template::ChatTemplate;
use template::{Guard, Variables};

/// A conversation, and the tools that the model may call in its next turn.
///
/// ```
/// # fn ask(model: impl maskwright::LanguageModel) -> maskwright::Result<()> {
/// use maskwright::{Chat, Extractor, ChatMessage, Tools};
///
/// let mut chat = Chat::new().system("Be brief.").tools(Tools::new(r#"[{"name": "clock"}]"#));
/// chat.push(ChatMessage::user("What time is it?"));
/// let reply = Extractor::new(model).reply(&chat)?;
/// chat.push(reply.clone());
/// for call in &reply.tool_calls {
///     chat.push(ChatMessage::tool(call, "12:30"));
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Chat {
    messages: Vec<ChatMessage>,
    tools: Tools,
    format: Option<ToolFormat>,
}

impl Default for Chat {
    fn default() -> Self {
        Chat { messages: Vec::new(), tools: Tools::new("[]"), format: None }
    }
}

/// What it takes to run a [`Chat`]'s next turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChatTurn {
    /// The conversation, through the model's chat template.
    pub prompt: Vec<TokenId>,
    /// The turn's reasoning, calls and answer.
    pub grammar: Grammar,
    /// The format of those.
    pub format: ToolFormat,
    earlier_calls: usize,
}

impl ChatTurn {
    /// `message` with ids that no earlier call has, in the form that the model's template expects.
    pub(super) fn with_ids(&self, mut message: AssistantMessage) -> AssistantMessage {
        for (index, call) in (self.earlier_calls..).zip(&mut message.tool_calls) {
            call.id = self.format.call_id(&call.name, index);
        }
        message
    }
}

impl Chat {
    /// A conversation with no message and no tool.
    pub fn new() -> Self {
        Self::default()
    }

    /// The system prompt. It takes the place of a system message at the start.
    pub fn system(mut self, text: impl Into<String>) -> Self {
        let replaced = self.messages.first().is_some_and(|first| first.0["role"] == "system");
        self.messages.splice(..usize::from(replaced), [ChatMessage::system(text)]);
        self
    }

    /// The tools, and how they may be called. If the prompt opens the model's reasoning, the turn
    /// begins inside it whatever [`Tools::reasoning`] says.
    pub fn tools(mut self, tools: Tools) -> Self {
        self.tools = tools;
        self
    }

    /// The format of the model's calls. Default: that of [`ToolFormat::for_model`], or `hermes` if
    /// the model's template knows nothing of tools.
    pub fn format(mut self, format: ToolFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Adds a message: a user's, a reply, or the result of a call.
    pub fn push(&mut self, message: impl Into<ChatMessage>) {
        self.messages.push(message.into());
    }

    /// The messages so far.
    pub fn messages(&self) -> &[ChatMessage] {
        &self.messages
    }

    /// The tokens that ask `model` for its next message, for a [`Generation`](crate::Generation) of
    /// any grammar. A control token's name in a message or a tool stays text.
    pub fn prompt(&self, model: &mut impl LanguageModel) -> Result<Vec<TokenId>> {
        let tools = self.entries()?;
        // The format matters only to what is written in the template's place.
        let is_needed = !tools.is_empty() || self.has_calls();
        let format = is_needed.then(|| self.find_format(model).ok()).flatten();
        Ok(self.write(model, &tools, &format.map_or_else(hermes, Ok)?)?.0)
    }

    /// The prompt and the grammar of `model`'s next turn.
    ///
    /// # Errors
    ///
    /// Those of [`Grammar::from_tools`] and [`ToolFormat::for_model`], and
    /// [`Model`](ErrorKind::Model) if the template refuses the conversation.
    pub fn turn(
        &self,
        model: &mut impl LanguageModel,
        options: &GrammarOptions,
    ) -> Result<ChatTurn> {
        let entries = self.entries()?;
        let format = match self.find_format(model) {
            Err(error) if error.kind() == ErrorKind::Unsupported && entries.is_empty() => hermes()?,
            format => format?,
        };
        let (prompt, text) = self.write(model, &entries, &format)?;
        let mut tools = self.tools.clone();
        if format.opens_reasoning(&text) {
            tools = tools.reasoning(Reasoning::Begun);
        }
        let grammar = Grammar::from_tools_with(&tools, &format, options)?;
        let earlier_calls = self.messages.iter().map(|message| message.calls().len()).sum();
        Ok(ChatTurn { prompt, grammar, format, earlier_calls })
    }

    /// Whether it has no message and no tool.
    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.tools == Chat::default().tools
    }

    /// These messages and then those of `later`, whose tools and format count if it has any.
    pub(super) fn followed_by(&self, later: &Chat) -> Chat {
        let has_tools = later.tools != Chat::default().tools;
        Chat {
            messages: [&self.messages[..], &later.messages].concat(),
            tools: if has_tools { later.tools.clone() } else { self.tools.clone() },
            format: later.format.clone().or_else(|| self.format.clone()),
        }
    }

    /// The tools as templates read them.
    fn entries(&self) -> Result<Vec<Value>> {
        serde_json::from_str(&self.tools.for_chat_template()?)
            .map_err(|error| Error::from_source(ErrorKind::Limit, error).about("the tools"))
    }

    fn has_calls(&self) -> bool {
        self.messages.iter().any(|it| !it.calls().is_empty() || it.0["role"] == "tool")
    }

    fn find_format(&self, model: &mut impl LanguageModel) -> Result<ToolFormat> {
        if let Some(format) = &self.format {
            return Ok(format.clone());
        }
        let Some(template) = model.chat_template() else { return hermes() };
        ToolFormat::for_template(template).or_else(|error| {
            // A model that was never shown tools has no format of its own to get wrong.
            let knows_tools =
                survey::shows_tools(template) || SampleCall::written_by(template).is_some();
            if knows_tools { Err(error) } else { hermes() }
        })
    }

    /// The messages as templates read them. Some want the tool's name in a result.
    fn template_messages(&self, arguments_as_text: bool) -> Vec<Value> {
        let mut names = HashMap::new();
        let messages = self.messages.iter().map(|message| {
            let calls = message.calls().iter();
            names
                .extend(calls.filter_map(|it| Some((it["id"].as_str()?, &it["function"]["name"]))));
            let mut json = message.for_template(arguments_as_text);
            let name = message.0["tool_call_id"].as_str().and_then(|id| names.get(id));
            if let Some(&name) = name.filter(|_| json.get("name").is_none()) {
                json["name"] = name.clone();
            }
            json
        });
        messages.collect()
    }

    /// The prompt's tokens, and the text that the template wrote.
    fn write(
        &self,
        model: &mut impl LanguageModel,
        tools: &[Value],
        format: &ToolFormat,
    ) -> Result<(Vec<TokenId>, String)> {
        if self.messages.is_empty() {
            return Err(Error::new(ErrorKind::Argument, "the chat has no message"));
        }
        let vocabulary = model.vocabulary().clone();
        let Some(template) = model.chat_template() else {
            let mut messages = plain::spell_out_calls(self.template_messages(true), format)?;
            messages = plain::spell_out_results(messages);
            if !tools.is_empty() {
                plain::describe_tools(&mut messages, tools, format, true);
            }
            let prompt = model.prompt(&plain::transcript(&messages)).map_err(model_failed)?;
            return Ok((prompt, String::new()));
        };
        let sample = self.has_calls().then(|| SampleCall::written_by(template)).flatten();
        let messages = self.template_messages(sample.as_ref().is_none_or(|call| call.takes_text));
        let guard = Guard::new(&vocabulary, messages.iter().chain(tools))?;
        let mut messages = Vec::from_iter(messages.iter().map(|it| guard.marked_message(it)));
        let mut tools = Vec::from_iter(tools.iter().map(|tool| guard.marked(tool)));
        // What is added from here on is not marked, so a format's markers may be control tokens.
        let is_surveyed = self.has_calls() || !tools.is_empty();
        let drops_tools = is_surveyed && !survey::shows_tools(template);
        if sample.is_none() && self.has_calls() {
            messages = plain::spell_out_calls(messages, format)?;
            if drops_tools {
                messages = plain::spell_out_results(messages);
            }
        }
        if drops_tools && !tools.is_empty() {
            let (tools, shows_system) =
                (std::mem::take(&mut tools), survey::shows_system(template));
            plain::describe_tools(&mut messages, &tools, format, shows_system);
        }
        let reasons = self.tools.reasoning != Reasoning::Off;
        let variables = Variables { messages: &messages, tools: &tools, opens_turn: true, reasons };
        let text = variables.render(template)?;
        Ok((guard.encode(template, &text)?, text))
    }
}

impl<M: Into<ChatMessage>> FromIterator<M> for Chat {
    fn from_iter<I: IntoIterator<Item = M>>(messages: I) -> Self {
        Chat { messages: messages.into_iter().map(Into::into).collect(), ..Chat::default() }
    }
}

fn hermes() -> Result<ToolFormat> {
    ToolFormat::named("hermes")
}
