//! Regular languages over Unicode code points.
//!
//! A [`Language`] is a minimal DFA and a *window*, which bounds the length of its strings. Keeping
//! lengths out of the automaton is what makes `maxLength: 100000` as cheap as `maxLength: 10`.
//!
//! | Stage | Modules |
//! | --- | --- |
//! | Parse a pattern into one syntax tree | `ecma` (JSON Schema's dialect), `dialect` (Rust's and Python's), `extension`, `hir`, `expr` |
//! | Keep large repeat counts out of the states | `rewrite`, `split` |
//! | Build the automaton | `nfa`, `subset`, `minimize`, `dfa`, `alphabet` |
//! | Build one without a pattern | `literals`, `spans`, `join`, `formats` |
//! | Read a text | `walk`, `window`, `partial`, `groups` |
//! | Say what may stand around a terminal | `guards`, `surrounded` |
//! | Write a text | `strings`, `ending`, `forbidden`, `random` |
//!
//! `regex-syntax` parses Rust's dialect and supplies the Unicode tables. The automata of
//! `regex-automata` do not fit: they read bytes, have no general lookaround, and cannot be
//! intersected or complemented. Schemas need all three, and count lengths in code points.

mod alphabet;
mod chars;
mod cursor;
mod dfa;
mod dialect;
mod ecma;
mod encoding;
mod ending;
mod expr;
mod extension;
mod forbidden;
mod formats;
mod groups;
mod guards;
mod hir;
mod join;
mod language;
mod limits;
mod lists;
mod literals;
mod minimize;
mod nfa;
mod partial;
#[cfg(feature = "fuzz")]
mod random;
mod rewrite;
mod spans;
mod split;
mod strings;
mod subset;
mod surrounded;
#[cfg(test)]
mod tests;
mod walk;
mod window;

pub(crate) use alphabet::Class;
pub(crate) use chars::{any_text, class_of, is_plain, run_of, scalar_range};
pub(crate) use dfa::DEAD;
pub use dialect::RegexDialect;
pub(crate) use dialect::{Regex, parse_with_case};
pub(crate) use ecma::Flags as PatternFlags;
pub(crate) use encoding::Encoding;
pub(crate) use expr::Side;
pub(crate) use extension::{Extension, group, without_edge_anchors};
pub(crate) use forbidden::{avoid_forbidden, first_outside};
pub(crate) use formats::{Format, format, format_before_draft_7};
pub(crate) use groups::NamedGroups;
pub(crate) use guards::{EndGuards, Guard, GuardedText, Watched};
pub(crate) use language::Language;
pub(crate) use partial::{Fed, Partial, Spelling};
#[cfg(feature = "fuzz")]
pub(crate) use random::ByteLimits;
#[cfg(feature = "generate")]
pub(crate) use spans::find_words;
pub(crate) use split::if_small;
pub(crate) use surrounded::{LastChar, Surrounded};
pub(crate) use walk::TextState;

/// The upper bound of a length or a count that has none.
pub(crate) const UNBOUNDED: u64 = u64::MAX;
