//! Classes of characters, and runs of them, in the terms of `regex-syntax`.

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, Hir, Repetition};

pub(crate) fn class_of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(lo, hi)| ClassUnicodeRange::new(lo, hi)))
}

/// The characters in `lo..=hi`. No string has a surrogate, so those are left out.
pub(crate) fn scalar_range(lo: u32, hi: u32) -> Option<ClassUnicodeRange> {
    let (lo, hi) =
        (char::from_u32(lo).unwrap_or('\u{E000}'), char::from_u32(hi).unwrap_or('\u{D7FF}'));
    (lo <= hi).then(|| ClassUnicodeRange::new(lo, hi))
}

/// `min` or more characters of `class`.
pub(crate) fn run_of(class: ClassUnicode, min: u32) -> Hir {
    let sub = Box::new(Hir::class(hir::Class::Unicode(class)));
    Hir::repetition(Repetition { min, max: None, greedy: true, sub })
}

/// `min` or more characters.
pub(crate) fn any_text(min: u32) -> Hir {
    run_of(class_of(&[('\0', char::MAX)]), min)
}

/// Whether a JSON string holds `byte` as it is, without an escape.
#[inline]
pub(crate) const fn is_plain(byte: u8) -> bool {
    byte >= b' ' && byte != b'"' && byte != b'\\'
}
