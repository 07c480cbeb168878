//! Context-free grammars.
//!
//! A front end writes [`Rules`], and `CfgSource::new(rules, root, &limits)` makes them a grammar.

mod embed;
mod regular;
mod rules;
mod tokens;

pub(crate) use embed::{Embed, Embeddable, Ending, Guest, guest};
pub(crate) use rules::{Expr, Rules};
pub(crate) use tokens::{TokenName, TokenSet};

/// Runs one level of a recursion whose depth the input decides.
fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}
