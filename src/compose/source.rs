//! A part as a grammar, and a grammar as a part.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::lower::Lowering;
use super::part::{Kind, Part};
use super::schemas::within;
use crate::cfg::CfgSource;
use crate::compiled::{CompiledGrammar, Source};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::grammar::Grammar;
use crate::json::JsonSource;
use crate::limits::Limits;
use crate::regex::RegexSource;
use crate::vocab::Vocabulary;

struct Composed {
    root: Part,
    limits: Limits,
}

impl Part {
    pub fn into_grammar(self, limits: &Limits) -> Result<Grammar> {
        if self.depth() > limits.nesting {
            let subject = "the grammar is nested too deeply";
            return Err(Error::past_limit("nesting", limits.nesting, subject));
        }
        self.conflict().cloned().map_or(Ok(()), Err)?;
        Ok(self.into_checked_grammar(limits))
    }

    /// For a part that is known to be shallow and to have a text.
    pub fn into_checked_grammar(self, limits: &Limits) -> Grammar {
        Grammar(Arc::new(Composed { root: self, limits: limits.clone() }))
    }

    pub fn of(grammar: &Grammar) -> Result<Part> {
        let source: Arc<dyn Any + Send + Sync> = grammar.0.clone();
        if let Some(composed) = source.downcast_ref::<Composed>() {
            Ok(composed.root.clone())
        } else if let Some(regex) = source.downcast_ref::<RegexSource>() {
            Ok(Part::new(Kind::Language(regex.language().clone())))
        } else if let Some(json) = source.downcast_ref::<JsonSource>() {
            Ok(Part::new(Kind::Schema(Arc::new(json.clone()), String::new())))
        } else {
            let cause = "this kind of grammar cannot be a part of another";
            let rules = source.downcast().map_err(|_| Error::new(ErrorKind::Unsupported, cause))?;
            Ok(Part::new(Kind::Rules(rules)))
        }
    }
}

impl Source for Composed {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let mut lowering = Lowering::new(Some(vocabulary), &self.limits);
        let root = lowering.lower(&self.root)?;
        CfgSource::new(lowering.rules, root, &self.limits)?.compile(vocabulary)
    }

    fn compile_as_text(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let mut lowering = Lowering::new(None, &self.limits);
        lowering.rules.spells_tokens = true;
        let root = lowering.lower(&self.root)?;
        CfgSource::new(lowering.rules, root, &self.limits)?.compile(vocabulary)
    }

    fn warnings(&self) -> Vec<Warning> {
        let (mut warnings, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![&self.root];
        while let Some(part) = pending.pop() {
            if !seen.insert(part.id()) {
                continue;
            }
            pending.extend(part.kind().parts().into_iter().rev());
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
                Kind::Rules(source) => warnings.extend(source.warnings()),
                Kind::MarkedRules(source) => warnings.extend(source.warnings()),
                _ => {}
            }
        }
        warnings
    }
}
