//! The spellings of the numbers that keep some rules.

use std::ops::RangeInclusive;

use super::decimal::remainder;
use super::grid::Grid;
use super::interval::Relation;
use super::prefix::{EXPONENT_DIGITS, Exponent, MAX_EXPONENT, Mantissa, Phase, split};
use super::rules::{HalfLine, NumberRules};
use crate::error::Result;
use crate::support::memory;

/// The bits of a [`class`](NumberSet::class) that hold how many decimals are left, or an integer's
/// remainder.
const DETAIL_BITS: u32 = 10;

/// The allowed spellings of a set of numbers, which is not empty.
///
/// No prefix ever needs an exponent to become valid. An exponent may follow only a mantissa that is
/// within the bounds itself, and that could also be completed without one. Otherwise nearly any
/// digits would be allowed under `maximum: 5`, since `e-9` could still follow them.
#[derive(Clone, Debug)]
pub(crate) struct NumberSet {
    pub(super) sides: [HalfLine; 2],
}

impl NumberSet {
    /// The set for `rules`, or `None` if no number that keeps them can be written.
    pub(crate) fn new(rules: NumberRules) -> Result<Option<NumberSet>> {
        let sides = rules.sides()?;
        let is_empty = sides.iter().all(|side| side.integers.is_none() && side.fractions.is_none());
        Ok((!is_empty).then_some(NumberSet { sides }))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let grids = self.sides.iter().flat_map(HalfLine::all_grids);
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

    pub(super) fn side(&self, mantissa: &Mantissa) -> &HalfLine {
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

    /// Returns `(sure, most)` for an allowed prefix. Any `sure` digits can follow it, and no run of
    /// more than `most` digits can. Both are safe estimates: `sure` may be too low, and `most` too
    /// high.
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

    /// A key under which allowed prefixes can share a cached mask. Two prefixes have the same key
    /// only if they allow the same continuations of up to `horizon` digits, both as prefixes and as
    /// whole numbers. `None` if `text` can share with no other prefix.
    ///
    /// From the top, the key holds: the point and how the digits compare with each bound, if a
    /// bound is within reach; the decimals left, or the remainder by the step; the phase; and the
    /// sign.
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
                let decimals_left = (grid.decimals - mantissa.decimals).clamp(0, horizon as i32);
                detail = detail.max(decimals_left as u64);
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
        let intervals = || {
            let grids = side.grids(&mantissa).map(|grid| (&grid.interval, 0));
            grids.chain(side.range.iter().map(|range| (range, shift)))
        };
        let is_clear = intervals().all(|(interval, shift)| {
            let points = interval.points(&mantissa);
            points.first_sure <= mantissa.point - shift
                && mantissa.point + growth + shift <= points.last_sure
        });
        let mut place = 0;
        if !is_clear {
            place = Some(mantissa.point + 1024).filter(|place| (1..2048).contains(place))? as u32;
            let mut above = 0;
            for cut in intervals().flat_map(|(interval, _)| [&interval.low, &interval.high]) {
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
        let count =
            |side: &HalfLine| side.all_grids().map(|grid| grid.count(room)).max().unwrap_or(0);
        let total: u128 = self.sides.iter().map(|side| u128::from(count(side))).sum();
        let zero_twice = self.allows(b"-0") || self.allows(b"-0.0");
        (total - u128::from(zero_twice)).min(cap.into()) as u64
    }
}

impl HalfLine {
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

    /// The exponents that can follow `mantissa`. Some of them may still give an excluded value.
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
                let is_banned = |exponent| sieve.is_on_banned_step(&value(exponent));
                most = first_where(least..=most, is_banned) - 1;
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

/// A binary search for the first number in `range` for which `holds` is true, or else one past the
/// range's end. `holds` must stay true from there on.
pub(super) fn first_where(range: RangeInclusive<i32>, holds: impl Fn(i32) -> bool) -> i32 {
    let (mut low, mut high) = (*range.start(), range.end() + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
