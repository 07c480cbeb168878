//! A grammar joined with a vocabulary.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::error::{Result, Warning};
use crate::matcher::Matcher;
use crate::vocab::Vocabulary;

/// One kind of grammar, parsed and checked.
pub(crate) trait Source: Any + Send + Sync {
    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar>;

    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// A grammar ready for one vocabulary. It owns the stored masks, which its clones and all their
/// matchers share across threads.
#[derive(Clone)]
pub struct CompiledGrammar(Arc<dyn Fn() -> Matcher + Send + Sync>);

impl CompiledGrammar {
    pub(crate) fn new(matcher: impl Fn() -> Matcher + Send + Sync + 'static) -> Self {
        CompiledGrammar(Arc::new(matcher))
    }

    /// A matcher at the start of a new output.
    pub fn matcher(&self) -> Matcher {
        (self.0)()
    }

    /// Stores the masks of the reachable states now instead of on first use, up to
    /// [`Limits::cache_bytes`](crate::Limits::cache_bytes).
    pub fn precompute(&self) -> Result<()> {
        self.matcher().precompute()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").finish_non_exhaustive()
    }
}
