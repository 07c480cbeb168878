//! A whole mutator for libFuzzer: valid edits, near misses and libFuzzer's own mutations.
//!
//! libFuzzer takes a text from its corpus and mutates it up to five times in a row, and it runs the
//! program after each. Reading each of those results would cost more than editing it. So a valid
//! edit starts from the corpus's text again, whose outline is known, and only the other mutations
//! pile up. If that text is invalid, the edit starts from a valid one that libFuzzer chose lately.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::editor::{Editor, Structure};
use super::leaves::{Binary, Spelling};
use super::operands::Operands;
use super::outline::Outline;
use super::shrink::Shrinker;
use super::words::{Words, invented_word, spliced};
use super::{TextGenerator, hand_over};
use crate::support::chooser::{Chooser, Seeded};

/// The arguments and the result of `LLVMFuzzerMutate`.
pub(super) type ByteMutator<'a> = dyn FnMut(&mut [u8], usize, usize) -> usize + 'a;

/// The valid texts and the compared words that are remembered.
const RECENT_TEXTS: usize = 256;
const RECENT_WORDS: usize = 512;
/// libFuzzer's mutator may add this many bytes at once. It sets no such limit of its own once there
/// is a custom mutator, and long inputs are slow.
const MOST_GROWTH: usize = 24;
/// The program's comparisons are listed once in this many calls.
const CALLS_PER_LISTING: usize = 96;

#[derive(Clone, Copy)]
enum Mutation {
    /// A valid edit.
    Edit,
    /// libFuzzer's mutator inside a leaf, with a valid result.
    InLeaf,
    /// A new valid text.
    Sample,
    /// A value that breaks one keyword of a schema.
    NearMiss,
    /// Words and brackets added, dropped or replaced, whatever the grammar says.
    Words,
    /// libFuzzer's mutator on the whole input.
    Bytes,
}

const MIX: [(usize, Mutation); 6] = [
    (200, Mutation::Edit),
    (40, Mutation::InLeaf),
    (1, Mutation::Sample),
    (4, Mutation::NearMiss),
    (300, Mutation::Words),
    (400, Mutation::Bytes),
];
/// The first of [`MIX`] give valid texts.
const VALID: usize = 3;

/// A mutator for libFuzzer, which [`fuzz_grammar!`](crate::fuzz_grammar) installs.
///
/// By default it mixes valid edits, crossover, near misses and libFuzzer's own mutations. It learns
/// from the texts that it is given, so a result depends on the earlier calls too.
pub struct Mutator {
    generator: TextGenerator,
    is_valid_only: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_result: Vec<u8>,
    /// The corpus's text from which the current row of mutations began, if that is valid.
    base: Option<Arc<Outline>>,
    valid_texts: Vec<Arc<Outline>>,
    operands: Operands,
    words: Vec<Vec<u8>>,
    units: [Words; 2],
    shrinker: Option<Shrinker>,
}

/// Keeps `item`, in the place of a random one if there are `most` already.
fn remember<T>(items: &mut Vec<T>, item: T, most: usize, rng: &mut Chooser) {
    if items.len() < most { items.push(item) } else { items[rng.below(most)] = item }
}

impl Mutator {
    /// The default mix for the grammar of `generator`.
    pub fn new(generator: TextGenerator) -> Self {
        Mutator { generator, is_valid_only: false, state: Mutex::default() }
    }

    /// Whether every result is a valid text. Default: `false`.
    #[must_use]
    pub fn valid_only(mut self, is_valid_only: bool) -> Self {
        self.is_valid_only = is_valid_only;
        self
    }

