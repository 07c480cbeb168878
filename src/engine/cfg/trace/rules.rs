//! A labelled network joined with a vocabulary: what the parsers of one compiled grammar share.

use std::sync::{Arc, OnceLock};

use crate::engine::cfg::shared::CompiledNetwork;
use crate::engine::report::{AnyReporter, ValueSink};
use crate::error::Result;
use crate::limits::Limits;
use crate::syntax::rules::label::Labels;
use crate::syntax::rules::network::Network;
use crate::syntax::schema::JsonSource;
use crate::vocab::{TokenId, Trie, Vocabulary, bits};

pub(crate) struct LabelledRules {
    pub(super) shared: CompiledNetwork,
    /// Built for the first text that comes without tokens.
    spellings: OnceLock<TokenSpellings>,
}

/// How the tokens that a grammar names are found in a text.
pub(crate) struct TokenSpellings {
    /// The control tokens, and the text tokens that stand alone in a set. Where the grammar takes one
    /// of these, its name is that token.
    pub names: Trie,
    /// For each token set, whether it has other text tokens. Any text that spells one may be it.
    pub(super) is_spelled: Vec<bool>,
}

impl LabelledRules {
    pub fn new(network: Arc<Network>, vocabulary: &Vocabulary, limits: &Limits) -> Result<Self> {
        let shared = CompiledNetwork::new(network, vocabulary, limits)?;
        Ok(LabelledRules { shared, spellings: OnceLock::new() })
    }

    pub fn labels(&self) -> &Labels {
        &self.shared.network.labels
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.shared.vocabulary
    }

    pub fn limits(&self) -> &Limits {
        &self.shared.limits
    }

    /// What reports a value of the embedded `source` that begins at byte `offset`.
    pub fn reporter(
        &self,
        source: u32,
        offset: usize,
        out: &mut dyn ValueSink,
    ) -> Box<dyn AnyReporter> {
        self.shared.prototype(source).reporter(offset, out)
    }

    /// Without the embedded sources, which the rules for masks have too.
    pub fn memory_bytes(&self) -> usize {
        let sources = self.shared.network.embeds.iter().map(JsonSource::memory_bytes);
        self.shared.memory_bytes().saturating_sub(sources.sum())
    }

    pub fn spellings(&self) -> &TokenSpellings {
        self.spellings.get_or_init(|| TokenSpellings::new(&self.shared))
    }
}

impl TokenSpellings {
    fn new(shared: &CompiledNetwork) -> Self {
        let CompiledNetwork { network, vocabulary, token_masks, whole_tokens, .. } = shared;
        let mut markups = Vec::from_iter(network.embeds.iter().filter_map(JsonSource::markup));
        markups.dedup_by_key(|markup| markup.name);
        let is_named = |&(token, name): &(TokenId, &str)| {
            (!whole_tokens.is_empty() && bits::get(whole_tokens, token))
                || markups.iter().any(|markup| markup.has_in_marker(name))
        };
        let controls = vocabulary.controls().filter(is_named);
        let mut names = Vec::from_iter(controls.map(|(token, name)| (name.as_bytes(), token)));
        let mut is_spelled = Vec::new();
        for mask in token_masks {
            let mut texts =
                bits::ones(mask).filter_map(|token| Some((vocabulary.text(token)?, token)));
            let (first, second) = (texts.next(), texts.next());
            names.extend(first.filter(|_| second.is_none()));
            is_spelled.push(second.is_some());
        }
        names.retain(|(name, _)| !name.is_empty());
        names.sort_unstable();
        names.dedup();
        TokenSpellings { names: Trie::new(names), is_spelled }
    }
}
