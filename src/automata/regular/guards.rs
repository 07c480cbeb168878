//! Conditions on the text that follows a terminal.
//!
//! A *guard* is the set of the texts that may follow, all the way to the end of the output. After
//! `12` under `/[0-9]+(\.[0-9]+)?/`, longest match allows those that begin neither with a digit nor
//! with a point and a digit. Once a guard has read enough to allow everything, it is *free*.
//!
//! Guards are minimal automata, so equal conditions are equal values, wherever they come from.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::UNBOUNDED;
use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, StateId, Table};
use super::join::counter;
use super::language::Language;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

/// The texts that may follow. It has no bounds on length.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Guard(pub(super) Language);

impl Guard {
    pub fn free() -> Self {
        Guard(Language::any())
    }

    pub(super) fn of(table: &Table, limits: &Limits) -> Result<Self> {
        Language::from_table(table, (0, UNBOUNDED), limits).map(Guard)
    }

    /// The texts that do not begin with a string of `language`, apart from the empty one. With
    /// `may_equal`, such a string may be the whole text.
    pub fn against(language: &Language, may_equal: bool, limits: &Limits) -> Result<Self> {
        if language.is_empty() {
            return Ok(Self::free());
        }
        let table = unrolled(language, limits)?;
        let (next, accepting) = without_match(&table, 0, may_equal)?;
        Self::of(&Table { alphabet: table.alphabet, next, accepting }, limits)
    }

    pub fn language(&self) -> &Language {
        &self.0
    }

    /// Whether no text may follow, not even the empty one.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the output may end here.
    pub fn allows_end(&self) -> bool {
        self.0.matches("")
    }

    /// What is left of it in one of its states.
    pub fn residual(&self, state: StateId, limits: &Limits) -> Result<Self> {
        Self::of(&rooted(self.0.table(), state), limits)
    }

    pub fn and(&self, other: &Guard, limits: &Limits) -> Result<Self> {
        self.0.intersect(&other.0, limits).map(Guard)
    }

    /// The first characters after which it is not free.
    pub fn watched(&self) -> ClassUnicode {
        let table = self.0.table();
        let is_free = |state| {
            state != DEAD
                && table.accepting[state as usize]
                && table.row(state).iter().all(|&to| to == state)
        };
        let watched: Vec<_> = table.row(0).iter().map(|&to| !is_free(to)).collect();
        chars_where(&table.alphabet, |class| watched[class as usize])
    }

    /// The first characters that it refuses, whatever comes after them.
    pub fn refused(&self) -> ClassUnicode {
        let table = self.0.table();
        chars_where(&table.alphabet, |class| table.target(0, class) == DEAD)
    }

    /// Whether it can stay undecided over any number of words.
    pub fn lingers(&self) -> bool {
        let table = self.0.table();
        let loops = |state, c| table.target(state, table.alphabet.class(c)) == state;
        let is_undecided = |state| table.row(state).iter().any(|&to| to != state);
        (0..table.states() as StateId)
            .any(|it| loops(it, 'a') && loops(it, ' ') && is_undecided(it))
    }

    /// It also allows every text that begins with one of `chars`.
    pub fn waiving(&self, chars: &ClassUnicode, limits: &Limits) -> Result<Self> {
        let table = self.0.table();
        let set: Vec<_> = chars.iter().map(|range| (range.start(), range.end())).collect();
        let (split, members) = Alphabet::separating(&[set])?;
        let (alphabet, pairs) = table.alphabet.product(&split);
        // A new start comes first, and then a free state.
        let moved = |state, class| table.target(state, class).saturating_add(2);
        let first = pairs.iter().map(|&(class, part)| match members[0].contains(&part) {
            true => 1,
            false => moved(0, class),
        });
        let rows = (0..table.states() as StateId)
            .flat_map(|state| pairs.iter().map(move |&(class, _)| moved(state, class)));
        let next = first.chain(pairs.iter().map(|_| 1)).chain(rows).collect();
        let accepting = [&[table.accepting[0], true], &table.accepting[..]].concat();
        Self::of(&Table { alphabet, next, accepting }, limits)
    }
}

