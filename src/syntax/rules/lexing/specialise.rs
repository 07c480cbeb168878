//! Writes each part once for each context that matters to it.
//!
//! First a least fixed point finds the contexts in which a part can end, given the one in which it
//! begins. Then a part is written for one first context and a set of last ones, from the root down. A
//! sequence is split only where its rest comes out differently for two contexts.
//!
//! # Invariants
//!
//! - Only parts that lie on some way from the start to the end are written, so there is no dead end.
//! - A part is entered in the free context if its own makes no difference to it. So rules that no
//!   guard reaches are written once, as they were.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::contexts::{Context, Contexts, Line};
use super::graph::{Graph, Part, PartId};
use super::starts::Starts;
use crate::error::{ErrorKind, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::arena::Expr;

/// The work of one part in one context.
const ENTRY_WORK: usize = 8;

/// Sorted, and without duplicates.
pub(super) type ContextSet = SmallVec<[Context; 3]>;
type Entry = (PartId, Context);

/// What is known so far of the contexts in which a part can end.
#[derive(Default)]
struct Exits {
    contexts: ContextSet,
    /// The last pass that reached it.
    pass: u32,
    is_open: bool,
    /// Whether it was read while it was open, and so perhaps too early.
    was_read: bool,
}

const SETTLED: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum Written {
    /// It is being written. Recursion gives it a rule.
    Open(Option<Expr>),
    Done(Expr),
}

pub(super) struct Specialiser<'a> {
    pub contexts: Contexts<'a>,
    /// The uses of words that the last [`root`](Self::root) has written.
    pub live_uses: FxHashSet<PartId>,
    matters: FxHashMap<Entry, bool>,
    exits: FxHashMap<Entry, Exits>,
    pass: u32,
    in_pass: Vec<Entry>,
    needs_pass: bool,
    written: FxHashMap<(Entry, ContextSet), Written>,
    gaps: FxHashMap<Expr, Expr>,
}

fn set_of(contexts: impl IntoIterator<Item = Context>) -> ContextSet {
    let mut set: ContextSet = contexts.into_iter().collect();
    set.sort_unstable();
    set.dedup();
    set
}

fn after_block(context: Context) -> Context {
    context.in_line(match context.line {
        Line::Start | Line::Dedented => Line::Dedented,
        Line::Inside | Line::Ended => Line::Ended,
    })
}

impl<'a> Specialiser<'a> {
    pub fn new(contexts: Contexts<'a>) -> Self {
        let (live_uses, matters, exits, in_pass, written, gaps) = Default::default();
        let (pass, needs_pass) = (0, false);
        Specialiser {
            contexts,
            live_uses,
            matters,
            exits,
            pass,
            in_pass,
            needs_pass,
            written,
            gaps,
        }
    }

    /// Forgets what depends on the graph's sequences.
    pub fn forget(&mut self) {
        (self.exits, self.written, self.live_uses) = Default::default();
    }

    /// The texts of the whole grammar.
    pub fn root(&mut self) -> Result<Expr> {
        let (root, start) = (self.contexts.graph.root, self.contexts.start());
        let mut wanted = self.exits(root, &[start])?;
        wanted.retain(|context| self.contexts.allows_end(*context));
        self.write(root, start, &wanted)
    }

    /// The simplest entry that means the same, unless the part cannot begin here.
    fn enter(&mut self, part: PartId, mut context: Context) -> Result<Option<Entry>> {
        let graph = &mut self.contexts.graph;
        let facts = &graph.facts[part];
        let is_terminal = matches!(graph.parts[part], Part::Terminal(_));
        match context.line {
            Line::Inside => {}
            _ if facts.is_nullable && !is_terminal => {}
            Line::Ended => return Ok(None),
            Line::Start if facts.first.starts.meets(Starts::BLOCK) => {}
            _ => return Ok(Some((graph.with_margin(part), context.in_line(Line::Inside)))),
        }
        // Ignored text is not the choice that a lexer makes.
        if matches!(graph.parts[part], Part::Choice(_)) && facts.first.starts.meets(Starts::WORD) {
            let after = if facts.is_nullable { &facts.follow.lazy[..] } else { &[] };
            let lazy = [&facts.first.lazy[..], after].concat();
            if !lazy.is_empty() {
                context = self.contexts.with_rivals(context, &lazy)?;
                return Ok(Some((part, context)));
            }
        }
        let can_drop = context.line == Line::Inside && !facts.is_nullable;
        Ok(Some((
            part,
            if can_drop && !self.matters(part, context)? { Context::default() } else { context },
        )))
    }

