//! A vocabulary's tokens sorted by what they do to a JSON text, whatever the schema.
//!
//! A token's *skeleton* is its bytes with each run of whitespace between JSON tokens squeezed to one
//! space. Even that is left out where it cannot matter, which is after an opening bracket, a comma or
//! a colon, and between a value and more of the token. Hundreds of tokens share a skeleton, so a trie
//! of skeletons is small.
//!
//! A token that opens a string is listed again below [`WIDE_QUOTE`]. If it also closes that string and
//! opens no other, it is there twice: below [`SPELLED`] as it is, and below [`EMPTIED`] without the
//! string's content. So `"+",` and `"-",` share one path where any string will do.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::presets::Preset;
use crate::automata::regular::{Fed, Partial};
use crate::engine::json::spelling::WORD_BYTES;
use crate::engine::json::values::Reach;
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;
use crate::vocab::{TokenId, Trie, Vocabulary};

/// Stands for the quote that opens a string in which any text is allowed. Below it, the tokens that
/// stay in the string are not spelled out. No valid token has this byte.
pub(super) const WIDE_QUOTE: u8 = 0xff;
/// The last two children of a [`WIDE_QUOTE`], if it has them. They stand for no byte.
pub(super) const SPELLED: u8 = 0xfe;
pub(super) const EMPTIED: u8 = 0xfd;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum TrieKind {
    /// The skeletons of the tokens that can start outside a string.
    Outside,
    /// The same without leading whitespace, for the places where that is allowed and ends no word.
    Unspaced,
    /// For the tokens that close a string, the skeleton of what follows the quote.
    Tails,
    /// The skeletons of the tokens that close a string.
    Closers,
    /// The bytes of the tokens that hold a quote.
    Quoted,
    /// The bytes of all tokens.
    All,
}

/// What a token holds before the quote that closes its string.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Content {
    pub(super) decoded: String,
    /// Whether it writes some printable ASCII as `\uXXXX`.
    pub(super) hides_ascii: bool,
}

pub(crate) struct Skeletons {
    tries: [Trie; 5],
    /// For each node of the first two tries, the height of its subtree if that holds only digits.
    pub(super) digit_heights: [Vec<Option<u8>>; 2],
    /// In ascending order.
    pub(super) contents: Vec<Content>,
    /// The length of each of `contents`, in characters.
    pub(super) content_lengths: Vec<u64>,
    /// For each position of [`TrieKind::Tails`], its token's index in `contents`.
    pub(super) content_at: Vec<u32>,
    pub(super) longest_content: u64,
    /// The most characters that are left out below a [`WIDE_QUOTE`].
    pub(super) longest_stay: u64,
    /// The first bytes of the decoded contents that are left out below [`EMPTIED`].
    pub(super) emptied_firsts: ByteSet,
    /// The tokens of [`TrieKind::Outside`] that start with whitespace, by falling length of that run.
    pub(super) leading_runs: Vec<(u16, TokenId)>,
    pub(super) reach: Reach,
    /// For each of the first two tries.
    pub(super) before_digits: [Preset; 2],
    pub(super) before_any_string: Preset,
    pub(super) in_any_string: Preset,
}

/// The skeletons for each longest run of whitespace in use.
#[derive(Default)]
struct ByRun(Mutex<Vec<(u16, Arc<Skeletons>)>>);

/// Keys for a trie.
#[derive(Default)]
struct Keys(Vec<(Vec<u8>, TokenId)>);

impl Keys {
    /// Adds the skeleton from its byte `from` on, after `before`.
    fn add(&mut self, before: &[u8], skeleton: &Skeleton, from: usize, token: TokenId) {
        let bytes = &skeleton.bytes;
        self.0.push(([before, &bytes[from..]].concat(), token));
        let Some(quote) = skeleton.first_quote else { return };
        let mut add = |mark: &[u8], rest: &[u8]| {
            self.0.push(([before, &bytes[from..quote], &[WIDE_QUOTE], mark, rest].concat(), token));
        };
        match skeleton.only_content() {
            _ if skeleton.stays => add(&[], &[]),
            None => add(&[], &bytes[quote + 1..]),
            Some(content) => {
                add(&[SPELLED], &bytes[quote + 1..]);
                add(&[EMPTIED], &bytes[quote + 1 + content.len()..]);
            }
        }
    }

    fn trie(&self) -> Trie {
        Trie::new(self.0.iter().map(|(key, token)| (key.as_slice(), *token)).collect())
    }
}

