//! JSON texts: the machine for a schema's values, their spelling, and their masks.

mod masks;
mod plan;
mod source;
mod spelling;
mod values;

pub(crate) use masks::{JsonMachine, prepare};
pub(crate) use source::JsonSource;
