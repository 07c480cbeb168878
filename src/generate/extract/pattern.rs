//! A regex as a grammar, and the named groups of its matches.

use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self};
use regex_automata::{Anchored, Input, PatternID};
use regex_syntax::hir::{Hir, Look};

use crate::automata::regular::Extension;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::GrammarOptions;
use crate::syntax::regex::parse;

/// A regex whose named groups are wanted.
///
/// ```
/// let date = maskwright::Pattern::new(r"(?<year>\d{4})-(?<month>\d{2})")?;
/// assert_eq!(date.whole_match("2027-03").unwrap().group("month"), Some("03"));
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    grammar: Grammar,
    groups: PikeVM,
}

/// A text that a [`Pattern`] matches as a whole.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The text.
    pub text: String,
    /// Each named group in the regex's order, with its text if it took part.
    pub groups: Vec<(String, Option<String>)>,
}

impl Match {
    /// The text of a named group, if it took part.
    pub fn group(&self, name: &str) -> Option<&str> {
        self.groups.iter().find(|(known, _)| known == name)?.1.as_deref()
    }
}

fn depth(hir: &Hir) -> usize {
    let below = |level: &Vec<_>| {
        let parts = level.iter().flat_map(|hir: &&Hir| hir.kind().subs());
        Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty())
    };
    std::iter::successors(Some(vec![hir]), below).count()
}

impl Pattern {
    /// `regex` has the syntax of [`Grammar::from_regex`], without lookarounds.
    pub fn new(regex: &str) -> Result<Self> {
        Self::with_limits(regex, &Limits::default())
    }

    /// Like [`new`](Self::new), under other limits.
    pub fn with_limits(regex: &str, limits: &Limits) -> Result<Self> {
        Self::with_options(regex, &GrammarOptions::new().limits(limits.clone()))
    }

    /// Like [`new`](Self::new), under the dialect and the limits of `options`.
    pub fn with_options(regex: &str, options: &GrammarOptions) -> Result<Self> {
        let (grammar, limits) = (Grammar::from_regex_with(regex, options)?, &options.limits);
        let whole = Hir::concat(vec![parse(regex, options)?.0, Hir::look(Look::End)]);
        if Extension::is_in(&whole) {
            let cause = "the groups of a regex with a lookaround cannot be found";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let config = thompson::Config::new().nfa_size_limit(Some(limits.cache_bytes));
        // That compiler recurses, with large frames, as deep as the regex is nested.
        let stack = depth(&whole).saturating_add(16).saturating_mul(32 << 10);
        let build = || thompson::Compiler::new().configure(config).build_from_hir(&whole).ok();
        let groups = stacker::maybe_grow(stack, stack, build);
        let groups = groups.and_then(|nfa| PikeVM::new_from_nfa(nfa).ok()).ok_or_else(|| {
            let subject = "the regex is too large to find its groups";
            Error::past_limit("cache_bytes", limits.cache_bytes, subject)
        })?;
        Ok(Pattern { grammar, groups })
    }

    /// The grammar of the whole matches.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The groups of `text`, if the regex matches all of it.
    pub fn whole_match(&self, text: &str) -> Option<Match> {
        let (mut cache, mut found) = (self.groups.create_cache(), self.groups.create_captures());
        self.groups.captures(&mut cache, Input::new(text).anchored(Anchored::Yes), &mut found);
        let names = found.group_info().pattern_names(PatternID::ZERO).flatten();
        let text_of =
            |name| found.get_group_by_name(name).map(|span| text[span.range()].to_owned());
        let groups = names.map(|name| (name.to_owned(), text_of(name))).collect();
        found.is_match().then(|| Match { text: text.into(), groups })
    }
}
