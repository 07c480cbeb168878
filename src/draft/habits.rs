//! What a drafter has learned of a model, which all its requests share.
//!
//! Both tables have a fixed size and are indexed by a hash. They take no lock: two threads may lose
//! an update, and two situations may share a slot, which only makes a guess worse.
//!
//! # Invariant
//!
//! No text of a value comes in or goes out. A [`Choice`] is the shape of some whitespace, a comma or
//! a closing brace, or one byte of a key that the schema names. A rate is a count of right guesses.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustc_hash::FxBuildHasher;

const CHOICES: usize = 1 << 15;
const RATES: usize = 1 << 13;
/// A choice that has been made this often in a row takes as many others to replace.
const MOST_LEAD: u8 = 4;
/// The number of guesses that a rate's prior counts for.
const PRIOR_WEIGHT: f32 = 3.0;
/// Past this many guesses a rate's counts are halved, so that it follows a change.
const MOST_GUESSES: u32 = 400;

pub(super) struct Habits {
    /// A part of the situation's hash in the top 24 bits, then the lead in 8, and the choice in 32.
    choices: Box<[AtomicU64]>,
    /// The right guesses in the top 16 bits, and all guesses in the others.
    rates: Box<[AtomicU32]>,
}

/// What the model usually chooses in a situation.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub choice: u32,
    /// By how many it leads the others, from 1 to [`MOST_LEAD`].
    pub lead: u8,
}

/// The slot of one kind of guess.
#[derive(Clone, Copy)]
pub(super) struct RateId(u16);

pub(super) fn hash(situation: impl Hash) -> u64 {
    FxBuildHasher.hash_one(situation)
}

impl RateId {
    pub fn of(kind: impl Hash) -> Self {
        RateId((hash(kind) as usize % RATES) as u16)
    }
}

impl Habits {
    pub fn new() -> Self {
        Habits {
            choices: (0..CHOICES).map(|_| AtomicU64::new(0)).collect(),
            rates: (0..RATES).map(|_| AtomicU32::new(0)).collect(),
        }
    }

    pub fn usual(&self, situation: u64) -> Option<Choice> {
        let slot = self.choices[situation as usize % CHOICES].load(Relaxed);
        let usual = Choice { choice: slot as u32, lead: (slot >> 32) as u8 };
        (slot >> 40 == situation >> 40 && usual.lead > 0).then_some(usual)
    }

    /// Casts one vote, as in Boyer and Moore's search for a majority.
    pub fn vote(&self, situation: u64, choice: u32) {
        let (choice, lead) = match self.usual(situation) {
            Some(usual) if usual.choice == choice => (choice, MOST_LEAD.min(usual.lead + 1)),
            Some(usual) if usual.lead > 1 => (usual.choice, usual.lead - 1),
            _ => (choice, 1),
        };
        let slot = situation >> 40 << 40 | u64::from(lead) << 32 | u64::from(choice);
        self.choices[situation as usize % CHOICES].store(slot, Relaxed);
    }

    /// The chance that a guess of this kind is right. It is `prior` until some have been counted.
    pub fn chance(&self, id: RateId, prior: f32) -> f32 {
        let counts = self.rates[usize::from(id.0)].load(Relaxed);
        let (right, all) = ((counts >> 16) as f32, (counts & 0xffff) as f32);
        (right + prior * PRIOR_WEIGHT) / (all + PRIOR_WEIGHT)
    }

    pub fn count(&self, id: RateId, is_right: bool) {
        let slot = &self.rates[usize::from(id.0)];
        let counts = slot.load(Relaxed);
        let (right, all) = ((counts >> 16) + u32::from(is_right), (counts & 0xffff) + 1);
        let shift = u32::from(all >= MOST_GUESSES);
        slot.store((right >> shift) << 16 | all >> shift, Relaxed);
    }
}
