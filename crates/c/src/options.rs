//! What a caller can choose about a grammar.

use std::ffi::c_char;
use std::mem;

use maskwright::{GrammarOptions, KeyOrder, RegexDialect, Whitespace};

use crate::arguments::{given, terminated, text, unknown_constant};
use crate::limits::mw_limits;
use crate::status::{Result, free, handle, mw_status, status};

/// Options for making grammars. Where they are taken, NULL means the defaults.
pub struct mw_grammar_options(pub(crate) GrammarOptions);

/// The order of `properties`, then any other keys.
pub const MW_KEY_ORDER_DECLARED: u32 = 0;
/// Every order.
pub const MW_KEY_ORDER_ANY: u32 = 1;

/// Rust's `regex` crate.
pub const MW_REGEX_DIALECT_RUST: u32 = 0;
/// Python's `re`.
pub const MW_REGEX_DIALECT_PYTHON: u32 = 1;
/// XGrammar's.
pub const MW_REGEX_DIALECT_XGRAMMAR: u32 = 2;

pub(crate) fn key_order(order: u32) -> Result<KeyOrder> {
    match order {
        MW_KEY_ORDER_DECLARED => Ok(KeyOrder::Declared),
        MW_KEY_ORDER_ANY => Ok(KeyOrder::Any),
        other => Err(unknown_constant(other, "MW_KEY_ORDER_")),
    }
}

pub(crate) fn update_options(
    options: Option<&mut mw_grammar_options>,
    change: impl FnOnce(GrammarOptions) -> GrammarOptions,
) -> Result<()> {
    let options = &mut given(options, "options")?.0;
    *options = change(mem::take(options));
    Ok(())
}

/// The default options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_new() -> Option<Box<mw_grammar_options>> {
    handle(|| Ok(mw_grammar_options(GrammarOptions::new())))
}

/// The order of keys: an MW_KEY_ORDER_*. Default: declared.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_key_order(
    options: Option<&mut mw_grammar_options>,
    order: u32,
) -> mw_status {
    status(|| {
        let order = key_order(order)?;
        update_options(options, |options| options.key_order(order))
    })
}

/// The longest run of whitespace between JSON tokens, where 0 is compact output. Default: 64.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_max_whitespace(
    options: Option<&mut mw_grammar_options>,
    bytes: u16,
) -> mw_status {
    let whitespace = if bytes == 0 { Whitespace::Compact } else { Whitespace::UpTo(bytes) };
    status(|| update_options(options, |options| options.whitespace(whitespace)))
}

/// Allows exactly these separators, such as ", " and ": ", and no other whitespace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_options_set_separators(
    options: Option<&mut mw_grammar_options>,
    comma: *const c_char,
    colon: *const c_char,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for both texts.
        let (comma, colon) = unsafe { (terminated(comma, "comma")?, terminated(colon, "colon")?) };
        let separators = Whitespace::Separators { comma: comma.into(), colon: colon.into() };
        update_options(options, |options| options.whitespace(separators))
    })
}

/// Allows only the declared keys in objects that have `properties` and say nothing of other keys.
/// Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_closed_objects(
    options: Option<&mut mw_grammar_options>,
    closed: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.closed_objects(closed)))
}

/// Also allows JSON's escapes for the non-ASCII characters of constants and declared keys.
/// Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_escaped_constants(
    options: Option<&mut mw_grammar_options>,
    escaped: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.escaped_constants(escaped)))
}

/// Refuses JSON's hexadecimal escapes for printable ASCII under a `format` or a `pattern`.
/// Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_plain_ascii(
    options: Option<&mut mw_grammar_options>,
    plain: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.plain_ascii(plain)))
}

/// Lets each terminal of a Lark grammar take its longest match. Default: on.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_longest_match(
    options: Option<&mut mw_grammar_options>,
    longest: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.longest_match(longest)))
}

/// Reads OpenAPI 3.0's `nullable: true` as adding `null` to `type`. Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_nullable(
    options: Option<&mut mw_grammar_options>,
    nullable: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.nullable(nullable)))
}

/// Reads malformed schemas whose meaning is plain, with a warning for each repair.
/// Default: on for tools, and otherwise off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_lenient(
    options: Option<&mut mw_grammar_options>,
    lenient: bool,
) -> mw_status {
    status(|| update_options(options, |options| options.lenient(lenient)))
}

/// Takes a copy of `limits`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_limits(
    options: Option<&mut mw_grammar_options>,
    limits: Option<&mw_limits>,
) -> mw_status {
    status(|| {
        let limits = given(limits, "limits")?.0.clone();
        update_options(options, |options| options.limits(limits))
    })
}

/// Whose reading a regex gets where engines differ: an MW_REGEX_DIALECT_*. Default: Rust's, and
/// Python's in Lark, with a warning at each difference.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_set_regex_dialect(
    options: Option<&mut mw_grammar_options>,
    dialect: u32,
) -> mw_status {
    status(|| {
        let dialect = match dialect {
            MW_REGEX_DIALECT_RUST => RegexDialect::Rust,
            MW_REGEX_DIALECT_PYTHON => RegexDialect::Python,
            MW_REGEX_DIALECT_XGRAMMAR => RegexDialect::XGrammar,
            other => return Err(unknown_constant(other, "MW_REGEX_DIALECT_")),
        };
        update_options(options, |options| options.regex_dialect(dialect))
    })
}

/// Binds a `format` name to a regex that the whole string must match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_options_add_format(
    options: Option<&mut mw_grammar_options>,
    name: *const c_char,
    regex: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for both texts.
        let (name, regex) = unsafe { (terminated(name, "name")?, text(regex, length, "regex")?) };
        update_options(options, |options| options.format(name, regex))
    })
}

/// Supplies the JSON text that a `$ref` to `uri` reads, or a Lark grammar for `%import`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_options_add_document(
    options: Option<&mut mw_grammar_options>,
    uri: *const c_char,
    json: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for both texts.
        let (uri, json) = unsafe { (terminated(uri, "uri")?, text(json, length, "json")?) };
        update_options(options, |options| options.document(uri, json))
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_options_free(options: Option<Box<mw_grammar_options>>) {
    free(options)
}