pub(super) fn chars_where(alphabet: &Alphabet, test: impl Fn(Class) -> bool) -> ClassUnicode {
    let runs = alphabet.runs(0, char::MAX.into()).filter(|&(.., class)| test(class));
    ClassUnicode::new(runs.map(|(first, last, _)| ClassUnicodeRange::new(first, last)))
}

/// The automaton of `language`, with its bounds on length counted in states.
fn unrolled(language: &Language, limits: &Limits) -> Result<Table> {
    language.table().intersection(&counter(language.lengths(), limits)?, limits)
}

/// `table`, starting in `state`.
pub(super) fn rooted(table: &Table, state: StateId) -> Table {
    let swap = |id| match id {
        0 => state,
        _ if id == state => 0,
        _ => id,
    };
    let states = (0..table.states() as StateId).map(swap);
    Table {
        alphabet: table.alphabet.clone(),
        next: states.clone().flat_map(|old| table.row(old).iter().map(|&to| swap(to))).collect(),
        accepting: states.map(|old| table.accepting[old as usize]).collect(),
    }
}

/// The transitions and the accepting states for the texts that lead from `from` to no accepting
/// state of `table`, but perhaps by their last character.
fn without_match(
    table: &Table,
    from: StateId,
    may_equal: bool,
) -> Result<(Vec<StateId>, Vec<bool>)> {
    const FREE: StateId = 1;
    const MATCHED: StateId = 2;
    let (mut sources, mut ids) = (vec![from, DEAD, DEAD], FxHashMap::default());
    let (mut next, width, mut done) = (Vec::new(), table.alphabet.count(), 0);
    while let Some(&source) = sources.get(done as usize) {
        work::spend(width)?;
        match done {
            FREE => next.extend(std::iter::repeat_n(FREE, width)),
            MATCHED => next.extend(std::iter::repeat_n(DEAD, width)),
            _ => next.extend(table.row(source).iter().map(|&to| match to {
                DEAD => FREE,
                _ if table.accepting[to as usize] => MATCHED,
                _ => *ids.entry(to).or_insert_with(|| {
                    sources.push(to);
                    sources.len() as StateId - 1
                }),
            })),
        }
        done += 1;
    }
    Ok((next, (0..done).map(|state| may_equal || state != MATCHED).collect()))
}

impl Language {
    /// The characters that its strings can begin with.
    pub fn first_chars(&self) -> ClassUnicode {
        chars_where(&self.table().alphabet, |class| {
            self.start().is_some_and(|start| self.step_class(start, class).is_some())
        })
    }

    /// A superset of the characters that can come after one of its strings in a longer one.
    pub fn continuing_chars(&self) -> ClassUnicode {
        let table = self.table();
        let mut goes_on = vec![false; table.alphabet.count()];
        for state in (0..table.states()).filter(|&state| table.accepting[state]) {
            let row = goes_on.iter_mut().zip(table.row(state as StateId));
            row.for_each(|(goes_on, &to)| *goes_on |= to != DEAD);
        }
        chars_where(&table.alphabet, |class| goes_on[class as usize])
    }

    /// The characters in its strings.
    pub fn used_chars(&self) -> ClassUnicode {
        chars_where(&self.table().alphabet, |class| self.used_classes()[class as usize])
    }

    /// Its string, if it has exactly one.
    pub fn only_text(&self) -> Option<String> {
        let (alphabet, mut state, mut text) =
            (&self.table().alphabet, self.start()?, String::new());
        loop {
            let runs = alphabet.runs(0, char::MAX.into());
            let mut steps =
                runs.filter_map(|run| self.step_class(state, run.2).map(|next| (run, next)));
            match (self.is_accepting(state), steps.next(), steps.next()) {
                (true, None, _) => return Some(text),
                (false, Some(((first, last, _), next)), None) if first == last => {
                    text.push(first);
                    state = next;
                }
                _ => return None,
            }
        }
    }
}

/// What may follow one of a terminal's texts.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct EndGuards {
    /// What its lookaheads ask.
    pub asserted: Guard,
    /// What keeps the match from being a longer one.
    pub longest: Guard,
}

impl EndGuards {
    pub fn free() -> Self {
        EndGuards { asserted: Guard::free(), longest: Guard::free() }
    }
}

