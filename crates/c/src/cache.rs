//! Compiled grammars that requests share.

use std::ffi::c_char;

use maskwright::{CompileCache, CompiledGrammar, GrammarKind, GrammarOptions, Vocabulary};

use crate::arguments::{self, given, text_list, unknown_constant};
use crate::compiled::mw_compiled;
use crate::options::mw_grammar_options;
use crate::status::{Result, free, handle, mw_status, status};
use crate::tools::{mw_tool_format, mw_tools};
use crate::vocabulary::mw_vocabulary;

/// Keeps compiled grammars, and compiles each once even if many threads ask at the same time.
pub struct mw_cache(CompileCache);

/// As for `mw_grammar_from_json_schema`.
pub const MW_KIND_JSON_SCHEMA: u32 = 0;
/// As for `mw_grammar_from_regex`.
pub const MW_KIND_REGEX: u32 = 1;
/// As for `mw_grammar_from_gbnf`.
pub const MW_KIND_GBNF: u32 = 2;
/// As for `mw_grammar_from_lark`.
pub const MW_KIND_LARK: u32 = 3;
/// As for `mw_grammar_from_structural_tag`.
pub const MW_KIND_STRUCTURAL_TAG: u32 = 4;

fn ask(
    cache: Option<&mw_cache>,
    options: Option<&mw_grammar_options>,
    vocabulary: Option<&mw_vocabulary>,
    compile: impl FnOnce(&CompileCache, &GrammarOptions, &Vocabulary) -> Result<CompiledGrammar>,
) -> Option<Box<mw_compiled>> {
    handle(|| {
        let (cache, vocabulary) = (given(cache, "cache")?, given(vocabulary, "vocabulary")?);
        let defaults = GrammarOptions::new();
        compile(&cache.0, options.map_or(&defaults, |options| &options.0), &vocabulary.0)
            .map(mw_compiled)
    })
}

/// An empty cache that holds about `capacity_bytes` at most.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cache_new(capacity_bytes: usize) -> Option<Box<mw_cache>> {
    handle(|| Ok(mw_cache(CompileCache::new(capacity_bytes))))
}

/// The compiled grammar for a text of an MW_KIND_*. The caller frees the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_cache_compile(
    cache: Option<&mw_cache>,
    kind: u32,
    text: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
    vocabulary: Option<&mw_vocabulary>,
) -> Option<Box<mw_compiled>> {
    ask(cache, options, vocabulary, |cache, options, vocabulary| {
        let kind = match kind {
            MW_KIND_JSON_SCHEMA => GrammarKind::JsonSchema,
            MW_KIND_REGEX => GrammarKind::Regex,
            MW_KIND_GBNF => GrammarKind::Gbnf,
            MW_KIND_LARK => GrammarKind::Lark,
            MW_KIND_STRUCTURAL_TAG => GrammarKind::StructuralTag,
            other => return Err(unknown_constant(other, "MW_KIND_")),
        };
        // SAFETY: the caller vouches for the text.
        let text = unsafe { arguments::text(text, length, "text") }?;
        Ok(cache.compile(kind, text, options, vocabulary)?)
    })
}

/// The same for `mw_grammar_from_choices`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_cache_compile_choices(
    cache: Option<&mw_cache>,
    choices: *const *const c_char,
    lengths: *const usize,
    count: usize,
    options: Option<&mw_grammar_options>,
    vocabulary: Option<&mw_vocabulary>,
) -> Option<Box<mw_compiled>> {
    ask(cache, options, vocabulary, |cache, options, vocabulary| {
        // SAFETY: the caller vouches for the list.
        let choices = unsafe { text_list(choices, lengths, count, "choices") }?;
        Ok(cache.compile_choices(&choices, options, vocabulary)?)
    })
}

/// The same for `mw_grammar_from_tools`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cache_compile_tools(
    cache: Option<&mw_cache>,
    tools: Option<&mw_tools>,
    format: Option<&mw_tool_format>,
    options: Option<&mw_grammar_options>,
    vocabulary: Option<&mw_vocabulary>,
) -> Option<Box<mw_compiled>> {
    ask(cache, options, vocabulary, |cache, options, vocabulary| {
        let (tools, format) = (given(tools, "tools")?, given(format, "format")?);
        Ok(cache.compile_tools(&tools.0, &format.0, options, vocabulary)?)
    })
}

/// Drops every entry. Grammars that were handed out keep working.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cache_clear(cache: Option<&mw_cache>) -> mw_status {
    status(|| given(cache, "cache").map(|cache| cache.0.clear()))
}

/// Frees a cache.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cache_free(cache: Option<Box<mw_cache>>) {
    free(cache)
}
