//! Free text: any text that avoids some strings, perhaps with control tokens in it.
//!
//! A string to avoid may mix characters and control tokens, as `<|open|>tools<|sep|>` does, and
//! then each of its tokens is still free by itself. So the search for the strings is one
//! Aho-Corasick automaton over both. A terminal reads only characters, so that automaton is cut at
//! its control tokens: the stretches of text between them become terminals, and left-recursive rules,
//! which need no stack, join them.
//!
//! States that treat every control token alike form a *group*, and a stretch only has to know the
//! group in which it ends. Most searches have one group, and then the result is `text (token text)*`.
//! With more groups, a stretch is split at the last point where no string was under way, so that
//! ordinary text still has one terminal under way and not one for each group.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::arena::{Expr, Rules};
use super::tokens::{NamedTokens, TokenName};
use crate::automata::regular::{DEAD, Language};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;
use crate::vocab::TokenId;

/// A character, or a token that is matched whole.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Atom {
    Char(char),
    Control(TokenId),
}

impl Atom {
    pub fn chars(text: &str) -> Vec<Atom> {
        text.chars().map(Atom::Char).collect()
    }

    /// The text of `atoms`, unless one is a control token.
    pub fn text(atoms: &[Atom]) -> Option<String> {
        atoms.iter().map(|atom| atom.char()).collect()
    }

    fn char(self) -> Option<char> {
        if let Atom::Char(c) = self { Some(c) } else { None }
    }
}

/// How many spans a text with triggers has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SpanCount {
    /// The text ends with a span.
    One,
    /// The text ends with its first span, if it has one.
    AtMostOne,
    Any,
}

impl SpanCount {
    pub fn repeating(repeats: bool) -> Self {
        if repeats { SpanCount::Any } else { SpanCount::AtMostOne }
    }
}

/// The state in which no string is under way.
const IDLE: u32 = 0;

/// An automaton that reaches [`DEAD`] as soon as one of its strings has been read.
pub(crate) struct Search {
    /// Those of the strings, sorted. Each has a column, and the last column is for all others.
    atoms: Vec<Atom>,
    next: Vec<u32>,
    /// The control tokens that the text may hold.
    controls: Vec<TokenId>,
    /// A language that also holds the text. Only a text without control tokens has one.
    within: Option<Language>,
}

impl Search {
    /// Empty strings do not count.
    pub fn new(strings: &[Vec<Atom>], controls: Vec<TokenId>) -> Result<Self> {
        let atoms = Vec::from_iter(BTreeSet::from_iter(strings.iter().flatten().copied()));
        let width = atoms.len() + 1;
        let mut search = Search { atoms, next: vec![IDLE; width], controls, within: None };
        for string in strings {
            search.insert(string)?;
        }
        // Breadth first, each state takes what its trie node lacks from its longest proper suffix.
        let children = search.next[..width].iter().filter(|&&child| child != IDLE && child != DEAD);
        let mut pending = VecDeque::from_iter(children.map(|&child| (child, IDLE)));
        while let Some((state, suffix)) = pending.pop_front() {
            for column in 0..width {
                let fallback = search.next[suffix as usize * width + column];
                let target = &mut search.next[state as usize * width + column];
                if *target == IDLE || fallback == DEAD {
                    *target = fallback;
                } else if *target != DEAD {
                    pending.push_back((*target, fallback));
                }
            }
        }
        Ok(search)
    }

    /// The same search for a text of `language`, which has no control tokens.
    pub fn within(self, language: Option<Language>) -> Self {
        Search { controls: Vec::new(), within: language, ..self }
    }

    fn insert(&mut self, string: &[Atom]) -> Result<()> {
        let (width, mut state) = (self.width(), IDLE);
        for (read, &atom) in (1..).zip(string) {
            let edge = state as usize * width + self.column(atom);
            if read == string.len() || self.next[edge] == DEAD {
                self.next[edge] = DEAD;
                break;
            }
            if self.next[edge] == IDLE {
                work::spend(width)?;
                self.next[edge] = (self.next.len() / width) as u32;
                self.next.resize(self.next.len() + width, IDLE);
            }
            state = self.next[edge];
        }
        Ok(())
    }

    fn width(&self) -> usize {
        self.atoms.len() + 1
    }

    fn column(&self, atom: Atom) -> usize {
        self.atoms.binary_search(&atom).unwrap_or(self.atoms.len())
    }

