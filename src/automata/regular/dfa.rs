//! Deterministic automata over classes of code points.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::alphabet::{Alphabet, Class};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::{ByteSet, memory, work};

/// The index of a state. The start is 0.
pub(crate) type StateId = u32;

/// The target of a transition that does not exist.
pub(crate) const DEAD: StateId = u32::MAX;

/// Stands for the length of the longest completion of a state that can reach a loop.
pub(super) const ENDLESS: u32 = u32::MAX;

#[derive(Debug, Eq, Hash, PartialEq)]
pub(crate) struct Table {
    pub alphabet: Alphabet,
    /// One row for each state, one column for each class.
    pub(super) next: Vec<StateId>,
    pub(super) accepting: Vec<bool>,
}

impl Table {
    pub fn states(&self) -> usize {
        self.accepting.len()
    }

    /// Every [`row`](Self::row), one after another.
    pub fn rows(&self) -> &[StateId] {
        &self.next
    }

    #[inline]
    pub fn row(&self, state: StateId) -> &[StateId] {
        let width = self.alphabet.count();
        &self.next[state as usize * width..][..width]
    }

    #[inline]
    pub fn target(&self, state: StateId, class: Class) -> StateId {
        self.next[state as usize * self.alphabet.count() + class as usize]
    }

    /// The product automaton. Neither table may be empty.
    pub(super) fn intersection(&self, other: &Table, limits: &Limits) -> Result<Table> {
        debug_assert!(self.states() > 0 && other.states() > 0);
        let (alphabet, classes) = self.alphabet.product(&other.alphabet);
        let mut table = Table { alphabet, next: Vec::new(), accepting: Vec::new() };
        let mut pairs = vec![(0, 0)];
        let mut ids = FxHashMap::from_iter([((0, 0), 0)]);
        while let Some(&(left, right)) = pairs.get(table.states()) {
            limits.allow_states(pairs.len() as u64)?;
            work::spend(classes.len())?;
            table.accepting.push(self.accepting[left as usize] && other.accepting[right as usize]);
            table.next.extend(classes.iter().map(|&(ours, theirs)| {
                match (self.target(left, ours), other.target(right, theirs)) {
                    (DEAD, _) | (_, DEAD) => DEAD,
                    pair => *ids.entry(pair).or_insert_with(|| {
                        pairs.push(pair);
                        pairs.len() as StateId - 1
                    }),
                }
            }));
        }
        Ok(table)
    }

    pub(super) fn complement(&self) -> Table {
        let sink = self.states() as StateId;
        let sink_row = std::iter::repeat_n(sink, self.alphabet.count());
        Table {
            alphabet: self.alphabet.clone(),
            next: self.next.iter().map(|&target| target.min(sink)).chain(sink_row).collect(),
            accepting: self.accepting.iter().map(|accepting| !accepting).chain([true]).collect(),
        }
    }
}

/// The transitions of a table, by their target.
pub(super) struct Incoming {
    starts: Vec<usize>,
    edges: Vec<(Class, StateId)>,
}

