//! The shape of what is left of an object whose members depend on each other.
//!
//! It has to say which keys can come next, which takes a question to the solver for each. Clauses
//! that share no key cannot bear on each other, so a question is put only to the key's *component*:
//! the clauses that are linked to it by their keys. Twenty rules of the form "if `f3` is true then
//! `d3` is required" are twenty components of two keys. A member changes only one of them, and the
//! answers for the others are known from the residual before.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Solver;
use super::conjunction::Conjunction;
use super::mentions::Mentions;
use super::objects::{NamedKey, ObjectShape};
use crate::error::Result;
use crate::support::{memory, work};
use crate::syntax::schema::term::{Name, Term, Types, UNBOUNDED};

/// What a clause says of an object's keys.
pub(super) struct ClauseKeys {
    /// Sorted by id, each once.
    pub named: Vec<Name>,
    /// A key for each time that a value is tested.
    pub tested: Vec<Name>,
    /// Whether it counts the members, or speaks of keys without a name.
    pub bears_on_all: bool,
}

/// Terms about disjoint sets of keys, whose conjunction is a residual.
struct Components {
    terms: Vec<Term>,
    /// The component of each key that a clause names. `None` if one term is about all keys.
    places: Option<FxHashMap<Name, usize>>,
}

impl Solver {
    pub(super) fn clause_keys(&mut self, clause: Term) -> Result<Arc<ClauseKeys>> {
        if let Some(known) = self.clause_keys.get(&clause) {
            return Ok(known.clone());
        }
        let Mentions { names: named, tested, bears_on_all, .. } =
            self.mentions([clause], Types::OBJECT)?;
        self.held_bytes += 3 * memory::BLOCK + memory::of_vec(&named) + memory::of_vec(&tested);
        let keys = Arc::new(ClauseKeys { named, tested, bears_on_all });
        Ok(self.clause_keys.entry(clause).or_insert(keys).clone())
    }

    fn components(&mut self, residual: Term, whole: &Conjunction) -> Result<Components> {
        let counts = self.counts(whole);
        let keys = whole.clauses.iter().map(|&clause| self.clause_keys(clause));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        if counts.max != UNBOUNDED || counts.min > 0 || keys.iter().any(|keys| keys.bears_on_all) {
            return Ok(Components { terms: vec![residual], places: None });
        }
        // A union-find over the clauses, in which a key stands for the first clause that names it.
        let (mut leaders, mut places) = (Vec::from_iter(0..keys.len()), FxHashMap::default());
        let find = |leaders: &mut Vec<usize>, mut clause: usize| {
            while leaders[clause] != clause {
                leaders[clause] = leaders[leaders[clause]];
                clause = leaders[clause];
            }
            clause
        };
        let mut names = Vec::new();
        for (clause, keys) in keys.iter().enumerate() {
            work::spend(keys.named.len())?;
            for &name in &keys.named {
                names.extend((!places.contains_key(&name)).then_some(name));
                let first = find(&mut leaders, *places.entry(name).or_insert(clause));
                let own = find(&mut leaders, clause);
                leaders[first.max(own)] = first.min(own);
            }
        }
        let mut groups = vec![(Vec::new(), Vec::new()); keys.len()];
        for (index, &clause) in whole.clauses.iter().enumerate() {
            groups[find(&mut leaders, index)].0.push(clause);
        }
        for name in names {
            let Some(place) = places.get_mut(&name) else { continue };
            *place = find(&mut leaders, *place);
            groups[*place].1.push((name, self.value_of(whole, name)?));
        }
        let object = self.terms.types(Types::OBJECT);
        let terms = groups.into_iter().map(|(clauses, values)| {
            let names = values.iter().map(|&(name, _)| name);
            let required = self
                .terms
                .required(names.filter(|name| counts.required.binary_search(name).is_ok()));
            let atoms = [object, required, self.terms.properties(values)];
            self.terms.all(atoms.into_iter().chain(clauses))
        });
        Ok(Components { terms: terms.collect(), places: Some(places) })
    }

