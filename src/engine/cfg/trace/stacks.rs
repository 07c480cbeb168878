//! The graph-structured stack, with the past of each of its frames.
//!
//! Frames are the recogniser's, and say only what can still come. A *visit* is a frame as one reading
//! has reached it: when, and through which visit of each caller. Readings that meet in a frame have the
//! same future, so only the preferred one goes on, and the cost stays that of the recogniser.
//!
//! # Invariant
//!
//! A reading's history holds for every stack through its frame. So readings share a frame only if they
//! have the same history. Captures split no frames, since each link to a caller has a trail of its own.

use std::cmp::Reverse;

use super::history::{Entry, Histories, History};
use super::trail::{Goal, Trail, Trails};
use crate::engine::cfg::stacks::{FrameId, Frames, OUTSIDE, Seen, too_ambiguous};
use crate::error::Result;
use crate::limits::Limits;
use crate::syntax::rules::network::{Network, Next, StateId, Symbol};

/// An index of [`Stacks::visits`].
type VisitId = u32;

/// Which of two readings is kept: the lesser. One that has passed more marks is preferred, since it has
/// found more structure. After that, one whose earlier parts took more of the text is.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Preference {
    marks: Reverse<u32>,
    pub rank: u32,
}

/// A frame, and how one reading has come to it.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub frame: FrameId,
    visit: VisitId,
    pub history: History,
    pub preference: Preference,
}

#[derive(Clone, Copy)]
struct Visit {
    offset: usize,
    /// From here on, `links` has one for each of the frame's callers.
    first_link: u32,
}

#[derive(Clone, Copy)]
struct Link {
    /// The captures since the rule began.
    trail: Trail,
    caller: VisitId,
}

/// A state that a rule has reached from one caller.
#[derive(Clone, Copy)]
struct Item {
    state: StateId,
    caller: FrameId,
    link: Link,
    history: History,
    preference: Preference,
}

/// A reading of a whole text.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub history: History,
    pub trail: Trail,
}

/// How much is stored.
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    frames: FrameId,
    visits: u32,
    links: u32,
    histories: u32,
    trails: u32,
}

impl Lengths {
    pub fn stored_bytes(self) -> usize {
        self.frames as usize * size_of::<u32>()
            + self.visits as usize * size_of::<Visit>()
            + self.links as usize * size_of::<Link>()
            + self.histories as usize * size_of::<Entry>()
            + self.trails as usize * Trails::NODE_BYTES
    }
}

#[derive(Clone)]
pub(super) struct Stacks {
    pub frames: Frames,
    pub histories: Histories,
    pub trails: Trails,
    visits: Vec<Visit>,
    links: Vec<Link>,
    /// The symbols that are complete, each with where it began and the captures inside it.
    completed: Vec<(Symbol, Origin, Trail)>,
    /// Where something can begin with what comes next.
    pub opened: Vec<Origin>,
    items: Vec<Item>,
    seen: Seen<(Symbol, FrameId)>,
    passed_marks: Seen<(Symbol, FrameId)>,
}

impl Stacks {
    /// The stacks before any text, and the origin of [`Symbol::BEGIN`].
    pub fn new() -> (Self, Origin) {
        let (mut frames, trails, completed, opened, items, seen, passed_marks): (
            Frames,
            _,
            _,
            _,
            _,
            _,
            _,
        ) = Default::default();
        let frame = frames.intern(Network::START, [OUTSIDE].into_iter());
        let visits = vec![Visit { offset: 0, first_link: 0 }];
        let (histories, links) = (Histories::new(), vec![Link { trail: Trail::EMPTY, caller: 0 }]);
        let preference = Preference { marks: Reverse(0), rank: 0 };
        (
            Stacks {
                frames,
                histories,
                trails,
                visits,
                links,
                completed,
                opened,
                items,
                seen,
                passed_marks,
            },
            Origin { frame, visit: 0, history: History::EMPTY, preference },
        )
    }

    #[inline]
    pub fn lengths(&self) -> Lengths {
        Lengths {
            frames: self.frames.end(),
            visits: self.visits.len() as u32,
            links: self.links.len() as u32,
            histories: self.histories.count() as u32,
            trails: self.trails.count() as u32,
        }
    }

    pub fn truncate(&mut self, lengths: Lengths) {
        self.frames.truncate(lengths.frames);
        self.visits.truncate(lengths.visits as usize);
        self.links.truncate(lengths.links as usize);
        self.histories.truncate(lengths.histories as usize);
        self.trails.truncate(lengths.trails as usize);
    }

    /// Notes for the next [reduction](Self::reduce) that a terminal is complete.
    #[inline]
    pub fn complete(&mut self, terminal: Symbol, origin: Origin) {
        self.completed.push((terminal, origin, Trail::EMPTY));
    }

    /// Goes on from the complete terminals, which end at `offset`, through any marks, and fills
    /// `opened`. If `next` is the end, returns the preferred reading that can end.
    #[inline]
    pub fn reduce(
        &mut self,
        network: &Network,
        next: Next,
        offset: usize,
        limits: &Limits,
    ) -> Result<Option<Ending>> {
        self.opened.clear();
        if self.completed.is_empty() {
            return Ok(None);
        }
        let ending = self.run(network, next, offset, limits);
        self.completed.clear();
        ending
    }

