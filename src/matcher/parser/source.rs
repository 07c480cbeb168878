//! The rules that a compiled grammar's parsers follow. They are built for the first parser, so a
//! grammar that only makes masks never pays for them.

use std::sync::{Arc, OnceLock};

use crate::engine::Compiled;
use crate::engine::trace::LabelledRules;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::compose::Kind;
use crate::syntax::grammar::Grammar;
use crate::vocab::Vocabulary;

pub(crate) struct ParserSource {
    /// `None` for rules without labels, whose network for masks will do.
    grammar: Option<Grammar>,
    grammar_bytes: OnceLock<usize>,
    rules: OnceLock<Arc<LabelledRules>>,
}

impl ParserSource {
    pub fn new(grammar: &Grammar) -> Self {
        let root = &grammar.root;
        let is_plain =
            root.label().is_none() && matches!(root.kind(), Kind::Rules(it) if !it.has_labels());
        let grammar = (!is_plain).then(|| grammar.clone());
        ParserSource { grammar, grammar_bytes: OnceLock::new(), rules: OnceLock::new() }
    }

    pub fn rules(
        &self,
        compiled: &dyn Compiled,
        vocabulary: &Vocabulary,
        limits: &Limits,
    ) -> Result<Arc<LabelledRules>> {
        if let Some(rules) = self.rules.get() {
            return Ok(rules.clone());
        }
        let rules = work::compile(limits, || {
            let network = match &self.grammar {
                Some(grammar) => Arc::new(grammar.to_labelled_network(vocabulary)?),
                None => compiled.network().expect("rules compile to a network"),
            };
            LabelledRules::new(network, vocabulary, limits)
        })?;
        Ok(self.rules.get_or_init(|| Arc::new(rules)).clone())
    }

    pub fn memory_bytes(&self) -> usize {
        let Some(grammar) = &self.grammar else { return size_of::<Self>() };
        size_of::<Self>()
            + self.grammar_bytes.get_or_init(|| grammar.root.memory_bytes())
            + self.rules.get().map_or(0, |rules| rules.memory_bytes())
    }
}
