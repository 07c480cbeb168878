//! A recogniser with the state after each byte of a text.

use crate::error::Error;
use crate::proposal::Seam;
use crate::recognizer::{AnyRecognizer, Checkpoint};
use crate::work;

pub(super) struct Trail {
    recognizer: Box<dyn AnyRecognizer>,
    /// The bytes that have been read.
    length: usize,
    /// The last limit that was passed.
    pub error: Option<Error>,
}

impl Trail {
    pub fn new(recognizer: Box<dyn AnyRecognizer>) -> Self {
        Trail { recognizer, length: 0, error: None }
    }

    /// Calls the recogniser at the end of the text. `None` if that passes a limit.
    #[inline]
    pub fn ask<T>(
        &mut self,
        call: impl FnOnce(&mut dyn AnyRecognizer, Checkpoint) -> T,
    ) -> Option<T> {
        let answer = work::step(|| Ok(call(&mut *self.recognizer, Checkpoint::after(self.length))));
        answer.map_err(|error| self.error = Some(error)).ok()
    }

    /// Reads each byte as a token, so that a cap on tokens holds under every tokenizer. Stops at the
    /// first that is refused or passes a limit, and returns how many were read.
    pub fn extend(&mut self, bytes: &[u8]) -> usize {
        let refused = bytes.iter().position(|&byte| {
            let next =
                self.ask(|recognizer, from| recognizer.step_text(from, byte.into(), &[byte]));
            self.length += usize::from(next.flatten().is_some());
            next.flatten().is_none()
        });
        refused.unwrap_or(bytes.len())
    }

    /// Goes back to the first `length` bytes.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Whether `text` is refused from the start, however it is cut into tokens. It empties the trail.
    pub fn refuses(&mut self, text: &[u8]) -> bool {
        self.truncate(0);
        let is_valid = self.ask(|recognizer, start| {
            let end = text.iter().try_fold(start, |at, &byte| recognizer.step(at, byte));
            end.is_some_and(|end| recognizer.is_complete(end))
        });
        is_valid == Some(false)
    }

    pub fn is_complete(&mut self) -> bool {
        self.ask(|recognizer, at| recognizer.is_complete(at)).unwrap_or(false)
    }

    pub fn seam(&mut self) -> Seam {
        self.ask(|recognizer, at| recognizer.seam(at)).unwrap_or(Seam::FIXED)
    }
}
