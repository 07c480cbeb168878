//! Token bytes, their trie, and the tables that depend on the vocabulary alone.

pub(crate) mod bits;
mod coverage;
mod decoder;
mod file;
mod gguf;
mod levels;
mod listing;
mod markers;
mod pieces;
mod sentencepiece;
mod spelling;
mod tekken;
mod tiktoken;
mod token_mask;
mod token_set;
mod tokenizer_json;
mod trie;

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::error::{Error, ErrorKind, Result};
pub(crate) use levels::LevelTrie;
pub(crate) use markers::Piece;
pub(crate) use pieces::Pieces;
pub use token_mask::TokenMask;
pub(crate) use token_set::{TokenSet, TokenSlice};
pub(crate) use trie::{NodeId, Trie, TrieRuns};

/// A token's index in its vocabulary.
pub type TokenId = u32;

/// One entry of a vocabulary.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Token {
    /// Text, as the bytes that it decodes to.
    Text(Vec<u8>),
    /// A control token such as `<|im_end|>`, by name. It never matches text.
    Control(String),
    /// An id that the tokenizer does not use. It is never allowed.
    Unused,
}

/// A model's tokens. Clones share one copy, and with it every precomputed mask.
#[derive(Clone)]
pub struct Vocabulary(Arc<Inner>);

type TableSlot = Arc<OnceLock<Arc<dyn Any + Send + Sync>>>;

struct Inner {
    bytes: Vec<u8>,
    /// Token `t` is `bytes[starts[t]..starts[t + 1]]`, which is empty unless it is text.
    starts: Vec<u32>,
    controls: Vec<(TokenId, String)>,
    eos: Vec<TokenId>,
    drops_leading_space: bool,
    trie: Trie,
    encoder: RwLock<Option<Arc<spelling::Encoder>>>,
    tables: Mutex<FxHashMap<TypeId, TableSlot>>,
}

impl Vocabulary {
    /// A vocabulary from its tokens in id order. End-of-sequence ids never match text.
    ///
    /// # Errors
    ///
    /// [`Vocabulary`](ErrorKind::Vocabulary) if `eos_ids` is empty or has an id past the tokens, or
    /// if the tokens hold more than 4 GiB.
    ///
    /// ```
    /// use maskwright::{Token, Vocabulary};
    ///
    /// let tokens = [Token::Text("yes".into()), Token::Unused, Token::Control("<eos>".into())];
    /// let vocabulary = Vocabulary::new(tokens, &[2])?;
    /// assert_eq!(vocabulary.text(0), Some(&b"yes"[..]));
    /// assert_eq!(vocabulary.text(2), None);
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn new(tokens: impl IntoIterator<Item = Token>, eos_ids: &[TokenId]) -> Result<Self> {
        Self::from_tokens(tokens, eos_ids, false)
    }

    /// Like [`new`](Self::new), but also sets [`drops_leading_space`](Self::drops_leading_space).
    ///
    /// # Errors
    ///
    /// It fails as [`new`](Self::new) does.
    pub fn from_tokens(
        tokens: impl IntoIterator<Item = Token>,
        eos_ids: &[TokenId],
        drops_leading_space: bool,
    ) -> Result<Self> {
        let mut eos = eos_ids.to_vec();
        eos.sort_unstable();
        eos.dedup();
        let (mut bytes, mut starts, mut controls) = (Vec::new(), vec![0], Vec::new());
        for (id, token) in (0..).zip(tokens) {
            match token {
                Token::Text(text) if eos.binary_search(&id).is_ok() => {
                    controls.push((id, String::from_utf8_lossy(&text).into_owned()));
                }
                Token::Text(text) => bytes.extend_from_slice(&text),
                Token::Control(name) => controls.push((id, name)),
                Token::Unused => {}
            }
            let end = u32::try_from(bytes.len());
            starts.push(end.map_err(|_| fault("the tokens hold more than 4 GiB"))?);
        }
        let size = starts.len() - 1;
        match eos.last() {
            None => return Err(fault("no end-of-sequence id was given")),
            Some(&id) if id as usize >= size => {
                return Err(fault(format!("end-of-sequence id {id} is past the {size} tokens")));
            }
            Some(_) => {}
        }
        let texts = (0..).zip(starts.windows(2));
        let texts = texts.map(|(id, ends)| (&bytes[ends[0] as usize..ends[1] as usize], id));
        let trie = Trie::new(texts.filter(|(text, _)| !text.is_empty()).collect());
        let (encoder, tables) = Default::default();
        let inner =
            Inner { bytes, starts, controls, eos, drops_leading_space, trie, encoder, tables };
        Ok(Vocabulary(Arc::new(inner)))
    }

