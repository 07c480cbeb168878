//! The drafts of one request.

use std::fmt;
use std::sync::Arc;

use super::Drafter;
use super::guess::{Cursor, Guesser};
use super::outline::Gap;
use super::source::{BREAK, Source};
use super::speller::{Guessed, Speller};
use crate::engine::progress::Progress;
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::Matcher;
use crate::support::work;
use crate::vocab::{Pieces, TokenId, Vocabulary, bits};

/// Of a longer prompt, only the end is copied from.
const MOST_PROMPT_TOKENS: usize = 1 << 17;
/// A token that is less likely is not drafted, however little it costs.
const LEAST_CHANCE: f32 = 0.02;
/// A pass over one token multiplies vectors, and any longer one matrices. On a CPU that change costs
/// about as much as this many further tokens.
const SECOND_TOKEN: f32 = 6.0;
/// A byte that is less likely says nothing of how the token before it ends.
const LONG_SHOT: f32 = 0.3;
/// The weight of a byte that the model could have written as a part of its last token.
const PASSED_OVER: f32 = 0.05;
/// What is left of each earlier draft's weight after one more.
const DECAY: f32 = 0.85;

/// Proposes the drafts of one request. [`Drafter::start`] makes one.
///
/// It reads the accepted tokens from the matcher, so it need not be told of them, nor of a rollback.
pub struct Drafts {
    drafter: Drafter,
    pieces: Arc<Pieces>,
    /// A copy of the matcher's, on which bytes are tried. It has the tokens that are learned from.
    progress: Progress,
    cursor: Cursor,
    source: Source,
    gaps: Vec<(u64, Gap)>,
    /// The latest guess, sent or not, and the position at which it starts.
    guessed: Vec<Guessed>,
    guessed_at: usize,
    record: Record,
}

/// How this request's latest guesses have fared. Each is a sum in which older ones weigh less.
#[derive(Default)]
struct Record {
    expected: f32,
    right: f32,
    /// The tokens that recent passes have given, and what they cost.
    tokens: f32,
    cost: f32,
}

impl Record {
    /// Scales the chances down where the model does worse than they say, as it may at a high
    /// temperature or with tokens that are not the tokenizer's own.
    fn trust(&self) -> f32 {
        ((self.right + 2.0) / (0.8 * self.expected + 2.0)).min(1.0)
    }

    /// The tokens for each unit of cost, which a longer pass has to beat.
    fn pace(&self) -> f32 {
        ((self.tokens + 1.5) / (self.cost + 1.0)).max(1.0)
    }
}

impl Drafts {
    pub(super) fn new(drafter: Drafter, matcher: &Matcher, prompt: &[TokenId]) -> Self {
        let vocabulary = matcher.vocabulary();
        let mut text = Vec::new();
        for &token in &prompt[prompt.len().saturating_sub(MOST_PROMPT_TOKENS)..] {
            text.extend_from_slice(vocabulary.text(token).unwrap_or(&[BREAK]));
        }
        text.push(BREAK);
        let mut progress = matcher.progress().clone();
        progress.truncate(0);
        let (cursor, gaps, guessed, guessed_at, record) = Default::default();
        let (pieces, source) = (Pieces::of(vocabulary), Source::new(text));
        Drafts { drafter, pieces, progress, cursor, source, gaps, guessed, guessed_at, record }
    }

    /// The tokens that are likely to come next, which may be none. `matcher` allows them in this
    /// order, and stays where it is. They never hold end-of-sequence.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if `matcher` has another vocabulary than the one that
    /// these drafts were started with. A limit that a guess would pass only ends the draft.
    pub fn propose(&mut self, matcher: &mut Matcher) -> Result<Vec<TokenId>> {
        self.propose_in_batch(matcher, usize::MAX, 1)
    }

    /// Like [`propose`](Self::propose), with at most `max_tokens`, for a pass that `rows` requests
    /// share. Each pays less of such a pass, so a token has to be likelier to be worth its cost.
    pub fn propose_in_batch(
        &mut self,
        matcher: &mut Matcher,
        max_tokens: usize,
        rows: usize,
    ) -> Result<Vec<TokenId>> {
        // The first pass reads the prompt.
        let is_alone = rows <= 1 && matcher.accepted_tokens() > 0;
        self.propose_for_pass(matcher, max_tokens, rows, is_alone)
    }

