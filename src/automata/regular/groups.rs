//! Finds the named groups in a whole match of a regex.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::{Anchored, Input, PatternID};
use regex_syntax::hir::{Capture, Hir, HirKind, Look};

use super::Extension;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;

/// A regex whose groups may be wanted. Its automaton is built when they first are.
#[derive(Debug)]
pub(crate) struct NamedGroups {
    whole: Hir,
    cache_bytes: usize,
    automaton: OnceLock<Result<PikeVM>>,
}

/// A group's name, and its bytes if it took part.
pub(crate) type Group<'a> = (&'a str, Option<Range<usize>>);

fn depth(hir: &Hir) -> usize {
    let below = |level: &Vec<_>| {
        let parts = level.iter().flat_map(|hir: &&Hir| hir.kind().subs());
        Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty())
    };
    std::iter::successors(Some(vec![hir]), below).count()
}

impl NamedGroups {
    pub fn new(regex: Hir, limits: &Limits) -> Self {
        let whole = Hir::concat(vec![regex, Hir::look(Look::End)]);
        NamedGroups { whole, cache_bytes: limits.cache_bytes, automaton: OnceLock::new() }
    }

    /// Whether `regex` has a named group.
    pub fn are_in(regex: &Hir) -> bool {
        let is_named = matches!(regex.kind(), HirKind::Capture(Capture { name: Some(_), .. }));
        regex.properties().explicit_captures_len() > 0
            && ((is_named && Extension::of(regex).is_none())
                || deeper(|| regex.kind().subs().iter().any(Self::are_in)))
    }

    /// It fails if the groups cannot be found.
    pub fn automaton(&self) -> Result<&PikeVM> {
        self.automaton.get_or_init(|| self.build()).as_ref().map_err(Error::clone)
    }

    fn build(&self) -> Result<PikeVM> {
        if Extension::is_in(&self.whole) {
            let cause = "the groups of a regex with a lookaround cannot be found";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let config = thompson::Config::new().nfa_size_limit(Some(self.cache_bytes));
        // That compiler recurses, with large frames, as deep as the regex is nested.
        let stack = depth(&self.whole).saturating_add(16).saturating_mul(32 << 10);
        let build = || thompson::Compiler::new().configure(config).build_from_hir(&self.whole).ok();
        let nfa = stacker::maybe_grow(stack, stack, build);
        nfa.and_then(|nfa| PikeVM::new_from_nfa(nfa).ok()).ok_or_else(|| {
            let subject = "the regex is too large to find its groups";
            Error::past_limit("cache_bytes", self.cache_bytes, subject)
        })
    }

    /// Each named group in the regex's order, if the regex matches all of `text`.
    pub fn find(&self, text: &[u8]) -> Result<Option<Vec<Group<'_>>>> {
        let automaton = self.automaton()?;
        let (mut cache, mut found) = (automaton.create_cache(), automaton.create_captures());
        automaton.captures(&mut cache, Input::new(text).anchored(Anchored::Yes), &mut found);
        let names = automaton.get_nfa().group_info().pattern_names(PatternID::ZERO).flatten();
        let groups = names.map(|name| (name, found.get_group_by_name(name).map(|it| it.range())));
        Ok(found.is_match().then(|| groups.collect()))
    }
}
