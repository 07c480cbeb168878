//! Compiled grammars, kept for the requests that repeat them.

mod store;

use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::cancel;
use crate::compiled::CompiledGrammar;
use crate::compose::{ToolFormat, Tools};
use crate::error::{ErrorKind, Result};
use crate::grammar::Grammar;
use crate::grammar_kind::GrammarKind;
use crate::options::GrammarOptions;
use crate::vocab::Vocabulary;
use store::{Key, Outcome, Store};

/// How often a thread that waits for another's compile looks at its own cancellation.
const PATIENCE: Duration = Duration::from_millis(2);

#[derive(Hash)]
enum Request<'a> {
    Text(GrammarKind, &'a str),
    Choices(&'a [&'a str]),
    Tools(&'a Tools, &'a ToolFormat),
}

impl Request<'_> {
    fn grammar(&self, options: &GrammarOptions) -> Result<Grammar> {
        match *self {
            Request::Text(kind, text) => Grammar::from_text(kind, text, options),
            Request::Choices(choices) => Grammar::from_choices_with(choices, options),
            Request::Tools(tools, format) => Grammar::from_tools_with(tools, format, options),
        }
    }
}

/// What a [`CompileCache`] holds, and what it has done.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct CacheStats {
    /// The grammars and errors that it holds.
    pub entries: usize,
    /// Their memory when each was last weighed.
    pub bytes: usize,
    /// The requests that were answered without a compile of their own.
    pub hits: u64,
    /// The compiles that were begun.
    pub misses: u64,
    /// The entries that were dropped to make room.
    pub evictions: u64,
}

/// Compiled grammars by their text, kind, options and vocabulary, within a bound in bytes. Its clones
/// are one cache, which threads share.
///
/// When several threads ask for the same grammar, one compiles it and the others wait; requests for
/// other grammars do not. Errors are kept too, except that of a [`Cancellation`](crate::Cancellation),
/// which fails only the request that ran under it.
///
/// Grammars grow as their masks are stored, so each request weighs a few of those in use again. The
/// least recently asked for are dropped first, which does not affect their matchers.
///
/// ```
/// use maskwright::{CompileCache, GrammarKind, GrammarOptions, Token, Vocabulary};
///
/// let vocabulary = Vocabulary::new([Token::Text(b"7".into()), Token::Unused], &[1])?;
/// let (cache, options) = (CompileCache::new(64 << 20), GrammarOptions::new());
/// for _ in 0..3 {
///     let grammar = cache.compile(GrammarKind::Regex, r"\d+", &options, &vocabulary)?;
///     assert!(grammar.matcher().accept_token(0)?);
/// }
/// assert_eq!(cache.stats().misses, 1);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone)]
pub struct CompileCache(Arc<Shared>);

struct Shared {
    /// Two keyed hashes stand for a request, so that its text is not copied.
    hashers: [RandomState; 2],
    store: Mutex<Store>,
    compile_ended: Condvar,
}

/// A compile that is under way. However it ends, those who wait for it go on.
struct Turn<'a> {
    shared: &'a Shared,
    key: Key,
    outcome: Arc<OnceLock<Outcome>>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.shared.store.lock().compiling.remove(&self.key);
        self.shared.compile_ended.notify_all();
    }
}

impl CompileCache {
    /// An empty cache that holds about `capacity_bytes` at most.
    pub fn new(capacity_bytes: usize) -> Self {
        let (hashers, compile_ended) = Default::default();
        let store = Mutex::new(Store::new(capacity_bytes));
        CompileCache(Arc::new(Shared { hashers, store, compile_ended }))
    }

    /// [`Grammar::from_text`], compiled for `vocabulary` or any clone of it.
    pub fn compile(
        &self,
        kind: GrammarKind,
        text: &str,
        options: &GrammarOptions,
        vocabulary: &Vocabulary,
    ) -> Result<CompiledGrammar> {
        self.answer(Request::Text(kind, text), options, vocabulary)
    }

    /// Like [`compile`](Self::compile), for [`Grammar::from_choices_with`].
    pub fn compile_choices(
        &self,
        choices: &[impl AsRef<str>],
        options: &GrammarOptions,
        vocabulary: &Vocabulary,
    ) -> Result<CompiledGrammar> {
        let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
        self.answer(Request::Choices(&choices), options, vocabulary)
    }

    /// Like [`compile`](Self::compile), for [`Grammar::from_tools_with`].
    pub fn compile_tools(
        &self,
        tools: &Tools,
        format: &ToolFormat,
        options: &GrammarOptions,
        vocabulary: &Vocabulary,
    ) -> Result<CompiledGrammar> {
        self.answer(Request::Tools(tools, format), options, vocabulary)
    }

    /// Its figures, after weighing every grammar in use again and evicting what does not fit.
    pub fn stats(&self) -> CacheStats {
        Store::reweigh(&self.0.store, usize::MAX);
        self.0.store.lock().stats()
    }

    /// Drops every entry. Grammars that were handed out keep working.
    pub fn clear(&self) {
        let entries = self.0.store.lock().take_all();
        drop(entries);
    }

    fn answer(
        &self,
        request: Request,
        options: &GrammarOptions,
        vocabulary: &Vocabulary,
    ) -> Outcome {
        /// More than the one entry that a request puts in use, so that weighing keeps up.
        const REWEIGHED: usize = 4;
        let identity = (&request, options.identity(), vocabulary.address());
        let key = self.0.hashers.each_ref().map(|hasher| hasher.hash_one(&identity));
        let outcome = match self.known_or_turn(key)? {
            Ok(known) => known,
            Err(turn) => {
                let outcome = request.grammar(options).and_then(|read| read.compile(vocabulary));
                if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
                    turn.outcome.get_or_init(|| outcome.clone());
                    Store::insert(&self.0.store, key, &outcome, vocabulary);
                }
                outcome
            }
        };
        Store::reweigh(&self.0.store, REWEIGHED);
        outcome
    }

    /// The outcome, if it is stored or another thread reaches it; or else this thread's turn.
    fn known_or_turn(&self, key: Key) -> Result<Result<Outcome, Turn<'_>>> {
        let mut store = self.0.store.lock();
        let mut awaited = None::<Arc<OnceLock<Outcome>>>;
        loop {
            cancel::check()?;
            // What is too large to store still serves those who waited for it.
            if let Some(known) = store.get(key).or_else(|| awaited?.get().cloned()) {
                store.counts.hits += 1;
                return Ok(Ok(known));
            }
            awaited = store.compiling.get(&key).cloned();
            if awaited.is_none() {
                store.counts.misses += 1;
                let outcome = store.compiling.entry(key).or_default().clone();
                return Ok(Err(Turn { shared: &self.0, key, outcome }));
            }
            self.0.compile_ended.wait_for(&mut store, PATIENCE);
        }
    }
}

impl fmt::Debug for CompileCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = self.0.store.lock().stats();
        f.debug_tuple("CompileCache").field(&stats).finish()
    }
}
