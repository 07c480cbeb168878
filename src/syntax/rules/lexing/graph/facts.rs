//! Which parts can be empty, and what can begin and follow each.

use super::{Graph, Next, Part, PartId};
use crate::error::Result;
use crate::support::work;
use crate::syntax::rules::lexing::Role;
use crate::syntax::rules::lexing::starts::Starts;

impl Next {
    /// Returns whether it has grown.
    fn add(&mut self, other: &Next) -> bool {
        let before = (self.starts, self.lazy.len());
        self.starts = self.starts.with(other.starts);
        if !other.lazy.is_empty() {
            work::charge(self.lazy.len() + other.lazy.len());
            self.lazy.extend(&other.lazy);
            self.lazy.sort();
            self.lazy.dedup();
        }
        before != (self.starts, self.lazy.len())
    }

    fn of(starts: Starts) -> Self {
        Next { starts, lazy: Vec::new() }
    }
}

impl Graph {
    /// The children of `part` that its text can begin in.
    pub fn leading(&self, part: PartId) -> &[PartId] {
        let children = self.children(part);
        let Part::Sequence { .. } = self.parts[part] else { return children };
        let solid = children.iter().position(|&child| !self.facts[child].is_nullable);
        solid.map_or(children, |solid| &children[..=solid])
    }

    /// Updates a part from its children, and returns whether that changed it.
    pub(super) fn learn_first(&mut self, part: PartId) -> bool {
        let mut nullable = self.children(part).iter().map(|&child| self.facts[child].is_nullable);
        let (is_nullable, mut first) = match self.parts[part] {
            Part::Terminal(id) => {
                let terminal = &self.terminals[id];
                let lazy = Vec::from_iter((terminal.lexeme.role == Role::Lazy).then_some(id));
                (terminal.outline.is_nullable, Next { starts: terminal.first, lazy })
            }
            Part::Block(_) => (false, Next::of(Starts::BLOCK)),
            Part::Choice(_) => (nullable.any(|is_nullable| is_nullable), Next::default()),
            _ => (nullable.all(|is_nullable| is_nullable), Next::default()),
        };
        for &child in self.leading(part) {
            first.add(&self.facts[child].first);
        }
        let facts = &mut self.facts[part];
        facts.first.add(&first)
            | (std::mem::replace(&mut facts.is_nullable, is_nullable) != is_nullable)
    }

    /// Passes what follows a part on to its children, and returns whether that changed any.
    fn teach_follow(&mut self, part: PartId) -> bool {
        let is_sequence = matches!(self.parts[part], Part::Sequence { .. });
        let (mut follow, mut has_grown) = (self.facts[part].follow.clone(), false);
        for index in (0..self.children(part).len()).rev() {
            let child = self.children(part)[index];
            let facts = &mut self.facts[child];
            has_grown |= facts.follow.add(&follow);
            if is_sequence && facts.is_nullable {
                follow.add(&facts.first);
            } else if is_sequence {
                follow = facts.first.clone();
            }
        }
        has_grown
    }

    /// Each pass goes in the direction in which the facts flow, so only recursion needs another.
    pub(super) fn learn(&mut self) -> Result<()> {
        let order = self.order.clone();
        let pass_work = order.iter().map(|&part| 1 + self.children(part).len()).sum::<usize>() / 2;
        while order.iter().fold(false, |grew, &part| self.learn_first(part) | grew) {
            work::spend(pass_work)?;
        }
        self.facts[self.root].follow.add(&Next::of(Starts::NO_CHAR));
        loop {
            let mut has_grown =
                order.iter().rev().fold(false, |grew, &it| self.teach_follow(it) | grew);
            // What follows a line break also follows the ignored text after the next margin.
            for terminal in self.terminals.iter().filter(|it| it.ends_line()) {
                let follow = self.facts[terminal.part].follow.clone();
                has_grown |= self.line_gap.is_some_and(|gap| self.facts[gap].follow.add(&follow));
            }
            if !has_grown {
                break;
            }
            work::spend(pass_work)?;
        }
        Ok(())
    }
}