    /// Whether `context` changes one of the terminals that `part` can begin with.
    fn matters(&mut self, part: PartId, context: Context) -> Result<bool> {
        let watched = self.contexts.watched(context);
        if !self.contexts.graph.facts[part].first.starts.meets(watched) {
            return Ok(false);
        }
        let (mut pending, mut seen) = (vec![part], FxHashSet::from_iter([part]));
        while let Some(at) = pending.pop() {
            work::spend(1)?;
            let graph = &self.contexts.graph;
            let matters = match (self.matters.get(&(at, context)), &graph.parts[at]) {
                (Some(&known), _) => known,
                (_, &Part::Terminal(id)) => !self.contexts.is_harmless(id, context)?,
                _ => {
                    let leading = graph.leading(at).iter().copied();
                    let touched = leading.filter(|&it| graph.facts[it].first.starts.meets(watched));
                    pending.extend(touched.filter(|&it| seen.insert(it)));
                    false
                }
            };
            if matters {
                self.matters.extend([((at, context), true), ((part, context), true)]);
                return Ok(true);
            }
        }
        self.matters.extend(seen.into_iter().map(|at| ((at, context), false)));
        Ok(false)
    }

    /// The contexts in which `part` can end, if it begins in one of `entries`.
    pub fn exits(&mut self, part: PartId, entries: &[Context]) -> Result<ContextSet> {
        loop {
            self.pass += 1;
            let exits = self.exits_so_far(part, entries)?;
            let reached = std::mem::take(&mut self.in_pass);
            if !std::mem::take(&mut self.needs_pass) {
                for entry in reached {
                    self.exits.entry(entry).or_default().pass = SETTLED;
                }
                return Ok(exits);
            }
        }
    }

    fn exits_so_far(&mut self, part: PartId, entries: &[Context]) -> Result<ContextSet> {
        let mut all = ContextSet::new();
        for &context in entries {
            work::spend(1)?;
            let Some(entry) = self.enter(part, context)? else { continue };
            let known = self.exits.entry(entry).or_default();
            if known.pass >= self.pass {
                known.was_read |= known.is_open;
                all.extend_from_slice(&known.contexts);
                continue;
            }
            (known.pass, known.is_open, known.was_read) = (self.pass, true, false);
            self.in_pass.push(entry);
            let contexts = deeper(|| self.new_exits(entry))?;
            all.extend_from_slice(&contexts);
            let known = self.exits.entry(entry).or_default();
            self.needs_pass |= known.was_read && known.contexts != contexts;
            (known.contexts, known.is_open) = (contexts, false);
        }
        Ok(set_of(all))
    }

    fn new_exits(&mut self, (part, context): Entry) -> Result<ContextSet> {
        work::spend(ENTRY_WORK)?;
        Ok(match self.contexts.graph.parts[part].clone() {
            Part::Terminal(id) => {
                set_of(self.contexts.read(id, context)?.ends.iter().map(|end| end.context))
            }
            Part::Release => set_of([context.released()]),
            Part::Margin => set_of([context]),
            Part::Block(_) if context.line != Line::Start => ContextSet::new(),
            Part::Block(body) => set_of(
                self.exits_so_far(body, &[context.in_line(Line::Inside)])?
                    .into_iter()
                    .map(after_block),
            ),
            Part::Sequence { parts, .. } => parts
                .iter()
                .try_fold(set_of([context]), |at, &part| self.exits_so_far(part, &at))?,
            Part::Choice(branches) => {
                let exits = branches.iter().map(|&branch| self.exits_so_far(branch, &[context]));
                set_of(exits.collect::<Result<Vec<_>>>()?.into_iter().flatten())
            }
            Part::Use { word: only, .. }
            | Part::Gap(only)
            | Part::Repeat { unrolled: only, .. }
            | Part::Captured(_, only)
            | Part::Rule(only) => self.exits_so_far(only, &[context])?,
        })
    }

    /// The texts of `part` that lead from `context` to one of those `wanted`.
    fn write(&mut self, part: PartId, context: Context, wanted: &[Context]) -> Result<Expr> {
        let mut exits = self.exits(part, &[context])?;
        exits.retain(|exit| wanted.contains(exit));
        let Some(entry) = self.enter(part, context)?.filter(|_| !exits.is_empty()) else {
            return Ok(Expr::NOTHING);
        };
        let key = (entry, exits);
        let can_recurse = matches!(self.contexts.graph.parts[entry.0], Part::Rule(_));
        match self.written.get_mut(&key) {
            Some(Written::Done(known)) => return Ok(*known),
            Some(Written::Open(rule)) => {
                return Ok(*rule.get_or_insert_with(|| self.contexts.rules.declare()));
            }
            None if can_recurse => _ = self.written.insert(key.clone(), Written::Open(None)),
            None => {}
        }
        work::spend(ENTRY_WORK)?;
        let mut expr = deeper(|| self.write_new(entry, &key.1))?;
        if let Some(&Written::Open(Some(rule))) = self.written.get(&key) {
            self.contexts.rules.define(rule, expr);
            expr = rule;
        }
        self.written.insert(key, Written::Done(expr));
        Ok(expr)
    }