    fn row(&self, state: u32) -> &[u32] {
        &self.next[state as usize * self.width()..][..self.width()]
    }

    /// Whether `trigger` can be written from `state` without a string ending before it does.
    fn admits(&self, state: u32, trigger: &[Atom]) -> bool {
        let step =
            |state, &atom| Some(self.row(state)[self.column(atom)]).filter(|&next| next != DEAD);
        trigger[..trigger.len().saturating_sub(1)].iter().try_fold(state, step).is_some()
    }

    /// Whether any text may come before `trigger`. That fails where it overlaps itself or another
    /// string.
    pub fn always_admits(&self, trigger: &[Atom], limits: &Limits) -> Result<bool> {
        let states = self.next.len() / self.width();
        work::spend(states * trigger.len() / 8)?;
        Ok((0..states as u32).all(|state| self.admits(state, trigger))
            && self.within_before(trigger, limits)? == self.within)
    }

    /// The texts that are still `within` while `trigger` is being written.
    fn within_before(&self, trigger: &[Atom], limits: &Limits) -> Result<Option<Language>> {
        match (&self.within, trigger.split_last().and_then(|(_, begun)| Atom::text(begun))) {
            (Some(within), Some(begun)) if !begun.is_empty() => {
                within.before(&begun, limits)?.intersect(within, limits).map(Some)
            }
            (within, _) => Ok(within.clone()),
        }
    }

    /// The texts without control tokens after which `trigger` can be written.
    pub fn language(&self, trigger: &[Atom], limits: &Limits) -> Result<Language> {
        let free =
            self.stretch(IDLE, true)?.ending_in(|state| self.admits(state, trigger), limits)?;
        let within = self.within_before(trigger, limits)?;
        within.iter().try_fold(free, |free, within| free.intersect(within, limits))
    }

    /// What characters alone can do from `start`.
    fn stretch(&self, start: u32, passes_idle: bool) -> Result<Stretch> {
        let chars = Vec::from_iter(self.atoms.iter().map_while(|atom| atom.char()));
        let (mut states, mut next) = (vec![start], Vec::new());
        let mut indexes = FxHashMap::from_iter([(start, 0)]);
        while let Some(&state) = states.get(next.len() / (chars.len() + 1)) {
            work::spend(chars.len())?;
            for &target in self.row(state)[..chars.len()].iter().chain([&IDLE]) {
                if target == DEAD || (target == IDLE && !passes_idle) {
                    next.push(DEAD);
                    continue;
                }
                next.push(*indexes.entry(target).or_insert_with(|| {
                    states.push(target);
                    states.len() as u32 - 1
                }));
            }
        }
        Ok(Stretch { chars, states, next })
    }

    fn group(&self, state: u32, trigger: &[Atom]) -> Group<'_> {
        let first_control = self.atoms.partition_point(|atom| atom.char().is_some());
        (&self.row(state)[first_control..], self.admits(state, trigger))
    }

    /// The control tokens that lead from `group` to each state.
    fn moves(&self, (row, _): Group) -> BTreeMap<u32, Vec<TokenId>> {
        let mut moves = BTreeMap::<_, Vec<_>>::new();
        _ = work::spend(self.controls.len() / 8);
        for &token in &self.controls {
            let target = row[self.column(Atom::Control(token)) + row.len() - self.width()];
            if target != DEAD {
                moves.entry(target).or_default().push(token);
            }
        }
        moves
    }
}

/// Where each control token leads from a state, and whether the text may end there.
type Group<'a> = (&'a [u32], bool);

/// A part of a search that reads characters alone, numbered from its own start.
struct Stretch {
    chars: Vec<char>,
    /// The search's number for each state.
    states: Vec<u32>,
    next: Vec<u32>,
}

impl Stretch {
    fn ending_in(&self, is_end: impl Fn(u32) -> bool, limits: &Limits) -> Result<Language> {
        let accepting = self.states.iter().map(|&state| is_end(state)).collect();
        Language::from_rows(&self.chars, &self.next, accepting, limits)
    }
}

/// Expressions that refer to each other, each with the branches that it has so far.
struct Equations<K>(BTreeMap<K, (Expr, Vec<Expr>)>);

impl<K: Ord> Equations<K> {
    /// Adds a branch to the expression of `key`, which is returned if it is new.
    fn add(&mut self, key: K, branch: Expr, rules: &mut Rules) -> Option<Expr> {
        let (rule, branches) = self.0.entry(key).or_insert_with(|| (rules.declare(), Vec::new()));
        branches.push(branch);
        (branches.len() == 1).then_some(*rule)
    }

