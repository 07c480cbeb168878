//! A byte trie of tokens, in flat arrays.
//!
//! The tokens are sorted by their bytes, so those of any subtree are one range of that order, and a
//! mask can allow a whole subtree without visiting it. The children of a node are also contiguous.
//! With the tokens `a`, `ab`, `ac` and `b`, the node `a` owns position 0 and its subtree is `0..3`.

use std::ops::Range;

use super::{TokenId, bits};

/// The index of a trie node.
pub(crate) type NodeId = u32;

#[derive(Clone, Copy)]
struct TrieNode {
    first_child: NodeId,
    children: u32,
    /// `order[first..own_end]` end at this node, and `order[own_end..end]` below it.
    first: u32,
    own_end: u32,
    end: u32,
}

/// Some tokens, as ranges of positions in a trie's order. The ranges may overlap.
#[derive(Clone, Default)]
pub(crate) struct TrieRuns {
    runs: Vec<Range<u32>>,
    count: usize,
}

impl TrieRuns {
    #[inline]
    pub fn push(&mut self, positions: Range<u32>) {
        self.count += positions.len();
        match self.runs.last_mut() {
            _ if positions.is_empty() => {}
            Some(last) if last.end == positions.start => last.end = positions.end,
            _ => self.runs.push(positions),
        }
    }

    /// The number of positions, with those in several ranges counted each time.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn tokens<'a>(&'a self, trie: &'a Trie) -> impl Iterator<Item = TokenId> + 'a {
        self.runs.iter().flat_map(|run| trie.tokens(run.clone())).copied()
    }

    pub fn add_to(&self, trie: &Trie, mask: &mut [u32]) {
        self.runs.iter().for_each(|run| bits::set_all(mask, trie.tokens(run.clone())));
    }
}

pub(crate) struct Trie {
    nodes: Vec<TrieNode>,
    /// The byte that leads to each node.
    labels: Vec<u8>,
    order: Vec<TokenId>,
}

impl Trie {
    pub const ROOT: NodeId = 0;

    /// Several tokens may have the same bytes, and one token may be listed under several.
    pub fn new(mut entries: Vec<(&[u8], TokenId)>) -> Self {
        entries.sort_unstable();
        let node_over =
            |first, end| TrieNode { first_child: 0, children: 0, first, own_end: first, end };
        let mut nodes = vec![node_over(0, entries.len() as u32)];
        let mut labels = vec![0];
        let mut pending = vec![(0, 0)];
        while let Some((index, depth)) = pending.pop() {
            let TrieNode { first: mut at, end, .. } = nodes[index];
            while at < end && entries[at as usize].0.len() == depth {
                at += 1;
            }
            let first_child = nodes.len();
            nodes[index].own_end = at;
            while at < end {
                let rest = &entries[at as usize..end as usize];
                let label = rest[0].0[depth];
                let count = rest.partition_point(|(text, _)| text[depth] == label) as u32;
                nodes.push(node_over(at, at + count));
                labels.push(label);
                at += count;
            }
            nodes[index].first_child = first_child as NodeId;
            nodes[index].children = (nodes.len() - first_child) as u32;
            pending.extend((first_child..nodes.len()).rev().map(|child| (child, depth + 1)));
        }
        Trie { nodes, labels, order: entries.into_iter().map(|(_, id)| id).collect() }
    }

    /// The number of nodes. A child's id is greater than its parent's.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// A node's children, in the order of their labels.
    #[inline]
    pub fn children(&self, node: NodeId) -> Range<NodeId> {
        let node = &self.nodes[node as usize];
        node.first_child..node.first_child + node.children
    }

    #[inline]
    pub fn label(&self, node: NodeId) -> u8 {
        self.labels[node as usize]
    }

    #[inline]
    pub fn labels(&self, nodes: Range<NodeId>) -> &[u8] {
        &self.labels[nodes.start as usize..nodes.end as usize]
    }

    #[inline]
    pub fn child(&self, node: NodeId, label: u8) -> Option<NodeId> {
        let children = self.children(node);
        let labels = self.labels(children.clone());
        labels.binary_search(&label).ok().map(|index| children.start + index as NodeId)
    }

    /// The node that `text` leads to.
    pub fn find(&self, text: &[u8]) -> Option<NodeId> {
        text.iter().try_fold(Trie::ROOT, |node, &byte| self.child(node, byte))
    }

    /// Visits the nodes below `root`, depth first. `enter` gets a node and the state of its parent,
    /// and gives the node's own state, or `None` to pass over all that is below it.
    ///
    /// The path is kept on the heap, so tokens of any length are safe. The walks that make most of
    /// a cold mask recur instead, under [`descend`](crate::support::stack::descend), since they
    /// pick children by a set of bytes or need a subtree's result, and are faster that way.
    #[inline]
    pub fn walk<S: Copy>(
        &self,
        root: NodeId,
        state: S,
        mut enter: impl FnMut(S, NodeId) -> Option<S>,
    ) {
        let (mut above, mut level) = (Vec::new(), (self.children(root), state));
        loop {
            let Some(node) = level.0.next() else {
                let Some(parent) = above.pop() else { return };
                level = parent;
                continue;
            };
            if let Some(next) = enter(level.1, node).filter(|_| !self.children(node).is_empty()) {
                above.push(std::mem::replace(&mut level, (self.children(node), next)));
            }
        }
    }

    /// The longest token that `text` starts with, after its length.
    pub fn longest_prefix(&self, text: &[u8]) -> Option<(usize, TokenId)> {
        let nodes = text.iter().scan(Trie::ROOT, |node, &byte| {
            *node = self.child(*node, byte)?;
            Some(*node)
        });
        let token = |(length, node)| Some((length, *self.tokens(self.own(node)).first()?));
        (1..).zip(nodes).filter_map(token).last()
    }

    /// The positions in [`order`](Self::order) of the tokens that end at `node`.
    #[inline]
    pub fn own(&self, node: NodeId) -> Range<u32> {
        let node = &self.nodes[node as usize];
        node.first..node.own_end
    }

    /// The positions in [`order`](Self::order) of the tokens that end at or below `node`.
    #[inline]
    pub fn subtree(&self, node: NodeId) -> Range<u32> {
        let node = &self.nodes[node as usize];
        node.first..node.end
    }

    /// The tokens, sorted by their bytes.
    #[inline]
    pub fn order(&self) -> &[TokenId] {
        &self.order
    }

    #[inline]
    pub fn tokens(&self, positions: Range<u32>) -> &[TokenId] {
        &self.order[positions.start as usize..positions.end as usize]
    }
}
