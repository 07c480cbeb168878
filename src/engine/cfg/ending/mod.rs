//! Short texts that finish a context-free grammar's text, and an upper bound on their length.
//!
//! A completion is the rest of a terminal, and then the rest of each rule down one stack. The `table`
//! has the shortest rest of a rule from each state, so Dijkstra's algorithm over the graph of stacks
//! finds the shortest completion. After `[[1`, that is no more of the number, `]` for the inner list and
//! `]` for the outer.
//!
//! The bound is the sum of the most that a terminal can need, the most that a chain of rules without
//! recursion can need, and for each frame the most that the other rules can need. It counts one more
//! frame for each byte of the longest token, since it has to hold after any token. Under recursion
//! that comes to thousands, so there the masks are asked what their tokens can really leave open.

mod table;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::embed::Guest;
use super::masks::{Masks, Scratch};
use super::shared::CompiledNetwork;
use super::stacks::{FrameId, Frames, OUTSIDE, Seen};
use super::thread::{Position, Thread};
use crate::engine::completion::{ClassKind, Completion, LengthBound};
use crate::support::work;
use crate::syntax::rules::network::{Network, StateId, Symbol, Terminal};
pub(super) use table::ShortestEndings;

/// A point in the text.
pub(super) struct ParsePoint<'a> {
    pub shared: &'a CompiledNetwork,
    pub threads: &'a [Thread],
    pub frames: &'a Frames,
    pub guests: &'a mut [Box<dyn Guest>],
}

/// A symbol that is complete, on some way to the end.
#[derive(Clone, Copy)]
struct Way {
    symbol: Symbol,
    frame: FrameId,
    /// The way before it, and the state whose rule was finished since.
    after: Option<(usize, StateId)>,
}

impl CompiledNetwork {
    pub(super) fn endings(&self) -> &ShortestEndings {
        self.endings.get_or_init(|| work::shared(|| self.measure_endings()))
    }

    /// The first budget asks this way, since measuring embedded schemas can take as long as a compile.
    fn endings_unless_cancelled(&self) -> Option<&ShortestEndings> {
        self.endings.get().or_else(|| {
            let _turn = self.measuring.lock();
            self.endings.get().or_else(|| {
                let endings = work::shared_unless_cancelled(|| self.measure_endings())?;
                Some(self.endings.get_or_init(|| endings))
            })
        })
    }

    fn measure_endings(&self) -> ShortestEndings {
        work::look_ahead(|| work::part(self.limits.compile_work, || ShortestEndings::new(self)))
    }
}

