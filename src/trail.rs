//! A recogniser without its type, with the state after each byte of a text.

use crate::error::Error;
use crate::proposal::{Proposal, Seam};
use crate::recognizer::{Completion, Recognizer};
use crate::vocab::ByteSet;

/// Each method is the recogniser's own, at the end of the text.
pub(crate) trait Trail {
    /// Reads each byte as a token, so that a cap on tokens holds under every tokenizer. Stops at the
    /// first that is refused or passes a limit, and returns how many were read.
    fn extend(&mut self, bytes: &[u8]) -> usize;
    /// Goes back to the first `length` bytes.
    fn truncate(&mut self, length: usize);
    /// Whether `text` is refused from the start, however it is cut into tokens. It empties the trail.
    fn refuses(&mut self, text: &[u8]) -> bool;
    fn is_complete(&mut self) -> bool;
    fn next_bytes(&mut self) -> ByteSet;
    fn complete(&mut self, out: &mut Completion) -> Option<()>;
    fn propose(&mut self, out: &mut Proposal);
    fn seam(&mut self) -> Seam;
    /// The last limit that was passed.
    fn take_error(&mut self) -> Option<Error>;
}

pub(crate) fn trail<R: Recognizer>(mut recognizer: R) -> Box<dyn Trail> {
    let mut states = Vec::with_capacity(256);
    states.push(recognizer.start());
    Box::new(States { recognizer, states, error: None })
}

struct States<R: Recognizer> {
    recognizer: R,
    states: Vec<R::State>,
    error: Option<Error>,
}

impl<R: Recognizer> States<R> {
    /// Calls the recogniser at the last state. `None` if that passes a limit.
    #[inline]
    fn ask<T>(&mut self, call: impl FnOnce(&mut R, R::State) -> T) -> Option<T> {
        let answer = call(&mut self.recognizer, *self.states.last()?);
        let Some(error) = self.recognizer.take_error() else { return Some(answer) };
        self.error = Some(error);
        None
    }
}

impl<R: Recognizer> Trail for States<R> {
    fn extend(&mut self, bytes: &[u8]) -> usize {
        let refused = bytes.iter().position(|&byte| {
            let next = self.ask(|recognizer, from| {
                let next = recognizer.step(from, byte)?;
                Some(recognizer.end_token(from, next))
            });
            next.flatten().map(|next| self.states.push(next)).is_none()
        });
        refused.unwrap_or(bytes.len())
    }

    fn truncate(&mut self, length: usize) {
        self.states.truncate(length + 1);
    }

    fn refuses(&mut self, text: &[u8]) -> bool {
        self.truncate(0);
        let is_valid = self.ask(|recognizer, start| {
            let end = text.iter().try_fold(start, |at, &byte| recognizer.step(at, byte));
            end.is_some_and(|end| recognizer.is_complete(end))
        });
        is_valid == Some(false)
    }

    fn is_complete(&mut self) -> bool {
        self.ask(R::is_complete).unwrap_or(false)
    }

    fn next_bytes(&mut self) -> ByteSet {
        self.ask(R::next_bytes).unwrap_or_default()
    }

    fn complete(&mut self, out: &mut Completion) -> Option<()> {
        self.ask(|recognizer, at| recognizer.complete(at, out))?
    }

    fn propose(&mut self, out: &mut Proposal) {
        self.ask(|recognizer, at| recognizer.propose(at, out));
    }

    fn seam(&mut self) -> Seam {
        self.ask(R::seam).unwrap_or(Seam::FIXED)
    }

    fn take_error(&mut self) -> Option<Error> {
        self.error.take()
    }
}
