//! What the recognisers share to make masks: those of regular languages, and a cache for their own.

mod cache;
pub(crate) mod classes;
mod lock;
mod staying;
mod text;

pub(crate) use cache::StateCache;
pub(crate) use staying::{Overlaps, Staying};
pub(crate) use text::{TextMasks, TokenReader, Write};
