//! An exact decimal number of any size.

use std::cmp::Ordering;
use std::fmt;
use std::iter::repeat_n;

use num_bigint::BigUint;
use num_traits::Zero;
use smallvec::SmallVec;

use crate::error::{Error, ErrorKind, Result};

/// The most significant digits a number may have. An `f64` written out in full has at most 767.
pub(super) const MAX_DIGITS: usize = 1_000;
/// The furthest that the decimal point may lie from the first significant digit.
const MAX_POINT: i64 = 100_000_000;

/// An exact decimal number. Equal values have equal representations.
#[derive(Default, Eq, Hash, PartialEq)]
pub(crate) struct Decimal {
    /// ASCII digits, neither the first nor the last of them `0`. Empty for zero.
    digits: SmallVec<[u8; 24]>,
    /// The magnitude is `0.digits` times ten to this power.
    point: i32,
    negative: bool,
}

impl Decimal {
    /// Reads a number in JSON's syntax.
    pub(crate) fn parse(text: &str) -> Result<Decimal> {
        let invalid = || Error::new(ErrorKind::Invalid, "this is not a JSON number");
        let is_digits = |run: &str| !run.is_empty() && run.bytes().all(|b| b.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let leading_zero = whole.len() > 1 && whole.starts_with('0');
        if leading_zero || ![whole, fraction, exponent_digits].into_iter().all(is_digits) {
            return Err(invalid());
        }
        let shift = exponent_digits
            .bytes()
            .fold(0, |shift: i64, digit| (shift * 10 + i64::from(digit - b'0')).min(1 << 48));
        let shift = if exponent.starts_with('-') { -shift } else { shift };

        let all = || whole.bytes().chain(fraction.bytes());
        let Some(leading) = all().position(|digit| digit != b'0') else {
            return Ok(Decimal::default());
        };
        let trailing = all().rev().take_while(|&digit| digit == b'0').count();
        let significant = whole.len() + fraction.len() - leading - trailing;
        if significant > MAX_DIGITS {
            let cause = format!("a number has more than {MAX_DIGITS} significant digits");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        let point = whole.len() as i64 - leading as i64 + shift;
        if point.abs() > MAX_POINT {
            let cause = format!("a number has an exponent beyond {MAX_POINT}");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(Decimal {
            digits: all().skip(leading).take(significant).collect(),
            point: point as i32,
            negative: unsigned.len() < text.len(),
        })
    }

    /// The number `0.digits * 10^point`, from any ASCII digits.
    pub(super) fn from_digits(digits: &[u8], point: i32) -> Decimal {
        let Some(first) = digits.iter().position(|&digit| digit != b'0') else {
            return Decimal::default();
        };
        let last = digits.iter().rposition(|&digit| digit != b'0').unwrap_or(first);
        let digits = SmallVec::from_slice(&digits[first..=last]);
        Decimal { digits, point: point - first as i32, negative: false }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.negative
    }

    /// Whether it is above zero.
    pub(crate) fn is_positive(&self) -> bool {
        !self.negative && !self.is_zero()
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.exponent() >= 0
    }

    pub(super) fn digits(&self) -> &[u8] {
        &self.digits
    }

    /// The magnitude is `0.digits` times ten to this power.
    pub(super) fn point(&self) -> i32 {
        self.point
    }

    /// The magnitude in units of `10^-decimals`, rounded down.
    pub(super) fn to_units(&self, decimals: i32) -> BigUint {
        let places = (self.point + decimals).max(0) as usize;
        let kept = &self.digits[..places.min(self.digits.len())];
        BigUint::parse_bytes(kept, 10).unwrap_or_default() * ten_to((places - kept.len()) as i32)
    }

    /// The number `units * 10^-decimals`.
    pub(super) fn from_units(units: &BigUint, decimals: i32) -> Decimal {
        let digits = units.to_string();
        Decimal::from_digits(digits.as_bytes(), digits.len() as i32 - decimals)
    }

    /// The power of ten that the last significant digit counts.
    pub(super) fn exponent(&self) -> i32 {
        self.point - self.digits.len() as i32
    }

    /// The significant digits as an integer.
    fn coefficient(&self) -> BigUint {
        self.to_units(-self.exponent())
    }

    /// The significant digits as an integer, if that is small enough for [`remainder`].
    pub(super) fn small_coefficient(&self) -> Option<u64> {
        (self.digits.len() <= 18).then(|| {
            self.digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
        })
    }

    /// The value of a non-negative integer, saturating at `u64::MAX`.
    pub(crate) fn to_count(&self) -> Option<u64> {
        if !self.is_integer() || self.negative {
            return None;
        }
        let mut digits = self.digits.iter().chain(repeat_n(&b'0', self.exponent() as usize));
        let count = digits.try_fold(0u64, |value, digit| {
            value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))
        });
        Some(count.unwrap_or(u64::MAX))
    }

    /// Whether it is `step` times an integer.
    pub(crate) fn is_multiple_of(&self, step: &Decimal) -> bool {
        if self.is_zero() {
            return true;
        }
        if step.is_zero() || self.exponent() < step.exponent() {
            return false;
        }
        // More zeros add only factors of 2 and 5. A step has fewer than four of either for each of
        // its digits, so zeros past that many change nothing.
        let zeros = (self.exponent() - step.exponent()).min(4 * step.digits.len() as i32);
        match step.small_coefficient() {
            Some(modulus) => {
                let digits = self.digits.iter().copied().chain(repeat_n(b'0', zeros as usize));
                remainder(digits, modulus) == 0
            }
            None => (self.coefficient() * ten_to(zeros) % step.coefficient()).is_zero(),
        }
    }

    /// The nearest `f64`, which may be infinite.
    pub(crate) fn to_f64(&self) -> f64 {
        self.scientific("", 1).parse().unwrap_or(f64::NAN)
    }

    /// What a reader takes it for: an integer for itself, and any other number for the nearest
    /// `f64`.
    pub(crate) fn rounded(&self) -> Decimal {
        let survives = self.digits.len() <= f64::DIGITS as usize && self.point > f64::MIN_10_EXP;
        if survives || self.is_integer() {
            return self.clone();
        }
        Decimal::parse(&format!("{:e}", self.to_f64())).unwrap_or_else(|_| self.clone())
    }

    /// How `serde_json`, Python's `json.dumps` and `JSON.stringify` write this number. The plain
    /// form comes first. An integer below 1e21 has no other.
    pub(crate) fn spellings(&self) -> Vec<String> {
        let mut spellings = vec![self.to_string()];
        let exponent = self.point - 1;
        // Writers use an exponent only for an `f64`, with the fewest digits that identify it.
        let is_float = || Decimal::parse(&format!("{:e}", self.to_f64())).is_ok_and(|f| f == *self);
        if !(-4..21).contains(&exponent) && is_float() {
            spellings.push(self.scientific("+", 2));
            if exponent != -5 {
                spellings.push(self.scientific("+", 1));
                spellings.push(self.scientific("", 1));
            }
            spellings.dedup();
        }
        spellings
    }

    fn digit_text(&self) -> &str {
        if self.is_zero() { "0" } else { str::from_utf8(&self.digits).unwrap_or_default() }
    }

    fn sign(&self) -> &'static str {
        if self.negative { "-" } else { "" }
    }

