//! The masks of the tokens that stay inside a regular language.
//!
//! They are the widest masks, and the slowest to find. But they depend only on the vocabulary and on one
//! state of an automaton, so they are stored with the vocabulary and serve all grammars.
//!
//! A mask is stored for each state without regard to length. A bound on length is applied as the mask is
//! copied out, so all bounds on one pattern share its masks. The mask of a new state comes from a walk of
//! the token trie if few tokens fit (`reader`), and from the `sieve` if many do.
//!
//! # Invariants
//!
//! - Every state of a [`Language`] can still reach its end. So a token is allowed exactly if all its
//!   characters have a step, and a half-written last one could have.
//! - An automaton is minimal and its fingerprint is its key, so equal patterns share their masks.
//!
//! # Example
//!
//! Take `^[a-z]+-[0-9]{2}$` with `maxLength: 10`, after `ab`. The stored mask has every token that fits
//! the pattern there. There is room for 8 more characters, and no state needs more than 4 to reach the
//! end, as the start does with `a-00`. That is the *reserve*. So the mask is ANDed with that of the tokens
//! of at most 4 characters, which are safe. Those of 5 to 8 are *in doubt*, and are run through the
//! automaton one by one.

mod cache;
mod index;
mod reader;
mod sieve;
mod suffix;
mod sweep;
mod tables;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use self::cache::{Cache, Entry, Key, Position};
pub(crate) use self::reader::TokenReader;
use self::tables::Tables;
use crate::automata::regular::{Encoding, Language, Partial, TextState};
use crate::support::ByteSet;
use crate::vocab::{TokenMask, TokenSet, TokenSlice, TrieRuns, Vocabulary, bits};

/// A trie walk that takes more steps than this is given up for the sieve.
const NARROW_STEPS: usize = 5000;
/// A mask of its own is stored where a bound on length leaves more tokens than this in doubt.
const MOST_IN_DOUBT: usize = 512;
/// If the mask that is added to lacks at most one token in this many, those are tried one by one.
const FEW_MISSING: usize = 512;

/// One vocabulary's masks for regular languages, shared by all grammars and threads.
pub(crate) struct TextMasks {
    tables: [OnceLock<Tables>; 2],
    cache: Cache,
}

/// What becomes of the tokens that a mask already has.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Write {
    Over,
    Add,
}

impl Write {
    #[inline]
    fn tokens(self, mask: &mut [u32], tokens: TokenSlice) {
        match (self, tokens) {
            (Write::Over, TokenSlice::Dense(words)) => return mask.copy_from_slice(words),
            (Write::Over, TokenSlice::Sparse(_)) => mask.fill(0),
            (Write::Add, _) => {}
        }
        tokens.add_to(mask);
    }

    fn both(self, mask: &mut [u32], left: &[u32], right: &[u32]) {
        let pairs = mask.iter_mut().zip(left.iter().zip(right));
        match self {
            Write::Over => pairs.for_each(|(word, (left, right))| *word = left & right),
            Write::Add => pairs.for_each(|(word, (left, right))| *word |= left & right),
        }
    }
}

impl TextMasks {
    /// It comes prepared for JSON strings.
    pub fn of(vocabulary: &Vocabulary) -> Arc<TextMasks> {
        vocabulary.table(|vocabulary| {
            let masks = TextMasks { tables: Default::default(), cache: Cache::default() };
            masks.prepare(vocabulary, Encoding::JsonString);
            masks
        })
    }

    /// Builds the vocabulary's tables for `encoding` now, so that no step waits for them.
    pub fn prepare(&self, vocabulary: &Vocabulary, encoding: Encoding) {
        self.tables(vocabulary, encoding);
    }

    /// Overwrites `mask` with the tokens that can come next in UTF-8 text.
    #[inline]
    pub fn fill_utf8(
        &self,
        vocabulary: &Vocabulary,
        language: &Language,
        (state, partial): (TextState, Partial),
        mask: &mut [u32],
    ) {
        let reader = TokenReader { vocabulary, language, encoding: Encoding::Utf8 };
        self.write(reader, state, partial, Write::Over, mask);
    }

    /// Drops every mask that depends on a particular language.
    pub fn clear(&self) {
        self.cache.clear();
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.cache.set_capacity(bytes);
    }

    /// The bytes of the masks that are stored now.
    pub fn bytes(&self) -> usize {
        self.cache.bytes()
    }

    /// The bytes of all the masks that were ever stored.
    pub fn bytes_built(&self) -> u64 {
        self.cache.bytes_built()
    }

    #[inline]
    fn tables(&self, vocabulary: &Vocabulary, encoding: Encoding) -> &Tables {
        // The two kinds of JSON string differ only in tokens that the tables leave in doubt.
        let encoding = if encoding == Encoding::Utf8 { encoding } else { Encoding::JsonString };
        self.tables[encoding as usize].get_or_init(|| Tables::new(vocabulary, encoding))
    }

