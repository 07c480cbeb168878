//! Random texts of a grammar, for fuzzing: samples, mutations, near misses and shrinking.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `writer` | Steps a recogniser through its own proposals and drops what is refused, so a wrong proposal can cost variety but never validity |
//! | `outline`, `json`, `rules` | The tree of a valid text, and edits of it |
//! | `mutation` | Changes and repairs a text of any grammar, with the writer alone |
//! | `editor`, `leaves` | Chooses among those, and changes names, strings and numbers |
//! | `typos`, `words` | Changes that take no notice of the grammar |
//! | `shrink`, `strategy` | Shorter texts, and `proptest`'s way to ask for them |
//! | `mutator`, `operands` | The mix of them all for libFuzzer |

mod editor;
mod json;
mod leaves;
mod mutation;
mod mutator;
mod operands;
mod outline;
mod rules;
mod shrink;
#[cfg(feature = "proptest")]
mod strategy;
mod typos;
mod words;
mod writer;

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use arbitrary::Unstructured;
use parking_lot::Mutex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::engine::completion::Completion;
use crate::engine::{self, Compiled, ShortestLengths};
use crate::error::{Error, ErrorKind, Result};
use crate::support::chooser::{Entropy, Seeded};
use crate::support::work;
use crate::syntax::compose::Kind;
use crate::syntax::grammar::Grammar;
use crate::syntax::schema::{JsonSource, Misses};
use crate::vocab::{Token, Vocabulary};
use editor::{Editor, Memory, Structure};
use mutation::Original;
pub use mutator::Mutator;
use rules::Tables;
use shrink::Shrinker;
#[cfg(feature = "proptest")]
pub use strategy::TextTree;
use writer::{Reading, Writer};

/// By default a text may be this much longer than the shortest. It is libFuzzer's default length.
const USUAL_BYTES: usize = 4096;
/// A sample aims at a length that is at least this far above the shortest text's, if the limit
/// allows.
const LEAST_SPARE_BYTES: usize = 128;
/// The samples that are tried for a near miss, and the changes to each.
const MISS_SAMPLES: usize = 400;
const MISS_CHANGES: usize = 8;
/// A recogniser is replaced after this many calls, since only a new one leaves behind what texts
/// have added to the compiled grammar.
const CALLS_PER_RECOGNIZER: usize = 256;

/// A vocabulary with one token for each byte. Its end-of-sequence token has an empty name, so that
/// no grammar can name it.
static BYTES: LazyLock<Result<Vocabulary>> = LazyLock::new(|| {
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    Vocabulary::new(bytes.chain([Token::Control(String::new())]), &[256])
});

/// Writes random texts of a grammar, with no model and no tokenizer. Clones are cheap, and threads
/// can share one.
///
/// A token that the grammar names is written as its name, and one that it gives by id as `<[7]>`.
///
/// ```
/// use maskwright::{Grammar, TextGenerator};
/// use rand::{SeedableRng, rngs::StdRng};
///
/// let die = Grammar::from_json_schema(r#"{"type": "integer", "minimum": 1, "maximum": 6}"#)?;
/// let (generator, mut rng) = (TextGenerator::new(&die)?, StdRng::seed_from_u64(1));
/// let is_valid = |text: String| matches!(text.parse(), Ok(1..=6));
/// assert!(is_valid(generator.sample(&mut rng)?));
/// assert!(is_valid(generator.mutate(b"3", &mut rng)?));
/// assert!(!is_valid(generator.near_miss(&mut rng)?));
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone)]
pub struct TextGenerator {
    shared: Arc<Shared>,
    max_bytes: Option<usize>,
}

struct Shared {
    compiled: Arc<dyn Compiled>,
    shortest: usize,
    schema: Option<JsonSource>,
    misses: OnceLock<Result<Misses>>,
    structure: Structure,
    /// One for each call that has been under way at the same time.
    spare: Mutex<Vec<Scratch>>,
}

/// What one call leaves to the next.
#[derive(Default)]
struct Scratch {
    reading: Option<Reading>,
    memory: Memory,
    calls: usize,
}

