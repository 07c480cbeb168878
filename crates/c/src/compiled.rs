//! A grammar joined with a vocabulary.

use maskwright::CompiledGrammar;

use crate::arguments::given;
use crate::grammar::mw_grammar;
use crate::status::{free, handle, mw_status, status};
use crate::vocabulary::mw_vocabulary;

/// A grammar ready for one vocabulary. All its matchers share the masks that it stores.
pub struct mw_compiled(pub(crate) CompiledGrammar);

impl From<CompiledGrammar> for mw_compiled {
    fn from(compiled: CompiledGrammar) -> Self {
        mw_compiled(compiled)
    }
}

/// Joins a grammar with a vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compile(
    grammar: Option<&mw_grammar>,
    vocabulary: Option<&mw_vocabulary>,
) -> Option<Box<mw_compiled>> {
    handle(|| {
        Ok(mw_compiled(given(grammar, "grammar")?.0.compile(&given(vocabulary, "vocabulary")?.0)?))
    })
}

/// Stores the masks of the reachable states now instead of on first use, up to "cache_bytes".
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiled_precompute(compiled: Option<&mw_compiled>) -> mw_status {
    status(|| Ok(given(compiled, "compiled")?.0.precompute()?))
}

/// Frees a compiled grammar.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiled_free(compiled: Option<Box<mw_compiled>>) {
    free(compiled)
}
