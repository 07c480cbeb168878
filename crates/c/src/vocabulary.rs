//! A model's tokens.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use maskwright::{Token, Vocabulary};

use crate::arguments::{
    array, buffer, byte_list, copy_out, given, optional_array, terminated, text, text_list,
    unknown_constant, utf8,
};
use crate::status::{Failure, Result, free, handle, mw_status, status, value};

/// A model's tokens. Make one for each model: it holds the masks that all grammars share.
pub struct mw_vocabulary(pub(crate) Vocabulary);

impl From<mw_vocabulary> for Vocabulary {
    fn from(handle: mw_vocabulary) -> Self {
        handle.0
    }
}

/// Text, given as the bytes that it decodes to.
pub const MW_TOKEN_TEXT: u8 = 0;
/// A control token, given by name. It never matches text.
pub const MW_TOKEN_CONTROL: u8 = 1;
/// An id that is never allowed.
pub const MW_TOKEN_UNUSED: u8 = 2;

/// Writes at most `capacity` tokens that spell `text`, with no control token and no added space,
/// and returns how many. It must not unwind.
pub type mw_encoder = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        text: *const c_char,
        length: usize,
        tokens: *mut u32,
        capacity: usize,
    ) -> usize,
>;

struct EncoderContext(*mut c_void);

// SAFETY: `mw_vocabulary_set_encoder` asks for an encoder that any thread can call.
unsafe impl Send for EncoderContext {}
// SAFETY: it also asks that several can do so at once.
unsafe impl Sync for EncoderContext {}

pub(crate) fn check_id(vocabulary: &Vocabulary, token: u32) -> Result<()> {
    let size = vocabulary.size();
    if token as usize >= size {
        return Err(Failure::argument(format!("token {token} is past the {size} tokens")));
    }
    Ok(())
}

/// Reads a tokenizer.json, a GGUF, SentencePiece or Tekken file, or tiktoken ranks. Given no
/// end-of-sequence ids, it takes those that the file, or the files beside it, name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_file(
    path: *const c_char,
    eos_ids: *const u32,
    eos_count: usize,
) -> Option<Box<mw_vocabulary>> {
    handle(|| {
        // SAFETY: the caller vouches for the path and the ids.
        let (path, eos_ids) =
            unsafe { (terminated(path, "path")?, array(eos_ids, eos_count, "eos_ids")?) };
        Ok(mw_vocabulary(Vocabulary::from_file(path, eos_ids)?))
    })
}

/// Reads the text of a tokenizer.json.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_tokenizer_json(
    json: *const c_char,
    length: usize,
    eos_ids: *const u32,
    eos_count: usize,
) -> Option<Box<mw_vocabulary>> {
    handle(|| {
        // SAFETY: the caller vouches for the text and the ids.
        let (json, eos_ids) =
            unsafe { (text(json, length, "json")?, array(eos_ids, eos_count, "eos_ids")?) };
        Ok(mw_vocabulary(Vocabulary::from_tokenizer_json(json, eos_ids)?))
    })
}

/// Reads the text of tiktoken ranks, and adds the control tokens of these names and ids.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_tiktoken(
    ranks: *const c_char,
    length: usize,
    control_names: *const *const c_char,
    control_ids: *const u32,
    control_count: usize,
    eos_ids: *const u32,
    eos_count: usize,
) -> Option<Box<mw_vocabulary>> {
    handle(|| {
        // SAFETY: the caller vouches for the text and the three arrays.
        let (ranks, names, ids, eos_ids) = unsafe {
            (
                text(ranks, length, "ranks")?,
                text_list(control_names, ptr::null(), control_count, "control_names")?,
                array(control_ids, control_count, "control_ids")?,
                array(eos_ids, eos_count, "eos_ids")?,
            )
        };
        let controls: Vec<_> = names.into_iter().zip(ids.iter().copied()).collect();
        Ok(mw_vocabulary(Vocabulary::from_tiktoken(ranks, &controls, eos_ids)?))
    })
}