impl TextGenerator {
    /// A generator of the texts of `grammar`.
    ///
    /// # Errors
    ///
    /// [`Limit`](ErrorKind::Limit) if compiling the grammar passes one of its
    /// [`Limits`](crate::Limits). [`Budget`](ErrorKind::Budget) if it has no text of under 1 MiB.
    pub fn new(grammar: &Grammar) -> Result<Self> {
        let bytes = BYTES.as_ref().map_err(Error::clone)?;
        let compiled = work::compile(&grammar.limits, || engine::compile(grammar, bytes, true))?;
        let entropy = &mut Unstructured::new(&[]);
        let mut writer =
            Writer::resume(Reading::new(&*compiled, true), entropy, Completion::MOST_BYTES);
        if writer.finish().is_none() {
            let cause = "the grammar has no text of under 1 MiB";
            return Err(writer.error.take().unwrap_or(Error::new(ErrorKind::Budget, cause)));
        }
        let (schema, structure) = match grammar.root.kind() {
            Kind::Schema(schema, _) => {
                let comma = [b",", &*schema.layout().gaps[0]].concat();
                let is_json = schema.markup().is_none();
                (
                    Some(schema.clone()),
                    if is_json { Structure::Json(comma) } else { Structure::None },
                )
            }
            Kind::Rules(rules) if Tables::can_hold(&rules.network) => {
                let lengths =
                    work::compile(&grammar.limits, || ShortestLengths::new(rules, bytes))?;
                let tables = Tables::new(rules.network.clone(), lengths);
                (None, tables.map_or(Structure::None, Structure::Rules))
            }
            _ => (None, Structure::None),
        };
        let (shortest, misses, spare) = (writer.text.len(), OnceLock::new(), Mutex::default());
        let shared = Shared { compiled, shortest, schema, misses, structure, spare };
        Ok(TextGenerator { shared: Arc::new(shared), max_bytes: None })
    }

