//! JSON Schema, end to end.

#[path = "../common/mod.rs"]
mod common;
mod compared;
mod conditions;
mod generated;
mod keywords;
mod lenient;
mod masks;
mod messages;
mod plain_ascii;
mod producers;
mod requests;
mod short_texts;
mod spellings;

use common::json::{compile, replay};
use maskwright::{GrammarOptions, KeyOrder};

fn any_order() -> GrammarOptions {
    GrammarOptions::new().key_order(KeyOrder::Any)
}

/// Checks that each text is accepted, except that one with `|` is refused at exactly the next byte,
/// or cannot end if that is the last character.
#[track_caller]
fn check_with(schema: &str, options: &GrammarOptions, texts: &[&str]) {
    let compiled = compile(schema, options);
    for text in texts {
        let expected = text.find('|').map_or((text.len(), true), |at| (at, false));
        assert_eq!(replay(&compiled, &text.replacen('|', "", 1)), expected, "{text}");
    }
}

#[track_caller]
fn check(schema: &str, texts: &[&str]) {
    check_with(schema, &GrammarOptions::new(), texts);
}
