//! The rules as a graph over lexemes, and what can begin and follow each of its parts.
//!
//! Ignored text follows each lexeme. A line comment is the exception: it stands before the few
//! lexemes that can follow it. Otherwise every rule could end in mid-comment, and would be split
//! over that. So with spaces `s` and comments `c`, a word `w` is `c* w ((s | c)* s)?`.

mod facts;
mod import;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::starts::{Outline, Starts, WideClasses};
use super::{Lexeme, Role};
use crate::automata::regular::{EndGuards, Language, Surrounded};
use crate::syntax::rules::label::CaptureId;

pub(super) type PartId = usize;
pub(super) type TerminalId = usize;

#[derive(Clone)]
pub(super) enum Part {
    Terminal(TerminalId),
    /// One use of a word in the grammar's text.
    Use {
        word: PartId,
        terminal: TerminalId,
        offset: usize,
    },
    /// Drops what longest match asks of the text that follows.
    Release,
    /// The indentation of a line in the block that is open.
    Margin,
    /// Lines that are indented further. Its body begins after the first line's margin.
    Block(PartId),
    /// Ignored text, which becomes one automaton.
    Gap(PartId),
    /// `is_written` is false for the copies of a repeat that need not be there.
    Sequence {
        parts: Rc<[PartId]>,
        is_written: bool,
    },
    Choice(Rc<[PartId]>),
    /// `unrolled` has the same texts, and counts with sequences and choices.
    Repeat {
        body: PartId,
        min: u64,
        max: Option<u64>,
        unrolled: PartId,
    },
    Rule(PartId),
    Captured(CaptureId, PartId),
}

/// A lexeme, either as ignored text or with one gap after it.
pub(super) struct Terminal {
    pub lexeme: Lexeme,
    pub outline: Outline,
    /// Where the grammar first has it.
    pub offset: usize,
    pub part: PartId,
    pub is_ignored: bool,
    /// The ignored terminals that can always stand right after it.
    pub separators: Rc<[TerminalId]>,
    pub first: Starts,
    /// Its automaton, once something has needed it.
    pub language: Option<Language>,
    /// Its texts with their guards, unless none of those can matter.
    pub guarded: Option<Rc<Surrounded>>,
    /// The guards that a lexer adds to all its texts.
    pub added: Option<EndGuards>,
}

impl Terminal {
    pub fn looks_behind(&self) -> bool {
        self.first.meets(Starts::LOOKBEHIND)
    }

    pub fn ends_line(&self) -> bool {
        self.lexeme.role == Role::LineBreak && !self.is_ignored
    }
}

/// What can come first in a part, or after it.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Next {
    pub starts: Starts,
    /// The lazy ones among those terminals, in ascending order.
    pub lazy: Vec<TerminalId>,
}

#[derive(Clone, Default)]
pub(super) struct Facts {
    pub is_nullable: bool,
    pub first: Next,
    pub follow: Next,
}

#[derive(Default)]
pub(super) struct Graph {
    pub parts: Vec<Part>,
    pub facts: Vec<Facts>,
    /// Each part comes after those that it is made of, as far as recursion allows.
    pub order: Vec<PartId>,
    pub root: PartId,
    pub terminals: Vec<Terminal>,
    pub wide_classes: WideClasses,
    /// The characters that indentation is written with.
    pub margin_chars: Vec<char>,
    /// The ignored text after a margin, if the grammar has indentation.
    line_gap: Option<PartId>,
    with_margins: FxHashMap<PartId, PartId>,
}

impl Graph {
    pub const NOTHING: PartId = 0;
    pub const EMPTY: PartId = 1;
    pub const RELEASE: PartId = 2;
    const MARGIN: PartId = 3;

    fn push(&mut self, part: Part) -> PartId {
        let id = self.reserve();
        self.define(id, part);
        id
    }

    /// A part that can be used before it is defined.
    fn reserve(&mut self) -> PartId {
        self.parts.push(Part::Rule(Self::NOTHING));
        self.facts.push(Facts::default());
        self.parts.len() - 1
    }

