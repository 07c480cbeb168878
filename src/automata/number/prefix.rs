//! Splits a prefix of a JSON number into its parts, without allocating.
//!
//! `-0.0120` is negative, has the digits `120` and 4 decimals, and has its point at -1, because its
//! magnitude is `0.120` times ten to the -1. Trailing zeros are kept, since they narrow what the
//! prefix can become.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Decimal;
use super::decimal::MAX_DIGITS;

/// The most digits in an exponent. Three reach every `f64`.
pub(super) const EXPONENT_DIGITS: u32 = 3;
pub(super) const MAX_EXPONENT: i32 = 10i32.pow(EXPONENT_DIGITS) - 1;

/// What a prefix ends with.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Phase {
    /// Nothing, or a minus sign.
    Start,
    Whole,
    Point,
    Fraction,
}

/// The part of a prefix before any `e`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mantissa<'a> {
    pub negative: bool,
    pub phase: Phase,
    /// The digits from the first that is not zero, in two pieces because of the point.
    head: &'a [u8],
    tail: &'a [u8],
    /// The magnitude so far is `0.digits` times ten to this power.
    pub point: i32,
    /// How many digits follow the point.
    pub decimals: i32,
}

/// The part of a prefix from its `e` on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exponent {
    /// Whether it is negative; unknown right after the `e`.
    pub negative: Option<bool>,
    pub magnitude: i32,
    pub digits: u32,
}

/// Splits `text`, if a JSON number can begin with it.
#[inline]
pub(super) fn split(text: &[u8]) -> Option<(Mantissa<'_>, Option<Exponent>)> {
    if text.len() > 2 * MAX_DIGITS {
        return None;
    }
    let negative = text.first() == Some(&b'-');
    let (whole, rest) = split_digits(&text[usize::from(negative)..]);
    let (phase, fraction, rest) = match (whole, rest) {
        ([], []) => (Phase::Start, rest, rest),
        ([] | [b'0', _, ..], _) => return None,
        (_, [b'.']) => (Phase::Point, &[][..], &[][..]),
        (_, [b'.', rest @ ..]) => match split_digits(rest) {
            ([], _) => return None,
            (fraction, rest) => (Phase::Fraction, fraction, rest),
        },
        _ => (Phase::Whole, &[][..], rest),
    };
    let (head, tail, point) = if whole == b"0" {
        let zeros = fraction.iter().take_while(|&&digit| digit == b'0').count();
        (&fraction[zeros..], &[][..], -(zeros as i32))
    } else {
        (whole, fraction, whole.len() as i32)
    };
    let mantissa = Mantissa { negative, phase, head, tail, point, decimals: fraction.len() as i32 };
    match rest {
        [] => Some((mantissa, None)),
        [b'e' | b'E', rest @ ..] => Some((mantissa, Some(Exponent::read(rest)?))),
        _ => None,
    }
}

#[inline]
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

impl Mantissa<'_> {
    /// Whether it has no digit but zeros so far.
    pub fn is_zero(&self) -> bool {
        self.head.is_empty()
    }

    /// Whether more digits can come before the point.
    pub fn can_grow(&self) -> bool {
        self.phase == Phase::Start || (self.phase == Phase::Whole && !self.is_zero())
    }

    pub fn digits(&self) -> impl Iterator<Item = u8> {
        self.head.iter().chain(self.tail).copied()
    }

    pub fn digit_count(&self) -> i32 {
        (self.head.len() + self.tail.len()) as i32
    }

    /// The magnitude of these digits with the point at `point`.
    pub fn value_at(&self, point: i32) -> Decimal {
        Decimal::from_digits(&self.digits().collect::<SmallVec<[u8; 96]>>(), point)
    }
}

impl Exponent {
    fn read(text: &[u8]) -> Option<Exponent> {
        let (negative, text) = match text {
            [] => (None, text),
            [sign @ (b'+' | b'-'), rest @ ..] => (Some(*sign == b'-'), rest),
            _ => (Some(false), text),
        };
        let (digits, []) = split_digits(text) else { return None };
        (digits.len() <= EXPONENT_DIGITS as usize).then(|| Exponent {
            negative,
            magnitude: digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0')),
            digits: digits.len() as u32,
        })
    }

    /// How many more digits it can take.
    pub fn room(&self) -> u32 {
        EXPONENT_DIGITS - self.digits
    }

    /// The values it can have after exactly `more` digits.
    pub fn after_digits(&self, more: u32) -> RangeInclusive<i32> {
        let scale = 10i32.pow(more);
        let (least, most) = (self.magnitude * scale, (self.magnitude + 1) * scale - 1);
        if self.negative == Some(true) { -most..=-least } else { least..=most }
    }
}
