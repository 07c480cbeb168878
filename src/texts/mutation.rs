//! From a text to a nearby valid one: cut it, write something else, and rejoin what followed.

use super::walk::Walk;
use crate::dice::Dice;
use crate::proposal::{Grain, Seam};

const ATTEMPTS: usize = 24;
/// The most places at which the rest of the text is tried after each new part.
const REJOIN_PLACES: usize = 32;
/// An attempt may read the text about this many times in its search for such a place.
const READINGS: usize = 8;
/// The range of the bytes that a change aims to add, and that it may drop.
const SMALL_CHANGE: usize = 24;
const LARGE_CHANGE: usize = 512;

/// A text that was given, with what is known of the beginning that is valid.
pub(super) struct Original<'t> {
    text: &'t [u8],
    /// For each offset up to the first byte that is refused.
    seams: Vec<Seam>,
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
    /// A part is taken from the donor.
    Copy,
}

impl<'t> Original<'t> {
    /// Leaves `walk` at the end of what is valid.
    pub fn read(text: &'t [u8], walk: &mut Walk) -> Self {
        walk.truncate(0);
        let mut seams = Vec::with_capacity(text.len().min(walk.room()) + 1);
        seams.push(Seam { grain: Grain::Joint, ..walk.trail.seam() });
        seams.extend(text.iter().map_while(|&byte| walk.push(&[byte]).then(|| walk.trail.seam())));
        let is_valid = seams.len() > text.len() && walk.trail.is_complete();
        // That a number or a word has ended shows only in the byte after it.
        for at in 0..seams.len() {
            let is_last = seams.get(at + 1).is_none_or(|next| next.grain == Grain::Joint);
            if seams[at].grain == Grain::Loose && is_last {
                seams[at].grain = Grain::Joint;
            }
        }
        let joints = (0..seams.len()).filter(|&at| seams[at].grain == Grain::Joint).collect();
        Original { text, seams, joints, is_valid }
    }

    /// The last offset up to `at` where the text can be cut.
    fn cut_before(&self, at: usize, grain: Grain) -> usize {
        self.seams[..=at].iter().rposition(|seam| seam.grain >= grain).unwrap_or(0)
    }

    /// The offsets from `from` on whose rest may follow a text at `level`: those in the same brackets.
    fn rests(&self, from: usize, level: u32, grain: Grain) -> impl Iterator<Item = usize> {
        let known = (from..self.seams.len()).take_while(move |&at| self.seams[at].level >= level);
        let known =
            known.filter(move |&at| self.seams[at].level == level && self.seams[at].grain >= grain);
        known.chain(from.max(self.seams.len())..=self.text.len()).take(REJOIN_PLACES)
    }

    /// A joint after some text like the end of `before`.
    fn joint_like(&self, before: &[u8], level: u32, dice: &mut Dice) -> Option<usize> {
        let likeness = |&at: &usize| {
            let pairs = self.text[..at].iter().rev().zip(before.iter().rev());
            (self.seams[at].level == level, pairs.take(8).take_while(|(a, b)| a == b).count())
        };
        let tried = 1 + dice.size(4, 64);
        (0..tried).filter_map(|_| dice.pick(&self.joints)).max_by_key(likeness)
    }
}

/// Leaves `walk` with a valid text. It differs from `text` unless no other was found.
pub(super) fn mutate(walk: &mut Walk, text: &[u8], donor: Option<&Original>) -> Option<()> {
    let original = Original::read(text, walk);
    if !original.is_valid {
        return repair(walk, &original);
    }
    let dice = &mut walk.proposal.dice;
    let tolerance = dice.size(SMALL_CHANGE, text.len()).max(SMALL_CHANGE);
    for attempt in 0..ATTEMPTS {
        let dice = &mut walk.proposal.dice;
        let edit = match dice.below(10) {
            _ if donor.is_some() && attempt < ATTEMPTS / 2 => Edit::Copy,
            0 | 1 => Edit::Tweak,
            2..6 => Edit::Replace,
            6 | 7 => Edit::Insert,
            8 => Edit::Delete,
            _ => Edit::Copy,
        };
        let cut = match matches!(edit, Edit::Tweak) || dice.one_in(5) {
            true => original.cut_before(dice.below(text.len() + 1), Grain::Loose),
            false => dice.pick(&original.joints)?,
        };
        let is_pressed = attempt >= ATTEMPTS / 2;
        let mut change = Change { is_pressed, ..Change::begin(walk, &original, cut) };
        let is_done = change.make(walk, edit, donor.unwrap_or(&original)) && walk.text != text;
        let kept = shared_start(&walk.text, text) + shared_end(&walk.text, text);
        if is_done && (kept + tolerance >= text.len() || is_pressed) {
            return Some(());
        }
    }
    Change::begin(walk, &original, text.len());
    walk.finish()
}

