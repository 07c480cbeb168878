//! Everything that some terms could require of one value, whichever of their branches it takes.
//!
//! The Boolean structure of the terms is dropped. Each constraint is listed with every sign that it
//! can have, and then counted as if it had to hold. The constraints on any one branch are a subset
//! of these, and counting one more never lowers a number. That is why the result is an upper bound.
//!
//! A negated constraint can require something too. To fail `maxItems: 3` takes four items, and to
//! fail a `properties` takes one of its keys, with a value that fails.

use std::collections::BTreeMap;
use std::num::Saturating;

use rustc_hash::FxHashSet;

use super::term_bounds::{GroupId, TermBounds};
use crate::support::work;
use crate::syntax::schema::{Name, Node, Term, Terms, UNBOUNDED};

type Count = Saturating<usize>;

/// The most bytes that one character takes in a JSON string.
pub(crate) const ESCAPE: usize = r"\u0000".len();
/// This many letters make more strings than an output holds.
pub(crate) const FREE_LETTERS: usize = 7;
/// A key's quotes, its colon and its comma.
const MEMBER_MARKS: usize = 4;

pub(super) struct KeyRequirements {
    /// The bytes of the key's member, without the value.
    pub bytes: Count,
    pub value: GroupId,
    pub is_required: bool,
    /// Whether this key may be the one that makes a negated `properties` fail.
    pub may_fail: bool,
}

pub(super) struct Requirements {
    /// The bytes of a scalar, or of the rest of a string.
    pub scalar: Count,
    pub has_numbers: bool,
    /// One entry for each named key, and a last one for all the keys that have no name.
    pub keys: Vec<KeyRequirements>,
    pub has_key_patterns: bool,
    /// How many `properties` may have to fail.
    pub failures: Count,
    /// How many further members, with any key, may be needed.
    pub members: Count,
    /// The terms that can apply to an item, at any position.
    pub item: GroupId,
    /// How many items may be needed.
    pub items: Count,
    pub is_unique: bool,
}

fn count(number: u64) -> Count {
    Saturating(number.try_into().unwrap_or(usize::MAX))
}

/// The least count that may be needed to meet these bounds, or to break them if `atom` is negated.
fn fewest(atom: Term, min: u64, max: u64) -> Count {
    count(match atom.is_negated() {
        false => min,
        true if max == UNBOUNDED => 0,
        true => max + 1,
    })
}

