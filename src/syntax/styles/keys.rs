//! The keys that a style can write when the schema does not declare them.

use std::sync::LazyLock;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Hir};

use super::{MARKUPS, Markup};
use crate::automata::regular::{Language, run_of};
use crate::limits::Limits;
use crate::support::{ByteSet, work};
use crate::syntax::options::BareKeys;

pub(crate) fn not_in_keys(markup: &Markup) -> ByteSet {
    let mut bytes = ByteSet::of(markup.not_in_keys.as_bytes());
    (0..b' ').for_each(|byte| bytes.insert(byte));
    bytes
}

/// The undeclared keys of a style, and the objects that it spells itself.
pub(super) fn bare_keys(markup: &Markup) -> &BareKeys {
    static ALL: LazyLock<Vec<BareKeys>> = LazyLock::new(|| {
        let of = |markup: &Markup| {
            let keys = keys_after("", not_in_keys(markup)).with_length(1, u64::MAX);
            let keys = keys.expect("one state passes no limit");
            let nests = markup.is_braced || !markup.item_open.is_empty();
            if nests { BareKeys::Everywhere(keys) } else { BareKeys::AtTheTop(keys) }
        };
        MARKUPS.iter().map(of).collect()
    });
    &ALL[markup.index()]
}

pub(crate) fn keys_after(prefix: &str, not_in_keys: ByteSet) -> Language {
    let excluded = not_in_keys.iter().map(char::from);
    let mut class = ClassUnicode::new(excluded.map(|c| ClassUnicodeRange::new(c, c)));
    class.negate();
    let whole = Hir::concat(vec![Hir::literal(prefix.as_bytes()), run_of(class, 0)]);
    work::shared(|| Language::from_hir(&whole, &Limits::default()))
        .expect("two states pass no limit")
}
