//! A trie of tokens that is stored level by level, for running all of them through an automaton.
//!
//! A depth-first walk can pass over a subtree, but the processor cannot predict its turns. Where nearly
//! every token has to be read anyway, a *sweep* is several times as fast: it takes the state of each
//! node of a level from that of its parent, in a loop that has no branch and no chain of loads.

use super::TokenId;

/// A character or a byte of a token.
type Label = u16;

#[derive(Default)]
struct Level {
    /// For each node, its parent's index in the level before.
    parents: Vec<u32>,
    labels: Vec<Label>,
    /// The tokens that end in this level, each after its node's index.
    tokens: Vec<(u32, TokenId)>,
}

pub(crate) struct LevelTrie {
    levels: Vec<Level>,
}

impl LevelTrie {
    /// A text shares nodes only with the one before it, so they should be sorted. None is empty.
    pub fn new<T>(texts: impl Iterator<Item = (TokenId, T)>) -> Self
    where
        T: IntoIterator<Item = Label>,
    {
        let (mut levels, mut open_levels) = (Vec::<Level>::new(), 0);
        for (token, text) in texts {
            let (mut node, mut depth) = (0, 0);
            for label in text {
                levels.resize_with(levels.len().max(depth + 1), Level::default);
                let level = &mut levels[depth];
                if depth >= open_levels || level.labels.last() != Some(&label) {
                    level.parents.push(node);
                    level.labels.push(label);
                    open_levels = depth + 1;
                }
                (node, depth) = (level.labels.len() as u32 - 1, depth + 1);
            }
            if let Some(last) = levels[..depth].last_mut() {
                last.tokens.push((node, token));
            }
        }
        for Level { parents, labels, tokens } in &mut levels {
            parents.shrink_to_fit();
            labels.shrink_to_fit();
            tokens.shrink_to_fit();
        }
        LevelTrie { levels }
    }

    /// A sweep in which the root has the state `start`.
    pub fn sweep<S: Copy>(&self, start: S) -> Sweep<'_, S> {
        Sweep { trie: self, depth: 0, states: vec![start], before: Vec::new() }
    }

    /// The labels that lead to the parent of the node with `index`, among those at `depth`.
    pub fn text_before(
        &self,
        depth: usize,
        index: usize,
    ) -> impl DoubleEndedIterator<Item = Label> {
        let (mut labels, mut node) = (smallvec::SmallVec::<[Label; 32]>::new(), index);
        for pair in self.levels[..depth].windows(2).rev() {
            node = pair[1].parents[node] as usize;
            labels.push(pair[0].labels[node]);
        }
        labels.into_iter().rev()
    }
}

pub(crate) struct Sweep<'a, S> {
    trie: &'a LevelTrie,
    depth: usize,
    /// Those of the nodes at `depth`, and of the level before.
    states: Vec<S>,
    before: Vec<S>,
}

impl<S: Copy> Sweep<'_, S> {
    /// How many labels have been read.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Reads one more label of every token, unless none has one. `step` gets a node's index, its
    /// parent's state and its label, and gives its state.
    #[inline]
    pub fn advance(&mut self, mut step: impl FnMut(usize, S, Label) -> S) -> bool {
        let Some(level) = self.trie.levels.get(self.depth) else { return false };
        std::mem::swap(&mut self.states, &mut self.before);
        let (before, nodes) =
            (&self.before[..], level.parents.iter().zip(&level.labels).enumerate());
        self.states.clear();
        self.states.extend(
            nodes.map(move |(at, (&parent, &label))| step(at, before[parent as usize], label)),
        );
        self.depth += 1;
        true
    }

    /// The tokens that end with the label that was last read, each with its state.
    #[inline]
    pub fn ended(&self) -> impl Iterator<Item = (TokenId, S)> {
        let (level, states) = (&self.trie.levels[self.depth - 1], &self.states[..]);
        level.tokens.iter().map(|&(node, token)| (token, states[node as usize]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_is_read_in_any_order() {
        let texts = ["ab", "abc", "a", "abd", "bb", "ab", "cbd", "abd"];
        let labelled = (0..).zip(texts).map(|(id, text)| (id, text.bytes().map(Label::from)));
        let trie = LevelTrie::new(labelled);
        let pack = |labels: &mut dyn Iterator<Item = Label>| {
            labels.fold(0, |all, label| all << 8 | u32::from(label))
        };
        let (mut sweep, mut read) = (trie.sweep(0), vec![0; texts.len()]);
        for depth in 1..=3 {
            assert!(sweep.advance(|index, state, label| {
                assert_eq!(pack(&mut trie.text_before(depth, index)), state);
                state << 8 | u32::from(label)
            }));
            sweep.ended().for_each(|(token, state)| read[token as usize] = state);
        }
        assert!(!sweep.advance(|_, state, _| state));
        assert_eq!(read, texts.map(|text| pack(&mut text.bytes().map(Label::from))));
    }
}
