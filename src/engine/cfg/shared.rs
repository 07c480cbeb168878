//! A network joined with a vocabulary: what the matchers of one compiled grammar share.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::embed::{Guest, Prototype};
use super::ending::ShortestEndings;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::rules::network::Network;
use crate::vocab::{TokenId, Vocabulary, bits};

pub(super) struct CompiledNetwork {
    pub network: Arc<Network>,
    pub vocabulary: Vocabulary,
    pub limits: Limits,
    /// The mask of each of the network's token sets.
    pub token_masks: Vec<Arc<[u32]>>,
    /// The text tokens that the grammar treats as control tokens, in ascending order.
    pub reserved: Vec<TokenId>,
    /// The mask of all those tokens, or empty if the grammar names none.
    pub whole_tokens: Arc<[u32]>,
    /// Built for the first budget.
    pub endings: OnceLock<ShortestEndings>,
    /// Held by the budget that builds `endings`, so that others wait and do not build them too.
    pub measuring: Mutex<()>,
    /// An unused recogniser for each embedded source that has been needed.
    prototypes: Vec<Mutex<Option<Arc<Prototype>>>>,
}

impl CompiledNetwork {
    pub fn new(network: Arc<Network>, vocabulary: &Vocabulary, limits: &Limits) -> Result<Self> {
        let mut reserved = Vec::new();
        let masks = network.token_sets.iter().map(|set| {
            work::spend(vocabulary.mask_words() / 4)?;
            set.resolve(vocabulary, &mut reserved).map(Arc::from)
        });
        let token_masks: Vec<Arc<[u32]>> = masks.collect::<Result<_>>()?;
        reserved.sort_unstable();
        reserved.dedup();
        let mut whole_tokens = token_masks.first().map_or(Vec::new(), |first| first.to_vec());
        token_masks.iter().for_each(|mask| bits::unite(&mut whole_tokens, mask));
        bits::set_all(&mut whole_tokens, &reserved);
        let prototypes = network.embeds.iter().map(|_| Mutex::default()).collect();
        let (vocabulary, limits) = (vocabulary.clone(), limits.clone());
        Ok(CompiledNetwork {
            network,
            vocabulary,
            limits,
            token_masks,
            reserved,
            whole_tokens: whole_tokens.into(),
            endings: OnceLock::new(),
            measuring: Mutex::default(),
            prototypes,
        })
    }

    /// The same grammar, without what texts have added to it.
    pub fn afresh(&self) -> Self {
        self.network.embeds.iter().for_each(|source| source.shed());
        CompiledNetwork {
            network: Arc::new(self.network.unexpanded()),
            vocabulary: self.vocabulary.clone(),
            limits: self.limits.clone(),
            token_masks: self.token_masks.clone(),
            reserved: self.reserved.clone(),
            whole_tokens: self.whole_tokens.clone(),
            endings: OnceLock::new(),
            measuring: Mutex::default(),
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

    pub fn prototype(&self, index: u32) -> Arc<Prototype> {
        let mut prototype = self.prototypes[index as usize].lock();
        prototype.take_if(|known| known.is_overgrown());
        let build =
            || Arc::new(Prototype::new(&self.network.embeds[index as usize], &self.vocabulary));
        prototype.get_or_insert_with(build).clone()
    }

    /// A recogniser at its start, which shares its masks with the others of its source.
    pub fn guest(&self, index: u32) -> Box<dyn Guest> {
        let max_tokens = self.network.embeds[index as usize].options().max_tokens;
        self.prototype(index).guest(max_tokens, &self.vocabulary)
    }
}
