//! Leads a JSON text out of a string or an array in which the model repeats itself.
//!
//! A *loop* is a run of the latest tokens in which one *cycle* comes again and again. Its *exit* is
//! the text that closes the string or the array. While an exit is under way, masks keep only the
//! tokens that agree with it, and after it the model is free again.
//!
//! | The loop | Its exit |
//! | --- | --- |
//! | `"so so so so` | The shortest text that ends the string, which is mostly `"` |
//! | `["a", "a", "a` | The loop's own text up to its next comma, and then `]` |
//! | `[[[[` | The shortest text that ends the whole value |
//!
//! An exit depends on the accepted tokens alone, so rollbacks and forks see the same masks.

use crate::engine::completion::Completion;
use crate::engine::progress::Progress;
use crate::engine::shortcuts::Within;
use crate::support::work;
use crate::vocab::{TokenId, bits};

/// A loop has at least this many tokens, and this many cycles.
const LEAST_TOKENS: usize = 48;
const LEAST_CYCLES: usize = 4;
const LONGEST_CYCLE: usize = 64;
const LONGEST_EXIT: usize = 4096;

#[derive(Clone)]
struct Exit {
    /// The position of its first token.
    start: usize,
    text: Vec<u8>,
}

/// The exits of one output.
#[derive(Clone, Default)]
pub(super) struct RepetitionGuard {
    exits: Vec<Exit>,
}

impl RepetitionGuard {
    /// What is left of the exit that is under way or begins here.
    pub fn exit(&mut self, progress: &mut Progress) -> Option<Vec<u8>> {
        if let Some(rest) = self.rest_at(progress, progress.position()) {
            return Some(rest.into());
        }
        let cycle = cycle_of(progress.tokens()).filter(|_| !progress.is_finished())?.to_vec();
        let text = work::look_ahead(|| exit_from(&cycle, progress))?;
        self.exits.push(Exit { start: progress.position(), text: text.clone() });
        Some(text)
    }

    fn rest_at(&self, progress: &Progress, position: usize) -> Option<&[u8]> {
        let exit = self.exits.iter().rfind(|exit| exit.start <= position)?;
        let mut written = progress.tokens()[exit.start..position].iter();
        let rest = written
            .try_fold(&exit.text[..], |rest, &it| rest.strip_prefix(progress.vocabulary.text(it)?));
        rest.filter(|rest| !rest.is_empty())
    }

    /// Whether the token at `position` was a part of an exit.
    #[cfg(feature = "generate")]
    pub fn has_led(&self, progress: &Progress, position: usize) -> bool {
        self.rest_at(progress, position).is_some()
    }

    /// Whether any token before `position` was.
    pub fn has_acted(&self, position: usize) -> bool {
        self.exits.first().is_some_and(|exit| exit.start < position)
    }

    /// Follows a rollback to `position`.
    pub fn truncate(&mut self, position: usize) {
        self.exits.truncate(self.exits.partition_point(|exit| exit.start <= position));
    }
}

/// Keeps the tokens that agree with `exit`, unless bans or a budget have left none of them.
pub(super) fn narrow(mask: &mut [u32], exit: &[u8], progress: &Progress) {
    let (trie, mut kept) = (progress.vocabulary.trie(), Vec::new());
    for end in 1..=exit.len() {
        let Some(node) = trie.find(&exit[..end]) else { break };
        let tokens = if end == exit.len() { trie.subtree(node) } else { trie.own(node) };
        kept.extend(trie.tokens(tokens).iter().filter(|&&token| bits::get(mask, token)));
    }
    if !kept.is_empty() {
        mask.fill(0);
        bits::set_all(mask, &kept);
    }
}

/// The shortest cycle of the loop that `tokens` end in. It begins with the token that is due next.
fn cycle_of(tokens: &[TokenId]) -> Option<&[TokenId]> {
    let length = (1..=LONGEST_CYCLE).find(|&length| {
        let start = tokens.len().checked_sub(LEAST_TOKENS.max(LEAST_CYCLES * length));
        start.is_some_and(|start| tokens[start + length..] == tokens[start..tokens.len() - length])
    })?;
    Some(&tokens[tokens.len() - length..])
}

/// The bytes of `text` that close a string or stand outside one, with their offsets.
fn structure(text: &[u8], mut in_string: bool) -> impl Iterator<Item = (usize, u8)> {
    let mut is_escaped = false;
    text.iter().copied().enumerate().filter(move |&(_, byte)| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !in_string
    })
}

/// `None` if this is not the point of the cycle at which to leave, or the grammar needs more items.
fn exit_from(cycle: &[TokenId], progress: &mut Progress) -> Option<Vec<u8>> {
    let Progress { recognizer, vocabulary, state, .. } = progress;
    let in_string = match recognizer.shortcuts()?.place(*state)?.within {
        Within::Character => return None,
        within => within == Within::String,
    };
    let texts = cycle.iter().map(|&token| vocabulary.text(token)).collect::<Option<Vec<_>>>()?;
    let (text, mut depth, mut commas) = (texts.concat(), 0, Vec::new());
    for (offset, byte) in structure(&text, in_string) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' => commas.push((depth, offset)),
            _ => {}
        }
    }
    if depth > 0 || (in_string && structure(&text, true).next().is_none()) {
        let mut completion = Completion::new(LONGEST_EXIT);
        recognizer.complete(*state, &mut completion).then_some(())?;
        if depth == 0 {
            let (quote, _) = structure(&completion.text, true).next()?;
            completion.text.truncate(quote + 1);
        }
        return Some(completion.text);
    }
    // The outermost comma is the one between the repeated items.
    let (_, comma) = commas.into_iter().min().filter(|_| depth == 0)?;
    let exit = [texts[0].get(..=comma)?.strip_suffix(b",")?, b"]"].concat();
    exit.iter().try_fold(*state, |at, &byte| recognizer.step(at, byte))?;
    Some(exit)
}