    /// The body of `libfuzzer_sys::fuzz_mutator!`, where `mutate_bytes` is
    /// `libfuzzer_sys::fuzzer_mutate`. It replaces the first `size` bytes of `data` and returns the
    /// new size, which is 0 if it has no text that fits.
    ///
    /// A `size` above `max_size` is how libFuzzer asks for a crash to be minimised. Those calls give
    /// the shorter forms of the first such input in turn, which are valid if it is.
    pub fn mutate(
        &self,
        data: &mut [u8],
        size: usize,
        max_size: usize,
        seed: u32,
        mut mutate_bytes: impl FnMut(&mut [u8], usize, usize) -> usize,
    ) -> usize {
        let (text, max_size) = (&data[..size.min(data.len())], max_size.min(data.len()));
        let result = if text.len() > max_size {
            self.shorter(text, max_size)
        } else {
            self.call(text, max_size, seed, |call| call.mutate(text, &mut mutate_bytes))
        };
        hand_over(result, data)
    }

    /// The body of `libfuzzer_sys::fuzz_crossover!`. It puts a part of `second` into `first`, and
    /// returns the size of the text in `out`. That is often 0, and libFuzzer then mutates instead.
    pub fn crossover(&self, first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
        // libFuzzer would otherwise spend half of its runs on crossovers. And no run may come
        // between a text's and the listing of its operands.
        if seed.is_multiple_of(2) || self.state.lock().operands.is_due {
            return 0;
        }
        hand_over(self.call(first, out.len(), seed, |call| call.crossover(first, second)), out)
    }

    fn call(
        &self,
        text: &[u8],
        max_size: usize,
        seed: u32,
        run: impl FnOnce(&mut Call) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let entropy = &mut Seeded(Xoshiro256PlusPlus::seed_from_u64(seed.into()));
        let (state, limit) = (&mut *self.state.lock(), self.generator.limit_under(max_size));
        let result = self.generator.with_editor(entropy, limit, |editor| {
            if text != state.last_result {
                state.base = editor.outline(text);
                if let Some(base) = state.base.clone() {
                    remember(&mut state.valid_texts, base, RECENT_TEXTS, editor.rng());
                }
            }
            run(&mut Call { mutator: self, state, editor })
        });
        let result = result.filter(|text| !text.is_empty() && text.len() <= limit);
        // After a failure libFuzzer calls again with the same input.
        state.last_result.clear();
        state.last_result.extend_from_slice(result.as_deref().unwrap_or(text));
        result
    }

    /// In a row of such calls, libFuzzer passes the last result with the first input's size. So only
    /// a new size tells of a new input.
    fn shorter(&self, text: &[u8], max_size: usize) -> Option<Vec<u8>> {
        let shrinker = &mut self.state.lock().shrinker;
        shrinker.take_if(|shrinker| shrinker.text.len() != text.len());
        self.generator.with_shrinking_editor(|editor| {
            let shrinker = shrinker.get_or_insert_with(|| Shrinker::new(text, editor));
            if self.is_valid_only && !shrinker.stays_valid() {
                return self.generator.change_for_fuzzer(text, None, max_size, 0);
            }
            let fits = |text: &Vec<u8>| (1..=max_size).contains(&text.len());
            std::iter::from_fn(|| shrinker.offer(editor)).find(fits).or_else(|| {
                *shrinker = Shrinker::new(&shrinker.text, editor);
                std::iter::from_fn(|| shrinker.offer(editor)).find(fits)
            })
        })
    }
}

/// One call of a mutator.
struct Call<'a, 'e> {
    mutator: &'a Mutator,
    state: &'a mut State,
    editor: &'a mut Editor<'e>,
}

impl Call<'_, '_> {
    fn mutate(&mut self, text: &[u8], mutate_bytes: &mut ByteMutator) -> Option<Vec<u8>> {
        if let Some(result) = self.try_operand(mutate_bytes) {
            return Some(result);
        }
        let mix = if self.mutator.is_valid_only { &MIX[..VALID] } else { &MIX };
        match self.editor.rng().weighted(mix)? {
            Mutation::Edit => self.edit(text, None),
            Mutation::InLeaf => self.in_leaf(mutate_bytes).or_else(|| self.edit(text, None)),
            Mutation::Sample => self.mutator.generator.write_sample(&mut self.editor.writer),
            Mutation::NearMiss => {
                let original = self.valid_text()?;
                let misses = self.mutator.generator.misses().ok()??;
                let (text, limit) = (str::from_utf8(&original.text).ok()?, self.editor.limit());
                misses.near(text, 2, limit, self.editor.rng()).map(Vec::from)
            }
            Mutation::Words => self.change_words(text, None),
            Mutation::Bytes => self.with_bytes(text, mutate_bytes),
        }
    }

