//! A vocabulary's tokens in groups that do the same to a JSON text, so that a budget judges one of each.
//!
//! A token has a *structure*, and may then *stay* in a string or a number that the structure has begun.
//! Tokens are in one group if their structure is the same apart from whitespace. A token that closes a
//! string is grouped by what follows its quote.
//!
//! | Read from | One group | It stays in |
//! | --- | --- | --- |
//! | Outside a string | `},` and ` },\n` | Nothing |
//! | Outside a string | ` "/` and `"$` | A string, from its quote on |
//! | Outside a string | `10` and `199` | A number, from its first digit on |
//! | Inside a string | `.",` and `)",\n` | Nothing |

use rustc_hash::FxHashMap;

use crate::automata::regular::{Fed, Partial, is_plain};
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;
use crate::vocab::{LevelTrie, TokenId, TokenSet, Vocabulary, bits};

pub(crate) const PUNCTUATION: ByteSet = ByteSet::of(b"\"{}[],:");
/// The most bytes that finish a half-written character: the rest of an escaped surrogate pair.
pub(crate) const ESCAPE_BYTES: usize = 11;
const CONTINUATION_BYTES: usize = 3;

pub(crate) type GroupId = u16;
const NO_GROUP: GroupId = GroupId::MAX;

pub(crate) struct TokenGroups {
    /// Each token's group when it is read from outside a string, and from inside one.
    groups: [Vec<GroupId>; 2],
    /// The tokens that stay inside a string, each kind after the most bytes that finish its last
    /// character.
    pub staying: [(usize, Vec<u32>); 3],
    /// The tokens that stay inside a string even if they begin in the middle of a character.
    pub without_quote: Vec<u32>,
    /// The tokens of whole characters that a string holds without escapes.
    pub plain: Vec<u32>,
    /// Those of each number of characters.
    pub plain_by_chars: Vec<TokenSet>,
    /// The same tokens, with their bytes as labels.
    pub plain_trie: LevelTrie,
}

/// How a token ends if it stays in a string or a number.
#[derive(Clone, Copy)]
pub(crate) struct Stay {
    /// The length of its structure.
    pub start: usize,
    /// The most bytes that finish its last character.
    pub unfinished: usize,
}

enum StringEnd {
    /// The length up to and with the closing quote.
    Closed(usize),
    /// The most bytes that finish the last character.
    Open(usize),
}

/// `None` if no string can go on with `text`.
fn read_string(text: &[u8]) -> Option<StringEnd> {
    let mut partial = Partial::NONE;
    for (at, &byte) in text.iter().enumerate() {
        match std::mem::take(&mut partial).feed_json(byte) {
            Fed::Char(..) => {}
            Fed::Pending(next) => partial = next,
            Fed::Close => return Some(StringEnd::Closed(at + 1)),
            Fed::Invalid => return None,
        }
    }
    Some(StringEnd::Open(match partial {
        Partial::NONE => 0,
        _ if partial.is_escape() => ESCAPE_BYTES,
        _ => CONTINUATION_BYTES,
    }))
}

/// Reads `text` from the offset `at`, which is outside a string, and gives its structure to `visit`
/// piece by piece. The outer `None` means that no JSON text holds it.
fn read_outside(text: &[u8], mut at: usize, mut visit: impl FnMut(&[u8])) -> Option<Option<Stay>> {
    while let Some(&byte) = text.get(at) {
        let (start, rest) = (at, &text[at + 1..]);
        at += 1;
        let unfinished = match byte {
            b'"' => match read_string(rest)? {
                StringEnd::Closed(length) => {
                    at += length;
                    None
                }
                StringEnd::Open(unfinished) => Some(unfinished).filter(|_| !rest.is_empty()),
            },
            b'0'..=b'9' if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit) => Some(0),
            _ if SPACES.contains(byte) => continue,
            _ if PUNCTUATION.contains(byte) || super::json::WORD_BYTES.contains(byte) => None,
            _ => return None,
        };
        visit(&text[start..at]);
        if let Some(unfinished) = unfinished {
            return Some(Some(Stay { start: at, unfinished }));
        }
    }
    Some(None)
}

/// Where a token that has a group stays, if it does.
pub(crate) fn stay_of(text: &[u8], in_string: bool) -> Option<Stay> {
    let start = match in_string.then(|| read_string(text)).flatten() {
        Some(StringEnd::Closed(length)) => length,
        _ => 0,
    };
    read_outside(text, start, |_| {})?
}

impl TokenGroups {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let empty = || vec![0; vocabulary.mask_words()];
        let mut groups = [(); 2].map(|()| vec![NO_GROUP; vocabulary.size()]);
        let mut staying = [0, CONTINUATION_BYTES, ESCAPE_BYTES].map(|bytes| (bytes, empty()));
        let (mut without_quote, mut plain, mut by_chars) = (empty(), empty(), Vec::new());
        let (mut ids, mut key) = (FxHashMap::<Vec<u8>, GroupId>::default(), Vec::new());
        let mut group_of = |text: &[u8], start: usize| {
            // A token with nothing before its closing quote can end a constant, which the others cannot.
            key.clear();
            key.push(start.min(2) as u8);
            let stay = read_outside(text, start, |piece| key.extend_from_slice(piece))?;
            key.push(stay.map_or(u8::MAX, |stay| stay.unfinished as u8));
            let next = GroupId::try_from(ids.len()).ok()?;
            Some(*ids.entry(key.clone()).or_insert(next))
        };
        for (token, text) in vocabulary.texts() {
            groups[0][token as usize] = group_of(text, 0).unwrap_or(NO_GROUP);
            bits::set_if(&mut without_quote, token, !text.contains(&b'"'));
            let chars = str::from_utf8(text).ok().filter(|text| text.bytes().all(is_plain));
            if let Some(chars) = chars.map(|text| text.chars().count()) {
                by_chars.resize(by_chars.len().max(chars), Vec::new());
                by_chars[chars - 1].push(token);
                bits::set(&mut plain, token);
                continue;
            }
            match read_string(text) {
                Some(StringEnd::Closed(length)) => {
                    groups[1][token as usize] = group_of(text, length).unwrap_or(NO_GROUP);
                }
                Some(StringEnd::Open(unfinished)) => {
                    for (bytes, tokens) in &mut staying {
                        bits::set_if(tokens, token, *bytes == unfinished);
                    }
                }
                None => {}
            }
        }
        bits::unite(&mut staying[0].1, &plain);
        let by_chars = by_chars.iter().map(|tokens| TokenSet::new(tokens, vocabulary.size()));
        let sorted = vocabulary.trie().order().iter().filter(|&&token| bits::get(&plain, token));
        let labels = |token| vocabulary.text(token).unwrap_or_default().iter().map(|&it| it.into());
        let plain_trie = LevelTrie::new(sorted.map(|&token| (token, labels(token))));
        let plain_by_chars = by_chars.collect();
        TokenGroups { groups, staying, without_quote, plain, plain_by_chars, plain_trie }
    }

    #[inline]
    pub fn group(&self, token: TokenId, in_string: bool) -> Option<GroupId> {
        Some(self.groups[usize::from(in_string)][token as usize]).filter(|&id| id != NO_GROUP)
    }
}
