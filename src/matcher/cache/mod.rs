//! Compiled grammars, kept for the requests that repeat them.

mod store;

use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::compiled::CompiledGrammar;
use crate::error::{ErrorKind, Result};
use crate::support::cancel;
use crate::syntax::compose::{ToolFormat, Tools};
use crate::syntax::grammar::{Grammar, GrammarKind};
use crate::syntax::options::GrammarOptions;
use crate::vocab::Vocabulary;
use store::{Key, Outcome, Store};

/// How often a thread that waits for another's compile looks at its own cancellation.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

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
/// A grammar grows as its masks are stored, so each request also measures a few of the grammars in
/// use again. When the cache is full, the least recently requested are dropped. Their matchers keep
/// working.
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
    /// A request's key is two hashes with random seeds, so that its text need not be copied or
    /// compared.
    hashers: [RandomState; 2],
    store: Mutex<Store>,
    compile_ended: Condvar,
}

/// Marks a key as being compiled. Dropping it wakes the threads that wait, even after a panic.
struct CompileGuard<'a> {
    shared: &'a Shared,
    key: Key,
    outcome: Arc<OnceLock<Outcome>>,
}

impl Drop for CompileGuard<'_> {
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
    ///
    /// # Errors
    ///
    /// It fails as [`Grammar::from_text`] and [`Grammar::compile`] do, and gives the stored error
    /// again for the same request. [`Cancelled`](ErrorKind::Cancelled) if this thread's
    /// [`Cancellation`](crate::Cancellation) takes effect while it compiles or waits.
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
        /// How many entries each request weighs again. A request puts only one in use, so this
        /// keeps up.
        const REWEIGHED: usize = 4;
        let identity = (&request, options.identity(), vocabulary.address());
        let key = self.0.hashers.each_ref().map(|hasher| hasher.hash_one(&identity));
        let outcome = match self.find_or_claim(key)? {
            Ok(known) => known,
            Err(guard) => {
                let outcome = request.grammar(options).and_then(|read| read.compile(vocabulary));
                if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
                    guard.outcome.get_or_init(|| outcome.clone());
                    Store::insert(&self.0.store, key, &outcome, vocabulary);
                }
                outcome
            }
        };
        Store::reweigh(&self.0.store, REWEIGHED);
        outcome
    }

    /// The outcome for `key`, if it is stored or another thread is compiling it. Otherwise the
    /// inner `Err` makes this thread the one to compile it.
    fn find_or_claim(&self, key: Key) -> Result<Result<Outcome, CompileGuard<'_>>> {
        let mut awaited = None::<Arc<OnceLock<Outcome>>>;
        loop {
            // A cancellation's condition is the caller's code, so it runs without the lock.
            cancel::check()?;
            let mut store = self.0.store.lock();
            // An outcome that was too large to store is still handed to the threads that waited for
            // it.
            if let Some(known) = store.get(key).or_else(|| awaited?.get().cloned()) {
                store.counts.hits += 1;
                return Ok(Ok(known));
            }
            awaited = store.compiling.get(&key).cloned();
            if awaited.is_none() {
                store.counts.misses += 1;
                let outcome = store.compiling.entry(key).or_default().clone();
                return Ok(Err(CompileGuard { shared: &self.0, key, outcome }));
            }
            self.0.compile_ended.wait_for(&mut store, POLL_INTERVAL);
        }
    }
}

impl fmt::Debug for CompileCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = self.0.store.lock().stats();
        f.debug_tuple("CompileCache").field(&stats).finish()
    }
}
