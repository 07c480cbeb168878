//! The tokenizer's own tokens for short pieces of text, at the price of a look-up.
//!
//! A call of the tokenizer takes longer than all the rest of a draft. But two bytes that stand side
//! by side in no token form a *seam*, and the text on each side of it can be encoded alone. So
//! `Paris",\n` falls into pieces such as `Paris` and `",\n`. Most pieces are a single token, and the
//! others are mostly the same few, whose tokens are kept.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::RwLock;

use super::{TokenId, Vocabulary, bits};

/// A full store starts afresh.
const MOST_PIECES: usize = 1 << 13;
/// Stands before a piece, so that the tokenizer does not take it for the start of a text.
const ANCHOR: &[u8] = b" 0";

pub(crate) struct Pieces {
    /// A bit for each pair of bytes that some token holds.
    joined: Vec<u32>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    /// The address of the encoder that gave these tokens.
    encoder: usize,
    tokens: HashMap<Box<[u8]>, Box<[TokenId]>>,
}

impl Pieces {
    pub fn of(vocabulary: &Vocabulary) -> Arc<Self> {
        vocabulary.table(|vocabulary| {
            let mut joined = vec![0; (1 << 16) / 32];
            for pair in vocabulary.texts().flat_map(|(_, text)| text.windows(2)) {
                bits::set(&mut joined, u16::from_be_bytes([pair[0], pair[1]]).into());
            }
            Pieces { joined, known: RwLock::default() }
        })
    }

    /// How whitespace is cut depends on what follows it, and an encoder takes whole characters.
    #[inline]
    pub fn is_seam(&self, before: u8, after: u8) -> bool {
        !bits::get(&self.joined, u16::from_be_bytes([before, after]).into())
            && !before.is_ascii_whitespace()
            && !(0x80..0xc0).contains(&after)
    }

    /// Appends tokens for as much of `piece` as can be spelled.
    pub fn encode(&self, vocabulary: &Vocabulary, piece: &[u8], tokens: &mut Vec<TokenId>) {
        let trie = vocabulary.trie();
        if let Some(&[token]) = trie.find(piece).map(|node| trie.tokens(trie.own(node))) {
            return tokens.push(token);
        }
        let encoder = vocabulary.0.encoder.read().as_ref().map_or(0, |it| Arc::as_ptr(it).addr());
        {
            let known = self.known.read();
            if let Some(own) = known.tokens.get(piece).filter(|_| known.encoder == encoder) {
                return tokens.extend(own);
            }
        }
        // No lock is held here, since an encoder in Python waits for the GIL.
        let own = vocabulary.encode(ANCHOR, piece);
        tokens.extend(&own);
        let mut known = self.known.write();
        if known.encoder != encoder || known.tokens.len() >= MOST_PIECES {
            *known = Known { encoder, ..Known::default() };
        }
        known.tokens.insert(piece.into(), own.into());
    }
}
