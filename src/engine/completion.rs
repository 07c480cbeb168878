//! What a recogniser tells a budget: how a text can be finished, and how long that can take.

use super::recognizer::Recognizer;
use super::shortcuts::Shortcuts;
use crate::vocab::TokenId;

/// Finishes texts.
pub(crate) trait Completer: Recognizer {
    /// Appends to `out` a short text that completes `at`, the same on every call, and says whether
    /// it found one. Unless it is certain, a budget replays it before relying on it.
    fn complete(&mut self, at: Self::State, out: &mut Completion) -> bool;

    /// An upper bound on what [`complete`](Self::complete) writes after any one token from `at`, all
    /// of which tokens can spell. A budget with that much room checks nothing else, so the bound
    /// has to be certain, and `None` is the answer in any doubt.
    fn completion_bound(&mut self, at: Self::State) -> Option<LengthBound>;

    /// Appends the words that name the equivalence class of `at`, and says what the states of that
    /// class have in common. A budget finds one completion for them all.
    fn classify(&mut self, at: Self::State, words: &mut Vec<u32>) -> ClassKind;

    /// Whether the class after a run of characters that JSON does not escape depends only on how many
    /// they are, as in a string with no more than a `maxLength`.
    fn counts_plain_chars(&mut self, at: Self::State) -> bool;

    /// `None` unless the whole text is JSON.
    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Self::State>>;
}

/// One step of a text.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Input {
    Byte(u8),
    /// A token that is matched as a whole.
    Token(TokenId),
}

/// The rest of a text.
pub(crate) struct Completion {
    pub text: Vec<u8>,
    /// The tokens that are matched whole, each with its offset in `text`.
    pub tokens: Vec<(usize, TokenId)>,
    /// A longer text is of no use, so the search for one is given up.
    pub most_bytes: usize,
    /// Whether it depends on more than the state's class, such as on the keys that came before.
    pub is_particular: bool,
    /// Whether it is known to be accepted in any tokens, so that a budget need not replay it.
    pub is_certain: bool,
    /// Asks for the reading of a JSON string that a lexeme's bound counts on, and not the shortest. A
    /// key is then finished as an undeclared one if it can be.
    pub is_anchored: bool,
}

impl Completion {
    pub const MOST_BYTES: usize = 1 << 20;

    pub fn new(most_bytes: usize) -> Self {
        let (text, tokens, is_particular, is_certain, is_anchored) = Default::default();
        Completion { text, tokens, most_bytes, is_particular, is_certain, is_anchored }
    }

    /// Its bytes and whole tokens.
    pub fn length(&self) -> usize {
        self.text.len() + self.tokens.len()
    }

    pub fn push(&mut self, input: Input) {
        match input {
            Input::Byte(byte) => self.text.push(byte),
            Input::Token(token) => self.tokens.push((self.text.len(), token)),
        }
    }

    pub fn append(&mut self, other: &Completion) {
        let start = self.text.len();
        self.tokens.extend(other.tokens.iter().map(|&(offset, token)| (start + offset, token)));
        self.text.extend_from_slice(&other.text);
    }

    /// Its bytes and whole tokens, in their order.
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let (mut read, mut tokens) = (0, self.tokens.iter().peekable());
        std::iter::from_fn(move || {
            if let Some(&(_, token)) = tokens.next_if(|&&(offset, _)| offset == read) {
                return Some(Input::Token(token));
            }
            read += 1;
            self.text.get(read - 1).copied().map(Input::Byte)
        })
    }
}

/// An upper bound on the length of a [`Completion`]. Each whole token counts as one in both numbers.
#[derive(Clone, Copy, Default)]
pub(crate) struct LengthBound {
    pub bytes: usize,
    /// For a request that can use every token of the vocabulary.
    pub tokens: usize,
}

impl LengthBound {
    /// The bound on so many bytes, which at worst take a token each.
    pub fn of(bytes: usize) -> Self {
        LengthBound { bytes, tokens: bytes }
    }

    pub fn max(self, other: LengthBound) -> Self {
        LengthBound { bytes: self.bytes.max(other.bytes), tokens: self.tokens.max(other.tokens) }
    }

    pub fn min(self, other: LengthBound) -> Self {
        LengthBound { bytes: self.bytes.min(other.bytes), tokens: self.tokens.min(other.tokens) }
    }

    pub fn and(self, bytes: usize) -> Self {
        LengthBound {
            bytes: self.bytes.saturating_add(bytes),
            tokens: self.tokens.saturating_add(bytes),
        }
    }
}

impl std::ops::Add for LengthBound {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        LengthBound {
            bytes: self.bytes.saturating_add(other.bytes),
            tokens: self.tokens.saturating_add(other.tokens),
        }
    }
}

/// What the states of one equivalence class have in common. Each kind promises all that the one
/// before it does.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum ClassKind {
    /// Nothing: the state has no class.
    Unknown,
    /// They have the same completion.
    SameCompletion,
    /// They may allow different bytes. But if a byte leads from one of them to a class of this kind,
    /// it leads to that class from each of them that allows it.
    Coarse,
    /// They allow the same bytes, and each byte leads them to the same class. So the classes form an
    /// automaton. This is for the inside of a text, where most tokens are allowed.
    Exact,
}
