//! The values that a program has just compared, as libFuzzer recorded them.
//!
//! libFuzzer writes such an *operand* at a random place about once in a thousand mutations, which
//! is too seldom to hit one string of a document. It has no call that lists them. But of an empty
//! input, its mutator can make only a run of one byte, a word of its dictionaries, or an operand. So
//! many calls on an empty input list them, and each is then put where it could matter.
//!
//! libFuzzer has 32 slots for comparisons of 8 bytes, and picks one by the operands' first bytes.
//! Later comparisons overwrite most slots, always the same ones for one input. So before a text is run
//! for a listing, some of its strings get a new first character, and some of its numbers a new value.
//!
//! Most wide numbers in those slots are hashes, which differ from run to run. A constant of the program
//! is told from them by coming again in a later listing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::editor::Editor;
use super::leaves::{Binary, Spelling};
use super::mutator::ByteMutator;
use super::outline::Outline;

const PROBES: usize = 1024;
/// libFuzzer keeps no longer word.
const LONGEST: usize = 64;
/// The most strings and the most numbers that are tried after one listing.
const MOST_STRINGS: usize = 24;
const MOST_NUMBERS: usize = 3;
/// A number with this many telling bytes cannot be guessed, and is tried in all its readings.
const WIDE: usize = 5;
/// The most leaves of a text that are changed for a listing.
const MOST_CHANGED: usize = 8;
/// An operand that has been listed this often is seldom tried again.
const FAMILIAR: u8 = 6;
const COUNTERS: usize = 1 << 16;
/// Hashes and addresses would fill all counters in the end, so they start again this often.
const LISTINGS_PER_RESET: usize = 512;

enum Operand {
    Text(Vec<u8>),
    Number(u64),
}

#[derive(Default)]
pub(super) struct Operands {
    /// The text that was run for the listing.
    text: Option<Arc<Outline>>,
    /// Whether that run was the last one, and has yet to be listed.
    pub is_due: bool,
    /// Those that have yet to be tried.
    pending: Vec<Operand>,
    /// How often each has been listed, by its hash.
    counts: Vec<u8>,
    /// The listing in which each wide number first came, by its [`inner_bytes`].
    first_listings: FxHashMap<u64, usize>,
    listings: usize,
}

impl Operands {
    /// The text to run next. It is `outline`'s, with strings of the same lengths.
    pub fn begin(&mut self, mut outline: Arc<Outline>, editor: &mut Editor) -> Vec<u8> {
        for _ in 0..MOST_CHANGED {
            outline = with_other_slot(&outline, editor).unwrap_or(outline);
        }
        self.is_due = true;
        self.text.insert(outline).text.to_vec()
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.pending.iter().filter_map(|operand| match operand {
            Operand::Text(word) => Some(&word[..]),
            Operand::Number(_) => None,
        })
    }

    /// The text with the next operand that it has a place for.
    pub fn next_trial(&mut self, editor: &mut Editor) -> Option<Vec<u8>> {
        let text = self.text.as_ref()?;
        std::iter::from_fn(|| self.pending.pop()).find_map(|operand| operand.put_into(text, editor))
    }

    pub fn list(&mut self, editor: &mut Editor, mutate_bytes: &mut ByteMutator) {
        self.is_due = false;
        let text = self.text.as_ref().map_or(&[][..], |outline| &outline.text);
        if self.listings.is_multiple_of(LISTINGS_PER_RESET) {
            self.counts = vec![0; COUNTERS];
            self.first_listings.clear();
        }
        self.listings += 1;
        let (mut strings, mut numbers) = (Vec::new(), Vec::new());
        for _ in 0..PROBES {
            let buffer = &mut [0; LONGEST];
            let size = mutate_bytes(buffer, 0, LONGEST).min(LONGEST);
            let word = &buffer[..size];
            if word.iter().all(|&byte| byte == word[0]) {
                continue;
            }
            let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, word);
            let count = &mut self.counts[hash as usize % COUNTERS];
            *count = count.saturating_add(1);
            if *count > FAMILIAR && !editor.rng().one_in(32) {
                continue;
            }
            if size > 2 && word.iter().all(|byte| (b' '..=b'~').contains(byte)) {
                // The other side of a comparison is a piece of the text itself.
                let readings = readings(word);
                if !text.windows(size).any(|piece| readings.iter().any(|it| it == piece)) {
                    strings.extend(readings);
                }
            } else if matches!(size, 2 | 4 | 8) {
                let number = word.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
                let swapped = number.swap_bytes() >> (64 - 8 * size);
                if !is_address(number) && !is_address(swapped) {
                    let is_swapped = spread(number) < WIDE && editor.rng().one_in(2);
                    let is_constant = spread(number) >= WIDE
                        && *self.first_listings.entry(inner_bytes(number)).or_insert(self.listings)
                            < self.listings;
                    numbers.push((is_constant, if is_swapped { swapped } else { number }));
                }
            }
        }
        // Small numbers are mostly lengths, and other mutations reach them.
        numbers.sort_unstable_by_key(|&(is_constant, it)| {
            std::cmp::Reverse((is_constant, spread(it)))
        });
        self.pending.clear();
        self.pending.extend(strings.into_iter().take(MOST_STRINGS).map(Operand::Text));
        for (_, number) in numbers.into_iter().take(MOST_NUMBERS) {
            match spread(number) {
                WIDE.. => self.pending.extend(neighbours(number).map(Operand::Number)),
                _ => self.pending.push(Operand::Number(number)),
            }
        }
    }
}

