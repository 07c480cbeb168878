//! Takes the place of the function with which llama-server makes a request's grammar sampler.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use maskwright::{CompileCache, GrammarKind, Vocabulary};
use maskwright_c::{mw_compiled, mw_last_error, mw_vocabulary};
use parking_lot::Mutex;

use crate::{grammar_options, marks};

static GRAMMARS: LazyLock<CompileCache> = LazyLock::new(|| CompileCache::new(256 << 20));
/// The vocabulary for the latest `llama_vocab`, with that one's address. A process serves one model.
static VOCABULARY: Mutex<Option<(usize, Vocabulary)>> = Mutex::new(None);

type InitGrammar = unsafe extern "C" fn(*const c_void, *const c_char, *const c_char) -> *mut c_void;

// These are in maskwright-llama.c, to which our handles are opaque.
#[allow(improper_ctypes)]
unsafe extern "C" {
    fn mw_llama_vocabulary(vocab: *const c_void) -> Option<Box<mw_vocabulary>>;
    fn mw_llama_sampler_new(compiled: &mw_compiled, options: *const c_void) -> *mut c_void;
}

/// A sampler of ours for a marked grammar, and llama.cpp's own for any other. For null, llama-server
/// fails the request.
///
/// # Safety
///
/// `vocab` is a live `llama_vocab`, and each text is null or ends with NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn llama_sampler_init_grammar(
    vocab: *const c_void,
    grammar: *const c_char,
    root: *const c_char,
) -> *mut c_void {
    // SAFETY: the caller vouches for the text.
    let gbnf = (!grammar.is_null()).then(|| unsafe { CStr::from_ptr(grammar) }.to_string_lossy());
    let sampler = match gbnf.filter(|gbnf| marks::is_marked(gbnf)) {
        // SAFETY: the caller vouches for the vocabulary.
        Some(gbnf) => unsafe { our_sampler(vocab, &gbnf) },
        // SAFETY: that function asks what this one does.
        None => their_function().map(|init| unsafe { init(vocab, grammar, root) }),
    };
    sampler.unwrap_or_else(|error| {
        eprintln!("maskwright: {error:#}");
        null_mut()
    })
}

fn their_function() -> Result<InitGrammar> {
    // SAFETY: the name ends with NUL, and llama.h gives the function of that name this type.
    let found: Option<InitGrammar> = unsafe {
        std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"llama_sampler_init_grammar".as_ptr()))
    };
    found.context("libllama has no llama_sampler_init_grammar")
}

/// `vocab` is a live `llama_vocab`.
unsafe fn our_sampler(vocab: *const c_void, gbnf: &str) -> Result<*mut c_void> {
    let mut latest = VOCABULARY.lock();
    let (_, vocabulary) = match &mut *latest {
        Some(known) if known.0 == vocab.addr() => known,
        latest => {
            // SAFETY: the caller vouches for `vocab`.
            let made = unsafe { mw_llama_vocabulary(vocab) }.ok_or_else(last_error)?;
            eprintln!("maskwright: structured outputs use Maskwright");
            latest.insert((vocab.addr(), Vocabulary::from(*made)))
        }
    };
    let gbnf = marks::unmark(gbnf, vocabulary);
    let compiled = GRAMMARS.compile(GrammarKind::Gbnf, &gbnf, &grammar_options(), vocabulary)?;
    // SAFETY: the sampler keeps no pointer to the handle, and null means the default options.
    let sampler = unsafe { mw_llama_sampler_new(&compiled.into(), null()) };
    if sampler.is_null() { Err(last_error()) } else { Ok(sampler) }
}

fn last_error() -> anyhow::Error {
    // SAFETY: the message ends with NUL, and lasts until this thread's next call of the C API.
    anyhow!(unsafe { CStr::from_ptr(mw_last_error()) }.to_string_lossy().into_owned())
}
