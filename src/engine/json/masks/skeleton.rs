//! A vocabulary's tokens sorted by what they do to a JSON text, whatever the schema.
//!
//! A token's *skeleton* is its bytes with each run of whitespace between JSON tokens squeezed to one
//! space. Hundreds of tokens share a skeleton, so a trie of skeletons is small.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::presets::Preset;
use crate::automata::regular::{Fed, Partial};
use crate::engine::json::spelling::WORD_BYTES;
use crate::engine::json::values::Reach;
use crate::syntax::layout::SPACES;
use crate::vocab::{TokenId, Trie, Vocabulary};

/// Stands for the quote that opens a string in which any text is allowed. Below it, the tokens that
/// stay in the string are not spelled out. No valid token has this byte.
pub(super) const WIDE_QUOTE: u8 = 0xff;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum TrieKind {
    /// The skeletons of the tokens that can start outside a string.
    Outside,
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
    tries: [Trie; 4],
    /// For each node of [`TrieKind::Outside`], the height of its subtree if that holds only digits.
    pub(super) digit_heights: Vec<Option<u8>>,
    /// In ascending order.
    pub(super) contents: Vec<Content>,
    /// The length of each of `contents`, in characters.
    pub(super) content_lengths: Vec<u64>,
    /// For each position of [`TrieKind::Tails`], its token's index in `contents`.
    pub(super) content_at: Vec<u32>,
    pub(super) longest_content: u64,
    /// The most characters that a token writes into a string that it opens and stays in.
    pub(super) longest_stay: u64,
    /// The tokens of [`TrieKind::Outside`] that start with whitespace, by falling length of that run.
    pub(super) leading_runs: Vec<(u16, TokenId)>,
    pub(super) reach: Reach,
    pub(super) before_digits: Preset,
    pub(super) in_any_string: Preset,
}

/// The skeletons for each longest run of whitespace in use.
#[derive(Default)]
struct ByRun(Mutex<Vec<(u16, Arc<Skeletons>)>>);

/// Keys for a trie.
#[derive(Default)]
struct Keys(Vec<(Vec<u8>, TokenId)>);

impl Keys {
    fn add(&mut self, before: &[u8], skeleton: &Skeleton, token: TokenId) {
        self.0.push(([before, &skeleton.bytes].concat(), token));
        if let Some(quote) = skeleton.first_quote {
            let after = if skeleton.stays { &[] } else { &skeleton.bytes[quote + 1..] };
            self.0.push(([before, &skeleton.bytes[..quote], &[WIDE_QUOTE], after].concat(), token));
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
        let (mut outside, mut tails, mut closers) = <(Keys, Keys, Keys)>::default();
        let (mut quoted, mut leading_runs, mut content_of) =
            (Vec::new(), Vec::new(), HashMap::new());
        let (mut reach, mut longest_stay) = (Reach::default(), 0);
        let mut skeleton = Skeleton::default();
        for (token, text) in vocabulary.texts() {
            reach.chars = reach.chars.max(text.len() as u32);
            let mut measure = |skeleton: &Skeleton| {
                reach.closing_brackets = reach.closing_brackets.max(skeleton.closing_brackets);
                reach.commas = reach.commas.max(skeleton.commas);
                reach.digits = reach.digits.max(skeleton.digits);
                longest_stay = longest_stay.max(if skeleton.stays { skeleton.chars } else { 0 });
            };
            if skeleton.read(text, longest_run, false).is_some() {
                measure(&skeleton);
                outside.add(&[], &skeleton, token);
                let leading = text.iter().take_while(|&&byte| SPACES.contains(byte)).count();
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
                tails.add(&[], &skeleton, token);
                closers.add(&text[..tail], &skeleton, token);
                content_of.insert(token, content);
            }
        }
        leading_runs.sort_unstable_by(|a, b| b.cmp(a));
        let mut contents: Vec<Content> = content_of.values().cloned().collect();
        contents.sort_unstable();
        contents.dedup();
        let content_lengths: Vec<u64> =
            contents.iter().map(|content| content.decoded.chars().count() as u64).collect();
        let (outside, tails) = (outside.trie(), tails.trie());
        let index_of =
            |token| contents.partition_point(|content| *content < content_of[token]) as u32;
        Skeletons {
            before_digits: Preset::before_digits(vocabulary, &outside),
            in_any_string: Preset::in_any_string(vocabulary, &tails),
            digit_heights: digit_heights(&outside),
            content_at: tails.order().iter().map(index_of).collect(),
            longest_content: content_lengths.iter().copied().max().unwrap_or(0),
            content_lengths,
            contents,
            tries: [outside, tails, closers.trie(), Trie::new(quoted)],
            longest_stay,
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
    /// Whether the token ends in that string, and how many characters it has begun there.
    stays: bool,
    chars: u64,
    closing_brackets: u32,
    commas: u32,
    digits: u32,
}

impl Skeleton {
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
                self.stays &= string.is_some();
                self.bytes.push(byte);
                continue;
            }
            let is_word = WORD_BYTES.contains(byte);
            run = if SPACES.contains(byte) { run + 1 } else { 0 };
            match byte {
                _ if run > 0 && longest_run == 0 => {}
                _ if run > u32::from(longest_run) => return None,
                _ if run > 1 => continue,
                _ if run == 1 => {}
                b',' | b':' => after_value = false,
                b'}' | b']' => after_value = true,
                _ if is_word && in_word => {}
                _ if after_value => return None,
                b'{' | b'[' => {}
                b'"' => {
                    self.stays = self.first_quote.is_none();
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
