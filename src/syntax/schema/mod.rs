//! JSON Schema, from its text to a normal form. It knows nothing of tokens.

mod explain;
mod read;
pub(crate) mod shapes;
mod solve;
mod source;
mod term;

pub(crate) use explain::{unsatisfiable, warnings};
#[cfg(feature = "fuzz")]
pub(crate) use read::Misses;
pub(crate) use read::{constants, is_type_name, read};
pub(crate) use solve::{
    ArrayResidual, ArrayShape, Comparison, DeriveBy, ObjectShape, PLENTY, Solver,
};
pub(crate) use source::JsonSource;
pub(crate) use term::{Name, Node, Term, Terms, Types, UNBOUNDED};
