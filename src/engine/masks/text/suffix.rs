//! What can be said of a text after some state from its length and the set of its characters alone.
//!
//! After the `@` of `[a-z]+@[a-z]{1,8}\.com`, a text with a digit is refused, and so is one of more
//! than 12 characters. One of letters alone is allowed up to 8 characters, and refused beyond. That
//! leaves only the texts with a dot to be tried.

use smallvec::{SmallVec, smallvec};

use super::tables::SHORT;
use crate::automata::regular::{Class, DEAD, Language, TextState};

/// Searches that meet more states than this stop, and claim less.
const MOST_STATES: usize = 48;
/// Two classes are alike if this many characters cannot tell them apart.
const PROBE: usize = 12;

/// This many tokens are quicker to try than to reason about.
pub(super) const FEW: u64 = 200;

/// Whether each class belongs.
pub(super) type ClassFlags = SmallVec<[bool; 64]>;

#[derive(Clone, Eq, PartialEq)]
pub(super) struct SuffixBounds {
    /// A text with any other class is refused.
    pub possible: ClassFlags,
    /// A longer text is refused.
    pub longest: u64,
    /// A text of only these classes is allowed up to `allowed_to` characters, and refused past
    /// `refused_past`.
    pub common: ClassFlags,
    pub allowed_to: u64,
    pub refused_past: u64,
}

impl SuffixBounds {
    /// The bounds that decide no text but the empty one.
    pub fn unknown(possible: ClassFlags) -> Self {
        let common = possible.clone();
        SuffixBounds { possible, longest: u64::MAX, common, allowed_to: 0, refused_past: u64::MAX }
    }

    /// `weights` tell how often each class occurs in tokens. ClassFlags that never do may be misplaced.
    pub fn new(language: &Language, state: TextState, weights: &[u64]) -> Self {
        let longest = Some(language.longest_completion(state)).filter(|&length| length <= SHORT);
        let mut bounds = SuffixBounds::unknown(possible(language, state));
        bounds.longest = longest.unwrap_or(u64::MAX);
        if language.free_run(state) == u64::MAX {
            bounds.allowed_to = u64::MAX;
            return bounds;
        }
        let occurs =
            |&class: &Class| bounds.possible[class as usize] && weights[class as usize] > 0;
        let mut classes: SmallVec<[Class; 32]> =
            (0..weights.len() as Class).filter(occurs).collect();
        let Some(&main) = classes.iter().max_by_key(|&&class| weights[class as usize]) else {
            return bounds;
        };
        let occurring = classes.clone();
        // The classes that lead where `main` does, and those that only last as long.
        let mut alike = classes.clone();
        let chain = |from| std::iter::successors(from, move |&at| language.step_class(at, main));
        for at in chain(Some(state)).take(3) {
            let usual = language.step_class(at, main);
            let run = |from| chain(from).take(PROBE).count();
            let usual_run = run(usual);
            classes.retain(|&mut class| language.step_class(at, class) == usual);
            alike.retain(|&mut class| {
                let target = language.step_class(at, class);
                target == usual || run(target) == usual_run
            });
        }
        let mut found = depths(language, state, main, &mut classes);
        let weight =
            |classes: &[Class]| classes.iter().map(|&class| weights[class as usize]).sum::<u64>();
        if weight(&alike) > weight(&classes) + FEW {
            let wider = depths(language, state, main, &mut alike);
            if wider.0 >= found.0.min(PROBE as u64) && weight(&alike) > weight(&classes) {
                (found, classes) = (wider, alike);
            }
        }
        (bounds.allowed_to, bounds.refused_past) = found;
        occurring.iter().for_each(|&class| bounds.common[class as usize] = false);
        classes.iter().for_each(|&class| bounds.common[class as usize] = true);
        bounds
    }
}

/// A superset of the classes that can come anywhere after `state`.
pub(super) fn possible(language: &Language, state: TextState) -> ClassFlags {
    let table = language.table();
    let mut possible: ClassFlags = smallvec![false; table.alphabet.count()];
    let mut nodes: SmallVec<[_; MOST_STATES]> = smallvec![state.node()];
    let mut done = 0;
    while let Some(&node) = nodes.get(done) {
        done += 1;
        let mut previous = DEAD;
        for (possible, &target) in possible.iter_mut().zip(table.row(node)) {
            *possible |= target != DEAD;
            if target != DEAD && target != previous && !nodes.contains(&target) {
                nodes.push(target);
            }
            previous = target;
        }
        if nodes.len() > MOST_STATES {
            return ClassFlags::from_slice(language.used_classes());
        }
    }
    possible
}

/// Follows all texts of `classes` at once, and returns how long they can be before the first is
/// refused, and before all are. ClassFlags that would be refused sooner than `main` are removed.
fn depths(
    language: &Language,
    state: TextState,
    main: Class,
    classes: &mut SmallVec<[Class; 32]>,
) -> (u64, u64) {
    let mut level: SmallVec<[TextState; MOST_STATES]> = smallvec![state];
    let mut allowed_to = None;
    for depth in 0..SHORT - 2 {
        let survives = |class| level.iter().all(|&at| language.step_class(at, class).is_some());
        if allowed_to.is_none() && !survives(main) {
            allowed_to = Some(depth);
        } else if allowed_to.is_none() {
            classes.retain(|&mut class| survives(class));
        }
        let mut next: SmallVec<[TextState; MOST_STATES]> = SmallVec::new();
        for &at in &level {
            for target in classes.iter().filter_map(|&class| language.step_class(at, class)) {
                if !next.contains(&target) {
                    next.push(target);
                }
            }
        }
        if next.is_empty() {
            return (allowed_to.unwrap_or(depth), depth);
        } else if next.iter().all(|target| level.contains(target)) {
            return (allowed_to.unwrap_or(u64::MAX), u64::MAX);
        } else if next.len() > MOST_STATES {
            return (allowed_to.unwrap_or(depth + 1), u64::MAX);
        }
        level = next;
    }
    (allowed_to.unwrap_or(SHORT - 2), u64::MAX)
}