    fn define(&mut self, id: PartId, part: Part) {
        self.parts[id] = part;
        self.order.push(id);
        self.learn_first(id);
    }

    pub fn sequence(&mut self, parts: &[PartId], is_written: bool) -> PartId {
        let parts: Rc<[_]> = parts.iter().copied().filter(|&part| part != Self::EMPTY).collect();
        match *parts {
            [] => Self::EMPTY,
            [only] => only,
            _ if parts.contains(&Self::NOTHING) => Self::NOTHING,
            _ => self.push(Part::Sequence { parts, is_written }),
        }
    }

    fn choice(&mut self, branches: &[PartId]) -> PartId {
        let branches: Rc<[_]> = branches.iter().copied().filter(|&b| b != Self::NOTHING).collect();
        match *branches {
            [] => Self::NOTHING,
            [only] => only,
            _ => self.push(Part::Choice(branches)),
        }
    }

    fn repeat(&mut self, body: PartId, min: u64, max: Option<u64>) -> PartId {
        if body == Self::NOTHING {
            return if min == 0 { Self::EMPTY } else { Self::NOTHING };
        }
        let id = self.reserve();
        let unrolled = if (min, max) == (0, None) {
            // The recursion is on a part that is not empty, so that harmless contexts share it.
            let again = self.sequence(&[body, id], false);
            let again = self.push(Part::Rule(again));
            self.choice(&[Self::EMPTY, again])
        } else {
            let rest = match max {
                Some(max) => self.at_most(body, max - min),
                None => self.repeat(body, 0, None),
            };
            let required = self.exactly(body, min);
            self.sequence(&[required, rest], false)
        };
        self.define(id, Part::Repeat { body, min, max, unrolled });
        id
    }

    fn exactly(&mut self, body: PartId, count: u64) -> PartId {
        if count < 2 {
            return if count == 0 { Self::EMPTY } else { body };
        }
        let pair = self.sequence(&[body, body], true);
        let parts = [self.exactly(pair, count / 2), self.exactly(body, count % 2)];
        self.sequence(&parts, true)
    }

    fn at_most(&mut self, body: PartId, count: u64) -> PartId {
        if count > 2 {
            let (pair, pairs) = (self.sequence(&[body, body], false), (count - 1) / 2);
            let parts = [self.at_most(pair, pairs), self.at_most(body, count - 2 * pairs)];
            return self.sequence(&parts, false);
        }
        (0..count).fold(Self::EMPTY, |rest, _| {
            let more = self.sequence(&[body, rest], false);
            self.choice(&[Self::EMPTY, more])
        })
    }

    /// `part` at the start of a line.
    pub fn with_margin(&mut self, part: PartId) -> PartId {
        if let Some(&known) = self.with_margins.get(&part) {
            return known;
        }
        let line =
            self.sequence(&[Self::MARGIN, self.line_gap.unwrap_or(Self::EMPTY), part], false);
        self.with_margins.insert(part, line);
        line
    }

    pub fn has_indentation(&self) -> bool {
        self.line_gap.is_some()
    }

    /// What `part` is made of.
    pub fn children(&self, part: PartId) -> &[PartId] {
        match &self.parts[part] {
            Part::Terminal(_) | Part::Release | Part::Margin => &[],
            Part::Sequence { parts, .. } | Part::Choice(parts) => parts,
            Part::Use { word: only, .. }
            | Part::Block(only)
            | Part::Gap(only)
            | Part::Repeat { unrolled: only, .. }
            | Part::Captured(_, only)
            | Part::Rule(only) => std::slice::from_ref(only),
        }
    }

    /// Whether no lexeme depends on the text around it.
    pub fn is_context_free(&self) -> bool {
        !self.has_indentation()
            && self.terminals.iter().all(|it| it.guarded.is_none() && it.lexeme.role != Role::Lazy)
    }
}
