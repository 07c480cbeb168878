//! Minimises a DFA with Hopcroft's algorithm.
//!
//! States that cannot reach an accepting one are dropped. The others start out in blocks by their
//! distance from acceptance, since states at different distances are never equivalent. Each block
//! then serves once as a *splitter*: any block in which some states enter the splitter on a class
//! and others do not is split in two. What is left unsplit is equivalent.
//!
//! # Invariants
//!
//! - Every state of the result is reachable, and can reach an accepting state.
//! - States are numbered breadth first, and classes by their lowest code points. Equal languages
//!   therefore get equal tables, which can be compared and hashed directly.
//!
//! # Example
//!
//! Take a DFA for `ab|cb` with the states 0 (start), 1 (after `a`), 2 (after `c`) and 3
//! (accepting). The blocks by distance are {3}, {1, 2} and {0}. Both 1 and 2 enter {3} on `b`, so
//! nothing splits them and they merge. The columns of `a` and `c` are then equal, so those classes
//! merge too.

use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, Incoming, StateId, Table};
use super::lists::Lists;

/// The smallest table for the same language. It has no state if the language is empty.
pub(super) fn minimize(table: &Table) -> Table {
    let incoming = Incoming::new(table);
    let distances = incoming.distances(|state| table.accepting[state]);
    if distances.first().is_none_or(|&distance| distance == DEAD) {
        return Table { alphabet: Alphabet::whole(), next: Vec::new(), accepting: Vec::new() };
    }
    let mut partition = Partition::by_distance(&distances);
    partition.refine(&incoming);

    let mut numbers = vec![DEAD; partition.blocks.len()];
    numbers[partition.block_of[0] as usize] = 0;
    let (mut members, mut next, mut done) = (vec![0], Vec::new(), 0);
    while let Some(&member) = members.get(done) {
        done += 1;
        next.extend(table.row(member).iter().map(|&target| {
            if target == DEAD || distances[target as usize] == DEAD {
                return DEAD;
            }
            let number = &mut numbers[partition.block_of[target as usize] as usize];
            if *number == DEAD {
                *number = members.len() as StateId;
                members.push(target);
            }
            *number
        }));
    }
    let accepting = members.iter().map(|&member| table.accepting[member as usize]).collect();
    let (alphabet, next) = merge_classes(&table.alphabet, next);
    Table { alphabet, next, accepting }
}

/// Merges the classes whose columns are equal. Returns the new alphabet and the new transitions.
fn merge_classes(alphabet: &Alphabet, next: Vec<StateId>) -> (Alphabet, Vec<StateId>) {
    let width = alphabet.count();
    let (mut columns, mut column, mut firsts) = (Lists::new(), Vec::new(), Vec::new());
    let leaders = (0..width).map(|class| {
        column.clear();
        column.extend(next[class..].iter().step_by(width).copied());
        let id = columns.intern(&column) as usize;
        if id == firsts.len() {
            firsts.push(class as Class);
        }
        firsts[id]
    });
    let (merged, kept) = alphabet.merged(&leaders.collect::<Vec<_>>());
    if kept.len() == width {
        return (merged, next);
    }
    let rows = next.chunks(width);
    (merged, rows.flat_map(|row| kept.iter().map(|&class| row[class as usize])).collect())
}

#[derive(Clone, Copy)]
struct Block {
    /// The block is `states[start..end]`, and its first `marked` states are marked.
    start: usize,
    end: usize,
    marked: usize,
}

/// A partition of the live states, in which a block is split in time linear in its marked states.
struct Partition {
    /// The states, block after block.
    states: Vec<StateId>,
    /// The index of each state in `states`.
    position: Vec<usize>,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
}

impl Partition {
    /// The live states, grouped by how far they are from accepting.
    fn by_distance(distances: &[u32]) -> Self {
        let distance = |&state: &StateId| distances[state as usize];
        let all = 0..distances.len() as StateId;
        let mut states: Vec<_> = all.filter(|state| distance(state) != DEAD).collect();
        states.sort_unstable_by_key(distance);
        let (mut position, mut block_of) = (vec![0; distances.len()], vec![0; distances.len()]);
        let (mut blocks, mut start) = (Vec::new(), 0);
        for group in states.chunk_by(|a, b| distance(a) == distance(b)) {
            for (at, &state) in (start..).zip(group) {
                position[state as usize] = at;
                block_of[state as usize] = blocks.len() as u32;
            }
            blocks.push(Block { start, end: start + group.len(), marked: 0 });
            start += group.len();
        }
        Partition { states, position, block_of, blocks }
    }

    fn refine(&mut self, incoming: &Incoming) {
        let (mut edges, mut touched) = (Vec::new(), Vec::new());
        // A split appends its smaller half as a new block, so that half gets its own turn as a
        // splitter. The larger half needs no second turn, which is what makes this O(n log n).
        let mut splitter = 0;
        while splitter < self.blocks.len() && self.blocks.len() < self.states.len() {
            let Block { start, end, .. } = self.blocks[splitter];
            splitter += 1;
            edges.clear();
            let all = self.states[start..end].iter().flat_map(|&state| incoming.of(state));
            edges.extend(all.copied().filter(|&(_, source)| !self.is_alone(source)));
            edges.sort_unstable_by_key(|&(class, _)| class);
            for same_class in edges.chunk_by(|a, b| a.0 == b.0) {
                same_class.iter().for_each(|&(_, source)| self.mark(source, &mut touched));
                touched.drain(..).for_each(|block| self.split(block));
            }
        }
    }

    fn is_alone(&self, state: StateId) -> bool {
        let block = self.blocks[self.block_of[state as usize] as usize];
        block.end - block.start == 1
    }

    /// Moves `state` to the marked front of its block, and lists the block in `touched` the first
    /// time.
    fn mark(&mut self, state: StateId, touched: &mut Vec<usize>) {
        let index = self.block_of[state as usize] as usize;
        let block = &mut self.blocks[index];
        if block.marked == 0 {
            touched.push(index);
        }
        let (from, to) = (self.position[state as usize], block.start + block.marked);
        debug_assert!(from >= to, "a state has one transition for a class, so it is marked once");
        block.marked += 1;
        self.position.swap(state as usize, self.states[to] as usize);
        self.states.swap(from, to);
    }

    /// Separates a block's marked states from the rest, unless all are marked.
    fn split(&mut self, index: usize) {
        let Block { start, end, marked } = self.blocks[index];
        let front = Block { start, end: start + marked, marked: 0 };
        let back = Block { start: start + marked, end, marked: 0 };
        let (smaller, larger) =
            if 2 * marked <= end - start { (front, back) } else { (back, front) };
        self.blocks[index] = larger;
        if smaller.start < smaller.end {
            for &state in &self.states[smaller.start..smaller.end] {
                self.block_of[state as usize] = self.blocks.len() as u32;
            }
            self.blocks.push(smaller);
        }
    }
}