impl Incoming {
    pub fn new(table: &Table) -> Self {
        let mut starts = vec![0; table.states() + 1];
        table.next.iter().filter(|&&to| to != DEAD).for_each(|&to| starts[to as usize] += 1);
        (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut edges = vec![(0, 0); starts[table.states()]];
        for source in 0..table.states() as StateId {
            for (class, &target) in (0..).zip(table.row(source)).filter(|&(_, &to)| to != DEAD) {
                starts[target as usize] -= 1;
                edges[starts[target as usize]] = (class, source);
            }
        }
        Incoming { starts, edges }
    }

    /// The class and the source of each transition into `state`.
    pub fn of(&self, state: StateId) -> &[(Class, StateId)] {
        &self.edges[self.starts[state as usize]..self.starts[state as usize + 1]]
    }

    /// How many characters each state is from a goal, or [`DEAD`] if it reaches none.
    pub fn distances(&self, is_goal: impl Fn(usize) -> bool) -> Vec<u32> {
        let states = self.starts.len() - 1;
        let mut queue: Vec<usize> = Vec::with_capacity(states);
        queue.extend((0..states).filter(|&state| is_goal(state)));
        let (mut distances, mut done) = (vec![DEAD; states], 0);
        queue.iter().for_each(|&goal| distances[goal] = 0);
        while let Some(&state) = queue.get(done) {
            done += 1;
            for &(_, source) in self.of(state as StateId) {
                if distances[source as usize] == DEAD {
                    distances[source as usize] = distances[state] + 1;
                    queue.push(source as usize);
                }
            }
        }
        distances
    }

    /// The length of the longest path from each state, or [`ENDLESS`].
    fn heights(&self) -> Vec<u32> {
        let mut waiting = vec![0u32; self.starts.len() - 1];
        self.edges.iter().for_each(|&(_, source)| waiting[source as usize] += 1);
        let mut heights = vec![0; waiting.len()];
        let mut ready: Vec<usize> = (0..waiting.len()).filter(|&at| waiting[at] == 0).collect();
        while let Some(state) = ready.pop() {
            for source in self.of(state as StateId).iter().map(|&(_, source)| source as usize) {
                heights[source] = heights[source].max(heights[state] + 1);
                waiting[source] -= 1;
                if waiting[source] == 0 {
                    ready.push(source);
                }
            }
        }
        let settled = heights.iter().zip(waiting);
        settled.map(|(&height, waiting)| if waiting == 0 { height } else { ENDLESS }).collect()
    }
}

/// A minimal table, and what is known of each state's completions.
pub(super) struct Dfa {
    pub table: Table,
    pub hash: u64,
    /// The number of characters in each state's shortest completion.
    pub shortest: Vec<u32>,
    /// The same for its longest completion, or [`ENDLESS`].
    pub longest: Vec<u32>,
    /// For each state, how many arbitrary characters it is sure to read, or [`DEAD`] if there is no
    /// limit.
    pub free: Vec<u32>,
    /// The greatest of `shortest`.
    pub farthest: u32,
    /// The greatest of `longest` that is not endless.
    pub longest_finite: Option<u32>,
    /// Whether each class has a transition.
    pub used: Vec<bool>,
    /// The first UTF-8 bytes of each class.
    pub leads: Vec<ByteSet>,
    pub is_ascii: bool,
    /// Whether it lives as long as the process, as a standard format's does. Its memory then counts
    /// against no grammar.
    pub is_permanent: AtomicBool,
    fingerprint: OnceLock<[u64; 2]>,
}

impl Dfa {
    /// `table` must be minimal.
    pub fn new(table: Table) -> Self {
        let incoming = Incoming::new(&table);
        let shortest = incoming.distances(|state| table.accepting[state]);
        debug_assert!(!shortest.contains(&DEAD), "a minimal table has no dead state");
        let longest = incoming.heights();
        let mut used = vec![false; table.alphabet.count()];
        incoming.edges.iter().for_each(|&(class, _)| used[class as usize] = true);
        let is_ascii = table.alphabet.runs(0x80, u32::MAX).all(|(.., class)| !used[class as usize]);
        let lead = |c: char| c.encode_utf8(&mut [0; 4]).as_bytes()[0];
        let mut leads = vec![ByteSet::EMPTY; used.len()];
        for (first, last, class) in table.alphabet.runs(0, char::MAX.into()) {
            (lead(first)..=lead(last)).for_each(|byte| leads[class as usize].insert(byte));
        }
        Dfa {
            leads,
            is_ascii,
            used,
            hash: FxBuildHasher.hash_one(&table),
            free: incoming.distances(|state| table.row(state as StateId).contains(&DEAD)),
            farthest: shortest.iter().copied().max().unwrap_or(0),
            longest_finite: longest.iter().copied().filter(|&length| length != ENDLESS).max(),
            shortest,
            longest,
            table,
            is_permanent: AtomicBool::new(false),
            fingerprint: OnceLock::new(),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        const VECTORS: usize = 10;
        if self.is_permanent.load(Ordering::Relaxed) {
            return 0;
        }
        let Table { alphabet, next, accepting } = &self.table;
        let of_states = 3 * memory::of_vec(&self.shortest) + memory::of_vec(accepting);
        let of_classes = alphabet.heap_bytes() + memory::of_vec(&self.leads);
        size_of::<Self>() + VECTORS * memory::BLOCK + memory::of_vec(next) + of_states + of_classes
    }

    /// A 128-bit hash of the table, for cache keys that should not keep the table alive. The hash
    /// keys are random, so no input can be chosen to collide.
    #[inline]
    pub fn fingerprint(&self) -> [u64; 2] {
        static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        *self.fingerprint.get_or_init(|| KEYS.each_ref().map(|key| key.hash_one(&self.table)))
    }
}
