//! The subset construction, extended to lookaheads and lookbehinds.
//!
//! A *thread* is an NFA node with a *guard*: the conditions that the rest of the text must meet for
//! the thread to count. A *condition* is itself a set of threads, which either must match the rest
//! or must not. A thread that passes a lookahead adds the lookahead's body to its guard. From then
//! on, each character advances the thread and its conditions together.
//!
//! A lookbehind cannot look back, because the text is gone. Its body is instead started at every
//! position, so the threads that finish it show where it holds. A DFA state is therefore a list:
//! one set of threads for each lookbehind, and then the main set.
//!
//! # Invariants
//!
//! - Sets and guards are sorted and interned, so equal ones have equal ids.
//! - A guard has only open conditions. One whose set has become [`NOTHING`] or [`EVERYTHING`] is
//!   decided, and either leaves the guard or ends the thread.
//! - A guard has at most one set that must fail, which is the union of all that were given to it.
//! - A guard names only sets that were interned earlier, so whether a set accepts is known when it
//!   is made.
//!
//! # Example
//!
//! The main set for `(?!ab)a.` has one thread:
//!
//! | After | Its node reads | Its guard |
//! | --- | --- | --- |
//! | Nothing | `a` | `ab` must not match |
//! | `a` | `.` | `b` must not match |
//! | `ac` | Nothing more, so the state accepts | Empty, since `b` can no longer match |
//! | `ab` | The thread is gone, so the state is dead | |

mod covering;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, Table};
use super::lists::Lists;
use super::nfa::{FINAL, MATCHED, Nfa, NfaId, NfaNode};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;
use covering::Coverings;

type SetId = u32;
type GuardId = u32;
type NfaThread = (NfaId, GuardId);
/// A set of threads, and whether it must fail.
type Condition = (SetId, bool);
type NfaThreads = SmallVec<[NfaThread; 16]>;

/// The empty set, which matches no text.
const NOTHING: SetId = 0;
/// The set that has matched already, whatever text follows.
const EVERYTHING: SetId = 1;
const UNGUARDED: GuardId = 0;

/// The DFA of `nfa`, whose nodes read the character sets `sets`. It is not minimal.
pub(super) fn determinize(nfa: &Nfa, sets: &[Vec<(char, char)>], limits: &Limits) -> Result<Table> {
    let (alphabet, members) = Alphabet::separating(sets)?;
    let mut builder = Builder::new(nfa, members);
    builder.state_after(None)?;
    let mut table = Table { alphabet, next: Vec::new(), accepting: Vec::new() };
    let mut signatures = vec![0; table.alphabet.count()];
    let mut targets: Vec<(u64, u32)> = Vec::new();
    while table.accepting.len() < builder.states.count() {
        limits.allow_states(builder.states.count() as u64)?;
        work::spend(signatures.len())?;
        // Most automata have about a state for each node, and are spared the comparisons.
        if builder.states.count() > 2 * nfa.nodes.len() + 200 {
            builder.coverings.get_or_insert_with(Coverings::new);
        }
        let state = table.accepting.len() as u32;
        let main = builder.states.get(state)[nfa.behinds.len()];
        table.accepting.push(builder.accepting[main as usize]);
        let signed = builder.sign(main, &mut signatures);
        targets.clear();
        targets.push((0, DEAD));
        for (class, &signature) in (0..).zip(&signatures) {
            let known = targets.iter().find(|&&(seen, _)| signed && seen == signature);
            table.next.push(match known {
                Some(&(_, target)) => target,
                None => {
                    let target = builder.state_after(Some((state, class)))?;
                    if signed {
                        targets.push((signature, target));
                    }
                    target
                }
            });
        }
    }
    Ok(table)
}

struct Builder<'a> {
    nfa: &'a Nfa,
    /// The classes of each character set.
    members: Vec<Vec<Class>>,
    sets: Lists<NfaThread>,
    /// Whether each set matches if the text ends here.
    accepting: Vec<bool>,
    guards: Lists<Condition>,
    states: Lists<SetId>,
    /// For each node, the last closure that met it unguarded.
    visits: Vec<u64>,
    closures: u64,
    cache: TransitionCache,
    /// Present once covered threads are dropped.
    coverings: Option<Coverings>,
}

/// What has been worked out for the position after one transition. It is cleared for the next.
#[derive(Default)]
struct TransitionCache {
    is_start: bool,
    /// The sets of the new state so far. Inner lookbehinds come first, so the outer ones can read
    /// them.
    behinds: Vec<SetId>,
    /// The set that each lookahead's body starts as here.
    aheads: FxHashMap<NfaId, SetId>,
    /// What each guard has become over this transition, or `None` if it has failed.
    advanced: FxHashMap<GuardId, Option<GuardId>>,
}