    /// The most bytes in a text, up to 1 MiB. Default: 4,096 more than the shortest text has. If no
    /// text fits, each call fails with an error of kind [`Budget`](ErrorKind::Budget).
    #[must_use]
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = Some(bytes.min(Completion::MOST_BYTES));
        self
    }

    /// A valid text. Edge cases come often: numbers at their bounds, empty and longest strings,
    /// escapes, and containers with the fewest and the most members.
    ///
    /// # Errors
    ///
    /// [`Budget`](ErrorKind::Budget) if no text fits in [`max_bytes`](Self::max_bytes), or
    /// [`Limit`](ErrorKind::Limit) if a limit keeps one from being found.
    pub fn sample(&self, rng: &mut impl Rng) -> Result<String> {
        self.write(&mut Seeded(rng), |editor| self.write_sample(&mut editor.writer))
    }

    /// The valid text that a fuzzer's bytes stand for. Once they run out, it ends as soon as it
    /// can.
    ///
    /// # Errors
    ///
    /// It fails as [`sample`](Self::sample) does.
    ///
    /// ```
    /// use maskwright::{Grammar, TextGenerator};
    ///
    /// let generator = TextGenerator::new(&Grammar::from_regex("ab*c")?)?;
    /// assert_eq!(generator.arbitrary(&mut arbitrary::Unstructured::new(&[]))?, "ac");
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn arbitrary(&self, bytes: &mut Unstructured) -> Result<String> {
        self.write(bytes, |editor| self.write_sample(&mut editor.writer))
    }

    /// A valid text that differs from `text` in one place, if there is one. An invalid `text` is
    /// repaired.
    ///
    /// # Errors
    ///
    /// It fails as [`sample`](Self::sample) does.
    pub fn mutate(&self, text: &[u8], rng: &mut impl Rng) -> Result<String> {
        self.write(&mut Seeded(rng), |editor| editor.mutate(text, None))
    }

    /// An invalid text that is one small change away from a valid one. For a schema it is JSON that
    /// every validator rejects, whether or not it asserts formats.
    ///
    /// # Errors
    ///
    /// [`Unsatisfiable`](ErrorKind::Unsatisfiable) if none is found, as for the schema `{}`. It also
    /// fails as [`sample`](Self::sample) does.
    pub fn near_miss(&self, rng: &mut impl Rng) -> Result<String> {
        self.find_near_miss(&mut Seeded(rng))
    }

    /// A small valid text that `still_fails`, made by dropping and simplifying parts of `text`. No
    /// single further part can be dropped from it. `still_fails` sees only valid texts that are
    /// shorter than the last one that it accepted, and none twice.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if `text` is invalid, or has more than 1 MiB.
    ///
    /// ```
    /// use maskwright::{Grammar, TextGenerator};
    ///
    /// let lists = Grammar::from_json_schema(r#"{"type": "array", "minItems": 2}"#)?;
    /// let text = br#"[true, {"a": [13, "b"]}, null, 2.5]"#;
    /// let small = TextGenerator::new(&lists)?.shrink(text, |text| text.contains("13"))?;
    /// assert!(small.contains("13") && small.len() < 16);
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn shrink(&self, text: &[u8], mut still_fails: impl FnMut(&str) -> bool) -> Result<String> {
        self.try_shrink(text, |shorter| Some(still_fails(shorter)))
    }

    /// Like [`shrink`](Self::shrink), but `still_fails` can end the search with `None`, as at a
    /// deadline. The result is then the shortest text so far.
    ///
    /// # Errors
    ///
    /// It fails as [`shrink`](Self::shrink) does.
    pub fn try_shrink(
        &self,
        text: &[u8],
        mut still_fails: impl FnMut(&str) -> Option<bool>,
    ) -> Result<String> {
        let mut shrinker = self.with_shrinking_editor(|editor| {
            if editor.writer.accepts(text) {
                return Ok(Shrinker::new(text, editor));
            }
            let valid = Original::read(text, &mut editor.writer).valid_bytes();
            let cause = match valid {
                _ if text.len() > Completion::MOST_BYTES => "it has more than 1 MiB".into(),
                _ if valid == text.len() => "it ends too soon".into(),
                _ => format!("the grammar refuses its byte at offset {valid}"),
            };
            let cause = format!("only a valid text can be shrunk, and {cause}");
            Err(editor.writer.error.take().unwrap_or(Error::new(ErrorKind::Argument, cause)))
        })?;
        // The caller's test runs between calls, so that it may use this generator too.
        while let Some(shorter) = self.with_shrinking_editor(|editor| shrinker.offer(editor))
            && let Some(fails) = still_fails(&String::from_utf8_lossy(&shorter))
        {
            if fails {
                self.with_shrinking_editor(|editor| shrinker.accept(shorter, editor));
            }
        }
        Ok(String::from_utf8_lossy(&shrinker.text).into())
    }

    /// [`mutate`](Self::mutate) with the arguments of `libfuzzer_sys::fuzz_mutator!`. It replaces
    /// the first `size` bytes of `data` and returns the new size, which is 0 if no text fits.
    pub fn fuzz_mutate(&self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        let (text, limit) = (&data[..size.min(data.len())], max_size.min(data.len()));
        hand_over(self.change_for_fuzzer(text, None, limit, seed), data)
    }

    /// Puts a part of `second` into `first`, with the arguments of `libfuzzer_sys::fuzz_crossover!`.
    /// It returns the size of the valid text in `out`, which is 0 if none fits.
    pub fn fuzz_crossover(&self, first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
        hand_over(self.change_for_fuzzer(first, Some(second), out.len(), seed), out)
    }

    fn limit(&self) -> usize {
        self.max_bytes.unwrap_or(self.shared.shortest + USUAL_BYTES)
    }

    /// The limit for a fuzzer that allows `max_size` bytes.
    fn limit_under(&self, max_size: usize) -> usize {
        max_size.min(self.max_bytes.unwrap_or(max_size))
    }

    fn with_editor<T>(
        &self,
        entropy: &mut dyn Entropy,
        limit: usize,
        run: impl FnOnce(&mut Editor) -> T,
    ) -> T {
        let Shared { compiled, structure, spare, .. } = &*self.shared;
        let mut scratch = spare.lock().pop().unwrap_or_default();
        scratch.calls += 1;
        let is_due = scratch.calls.is_multiple_of(CALLS_PER_RECOGNIZER);
        let reading = scratch.reading.take().filter(|_| !is_due);
        // A grammar that has outlines has no cap on tokens.
        let counts_tokens = matches!(structure, Structure::None);
        let reading = reading.unwrap_or_else(|| Reading::new(&**compiled, counts_tokens));
        let writer = Writer::resume(reading, entropy, limit);
        let mut editor = Editor { writer, structure, memory: &mut scratch.memory };
        let result = run(&mut editor);
        scratch.reading = Some(editor.writer.suspend());
        spare.lock().push(scratch);
        result
    }

    /// An editor for texts of any length, whose choices are always the same.
    fn with_shrinking_editor<T>(&self, run: impl FnOnce(&mut Editor) -> T) -> T {
        let entropy = &mut Seeded(Xoshiro256PlusPlus::seed_from_u64(0));
        self.with_editor(entropy, Completion::MOST_BYTES, run)
    }

    /// The text that `run` writes within the generator's limit, or why there is none.
    fn write(
        &self,
        entropy: &mut dyn Entropy,
        run: impl FnOnce(&mut Editor) -> Option<Vec<u8>>,
    ) -> Result<String> {
        let (limit, shortest) = (self.limit(), self.shared.shortest);
        self.with_editor(entropy, limit, |editor| {
            run(editor).and_then(|text| String::from_utf8(text).ok()).ok_or_else(|| {
                let cause = format!("no text fits in {limit} bytes: the shortest has {shortest}");
                editor.writer.error.take().unwrap_or(Error::new(ErrorKind::Budget, cause))
            })
        })
    }

    fn write_sample(&self, writer: &mut Writer) -> Option<Vec<u8>> {
        let (shortest, limit) = (self.shared.shortest, writer.proposal.most_bytes);
        let spare = limit.saturating_sub(shortest);
        let due = shortest + writer.proposal.rng.size(LEAST_SPARE_BYTES, spare);
        writer.text.clear();
        writer.proposal.aim(due);
        writer.grow(|_| false);
        writer.finish()?;
        Some(writer.text.clone())
    }

    fn change_for_fuzzer(
        &self,
        text: &[u8],
        donor: Option<&[u8]>,
        max_size: usize,
        seed: u32,
    ) -> Option<Vec<u8>> {
        let entropy = &mut Seeded(Xoshiro256PlusPlus::seed_from_u64(seed.into()));
        self.with_editor(entropy, self.limit_under(max_size), |editor| editor.mutate(text, donor))
    }

    /// What finds the near misses of a schema.
    fn misses(&self) -> Result<Option<&Misses>> {
        let Shared { schema, misses, .. } = &*self.shared;
        let misses = schema.as_ref().map(|schema| misses.get_or_init(|| schema.misses()).as_ref());
        misses.transpose().map_err(Error::clone)
    }

    fn find_near_miss(&self, entropy: &mut dyn Entropy) -> Result<String> {
        let (misses, limit) = (self.misses()?, self.limit());
        for attempt in 0..MISS_SAMPLES {
            let valid = self.write(entropy, |editor| self.write_sample(&mut editor.writer))?;
            let found = self.with_editor(entropy, limit, |Editor { writer, .. }| match misses {
                Some(misses) => misses.near(&valid, MISS_CHANGES, limit, &mut writer.proposal.rng),
                None => (0..MISS_CHANGES).find_map(|_| {
                    let rng = &mut writer.proposal.rng;
                    let text = typos::typo(&valid, attempt >= MISS_SAMPLES / 2, rng);
                    (text.len() <= limit && writer.refuses(text.as_bytes())).then_some(text)
                }),
            });
            if let Some(text) = found {
                return Ok(text);
            }
        }
        let what = if misses.is_some() { "JSON value" } else { "text" };
        let cause = format!(
            "there is no near miss: every {what} of up to {limit} bytes that was tried is valid"
        );
        Err(Error::new(ErrorKind::Unsatisfiable, cause))
    }
}

fn hand_over(text: Option<Vec<u8>>, out: &mut [u8]) -> usize {
    let text = text.unwrap_or_default();
    out[..text.len()].copy_from_slice(&text);
    text.len()
}

impl fmt::Debug for TextGenerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextGenerator").field("max_bytes", &self.limit()).finish_non_exhaustive()
    }
}
