//! Exact decimal numbers, and the JSON spellings of sets of them.
//!
//! A mask asks whether a prefix such as `12` can still become an allowed number. A prefix stands
//! for *cells* of the number line: `12.5` for `[12.5, 12.6)`, and `12` for `[12, 13)`, `[120, 130)`
//! and so on, with one cell for each place where the decimal point can end up. The prefix is
//! allowed if one of its cells holds an allowed number.
//!
//! | Module | Its part |
//! | --- | --- |
//! | `prefix` | Splits a prefix into its sign, digits, point and exponent |
//! | `interval` | Compares those digits with the bounds, which needs no arithmetic |
//! | `sieve` | Handles multiples and excluded values, which do |
//! | `grid` | Joins an interval and a sieve, for one sign and a fixed number of decimals |
//! | `rules` | Builds the grids from a schema's keywords |
//! | `set` | Answers for whole spellings, with either sign and with exponents |
//! | `listing` | Lists the numbers that a prefix can become, shortest first |

mod completion;
mod decimal;
mod grid;
mod interval;
mod listing;
mod prefix;
#[cfg(feature = "fuzz")]
mod random;
mod rules;
mod set;
mod sieve;
#[cfg(test)]
mod tests;

pub(crate) use decimal::Decimal;
pub(crate) use listing::PLENTY_OF_DIGITS;
pub(crate) use rules::{NumberKind, NumberRules};
pub(crate) use set::NumberSet;
