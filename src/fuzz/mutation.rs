//! From a text to a nearby valid one: cut it, write something else, and rejoin what followed.
//!
//! This is for texts that have no outline. The text is read once, and the recogniser says for each offset how well
//! it can be cut there, and how many brackets are open. An edit keeps the text up to a cut and
//! writes new parts. It then tries the *rests* of the original, which are its suffixes from later
//! cuts inside the same brackets, until one makes the text complete.
//!
//! # Invariants
//!
//! - Everything goes through the [`Writer`], so a rest that does not fit is refused, and the result
//!   is valid.
//! - The work is linear in the text: there are at most [`ATTEMPTS`] edits, and each stops looking
//!   for a rest after about [`READINGS`] passes.
//!
//! # Example
//!
//! To replace an item of `[1,22,3]`, an edit keeps `[1,` and writes `7`. The rest `,3]` fits after
//! that, which gives `[1,7,3]`. Under `uniqueItems`, a new `3` would make that rest fail, and the
//! next one, `]`, would give `[1,3]`.

use super::writer::{Writer, shared_start};
use crate::engine::proposal::{CutKind, CutPoint};
use crate::support::chooser::Chooser;

const ATTEMPTS: usize = 24;
/// The most rests that are tried after each new part.
const REJOIN_PLACES: usize = 32;
/// An attempt may read the text about this many times in its search for a rest that fits.
const READINGS: usize = 8;
/// A change aims to add between this and [`LARGE_CHANGE`] bytes. It may always drop this many.
const SMALL_CHANGE: usize = 24;
const LARGE_CHANGE: usize = 512;

/// A text that was given, with what is known of the beginning that is valid.
pub(super) struct Original<'t> {
    text: &'t [u8],
    /// The cut point at each offset, up to the first byte that is refused.
    cut_points: Vec<CutPoint>,
    /// The offsets that lie between two parts.
    joints: Vec<usize>,
    is_valid: bool,
}

#[derive(Clone, Copy)]
enum Edit {
    /// One character is added, replaced or dropped.
    Tweak,
    Replace,
    Insert,
    Delete,
    /// A part is copied from the donor, which is the second text of a crossover or else the text
    /// itself.
    Copy,
}

impl<'t> Original<'t> {
    /// Leaves `writer` at the end of what is valid.
    pub fn read(text: &'t [u8], writer: &mut Writer) -> Self {
        writer.text.clear();
        let mut cut_points = Vec::with_capacity(text.len().min(writer.room()) + 1);
        cut_points.push(CutPoint { cut_kind: CutKind::BetweenParts, ..writer.cut_point() });
        cut_points.extend(
            text.iter().map_while(|&byte| writer.push(&[byte]).then(|| writer.cut_point())),
        );
        let is_valid = cut_points.len() > text.len() && writer.is_complete();
        // That a number or a word has ended shows only in the byte after it.
        for at in 0..cut_points.len() {
            let is_last =
                cut_points.get(at + 1).is_none_or(|next| next.cut_kind == CutKind::BetweenParts);
            if cut_points[at].cut_kind == CutKind::InsideValue && is_last {
                cut_points[at].cut_kind = CutKind::BetweenParts;
            }
        }
        let joints = (0..cut_points.len())
            .filter(|&at| cut_points[at].cut_kind == CutKind::BetweenParts)
            .collect();
        Original { text, cut_points, joints, is_valid }
    }

    /// The length of the beginning that is valid.
    pub fn valid_bytes(&self) -> usize {
        self.cut_points.len() - 1
    }

    /// The last offset up to `at` where the text can be cut.
    fn cut_before(&self, at: usize, cut_kind: CutKind) -> usize {
        self.cut_points[..=at]
            .iter()
            .rposition(|cut_point| cut_point.cut_kind >= cut_kind)
            .unwrap_or(0)
    }

    /// The offsets, from `from` on, of the rests that could follow a text at `level`: those inside
    /// the same brackets, and any past the valid beginning.
    fn rests(&self, from: usize, level: u32, cut_kind: CutKind) -> impl Iterator<Item = usize> {
        let known =
            (from..self.cut_points.len()).take_while(move |&at| self.cut_points[at].level >= level);
        let known = known.filter(move |&at| {
            self.cut_points[at].level == level && self.cut_points[at].cut_kind >= cut_kind
        });
        known.chain(from.max(self.cut_points.len())..=self.text.len()).take(REJOIN_PLACES)
    }

    /// Of a few random joints, the one whose level and preceding bytes are most like those of
    /// `before`. A part that follows it is likely to fit after `before` too.
    fn similar_joint(&self, before: &[u8], level: u32, rng: &mut Chooser) -> Option<usize> {
        let similarity = |&at: &usize| {
            let pairs = self.text[..at].iter().rev().zip(before.iter().rev());
            (self.cut_points[at].level == level, pairs.take(8).take_while(|(a, b)| a == b).count())
        };
        let tried = 1 + rng.size(4, 64);
        (0..tried).filter_map(|_| rng.pick(&self.joints)).max_by_key(similarity)
    }
}

