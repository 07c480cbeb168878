//! Finds banned text in a stream of characters.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;
use aho_corasick::{AhoCorasick, Anchored, MatchKind};
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::BanList;
use crate::automata::regular::{DEAD, Language, Partial, TextState, parse_with_case};
use crate::error::{Error, ErrorKind, Result};
use crate::support::ByteSet;

const MANY_BYTES: usize = 512;

/// How much of each ban the latest characters spell.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct Track {
    strings: StateID,
    regexes: TextState,
}

impl Track {
    pub fn identity(self) -> [u32; 2] {
        [self.strings.as_u32(), self.regexes.node()]
    }

    pub fn with_strings_of(self, other: Track) -> Self {
        Track { strings: other.strings, ..self }
    }
}

pub(super) struct Screen {
    strings: NFA,
    /// If case is ignored: the lowest of its cases, for each case of a banned string's characters.
    folds: Option<BTreeMap<char, char>>,
    /// It has a match in every text that holds a banned string.
    pub hints: AhoCorasick,
    /// The characters of the banned strings, in each of their cases if case is ignored.
    chars: BTreeSet<char>,
    /// Whether only ASCII characters are parts of banned strings.
    pub has_ascii_strings: bool,
    /// The texts in which no banned regex has a match.
    pub clean: Language,
    pub start: Track,
    pub has_regexes: bool,
    /// Whether the strings have too many states for a budget to tell them all apart.
    pub has_many_strings: bool,
    pub has_string_with_quote: bool,
    /// The ASCII characters that finish no ban, and after which it no longer matters what came before.
    pub inert: ByteSet,
}

fn case_folds(strings: &[String]) -> BTreeMap<char, char> {
    let mut folds = BTreeMap::new();
    for c in strings.iter().flat_map(|string| string.chars()).collect::<BTreeSet<_>>() {
        let mut cases = ClassUnicode::new([ClassUnicodeRange::new(c, c)]);
        cases.case_fold_simple();
        let all = || cases.iter().flat_map(|range| range.start()..=range.end());
        folds.extend(all().map(|case| (case, all().min().unwrap_or(c))));
    }
    folds
}

#[inline]
fn fold(folds: &Option<BTreeMap<char, char>>, c: char) -> char {
    match folds {
        None => c,
        Some(_) if c.is_ascii() => c.to_ascii_uppercase(),
        Some(folds) => folds.get(&c).copied().unwrap_or(c),
    }
}

/// The ASCII characters that lead from every state of `clean` to the same one, and that no string has.
fn inert_bytes(clean: &Language, chars: &BTreeSet<char>) -> ByteSet {
    let (table, mut inert) = (clean.table(), ByteSet::EMPTY);
    // Where the end of a string can finish a ban, no quote is harmless.
    for byte in (0..0x80).filter(|&byte| byte != b'"' || clean.can_end_anywhere()) {
        let target = |state| table.target(state, table.alphabet.class(byte.into()));
        let resets = (0..table.states() as u32).all(|state| target(state) == target(0));
        if resets && target(0) != DEAD && !chars.contains(&byte.into()) {
            inert.insert(byte);
        }
    }
    inert
}

impl Screen {
    pub fn new(list: &BanList) -> Result<Self> {
        let BanList { strings, regexes, ignore_case, limits, .. } = list;
        if strings.iter().chain(regexes).map(String::len).sum::<usize>() > limits.grammar_bytes {
            let subject = "the bans are too long";
            return Err(Error::past_limit("grammar_bytes", limits.grammar_bytes, subject));
        }
        if strings.iter().any(String::is_empty) {
            return Err(Error::new(ErrorKind::Argument, "a banned string is empty"));
        }
        let parsed = (1..).zip(regexes).map(|(number, regex)| {
            let parsed = parse_with_case(regex, *ignore_case, limits);
            parsed.map_err(|error| error.about(format_args!("banned regex {number}")))
        });
        let clean = Language::avoiding(&parsed.collect::<Result<Vec<_>>>()?, limits)?;
        let regexes = clean.start().ok_or_else(|| {
            Error::new(ErrorKind::Argument, "the banned regexes have a match in every text")
        })?;

        let folds = ignore_case.then(|| case_folds(strings));
        let folded = strings.iter().map(|s| s.chars().map(|c| fold(&folds, c)).collect::<String>());
        let too_many = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Limit, format!("the banned strings do not fit: {cause}"))
        };
        let other_cases = folds.iter().flat_map(BTreeMap::keys).filter(|c| !c.is_ascii());
        let hints: Vec<_> = folded.clone().chain(other_cases.map(char::to_string)).collect();
        let has_ascii_strings = hints.iter().all(|hint| hint.is_ascii());
        let hints = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .ascii_case_insensitive(*ignore_case)
            .build(hints)
            .map_err(|e| too_many(&e))?;
        let cases = folds.iter().flat_map(BTreeMap::keys).copied();
        let chars = strings.iter().flat_map(|string| string.chars()).chain(cases).collect();
        let strings = NFA::builder().prefilter(false).build(folded).map_err(|e| too_many(&e))?;
        let start = strings.start_state(Anchored::No).map_err(|e| too_many(&e))?;
        Ok(Screen {
            has_regexes: !list.regexes.is_empty(),
            has_many_strings: list.strings.iter().map(String::len).sum::<usize>() > MANY_BYTES,
            has_string_with_quote: list.strings.iter().any(|string| string.contains('"')),
            inert: inert_bytes(&clean, &chars),
            chars,
            strings,
            folds,
            hints,
            has_ascii_strings,
            clean,
            start: Track { strings: start, regexes },
        })
    }

    /// `None` if `c` finishes a ban.
    #[inline]
    pub fn step(&self, from: Track, c: char) -> Option<Track> {
        let regexes = self.clean.step(from.regexes, c)?;
        let next = |state, byte| self.strings.next_state(Anchored::No, state, byte);
        let strings =
            fold(&self.folds, c).encode_utf8(&mut [0; 4]).bytes().fold(from.strings, next);
        (!self.strings.is_match(strings)).then_some(Track { strings, regexes })
    }

    /// Whether every character that `partial` can become leads back to the start.
    pub fn is_reset_by(&self, partial: Partial) -> bool {
        let is_unused = |&(low, high): &(u32, u32)| {
            let first = self.chars.range(char::from_u32(low).unwrap_or_default()..).next();
            first.is_none_or(|&c| u32::from(c) > high)
        };
        !self.has_regexes
            && partial.ranges().iter().filter(|(low, high)| low <= high).all(is_unused)
    }

    /// False where the end would finish a ban, as it does for `\b` and `$`.
    pub fn can_end(&self, at: Track) -> bool {
        self.clean.is_accepting(at.regexes)
    }

    /// Whether `partial` can become a character that finishes a ban on none of `tracks`.
    pub fn can_finish(&self, tracks: &[Track], partial: Partial) -> bool {
        let ranges = partial.ranges().into_iter().filter(|(lo, hi)| lo <= hi);
        let runs = ranges.flat_map(|(lo, hi)| self.clean.table().alphabet.runs(lo, hi));
        // The regexes treat a run's characters alike, and each string rules out only a few.
        runs.filter(|&(.., class)| {
            tracks.iter().all(|track| self.clean.step_class(track.regexes, class).is_some())
        })
        .flat_map(|(first, last, _)| first..=last)
        .any(|c| tracks.iter().all(|&track| self.step(track, c).is_some()))
    }
}
