//! Tokens and texts that an output never holds.
//!
//! `screen` finds banned text among characters, `watch` feeds it an output's bytes and decoded JSON
//! strings, `masks` says which tokens it lets through, `recognizer` puts that on a grammar,
//! `completion` finishes a text around the bans, and `shortcuts` and `hazards` tell a budget where it
//! need not.

mod completion;
mod hazards;
mod masks;
mod recognizer;
mod screen;
mod shortcuts;
mod watch;

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::ByteSet;
use crate::vocab::{TokenId, Vocabulary, bits};
pub(crate) use hazards::Hazard;
use masks::BanMasks;
pub(crate) use masks::prepare;
pub(crate) use recognizer::Banned;
use screen::Screen;
pub(crate) use watch::JsonStrings;

/// What to ban.
///
/// ```
/// let list = maskwright::BanList::new().strings(["Acme"]).regex(r"\d{16}").ignore_case(true);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct BanList {
    tokens: Vec<TokenId>,
    strings: Vec<String>,
    regexes: Vec<String>,
    ignore_case: bool,
    limits: Limits,
}

impl BanList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bans these ids. Other tokens can still spell their text.
    pub fn tokens(mut self, tokens: impl IntoIterator<Item = TokenId>) -> Self {
        self.tokens.extend(tokens);
        self
    }

    /// Bans these texts, wherever they would stand. No character in them has a special meaning.
    pub fn strings(mut self, strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.strings.extend(strings.into_iter().map(Into::into));
        self
    }

    /// Bans every match of a regex, in the syntax of regex grammars.
    pub fn regex(mut self, regex: impl Into<String>) -> Self {
        self.regexes.push(regex.into());
        self
    }

    /// Compares all strings and regexes under Unicode's simple case folding. Default: off.
    pub fn ignore_case(mut self, ignore: bool) -> Self {
        self.ignore_case = ignore;
        self
    }

    /// The bounds on size, work and memory.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Joins the list with a vocabulary.
    pub fn compile(&self, vocabulary: &Vocabulary) -> Result<Bans> {
        let mut tokens = vec![0; vocabulary.mask_words()];
        let mut bytes_of_tokens = ByteSet::EMPTY;
        for &token in &self.tokens {
            if let Some(&[byte]) = vocabulary.text(token) {
                bytes_of_tokens.insert(byte);
            }
            let fault = match token {
                _ if token as usize >= vocabulary.size() => "is past the vocabulary",
                _ if vocabulary.eos_ids().contains(&token) => "is end-of-sequence",
                _ => {
                    bits::set(&mut tokens, token);
                    continue;
                }
            };
            return Err(Error::new(ErrorKind::Argument, format!("banned token {token} {fault}")));
        }
        Ok(Bans(Arc::new(Shared {
            screen: crate::support::work::compile(&self.limits, || Screen::new(self))?,
            masks: BanMasks::new(self.limits.cache_bytes),
            vocabulary: vocabulary.clone(),
            has_common_bytes: vocabulary.coverage().has_common_bytes,
            tokens,
            has_tokens: !self.tokens.is_empty(),
            bytes_of_tokens,
        })))
    }
}

/// A [`BanList`] ready for one vocabulary, to pass to
/// [`MatcherOptions::bans`](crate::MatcherOptions::bans). Its clones share their stored masks,
/// across grammars and threads.
#[derive(Clone)]
pub struct Bans(Arc<Shared>);

struct Shared {
    screen: Screen,
    masks: BanMasks,
    vocabulary: Vocabulary,
    /// The banned ids, as a mask.
    tokens: Vec<u32>,
    has_tokens: bool,
    /// The bytes that are a banned token by themselves.
    bytes_of_tokens: ByteSet,
    has_common_bytes: bool,
}

impl Bans {
    #[inline]
    pub(crate) fn has_token(&self, token: TokenId) -> bool {
        bits::get(&self.0.tokens, token)
    }

    /// Whether a text that ends with `byte` has begun no ban.
    pub(crate) fn is_inert(&self, byte: u8) -> bool {
        self.0.screen.inert.contains(byte)
    }

    pub(crate) fn is_for(&self, vocabulary: &Vocabulary) -> bool {
        std::ptr::eq(self.0.vocabulary.trie(), vocabulary.trie())
    }
}

impl fmt::Debug for Bans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bans").finish_non_exhaustive()
    }
}
