//! A grammar joined with a vocabulary.

use std::fmt;
use std::sync::Arc;

use super::options::own_stop_tokens;
use super::parser::ParserSource;
use super::{Matcher, MatcherOptions, Parser};
use crate::engine::{self, Compiled};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::{cancel, work};
use crate::syntax::grammar::Grammar;
use crate::vocab::Vocabulary;

impl Grammar {
    /// Joins the grammar with a vocabulary. Do it once, and take a matcher for each request.
    ///
    /// # Errors
    ///
    /// | Kind | When |
    /// | --- | --- |
    /// | [`Invalid`](crate::ErrorKind::Invalid) | The grammar names a token that the vocabulary lacks |
    /// | [`Unsatisfiable`](crate::ErrorKind::Unsatisfiable) | With these tokens, no text fits |
    /// | [`Limit`](crate::ErrorKind::Limit), [`Cancelled`](crate::ErrorKind::Cancelled) | It passes one of the grammar's [`Limits`], or is stopped |
    ///
    /// ```
    /// use maskwright::{Grammar, Token, Vocabulary};
    ///
    /// let tokens = ["yes", "no", "maybe", "<eos>"].map(|text| Token::Text(text.into()));
    /// let compiled = Grammar::from_regex("yes|no")?.compile(&Vocabulary::new(tokens, &[3])?)?;
    /// assert_eq!(Vec::from_iter(compiled.matcher().mask()?.allowed()), [0, 1]);
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let kind = work::compile(&self.limits, || engine::compile(self, vocabulary, false))?;
        let (parsers, limits) = (Arc::new(ParserSource::new(self)), self.limits.clone());
        Ok(CompiledGrammar { kind, parsers, vocabulary: vocabulary.clone(), limits })
    }
}

/// A grammar ready for one vocabulary. It owns the stored masks, which its clones and all their
/// matchers share across threads.
#[derive(Clone)]
pub struct CompiledGrammar {
    kind: Arc<dyn Compiled>,
    parsers: Arc<ParserSource>,
    pub(crate) vocabulary: Vocabulary,
    limits: Limits,
}

impl CompiledGrammar {
    /// A matcher at the start of a new output.
    pub fn matcher(&self) -> Matcher {
        let (recognizer, json_strings) = self.kind.recognizer();
        Matcher::new(recognizer, self.vocabulary.clone(), json_strings)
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
    /// | [`Cancelled`](crate::ErrorKind::Cancelled) | There is a budget, and a [`Cancellation`](crate::Cancellation) has taken effect |
    /// | [`Argument`](crate::ErrorKind::Argument) | A stop token or the bans are not of this vocabulary |
    pub fn matcher_with(&self, options: &MatcherOptions) -> Result<Matcher> {
        options.apply(self.matcher())
    }

    /// A parser at the start of a new output.
    ///
    /// # Errors
    ///
    /// The first call builds the rules that all the grammar's parsers share. That is a compile, and
    /// can fail with [`Limit`](crate::ErrorKind::Limit) or [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn parser(&self) -> Result<Parser> {
        self.parser_with(&MatcherOptions::new())
    }

    /// A parser for an output that was written under `options`. It takes their stop tokens and their
    /// leading space. Bans and a budget only narrow what is written, so it does not check them.
    ///
    /// # Errors
    ///
    /// As for [`parser`](Self::parser), and [`Argument`](crate::ErrorKind::Argument) if a stop token is
    /// not of this vocabulary.
    pub fn parser_with(&self, options: &MatcherOptions) -> Result<Parser> {
        let stops = own_stop_tokens(&options.stop_tokens, &self.vocabulary)?;
        let rules = self.parsers.rules(&*self.kind, &self.vocabulary, &self.limits)?;
        Ok(Parser::new(rules, stops, options.drop_leading_space))
    }

    /// Stores the masks of the reachable states now instead of on first use, up to
    /// [`Limits::cache_bytes`](crate::Limits::cache_bytes).
    pub fn precompute(&self) -> Result<()> {
        work::compile(&self.limits, || {
            self.kind.precompute();
            Ok(())
        })?;
        cancel::check()
    }

    /// An estimate of the memory that it holds now, which grows as its matchers store masks. It
    /// leaves out the matchers themselves, and the tables and masks that belong to the vocabulary.
    pub fn memory_bytes(&self) -> usize {
        self.kind.memory_bytes() + self.parsers.memory_bytes()
    }

    /// Whether its memory can change without a call on this very handle.
    pub(crate) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.kind) > 1 || self.kind.can_grow()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").finish_non_exhaustive()
    }
}
