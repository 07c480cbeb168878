//! Deciding most tokens 32 at a time, for states that allow many.
//!
//! The [`Index`] gives the mask of the tokens that have some character first, second, or later.
//! Tokens are grouped by the state that their first two characters lead to. That state's
//! [`SuffixBounds`] then decide a token by its length and the set of its later characters, which
//! takes a few ANDs of masks. Only the tokens that this leaves in doubt are run through the
//! automaton. Where they are many, the [sweep](super::sweep) does that.
//!
//! A set of tokens may be inexact only towards doubt: no token is allowed or refused on a guess.
//!
//! At the start of `[A-Z][a-z]*( [a-z]+)?`, the tokens that begin with a capital and a small letter
//! are one group. `Hello` has only small letters later, so it is allowed with thousands like it.
//! `HeLLo` has a capital, which can never come, so it is refused. `He is` has a space, and is tried
//! by itself.

use std::ops::Range;

use smallvec::SmallVec;

use super::index::{Index, Symbol};
use super::reader::TokenReader;
use super::suffix::{self, ClassFlags, FEW, SuffixBounds};
use super::tables::Tables;
use crate::automata::regular::{Class, Fed, Language, Partial, TextState};
use crate::support::ByteSet;
use crate::vocab::{TokenSlice, TrieRuns, bits};

/// A group that is expected to have fewer tokens than this is not worth its own bounds.
const SMALL_GROUP: u64 = 48;
/// No more states than this get bounds of their own, since the sweep would be quicker.
const MOST_BOUNDS: usize = 32;
/// If more than one token in this many is in doubt, the sweep is quicker than trying each.
const MANY_IN_DOUBT: usize = 32;

/// Sets the allowed tokens in `mask`, which is empty.
pub(super) fn sift(
    tables: &Tables,
    reader: TokenReader,
    state: TextState,
    partial: Partial,
    mask: &mut [u32],
) {
    let language = reader.language;
    let mut sieve = TokenSieve::new(tables, language, state);
    // The state after each range of first symbols, and the first bytes that those do not cover.
    let mut firsts = Vec::new();
    let mut other_bytes = ByteSet::EMPTY;
    if partial.is_none() {
        let target =
            |(symbols, class): &Run| Some((symbols.clone(), language.step_class(state, *class)?));
        firsts.extend(sieve.runs.iter().filter_map(target));
    } else {
        for byte in 0..=u8::MAX {
            match (
                reader.encoding.feed(partial, byte),
                byte.is_ascii_alphanumeric() || byte == b'/',
            ) {
                (Fed::Char(c, _), true) => {
                    let symbol = tables.chars.binary_search(&byte.into()).ok();
                    firsts.extend(
                        symbol.map(|symbol| symbol..symbol + 1).zip(language.step(state, c)),
                    );
                }
                _ => other_bytes.insert(byte),
            }
        }
    }
    let mut doubtful = vec![0; mask.len()];
    for (symbols, routing) in sieve.group(&firsts) {
        sieve.decide(&symbols, &routing, mask, &mut doubtful);
    }
    bits::set_all(&mut doubtful, &tables.escaped);
    if !language.is_ascii() {
        doubt_ragged(tables, language, &mut doubtful);
    }
    bits::subtract(&mut doubtful, mask);
    if partial.is_none() && seems_dense(&doubtful) {
        let mut classes = vec![0; tables.chars.len()];
        sieve.runs.iter().for_each(|(symbols, class)| classes[symbols.clone()].fill(*class));
        tables.sweeper.decide(language, state, &classes, &mut doubtful, mask);
    }
    let allowed = bits::ones(&doubtful).filter(|&token| reader.allows(state, partial, token));
    allowed.for_each(|token| bits::set(mask, token));
    if !partial.is_none() {
        let mut tokens = TrieRuns::default();
        reader.walk(state, partial, other_bytes, usize::MAX, &mut tokens);
        tokens.add_to(reader.vocabulary.trie(), mask);
    }
}

/// Judges by a sample of the words whether more than one token in [`MANY_IN_DOUBT`] is set.
fn seems_dense(mask: &[u32]) -> bool {
    const STRIDE: usize = 13;
    let sampled: usize = mask.iter().step_by(STRIDE).map(|word| word.count_ones() as usize).sum();
    sampled * STRIDE * MANY_IN_DOUBT > 32 * mask.len()
}

/// An unfinished character is indexed as the lowest that it can become, which says too little if
/// the language tells its possibilities apart.
fn doubt_ragged(tables: &Tables, language: &Language, doubtful: &mut [u32]) {
    let mut ends = language.table().alphabet.runs(0, u32::MAX).map(|(_, last, _)| u32::from(last));
    let mut end = 0;
    for &((lo, hi), token) in &tables.ragged {
        if end < lo {
            end = ends.find(|&end| end >= lo).unwrap_or(u32::MAX);
        }
        if end < hi {
            bits::set(doubtful, token);
        }
    }
}

