//! Bans on top of any recogniser.
//!
//! A state is the grammar's and the bans' side by side, and a mask is the grammar's less the tokens
//! that would finish a ban. That can leave *traps*: tokens after which the grammar has only banned
//! text. Under the choices `cat` and `horse`, with `cat` banned, `c` is one. Finding all traps would
//! take the product of the two, so tokens are followed only where they are few.

use std::sync::Arc;

use hashbrown::HashMap;

use super::hazards::Safety;
use super::watch::{JsonStrings, Region, Watch};
use super::{Bans, Shared};
use crate::engine::completion::{ClassKind, Completer, Completion, Input};
use crate::engine::named_keys::{KeyNamer, NamedKeys};
#[cfg(feature = "fuzz")]
use crate::engine::proposal::{CutPoint, Proposal, Proposer};
use crate::engine::recognizer::{AnyRecognizer, Checkpoint, Recognizer};
use crate::error::{Error, ErrorKind};
use crate::support::{ByteSet, work};
use crate::vocab::{TokenId, bits};

/// Where the grammar and the bans leave at most this many tokens, as among constants, each of them is
/// followed to see whether it is a trap.
const FEW_TOKENS: u32 = 96;
/// Up to this many, as among the digits of a pattern, so is each that ends inside a ban in a text.
const SOME_TOKENS: u32 = 2048;
/// That search assumes a way on after this many bytes, or where more than `OPEN_BYTES` can come next.
const SEARCHED_BYTES: usize = 64;
pub(super) const OPEN_BYTES: usize = 64;

#[derive(Clone)]
pub(crate) struct Banned {
    pub(super) inner: Box<dyn AnyRecognizer>,
    pub(super) bans: Bans,
    strings: JsonStrings,
    pub(super) scratch: Vec<u32>,
    /// For classes of the grammar, its completion if that begins with a quote.
    pub(super) closings: HashMap<Box<[u32]>, Option<Arc<Completion>>>,
}

/// One search for a way on.
struct Search {
    steps_left: usize,
    /// Whether it is enough to reach a point at which no ban is begun.
    ends_at_rest: bool,
}

pub(super) type State = (Checkpoint, Watch);

pub(super) fn contradiction() -> Error {
    Error::new(ErrorKind::Banned, "the grammar needs text here that is banned")
}

impl Banned {
    pub fn new(inner: Box<dyn AnyRecognizer>, bans: Bans, strings: JsonStrings) -> Self {
        // These masks take a search of the vocabulary, which no step should wait for.
        let start = Watch::start(&bans.0.screen, strings).region;
        bans.0.usual_mask(start);
        if start == Region::BetweenStrings {
            bans.0.usual_mask(Region::InString);
        }
        Banned { inner, bans, strings, scratch: Vec::new(), closings: HashMap::default() }
    }

    /// Fills the mask, traps included. Returns how many tokens it has, unless they are too many to
    /// follow any.
    fn subtract(&mut self, (at, watch): State, mask: &mut [u32]) -> Option<u32> {
        let shared = &self.bans.0;
        self.inner.fill(at, mask);
        shared.subtract(watch, mask, &mut self.scratch);
        if watch.is_inside_a_character() {
            shared.vocabulary.controls().for_each(|(token, _)| bits::clear(mask, token));
        } else if !watch.can_end(&shared.screen) {
            bits::clear_all(mask, shared.vocabulary.eos_ids());
        }
        let is_text = matches!(watch.region, Region::Plain | Region::InString);
        let most = if is_text { SOME_TOKENS } else { FEW_TOKENS };
        let count = |words: &[u32]| words.iter().map(|word| word.count_ones()).sum::<u32>();
        let add = |sum: u32, words| Some(sum + count(words)).filter(|&sum| sum <= most);
        mask.chunks(64).try_fold(0, add)
    }

    /// Keeps those of `candidates` that are followed, in a mask of so many `tokens`.
    fn keep_followed(&mut self, at: State, candidates: &mut Vec<TokenId>, tokens: u32) {
        // The grammar's own completion is a way on, unless a ban may be in that way.
        if self.needs_no_detour(at) {
            return candidates.clear();
        } else if tokens <= FEW_TOKENS {
            return;
        }
        let letters = self.shortcuts().and_then(|json| json.string_letters(at));
        let Shared { screen, vocabulary, .. } = &*self.bans.0;
        let mut safety = letters.as_ref().map(|letters| Safety::new(screen, letters));
        candidates.retain(|&token| {
            let text = vocabulary.text(token).unwrap_or_default();
            let may_begin = text.last().is_some_and(|&last| !screen.inert.contains(last));
            may_begin.then(|| at.1.read(screen, text)).flatten().is_some_and(|end| {
                let safety = safety.as_mut().filter(|_| !text.contains(&b'"'));
                end != Watch::at_rest(screen, end.region)
                    && !safety.is_some_and(|it| it.is_safe(end))
            })
        });
    }

