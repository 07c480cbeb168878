//! The terminals that may end anywhere, since longest match would leave nothing to follow them.
//!
//! `/.*/ "END"` has no text if `/.*/` takes all that it can. A *release* after it drops its guard.
//! There are two places for one:
//!
//! - In a sequence whose beginning can never be followed by its next part. That also covers a rule
//!   such as `text: /.*/` that is blocked in one place, and free in another.
//! - After a use of a terminal that no text reaches the end through, as in `(/[a-z]+/ | "1") "x"`.

use rustc_hash::FxHashSet;

use super::contexts::Context;
use super::graph::{Graph, Part, PartId};
use super::specialise::{ContextSet, Specialiser};
use crate::error::Result;
use crate::support::work;
use crate::syntax::rules::arena::Expr;

impl Specialiser<'_> {
    /// The texts of the whole grammar, with the releases that it needs.
    pub fn with_exceptions(&mut self) -> Result<Expr> {
        for part in self.contexts.graph.order.clone() {
            if let Part::Sequence { parts, is_written: true } =
                self.contexts.graph.parts[part].clone()
            {
                self.unblock(part, &parts)?;
            }
        }
        let root = self.root()?;
        let mut released = Vec::new();
        for part in 0..self.contexts.graph.parts.len() {
            if !self.live_uses.contains(&part) && self.is_held(part)? {
                released.push(part);
            }
        }
        if released.is_empty() {
            return Ok(root);
        }
        let words: Vec<_> = released.iter().map(|&part| self.release(part)).collect();
        self.root()?;
        let revived = self.live_uses.clone();
        // One release may have revived the others in its branch, so each is taken back on trial.
        for (&part, word) in released.iter().zip(words) {
            self.replace_word(part, word);
            if revived.contains(&part) && self.root().map(|_| !self.live_uses.contains(&part))? {
                self.release(part);
                self.report(part)?;
            }
        }
        self.forget();
        self.root()
    }

    /// Whether `part` is a use of a terminal that can end with a guard of longest match.
    fn is_held(&mut self, part: PartId) -> Result<bool> {
        let Part::Use { terminal, .. } = self.contexts.graph.parts[part] else { return Ok(false) };
        let reading = self.contexts.read(terminal, Context::default())?;
        Ok(reading.ends.iter().any(|end| end.context != end.context.released()))
    }

    /// Puts a release after a use, and returns the word that it had.
    fn release(&mut self, part: PartId) -> PartId {
        let graph = &mut self.contexts.graph;
        let word = graph.children(part)[0];
        let released = graph.sequence(&[word, Graph::RELEASE], false);
        self.replace_word(part, released);
        word
    }

    fn replace_word(&mut self, part: PartId, new: PartId) {
        if let Part::Use { word, .. } = &mut self.contexts.graph.parts[part] {
            *word = new;
        }
        self.forget();
    }

    fn unblock(&mut self, sequence: PartId, parts: &[PartId]) -> Result<()> {
        let free = ContextSet::from_slice(&[Context::default()]);
        let (mut at, mut unblocked) = (free.clone(), Vec::new());
        for (index, &part) in parts.iter().enumerate() {
            let mut next = self.exits(part, &at)?;
            if next.is_empty() {
                next = self.exits(part, &Vec::from_iter(at.iter().map(|it| it.released())))?;
                if !next.is_empty() {
                    unblocked.push(Graph::RELEASE);
                    for &before in self.trailing(&parts[..index]) {
                        self.report(before)?;
                    }
                }
            }
            unblocked.push(part);
            at = if next.is_empty() { free.clone() } else { next };
        }
        if unblocked.len() > parts.len() {
            let parts = unblocked.into();
            self.contexts.graph.parts[sequence] = Part::Sequence { parts, is_written: true };
            self.forget();
        }
        Ok(())
    }

    /// The parts of a sequence that its text can end in.
    fn trailing<'p>(&self, parts: &'p [PartId]) -> &'p [PartId] {
        let facts = &self.contexts.graph.facts;
        &parts[parts.iter().rposition(|&part| !facts[part].is_nullable).unwrap_or(0)..]
    }

    /// Notes the terminals that a release after `part` sets free.
    fn report(&mut self, part: PartId) -> Result<()> {
        let (mut pending, mut seen) = (vec![part], FxHashSet::from_iter([part]));
        while let Some(part) = pending.pop() {
            work::spend(1)?;
            let is_held = self.is_held(part)?;
            let graph = &self.contexts.graph;
            let last = match graph.parts[part] {
                Part::Use { offset, .. } => {
                    self.contexts.loose.extend(is_held.then_some(offset));
                    continue;
                }
                Part::Sequence { .. } => self.trailing(graph.children(part)),
                _ => graph.children(part),
            };
            pending.extend(last.iter().filter(|&&part| seen.insert(part)));
        }
        Ok(())
    }
}
