//! Limits, grammar options and the settings of tool calls.

use maskwright::{
    GrammarKind, GrammarOptions, KeyOrder, Limits, Reasoning, RegexDialect, ToolChoice, Tools,
    Whitespace,
};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::errors::argument_error;
use crate::extract::Quotes;
use crate::numbers::{natural, optional};

macro_rules! limit_fields {
    ($($field:ident),*) => {
        #[pyfunction]
        pub fn default_limits(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
            let (limits, fields) = (Limits::default(), PyDict::new(py));
            $(fields.set_item(stringify!($field), limits.$field)?;)*
            Ok(fields)
        }

        /// Python's `Limits`, or the defaults for `None`.
        pub fn read_limits(given: &Bound<'_, PyAny>) -> PyResult<Limits> {
            let mut limits = Limits::default();
            if !given.is_none() {
                $(limits.$field = natural(&given.getattr(stringify!($field))?, stringify!($field))?;)*
            }
            Ok(limits)
        }
    };
}

limit_fields!(
    grammar_bytes,
    nesting,
    automaton_states,
    compile_work,
    step_work,
    parser_items,
    compared_items,
    cache_bytes,
    matcher_bytes
);

pub fn read_kind(name: &str) -> PyResult<GrammarKind> {
    match name {
        "json_schema" => Ok(GrammarKind::JsonSchema),
        "regex" => Ok(GrammarKind::Regex),
        "gbnf" => Ok(GrammarKind::Gbnf),
        "lark" => Ok(GrammarKind::Lark),
        "structural_tag" => Ok(GrammarKind::StructuralTag),
        _ => {
            let wanted = r#""json_schema", "regex", "gbnf", "lark" or "structural_tag""#;
            Err(argument_error(format!("a kind of grammar is {wanted}, not {name:?}")))
        }
    }
}

fn read_key_order(name: &str) -> PyResult<KeyOrder> {
    match name {
        "declared" => Ok(KeyOrder::Declared),
        "any" => Ok(KeyOrder::Any),
        _ => Err(argument_error(format!(r#"a key order is "declared" or "any", not {name:?}"#))),
    }
}

fn read_regex_dialect(name: &str) -> PyResult<RegexDialect> {
    match name {
        "rust" => Ok(RegexDialect::Rust),
        "python" => Ok(RegexDialect::Python),
        "xgrammar" => Ok(RegexDialect::XGrammar),
        _ => {
            let wanted = r#""rust", "python" or "xgrammar""#;
            Err(argument_error(format!("a regex dialect is {wanted}, not {name:?}")))
        }
    }
}

fn read_whitespace(given: &Bound<'_, PyAny>) -> PyResult<Whitespace> {
    if given.is_instance_of::<PyString>() && given.eq("compact")? {
        Ok(Whitespace::Compact)
    } else if let Ok([comma, colon]) = given.extract::<[String; 2]>()
        && !given.is_instance_of::<PyString>()
    {
        Ok(Whitespace::Separators { comma, colon })
    } else if given.hasattr("__index__")? && !given.is_instance_of::<PyBool>() {
        natural(given, "whitespace").map(Whitespace::UpTo)
    } else {
        let wanted = r#"a number of bytes, "compact", or a comma and a colon such as (", ", ": ")"#;
        Err(argument_error(format!("whitespace must be {wanted}, not {given:?}")))
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Options(pub GrammarOptions);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, regex_dialect=None,
        key_order=None, whitespace=None, closed_objects=false, escaped_constants=false,
        plain_ascii=false, nullable=false, longest_match=true, lenient=None, formats=None,
        documents=None, limits=None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        regex_dialect: Option<&str>,
        key_order: Option<&str>,
        whitespace: Option<&Bound<'_, PyAny>>,
        closed_objects: bool,
        escaped_constants: bool,
        plain_ascii: bool,
        nullable: bool,
        longest_match: bool,
        lenient: Option<bool>,
        formats: Option<&Bound<'_, PyDict>>,
        documents: Option<&Bound<'_, PyDict>>,
        limits: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut options = GrammarOptions::new()
            .key_order(key_order.map(read_key_order).transpose()?.unwrap_or_default())
            .whitespace(whitespace.map(read_whitespace).transpose()?.unwrap_or_default())
            .closed_objects(closed_objects)
            .escaped_constants(escaped_constants)
            .plain_ascii(plain_ascii)
            .nullable(nullable)
            .longest_match(longest_match)
            .limits(limits.map(read_limits).transpose()?.unwrap_or_default());
        if let Some(lenient) = lenient {
            options = options.lenient(lenient);
        }
        if let Some(name) = regex_dialect {
            options = options.regex_dialect(read_regex_dialect(name)?);
        }
        for (name, format) in formats.into_iter().flatten() {
            let name: String = name.extract()?;
            options = match format.cast::<Quotes>() {
                Ok(quotes) => options.quote_format(name, &quotes.get().0),
                Err(_) => options.format(name, format.extract::<String>()?),
            };
        }
        for (uri, json) in documents.into_iter().flatten() {
            options = options.document(uri.extract::<String>()?, json.extract::<String>()?);
        }
        Ok(Options(options))
    }
}

/// The settings of `Grammar.from_tools`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Turn<'py> {
    choice: String,
    /// Only older pickles name a tool here.
    name: Option<String>,
    parallel: bool,
    reasoning: String,
    reasoning_tokens: Option<Bound<'py, PyAny>>,
    response_schema: Option<String>,
    argument_order: String,
}

impl Turn<'_> {
    pub fn with_list(self, list: &str) -> PyResult<Tools> {
        let tools = match self.name {
            Some(name) => Tools::new(list).choice(ToolChoice::Named(name)),
            None => Tools::new(list).choice_json(self.choice),
        };
        let reasoning = match self.reasoning.as_str() {
            "off" => Reasoning::Off,
            "optional" => Reasoning::Optional,
            "required" => Reasoning::Required,
            "begun" => Reasoning::Begun,
            other => {
                let wanted = r#""off", "optional", "required" or "begun""#;
                return Err(argument_error(format!("reasoning is {wanted}, not {other:?}")));
            }
        };
        let mut tools = tools
            .parallel(self.parallel)
            .reasoning(reasoning)
            .argument_order(read_key_order(&self.argument_order)?);
        if let Some(most) = optional(self.reasoning_tokens.as_ref(), "reasoning_tokens")? {
            tools = tools.reasoning_tokens(most);
        }
        Ok(self.response_schema.into_iter().fold(tools, Tools::response_schema))
    }
}
