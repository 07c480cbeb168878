//! Random texts of a grammar, for fuzzing: samples, mutations and near misses.
//!
//! Each recogniser proposes how a text could go on. The `writer` steps the recogniser through each
//! proposal and drops what is refused, so a wrong proposal can cost variety but never validity.
//! `mutation` uses the writer to change one place of a given text, and `typos` makes invalid texts.

mod mutation;
mod typos;
mod writer;

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::engine::completion::Completion;
use crate::engine::{self, Compiled};
use crate::error::{Error, ErrorKind, Result};
use crate::support::chooser::{Entropy, Seeded};
use crate::support::work;
use crate::syntax::compose::Kind;
use crate::syntax::grammar::Grammar;
use crate::syntax::schema::{JsonSource, Misses};
use crate::vocab::{Token, Vocabulary};
use mutation::Original;
use writer::Writer;

/// By default a text may be this much longer than the shortest. It is libFuzzer's default length.
const USUAL_BYTES: usize = 4096;
/// A sample aims at a length that is at least this far above the shortest text's, if the limit
/// allows.
const LEAST_SPARE_BYTES: usize = 128;
/// The samples that are tried for a near miss, and the changes to each.
const MISS_SAMPLES: usize = 400;
const MISS_CHANGES: usize = 8;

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
        let mut writer = Writer::new(&*compiled, entropy, Completion::MOST_BYTES);
        if writer.finish().is_none() {
            let cause = "the grammar has no text of under 1 MiB";
            return Err(writer.error.take().unwrap_or(Error::new(ErrorKind::Budget, cause)));
        }
        let schema = match grammar.root.kind() {
            Kind::Schema(schema, _) => Some(schema.clone()),
            _ => None,
        };
        let shared =
            Shared { compiled, shortest: writer.text.len(), schema, misses: OnceLock::new() };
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
        self.write_sample(&mut self.writer(&mut Seeded(rng), self.limit()))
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
        self.write_sample(&mut self.writer(bytes, self.limit()))
    }

    /// A valid text that differs from `text` in one place, if there is one. An invalid `text` is
    /// repaired.
    ///
    /// # Errors
    ///
    /// It fails as [`sample`](Self::sample) does.
    pub fn mutate(&self, text: &[u8], rng: &mut impl Rng) -> Result<String> {
        self.change(&mut self.writer(&mut Seeded(rng), self.limit()), text, None)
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

    fn write_sample(&self, writer: &mut Writer) -> Result<String> {
        let (shortest, limit) = (self.shared.shortest, writer.proposal.most_bytes);
        let spare = limit.saturating_sub(shortest);
        let due = shortest + writer.proposal.rng.size(LEAST_SPARE_BYTES, spare);
        writer.proposal.aim(due);
        writer.grow(|_| false);
        let finished = writer.finish();
        self.text_of(writer, finished)
    }

    fn change_for_fuzzer(
        &self,
        text: &[u8],
        donor: Option<&[u8]>,
        max_size: usize,
        seed: u32,
    ) -> Result<String> {
        let entropy = &mut Seeded(Xoshiro256PlusPlus::seed_from_u64(seed.into()));
        let limit = max_size.min(self.max_bytes.unwrap_or(max_size));
        self.change(&mut self.writer(entropy, limit), text, donor)
    }

    fn change(&self, writer: &mut Writer, text: &[u8], donor: Option<&[u8]>) -> Result<String> {
        let donor = donor.map(|donor| Original::read(donor, writer));
        let finished = mutation::mutate(writer, text, donor.as_ref());
        self.text_of(writer, finished)
    }

    fn writer<'a>(&self, entropy: &'a mut dyn Entropy, limit: usize) -> Writer<'a> {
        Writer::new(&*self.shared.compiled, entropy, limit)
    }

    fn find_near_miss(&self, entropy: &mut dyn Entropy) -> Result<String> {
        let Shared { compiled, schema, misses, .. } = &*self.shared;
        let misses = schema.as_ref().map(|schema| misses.get_or_init(|| schema.misses()).as_ref());
        let (misses, limit) = (misses.transpose().map_err(Error::clone)?, self.limit());
        for attempt in 0..MISS_SAMPLES {
            let mut writer = Writer::new(&**compiled, entropy, limit);
            let valid = self.write_sample(&mut writer)?;
            let found = match misses {
                Some(misses) => misses.near(&valid, MISS_CHANGES, limit, &mut writer.proposal.rng),
                None => (0..MISS_CHANGES).find_map(|_| {
                    let rng = &mut writer.proposal.rng;
                    let text = typos::typo(&valid, attempt >= MISS_SAMPLES / 2, rng);
                    (text.len() <= limit && writer.refuses(text.as_bytes())).then_some(text)
                }),
            };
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

    fn text_of(&self, writer: &mut Writer, finished: Option<()>) -> Result<String> {
        let (limit, shortest) = (writer.proposal.most_bytes, self.shared.shortest);
        let text = finished.and_then(|()| String::from_utf8(std::mem::take(&mut writer.text)).ok());
        text.ok_or_else(|| {
            let cause = format!("no text fits in {limit} bytes: the shortest has {shortest}");
            writer.error.take().unwrap_or(Error::new(ErrorKind::Budget, cause))
        })
    }
}

fn hand_over(text: Result<String>, out: &mut [u8]) -> usize {
    let text = text.unwrap_or_default();
    out[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

impl fmt::Debug for TextGenerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextGenerator").field("max_bytes", &self.limit()).finish_non_exhaustive()
    }
}
