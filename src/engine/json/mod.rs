//! The recognisers for a schema: the machine for its `values`, their `spelling` in JSON or in a
//! style's `markup`, and their `masks`.

mod compiled;
mod completion;
mod markup;
mod masks;
mod named_keys;
#[cfg(feature = "fuzz")]
mod proposal;
mod report;
mod shared;
mod shortcuts;
mod spelling;
mod values;

pub(super) use compiled::CompiledSchema;
pub(super) use markup::MarkupMachine;
pub(super) use masks::{JsonMachine, prepare};
pub(super) use spelling::WORD_BYTES;
