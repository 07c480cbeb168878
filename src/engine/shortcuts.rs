//! What a JSON recogniser can tell a budget, so that most tokens need no completion of their own.

use super::bans::Hazard;
use super::recognizer::{AnyRecognizer, Checkpoint, Recognizer};
use crate::support::ByteSet;
use crate::vocab::TokenId;

/// `None` and `false` are always safe answers.
pub(crate) trait Shortcuts: Recognizer {
    fn place(&mut self, at: Self::State) -> Option<JsonPlace>;

    /// What holds after any bytes that stay in the string under way, or after any more digits of a number.
    /// The search for a
    /// completion is given up past `most_bytes`.
    fn lexeme_bound(&mut self, at: Self::State, most_bytes: usize) -> Option<LexemeBound>;

    /// In a string that has one reading: what its completion can be made of after any bytes that stay in
    /// it. This writes no completion, so it also serves a request without a budget.
    fn string_letters(&mut self, at: Self::State) -> Option<Letters>;

    /// Whether `screen` allows every completion that the recogniser's upper bound covers, after any
    /// text that it has allowed. One recogniser is always given the same screen.
    fn is_bound_clear(&mut self, at: Self::State, screen: &dyn TextScreen) -> bool;

    /// If this is a grammar under bans, and in a string: a copy of the grammar alone.
    fn without_bans(&mut self, at: Self::State) -> Option<Unbanned>;
}

pub(crate) struct Unbanned {
    pub recognizer: Box<dyn AnyRecognizer>,
    pub state: Checkpoint,
    /// The bans' state, with no letters yet.
    pub hazard: Hazard,
}

/// A request's bans, as a JSON text meets them.
pub(crate) trait TextScreen {
    /// Whether no ban is in this JSON, which begins outside a string.
    fn allows(&self, json: &[u8]) -> bool;

    /// The bytes that finish no ban, and after which it no longer matters what came before.
    fn inert(&self) -> ByteSet;
}

/// Where a JSON text is.
#[derive(Clone, Copy)]
pub(crate) struct JsonPlace {
    pub within: Within,
    /// Whether allowed tokens that differ only in whitespace lead to the same class.
    pub ignores_whitespace: bool,
    /// The first bytes of the closing tokens for which it may matter what stands before the quote.
    pub telling_bytes: ByteSet,
    /// Whether later keys or items may have to differ from the lexeme under way.
    pub is_remembered: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Within {
    /// Not in a string.
    Structure,
    String,
    /// In a string, with a character half written.
    Character,
}

/// What an anchored completion is after any bytes that stay in a lexeme.
#[derive(Default)]
pub(crate) struct LexemeBound {
    /// One of these: the most bytes that finish the lexeme once its last character is whole, and the
    /// text from the lexeme's end on.
    pub endings: Vec<(usize, Vec<u8>)>,
    /// What the lexeme can be finished with.
    pub letters: Letters,
    /// The tokens after which the bound does not hold, since they go on with a known string.
    pub exceptions: Vec<TokenId>,
    /// Present if those letters could finish a ban. The tokens that let them are exceptions too.
    pub hazard: Option<Hazard>,
}

/// Describes some texts by their bytes, and by which byte can follow which. It may list others in full.
#[derive(Clone, Default)]
pub(crate) struct Letters {
    pub bytes: ByteSet,
    pub firsts: ByteSet,
    /// In ascending order.
    pub pairs: Vec<[u8; 2]>,
    /// In ascending order, and none is empty.
    pub texts: Vec<Vec<u8>>,
}

impl Letters {
    /// Adds a way to begin.
    pub fn add(&mut self, text: &[u8]) {
        text.iter().take(1).for_each(|&byte| self.firsts.insert(byte));
        text.iter().for_each(|&byte| self.bytes.insert(byte));
        for pair in text.windows(2).map(|pair| [pair[0], pair[1]]) {
            if let Err(place) = self.pairs.binary_search(&pair) {
                self.pairs.insert(place, pair);
            }
        }
    }

    /// The bytes that can follow `last`, or that can come first.
    pub fn after(&self, last: Option<u8>) -> ByteSet {
        let Some(last) = last else { return self.firsts };
        let mut bytes = ByteSet::EMPTY;
        self.pairs.iter().filter(|pair| pair[0] == last).for_each(|pair| bytes.insert(pair[1]));
        bytes
    }
}
