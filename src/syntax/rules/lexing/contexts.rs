//! What the text so far asks of the text to come, and how one terminal changes that.

use std::hash::Hash;
use std::rc::Rc;

use regex_syntax::hir::ClassUnicode;
use rustc_hash::FxHashMap;

use super::graph::{Graph, TerminalId};
use super::starts::{Starts, beyond_ascii};
use super::{Lexing, Role};
use crate::automata::regular::{
    EndGuards, Guard, GuardedText, Language, LastChar, Surrounded, Watched, class_of,
};
use crate::error::{Error, ErrorKind, Result};
use crate::support::{ByteSet, work};
use crate::syntax::rules::arena::{Expr, Node, Rules};
use crate::syntax::rules::network::SEPARATOR;

/// The index of a guard. The free one has 0.
type GuardId = u32;
const FREE: GuardId = 0;

#[derive(Clone, Copy, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct Context {
    /// What lookaheads ask.
    asserted: GuardId,
    /// What longest match asks.
    longest: GuardId,
    /// The lazy terminals that could begin here, as the index of their list.
    rivals: u32,
    /// The class of the last character, for lookbehinds.
    last: u32,
    pub line: Line,
}

/// In place of a last character: there is none, or it is that of a token or a schema.
const START: u32 = u32::MAX;
const UNKNOWN: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) enum Line {
    #[default]
    Inside,
    /// After a line break, and before the margin.
    Start,
    /// The same once a block has closed, when none can open.
    Dedented,
    /// A block has closed in mid-line, which only the end of the text does.
    Ended,
}

impl Context {
    pub fn released(self) -> Self {
        Context { longest: FREE, ..self }
    }

    pub fn in_line(self, line: Line) -> Self {
        Context { line, ..self }
    }
}

/// Distinct values, each with its index.
struct Interner<T> {
    values: Vec<T>,
    ids: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn starting_with(first: T) -> Self {
        Interner { values: vec![first.clone()], ids: FxHashMap::from_iter([(first, 0)]) }
    }

    fn id(&mut self, value: T) -> u32 {
        *self.ids.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    fn get(&self, id: u32) -> &T {
        &self.values[id as usize]
    }
}

/// One of the ways in which a terminal can end.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct End {
    /// The state of the reading's automaton.
    state: u32,
    pub context: Context,
    veto: ByteSet,
}

/// A terminal in one context.
pub(super) struct Reading {
    /// `None` if all its texts end alike.
    automaton: Option<Watched>,
    pub ends: Vec<End>,
}

pub(super) struct Contexts<'a> {
    pub graph: Graph,
    pub rules: &'a mut Rules,
    pub lexing: Lexing<'a>,
    /// The offsets of the terminals that may end anywhere.
    pub loose: Vec<usize>,
    last_char: LastChar,
    /// What the terminals that look behind can begin with.
    looking_behind: Starts,
    guards: Interner<Guard>,
    /// For each guard, the starts on which it has more to say.
    watched: Vec<Starts>,
    residuals: FxHashMap<(GuardId, u32), GuardId>,
    rivals: Interner<Vec<TerminalId>>,
    /// What a greedy terminal and a lazy one must keep to, for each list of rivals.
    rival_guards: Vec<[GuardId; 2]>,
    readings: FxHashMap<(TerminalId, Context), Rc<Reading>>,
    vetoes: FxHashMap<(TerminalId, Context), (Context, ByteSet)>,
    waivers: FxHashMap<(GuardId, ByteSet), GuardId>,
    texts: FxHashMap<(TerminalId, Context, Vec<u32>), Language>,
}

