//! What a text can begin with, in a form that is cheap to unite and to compare.

use regex_syntax::hir::ClassUnicode;
use rustc_hash::FxHashMap;

use crate::automata::regular::class_of;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::arena::{Expr, Node, Rules};

/// A set of characters, and of some other things that can come next.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) struct Starts {
    pub ascii: u128,
    /// A bit for each of the [`WideClasses`], and then the flags.
    others: u64,
}

impl Starts {
    /// A whole token, or the end of the text.
    pub const NO_CHAR: Self = Self::flag(63);
    /// A lexeme that looks at the character before it.
    pub const LOOKBEHIND: Self = Self::flag(62);
    pub const BLOCK: Self = Self::flag(61);
    /// A lexeme that is not ignored.
    pub const WORD: Self = Self::flag(60);
    const WIDE_CLASSES: usize = 60;

    const fn flag(bit: usize) -> Self {
        Starts { ascii: 0, others: 1 << bit }
    }

    pub fn with(self, other: Self) -> Self {
        Starts { ascii: self.ascii | other.ascii, others: self.others | other.others }
    }

    pub fn meets(self, other: Self) -> bool {
        self.ascii & other.ascii != 0 || self.others & other.others != 0
    }

    /// Its characters beyond ASCII.
    pub fn wide_chars(self) -> Self {
        Starts { ascii: 0, others: self.others & ((1 << Self::WIDE_CLASSES) - 1) }
    }
}

/// The sets of characters beyond ASCII that lexemes begin with. A grammar has few distinct ones, and
/// if it has too many, the last stands for all such characters.
#[derive(Default)]
pub(super) struct WideClasses(Vec<ClassUnicode>);

pub(super) fn beyond_ascii() -> ClassUnicode {
    class_of(&[('\u{80}', char::MAX)])
}

fn ascii_of(chars: &ClassUnicode) -> u128 {
    let ranges = chars.iter().take_while(|range| range.start().is_ascii());
    let points = ranges.flat_map(|range| range.start() as u32..=(range.end() as u32).min(0x7F));
    points.fold(0, |bits, point| bits | 1 << point)
}

impl WideClasses {
    /// The first characters of a lexeme.
    pub fn add(&mut self, chars: &ClassUnicode) -> Starts {
        let (ascii, mut wide) = (ascii_of(chars), beyond_ascii());
        wide.intersect(chars);
        if wide.ranges().is_empty() {
            return Starts { ascii, others: 0 };
        }
        let known = self.0.iter().position(|known| *known == wide);
        if known.is_none() && self.0.len() < Starts::WIDE_CLASSES {
            let is_last = self.0.len() + 1 == Starts::WIDE_CLASSES;
            self.0.push(if is_last { beyond_ascii() } else { wide });
        }
        Starts { ascii, others: 1 << known.unwrap_or(self.0.len() - 1) }
    }

    /// A set that meets the starts of each lexeme that can begin with one of `chars`.
    pub fn meeting(&self, chars: &ClassUnicode) -> Starts {
        let is_wide = chars.ranges().last().is_some_and(|range| !range.end().is_ascii());
        let others = self.0.iter().enumerate().filter(|(_, class)| {
            is_wide && {
                work::charge((class.ranges().len() + chars.ranges().len()) / 8);
                let mut both = (*class).clone();
                both.intersect(chars);
                !both.ranges().is_empty()
            }
        });
        Starts { ascii: ascii_of(chars), others: others.fold(0, |bits, (at, _)| bits | 1 << at) }
    }

    /// A set that meets the starts of each lexeme that can begin with none of `chars`.
    pub fn meeting_others(&self, chars: &ClassUnicode) -> Starts {
        let mut others = chars.clone();
        others.negate();
        self.meeting(&others)
    }
}

/// What an expression's form tells of its texts, without an automaton.
#[derive(Clone)]
pub(super) struct Outline {
    pub first: ClassUnicode,
    pub used: ClassUnicode,
    pub is_nullable: bool,
    /// The length of every text, if they all have the same.
    pub width: Option<u64>,
    /// Whether it is made of characters alone.
    pub is_regular: bool,
    /// Whether it can begin with a whole token.
    pub has_tokens: bool,
}

#[derive(Default)]
pub(super) struct Outlines(FxHashMap<Expr, Outline>);

impl Outlines {
    pub fn of(&mut self, rules: &Rules, expr: Expr) -> Result<Outline> {
        if let Some(known) = self.0.get(&expr) {
            return Ok(known.clone());
        }
        let leaf = |first: ClassUnicode, used, width| Outline {
            first,
            used,
            is_nullable: false,
            width,
            is_regular: true,
            has_tokens: false,
        };
        let singles = |chars: &mut dyn Iterator<Item = char>| {
            class_of(&chars.map(|c| (c, c)).collect::<Vec<_>>())
        };
        let any = || class_of(&[('\0', char::MAX)]);
        let outline = match rules.node(expr) {
            Node::Literal(text) => {
                let (first, used) =
                    (singles(&mut text.chars().take(1)), singles(&mut text.chars()));
                leaf(first, used, Some(text.chars().count() as u64))
            }
            Node::Chars(ranges) => leaf(class_of(ranges), class_of(ranges), Some(1)),
            Node::Text { language, max_tokens } => Outline {
                is_nullable: language.matches(""),
                is_regular: max_tokens.is_none(),
                ..leaf(language.first_chars(), language.used_chars(), None)
            },
            Node::Tokens(_) => Outline {
                is_regular: false,
                has_tokens: true,
                ..leaf(ClassUnicode::empty(), ClassUnicode::empty(), None)
            },
            &Node::Embedded(index) => {
                let bytes = rules.embeds[index as usize].first_bytes();
                let first = singles(&mut bytes.iter().map(char::from));
                Outline { is_regular: false, ..leaf(first, any(), None) }
            }
            Node::Vetoing { .. } | Node::Rule(_) => {
                Outline { is_regular: false, has_tokens: true, ..leaf(any(), any(), None) }
            }
            node => {
                let parts = rules.parts(expr).iter().map(|&part| deeper(|| self.of(rules, part)));
                combined(node, &parts.collect::<Result<Vec<_>>>()?)
            }
        };
        work::spend(4 + outline.used.ranges().len() / 8)?;
        self.0.insert(expr, outline.clone());
        Ok(outline)
    }
}

/// The outline of a sequence, a choice or a repeat of `parts`.
fn combined(node: &Node, parts: &[Outline]) -> Outline {
    let mut widths = parts.iter().map(|part| part.width);
    let solid = parts.iter().position(|part| !part.is_nullable);
    let (leading, is_nullable, width) = match *node {
        Node::Sequence(_) => (
            solid.map_or(parts, |solid| &parts[..=solid]),
            solid.is_none(),
            widths.try_fold(0, |sum: u64, width| sum.checked_add(width?)),
        ),
        Node::Repeat { min, max, .. } => {
            let width = parts[0].width.filter(|_| max == Some(min));
            (parts, min == 0 || solid.is_none(), width.and_then(|width| width.checked_mul(min)))
        }
        _ => {
            let width = widths.next().flatten().filter(|&one| widths.all(|all| all == Some(one)));
            (parts, parts.iter().any(|part| part.is_nullable), width)
        }
    };
    Outline {
        first: ClassUnicode::new(leading.iter().flat_map(|part| part.first.iter().copied())),
        used: ClassUnicode::new(parts.iter().flat_map(|part| part.used.iter().copied())),
        is_nullable,
        width,
        is_regular: parts.iter().all(|part| part.is_regular),
        has_tokens: leading.iter().any(|part| part.has_tokens),
    }
}
