//! Parts of terminals.
//!
//! Lark joins the parts of a terminal into one regex, so a lazy repeat or a lookaround in one part
//! sees the others. A [`Piece`] therefore stays a regex until its terminal is whole. Only what no
//! regex can say, such as `A & B`, is built into the rules at once.

use std::cmp::Reverse;

use regex_syntax::hir::{Hir, HirKind, Repetition};

use super::first_match::{has_lazy_repeat, looks_outside, order_matters, widths};
use crate::automata::regular::{Extension, Language, group, if_small};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::{Expr, Rules};

/// A named terminal is copied into each one that uses it, unless it is larger or deeper than this.
const LARGEST_COPY: usize = 4000;
const DEEPEST_COPY: usize = 100;

#[derive(Clone)]
pub(super) enum Piece {
    /// A regex, and about how many characters Lark spells it with.
    Regex(Hir, usize),
    Built(Expr),
}

pub(super) struct Pieces<'a> {
    pub rules: &'a mut Rules,
    pub limits: &'a Limits,
}

impl Pieces<'_> {
    /// The texts of a piece. With a lazy repeat, those are the ones that `re.match` finds.
    pub fn finish(&mut self, piece: Piece) -> Result<Expr> {
        match piece {
            Piece::Built(expr) => Ok(expr),
            Piece::Regex(hir, _) if looks_outside(&hir) => {
                let cause = "a look-around or `\\b` can see past its terminal only in a regex of moderate \
                             size, outside any `&`, `~`, `%regex` or rule with attributes";
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
            Piece::Regex(hir, _) if has_lazy_repeat(&hir) => {
                self.rules.regex(&Extension::Atomic.around(hir), self.limits)
            }
            Piece::Regex(hir, _) => self.rules.regex(&hir, self.limits),
        }
    }

    /// If `re.match` never finds some text of `piece`, as it never finds `ab` under `/a|ab/`: the
    /// piece without all those, and the shortest of them.
    pub fn first_matches(&mut self, piece: &Piece) -> Result<Option<(Piece, String)>> {
        let Piece::Regex(hir, spelled) = piece else { return Ok(None) };
        if has_lazy_repeat(hir) || !order_matters(hir)? {
            return Ok(None);
        }
        let first = Extension::Atomic.around(hir.clone());
        let lost = |limits: &Limits| {
            let (all, found) =
                (Language::from_hir(hir, limits)?, Language::from_hir(&first, limits)?);
            for others in if all == found { Vec::new() } else { found.complement(limits)? } {
                let lost = all.intersect(&others, limits)?;
                if let Some(start) = lost.start() {
                    let mut text = String::new();
                    lost.shortest_completion(start, &mut text);
                    return Ok(Some(text));
                }
            }
            Ok(None)
        };
        // A regex that is too large for this keeps all its matches, as it does in llguidance.
        const MOST_WORK: u64 = 1_000_000;
        let lost = work::part(MOST_WORK.min(work::left() / 2), || if_small(self.limits, lost))?;
        Ok(lost.flatten().map(|text| (Piece::Regex(first, *spelled), text)))
    }

    /// `piece` in a form that is cheap to copy.
    pub fn named(&mut self, piece: Piece) -> Result<Piece> {
        let Piece::Regex(hir, _) = &piece else { return Ok(piece) };
        if fits(hir, &mut { LARGEST_COPY }, DEEPEST_COPY) {
            return Ok(piece);
        }
        self.enclose(piece).map(Piece::Built)
    }

    pub fn copy(piece: &Piece) -> Result<Piece> {
        if let Piece::Regex(hir, _) = piece {
            let mut room = LARGEST_COPY;
            fits(hir, &mut room, DEEPEST_COPY);
            work::spend(2 * (LARGEST_COPY - room))?;
        }
        Ok(piece.clone())
    }

    /// Like `finish`, where more of the terminal may follow.
    fn enclose(&mut self, piece: Piece) -> Result<Expr> {
        if matches!(&piece, Piece::Regex(hir, _) if ends_lazily(hir)) {
            let cause = "a lazy repeat must have what it stops at in a regex of moderate size, \
                         outside any `&`, `~` or `%regex`";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        self.finish(piece)
    }

    pub fn sequence(&mut self, parts: Vec<Piece>) -> Result<Piece> {
        let (mut built, mut run, mut spelled) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            match part {
                Piece::Regex(hir, length) => {
                    run.push(hir);
                    spelled = length.saturating_add(spelled);
                }
                Piece::Built(expr) => {
                    let before = Piece::Regex(Hir::concat(std::mem::take(&mut run)), 0);
                    built.extend([self.enclose(before)?, expr]);
                }
            }
        }
        let last = Piece::Regex(Hir::concat(run), spelled);
        if built.is_empty() {
            return Ok(last);
        }
        built.push(self.enclose(last)?);
        Ok(Piece::Built(self.rules.sequence(built)))
    }

    /// Lark tries the branches that can be longest first.
    pub fn choice(&mut self, branches: Vec<Piece>) -> Result<Piece> {
        if branches.iter().any(|branch| matches!(branch, Piece::Built(_))) {
            let all: Result<Vec<_>> = branches.into_iter().map(|it| self.enclose(it)).collect();
            return Ok(Piece::Built(self.rules.choice(all?)));
        }
        let regexes = branches.into_iter().filter_map(|branch| match branch {
            Piece::Regex(hir, spelled) => Some((hir, spelled)),
            Piece::Built(_) => None,
        });
        let mut regexes = Vec::from_iter(regexes);
        regexes.sort_by_cached_key(|(hir, spelled)| {
            let (min, max) = widths(hir);
            Reverse((max, min, *spelled))
        });
        let spelled = regexes.iter().map(|it| it.1 + 1).fold("(?:".len(), usize::saturating_add);
        let apart = |hir: Hir| if hir.kind().subs().is_empty() { hir } else { group(0, hir) };
        let all = regexes.into_iter().map(|(hir, _)| apart(hir)).collect();
        Ok(Piece::Regex(Hir::alternation(all), spelled))
    }

    pub fn repeat(&mut self, body: Piece, min: u64, max: Option<u64>) -> Result<Piece> {
        match (body, u32::try_from(min), max.map(u32::try_from).transpose()) {
            (Piece::Regex(hir, spelled), Ok(min), Ok(max)) => {
                let repeat = Repetition { min, max, greedy: true, sub: hir.into() };
                Ok(Piece::Regex(Hir::repetition(repeat), spelled.saturating_add("(?:)*".len())))
            }
            (body, ..) => {
                self.enclose(body).map(|it| Piece::Built(self.rules.repeat(it, min, max)))
            }
        }
    }
}

/// Whether `hir` has at most `room` nodes in at most `depth` levels. It takes them from `room`.
fn fits(hir: &Hir, room: &mut usize, depth: usize) -> bool {
    let size = match hir.kind() {
        HirKind::Literal(text) => 1 + text.0.len() / 4,
        _ => 1,
    };
    *room = room.saturating_sub(size);
    *room > 0
        && depth > 0
        && deeper(|| hir.kind().subs().iter().all(|part| fits(part, room, depth - 1)))
}

/// Whether a match can end right after a lazy repeat.
fn ends_lazily(hir: &Hir) -> bool {
    deeper(|| match hir.kind() {
        HirKind::Repetition(repeat) if !repeat.greedy => true,
        HirKind::Concat(parts) => {
            let last_needed = parts.iter().rposition(|part| widths(part).0 > 0);
            parts[last_needed.unwrap_or(0)..].iter().any(ends_lazily)
        }
        kind => kind.subs().iter().any(ends_lazily),
    })
}
