//! Exact decimal numbers, and the JSON spellings of sets of them.
//!
//! A prefix of a number stands for cells of the number line: `12.5` for `[12.5, 12.6)`, and `12`
//! for `[12, 13)`, `[120, 130)` and so on. Bounds are met by comparing digits, whatever their
//! size. Arithmetic is needed only for multiples and exclusions.

mod completion;
mod decimal;
mod grid;
mod prefix;
mod random;
mod rules;
mod set;
mod sieve;
mod span;
#[cfg(test)]
mod tests;

pub(crate) use decimal::Decimal;
pub(crate) use rules::{NumberKind, NumberRules};
pub(crate) use set::NumberSet;