/// Keeps the valid beginning of a text, and its end too if a small change bridges the fault.
fn repair(walk: &mut Walk, original: &Original) -> Option<()> {
    let fault = original.seams.len() - 1;
    let cut = original.cut_before(fault, Grain::Loose);
    let has_rest = fault > 0 && fault < original.text.len();
    if has_rest && Change::begin(walk, original, cut).rejoin(walk, fault + 1) {
        return Some(());
    }
    let mut change = Change::begin(walk, original, original.cut_before(cut, Grain::Joint));
    let due = walk.text.len() + walk.proposal.dice.size(SMALL_CHANGE, LARGE_CHANGE);
    walk.proposal.aim(due);
    if walk.grow(|walk| has_rest && change.rejoin(walk, fault)) { Some(()) } else { walk.finish() }
}

fn shared_start(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn shared_end(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// One attempt, which keeps the original up to `cut`.
struct Change<'o> {
    original: &'o Original<'o>,
    cut: usize,
    last_step: usize,
    /// Earlier attempts have failed, so any change will do.
    is_pressed: bool,
}

impl<'o> Change<'o> {
    fn begin(walk: &mut Walk, original: &'o Original, cut: usize) -> Self {
        let shared = shared_start(&walk.text, &original.text[..cut]);
        walk.truncate(shared);
        walk.push(&original.text[shared..cut]);
        let last_step = walk.steps + READINGS * (original.text.len() + LARGE_CHANGE);
        Change { original, cut: walk.text.len(), last_step, is_pressed: false }
    }

    fn make(&mut self, walk: &mut Walk, edit: Edit, donor: &Original) -> bool {
        let further = walk.proposal.dice.streak(4);
        match edit {
            Edit::Tweak => {
                let (adds, drops) = walk.proposal.dice.one_of([(true, 1), (true, 0), (false, 1)]);
                let rests = self.original.rests(self.cut, walk.trail.seam().level, Grain::Loose);
                let rest = rests.take(2).nth(drops).map(|at| &self.original.text[at..]);
                rest.is_some_and(|rest| (!adds || walk.push_any()) && walk.end_with(rest))
            }
            Edit::Delete => self.rejoin(walk, self.cut + 1 + further),
            Edit::Copy => {
                let keeps = walk.proposal.dice.one_in(2);
                self.copy(walk, donor, further).is_some()
                    && self.rejoin(walk, self.cut + usize::from(!keeps))
            }
            Edit::Replace => self.rewrite(walk, further, 0),
            Edit::Insert => self.rewrite(walk, further, 4),
        }
    }

    /// Writes new parts until the rest fits after one. The first `further` are not asked, and
    /// after the next `insertions` only all of the rest may follow.
    fn rewrite(&mut self, walk: &mut Walk, mut further: usize, mut insertions: usize) -> bool {
        let due = self.cut + walk.proposal.dice.size(SMALL_CHANGE, LARGE_CHANGE);
        walk.proposal.aim(due);
        walk.proposal.has_strays |= self.is_pressed;
        let Original { text, seams, .. } = self.original;
        let has_rejoined = walk.grow(|walk| {
            if text[self.cut..].starts_with(&walk.text[self.cut..]) {
                self.cut = walk.text.len();
                return false;
            }
            if walk.trail.seam().level > seams[self.cut].level {
                return false;
            }
            if further > 0 {
                further -= 1;
                return false;
            }
            if insertions > 0 {
                insertions -= 1;
                return walk.end_with(&text[self.cut..]);
            }
            self.rejoin(walk, (self.cut + 1).min(text.len()))
        });
        has_rejoined || walk.finish().is_some()
    }

    /// Appends one part of `donor`, and `further` more.
    fn copy(&mut self, walk: &mut Walk, donor: &Original, further: usize) -> Option<()> {
        let level = walk.trail.seam().level;
        let start = donor.joint_like(&walk.text, level, &mut walk.proposal.dice)?;
        let parts = further + walk.proposal.dice.below(3);
        let ends = donor.rests(start + 1, donor.seams[start].level, Grain::Joint);
        let end = ends.take(parts + 1).last()?;
        walk.push(&donor.text[start..end]).then_some(())
    }

    /// Ends the text with the longest rest that fits, from `from` on, unless that changes nothing.
    fn rejoin(&mut self, walk: &mut Walk, from: usize) -> bool {
        let Original { text, seams, .. } = self.original;
        let level = walk.trail.seam().level;
        let grain = seams[self.cut].grain.max(Grain::Loose);
        self.original.rests(from, level, grain).any(|at| {
            walk.steps < self.last_step && walk.text != text[..at] && walk.end_with(&text[at..])
        })
    }
}
