//! Sets of strings, and the operations on whole sets.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use regex_syntax::hir::Hir;

use super::alphabet::Alphabet;
use super::dfa::{DEAD, Dfa, Table};
use super::expr::{Expr, ExprId, Exprs};
use super::minimize::minimize;
use super::nfa::Nfa;
use super::window::Window;
use super::{UNBOUNDED, dialect, ecma, hir, literals, rewrite, spans, split, subset};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

/// The work of minimising an automaton and measuring its states, beside a unit for each transition.
const AUTOMATON_WORK: usize = 64;
const STATE_WORK: usize = 16;

/// A regular set of Unicode strings. Languages with the same automaton and bounds are equal.
#[derive(Clone)]
pub(crate) struct Language(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub dfa: Arc<Dfa>,
    pub window: Window,
    /// The `compile_work` that it was built under, which also bounds narrowing its window.
    work: u64,
}

static ANY: LazyLock<Language> = LazyLock::new(|| Language::constant(vec![0], vec![true]));
static NONE: LazyLock<Language> = LazyLock::new(|| Language::constant(Vec::new(), Vec::new()));

impl Language {
    fn new(dfa: Arc<Dfa>, window: Window, work: u64) -> Self {
        Language(Arc::new(Inner { dfa, window, work }))
    }

    fn constant(next: Vec<u32>, accepting: Vec<bool>) -> Self {
        let dfa = Arc::new(Dfa::new(Table { alphabet: Alphabet::whole(), next, accepting }));
        Self::new(dfa, Window::OPEN, Limits::default().compile_work)
    }

    /// All strings.
    pub fn any() -> Self {
        ANY.clone()
    }

    /// No string.
    pub fn none() -> Self {
        NONE.clone()
    }

    /// The whole matches of a regex in the syntax of Rust's `regex`, but with `\d` as `[0-9]`.
    pub fn from_regex(regex: &str, limits: &Limits) -> Result<Self> {
        Self::from_hir(&dialect::parse_with_case(regex, false, limits)?, limits)
    }