    fn crossover(&mut self, first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
        if self.mutator.is_valid_only || self.editor.rng().one_in(4) {
            return self.edit(first, Some(second));
        }
        self.change_words(first, Some(second))
    }

    fn recent_text(&mut self) -> Option<Arc<Outline>> {
        let texts = &self.state.valid_texts;
        texts.get(self.editor.rng().below(texts.len())).cloned()
    }

    fn valid_text(&mut self) -> Option<Arc<Outline>> {
        self.state.base.clone().or_else(|| self.recent_text())
    }

    fn edit(&mut self, text: &[u8], donor: Option<&[u8]>) -> Option<Vec<u8>> {
        // A repair is slow, but it is how an invalid seed's content gets into valid texts.
        let repairs = self.state.base.is_none() && self.editor.rng().one_in(256);
        let edited = self.valid_text().filter(|_| !repairs).and_then(|original| {
            let donor = donor.and_then(|it| self.editor.outline(it).or_else(|| self.recent_text()));
            self.editor.edit(&original, donor.as_deref())
        });
        edited.or_else(|| {
            let result = self.editor.mutate(text, donor)?;
            // The program may find nothing new in it, and then libFuzzer never passes it back.
            if let Some(outline) = self.editor.outline(&result) {
                remember(&mut self.state.valid_texts, outline, RECENT_TEXTS, self.editor.rng());
            }
            Some(result)
        })
    }

    fn with_bytes(&mut self, text: &[u8], mutate_bytes: &mut ByteMutator) -> Option<Vec<u8>> {
        let growth = if self.editor.rng().one_in(64) { 16 * MOST_GROWTH } else { MOST_GROWTH };
        let room = (text.len() + growth).min(self.editor.limit());
        if room == 0 || room < text.len() {
            return None;
        }
        let mut bytes = Vec::with_capacity(room);
        bytes.extend_from_slice(text);
        bytes.resize(room, 0);
        let size = mutate_bytes(&mut bytes, text.len(), room);
        bytes.truncate(size);
        Some(bytes)
    }

    /// Lets libFuzzer mutate what a leaf holds: a string's characters, or a number's digits or bits.
    fn in_leaf(&mut self, mutate_bytes: &mut ByteMutator) -> Option<Vec<u8>> {
        const TRIES: usize = 8;
        let original = self.valid_text()?;
        (0..TRIES).find_map(|_| {
            let leaf = original.random_leaf(self.editor.rng())?;
            let (spelling, content) = self.editor.leaf(&original, leaf);
            let binary = (spelling == Spelling::Number).then(|| Binary::read(&content)).flatten();
            let text = match binary.filter(|_| self.editor.rng().one_in(2)) {
                Some((binary, mut bytes)) => {
                    let size = mutate_bytes(&mut bytes, 8, 8).min(8);
                    bytes[size..].fill(0);
                    binary.spell(bytes)
                }
                None if spelling != Spelling::Number && self.editor.rng().one_in(4) => {
                    spelling.spell(self.recent_word()?)
                }
                None => spelling.spell(&self.with_bytes(&content, mutate_bytes)?),
            };
            self.editor.with_leaf(&original, leaf, &text)
        })
    }

    fn recent_word(&mut self) -> Option<&[u8]> {
        let words = &self.state.words;
        words.get(self.editor.rng().below(words.len())).map(Vec::as_slice)
    }

    /// Now and then has a valid text run, lists what that run compared, and tries each in the text.
    fn try_operand(&mut self, mutate_bytes: &mut ByteMutator) -> Option<Vec<u8>> {
        let State { operands, words, .. } = &mut *self.state;
        if operands.is_due {
            operands.list(self.editor, mutate_bytes);
            for word in operands.words() {
                remember(words, word.into(), RECENT_WORDS, self.editor.rng());
            }
        }
        operands.next_trial(self.editor).or_else(|| {
            let text = self.editor.rng().one_in(CALLS_PER_LISTING).then(|| self.valid_text())??;
            Some(self.state.operands.begin(text, self.editor))
        })
    }

