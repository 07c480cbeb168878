//! Reads SentencePiece's `.model` files, which are Protocol Buffers.

use prost::Message;

use super::decoder::{Decoder, byte_of_hexadecimal};
use super::listing::Listing;
use super::{Token, fault};
use crate::error::Result;

// The types of piece. GGUF took over these numbers.
pub(super) const NORMAL: u64 = 1;
const UNKNOWN: u64 = 2;
const CONTROL: u64 = 3;
pub(super) const USER_DEFINED: u64 = 4;
const BYTE: u64 = 6;

/// A file begins with the tag of its first piece.
pub(super) const FIRST_BYTE: u8 = 0x0A;

/// The fields of SentencePiece's `ModelProto` that decoding needs.
#[derive(Message)]
struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    normaliser: Option<Normaliser>,
    #[prost(message, optional, tag = "5")]
    denormaliser: Option<Normaliser>,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(uint64, optional, tag = "3")]
    kind: Option<u64>,
}

#[derive(Message)]
struct Trainer {
    #[prost(string, optional, tag = "47")]
    eos_piece: Option<String>,
}

#[derive(Message)]
struct Normaliser {
    #[prost(bytes = "vec", tag = "2")]
    rules: Vec<u8>,
    #[prost(bool, optional, tag = "3")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4")]
    remove_extra_whitespaces: Option<bool>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Listing> {
    const BROKEN: &str = "not a whole SentencePiece model";
    let model = Model::decode(bytes);
    let model = model.map_err(|error| fault(format!("{BROKEN}: {error}")).caused_by(error))?;
    // These come after the pieces, so a file that is cut between two pieces lacks them.
    let (Some(trainer), Some(normaliser)) = (model.trainer, model.normaliser) else {
        return Err(fault(format!("{BROKEN}: it ends before its settings")));
    };
    if model.denormaliser.is_some_and(|denormaliser| !denormaliser.rules.is_empty()) {
        return Err(fault(
            "the model has denormalisation rules, so its tokens have no fixed bytes",
        ));
    }
    let (mut listing, decoder) = (Listing::default(), Decoder::metaspace());
    for (id, Piece { text, kind }) in (0..).zip(model.pieces) {
        listing.insert(id, token(text, kind.unwrap_or(NORMAL), &decoder)?)?;
    }
    let spacing = [normaliser.add_dummy_prefix, normaliser.remove_extra_whitespaces];
    listing.drops_leading_space = spacing != [Some(false); 2];
    listing.eos_ids.extend(listing.find(trainer.eos_piece.as_deref().unwrap_or("</s>")));
    Ok(listing)
}

pub(super) fn token(piece: String, kind: u64, decoder: &Decoder) -> Result<Token> {
    Ok(match kind {
        NORMAL | USER_DEFINED => Token::Text(decoder.decode(piece)),
        UNKNOWN | CONTROL => Token::Control(piece),
        BYTE => match byte_of_hexadecimal(&piece) {
            Some(byte) => Token::Text(vec![byte]),
            None => return Err(fault(format!("the byte token {piece:?} is not like <0x0A>"))),
        },
        _ => Token::Unused,
    })
}