impl<'a> Contexts<'a> {
    pub fn new(graph: Graph, rules: &'a mut Rules, lexing: Lexing<'a>) -> Result<Self> {
        let looking = || graph.terminals.iter().filter(|terminal| terminal.looks_behind());
        let sets = looking().flat_map(|it| &it.guarded).flat_map(|it| &it.preceding);
        let anything = graph.wide_classes.meeting_others(&ClassUnicode::empty());
        let firsts = looking().map(|it| if it.outline.is_nullable { anything } else { it.first });
        Ok(Contexts {
            last_char: LastChar::new(sets)?,
            looking_behind: firsts.fold(Starts::default(), Starts::with),
            graph,
            rules,
            lexing,
            loose: Vec::new(),
            guards: Interner::starting_with(Guard::free()),
            watched: vec![Starts::default()],
            residuals: FxHashMap::default(),
            rivals: Interner::starting_with(Vec::new()),
            rival_guards: vec![[FREE; 2]],
            readings: FxHashMap::default(),
            vetoes: FxHashMap::default(),
            waivers: FxHashMap::default(),
            texts: FxHashMap::default(),
        })
    }

    /// The context before any text.
    pub fn start(&self) -> Context {
        let is_seen = self.looking_behind != Starts::default();
        Context { last: if is_seen { START } else { 0 }, ..Context::default() }
    }

    pub fn allows_end(&self, context: Context) -> bool {
        [context.asserted, context.longest].iter().all(|&guard| self.guards.get(guard).allows_end())
    }

    /// The starts to which `context` can make a difference.
    pub fn watched(&self, context: Context) -> Starts {
        let guards =
            [context.asserted, context.longest, self.rival_guards[context.rivals as usize][0]];
        let last = if context.last == 0 { Starts::default() } else { Starts::LOOKBEHIND };
        guards.iter().fold(last, |all, &guard| all.with(self.watched[guard as usize]))
    }

    fn guard(&mut self, guard: Guard) -> GuardId {
        let id = self.guards.id(guard);
        if id as usize == self.watched.len() {
            let guard = self.guards.get(id);
            let chars = match guard.is_empty() {
                true => class_of(&[('\0', char::MAX)]),
                false => guard.watched(),
            };
            let end = if guard.allows_end() { Starts::default() } else { Starts::NO_CHAR };
            self.watched.push(self.graph.wide_classes.meeting(&chars).with(end));
        }
        id
    }

    /// What is left of `guard` in one of its states, together with `other`.
    fn residual_and(&mut self, guard: GuardId, state: u32, other: &[&Guard]) -> Result<GuardId> {
        let limits = self.lexing.limits;
        if !self.residuals.contains_key(&(guard, state)) {
            let residual = self.guard(self.guards.get(guard).residual(state, limits)?);
            self.residuals.insert((guard, state), residual);
        }
        let residual = self.guards.get(self.residuals[&(guard, state)]).clone();
        let all = other.iter().try_fold(residual, |all, other| all.and(other, limits))?;
        Ok(self.guard(all))
    }

    /// `context`, where the `lazy` terminals can begin as well.
    pub fn with_rivals(&mut self, context: Context, lazy: &[TerminalId]) -> Result<Context> {
        let mut all = [self.rivals.get(context.rivals), lazy].concat();
        work::spend(all.len())?;
        all.sort_unstable();
        all.dedup();
        let rivals = self.rivals.id(all.clone());
        if rivals as usize == self.rival_guards.len() {
            let (rules, lexing) = (&*self.rules, self.lexing);
            all.retain(|&id| self.graph.terminals[id].has_automaton(rules));
            let languages = all.iter().map(|&id| self.graph.terminals[id].language(rules, lexing));
            let any = Language::choice(&languages.collect::<Result<Vec<_>>>()?, lexing.limits)?;
            let greedy = self.guard(Guard::against(&any, false, lexing.limits)?);
            let lazy = self.guard(Guard::against(&any, true, lexing.limits)?);
            self.rival_guards.push([greedy, lazy]);
        }
        Ok(Context { rivals, ..context })
    }

