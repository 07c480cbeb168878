//! Intervals of the number line, and where a prefix's digits fall in them.
//!
//! A number is `0.digits` times ten to the power of its *point*. Two numbers compare by their
//! points first, and then by their digits as strings. So one comparison of a prefix's digits with
//! each end of an interval gives all the points at which the prefix lies inside, however large the
//! bounds are.

use std::sync::LazyLock;

use num_bigint::BigUint;

use super::Decimal;
use super::prefix::Mantissa;

/// Stands for the position of the point in zero: further down than any other.
const ZERO_POINT: i32 = i32::MIN / 2;

/// A place between numbers: just before `value`, or just after it. Open and closed bounds are both
/// cuts, so they need no separate cases.
#[derive(Clone, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Cut {
    pub value: Decimal,
    pub after: bool,
}

/// How the continuations of some digits compare with a cut, when their points agree.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Relation {
    Below,
    /// The digits themselves are below it, but some continuation is above it.
    Tied,
    Above,
}

impl Cut {
    pub fn before(value: Decimal) -> Cut {
        Cut { value, after: false }
    }

    pub fn after(value: Decimal) -> Cut {
        Cut { value, after: true }
    }

    /// The same place on the other side of zero.
    pub fn mirrored(self) -> Cut {
        Cut { value: -self.value, after: !self.after }
    }

    /// The upper end of the numbers that round to `float`, which must be finite.
    pub fn after_float(float: f64) -> Cut {
        // This one is common, and has some 750 digits.
        static AFTER_ZERO: LazyLock<Cut> = LazyLock::new(|| Cut::after_float_bits(0));
        if float == 0.0 {
            AFTER_ZERO.clone()
        } else if float < 0.0 {
            Cut::after_float((-float).next_down()).mirrored()
        } else {
            Cut::after_float_bits(float.to_bits())
        }
    }

    /// The exact midpoint between the positive `f64` with these bits and the next one.
    fn after_float_bits(bits: u64) -> Cut {
        let (field, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
        let significand = if field == 0 { fraction } else { fraction | 1 << 52 };
        let (halves, power) = (BigUint::from(2 * significand + 1), field.max(1) - 1076);
        let value = if power >= 0 {
            Decimal::from_units(&(halves << power), 0)
        } else {
            Decimal::from_units(&(halves * BigUint::from(5u8).pow(power.unsigned_abs())), -power)
        };
        // A tie rounds to the even neighbour.
        Cut { value, after: significand % 2 == 0 }
    }

    /// The least multiple of `10^-decimals` above the cut, in those units.
    pub fn next_unit(&self, decimals: i32) -> BigUint {
        self.value.to_units(decimals) + u8::from(!self.is_before_unit(decimals))
    }

    pub fn is_before_unit(&self, decimals: i32) -> bool {
        !self.after && self.value.exponent() >= -decimals
    }

    #[inline]
    pub fn point(&self) -> i32 {
        if self.value.is_zero() { ZERO_POINT } else { self.value.point() }
    }

    #[inline]
    pub fn relation(&self, mantissa: &Mantissa) -> Relation {
        let mut own = self.value.digits().iter().copied();
        for digit in mantissa.digits() {
            let own = own.next().unwrap_or(b'0');
            if digit != own {
                return if digit < own { Relation::Below } else { Relation::Above };
            }
        }
        if self.after || own.len() > 0 { Relation::Tied } else { Relation::Above }
    }
}

/// The magnitudes between two cuts, neither of them below zero.
#[derive(Clone, Debug)]
pub(super) struct Interval {
    pub low: Cut,
    pub high: Cut,
}

/// Where the point may lie among a prefix's digits, which are not all zeros. Ends are included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Points {
    /// From here up, some continuation is above the low cut.
    pub first: i32,
    /// From here up, the digits themselves and every continuation are above the low cut.
    pub first_sure: i32,
    /// From here down, every continuation is below the high cut.
    pub last_sure: i32,
    /// From here down, the digits themselves are below the high cut.
    pub last: i32,
}

impl Interval {
    pub fn new(low: Cut, high: Cut) -> Option<Interval> {
        (low < high).then_some(Interval { low, high })
    }

    #[inline]
    pub fn points(&self, mantissa: &Mantissa) -> Points {
        let (low, high) = (self.low.relation(mantissa), self.high.relation(mantissa));
        Points {
            first: self.low.point() + i32::from(low == Relation::Below),
            first_sure: self.low.point() + i32::from(low != Relation::Above),
            last_sure: self.high.point() - i32::from(high != Relation::Below),
            last: self.high.point() - i32::from(high == Relation::Above),
        }
    }

    /// Whether the magnitude that is written so far lies in the interval.
    #[inline]
    pub fn contains(&self, mantissa: &Mantissa) -> bool {
        if mantissa.is_zero() {
            return self.low.value.is_zero() && !self.low.after;
        }
        let points = self.points(mantissa);
        (points.first_sure..=points.last).contains(&mantissa.point)
    }
}
