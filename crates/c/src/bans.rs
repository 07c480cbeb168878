//! Tokens, strings and regexes that never appear.

use std::ffi::c_char;
use std::mem;

use maskwright::{BanList, Bans};

use crate::arguments::{array, given, text};
use crate::limits::mw_limits;
use crate::status::{Result, free, handle, mw_status, status};
use crate::vocabulary::mw_vocabulary;

/// What to ban.
pub struct mw_ban_list(BanList);

/// A ban list ready for one vocabulary. Matchers of any grammar can share it.
pub struct mw_bans(pub(crate) Bans);

fn update(list: Option<&mut mw_ban_list>, change: impl FnOnce(BanList) -> BanList) -> Result<()> {
    let list = &mut given(list, "list")?.0;
    *list = change(mem::take(list));
    Ok(())
}

/// An empty list.
#[unsafe(no_mangle)]
pub extern "C" fn mw_ban_list_new() -> Option<Box<mw_ban_list>> {
    handle(|| Ok(mw_ban_list(BanList::new())))
}

/// Bans these ids. Other tokens can still spell their text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ban_list_add_tokens(
    list: Option<&mut mw_ban_list>,
    tokens: *const u32,
    count: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the array.
        let tokens = unsafe { array(tokens, count, "tokens") }?;
        update(list, |list| list.tokens(tokens.iter().copied()))
    })
}

/// Bans a text, wherever it would stand. No character in it has a special meaning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ban_list_add_string(
    list: Option<&mut mw_ban_list>,
    string: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text.
        let string = unsafe { text(string, length, "string") }?;
        update(list, |list| list.strings([string]))
    })
}

/// Bans every match of a regex.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ban_list_add_regex(
    list: Option<&mut mw_ban_list>,
    regex: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text.
        let regex = unsafe { text(regex, length, "regex") }?;
        update(list, |list| list.regex(regex))
    })
}

/// Compares all strings and regexes under Unicode's simple case folding. Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_ban_list_set_ignore_case(
    list: Option<&mut mw_ban_list>,
    ignore: bool,
) -> mw_status {
    status(|| update(list, |list| list.ignore_case(ignore)))
}

/// Takes a copy of `limits`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_ban_list_set_limits(
    list: Option<&mut mw_ban_list>,
    limits: Option<&mw_limits>,
) -> mw_status {
    status(|| {
        let limits = given(limits, "limits")?.0.clone();
        update(list, |list| list.limits(limits))
    })
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn mw_ban_list_free(list: Option<Box<mw_ban_list>>) {
    free(list)
}

/// Checks a list, and joins it with a vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn mw_bans_new(
    list: Option<&mw_ban_list>,
    vocabulary: Option<&mw_vocabulary>,
) -> Option<Box<mw_bans>> {
    handle(|| Ok(mw_bans(given(list, "list")?.0.compile(&given(vocabulary, "vocabulary")?.0)?)))
}

/// Frees bans.
#[unsafe(no_mangle)]
pub extern "C" fn mw_bans_free(bans: Option<Box<mw_bans>>) {
    free(bans)
}
