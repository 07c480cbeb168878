//! What a caller can choose about one request.

use maskwright::{Bans, Matcher};

use crate::arguments::{array, given};
use crate::bans::mw_bans;
use crate::status::{Result, free, handle, mw_status, status};

/// Options for making matchers. Where they are taken, NULL means the defaults.
#[derive(Default)]
pub struct mw_matcher_options {
    drop_leading_space: bool,
    bans: Option<Bans>,
    stop_tokens: Vec<u32>,
    max_tokens: Option<usize>,
}

impl mw_matcher_options {
    /// The budget comes last, because its plan depends on all the rest.
    pub(crate) fn apply(&self, matcher: Matcher) -> Result<Matcher> {
        let mut matcher = matcher.drop_leading_space(self.drop_leading_space);
        if let Some(bans) = &self.bans {
            matcher = matcher.ban(bans)?;
        }
        if !self.stop_tokens.is_empty() {
            matcher = matcher.stop_tokens(&self.stop_tokens)?;
        }
        if let Some(tokens) = self.max_tokens {
            matcher = matcher.max_tokens(tokens)?;
        }
        Ok(matcher)
    }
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
    status(|| given(options, "options").map(|options| options.drop_leading_space = drop))
}

/// Keeps `bans` out of the output. Default: none.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_bans(
    options: Option<&mut mw_matcher_options>,
    bans: Option<&mw_bans>,
) -> mw_status {
    status(|| {
        given(options, "options")?.bans = Some(given(bans, "bans")?.0.clone());
        Ok(())
    })
}

/// Lets these ids end the output, as the vocabulary's end-of-sequence ids do. They then never match
/// text. Default: none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_options_set_stop_tokens(
    options: Option<&mut mw_matcher_options>,
    tokens: *const u32,
    count: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the array.
        given(options, "options")?.stop_tokens = unsafe { array(tokens, count, "tokens") }?.into();
        Ok(())
    })
}

/// Makes the output complete and valid within this many tokens, end-of-sequence included.
/// Default: no budget.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_set_max_tokens(
    options: Option<&mut mw_matcher_options>,
    tokens: usize,
) -> mw_status {
    status(|| given(options, "options").map(|options| options.max_tokens = Some(tokens)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_options_free(options: Option<Box<mw_matcher_options>>) {
    free(options)
}
