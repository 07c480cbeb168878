//! Random members of a set of numbers.

use num_bigint::BigUint;
use num_integer::Integer;
use smallvec::SmallVec;

use super::Decimal;
use super::decimal::ten_to;
use super::grid::Grid;
use super::interval::Cut;
use super::rules::DIGIT_RUN;
use super::set::NumberSet;
use crate::support::chooser::Chooser;

/// Every reader of `f64` values gets a number with this many significant digits right.
const SAFE_DIGITS: i32 = 15;
/// The magnitudes at which machine types end.
#[rustfmt::skip]
const INTEGER_EDGES: &[&str] = &[
    "0", "1", "127", "128", "255", "256", "32767", "32768", "65535", "65536", // up to 16 bits
    "2147483647", "2147483648", "4294967295", "4294967296", // 32 bits
    "9007199254740993", "9223372036854775807", // past the integers of `f64`, and `i64::MAX`
];
const FRACTION_EDGES: &[&str] =
    &["0.0", "0.1", "0.5", "1.0", "1e3", "1E+2", "2.5e-7", "1e-300", "1e308", "3.4028235e38"];

impl NumberSet {
    /// Whether it has bounds or steps of its own.
    pub(crate) fn is_constrained(&self) -> bool {
        let is_free = |grid: &Grid| {
            grid.sieve.is_none() && !grid.is_bounded() && grid.interval.low.point() <= 1
        };
        let mut sides = self.sides.iter();
        sides.any(|side| side.all_grids().next().is_none() || !side.all_grids().all(is_free))
    }

    /// The spelling of a random member. Bounds and the ends of machine types come often.
    pub(crate) fn random(&self, rng: &mut Chooser) -> Option<String> {
        let mut weighted = SmallVec::<[_; 4]>::new();
        for (is_negative, side) in [false, true].into_iter().zip(&self.sides) {
            for grid in side.all_grids() {
                // A negative grid that ends at zero has only `-0`, which should be rare.
                let if_negative = if grid.interval.high.value.is_zero() { 1 } else { 12 };
                weighted.push((if is_negative { if_negative } else { 24 }, (is_negative, grid)));
            }
        }
        let (is_negative, grid) = rng.weighted(&weighted)?;
        let sign = if is_negative { "-" } else { "" };
        let allowed = |magnitude: &str| {
            Some([sign, magnitude].concat()).filter(|text| self.allows(text.as_bytes()))
        };
        let spelled = |units: BigUint| allowed(&grid.spell(&units));
        let edges = if grid.decimals == 0 { INTEGER_EDGES } else { FRACTION_EDGES };
        let wanted = match rng.below(8) {
            0 => None,
            1 | 2 if grid.is_bounded() => spelled(grid.greatest()),
            // Validators divide in floating point, which fails for a large multiple.
            3 if grid.sieve.is_none() => allowed(rng.pick(edges)?),
            _ => grid.inside(rng).and_then(spelled),
        };
        let text = wanted.or_else(|| spelled(grid.least()))?;
        let whole = text.strip_suffix(".0").filter(|whole| self.allows(whole.as_bytes()));
        Some(whole.filter(|_| !rng.one_in(4)).unwrap_or(&text).into())
    }
}

impl Grid {
    /// Whether its upper end is a bound from the schema, and not just our own limit on digits.
    fn is_bounded(&self) -> bool {
        let Cut { value: high, after } = &self.interval.high;
        if self.sieve.as_ref().is_some_and(|sieve| sieve.bans_integer_floats) {
            return high.point() <= SAFE_DIGITS;
        }
        let is_full = high.digits().starts_with(b"99999999") || (high.digits() == b"1" && !after);
        high.point() < DIGIT_RUN || !is_full
    }

    /// How many decimals to write for a member next to `bound`. An exclusive bound has been moved
    /// to where rounding to `f64` changes, and has more digits than readers agree on, so those are
    /// not used.
    fn decimals_near(&self, bound: &Decimal) -> i32 {
        let is_exact = bound.digits().len() as i32 <= SAFE_DIGITS + 2;
        let own = if is_exact { -bound.exponent() } else { 0 };
        own.max(SAFE_DIGITS - bound.point()).max(1).min(self.decimals)
    }

    fn least(&self) -> BigUint {
        let ((low, end), written) = (self.ends(), self.decimals_near(&self.interval.low.value));
        self.sieve().first(&low, &end, written, self.decimals).unwrap_or(low)
    }

    /// The greatest member, unless the sieve has a hole there.
    fn greatest(&self) -> BigUint {
        let unit = ten_to(self.decimals - self.decimals_near(&self.interval.high.value));
        let stride = self.sieve().stride(unit, self.decimals);
        (self.ends().1 - 1u8).prev_multiple_of(&stride)
    }

    /// A member with few digits, which is more often near zero than far from it.
    fn inside(&self, rng: &mut Chooser) -> Option<BigUint> {
        let (low, end) = self.ends();
        let width = &end - &low;
        let narrowness = self.decimals - (width.bits() * 3 / 10) as i32;
        let for_step = self.sieve().step.as_ref().map_or(0, |step| -step.exponent());
        let written = narrowness.max(0) + 1 + rng.below(3) as i32;
        let written = written.max(for_step).min(self.decimals);
        let stride = self.sieve().stride(ten_to(self.decimals - written), self.decimals);
        let reach = rng.one_of([10, 100, 100, 1000, 10_000, 1 << 20, 1 << 30]);
        let from = low + stride * rng.below(reach) % width;
        self.sieve().first(&from, &end, written, self.decimals)
    }

    fn spell(&self, units: &BigUint) -> String {
        let value = Decimal::from_units(units, self.decimals);
        let needs_point = self.decimals > 0 && value.is_integer();
        format!("{value}{}", if needs_point { ".0" } else { "" })
    }
}
