//! Fixed texts that may hold control tokens.

use crate::syntax::rules::Atom;
use crate::vocab::{Piece, Vocabulary};

#[derive(Clone)]
enum Segment {
    /// A control token's name in it means that token.
    Marked(String),
    Plain(String),
}

#[derive(Clone, Default)]
pub(crate) struct Marker(Vec<Segment>);

impl Marker {
    /// A text in which a control token's name means that token.
    pub fn new(text: &str) -> Self {
        Marker::default().then(text)
    }

    pub fn then(mut self, text: &str) -> Self {
        self.0.push(Segment::Marked(text.into()));
        self
    }

    /// Appends a text that is only ever text.
    pub fn then_plain(mut self, text: &str) -> Self {
        self.0.push(Segment::Plain(text.into()));
        self
    }

    /// Without a vocabulary there are no control tokens.
    pub fn atoms(&self, vocabulary: Option<&Vocabulary>) -> Vec<Atom> {
        let mut atoms = Vec::new();
        for segment in &self.0 {
            let pieces = match (segment, vocabulary) {
                (Segment::Marked(text), Some(vocabulary)) => vocabulary.pieces(text),
                (Segment::Marked(text) | Segment::Plain(text), _) => vec![Piece::Text(text)],
            };
            for piece in pieces {
                match piece {
                    Piece::Text(text) => atoms.extend(text.chars().map(Atom::Char)),
                    Piece::Control(token) => atoms.push(Atom::Control(token)),
                }
            }
        }
        atoms
    }
}
