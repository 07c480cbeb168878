//! The recogniser for a network.
//!
//! There is no lexer. Every terminal that can be under way has a *thread*, which holds how far it has
//! been read and the frame of the stack in which it began. A byte moves each thread on. If a thread's
//! terminal is complete and the byte can follow it, the parser runs first: it finds the frames that the
//! text can go on in, and the terminals that can begin there get new threads.
//!
//! # Invariants
//!
//! - Every rule and terminal of a network has some text, so a text with a thread left can be completed.
//! - Threads, frames and guests lie in vectors that only grow along one text. A [`Cursor`] holds their
//!   lengths, so going back to it is to cut them short.
//!
//! # Example
//!
//! Under `start: NAME "=" NAME | NAME "==" NAME`, after `a=` there are two threads: one has finished
//! `"="`, and one is in the middle of `"=="`. The byte `b` runs the parser for the first, which starts a
//! thread for `NAME`, and it ends the second.

use std::ops::Range;
use std::sync::Arc;

use super::embed::Guest;
use super::ending::ParsePoint;
use super::masks::{Masks, Scratch};
use super::shared::CompiledNetwork;
use super::stacks::{FrameId, Frames, ITEMS_PER_UNIT, OUTSIDE, Reduction, too_ambiguous};
use super::thread::{Position, Thread};
use crate::engine::completion::{ClassKind, Completer, Completion, LengthBound};
use crate::engine::named_keys::{KeyNamer, NamedKeys};
use crate::engine::recognizer::{Checkpoint, Recognizer};
use crate::engine::shortcuts::Shortcuts;
use crate::support::{ByteSet, work};
use crate::syntax::rules::network::{Network, Next, Symbol, Terminal};
use crate::vocab::{TokenId, bits};

/// A point in the text, and how much of the store leads to it.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    first_thread: u32,
    end_thread: u32,
    frames: FrameId,
    guests: u32,
}

impl Cursor {
    fn threads(self) -> Range<usize> {
        self.first_thread as usize..self.end_thread as usize
    }

    /// An estimate of the memory that leads to it, without that of its guests.
    fn stored_bytes(self) -> usize {
        self.end_thread as usize * (size_of::<Thread>() + size_of::<Cursor>())
            + self.frames as usize * size_of::<u32>()
    }
}

#[derive(Clone)]
pub(crate) struct CfgMachine {
    masks: Arc<Masks>,
    store: Store,
    scratch: Scratch,
}

#[derive(Clone, Default)]
struct Store {
    threads: Vec<Thread>,
    frames: Frames,
    /// Those past a cursor's count are kept to be used again.
    guests: Vec<Box<dyn Guest>>,
    /// The embedded source of each guest.
    sources: Vec<u32>,
    reduction: Reduction,
    by_whole_token: Vec<Thread>,
}

impl Store {
    #[inline]
    fn restore(&mut self, at: Cursor) {
        self.threads.truncate(at.end_thread as usize);
        self.frames.truncate(at.frames);
    }

    /// Ends the terminals that `next` can follow, and leaves the frames that it can go on in.
    #[inline]
    fn reduce(&mut self, shared: &CompiledNetwork, at: Cursor, next: Next) -> bool {
        let network = &*shared.network;
        self.reduction.completed.clear();
        self.reduction.opened.clear();
        for index in at.threads() {
            let Thread { terminal, frame, at } = self.threads[index];
            let is_complete = network.follow(terminal).contains(next)
                && match at {
                    Position::Guest { slot, mark } => self.guests[slot as usize].is_complete(mark),
                    _ => at.is_complete(network.terminal(terminal)),
                };
            if is_complete {
                self.reduction.completed.push((terminal, frame));
            }
        }
        !self.reduction.completed.is_empty() && {
            let can_end = self.reduction.run(network, &mut self.frames, next, &shared.limits);
            work::or_fail(can_end).unwrap_or(false)
        }
    }