    /// One digit before the point, and an exponent of at least `width` digits.
    fn scientific(&self, plus: &str, width: usize) -> String {
        let (first, rest) = self.digit_text().split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        let exponent_sign = if self.point < 1 { "-" } else { plus };
        let exponent = (self.point - 1).abs();
        format!("{}{first}{point}{rest}e{exponent_sign}{exponent:0width$}", self.sign())
    }

    fn cmp_magnitude(&self, other: &Decimal) -> Ordering {
        let ours = (!self.is_zero(), self.point, &self.digits[..]);
        ours.cmp(&(!other.is_zero(), other.point, &other.digits[..]))
    }
}

/// Ten to a power that is not negative.
pub(super) fn ten_to(power: i32) -> BigUint {
    let power = power.unsigned_abs();
    10u128.checked_pow(power).map_or_else(|| BigUint::from(10u8).pow(power), BigUint::from)
}

/// The remainder of the integer with these ASCII digits, for a modulus of at most 18 digits.
pub(super) fn remainder(digits: impl Iterator<Item = u8>, modulus: u64) -> u64 {
    let reduce = |value: u64| if value < 10u64.pow(18) { value } else { value % modulus };
    digits.fold(0, |value, digit| reduce(value * 10 + u64::from(digit - b'0'))) % modulus
}

