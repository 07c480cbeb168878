//! The ways to make a grammar.

use std::fmt;

use super::compose::{Kind, Part};
use super::gbnf::read_gbnf;
use super::lark::read_lark;
use super::options::GrammarOptions;
use super::regex;
use super::schema::JsonSource;
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::limits::Limits;
use crate::support::work;

/// A parsed and checked grammar, independent of any vocabulary. Clones are cheap.
///
/// # Errors
///
/// Each way to make one fails with one of these kinds, and with the [`Place`](crate::Place) of the
/// cause where it has one.
///
/// | Kind | When |
/// | --- | --- |
/// | [`Invalid`](ErrorKind::Invalid) | The text is malformed |
/// | [`Unsupported`](ErrorKind::Unsupported) | A part cannot be enforced, such as a backreference |
/// | [`Unsatisfiable`](ErrorKind::Unsatisfiable) | No text fits |
/// | [`Limit`](ErrorKind::Limit), [`Cancelled`](ErrorKind::Cancelled) | It passes one of the [`Limits`], or is stopped |
///
/// ```
/// use maskwright::{ErrorKind, Grammar};
///
/// let error = Grammar::from_json_schema(r#"{"type": "integer", "minimum": 18, "maximum": 12}"#);
/// assert_eq!(error.unwrap_err().kind(), ErrorKind::Unsatisfiable);
/// ```
#[derive(Clone)]
pub struct Grammar {
    pub(crate) root: Part,
    pub(crate) limits: Limits,
}

/// The language that a grammar's text is written in.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum GrammarKind {
    /// As for [`Grammar::from_json_schema`].
    JsonSchema,
    /// As for [`Grammar::from_regex`].
    Regex,
    /// As for [`Grammar::from_gbnf`].
    Gbnf,
    /// As for [`Grammar::from_lark`].
    Lark,
    /// As for [`Grammar::from_structural_tag`].
    StructuralTag,
}

impl Grammar {
    fn read(options: &GrammarOptions, read: impl FnOnce() -> Result<Kind>) -> Result<Self> {
        let root = Part::new(work::compile(&options.limits, read)?);
        Ok(Grammar { root, limits: options.limits.clone() })
    }

    /// A grammar whose kind is known only at run time.
    pub fn from_text(kind: GrammarKind, text: &str, options: &GrammarOptions) -> Result<Self> {
        match kind {
            GrammarKind::JsonSchema => Self::from_json_schema_with(text, options),
            GrammarKind::Regex => Self::from_regex_with(text, options),
            GrammarKind::Gbnf => Self::from_gbnf_with(text, options),
            GrammarKind::Lark => Self::from_lark_with(text, options),
            GrammarKind::StructuralTag => Self::from_structural_tag_with(text, options),
        }
    }

    /// The JSON texts that satisfy a JSON Schema.
    ///
    /// ```
    /// let age = maskwright::Grammar::from_json_schema(r#"{"type": "integer", "minimum": 0}"#)?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_json_schema(schema: &str) -> Result<Self> {
        Self::from_json_schema_with(schema, &GrammarOptions::default())
    }

    /// Like [`from_json_schema`](Self::from_json_schema), with options.
    pub fn from_json_schema_with(schema: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || Ok(Kind::Schema(JsonSource::new(schema, options)?, String::new())))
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
    /// that `\d` is `[0-9]`. It also takes lookarounds, and Python's spellings that Rust lacks.
    ///
    /// ```
    /// let date = maskwright::Grammar::from_regex(r"\d{4}-\d{2}-\d{2}")?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_regex(regex: &str) -> Result<Self> {
        Self::from_regex_with(regex, &GrammarOptions::default())
    }

    /// Like [`from_regex`](Self::from_regex), under the dialect and the limits of `options`.
    pub fn from_regex_with(regex: &str, options: &GrammarOptions) -> Result<Self> {
        let root = work::compile(&options.limits, || {
            options.limits.check_grammar_bytes(regex.len())?;
            let (hir, warnings) = regex::parse(regex, options)?;
            let kind = match regex::whole_matches(&hir, &options.limits)? {
                Kind::Language(language) => not_empty(language, "no text matches this regex")?,
                kind => kind,
            };
            Ok(Part::with_warnings(kind, warnings).with_groups(&hir, &options.limits))
        })?;
        Ok(Grammar { root, limits: options.limits.clone() })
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
        let choices = choices.iter().map(AsRef::as_ref);
        Self::read(options, || {
            options.limits.check_grammar_bytes(choices.clone().map(str::len).sum())?;
            not_empty(
                Language::from_literals(choices, &options.limits)?,
                "the list of choices is empty",
            )
        })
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

    /// Like [`from_gbnf`](Self::from_gbnf), with options for its limits and its schemas.
    pub fn from_gbnf_with(grammar: &str, options: &GrammarOptions) -> Result<Self> {
        Self::read(options, || Ok(Kind::Rules(read_gbnf(grammar, options)?)))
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
        Self::read(options, || Ok(Kind::Rules(read_lark(grammar, options)?)))
    }

    /// The parts that compile but probably do not do what was meant. Finding them takes a pass over
    /// the whole grammar, and gives none under a [`Cancellation`](crate::Cancellation) that has
    /// taken effect.
    pub fn warnings(&self) -> Vec<Warning> {
        work::compile(&self.limits, || Ok(self.root.warnings())).unwrap_or_default()
    }
}

/// `language` as a grammar. If it has no text, the error has this `cause`.
pub(crate) fn not_empty(language: Language, cause: &str) -> Result<Kind> {
    if language.is_empty() {
        return Err(Error::new(ErrorKind::Unsatisfiable, cause));
    }
    Ok(Kind::Language(language))
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").finish_non_exhaustive()
    }
}
