//! A grammar joined with a vocabulary, as one of the three kinds.

use std::sync::Arc;

use super::bans::JsonStrings;
use super::cfg::CompiledRules;
use super::json::CompiledSchema;
use super::recognizer::AnyRecognizer;
use super::regex::RegexRecognizer;
use crate::error::Result;
use crate::syntax::compose::Kind;
use crate::syntax::grammar::Grammar;
use crate::syntax::rules::network::Network;
use crate::vocab::Vocabulary;

/// What the requests of one grammar on one vocabulary share.
pub(crate) trait Compiled: Send + Sync {
    /// A recogniser for a new request, and where its texts have JSON strings.
    fn recognizer(&self) -> (Box<dyn AnyRecognizer>, JsonStrings);

    /// Stores the masks of the nearest states, until the cache is full or the work meter is spent.
    fn precompute(&self);

    fn memory_bytes(&self) -> usize;

    /// Whether some recogniser exists whose steps could add to its memory.
    fn can_grow(&self) -> bool;

    /// Its network, if it has one.
    fn network(&self) -> Option<Arc<Network>>;
}

/// With `spells_tokens`, a token that the grammar names stands for the text of that name.
pub(crate) fn compile(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    spells_tokens: bool,
) -> Result<Arc<dyn Compiled>> {
    Ok(match grammar.root.kind() {
        Kind::Language(language) => {
            Arc::new(RegexRecognizer::new(language, &grammar.limits, vocabulary)?)
        }
        Kind::Schema(schema, _) => Arc::new(CompiledSchema::new(schema, vocabulary)),
        Kind::Rules(rules) if !spells_tokens || rules.network.token_sets.is_empty() => {
            Arc::new(CompiledRules::new(rules, vocabulary)?)
        }
        _ => {
            let rules = grammar.to_rules((!spells_tokens).then_some(vocabulary))?;
            Arc::new(CompiledRules::new(&rules, vocabulary)?)
        }
    })
}
