//! Bans on top of any recogniser.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Bans;
use super::watch::{Region, Watch};
use crate::error::{Error, ErrorKind};
use crate::mask::bits;
use crate::recognizer::{Ceiling, Completion, Likeness, Recognizer};
use crate::vocab::{ByteSet, TokenId, Vocabulary};

/// Where the grammar and the bans leave at most this many tokens, as among constants, each of them is
/// followed to see whether it can only run into a ban.
const FEW_TOKENS: u32 = 96;
/// Up to this many, as among the digits of a pattern, so is each that ends inside a ban in a text.
const SOME_TOKENS: u32 = 2048;
/// That search assumes a way on after this many bytes, or where more than `OPEN_BYTES` can come next.
const SEARCHED_BYTES: usize = 64;
const OPEN_BYTES: usize = 64;
/// How many completions are tried before the bans are said to leave none.
const DETOURS: usize = 64;
/// How much longer than the grammar's own completion one may be that goes around the bans.
const DETOUR_BYTES: usize = 64;
/// The most classes whose completions a matcher remembers.
const MOST_CLASSES: usize = 256;

#[derive(Clone)]
pub(crate) struct Banned<R> {
    inner: R,
    bans: Bans,
    scratch: Vec<u32>,
    /// For classes of the grammar, its completion if that begins with a quote.
    closings: HashMap<Box<[u32]>, Option<Arc<[u8]>>>,
    has_common_bytes: Option<bool>,
    error: Option<Error>,
}

type State<R> = (<R as Recognizer>::State, Watch);

fn contradiction() -> Error {
    Error::new(ErrorKind::Banned, "the grammar needs text here that is banned")
}

/// Takes a byte from `bytes`, a letter or digit if there is one.
fn pop_readable(bytes: &mut ByteSet) -> Option<u8> {
    let readable = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'!'..=b'~').find(|&b| bytes.contains(b));
    readable.inspect(|&byte| bytes.remove(byte)).or_else(|| bytes.pop())
}

impl<R: Recognizer> Banned<R> {
    pub fn new(inner: R, bans: Bans) -> Self {
        Banned {
            inner,
            bans,
            scratch: Vec::new(),
            closings: HashMap::default(),
            has_common_bytes: None,
            error: None,
        }
    }

    /// Returns how many tokens are left, unless they are too many to follow any.
    fn subtract(&mut self, (at, watch): State<R>, mask: &mut [u32]) -> Option<u32> {
        self.inner.fill(at, mask);
        self.bans.0.subtract(watch, mask, &mut self.scratch);
        let is_text = matches!(watch.region, Region::Plain | Region::InString);
        let most = if is_text { SOME_TOKENS } else { FEW_TOKENS };
        let count = |words: &[u32]| words.iter().map(|word| word.count_ones()).sum::<u32>();
        let add = |sum: u32, words| Some(sum + count(words)).filter(|&sum| sum <= most);
        mask.chunks(64).try_fold(0, add)
    }

    /// Whether a token with this text is followed, in a mask of `tokens`.
    fn is_followed(&self, (_, watch): State<R>, text: &[u8], tokens: u32) -> bool {
        let screen = &self.bans.0.screen;
        tokens <= FEW_TOKENS
            || watch.read(screen, text).is_some_and(|end| end != Watch::at_rest(screen, end.region))
    }

    fn after(&mut self, (at, watch): State<R>, token: TokenId, text: &[u8]) -> Option<State<R>> {
        let watch = watch.read(&self.bans.0.screen, text)?;
        Some((self.inner.step_text(at, token, text)?, watch))
    }

    /// Whether `token` can follow `from`, and everything after it is shown to run into a ban.
    fn is_trap(&mut self, from: State<R>, token: TokenId, text: &[u8]) -> bool {
        let after = self.after(from, token, text);
        after.is_some_and(|after| !self.has_way_on(after, &mut { SEARCHED_BYTES }))
    }

