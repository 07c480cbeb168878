//! Tool calls: a request's tools and settings, in a model's format.

mod choice;
mod custom;
mod format;
mod gemini;
mod json;
mod list;
#[cfg(feature = "generate")]
mod response_template;
#[cfg(feature = "generate")]
mod spelling;
mod turn;

use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::{GrammarOptions, KeyOrder};
pub use format::ToolFormat;

/// Whether the model calls a tool.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// It may call tools, or answer.
    #[default]
    Auto,
    /// It must call a tool, and write nothing else.
    Required,
    /// It must call this tool, once.
    Named(String),
    /// It must answer without a call.
    None,
}

/// Whether the output starts with the model's reasoning.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Reasoning {
    /// It does not.
    #[default]
    Off,
    /// It may.
    Optional,
    /// It must.
    Required,
    /// The prompt ends with the opening marker, so the output starts inside the reasoning.
    Begun,
}

/// The tools of one request, and how they may be called.
///
/// ```
/// use maskwright::{Grammar, Reasoning, ToolChoice, ToolFormat, Tools};
///
/// let list = r#"[{"type": "function", "function": {"name": "weather", "parameters": {
///     "type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]
/// }}}]"#;
/// let tools = Tools::new(list).choice(ToolChoice::Required).reasoning(Reasoning::Optional);
/// let grammar = Grammar::from_tools(&tools, &ToolFormat::named("qwen3")?)?;
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Tools {
    list: String,
    choice: ToolChoice,
    /// It stands in for `choice`.
    choice_json: Option<String>,
    parallel: bool,
    pub(crate) reasoning: Reasoning,
    reasoning_tokens: Option<u32>,
    response_schema: Option<String>,
    argument_order: KeyOrder,
    /// The schemas are those of a type, which reads no other keys.
    pub(crate) closed_objects: bool,
}

impl Tools {
    /// `list` is the JSON of the `tools` of OpenAI, Anthropic, MCP or Gemini. It may also be a
    /// request or an MCP result, of which only that field is read.
    pub fn new(list: impl Into<String>) -> Self {
        Tools {
            list: list.into(),
            choice: ToolChoice::Auto,
            choice_json: None,
            parallel: true,
            reasoning: Reasoning::Off,
            reasoning_tokens: None,
            response_schema: None,
            argument_order: KeyOrder::Any,
            closed_objects: false,
        }
    }

    /// Whether a tool is called. Default: [`ToolChoice::Auto`].
    pub fn choice(mut self, choice: ToolChoice) -> Self {
        (self.choice, self.choice_json) = (choice, None);
        self
    }

    /// Like [`choice`](Self::choice), from the JSON of a request's `tool_choice` or of Gemini's
    /// `toolConfig`. A mode such as `auto` needs no quotes. [`Grammar::from_tools`] checks it.
    ///
    /// ```
    /// let choice = r#"{"type": "allowed_tools", "mode": "required", "tools": [{"name": "b"}]}"#;
    /// let tools = maskwright::Tools::new(r#"[{"name": "a"}, {"name": "b"}]"#).choice_json(choice);
    /// ```
    pub fn choice_json(mut self, json: impl Into<String>) -> Self {
        self.choice_json = Some(json.into());
        self
    }

    /// Allows more than one call. Default: on.
    pub fn parallel(mut self, parallel: bool) -> Self {
        self.parallel = parallel;
        self
    }

    /// Whether reasoning comes first. Default: [`Reasoning::Off`].
    pub fn reasoning(mut self, reasoning: Reasoning) -> Self {
        self.reasoning = reasoning;
        self
    }

    /// Ends the reasoning after at most this many tokens. Default: no cap.
    pub fn reasoning_tokens(mut self, most: u32) -> Self {
        self.reasoning_tokens = Some(most);
        self
    }

    /// A JSON Schema for the answer. The output is then calls or that JSON, with no free text.
    pub fn response_schema(mut self, schema: impl Into<String>) -> Self {
        self.response_schema = Some(schema.into());
        self
    }

    /// The order of the keys in arguments. Default: [`KeyOrder::Any`].
    pub fn argument_order(mut self, order: KeyOrder) -> Self {
        self.argument_order = order;
        self
    }

    /// The list as JSON in the form of OpenAI's Chat Completions, which is what chat templates read.
    /// Built-in tools are left out. The errors are those of a malformed list.
    pub fn for_chat_template(&self) -> Result<String> {
        let tools = list::read_tools(&self.list, &Limits::default())?;
        let entries: Vec<_> = tools.iter().filter_map(list::Tool::chat_json).collect();
        Ok(format!("[{}]", entries.join(", ")))
    }
}

impl Grammar {
    /// One turn of a model that has these tools and writes in this format.
    pub fn from_tools(tools: &Tools, format: &ToolFormat) -> Result<Self> {
        Self::from_tools_with(tools, format, &GrammarOptions::default())
    }

    /// Like [`from_tools`](Self::from_tools), with options for the schemas. Their key order is that
    /// of the response; arguments have [`Tools::argument_order`].
    pub fn from_tools_with(
        tools: &Tools,
        format: &ToolFormat,
        options: &GrammarOptions,
    ) -> Result<Self> {
        let closed_objects = options.closed_objects || tools.closed_objects;
        let options = &GrammarOptions { closed_objects, ..options.lenient_by_default() };
        let choice = match &tools.choice_json {
            Some(json) => choice::Choice::read(json, &options.limits)?,
            None => (&tools.choice).into(),
        };
        let turn = turn::Turn { tools, choice, layout: &format.0, options };
        work::compile(&options.limits, || turn.whole()?.into_grammar(&options.limits))
    }
}
