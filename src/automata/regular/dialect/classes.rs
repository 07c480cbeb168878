//! The characters of `\d`, `\s` and `\w`, and those that the flag `i` adds.
//!
//! Our `\d` is `[0-9]`, and Python's has the digits of all scripts. Its `\w` depends on the version of
//! Unicode that it was built with. So a class has two readings, and a text may hold only what both
//! allow: `\d` is `[0-9]`, `\D` has no digit of any script, and `[\d\D]` is still every character.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::RegexDialect;
use crate::automata::regular::chars::class_of;
use crate::automata::regular::expr::ASCII_WORD;
use crate::automata::regular::hir::named_class;
use crate::error::Result;
use crate::support::work;

/// A class with the least and with the most that its escapes can mean.
#[derive(Clone)]
pub(super) struct Readings([ClassUnicode; 2]);

fn table(class: &str) -> ClassUnicode {
    named_class(class).unwrap_or_else(ClassUnicode::empty)
}

/// Python 3.11 has Unicode 14.
static PYTHON_WORD: LazyLock<Readings> =
    LazyLock::new(|| Readings([r"[\p{L}\p{N}_&&\p{Age=14.0}]", r"[\p{L}\p{N}_]"].map(table)));
static PYTHON_DIGIT: LazyLock<Readings> = LazyLock::new(|| Readings(["[0-9]", r"\d"].map(table)));

impl Readings {
    pub fn of(class: ClassUnicode) -> Self {
        Readings([class.clone(), class])
    }

    /// The class of `\d`, `\s` or `\w`, by its letter.
    pub fn of_escape(letter: char, dialect: RegexDialect, is_ascii: bool) -> Self {
        match (letter, dialect) {
            ('d', RegexDialect::Python) if !is_ascii => PYTHON_DIGIT.clone(),
            ('d', _) => Self::of(class_of(&[('0', '9')])),
            ('w', _) if is_ascii => Self::of(class_of(ASCII_WORD)),
            ('w', RegexDialect::Rust) => Self::of(table(r"\w")),
            ('w', _) => PYTHON_WORD.clone(),
            (_, RegexDialect::XGrammar) => Self::of(table(r"[\t-\r \xA0]")),
            _ if is_ascii => Self::of(class_of(&[('\t', '\r'), (' ', ' ')])),
            (_, RegexDialect::Rust) => Self::of(table(r"\s")),
            _ => Self::of(table(r"[\s\x1C-\x1F]")),
        }
    }

    /// `class` in any case.
    pub fn folded(class: ClassUnicode, dialect: RegexDialect, is_ascii: bool) -> Result<Self> {
        let mut folded = class.clone();
        let ascii = class_of(&[('\0', '\x7F')]);
        if is_ascii {
            folded.intersect(&ascii);
        }
        work::spend(folded.iter().map(|range| range.len()).sum::<usize>().min(80_000) / 8)?;
        folded.case_fold_simple();
        if is_ascii {
            folded.intersect(&ascii);
            folded.union(&class);
        }
        let mut readings = Self::of(folded);
        // Python also takes Turkish's two letters for `i`.
        let has_i = readings.0[0].iter().any(|range| (range.start()..=range.end()).contains(&'i'));
        if has_i && dialect == RegexDialect::Python && !is_ascii {
            readings.0[1].union(&class_of(&[('İ', 'ı')]));
        }
        Ok(readings)
    }

    pub fn add(&mut self, other: &Self) -> Result<()> {
        work::spend(self.0[1].ranges().len() + other.0[1].ranges().len())?;
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.union(theirs));
        Ok(())
    }

    pub fn negated_if(mut self, negated: bool) -> Self {
        if negated {
            self.0.iter_mut().for_each(ClassUnicode::negate);
        }
        self
    }

    /// The characters of both readings, or those of either where a match would refuse a text.
    pub fn settle(self, refuses: bool) -> Result<ClassUnicode> {
        let Readings([mut class, other]) = self;
        work::spend(class.ranges().len() / 2)?;
        match refuses {
            _ if class == other => {}
            true => class.union(&other),
            false => class.intersect(&other),
        }
        Ok(class)
    }
}
