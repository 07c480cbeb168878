//! Turns guessed bytes into tokens, each with its chance.

use smallvec::SmallVec;

use super::source::is_word_byte;
use crate::vocab::{Pieces, TokenId, Vocabulary};

/// A longer run without a seam is encoded in parts.
const LONGEST_PIECE: usize = 64;

/// A guessed token.
#[derive(Clone, Copy)]
pub(super) struct Guessed {
    pub token: TokenId,
    /// The chance that the model writes this token and all before it.
    pub chance: f32,
}

pub(super) struct Speller<'a> {
    vocabulary: &'a Vocabulary,
    pieces: &'a Pieces,
    pub guessed: &'a mut Vec<Guessed>,
    /// The chance of all the bytes so far.
    pub chance: f32,
    /// The bytes that have no token yet, and the chance of the text up to each.
    piece: SmallVec<[u8; 32]>,
    chances: SmallVec<[f32; 32]>,
    tokens: Vec<TokenId>,
}

impl<'a> Speller<'a> {
    pub fn new(
        vocabulary: &'a Vocabulary,
        pieces: &'a Pieces,
        guessed: &'a mut Vec<Guessed>,
    ) -> Self {
        let chance = guessed.last().map_or(1.0, |last| last.chance);
        let (piece, chances, tokens) = Default::default();
        Speller { vocabulary, pieces, guessed, chance, piece, chances, tokens }
    }

    pub fn push(&mut self, byte: u8, chance: f32) {
        self.chance *= chance;
        self.piece.push(byte);
        self.chances.push(self.chance);
    }

    /// Whether the bytes so far can be spelled without `next`. An unlikely draft need not wait for
    /// a seam, only for the end of a word or of a run of punctuation.
    pub fn can_cut_before(&self, next: u8, is_unlikely: bool) -> bool {
        self.piece.last().is_none_or(|&last| {
            self.pieces.is_seam(last, next)
                || self.piece.len() >= LONGEST_PIECE
                || (is_unlikely && is_word_byte(last) != is_word_byte(next))
        })
    }

    /// Spells the bytes so far, and says whether all have tokens. `next` is the guess after them.
    pub fn cut(&mut self, next: Option<(u8, f32)>) -> bool {
        let (mut end, length) = (0, self.piece.len());
        if length == 0 {
            return true;
        }
        self.pieces.encode(self.vocabulary, &self.piece, &mut self.tokens);
        if let Some((byte, chance)) = next {
            self.piece.push(byte);
            self.chances.push(self.chance * chance);
        }
        for token in self.tokens.drain(..) {
            end += self.vocabulary.text(token).map_or(0, <[u8]>::len);
            // Another byte of its own sort could have joined the token, as `,` joins `"`.
            let sort = is_word_byte(self.piece[end - 1]);
            let could_join = self.piece.get(end).is_some_and(|&next| is_word_byte(next) == sort);
            self.guessed
                .push(Guessed { token, chance: self.chances[end - usize::from(!could_join)] });
        }
        self.piece.clear();
        self.chances.clear();
        end == length
    }
}
