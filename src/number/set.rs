//! The spellings of the numbers that keep some rules.

use std::ops::RangeInclusive;

use super::decimal::remainder;
use super::grid::Grid;
use super::prefix::{EXPONENT_DIGITS, Exponent, MAX_EXPONENT, Mantissa, Phase, split};
use super::rules::{NumberRules, Side};
use super::span::Relation;
use crate::{Result, memory};

/// Bits of a class that hold the room left for decimals, or an integer's remainder.
const DETAIL_BITS: u32 = 10;

/// The allowed spellings of a set of numbers that is not empty.
///
/// An exponent is never forced: it may follow only a mantissa that is in range, and that is also
/// the start of an allowed spelling without one.
#[derive(Clone, Debug)]
pub(crate) struct NumberSet {
    pub(super) sides: [Side; 2],
}

impl NumberSet {
    /// The set for `rules`, or `None` if no number that keeps them can be written.
    pub(crate) fn new(rules: NumberRules) -> Result<Option<NumberSet>> {
        let sides = rules.sides()?;
        let is_empty = sides.iter().all(|side| side.integers.is_none() && side.fractions.is_none());
        Ok((!is_empty).then_some(NumberSet { sides }))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let grids = self.sides.iter().flat_map(Side::all_grids);
        let sieves = grids.filter_map(|grid| grid.sieve.as_deref());
        let bytes = sieves.map(|sieve| {
            let lists = memory::of_vec(&sieve.banned_steps) + memory::of_vec(&sieve.excluded);
            size_of_val(sieve) + lists + memory::of_vec(&sieve.excluded_floats)
        });
        bytes.sum()
    }

    /// Whether it has only integers, with no fraction, exponent or negative zero.
    pub(crate) fn is_spelled_one_way(&self) -> bool {
        self.sides.iter().all(|side| side.fractions.is_none()) && !self.allows(b"-0")
    }

    pub(super) fn side(&self, mantissa: &Mantissa) -> &Side {
        &self.sides[usize::from(mantissa.negative)]
    }

    /// Whether some allowed spelling starts with `text`.
    pub(crate) fn allows_prefix(&self, text: &[u8]) -> bool {
        let Some((mantissa, exponent)) = split(text) else { return false };
        let side = self.side(&mantissa);
        match exponent {
            None => text.is_empty() || side.reaches(&mantissa),
            Some(Exponent { negative: None, .. }) => {
                side.takes_exponent(&mantissa, [0..=MAX_EXPONENT, -MAX_EXPONENT..=0])
            }
            Some(exponent) => {
                let endings = (0..=exponent.room()).map(|more| exponent.after_digits(more));
                side.takes_exponent(&mantissa, endings)
            }
        }
    }

    /// Whether `text` is a whole allowed spelling.
    pub(crate) fn allows(&self, text: &[u8]) -> bool {
        let Some((mantissa, exponent)) = split(text) else { return false };
        let side = self.side(&mantissa);
        let grid = match (mantissa.phase, exponent) {
            (_, Some(exponent)) => {
                return exponent.digits > 0
                    && side.takes_exponent(&mantissa, [exponent.after_digits(0)]);
            }
            (Phase::Start | Phase::Point, _) => return false,
            (Phase::Whole, _) => &side.integers,
            (Phase::Fraction, _) => &side.fractions,
        };
        grid.as_ref().is_some_and(|grid| grid.contains(&mantissa))
    }

    /// For an allowed prefix, `(sure, most)`: any `sure` digits can follow it, and no run of more
    /// than `most` can. The first may be too low and the second too high.
    pub(crate) fn digit_run(&self, text: &[u8]) -> (u32, u32) {
        let Some((mantissa, exponent)) = split(text) else { return (0, 0) };
        let side = self.side(&mantissa);
        if let Some(exponent) = exponent {
            return (side.sure_exponent_digits(&mantissa, exponent), exponent.room());
        }
        let (mut sure, mut most) = (0, i32::from(mantissa.phase == Phase::Start));
        for grid in side.grids(&mantissa) {
            sure = sure.max(grid.sure_digits(&mantissa).unwrap_or(0));
            most = most.max(match mantissa.phase {
                Phase::Start | Phase::Whole => grid.open_points(&mantissa).end() - mantissa.point,
                Phase::Point | Phase::Fraction => grid.decimals - mantissa.decimals,
            });
        }
        (sure as u32, most as u32)
    }

