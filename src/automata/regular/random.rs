//! Random strings of a language, for fuzzing.
//!
//! A string is a random walk through the automaton. It gets a random number of *detours*, which are
//! characters that bring the end no nearer. Once they are used up, every step must shorten the
//! completion, so the walk ends.

use smallvec::SmallVec;

use super::dfa::{DEAD, StateId};
use super::{Language, TextState};
use crate::support::chooser::Chooser;

/// What most characters are drawn from, so that strings can be read.
const READABLE: &[u8] = b"aabcdeeefghiijklmnnoopqrrssttuuvwxyzAEMSZ0123459 ";
/// The characters that programs trip over: those that JSON escapes, and the ends of UTF-8's lengths.
#[rustfmt::skip]
const ODD: &[char] = &[
    '"', '\\', '/', '\n', '\t', '\r', '\0', '\u{1f}', '\'', '<', '%', ' ', '\u{7f}', // one byte
    '\u{80}', 'é', 'ß', 'İ', 'я', '\u{301}', '\u{7ff}', // two
    '\u{800}', '中', '\u{2028}', '\u{d7ff}', '\u{e000}', '\u{feff}', '\u{ffff}', // three
    '\u{10000}', '😀', char::MAX, // four
];
const PRINTABLE: u128 = ascii_range(b' ', b'~');
const ALPHANUMERIC: u128 =
    ascii_range(b'0', b'9') | ascii_range(b'A', b'Z') | ascii_range(b'a', b'z');
/// The most detours in an ordinary string.
const USUAL_DETOURS: usize = 12;
/// The longest string of a language is chosen less often if it has more characters than this.
const SHORT: u64 = 32;

const fn ascii_range(first: u8, last: u8) -> u128 {
    (u128::MAX >> (127 - last)) & (u128::MAX << first)
}

/// How many bytes a string may have.
#[derive(Clone, Copy)]
pub(crate) struct ByteLimits {
    /// The bytes that it should stay near. Only a language's longest string goes far past them.
    pub spare: usize,
    /// The hard limit.
    pub most: usize,
}

struct CharPicker<'a, 'd> {
    language: &'a Language,
    rng: &'a mut Chooser<'d>,
    /// Whether odd characters are mixed in.
    uses_odd: bool,
}

impl Language {
    /// A random completion of `state`, unless it would not fit. The shortest and the longest come
    /// often, and every transition can be taken.
    pub fn random_completion(
        &self,
        mut state: TextState,
        rng: &mut Chooser,
        room: ByteLimits,
    ) -> Option<String> {
        if self.fewest_chars(state) > room.most as u64 {
            return None;
        }
        let longest = self.longest_completion(state);
        let is_longest = longest <= room.most as u64
            && if longest <= SHORT { rng.one_in(6) } else { room.spare > 0 && rng.one_in(12) };

        let mut detours = match rng.below(24) {
            _ if is_longest => usize::MAX,
            0..3 => 0,
            3 => rng.size(USUAL_DETOURS, room.spare),
            _ => 1 + rng.below(USUAL_DETOURS),
        };
        let (uses_odd, mut text, mut is_hurried) = (rng.one_in(4), String::new(), false);
        let mut picker = CharPicker { language: self, rng, uses_odd };
        loop {
            let may_stray = detours > 0 && !is_hurried && !picker.rng.is_spent();
            let (fewest, most) = (self.fewest_chars(state), self.longest_completion(state));
            let odds = 1 + most.min(USUAL_DETOURS as u64) as usize;
            let ends_early = |rng: &mut Chooser| detours <= USUAL_DETOURS && rng.one_in(odds);
            let can_end = self.is_accepting(state);
            if can_end && (!may_stray || text.len() >= room.most || ends_early(picker.rng)) {
                return Some(text);
            }
            if text.len() >= room.most {
                return None;
            }
            let is_near = |next| may_stray || self.fewest_chars(next) < fewest;
            let is_long = |next| !is_longest || self.longest_completion(next) + 1 >= most;
            let quick = picker.quick_step(state).filter(|step| is_near(step.1) && is_long(step.1));
            let step = quick
                .or_else(|| picker.step(state, |next| is_near(next) && is_long(next)))
                .or_else(|| is_longest.then(|| picker.step(state, is_near))?);
            let Some((c, next)) = step else {
                self.shortest_completion(state, &mut text);
                return Some(text);
            };
            text.push(c);
            detours = detours.saturating_sub((self.fewest_chars(next) >= fewest).into());
            // Optional whitespace would otherwise be most of a text.
            is_hurried =
                quick.is_none() && !is_longest && c.is_ascii_whitespace() && !picker.rng.one_in(4);
            state = next;
        }
    }
}

impl CharPicker<'_, '_> {
    /// Guesses one character. In a wide class the guess usually fits, which saves listing all
    /// transitions.
    fn quick_step(&mut self, state: TextState) -> Option<(char, TextState)> {
        let c = match self.rng.below(8) {
            0 | 1 => return None,
            2..5 if self.uses_odd => self.rng.pick(ODD)?,
            _ => self.rng.pick(READABLE)?.into(),
        };
        Some((c, self.language.step(state, c)?))
    }

    /// Takes a random transition. Every next state that `fits` is equally likely, however few
    /// characters lead to it.
    fn step(
        &mut self,
        state: TextState,
        fits: impl Fn(TextState) -> bool,
    ) -> Option<(char, TextState)> {
        let row = self.language.table().row(state.node());
        let live = (0..).zip(row).filter(|&(_, &target)| target != DEAD);
        let nexts = live.filter_map(|(class, _)| self.language.step_class(state, class));
        let mut nexts: SmallVec<[_; 32]> = nexts.filter(|&next| fits(next)).collect();
        nexts.sort_unstable();
        nexts.dedup();
        let next = self.rng.pick(&nexts)?;
        let wide = self.uses_odd && !self.language.is_ascii() && self.rng.one_in(3);
        let c = (wide.then(|| self.beyond_ascii(row, next.node())).flatten())
            .or_else(|| self.ascii(row, next.node()))
            .or_else(|| self.beyond_ascii(row, next.node()));
        Some((c?, next))
    }

    fn ascii(&mut self, row: &[StateId], target: StateId) -> Option<char> {
        let alphabet = &self.language.table().alphabet;
        let leads_there = |byte: u8| row[alphabet.class(byte.into()) as usize] == target;
        let all = (0..128).fold(0, |set, byte| set | u128::from(leads_there(byte)) << byte);
        let preferred = [all & ALPHANUMERIC, all & PRINTABLE, all];
        let passed_over = if self.uses_odd { self.rng.below(preferred.len()) } else { 0 };
        let mut set = preferred.into_iter().skip(passed_over).find(|&set| set != 0)?;
        (0..self.rng.below(set.count_ones() as usize)).for_each(|_| set &= set - 1);
        char::from_u32(set.trailing_zeros())
    }

    fn beyond_ascii(&mut self, row: &[StateId], target: StateId) -> Option<char> {
        let all = self.language.table().alphabet.runs(0x80, char::MAX.into());
        let runs: SmallVec<[_; 8]> = all.filter(|run| row[run.2 as usize] == target).collect();
        let (first, last, _) = self.rng.pick(&runs)?;
        let inside = self.rng.below((last as usize - first as usize + 1).min(1 << 12));
        let inside = char::from_u32(first as u32 + inside as u32).unwrap_or(first);
        Some(self.rng.one_of([first, last, inside, inside]))
    }
}
