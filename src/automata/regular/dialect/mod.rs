//! Regexes as Python's `re`, Rust's `regex` and XGrammar read them.
//!
//! The dialects agree on most spellings. A spelling that only one of them has is taken in all, and
//! the few that two read differently are decided by the [`RegexDialect`] and noted as a
//! [`Difference`].
//!
//! `regex-syntax` defines Rust's dialect, so it reads every regex of that dialect that it can. The
//! `parser` here reads the rest: the other dialects, and any regex with a lookaround. `classes` has
//! the characters that `\d`, `\s`, `\w` and the flag `i` stand for.

mod classes;
mod parser;

use regex_syntax::hir::Hir;

use super::hir;
use crate::error::{ErrorKind, Place, Result, Warning};
use crate::limits::Limits;
use parser::Parser;

/// Whose reading a regex gets where regex engines differ.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum RegexDialect {
    /// Rust's `regex` crate, which llguidance and Outlines use. `\<` is the start of a word.
    #[default]
    Rust,
    /// Python's `re`. `\<` is that character.
    Python,
    /// XGrammar's. It is Python's, but `.` matches a line feed, and `\w` and cases are ASCII.
    XGrammar,
}

/// A spelling that Rust and Python read differently.
#[derive(Clone, Copy)]
pub(crate) struct Difference {
    /// Where it begins in the regex.
    pub offset: usize,
    spelling: &'static str,
    in_rust: &'static str,
    in_python: &'static str,
}

impl Difference {
    /// The warning for a regex that was read in `dialect`.
    pub fn warning(&self, dialect: RegexDialect, place: Place) -> Warning {
        let Difference { spelling, in_rust, in_python, .. } = self;
        let cause = match dialect {
            RegexDialect::Rust => format!("{in_rust}, as in Rust; in Python it is {in_python}"),
            _ => format!("{in_python}, as in Python; in Rust it is {in_rust}"),
        };
        Warning::new(place, format!("{spelling} is read as {cause}. `regex_dialect` chooses"))
    }
}

/// A parsed regex.
pub(crate) struct Regex {
    pub hir: Hir,
    /// The first place of each kind of difference.
    pub differences: Vec<Difference>,
}

impl Regex {
    /// The order of a choice's branches may be lost.
    pub fn parse(regex: &str, dialect: RegexDialect, limits: &Limits) -> Result<Self> {
        if dialect != RegexDialect::Rust {
            return Self::parse_in_order(regex, dialect, "", limits);
        }
        let hir = parse_with_case(regex, false, limits)?;
        let compared = may_differ(regex).then(|| Self::parse_in_order(regex, dialect, "", limits));
        let differences = compared.and_then(Result::ok).map(|it| it.differences);
        Ok(Regex { hir, differences: differences.unwrap_or_default() })
    }

    /// Keeps the order in which a backtracking engine tries the branches. `flags` has the letters
    /// that hold from the start.
    pub fn parse_in_order(
        regex: &str,
        dialect: RegexDialect,
        flags: &str,
        limits: &Limits,
    ) -> Result<Self> {
        Parser::new(regex, dialect, flags, limits).parse()
    }
}

/// A quick test that every regex with a [`Difference`] passes, and few others do.
fn may_differ(regex: &str) -> bool {
    let spellings = [r"\<", r"\>", r"\b{", "&&", "--", "~~", "*+", "++", "?+", "}+"];
    let has_inside = |open, close, test: fn(char) -> bool| {
        regex.split(close).any(|part| part.split_once(open).is_some_and(|it| it.1.contains(test)))
    };
    spellings.iter().any(|spelling| regex.contains(spelling))
        || has_inside('[', ']', |c| c == '[' || c == ' ')
        || has_inside('{', '}', char::is_whitespace)
}

/// Parses `regex` in Rust's dialect, with the flag `i` set at the start if `ignore_case` is.
pub(crate) fn parse_with_case(regex: &str, ignore_case: bool, limits: &Limits) -> Result<Hir> {
    let fault = match hir::parse(regex, ignore_case, limits) {
        Err(fault) if matches!(fault.kind(), ErrorKind::Invalid | ErrorKind::Unsupported) => fault,
        parsed => return parsed,
    };
    let flags = if ignore_case { "i" } else { "" };
    match Regex::parse_in_order(regex, RegexDialect::Rust, flags, limits) {
        Ok(parsed) => Ok(parsed.hir),
        Err(ours) if ours.place() == fault.place() && ours.kind() == fault.kind() => Err(fault),
        Err(ours) => Err(ours),
    }
}
