//! A grammar joined with a vocabulary.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::cancel;
use crate::error::{Result, Warning};
use crate::limits::Limits;
use crate::matcher::{Matcher, MatcherOptions};
use crate::vocab::Vocabulary;

/// One kind of grammar, parsed and checked.
pub(crate) trait Source: Any + Send + Sync {
    fn limits(&self) -> &Limits;

    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar>;

    /// Like `compile`, but a token that the grammar names stands for the text of that name.
    fn compile_as_text(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        self.compile(vocabulary)
    }

    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// One kind of grammar, joined with a vocabulary.
pub(crate) trait Compiled: Send + Sync + 'static {
    fn matcher(&self) -> Matcher;

    fn precompute(&self) -> Result<()>;

    fn memory_bytes(&self) -> usize;

    /// Whether some matcher exists whose steps could add to its memory.
    fn can_grow(&self) -> bool;
}

/// A grammar ready for one vocabulary. It owns the stored masks, which its clones and all their
/// matchers share across threads.
#[derive(Clone)]
pub struct CompiledGrammar(Arc<dyn Compiled>, Vocabulary);

impl CompiledGrammar {
    pub(crate) fn new(compiled: impl Compiled, vocabulary: &Vocabulary) -> Self {
        CompiledGrammar(Arc::new(compiled), vocabulary.clone())
    }

    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        &self.1
    }

    /// A matcher at the start of a new output.
    pub fn matcher(&self) -> Matcher {
        self.0.matcher()
    }

    /// A matcher at the start of a new output, with bans, a budget or other options.
    ///
    /// # Errors
    ///
    /// | Kind | When |
    /// | --- | --- |
    /// | [`Budget`](crate::ErrorKind::Budget) | No completion fits in `max_tokens` |
    /// | [`Banned`](crate::ErrorKind::Banned) | There is a budget, and every completion that was tried is banned |
    /// | [`Limit`](crate::ErrorKind::Limit) | Finding a completion passes a limit |
    /// | [`Argument`](crate::ErrorKind::Argument) | A stop token or the bans are not of this vocabulary |
    pub fn matcher_with(&self, options: &MatcherOptions) -> Result<Matcher> {
        options.apply(self.matcher())
    }

    /// Stores the masks of the reachable states now instead of on first use, up to
    /// [`Limits::cache_bytes`](crate::Limits::cache_bytes).
    pub fn precompute(&self) -> Result<()> {
        self.0.precompute()?;
        cancel::check()
    }

    /// An estimate of the memory that it holds now, which grows as its matchers store masks. It
    /// leaves out the matchers themselves, and the tables and masks that belong to the vocabulary.
    pub fn memory_bytes(&self) -> usize {
        self.0.memory_bytes()
    }

    /// Whether its memory can change without a call on this very handle.
    pub(crate) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.0) > 1 || self.0.can_grow()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").finish_non_exhaustive()
    }
}
