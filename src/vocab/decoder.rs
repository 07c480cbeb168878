//! What a tokenizer's decoder makes of each token.
//!
//! A mask needs every token to have the same bytes wherever it stands. Decoders for which that is
//! not so are refused. The one exception, a leading space that the first token loses, is reported.

use serde_json::Value;

use super::fault;
use crate::error::{Place, Result};

/// Turns a token, as the file spells it, into its bytes.
#[derive(Default)]
pub(super) struct Decoder {
    replacements: Vec<(String, String)>,
    bytes: Option<ByteSpelling>,
    /// Whether the tokens have become one text, so that later steps see no boundaries.
    joined: bool,
    pub(super) drops_leading_space: bool,
}

/// How tokens stand for bytes that need not be UTF-8.
#[derive(Clone, Copy)]
enum ByteSpelling {
    /// Every character is one byte, as in GPT-2.
    Characters,
    /// A token such as `<0x0A>` is one byte, as in SentencePiece.
    Hexadecimal,
}

impl Decoder {
    /// GPT-2's decoder.
    pub(super) fn byte_level() -> Self {
        Decoder { bytes: Some(ByteSpelling::Characters), ..Decoder::default() }
    }

    /// SentencePiece's decoder, for the pieces that are not bytes.
    pub(super) fn metaspace() -> Self {
        Decoder { replacements: vec![("▁".into(), " ".into())], ..Decoder::default() }
    }

    /// The `decoder` of a `tokenizer.json`.
    pub(super) fn new(decoder: &Value) -> Result<Self> {
        let mut built = Decoder::default();
        let steps = steps(decoder, "decoders");
        check_growth(&steps)
            .and_then(|()| steps.iter().try_for_each(|step| built.push(step)))
            .map_err(|error| error.at(Place::Pointer("/decoder".into())))?;
        Ok(built)
    }

    fn push(&mut self, step: &Value) -> Result<()> {
        let Some(kind) = step["type"].as_str() else {
            return Err(fault("there is no decoder, so the tokens' bytes are not known"));
        };
        let unsupported = || {
            fault(format!(
                "this {kind} step is not supported: each token must decode to fixed bytes, as with \
                 byte-level and SentencePiece decoders"
            ))
        };
        let sees_tokens = self.bytes.is_none() && !self.joined;
        match kind {
            "Replace" if sees_tokens => {
                let (from, to) = replacement(step).ok_or_else(unsupported)?;
                self.replacements.push((from.into(), to.into()));
            }
            "Metaspace" if sees_tokens => {
                let space = step["replacement"].as_str().filter(|space| !space.is_empty());
                self.replacements.push((space.ok_or_else(unsupported)?.into(), " ".into()));
                self.drops_leading_space |=
                    step["prepend_scheme"] != "never" && step["add_prefix_space"] != false;
            }
            "ByteFallback" if sees_tokens => self.bytes = Some(ByteSpelling::Hexadecimal),
            "ByteLevel" if sees_tokens => {
                (self.bytes, self.joined) = (Some(ByteSpelling::Characters), true);
            }
            "Fuse" => self.joined = true,
            "Strip" if step["start"] == 0 && step["stop"] == 0 => {}
            "Strip" if self.joined && !self.drops_leading_space && strips_one_space(step) => {
                self.drops_leading_space = true;
            }
            _ => return Err(unsupported()),
        }
        Ok(())
    }

    pub(super) fn decode(&self, token: String) -> Vec<u8> {
        let token =
            self.replacements.iter().fold(token, |token, (from, to)| token.replace(from, to));
        let bytes = self.bytes.and_then(|spelling| match spelling {
            ByteSpelling::Characters => token.chars().map(byte_of_character).collect(),
            ByteSpelling::Hexadecimal => Some(vec![byte_of_hexadecimal(&token)?]),
        });
        bytes.unwrap_or_else(|| token.into_bytes())
    }
}

/// The `Prepend` and `Replace` steps that an added token passes before the decoder gets it.
pub(super) struct Normaliser<'a>(Vec<&'a Value>);

impl<'a> Normaliser<'a> {
    pub(super) fn new(normaliser: &'a Value) -> Result<Self> {
        let mut steps = steps(normaliser, "normalizers");
        steps.retain(|step| step["prepend"].is_string() || replacement(step).is_some());
        check_growth(&steps).map_err(|error| error.at(Place::Pointer("/normalizer".into())))?;
        Ok(Normaliser(steps))
    }

    pub(super) fn normalise(&self, token: String) -> String {
        self.0.iter().fold(token, |token, step| match replacement(step) {
            Some((from, to)) => token.replace(from, to),
            None => format!("{}{token}", step["prepend"].as_str().unwrap_or_default()),
        })
    }
}

/// Bounds the work of a pipeline. Every token passes through every step, and each replacement can
/// multiply its length, so a small file could otherwise ask for exponential memory.
fn check_growth(steps: &[&Value]) -> Result<()> {
    const MOST_STEPS: usize = 256;
    const MOST_GROWTH: usize = 256;
    let growth = |step: &&Value| match replacement(step) {
        Some((from, to)) => to.len().div_ceil(from.len()).max(1),
        None => 1 + step["prepend"].as_str().map_or(0, str::len),
    };
    if steps.len() > MOST_STEPS {
        return Err(fault(format!("there are more than {MOST_STEPS} steps")));
    }
    if steps.iter().map(growth).fold(1, usize::saturating_mul) > MOST_GROWTH {
        let cause = format!("these steps could make a token over {MOST_GROWTH} times as long");
        return Err(fault(cause));
    }
    Ok(())
}

/// The steps of a pipeline, flattened. A step of type `Sequence` has its own under the key `list`.
fn steps<'a>(pipeline: &'a Value, list: &str) -> Vec<&'a Value> {
    // serde_json limits nesting to 128 levels, which bounds this recursion.
    match pipeline[list].as_array() {
        Some(parts) => parts.iter().flat_map(|part| steps(part, list)).collect(),
        None => vec![pipeline],
    }
}

fn replacement(step: &Value) -> Option<(&str, &str)> {
    let from = step["pattern"]["String"].as_str().filter(|from| !from.is_empty())?;
    Some((from, step["content"].as_str()?))
}

fn strips_one_space(step: &Value) -> bool {
    step["content"] == " " && step["start"] == 1 && step["stop"] == 0
}

/// GPT-2 writes a printable Latin-1 byte as itself, and the other 68 as U+0100 onwards, in order.
fn byte_of_character(character: char) -> Option<u8> {
    let byte = match u32::from(character) {
        code @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => code,
        code @ 0x100..=0x120 => code - 0x100,
        code @ 0x121..=0x142 => code - 0x121 + 0x7F,
        0x143 => 0xAD,
        _ => return None,
    };
    Some(byte as u8)
}

pub(super) fn byte_of_hexadecimal(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}