    /// The shape of what is left of an object, where `order` holds the ordered keys still to come.
    /// It is a table once no clause is left.
    pub fn rest_of_object(&mut self, residual: Term, order: &[Name]) -> Result<ObjectShape> {
        let whole = self.conjunction(residual, Types::OBJECT)?;
        let whole = whole.unwrap_or_else(|| Conjunction::new(Types::OBJECT));
        if whole.clauses.is_empty()
            && let Some(table) = self.independent_members(&whole, order)?
        {
            return Ok(table);
        }
        let Mentions { mut names, key_sets, .. } = self.mentions([residual], Types::OBJECT)?;
        let regions = self.regions(&whole, &key_sets)?;
        let (arranged, ordered) = self.arrange(order, &mut names, &regions)?;
        let Components { mut terms, places } = self.components(residual, &whole)?;
        let required = self.counts(&whole).required;
        let mut keys = Vec::with_capacity(arranged.len());
        // Whether the ordered keys so far can all be left out. Their components assume that they are.
        let mut can_skip = true;
        for (position, &name) in arranged.iter().enumerate() {
            let place = places.as_ref().map_or(Some(0), |places| places.get(&name).copied());
            let can_come = can_skip
                && match place {
                    Some(place) => {
                        let present = self.terms.required([name]).meant();
                        self.overlap(terms[place], present)?
                    }
                    None => {
                        let value = self.value_of(&whole, name)?;
                        !self.is_empty(value)?
                    }
                };
            let value = if can_come { Term::ANY } else { Term::NEVER };
            keys.push(NamedKey { name, value, required: false });
            if position >= ordered || !can_come {
                continue;
            }
            can_skip = match place {
                Some(place) => {
                    terms[place] = self.without_keys(terms[place], &[name])?;
                    !self.is_empty(terms[place])?
                }
                None => required.binary_search(&name).is_err(),
            };
        }
        let mut others = Vec::new();
        for (region, _) in regions.into_iter().filter(|_| can_skip) {
            if let Some(name) = self.unnamed_key(region, &names)? {
                let present = self.terms.required([name]).meant();
                if places.is_some() || self.overlap(terms[0], present)? {
                    others.push((region, Term::ANY));
                }
            }
        }
        let nothing_more = self.members_up_to(0);
        let min = u64::from(!required.is_empty() || !self.overlap(residual, nothing_more)?);
        let (max, residual) = (UNBOUNDED, Some(residual));
        Ok(ObjectShape { keys, ordered, others, other_count: min, min, max, residual })
    }

    /// How many keys the [shape](Self::rest_of_object) of a residual marks as required.
    pub fn required_in_table(&mut self, residual: Term) -> Result<u32> {
        let table = self.conjunction(residual, Types::OBJECT)?.filter(|it| it.clauses.is_empty());
        Ok(table.map_or(0, |table| self.counts(&table).required.len() as u32))
    }

    /// A table of only the required keys, if those satisfy the clauses with any values. No other way
    /// to finish the object is shorter.
    pub fn bare_object(&mut self, residual: Term, order: &[Name]) -> Result<Option<ObjectShape>> {
        let Some(whole) = self.conjunction(residual, Types::OBJECT)? else { return Ok(None) };
        let counts = self.counts(&whole);
        if counts.min > counts.required.len() as u64
            || self.first_open_clause(&whole, 0..whole.clauses.len())?.is_some()
        {
            return Ok(None);
        }
        let (arranged, ordered) = self.arrange(order, &mut counts.required.to_vec(), &[])?;
        let mut keys = Vec::with_capacity(arranged.len());
        for name in arranged {
            let value = self.value_of(&whole, name)?;
            // A clause that is still open when the key comes may set the order of the value's keys.
            if self.possible_types(value).meets(Types::OBJECT.or(Types::ARRAY))
                && self.tests_of(&whole, name)? > 0
            {
                return Ok(None);
            }
            keys.push(NamedKey { name, value, required: true });
        }
        let (others, max) = (Vec::new(), UNBOUNDED);
        Ok(Some(ObjectShape { keys, ordered, others, other_count: 0, min: 0, max, residual: None }))
    }
}
