//! JSON texts: the machine for a schema's values, their spelling, and their masks.

mod completion;
mod markup;
mod masks;
mod plan;
mod proposal;
mod source;
mod spelling;
mod values;

pub(crate) use markup::{BareValues, MARKUPS, Markup, MarkupMachine, MarkupSource};
pub(crate) use masks::{JsonMachine, prepare};
pub(crate) use source::JsonSource;
