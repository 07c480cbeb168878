//! Random members of a set of numbers.

use num_bigint::BigUint;
use num_integer::Integer;
use smallvec::SmallVec;

use super::Decimal;
use super::decimal::ten_to;
use super::grid::Grid;
use super::rules::DIGIT_RUN;
use super::set::NumberSet;
use super::span::Cut;
use crate::dice::Dice;

/// Every reader of `f64` values gets a number with this many significant digits right.
const SAFE_DIGITS: i32 = 15;
/// The magnitudes at which machine types end.
const INTEGER_EDGES: &[&str] = &[
    "0",
    "1",
    "127",
    "128",
    "255",
    "256",
    "32767",
    "32768",
    "65535",
    "65536",
    "2147483647",
    "2147483648",
    "4294967295",
    "4294967296",
    "9007199254740993",
    "9223372036854775807",
];
const FRACTION_EDGES: &[&str] =
    &["0.0", "0.1", "0.5", "1.0", "1e3", "1E+2", "2.5e-7", "1e-300", "1e308", "3.4028235e38"];

impl NumberSet {
    /// Whether it has bounds or steps of its own.
    pub(crate) fn is_constrained(&self) -> bool {
        let mut grids = self.grids().peekable();
        let has_both_signs = grids.peek().is_some_and(|first| !first.0)
            && self.grids().any(|(is_negative, _)| is_negative);
        let is_free =
            |grid: &Grid| grid.sieve.is_none() && !grid.is_bounded() && grid.span.low.point() <= 1;
        !has_both_signs || !grids.all(|(_, grid)| is_free(grid))
    }

    /// Each grid, and whether its members are negative.
    fn grids(&self) -> impl Iterator<Item = (bool, &Grid)> {
        [false, true]
            .into_iter()
            .zip(&self.sides)
            .flat_map(|(is_negative, side)| side.all_grids().map(move |grid| (is_negative, grid)))
    }

    /// The spelling of a random member. Bounds and the ends of machine types come often.
    pub(crate) fn random(&self, dice: &mut Dice) -> Option<String> {
        let weighted = self.grids().map(|(is_negative, grid)| {
            let weight = match (is_negative, grid.span.high.value.is_zero()) {
                (true, true) => 1,
                (true, false) => 12,
                (false, _) => 24,
            };
            (weight, (is_negative, grid))
        });
        let (is_negative, grid) = dice.weighted(&weighted.collect::<SmallVec<[_; 4]>>())?;
        let sign = if is_negative { "-" } else { "" };
        let allowed = |magnitude: &str| {
            Some([sign, magnitude].concat()).filter(|text| self.allows(text.as_bytes()))
        };
        let spelled = |units: BigUint| allowed(&grid.spell(&units));
        let wanted = match dice.below(8) {
            0 => None,
            1 | 2 if grid.is_bounded() => spelled(grid.greatest()),
            // Validators divide in floating point, which fails for a large multiple.
            3 if grid.sieve.is_none() => allowed(dice.pick(if grid.decimals == 0 {
                INTEGER_EDGES
            } else {
                FRACTION_EDGES
            })?),
            _ => grid.inside(dice).and_then(spelled),
        };
        let text = wanted.or_else(|| spelled(grid.least()))?;
        let whole = text.strip_suffix(".0").filter(|whole| self.allows(whole.as_bytes()));
        Some(whole.filter(|_| !dice.one_in(4)).unwrap_or(&text).into())
    }
}

impl Grid {
    /// Whether it ends at a bound of the schema's, and not only where our spellings do.
    fn is_bounded(&self) -> bool {
        let Cut { value: high, after } = &self.span.high;
        if self.sieve.as_ref().is_some_and(|sieve| sieve.bans_integer_floats) {
            return high.point() <= SAFE_DIGITS;
        }
        let is_full = high.digits().starts_with(b"99999999") || (high.digits() == b"1" && !after);
        high.point() < DIGIT_RUN || !is_full
    }

    /// The decimals to write next to `bound`. An exclusive bound ends where rounding to `f64` does,
    /// with more digits than readers agree on.
    fn decimals_near(&self, bound: &Decimal) -> i32 {
        let is_exact = bound.digits().len() as i32 <= SAFE_DIGITS + 2;
        let own = if is_exact { -bound.exponent() } else { 0 };
        own.max(SAFE_DIGITS - bound.point()).max(1).min(self.decimals)
    }

    fn least(&self) -> BigUint {
        let ((low, end), written) = (self.ends(), self.decimals_near(&self.span.low.value));
        self.with_sieve(|sieve| sieve.first(&low, &end, written, self.decimals)).unwrap_or(low)
    }

    /// The greatest member, unless the sieve has a hole there.
    fn greatest(&self) -> BigUint {
        let unit = ten_to(self.decimals - self.decimals_near(&self.span.high.value));
        let stride = self.with_sieve(|sieve| sieve.stride(unit, self.decimals));
        (self.ends().1 - 1u8).prev_multiple_of(&stride)
    }

    /// A member with few digits, which is more often near zero than far from it.
    fn inside(&self, dice: &mut Dice) -> Option<BigUint> {
        let (low, end) = self.ends();
        let width = &end - &low;
        let narrowness = self.decimals - (width.bits() * 3 / 10) as i32;
        self.with_sieve(|sieve| {
            let for_step = sieve.step.as_ref().map_or(0, |step| -step.exponent());
            let written = narrowness.max(0) + 1 + dice.below(3) as i32;
            let written = written.max(for_step).min(self.decimals);
            let stride = sieve.stride(ten_to(self.decimals - written), self.decimals);
            let reach = dice.one_of([10, 100, 100, 1000, 10_000, 1 << 20, 1 << 30]);
            let from = low + stride * dice.below(reach) % width;
            sieve.first(&from, &end, written, self.decimals)
        })
    }

    fn spell(&self, units: &BigUint) -> String {
        let value = Decimal::from_units(units, self.decimals);
        let needs_point = self.decimals > 0 && value.is_integer();
        format!("{value}{}", if needs_point { ".0" } else { "" })
    }
}