    /// The whole matches of a parsed regex.
    pub fn from_hir(hir: &Hir, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            let mut exprs = Exprs::new();
            let parts = [hir::lower(hir, &mut exprs)?, exprs.push(Expr::End)];
            let root = exprs.concat(&parts);
            Self::from_expr(&mut exprs, root, limits)
        })
    }

    /// Like [`from_hir`](Self::from_hir), but as a union of languages where one would be too large.
    pub fn union_from_hir(hir: &Hir, limits: &Limits) -> Result<Vec<Self>> {
        work::part(limits.compile_work, || {
            let mut exprs = Exprs::new();
            let parts = [hir::lower(hir, &mut exprs)?, exprs.push(Expr::End)];
            let root = exprs.concat(&parts);
            split::languages(&mut exprs, root, limits)
        })
    }

    /// Languages whose union is the strings that contain a match of an ECMA-262 pattern. Also returns
    /// the cause of a warning, if the pattern has a spelling that ECMA-262 reads otherwise.
    pub fn union_from_ecma(pattern: &str, limits: &Limits) -> Result<(Vec<Self>, Option<String>)> {
        work::part(limits.compile_work, || {
            let mut exprs = Exprs::new();
            let (root, warning) = ecma::parse(pattern, ecma::Flags::default(), &mut exprs, limits)?;
            let root = rewrite::anywhere(&mut exprs, root);
            Ok((split::languages(&mut exprs, root, limits)?, warning))
        })
    }

    /// The strings that contain a match of an ECMA-262 pattern, as one language.
    #[cfg(test)]
    pub fn from_ecma(pattern: &str, limits: &Limits) -> Result<Self> {
        match &Self::union_from_ecma(pattern, limits)?.0[..] {
            [only] => Ok(only.clone()),
            parts => Self::choice(parts, limits),
        }
    }

    /// The whole matches of an ECMA-262 pattern.
    pub fn from_whole_ecma(pattern: &str, flags: ecma::Flags, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            let mut exprs = Exprs::new();
            let parts = [ecma::parse(pattern, flags, &mut exprs, limits)?.0, exprs.push(Expr::End)];
            let root = exprs.concat(&parts);
            Self::from_expr(&mut exprs, root, limits)
        })
    }

    /// The strings of an automaton that starts in state 0. Each state has a row in `rows`, with a
    /// target for each of the sorted `chars` and then one for all other characters.
    pub fn from_rows(
        chars: &[char],
        rows: &[u32],
        accepting: Vec<bool>,
        limits: &Limits,
    ) -> Result<Self> {
        limits.allow_states(accepting.len() as u64)?;
        let sets: Vec<_> = chars.iter().map(|&c| vec![(c, c)]).collect();
        let (alphabet, _) = Alphabet::separating(&sets)?;
        let mut columns = vec![chars.len(); alphabet.count()];
        for (column, &c) in chars.iter().enumerate() {
            columns[alphabet.class(c) as usize] = column;
        }
        let rows = rows.chunks(chars.len() + 1);
        let next = rows.flat_map(|row| columns.iter().map(|&column| row[column])).collect();
        Self::from_table(&Table { alphabet, next, accepting }, (0, UNBOUNDED), limits)
    }

    /// Exactly these strings.
    pub fn from_literals<'a>(
        strings: impl IntoIterator<Item = &'a str>,
        limits: &Limits,
    ) -> Result<Self> {
        work::part(limits.compile_work, || {
            let table = literals::table(strings.into_iter().collect(), limits)?;
            Self::from_table(&table, (0, UNBOUNDED), limits)
        })
    }

    /// The spans of `text` that are not empty.
    pub fn from_spans(text: &str, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            let table = spans::table(text, limits)?;
            Self::from_table(&table, (0, UNBOUNDED), limits)
        })
    }

    /// The spans of `text` that are whole words.
    #[cfg(feature = "generate")]
    pub fn from_word_spans(text: &str, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            Self::from_table(&spans::word_table(text, limits)?, (0, UNBOUNDED), limits)
        })
    }

    /// The strings in which none of `regexes` has a match. It has no [`lengths`](Self::lengths).
    pub fn avoiding(regexes: &[Hir], limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            if regexes.is_empty() {
                return Ok(Self::any());
            }
            let mut exprs = Exprs::new();
            let lowered = regexes.iter().map(|regex| hir::lower(regex, &mut exprs));
            let lowered = lowered.collect::<Result<_>>()?;
            let root = exprs.either(lowered);
            let root = rewrite::anywhere(&mut exprs, root);
            let nfa = Nfa::new(&exprs, root, limits)?;
            let matching = subset::determinize(&nfa, &exprs.sets, limits)?;
            Self::from_table(&matching.complement(), (0, UNBOUNDED), limits)
        })
    }

    /// The strings that begin with a match of `root`.
    pub(super) fn from_expr(exprs: &mut Exprs, root: ExprId, limits: &Limits) -> Result<Self> {
        let mut lengths = (0, UNBOUNDED);
        let root = rewrite::lift_lengths(exprs, root, &mut lengths);
        let nfa = Nfa::new(exprs, root, limits)?;
        Self::from_table(&subset::determinize(&nfa, &exprs.sets, limits)?, lengths, limits)
    }

    pub(super) fn from_table(table: &Table, lengths: (u64, u64), limits: &Limits) -> Result<Self> {
        work::spend(AUTOMATON_WORK + STATE_WORK * table.states() + table.next.len())?;
        let table = minimize(table);
        let dfa = if table == *ANY.table() { ANY.0.dfa.clone() } else { Arc::new(Dfa::new(table)) };
        Self::bounded(dfa, lengths, limits.compile_work)
    }

    fn bounded(dfa: Arc<Dfa>, (min, max): (u64, u64), work: u64) -> Result<Self> {
        Ok(Window::new(&dfa, min, max)?.map_or_else(Self::none, |it| Self::new(dfa, it, work)))
    }

    /// The strings of `min..=max` code points; `u64::MAX` is no bound. Fails only where a large
    /// `min` and a close `max` meet a large automaton.
    pub fn with_length(&self, min: u64, max: u64) -> Result<Self> {
        let lengths = self.narrowed((min, max));
        if lengths == self.lengths() {
            return Ok(self.clone());
        }
        work::part(self.0.work, || Self::bounded(self.0.dfa.clone(), lengths, self.0.work))
    }

    /// The least and the greatest length. A bound that the automaton implies is given as 0 or
    /// `UNBOUNDED`.
    #[inline]
    pub fn lengths(&self) -> (u64, u64) {
        (self.0.window.min, self.0.window.max)
    }

    fn narrowed(&self, (min, max): (u64, u64)) -> (u64, u64) {
        (self.0.window.min.max(min), self.0.window.max.min(max))
    }

    pub fn intersect(&self, other: &Language, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            let lengths = self.narrowed(other.lengths());
            if self.is_empty() || other.is_empty() {
                Ok(Self::none())
            } else if self.bounds_only_length() {
                Self::bounded(other.0.dfa.clone(), lengths, limits.compile_work)
            } else if other.bounds_only_length() || self.has_automaton_of(other) {
                Self::bounded(self.0.dfa.clone(), lengths, limits.compile_work)
            } else {
                let table = self.table().intersection(other.table(), limits)?;
                Self::from_table(&table, lengths, limits)
            }
        })
    }

    /// The strings that its automaton accepts once `suffix` is appended.
    pub fn before(&self, suffix: &str, limits: &Limits) -> Result<Self> {
        let table = self.table();
        work::spend(table.states() * suffix.len())?;
        let step = |state, c| {
            Some(table.target(state, table.alphabet.class(c))).filter(|&next| next != DEAD)
        };
        let ends = (0..table.states() as u32).map(|state| suffix.chars().try_fold(state, step));
        let accepting =
            ends.map(|end| end.is_some_and(|end| table.accepting[end as usize])).collect();
        let (alphabet, next) = (table.alphabet.clone(), table.next.clone());
        Self::from_table(&Table { alphabet, next, accepting }, (0, UNBOUNDED), limits)
    }

    /// All other strings, as up to three disjoint languages that are not empty: the strings that
    /// the automaton refuses, those that are too short, and those that are too long.
    pub fn complement(&self, limits: &Limits) -> Result<Vec<Self>> {
        work::part(limits.compile_work, || {
            let (min, max) = self.lengths();
            let others = Self::from_table(&self.table().complement(), (0, UNBOUNDED), limits)?;
            let within = |lengths| Self::bounded(self.0.dfa.clone(), lengths, limits.compile_work);
            let mut parts = vec![others];
            if min > 0 {
                parts.push(within((0, min - 1))?);
            }
            if max != UNBOUNDED {
                parts.push(within((max + 1, UNBOUNDED))?);
            }
            parts.retain(|part| !part.is_empty());
            Ok(parts)
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table().states() == 0
    }

    /// Whether every string within [`lengths`](Self::lengths) belongs.
    #[inline]
    pub fn bounds_only_length(&self) -> bool {
        self.table().next == [0]
    }

    /// True if no string has a character beyond ASCII. It may be false where only the bounds on
    /// length rule those out.
    #[inline]
    pub fn is_ascii(&self) -> bool {
        self.0.dfa.is_ascii
    }

    /// Whether each class of the [`table`](Self::table) has a transition.
    pub fn used_classes(&self) -> &[bool] {
        &self.0.dfa.used
    }

    /// The automaton without its [`lengths`](Self::lengths). See [`TextState::without_length`].
    ///
    /// [`TextState::without_length`]: super::TextState::without_length
    pub fn without_lengths(&self) -> Self {
        Self::new(self.0.dfa.clone(), Window::OPEN, self.0.work)
    }

    /// Whether every state has infinitely many completions.
    #[inline]
    pub fn is_open_ended(&self) -> bool {
        !self.is_empty() && self.0.window.max == UNBOUNDED && self.0.dfa.longest_finite.is_none()
    }

    /// The transitions, which know nothing of [`lengths`](Self::lengths).
    #[inline]
    pub fn table(&self) -> &Table {
        &self.0.dfa.table
    }

    /// A hash that stands for the [`table`](Self::table) in a cache key.
    #[inline]
    pub fn fingerprint(&self) -> [u64; 2] {
        self.0.dfa.fingerprint()
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes_beside_automaton() + self.0.dfa.memory_bytes()
    }

    /// Its memory without the automaton, which languages that differ only in their lengths share.
    pub fn bytes_beside_automaton(&self) -> usize {
        size_of::<Inner>() + self.0.window.heap_bytes()
    }

    /// An id of its automaton, which is unique for as long as the automaton lives.
    pub fn automaton_address(&self) -> usize {
        Arc::as_ptr(&self.0.dfa).addr()
    }

    pub(super) fn mark_permanent(&self) {
        self.0.dfa.is_permanent.store(true, Ordering::Relaxed);
    }

    fn has_automaton_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.0.dfa, &other.0.dfa);
        Arc::ptr_eq(ours, theirs) || (ours.hash == theirs.hash && ours.table == theirs.table)
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.lengths() == other.lengths() && self.has_automaton_of(other)
    }
}

impl Eq for Language {}

impl Hash for Language {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.0.dfa.hash, self.lengths()).hash(hasher);
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Language")
            .field("states", &self.table().states())
            .field("classes", &self.table().alphabet.count())
            .field("lengths", &self.lengths())
            .finish()
    }
}