    /// Adds the threads that read `next`: `own` steps a terminal of the grammar's own from a
    /// position or from its start, and `foreign` steps a guest.
    #[inline]
    fn advance(
        &mut self,
        shared: &CompiledNetwork,
        from: Cursor,
        next: Next,
        own: impl Fn(&Terminal, Option<Position>) -> Option<Position>,
        foreign: impl Fn(&mut dyn Guest, Checkpoint) -> Option<Checkpoint>,
    ) -> Cursor {
        let (network, mut guests) = (&*shared.network, from.guests);
        self.restore(from);
        self.reduce(shared, from, next);
        for index in from.threads() {
            let thread = self.threads[index];
            let at = match thread.at {
                Position::Guest { slot, mark } => foreign(&mut *self.guests[slot as usize], mark)
                    .map(|mark| Position::Guest { slot, mark }),
                at => own(network.terminal(thread.terminal), Some(at)),
            };
            self.threads.extend(at.map(|at| Thread { at, ..thread }));
        }
        for index in 0..self.reduction.opened.len() {
            let frame = self.reduction.opened[index];
            let terminals = network.expansion(self.frames.state(frame)).terminals.iter();
            for &terminal in terminals.filter(|&&terminal| network.first(terminal).contains(next)) {
                let at = match network.terminal(terminal) {
                    &Terminal::Guest(source) => {
                        let slot = guests;
                        self.seat(shared, slot as usize, source);
                        let mark = foreign(&mut *self.guests[slot as usize], Checkpoint::START);
                        guests += u32::from(mark.is_some());
                        mark.map(|mark| Position::Guest { slot, mark })
                    }
                    terminal => own(terminal, None),
                };
                self.threads.extend(at.map(|at| Thread { terminal, frame, at }));
            }
        }
        self.cursor(shared, from.end_thread, guests)
    }

    /// Puts a guest of `source`, at its start, into a slot that is free.
    fn seat(&mut self, shared: &CompiledNetwork, slot: usize, source: u32) {
        if self.sources.get(slot) == Some(&source) {
            self.guests[slot].start();
            return;
        }
        self.guests.push(shared.guest(source));
        self.sources.push(source);
        if slot + 1 < self.guests.len() {
            self.guests.swap_remove(slot);
            self.sources.swap_remove(slot);
        }
    }

    /// The cursor for the threads from `first_thread` on, which lose their duplicates.
    #[inline]
    fn cursor(&mut self, shared: &CompiledNetwork, first_thread: u32, guests: u32) -> Cursor {
        let threads = &mut self.threads[first_thread as usize..];
        work::charge(threads.len() / ITEMS_PER_UNIT);
        if threads.len() > 1 {
            threads.sort_unstable();
            let mut kept = 1;
            for index in 1..threads.len() {
                threads[kept] = threads[index];
                kept += usize::from(threads[kept] != threads[kept - 1]);
            }
            self.threads.truncate(first_thread as usize + kept);
            if kept > shared.limits.parser_items {
                work::fail(too_ambiguous(&shared.limits));
            }
        }
        Cursor {
            first_thread,
            end_thread: self.threads.len() as u32,
            frames: self.frames.end(),
            guests,
        }
    }

    #[inline]
    fn step(&mut self, shared: &CompiledNetwork, from: Cursor, byte: u8) -> Option<Cursor> {
        let own = |terminal: &Terminal, at: Option<Position>| {
            at.or_else(|| Position::start(terminal))?.step(terminal, byte)
        };
        let next =
            self.advance(shared, from, Next::Byte(byte), own, |guest, mark| guest.step(mark, byte));
        self.alive(next)
    }

    fn alive(&self, at: Cursor) -> Option<Cursor> {
        (!at.threads().is_empty() && !work::has_failed()).then_some(at)
    }