    /// The bans' state after `input`. A control token has no text, so a ban can go on behind it.
    pub(super) fn watch_after(&self, watch: Watch, input: Input) -> Option<Watch> {
        let shared = &self.bans.0;
        let token = match input {
            Input::Byte(byte) => return watch.step(&shared.screen, byte),
            Input::Token(token) if self.bans.has_token(token) => return None,
            Input::Token(token) => token,
        };
        match shared.vocabulary.text(token) {
            Some(text) => watch.read(&shared.screen, text),
            None if watch.is_inside_a_character() => None,
            None if shared.vocabulary.eos_ids().contains(&token) => {
                watch.can_end(&shared.screen).then_some(watch)
            }
            None => Some(watch),
        }
    }

    /// Reads `input`, trap or not.
    pub(super) fn after(&mut self, (at, watch): State, input: Input) -> Option<State> {
        let watch = self.watch_after(watch, input)?;
        let next = match input {
            Input::Byte(byte) => self.inner.step(at, byte),
            Input::Token(token) => match self.bans.0.vocabulary.text(token) {
                Some(text) => self.inner.step_text(at, token, text),
                None => self.inner.step_control(at, token),
            },
        };
        Some((next?, watch))
    }

    /// The tokens that the grammar takes next as a whole, up to one more than [`FEW_TOKENS`].
    pub(super) fn next_whole_tokens(&mut self, at: Checkpoint) -> Vec<TokenId> {
        if !self.inner.takes_whole_token(at) {
            return Vec::new();
        }
        let vocabulary = &self.bans.0.vocabulary;
        let mut mask = vec![0; vocabulary.mask_words()];
        self.inner.fill(at, &mut mask);
        let controls = vocabulary.controls().map(|(token, _)| token);
        let named = bits::ones(self.inner.whole_tokens());
        let all = controls.chain(named.filter(|&token| vocabulary.text(token).is_some()));
        all.filter(|&token| bits::get(&mask, token)).take(FEW_TOKENS as usize + 1).collect()
    }

    /// Whether everything after `token`, which has led to `after`, is shown to run into a ban. In a mask
    /// of more than a few `tokens`, only the ban that it has begun counts.
    fn is_trap(&mut self, token: TokenId, after: State, tokens: u32) -> bool {
        let ends = self.bans.0.vocabulary.eos_ids().contains(&token);
        let mut search = Search { steps_left: SEARCHED_BYTES, ends_at_rest: tokens > FEW_TOKENS };
        // A search that passes a limit has shown nothing, and is no error until a real step gets there.
        let is_shown = || !self.has_way_on(after, &mut search) && !work::has_failed();
        !ends && !work::has_failed() && work::look_ahead(is_shown)
    }

    fn has_way_on(&mut self, at: State, search: &mut Search) -> bool {
        if search.ends_at_rest && at.1 == Watch::at_rest(&self.bans.0.screen, at.1.region) {
            return true;
        }
        let is_inside = at.1.is_inside_a_character();
        let bytes = if is_inside { ByteSet::CONTINUATIONS } else { self.next_bytes(at) };
        let is_open = bytes.len() > OPEN_BYTES && at.1.is_between_characters();
        if is_open || search.steps_left == 0 || self.is_complete(at) {
            return true;
        }
        search.steps_left -= 1;
        // Closing brackets are high bytes and whitespace is low, so this order soon finds an end.
        // Inert bytes leave a begun ban at once, and an escape takes many steps for one character.
        let inert = if search.ends_at_rest { self.bans.0.screen.inert } else { ByteSet::EMPTY };
        let unescaped = bytes.without(const { ByteSet::of(b"\\") });
        let (first, then) = (unescaped.without(unescaped.without(inert)), unescaped.without(inert));
        let (mut class, escape) = (None, bytes.contains(b'\\').then_some(b'\\'));
        for byte in first.descending().chain(then.descending()).chain(escape) {
            if byte.is_ascii_whitespace() && class.is_none() {
                class = self.class_of(at);
            }
            let Some(next) = self.step(at, byte) else { continue };
            // A run of whitespace that changes nothing would use up the search, and hide a trap.
            let is_idle =
                byte.is_ascii_whitespace() && class.is_some() && class == self.class_of(next);
            if !is_idle && self.has_way_on(next, search) {
                return true;
            }
        }
        let tokens = self.next_whole_tokens(at.0);
        tokens.len() > FEW_TOKENS as usize
            || tokens.into_iter().any(|token| {
                let ends = self.bans.0.vocabulary.eos_ids().contains(&token);
                let next = self.after(at, Input::Token(token));
                next.is_some_and(|next| ends || self.has_way_on(next, search))
            })
    }

