//! Regular languages over code points.
//!
//! A pattern is parsed (`ecma`, `hir`) into an `expr`, simplified (`rewrite`), and compiled through
//! an `nfa` and the `subset` construction to a minimal `dfa`. A [`Language`] is that automaton and a
//! `window` of lengths, and `walk` reads text with it.

mod alphabet;
mod chars;
mod dfa;
mod ecma;
mod ending;
mod expr;
mod formats;
mod hir;
mod join;
mod language;
mod limits;
mod lists;
mod literals;
mod minimize;
mod nfa;
mod partial;
mod random;
mod rewrite;
mod rivals;
mod spans;
mod strings;
mod subset;
#[cfg(test)]
mod tests;
mod walk;
mod window;

pub(crate) use alphabet::Class;
pub(crate) use chars::{any_text, class_of, is_plain, run_of, scalar_range};
pub(crate) use dfa::DEAD;
pub(crate) use formats::{Format, format, format_before_draft_7};
pub(crate) use hir::{parse as parse_regex, parse_with_case};
pub(crate) use language::Language;
pub(crate) use partial::{Fed, Partial, Spelling};
pub(crate) use random::Room;
pub(crate) use rivals::{escape_rivals, first_outside};
pub(crate) use walk::TextState;

/// The upper bound of a length or a count that has none.
pub(crate) const UNBOUNDED: u64 = u64::MAX;
