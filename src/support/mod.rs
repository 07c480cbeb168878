//! What every stage uses, and what knows nothing of grammars or tokens.

mod byte_set;
pub(crate) mod cancel;
#[cfg(feature = "fuzz")]
pub(crate) mod chooser;
pub(crate) mod json_text;
pub(crate) mod memory;
pub(crate) mod stack;
pub(crate) mod work;

pub(crate) use byte_set::ByteSet;