    /// `is_alone` says whether the pass would read only one token without a draft.
    pub(crate) fn propose_for_pass(
        &mut self,
        matcher: &mut Matcher,
        max_tokens: usize,
        rows: usize,
        is_alone: bool,
    ) -> Result<Vec<TokenId>> {
        self.learn(matcher)?;
        let (cost, rows) = (self.drafter.token_cost, rows.max(1) as f32);
        let cost = cost * rows / (1.0 + cost * (rows - 1.0));
        let least = (cost * self.record.pace()).max(LEAST_CHANCE);
        let (position, most) = (self.progress.position(), max_tokens.min(self.drafter.max_tokens));
        if position == matcher.accepted_tokens() {
            // A passed limit only ends the guesses, and the matcher checks those that were made.
            let _ = work::step(|| {
                self.guess(most, least);
                Ok(())
            });
            self.progress.truncate(position);
            self.guessed_at = position;
        }
        let trust = self.record.trust();
        let mut sent = self.guessed.iter().take_while(|it| it.chance * trust >= least).count();
        let gain = |tokens| self.guessed[..tokens].iter().map(|it| it.chance * trust).sum::<f32>();
        let price = |tokens| match tokens {
            1.. if is_alone => cost * (tokens as f32 + SECOND_TOKEN),
            _ => cost * tokens as f32,
        };
        if gain(sent) < price(sent) * self.record.pace() {
            sent = 0;
        }
        let mut draft = Vec::from_iter(self.guessed[..sent].iter().map(|it| it.token));
        draft.truncate(matcher.count_allowed(&draft).unwrap_or(0));
        self.record.tokens = DECAY * self.record.tokens + 1.0 + gain(draft.len());
        self.record.cost = DECAY * self.record.cost + 1.0 + price(draft.len());
        Ok(draft)
    }