/// Neighbouring symbols of one class.
type Run = (Range<Symbol>, Class);
/// For each class of second character that is allowed, the index of the bounds after it.
type Routing = SmallVec<[Option<u32>; 32]>;

/// The way in which a set of tokens may be inexact.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Bias {
    More,
    Fewer,
}

struct TokenSieve<'a> {
    tables: &'a Tables,
    language: &'a Language,
    runs: Vec<Run>,
    /// How often each class is a token's second character, and a later one.
    second_weights: Vec<u64>,
    later_weights: Vec<u64>,
    /// The first one is for small groups.
    all_bounds: Vec<SuffixBounds>,
    bounds_of: Vec<(TextState, u32)>,
    /// The tokens that have a later character outside each set.
    outside: Vec<(ClassFlags, Option<Bias>, Vec<u32>)>,
}

/// The index of the first item that is `wanted`, after adding one if there is none.
fn find_or_add<T>(
    items: &mut Vec<T>,
    wanted: impl Fn(&T) -> bool,
    make: impl FnOnce() -> T,
) -> usize {
    items.iter().position(wanted).unwrap_or_else(|| {
        items.push(make());
        items.len() - 1
    })
}

/// Adds `range` to ascending `ranges`.
fn extend(ranges: &mut Vec<Range<Symbol>>, range: Range<Symbol>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ if range.is_empty() => {}
        _ => ranges.push(range),
    }
}

fn symbols_of(runs: &[Run], belongs: impl Fn(usize) -> bool) -> Vec<Range<Symbol>> {
    let mut ranges = Vec::new();
    let members = runs.iter().filter(|&(_, class)| belongs(*class as usize));
    members.for_each(|(symbols, _)| extend(&mut ranges, symbols.clone()));
    ranges
}

impl<'a> TokenSieve<'a> {
    fn new(tables: &'a Tables, language: &'a Language, state: TextState) -> Self {
        let alphabet = &language.table().alphabet;
        let (mut runs, mut start) = (Vec::new(), 0);
        for (_, last, class) in alphabet.runs(0, char::MAX.into()) {
            if tables.chars.get(start).is_some_and(|&c| c <= last) {
                let end = start + tables.chars[start..].partition_point(|&c| c <= last);
                runs.push((start..end, class));
                start = end;
            }
        }
        let weights = |index: &Index| {
            let mut weights = vec![0; alphabet.count()];
            runs.iter().for_each(|(run, class)| weights[*class as usize] += index.weight(run));
            weights
        };
        TokenSieve {
            tables,
            language,
            second_weights: weights(&tables.second),
            later_weights: weights(&tables.later),
            runs,
            all_bounds: vec![SuffixBounds::unknown(suffix::possible(language, state))],
            bounds_of: Vec::new(),
            outside: Vec::new(),
        }
    }

    /// Joins the first symbols that have the same routing.
    fn group(
        &mut self,
        firsts: &[(Range<Symbol>, TextState)],
    ) -> Vec<(Vec<Range<Symbol>>, Routing)> {
        let mut targets: Vec<(TextState, u64)> = Vec::new();
        let target_indexes = firsts.iter().map(|(symbols, target)| {
            let index = find_or_add(&mut targets, |known| known.0 == *target, || (*target, 0));
            targets[index].1 += self.tables.first.weight(symbols);
            index
        });
        let target_indexes: Vec<usize> = target_indexes.collect();
        let mut groups: Vec<(Vec<Range<Symbol>>, Routing)> = Vec::new();
        let group_indexes = targets.into_iter().map(|(target, tokens)| {
            let routing = self.routing(target, tokens);
            find_or_add(&mut groups, |known| known.1 == routing, || (Vec::new(), routing.clone()))
        });
        let group_indexes: Vec<usize> = group_indexes.collect();
        for ((symbols, _), target) in firsts.iter().zip(target_indexes) {
            extend(&mut groups[group_indexes[target]].0, symbols.clone());
        }
        groups
    }

    /// The routing for about this many `tokens`, whose first character leads to `state`.
    fn routing(&mut self, state: TextState, tokens: u64) -> Routing {
        let classes = 0..self.second_weights.len() as Class;
        let targets: SmallVec<[_; 32]> =
            classes.map(|class| self.language.step_class(state, class)).collect();
        let allowed =
            || targets.iter().zip(&self.second_weights).filter_map(|(to, &w)| Some(((*to)?, w)));
        let mut shares: Vec<(TextState, u64)> = Vec::new();
        for (target, weight) in allowed() {
            let index = find_or_add(&mut shares, |known| known.0 == target, || (target, 0));
            shares[index].1 += weight;
        }
        let all: u64 = self.second_weights.iter().sum();
        for (target, share) in shares {
            let is_known = self.bounds_of.iter().any(|known| known.0 == target);
            let has_room = self.bounds_of.len() < MOST_BOUNDS;
            if !is_known && has_room && tokens * share >= SMALL_GROUP * all {
                let bounds = SuffixBounds::new(self.language, target, &self.later_weights);
                let index =
                    find_or_add(&mut self.all_bounds, |known| *known == bounds, || bounds.clone());
                self.bounds_of.push((target, index as u32));
            }
        }
        let index_of = |target| {
            self.bounds_of.iter().find(|known| known.0 == target).map_or(0, |known| known.1)
        };
        targets.iter().map(|target| target.map(index_of)).collect()
    }

