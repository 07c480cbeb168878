//! Regexes over a few characters.

use crate::Choices;

/// What the regexes tell apart: cases, a digit, line ends, and each length in UTF-8.
pub const CHARS: [char; 14] =
    ['a', 'b', 'A', 'k', '1', '_', ' ', '\n', '\r', '"', 'é', 'É', '\u{212A}', '😀'];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Ecma,
    Rust,
    /// Rust's without assertions.
    Lark,
}

pub fn regex(choices: &mut Choices, dialect: Dialect, depth: u32) -> String {
    const ATOMS: [&str; 22] = [
        "a",
        "b",
        "a",
        "b",
        "ab",
        "k",
        "1",
        " ",
        "\"",
        "é",
        "😀",
        r"\n",
        ".",
        r"\d",
        r"\s",
        r"\S",
        "[ab]",
        "[^a]",
        "[a-é]",
        r"[^\x00-\x7F]",
        "[A-Z_]",
        "",
    ];
    const COUNTS: [&str; 10] =
        ["*", "+", "?", "*", "{2}", "{0,2}", "{2,}", "{1,3}", "+?", "{0,20}"];
    let inner = |choices: &mut Choices| regex(choices, dialect, depth - 1);
    match choices.byte() % if depth == 0 { 4 } else { 14 } {
        2 if dialect == Dialect::Ecma => {
            choices.one_of(&["^", "$", r"\b", r"\B", r"\w", r"\W", "[^]", r"[\W1]"]).into()
        }
        // Unicode's words would make large automata.
        2 if dialect == Dialect::Rust => choices
            .one_of(&["^", "$", r"(?-u:\b)", r"(?-u:\b{start})", "(?mR:$)", "(?mR:^)"])
            .into(),
        0..4 => choices.one_of(&ATOMS).into(),
        4..7 => choices.several(2, 3, inner).concat(),
        7 | 8 => format!("(?:{})", choices.several(2, 3, inner).join("|")),
        9 => format!("(?{}:{})", choices.one_of(&["i", "m", "s"]), inner(choices)),
        10 | 11 if dialect == Dialect::Ecma => {
            format!("(?{}{})", choices.one_of(&["=", "!", "<=", "<!"]), inner(choices))
        }
        _ => format!("(?:{}){}", inner(choices), choices.one_of(&COUNTS)),
    }
}