/// The constraints below `roots`, each with every sign that it can have.
fn atoms(terms: &Terms, roots: &[Term]) -> Vec<Term> {
    let (mut atoms, mut pending, mut seen) = (Vec::new(), roots.to_vec(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        work::charge(1);
        if !seen.insert(term.wide()) {
            continue;
        }
        match terms.node(term) {
            Node::All(parts) | Node::AnyOf(parts) => {
                pending.extend(parts.iter().map(|&part| term.signed(part)))
            }
            Node::OneOf(parts) => pending.extend(parts.iter().flat_map(|&part| [part, part.not()])),
            &Node::If { condition, then, otherwise } => {
                pending.extend([condition, condition.not()]);
                pending.extend([term.signed(then), term.signed(otherwise)]);
            }
            &Node::Forward(slot) => pending.push(term.signed(terms.target(slot))),
            &Node::Narrowing(inner) => pending.push(term.signed(inner)),
            &Node::Between { inner, outer } => {
                pending.extend([inner, outer].map(|t| term.signed(t)))
            }
            _ => atoms.push(term),
        }
    }
    atoms
}

fn spelled_bytes(terms: &Terms, name: Name) -> Count {
    let width = |byte| if byte < b' ' { ESCAPE } else { 1 + usize::from(b"\"\\".contains(&byte)) };
    Saturating(terms.text(name).bytes().map(width).sum())
}

/// A bound on the rest of a string, without its quotes. The string may have to differ from another
/// of up to `other` bytes. A shortest match of several patterns visits no state of their product
/// automaton twice, so the product of their sizes bounds its length.
fn string_bytes(terms: &Terms, atoms: &[Term], mut other: Count) -> Count {
    let (mut constant, mut min) = (Saturating(0), Saturating(0));
    let (mut states, mut patterns, mut farthest, mut is_free) = (Saturating(1), 0, None, true);
    for &atom in atoms {
        match terms.node(atom) {
            Node::Strings(names) => {
                let longest = names.iter().map(|&name| spelled_bytes(terms, name)).max();
                let known = if atom.is_negated() { &mut other } else { &mut constant };
                *known = longest.unwrap_or_default().max(*known);
            }
            &Node::Length { min: low, max } => min = min.max(fewest(atom, low, max)),
            Node::Matches(language) => {
                let (low, max) = language.lengths();
                min = min.max(fewest(atom, low, max));
                states *= language.table().states() + 1;
                (patterns, is_free) = (patterns + 1, false);
                farthest = (patterns == 1 && !atom.is_negated()).then(|| language.most_chars());
            }
            _ => {}
        }
    }
    constant.max(match is_free {
        true => min + Saturating(FREE_LETTERS),
        false => {
            other + (min + farthest.map_or(states, count) + Saturating(1)) * Saturating(ESCAPE)
        }
    })
}

/// A bound on the shortest number that satisfies any choice of `atoms`; `None` if none of them is
/// about numbers.
fn number_bytes(terms: &Terms, atoms: &[Term]) -> Option<Count> {
    let (mut longest, mut steps, mut excluded) = (None, 0, 0);
    for &atom in atoms {
        let bytes = match terms.node(atom) {
            Node::Minimum { bound, .. } | Node::Maximum { bound, .. } => bound.plain_bytes(),
            Node::Numbers(numbers) => {
                excluded += if atom.is_negated() { numbers.len() } else { 0 };
                numbers.iter().map(|number| number.value.plain_bytes()).max().unwrap_or(0)
            }
            Node::MultipleOf(step) => {
                steps += step.plain_bytes();
                0
            }
            _ => continue,
        };
        longest = longest.max(Some(bytes));
    }
    // The whole part of one bound may go with the decimals of another.
    Some(Saturating(2 * longest? + steps + (excluded + 1).ilog10() as usize + 2))
}

impl Requirements {
    pub fn new(terms: &Terms, roots: &[Term], groups: &mut TermBounds) -> Self {
        #[derive(Default)]
        struct Named {
            values: Vec<Term>,
            is_required: bool,
            may_fail: bool,
        }
        let all = atoms(terms, roots);
        let (mut named, mut rules) = (BTreeMap::<Name, Named>::new(), Vec::new());
        let [mut failures, mut members, mut min_members] = [Saturating(0); 3];
        let [mut witnesses, mut positions, mut min_items] = [Saturating(0); 3];
        let (mut key_terms, mut item, mut is_unique) = (Vec::new(), Vec::new(), false);
        for &atom in &all {
            let fails = atom.is_negated();
            match terms.node(atom) {
                Node::Properties(properties) => {
                    failures += usize::from(fails);
                    for &(name, value) in properties.declared() {
                        let key = named.entry(name).or_default();
                        key.values.push(atom.signed(value));
                        key.may_fail |= fails;
                    }
                }
                Node::Required(names) => {
                    for &name in names.iter() {
                        named.entry(name).or_default().is_required |= !fails;
                    }
                }
                Node::Members { except, keys, value } => {
                    members += usize::from(fails);
                    for &name in except.iter() {
                        named.entry(name).or_default();
                    }
                    key_terms.extend([*keys, keys.not()]);
                    rules.push((except, atom.signed(*value)));
                }
                &Node::MemberCount { min, max } => {
                    min_members = min_members.max(fewest(atom, min, max))
                }
                Node::Items { prefix, rest } => {
                    item.extend(prefix.iter().chain([rest]).map(|&part| atom.signed(part)));
                    witnesses += usize::from(fails);
                    positions = positions.max(Saturating(if fails { prefix.len() } else { 0 }));
                }
                &Node::Contains { from, item: sought, min, max } => {
                    item.push(atom.signed(sought));
                    item.extend((max != UNBOUNDED).then(|| atom.signed(sought).not()));
                    witnesses += fewest(atom, min, max);
                    positions = positions.max(count(from.into()));
                }
                &Node::ItemCount { min, max } => min_items = min_items.max(fewest(atom, min, max)),
                Node::Unique if fails => witnesses += 2,
                Node::Unique => is_unique = true,
                _ => {}
            }
        }
        members += min_members;
        rules.retain(|&(_, value)| value != Term::ANY && value != Term::NEVER);
        work::charge(named.len() * (1 + rules.len()));

        let mut keys = Vec::with_capacity(named.len() + 1);
        for (name, Named { mut values, is_required, may_fail }) in named {
            let applying = rules.iter().filter(|(except, _)| except.binary_search(&name).is_err());
            values.extend(applying.map(|&(_, value)| value));
            let bytes = spelled_bytes(terms, name) + Saturating(MEMBER_MARKS);
            keys.push(KeyRequirements {
                bytes,
                value: groups.group(values),
                is_required,
                may_fail,
            });
        }
        let key_atoms = atoms(terms, &key_terms);
        let has_key_patterns =
            key_atoms.iter().any(|&atom| !matches!(terms.node(atom), Node::Types(_)));
        let longest_name = keys.iter().map(|key| key.bytes).max().unwrap_or_default();
        // Under a pattern, each key without a name may have to extend the one before it in order to
        // differ from it.
        let siblings = if has_key_patterns { members + Saturating(1) } else { Saturating(1) };
        keys.push(KeyRequirements {
            bytes: siblings * string_bytes(terms, &key_atoms, longest_name)
                + Saturating(MEMBER_MARKS),
            value: groups.group(rules.iter().map(|&(_, value)| value).collect()),
            is_required: false,
            may_fail: false,
        });
        let number = number_bytes(terms, &all);
        let string = string_bytes(terms, &all, Saturating(0)) + Saturating(2);
        Requirements {
            scalar: string.max(number.unwrap_or_default()),
            has_numbers: number.is_some(),
            keys,
            has_key_patterns,
            failures,
            members,
            item: groups.group(item),
            items: min_items.max(positions + witnesses),
            is_unique,
        }
    }
}
