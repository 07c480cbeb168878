//! Exact decimal numbers, and the JSON spellings of sets of them.

mod decimal;

pub(crate) use decimal::Decimal;
