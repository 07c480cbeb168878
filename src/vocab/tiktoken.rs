//! Reads tiktoken's ranks.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::listing::Listing;
use super::{Token, TokenId, Vocabulary, fault};
use crate::error::{Place, Result};
use crate::support::json_text::without_bom;

impl Vocabulary {
    /// A vocabulary from tiktoken's ranks: one token a line, as its bytes in base64 and its id.
    /// Such a file has no control tokens, so `specials` gives their names and ids.
    ///
    /// # Errors
    ///
    /// [`Vocabulary`](crate::ErrorKind::Vocabulary) if a line is malformed, two tokens have one id, an
    /// id is 2^22 or more, or there is no token. It also fails as [`new`](Self::new) does.
    ///
    /// ```
    /// # use maskwright::Vocabulary;
    /// let vocabulary = Vocabulary::from_tiktoken("YQ== 0\nYWI= 1\n", &[("<|end|>", 2)], &[2])?;
    /// assert_eq!(vocabulary.text(1), Some(&b"ab"[..]));
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_tiktoken(
        ranks: &str,
        specials: &[(&str, TokenId)],
        eos_ids: &[TokenId],
    ) -> Result<Self> {
        let mut listing = read(ranks)?;
        for &(name, id) in specials {
            listing.insert(id, Token::Control(name.to_owned()))?;
        }
        listing.finish(eos_ids)
    }
}

pub(super) fn read(ranks: &str) -> Result<Listing> {
    let mut listing = Listing::default();
    for (line, text) in (1..).zip(without_bom(ranks).lines()) {
        read_line(text, &mut listing).map_err(|error| error.at(Place::Text { line, column: 1 }))?;
    }
    if listing.size() == 0 {
        return Err(fault("the tokenizer has no tokens"));
    }
    Ok(listing)
}

fn read_line(line: &str, listing: &mut Listing) -> Result<()> {
    let mut fields = line.split_whitespace();
    let (token, id) = match (fields.next(), fields.next(), fields.next()) {
        (None, ..) => return Ok(()),
        (Some(token), Some(id), None) => (token, id),
        _ => return Err(fault("expected a token in base64, a space and its id")),
    };
    let token = self::token(token)?;
    listing.insert(id.parse().map_err(|_| fault("the id is not a 32-bit whole number"))?, token)
}

pub(super) fn token(base64: &str) -> Result<Token> {
    BASE64_STANDARD.decode(base64).map(Token::Text).map_err(|_| fault("the token is not base64"))
}
