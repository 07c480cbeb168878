//! JSON Schema, from its text to a normal form. It knows nothing of tokens.

mod explain;
mod read;
mod solve;
mod term;

pub(crate) use explain::{unsatisfiable, warnings};
pub(crate) use read::{Misses, constant, read};
pub(crate) use solve::{ArrayShape, DeriveBy, ObjectShape, Solver};
pub(crate) use term::{Name, Node, Term, Terms, Types, UNBOUNDED};
