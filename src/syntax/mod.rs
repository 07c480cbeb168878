//! From a caller's text to a [`Grammar`](grammar::Grammar): all that can be done before a vocabulary
//! is known.
//!
//! A `schema` ends in shapes and a regex in a language. `gbnf` and `lark` end in `rules`. Tags, tools
//! and combinators `compose` those, and become rules too once it is known which markers are tokens.

pub(crate) mod compose;
mod embedded;
mod gbnf;
pub(crate) mod grammar;
mod lark;
pub(crate) mod layout;
pub(crate) mod options;
pub(crate) mod regex;
pub(crate) mod rules;
mod scanner;
pub(crate) mod schema;
pub(crate) mod styles;
mod substring;
