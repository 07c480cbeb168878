//! One function for each target. `README.md` says what each checks.

mod c_api;
mod costs;
mod masks;
mod operations;
mod parsers;
mod patterns;
mod references;
mod sampler;

pub use c_api::c_api;
pub use costs::costs;
pub use masks::masks;
pub use operations::operations;
pub use parsers::{gbnf_text, lark_text, schema_text, tag_text, vocabulary_text};
pub use patterns::patterns;
pub use references::{grammars, schemas};
pub use sampler::sampler;