    /// The tokens whose character in the place of `index` is one of `symbols`. Other bits may be set
    /// where there is no such character.
    fn select(&self, index: &Index, symbols: &[Range<Symbol>], selected: &mut [u32]) {
        let (mut others, mut start) = (Vec::new(), 0);
        for range in symbols {
            extend(&mut others, start..range.start);
            start = range.end;
        }
        extend(&mut others, start..self.tables.chars.len());
        let (inside, outside) = (index.pieces(symbols), index.pieces(&others));
        let cost = |pieces: &[TokenSlice]| pieces.iter().map(TokenSlice::cost).sum::<usize>();
        if cost(&inside) <= cost(&outside) {
            selected.fill(0);
            inside.iter().for_each(|piece| piece.add_to(selected));
        } else {
            selected.copy_from_slice(&self.tables.indexed);
            outside.iter().for_each(|piece| piece.remove_from(selected));
        }
    }

    /// The index in `outside` for `classes`.
    fn outside(&mut self, classes: &ClassFlags, bias: Bias) -> usize {
        let (later, symbols) = (&self.tables.later, self.tables.chars.len());
        let ascii = self.tables.chars.partition_point(char::is_ascii);
        let mut rare = symbols_of(&self.runs, |class| classes[class]);
        rare.retain(|range| range.end > ascii);
        rare.iter_mut().for_each(|range| range.start = range.start.max(ascii));
        // A class such as `\s` has a few members beyond ASCII. Working round them would take every
        // block's plane where one plane nearly does.
        let weight: u64 = rare.iter().map(|range| later.weight(range)).sum();
        let bias = Some(bias).filter(|_| !rare.is_empty() && weight <= 4 * FEW);
        let make = || {
            let mut tokens = vec![0; self.tables.indexed.len()];
            let mut ranges = symbols_of(&self.runs, |class| !classes[class]);
            if bias.is_some() {
                ranges.retain(|range| range.start < ascii);
                ranges.iter_mut().for_each(|range| range.end = range.end.min(ascii));
                extend(&mut ranges, ascii..symbols);
            }
            later.pieces(&ranges).iter().for_each(|piece| piece.add_to(&mut tokens));
            if bias == Some(Bias::Fewer) {
                later.pieces(&rare).iter().for_each(|piece| piece.remove_from(&mut tokens));
            }
            (classes.clone(), bias, tokens)
        };
        find_or_add(&mut self.outside, |known| known.0 == *classes && known.1 == bias, make)
    }

    /// Decides the tokens that begin with one of `symbols`.
    fn decide(
        &mut self,
        symbols: &[Range<Symbol>],
        routing: &Routing,
        allowed: &mut [u32],
        doubtful: &mut [u32],
    ) {
        let (tables, words) = (self.tables, allowed.len());
        let (mut first, mut second) = (vec![0; words], vec![0; words]);
        self.select(&tables.first, symbols, &mut first);
        let singles = first.iter().zip(tables.covering(1));
        allowed.iter_mut().zip(singles).for_each(|(word, (first, single))| *word |= first & single);
        for index in
            (0..self.all_bounds.len()).filter(|&index| routing.contains(&Some(index as u32)))
        {
            let seconds = symbols_of(&self.runs, |class| routing[class] == Some(index as u32));
            self.select(&tables.second, &seconds, &mut second);
            let bounds = self.all_bounds[index].clone();
            let uncommon = self.outside(&bounds.common, Bias::More);
            let impossible = self.outside(&bounds.possible, Bias::Fewer);
            let [uncommon, impossible] =
                [uncommon, impossible].map(|at| &self.outside[at].2[..words]);
            let surely_short = &tables.at_most(bounds.allowed_to.saturating_add(2)).0[..words];
            let maybe_short = &tables.covering(bounds.refused_past.saturating_add(2))[..words];
            let in_reach = &tables.covering(bounds.longest.saturating_add(2))[..words];
            let (first, second, doubtful) =
                (&first[..words], &second[..words], &mut doubtful[..words]);
            for at in 0..words {
                let group = first[at] & second[at];
                allowed[at] |= group & !uncommon[at] & surely_short[at];
                doubtful[at] |=
                    group & !impossible[at] & in_reach[at] & (uncommon[at] | maybe_short[at]);
            }
        }
    }
}
