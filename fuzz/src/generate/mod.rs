//! Inputs made from a fuzzer's choices. Schemas and rules come from `tests/common`.

pub mod grammars;
pub mod large;
pub mod lark;
pub mod options;
pub mod patterns;
pub mod tags;
pub mod vocabularies;