impl Clone for Decimal {
    /// `SmallVec` would clone its bytes one by one.
    fn clone(&self) -> Decimal {
        Decimal { digits: SmallVec::from_slice(&self.digits), ..*self }
    }
}

impl std::ops::Neg for Decimal {
    type Output = Decimal;

    fn neg(mut self) -> Decimal {
        self.negative = self.is_positive();
        self
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.cmp_magnitude(other),
            (true, true) => other.cmp_magnitude(self),
            (mine, theirs) => theirs.cmp(&mine),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Into<i128>> From<T> for Decimal {
    fn from(value: T) -> Decimal {
        let value: i128 = value.into();
        let (mut buffer, mut start, mut rest) = ([0; 39], 39, value.unsigned_abs());
        while rest > 0 {
            start -= 1;
            buffer[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        Decimal { negative: value < 0, ..Decimal::from_digits(&buffer[start..], 39 - start as i32) }
    }
}

/// Writes a JSON number: in plain digits, unless those would be over a thousand.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, digits) = (self.sign(), self.digit_text());
        let places = self.point.unsigned_abs() as usize;
        if places > MAX_DIGITS {
            f.write_str(&self.scientific("+", 1))
        } else if self.is_integer() {
            write!(f, "{sign}{digits:0<places$}")
        } else if self.point > 0 {
            write!(f, "{sign}{}.{}", &digits[..places], &digits[places..])
        } else {
            write!(f, "{sign}0.{:0<places$}{digits}", "")
        }
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        Decimal::parse(text).unwrap()
    }

    #[test]
    fn equal_values_are_equal() {
        for (a, b) in [("1", "1.0"), ("1", "10e-1"), ("-0", "0e99999999999"), ("0.05", "5E-2")] {
            assert_eq!(number(a), number(b));
        }
        assert_eq!(number("-1200"), Decimal::from(-1200i64));
        assert_eq!(Decimal::from(i128::MIN).to_string(), i128::MIN.to_string());
    }

    #[test]
    fn orders_by_value() {
        let rising = ["-1e999999", "-10", "-9.5", "-0.01", "0", "1e-9", "0.1", "0.11", "2", "10"];
        assert!(rising.map(number).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn refuses_bad_syntax_and_absurd_sizes() {
        for text in ["", "-", "01", "1.", ".5", "1e", "1e+", "+1", "1.2.3", "1e1e1", " 1", "NaN"] {
            assert_eq!(Decimal::parse(text).unwrap_err().kind(), ErrorKind::Invalid, "{text}");
        }
        for text in ["1e99999999999999999999", &"7".repeat(5_000)] {
            assert_eq!(Decimal::parse(text).unwrap_err().kind(), ErrorKind::Limit);
        }
    }

    #[test]
    fn counts_and_multiples() {
        let counts = ["0", "2.0", "1e30", "-1", "0.5"].map(|text| number(text).to_count());
        assert_eq!(counts, [Some(0), Some(2), Some(u64::MAX), None, None]);
        for (value, step, expected) in [
            ("0.0075", "0.0001", true),
            ("0.00751", "0.0001", false),
            ("-4.5", "1.5", true),
            ("1e999999", "1024", true),
            ("1e308", "0.123456789", false),
            ("0", "7", true),
        ] {
            assert_eq!(number(value).is_multiple_of(&number(step)), expected, "{value} {step}");
        }
    }

    #[test]
    fn spells_as_the_usual_writers_do() {
        assert_eq!(number("-0.0").spellings(), ["0"]);
        assert_eq!(number("-12.50").spellings(), ["-12.5"]);
        assert_eq!(number("1e3").spellings(), ["1000"]);
        assert_eq!(number("1e-5").spellings(), ["0.00001", "1e-05"]);
        assert_eq!(number("2.5e-7").spellings(), ["0.00000025", "2.5e-07", "2.5e-7"]);
        assert_eq!(number("1e21").spellings(), ["1000000000000000000000", "1e+21", "1e21"]);
        assert_eq!(number("1e999999").spellings(), ["1e+999999"]);
    }
}
