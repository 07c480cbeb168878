//! `unevaluatedProperties` and `unevaluatedItems`.
//!
//! Each becomes a conjunction of clauses, one for each group of keys or items: either a subschema
//! that evaluates the group holds, or the group satisfies the keyword's schema.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::json::Value;
use super::keywords::Parts;
use super::objects::Names;
use super::reader::{Schema, SchemaReader};
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term};

/// Sets of keys or items, each evaluated when one of its conditions holds.
type Covers = BTreeMap<Term, Parts>;

/// The keys or items that lie in just the same covers, and those covers' conditions.
struct Region {
    within: Parts,
    outside: Parts,
    conditions: Parts,
}

impl<'a> SchemaReader<'a> {
    pub(super) fn unevaluated_properties(
        &mut self,
        schema: Schema<'a>,
        value: Value<'a>,
    ) -> Result<Term> {
        let rest = self.nested(schema, value)?;
        if rest == Term::ANY {
            return Ok(if self.is_idle(rest) { rest } else { self.terms.members([], rest, rest) });
        }
        let mut everything = Parts::new();
        let (mut names, mut patterns) = (BTreeMap::<Name, Parts>::new(), Covers::new());
        for (part, condition) in self.contributors(schema, "unevaluatedProperties")? {
            let has = |key| part.keyword(key).is_some();
            if has("additionalProperties")
                || (part.index != schema.index && has("unevaluatedProperties"))
            {
                everything.push(condition);
                continue;
            }
            for name in self.declared_names(part)? {
                names.entry(name).or_default().push(condition);
            }
            for pattern in self.key_patterns(part)? {
                patterns.entry(pattern).or_default().push(condition);
            }
        }
        if everything.contains(&Term::ANY) {
            return Ok(Term::ANY);
        }
        let mut clauses = self.named_key_clauses(&names, &patterns, rest)?;
        for Region { within, outside, mut conditions } in self.regions(patterns)? {
            work::spend(names.len())?;
            let keys = self.terms.all(within.into_iter().chain(outside.into_iter().map(Term::not)));
            conditions.push(self.terms.members(names.keys().copied(), keys, rest));
            clauses.push(self.terms.any_of(conditions));
        }
        everything.push(self.terms.all(clauses));
        Ok(self.terms.any_of(everything))
    }

    fn named_key_clauses(
        &mut self,
        names: &BTreeMap<Name, Parts>,
        patterns: &Covers,
        rest: Term,
    ) -> Result<Parts> {
        let mut by_condition = BTreeMap::<Term, Names>::new();
        for (&name, conditions) in names.iter().filter(|(_, ways)| !ways.contains(&Term::ANY)) {
            let (key, mut conditions) = (self.terms.text(name), conditions.clone());
            for (&pattern, more) in patterns {
                work::spend(4 + key.len() + more.len())?;
                if let Node::Matches(language) = self.terms.node(pattern)
                    && language.matches(key)
                {
                    conditions.extend_from_slice(more);
                }
            }
            by_condition.entry(self.terms.any_of(conditions)).or_default().push(name);
        }
        let clause = |(condition, names): (Term, Names)| {
            // Neither form declares the keys, which would give them a place in the key order.
            let unevaluated = if rest == Term::NEVER {
                self.terms.properties(names.into_iter().map(|name| (name, rest)).collect()).meant()
            } else {
                let keys = self.terms.strings(names);
                self.terms.members([], keys, rest)
            };
            self.terms.any_of([condition, unevaluated])
        };
        Ok(by_condition.into_iter().map(clause).collect())
    }

