//! The tokens that stay inside a regular language.
//!
//! A mask is stored for each state of an automaton, without regard to length. Bounds on length are
//! applied as it is copied out, so all bounds on one pattern share its masks. A state that is new
//! is walked through the trie if few tokens fit (`reader`), and sifted with bit planes if many do
//! (`sieve`).

mod cache;
mod index;
mod outlook;
mod reader;
mod sieve;
mod tables;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use self::cache::{Cache, Entry, Key, Position, Tokens};
pub(crate) use self::reader::Encoding;
use self::reader::Reader;
use self::tables::Tables;
use super::bits;
use crate::regular::{Language, Partial, TextState};
use crate::vocab::{ByteSet, Vocabulary};

/// A trie walk that takes more steps than this is given up for the sieve.
const NARROW_STEPS: usize = 5000;
/// A mask of its own is stored where a bound on length leaves more tokens than this in doubt.
const MOST_IN_DOUBT: usize = 512;

/// One vocabulary's masks for regular languages, shared by all grammars and threads.
pub(crate) struct TextMasks {
    tables: [OnceLock<Tables>; 2],
    cache: Cache,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Write {
    Over,
    Add,
}

impl Write {
    #[inline]
    fn dense(self, mask: &mut [u32], words: &[u32]) {
        match self {
            Write::Over => mask.copy_from_slice(words),
            Write::Add => bits::unite(mask, words),
        }
    }

    fn both(self, mask: &mut [u32], left: &[u32], right: &[u32]) {
        let pairs = mask.iter_mut().zip(left.iter().zip(right));
        match self {
            Write::Over => pairs.for_each(|(word, (left, right))| *word = left & right),
            Write::Add => pairs.for_each(|(word, (left, right))| *word |= left & right),
        }
    }

    fn nothing(self, mask: &mut [u32]) {
        if self == Write::Over {
            mask.fill(0);
        }
    }

    fn entry(self, mask: &mut [u32], entry: &Entry) {
        match &entry.tokens {
            Tokens::Dense(words) => self.dense(mask, words),
            Tokens::Sparse(tokens) => {
                self.nothing(mask);
                bits::set_all(mask, tokens);
            }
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

    /// Overwrites `mask` with the tokens that can come next and do not close the string.
    #[inline]
    pub fn fill(
        &self,
        vocabulary: &Vocabulary,
        language: &Language,
        state: TextState,
        partial: Partial,
        encoding: Encoding,
        mask: &mut [u32],
    ) {
        self.write(Reader { vocabulary, language, encoding }, state, partial, Write::Over, mask);
    }

    /// Like [`fill`](Self::fill), but keeps the tokens that `mask` has.
    #[inline]
    pub fn add(
        &self,
        vocabulary: &Vocabulary,
        language: &Language,
        state: TextState,
        partial: Partial,
        encoding: Encoding,
        mask: &mut [u32],
    ) {
        self.write(Reader { vocabulary, language, encoding }, state, partial, Write::Add, mask);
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

    fn write(
        &self,
        reader: Reader,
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
            how.dense(mask, plane);
            return bits::set_all(mask, others);
        }
        if let Some(reserve) = language.reserve(state) {
            let is_allowed = |token| reader.allows(state, partial, token);
            let is_written = self.with_entry(reader, state, partial, None, |entry| {
                let safe = room.saturating_sub(reserve);
                if safe >= entry.longest.into() {
                    how.entry(mask, entry);
                    return true;
                }
                let in_doubt = tables.between(safe, room);
                match &entry.tokens {
                    Tokens::Sparse(tokens) => {
                        how.nothing(mask);
                        let allowed = tokens.iter().filter(|&&token| is_allowed(token));
                        allowed.for_each(|&token| bits::set(mask, token));
                    }
                    Tokens::Dense(words)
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
                    Tokens::Dense(_) => return false,
                }
                true
            });
            if is_written {
                return;
            }
        }
        let state = language.canonical(state, tables.longest_token);
        self.with_entry(reader, state, partial, Some(language.lengths()), |entry| {
            how.entry(mask, entry)
        });
    }

    /// Reads the entry for a state. Without `lengths`, it is that of the automaton alone.
    #[inline]
    fn with_entry<T>(
        &self,
        reader: Reader,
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
                self.build(Reader { language, ..reader }, view(state), partial)
            }
        };
        self.cache.read(key, build, read)
    }

    #[cold]
    fn build(&self, reader: Reader, state: TextState, partial: Partial) -> Entry {
        let (vocabulary, mut tokens) = (reader.vocabulary, Vec::with_capacity(NARROW_STEPS / 2));
        let tables = self.tables(vocabulary, reader.encoding);
        let is_narrow = !reader.takes_any_word(state, partial)
            && reader.walk(state, partial, ByteSet::ALL, NARROW_STEPS, &mut tokens);
        // A list is quicker to apply than a copy until it has about one token for 16 words.
        if is_narrow && tokens.len() <= 16 + vocabulary.mask_words() / 16 {
            let lengths =
                tokens.iter().filter_map(|&token| vocabulary.text(token)).map(<[u8]>::len);
            return Entry::new(
                lengths.max().unwrap_or(0) as u32,
                Tokens::Sparse(tokens[..].into()),
            );
        }
        let mut words = vec![0; vocabulary.mask_words()];
        if is_narrow {
            bits::set_all(&mut words, &tokens);
        } else {
            sieve::sift(tables, reader, state, partial, &mut words);
        }
        Entry::new(tables.longest_in(&words), Tokens::Dense(words.into()))
    }
}
