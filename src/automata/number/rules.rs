//! What a schema asks of a number, and how that becomes intervals and sieves.

use num_integer::Integer;

use super::Decimal;
use super::decimal::MAX_DIGITS;
use super::grid::Grid;
use super::interval::{Cut, Interval};
use super::sieve::Sieve;
use crate::error::{Error, ErrorKind, Result};

/// The longest run of digits on either side of the point, unless a rule needs more.
pub(super) const DIGIT_RUN: i32 = 40;
/// Decimals allowed past a rule's own: enough to tell any two `f64` values apart.
const SPARE_DECIMALS: i32 = 17;
/// The furthest from the point that a digit of a step may lie.
const MAX_STEP_PLACES: i32 = 400;
/// The most steps that a number may be required to miss.
const MAX_BANNED_STEPS: usize = 256;

/// Whether a number must be an integer, or must not be one.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) enum NumberKind {
    #[default]
    Any,
    /// An integer, written with no fraction and no exponent.
    Integer,
    /// A value that is not an integer.
    Fraction,
}

/// Conditions on a number, all of which must hold.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct NumberRules {
    pub kind: NumberKind,
    /// Each with whether it is exclusive.
    pub minimum: Vec<(Decimal, bool)>,
    /// Each with whether it is exclusive.
    pub maximum: Vec<(Decimal, bool)>,
    pub multiple_of: Vec<Decimal>,
    pub not_multiple_of: Vec<Decimal>,
    pub excluded: Vec<Decimal>,
}

/// The allowed numbers of one sign, as magnitudes. Zero has both signs.
#[derive(Clone, Debug)]
pub(super) struct HalfLine {
    /// Those written as digits alone.
    pub integers: Option<Grid>,
    /// Those written with a fraction and no exponent.
    pub fractions: Option<Grid>,
    /// Where a number with an exponent must lie, both with it and without it.
    pub range: Option<Interval>,
}

impl NumberRules {
    /// The positive side and the negative one.
    pub(super) fn sides(&self) -> Result<[HalfLine; 2]> {
        let step = self.step()?;
        let (mut whole_digits, mut decimals) = (DIGIT_RUN, DIGIT_RUN);
        let bounds = self.minimum.iter().chain(&self.maximum).map(|(bound, _)| bound);
        for value in bounds.chain(&step).chain(&self.not_multiple_of) {
            if value.point() <= f64::MAX_10_EXP + 1 {
                whole_digits = whole_digits.max(value.point() + 1);
            }
            if SPARE_DECIMALS - value.exponent() <= MAX_DIGITS as i32 {
                decimals = decimals.max(SPARE_DECIMALS - value.exponent());
            }
        }
        let longest = Cut::before(Decimal::from_digits(b"1", whole_digits + 1));
        let grid = |interval: &Interval, decimals, sieve: Sieve| {
            let interval =
                Interval::new(interval.low.clone(), (&interval.high).min(&longest).clone())?;
            Grid::new(interval, decimals, (!sieve.is_open()).then(|| Box::new(sieve)))
        };
        Ok([false, true].map(|negative| {
            let mut side = HalfLine { integers: None, fractions: None, range: None };
            let Some(exact) = self.interval(negative) else { return side };
            if self.kind != NumberKind::Fraction {
                side.integers = grid(&exact, 0, self.integer_sieve(negative, step.as_ref()));
            }
            if self.kind != NumberKind::Integer {
                let sieve = self.float_sieve(negative, step.as_ref());
                side.range = self.rounded_interval(negative, exact, &sieve);
                side.fractions =
                    side.range.as_ref().and_then(|interval| grid(interval, decimals, sieve));
            }
            side
        }))
    }

