//! A matcher that never allows what is banned.

use super::{Matcher, Progress, Run};
use crate::bans::{Banned, Bans};
use crate::error::{Error, ErrorKind, Result};
use crate::mask::bits;
use crate::recognizer::Recognizer;

pub(super) type AddBans<R> = fn(Progress<R>, Bans) -> Box<dyn Run>;

impl Matcher {
    /// Keeps `bans` out of the output. Call it once, before any token is accepted.
    ///
    /// Where the grammar can go on only with something that is banned, a mask fails with
    /// [`ErrorKind::Banned`].
    pub fn ban(self, bans: &Bans) -> Result<Self> {
        self.0.with_bans(bans).map(Matcher)
    }
}

impl<R: Recognizer> Progress<R> {
    pub(super) fn ban(self, bans: &Bans) -> Result<Box<dyn Run>> {
        let fault = match self.add_bans {
            None => "the matcher already has bans: put them all in one list",
            Some(_) if !self.earlier.is_empty() => "bans must be set before any token is accepted",
            Some(_) if !bans.is_for(&self.vocabulary) => "the bans are for another vocabulary",
            Some(add) => return Ok(add(self, bans.clone())),
        };
        Err(Error::new(ErrorKind::Argument, fault))
    }

    /// Bans also refuse some tokens as a whole, which a mask that was made byte by byte has missed.
    pub(super) fn ban_whole_tokens(&mut self, mask: &mut [u32]) {
        if self.add_bans.is_none() {
            let allowed: Vec<_> = bits::ones(mask).collect();
            let refused = allowed.into_iter().filter(|&token| self.after(token).is_none());
            refused.for_each(|token| bits::clear(mask, token));
        }
    }

    pub(super) fn banned(self, bans: Bans) -> Box<dyn Run> {
        let mut recognizer = Banned::new(self.recognizer, bans);
        Box::new(Progress {
            state: recognizer.start(),
            recognizer,
            vocabulary: self.vocabulary,
            earlier: Vec::new(),
            tokens: Vec::new(),
            finished: false,
            drops_leading_space: self.drops_leading_space,
            stops: self.stops,
            add_bans: None,
        })
    }
}