    pub(super) fn unevaluated_items(
        &mut self,
        schema: Schema<'a>,
        value: Value<'a>,
    ) -> Result<Term> {
        let rest = self.nested(schema, value)?;
        if rest == Term::ANY {
            return Ok(rest);
        }
        let mut everything = Parts::new();
        let mut prefixes = BTreeMap::from([(0, Parts::new())]);
        let mut contained = Covers::new();
        for (part, condition) in self.contributors(schema, "unevaluatedItems")? {
            let (prefix, others) = part.item_schemas();
            if others.is_some()
                || (part.index != schema.index && part.keyword("unevaluatedItems").is_some())
            {
                everything.push(condition);
            } else if let Some(prefix) = prefix {
                prefixes.entry(prefix.children().len()).or_default().push(condition);
            }
            if let Some(item) = part.keyword("contains").filter(|_| schema.draft >= Draft::V2020) {
                contained.entry(self.nested(part, item)?.meant()).or_default().push(condition);
            }
        }
        let regions = self.regions(contained)?;
        let mut clauses = Parts::new();
        // From the longest prefix down: the items past one are left over unless a longer one counts.
        let mut longer = Term::NEVER;
        for (&length, conditions) in prefixes.iter().rev() {
            for region in &regions {
                work::spend(16 + length + region.within.len() + region.outside.len())?;
                let elsewhere = region.within.iter().map(|cover| cover.not());
                let item = self.terms.any_of(elsewhere.chain(region.outside.clone()).chain([rest]));
                let left_over = self.terms.items(&vec![Term::ANY; length], item);
                let escapes = region.conditions.iter().copied().chain([longer, left_over]);
                clauses.push(self.terms.any_of(escapes));
            }
            longer = self.terms.any_of(conditions.iter().copied().chain([longer]));
            if longer == Term::ANY {
                break;
            }
        }
        everything.push(self.terms.all(clauses));
        Ok(self.terms.any_of(everything))
    }

    /// Splits all keys or items by the covers that they lie in, leaving out what is always
    /// evaluated. Covers that cannot overlap give one region each.
    fn regions(&mut self, covers: Covers) -> Result<Vec<Region>> {
        let mut by_condition = BTreeMap::<Term, Parts>::new();
        for (cover, conditions) in covers {
            by_condition.entry(self.terms.any_of(conditions)).or_default().push(cover);
        }
        let outside = by_condition.remove(&Term::ANY).unwrap_or_default();
        let mut regions = vec![Region { within: Parts::new(), outside, conditions: Parts::new() }];
        let mut earlier: Vec<(Term, Parts)> = Vec::new();
        for (condition, pieces) in by_condition {
            let cover = self.terms.any_of(pieces.iter().copied());
            let mut apart = Parts::new();
            for (other, other_pieces) in &earlier {
                if self.are_disjoint(&pieces, other_pieces)? {
                    apart.push(*other);
                }
            }
            apart.sort_unstable();
            let is_apart = |other: &Term| apart.binary_search(other).is_ok();
            for at in 0..regions.len() {
                let Region { within, outside, conditions } = &regions[at];
                work::spend(1 + within.len())?;
                if within.iter().any(is_apart) {
                    continue;
                }
                work::spend(64 + 4 * (within.len() + outside.len()))?;
                let shared = Region {
                    within: within.iter().copied().chain([cover]).collect(),
                    outside: outside.iter().copied().filter(|other| !is_apart(other)).collect(),
                    conditions: conditions.iter().copied().chain([condition]).collect(),
                };
                regions[at].outside.push(cover);
                regions.push(shared);
            }
            earlier.push((cover, pieces));
        }
        Ok(regions)
    }

    /// Whether it is plain that nothing lies in one of `these` and in one of `those`.
    fn are_disjoint(&self, these: &[Term], those: &[Term]) -> Result<bool> {
        for (&a, &b) in these.iter().flat_map(|a| those.iter().map(move |b| (a, b))) {
            work::spend(4)?;
            let is_disjoint = match (self.terms.node(a), self.terms.node(b)) {
                _ if a.is_negated() || b.is_negated() => false,
                (Node::Types(a), Node::Types(b)) => !a.meets(*b),
                (Node::Strings(a), Node::Strings(b)) => {
                    work::spend(a.len())?;
                    a.iter().all(|name| b.binary_search(name).is_err())
                }
                (Node::Numbers(a), Node::Numbers(b)) => {
                    work::spend(a.len())?;
                    a.iter().all(|a| b.binary_search_by(|b| b.value.cmp(&a.value)).is_err())
                }
                (Node::Strings(_), Node::Numbers(_)) | (Node::Numbers(_), Node::Strings(_)) => true,
                (Node::Matches(a), Node::Matches(b)) => {
                    a.intersect(b, &self.options.limits)?.is_empty()
                }
                _ => false,
            };
            if !is_disjoint {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
