//! The subset construction, with lookaround.
//!
//! A thread is an NFA node and a guard: the conditions that the rest of the text must meet. A
//! condition is itself a set of threads, which must match or must not. Each lookbehind is searched
//! for all along the text, so a DFA state is the main set and one more set for each lookbehind.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, Table};
use super::lists::Lists;
use super::nfa::{FINAL, MATCHED, Nfa, Node, NodeId};
use crate::error::Result;
use crate::limits::Limits;
use crate::stack::deeper;
use crate::work;

type SetId = u32;
type GuardId = u32;
type Thread = (NodeId, GuardId);
/// A set of threads, and whether it must fail.
type Condition = (SetId, bool);
type Threads = SmallVec<[Thread; 16]>;

const NOTHING: SetId = 0;
const EVERYTHING: SetId = 1;
const UNGUARDED: GuardId = 0;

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
                    targets.extend(signed.then_some((signature, target)));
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
    sets: Lists<Thread>,
    /// Whether each set matches if the text ends here.
    accepting: Vec<bool>,
    guards: Lists<Condition>,
    states: Lists<SetId>,
    /// For each node, the last closure that met it unguarded.
    visits: Vec<u64>,
    closures: u64,
    position: Position,
}

/// What is known of the position in the text that is being entered.
#[derive(Default)]
struct Position {
    is_start: bool,
    behinds: Vec<SetId>,
    aheads: FxHashMap<NodeId, SetId>,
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
            position: Position::default(),
        }
    }

    /// Notes which threads read each class, if that alone decides where the class leads.
    fn sign(&self, set: SetId, signatures: &mut [u64]) -> bool {
        let threads = self.sets.get(set);
        if self.nfa.looks_around || threads.len() > 64 {
            return false;
        }
        signatures.fill(0);
        for (index, &(node, _)) in threads.iter().enumerate() {
            if let Node::Char { set, .. } = self.nfa.nodes[node as usize] {
                let classes = self.members[set as usize].iter();
                classes.for_each(|&class| signatures[class as usize] |= 1 << index);
            }
        }
        true
    }

    /// The state after a transition, or the first state.
    fn state_after(&mut self, transition: Option<(u32, Class)>) -> Result<u32> {
        self.position.is_start = transition.is_none();
        self.position.behinds.clear();
        self.position.aheads.clear();
        self.position.advanced.clear();
        let nfa = self.nfa;
        for index in 0..=nfa.behinds.len() {
            let mut seeds = Threads::new();
            if let Some((state, class)) = transition {
                self.advance(self.states.get(state)[index], class, &mut seeds)?;
            }
            let fresh =
                nfa.behinds.get(index).copied().or(transition.is_none().then_some(nfa.start));
            seeds.extend(fresh.map(|node| (node, UNGUARDED)));
            let set = self.close(&mut seeds)?;
            self.position.behinds.push(set);
        }
        let sets = &mut self.position.behinds;
        match sets[nfa.behinds.len()] {
            NOTHING if transition.is_some() => return Ok(DEAD),
            EVERYTHING => sets[..nfa.behinds.len()].fill(NOTHING),
            _ => {}
        }
        Ok(self.states.intern(sets))
    }

    /// Adds to `seeds` what the threads of `set` become after one character.
    fn advance(&mut self, set: SetId, class: Class, seeds: &mut Threads) -> Result<()> {
        let count = self.sets.get(set).len();
        work::spend(count / 4)?;
        for index in 0..count {
            let (node, guard) = self.sets.get(set)[index];
            let Node::Char { set, next, .. } = self.nfa.nodes[node as usize] else { continue };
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
        if let Some(&known) = self.position.advanced.get(&guard) {
            return Ok(known);
        }
        let mut advanced = Some(UNGUARDED);
        for index in 0..self.guards.get(guard).len() {
            let Some(so_far) = advanced else { break };
            let (set, negated) = self.guards.get(guard)[index];
            let mut seeds = Threads::new();
            self.advance(set, class, &mut seeds)?;
            let set = self.close(&mut seeds)?;
            advanced = self.require(so_far, (set, negated))?;
        }
        self.position.advanced.insert(guard, advanced);
        Ok(advanced)
    }

    /// `guard` with one more condition, unless that cannot hold.
    fn require(&mut self, guard: GuardId, condition: Condition) -> Result<Option<GuardId>> {
        match condition {
            (NOTHING, true) | (EVERYTHING, false) => return Ok(Some(guard)),
            (NOTHING, false) | (EVERYTHING, true) => return Ok(None),
            _ => {}
        }
        let mut conditions = SmallVec::<[Condition; 8]>::from_slice(self.guards.get(guard));
        work::spend(1 + conditions.len())?;
        if let Err(index) = conditions.binary_search(&condition) {
            conditions.insert(index, condition);
        }
        Ok(Some(self.guards.intern(&conditions)))
    }

    /// The set of all threads that `pending` reach without reading.
    fn close(&mut self, pending: &mut Threads) -> Result<SetId> {
        self.closures += 1;
        let closure = self.closures;
        let mut guarded = FxHashSet::default();
        let mut threads = Threads::new();
        while let Some((node, guard)) = pending.pop() {
            work::spend(1)?;
            let is_new = match guard {
                UNGUARDED => std::mem::replace(&mut self.visits[node as usize], closure) != closure,
                _ => guarded.insert((node, guard)),
            };
            let (set, negated, next) = match self.nfa.nodes[node as usize] {
                Node::Ahead { body, negated, next } if is_new => (self.ahead(body)?, negated, next),
                Node::Behind { index, negated, next } if is_new => {
                    (self.behind(index)?, negated, next)
                }
                other => {
                    match other {
                        _ if !is_new => {}
                        Node::Char { .. } | Node::Final => threads.push((node, guard)),
                        Node::Split(a, b) => pending.extend_from_slice(&[(a, guard), (b, guard)]),
                        Node::Start { next } if self.position.is_start => {
                            pending.push((next, guard));
                        }
                        _ => {}
                    }
                    continue;
                }
            };
            pending.extend(self.require(guard, (set, negated))?.map(|guard| (next, guard)));
        }
        Ok(self.intern_set(&mut threads))
    }

    /// What the rest of the text must be for the lookahead at `body` to match here.
    fn ahead(&mut self, body: NodeId) -> Result<SetId> {
        if let Some(&known) = self.position.aheads.get(&body) {
            return Ok(known);
        }
        let set = deeper(|| self.close(&mut Threads::from_slice(&[(body, UNGUARDED)])))?;
        self.position.aheads.insert(body, set);
        Ok(set)
    }

    /// What the rest of the text must be for a lookbehind to match here.
    fn behind(&mut self, index: u32) -> Result<SetId> {
        let search = self.sets.get(self.position.behinds[index as usize]);
        let ended = search.iter().take_while(|&&(node, _)| node == FINAL);
        let mut threads: Threads = ended.map(|&(_, guard)| (MATCHED, guard)).collect();
        work::spend(threads.len())?;
        Ok(self.intern_set(&mut threads))
    }

    /// Drops the threads that others make needless.
    fn intern_set(&mut self, threads: &mut Threads) -> SetId {
        threads.sort_unstable();
        if threads.first() == Some(&(MATCHED, UNGUARDED)) {
            return EVERYTHING;
        }
        let family = |node: NodeId| match self.nfa.nodes[node as usize] {
            Node::Char { family, .. } => family,
            _ => node,
        };
        threads.dedup_by(|later, kept| {
            let outdoes = later.1 == kept.1 && family(later.0) == family(kept.0);
            if outdoes {
                *kept = *later;
            }
            outdoes || *kept == (later.0, UNGUARDED)
        });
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