impl ParsePoint<'_> {
    pub fn complete(&mut self, out: &mut Completion) -> Option<()> {
        let (network, endings) = (&*self.shared.network, self.shared.endings_unless_cancelled()?);
        let room = out.most_bytes.checked_sub(out.length())?;
        let (mut ways, mut rests, mut pending) = (Vec::new(), Vec::new(), BinaryHeap::new());
        for &thread in self.threads {
            let mut rest = Completion::new(room);
            let found = self.end_terminal(thread, &mut rest);
            out.is_particular |= rest.is_particular;
            pending.extend(found.map(|()| Reverse((rest.length(), ways.len()))));
            ways.push(Way { symbol: thread.terminal, frame: thread.frame, after: None });
            rests.push(rest);
        }
        let mut seen = Seen::default();
        let mut last = loop {
            let Reverse((length, index)) = pending.pop().filter(|way| way.0.0 <= room)?;
            let Way { symbol, frame, .. } = ways[index];
            if frame == OUTSIDE {
                break index;
            }
            if !seen.insert((symbol, frame)) {
                continue;
            }
            for step in network.expansion(self.frames.state(frame)).on(symbol) {
                let length = length.saturating_add(endings.length(step.target));
                let (symbol, after) = (network.state(step.target).rule, Some((index, step.target)));
                let callers = if step.is_call { &[frame][..] } else { self.frames.callers(frame) };
                for &frame in callers {
                    pending.push(Reverse((length, ways.len())));
                    ways.push(Way { symbol, frame, after });
                }
            }
        };
        work::charge(ways.len());
        let mut states = Vec::new();
        while let Some((before, state)) = ways[last].after {
            states.push(state);
            last = before;
        }
        out.append(&rests[last]);
        let mut terminal = self.threads[last].terminal;
        states
            .into_iter()
            .rev()
            .for_each(|state| endings.write(network, state, &mut terminal, out));
        (out.length() <= out.most_bytes).then_some(())
    }

    fn end_terminal(&mut self, thread: Thread, out: &mut Completion) -> Option<()> {
        match (thread.at, self.shared.network.terminal(thread.terminal)) {
            (Position::Literal(offset), Terminal::Literal(text)) => {
                out.text.extend(&text[offset..])
            }
            (Position::Text(at), Terminal::Text { language, .. }) => {
                language.end_utf8(at.state, at.partial(), &mut out.text, out.most_bytes)?;
            }
            (Position::Guest { slot, mark }, _) => {
                let guest = &mut self.guests[slot as usize];
                // Another thread may well have a way that passes no limit.
                work::look_ahead(|| guest.complete(mark, out) && !work::has_failed())
                    .then_some(())?;
            }
            _ => {}
        }
        Some(())
    }

    /// Each byte of a token adds at most one frame to a stack.
    pub fn completion_bound(
        &mut self,
        masks: &Masks,
        scratch: &mut Scratch,
    ) -> Option<LengthBound> {
        let endings = self.shared.endings_unless_cancelled()?;
        let mut terminal = endings.longest_terminal?;
        // A frame's callers are older than it is, so taking the newest first counts each once.
        let mut level = smallvec::SmallVec::<[FrameId; 16]>::new();
        for thread in self.threads {
            if let Position::Guest { slot, mark } = thread.at {
                terminal = terminal.max(self.guests[slot as usize].completion_bound(mark)?);
            }
            level.push(thread.frame);
        }
        let mut open = smallvec::SmallVec::<[FrameId; 32]>::new();
        while let Some(newest) = level.iter().copied().filter(|&frame| frame != OUTSIDE).max() {
            level.retain(|&mut frame| frame < newest);
            level.extend_from_slice(self.frames.callers(newest));
            open.push(newest);
        }
        let frames = endings.longest_token + open.len();
        let mut rules =
            endings.longest_frame.checked_mul(frames)?.checked_add(endings.longest_chain)?;
        // A first token that is only a dropped space leaves the whole text to be written.
        if self.threads.iter().any(|thread| thread.terminal == Symbol::BEGIN) {
            rules = rules.max(endings.length(Network::START));
        }
        // Each terminal of those rules has a byte or more, and may need a separator before it.
        let separators = |bytes| if self.shared.network.has_vetoes() { bytes } else { 0 };
        let for_any_stack = terminal.and(rules).and(separators(rules));
        if endings.longest_frame == 0 {
            return Some(for_any_stack);
        }
        let ask = || masks.longest_rest(self.threads, (self.frames, &open), self.guests, scratch);
        let rest = work::look_ahead(|| {
            work::apart(masks.shared.limits.step_work, ask).ok().filter(|_| !work::has_failed())
        });
        // The completion has no more bytes than that of the best stack, but may share them out otherwise.
        let bytes = terminal.bytes.saturating_add(rest.unwrap_or(usize::MAX));
        Some(LengthBound::of(bytes).and(separators(bytes)).min(for_any_stack))
    }

    pub fn classify(&mut self, words: &mut Vec<u32>) -> ClassKind {
        let (mut class_kind, mut order, mut places) =
            (ClassKind::Exact, Vec::new(), FxHashMap::default());
        let mut place = |order: &mut Vec<FrameId>, frame: FrameId| match frame {
            OUTSIDE => u32::MAX,
            _ => *places.entry(frame).or_insert_with(|| {
                order.push(frame);
                order.len() as u32
            }),
        };
        words.push(self.threads.len() as u32);
        for &Thread { terminal, frame, at } in self.threads {
            words.extend([terminal.index() as u32, place(&mut order, frame)]);
            match (at, self.shared.network.terminal(terminal)) {
                (Position::Literal(offset), _) => words.push(offset as u32),
                (Position::Text(at), Terminal::Text { language, .. }) => {
                    words.extend(language.position_class(at.state, at.partial()));
                    words.push(at.tokens_left);
                }
                (Position::Guest { slot, mark }, _) => {
                    class_kind = class_kind.min(self.guests[slot as usize].classify(mark, words));
                }
                _ => words.push(u32::MAX),
            }
        }
        let mut done = 0;
        while let Some(&frame) = order.get(done) {
            let callers = self.frames.callers(frame);
            words.extend([self.frames.state(frame), callers.len() as u32]);
            words.extend(callers.iter().map(|&caller| place(&mut order, caller)));
            done += 1;
        }
        class_kind
    }
}