    /// A text token can be read by its bytes, and as a token that the grammar names. Both go on.
    fn step_text(
        &mut self,
        shared: &CompiledNetwork,
        from: Cursor,
        token: TokenId,
        text: &[u8],
    ) -> Option<Cursor> {
        let by_bytes = |store: &mut Store, from| {
            text.iter().try_fold(from, |at, &byte| store.step(shared, at, byte))
        };
        if shared.token_masks.is_empty() || !bits::get(&shared.whole_tokens, token) {
            return by_bytes(self, from);
        }
        let whole = self.step_whole(shared, from, token);
        self.by_whole_token.clear();
        self.by_whole_token.extend(self.threads.drain(whole.threads()));
        let from = Cursor { frames: whole.frames, ..from };
        let is_text = shared.reserved.binary_search(&token).is_err();
        let nothing = Cursor { first_thread: from.end_thread, ..from };
        let mut read = is_text.then(|| by_bytes(self, from)).flatten().unwrap_or(nothing);
        self.restore(read);
        if read.first_thread < from.end_thread {
            // The text was empty, and the threads of `from` must stay as they are.
            self.threads.extend_from_within(read.threads());
            read.first_thread = from.end_thread;
        }
        self.threads.extend_from_slice(&self.by_whole_token);
        let both = self.cursor(shared, read.first_thread, read.guests);
        self.alive(both)
    }

    fn step_whole(&mut self, shared: &CompiledNetwork, from: Cursor, token: TokenId) -> Cursor {
        let own = |terminal: &Terminal, at: Option<Position>| match (terminal, at) {
            (&Terminal::Tokens(set), None) => {
                bits::get(&shared.token_masks[set as usize], token).then_some(Position::Done)
            }
            _ => None,
        };
        let is_control = shared.vocabulary.text(token).is_none();
        let foreign =
            |guest: &mut dyn Guest, mark| is_control.then(|| guest.step_control(mark, token))?;
        self.advance(shared, from, Next::Token, own, foreign)
    }
}

impl CfgMachine {
    pub(super) fn new(masks: Arc<Masks>) -> Self {
        CfgMachine { masks, store: Store::default(), scratch: Scratch::default() }
    }

    pub(super) fn point(&mut self, at: Cursor) -> ParsePoint<'_> {
        let Store { threads, frames, guests, .. } = &mut self.store;
        ParsePoint { shared: &self.masks.shared, threads: &threads[at.threads()], frames, guests }
    }
}

impl Recognizer for CfgMachine {
    type State = Cursor;

    fn start(&mut self) -> Cursor {
        let store = &mut self.store;
        store.restore(Cursor { first_thread: 0, end_thread: 0, frames: 0, guests: 0 });
        let frame = store.frames.intern(Network::START, [OUTSIDE].into_iter());
        store.threads.push(Thread { terminal: Symbol::BEGIN, frame, at: Position::Done });
        store.cursor(&self.masks.shared, 0, 0)
    }

    #[inline]
    fn step(&mut self, from: Cursor, byte: u8) -> Option<Cursor> {
        self.store.step(&self.masks.shared, from, byte)
    }

    fn step_control(&mut self, from: Cursor, token: TokenId) -> Option<Cursor> {
        let next = self.store.step_whole(&self.masks.shared, from, token);
        self.store.alive(next).map(|next| self.end_token(from, next))
    }

    fn step_text(&mut self, from: Cursor, token: TokenId, text: &[u8]) -> Option<Cursor> {
        let next = self.store.step_text(&self.masks.shared, from, token, text)?;
        Some(self.end_token(from, next))
    }

    fn end_token(&mut self, before: Cursor, after: Cursor) -> Cursor {
        if after.first_thread < before.end_thread {
            return after;
        }
        work::or_fail(self.masks.shared.limits.check_matcher_bytes(after.stored_bytes()));
        let store = &mut self.store;
        store.threads.copy_within(after.threads(), before.end_thread as usize);
        store.threads.truncate(before.end_thread as usize + after.threads().len());
        let (earlier, threads) = store.threads.split_at_mut(before.end_thread as usize);
        for thread in threads {
            match &mut thread.at {
                Position::Text(at) => at.end_token(),
                Position::Guest { slot, mark } => {
                    let began =
                        earlier[before.threads()].iter().find_map(|thread| match thread.at {
                            Position::Guest { slot: same, mark } if same == *slot => Some(mark),
                            _ => None,
                        });
                    let guest = &mut store.guests[*slot as usize];
                    *mark = guest.end_token(began.unwrap_or(Checkpoint::START), *mark);
                }
                Position::Done | Position::Literal(_) => {}
            }
        }
        Cursor { first_thread: before.end_thread, end_thread: store.threads.len() as u32, ..after }
    }

