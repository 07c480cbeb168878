//! Completions that go around the bans.
//!
//! The grammar's own completion is read until it meets a ban. The search then takes a *detour*: it
//! goes back to the last point that has another way on, takes that, and asks the grammar for a
//! completion from there. Under `("cat" | "horse") <|end|>` with `cat` banned, `ca` and `c` have no
//! other way, so the detour is `h`, and the grammar adds `orse` and the token.

use std::sync::Arc;

use super::recognizer::{Banned, OPEN_BYTES, State, contradiction};
use super::watch::Watch;
use crate::engine::completion::{ClassKind, Completer, Completion, Input, LengthBound};
use crate::engine::recognizer::{Checkpoint, Recognizer};
use crate::engine::shortcuts::Shortcuts;
use crate::engine::token_groups::PUNCTUATION;
use crate::support::{ByteSet, work};
use crate::syntax::layout::SPACES;
use crate::vocab::TokenId;

/// How many completions are tried before the bans are said to leave none.
const DETOURS: usize = 64;
/// How much longer than the grammar's own completion one may be that goes around the bans.
const DETOUR_BYTES: usize = 64;
/// The work of one step on a way that may have to be left again.
const FORK_WORK: usize = 2;
/// The most classes whose completions a matcher remembers.
const MOST_CLASSES: usize = 256;

/// A point on the way, with the ways on that have not been tried from it.
struct Fork {
    at: State,
    bytes: ByteSet,
    /// They are listed only once the bytes are used up.
    tokens: Option<Vec<TokenId>>,
}

impl Fork {
    /// Drops the ways on that would fare no better than `byte`, which has met the same ban again: other
    /// whitespace, or other characters of a free text. They would use up the search.
    fn give_up_like(&mut self, byte: u8) {
        if SPACES.contains(byte) {
            self.bytes = self.bytes.without(SPACES);
        } else if self.bytes.len() > OPEN_BYTES {
            self.bytes = ByteSet::EMPTY;
        }
    }
}

/// What one search keeps to. The strictest is tried first.
#[derive(Clone, Copy)]
struct Rules {
    /// A byte whose own token is banned can be written only as a part of a longer token.
    avoid: ByteSet,
    /// Whether a detour is dropped if it meets a ban no nearer to the end. Under `a*(cat|dog)`, the
    /// detour `a` only leads to `cat` again.
    needs_headway: bool,
}

/// Takes a byte from `bytes`, a letter or digit if there is one.
fn pop_readable(bytes: &mut ByteSet) -> Option<u8> {
    let readable = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'!'..=b'~').find(|&b| bytes.contains(b));
    readable.inspect(|&byte| bytes.remove(byte)).or_else(|| bytes.pop())
}

impl Banned {
    /// The inputs of a completion that meets no ban. It notes in `out` what that depends on.
    fn search(&mut self, from: State, rules: Rules, out: &mut Completion) -> Option<Vec<Input>> {
        // `path[i]` is the point before `inputs[i]`.
        let (mut inputs, mut path, mut at) = (Vec::new(), Vec::<Fork>::new(), from);
        let (mut longest, mut fewest_left) = (None, usize::MAX);
        self.scratch.clear();
        let class_kind = self.inner.classify(at.0, &mut self.scratch);
        for _ in 0..DETOURS {
            let room = out.most_bytes.saturating_sub(out.length() + inputs.len());
            let (mut rest, depth) = (Completion::new(room), path.len());
            rest.is_anchored = out.is_anchored;
            let is_found = self.inner.complete(at.0, &mut rest);
            work::charge(rest.length());
            out.is_particular |= rest.is_particular;
            inputs.extend(rest.inputs());
            if is_found && inputs.len() <= *longest.get_or_insert(inputs.len() + DETOUR_BYTES) {
                if self.follow(at, &inputs, rules.avoid, &mut path) {
                    return Some(inputs);
                }
                let left = inputs.len() + 1 - path.len();
                if rules.needs_headway && left >= fewest_left {
                    path.truncate(depth);
                    if let Some((fork, &Input::Byte(byte))) =
                        path.last_mut().zip(inputs.get(depth.wrapping_sub(1)))
                    {
                        fork.give_up_like(byte);
                    }
                }
                fewest_left = fewest_left.min(left);
            }
            // Such a class shares the grammar's own completion, but not the other ways on.
            out.is_particular |= class_kind == ClassKind::SameCompletion;
            at = self.detour(&mut path, &mut inputs)?;
        }
        None
    }

    /// Extends `path` along `inputs` until they meet a ban. Returns whether they finish the text.
    fn follow(
        &mut self,
        mut at: State,
        inputs: &[Input],
        avoid: ByteSet,
        path: &mut Vec<Fork>,
    ) -> bool {
        loop {
            let mut input = inputs.get(path.len()).copied();
            if input.is_none() && self.is_complete(at) {
                return true;
            }
            let mut bytes = self.next_bytes(at).without(avoid);
            if let Some(Input::Byte(byte)) = input {
                bytes.remove(byte);
                input = input.filter(|_| !avoid.contains(byte));
            }
            work::charge(FORK_WORK);
            path.push(Fork { at, bytes, tokens: None });
            let Some(next) = input.and_then(|input| self.after(at, input)) else { return false };
            at = next;
        }
    }

