//! A JSON Schema as a terminal.

use super::embed::{Embed, Embeddable, Ending, Prototype};
use crate::compiled::Source;
use crate::error::Warning;
use crate::json::{JsonMachine, JsonSource};
use crate::vocab::{ByteSet, Vocabulary};

impl Embed for JsonSource {
    fn first_bytes(&self) -> ByteSet {
        ByteSet::of(b"\"[{-0123456789tfn")
    }

    fn matches_empty(&self) -> bool {
        false
    }

    fn machine(&self, vocabulary: &Vocabulary) -> Prototype {
        Prototype::Json(JsonSource::machine(self, vocabulary))
    }

    fn memory_bytes(&self) -> usize {
        JsonSource::memory_bytes(self)
    }

    fn shed(&self) {
        JsonSource::shed(self);
    }

    fn warnings(&self) -> Vec<Warning> {
        Source::warnings(self)
    }
}

impl Embeddable for JsonMachine {
    fn ending(&mut self, at: Self::State) -> Option<Ending> {
        let holds = at.in_string().then_some(b'"');
        match at.depth() {
            0 => holds.map(|quote| Ending { last: ByteSet::of(&[quote]), count: 1, holds }),
            count => Some(Ending { last: ByteSet::of(b"]}"), count, holds }),
        }
    }
}
