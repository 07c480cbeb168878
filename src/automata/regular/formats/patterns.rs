//! The `regex` format: a regular subset of ECMA-262's pattern syntax.

use super::{HEX, Recipe};

/// Levels of groups. Each one needs states of its own.
const MAX_NESTING: usize = 4;

pub(super) fn regex() -> Recipe {
    let escape = format!(
        r"\\(?:[dDsSwWfnrtv -/:-@\[-`{{-~]|c[A-Za-z]|x{HEX}{{2}}|u{HEX}{{4}}|[pP]\{{(?:[CMNPSZ]|L[lu]?|Nd)\}})"
    );
    let single = format!(r"[^\\^$*+?()\[\]{{}}|]|{escape}|{}", class(&escape));
    let (anchor, quantifier) = (r"[|^$]|\\[bB]", quantifier());
    let mut pattern = format!("(?:{anchor}|(?:{single}){quantifier})*");
    let flat = pattern.clone();
    for level in 1..=MAX_NESTING {
        let group = format!(r"\((?:\?:)?{pattern}\)");
        // A lookaround takes no quantifier, so its body needs states of its own.
        let look =
            if level == MAX_NESTING { format!(r"|\(\?<?[=!]{flat}\)") } else { String::new() };
        pattern = format!("(?:{anchor}|(?:{single}|{group}){quantifier}{look})*");
    }
    Recipe::between(pattern, "(?s)(?:[^*+?)].*)?")
}

/// An optional quantifier. To check that `{m,n}` has `m <= n`, the automaton must remember `m`. It
/// does so up to 19, and a larger `m` needs an `n` with more digits.
fn quantifier() -> String {
    let mut counts =
        r"(?:0|[1-9]\d{0,3}),?|\d,[1-9]\d{1,3}|1\d,[2-9]\d|[1-9]\d,[1-9]\d{2,3}".to_string();
    for digit in 0..=9 {
        counts += &format!("|{digit},[{digit}-9]|1{digit},1[{digit}-9]");
    }
    format!(r"(?:(?:[*+?]|\{{(?:{counts})\}})\??)?")
}

/// A character class. A range in it must not descend, but comparing any two ends would take a state
/// for each character. So only the ranges that include one of a few pivot characters are allowed.
fn class(escape: &str) -> String {
    let mut ranges = format!(r"\\x00-\\x{HEX}{{2}}|\\x[0-6]{HEX}-\\x[7-9A-Fa-f]{HEX}");
    ranges += &format!(r"|\\u[0-4]{HEX}{{3}}-\\u[5-9A-Fa-f]{HEX}{{3}}");
    for pivot in "!0123456789AZazÀАая一".chars() {
        ranges += &format!(r"|[ -{pivot}&&[^\\\]\-^]]-[{pivot}-\x{{FFFF}}&&[^\\\]\-]]");
    }
    format!(r"\[\^?-?(?:[^\\\]\-]|{escape}|(?:{ranges})-?)*-?\]")
}
