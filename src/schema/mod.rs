//! JSON Schema, from its text to a normal form. It knows nothing of tokens.

mod read;
mod term;