    /// The least common multiple of `multiple_of`.
    fn step(&self) -> Result<Option<Decimal>> {
        if self.not_multiple_of.len() > MAX_BANNED_STEPS {
            let cause =
                format!("a number must miss more than {MAX_BANNED_STEPS} multipleOf values");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        self.not_multiple_of.iter().try_for_each(check_step)?;
        let mut common: Option<Decimal> = None;
        for step in &self.multiple_of {
            check_step(step)?;
            let next = common.map_or_else(|| step.clone(), |common| common_multiple(&common, step));
            check_step(&next)?;
            common = Some(next);
        }
        Ok(common)
    }

    /// The lower and the upper bounds on the magnitudes of one sign. For negative numbers,
    /// `minimum` and `maximum` swap roles.
    fn bounds(&self, negative: bool) -> [impl Iterator<Item = (Decimal, bool)>; 2] {
        let (low, high) = (&self.minimum, &self.maximum);
        (if negative { [high, low] } else { [low, high] }).map(move |bounds| {
            bounds.iter().map(move |(bound, exclusive)| (signed(bound, negative), *exclusive))
        })
    }

    fn interval(&self, negative: bool) -> Option<Interval> {
        let [lows, highs] = self.bounds(negative);
        let largest_float = Cut::after(Decimal::from_digits(b"17976931348623157", 309));
        // An integer is never written as `-0`, which typed readers take for a float.
        let zero = Cut { after: negative && self.kind == NumberKind::Integer, ..Cut::default() };
        Interval::new(
            lows.map(|(value, after)| Cut { value, after }).fold(zero, Cut::max),
            highs.map(|(value, open)| Cut { value, after: !open }).fold(largest_float, Cut::min),
        )
    }

    /// The part of `interval` that still keeps the rules after rounding to `f64`. Rounding keeps
    /// order, so only exclusive bounds can be broken by it.
    fn rounded_interval(
        &self,
        negative: bool,
        interval: Interval,
        sieve: &Sieve,
    ) -> Option<Interval> {
        let [lows, highs] = self.bounds(negative).map(|bounds| {
            let floats =
                bounds.filter(|(_, exclusive)| *exclusive).map(|(bound, _)| bound.to_f64());
            floats.filter(|float| float.is_finite() && *float >= 0.0)
        });
        let bans_zero = sieve.bans_integer_floats || sieve.excluded_floats.first() == Some(&0.0);
        let Interval { mut low, mut high } = interval;
        if let Some(float) = lows.chain(bans_zero.then_some(0.0)).reduce(f64::max) {
            low = low.max(Cut::after_float(float));
        }
        // From here up every `f64` is an integer.
        let only_integers = sieve.bans_integer_floats.then_some((1u64 << 52) as f64);
        if let Some(float) = highs.chain(only_integers).reduce(f64::min) {
            high = high.min(Cut::after_float(-float).mirrored());
        }
        Interval::new(low, high)
    }

    fn integer_sieve(&self, negative: bool, step: Option<&Decimal>) -> Sieve {
        let one = || Decimal::from_digits(b"1", 1);
        let among_integers = |step| common_multiple(step, &one());
        Sieve {
            step: step.map(among_integers).filter(|step| *step != one()),
            banned_steps: self.not_multiple_of.iter().map(among_integers).collect(),
            excluded: self.excluded_magnitudes(negative, Decimal::is_integer),
            ..Sieve::default()
        }
    }

    fn float_sieve(&self, negative: bool, step: Option<&Decimal>) -> Sieve {
        let is_fraction = self.kind == NumberKind::Fraction;
        let one = is_fraction.then(|| Decimal::from_digits(b"1", 1));
        let excluded = self.excluded_magnitudes(negative, |_| true);
        Sieve {
            step: step.cloned(),
            banned_steps: self.not_multiple_of.iter().cloned().chain(one).collect(),
            excluded_floats: excluded.iter().map(Decimal::to_f64).collect(),
            excluded,
            bans_integer_floats: is_fraction && step.is_none(),
        }
    }

    fn excluded_magnitudes(&self, negative: bool, matters: fn(&Decimal) -> bool) -> Vec<Decimal> {
        let values = self.excluded.iter().map(|value| signed(value, negative));
        let mut values: Vec<_> =
            values.filter(|value| !value.is_negative() && matters(value)).collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}

fn signed(value: &Decimal, negative: bool) -> Decimal {
    if negative { -value.clone() } else { value.clone() }
}

fn check_step(step: &Decimal) -> Result<()> {
    if !step.is_positive() {
        return Err(Error::new(ErrorKind::Invalid, format!("multipleOf {step} is not above zero")));
    }
    if step.point().max(-step.exponent()) > MAX_STEP_PLACES {
        let cause = format!("multipleOf has a digit over {MAX_STEP_PLACES} places from the point");
        return Err(Error::new(ErrorKind::Limit, cause));
    }
    Ok(())
}

fn common_multiple(a: &Decimal, b: &Decimal) -> Decimal {
    if a.is_multiple_of(b) {
        return a.clone();
    }
    if b.is_multiple_of(a) {
        return b.clone();
    }
    let decimals = -a.exponent().min(b.exponent());
    Decimal::from_units(&a.to_units(decimals).lcm(&b.to_units(decimals)), decimals)
}
