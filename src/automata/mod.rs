//! Sets of strings and of numbers, and which prefixes can still become a member. They know nothing
//! of tokens.

pub(crate) mod number;
pub(crate) mod regular;
