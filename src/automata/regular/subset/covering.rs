//! Drops the threads that another thread of their set makes needless.
//!
//! A search for `[A-Z][A-Z0-9]{19}` starts a thread at each letter, and the subsets of those threads
//! are a million states. Yet only the oldest thread matters, since it matches wherever a younger one
//! does. A node *covers* another if it reads all of the other's characters, and each node that the
//! other can reach next is covered by one that it can reach. That is a simulation, so dropping a
//! covered thread never changes the language. The test may miss a pair, which costs only states.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Builder, GuardId, NfaThread, NfaThreads, SetId};
use crate::automata::regular::nfa::{MATCHED, NfaId, NfaNode};
use crate::support::stack::deeper;
use crate::support::work;

/// The comparisons that may be tried in vain, and those that each dropped thread earns.
const FIRST_FUEL: usize = 100_000;
const FUEL_PER_DROP: usize = 256;

/// What is known of the pairs that were compared.
pub(super) struct Coverings {
    nodes: FxHashMap<(NfaId, NfaId), bool>,
    sets: FxHashMap<(SetId, SetId), bool>,
    fuel: usize,
}

impl Coverings {
    pub fn new() -> Self {
        Coverings { nodes: FxHashMap::default(), sets: FxHashMap::default(), fuel: FIRST_FUEL }
    }

    /// Returns whether there was fuel for this many comparisons.
    fn burn(&mut self, comparisons: usize) -> bool {
        work::charge(comparisons.min(self.fuel));
        self.fuel = self.fuel.saturating_sub(comparisons);
        self.fuel > 0
    }
}

impl Builder<'_> {
    pub(super) fn drop_covered(&self, threads: &mut NfaThreads, known: &mut Coverings) {
        let mut index = 0;
        while index < threads.len() && known.burn(threads.len()) {
            let weak = threads[index];
            if threads.iter().any(|&it| it != weak && self.thread_covers(it, weak, known)) {
                threads.remove(index);
                known.fuel += FUEL_PER_DROP;
            } else {
                index += 1;
            }
        }
    }

    fn thread_covers(&self, strong: NfaThread, weak: NfaThread, known: &mut Coverings) -> bool {
        self.node_covers(strong.0, weak.0, known) && self.implies(weak.1, strong.1, known)
    }

    /// Whether every text that meets the guard `strict` meets `loose`.
    fn implies(&self, strict: GuardId, loose: GuardId, known: &mut Coverings) -> bool {
        self.guards.get(loose).iter().all(|&(needed, negated)| {
            let mut alike = self.guards.get(strict).iter().filter(|given| given.1 == negated);
            alike.any(|&(given, _)| match negated {
                true => self.set_covers(given, needed, known),
                false => self.set_covers(needed, given, known),
            })
        })
    }

    fn set_covers(&self, strong: SetId, weak: SetId, known: &mut Coverings) -> bool {
        if let Some(&covers) = known.sets.get(&(strong, weak)).or((strong == weak).then_some(&true))
        {
            return covers;
        }
        let (ours, theirs) = (self.sets.get(strong), self.sets.get(weak));
        let covers = known.burn(ours.len() * theirs.len())
            && theirs.iter().all(|&weak| {
                ours.iter().any(|&strong| deeper(|| self.thread_covers(strong, weak, known)))
            });
        known.sets.insert((strong, weak), covers);
        covers
    }

    fn node_covers(&self, strong: NfaId, weak: NfaId, known: &mut Coverings) -> bool {
        if strong == weak || strong == MATCHED || weak == MATCHED {
            return strong == weak || strong == MATCHED;
        }
        let (
            NfaNode::Char { set: our_set, next: our_next, family: our_family },
            NfaNode::Char { set, next, family },
        ) = (self.nfa.nodes[strong as usize], self.nfa.nodes[weak as usize])
        else {
            return false;
        };
        if our_family == family {
            return strong > weak;
        } else if let Some(&covers) = known.nodes.get(&(strong, weak)) {
            return covers;
        }
        // A pair that is met again on a longer cycle counts as not covered.
        known.nodes.insert((strong, weak), false);
        let ours = &self.members[our_set as usize];
        if !self.members[set as usize].iter().all(|class| ours.binary_search(class).is_ok()) {
            return false;
        }
        let (ours, theirs) =
            (self.reached(our_next, false, known), self.reached(next, true, known));
        let covers = known.burn(ours.len() * theirs.len())
            && theirs.iter().all(|&their| {
                (their == weak && ours.contains(&strong))
                    || ours.iter().any(|&our| deeper(|| self.node_covers(our, their, known)))
            });
        known.nodes.insert((strong, weak), covers);
        covers
    }

    /// The nodes that read or end, and that `from` reaches inside a text, if every lookaround holds
    /// or if none does.
    fn reached(
        &self,
        from: NfaId,
        looks_hold: bool,
        known: &mut Coverings,
    ) -> SmallVec<[NfaId; 8]> {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        let mut found = SmallVec::new();
        while let Some(node) = pending.pop() {
            match self.nfa.nodes[node as usize] {
                _ if !seen.insert(node) => {}
                NfaNode::Char { .. } | NfaNode::Final => found.push(node),
                NfaNode::Split(a, b) => pending.extend([a, b]),
                NfaNode::Ahead { next, .. } | NfaNode::Behind { next, .. } if looks_hold => {
                    pending.push(next);
                }
                _ => {}
            }
        }
        known.burn(seen.len());
        found
    }
}