    fn write_new(&mut self, (part, context): Entry, wanted: &[Context]) -> Result<Expr> {
        Ok(match self.contexts.graph.parts[part].clone() {
            Part::Terminal(id) => self.contexts.texts(id, context, wanted)?,
            Part::Release => Expr::EMPTY,
            Part::Margin => self.contexts.rules.margin(),
            Part::Block(body) => {
                let context = context.in_line(Line::Inside);
                let mut exits = self.exits(body, &[context])?;
                exits.retain(|exit| wanted.contains(&after_block(*exit)));
                let body = self.write(body, context, &exits)?;
                self.contexts.rules.block(body)
            }
            Part::Use { word, .. } => {
                self.live_uses.insert(part);
                self.write(word, context, wanted)?
            }
            Part::Gap(body) => {
                let body = self.write(body, context, wanted)?;
                let gap = self.as_one_automaton(body)?;
                self.contexts.rules.ignored(gap)
            }
            Part::Sequence { parts, .. } => self.write_sequence(&parts, context, wanted)?,
            Part::Choice(branches) => {
                let branches = branches.iter().map(|&branch| self.write(branch, context, wanted));
                let branches = branches.collect::<Result<Vec<_>>>()?;
                self.contexts.rules.choice(branches)
            }
            Part::Repeat { body, min, max, unrolled } => {
                match self.exits_of_copies(part, (body, min), context)? {
                    Some(exits) => {
                        let (any, last) = (
                            self.write(body, context, &exits)?,
                            self.write(body, context, wanted)?,
                        );
                        let can_skip = min == 0 && wanted.contains(&context);
                        let rules = &mut *self.contexts.rules;
                        if any == last {
                            return Ok(rules.repeat(
                                any,
                                if can_skip { 0 } else { min.max(1) },
                                max,
                            ));
                        }
                        let earlier =
                            rules.repeat(any, min.saturating_sub(1), max.map(|max| max - 1));
                        let some = rules.sequence([earlier, last]);
                        if can_skip { rules.optional(some) } else { some }
                    }
                    None => self.write(unrolled, context, wanted)?,
                }
            }
            Part::Rule(body) => self.write(body, context, wanted)?,
            Part::Captured(capture, body) => {
                let body = self.write(body, context, wanted)?;
                self.contexts.rules.recaptured(capture, body)
            }
        })
    }

    /// The contexts between two copies of a repeat's body, if all copies read alike.
    fn exits_of_copies(
        &mut self,
        repeat: PartId,
        (body, min): (PartId, u64),
        context: Context,
    ) -> Result<Option<ContextSet>> {
        let Graph { facts, .. } = &self.contexts.graph;
        let (first, follow) = (&facts[repeat].first, &facts[repeat].follow);
        let has_rivals =
            first.starts.meets(Starts::WORD) && !(first.lazy.is_empty() && follow.lazy.is_empty());
        if has_rivals || facts[body].is_nullable {
            return Ok(None);
        }
        let (entry, exits) = (self.enter(body, context)?, self.exits(body, &[context])?);
        let mut going_on = ContextSet::new();
        for exit in exits {
            if self.enter(body, exit)? == entry {
                going_on.push(exit);
            } else if min > 1 || !self.exits(body, &[exit])?.is_empty() {
                // Copies that must be there may have a release between them.
                return Ok(None);
            }
        }
        Ok(Some(going_on))
    }

    /// It goes from the last part to the first, and keeps the rest of the sequence for each context.
    fn write_sequence(
        &mut self,
        parts: &[PartId],
        context: Context,
        wanted: &[Context],
    ) -> Result<Expr> {
        let mut entries = vec![set_of([context])];
        for (index, &part) in parts.iter().enumerate() {
            entries.push(self.exits(part, &entries[index])?);
        }
        let mut rests: Vec<_> = wanted.iter().map(|&exit| (Expr::EMPTY, exit)).collect();
        // The end of the sequence that all contexts share, last part first.
        let mut shared = Vec::new();
        for (&part, entries) in parts.iter().zip(&entries).rev() {
            let mut earlier = Vec::new();
            for &entry in entries {
                let mut branches = Vec::new();
                for group in rests.chunk_by(|a, b| a.0 == b.0) {
                    let text = self.write(part, entry, &set_of(group.iter().map(|rest| rest.1)))?;
                    branches.push(self.contexts.rules.sequence([text, group[0].0]));
                }
                let rest = self.contexts.rules.choice(branches);
                earlier.extend((rest != Expr::NOTHING).then_some((rest, entry)));
            }
            rests = earlier;
            rests.sort_unstable();
            if let (Some(first), Some(last)) = (rests.first(), rests.last())
                && first.0 == last.0
            {
                shared.push(first.0);
                rests.iter_mut().for_each(|rest| rest.0 = Expr::EMPTY);
            }
        }
        Ok(self.contexts.rules.sequence(shared.into_iter().rev()))
    }

    /// Ignored text is read at nearly every step, so the parser should not run inside it.
    fn as_one_automaton(&mut self, gap: Expr) -> Result<Expr> {
        if let Some(&known) = self.gaps.get(&gap) {
            return Ok(known);
        }
        let Contexts { rules, lexing, .. } = &mut self.contexts;
        let regular = rules.alone(gap)?;
        let text = match regular.0.one_language(regular.1, lexing.limits) {
            Ok(language) if language.only_text().is_some_and(|text| text.is_empty()) => Expr::EMPTY,
            Ok(language) => rules.text(language),
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unsupported) => gap,
            Err(error) => return Err(error),
        };
        self.gaps.insert(gap, text);
        Ok(text)
    }
}
