//! Parts of terminals, and the meaning of a lazy repeat among them.
//!
//! As a plain language, `/".*?"/` would run past its closing quote. So a lazy repeat and the fixed
//! text after it match only up to the first place where they can end.

use regex_syntax::hir::{Hir, HirKind};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::syntax::rules::{Expr, Rules};

#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// What comes before the lazy repeat, or everything if there is none.
    plain: Expr,
    /// The lazy repeat and the text after it.
    lazy: Option<(Expr, Expr)>,
    /// Whether it has no repeats.
    is_fixed: bool,
}

impl Piece {
    pub fn fixed(plain: Expr) -> Self {
        Piece { plain, lazy: None, is_fixed: true }
    }

    pub fn varying(plain: Expr) -> Self {
        Piece { is_fixed: false, ..Piece::fixed(plain) }
    }
}

pub(super) struct Pieces<'a> {
    pub rules: &'a mut Rules,
    pub limits: &'a Limits,
}

impl Pieces<'_> {
    pub fn finish(&mut self, piece: Piece) -> Result<Expr> {
        let Some((repeat, delimiter)) = piece.lazy else { return Ok(piece.plain) };
        let rest = self.rules.sequence([repeat, delimiter]);
        let rest = self.rules.shortest(rest, self.limits)?;
        Ok(self.rules.sequence([piece.plain, rest]))
    }

    /// Like `finish`, where more of the terminal may follow.
    fn enclose(&mut self, piece: Piece) -> Result<Expr> {
        if piece.lazy.is_some_and(|(_, delimiter)| delimiter == Expr::EMPTY) {
            let cause = "a lazy repeat needs a fixed text right after it, at which it stops";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        self.finish(piece)
    }

    pub fn sequence(&mut self, parts: Vec<Piece>) -> Result<Piece> {
        let is_fixed = parts.iter().all(|part| part.is_fixed);
        let (mut plain, mut lazy) = (Vec::new(), None);
        for part in parts {
            match &mut lazy {
                Some((_, delimiter)) if part.is_fixed => {
                    *delimiter = self.rules.sequence([*delimiter, part.plain])
                }
                _ => {
                    plain.push(self.enclose(Piece { lazy, ..Piece::varying(Expr::EMPTY) })?);
                    plain.push(part.plain);
                    lazy = part.lazy;
                }
            }
        }
        Ok(Piece { plain: self.rules.sequence(plain), lazy, is_fixed })
    }

    pub fn choice(&mut self, branches: Vec<Piece>) -> Result<Piece> {
        let is_fixed = branches.iter().all(|branch| branch.is_fixed);
        let branches: Result<Vec<_>> = branches.into_iter().map(|b| self.enclose(b)).collect();
        Ok(Piece { plain: self.rules.choice(branches?), lazy: None, is_fixed })
    }

    pub fn repeat(&mut self, body: Piece, min: u64, max: Option<u64>) -> Result<Piece> {
        let (is_fixed, body) = (body.is_fixed && max == Some(min), self.enclose(body)?);
        Ok(Piece { plain: self.rules.repeat(body, min, max), lazy: None, is_fixed })
    }

    pub fn regex(&mut self, hir: &Hir) -> Result<Piece> {
        if !hir.properties().look_set().is_empty() {
            if has_lazy_repeat(hir) {
                let cause = "a regex cannot have both an anchor and a lazy repeat";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            return self.rules.regex(hir, self.limits).map(Piece::varying);
        }
        let parts = hir.kind().subs().iter().map(|part| deeper(|| self.regex(part)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        match hir.kind() {
            HirKind::Concat(_) | HirKind::Capture(_) => self.sequence(parts),
            HirKind::Alternation(_) => self.choice(parts),
            HirKind::Repetition(repeat) => {
                let all = self.repeat(parts[0], repeat.min.into(), repeat.max.map(u64::from))?;
                let lazy =
                    Piece { lazy: Some((all.plain, Expr::EMPTY)), ..Piece::varying(Expr::EMPTY) };
                Ok(if repeat.greedy || repeat.max == Some(repeat.min) { all } else { lazy })
            }
            _ => self.rules.regex(hir, self.limits).map(Piece::fixed),
        }
    }
}

fn has_lazy_repeat(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Repetition(repeat) if !repeat.greedy)
        || deeper(|| hir.kind().subs().iter().any(has_lazy_repeat))
}
