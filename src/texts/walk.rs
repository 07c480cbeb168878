//! A text that grows by its recogniser's proposals, and can always be finished under its limit.

use super::trail::Trail;
use crate::completion::Completion;
use crate::proposal::{Grain, Proposal};

/// After this many refused proposals in a row, the shortest completion takes a turn.
const MOST_REFUSALS: usize = 3;

pub(super) struct Walk<'a> {
    pub trail: Trail,
    pub text: Vec<u8>,
    pub proposal: Proposal<'a>,
    /// The bytes that have been read, as a measure of work.
    pub steps: usize,
}

/// How far a proposal got.
enum Fate {
    Taken,
    Refused,
    TooLong,
    Stopped,
}

impl<'a> Walk<'a> {
    pub fn new(trail: Trail, proposal: Proposal<'a>) -> Self {
        Walk { trail, text: Vec::new(), proposal, steps: 0 }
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
        let read = self.trail.extend(bytes);
        self.steps += read + 1;
        if read == bytes.len() {
            self.text.extend_from_slice(bytes);
        } else {
            self.trail.truncate(self.text.len());
        }
        read == bytes.len()
    }

    /// Appends `rest` if that makes the text complete.
    pub fn end_with(&mut self, rest: &[u8]) -> bool {
        let length = self.text.len();
        let is_complete = self.push(rest) && self.trail.is_complete();
        if !is_complete {
            self.truncate(length);
        }
        is_complete
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.trail.truncate(length);
    }

    /// Goes back to the last point that is at least as good a place to cut as `grain`.
    pub fn back_to(&mut self, grain: Grain) {
        while !self.text.is_empty() && self.trail.seam().grain < grain {
            self.truncate(self.text.len() - 1);
        }
    }

    /// Follows proposals until the text, the room or the entropy ends. Returns `true` at once if
    /// `stop`, which is asked after each part, does.
    pub fn grow(&mut self, mut stop: impl FnMut(&mut Self) -> bool) -> bool {
        let mut refusals = 0;
        while !self.proposal.dice.is_spent() {
            self.proposal.begin(self.text.len());
            if refusals < MOST_REFUSALS {
                self.trail.ask(|recognizer, at| recognizer.propose(at, &mut self.proposal));
            }
            let fate = if !self.proposal.text.is_empty() || self.proposal.is_last {
                self.follow_proposal(&mut stop)
            } else if self.follow_completion().is_none() {
                return false;
            } else if stop(self) {
                Fate::Stopped
            } else {
                Fate::Taken
            };
            refusals = match fate {
                Fate::Stopped => return true,
                Fate::TooLong => return false,
                Fate::Taken if self.proposal.is_last => return false,
                Fate::Taken => 0,
                Fate::Refused => refusals + 1,
            };
        }
        false
    }

    fn follow_proposal(&mut self, stop: &mut impl FnMut(&mut Self) -> bool) -> Fate {
        self.proposal.end_part();
        let (text, mut start, mut fate) = (std::mem::take(&mut self.proposal.text), 0, Fate::Taken);
        for index in 0..self.proposal.breaks.len() {
            let end = self.proposal.breaks[index];
            let part = &text[std::mem::replace(&mut start, end)..end];
            fate = match part {
                [] => continue,
                _ if part.len() > self.room() => Fate::TooLong,
                _ if !self.push(part) => Fate::Refused,
                _ if stop(self) => Fate::Stopped,
                _ => continue,
            };
            break;
        }
        self.proposal.text = text;
        fate
    }

    fn completion(&mut self) -> Option<Vec<u8>> {
        let mut rest = Completion::new(self.room());
        self.trail.ask(|recognizer, at| recognizer.complete(at, &mut rest))?.then_some(rest.text)
    }

    /// Writes the first part of the shortest completion. `None` if there is nothing to write.
    fn follow_completion(&mut self) -> Option<()> {
        for byte in self.completion().filter(|rest| !rest.is_empty())? {
            self.push(&[byte]).then_some(())?;
            if self.trail.seam().grain == Grain::Joint {
                break;
            }
        }
        Some(())
    }

    /// Completes the text, and gives up as much of it as the limit demands. `None` if nothing fits.
    pub fn finish(&mut self) -> Option<()> {
        let mut stride = 1;
        while !self.trail.is_complete() {
            self.back_to(Grain::Loose);
            if self.completion().is_some_and(|rest| self.end_with(&rest)) {
                break;
            }
            self.truncate(self.text.len().checked_sub(1)?.saturating_sub(stride - 1));
            stride *= 2;
        }
        Some(())
    }

    /// Appends a random visible ASCII character of those that can come next.
    pub fn push_any(&mut self) -> bool {
        let next = self.trail.ask(|recognizer, at| recognizer.next_bytes(at)).unwrap_or_default();
        let mut bytes: Vec<u8> = (b'!'..=b'~').filter(|&byte| next.contains(byte)).collect();
        while !bytes.is_empty() {
            let byte = bytes.swap_remove(self.proposal.dice.below(bytes.len()));
            if self.push(&[byte]) {
                return true;
            }
        }
        false
    }
}
