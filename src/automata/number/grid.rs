//! A *grid*: the allowed magnitudes of one sign that can be written with a fixed number of
//! decimals.
//!
//! Its members are the multiples of `10^-decimals`, called *units*, that lie in its interval and
//! pass its sieve. A prefix is tested in two steps. The interval gives the points at which the
//! prefix's cell overlaps it. Only if there is a sieve are those cells then searched for a member.
//!
//! # Invariants
//!
//! - A grid is never empty, and its interval starts just before its least member.
//! - If the sieve has a step, the interval ends just after a multiple of it. A cell that overlaps
//!   the interval and holds a multiple therefore holds one inside the interval.
//!
//! # Example
//!
//! Take the integers from 100 to 250. The cells of `2` are `[2, 3)`, `[20, 30)`, `[200, 300)` and
//! so on. The third overlaps the interval, so `2` is allowed with its point at 3. No cell of `3`
//! overlaps it, so `3` is refused.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{One, ToPrimitive};

use super::Decimal;
use super::decimal::ten_to;
use super::interval::{Cut, Interval};
use super::prefix::{Mantissa, Phase};
use super::sieve::Sieve;

/// The most members that [`Grid::count`] lists one by one.
const MAX_LISTED: u64 = 4_096;

/// A set of magnitudes that is not empty.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub interval: Interval,
    pub decimals: i32,
    pub sieve: Option<Box<Sieve>>,
}

impl Grid {
    pub fn new(interval: Interval, decimals: i32, sieve: Option<Box<Sieve>>) -> Option<Grid> {
        let Interval { mut low, mut high } = interval;
        if let Some(sieve) = &sieve {
            debug_assert!(sieve.step.is_none() || !sieve.bans_integer_floats);
            debug_assert!(sieve.excluded.is_sorted() && sieve.excluded_floats.is_sorted());
            let end = high.next_unit(decimals);
            let first = sieve.first(&low.next_unit(decimals), &end, decimals, decimals)?;
            low = Cut::before(Decimal::from_units(&first, decimals));
            if sieve.step.is_some() {
                let last = (end - 1u8).prev_multiple_of(&sieve.stride(BigUint::one(), decimals));
                high = Cut::after(Decimal::from_units(&last, decimals));
            }
        } else if !low.is_before_unit(decimals) {
            low = Cut::before(Decimal::from_units(&low.next_unit(decimals), decimals));
        }
        Some(Grid { interval: Interval::new(low, high)?, decimals, sieve })
    }

    /// Its least member and the first unit past its interval, both counted in units.
    pub fn ends(&self) -> (BigUint, BigUint) {
        (self.interval.low.next_unit(self.decimals), self.interval.high.next_unit(self.decimals))
    }

    /// Its sieve, or else one that keeps everything.
    pub fn sieve(&self) -> &Sieve {
        static OPEN: LazyLock<Sieve> = LazyLock::new(Sieve::default);
        self.sieve.as_deref().unwrap_or_else(|| &OPEN)
    }

    /// Whether what is written so far is a member.
    #[inline]
    pub fn contains(&self, mantissa: &Mantissa) -> bool {
        let is_kept = |sieve: &Sieve| sieve.keeps(&mantissa.value_at(mantissa.point));
        mantissa.decimals <= self.decimals
            && self.interval.contains(mantissa)
            && self.sieve.as_deref().is_none_or(is_kept)
    }

    /// Where the point can end up, as far as the bounds go.
    #[inline]
    pub fn open_points(&self, mantissa: &Mantissa) -> RangeInclusive<i32> {
        let (first, last) = if mantissa.is_zero() {
            (self.interval.low.point(), self.interval.high.point().max(1))
        } else {
            let points = self.interval.points(mantissa);
            (points.first, points.last)
        };
        let last = if mantissa.can_grow() { last } else { last.min(mantissa.point) };
        first.max(mantissa.point)..=last
    }

