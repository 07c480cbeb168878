//! The shortest way to finish a number.

use super::Decimal;
use super::grid::Grid;
use super::prefix::{EXPONENT_DIGITS, Mantissa, split};
use super::set::{NumberSet, first_where};
use crate::support::work;

/// The work of one look for a member among the numbers that begin alike, which takes long division.
const CELL_WORK: usize = 32;

impl Decimal {
    /// An upper bound on the bytes of its spelling without an exponent.
    pub(crate) fn plain_bytes(&self) -> usize {
        let zeros = if self.is_zero() { 0 } else { self.point().unsigned_abs() as usize };
        self.digits().len() + zeros + "-0.".len()
    }
}

impl NumberSet {
    /// A member with a short spelling.
    pub(crate) fn example(&self) -> Decimal {
        let mut text = Vec::new();
        self.shortest_completion(b"", &mut text);
        Decimal::parse(&String::from_utf8_lossy(&text)).unwrap_or_default()
    }

    /// Appends to `out` the fewest bytes that complete `text`, an allowed prefix or empty, without
    /// starting an exponent.
    pub(crate) fn shortest_completion(&self, text: &[u8], out: &mut Vec<u8>) {
        let Some((mantissa, exponent)) = split(text) else { return };
        if self.allows(text) {
            return;
        }
        let mut whole = text.to_vec();
        let deepest = if exponent.is_some() { 1 + EXPONENT_DIGITS } else { 1 };
        if !(1..=deepest).any(|depth| self.extend(&mut whole, depth)) {
            let minus = split(b"-").filter(|_| text.is_empty()).map(|(minus, _)| minus);
            let spellings = [mantissa].into_iter().chain(minus).flat_map(|start| {
                self.side(&start).grids(&start).filter_map(move |grid| shortest(grid, &start))
            });
            whole = spellings.min_by_key(String::len).map_or(whole, String::into_bytes);
        }
        out.extend(whole.iter().skip(text.len()));
    }

    /// An upper bound on the bytes that [`shortest_completion`](Self::shortest_completion) appends.
    pub(crate) fn most_bytes(&self) -> usize {
        let starts = [&b""[..], b"-"].into_iter().filter_map(split).map(|(start, _)| start);
        let digits = |grid: &Grid| {
            let (low, high) = (&grid.interval.low, &grid.interval.high);
            let most = high.point().max(1) + grid.decimals;
            // Without a sieve, any digits will do once they have passed the lower bound.
            let zeros = low.point().max(1).saturating_sub(high.point().min(0));
            let to_pass = zeros.saturating_add(low.value.digits().len() as i32 + 1);
            if grid.sieve.is_some() { most } else { most.min(to_pass) }
        };
        let longest = |start: Mantissa| self.side(&start).grids(&start).map(digits).max();
        starts.filter_map(longest).max().unwrap_or(0) as usize
            + "-.e-".len()
            + EXPONENT_DIGITS as usize
    }

    /// Whether `text` is a member, and so is every allowed prefix that has only more digits. Those make
    /// no magnitude smaller, and a prefix that is allowed has not passed the upper bound.
    pub(crate) fn stays_member(&self, text: &[u8]) -> bool {
        let Some((mantissa, None)) = split(text) else { return false };
        self.allows(text) && self.side(&mantissa).all_grids().all(|grid| grid.sieve.is_none())
    }

    /// Completes `text` with `depth` more digits or signs, if that can be done.
    fn extend(&self, text: &mut Vec<u8>, depth: u32) -> bool {
        if depth == 0 {
            return self.allows(text);
        }
        b"0123456789-".iter().any(|&byte| {
            work::charge(CELL_WORK);
            text.push(byte);
            let done = self.allows_prefix(text) && self.extend(text, depth - 1);
            if !done {
                text.pop();
            }
            done
        })
    }
}

/// The shortest spelling of a member of `grid` that starts with `mantissa`.
fn shortest(grid: &Grid, mantissa: &Mantissa) -> Option<String> {
    let sign = if mantissa.negative { "-" } else { "" };
    let fewest = mantissa.decimals.max(1).min(grid.decimals);
    let mut best: Option<String> = None;
    for point in grid.open_points(mantissa) {
        let least_bytes = sign.len() as i32 + point + fewest;
        if best.as_ref().is_some_and(|best| best.len() as i32 <= least_bytes) {
            break;
        }
        let first = |written| {
            work::charge(CELL_WORK);
            grid.first_in_cell(mantissa, point, written)
        };
        let found = first(fewest).map(|units| (units, fewest)).or_else(|| {
            first(grid.decimals)?;
            let written = first_where(fewest..=grid.decimals, |written| first(written).is_some());
            Some((first(written)?, written))
        });
        let Some((units, written)) = found else { continue };
        let digits = format!("{units:0>width$}", width = grid.decimals as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - grid.decimals as usize);
        let dot = if written > 0 { "." } else { "" };
        let spelling = format!("{sign}{whole}{dot}{}", &fraction[..written as usize]);
        if best.as_ref().is_none_or(|best| spelling.len() < best.len()) {
            best = Some(spelling);
        }
    }
    best
}
