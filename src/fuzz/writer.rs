//! A text that grows by its recogniser's proposals, and can always be finished under its limit.
//!
//! Every byte is stepped through the recogniser before it joins the text, so the text is always a
//! prefix of a valid one. The recogniser keeps its state after each piece that it reads, so going
//! back costs a few bytes at most.

use crate::engine::Compiled;
use crate::engine::completion::Completion;
use crate::engine::proposal::{CutKind, CutPoint, Proposal};
use crate::engine::recognizer::{AnyRecognizer, Checkpoint};
use crate::error::Error;
use crate::support::chooser::{Chooser, Entropy};
use crate::support::work;

/// After this many refused proposals in a row, the shortest completion takes a turn.
const MOST_REFUSALS: usize = 3;
/// The most bytes that are read as one piece.
const STRIDE: usize = 32;

/// A text that has been read, as it is kept between calls.
pub(super) struct Reading {
    recognizer: Box<dyn AnyRecognizer>,
    stride: usize,
    ends: Vec<usize>,
    text: Vec<u8>,
}

pub(super) struct Writer<'a> {
    recognizer: Box<dyn AnyRecognizer>,
    stride: usize,
    /// The offsets at which the recogniser has kept its state.
    ends: Vec<usize>,
    /// The last limit that was passed.
    pub error: Option<Error>,
    /// Others may cut it short, but only the writer adds to it.
    pub text: Vec<u8>,
    pub proposal: Proposal<'a>,
    /// The bytes that have been read, as a measure of work.
    pub steps: usize,
}

/// How far a proposal got.
enum Outcome {
    Taken,
    Refused,
    TooLong,
    Stopped,
}

impl Reading {
    /// An empty text. With `counts_tokens`, each byte is read as a token, so that a cap on tokens
    /// holds under every tokenizer.
    pub fn new(compiled: &dyn Compiled, counts_tokens: bool) -> Self {
        let stride = if counts_tokens { 1 } else { STRIDE };
        Reading { recognizer: compiled.recognizer().0, stride, ends: Vec::new(), text: Vec::new() }
    }
}

impl<'a> Writer<'a> {
    /// Goes on from an earlier text. It may grow to `limit` bytes.
    pub fn resume(reading: Reading, entropy: &'a mut dyn Entropy, limit: usize) -> Self {
        let Reading { recognizer, stride, ends, mut text } = reading;
        let proposal = Proposal::new(Chooser::new(entropy), limit.min(Completion::MOST_BYTES));
        text.truncate(limit);
        Writer { recognizer, stride, ends, error: None, text, proposal, steps: 0 }
    }

    pub fn suspend(self) -> Reading {
        let Writer { recognizer, stride, ends, text, .. } = self;
        Reading { recognizer, stride, ends, text }
    }

    /// Calls the recogniser at the end of the text. `None` if that passes a limit.
    #[inline]
    fn ask<T>(
        &mut self,
        call: impl FnOnce(&mut dyn AnyRecognizer, Checkpoint, &mut Proposal) -> T,
    ) -> Option<T> {
        let Writer { recognizer, ends, text, proposal, .. } = self;
        let answer = work::step(|| {
            // The text may have been cut short since the last call, and inside a piece.
            while ends.pop_if(|end| *end > text.len()).is_some() {}
            let unread = &text[ends.last().copied().unwrap_or(0)..];
            if let Some(&first) = unread.first() {
                if recognizer
                    .step_text(Checkpoint::after(ends.len()), first.into(), unread)
                    .is_none()
                {
                    return Ok(None);
                }
                ends.push(text.len());
            }
            Ok(Some(call(&mut **recognizer, Checkpoint::after(ends.len()), proposal)))
        });
        answer.map_err(|error| self.error = Some(error)).ok()?
    }

    /// Makes `prefix` the text, and reads only what differs. `false` if it is refused.
    pub fn seek(&mut self, prefix: &[u8]) -> bool {
        let shared = shared_start(&self.text, prefix);
        self.text.truncate(shared);
        self.push(&prefix[shared..])
    }

    /// Whether `text` is valid and within the limit. If so, it becomes the text.
    pub fn accepts(&mut self, text: &[u8]) -> bool {
        let shared = shared_start(&self.text, text);
        self.text.truncate(shared);
        // What was read before a fault is kept, since the next text probably begins with it too.
        text[shared..].chunks(STRIDE).all(|piece| self.push(piece)) && self.is_complete()
    }

    pub fn is_complete(&mut self) -> bool {
        self.ask(|recognizer, at, _| recognizer.is_complete(at)).unwrap_or(false)
    }

    pub fn cut_point(&mut self) -> CutPoint {
        self.ask(|recognizer, at, _| recognizer.cut_point(at)).unwrap_or(CutPoint::NEVER)
    }

    /// Whether `other` is invalid, however it is cut into tokens. This empties the text.
    pub fn refuses(&mut self, other: &[u8]) -> bool {
        self.text.clear();
        let is_valid = self.ask(|recognizer, start, _| {
            let end = other.iter().try_fold(start, |at, &byte| recognizer.step(at, byte));
            end.is_some_and(|end| recognizer.is_complete(end))
        });
        is_valid == Some(false)
    }