impl Skeletons {
    /// With a `longest_run` of 0, whitespace is matched as it is.
    pub fn of(vocabulary: &Vocabulary, longest_run: u16) -> Arc<Self> {
        const KEPT: usize = 8;
        let by_run = vocabulary.table(|_| ByRun::default());
        if let Some((_, known)) = by_run.0.lock().iter().find(|(run, _)| *run == longest_run) {
            return known.clone();
        }
        let skeletons = Arc::new(Skeletons::new(vocabulary, longest_run));
        let mut kept = by_run.0.lock();
        kept.insert(0, (longest_run, skeletons.clone()));
        kept.truncate(KEPT);
        skeletons
    }

    fn new(vocabulary: &Vocabulary, longest_run: u16) -> Self {
        let [mut outside, mut unspaced, mut tails, mut closers] = <[Keys; 4]>::default();
        let (mut quoted, mut leading_runs, mut content_of) =
            (Vec::new(), Vec::new(), HashMap::new());
        let (mut reach, mut longest_stay, mut emptied_firsts) =
            (Reach::default(), 0, ByteSet::EMPTY);
        let mut skeleton = Skeleton::default();
        for (token, text) in vocabulary.texts() {
            reach.chars = reach.chars.max(text.len() as u32);
            let mut measure = |skeleton: &Skeleton| {
                reach.closing_brackets = reach.closing_brackets.max(skeleton.closing_brackets);
                reach.commas = reach.commas.max(skeleton.commas);
                reach.digits = reach.digits.max(skeleton.digits);
                longest_stay = longest_stay.max(if skeleton.stays { skeleton.chars } else { 0 });
                if let Some(content @ &[first, ..]) = skeleton.only_content() {
                    longest_stay = longest_stay.max(content.len() as u64);
                    let escaped = b"\"\\/\x08\x0c\n\r\t";
                    emptied_firsts |=
                        ByteSet::of(if first == b'\\' { escaped } else { &content[..1] });
                }
            };
            if skeleton.read(text, longest_run, false).is_some() {
                measure(&skeleton);
                let leading = text.iter().take_while(|&&byte| SPACES.contains(byte)).count();
                outside.add(&[], &skeleton, 0, token);
                if longest_run > 0 {
                    unspaced.add(&[], &skeleton, leading.min(1), token);
                }
                leading_runs
                    .extend((leading > 0 && longest_run > 0).then_some((leading as u16, token)));
            }
            if !text.contains(&b'"') {
                continue;
            }
            quoted.push((text, token));
            // A token that starts inside an escape may close its string at any of its quotes.
            for quote in (0..text.len()).filter(|&at| text[at] == b'"') {
                if skeleton.read(&text[quote + 1..], longest_run, true).is_some() {
                    measure(&skeleton);
                }
            }
            if let Some((content, tail)) = split_at_closing_quote(text)
                && skeleton.read(&text[tail..], longest_run, true).is_some()
            {
                tails.add(&[], &skeleton, 0, token);
                closers.add(&text[..tail], &skeleton, 0, token);
                content_of.insert(token, content);
            }
        }
        leading_runs.sort_unstable_by(|a, b| b.cmp(a));
        let mut contents: Vec<Content> = content_of.values().cloned().collect();
        contents.sort_unstable();
        contents.dedup();
        let content_lengths: Vec<u64> =
            contents.iter().map(|content| content.decoded.chars().count() as u64).collect();
        let [outside, unspaced, tails] = [outside, unspaced, tails].map(|keys| keys.trie());
        let index_of =
            |token| contents.partition_point(|content| *content < content_of[token]) as u32;
        Skeletons {
            before_digits: [(TrieKind::Outside, &outside), (TrieKind::Unspaced, &unspaced)]
                .map(|(table, trie)| Preset::before_digits(vocabulary, table, trie)),
            before_any_string: Preset::before_any_string(vocabulary, &unspaced),
            in_any_string: Preset::in_any_string(vocabulary, &tails),
            digit_heights: [&outside, &unspaced].map(digit_heights),
            content_at: tails.order().iter().map(index_of).collect(),
            longest_content: content_lengths.iter().copied().max().unwrap_or(0),
            content_lengths,
            contents,
            tries: [outside, unspaced, tails, closers.trie(), Trie::new(quoted)],
            longest_stay,
            emptied_firsts,
            leading_runs,
            reach,
        }
    }