    /// A key that allowed prefixes share only if the same continuations with at most `horizon`
    /// digits are allowed after them, as prefixes and as wholes. `None` where the text is the key.
    pub(crate) fn class(&self, text: &[u8], horizon: u32) -> Option<u32> {
        let (mantissa, None) = split(text)? else { return None };
        if mantissa.is_zero() {
            return None;
        }
        let side = self.side(&mantissa);
        let horizon = horizon.min(1 << 16);
        let mut growth = if mantissa.can_grow() { horizon as i32 } else { 0 };
        let mut detail = 0;
        for grid in side.grids(&mantissa) {
            let Some(sieve) = &grid.sieve else {
                detail =
                    detail.max((grid.decimals - mantissa.decimals).clamp(0, horizon as i32) as u64);
                continue;
            };
            let step =
                sieve.step.as_ref().filter(|_| !sieve.has_holes() && side.range.is_none())?;
            detail =
                remainder(mantissa.digits(), step.to_count().filter(|n| *n < 1 << DETAIL_BITS)?);
            growth += step.point();
        }

        // Bounds matter only if a continuation can move the point as far as theirs.
        let shift = 10i32.pow(horizon.min(EXPONENT_DIGITS)) - 1;
        let spans = || {
            let grids = side.grids(&mantissa).map(|grid| (&grid.span, 0));
            grids.chain(side.range.iter().map(|range| (range, shift)))
        };
        let is_clear = spans().all(|(span, shift)| {
            let points = span.points(&mantissa);
            points.first_sure <= mantissa.point - shift
                && mantissa.point + growth + shift <= points.last_sure
        });
        let mut place = 0;
        if !is_clear {
            place = u32::try_from(mantissa.point + 1024)
                .ok()
                .filter(|place| (1..2048).contains(place))?;
            let mut above = 0;
            for cut in spans().flat_map(|(span, _)| [&span.low, &span.high]) {
                let relation = Some(cut.relation(&mantissa)).filter(|r| *r != Relation::Tied)?;
                above = above << 1 | u32::from(relation == Relation::Above);
            }
            place = place << 6 | above;
        }
        let state = (mantissa.phase as u32) << 1 | u32::from(mantissa.negative);
        Some((place << DETAIL_BITS | detail as u32) << 3 | state)
    }

    /// A lower bound on the number of distinct values, up to `cap`. It is exact for integers with
    /// only bounds and `multipleOf`.
    pub(crate) fn count(&self, cap: u64) -> u64 {
        let room = cap.saturating_add(1);
        let counts = self
            .sides
            .each_ref()
            .map(|side| side.all_grids().map(|grid| grid.count(room)).max().unwrap_or(0));
        let zero_twice = self.allows(b"-0") || self.allows(b"-0.0");
        (u128::from(counts[0]) + u128::from(counts[1]) - u128::from(zero_twice)).min(cap.into())
            as u64
    }
}

impl Side {
    pub(super) fn all_grids(&self) -> impl Iterator<Item = &Grid> {
        self.integers.iter().chain(&self.fractions)
    }

    /// The grids whose spellings can start as `mantissa` does.
    #[inline]
    pub(super) fn grids(&self, mantissa: &Mantissa) -> impl Iterator<Item = &Grid> + use<'_> {
        let has_point = matches!(mantissa.phase, Phase::Point | Phase::Fraction);
        self.integers.as_ref().filter(|_| !has_point).into_iter().chain(&self.fractions)
    }

    #[inline]
    fn reaches(&self, mantissa: &Mantissa) -> bool {
        self.grids(mantissa).any(|grid| grid.reaches(mantissa))
    }

    /// The exponents that can follow `mantissa`, but for those that give an excluded value.
    fn exponents(&self, mantissa: &Mantissa) -> Option<RangeInclusive<i32>> {
        let (range, grid) = (self.range.as_ref()?, self.fractions.as_ref()?);
        if !range.contains(mantissa) || !self.reaches(mantissa) {
            return None;
        }
        if mantissa.is_zero() {
            return grid.contains(mantissa).then_some(-MAX_EXPONENT..=MAX_EXPONENT);
        }
        let points = range.points(mantissa);
        let mut least = (points.first_sure - mantissa.point).max(-MAX_EXPONENT);
        let mut most = (points.last - mantissa.point).min(MAX_EXPONENT);
        if let Some(sieve) = &grid.sieve {
            // A multiple stays one as its exponent rises.
            let value = |exponent| mantissa.value_at(mantissa.point + exponent);
            if sieve.step.is_some() {
                least = first_where(least..=most, |exponent| sieve.is_on_step(&value(exponent)));
            }
            if !sieve.banned_steps.is_empty() {
                most =
                    first_where(least..=most, |exponent| sieve.is_on_banned_step(&value(exponent)))
                        - 1;
            }
        }
        Some(least..=most)
    }

    fn takes_exponent(
        &self,
        mantissa: &Mantissa,
        candidates: impl IntoIterator<Item = RangeInclusive<i32>>,
    ) -> bool {
        let Some(open) = self.exponents(mantissa) else { return false };
        let sieve = self.fractions.as_ref().and_then(|grid| grid.sieve.as_ref());
        candidates.into_iter().any(|range| {
            (*range.start().max(open.start())..=*range.end().min(open.end())).any(|exponent| {
                sieve.is_none_or(|sieve| sieve.keeps(&mantissa.value_at(mantissa.point + exponent)))
            })
        })
    }

    fn sure_exponent_digits(&self, mantissa: &Mantissa, exponent: Exponent) -> u32 {
        let sieve = self.fractions.as_ref().and_then(|grid| grid.sieve.as_ref());
        if sieve.is_some_and(|sieve| sieve.rounds()) {
            return 0;
        }
        let Some(open) = self.exponents(mantissa) else { return 0 };
        let all_open = |more: &u32| {
            let values = exponent.after_digits(*more);
            open.contains(values.start()) && open.contains(values.end())
        };
        (1..=exponent.room()).rev().find(all_open).unwrap_or(0)
    }
}

/// The first number in `range` from which `holds` is true, or one past its end.
pub(super) fn first_where(range: RangeInclusive<i32>, holds: impl Fn(i32) -> bool) -> i32 {
    let (mut low, mut high) = (*range.start(), range.end() + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
