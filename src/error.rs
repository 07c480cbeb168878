//! Errors and warnings, each with its cause and its place.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that treat some causes differently.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The grammar is malformed.
    Invalid,
    /// The grammar is well formed, but has a part that cannot be enforced; or an extracted type
    /// refuses a value that its schema allows.
    Unsupported,
    /// No text satisfies the grammar.
    Unsatisfiable,
    /// One of the [`Limits`](crate::Limits) was passed, or a fixed bound that has no field there.
    Limit,
    /// A tokenizer file or token list is malformed.
    Vocabulary,
    /// A setting or argument is out of range.
    Argument,
    /// No token of the vocabulary can come next, or none is left to draw.
    NoToken,
    /// No complete text fits in [`max_tokens`](crate::Matcher::max_tokens) or
    /// [`max_bytes`](crate::TextGenerator::max_bytes), or an extraction was cut short.
    Budget,
    /// The grammar can go on only with something that is banned.
    Banned,
    /// A [`LanguageModel`](crate::LanguageModel) failed.
    Model,
    /// A [`Cancellation`](crate::Cancellation) stopped the compile, on request or at its deadline.
    Cancelled,
    /// A [`Parser`](crate::Parser) was given text that the grammar does not allow.
    Refused,
}

/// Where in the caller's input an error or warning lies.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Place {
    /// A JSON pointer, after `URI#` if it points into another document.
    Pointer(String),
    /// A position in a text.
    Text {
        /// The line, from 1.
        line: usize,
        /// The character in that line, from 1.
        column: usize,
    },
}

impl Place {
    /// The position of byte `offset` of `text`.
    pub(crate) fn in_text(text: &str, offset: usize) -> Self {
        let (mut line, mut column) = (1, 1);
        for (at, c) in text.char_indices().take_while(|&(at, _)| at < offset) {
            let ends_line = c == '\n' || (c == '\r' && !text[at..].starts_with("\r\n"));
            (line, column) = if ends_line { (line + 1, 1) } else { (line, column + 1) };
        }
        Place::Text { line, column }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Pointer(pointer) if pointer.is_empty() => f.write_str("the root"),
            Place::Pointer(pointer) => f.write_str(pointer),
            Place::Text { line, column } => write!(f, "line {line}, column {column}"),
        }
    }
}

/// An error: its kind, its cause and, where there is one, its place.
///
/// Its text is complete by itself. If it comes from another error, such as that of a file, a parser
/// or a model, the text says what that error says, and [`source`](std::error::Error::source) gives
/// the error itself for downcasting. A report of a chain of errors can therefore stop at this one.
///
/// ```
/// use std::error::Error as _;
/// use std::io;
///
/// let error = maskwright::Vocabulary::from_file("no/such/tokenizer.json", &[]).unwrap_err();
/// let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
/// assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Detail>);

#[derive(Clone, Debug, thiserror::Error)]
struct Detail {
    kind: ErrorKind,
    cause: String,
    place: Option<Place>,
    limit: Option<&'static str>,
    needed_tokens: Option<usize>,
    offset: Option<usize>,
    /// The `Arc` keeps an error `Clone`. The source is only ever read, so it is safe to unwind past.
    source: Option<Arc<AssertUnwindSafe<Source>>>,
}

type Source = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        let (cause, place, limit, needed_tokens, source) = (cause.into(), None, None, None, None);
        Error(Box::new(Detail { kind, cause, place, limit, needed_tokens, offset: None, source }))
    }

    /// An error that says what `source` says, and keeps it.
    #[cold]
    pub(crate) fn from_source(kind: ErrorKind, source: impl Into<Source>) -> Self {
        let source = source.into();
        Error::new(kind, source.to_string()).caused_by(source)
    }

    /// Keeps `source` as the error's source. The cause should already say what `source` says.
    pub(crate) fn caused_by(mut self, source: impl Into<Source>) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(source.into())));
        self
    }

    /// The error for a passed limit. `name` is its field in [`Limits`](crate::Limits), and
    /// `subject` says what passed it.
    #[cold]
    pub(crate) fn past_limit(name: &'static str, value: impl fmt::Display, subject: &str) -> Self {
        let mut error = Error::new(ErrorKind::Limit, format!("{subject} ({name} is {value})"));
        error.0.limit = Some(name);
        error
    }

    #[cold]
    pub(crate) fn over_budget(max_tokens: usize, needed: Option<usize>) -> Self {
        let Some(needed) = needed else {
            let cause =
                "no complete text was found that is under 1 MiB and that these tokens can spell";
            return Error::new(ErrorKind::Budget, cause);
        };
        let cause = format!(
            "max_tokens is {max_tokens}, but a complete text needs {needed}, end-of-sequence included"
        );
        let mut error = Error::new(ErrorKind::Budget, cause);
        error.0.needed_tokens = Some(needed);
        error
    }

    #[cold]
    pub(crate) fn past_start(tokens: usize, accepted: usize) -> Self {
        let cause = format!("cannot roll back {tokens} tokens: {accepted} were accepted");
        Error::new(ErrorKind::Argument, cause)
    }

    /// The error for a text that the grammar refuses at byte `offset`.
    #[cold]
    pub(crate) fn refused(offset: usize, subject: impl fmt::Display) -> Self {
        let cause = format!("the grammar does not allow {subject} at byte {offset}");
        let mut error = Error::new(ErrorKind::Refused, cause);
        error.0.offset = Some(offset);
        error
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn with_cause(mut self, cause: String) -> Self {
        self.0.cause = cause;
        self
    }

    /// Puts `subject` before the cause.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.cause = format!("{subject}: {}", self.0.cause);
        self
    }

    /// The kind of cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Where the cause lies, if it lies in one place.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The name of the limit that was passed, for [`ErrorKind::Limit`].
    pub fn limit(&self) -> Option<&'static str> {
        self.0.limit
    }

    /// For [`ErrorKind::Budget`], the smallest budget that would be accepted. `None` if there is no
    /// such budget.
    pub fn needed_tokens(&self) -> Option<usize> {
        self.0.needed_tokens
    }

    /// For [`ErrorKind::Refused`], the byte of the output at which the refused text begins.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(place) = &self.place else {
            return f.write_str(&self.cause);
        };
        let headline = match self.kind {
            ErrorKind::Invalid => "the grammar is not valid",
            ErrorKind::Unsupported => "the grammar cannot be enforced",
            ErrorKind::Unsatisfiable if matches!(place, Place::Pointer(_)) => {
                "no value satisfies this schema"
            }
            ErrorKind::Unsatisfiable => "no text satisfies this grammar",
            ErrorKind::Limit => "a limit was passed",
            ErrorKind::Cancelled => "the compile was stopped",
            ErrorKind::Vocabulary => "the tokenizer is not valid",
            ErrorKind::Argument
            | ErrorKind::NoToken
            | ErrorKind::Budget
            | ErrorKind::Banned
            | ErrorKind::Refused
            | ErrorKind::Model => "the call failed",
        };
        write!(f, "{headline}\n  at {place}: {}", self.cause)
    }
}

/// Something in a grammar that compiles but probably is not what its author meant.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Warning {
    place: Place,
    cause: String,
}

impl Warning {
    pub(crate) fn new(place: Place, cause: impl Into<String>) -> Self {
        Warning { place, cause: cause.into() }
    }

    /// Where it lies.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// What it is about.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {}: {}", self.place, self.cause)
    }
}