    /// Whether the terminal reads the same in `context` as in a free one.
    pub fn is_harmless(&mut self, id: TerminalId, context: Context) -> Result<bool> {
        let (own, free) = (self.read(id, context)?, self.read(id, Context::default())?);
        if own.automaton.as_ref().is_some_and(|automaton| !automaton.is_whole)
            || (self.graph.terminals[id].looks_behind() && context.last != 0)
        {
            return Ok(false);
        }
        let outcome = |end: &End| (end.context, end.veto);
        if let [first, rest @ ..] = &free.ends[..]
            && !own.ends.is_empty()
            && own.ends.iter().chain(rest).all(|end| outcome(end) == outcome(first))
        {
            return Ok(true);
        }
        for end in free.ends.iter().chain(&own.ends) {
            let wanted = [end.context];
            if self.texts(id, context, &wanted)? != self.texts(id, Context::default(), &wanted)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn read(&mut self, id: TerminalId, context: Context) -> Result<Rc<Reading>> {
        if let Some(known) = self.readings.get(&(id, context)) {
            return Ok(known.clone());
        }
        let reading = self.new_reading(id, context);
        let reading = Rc::new(self.graph.terminals[id].placed(reading, self.lexing)?);
        self.readings.insert((id, context), reading.clone());
        Ok(reading)
    }

    fn new_reading(&mut self, id: TerminalId, context: Context) -> Result<Reading> {
        let (lexing, terminal) = (self.lexing, &mut self.graph.terminals[id]);
        if terminal.lexeme.text == Expr::NOTHING {
            return Ok(Reading { automaton: None, ends: Vec::new() });
        }
        let is_seen = self.last_char.samples.len() > 1
            && self.graph.facts[terminal.part].follow.starts.meets(Starts::LOOKBEHIND);
        let is_alone = terminal.guarded.is_none() && terminal.added.is_none() && !is_seen;
        if !terminal.has_automaton(self.rules) || (is_alone && context == Context::default()) {
            return self.unwatched_reading(id, context);
        }
        let guarded = match terminal.guarded.clone() {
            Some(guarded) => guarded,
            None => {
                let language = terminal.language(self.rules, lexing)?;
                Rc::new(Surrounded::alone(GuardedText::new(&language, false, lexing.limits)?))
            }
        };
        if context.last == UNKNOWN && terminal.looks_behind() {
            let cause = "a lookbehind cannot see into the token, schema or margin before it";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let guarded = guarded.after(self.last_char.samples.get(context.last as usize).copied());
        let (is_ignored, ends_line) = (terminal.is_ignored, terminal.ends_line());
        let added = terminal.added.clone().unwrap_or_else(EndGuards::free);
        let rivals = if is_ignored { 0 } else { context.rivals as usize };
        let rivals = self.rival_guards[rivals][usize::from(terminal.lexeme.role == Role::Lazy)];
        let watchers = [context.asserted, context.longest, rivals]
            .map(|id| self.guards.get(id).language().table());
        let watchers = [&watchers[..], &[&self.last_char.table]].concat();
        let automaton = guarded.watched_by(&watchers, lexing.limits)?;
        // A margin may be empty, so a line's first word has either of these before it.
        let classes = ['\n', ' ', '\t'].map(|c| self.last_char.table.alphabet.class(c));
        let margin = if classes == [classes[0]; 3] { classes[0] } else { UNKNOWN };

        let (mut ends, mut known) = (Vec::new(), FxHashMap::default());
        for end in &automaton.ends {
            let key = (end.guards, end.watchers[0], end.watchers[1], end.watchers[3], end.id == 0);
            if let Some(&outcome) = known.get(&key) {
                ends.extend(Option::map(outcome, |outcome| End { state: end.id, ..outcome }));
                continue;
            }
            let own = &guarded.guards[end.guards as usize];
            let after = Context {
                asserted: self.residual_and(
                    context.asserted,
                    key.1,
                    &[&own.asserted, &added.asserted],
                )?,
                longest: self.residual_and(
                    context.longest,
                    key.2,
                    &[&own.longest, &added.longest],
                )?,
                rivals: if is_ignored || end.id == 0 { context.rivals } else { 0 },
                last: match end.id {
                    0 => context.last,
                    _ if ends_line => margin,
                    _ => key.3,
                },
                line: if ends_line { Line::Start } else { Line::Inside },
            };
            let outcome = match after {
                _ if [after.asserted, after.longest]
                    .iter()
                    .any(|&it| self.guards.get(it).is_empty()) =>
                {
                    None
                }
                _ if ends_line => Some((after, ByteSet::EMPTY)),
                _ if end.id == 0 => Some((self.trimmed(id, after), ByteSet::EMPTY)),
                _ => Some(self.with_veto(id, self.trimmed(id, after))?),
            };
            let outcome = outcome.map(|(context, veto)| End { state: end.id, context, veto });
            known.insert(key, outcome);
            ends.extend(outcome);
        }
        Ok(Reading { automaton: Some(automaton), ends })
    }

    /// The reading of a terminal whose texts the guards do not follow, such as a schema's.
    fn unwatched_reading(&mut self, id: TerminalId, context: Context) -> Result<Reading> {
        let terminal = &self.graph.terminals[id];
        let (first, offset) = (terminal.first, terminal.offset);
        let allowed = self.graph.wide_classes.meeting_others(&self.refused(context));
        let allowed =
            if self.allows_end(context) { allowed.with(Starts::NO_CHAR) } else { allowed };
        if !first.meets(allowed) && context != Context::default() {
            return Ok(Reading { automaton: None, ends: Vec::new() });
        }
        if self.watched[context.asserted as usize].meets(first) {
            let cause = "the lookahead of the terminal before this cannot see into it";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        if self.watched[context.longest as usize].meets(first) {
            self.loose.push(offset);
        }
        let last = if self.last_char.samples.len() > 1 { UNKNOWN } else { 0 };
        let context = self.trimmed(id, Context { last, ..Context::default() });
        let end = End { state: 1, context, veto: ByteSet::EMPTY };
        Ok(Reading { automaton: None, ends: vec![end] })
    }

    /// The characters that cannot come next.
    fn refused(&self, context: Context) -> ClassUnicode {
        let mut refused = self.guards.get(context.asserted).refused();
        refused.union(&self.guards.get(context.longest).refused());
        refused
    }

    /// `context` without the guards that nothing after this terminal can break.
    fn trimmed(&self, id: TerminalId, context: Context) -> Context {
        let follow = self.graph.facts[self.graph.terminals[id].part].follow.starts;
        let kept = |guard| if self.watched[guard as usize].meets(follow) { guard } else { FREE };
        let last = if follow.meets(Starts::LOOKBEHIND) { context.last } else { 0 };
        Context {
            last,
            asserted: kept(context.asserted),
            longest: kept(context.longest),
            ..context
        }
    }

    /// Moves into a veto the characters that cannot come next, but can after a space.
    fn with_veto(&mut self, id: TerminalId, context: Context) -> Result<(Context, ByteSet)> {
        if let Some(&known) = self.vetoes.get(&(id, context)) {
            return Ok(known);
        }
        let mut outcome = (context, ByteSet::EMPTY);
        if self.graph.terminals[id].outline.is_regular
            && (context.asserted, context.longest) != (FREE, FREE)
            && let Some(spaced) = self.after_separator(id, context)?
        {
            let follow = self.graph.facts[self.graph.terminals[id].part].follow.starts;
            let is_seen = spaced.last != context.last && follow.meets(Starts::LOOKBEHIND);
            let seen = if is_seen { self.looking_behind } else { Starts::default() };
            let (refused, spaced) = (self.refused(context), self.watched(spaced).with(seen));
            let ascii = self.graph.wide_classes.meeting(&refused).ascii & !spaced.ascii;
            let mut waived = ByteSet::EMPTY;
            let plain =
                (0..0x80).filter(|&byte| ascii >> byte & 1 != 0 && (self.lexing.can_veto)(byte));
            plain.for_each(|byte| waived.insert(byte));
            let mut veto = waived;
            waived
                .iter()
                .filter(|&byte| follow.ascii >> byte & 1 == 0)
                .for_each(|byte| veto.remove(byte));
            let wide = self.graph.wide_classes.meeting_others(&refused).with(spaced).wide_chars();
            if (self.lexing.can_veto)(0x80)
                && follow.wide_chars() != Starts::default()
                && !follow.meets(wide)
            {
                (0x80..=0xFF).for_each(|byte| {
                    [&mut veto, &mut waived].into_iter().for_each(|set| set.insert(byte))
                });
            }
            if veto != ByteSet::EMPTY {
                let asserted = self.waiving(context.asserted, waived)?;
                let longest = self.waiving(context.longest, waived)?;
                outcome = (self.trimmed(id, Context { asserted, longest, ..context }), veto);
            }
        }
        self.vetoes.insert((id, context), outcome);
        Ok(outcome)
    }

    fn waiving(&mut self, guard: GuardId, bytes: ByteSet) -> Result<GuardId> {
        if guard == FREE {
            return Ok(FREE);
        }
        if let Some(&known) = self.waivers.get(&(guard, bytes)) {
            return Ok(known);
        }
        let ascii = bytes.iter().filter(u8::is_ascii).map(|byte| (byte.into(), byte.into()));
        let mut chars = class_of(&ascii.collect::<Vec<_>>());
        if bytes.contains(0x80) {
            chars.union(&beyond_ascii());
        }
        let waived = self.guard(self.guards.get(guard).waiving(&chars, self.lexing.limits)?);
        self.waivers.insert((guard, bytes), waived);
        Ok(waived)
    }

    /// The context after one ignored space, if that may stand after the terminal and frees its guards.
    fn after_separator(&mut self, id: TerminalId, context: Context) -> Result<Option<Context>> {
        if self.watched(context).ascii >> SEPARATOR & 1 != 0 {
            return Ok(None);
        }
        for &separator in &*self.graph.terminals[id].separators.clone() {
            if self.graph.terminals[separator].first.ascii >> SEPARATOR & 1 == 0 {
                continue;
            }
            let reading = self.read(separator, context)?;
            let state = reading.automaton.as_ref().map(|it| it.state_after(SEPARATOR.into()));
            if let Some(end) = reading.ends.iter().find(|end| Some(end.state) == state) {
                return Ok(Some(end.context));
            }
        }
        Ok(None)
    }

    /// The texts of a terminal that lead from `context` to one of those `wanted`.
    pub fn texts(&mut self, id: TerminalId, context: Context, wanted: &[Context]) -> Result<Expr> {
        let (reading, text) = (self.read(id, context)?, self.graph.terminals[id].lexeme.text);
        work::spend(reading.ends.len())?;
        let mut ends: Vec<_> =
            reading.ends.iter().filter(|end| wanted.contains(&end.context)).collect();
        let Some(automaton) = &reading.automaton else {
            return Ok(if ends.is_empty() { Expr::NOTHING } else { text });
        };
        let is_fixed = !self.graph.terminals[id].looks_behind();
        ends.sort_by_key(|end| end.veto.0);
        let mut pieces = Vec::new();
        for group in ends.chunk_by(|a, b| a.veto == b.veto) {
            let (veto, whole) =
                (group[0].veto, self.graph.terminals[id].language(self.rules, self.lexing)?);
            let language = if is_fixed && automaton.is_whole && group.len() == automaton.ends.len()
            {
                whole.clone()
            } else {
                let key = (id, context, Vec::from_iter(group.iter().map(|end| end.state)));
                if !self.texts.contains_key(&key) {
                    self.texts.insert(key.clone(), automaton.texts(&key.2, self.lexing.limits)?);
                }
                self.texts[&key].clone()
            };
            pieces.push(match *self.rules.node(text) {
                _ if veto == ByteSet::EMPTY && language == whole => text,
                Node::Text { max_tokens: Some(most), .. } => self.rules.capped_text(language, most),
                _ if veto != ByteSet::EMPTY => self.rules.intern(Node::Vetoing { language, veto }),
                _ => match language.only_text() {
                    Some(only) => self.rules.literal(&only),
                    None => self.rules.text(language),
                },
            });
        }
        Ok(self.rules.choice(pieces))
    }
}