    /// Replaces a few units of `text` by some of `donor`, or else by some from elsewhere.
    fn change_words(&mut self, text: &[u8], donor: Option<&[u8]>) -> Option<Vec<u8>> {
        let new = match (donor, self.editor.rng().below(8)) {
            (Some(donor), _) => self.units_of(donor),
            _ if self.editor.rng().one_in(4) => invented_word(self.editor.rng()),
            (None, 0) => Vec::new(),
            (None, 1) => self.units_of(text),
            (None, 2) => self.recent_word()?.into(),
            (None, choice) => match self.editor.structure {
                Structure::Rules(tables) if choice > 3 => tables.fragment(16, self.editor.rng())?,
                _ => {
                    let source = self.recent_text()?;
                    source.text_of(source.random_part(self.editor.rng())).into()
                }
            },
        };
        let (words, rng) = (&mut self.state.units[0], self.editor.rng());
        words.read(text);
        let token = if rng.one_in(6) { words.count() } else { rng.below(words.count()) };
        let dropped = match rng.below(8) {
            0 => words.start(token)..text.len(),
            1..5 if !new.is_empty() => words.units(token, 0),
            _ => words.units(token, 1 + rng.streak(3)),
        };
        Some(spliced(text, dropped, &new))
    }

    fn units_of(&mut self, text: &[u8]) -> Vec<u8> {
        let (words, rng) = (&mut self.state.units[1], self.editor.rng());
        words.read(text);
        let token = rng.below(words.count());
        text[words.units(token, 1 + rng.streak(2))].into()
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutator").field("valid_only", &self.is_valid_only).finish_non_exhaustive()
    }
}

/// Makes a grammar the mutator of a `cargo fuzz` target, whose crate depends on `libfuzzer-sys`.
///
/// The argument is a [`Result`](crate::Result) of a [`Grammar`](crate::Grammar), and an error ends the
/// fuzzer with its message. By default the [`Mutator`] mixes valid and invalid texts. With
/// `valid_only:` before the grammar, all are valid.
///
/// ```ignore
/// maskwright::fuzz_grammar!(maskwright::Grammar::from_lark(include_str!("sql.lark")));
///
/// libfuzzer_sys::fuzz_target!(|data: &[u8]| {
///     let _ = my_database::run(data);
/// });
/// ```
#[macro_export]
macro_rules! fuzz_grammar {
    (valid_only: $grammar:expr $(,)?) => {
        $crate::fuzz_grammar!(@install true, $grammar);
    };
    (@install $is_valid_only:literal, $grammar:expr) => {
        const _: () = {
            static MASKWRIGHT_MUTATOR: ::std::sync::LazyLock<$crate::Mutator> =
                ::std::sync::LazyLock::new(|| {
                    let grammar: $crate::Result<$crate::Grammar> = $grammar;
                    match grammar.and_then(|grammar| $crate::TextGenerator::new(&grammar)) {
                        Ok(texts) => $crate::Mutator::new(texts).valid_only($is_valid_only),
                        Err(error) => {
                            ::std::eprintln!("error in the fuzz target's grammar: {error}");
                            ::std::process::exit(1)
                        }
                    }
                });

            ::libfuzzer_sys::fuzz_mutator!(
                |data: &mut [u8], size: usize, max_size: usize, seed: u32| {
                    let bytes = ::libfuzzer_sys::fuzzer_mutate;
                    MASKWRIGHT_MUTATOR.mutate(data, size, max_size, seed, bytes)
                }
            );

            ::libfuzzer_sys::fuzz_crossover!(
                |first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
                    MASKWRIGHT_MUTATOR.crossover(first, second, out, seed)
                }
            );
        };
    };
    ($grammar:expr $(,)?) => {
        $crate::fuzz_grammar!(@install false, $grammar);
    };
}