    /// Learns from the tokens that `matcher` has accepted since the last call. Each proposal does
    /// that too, so call this only once, at the end of the output.
    ///
    /// # Errors
    ///
    /// It fails as [`propose`](Self::propose) does.
    pub fn learn(&mut self, matcher: &Matcher) -> Result<()> {
        if matcher.vocabulary().address() != self.progress.vocabulary.address() {
            let cause = "the matcher has another vocabulary than the one that began these drafts";
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let tokens = matcher.progress().tokens();
        self.judge(tokens.get(self.guessed_at..).unwrap_or_default());
        let known = self.progress.tokens();
        let mut learned = known.len();
        if !tokens.starts_with(known) {
            learned = known.iter().zip(tokens).take_while(|(one, other)| one == other).count();
            self.progress.truncate(0);
            self.source.forget_output();
            self.cursor = Cursor::default();
        }
        let vocabulary = matcher.vocabulary();
        for (position, &token) in tokens.iter().enumerate().skip(self.progress.position()) {
            // Only a matcher of another grammar has a token that is refused here.
            if !work::step(|| self.read(vocabulary, token, position >= learned)).unwrap_or(false) {
                break;
            }
        }
        Ok(())
    }

    /// Compares the latest guess with the tokens that came, as far as there are any.
    fn judge(&mut self, tokens: &[TokenId]) {
        let pairs = || self.guessed.iter().zip(tokens);
        if pairs().len() > 0 {
            let right = pairs().take_while(|&(guessed, &token)| guessed.token == token).count();
            // A wrong token also settles those that were guessed after it.
            let settled = if right < pairs().len() { self.guessed.len() } else { right };
            let expected: f32 = self.guessed[..settled].iter().map(|it| it.chance).sum();
            self.record.expected = DECAY * self.record.expected + expected;
            self.record.right = DECAY * self.record.right + right as f32;
        }
        self.guessed.clear();
    }

    fn read(&mut self, vocabulary: &Vocabulary, token: TokenId, is_new: bool) -> Result<bool> {
        let mut text = vocabulary.text(token).filter(|_| self.progress.is_usable(token));
        if self.progress.drops_space_now() {
            text = text.map(|text| text.strip_prefix(b" ").unwrap_or(text));
        }
        let Drafts { drafter, progress, cursor, source, gaps, .. } = self;
        let (recognizer, habits) = (&mut *progress.recognizer, &*drafter.habits);
        let mut guesser = Guesser { recognizer, habits, source, gaps, cursor, at: progress.state };
        let is_read = text.and_then(|text| guesser.read(text, is_new)).is_some();
        if !is_read {
            source.text.push(BREAK);
            cursor.end_copy();
        }
        source.index();
        progress.accept(token)
    }

    /// Guesses up to `most` tokens that have a chance of `least`. It may leave some in `progress`.
    fn guess(&mut self, most: usize, least: f32) {
        let (length, mut cursor) = (self.source.text.len(), self.cursor.clone());
        while self.guessed.len() < most && !self.progress.is_finished() {
            let start = self.guessed.len();
            if !self.guess_text(&mut cursor, most, least) || self.guess_marker(start).is_none() {
                break;
            }
            self.source.text.push(BREAK);
            cursor.end_copy();
        }
        self.source.text.truncate(length);
        let likely = self.guessed.iter().take_while(|it| it.chance >= least).count();
        self.guessed.truncate(likely.min(most));
    }

    /// Adds the tokens of some guessed bytes. Returns whether it stopped before a whole token.
    fn guess_text(&mut self, cursor: &mut Cursor, most: usize, least: f32) -> bool {
        let Drafts { drafter, pieces, progress, source, gaps, guessed, .. } = self;
        let (mut last, mut lacks_space) =
            (progress.tokens().last().copied(), progress.drops_space_now());
        let Progress { recognizer, vocabulary, state, .. } = progress;
        let (recognizer, habits) = (&mut **recognizer, &*drafter.habits);
        let mut guesser = Guesser { recognizer, habits, source, gaps, cursor, at: *state };
        let mut speller = Speller::new(vocabulary, pieces, guessed);
        loop {
            let guesses = guesser.guesses();
            let best = guesses.best(|byte| weight_after(vocabulary, last, byte));
            let Some((byte, chance)) =
                best.filter(|&(byte, _)| guesser.step(&guesses, byte).is_some())
            else {
                return speller.cut(None) && guesser.recognizer.takes_whole_token(guesser.at);
            };
            let is_unlikely = speller.chance * chance < least;
            if is_unlikely && chance < LONG_SHOT {
                speller.cut(None);
                return false;
            }
            if speller.can_cut_before(byte, is_unlikely)
                && (!speller.cut(best) || is_unlikely || speller.guessed.len() >= most)
            {
                return false;
            }
            if std::mem::take(&mut lacks_space) {
                speller.push(b' ', 1.0);
            }
            speller.push(byte, chance);
            last = None;
        }
    }

    /// Steps over the guesses from `start` on, and adds a whole token if nothing else can follow.
    fn guess_marker(&mut self, start: usize) -> Option<()> {
        let progress = &mut self.progress;
        let mut unread = self.guessed[start..].iter();
        unread.all(|it| progress.accept(it.token).unwrap_or(false)).then_some(())?;
        let (at, position) = (progress.state, progress.position());
        let bytes = progress.recognizer.next_bytes(at);
        bytes.iter().all(|byte| progress.recognizer.step(at, byte).is_none()).then_some(())?;
        let mut tokens = Vec::from_iter(bits::ones(progress.recognizer.whole_tokens()));
        tokens.retain(|&token| {
            let is_allowed = progress.accept(token).unwrap_or(false);
            progress.truncate(position);
            is_allowed
        });
        let &[token] = &tokens[..] else { return None };
        let goes_on =
            !progress.is_complete() && progress.accept(token).ok()? && !progress.is_finished();
        let chance = self.guessed.last().map_or(1.0, |last| last.chance);
        goes_on.then(|| self.guessed.push(Guessed { token, chance }))
    }
}

/// A model that wrote `"` and not `",` will hardly write a comma next.
fn weight_after(vocabulary: &Vocabulary, last: Option<TokenId>, byte: u8) -> f32 {
    let trie = vocabulary.trie();
    let last = last.filter(|_| byte.is_ascii_punctuation()).and_then(|it| vocabulary.text(it));
    let longer = last.and_then(|text| trie.child(trie.find(text)?, byte));
    if longer.is_some_and(|node| !trie.own(node).is_empty()) { PASSED_OVER } else { 1.0 }
}

impl fmt::Debug for Drafts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drafts").field("drafter", &self.drafter).finish_non_exhaustive()
    }
}
