//! The allowed magnitudes of one sign that can be written with a fixed number of decimals.

use std::ops::RangeInclusive;

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{One, ToPrimitive};

use super::Decimal;
use super::decimal::ten_to;
use super::prefix::{Mantissa, Phase};
use super::sieve::Sieve;
use super::span::{Cut, Span};

/// The most members that [`Grid::count`] lists one by one.
const MAX_LISTED: u64 = 4_096;

/// A set of magnitudes that is not empty.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    /// Starts just before a member. With a step, it also ends just after a multiple.
    pub span: Span,
    pub decimals: i32,
    pub sieve: Option<Box<Sieve>>,
}

impl Grid {
    pub fn new(span: Span, decimals: i32, sieve: Option<Box<Sieve>>) -> Option<Grid> {
        let Span { mut low, mut high } = span;
        if let Some(sieve) = &sieve {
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
        Some(Grid { span: Span::new(low, high)?, decimals, sieve })
    }

    /// In units of the grid: its least member, and the end of its members.
    pub fn ends(&self) -> (BigUint, BigUint) {
        (self.span.low.next_unit(self.decimals), self.span.high.next_unit(self.decimals))
    }

    pub fn with_sieve<T>(&self, call: impl FnOnce(&Sieve) -> T) -> T {
        call(self.sieve.as_deref().unwrap_or(&Sieve::default()))
    }

    /// Whether what is written so far is a member.
    #[inline]
    pub fn contains(&self, mantissa: &Mantissa) -> bool {
        mantissa.decimals <= self.decimals
            && self.span.contains(mantissa)
            && self
                .sieve
                .as_ref()
                .is_none_or(|sieve| sieve.keeps(&mantissa.value_at(mantissa.point)))
    }

    /// Where the point can end up, as far as the bounds go.
    #[inline]
    pub fn open_points(&self, mantissa: &Mantissa) -> RangeInclusive<i32> {
        let (first, last) = if mantissa.is_zero() {
            (self.span.low.point(), self.span.high.point().max(1))
        } else {
            let points = self.span.points(mantissa);
            (points.first, points.last)
        };
        first.max(mantissa.point)..=if mantissa.can_grow() {
            last
        } else {
            last.min(mantissa.point)
        }
    }

    /// Whether the spelling of some member starts with `mantissa`.
    #[inline]
    pub fn reaches(&self, mantissa: &Mantissa) -> bool {
        let points = self.open_points(mantissa);
        if points.is_empty() || mantissa.decimals > self.decimals {
            return false;
        }
        match &self.sieve {
            // A cell that starts at zero and meets the span holds its first member.
            Some(sieve) if !mantissa.is_zero() => self.reaches_through(sieve, mantissa, points),
            _ => true,
        }
    }

    fn reaches_through(
        &self,
        sieve: &Sieve,
        mantissa: &Mantissa,
        points: RangeInclusive<i32>,
    ) -> bool {
        // Ten times a multiple is a multiple, so the widest cell decides.
        if let Some(found) = sieve.cell_has_multiple(mantissa, *points.end()) {
            return found;
        }
        self.sure_digits(mantissa).is_some()
            || self.contains(mantissa)
            || points
                .rev()
                .any(|point| self.first_in_cell(mantissa, point, self.decimals).is_some())
    }

    /// A number of digits that can follow `mantissa` whatever they are. `None` if it takes a
    /// search to tell that even `mantissa` leads to a member.
    pub fn sure_digits(&self, mantissa: &Mantissa) -> Option<i32> {
        let mut narrowest = -self.decimals;
        let (first, mut point) = if mantissa.is_zero() {
            if matches!(mantissa.phase, Phase::Start | Phase::Whole) {
                return None;
            }
            narrowest = narrowest.max(self.span.low.point());
            (mantissa.point, self.span.high.point() - 1)
        } else {
            let points = self.span.points(mantissa);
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
        let from = start.max(self.span.low.next_unit(self.decimals));
        let end = end.min(self.span.high.next_unit(self.decimals));
        self.with_sieve(|sieve| sieve.first(&from, &end, written, self.decimals))
    }

    /// A lower bound on the number of members, up to `cap`.
    pub fn count(&self, cap: u64) -> u64 {
        let open = Sieve::default();
        let (sieve, decimals) = (self.sieve.as_deref().unwrap_or(&open), self.decimals);
        let (mut from, end) = self.ends();
        let multiples = (&end - &from).div_ceil(&sieve.stride(BigUint::one(), decimals));
        let in_span = |value: &&Decimal| **value >= self.span.low.value && sieve.is_on_step(value);
        let excluded = sieve.excluded.iter().filter(in_span).count() as u64;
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
