//! The ways to make a grammar.

use std::fmt;
use std::sync::Arc;

use crate::compiled::{CompiledGrammar, Source};
use crate::error::{Result, Warning};
use crate::vocab::Vocabulary;

/// A parsed and checked grammar, independent of any vocabulary.
#[derive(Clone)]
pub struct Grammar(Arc<dyn Source>);

impl Grammar {
    /// Joins the grammar with a vocabulary.
    pub fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        self.0.compile(vocabulary)
    }

    /// The parts that compile but probably do not do what was meant. Finding them takes a pass over
    /// the whole grammar.
    pub fn warnings(&self) -> Vec<Warning> {
        self.0.warnings()
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").finish_non_exhaustive()
    }
}
