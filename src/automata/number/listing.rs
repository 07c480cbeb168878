//! Lists the numbers that a prefix can become, for a search for one that is not taken yet.
//!
//! The list has the shortest spellings first, and every value that can be reached without starting
//! an exponent, as far as a reader tells values apart. A value may come more than once, as `1` and
//! `1.0` do, but not in all of its spellings: a prefix that can no longer change its value counts
//! once. For the multiples of `0.5` from 0 to 1, the list is `0`, `1`, `-0`, `0.0`, `0.5`, `1.0`
//! and `-0.0`.

use super::prefix::{Phase, split};
use super::set::NumberSet;
use crate::support::work;

/// The bytes that extend a prefix, in the order of the list.
const BYTES: &[u8] = b"0123456789.-";
/// Later digits make no difference to an `f64`.
const SIGNIFICANT_DIGITS: i32 = 18;

/// This many digits make more numbers than an output holds.
pub(crate) const PLENTY_OF_DIGITS: u32 = 10;

impl NumberSet {
    /// The spelling that comes after `last` in the list of an allowed `prefix`, or else the first.
    pub(crate) fn next_spelling(&self, prefix: &[u8], mut last: Option<&[u8]>) -> Option<Vec<u8>> {
        let mut length = last.map_or_else(|| self.completed(prefix).len(), <[u8]>::len);
        let mut text = prefix.to_vec();
        loop {
            let mut longer = None;
            if self.find(&mut text, length, last, &mut longer) {
                return Some(text);
            }
            length = if last.take().is_some() { length + 1 } else { longer? };
        }
    }

    /// Extends `text` to the first spelling of `length` bytes, after `last` if that is given.
    /// `longer` becomes a lower bound on the length of the longer spellings, if there may be any.
    fn find(
        &self,
        text: &mut Vec<u8>,
        length: usize,
        last: Option<&[u8]>,
        longer: &mut Option<usize>,
    ) -> bool {
        work::charge(2);
        let mut note = |length: usize| *longer = Some(length.min(longer.unwrap_or(length)));
        let is_settled = self.is_settled(text);
        if last.is_none() && (is_settled || text.len() + 1 < length) {
            let whole = self.completed(text);
            if whole.len() > length {
                note(whole.len());
                return false;
            }
            if is_settled && whole.len() == length {
                *text = whole;
                return true;
            }
        }
        if is_settled {
            return false;
        }
        if text.len() == length {
            note(length + 1);
            return last.is_none() && self.allows(text);
        }
        let resumed = last.map(|last| last[text.len()]);
        BYTES.iter().skip_while(|&&byte| resumed.is_some_and(|first| first != byte)).any(|&byte| {
            text.push(byte);
            let last = last.filter(|_| resumed == Some(byte));
            let found = self.allows_prefix(text) && self.find(text, length, last, longer);
            if !found {
                text.pop();
            }
            found
        })
    }

    /// A spelling that starts with an allowed `prefix`, and has about as many digits as tell values
    /// apart.
    pub(crate) fn long_spelling(&self, prefix: &[u8]) -> Vec<u8> {
        let mut text = prefix.to_vec();
        while text.len() < prefix.len() + PLENTY_OF_DIGITS as usize && !self.is_settled(&text) {
            let goes_on = |&byte: &u8| self.allows_prefix(&[&text[..], &[byte]].concat());
            let Some(byte) = (*b"70.").into_iter().find(goes_on) else { break };
            text.push(byte);
        }
        self.completed(&text)
    }

    /// Whether it certainly has more values than an output could use up.
    pub(crate) fn is_plentiful(&self) -> bool {
        let shortest = self.completed(b"");
        let after_point = [&shortest[..], b".5"].concat();
        [&b"7"[..], b"-7", &shortest, &after_point].into_iter().any(|prefix| {
            self.allows_prefix(prefix) && self.telling_digits(prefix) >= PLENTY_OF_DIGITS
        })
    }

    fn completed(&self, prefix: &[u8]) -> Vec<u8> {
        let mut whole = prefix.to_vec();
        self.shortest_completion(prefix, &mut whole);
        whole
    }

    /// Whether more digits can only spell the same value in another way.
    fn is_settled(&self, text: &[u8]) -> bool {
        let Some((mantissa, exponent)) = split(text) else { return true };
        if exponent.is_some() {
            return mantissa.is_zero();
        }
        let sieve = self.side(&mantissa).fractions.as_ref().and_then(|grid| grid.sieve.as_ref());
        let step = sieve.and_then(|sieve| sieve.step.as_ref());
        mantissa.phase == Phase::Fraction
            && (mantissa.digit_count() >= SIGNIFICANT_DIGITS
                || step.is_some_and(|step| mantissa.decimals >= -step.exponent()))
    }

    /// How many arbitrary digits can follow an allowed prefix, so that different digits give
    /// different values.
    pub(crate) fn telling_digits(&self, text: &[u8]) -> u32 {
        let Some((mantissa, None)) = split(text) else { return 0 };
        let sure = self.digit_run(text).0;
        if self.side(&mantissa).fractions.is_none() {
            return sure;
        }
        let is_tiny = mantissa.decimals + sure as i32 > -f64::MIN_10_EXP;
        if is_tiny {
            0
        } else {
            sure.min(f64::DIGITS.saturating_sub(mantissa.digit_count() as u32))
        }
    }
}
