//! Rules joined with a vocabulary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use super::machine::CfgMachine;
use super::masks::Masks;
use super::shared::CompiledNetwork;
use crate::engine::Compiled;
use crate::engine::bans::JsonStrings;
use crate::engine::recognizer::{AnyRecognizer, Checkpoints};
use crate::error::Result;
use crate::syntax::rules::CfgSource;
use crate::syntax::rules::network::Network;
use crate::vocab::Vocabulary;

/// The memo and each embedded schema keep to `cache_bytes` by themselves. This bounds their sum.
pub(crate) struct CompiledRules {
    masks: RwLock<Arc<Masks>>,
    /// Past this memory, later requests start afresh.
    most_bytes: usize,
    requests: AtomicUsize,
}

impl CompiledRules {
    pub fn new(source: &CfgSource, vocabulary: &Vocabulary) -> Result<Self> {
        let masks =
            Masks::new(CompiledNetwork::new(source.network.clone(), vocabulary, &source.limits)?);
        let first = masks.memory_bytes();
        let most_bytes =
            first.saturating_add(masks.shared.limits.cache_bytes.max(first).saturating_mul(2));
        masks.warm_up();
        Ok(CompiledRules { masks: RwLock::new(Arc::new(masks)), most_bytes, requests: 0.into() })
    }
}

impl Compiled for CompiledRules {
    fn recognizer(&self) -> (Box<dyn AnyRecognizer>, JsonStrings) {
        /// Weighing visits every embedded source, so a request pays for this many.
        const SOURCES: usize = 8;
        let mut masks = self.masks.read().clone();
        let period = 1 + masks.shared.network.embeds.len() / SOURCES;
        if self.requests.fetch_add(1, Ordering::Relaxed) % period == period - 1
            && masks.memory_bytes() > self.most_bytes
        {
            masks = Arc::new(Masks::new(masks.shared.afresh()));
            *self.masks.write() = masks.clone();
        }
        (Checkpoints::new(CfgMachine::new(masks)), JsonStrings::Anywhere)
    }

    fn precompute(&self) {
        let masks = self.masks.read().clone();
        masks.precompute();
    }

    fn memory_bytes(&self) -> usize {
        let masks = self.masks.read().clone();
        masks.memory_bytes()
    }

    fn can_grow(&self) -> bool {
        Arc::strong_count(&self.masks.read()) > 1
    }

    fn network(&self) -> Option<Arc<Network>> {
        Some(self.masks.read().shared.network.clone())
    }
}
