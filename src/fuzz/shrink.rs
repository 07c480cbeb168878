//! From a text to the shorter ones that are worth trying, largest cut first.
//!
//! The cuts come from the text's words and brackets, and from its derivation if it has one. Those
//! that make a valid text invalid are passed over. After a success the search goes on among the cuts
//! of the new text, from the same size and place. It ends after a whole round without a success, so
//! no single cut is then left.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::editor::Editor;
use super::words::Words;

/// Any run of up to this many units can be cut. A member of JSON and its comma are four, and the
/// sign, the point and the exponent of a number add to that.
const MOST_UNITS: usize = 11;
/// The most brackets inside a pair that can take its place.
const MOST_HOISTED: usize = 16;
/// What can stand for a longer value.
const SMALL_VALUES: [&str; 4] = ["0", "\"\"", "[]", "{}"];

/// A way to shorten a text: `range` gives way to a piece of itself, or to other bytes.
#[derive(Clone, PartialEq)]
pub(super) struct Splice {
    range: Range<usize>,
    kept: Range<usize>,
    written: Box<[u8]>,
}

impl Splice {
    pub fn cut(range: Range<usize>) -> Self {
        Splice::hoist(range, 0..0)
    }

    pub fn hoist(range: Range<usize>, kept: Range<usize>) -> Self {
        Splice { range, kept, written: Box::default() }
    }

    pub fn replace(range: Range<usize>, written: &[u8]) -> Self {
        Splice { range, kept: 0..0, written: written.into() }
    }

    fn saving(&self) -> usize {
        self.range.len().saturating_sub(self.kept.len() + self.written.len())
    }

    fn order(&self) -> (Reverse<usize>, usize) {
        (Reverse(self.saving()), self.range.start)
    }

    fn applied_to(&self, text: &[u8]) -> Vec<u8> {
        let (before, after) = (&text[..self.range.start], &text[self.range.end..]);
        [before, &text[self.kept.clone()], &self.written, after].concat()
    }
}

/// The cuts that need no grammar.
fn plain_reductions(text: &[u8]) -> Vec<Splice> {
    let (mut words, mut out) = (Words::default(), Vec::new());
    words.read(text);
    for token in 0..words.count() {
        out.extend((1..=MOST_UNITS).map(|units| Splice::cut(words.units(token, units))));
        let unit = words.units(token, 1);
        let unit = unit.start..unit.start + text[unit].trim_ascii_end().len();
        out.extend(SMALL_VALUES.map(|value| Splice::replace(unit.clone(), value.as_bytes())));
        let (first, last) = (token + 1, words.after(token) - 1);
        if first <= last {
            out.push(Splice::hoist(unit.clone(), words.start(first)..words.start(last)));
            let is_alike = |&inner: &usize| text[words.start(inner)] == text[unit.start];
            let alike = (first..last).filter(is_alike).take(MOST_HOISTED);
            out.extend(alike.map(|inner| Splice::hoist(unit.clone(), words.units(inner, 1))));
            // Long lists lose their second half, then a quarter, and so on.
            let units = std::iter::successors(Some(first), |&at| Some(words.after(at)));
            let units: Vec<_> = units.take_while(|&at| at < last).collect();
            for count in (2..usize::BITS).map(|bit| 1 << bit).take_while(|&it| it < units.len()) {
                out.push(Splice::cut(words.start(units[units.len() - count])..words.start(last)));
            }
        }
    }
    // Every run that could be a character or an escape, and ever larger blocks.
    for length in [1, 2, 3, 4, 6, 12] {
        out.extend((length..=text.len()).map(|end| Splice::cut(end - length..end)));
    }
    for length in (3..usize::BITS).map(|bit| 1 << bit).take_while(|&it| it < text.len()) {
        let starts = (0..text.len()).step_by(length / 2);
        out.extend(starts.map(|start| Splice::cut(start..text.len().min(start + length))));
    }
    out
}

pub(super) struct Shrinker {
    /// The shortest text that has been accepted.
    pub text: Vec<u8>,
    /// An invalid text may become any other.
    stays_valid: bool,
    splices: Vec<Splice>,
    next: usize,
    has_round_succeeded: bool,
    /// The hashes of the texts that have been offered.
    offered: FxHashSet<u64>,
}

impl Shrinker {
    pub fn new(text: &[u8], editor: &mut Editor) -> Self {
        let mut shrinker = Shrinker {
            text: text.into(),
            stays_valid: editor.writer.accepts(text),
            splices: Vec::new(),
            next: 0,
            has_round_succeeded: false,
            offered: FxHashSet::default(),
        };
        shrinker.list_splices(editor);
        shrinker
    }

    pub fn stays_valid(&self) -> bool {
        self.stays_valid
    }

    fn list_splices(&mut self, editor: &mut Editor) {
        self.splices = plain_reductions(&self.text);
        editor.reductions(&self.text, &mut self.splices);
        self.splices.retain(|splice| splice.saving() > 0);
        self.splices.sort_by_key(Splice::order);
        self.splices.dedup();
    }

    /// The next text to try, which has not been offered before.
    pub fn offer(&mut self, editor: &mut Editor) -> Option<Vec<u8>> {
        loop {
            if self.next == self.splices.len() && std::mem::take(&mut self.has_round_succeeded) {
                self.next = 0;
            }
            let shorter = self.splices.get(self.next)?.applied_to(&self.text);
            self.next += 1;
            if !self.stays_valid || editor.writer.accepts(&shorter) {
                let mut hasher = DefaultHasher::new();
                hasher.write(&shorter);
                if self.offered.insert(hasher.finish()) {
                    return Some(shorter);
                }
            }
        }
    }

    /// Goes on from the text that was last offered.
    pub fn accept(&mut self, offered: Vec<u8>, editor: &mut Editor) {
        let order = self.splices[self.next - 1].order();
        (self.text, self.has_round_succeeded) = (offered, true);
        self.list_splices(editor);
        self.next = self.splices.partition_point(|splice| splice.order() < order);
    }
}
