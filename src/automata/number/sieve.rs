//! A *sieve*: the rules that remove values between the bounds.
//!
//! They are the *step* of `multipleOf`, and the *holes*: banned steps, excluded values and "not an
//! integer". Readers parse fractions as `f64`, so a fraction that rounds to an excluded value is
//! removed too.
//!
//! A sieve must tell whether a cell holds a value that it keeps. It has three ways, the cheapest
//! first:
//!
//! | Way | When it applies |
//! | --- | --- |
//! | [`Sieve::cell_has_multiple`] takes one remainder in a `u64` | There is a small step, and no hole |
//! | [`Sieve::dense_width`] knows without looking | The cell is wider than any run of removed values |
//! | [`Sieve::first`] tries the candidates in turn, as big integers | Otherwise. The cell is then narrow, so it has few |
//!
//! # Example
//!
//! Take the multiples of 7 below 100. The cell `[10, 20)` of `1` is wider than 7, so it holds one.
//! The cell `[15, 16)` of `15` starts 1 past a multiple, so the next is 6 further on, outside the
//! cell.

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::Zero;

use super::Decimal;
use super::decimal::{remainder, ten_to};
use super::interval::Cut;
use super::prefix::Mantissa;

/// Decimals of at most this many digits round to distinct normal `f64` values.
const FLOAT_DIGITS: i32 = 15;
/// Above this power of ten, an `f64` has its full precision.
const NORMAL_POINT: i32 = -300;

/// Rules on the magnitudes of one sign.
#[derive(Clone, Debug, Default)]
pub(super) struct Sieve {
    pub step: Option<Decimal>,
    pub banned_steps: Vec<Decimal>,
    /// Sorted.
    pub excluded: Vec<Decimal>,
    /// What a value must not round to. Sorted.
    pub excluded_floats: Vec<f64>,
    /// Whether a value must not round to an integer. Never set together with `step`, whose
    /// multiples may do so for too long to search.
    pub bans_integer_floats: bool,
}

enum Verdict {
    Kept,
    Dropped,
    /// Dropped, and so is every other value that rounds to this `f64`.
    DroppedFloat(f64),
}

impl Sieve {
    pub fn is_open(&self) -> bool {
        self.step.is_none() && !self.has_holes()
    }

    /// Whether there is any rule but the step.
    pub fn has_holes(&self) -> bool {
        !self.banned_steps.is_empty() || !self.excluded.is_empty()
    }

    /// Whether any rule is about the `f64` that a value rounds to.
    pub fn rounds(&self) -> bool {
        self.bans_integer_floats || !self.excluded_floats.is_empty()
    }

    pub fn keeps(&self, value: &Decimal) -> bool {
        self.is_on_step(value) && matches!(self.judge(value), Verdict::Kept)
    }

    pub fn is_on_step(&self, value: &Decimal) -> bool {
        self.step.as_ref().is_none_or(|step| value.is_multiple_of(step))
    }

    pub fn is_on_banned_step(&self, value: &Decimal) -> bool {
        self.banned_steps.iter().any(|step| value.is_multiple_of(step))
    }

    fn judge(&self, value: &Decimal) -> Verdict {
        if self.rounds() {
            let float = value.to_f64();
            let excluded = self.excluded_floats.binary_search_by(|other| other.total_cmp(&float));
            if excluded.is_ok() || (self.bans_integer_floats && float.fract() == 0.0) {
                return Verdict::DroppedFloat(float);
            }
        }
        let dropped = self.is_on_banned_step(value) || self.excluded.binary_search(value).is_ok();
        if dropped { Verdict::Dropped } else { Verdict::Kept }
    }

    /// A number of digits `d` such that among any `10^d` candidates in a row, one is kept. Of any
    /// `2^n` consecutive integers, one is a multiple of none of `n` steps (Kanold's bound), and
    /// each excluded value can break such a run once.
    fn slack(&self) -> i32 {
        if !self.has_holes() {
            return 0;
        }
        let pieces =
            if self.rounds() { 2 * (self.excluded.len() + 3) } else { self.excluded.len() + 1 };
        let bits = pieces.next_power_of_two().ilog2() as usize + self.banned_steps.len();
        bits.div_ceil(3) as i32
    }

    /// The highest point for which [`Sieve::dense_width`] holds.
    pub fn last_dense_point(&self) -> i32 {
        if self.bans_integer_floats { FLOAT_DIGITS - self.slack() } else { i32::MAX }
    }

    /// An exponent `w` such that every cell of width `10^w` below `10^point` holds a kept value
    /// with at most `decimals` decimals.
    pub fn dense_width(&self, point: i32, decimals: i32) -> i32 {
        let step_width = |step: &Decimal| step.point() - i32::from(step.digits() == b"1");
        let spacing = self.step.as_ref().map_or(-decimals, step_width);
        let rounding =
            if self.rounds() { (point - FLOAT_DIGITS).max(NORMAL_POINT) } else { spacing };
        spacing.max(rounding) + self.slack()
    }

    /// Whether the cell of `mantissa` with its point at `point` holds a multiple of the step.
    /// `None` if the sieve has holes or no step, or if the answer needs big integers.
    pub fn cell_has_multiple(&self, mantissa: &Mantissa, point: i32) -> Option<bool> {
        let step = self.step.as_ref().filter(|_| !self.has_holes())?;
        let modulus = step.small_coefficient()?;
        let places = (point - step.exponent()).max(0) as usize;
        let free = places.saturating_sub(mantissa.digit_count() as usize);
        if free >= step.digits().len() {
            return Some(true);
        }
        let on_grid = mantissa.digits().skip(places).all(|digit| digit == b'0');
        let padded = mantissa.digits().chain(std::iter::repeat(b'0')).take(places);
        let excess = remainder(padded, modulus);
        Some(on_grid && (excess == 0 || modulus - excess < 10u64.pow(free as u32)))
    }

    /// The distance between multiples of both `unit` and the step, in units of `10^-decimals`.
    pub fn stride(&self, unit: BigUint, decimals: i32) -> BigUint {
        let Some(step) = &self.step else { return unit };
        let step = step.to_units(decimals);
        // The usual unit divides the step, and a binary gcd would take a pass for each bit to see that.
        if step.is_multiple_of(&unit) { step } else { unit.lcm(&step) }
    }

    /// The least kept value in `from..end` that needs at most `written` decimals. All three are in
    /// units of `10^-decimals`.
    pub fn first(
        &self,
        from: &BigUint,
        end: &BigUint,
        written: i32,
        decimals: i32,
    ) -> Option<BigUint> {
        let stride = self.stride(ten_to(decimals - written), decimals);
        if self.banned_steps.iter().any(|step| (&stride % step.to_units(decimals)).is_zero()) {
            return None;
        }
        let mut units = from.next_multiple_of(&stride);
        while units < *end {
            if !self.has_holes() {
                return Some(units);
            }
            units = match self.judge(&Decimal::from_units(&units, decimals)) {
                Verdict::Kept => return Some(units),
                Verdict::Dropped => units + &stride,
                Verdict::DroppedFloat(float) => {
                    Cut::after_float(float).next_unit(decimals).next_multiple_of(&stride)
                }
            };
        }
        None
    }
}
