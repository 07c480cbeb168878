//! Finds the values that a compile builds ahead, because they would stall the step that first needs
//! them.
//!
//! Nearly every value is built in microseconds. The exceptions are those in which patterns meet: a
//! `format` with a `pattern`, a `oneOf` of patterns, or several `patternProperties`. Their automata
//! are multiplied, which can take as long as the product of their sizes.

use smallvec::SmallVec;

use crate::support::stack::deeper;
use crate::syntax::schema::{Node, Term, Terms};

/// A product of automata with up to this many states is left to a step.
const FEW_STATES: usize = 2000;
/// This many patterns are dear, however small they are.
const MANY_PATTERNS: usize = 5;

/// The patterns that apply to one string or to the keys of one object: the index of each, and its
/// number of states. It has at most [`MANY_PATTERNS`].
type Patterns = SmallVec<[(u32, u32); 2]>;

/// The dear terms of members and items.
pub(super) fn dear_values(terms: &Terms) -> Vec<Term> {
    let mut dear = Vec::new();
    if terms.nodes().filter(|node| matches!(node, Node::Matches(_))).nth(1).is_none() {
        return dear;
    }
    let mut known = vec![None; terms.len()];
    let mut weigh = |value: Term| {
        let patterns = patterns(terms, value, &mut known);
        let states =
            patterns.iter().fold(1, |product, it| usize::saturating_mul(product, it.1 as usize));
        if patterns.len() == MANY_PATTERNS || (patterns.len() > 1 && states > FEW_STATES) {
            dear.push(value);
        }
    };
    for node in terms.nodes() {
        match node {
            Node::Properties(properties) => properties.declared().iter().for_each(|it| weigh(it.1)),
            Node::Members { value, .. } => weigh(*value),
            Node::Items { prefix, rest } => {
                prefix.iter().chain([rest]).for_each(|&item| weigh(item))
            }
            _ => {}
        }
    }
    dear
}

fn patterns(terms: &Terms, term: Term, known: &mut [Option<Patterns>]) -> Patterns {
    if let Some(patterns) = &known[term.index()] {
        return patterns.clone();
    }
    let parts: SmallVec<[Term; 8]> = match terms.node(term) {
        Node::Matches(language) => {
            return Patterns::from_slice(&[(
                term.index() as u32,
                language.table().states() as u32,
            )]);
        }
        Node::All(parts) | Node::AnyOf(parts) | Node::OneOf(parts) => parts[..].into(),
        &Node::If { condition, then, otherwise } => [condition, then, otherwise][..].into(),
        &Node::Forward(slot) => [terms.target(slot)][..].into(),
        &Node::Narrowing(inner)
        | &Node::Between { inner, .. }
        | &Node::Members { keys: inner, .. } => [inner][..].into(),
        _ => return Patterns::new(),
    };
    // `propertyNames` can lead back to the schema that has it.
    known[term.index()] = Some(Patterns::new());
    let mut all = Patterns::new();
    for pattern in parts.into_iter().flat_map(|part| deeper(|| patterns(terms, part, known))) {
        all.extend((all.len() < MANY_PATTERNS && !all.contains(&pattern)).then_some(pattern));
    }
    known[term.index()].insert(all).clone()
}