    fn class_of(&mut self, (at, watch): State) -> Option<Vec<u32>> {
        let mut words = watch.identity().to_vec();
        (self.inner.classify(at, &mut words) != ClassKind::Unknown).then_some(words)
    }

    /// Takes `token` as `read` does, unless it is a trap that the mask at `from` leaves out.
    fn unless_trap(
        &mut self,
        from: State,
        token: TokenId,
        read: impl Fn(&mut Self) -> Option<State>,
    ) -> Option<State> {
        let has_no_traps = self.needs_no_detour(from);
        let after = read(self)?;
        if has_no_traps || !self.is_trap(token, after, 0) {
            return Some(after);
        }
        let tokens = self.subtract(from, &mut vec![0; self.bans.0.vocabulary.mask_words()]);
        let mut followed = vec![token];
        tokens.inspect(|&tokens| self.keep_followed(from, &mut followed, tokens));
        let tokens = tokens.filter(|_| !followed.is_empty());
        // That mask has invalidated `after`.
        let after = read(self)?;
        tokens.is_none_or(|tokens| !self.is_trap(token, after, tokens)).then_some(after)
    }
}

impl Recognizer for Banned {
    type State = State;

    fn start(&mut self) -> State {
        (self.inner.start(), Watch::start(&self.bans.0.screen, self.strings))
    }

    #[inline]
    fn step(&mut self, (at, watch): State, byte: u8) -> Option<State> {
        Some((self.inner.step(at, byte)?, watch.step(&self.bans.0.screen, byte)?))
    }

    fn end_token(&mut self, before: State, after: State) -> State {
        (self.inner.end_token(before.0, after.0), after.1)
    }

    fn step_text(&mut self, from: State, token: TokenId, text: &[u8]) -> Option<State> {
        let watch =
            from.1.read(&self.bans.0.screen, text).filter(|_| !self.bans.has_token(token))?;
        let read = |this: &mut Self| Some((this.inner.step_text(from.0, token, text)?, watch));
        self.unless_trap(from, token, read)
    }

    fn step_control(&mut self, from: State, token: TokenId) -> Option<State> {
        // A stop token that the grammar names comes here too, and its text is never written.
        if self.bans.0.vocabulary.text(token).is_some() {
            return Some((self.inner.step_control(from.0, token)?, from.1));
        }
        self.unless_trap(from, token, |this| this.after(from, Input::Token(token)))
    }

    fn is_complete(&mut self, (at, watch): State) -> bool {
        watch.can_end(&self.bans.0.screen) && self.inner.is_complete(at)
    }

    fn next_bytes(&mut self, (at, _): State) -> ByteSet {
        self.inner.next_bytes(at)
    }

    fn takes_whole_token(&mut self, (at, _): State) -> bool {
        self.inner.takes_whole_token(at)
    }

    fn whole_tokens(&self) -> &[u32] {
        self.inner.whole_tokens()
    }

    fn fill(&mut self, at: State, mask: &mut [u32]) {
        let Some(tokens) = self.subtract(at, mask) else { return };
        let mut followed = bits::ones(mask).collect();
        self.keep_followed(at, &mut followed, tokens);
        for token in followed {
            if work::look_ahead(|| {
                let after = self.after(at, Input::Token(token));
                after.is_some_and(|after| self.is_trap(token, after, tokens))
            }) {
                bits::clear(mask, token);
            }
        }
        if bits::is_empty(mask) && !self.is_complete(at) {
            work::fail(contradiction());
        }
    }
}

impl KeyNamer for Banned {
    fn named_keys(&mut self, (at, _): State) -> Option<NamedKeys> {
        self.inner.named_keys(at)
    }
}

#[cfg(feature = "fuzz")]
impl Proposer for Banned {
    fn propose(&mut self, (at, _): State, out: &mut Proposal) {
        self.inner.propose(at, out);
    }

    fn cut_point(&mut self, (at, _): State) -> CutPoint {
        self.inner.cut_point(at)
    }
}
