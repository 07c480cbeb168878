//! The ways to make a grammar.

use std::fmt;
use std::sync::Arc;

use crate::cfg::{read_gbnf, read_lark};
use crate::compiled::{CompiledGrammar, Source};
use crate::error::{Result, Warning};
use crate::json::JsonSource;
use crate::options::GrammarOptions;
use crate::regex::RegexSource;
use crate::vocab::Vocabulary;
use crate::work;

/// A parsed and checked grammar, independent of any vocabulary.
#[derive(Clone)]
pub struct Grammar(pub(crate) Arc<dyn Source>);

impl Grammar {
    pub(crate) fn new(source: impl Source + 'static) -> Self {
        Grammar(Arc::new(source))
    }

    fn read<S: Source>(options: &GrammarOptions, read: impl FnOnce() -> Result<S>) -> Result<Self> {
        work::compile(&options.limits, read).map(Grammar::new)
    }

    /// The JSON texts that satisfy a JSON Schema.
    pub fn from_json_schema(schema: &str) -> Result<Self> {
        Self::from_json_schema_with(schema, &GrammarOptions::default())
    }

    /// Like [`from_json_schema`](Self::from_json_schema), with options.
    pub fn from_json_schema_with(schema: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || JsonSource::new(schema, options))
    }

    /// Any JSON value.
    pub fn any_json(options: &GrammarOptions) -> Result<Self> {
        Self::from_json_schema_with("true", options)
    }

    /// Any JSON object.
    pub fn any_json_object(options: &GrammarOptions) -> Result<Self> {
        Self::from_json_schema_with(r#"{"type":"object"}"#, options)
    }

    /// The texts that a regex matches as a whole. Its syntax is that of Rust's `regex` crate, except
    /// that `\d` is `[0-9]`.
    ///
    /// ```
    /// let date = maskwright::Grammar::from_regex(r"\d{4}-\d{2}-\d{2}")?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_regex(regex: &str) -> Result<Self> {
        Self::from_regex_with(regex, &GrammarOptions::default())
    }

    /// Like [`from_regex`](Self::from_regex), under the limits of `options`.
    pub fn from_regex_with(regex: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || RegexSource::from_regex(regex, &options.limits))
    }

    /// Exactly one of these texts. No character in them has a special meaning.
    ///
    /// ```
    /// let verdict = maskwright::Grammar::from_choices(["yes", "no", "maybe (?)"])?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_choices(choices: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::from_choices_with(choices, &GrammarOptions::default())
    }

    /// Like [`from_choices`](Self::from_choices), under the limits of `options`.
    pub fn from_choices_with(
        choices: impl IntoIterator<Item = impl AsRef<str>>,
        options: &GrammarOptions,
    ) -> Result<Self> {
        let choices: Vec<_> = choices.into_iter().collect();
        let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
        Self::read(options, || RegexSource::from_choices(&choices, &options.limits))
    }

    /// The texts of the rule `root` in a GBNF grammar, as llama.cpp and XGrammar read it.
    ///
    /// ```
    /// let list = maskwright::Grammar::from_gbnf(r#"root ::= "[" (root ("," root)*)? "]""#)?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_gbnf(grammar: &str) -> Result<Self> {
        Self::from_gbnf_with(grammar, &GrammarOptions::default())
    }

    /// Like [`from_gbnf`](Self::from_gbnf), under the limits of `options`.
    pub fn from_gbnf_with(grammar: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || read_gbnf(grammar, &options.limits))
    }

    /// The texts of the rule `start` in a Lark grammar, with llguidance's additions.
    ///
    /// ```
    /// let call = maskwright::Grammar::from_lark(r#"start: "wait " %json {"type": "integer"}"#)?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_lark(grammar: &str) -> Result<Self> {
        Self::from_lark_with(grammar, &GrammarOptions::default())
    }

    /// Like [`from_lark`](Self::from_lark), with options for its limits and its schemas.
    pub fn from_lark_with(grammar: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || read_lark(grammar, options))
    }

    /// Joins the grammar with a vocabulary.
    pub fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        work::compile(self.0.limits(), || self.0.compile(vocabulary))
    }

    /// The parts that compile but probably do not do what was meant. Finding them takes a pass over
    /// the whole grammar, and gives none under a [`Cancellation`](crate::Cancellation) that has
    /// taken effect.
    pub fn warnings(&self) -> Vec<Warning> {
        work::compile(self.0.limits(), || Ok(self.0.warnings())).unwrap_or_default()
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").finish_non_exhaustive()
    }
}
