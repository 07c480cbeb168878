//! Lark grammars with what GBNF lacks: terminals, schemas, `%ignore`, lazy rules and tokens.

use rand::RngExt;

use super::patterns::{Dialect, regex};
use crate::Choices;
use crate::common::schemas::Maker;

/// With `names_tokens`, the grammar may name tokens and count them.
pub fn lark(choices: &mut Choices, names_tokens: bool) -> String {
    let mut rule = || expression(choices, names_tokens, 2);
    let mut text = format!("start: {}\nmore: \"b\" | {}\n", rule(), rule());
    text += &format!("A: {}\n", terminal(choices));
    text += &match choices.random_range(0..4) {
        0 => format!("B: A & {}\n", terminal(choices)),
        1 => "B: /[ab ]*/ & ~A\n".into(),
        _ => format!("B: {}\n", terminal(choices)),
    };
    let attributes = ["[lazy]", "[suffix=\"ab\"]", "[max_tokens=3]"];
    let attribute = choices.one_of(&attributes[..2 + usize::from(names_tokens)]);
    let body = choices.one_of(&["/(?s:.*)/", "/[abé]*/"]);
    let end = if attribute == "[lazy]" { " \"b\"" } else { "" };
    text += &format!("free{attribute}: {body}{end}\n");
    let once = "%ignore /[ ]{1,2}/\n%llguidance {\"ignore_once\": true}";
    text + choices.one_of(&["", "", "%ignore \" \"", "%ignore /a?\\n+/", once])
}

fn terminal(choices: &mut Choices) -> String {
    format!("/(?:{})/", regex(choices, Dialect::Lark, 2).replace("+?", "+"))
}

fn expression(choices: &mut Choices, names_tokens: bool, depth: u32) -> String {
    let inner = |choices: &mut Choices| expression(choices, names_tokens, depth - 1);
    match choices.random_range(if depth == 0 { 0..7 } else { 4..14 }) {
        0 | 1 => choices.one_of(&["\"a\"", "\"ab\"i", "\"é\"", "\",\"", "\"1\"", "\"}\""]).into(),
        2 | 3 => choices.one_of(&["A", "B", "more", "more", "start", "free"]).into(),
        4 if names_tokens => choices.one_of(&["<c>", "<eos>", "<[^0]>", "<[*]>", "<[3-9]>"]).into(),
        4 | 5 => choices.one_of(&["A", "B", "free"]).into(),
        6 => format!("%json {}", object_schema(choices)),
        7..10 => format!("({})", choices.several(2, 3, inner).join(" ")),
        10 | 11 => format!("({})", choices.several(2, 3, inner).join(" | ")),
        _ => format!("({}){}", inner(choices), choices.one_of(&["*", "+", "?", "~2", "~1..20"])),
    }
}

fn object_schema(choices: &mut Choices) -> String {
    let schema = Maker::new(choices).root(1);
    if schema.is_object() { schema.to_string() } else { "{}".into() }
}
