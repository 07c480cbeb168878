//! What a caller can choose about a grammar.

use std::hash::Hash;

use crate::automata::regular::{Language, RegexDialect};
use crate::limits::Limits;

/// The keys that a format can write without their being named in the schema.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum BareKeys {
    /// Nested objects are JSON, and have every key.
    AtTheTop(Language),
    Everywhere(Language),
}

/// The order in which an object's keys may be written.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum KeyOrder {
    /// The order of `properties`, then any other keys.
    #[default]
    Declared,
    /// Every order.
    Any,
}

/// The whitespace that may stand between the tokens of a JSON text.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Whitespace {
    /// Any of JSON's four whitespace characters, at most this many in a run.
    UpTo(u16),
    /// None.
    Compact,
    /// Exactly these separators, such as `", "` and `": "`, and no other whitespace.
    Separators {
        /// A comma and the whitespace after it.
        comma: String,
        /// A colon and the whitespace after it.
        colon: String,
    },
}

impl Default for Whitespace {
    fn default() -> Self {
        Whitespace::UpTo(64)
    }
}

/// Options for building a [`Grammar`](crate::Grammar).
///
/// ```
/// use maskwright::{GrammarOptions, KeyOrder};
///
/// let options = GrammarOptions::new().key_order(KeyOrder::Any).closed_objects(true);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GrammarOptions {
    pub(crate) key_order: KeyOrder,
    pub(crate) whitespace: Whitespace,
    pub(crate) closed_objects: bool,
    pub(crate) escaped_constants: bool,
    /// `None` is on where we run a model, and otherwise off.
    pub(crate) plain_ascii: Option<bool>,
    pub(crate) nullable: bool,
    /// The opposite of `longest_match`.
    pub(crate) ends_anywhere: bool,
    /// `None` leaves the choice to the kind of grammar.
    pub(crate) lenient: Option<bool>,
    /// `None` leaves the choice to the kind of grammar, and warns where it matters.
    pub(crate) regex_dialect: Option<RegexDialect>,
    pub(crate) formats: Vec<(String, String)>,
    pub(crate) quote_formats: Vec<(String, Language)>,
    pub(crate) documents: Vec<(String, String)>,
    pub(crate) limits: Limits,
    /// The only strings that the surrounding format can hold.
    pub(crate) strings: Option<Language>,
    /// The only undeclared keys that it can spell.
    pub(crate) bare_keys: Option<BareKeys>,
    /// The top-level value must be an object, as a tool's arguments are.
    pub(crate) objects_only: bool,
    /// `format` is an annotation, as some validators have it.
    pub(crate) ignores_formats: bool,
    /// The tokens that a value inside a Lark grammar has before it must end. It is not 0.
    pub(crate) max_tokens: Option<u32>,
}