/// `outline` with one leaf changed, so that libFuzzer keeps a comparison with it in another slot.
fn with_other_slot(outline: &Outline, editor: &mut Editor) -> Option<Arc<Outline>> {
    const SHORTEST: usize = 4;
    let is_worth_it = |&leaf: &usize| {
        let text = outline.text_of(leaf);
        text.len() >= SHORTEST || Spelling::of(text, false) == Spelling::Number
    };
    let leaf = (0..4).filter_map(|_| outline.random_leaf(editor.rng())).find(is_worth_it)?;
    let (spelling, mut content) = editor.leaf(outline, leaf);
    if spelling == Spelling::Number {
        content = (1 + editor.rng().below(32)).to_string().into();
    } else {
        *content.first_mut().filter(|first| first.is_ascii())? =
            b'a' + editor.rng().below(26) as u8;
    }
    let text = editor.with_leaf(outline, leaf, &spelling.spell(&content))?;
    editor.outline(&text)
}

/// What nearly all the [`neighbours`] of a number share, whichever way round it is read.
fn inner_bytes(number: u64) -> u64 {
    (number << 8 >> 16).min(number.swap_bytes() << 8 >> 16)
}

/// What an operand of 8 bytes could have been. libFuzzer may reverse one, and then add or subtract
/// one.
fn neighbours(number: u64) -> impl Iterator<Item = u64> {
    let near = [0, 1, -1].map(|step| number.wrapping_add_signed(step));
    near.into_iter().flat_map(|it| [it, it.swap_bytes()])
}

fn readings(word: &[u8]) -> Vec<Vec<u8>> {
    let Ok(bytes) = word.try_into() else { return vec![word.into()] };
    neighbours(u64::from_le_bytes(bytes)).map(|it| it.to_le_bytes().into()).collect()
}

/// Whether a number looks like a pointer into the heap or the stack.
fn is_address(number: u64) -> bool {
    (0x5000_0000_0000..0x8000_0000_0000).contains(&number)
}

/// How many of a number's bytes are neither all zeros nor all ones.
fn spread(number: u64) -> usize {
    number.to_le_bytes().into_iter().filter(|&byte| !matches!(byte, 0 | u8::MAX)).count()
}

impl Operand {
    /// `original` with the operand in one of its leaves, if that is valid.
    fn put_into(&self, original: &Outline, editor: &mut Editor) -> Option<Vec<u8>> {
        const TRIES: usize = 4;
        let fits = |leaf: &usize, is_choosy: bool| {
            let text = original.text_of(*leaf);
            match (self, Spelling::of(text, editor.is_json())) {
                (Operand::Number(_), spelling) => spelling == Spelling::Number,
                (Operand::Text(_), Spelling::Number) => false,
                // Strings are compared only once their lengths are equal.
                (Operand::Text(word), spelling) => {
                    !is_choosy || spelling.content(text).len() == word.len()
                }
            }
        };
        let leaves = || original.leaves.iter().map(|&leaf| leaf as usize);
        let mut places: Vec<_> = leaves().filter(|leaf| fits(leaf, true)).collect();
        if places.is_empty() {
            places.extend(leaves().filter(|leaf| fits(leaf, false)));
        }
        // A long list would otherwise take nearly every trial from the other fields.
        if editor.is_json() && !editor.rng().one_in(4) {
            places.dedup_by_key(|leaf| original.parts[*leaf].kind);
        }
        (0..TRIES.min(places.len())).find_map(|_| {
            let leaf = places.swap_remove(editor.rng().below(places.len()));
            let text = match self {
                Operand::Text(word) => editor.leaf(original, leaf).0.spell(word),
                Operand::Number(number) => {
                    let signed = editor.rng().one_in(4);
                    let binary = if signed { Binary::Signed } else { Binary::Unsigned };
                    binary.spell(number.to_le_bytes())
                }
            };
            editor.with_leaf(original, leaf, &text)
        })
    }
}