    fn run(
        &mut self,
        network: &Network,
        next: Next,
        offset: usize,
        limits: &Limits,
    ) -> Result<Option<Ending>> {
        let (mut endings, mut work) = (Vec::new(), 0);
        self.passed_marks.clear();
        while !self.completed.is_empty() {
            self.items.clear();
            self.seen.clear();
            // The first to complete a rule in a frame is kept, so the preferred go first.
            self.completed.sort_by_key(|&(_, origin, _)| Reverse(origin.preference));
            while let Some(completed) = self.completed.pop() {
                work += self.follow(network, completed, (next, offset), &mut endings);
                if matches!(next, Next::End) {
                    limits.check_step_work(work)?;
                } else if work > limits.parser_items {
                    return Err(too_ambiguous(limits));
                }
            }
            let first = self.opened.len();
            self.open(offset);
            if network.labels.has_marks() {
                self.pass_marks(network, first, offset);
            }
        }
        Ok(endings.into_iter().min_by_key(|&(preference, _)| preference).map(|(_, ending)| ending))
    }

    /// Takes each move over one complete symbol, and returns the work of that.
    fn follow(
        &mut self,
        network: &Network,
        (symbol, origin, inside): (Symbol, Origin, Trail),
        (next, offset): (Next, usize),
        endings: &mut Vec<(Preference, Ending)>,
    ) -> usize {
        let Origin { frame, visit, history, preference } = origin;
        let (state, began) = (self.frames.state(frame), self.visits[visit as usize]);
        let (has_skips, mut work) = (!network.labels.skipped.is_empty(), 0);
        for step in network.expansion(state).on(symbol) {
            let target = network.state(step.target);
            let goes_on = target.first.contains(next);
            let ends = target.ends && network.follow(target.rule).contains(next);
            if !goes_on && !ends {
                continue;
            }
            let (mut added, mut last) = (inside, Trail::EMPTY);
            if has_skips {
                let from = if step.is_call { network.starts[target.rule.index()] } else { state };
                let way = (from, Goal::Edge(symbol, step.target));
                let before = self.trails.empty_on_way(network, way, began.offset);
                added = self.trails.join(before, inside);
                if ends {
                    let goal = Goal::State(network.labels.last_states[target.rule.index()]);
                    last = self.trails.empty_on_way(network, (step.target, goal), offset);
                }
            }
            let callers = if step.is_call { &[frame][..] } else { self.frames.callers(frame) };
            work += callers.len();
            for (index, &caller) in callers.iter().enumerate() {
                let mut link = match step.is_call {
                    true => Link { trail: Trail::EMPTY, caller: visit },
                    false => self.links[began.first_link as usize + index],
                };
                link.trail = self.trails.join(link.trail, added);
                if goes_on {
                    self.items.push(Item { state: step.target, caller, link, history, preference });
                }
                if !ends || !self.seen.insert((target.rule, caller)) {
                    continue;
                }
                let mut trail = self.trails.join(link.trail, last);
                if let Some(capture) = network.labels.capture_of(target.rule) {
                    let start = self.visits[link.caller as usize].offset;
                    trail = self.trails.captured(capture, start..offset, trail);
                }
                if caller == OUTSIDE {
                    endings.push((preference, Ending { history, trail }));
                } else {
                    let origin = Origin { frame: caller, visit: link.caller, ..origin };
                    self.completed.push((target.rule, origin, trail));
                }
            }
        }
        work
    }

    /// Makes frames of the items.
    fn open(&mut self, offset: usize) {
        self.items.sort_by_key(|item| (item.state, item.caller, item.preference));
        self.items.dedup_by_key(|item| (item.state, item.caller));
        self.items.sort_by_key(|item| (item.state, item.history));
        for items in self.items.chunk_by(|a, b| (a.state, a.history) == (b.state, b.history)) {
            let Item { state, history, preference, .. } = items[0];
            let preference = items.iter().fold(preference, |best, item| best.min(item.preference));
            let frame = self.frames.intern(state, items.iter().map(|item| item.caller));
            let visit = self.visits.len() as VisitId;
            self.visits.push(Visit { offset, first_link: self.links.len() as u32 });
            self.links.extend(items.iter().map(|item| item.link));
            self.opened.push(Origin { frame, visit, history, preference });
        }
    }

    /// Completes the marks that can begin in `opened[first..]`.
    fn pass_marks(&mut self, network: &Network, first: usize, offset: usize) {
        self.opened[first..].sort_by_key(|origin| origin.preference);
        for &origin in &self.opened[first..] {
            for &mark in &network.expansion(self.frames.state(origin.frame)).terminals {
                if network.labels.mark(mark).is_some()
                    && self.passed_marks.insert((mark, origin.frame))
                {
                    let history = self.histories.extend(origin.history, mark, offset);
                    let marks = Reverse(self.histories.last(history).length);
                    let preference = Preference { marks, ..origin.preference };
                    self.completed.push((
                        mark,
                        Origin { history, preference, ..origin },
                        Trail::EMPTY,
                    ));
                }
            }
        }
    }

    /// One reading that has come to `origin`, as if the text ended there.
    pub fn cut_short(&mut self, Origin { mut visit, history, .. }: Origin) -> Ending {
        let mut trail = Trail::EMPTY;
        while visit != 0 {
            let link = self.links[self.visits[visit as usize].first_link as usize];
            (trail, visit) = (self.trails.join(link.trail, trail), link.caller);
        }
        Ending { history, trail }
    }
}