    /// Whether the spelling of some member starts with `mantissa`.
    #[inline]
    pub fn reaches(&self, mantissa: &Mantissa) -> bool {
        let points = self.open_points(mantissa);
        if points.is_empty() || mantissa.decimals > self.decimals {
            return false;
        }
        // A cell that starts at zero and overlaps the interval holds the least member.
        let Some(sieve) = self.sieve.as_ref().filter(|_| !mantissa.is_zero()) else { return true };
        self.reaches_through(sieve, mantissa, *points.start(), *points.end())
    }

    /// Whether a cell of `mantissa`, with its point in `first..=last`, holds a value that `sieve`
    /// keeps.
    fn reaches_through(&self, sieve: &Sieve, mantissa: &Mantissa, first: i32, last: i32) -> bool {
        // Ten times a multiple is a multiple, so the widest cell decides.
        if let Some(found) = sieve.cell_has_multiple(mantissa, last) {
            return found;
        }
        let has_member = |point| self.first_in_cell(mantissa, point, self.decimals).is_some();
        self.sure_digits(mantissa).is_some()
            || self.contains(mantissa)
            || (first..=last).rev().any(has_member)
    }

    /// A lower bound on how many arbitrary digits can follow `mantissa`. Each digit makes the cell
    /// ten times narrower, and a cell inside the interval is sure to hold a member while it is
    /// wider than any gap between members. `None` if only a search can tell whether `mantissa`
    /// itself is allowed.
    pub fn sure_digits(&self, mantissa: &Mantissa) -> Option<i32> {
        let mut narrowest = -self.decimals;
        let (first, mut point) = if mantissa.is_zero() {
            if matches!(mantissa.phase, Phase::Start | Phase::Whole) {
                return None;
            }
            narrowest = narrowest.max(self.interval.low.point());
            (mantissa.point, self.interval.high.point() - 1)
        } else {
            let points = self.interval.points(mantissa);
            (points.first_sure.max(mantissa.point), points.last_sure)
        };
        if !mantissa.can_grow() {
            point = point.min(mantissa.point);
        }
        if let Some(sieve) = &self.sieve {
            point = point.min(sieve.last_dense_point());
            narrowest = narrowest.max(sieve.dense_width(point, self.decimals));
        }
        if mantissa.phase == Phase::Whole {
            narrowest = narrowest.max(0);
        }
        let sure = point - mantissa.digit_count() - narrowest;
        (point >= first && sure >= 0).then_some(sure)
    }

    /// The least member that has the digits of `mantissa`, its point at `point` and at most
    /// `written` decimals, in units of the grid.
    pub fn first_in_cell(&self, mantissa: &Mantissa, point: i32, written: i32) -> Option<BigUint> {
        let start = mantissa.value_at(point).to_units(self.decimals);
        let end = &start + ten_to(point - mantissa.digit_count() + self.decimals);
        let from = start.max(self.interval.low.next_unit(self.decimals));
        let end = end.min(self.interval.high.next_unit(self.decimals));
        self.sieve().first(&from, &end, written, self.decimals)
    }

    /// A lower bound on the number of members, up to `cap`.
    pub fn count(&self, cap: u64) -> u64 {
        let (sieve, decimals) = (self.sieve(), self.decimals);
        let (mut from, end) = self.ends();
        let multiples = (&end - &from).div_ceil(&sieve.stride(BigUint::one(), decimals));
        let in_interval =
            |value: &&Decimal| **value >= self.interval.low.value && sieve.is_on_step(value);
        let excluded = sieve.excluded.iter().filter(in_interval).count() as u64;
        let unbanned = (multiples >> sieve.banned_steps.len()).to_u64().unwrap_or(u64::MAX);
        let known = if sieve.rounds() { 0 } else { unbanned.saturating_sub(excluded).min(cap) };
        if !sieve.has_holes() || known >= cap.min(MAX_LISTED) {
            return known;
        }
        let members = std::iter::from_fn(|| {
            from = sieve.first(&from, &end, decimals, decimals)? + 1u8;
            Some(())
        });
        members.take(cap.min(MAX_LISTED) as usize).count() as u64
    }
}
