//! llguidance's terminals that are written as JSON: `%regex` and `%int_ranges`.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::automata::regular::{DEAD, Language};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;

/// A text whose runs of neighbouring chunks `%regex` matches.
#[derive(Deserialize)]
pub(super) enum Substring {
    #[serde(rename = "substring_chunks")]
    Chunks(Vec<String>),
    #[serde(rename = "substring_words")]
    Words(String),
    #[serde(rename = "substring_chars")]
    Chars(String),
}

impl Substring {
    /// A word is a run of letters, digits and `_`, of whitespace, or of other characters.
    pub fn chunks(&self) -> Vec<&str> {
        let text = match self {
            Substring::Chunks(chunks) => return chunks.iter().map(String::as_str).collect(),
            Substring::Chars(text) => return text.split_inclusive(|_| true).collect(),
            Substring::Words(text) => text,
        };
        let kind = |c: char| (c.is_whitespace(), c.is_alphanumeric() || c == '_');
        let (mut rest, mut words) = (text.as_str(), Vec::new());
        while let Some(first) = rest.chars().next() {
            let word;
            (word, rest) =
                rest.split_at(rest.find(|c| kind(c) != kind(first)).unwrap_or(rest.len()));
            words.push(word);
        }
        words
    }
}

/// Ranges of integers that ascend and do not overlap, such as `3-5,8-8`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct IntRanges {
    #[serde(default)]
    min: u32,
    max: u32,
    /// Each number is padded with zeros to this many digits, unless this is 0.
    #[serde(default)]
    width: u8,
    separator: Option<String>,
    #[serde(default)]
    min_ranges: u32,
    max_ranges: Option<u32>,
}

/// A state of the automaton.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
struct Position {
    /// The ranges before this one, as far as their number matters.
    ranges: u32,
    /// The characters of a separator that are still to come.
    separator_left: usize,
    is_upper_end: bool,
    /// The least value of this number.
    least: u64,
    value: u64,
    digits: u32,
}

impl IntRanges {
    pub fn language(&self, limits: &Limits) -> Result<Language> {
        let separator = Vec::from_iter(self.separator.as_deref().unwrap_or(",").chars());
        self.check(&separator).map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
        let mut chars = Vec::from_iter(('0'..='9').chain(['-']).chain(separator.iter().copied()));
        chars.sort_unstable();
        chars.dedup();
        let start = Position { least: self.min.into(), ..Position::default() };
        // The start is not among `ids`, since only there may the text be empty.
        let (mut states, mut ids) = (vec![start], FxHashMap::default());
        let (mut rows, mut accepting) = (Vec::new(), Vec::new());
        while let Some(&at) = states.get(accepting.len()) {
            if states.len() > limits.automaton_states {
                let subject = "`%int_ranges` has too many numbers and ranges";
                return Err(Error::past_limit(
                    "automaton_states",
                    limits.automaton_states,
                    subject,
                ));
            }
            work::spend(chars.len())?;
            let is_whole =
                at.is_upper_end && self.ends_number(at) && at.ranges + 1 >= self.min_ranges;
            accepting.push(is_whole || (accepting.is_empty() && self.min_ranges == 0));
            for &c in &chars {
                rows.push(match self.step(at, c, &separator).map(|next| ids.entry(next)) {
                    None => DEAD,
                    Some(Entry::Occupied(known)) => *known.get(),
                    Some(Entry::Vacant(new)) => {
                        states.push(*new.key());
                        *new.insert(states.len() as u32 - 1)
                    }
                });
            }
            rows.push(DEAD);
        }
        Language::from_rows(&chars, &rows, accepting, limits)
    }

    fn check(&self, separator: &[char]) -> Result<(), &'static str> {
        if self.min > self.max || self.max_ranges.is_some_and(|most| most < self.min_ranges) {
            Err("a minimum is above its maximum")
        } else if self.width > 10 || (1..digits(self.max.into())).contains(&self.width.into()) {
            Err("`width` must have room for `max`, and be at most 10")
        } else if separator.is_empty() || separator.iter().any(|&c| c.is_ascii_digit() || c == '-')
        {
            Err("`separator` cannot be empty, or have a digit or a `-`")
        } else {
            Ok(())
        }
    }

    fn ends_number(&self, at: Position) -> bool {
        at.digits >= self.width.max(1).into() && at.value >= at.least
    }

    fn step(&self, at: Position, c: char, separator: &[char]) -> Option<Position> {
        if at.separator_left > 0 {
            let next = Position { separator_left: at.separator_left - 1, ..at };
            return (c == separator[separator.len() - at.separator_left]).then_some(next);
        } else if let Some(digit) = c.to_digit(10) {
            return self.after_digit(at, digit.into());
        } else if !self.ends_number(at) {
            return None;
        }
        let next = Position { ranges: at.ranges, least: at.value, ..Position::default() };
        if !at.is_upper_end {
            return (c == '-').then_some(Position { is_upper_end: true, ..next });
        }
        let ranges = (at.ranges + 1).min(self.max_ranges.unwrap_or(self.min_ranges));
        let next =
            Position { ranges, separator_left: separator.len() - 1, least: at.value + 1, ..next };
        (c == separator[0]).then_some(next)
    }

    fn after_digit(&self, at: Position, digit: u64) -> Option<Position> {
        let (value, read, width) = (at.value * 10 + digit, at.digits + 1, u32::from(self.width));
        let has_room = if width == 0 { at.digits == 0 || at.value > 0 } else { read <= width };
        let is_past = value * 10u64.pow(width.saturating_sub(read)) > self.max.into();
        if !has_room || is_past || self.max_ranges.is_some_and(|most| at.ranges >= most) {
            return None;
        }
        // Once the digits part from those of the least value, only the number's length matters.
        let length = digits(at.least).max(width);
        let least =
            match length.checked_sub(read).map(|rest| value.cmp(&(at.least / 10u64.pow(rest)))) {
                _ if value >= at.least => 0,
                Some(std::cmp::Ordering::Equal) => at.least,
                Some(std::cmp::Ordering::Less) if width > 0 => return None,
                Some(std::cmp::Ordering::Less) => 10u64.pow(length),
                _ if width > 0 => 0,
                _ => 10u64.pow(length - 1),
            };
        Some(Position { least, value, digits: read, ..at })
    }
}

fn digits(number: u64) -> u32 {
    number.checked_ilog10().unwrap_or(0) + 1
}