    fn define(self, rules: &mut Rules) {
        for (rule, branches) in self.0.into_values() {
            let body = rules.choice(branches);
            rules.define(rule, body);
        }
    }
}

impl Rules {
    /// The texts in which `search` finds nothing, and after which `trigger` can be written.
    pub fn free_text(
        &mut self,
        search: &Search,
        trigger: &[Atom],
        limits: &Limits,
    ) -> Result<Expr> {
        if search.controls.is_empty() {
            return search.language(trigger, limits).map(|language| self.text(language));
        }
        let (idle, states) = (search.group(IDLE, trigger), search.next.len() / search.width());
        let moves = search.moves(idle);
        let is_uniform = (1..states as u32).all(|state| search.group(state, trigger) == idle);
        if !is_uniform || !idle.1 || moves.keys().any(|&target| target != IDLE) {
            return self.grouped_text(search, trigger, limits);
        }
        let text = self.text(search.language(&[], limits)?);
        let Some(tokens) = moves.get(&IDLE) else { return Ok(text) };
        let token = self.one_token(tokens);
        let more = self.sequence([token, text]);
        let more = self.repeat(more, 0, None);
        Ok(self.sequence([text, more]))
    }

    fn grouped_text(&mut self, search: &Search, trigger: &[Atom], limits: &Limits) -> Result<Expr> {
        // The texts whose last atom is a control token, by the state that it leads to.
        let mut after_token = Equations(BTreeMap::new());
        // The texts that end in each group.
        let mut in_group = Equations(BTreeMap::new());
        // The texts that end in the idle state.
        let (idle, mut idle_branches) = (self.declare(), Vec::new());
        let first = after_token.add(IDLE, Expr::EMPTY, self);
        let (mut pending, mut ends) = (Vec::from_iter(first.map(|rule| (IDLE, rule))), Vec::new());
        while let Some((start, before)) = pending.pop() {
            let back = search.stretch(start, true)?.ending_in(|state| state == IDLE, limits)?;
            let back = self.text(back);
            idle_branches.push(self.sequence([before, back]));

            let before = if start == IDLE { idle } else { before };
            let rest = search.stretch(start, false)?;
            let group_of = |state| search.group(state, trigger);
            for group in BTreeSet::from_iter(rest.states.iter().copied().map(group_of)) {
                let text = self.text(rest.ending_in(|state| group_of(state) == group, limits)?);
                let text = self.sequence([before, text]);
                let Some(rule) = in_group.add(group, text, self) else { continue };
                ends.extend(group.1.then_some(rule));
                for (target, tokens) in search.moves(group) {
                    let token = self.one_token(&tokens);
                    let longer = self.sequence([rule, token]);
                    let new = after_token.add(target, longer, self);
                    pending.extend(new.map(|rule| (target, rule)));
                }
            }
        }
        let body = self.choice(idle_branches);
        self.define(idle, body);
        after_token.define(self);
        in_group.define(self);
        Ok(self.choice(ends))
    }

    fn one_token(&mut self, ids: &[TokenId]) -> Expr {
        let runs = ids.chunk_by(|&id, &next| id + 1 == next);
        self.token(NamedTokens::of(runs.map(|run| TokenName::Ids(run[0]..=run[run.len() - 1]))))
    }

    /// Free text with spans in it. Each span comes with the trigger that it begins with, which
    /// `search` looks for.
    pub fn triggered(
        &mut self,
        search: &Search,
        spans: &[(Vec<Atom>, Expr)],
        count: SpanCount,
        limits: &Limits,
    ) -> Result<Expr> {
        let (free, mut leads) = (self.free_text(search, &[], limits)?, Vec::new());
        for (trigger, span) in spans {
            let before = match *span == Expr::NOTHING || search.always_admits(trigger, limits)? {
                true => free,
                false => self.free_text(search, trigger, limits)?,
            };
            leads.push(self.sequence([before, *span]));
        }
        let up_to_span = self.choice(leads);
        Ok(match count {
            SpanCount::One => up_to_span,
            SpanCount::AtMostOne => self.choice([free, up_to_span]),
            SpanCount::Any => {
                let spans = self.repeat(up_to_span, 0, None);
                self.sequence([spans, free])
            }
        })
    }
}
