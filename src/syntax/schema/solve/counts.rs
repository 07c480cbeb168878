//! How many different values a term has.
//!
//! The exact way is to find a value, exclude it and ask again, which takes the square of their
//! number. So a lower bound comes first, which is read off the term's structure: an object with two
//! required Booleans has at least two times two values.

use super::Solver;
use super::conjunction::Conjunction;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::syntax::schema::term::{Term, Types, UNBOUNDED};

/// No output holds this many values.
pub(crate) const PLENTY: u64 = 1 << 32;
/// The levels of containers that a lower bound looks into.
const LEVELS: u32 = 4;
/// Up to this many containers are found faster than they are estimated.
const FEW: u64 = 4;

impl Solver {
    /// How many different values `term` has, counted up to `cap`.
    pub(super) fn count(&mut self, term: Term, cap: u64) -> Result<u64> {
        if cap == 0 || self.is_empty(term)? {
            return Ok(0);
        }
        if let Some(&size) = self.sizes.get(&term) {
            return Ok(size.min(cap));
        }
        if cap == 1 || self.at_least(term, cap, if cap > FEW { LEVELS } else { 0 })? == cap {
            return Ok(cap);
        }
        let size = match self.listed_strings(term)? {
            Some(size) => size,
            None => self.examples(term, cap)?.len() as u64,
        };
        // A count that rests on an assumption may be too low.
        if size < cap && self.assumed.is_empty() {
            self.sizes.insert(term, size);
        }
        Ok(size)
    }

    /// The number of values of a term that is a list of strings.
    fn listed_strings(&mut self, term: Term) -> Result<Option<u64>> {
        if self.possible_types(term) != Types::STRING {
            return Ok(None);
        }
        let strings = self.string_shapes(term)?;
        Ok(strings.sets.is_empty().then_some(strings.constants.len() as u64))
    }

    /// A lower bound on the number of values of `term`, up to [`PLENTY`].
    pub(super) fn fewest_values(&mut self, term: Term) -> Result<u64> {
        self.at_least(term, PLENTY, LEVELS)
    }

    /// Values of different types differ, so the types add up. Alternatives within one may overlap.
    fn at_least(&mut self, term: Term, cap: u64, levels: u32) -> Result<u64> {
        let strings = self.string_shapes(term)?;
        let mut total = strings.constants.len() as u64;
        for set in &strings.sets {
            let is_plenty = set.language.is_open_ended() || set.language.has_at_least(PLENTY);
            total = total.max(if is_plenty && cap <= PLENTY { cap } else { set.count(cap)? });
        }
        if total >= cap {
            return Ok(cap);
        }
        let mut numbers = self.number_shapes(term)?;
        numbers.constants.sort_by(|a, b| a.value.cmp(&b.value));
        numbers.constants.dedup_by(|a, b| a.value.rounded() == b.value.rounded());
        let sets = numbers
            .sets
            .iter()
            .map(|set| if cap <= PLENTY && set.is_plentiful() { cap } else { set.count(cap) });
        total = total.saturating_add(sets.fold(numbers.constants.len() as u64, u64::max));
        for keyword in [Types::NULL, Types::TRUE, Types::FALSE] {
            total = total.saturating_add(self.allows_keyword(term, keyword)?.into());
        }
        for kind in [Types::OBJECT, Types::ARRAY] {
            if levels == 0 || total >= cap {
                break;
            }
            let Some(whole) = self.conjunction(term, kind)? else { continue };
            let mut most = 0;
            for leaf in self.multiply_out(&whole)?.unwrap_or_default() {
                most = most.max(deeper(|| match kind {
                    Types::OBJECT => self.objects_at_least(leaf, cap, levels - 1),
                    _ => self.arrays_at_least(&leaf, cap, levels - 1),
                })?);
                if most >= cap {
                    break;
                }
            }
            total = total.saturating_add(most);
        }
        Ok(total.min(cap))
    }

    /// The same for the value of a member or an item, which is known to have one.
    fn choices(&mut self, term: Term, cap: u64, levels: u32) -> Result<u64> {
        Ok(self.at_least(term, cap, levels)?.max(1))
    }

    fn objects_at_least(&mut self, mut leaf: Conjunction, cap: u64, levels: u32) -> Result<u64> {
        self.close(&mut leaf)?;
        let Some(shape) = self.independent_members(&leaf, &[])? else { return Ok(0) };
        let required = shape.keys.iter().filter(|key| key.required).count() as u64;
        let mut product = 1;
        for &(region, _) in shape.others.iter().filter(|_| shape.max > required) {
            if self.at_least(region, PLENTY, 0)? == PLENTY {
                return Ok(cap.min(PLENTY));
            }
        }
        let is_free = shape.min <= required && shape.max >= shape.keys.len() as u64;
        for key in &shape.keys {
            if product < cap && key.value != Term::NEVER && (key.required || is_free) {
                let ways = self.choices(key.value, cap, levels)?;
                product = product.saturating_mul(ways.saturating_add((!key.required).into()));
            }
        }
        Ok(product)
    }

    fn arrays_at_least(&mut self, leaf: &Conjunction, cap: u64, levels: u32) -> Result<u64> {
        let outline = self.outline(leaf)?;
        if outline.is_dependent() || self.required_items(&outline)?.is_none() {
            return Ok(0);
        }
        if outline.unique {
            // Any value can be the first item, if there are enough for the others.
            let values = self.at_least(outline.rest, cap.max(outline.min), levels)?;
            return Ok(if outline.max > 0 && values >= outline.min { values } else { 0 });
        }
        let mut product = 1_u64;
        for &item in outline.prefix.iter().take(outline.max.try_into().unwrap_or(usize::MAX)) {
            if product >= cap || self.is_empty(item)? {
                return Ok(product);
            }
            product = product.saturating_mul(self.choices(item, cap, levels)?);
        }
        let more = outline.max.saturating_sub(outline.prefix.len() as u64);
        if more == 0 || self.is_empty(outline.rest)? {
            return Ok(product);
        }
        if outline.max == UNBOUNDED {
            return Ok(cap);
        }
        let each = self.choices(outline.rest, cap, levels)?;
        Ok(product.saturating_mul(each.saturating_pow(more.min(64) as u32)))
    }
}