    /// The number of ids.
    pub fn size(&self) -> usize {
        self.0.starts.len() - 1
    }

    /// The number of 32-bit words in a mask.
    pub fn mask_words(&self) -> usize {
        self.size().div_ceil(32)
    }

    /// The end-of-sequence ids, in ascending order.
    pub fn eos_ids(&self) -> &[TokenId] {
        &self.0.eos
    }

    /// Overwrites `mask` with the mask that allows end-of-sequence alone, as far as it has words for
    /// those ids. It is for a row of a batch that has failed or stopped, and must still draw a token.
    pub fn fill_eos_mask(&self, mask: &mut [u32]) {
        mask.fill(0);
        let fitting = self.0.eos.partition_point(|&id| (id as usize / 32) < mask.len());
        bits::set_all(mask, &self.0.eos[..fitting]);
    }

    /// Whether the tokenizer's decoder drops the first token's leading space, as SentencePiece's
    /// does. Pass it to
    /// [`MatcherOptions::drop_leading_space`](crate::MatcherOptions::drop_leading_space) when the
    /// output is decoded on its own.
    pub fn drops_leading_space(&self) -> bool {
        self.0.drops_leading_space
    }

    /// The bytes of a text token; `None` for any other id.
    #[inline]
    pub fn text(&self, id: TokenId) -> Option<&[u8]> {
        let &[start, end] = self.0.starts.get(id as usize..)?.first_chunk()?;
        (start < end).then(|| &self.0.bytes[start as usize..end as usize])
    }

    /// The control tokens and their names, in id order.
    pub fn controls(&self) -> impl Iterator<Item = (TokenId, &str)> {
        self.0.controls.iter().map(|(id, name)| (*id, name.as_str()))
    }

    /// The text tokens and their bytes, in id order.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        (0..self.size() as TokenId).filter_map(|id| Some((id, self.text(id)?)))
    }

    /// An id that it shares with its clones, and with no other vocabulary that is alive.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The tokens in which `find` sees a match begin. `find` gives the offset of the first match in
    /// some bytes.
    ///
    /// All tokens are searched as one text, which is far quicker than a search in each. A match may
    /// therefore run on into the next token, so the result is a superset of the tokens that hold
    /// one.
    pub(crate) fn tokens_with(&self, find: impl Fn(&[u8]) -> Option<usize>) -> Vec<TokenId> {
        let Inner { bytes, starts, .. } = &*self.0;
        let (mut tokens, mut from) = (Vec::new(), 0);
        while let Some(offset) = find(&bytes[from..]) {
            let next = starts.partition_point(|&start| start as usize <= from + offset);
            tokens.push(next as TokenId - 1);
            from = starts[next] as usize;
        }
        tokens
    }

    /// The trie of all text tokens.
    pub(crate) fn trie(&self) -> &Trie {
        &self.0.trie
    }

    /// This vocabulary's one `T`, built on first use. A `T` must not hold the vocabulary, or
    /// neither would ever be freed.
    pub(crate) fn table<T: Any + Send + Sync>(&self, build: impl FnOnce(&Self) -> T) -> Arc<T> {
        // The lock is released before building, so that one table can be built from another.
        let slot = self.0.tables.lock().entry(TypeId::of::<T>()).or_default().clone();
        let table = slot.get_or_init(|| Arc::new(build(self))).clone();
        table.downcast().expect("slots are keyed by type")
    }
}

fn fault(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Vocabulary, cause)
}

fn unreadable(source: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::from_source(ErrorKind::Vocabulary, source)
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary")
            .field("size", &self.size())
            .field("eos_ids", &self.0.eos)
            .finish()
    }
}
