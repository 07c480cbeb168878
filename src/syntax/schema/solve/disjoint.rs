//! Finds in one pass that the branches of a `oneOf` are disjoint because their constants differ.
//!
//! A tagged union is the usual case: each branch requires the key `kind`, with a constant of its
//! own. The search would find the same, but only by trying each pair of branches.

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};

use super::Solver;
use super::scalars::Scalar;
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types};

/// The fewest branches for which this is worth trying. With fewer, the search is fast enough.
pub(super) const FEWEST: usize = 5;
/// The most terms that are looked at in one branch, and the most keys that are tried as its tag.
const MOST_PARTS: usize = 32;
const MOST_TAGS: usize = 4;

impl Solver {
    /// Whether it is plain that no value of `kind` satisfies two of `branches`.
    pub(super) fn are_told_apart(&self, branches: &[Term], kind: Types) -> Result<bool> {
        if branches.len() < FEWEST {
            return Ok(false);
        }
        if kind != Types::OBJECT {
            return self.lists_differ(branches.iter().map(|&branch| self.list_in(branch)));
        }
        for tag in self.tags_of(branches[0]) {
            if self.lists_differ(branches.iter().map(|&branch| self.list_at(branch, tag)))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A few keys at which every object of `term` has one of some constants.
    fn tags_of(&self, term: Term) -> Vec<Name> {
        let required = self.conjuncts(term).into_iter().flat_map(|node| match node {
            Node::Required(names) => &names[..],
            _ => &[],
        });
        let tags = required.take(MOST_PARTS).filter(|&&key| self.list_at(term, key).is_some());
        tags.take(MOST_TAGS).copied().collect()
    }

    fn lists_differ<'a>(&self, lists: impl Iterator<Item = Option<&'a Node>>) -> Result<bool> {
        let mut owners = HashMap::new();
        for (branch, list) in lists.enumerate() {
            let constants: SmallVec<[Scalar; 4]> = match list {
                Some(Node::Strings(names)) => {
                    names.iter().map(|&name| Scalar::String(name)).collect()
                }
                Some(Node::Numbers(all)) => {
                    all.iter().map(|one| Scalar::Number(&one.value)).collect()
                }
                _ => return Ok(false),
            };
            work::spend(4 + 2 * constants.len())?;
            if constants.into_iter().any(|one| *owners.entry(one).or_insert(branch) != branch) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A list of constants that includes every value of `term`.
    fn list_in(&self, term: Term) -> Option<&Node> {
        let mut nodes = self.conjuncts(term).into_iter();
        nodes.find(|node| matches!(node, Node::Strings(_) | Node::Numbers(_)))
    }

    /// A list of constants of which every object of `term` has one at `key`.
    fn list_at(&self, term: Term, key: Name) -> Option<&Node> {
        let nodes = self.conjuncts(term);
        let requires = |node: &&Node| matches!(node, Node::Required(names) if names.binary_search(&key).is_ok());
        nodes.iter().copied().find(requires)?;
        self.list_if_present(term, key)
    }

    /// A list of constants that includes every value that an object of `term` has at `key`.
    pub(super) fn list_if_present(&self, term: Term, key: Name) -> Option<&Node> {
        self.conjuncts(term).into_iter().find_map(|node| match node {
            Node::Properties(properties) => self.list_in(properties.get(key)?),
            _ => None,
        })
    }

    /// A few keys that have such a list.
    pub(super) fn listed_keys(&self, term: Term) -> SmallVec<[Name; MOST_TAGS]> {
        let declared = self.conjuncts(term).into_iter().flat_map(|node| match node {
            Node::Properties(properties) => properties.declared(),
            _ => &[],
        });
        let listed = declared.take(MOST_PARTS).filter(|&&(_, value)| self.list_in(value).is_some());
        listed.take(MOST_TAGS).map(|&(key, _)| key).collect()
    }

    /// Some nodes that every value of `term` satisfies, however it is read.
    fn conjuncts(&self, term: Term) -> SmallVec<[&Node; 8]> {
        let (mut nodes, mut pending): (_, SmallVec<[Term; 8]>) = (SmallVec::new(), smallvec![term]);
        for _ in 0..MOST_PARTS {
            let Some(term) = pending.pop() else { break };
            match self.terms.node(term) {
                _ if term.is_negated() => {}
                Node::All(parts) => pending.extend(parts.iter().copied().take(MOST_PARTS)),
                &Node::Forward(slot) => pending.push(self.terms.target(slot)),
                node => nodes.push(node),
            }
        }
        nodes
    }
}
