//! Finds the keys that an object with a residual cannot do without.
//!
//! A residual has no list of required keys, so the solver is asked whether it still has a value
//! when some keys are absent. A completion then tries only the keys that are left.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::{Object, Shapes};
use crate::error::Result;
use crate::syntax::schema::{Name, Solver, Term};

const MOST_SETS: usize = 8;
pub(crate) const MOST_MEMBERS: usize = 8;

/// What it takes to finish an object with a residual.
#[derive(Default)]
pub(crate) struct NeededKeys {
    /// A few sets of places in [`Object::keys`], in ascending order. Each is enough, perhaps with
    /// keys that have no name, and has no key to spare.
    pub key_sets: Vec<Vec<u32>>,
    /// The fewest members, counted up to [`MOST_MEMBERS`].
    pub members: usize,
}

impl Shapes {
    pub fn needs(&self, object: &Object) -> Result<NeededKeys> {
        let Some((residual, names)) = &object.residual else { return Ok(NeededKeys::default()) };
        let writable = (0..).zip(&object.keys).filter(|(_, key)| key.value.is_some());
        let mut order: Vec<_> = writable.map(|(at, _)| (at, names[at as usize])).collect();
        self.build(|builder, _| {
            let solver = &mut builder.solver;
            order.sort_by_key(|&(_, name)| Reverse(solver.terms.text(name).len()));
            let (mut sets, mut pending) = (Vec::new(), VecDeque::from([*residual]));
            // Forbidding one key of a set that was found leads to a different set.
            for _ in 0..MOST_SETS {
                let Some(term) = pending.pop_front() else { break };
                let mut kept = Vec::new();
                leave_out(solver, term, &order, &mut kept)?;
                kept.sort_unstable();
                if sets.contains(&kept) {
                    continue;
                }
                for &position in &kept {
                    let absent = solver.absent([names[position as usize]]);
                    let without = solver.terms.all([term, absent]);
                    pending.extend((!solver.is_empty(without)?).then_some(without));
                }
                sets.push(kept);
            }
            let mut members = 0;
            while members < MOST_MEMBERS {
                let few = solver.members_up_to(members as u64);
                if solver.overlap(*residual, few)? {
                    break;
                }
                members += 1;
            }
            Ok(NeededKeys { key_sets: sets, members })
        })
    }
}

/// `term` with as many of `keys` forbidden as it can spare, earlier keys first. The others are
/// added to `kept`. Halving the list keeps the calls of the solver few when few keys are needed.
fn leave_out(
    solver: &mut Solver,
    term: Term,
    keys: &[(u32, Name)],
    kept: &mut Vec<u32>,
) -> Result<Term> {
    let absent = solver.absent(keys.iter().map(|&(_, name)| name));
    let without = solver.terms.all([term, absent]);
    if keys.is_empty() || !solver.is_empty(without)? {
        return Ok(without);
    }
    if let &[(position, _)] = keys {
        kept.push(position);
        return Ok(term);
    }
    let (first, second) = keys.split_at(keys.len() / 2);
    let term = leave_out(solver, term, first, kept)?;
    leave_out(solver, term, second, kept)
}