    /// Whether the grammar's own completion is allowed whichever banned string is begun, because it is
    /// empty or closes a JSON string at once.
    fn ends_alike(&mut self, (at, watch): State<R>) -> bool {
        let screen = &self.bans.0.screen;
        if !watch.is_between_characters() {
            return false;
        } else if self.inner.is_complete(at) {
            return watch.can_end(screen);
        } else if screen.has_string_with_quote {
            return false;
        }
        let Some(rest) = self.closing(at) else { return false };
        let screen = &self.bans.0.screen;
        watch.read(screen, &rest).is_some_and(|end| end.can_end(screen))
    }

    /// The grammar's completion, if that begins with a quote and is the same for its whole class.
    fn closing(&mut self, at: R::State) -> Option<Arc<[u8]>> {
        self.scratch.clear();
        (self.inner.classify(at, &mut self.scratch) == Likeness::Run).then_some(())?;
        if let Some(known) = self.closings.get(self.scratch.as_slice()) {
            return known.clone();
        }
        let mut rest = Completion::new(Completion::MOST_BYTES);
        let found = self.inner.complete(at, &mut rest);
        let closes = found.is_some() && !rest.is_particular && rest.text.starts_with(b"\"");
        if self.closings.len() == MOST_CLASSES {
            self.closings.clear();
        }
        let closing = closes.then(|| rest.text.into());
        self.closings.insert(self.scratch.as_slice().into(), closing.clone());
        closing
    }

    fn has_way_on(&mut self, at: State<R>, bytes_left: &mut usize) -> bool {
        let mut bytes = self.next_bytes(at);
        let is_open = bytes.len() > OPEN_BYTES && at.1.is_between_characters();
        if is_open || *bytes_left == 0 || self.is_complete(at) {
            return true;
        }
        *bytes_left -= 1;
        let vocabulary = self.bans.0.vocabulary.clone();
        std::iter::from_fn(|| bytes.pop())
            .any(|byte| self.step(at, byte).is_some_and(|next| self.has_way_on(next, bytes_left)))
            || self.takes_whole_token(at, &vocabulary)
    }
}

impl<R: Recognizer> Recognizer for Banned<R> {
    type State = State<R>;

    fn start(&mut self) -> Self::State {
        (self.inner.start(), Watch::start(&self.bans.0.screen, R::JSON_STRINGS))
    }

    #[inline]
    fn step(&mut self, (at, watch): Self::State, byte: u8) -> Option<Self::State> {
        Some((self.inner.step(at, byte)?, watch.step(&self.bans.0.screen, byte)?))
    }

    fn step_control(&mut self, (at, watch): Self::State, token: TokenId) -> Option<Self::State> {
        let shared = &self.bans.0;
        let ends = shared.vocabulary.eos_ids().contains(&token);
        if bits::get(&shared.tokens, token) || (ends && !watch.can_end(&shared.screen)) {
            return None;
        }
        Some((self.inner.step_control(at, token)?, watch))
    }

    fn step_text(&mut self, from: Self::State, token: TokenId, text: &[u8]) -> Option<Self::State> {
        let is_refused = bits::get(&self.bans.0.tokens, token)
            || (self.is_trap(from, token, text)
                && (self.subtract(from, &mut vec![0; self.bans.0.vocabulary.mask_words()]))
                    .is_some_and(|tokens| self.is_followed(from, text, tokens)));
        if is_refused { None } else { self.after(from, token, text) }
    }

    fn end_token(&mut self, before: Self::State, after: Self::State) -> Self::State {
        (self.inner.end_token(before.0, after.0), after.1)
    }

    fn is_complete(&mut self, (at, watch): Self::State) -> bool {
        watch.can_end(&self.bans.0.screen) && self.inner.is_complete(at)
    }

    fn next_bytes(&mut self, (at, _): Self::State) -> ByteSet {
        self.inner.next_bytes(at)
    }