    /// Takes the latest way on that has not been tried, and makes it the last of `inputs`.
    fn detour(&mut self, path: &mut Vec<Fork>, inputs: &mut Vec<Input>) -> Option<State> {
        loop {
            let depth = path.len().checked_sub(1)?;
            work::spend(1).ok()?;
            let Fork { at, bytes, tokens } = &mut path[depth];
            let input = pop_readable(bytes).map(Input::Byte).or_else(|| {
                let tokens = tokens.get_or_insert_with(|| {
                    let mut all = self.next_whole_tokens(at.0);
                    all.retain(|&token| inputs.get(depth) != Some(&Input::Token(token)));
                    all.reverse();
                    all
                });
                tokens.pop().map(Input::Token)
            });
            let Some(input) = input else {
                path.pop();
                continue;
            };
            if let Some(next) = self.after(*at, input) {
                inputs.truncate(depth);
                inputs.push(input);
                return Some(next);
            }
        }
    }

    /// Whether the grammar's own completion is allowed whichever banned string is begun, because it is
    /// empty or closes a JSON string at once.
    fn ends_alike(&mut self, (at, watch): State) -> bool {
        let screen = &self.bans.0.screen;
        if !watch.is_between_characters() {
            return false;
        } else if self.inner.is_complete(at) {
            return watch.can_end(screen);
        } else if screen.has_string_with_quote || self.inner.step(at, b'"').is_none() {
            return false;
        }
        self.closing(at).is_some_and(|rest| self.passes(watch, &rest))
    }

    /// Whether `rest` meets no ban after `watch`.
    fn passes(&self, watch: Watch, rest: &Completion) -> bool {
        let screen = &self.bans.0.screen;
        if rest.tokens.is_empty() {
            return watch.can_end_with(screen, &rest.text);
        }
        let end = rest.inputs().try_fold(watch, |watch, input| self.watch_after(watch, input));
        end.is_some_and(|end| end.can_end(screen))
    }

    /// The grammar's completion, if that begins with a quote and is the same for its whole class.
    fn closing(&mut self, at: Checkpoint) -> Option<Arc<Completion>> {
        self.scratch.clear();
        (self.inner.classify(at, &mut self.scratch) == ClassKind::Exact).then_some(())?;
        if let Some(known) = self.closings.get(self.scratch.as_slice()) {
            return known.clone();
        }
        let mut rest = Completion::new(Completion::MOST_BYTES);
        // The answer is kept, so it must not depend on the work that this step has left.
        let is_found = work::apart(u64::MAX, || self.inner.complete(at, &mut rest));
        (!work::has_failed()).then_some(())?;
        let closes =
            is_found && !rest.is_particular && rest.inputs().next() == Some(Input::Byte(b'"'));
        if self.closings.len() == MOST_CLASSES {
            self.closings.clear();
        }
        let closing = closes.then(|| Arc::new(rest));
        self.closings.insert(self.scratch.as_slice().into(), closing.clone());
        closing
    }
}

impl Completer for Banned {
    fn complete(&mut self, from: State, out: &mut Completion) -> bool {
        let banned_bytes = self.bans.0.bytes_of_tokens;
        let mut own =
            Completion { is_anchored: out.is_anchored, ..Completion::new(out.most_bytes) };
        let is_found = self.inner.complete(from.0, &mut own);
        if is_found
            && self.passes(from.1, &own)
            && !own.text.iter().any(|&byte| banned_bytes.contains(byte))
        {
            *out = own;
            return true;
        }
        let to_avoid =
            &[banned_bytes, ByteSet::EMPTY][usize::from(banned_bytes == ByteSet::EMPTY)..];
        for &avoid in to_avoid {
            for needs_headway in [true, false] {
                if let Some(inputs) = self.search(from, Rules { avoid, needs_headway }, out) {
                    inputs.into_iter().for_each(|input| out.push(input));
                    return true;
                }
            }
        }
        // The bans are not to blame if the grammar has no completion that is short enough.
        if is_found && work::left() > 0 {
            work::fail(contradiction());
        }
        false
    }

    /// Where a ban may be in the way, it counts a token for each byte, since a detour may lead to a text
    /// that is spelled less well.
    fn completion_bound(&mut self, state: State) -> Option<LengthBound> {
        self.bans.0.has_common_bytes.then_some(())?;
        let bound = self.inner.completion_bound(state.0)?;
        Some(match self.needs_no_detour(state) {
            true if self.bans.0.has_tokens => LengthBound::of(bound.bytes),
            true => bound,
            false => LengthBound::of(bound.bytes).and(DETOUR_BYTES),
        })
    }

    fn classify(&mut self, (at, watch): State, words: &mut Vec<u32>) -> ClassKind {
        let has_many = self.bans.0.screen.has_many_strings;
        let is_shared = has_many && self.ends_alike((at, watch));
        let class = if is_shared { watch.without_strings(&self.bans.0.screen) } else { watch };
        words.extend(class.class(&self.bans.0.screen).into_iter().chain([is_shared.into()]));
        let class_kind = self.inner.classify(at, words);
        // A shared class has forgotten what would decide the way from it to one that is not.
        if is_shared { class_kind.min(ClassKind::Coarse) } else { class_kind }
    }

    /// Tokens of one group leave the bans in one state only if JSON's own marks are inert.
    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = State>> {
        self.inner.shortcuts()?;
        PUNCTUATION.without(self.bans.0.screen.inert).is_empty().then_some(self)
    }

    fn counts_plain_chars(&mut self, at: State) -> bool {
        !self.bans.0.screen.has_regexes
            && self.inner.counts_plain_chars(at.0)
            && self.ends_alike(at)
    }
}
