//! The strings, ranges and regexes of a Lark grammar, as pieces of terminals.

use regex_syntax::hir::{Class, Hir};

use super::Builder;
use super::first_match::order_matters;
use super::piece::Piece;
use crate::automata::regular::{Regex, RegexDialect, class_of, without_edge_anchors};
use crate::error::{Place, Result, Warning};
use crate::limits::Limits;
use crate::support::work;

/// Finding a warning's place reads the text before it.
const MOST_WARNINGS: usize = 100;

/// In any case an ASCII letter stays ASCII, though Unicode also folds `ſ` to `s`.
pub(super) fn text(text: &str, ignores_case: bool) -> Result<Piece> {
    const FOLD_WORK: usize = 8;
    let spelled = text.chars().count();
    if !ignores_case {
        return Ok(Piece::Regex(Hir::literal(text.as_bytes()), spelled));
    }
    work::spend(text.len() * FOLD_WORK)?;
    let cases = text.chars().map(|c| {
        let mut class = class_of(&[(c, c)]);
        class.case_fold_simple();
        if c.is_ascii() {
            class.intersect(&class_of(&[('\0', '\x7F')]));
        }
        Hir::class(Class::Unicode(class))
    });
    Ok(Piece::Regex(Hir::concat(cases.collect()), spelled))
}

pub(super) fn range(first: char, last: char) -> Piece {
    Piece::Regex(Hir::class(Class::Unicode(class_of(&[(first, last)]))), "[a-z]".len())
}

pub(super) fn builtin(pattern: &str, limits: &Limits) -> Result<Piece> {
    let regex = Regex::parse_in_order(pattern, RegexDialect::Python, "", limits)?;
    Ok(Piece::Regex(regex.hir, pattern.len()))
}

impl Builder<'_, '_> {
    pub(super) fn warn(&mut self, offset: usize, warning: impl FnOnce(Place) -> Warning) {
        if self.warnings.len() < MOST_WARNINGS {
            let warning = warning(self.scanner.place(offset));
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// A grammar with llguidance's additions has llguidance's regexes.
    fn dialect(&self) -> RegexDialect {
        match self.options.regex_dialect {
            None | Some(RegexDialect::XGrammar) if self.document.has_additions => {
                RegexDialect::Rust
            }
            Some(RegexDialect::Rust) => RegexDialect::Rust,
            _ => RegexDialect::Python,
        }
    }

    /// The regex whose first slash is at `offset`.
    pub(super) fn regex(&mut self, offset: usize, pattern: &str, flags: &str) -> Result<Piece> {
        // llguidance has no word boundaries, so these two can only be Python's.
        let has_angle = pattern.contains(r"\<") || pattern.contains(r"\>");
        let dialect = if has_angle { RegexDialect::Python } else { self.dialect() };
        let Regex { hir, differences } =
            self.scanner.parse_regex(offset, (pattern, flags), dialect)?;
        if self.options.regex_dialect.is_none() && !has_angle {
            for difference in differences {
                self.warn(offset + 1 + difference.offset, |place| {
                    difference.warning(dialect, place)
                });
            }
        }
        if hir.properties().look_set().is_empty() {
            return Ok(Piece::Regex(hir, pattern.chars().count()));
        }
        // Anchors at the two ends mean those ends. They stay where they decide which match is first.
        let bare = without_edge_anchors(hir.clone());
        Ok(Piece::Regex(if order_matters(&bare)? { hir } else { bare }, pattern.chars().count()))
    }

    /// The terminal at `offset`, without the texts that Python's Lark would never find for it.
    pub(super) fn as_matched(&mut self, piece: Piece, offset: usize) -> Result<Piece> {
        if self.dialect() == RegexDialect::Rust {
            return Ok(piece);
        }
        let Some((narrowed, lost)) = self.at(offset, |pieces| pieces.first_matches(&piece))? else {
            return Ok(piece);
        };
        let cause = format!(
            "this terminal never matches {lost:?}, since Python takes the first branch that fits: \
             put longer branches first"
        );
        self.warn(offset, |place| Warning::new(place, cause));
        Ok(narrowed)
    }
}
