//! The bounds on size, nesting, work and memory.

use crate::error::{Error, Result};

/// Bounds on what one grammar may cost. Passing one is an error of kind
/// [`Limit`](crate::ErrorKind::Limit) that names the field.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of grammar text. Default: 32 MiB.
    pub grammar_bytes: usize,
    /// Levels of nesting in a grammar, and of open brackets in generated text. Default: 500.
    pub nesting: usize,
    /// States in the automaton of one regex, pattern or intersection of them. Default: 100,000.
    pub automaton_states: usize,
    /// Units of work in one compile, over all its stages and patterns; a unit takes some tens of
    /// nanoseconds. Default: 20,000,000.
    pub compile_work: u64,
    /// Units of work in one step of a matcher, such as a mask or an accepted token. They go to
    /// building the parts of a grammar that this step is the first to need. Default: 2,000,000.
    pub step_work: u64,
    /// Partial readings of the text that the parser of a context-free grammar handles at one byte.
    /// Only a badly ambiguous grammar has many. At the end of the text, `step_work` applies
    /// instead. Default: 50,000.
    pub parser_items: usize,
    /// Items in one `uniqueItems` array of an output, apart from strings and from the items of an
    /// array of integers. Default: 1,000,000.
    pub compared_items: usize,
    /// Bytes of masks and states that one compiled grammar keeps for later requests.
    /// Default: 16 MiB.
    pub cache_bytes: usize,
    /// Bytes that one matcher keeps of its output, which is what lets it roll back. Default: 256 MiB.
    pub matcher_bytes: usize,
}

impl Limits {
    /// The limits of a grammar that is made of others. A limit that some parts have changed is the
    /// largest of theirs, and it binds the whole even if it is below the default.
    pub(crate) fn of_parts(parts: &[Limits]) -> Self {
        fn kept<T: Ord>(parts: &[Limits], limit: fn(&Limits) -> T) -> T {
            let default = limit(&Limits::default());
            parts.iter().map(limit).filter(|value| *value != default).max().unwrap_or(default)
        }
        Limits {
            grammar_bytes: kept(parts, |it| it.grammar_bytes),
            nesting: kept(parts, |it| it.nesting),
            automaton_states: kept(parts, |it| it.automaton_states),
            compile_work: kept(parts, |it| it.compile_work),
            step_work: kept(parts, |it| it.step_work),
            parser_items: kept(parts, |it| it.parser_items),
            compared_items: kept(parts, |it| it.compared_items),
            cache_bytes: kept(parts, |it| it.cache_bytes),
            matcher_bytes: kept(parts, |it| it.matcher_bytes),
        }
    }

    #[inline]
    pub(crate) fn check_step_work(&self, units: usize) -> Result<()> {
        if units as u64 > self.step_work {
            let subject = "a step takes too much work";
            return Err(Error::past_limit("step_work", self.step_work, subject));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_matcher_bytes(&self, bytes: usize) -> Result<()> {
        if bytes > self.matcher_bytes {
            let subject = "the output takes too much memory to follow";
            return Err(Error::past_limit("matcher_bytes", self.matcher_bytes, subject));
        }
        Ok(())
    }

    pub(crate) fn check_grammar_bytes(&self, bytes: usize) -> Result<()> {
        if bytes > self.grammar_bytes {
            let subject = "the grammar's text is too long";
            return Err(Error::past_limit("grammar_bytes", self.grammar_bytes, subject));
        }
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            grammar_bytes: 32 << 20,
            nesting: 500,
            automaton_states: 100_000,
            compile_work: 20_000_000,
            step_work: 2_000_000,
            parser_items: 50_000,
            compared_items: 1_000_000,
            cache_bytes: 16 << 20,
            matcher_bytes: 256 << 20,
        }
    }
}
