//! Which subtrees of the token trie lie wholly inside a language, so that a walk need not enter them.
//!
//! The tokens below a node all stay if they are no longer than the run of arbitrary characters that
//! the state is sure to read, or if the state loops on every class that they hold. The answer may be
//! no where they do all stay, but never yes where one leaves.
//!
//! After the `c` of `cat` under `[a-z]+`, the subtree of `ca` stays if it has only small letters. One
//! token such as `can't` makes the walk enter `ca` and `can`, but no other child of theirs.

use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use super::classes::{self, BROKEN, Classes, DIGITS, Subtrees};
use crate::automata::regular::{Encoding, Language, TextState};
use crate::vocab::NodeId;

/// A walk meets few states, and each again and again.
const KNOWN_STATES: usize = 32;
/// Under a bound on length, a loop is followed this far. Longer tokens are few.
const FOLLOWED_LOOPS: usize = 32;

/// One language's classes in terms of the trie's, which is worked out when a walk first needs it.
#[derive(Default)]
pub(crate) struct Overlaps(OnceLock<Box<[Classes]>>);

/// What a state is sure to read.
#[derive(Clone, Copy)]
struct Sure {
    state: TextState,
    /// This many characters of any class.
    free: u32,
    /// This many characters of the classes in `looping`.
    loops: u32,
    looping: Classes,
}

pub(crate) struct Staying<'a> {
    subtrees: &'a Subtrees,
    language: &'a Language,
    overlaps: &'a Overlaps,
    /// The classes whose bytes do not stand for themselves in this encoding.
    special: Classes,
    known: [Option<Sure>; KNOWN_STATES],
}

impl<'a> Staying<'a> {
    pub fn new(
        subtrees: &'a Subtrees,
        language: &'a Language,
        overlaps: &'a Overlaps,
        encoding: Encoding,
    ) -> Self {
        let in_json = if encoding == Encoding::Utf8 { &[][..] } else { b"\"\\\0\t\n\r" };
        let special = in_json.iter().fold(BROKEN, |all, &byte| all | classes::of_byte(byte));
        Staying { subtrees, language, overlaps, special, known: [None; KNOWN_STATES] }
    }

    /// Whether every token below `node` is known to stay. `state` comes after the last whole character
    /// up to `node`. The next may be half written as UTF-8, but not as an escape.
    #[inline]
    pub fn all_stay(&mut self, node: NodeId, state: TextState) -> bool {
        let (classes, height) = (self.subtrees.classes(node), self.subtrees.height(node));
        if classes & self.special != 0 {
            return false;
        }
        let slot = (state.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize;
        let sure = match self.known[slot % KNOWN_STATES] {
            Some(sure) if sure.state == state => sure,
            _ => *self.known[slot % KNOWN_STATES].insert(sure(self.language, self.overlaps, state)),
        };
        height <= sure.free.into()
            || (classes & !sure.looping == 0 && height <= sure.loops.into())
            || (classes == DIGITS && takes_any_digits(self.language, state, height))
    }
}

fn sure(language: &Language, overlaps: &Overlaps, state: TextState) -> Sure {
    let overlaps = overlaps.0.get_or_init(|| classes::of_alphabet(language));
    let (mut leaving, mut a_loop) = (0, None);
    for ((class, &target), classes) in (0..).zip(language.table().row(state.node())).zip(overlaps) {
        if target == state.node() {
            a_loop = Some(class);
        } else {
            leaving |= classes;
        }
    }
    let loops = a_loop.map_or(0, |class| {
        let room = language.room(state);
        match language.reserve(state).map(|reserve| room.saturating_sub(reserve)) {
            Some(safe) if safe >= FOLLOWED_LOOPS as u64 => safe,
            // All loops lead to the same state at the same length, so one of them speaks for all.
            _ => {
                let again = |&at: &TextState| language.step_class(at, class);
                std::iter::successors(again(&state), again).take(FOLLOWED_LOOPS).count() as u64
            }
        }
    });
    let [free, loops] = [language.free_run(state), loops].map(|n| n.try_into().unwrap_or(u32::MAX));
    Sure { state, free, loops, looping: !leaving }
}

/// It says no if the digits lead to many states, which is rare and would take longer to follow.
fn takes_any_digits(language: &Language, state: TextState, count: u64) -> bool {
    const MOST_STATES: usize = 8;
    let after_any = |states: SmallVec<[TextState; MOST_STATES]>, _| {
        let mut targets = SmallVec::new();
        for state in states {
            for digit in '0'..='9' {
                let target = language.step(state, digit)?;
                if !targets.contains(&target) {
                    (targets.len() < MOST_STATES).then(|| targets.push(target))?;
                }
            }
        }
        Some(targets)
    };
    (0..count).try_fold(smallvec![state], after_any).is_some()
}
