//! A schema joined with a vocabulary.

use std::sync::Arc;

use parking_lot::RwLock;

use super::JsonMachine;
use crate::engine::Compiled;
use crate::engine::bans::JsonStrings;
use crate::engine::recognizer::{AnyRecognizer, Checkpoints};
use crate::syntax::rules::network::Network;
use crate::syntax::schema::JsonSource;
use crate::vocab::Vocabulary;

pub(crate) struct CompiledSchema {
    source: JsonSource,
    vocabulary: Vocabulary,
    /// It has read nothing. Each request gets a clone, which shares its stored masks.
    unused: RwLock<JsonMachine>,
}

impl CompiledSchema {
    pub fn new(source: &JsonSource, vocabulary: &Vocabulary) -> Self {
        let unused = RwLock::new(JsonMachine::new(source, vocabulary));
        CompiledSchema { source: source.clone(), vocabulary: vocabulary.clone(), unused }
    }
}

impl Compiled for CompiledSchema {
    fn recognizer(&self) -> (Box<dyn AnyRecognizer>, JsonStrings) {
        let mut machine = self.unused.read().clone();
        if machine.shared.shapes.is_overgrown() {
            machine = JsonMachine::new(&self.source, &self.vocabulary);
            *self.unused.write() = machine.clone();
        }
        (Checkpoints::new(machine), JsonStrings::AtEachQuote)
    }

    fn precompute(&self) {
        let mut machine = self.unused.read().clone();
        machine.precompute();
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.source.memory_bytes() + self.unused.read().shared.stored_bytes()
    }

    fn can_grow(&self) -> bool {
        Arc::strong_count(&self.unused.read().shared) > 1
    }

    fn network(&self) -> Option<Arc<Network>> {
        None
    }
}