    fn is_complete(&mut self, at: Cursor) -> bool {
        self.store.reduce(&self.masks.shared, at, Next::End)
    }

    fn next_bytes(&mut self, at: Cursor) -> ByteSet {
        let (network, mut bytes) = (&*self.masks.shared.network, ByteSet::EMPTY);
        for index in at.threads() {
            let Thread { terminal, at, .. } = self.store.threads[index];
            let (own, is_complete) = match (at, network.terminal(terminal)) {
                (Position::Literal(offset), Terminal::Literal(text)) => {
                    (ByteSet::of(&[text[offset]]), false)
                }
                (Position::Text(at), _) if !at.partial().is_none() => return ByteSet::ALL,
                (Position::Text(at), Terminal::Text { language, .. }) => {
                    (language.next_bytes(at.state), at.is_complete(language))
                }
                (Position::Guest { slot, mark }, _) => {
                    let guest = &mut self.store.guests[slot as usize];
                    (guest.next_bytes(mark), guest.is_complete(mark))
                }
                _ => (ByteSet::EMPTY, true),
            };
            bytes |= own;
            if is_complete {
                bytes |= network.follow(terminal).bytes;
            }
        }
        bytes
    }

    fn fill(&mut self, at: Cursor, mask: &mut [u32]) {
        let Store { threads, frames, guests, .. } = &mut self.store;
        let (threads, scratch) = (&threads[at.threads()], &mut self.scratch);
        let fill = || self.masks.fill(threads, frames, guests, scratch, mask);
        work::or_fail(work::expansion(&self.masks.shared.limits, fill));
    }

    fn takes_whole_token(&mut self, at: Cursor) -> bool {
        let own = |terminal: &Terminal, at: Option<Position>| {
            matches!((terminal, at), (Terminal::Tokens(_), None)).then_some(Position::Done)
        };
        let foreign = |guest: &mut dyn Guest, mark| guest.takes_whole_token(mark).then_some(mark);
        let next = self.store.advance(&self.masks.shared, at, Next::Token, own, foreign);
        !next.threads().is_empty()
    }

    fn whole_tokens(&self) -> &[u32] {
        &self.masks.shared.whole_tokens
    }
}

impl KeyNamer for CfgMachine {
    fn named_keys(&mut self, at: Cursor) -> Option<NamedKeys> {
        self.store.threads[at.threads()].iter().find_map(|thread| match thread.at {
            Position::Guest { slot, mark } => self.store.guests[slot as usize].named_keys(mark),
            _ => None,
        })
    }
}

impl Completer for CfgMachine {
    fn complete(&mut self, at: Cursor, out: &mut Completion) -> bool {
        self.point(at).complete(out).is_some()
    }

    fn completion_bound(&mut self, at: Cursor) -> Option<LengthBound> {
        let (Store { threads, frames, guests, .. }, masks) = (&mut self.store, &*self.masks);
        let threads = &threads[at.threads()];
        ParsePoint { shared: &masks.shared, threads, frames, guests }
            .completion_bound(masks, &mut self.scratch)
    }

    fn classify(&mut self, at: Cursor, words: &mut Vec<u32>) -> ClassKind {
        self.point(at).classify(words)
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Cursor>> {
        None
    }

    fn counts_plain_chars(&mut self, at: Cursor) -> bool {
        let ParsePoint { threads, guests, .. } = self.point(at);
        threads.iter().all(|thread| match thread.at {
            Position::Guest { slot, mark } => guests[slot as usize].counts_plain_chars(mark),
            _ => false,
        })
    }
}
