//! What the integration tests share: real vocabularies, and the naive mask that checks the fast one.

// Each test binary compiles this module and uses its own part of it.
#![allow(dead_code)]

pub mod json;
pub mod reference;
pub mod vocabularies;