/// A vocabulary of `count` tokens in id order. A text token's bytes need not be UTF-8. `kinds` has
/// an MW_TOKEN_* for each, or is NULL if all are text. End-of-sequence ids never match text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_tokens(
    tokens: *const *const c_char,
    lengths: *const usize,
    kinds: *const u8,
    count: usize,
    eos_ids: *const u32,
    eos_count: usize,
) -> Option<Box<mw_vocabulary>> {
    handle(|| {
        // SAFETY: the caller vouches for the list and both arrays.
        let (tokens, kinds, eos_ids) = unsafe {
            (
                byte_list(tokens, lengths, count, "tokens")?,
                optional_array(kinds, count, "kinds")?,
                array(eos_ids, eos_count, "eos_ids")?,
            )
        };
        let token = |id: usize| match kinds.map_or(MW_TOKEN_TEXT, |kinds| kinds[id]) {
            MW_TOKEN_TEXT => Ok(Token::Text(tokens[id].to_vec())),
            MW_TOKEN_CONTROL => {
                Ok(Token::Control(utf8(tokens[id], format_args!("control token {id}"))?.into()))
            }
            MW_TOKEN_UNUSED => Ok(Token::Unused),
            other => Err(unknown_constant(format_args!("kinds[{id}] = {other}"), "MW_TOKEN_")),
        };
        let tokens = (0..count).map(token).collect::<Result<Vec<_>>>()?;
        Ok(mw_vocabulary(Vocabulary::new(tokens, eos_ids)?))
    })
}

/// The number of ids.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_size(vocabulary: Option<&mw_vocabulary>) -> usize {
    value(|| Ok(given(vocabulary, "vocabulary")?.0.size()))
}

/// The number of 32-bit words in a mask.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_mask_words(vocabulary: Option<&mw_vocabulary>) -> usize {
    value(|| Ok(given(vocabulary, "vocabulary")?.0.mask_words()))
}

/// Whether the tokenizer's decoder drops the first token's leading space.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_drops_leading_space(vocabulary: Option<&mw_vocabulary>) -> bool {
    value(|| Ok(given(vocabulary, "vocabulary")?.0.drops_leading_space()))
}

/// Copies the end-of-sequence ids. `count` is set even if `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_eos_ids(
    vocabulary: Option<&mw_vocabulary>,
    ids: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let ids = unsafe { buffer(ids, capacity, "ids") }?;
        copy_out(given(vocabulary, "vocabulary")?.0.eos_ids(), ids, count)
    })
}

/// Writes the mask that allows end-of-sequence alone, for a row that has failed and must still draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_fill_eos_mask(
    vocabulary: Option<&mw_vocabulary>,
    mask: *mut u32,
    words: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let mask = unsafe { buffer(mask, words, "mask") }?;
        given(vocabulary, "vocabulary")?.0.fill_eos_mask(mask);
        Ok(())
    })
}

/// Points `bytes` at a token's text, which has no NUL after it and lasts as long as `vocabulary`.
/// The length is 0 for a token that is not text.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_text(
    vocabulary: Option<&mw_vocabulary>,
    token: u32,
    bytes: Option<&mut MaybeUninit<*const c_char>>,
    length: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        let vocabulary = &given(vocabulary, "vocabulary")?.0;
        let (bytes, length) = (given(bytes, "bytes")?, given(length, "length")?);
        check_id(vocabulary, token)?;
        let text = vocabulary.text(token).unwrap_or(c"".to_bytes());
        bytes.write(text.as_ptr().cast());
        length.write(text.len());
        Ok(())
    })
}

/// Makes forced tokens the tokenizer's own. Several threads may call `encoder` at once, until the
/// vocabulary and all that was made from it are freed. A wrong answer is not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_set_encoder(
    vocabulary: Option<&mut mw_vocabulary>,
    encoder: mw_encoder,
    context: *mut c_void,
) -> mw_status {
    status(|| {
        let (encoder, context) = (given(encoder, "encoder")?, EncoderContext(context));
        given(vocabulary, "vocabulary")?.0.set_encoder(move |text| {
            // A token spells at least one byte.
            let (context, length, mut tokens) = (&context, text.len(), vec![0; text.len()]);
            let (text, into) = (text.as_ptr().cast(), tokens.as_mut_ptr());
            // SAFETY: both arrays have that length, and the caller vouches for the encoder.
            tokens.truncate(unsafe { encoder(context.0, text, length, into, length) });
            tokens
        });
        Ok(())
    })
}

/// Frees a vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_free(vocabulary: Option<Box<mw_vocabulary>>) {
    free(vocabulary)
}
