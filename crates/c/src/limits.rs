//! The bounds on size, nesting, work and memory.

use std::ffi::c_char;

use maskwright::Limits;

use crate::arguments::{given, terminated};
use crate::status::{Failure, free, handle, mw_status, status};

/// Bounds on what a grammar or a ban list may cost.
pub struct mw_limits(pub(crate) Limits);

/// The default limits.
#[unsafe(no_mangle)]
pub extern "C" fn mw_limits_new() -> Option<Box<mw_limits>> {
    handle(|| Ok(mw_limits(Limits::default())))
}

/// Sets "grammar_bytes", "nesting", "automaton_states", "compile_work", "step_work",
/// "parser_items", "compared_items", "cache_bytes" or "matcher_bytes".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_limits_set(
    limits: Option<&mut mw_limits>,
    name: *const c_char,
    value: u64,
) -> mw_status {
    status(|| {
        let limits = &mut given(limits, "limits")?.0;
        let size = usize::try_from(value).unwrap_or(usize::MAX);
        // SAFETY: the caller vouches for the name.
        match unsafe { terminated(name, "name") }? {
            "grammar_bytes" => limits.grammar_bytes = size,
            "nesting" => limits.nesting = size,
            "automaton_states" => limits.automaton_states = size,
            "compile_work" => limits.compile_work = value,
            "step_work" => limits.step_work = value,
            "parser_items" => limits.parser_items = size,
            "compared_items" => limits.compared_items = size,
            "cache_bytes" => limits.cache_bytes = size,
            "matcher_bytes" => limits.matcher_bytes = size,
            other => return Err(Failure::argument(format!("no limit is named {other:?}"))),
        }
        Ok(())
    })
}

/// Frees limits.
#[unsafe(no_mangle)]
pub extern "C" fn mw_limits_free(limits: Option<Box<mw_limits>>) {
    free(limits)
}
