//! What a recogniser tells the generator of random texts.
//!
//! A text is written in *parts*, such as a JSON value or a terminal of a grammar. Its size is
//! steered by a target length, `due`. Each container gets a random share of the bytes that its
//! parent has left, and once the text reaches that length, the container writes only what it must.

use super::recognizer::Recognizer;
use crate::support::chooser::Chooser;
use crate::syntax::rules::network::{Network, Symbol};

/// Suggests how a text could go on.
pub(crate) trait Proposer: Recognizer {
    /// Appends a random way to go on from `at`. If it appends nothing, the generator uses the
    /// shortest completion.
    fn propose(&mut self, at: Self::State, out: &mut Proposal);

    /// How well a mutation can cut a text at `at`.
    fn cut_point(&mut self, at: Self::State) -> CutPoint;
}

/// A part gets at least this many bytes, if the part around it has them to spare.
const LEAST_SHARE: usize = 48;

/// A random way for a text to go on. It is only a hint: the generator steps through it, and asks
/// again if it is refused.
pub(crate) struct Proposal<'a> {
    pub rng: Chooser<'a>,
    pub text: Vec<u8>,
    /// The offsets in `text` at which a part of it ends, in ascending order.
    pub breaks: Vec<usize>,
    /// Whether the whole text ends with it.
    pub is_last: bool,
    /// The length of the text before this proposal.
    pub offset: usize,
    /// The hard limit on the length of the whole text.
    pub most_bytes: usize,
    /// The target length of the whole text. From there on, only what is required is written.
    pub due: usize,
    /// Whether objects may get keys of which their schema says nothing.
    pub allows_undeclared_keys: bool,
    /// The goal of each open container, outermost first.
    goals: Vec<Goal>,
}

/// How many of its optional members or repeats a part gets.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Fullness {
    Fewest,
    Some,
    Most,
}

/// What was decided when a container or a rule began.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub fullness: Fullness,
    pub start: usize,
    /// The length of the whole text at which this container or rule should end.
    pub due: usize,
    /// A seed that decides which optional keys it has, so that the answer is the same each time it
    /// is asked.
    pub salt: u16,
}

impl<'a> Proposal<'a> {
    pub fn new(rng: Chooser<'a>, most_bytes: usize) -> Self {
        let (text, breaks, goals) = Default::default();
        let (is_last, allows_undeclared_keys) = (false, false);
        Proposal {
            rng,
            text,
            breaks,
            is_last,
            offset: 0,
            most_bytes,
            due: 0,
            allows_undeclared_keys,
            goals,
        }
    }

    /// Starts a stretch of text that should end near the length `due`.
    pub fn aim(&mut self, due: usize) {
        (self.due, self.allows_undeclared_keys) = (due, self.rng.one_in(8));
        self.forget_goals();
    }

    pub fn forget_goals(&mut self) {
        self.goals.clear();
    }

    /// Empties the proposal, for a text that has `offset` bytes.
    pub fn begin(&mut self, offset: usize) {
        self.text.clear();
        self.breaks.clear();
        (self.offset, self.is_last) = (offset, false);
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.text.extend_from_slice(bytes);
    }

    pub fn end_part(&mut self) {
        self.breaks.push(self.text.len());
    }

    /// The length of the whole text.
    pub fn position(&self) -> usize {
        self.offset + self.text.len()
    }

    /// The bytes that are left under the limit.
    pub fn room(&self) -> usize {
        self.most_bytes.saturating_sub(self.position())
    }

    /// The bytes that are left before the length `due`.
    pub fn spare(&self, due: usize) -> usize {
        due.saturating_sub(self.position())
    }

    /// The goal of a part that begins here and may use some of `spare` bytes. It seldom gets them
    /// all, so that later parts have their turn and recursion dies out.
    pub fn new_goal(&mut self, spare: usize) -> Goal {
        let share = (spare >> self.rng.one_of([2, 1, 0, 0])).max(spare.min(LEAST_SHARE));
        let fullness = match self.rng.below(8) {
            0 => Fullness::Fewest,
            1 | 2 => Fullness::Most,
            _ => Fullness::Some,
        };
        let (start, salt) = (self.position(), self.rng.below(1 << u16::BITS) as u16);
        Goal { fullness, start, due: start.saturating_add(share), salt }
    }

    /// Begins a container inside `depth` others.
    pub fn open(&mut self, depth: u32) {
        let due = self.due_at(depth);
        let mut goal = self.new_goal(self.spare(due));
        if depth == 0 {
            goal.due = due;
        }
        self.goals.truncate(depth as usize);
        self.goals.push(goal);
    }

    /// The goal of the container at `depth`, counted from 1. A container that was opened by a given
    /// text, as in a mutation, gets its goal here.
    pub fn goal(&mut self, depth: u32) -> Goal {
        while self.goals.len() < depth as usize {
            let goal = Goal { due: self.due, ..self.new_goal(0) };
            self.goals.push(goal);
        }
        self.goals[depth as usize - 1]
    }

    /// The length that a value inside `depth` containers should end near.
    pub fn due_at(&mut self, depth: u32) -> usize {
        if depth == 0 { self.due } else { self.goal(depth).due }
    }
}

/// What a mutation needs to know of a point in a text: how well it can be cut there, and how deep
/// it is.
#[derive(Clone, Copy)]
pub(crate) struct CutPoint {
    pub cut_kind: CutKind,
    /// The open brackets and quotes, if the recogniser counts them.
    pub level: u32,
}

impl CutPoint {
    pub const NEVER: CutPoint = CutPoint { cut_kind: CutKind::Never, level: 0 };
    pub const BETWEEN_PARTS: CutPoint = CutPoint { cut_kind: CutKind::BetweenParts, level: 0 };
}

/// How well a text can be cut at a point.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum CutKind {
    /// Inside a character, a key or a constant.
    Never,
    /// Inside a free string or a number.
    InsideValue,
    /// Between parts.
    BetweenParts,
}

/// Whether `symbol` can begin with a space, and not with a word or a number.
pub(crate) fn may_be_padding(network: &Network, symbol: Symbol) -> bool {
    let first = match symbol.is_rule() {
        true => network.state(network.starts[symbol.index()]).first.bytes,
        false => network.first(symbol).bytes,
    };
    first.contains(b' ') && !first.contains(b'e') && !first.contains(b'1')
}
