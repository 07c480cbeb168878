//! The masks of a context-free grammar.
//!
//! A token may end one terminal, close some rules and begin others. To run the parser over the whole
//! vocabulary at each step would take milliseconds, and whole stacks are too many to cache a mask for
//! each. So a mask is put together from small answers, each of which depends on one frame of the stack.
//!
//! A *cut* is a point inside tokens at which a part of the grammar can end. It is named by the trie
//! node that follows it, so one cut serves all tokens that begin alike. Starting from the terminals that
//! are under way, each part is asked two things: which tokens end inside it, and at which cuts it can
//! end inside the others. Those cuts are the question for the frame below it. The walk down the stack
//! stops where no cut is left, which is after a frame or two, since tokens are short.
//!
//! # Invariants
//!
//! - An answer depends on one state of a rule and one set of cuts, never on the rest of the stack. So
//!   the `memo` can keep it for all texts, and a few hundred answers serve a grammar.
//! - Each answer follows real steps of a terminal, so the union of the answers is exact. What can
//!   follow a symbol is used only to leave out cuts from which nothing could go on.
//!
//! # Example
//!
//! Take `list: "[" NUMBER ("," NUMBER)* "]"` in `start: list ";"`, after the text `[1`. A bar
//! marks a cut.
//!
//! | Question | Tokens that end inside | Cuts passed down |
//! | --- | --- | --- |
//! | The rest of `NUMBER` | `2`, `23` | The front of every token, and `2\|,` |
//! | The rest of `list`, from those cuts | `,`, `,4`, `2,`, `]` | `]\|;` |
//! | The rest of `start`, from that cut | `];` | None |
//!
//! The mask is the union of the middle column. `solve` works out an answer that is new, with the walks in
//! `text` and `guest`. `rests` tells a budget how far from the end those tokens can leave the text.

mod guest;
mod memo;
mod openings;
mod precompute;
mod rests;
mod solve;
mod text;
mod words;

use std::sync::Arc;

use parking_lot::RwLock;

use super::embed::Guest;
use super::shared::CompiledNetwork;
use super::stacks::{FrameId, Frames, OUTSIDE, Seen, too_ambiguous};
use super::thread::{Position, Thread};
use crate::engine::masks::classes::{Classes, Subtrees};
use crate::engine::masks::{Overlaps, TextMasks};
use crate::error::Result;
use crate::syntax::rules::network::Symbol;
use crate::vocab::{NodeId, TrieRuns, Vocabulary, bits};
use guest::GuestWalk;
use memo::{Answer, Cuts, ListId, Memo, Question, TokenSetId};
use solve::AnswerSolver;

/// Builds the tables that context-free grammars need of a vocabulary.
pub(crate) fn prepare(vocabulary: &Vocabulary) {
    vocabulary.table(Subtrees::new);
}

pub(super) struct Masks {
    pub shared: CompiledNetwork,
    subtrees: Arc<Subtrees>,
    texts: Arc<TextMasks>,
    opened_by: Box<[Classes; 256]>,
    /// For each terminal.
    overlaps: Box<[Overlaps]>,
    memo: RwLock<Arc<Memo>>,
}

/// What a walk over the trie has found.
#[derive(Clone, Default)]
struct Found {
    tokens: TrieRuns,
    cuts: Vec<NodeId>,
    steps: usize,
}

/// A matcher's space for making masks.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    pending: Vec<(Symbol, FrameId, Cuts)>,
    seen: Seen<(Symbol, FrameId, Cuts)>,
    tokens: Vec<TokenSetId>,
    written: Vec<ListId>,
    found: Found,
    guest_mask: Vec<u32>,
}