    /// Writes the tokens that can come next and do not close the string.
    pub fn write(
        &self,
        reader: TokenReader,
        state: TextState,
        partial: Partial,
        how: Write,
        mask: &mut [u32],
    ) {
        let (language, tables) = (reader.language, self.tables(reader.vocabulary, reader.encoding));
        let room = language.room(state);
        let takes_any_escape = reader.encoding != Encoding::PlainJsonString;
        if partial.is_none() && language.bounds_only_length() && takes_any_escape {
            let (plane, others) = tables.at_most(room);
            how.tokens(mask, TokenSlice::Dense(plane));
            return bits::set_all(mask, others);
        }
        // The alternatives of a union often differ in few tokens, and each would need a mask built.
        if how == Write::Add
            && partial.is_none()
            && let Some(missing) = tables.missing_from(mask, mask.len() * 32 / FEW_MISSING)
        {
            let allowed = missing.into_iter().filter(|&token| reader.allows(state, partial, token));
            return allowed.for_each(|token| bits::set(mask, token));
        }
        if let Some(reserve) = language.reserve(state) {
            let is_allowed = |token| reader.allows(state, partial, token);
            let is_written = self.with_entry(reader, state, partial, None, |entry| {
                let safe = room.saturating_sub(reserve);
                if safe >= entry.longest.into() {
                    how.tokens(mask, entry.tokens.as_slice());
                    return true;
                }
                let in_doubt = tables.between(safe, room);
                match entry.tokens.as_slice() {
                    TokenSlice::Sparse(tokens) => {
                        how.tokens(mask, TokenSlice::Sparse(&[]));
                        let allowed = tokens.iter().filter(|&&token| is_allowed(token));
                        allowed.for_each(|&token| bits::set(mask, token));
                    }
                    TokenSlice::Dense(words)
                        if partial.is_none() && in_doubt.len() <= MOST_IN_DOUBT =>
                    {
                        let (plane, others) = tables.at_most(safe);
                        how.both(mask, words, plane);
                        let is_in = |token: &&u32| bits::get(words, **token);
                        let checked = in_doubt.iter().filter(is_in).filter(|&&t| is_allowed(t));
                        others
                            .iter()
                            .filter(is_in)
                            .chain(checked)
                            .for_each(|&t| bits::set(mask, t));
                    }
                    TokenSlice::Dense(_) => return false,
                }
                true
            });
            if is_written {
                return;
            }
        }
        let state = language.canonical(state, tables.longest_token);
        self.with_entry(reader, state, partial, Some(language.lengths()), |entry| {
            how.tokens(mask, entry.tokens.as_slice())
        });
    }

    /// Reads the entry for a state. Without `lengths`, it is that of the automaton alone.
    #[inline]
    fn with_entry<T>(
        &self,
        reader: TokenReader,
        state: TextState,
        partial: Partial,
        lengths: Option<(u64, u64)>,
        read: impl FnOnce(&Entry) -> T,
    ) -> T {
        let view =
            |state: TextState| if lengths.is_some() { state } else { state.without_length() };
        let has_shape = !partial.is_none() && !reader.encoding.narrows(partial);
        let after = has_shape.then(|| reader.language.step_partial(state, partial));
        let position = match after.flatten() {
            Some(after) => Position::Finishing(partial.shape(), view(after)),
            None => Position::At(view(state), partial),
        };
        let automaton =
            (!reader.language.bounds_only_length()).then(|| reader.language.fingerprint());
        let key = Key { automaton, lengths, position, encoding: reader.encoding };
        let build = || match lengths {
            Some(_) => self.build(reader, state, partial),
            None => {
                let language = &reader.language.without_lengths();
                self.build(TokenReader { language, ..reader }, view(state), partial)
            }
        };
        self.cache.read(key, build, read)
    }

    #[cold]
    fn build(&self, reader: TokenReader, state: TextState, partial: Partial) -> Entry {
        let (vocabulary, mut tokens) = (reader.vocabulary, TrieRuns::default());
        let tables = self.tables(vocabulary, reader.encoding);
        let is_narrow = !reader.takes_any_word(state, partial)
            && reader.walk(state, partial, ByteSet::ALL, NARROW_STEPS, &mut tokens);
        let set = if is_narrow {
            TokenSet::of_runs(&tokens, vocabulary)
        } else {
            let mut mask = TokenMask::new(vocabulary.size());
            sieve::sift(tables, reader, state, partial, mask.words_mut());
            TokenSet::Dense(mask)
        };
        let longest = match set.as_slice() {
            TokenSlice::Dense(words) => tables.longest_in(words),
            TokenSlice::Sparse(tokens) => {
                let texts = tokens.iter().filter_map(|&token| vocabulary.text(token));
                texts.map(<[u8]>::len).max().unwrap_or(0) as u32
            }
        };
        Entry::new(longest, set)
    }
}
