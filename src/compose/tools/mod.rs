//! Tool calls: a request's tools and settings, in a model's format.

mod format;
mod list;
mod turn;

use crate::error::Result;
use crate::grammar::Grammar;
use crate::options::{GrammarOptions, KeyOrder};
use crate::work;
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
    parallel: bool,
    reasoning: Reasoning,
    reasoning_tokens: Option<u32>,
    response_schema: Option<String>,
    argument_order: KeyOrder,
}

impl Tools {
    /// `list` is the JSON of OpenAI's `tools`, or of a request that has that field. No other field
    /// of a request is read.
    pub fn new(list: impl Into<String>) -> Self {
        Tools {
            list: list.into(),
            choice: ToolChoice::Auto,
            parallel: true,
            reasoning: Reasoning::Off,
            reasoning_tokens: None,
            response_schema: None,
            argument_order: KeyOrder::Any,
        }
    }

    /// OpenAI's `tool_choice`. Default: [`ToolChoice::Auto`].
    pub fn choice(mut self, choice: ToolChoice) -> Self {
        self.choice = choice;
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
        let options = &options.lenient_by_default();
        let turn = turn::Turn { tools, layout: &format.0, options };
        work::compile(&options.limits, || turn.whole()?.into_grammar(&options.limits))
    }
}
