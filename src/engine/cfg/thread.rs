//! A terminal that is being read.

use super::stacks::FrameId;
use crate::automata::regular::{Fed, Language, Partial, TextState};
use crate::engine::recognizer::Checkpoint;
use crate::syntax::rules::network::{Symbol, Terminal};

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Thread {
    pub terminal: Symbol,
    /// The frame in which it began.
    pub frame: FrameId,
    pub at: Position,
}

/// How far a terminal has been read.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) enum Position {
    /// It is complete, and reads no more.
    Done,
    /// At this offset of a literal.
    Literal(usize),
    Text(InText),
    /// At this mark of the guest in this slot of the machine.
    Guest {
        slot: u32,
        mark: Checkpoint,
    },
}

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct InText {
    pub state: TextState,
    partial: u32,
    /// At 0, a half-written character is still finished, and then the text ends by a shortest way.
    pub tokens_left: u32,
}

impl InText {
    pub const UNCAPPED: u32 = u32::MAX;

    pub fn new(state: TextState, tokens_left: u32) -> Self {
        InText { state, partial: Partial::NONE.to_bits(), tokens_left }
    }

    #[inline]
    pub fn partial(self) -> Partial {
        Partial::from_bits(self.partial)
    }

    #[inline]
    pub fn is_complete(self, language: &Language) -> bool {
        self.partial().is_none() && language.is_accepting(self.state)
    }

    #[inline(always)]
    pub fn step(self, language: &Language, byte: u8) -> Option<Self> {
        if self.tokens_left == 0
            && self.partial().is_none()
            && !language.hastens_end(self.state, byte)
        {
            return None;
        }
        match self.partial().feed_utf8(byte) {
            Fed::Char(c, _) => Some(InText::new(language.step(self.state, c)?, self.tokens_left)),
            Fed::Pending(partial) if language.allows_partial(self.state, partial) => {
                Some(InText { partial: partial.to_bits(), ..self })
            }
            _ => None,
        }
    }

    pub fn end_token(&mut self) {
        if self.tokens_left != Self::UNCAPPED {
            self.tokens_left = self.tokens_left.saturating_sub(1);
        }
    }
}

impl Position {
    /// Before a literal or a text.
    #[inline]
    pub fn start(terminal: &Terminal) -> Option<Self> {
        match terminal {
            Terminal::Literal(_) => Some(Position::Literal(0)),
            Terminal::Text { language, max_tokens } => {
                let tokens_left = max_tokens.unwrap_or(InText::UNCAPPED);
                Some(Position::Text(InText::new(language.start()?, tokens_left)))
            }
            Terminal::Tokens(_) | Terminal::Guest(_) => None,
        }
    }

    /// One byte of a literal or a text.
    #[inline]
    pub fn step(self, terminal: &Terminal, byte: u8) -> Option<Self> {
        match (self, terminal) {
            (Position::Literal(offset), Terminal::Literal(text)) if text[offset] == byte => {
                Some(if offset + 1 == text.len() {
                    Position::Done
                } else {
                    Position::Literal(offset + 1)
                })
            }
            (Position::Text(at), Terminal::Text { language, .. }) => {
                at.step(language, byte).map(Position::Text)
            }
            _ => None,
        }
    }

    /// Whether a terminal other than a guest can end here.
    #[inline]
    pub fn is_complete(self, terminal: &Terminal) -> bool {
        match (self, terminal) {
            (Position::Text(at), Terminal::Text { language, .. }) => at.is_complete(language),
            _ => self == Position::Done,
        }
    }
}