impl Masks {
    pub fn new(shared: CompiledNetwork) -> Self {
        Masks {
            subtrees: shared.vocabulary.table(Subtrees::new),
            texts: TextMasks::of(&shared.vocabulary),
            opened_by: openings::opened_by(&shared.network),
            overlaps: shared.network.terminals.iter().map(|_| Overlaps::default()).collect(),
            memo: RwLock::new(Arc::new(Memo::new(&shared.vocabulary))),
            shared,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let own = size_of::<Self>() + size_of_val(&*self.opened_by) + size_of_val(&*self.overlaps);
        own + self.shared.memory_bytes() + self.memo.read().bytes()
    }

    /// A full memo is left to the masks that are being made, and a new one begins. No matcher holds
    /// any of its ids between steps.
    #[inline]
    fn memo(&self) -> Arc<Memo> {
        let memo = self.memo.read().clone();
        if memo.bytes() <= self.shared.limits.cache_bytes {
            return memo;
        }
        let fresh = Arc::new(Memo::new(&self.shared.vocabulary));
        *self.memo.write() = fresh.clone();
        fresh
    }

    fn guest_walk<'a>(
        &'a self,
        symbol: Symbol,
        guest: &'a mut dyn Guest,
        found: &'a mut Found,
    ) -> GuestWalk<'a> {
        let follow = self.shared.network.follow(symbol).bytes;
        GuestWalk {
            trie: self.shared.vocabulary.trie(),
            subtrees: &self.subtrees,
            guest,
            follow,
            found,
        }
    }

    pub fn fill(
        &self,
        threads: &[Thread],
        frames: &Frames,
        guests: &mut [Box<dyn Guest>],
        scratch: &mut Scratch,
        mask: &mut [u32],
    ) -> Result<()> {
        let mut has_guest = false;
        for thread in threads {
            let Position::Guest { slot, mark } = thread.at else { continue };
            if std::mem::replace(&mut has_guest, true) {
                scratch.guest_mask.resize(mask.len(), 0);
                guests[slot as usize].fill(mark, &mut scratch.guest_mask);
                bits::unite(mask, &scratch.guest_mask);
            } else {
                guests[slot as usize].fill(mark, mask);
            }
        }
        let memo = &*self.memo();
        let solver = &mut AnswerSolver::new(self, memo);
        self.ask_terminals(threads, guests, solver, scratch)?;
        self.ask_frames(frames, solver, scratch, |_, _, _, _| Ok(()))?;
        scratch.tokens.sort_unstable();
        scratch.tokens.dedup();
        if has_guest {
            bits::clear_all(mask, &self.shared.reserved);
        }
        memo.write(&scratch.tokens, has_guest, &mut scratch.written, mask);
        Ok(())
    }

    /// Leaves in `scratch` the tokens that end in the threads' terminals, but for those of guests, and
    /// the cuts that they pass down.
    #[inline]
    fn ask_terminals(
        &self,
        threads: &[Thread],
        guests: &mut [Box<dyn Guest>],
        solver: &mut AnswerSolver,
        Scratch { pending, tokens, found, .. }: &mut Scratch,
    ) -> Result<()> {
        pending.clear();
        tokens.clear();
        for &Thread { terminal, frame, at } in threads {
            let answer = match at {
                Position::Guest { slot, mark } => {
                    let guest = &mut *guests[slot as usize];
                    self.guest_walk(terminal, guest, found).exits(mark, solver.memo);
                    let exits = solver.exits(found)?.with_front(guest.is_complete(mark));
                    Answer { exits, ..Answer::default() }
                }
                _ => solver.within(terminal, at)?,
            };
            tokens.push(answer.tokens);
            pending.extend((answer.exits != Cuts::NONE).then_some((terminal, frame, answer.exits)));
        }
        Ok(())
    }

    /// Takes the cuts in `scratch` down the stacks, and adds the tokens that end in each frame. `visit`
    /// gets the frame, its question and those tokens.
    #[inline]
    fn ask_frames(
        &self,
        frames: &Frames,
        solver: &mut AnswerSolver,
        Scratch { pending, seen, tokens, .. }: &mut Scratch,
        mut visit: impl FnMut(&mut AnswerSolver, FrameId, (Symbol, Cuts), TokenSetId) -> Result<()>,
    ) -> Result<()> {
        let (CompiledNetwork { network, limits, .. }, mut items) = (&self.shared, 0);
        seen.clear();
        while let Some((symbol, frame, cuts)) = pending.pop() {
            let state = frames.state(frame);
            let answer = solver.ask(Question::After(state, symbol, cuts))?;
            tokens.push(answer.tokens);
            visit(solver, frame, (symbol, cuts), answer.tokens)?;
            let (rule, callers) = (network.state(state).rule, frames.callers(frame));
            if answer.exits != Cuts::NONE && callers != [OUTSIDE] {
                let returns = callers.iter().map(|&caller| (rule, caller, answer.exits));
                pending.extend(returns.filter(|&item| seen.insert(item)));
                items += callers.len();
                if items > limits.parser_items {
                    return Err(too_ambiguous(limits));
                }
            }
        }
        Ok(())
    }
}
