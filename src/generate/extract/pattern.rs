//! A regex as a grammar, and the named groups of its matches.

use std::sync::Arc;

use crate::automata::regular::NamedGroups;
use crate::error::Result;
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
    groups: Arc<NamedGroups>,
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
        let grammar = Grammar::from_regex_with(regex, options)?;
        let groups = Arc::new(NamedGroups::new(parse(regex, options)?.0, &options.limits));
        groups.automaton()?;
        Ok(Pattern { grammar, groups })
    }

    /// The grammar of the whole matches.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The groups of `text`, if the regex matches all of it.
    pub fn whole_match(&self, text: &str) -> Option<Match> {
        let groups = self.groups.find(text.as_bytes()).ok()??.into_iter();
        let groups = groups.map(|(name, bytes)| (name.into(), bytes.map(|at| text[at].into())));
        Some(Match { text: text.into(), groups: groups.collect() })
    }
}