/// Leaves `writer` with a valid text. It differs from `text` unless no other was found.
pub(super) fn mutate(writer: &mut Writer, text: &[u8], donor: Option<&Original>) -> Option<()> {
    let original = Original::read(text, writer);
    if !original.is_valid {
        return repair(writer, &original);
    }
    let rng = &mut writer.proposal.rng;
    let tolerance = rng.size(SMALL_CHANGE, text.len()).max(SMALL_CHANGE);
    for attempt in 0..ATTEMPTS {
        let rng = &mut writer.proposal.rng;
        let edit = match rng.below(10) {
            _ if donor.is_some() && attempt < ATTEMPTS / 2 => Edit::Copy,
            0 | 1 => Edit::Tweak,
            2..6 => Edit::Replace,
            6 | 7 => Edit::Insert,
            8 => Edit::Delete,
            _ => Edit::Copy,
        };
        let cut = match matches!(edit, Edit::Tweak) || rng.one_in(5) {
            true => original.cut_before(rng.below(text.len() + 1), CutKind::InsideValue),
            false => rng.pick(&original.joints)?,
        };
        let takes_any_change = attempt >= ATTEMPTS / 2;
        let mut change = Change { takes_any_change, ..Change::begin(writer, &original, cut) };
        let is_done = change.make(writer, edit, donor.unwrap_or(&original)) && writer.text != text;
        let kept = shared_start(&writer.text, text) + shared_end(&writer.text, text);
        if is_done && (kept + tolerance >= text.len() || takes_any_change) {
            return Some(());
        }
    }
    Change::begin(writer, &original, text.len());
    writer.finish()
}

/// Keeps the valid beginning of a text, and its end too if a small change bridges the fault.
fn repair(writer: &mut Writer, original: &Original) -> Option<()> {
    let fault = original.valid_bytes();
    let cut = original.cut_before(fault, CutKind::InsideValue);
    let has_rest = fault > 0 && fault < original.text.len();
    if has_rest && Change::begin(writer, original, cut).rejoin(writer, fault + 1) {
        return Some(());
    }
    let mut change =
        Change::begin(writer, original, original.cut_before(cut, CutKind::BetweenParts));
    let due = writer.text.len() + writer.proposal.rng.size(SMALL_CHANGE, LARGE_CHANGE);
    writer.proposal.aim(due);
    let has_rejoined = writer.grow(|writer| has_rest && change.rejoin(writer, fault));
    if has_rejoined { Some(()) } else { writer.finish() }
}

fn shared_end(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// One attempt, which keeps the original up to `cut`.
struct Change<'o> {
    original: &'o Original<'o>,
    cut: usize,
    /// The value of `Writer::steps` at which the search for a rest gives up.
    last_step: usize,
    /// Earlier attempts have failed, so any change will do.
    takes_any_change: bool,
}

impl<'o> Change<'o> {
    fn begin(writer: &mut Writer, original: &'o Original, cut: usize) -> Self {
        writer.seek(&original.text[..cut]);
        let last_step = writer.steps + READINGS * (original.text.len() + LARGE_CHANGE);
        Change { original, cut: writer.text.len(), last_step, takes_any_change: false }
    }

    fn make(&mut self, writer: &mut Writer, edit: Edit, donor: &Original) -> bool {
        let further = writer.proposal.rng.streak(4);
        match edit {
            Edit::Tweak => {
                let (adds, drops) = writer.proposal.rng.one_of([(true, 1), (true, 0), (false, 1)]);
                let rests =
                    self.original.rests(self.cut, writer.cut_point().level, CutKind::InsideValue);
                let rest = rests.take(2).nth(drops).map(|at| &self.original.text[at..]);
                rest.is_some_and(|rest| (!adds || writer.push_any()) && writer.end_with(rest))
            }
            Edit::Delete => self.rejoin(writer, self.cut + 1 + further),
            Edit::Copy => {
                let keeps = writer.proposal.rng.one_in(2);
                self.copy(writer, donor, further).is_some()
                    && self.rejoin(writer, self.cut + usize::from(!keeps))
            }
            Edit::Replace => self.rewrite(writer, further, 0),
            Edit::Insert => self.rewrite(writer, further, 4),
        }
    }

    /// Writes new parts until a rest fits after one. No rest is tried after the first `further`
    /// parts. After the next `insertions` parts only the whole rest is tried, so that nothing is
    /// dropped.
    fn rewrite(&mut self, writer: &mut Writer, mut further: usize, mut insertions: usize) -> bool {
        let due = self.cut + writer.proposal.rng.size(SMALL_CHANGE, LARGE_CHANGE);
        writer.proposal.aim(due);
        writer.proposal.allows_undeclared_keys |= self.takes_any_change;
        let Original { text, cut_points, .. } = self.original;
        let has_rejoined = writer.grow(|writer| {
            if text[self.cut..].starts_with(&writer.text[self.cut..]) {
                self.cut = writer.text.len();
                return false;
            }
            if writer.cut_point().level > cut_points[self.cut].level {
                return false;
            }
            if further > 0 {
                further -= 1;
                return false;
            }
            if insertions > 0 {
                insertions -= 1;
                return writer.end_with(&text[self.cut..]);
            }
            self.rejoin(writer, (self.cut + 1).min(text.len()))
        });
        has_rejoined || writer.finish().is_some()
    }

    /// Appends one part of `donor`, and `further` more.
    fn copy(&mut self, writer: &mut Writer, donor: &Original, further: usize) -> Option<()> {
        let level = writer.cut_point().level;
        let start = donor.similar_joint(&writer.text, level, &mut writer.proposal.rng)?;
        let parts = further + writer.proposal.rng.below(3);
        let ends = donor.rests(start + 1, donor.cut_points[start].level, CutKind::BetweenParts);
        let end = ends.take(parts + 1).last()?;
        writer.push(&donor.text[start..end]).then_some(())
    }

    /// Ends the text with the longest rest that fits, from `from` on, unless that changes nothing.
    fn rejoin(&mut self, writer: &mut Writer, from: usize) -> bool {
        let Original { text, cut_points, .. } = self.original;
        let level = writer.cut_point().level;
        let cut_kind = cut_points[self.cut].cut_kind.max(CutKind::InsideValue);
        self.original.rests(from, level, cut_kind).any(|at| {
            writer.steps < self.last_step
                && writer.text != text[..at]
                && writer.end_with(&text[at..])
        })
    }
}