impl<'a> Builder<'a> {
    fn new(nfa: &'a Nfa, members: Vec<Vec<Class>>) -> Self {
        let (mut sets, mut guards) = (Lists::new(), Lists::new());
        sets.intern(&[]);
        sets.intern(&[(MATCHED, UNGUARDED)]);
        guards.intern(&[]);
        Builder {
            nfa,
            members,
            sets,
            accepting: vec![false, true],
            guards,
            states: Lists::new(),
            visits: vec![0; nfa.nodes.len()],
            closures: 0,
            cache: TransitionCache::default(),
            coverings: None,
        }
    }

    /// Gives each class a *signature*, with one bit for each thread of `set` that reads it. Classes
    /// with equal signatures lead to the same state, which is then built only once. Returns `false`
    /// if signatures cannot be used: with lookarounds, or with more than 64 threads.
    fn sign(&self, set: SetId, signatures: &mut [u64]) -> bool {
        let threads = self.sets.get(set);
        if self.nfa.looks_around || threads.len() > 64 {
            return false;
        }
        signatures.fill(0);
        for (index, &(node, _)) in threads.iter().enumerate() {
            if let NfaNode::Char { set, .. } = self.nfa.nodes[node as usize] {
                for &class in &self.members[set as usize] {
                    signatures[class as usize] |= 1 << index;
                }
            }
        }
        true
    }

    /// The state after a transition, or the first state.
    fn state_after(&mut self, transition: Option<(u32, Class)>) -> Result<u32> {
        self.cache.is_start = transition.is_none();
        self.cache.behinds.clear();
        self.cache.aheads.clear();
        self.cache.advanced.clear();
        let nfa = self.nfa;
        for index in 0..=nfa.behinds.len() {
            let mut seeds = NfaThreads::new();
            if let Some((state, class)) = transition {
                self.advance(self.states.get(state)[index], class, &mut seeds)?;
            }
            // A lookbehind starts afresh at every position, and the main set only at the first.
            let fresh =
                nfa.behinds.get(index).copied().or(transition.is_none().then_some(nfa.start));
            seeds.extend(fresh.map(|node| (node, UNGUARDED)));
            let set = self.close(&mut seeds)?;
            self.cache.behinds.push(set);
        }
        let sets = &mut self.cache.behinds;
        match sets[nfa.behinds.len()] {
            NOTHING if transition.is_some() => return Ok(DEAD),
            EVERYTHING => sets[..nfa.behinds.len()].fill(NOTHING),
            _ => {}
        }
        Ok(self.states.intern(sets))
    }

    /// Adds to `seeds` what the threads of `set` become after one character.
    fn advance(&mut self, set: SetId, class: Class, seeds: &mut NfaThreads) -> Result<()> {
        let count = self.sets.get(set).len();
        work::spend(count / 4)?;
        for index in 0..count {
            let (node, guard) = self.sets.get(set)[index];
            let NfaNode::Char { set, next, .. } = self.nfa.nodes[node as usize] else { continue };
            if self.members[set as usize].binary_search(&class).is_err() {
                continue;
            }
            if guard == UNGUARDED {
                seeds.push((next, guard));
            } else if let Some(guard) = deeper(|| self.advance_guard(guard, class))? {
                seeds.push((next, guard));
            }
        }
        Ok(())
    }

    fn advance_guard(&mut self, guard: GuardId, class: Class) -> Result<Option<GuardId>> {
        if let Some(&known) = self.cache.advanced.get(&guard) {
            return Ok(known);
        }
        let mut advanced = Some(UNGUARDED);
        for index in 0..self.guards.get(guard).len() {
            let Some(so_far) = advanced else { break };
            let (set, negated) = self.guards.get(guard)[index];
            let mut seeds = NfaThreads::new();
            self.advance(set, class, &mut seeds)?;
            let set = self.close(&mut seeds)?;
            advanced = self.require(so_far, (set, negated))?;
        }
        self.cache.advanced.insert(guard, advanced);
        Ok(advanced)
    }

    /// `guard` with one more condition, or `None` if that condition has failed already.
    fn require(&mut self, guard: GuardId, mut condition: Condition) -> Result<Option<GuardId>> {
        match condition {
            (NOTHING, true) | (EVERYTHING, false) => return Ok(Some(guard)),
            (NOTHING, false) | (EVERYTHING, true) => return Ok(None),
            _ => {}
        }
        let mut conditions = SmallVec::<[Condition; 8]>::from_slice(self.guards.get(guard));
        work::spend(1 + conditions.len())?;
        if condition.1
            && let Some(index) = conditions.iter().position(|&(_, negated)| negated)
        {
            let sets = [conditions.remove(index).0, condition.0];
            let mut threads = sets.iter().flat_map(|&set| self.sets.get(set)).copied().collect();
            condition.0 = self.intern_set(&mut threads);
            work::spend(threads.len())?;
        }
        if let Err(index) = conditions.binary_search(&condition) {
            conditions.insert(index, condition);
        }
        Ok(Some(self.guards.intern(&conditions)))
    }

