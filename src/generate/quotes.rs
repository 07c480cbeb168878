//! Grammars of the spans of a document.

use std::ops::Range;
use std::sync::Arc;

use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::compose::Part;
use crate::syntax::grammar::{Grammar, not_empty};
use crate::syntax::options::GrammarOptions;

/// The spans of one document. A text that is held to them cannot be invented.
///
/// ```
/// let years = maskwright::Quotes::matching("Built in 1889, lit in 1985.", r"\d{4}")?;
/// assert_eq!(years.locate("1985"), Some(22..26));
/// assert_eq!(years.locate("1900"), None);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quotes {
    document: Arc<str>,
    language: Language,
    grammar: Grammar,
}

impl Quotes {
    /// Every span of `document` that is not empty.
    pub fn new(document: &str) -> Result<Self> {
        Self::with_limits(document, None, &Limits::default())
    }

    /// The spans that `regex` matches as a whole. If there is none, the error is of kind
    /// [`Unsatisfiable`](ErrorKind::Unsatisfiable).
    pub fn matching(document: &str, regex: &str) -> Result<Self> {
        Self::with_limits(document, Some(regex), &Limits::default())
    }

    /// Like [`new`](Self::new) or [`matching`](Self::matching), under other limits.
    pub fn with_limits(document: &str, regex: Option<&str>, limits: &Limits) -> Result<Self> {
        work::compile(limits, || Self::build(document, regex, limits))
    }

    fn build(document: &str, regex: Option<&str>, limits: &Limits) -> Result<Self> {
        let shape =
            regex.map_or(Ok(Language::any()), |regex| Language::from_regex(regex, limits))?;
        let spans = Language::from_spans(document, limits).map_err(|error| match error.kind() {
            ErrorKind::Limit => error.about(TOO_LONG),
            _ => error,
        })?;
        if spans.is_empty() {
            return Err(Error::new(ErrorKind::Unsatisfiable, "the document is empty"));
        }
        let language = spans.intersect(&shape, limits)?;
        let if_empty = "no span of the document matches this regex";
        let root = Part::new(not_empty(language.clone(), if_empty)?);
        let grammar = Grammar { root, limits: limits.clone() };
        Ok(Quotes { document: document.into(), language, grammar })
    }

    /// The grammar whose whole output is one of the spans.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The bytes of the document at which `quote` first stands, if it is one of the spans.
    pub fn locate(&self, quote: &str) -> Option<Range<usize>> {
        let start = self.document.find(quote).filter(|_| self.language.matches(quote))?;
        Some(start..start + quote.len())
    }
}

const TOO_LONG: &str = "the document is too long to quote";

impl GrammarOptions {
    /// Binds a `format` name to `quotes`, so that a string of that format is a verbatim quote. It
    /// replaces any other format of the same name.
    pub fn quote_format(mut self, name: impl Into<String>, quotes: &Quotes) -> Self {
        self.quote_formats.push((name.into(), quotes.language.clone()));
        self
    }
}