impl GrammarOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The order of keys. Default: [`KeyOrder::Declared`].
    pub fn key_order(mut self, order: KeyOrder) -> Self {
        self.key_order = order;
        self
    }

    /// The whitespace between JSON tokens. Default: up to 64 bytes in a run.
    pub fn whitespace(mut self, whitespace: Whitespace) -> Self {
        self.whitespace = whitespace;
        self
    }

    /// Allows only the declared keys in objects that have `properties` and say nothing of other
    /// keys. Default: off, as in JSON Schema.
    pub fn closed_objects(mut self, closed: bool) -> Self {
        self.closed_objects = closed;
        self
    }

    /// Also allows `\uXXXX` for the non-ASCII characters of constants and declared keys.
    /// Default: off.
    pub fn escaped_constants(mut self, escaped: bool) -> Self {
        self.escaped_constants = escaped;
        self
    }

    /// Refuses `\uXXXX` for printable ASCII in a string under a `format` or a `pattern`, so that a
    /// model which is overruled inside a date cannot go on with `\u0032`. Default: on in an
    /// [`Extractor`](crate::Extractor), and otherwise off.
    pub fn plain_ascii(mut self, plain: bool) -> Self {
        self.plain_ascii = Some(plain);
        self
    }

    /// Reads OpenAPI 3.0's `nullable: true` as adding `null` to `type`. Default: off, because a
    /// JSON Schema validator rejects that `null`.
    pub fn nullable(mut self, nullable: bool) -> Self {
        self.nullable = nullable;
        self
    }

    /// Whether a terminal of a Lark grammar takes its longest match, and a lazy rule wins once its
    /// marker is written. Without that, a text is valid if any way to cut it into terminals fits the
    /// rules, so that `point 340` fits `"point" INT INT`. Default: on.
    pub fn longest_match(mut self, longest: bool) -> Self {
        self.ends_anywhere = !longest;
        self
    }

    /// Reads malformed schemas whose meaning is plain, such as `{"type": "int", "maximum": "5"}`.
    /// Each repair is one of the grammar's [warnings](crate::Grammar::warnings). Default: on for
    /// [tools](crate::Grammar::from_tools), and otherwise off.
    pub fn lenient(mut self, lenient: bool) -> Self {
        self.lenient = Some(lenient);
        self
    }

    /// Whose reading a regex gets where engines differ, as they do on `\<`. It holds for all regexes
    /// but a schema's `pattern` and GBNF's `Regex`. Default: Rust's, but Python's in a Lark grammar
    /// without llguidance's additions, with a [warning](crate::Grammar::warnings) at each difference.
    ///
    /// ```
    /// use maskwright::{Grammar, GrammarOptions, RegexDialect};
    ///
    /// let python = GrammarOptions::new().regex_dialect(RegexDialect::Python);
    /// let tag = Grammar::from_regex_with(r"\<[a-z]+\>", &python)?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn regex_dialect(mut self, dialect: RegexDialect) -> Self {
        self.regex_dialect = Some(dialect);
        self
    }

    /// Binds a `format` name to a regex, in the syntax of regex grammars, that the whole string
    /// must match. It replaces a standard format of the same name.
    pub fn format(mut self, name: impl Into<String>, regex: impl Into<String>) -> Self {
        self.formats.push((name.into(), regex.into()));
        self
    }

    /// Supplies the JSON text that a `$ref` to `uri` reads. Under a name such as `lib/tokens.lark`, it
    /// supplies the Lark grammar that `%import lib.tokens.NAME` reads.
    pub fn document(mut self, uri: impl Into<String>, json: impl Into<String>) -> Self {
        self.documents.push((uri.into(), json.into()));
        self
    }

    /// The bounds on size, nesting, work and memory.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// These options, with `lenient` on unless the caller turned it off.
    pub(crate) fn lenient_by_default(&self) -> Self {
        GrammarOptions { lenient: self.lenient.or(Some(true)), ..self.clone() }
    }

    /// All that a caller can set, for the key of a cache.
    pub(crate) fn identity(&self) -> impl Hash {
        let GrammarOptions {
            key_order,
            whitespace,
            closed_objects,
            escaped_constants,
            plain_ascii,
            nullable,
            ends_anywhere,
            lenient,
            regex_dialect,
            formats,
            quote_formats,
            documents,
            limits,
            strings: _,
            bare_keys: _,
            objects_only: _,
            ignores_formats: _,
            max_tokens: _,
        } = self;
        let quotes = quote_formats.iter();
        let quotes = quotes.map(|(name, spans)| (name, spans.fingerprint(), spans.lengths()));
        let switches = (closed_objects, escaped_constants, plain_ascii, nullable, lenient);
        let switches = (switches, regex_dialect, ends_anywhere);
        (key_order, whitespace, switches, formats, Vec::from_iter(quotes), documents, limits)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let pairs = self.formats.iter().chain(&self.documents);
        pairs.map(|pair| size_of_val(pair) + pair.0.len() + pair.1.len()).sum()
    }
}
