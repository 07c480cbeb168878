//! What the integration tests and the fuzz targets share: vocabularies, generators and references.

// Each test binary compiles this module and uses its own part of it.
#![allow(dead_code)]

pub mod json;
pub mod reference;
pub mod rules;
pub mod sampling;
pub mod schemas;
pub mod texts;
pub mod validation;
pub mod vocabularies;
