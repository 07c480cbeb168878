//! A network joined with a vocabulary: what the matchers of one compiled grammar share.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::embed::Guest;
use super::ending::Endings;
use super::network::Network;
use crate::error::Result;
use crate::limits::Limits;
use crate::vocab::{TokenId, Vocabulary};

pub(super) struct Bound {
    pub network: Arc<Network>,
    pub vocabulary: Vocabulary,
    pub limits: Limits,
    /// The mask of each of the network's token sets.
    pub token_masks: Vec<Arc<[u32]>>,
    /// The text tokens that the grammar treats as control tokens, in ascending order.
    pub reserved: Vec<TokenId>,
    /// Built for the first budget.
    pub endings: OnceLock<Endings>,
    /// An unused recogniser for each embedded source that has been needed.
    prototypes: Vec<Mutex<Option<Box<dyn Guest>>>>,
}

impl Bound {
    pub fn new(network: Arc<Network>, vocabulary: &Vocabulary, limits: &Limits) -> Result<Self> {
        let mut budget = super::budget::Budget::for_compile(limits);
        let mut reserved = Vec::new();
        let masks = network.token_sets.iter().map(|set| {
            budget.spend(vocabulary.mask_words() / 4)?;
            set.resolve(vocabulary, &mut reserved).map(Arc::from)
        });
        let token_masks = masks.collect::<Result<_>>()?;
        reserved.sort_unstable();
        reserved.dedup();
        let prototypes = network.embeds.iter().map(|_| Mutex::default()).collect();
        let (vocabulary, limits) = (vocabulary.clone(), limits.clone());
        Ok(Bound {
            network,
            vocabulary,
            limits,
            token_masks,
            reserved,
            endings: OnceLock::new(),
            prototypes,
        })
    }

    /// The same grammar, without what texts have added to it.
    pub fn afresh(&self) -> Self {
        self.network.embeds.iter().for_each(|source| source.shed());
        Bound {
            network: Arc::new(self.network.unexpanded()),
            vocabulary: self.vocabulary.clone(),
            limits: self.limits.clone(),
            token_masks: self.token_masks.clone(),
            reserved: self.reserved.clone(),
            endings: OnceLock::new(),
            prototypes: self.prototypes.iter().map(|_| Mutex::default()).collect(),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        /// A state's way to its end, and its share of the terminals' texts.
        const ENDING_BYTES: usize = 48;
        let network = &*self.network;
        let sources = network.embeds.iter().map(|source| source.memory_bytes());
        let guests = self.prototypes.iter().map(|prototype| {
            size_of_val(prototype)
                + prototype.lock().as_ref().map_or(0, |guest| guest.stored_bytes())
        });
        let masks = self.token_masks.len() * self.vocabulary.mask_words() * size_of::<u32>();
        let endings = self.endings.get().map_or(0, |_| network.states.len() * ENDING_BYTES);
        network.memory_bytes() + masks + endings + sources.chain(guests).sum::<usize>()
    }

    /// A recogniser at its start, which shares its masks with the others of its source.
    pub fn guest(&self, index: u32) -> Box<dyn Guest> {
        let mut prototype = self.prototypes[index as usize].lock();
        prototype.take_if(|known| known.is_overgrown());
        let build = || self.network.embeds[index as usize].machine(&self.vocabulary);
        let mut guest = prototype.get_or_insert_with(build).fork();
        guest.restart();
        guest
    }
}
