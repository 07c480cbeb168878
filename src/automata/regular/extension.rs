//! What regexes have beyond `regex-syntax`'s tree: lookarounds, atomic groups and Python's `\b`.
//!
//! An [`Extension`] is stored in a [`Hir`] as a group with a name that no regex can spell. The group
//! also holds an anchor, so `look_set()` is not empty for any tree around it. Code that takes a tree
//! apart only where that set is empty therefore never meets one. Other code must ask
//! [`Extension::of`] before it treats a group as its contents.

use regex_syntax::hir::{Capture, Hir, HirKind, Look, Repetition};

use super::expr::Side;
use crate::support::stack::deeper;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Extension {
    Look {
        side: Side,
        negated: bool,
    },
    /// Only the match that a backtracking engine finds first.
    Atomic,
    /// Python's `\b`, or `\B` if `negated`. Its body is the class of word characters.
    Boundary {
        negated: bool,
    },
}

const NAMES: [(&str, Extension); 7] = [
    ("?=", Extension::Look { side: Side::Ahead, negated: false }),
    ("?!", Extension::Look { side: Side::Ahead, negated: true }),
    ("?<=", Extension::Look { side: Side::Behind, negated: false }),
    ("?<!", Extension::Look { side: Side::Behind, negated: true }),
    ("?>", Extension::Atomic),
    (r"\b", Extension::Boundary { negated: false }),
    (r"\B", Extension::Boundary { negated: true }),
];

/// A group without a name. `Hir` neither merges nor reorders what lies in different groups.
pub(crate) fn group(index: u32, body: Hir) -> Hir {
    Hir::capture(Capture { index, name: None, sub: body.into() })
}

impl Extension {
    /// The kind of group that `text` opens after a `(`, and the length of its opening.
    pub(super) fn opened_by(text: &str) -> Option<(Self, usize)> {
        let mut groups = NAMES.iter().filter(|(name, _)| name.starts_with('?'));
        groups.find(|(name, _)| text.starts_with(name)).map(|&(name, it)| (it, name.len()))
    }

    pub fn around(self, body: Hir) -> Hir {
        let name = NAMES.iter().find(|(_, it)| *it == self).map(|&(name, _)| name.into());
        let sub = Hir::concat(vec![Hir::look(Look::Start), group(0, body)]).into();
        Hir::capture(Capture { index: 0, name, sub })
    }

    /// The extension that `hir` is, and its body.
    pub fn of(hir: &Hir) -> Option<(Self, &Hir)> {
        let HirKind::Capture(Capture { name: Some(name), sub, .. }) = hir.kind() else {
            return None;
        };
        let &(_, extension) = NAMES.iter().find(|(known, _)| *known == &**name)?;
        Some((extension, sub.kind().subs().get(1)?.kind().subs().first()?))
    }

    pub fn is_in(hir: &Hir) -> bool {
        !hir.properties().look_set().is_empty()
            && (Self::of(hir).is_some() || deeper(|| hir.kind().subs().iter().any(Self::is_in)))
    }
}

/// Python's `$`, which also holds before a line feed that ends the text.
pub(super) fn python_end() -> Hir {
    let sub = Hir::literal(*b"\n").into();
    let line_feed = Hir::repetition(Repetition { min: 0, max: Some(1), greedy: true, sub });
    let ahead = Extension::Look { side: Side::Ahead, negated: false };
    ahead.around(Hir::concat(vec![line_feed, Hir::look(Look::End)]))
}

/// `regex` without the anchors at its two ends, which every whole match meets.
pub(crate) fn without_edge_anchors(regex: Hir) -> Hir {
    strip(regex, true, true)
}

fn strip(hir: Hir, is_first: bool, is_last: bool) -> Hir {
    if !(is_first || is_last) || hir.properties().look_set().is_empty() {
        return hir;
    }
    if Extension::of(&hir).is_some() {
        return if is_last && hir == python_end() { Hir::empty() } else { hir };
    }
    deeper(|| match hir.into_kind() {
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) if is_first => Hir::empty(),
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) if is_last => Hir::empty(),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Capture(group) => {
            Hir::capture(Capture { sub: strip(*group.sub, is_first, is_last).into(), ..group })
        }
        HirKind::Alternation(branches) => {
            let stripped = branches.into_iter().map(|branch| strip(branch, is_first, is_last));
            Hir::alternation(stripped.collect())
        }
        HirKind::Concat(parts) => {
            let last = parts.len() - 1;
            let edges = |(at, part)| strip(part, is_first && at == 0, is_last && at == last);
            Hir::concat(parts.into_iter().enumerate().map(edges).collect())
        }
        HirKind::Repetition(repeat) => Hir::repetition(repeat),
        HirKind::Literal(text) => Hir::literal(text.0),
        HirKind::Class(class) => Hir::class(class),
        HirKind::Empty => Hir::empty(),
    })
}
