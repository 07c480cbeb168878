//! A JSON Schema in an XML-like or Gemma style as a terminal.

use super::embed::{Embed, Embeddable, Ending, Prototype};
use crate::compiled::Source;
use crate::error::Warning;
use crate::json::{MarkupMachine, MarkupSource};
use crate::vocab::{ByteSet, Vocabulary};

impl Embed for MarkupSource {
    fn first_bytes(&self) -> ByteSet {
        MarkupSource::first_bytes(self)
    }

    fn matches_empty(&self) -> bool {
        MarkupSource::matches_empty(self)
    }

    fn machine(&self, vocabulary: &Vocabulary) -> Prototype {
        Prototype::Markup(MarkupSource::machine(self, vocabulary))
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.json.memory_bytes()
    }

    fn shed(&self) {
        self.json.shed();
    }

    fn warnings(&self) -> Vec<Warning> {
        Source::warnings(&self.json)
    }
}

impl Embeddable for MarkupMachine {
    fn ending(&mut self, at: Self::State) -> Option<Ending> {
        let Some(needed) = self.stop_bytes_needed(at) else {
            return Some(Ending { last: ByteSet::EMPTY, count: 1, holds: None });
        };
        let (markup, depth) = (self.markup(), self.depth(at));
        if markup.is_braced && depth > 0 {
            let holds = (needed > 0).then_some(b'>');
            return Some(Ending { last: ByteSet::of(b"]}"), count: depth, holds });
        }
        let mut last = ByteSet::of(markup.stop.as_bytes());
        last |= ByteSet::of(b"</>");
        // Each count costs a search of the vocabulary, so they are few.
        let count = if needed >= 4 { 4 } else { 1 };
        (needed > 0 || !markup.is_braced).then_some(Ending { last, count, holds: Some(b'>') })
    }
}
