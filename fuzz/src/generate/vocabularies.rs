//! Small vocabularies whose tokens cross a grammar's boundaries.

use std::sync::LazyLock;

use maskwright::{Grammar, Result, Token, TokenId, Vocabulary};
use rand::RngExt;

use crate::Choices;
use crate::common::json::crossing_tokens;
use crate::common::reference::pick;
use crate::notes::note;

/// `<eos>` and `<|call|>` end the text.
const CONTROLS: [&str; 6] = ["<eos>", "<|call|>", "<c>", "<|channel|>", "<|message|>", "<|end|>"];
/// The id of the byte 0 in [`FIXED`].
pub const FIRST_BYTE: TokenId = CONTROLS.len() as TokenId;
const MARKERS: [&str; 14] = [
    "<t>",
    "</t>",
    "<t>a",
    "a</",
    "<think>",
    "</think>",
    "<tool_call>",
    "</parameter>",
    "<parameter=",
    "\n</",
    "</arg_value>",
    "<|\"|>",
    "</cofl:value>",
    "]<]minimax[>[<",
];

/// The parts of the styles' and the tool formats' markers that real vocabularies have as control tokens.
const CONTROL_MARKERS: [&str; 15] = [
    "<|\"|>",
    "｜DSML｜",
    "]<]minimax[>[",
    "<|open|>",
    "<|sep|>",
    "<|close|>",
    "<arg_key>",
    "</arg_key>",
    "<arg_value>",
    "</arg_value>",
    "</parameter>",
    "</cofl:value>",
    "<tool_call>",
    "</tool_call>",
    "</think>",
];

/// Every byte, tokens that cross JSON's boundaries, markers, and control tokens.
pub static FIXED: LazyLock<Vocabulary> = LazyLock::new(|| {
    let json = crossing_tokens();
    let words = (257..json.size() as TokenId).filter_map(|token| json.text(token));
    let words = words.chain(MARKERS.map(str::as_bytes)).map(<[u8]>::to_vec);
    with_controls((0..=255).map(|byte| vec![byte]).chain(words), Some(&[]), 0)
});

/// The control tokens come first, so that a grammar can name them by id. `markers` are more of
/// them. With `None`, only the two ends are control tokens: a tag's free text would take the others,
/// and a reference that reads bytes cannot follow that.
fn with_controls(
    texts: impl Iterator<Item = Vec<u8>>,
    markers: Option<&[&str]>,
    unused: usize,
) -> Vocabulary {
    let mut controls = CONTROLS.map(|name| Token::Control(name.into()));
    if markers.is_none() {
        controls[2..].fill(Token::Unused);
    }
    let unused = std::iter::repeat_n(Token::Unused, unused);
    let markers = markers.into_iter().flatten().map(|&name| Token::Control(name.into()));
    let tokens = controls.into_iter().chain(texts.map(Token::Text)).chain(unused).chain(markers);
    Vocabulary::new(tokens, &[0, 1]).unwrap()
}

/// Pieces of the grammar's own texts, some of them damaged or joined, and single bytes: all, or only
/// those of the texts. If the caller `names_tokens`, markers may be control tokens.
pub fn pieces(grammar: &Grammar, names_tokens: bool, choices: &mut Choices) -> Result<Vocabulary> {
    let (mut matcher, mut text) = (grammar.compile(&FIXED)?.matcher(), b" a\"".to_vec());
    for _ in 0..30 {
        let token = pick(&Vec::from_iter(matcher.mask()?.allowed()), &FIXED, choices);
        assert!(matcher.accept_token(token)?);
        text.extend(FIXED.text(token).unwrap_or_default());
        let forced = matcher.forced_tokens()?;
        for &token in forced.iter().take(30) {
            assert!(matcher.accept_token(token)?);
            text.extend(FIXED.text(token).unwrap_or_default());
        }
        if matcher.is_finished() {
            matcher.reset();
        }
    }
    let piece = |choices: &mut Choices| {
        let rest = &text[choices.random_range(0..text.len())..];
        rest[..rest.len().min(choices.one_of(&[2, 2, 3, 3, 4, 6, 9, 16, 40]))].to_vec()
    };
    let words = choices.several(8, 80, |choices| match choices.random_range(0..8) {
        0 => [piece(choices), piece(choices)].concat(),
        1 => [piece(choices), vec![choices.byte()]].concat(),
        2 => [b" ".to_vec(), piece(choices)].concat(),
        _ => piece(choices),
    });
    let (has_every_byte, unused) = (choices.one_in(2), choices.one_of(&[0, 0, 700]));
    let bytes = (0..=255).filter(|byte| has_every_byte || text.contains(byte));
    let markers = if names_tokens && choices.one_in(2) { &CONTROL_MARKERS[..] } else { &[] };
    let texts = bytes.map(|byte| vec![byte]).chain(words.clone());
    let vocabulary = with_controls(texts, names_tokens.then_some(markers), unused);
    let words = Vec::from_iter(words.iter().map(|word| format!("b\"{}\"", word.escape_ascii())));
    let first = vocabulary.size() - markers.len() - unused - words.len();
    note(format_args!("control markers {markers:?}"));
    note(format_args!("every byte {has_every_byte}, from {first}: {}", words.join(", ")));
    Ok(vocabulary)
}