    /// The epsilon closure: the set of all threads that `pending` reach without reading a
    /// character.
    fn close(&mut self, pending: &mut NfaThreads) -> Result<SetId> {
        self.closures += 1;
        let closure = self.closures;
        let mut guarded = FxHashSet::default();
        let mut threads = NfaThreads::new();
        while let Some((node, guard)) = pending.pop() {
            work::spend(1)?;
            let is_new = match guard {
                UNGUARDED => std::mem::replace(&mut self.visits[node as usize], closure) != closure,
                _ => guarded.insert((node, guard)),
            };
            if !is_new {
                continue;
            }
            match self.nfa.nodes[node as usize] {
                NfaNode::Char { .. } if guard != UNGUARDED && self.is_outrun(node, guard) => {}
                NfaNode::Char { .. } | NfaNode::Final => threads.push((node, guard)),
                NfaNode::Split(a, b) => pending.extend_from_slice(&[(a, guard), (b, guard)]),
                NfaNode::Start { next } if self.cache.is_start => pending.push((next, guard)),
                NfaNode::Start { .. } | NfaNode::Failed => {}
                NfaNode::Ahead { body, negated, next } => {
                    let condition = (self.ahead(body)?, negated);
                    pending.extend(self.require(guard, condition)?.map(|guard| (next, guard)));
                }
                NfaNode::Behind { index, negated, next } => {
                    let condition = (self.behind(index)?, negated);
                    pending.extend(self.require(guard, condition)?.map(|guard| (next, guard)));
                }
            }
        }
        Ok(self.intern_set(&mut threads))
    }

    /// Whether an earlier choice in an atomic group is at the same place. The thread could then
    /// finish the group only where its guard forbids that.
    fn is_outrun(&self, node: NfaId, guard: GuardId) -> bool {
        let Some(&probe) = self.nfa.probes.get(&node) else { return false };
        self.guards.get(guard).iter().any(|&(set, negated)| {
            negated && self.sets.get(set).binary_search(&(probe, UNGUARDED)).is_ok()
        })
    }

    /// What the rest of the text must be for the lookahead at `body` to match here.
    fn ahead(&mut self, body: NfaId) -> Result<SetId> {
        if let Some(&known) = self.cache.aheads.get(&body) {
            return Ok(known);
        }
        let set = deeper(|| self.close(&mut NfaThreads::from_slice(&[(body, UNGUARDED)])))?;
        self.cache.aheads.insert(body, set);
        Ok(set)
    }

    /// What the rest of the text must be for a lookbehind to match here. That is all or nothing,
    /// unless its body holds a lookahead that is still open.
    fn behind(&mut self, index: u32) -> Result<SetId> {
        let search = self.sets.get(self.cache.behinds[index as usize]);
        let ended = search.iter().take_while(|&&(node, _)| node == FINAL);
        let mut threads: NfaThreads = ended.map(|&(_, guard)| (MATCHED, guard)).collect();
        work::spend(threads.len())?;
        Ok(self.intern_set(&mut threads))
    }

    /// Interns `threads`, without those that another subsumes: the same node with no guard, or a
    /// later node of the same family with the same guard.
    fn intern_set(&mut self, threads: &mut NfaThreads) -> SetId {
        threads.sort_unstable();
        if threads.first() == Some(&(MATCHED, UNGUARDED)) {
            return EVERYTHING;
        }
        let family = |node: NfaId| match self.nfa.nodes[node as usize] {
            NfaNode::Char { family, .. } => family,
            _ => node,
        };
        threads.dedup_by(|later, kept| {
            let subsumes = later.1 == kept.1 && family(later.0) == family(kept.0);
            if subsumes {
                *kept = *later;
            }
            subsumes || *kept == (later.0, UNGUARDED)
        });
        if let Some(mut known) = self.coverings.take() {
            self.drop_covered(threads, &mut known);
            self.coverings = Some(known);
        }
        let set = self.sets.intern(threads);
        if set as usize == self.accepting.len() {
            let holds = |&(set, negated): &Condition| self.accepting[set as usize] != negated;
            let mut ended = threads.iter().take_while(|&&(node, _)| node <= FINAL);
            let accepting = ended.any(|&(_, guard)| self.guards.get(guard).iter().all(holds));
            self.accepting.push(accepting);
        }
        set
    }
}
