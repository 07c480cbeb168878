//! A part as a grammar.

use super::lower::Lowering;
use super::part::{Kind, Part};
use super::schemas::within;
use crate::error::{Error, Place, Result, Warning};
use crate::limits::Limits;
use crate::syntax::grammar::Grammar;
use crate::syntax::rules::CfgSource;
use crate::syntax::rules::network::Network;
use crate::vocab::Vocabulary;

impl Grammar {
    /// The whole grammar as rules. Without a vocabulary, a token stands for the text of its name.
    pub(crate) fn to_rules(&self, vocabulary: Option<&Vocabulary>) -> Result<CfgSource> {
        let mut lowering = Lowering::new(vocabulary, &self.limits);
        lowering.rules.spells_tokens = vocabulary.is_none();
        let root = lowering.lower(&self.root)?;
        CfgSource::new(lowering.rules, root, &self.limits)
    }

    /// The whole grammar as a network that has its labels.
    pub(crate) fn to_labelled_network(&self, vocabulary: &Vocabulary) -> Result<Network> {
        let mut lowering = Lowering::new(Some(vocabulary), &self.limits);
        lowering.rules.keeps_labels = true;
        let root = lowering.lower(&self.root)?;
        lowering.rules.into_network(root, &self.limits)
    }
}

impl Part {
    pub fn into_grammar(self, limits: &Limits) -> Result<Grammar> {
        if self.depth() > limits.nesting {
            let subject = "the grammar is nested too deeply";
            return Err(Error::past_limit("nesting", limits.nesting, subject));
        }
        self.conflict().cloned().map_or(Ok(()), Err)?;
        // Under bans, a composed grammar is screened as a whole, also if it is only one schema or regex.
        let is_leaf = matches!(self.kind(), Kind::Language(_) | Kind::Schema(..));
        let root = if is_leaf { Part::sequence([self]) } else { self };
        Ok(Grammar { root, limits: limits.clone() })
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for part in self.all() {
            warnings.extend_from_slice(part.own_warnings());
            match part.kind() {
                Kind::Nothing(error) => {
                    let place = error.place().cloned().unwrap_or(Place::Pointer(String::new()));
                    let cause = format!("this part can never be written: {}", error.cause());
                    warnings.push(Warning::new(place, cause));
                }
                Kind::Schema(source, pointer) => {
                    let placed = |w: Warning| Warning::new(within(pointer, w.place()), w.cause());
                    warnings.extend(source.warnings().into_iter().map(placed));
                }
                Kind::Rules(source) | Kind::MarkedRules(source) => {
                    warnings.extend(source.warnings())
                }
                _ => {}
            }
        }
        warnings
    }
}
