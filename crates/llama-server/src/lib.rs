//! The library that `maskwright-llama-server` preloads into llama.cpp's own `llama-server`.
//!
//! llama-server turns a request's schema into GBNF, and loses what GBNF cannot say. Around it, it puts
//! the *frame* of the model's chat format, such as reasoning before the answer. We want the frame
//! and not the loss, so a schema travels through llama-server as a constant:
//!
//! ```text
//! the client sends      {"type": "integer"}
//! the launcher sends    {"const": "maskwright0schema07b22…"}                   `marks`
//! llama-server builds   root ::= thought? "\"maskwright0schema07b22…\"" space
//! this library reads    root ::= thought? Json("{\"type\": …}") space          `marks`, `hook`
//! ```
//!
//! So it depends on llama-server's documented request fields and on public functions of `llama.h`,
//! and on none of llama.cpp's C++. The Rust items are public only for the launcher.

#![cfg(target_os = "linux")]

mod hook;
pub mod marks;

use maskwright::GrammarOptions;

/// How schemas are read. As in llama.cpp, an object that declares keys takes no others unless its
/// schema says so.
pub fn grammar_options() -> GrammarOptions {
    GrammarOptions::new().closed_objects(true).plain_ascii(true).lenient(true)
}