    #[inline]
    pub(super) fn trie<'a>(&'a self, table: TrieKind, vocabulary: &'a Vocabulary) -> &'a Trie {
        self.tries.get(table as usize).unwrap_or_else(|| vocabulary.trie())
    }
}

fn digit_heights(trie: &Trie) -> Vec<Option<u8>> {
    let mut heights: Vec<Option<u8>> = vec![None; trie.node_count()];
    for node in (0..trie.node_count() as u32).rev() {
        heights[node as usize] = trie.children(node).try_fold(0, |height: u8, child| {
            let below = heights[child as usize].filter(|_| trie.label(child).is_ascii_digit())?;
            Some(height.max(below.checked_add(1)?))
        });
    }
    heights
}

/// What stands before the closing quote, and where the rest starts.
fn split_at_closing_quote(text: &[u8]) -> Option<(Content, usize)> {
    let (mut content, mut partial) = (Content::default(), Partial::NONE);
    for (at, &byte) in text.iter().enumerate() {
        match std::mem::replace(&mut partial, Partial::NONE).feed_json(byte) {
            Fed::Char(c, spelling) => {
                content.decoded.push(c);
                content.hides_ascii |= spelling.hides_ascii(c);
            }
            Fed::Pending(pending) => partial = pending,
            Fed::Close => return Some((content, at + 1)),
            Fed::Invalid => return None,
        }
    }
    None
}

#[derive(Default)]
struct Skeleton {
    bytes: Vec<u8>,
    /// Where in `bytes` a string first opens.
    first_quote: Option<usize>,
    /// Where that string closes, if no other opens after it.
    only_close: Option<usize>,
    /// Whether the token ends in that string, and how many characters it has begun there.
    stays: bool,
    chars: u64,
    closing_brackets: u32,
    commas: u32,
    digits: u32,
}

impl Skeleton {
    /// What stands between the quotes, if there is just one string, and it is closed and has no `\u`.
    fn only_content(&self) -> Option<&[u8]> {
        let content = &self.bytes[self.first_quote? + 1..self.only_close?];
        (!content.windows(2).any(|pair| pair == br"\u")).then_some(content)
    }

    /// Reads `text` from outside a string; `None` if no JSON text holds it.
    fn read(&mut self, text: &[u8], longest_run: u16, mut after_value: bool) -> Option<()> {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        *self = Skeleton { bytes, ..Skeleton::default() };
        let (mut string, mut run, mut in_word) = (None::<Partial>, 0, false);
        for &byte in text {
            if let Some(partial) = string {
                self.chars += u64::from(partial.is_none());
                string = match partial.feed_json(byte) {
                    Fed::Char(..) => Some(Partial::NONE),
                    Fed::Pending(pending) => Some(pending),
                    Fed::Close => None,
                    Fed::Invalid => return None,
                };
                if string.is_none() && std::mem::take(&mut self.stays) {
                    self.only_close = Some(self.bytes.len());
                }
                self.bytes.push(byte);
                continue;
            }
            let is_word = WORD_BYTES.contains(byte);
            // What can follow a value is allowed only in a container, where whitespace is too.
            if run > 0 && longest_run > 0 && after_value && !SPACES.contains(byte) {
                self.bytes.pop();
            }
            run = if SPACES.contains(byte) { run + 1 } else { 0 };
            match byte {
                _ if run > 0 && longest_run == 0 => {}
                _ if run > u32::from(longest_run) => return None,
                _ if run > 1 => continue,
                _ if run == 1 && !after_value && !self.bytes.is_empty() => continue,
                _ if run == 1 => {}
                b',' | b':' => after_value = false,
                b'}' | b']' => after_value = true,
                _ if is_word && in_word => {}
                _ if after_value => return None,
                b'{' | b'[' => {}
                b'"' => {
                    (self.stays, self.only_close) = (self.first_quote.is_none(), None);
                    self.first_quote.get_or_insert(self.bytes.len());
                    (string, after_value) = (Some(Partial::NONE), true);
                }
                _ if is_word => after_value = true,
                _ => return None,
            }
            in_word = is_word;
            self.closing_brackets += u32::from(matches!(byte, b'}' | b']'));
            self.commas += u32::from(byte == b',');
            self.digits += u32::from(byte.is_ascii_digit());
            self.bytes.push(if run > 0 && longest_run > 0 { b' ' } else { byte });
        }
        Some(())
    }
}