/// A terminal's automaton, with the guards of each accepting state.
pub(crate) struct GuardedText {
    pub(super) table: Table,
    /// An index into `guards` for each accepting state.
    pub(super) ends: Vec<u32>,
    pub guards: Vec<EndGuards>,
}

impl GuardedText {
    /// `language` is not empty. Without `is_longest`, anything may follow its texts.
    pub fn new(language: &Language, is_longest: bool, limits: &Limits) -> Result<Self> {
        let table = unrolled(language, limits)?;
        let (mut guards, mut ends) = (vec![EndGuards::free()], vec![0; table.states()]);
        let mut known = FxHashMap::default();
        for state in (0..table.states()).filter(|&state| is_longest && table.accepting[state]) {
            let (next, accepting) = without_match(&table, state as StateId, false)?;
            if !known.contains_key(&next) {
                let own = Table { alphabet: table.alphabet.clone(), next: next.clone(), accepting };
                known.insert(next.clone(), guards.len() as u32);
                guards
                    .push(EndGuards { asserted: Guard::free(), longest: Guard::of(&own, limits)? });
            }
            ends[state] = known[&next];
        }
        Ok(GuardedText { table, ends, guards })
    }

    /// Its texts that are in `allowed`, with the guards that they have here.
    pub(super) fn within(&self, allowed: &Language, limits: &Limits) -> Result<Self> {
        let allowed = unrolled(allowed, limits)?;
        let Watched { mut table, ends: all, .. } = self.watched_by(&[&allowed], limits)?;
        let mut ends = vec![0; table.states()];
        for end in all.iter().filter(|end| allowed.accepting[end.watchers[0] as usize]) {
            (table.accepting[end.id as usize], ends[end.id as usize]) = (true, end.guards);
        }
        Ok(GuardedText { table, ends, guards: self.guards.clone() })
    }

    /// Its texts, of which none may go on to become a longer string of `rivals`. That is not empty.
    pub(super) fn yielding_to(&self, rivals: &Language, limits: &Limits) -> Result<Self> {
        // A watcher may refuse no text, so one more state stands for those that no rival begins with.
        let rivals = unrolled(rivals, limits)?;
        let astray = rivals.states() as StateId;
        let next = rivals.next.iter().map(|&to| if to == DEAD { astray } else { to });
        let watcher = Table {
            next: next.chain(std::iter::repeat_n(astray, rivals.alphabet.count())).collect(),
            accepting: [&rivals.accepting[..], &[false]].concat(),
            alphabet: rivals.alphabet.clone(),
        };
        let Watched { mut table, ends: all, .. } = self.watched_by(&[&watcher], limits)?;
        let (mut guards, mut ends) = (self.guards.clone(), vec![0; table.states()]);
        for WatchedEnd { id, guards: own, watchers } in all {
            let mut both = guards[own as usize].clone();
            if watchers[0] != astray {
                let (next, accepting) = without_match(&rivals, watchers[0], false)?;
                let others = Table { alphabet: rivals.alphabet.clone(), next, accepting };
                both.longest = both.longest.and(&Guard::of(&others, limits)?, limits)?;
            }
            let index = guards.iter().position(|known| *known == both).unwrap_or_else(|| {
                guards.push(both);
                guards.len() - 1
            });
            (table.accepting[id as usize], ends[id as usize]) = (true, index as u32);
        }
        Ok(GuardedText { table, ends, guards })
    }

    /// Its texts whose guards pass `test`.
    pub(super) fn texts(
        &self,
        test: impl Fn(&EndGuards) -> bool,
        limits: &Limits,
    ) -> Result<Language> {
        let passes = Vec::from_iter(self.guards.iter().map(test));
        let ends = self.table.accepting.iter().zip(&self.ends);
        let accepting =
            ends.map(|(&is_accepting, &end)| is_accepting && passes[end as usize]).collect();
        let (alphabet, next) = (self.table.alphabet.clone(), self.table.next.clone());
        Language::from_table(&Table { alphabet, next, accepting }, (0, UNBOUNDED), limits)
    }

