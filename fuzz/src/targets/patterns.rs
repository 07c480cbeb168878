//! `pattern` against `regress`, and regex grammars against `regex`.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Result};
use serde_json::json;

use crate::Choices;
use crate::generate::options::limits;
use crate::generate::patterns::{CHARS, Dialect, regex};
use crate::generate::vocabularies::{FIRST_BYTE, FIXED};
use crate::notes::note;
use crate::walks::{explore, unless_refused};

/// `regress` backtracks, so it is given only short texts.
const LONGEST: usize = 6;

/// An input that begins with `/` is the text of a pattern. Any other makes choices.
pub fn patterns(input: &[u8], choices: &mut Choices) -> Result<()> {
    if let Some(pattern) = input.strip_prefix(b"/") {
        choices.skip_bytes();
        return ecma(&String::from_utf8_lossy(pattern), choices);
    }
    match choices.one_of(&[Dialect::Ecma, Dialect::Ecma, Dialect::Rust]) {
        Dialect::Ecma => {
            let (start, end) = choices.one_of(&[("^", "$"), ("^", "$"), ("^", ""), ("", "")]);
            ecma(&[start, &regex(choices, Dialect::Ecma, 3), end].concat(), choices)
        }
        dialect => rust(&regex(choices, dialect, 3), choices),
    }
}

fn ecma(pattern: &str, choices: &mut Choices) -> Result<()> {
    note(format_args!("pattern: {pattern:?}"));
    let schema = json!({"type": "string", "pattern": pattern, "maxLength": LONGEST});
    let options = GrammarOptions::new().limits(limits());
    let grammar = Grammar::from_json_schema_with(&schema.to_string(), &options);
    let Some(theirs) = reference(pattern) else {
        return explore(grammar, choices).map(drop);
    };
    let matches = |text: &str| theirs.find(text).is_some();
    let texts = texts(pattern, choices);
    let expected = texts.iter().map(|text| (json!(text).to_string(), matches(text)));
    for text in compare(grammar, expected, choices)? {
        let text: String = serde_json::from_slice(&text).unwrap();
        assert!(matches(&text), "{text:?} is written, but does not match");
    }
    Ok(())
}

/// Nothing where `regress` cannot judge.
fn reference(pattern: &str) -> Option<regress::Regex> {
    let repeats = |atom| {
        let after = pattern.split(atom).skip(1);
        after.filter(|rest| rest.starts_with(['*', '+', '?', '{'])).count()
    };
    // It repeats a word boundary, which ECMA-262 forbids.
    let repeats_boundary = repeats(r"\b") + repeats(r"\B") > 0;
    // It takes minutes to backtrack through three nested repeats of what may be empty, and never
    // ends if two hold a word boundary.
    let has_boundary = pattern.contains(r"\b") || pattern.contains(r"\B");
    let is_slow = repeats(")") + usize::from(has_boundary) > 2;
    // After a leading surrogate it drops a `\u` that does not begin a trailing one.
    let lower = pattern.to_ascii_lowercase();
    let drops_escape = lower.match_indices(r"\ud").any(|(at, _)| match &lower.as_bytes()[at + 3..] {
        [b'8' | b'9' | b'a' | b'b', _, _, b'\\', b'u', next @ ..] => {
            !matches!(next, [b'd', b'c'..=b'f', x, y, ..] if x.is_ascii_hexdigit() && y.is_ascii_hexdigit())
        }
        _ => false,
    });
    // Under `(?i:`, its `\W` keeps the Kelvin sign and the long s, which then count as word characters.
    let keeps_folded = pattern.contains(r"\W") && pattern.split("(?").skip(1).any(has_case_flag);
    if repeats_boundary || is_slow || drops_escape || keeps_folded {
        return None;
    }
    // The flag reads by code point, but also forbids the spellings of Annex B.
    regress::Regex::with_flags(pattern, "u").ok()
}

fn has_case_flag(group: &str) -> bool {
    group.trim_start_matches(['m', 's']).starts_with('i')
}

fn rust(pattern: &str, choices: &mut Choices) -> Result<()> {
    note(format_args!("regex: {pattern:?}"));
    let grammar = Grammar::from_regex_with(pattern, &GrammarOptions::new().limits(limits()));
    let whole = format!("^(?:{})$", pattern.replace(r"\d", "[0-9]"));
    let Ok(theirs) = regex::RegexBuilder::new(&whole).size_limit(1 << 18).build() else {
        return unless_refused(grammar).map(drop);
    };
    let texts = texts(pattern, choices);
    let expected = texts.iter().map(|text| (text.clone(), theirs.is_match(text)));
    for text in compare(grammar, expected, choices)? {
        let text = String::from_utf8(text).unwrap();
        assert!(theirs.is_match(&text), "{text:?} is written, but does not match");
    }
    Ok(())
}

/// Each is over a few characters, so that some match.
fn texts(pattern: &str, choices: &mut Choices) -> Vec<String> {
    let chars = Vec::from_iter(CHARS.into_iter().chain(pattern.chars()));
    let text = |choices: &mut Choices| {
        let few =
            ['a', 'b', choices.one_of(&chars), choices.one_of(&CHARS), choices.one_of(&CHARS)];
        let longest = choices.one_of(&[1, 2, 3, LONGEST]);
        String::from_iter(choices.several(0, longest, |choices| choices.one_of(&few)))
    };
    choices.several(60, 60, text)
}

/// Checks the verdict on each text, and returns the texts of some walks.
fn compare(
    grammar: Result<Grammar>,
    mut expected: impl Iterator<Item = (String, bool)>,
    choices: &mut Choices,
) -> Result<Vec<Vec<u8>>> {
    let grammar = match grammar {
        Err(error) if error.kind() == ErrorKind::Unsatisfiable => {
            assert_eq!(expected.find(|(_, matches)| *matches), None, "{error}");
            return Ok(Vec::new());
        }
        // A backreference, or a property that the tables of `regex-syntax` lack.
        Err(error)
            if error.kind() == ErrorKind::Unsupported || error.cause().contains("property") =>
        {
            return Ok(Vec::new());
        }
        grammar => grammar?,
    };
    let mut matcher = grammar.compile(&FIXED)?.matcher();
    for (text, matches) in expected {
        let tokens = text.bytes().map(|byte| FIRST_BYTE + u32::from(byte));
        let tokens = Vec::from_iter(tokens.chain([0]));
        assert_eq!(matcher.count_allowed(&tokens)? == tokens.len(), matches, "{text:?}");
    }
    explore(Ok(grammar), choices)
}
