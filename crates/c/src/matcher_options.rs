//! What a caller can choose about one request.

use maskwright::MatcherOptions;

use crate::arguments::{array, given};
use crate::bans::mw_bans;
use crate::status::{Result, free, handle, mw_status, status};

/// Options for making matchers. Where they are taken, NULL means the defaults.
#[derive(Default)]
pub struct mw_matcher_options(pub(crate) MatcherOptions);

fn change(
    options: Option<&mut mw_matcher_options>,
    set: impl FnOnce(MatcherOptions) -> Result<MatcherOptions>,
) -> mw_status {
    status(|| {
        let options = &mut given(options, "options")?.0;
        *options = set(options.clone())?;
        Ok(())
    })
}

/// The default options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_new() -> Option<Box<mw_matcher_options>> {
    handle(|| Ok(mw_matcher_options::default()))
}

/// Matches the first token without its leading space, as SentencePiece decoders write it.
/// Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_drop_leading_space(
    options: Option<&mut mw_matcher_options>,
    drop: bool,
) -> mw_status {
    change(options, |options| Ok(options.drop_leading_space(drop)))
}

/// Keeps `bans` out of the output. Default: none.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_bans(
    options: Option<&mut mw_matcher_options>,
    bans: Option<&mw_bans>,
) -> mw_status {
    change(options, |options| Ok(options.bans(given(bans, "bans")?.0.clone())))
}

/// Lets these ids end the output, as the vocabulary's end-of-sequence ids do. They then never match
/// text. Default: none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_options_set_stop_tokens(
    options: Option<&mut mw_matcher_options>,
    tokens: *const u32,
    count: usize,
) -> mw_status {
    // SAFETY: the caller vouches for the array.
    change(options, |options| Ok(options.stop_tokens(unsafe { array(tokens, count, "tokens") }?)))
}

/// Makes the output complete and valid within this many tokens, end-of-sequence included.
/// Default: no budget.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_max_tokens(
    options: Option<&mut mw_matcher_options>,
    tokens: usize,
) -> mw_status {
    change(options, |options| Ok(options.max_tokens(tokens)))
}

/// Closes a string or an array in which the model repeats itself. The grammar must be a JSON Schema.
/// Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_end_repetition(
    options: Option<&mut mw_matcher_options>,
    end: bool,
) -> mw_status {
    change(options, |options| Ok(options.end_repetition(end)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_free(options: Option<Box<mw_matcher_options>>) {
    free(options)
}