    /// The guards that some text ends with.
    pub(super) fn guards_in_use(&self) -> impl Iterator<Item = &EndGuards> {
        let mut is_used = vec![false; self.guards.len()];
        let ends = self.ends.iter().zip(&self.table.accepting);
        ends.for_each(|(&end, &is_accepting)| is_used[end as usize] |= is_accepting);
        self.guards.iter().zip(is_used).filter_map(|(guards, is_used)| is_used.then_some(guards))
    }

    /// The guards after `text`, if that is one of its texts.
    pub fn guards_after(&self, text: &str) -> Option<&EndGuards> {
        let Table { alphabet, accepting, .. } = &self.table;
        let step = |state, c| Some(self.table.target(state, alphabet.class(c)));
        let end = text.chars().try_fold(0, |state, c| step(state, c).filter(|&to| to != DEAD))?;
        accepting[end as usize].then(|| &self.guards[self.ends[end as usize] as usize])
    }

    /// Reads its texts while `watchers` read them too. None of those is empty.
    pub fn watched_by(&self, watchers: &[&Table], limits: &Limits) -> Result<Watched> {
        let tables: Vec<&Table> =
            [&self.table].into_iter().chain(watchers.iter().copied()).collect();
        let mut alphabet = self.table.alphabet.clone();
        let mut classes: Vec<Tuple> =
            (0..alphabet.count() as Class).map(|c| [c][..].into()).collect();
        for watcher in watchers {
            let (finer, pairs) = alphabet.product(&watcher.alphabet);
            let extended = |&(ours, theirs): &(Class, Class)| {
                classes[ours as usize].iter().copied().chain([theirs]).collect()
            };
            (alphabet, classes) = (finer, pairs.iter().map(extended).collect());
        }
        // The start is not in `ids`, so that only the empty text ends there.
        let (mut states, mut ids) = (vec![Tuple::from_elem(0, tables.len())], FxHashMap::default());
        let (mut next, mut ends, mut is_whole) = (Vec::new(), Vec::new(), true);
        for id in 0.. {
            let Some(state) = states.get(id as usize).cloned() else { break };
            limits.allow_states(states.len() as u64)?;
            work::spend(classes.len() * tables.len())?;
            if self.table.accepting[state[0] as usize] {
                let guards = self.ends[state[0] as usize];
                ends.push(WatchedEnd { id, guards, watchers: state[1..].into() });
            }
            for class in &classes {
                if self.table.target(state[0], class[0]) == DEAD {
                    next.push(DEAD);
                    continue;
                }
                let steps = tables.iter().zip(state.iter().zip(class));
                let target: Tuple = steps.map(|(table, (&at, &on))| table.target(at, on)).collect();
                is_whole &= !target.contains(&DEAD);
                next.push(match target.contains(&DEAD) {
                    true => DEAD,
                    false => *ids.entry(target).or_insert_with_key(|target| {
                        states.push(target.clone());
                        states.len() as StateId - 1
                    }),
                });
            }
        }
        let table = Table { alphabet, next, accepting: vec![false; states.len()] };
        Ok(Watched { table, ends, is_whole })
    }
}

type Tuple = SmallVec<[u32; 6]>;

/// The product of a terminal's automaton and of some that watch it.
pub(crate) struct Watched {
    table: Table,
    pub ends: Vec<WatchedEnd>,
    /// Whether the watchers refused nothing.
    pub is_whole: bool,
}

/// A state in which the terminal can end.
pub(crate) struct WatchedEnd {
    /// It is 0 for the empty text, and for no other.
    pub id: StateId,
    /// An index into the terminal's guards.
    pub guards: u32,
    /// The state of each watcher.
    pub watchers: Tuple,
}

impl Watched {
    /// The state after a first character.
    pub fn state_after(&self, c: char) -> StateId {
        self.table.target(0, self.table.alphabet.class(c))
    }

    /// The texts that lead to these ends.
    pub fn texts(&self, ends: &[StateId], limits: &Limits) -> Result<Language> {
        let Table { alphabet, next, accepting } = &self.table;
        let mut accepting = accepting.clone();
        ends.iter().for_each(|&end| accepting[end as usize] = true);
        let table = Table { alphabet: alphabet.clone(), next: next.clone(), accepting };
        Language::from_table(&table, (0, UNBOUNDED), limits)
    }
}