    fn fill(&mut self, at: Self::State, mask: &mut [u32]) {
        let (tokens, bans) = (self.subtract(at, mask), self.bans.clone());
        if !at.1.can_end(&bans.0.screen) {
            bans.0.vocabulary.eos_ids().iter().for_each(|&token| bits::clear(mask, token));
        }
        let Some(tokens) = tokens else { return };
        for token in bits::ones(mask).collect::<Vec<_>>() {
            let text =
                bans.0.vocabulary.text(token).filter(|text| self.is_followed(at, text, tokens));
            if text.is_some_and(|text| self.is_trap(at, token, text)) {
                bits::clear(mask, token);
            }
        }
        if bits::ones(mask).next().is_none() && !self.is_complete(at) {
            self.error = Some(contradiction());
        }
    }

    fn takes_whole_token(&mut self, (at, _): Self::State, vocabulary: &Vocabulary) -> bool {
        self.inner.takes_whole_token(at, vocabulary)
    }

    fn whole_tokens(&self) -> &[u32] {
        self.inner.whole_tokens()
    }

    /// Follows the grammar's own completion, and where that meets a ban, leaves it as late as it can.
    fn complete(&mut self, from: Self::State, out: &mut Completion) -> Option<()> {
        let start = out.text.len();
        // The state before each byte of `out`, and the bytes that have not been tried there.
        let (mut path, mut at) = (Vec::new(), from);
        self.scratch.clear();
        let likeness = self.inner.classify(at.0, &mut self.scratch);
        self.inner.complete(at.0, out)?;
        let longest = out.length() + DETOUR_BYTES;
        for _ in 0..DETOURS {
            if !out.tokens.is_empty() {
                return Some(());
            }
            loop {
                let mut untried = self.next_bytes(at);
                let byte = out.text.get(start + path.len()).copied();
                if byte.is_none() && self.is_complete(at) {
                    return Some(());
                }
                byte.inspect(|&byte| untried.remove(byte));
                path.push((at, untried));
                let Some(next) = byte.and_then(|byte| self.step(at, byte)) else { break };
                at = next;
            }
            // Such a class shares the grammar's own completion, but not the other ways on.
            out.is_particular |= likeness == Likeness::Ending;
            while let Some((state, untried)) = path.last_mut() {
                let Some(byte) = pop_readable(untried) else {
                    path.pop();
                    continue;
                };
                if let Some(next) = self.step(*state, byte) {
                    out.text.truncate(start + path.len() - 1);
                    out.text.push(byte);
                    at = next;
                    break;
                }
            }
            if path.is_empty() || self.inner.complete(at.0, out).is_none() || out.length() > longest
            {
                break;
            }
        }
        self.error = Some(contradiction());
        None
    }

    /// A detour may hold any byte, and lead to another text that is as long but has more tokens.
    fn completion_bound(&mut self, (at, _): Self::State) -> Option<Ceiling> {
        let is_covered = || self.bans.0.vocabulary.coverage().has_common_bytes;
        self.has_common_bytes.get_or_insert_with(is_covered).then_some(())?;
        Some(Ceiling::of(self.inner.completion_bound(at)?.bytes).and(DETOUR_BYTES))
    }

    fn classify(&mut self, (at, watch): Self::State, words: &mut Vec<u32>) -> Likeness {
        let has_many = self.bans.0.screen.has_many_strings;
        let is_shared = has_many && self.ends_alike((at, watch));
        let class = if is_shared { watch.without_strings(&self.bans.0.screen) } else { watch };
        words.extend(class.identity().into_iter().chain([is_shared.into()]));
        let likeness = self.inner.classify(at, words);
        // A shared class has forgotten what would decide the way from it to one that is not.
        if is_shared { likeness.min(Likeness::Blurred) } else { likeness }
    }

    fn counts_plain_chars(&mut self, at: Self::State) -> bool {
        !self.bans.0.screen.has_regexes
            && self.inner.counts_plain_chars(at.0)
            && self.ends_alike(at)
    }

    fn precompute(&mut self) {
        self.inner.precompute();
    }

    fn take_error(&mut self) -> Option<Error> {
        self.inner.take_error().or(self.error.take())
    }
}