    /// The bytes that are left under the limit.
    pub fn room(&self) -> usize {
        self.proposal.most_bytes - self.text.len()
    }

    /// Appends all of `bytes`, or none.
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        if bytes.len() > self.room() {
            return false;
        }
        let length = self.text.len();
        self.steps += 1;
        for piece in bytes.chunks(self.stride) {
            let next =
                self.ask(|recognizer, at, _| recognizer.step_text(at, piece[0].into(), piece));
            if next.flatten().is_none() {
                self.text.truncate(length);
                return false;
            }
            self.text.extend_from_slice(piece);
            self.ends.push(self.text.len());
            self.steps += piece.len();
        }
        true
    }

    /// Appends `rest` if that makes the text complete.
    pub fn end_with(&mut self, rest: &[u8]) -> bool {
        let length = self.text.len();
        let is_complete = self.push(rest) && self.is_complete();
        if !is_complete {
            self.text.truncate(length);
        }
        is_complete
    }

    /// Follows proposals until the text, the room or the entropy ends. `stop` is asked after each
    /// part. Returns whether it was `stop` that ended the growth.
    pub fn grow(&mut self, mut stop: impl FnMut(&mut Self) -> bool) -> bool {
        let mut refusals = 0;
        while !self.proposal.rng.is_spent() {
            self.proposal.begin(self.text.len());
            if refusals < MOST_REFUSALS {
                self.ask(|recognizer, at, proposal| recognizer.propose(at, proposal));
            }
            let outcome = if !self.proposal.text.is_empty() || self.proposal.is_last {
                self.follow_proposal(&mut stop)
            } else if self.follow_completion().is_none() {
                return false;
            } else if stop(self) {
                Outcome::Stopped
            } else {
                Outcome::Taken
            };
            refusals = match outcome {
                Outcome::Stopped => return true,
                Outcome::TooLong => return false,
                Outcome::Taken if self.proposal.is_last => return false,
                Outcome::Taken => 0,
                Outcome::Refused => refusals + 1,
            };
        }
        false
    }

    fn follow_proposal(&mut self, stop: &mut impl FnMut(&mut Self) -> bool) -> Outcome {
        self.proposal.end_part();
        let (text, mut start, mut outcome) =
            (std::mem::take(&mut self.proposal.text), 0, Outcome::Taken);
        for index in 0..self.proposal.breaks.len() {
            let end = self.proposal.breaks[index];
            let part = &text[std::mem::replace(&mut start, end)..end];
            outcome = match part {
                [] => continue,
                _ if part.len() > self.room() => Outcome::TooLong,
                _ if !self.push(part) => Outcome::Refused,
                _ if stop(self) => Outcome::Stopped,
                _ => continue,
            };
            break;
        }
        self.proposal.text = text;
        outcome
    }

    fn completion(&mut self) -> Option<Vec<u8>> {
        let mut rest = Completion::new(self.room());
        self.ask(|recognizer, at, _| recognizer.complete(at, &mut rest))?.then_some(rest.text)
    }

    /// Writes the first part of the shortest completion. `None` if there is nothing to write.
    fn follow_completion(&mut self) -> Option<()> {
        for byte in self.completion().filter(|rest| !rest.is_empty())? {
            if !self.push(&[byte]) {
                return None;
            }
            if self.cut_point().cut_kind == CutKind::BetweenParts {
                break;
            }
        }
        Some(())
    }

    /// Completes the text. If the completion does not fit under the limit, ever longer pieces are
    /// first dropped from the text's end. `None` if not even the shortest text fits.
    pub fn finish(&mut self) -> Option<()> {
        let mut stride = 1;
        while !self.is_complete() {
            // A key or a character that was cut short is dropped, not completed.
            while !self.text.is_empty() && self.cut_point().cut_kind < CutKind::InsideValue {
                self.text.pop();
            }
            if self.completion().is_some_and(|rest| self.end_with(&rest)) {
                break;
            }
            self.text.truncate(self.text.len().checked_sub(1)?.saturating_sub(stride - 1));
            stride *= 2;
        }
        Some(())
    }

    /// Appends a random visible ASCII character of those that can come next.
    pub fn push_any(&mut self) -> bool {
        let next = self.ask(|recognizer, at, _| recognizer.next_bytes(at)).unwrap_or_default();
        let mut bytes: Vec<u8> = (b'!'..=b'~').filter(|&byte| next.contains(byte)).collect();
        while !bytes.is_empty() {
            let byte = bytes.swap_remove(self.proposal.rng.below(bytes.len()));
            if self.push(&[byte]) {
                return true;
            }
        }
        false
    }
}

pub(super) fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let skipped = 16 * blocks.take_while(|(a, b)| a == b).count();
    skipped + a[skipped..].iter().zip(&b[skipped..]).take_while(|(a, b)| a == b).count()
}
