//! Reads a regex as a grammar.
//!
//! Most regexes become one automaton. That of `<think>.{0,400}</think>.{1,200}` would need a state for
//! each pair of counts, so such a regex becomes rules instead. The parser then follows its parts, and
//! each counted run keeps its count beside a small automaton.

use regex_syntax::hir::{Hir, HirKind};

use super::compose::{Kind, Part};
use super::options::GrammarOptions;
use super::rules::{CfgSource, Rules};
use crate::automata::regular::{Language, Regex, if_small, without_edge_anchors};
use crate::error::{ErrorKind, Place, Result, Warning};
use crate::limits::Limits;
use crate::support::stack::deeper;

/// The tree of a caller's regex, without the anchors at its ends, and the warnings on it.
pub(crate) fn parse(regex: &str, options: &GrammarOptions) -> Result<(Hir, Vec<Warning>)> {
    let dialect = options.regex_dialect.unwrap_or_default();
    let Regex { hir, differences } = Regex::parse(regex, dialect, &options.limits)?;
    let unsettled = differences.iter().filter(|_| options.regex_dialect.is_none());
    let warnings = unsettled.map(|it| it.warning(dialect, Place::in_text(regex, it.offset)));
    Ok((without_edge_anchors(hir), warnings.collect()))
}

/// The whole matches of `regex`. A language in the result may be empty.
pub(crate) fn whole_matches(regex: &Hir, limits: &Limits) -> Result<Kind> {
    if !regex.properties().look_set().is_empty() {
        let mut languages = Language::union_from_hir(regex, limits)?;
        if languages.len() <= 1 {
            return Ok(Kind::Language(languages.pop().unwrap_or_else(Language::none)));
        }
        return Ok(Kind::Choice(
            languages.into_iter().map(Kind::Language).map(Part::new).collect(),
        ));
    }
    let whole = |limits: &Limits| Language::from_hir(regex, limits);
    // The parser is no cure for a regex that is simply long.
    if unrolled_size(regex) > (limits.automaton_states / 8) as u64 {
        return whole(limits).map(Kind::Language);
    } else if let Some(language) = if_small(limits, whole)? {
        return Ok(Kind::Language(language));
    }
    let mut rules = Rules::new();
    let root = rules.regex(regex, limits)?;
    match CfgSource::new(rules, root, limits) {
        Err(error) if error.kind() == ErrorKind::Unsatisfiable => {
            Ok(Kind::Language(Language::none()))
        }
        source => source.map(Kind::Rules),
    }
}

/// The characters and classes in `regex`, once all repeats are unrolled but those of one class.
fn unrolled_size(regex: &Hir) -> u64 {
    deeper(|| match regex.kind() {
        HirKind::Literal(text) => text.0.len() as u64,
        HirKind::Repetition(repeat) if !matches!(repeat.sub.kind(), HirKind::Class(_)) => {
            let copies = repeat.max.unwrap_or(repeat.min).max(1);
            unrolled_size(&repeat.sub).saturating_mul(copies.into())
        }
        kind => kind.subs().iter().map(unrolled_size).fold(0, u64::saturating_add).max(1),
    })
}
