//! Follows a text through a labelled network, and remembers the way.
//!
//! It steps the same terminals, guests and frames as the recogniser. But each thread is part of a
//! *reading*, which also has the `history` of the marks that it has passed and, in its `stacks`, the
//! `trail` of its captures. What all the readings that are left have in common is *settled*: no later
//! text can change it. That is all that a parser reports.
//!
//! # Example
//!
//! In a turn whose calls begin with `<call>`, the text `Hi <c` has two readings. Both begin with the
//! mark for content. One is still in that content, and the other has passed the mark for a span at
//! byte 3. So `Hi ` is settled. An `x` ends the second reading, which settles `<cx` as well.

mod history;
mod rules;
mod stacks;
mod trail;

use std::ops::Range;

use super::embed::Guest;
use super::shared::CompiledNetwork;
use super::stacks::too_ambiguous;
use super::thread::Position;
use crate::engine::recognizer::Checkpoint;
use crate::support::work;
use crate::syntax::rules::label::CaptureId;
use crate::syntax::rules::network::{Next, Symbol, Terminal};
use crate::vocab::{NodeId, TokenId, Trie, bits};
pub(crate) use history::History;
pub(crate) use rules::LabelledRules;
use stacks::{Ending, Lengths, Origin, Stacks};

/// One way to read the text so far.
#[derive(Clone, Copy)]
struct Reading {
    terminal: Symbol,
    /// A token that is being spelled is at the `Literal` whose offset is a node of the token trie.
    at: Position,
    origin: Origin,
}

/// What a step reads.
#[derive(Clone, Copy)]
enum Unit {
    /// A byte of a token.
    Byte(u8),
    /// A byte of a text that has no tokens.
    TextByte(u8),
    /// A token as a whole.
    Token(TokenId),
}

/// A place in the text to go back to.
#[derive(Clone)]
pub(crate) struct TracePoint {
    readings: Range<u32>,
    stacks: Lengths,
    guests: u32,
    offset: usize,
    ending: Option<Ending>,
}

/// What is settled after some marks that all readings have passed.
pub(crate) enum Settled {
    /// All have next passed this mark at this offset, which gives them this history.
    Mark(Symbol, usize, History),
    /// None has passed another mark before this offset.
    Until(usize),
}

#[derive(Clone)]
pub(crate) struct Tracer {
    /// Those whose earlier parts took more of the text come first. A reading's place is its rank.
    readings: Vec<Reading>,
    /// The readings after the unit that is being read.
    next: Vec<Reading>,
    /// The readings of each point. Those of the latest are from `latest` on.
    saved: Vec<Reading>,
    latest: usize,
    stacks: Stacks,
    guests: Vec<Box<dyn Guest>>,
    /// The bytes that have been read. A control token counts as its name.
    offset: usize,
    /// The one reading that is left once the text has ended.
    ending: Option<Ending>,
}

/// Each method that reads returns whether its text is allowed, or how much of it. After a token that
/// is refused, only [`restore`](Self::restore) may be called. A passed limit goes to the work meter.
impl Tracer {
    pub fn new() -> Self {
        let (stacks, origin) = Stacks::new();
        let readings = vec![Reading { terminal: Symbol::BEGIN, at: Position::Done, origin }];
        let (next, saved, guests) = Default::default();
        Tracer { readings, next, saved, latest: 0, stacks, guests, offset: 0, ending: None }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    #[inline]
    pub fn is_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// An estimate of its memory, without that of its guests.
    pub fn stored_bytes(&self) -> usize {
        self.saved.len() * size_of::<Reading>() + self.stacks.lengths().stored_bytes()
    }

    pub fn save(&mut self) -> TracePoint {
        self.end_token(false);
        self.latest = self.saved.len();
        self.saved.extend_from_slice(&self.readings);
        TracePoint {
            readings: self.latest as u32..self.saved.len() as u32,
            stacks: self.stacks.lengths(),
            guests: self.guests.len() as u32,
            offset: self.offset,
            ending: self.ending,
        }
    }

    /// Goes back to `point`, and forgets the later ones.
    pub fn restore(&mut self, point: &TracePoint) {
        self.latest = point.readings.start as usize;
        self.saved.truncate(point.readings.end as usize);
        self.readings.clear();
        self.readings.extend_from_slice(&self.saved[self.latest..]);
        self.stacks.truncate(point.stacks);
        self.guests.truncate(point.guests as usize);
        (self.offset, self.ending) = (point.offset, point.ending);
    }

    /// Reads a text token, by its bytes and as a token that the grammar names. If neither is allowed,
    /// [`offset`](Self::offset) is that of the first byte that is not.
    #[inline]
    pub fn read_token(&mut self, rules: &LabelledRules, token: TokenId, text: &[u8]) -> bool {
        let shared = &rules.shared;
        if !shared.token_masks.is_empty() && bits::get(&shared.whole_tokens, token) {
            return self.read_named_token(rules, token, text) && self.end_token(true);
        }
        if let [Reading { terminal, at: Position::Guest { slot, mark }, .. }] =
            &mut self.readings[..]
            && !text.iter().any(|&byte| shared.network.follow(*terminal).bytes.contains(byte))
            && let Some(after) = self.guests[*slot as usize].step_text(*mark, token, text)
        {
            (*mark, self.offset) = (after, self.offset + text.len());
            return true;
        }
        self.read_bytes(rules, text) && self.end_token(true)
    }

    fn read_bytes(&mut self, rules: &LabelledRules, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.step(rules, Unit::Byte(byte), 1))
    }

    #[cold]
    fn read_named_token(&mut self, rules: &LabelledRules, token: TokenId, text: &[u8]) -> bool {
        let end = self.offset + text.len();
        self.advance(rules, Unit::Token(token));
        let whole = std::mem::take(&mut self.next);
        let is_text = rules.shared.reserved.binary_search(&token).is_err();
        let is_spelled = is_text && self.read_bytes(rules, text);
        self.next = whole;
        if is_spelled {
            self.next.extend_from_slice(&self.readings);
        }
        self.take_next(&rules.shared, end - self.offset)
    }

    /// Reads a token only as a whole. Its name or text has this length.
    pub fn read_whole(&mut self, rules: &LabelledRules, token: TokenId, length: usize) -> bool {
        self.step(rules, Unit::Token(token), length) && self.end_token(true)
    }

    /// Whether `token` can come next as a whole.
    pub fn takes(&mut self, rules: &LabelledRules, token: TokenId) -> bool {
        let (stacks, guests) = (self.stacks.lengths(), self.guests.len());
        self.advance(rules, Unit::Token(token));
        self.stacks.truncate(stacks);
        self.guests.truncate(guests);
        !self.next.is_empty()
    }

    /// Reads a text that has no tokens, up to the first byte that is not allowed.
    pub fn read_text(&mut self, rules: &LabelledRules, text: &[u8]) -> bool {
        /// The guests free their states after this many bytes.
        const PORTION: usize = 1024;
        text.chunks(PORTION)
            .all(|portion| self.read_portion(rules, portion) & self.end_token(false))
    }

    fn read_portion(&mut self, rules: &LabelledRules, mut text: &[u8]) -> bool {
        let mut takes_runs = !rules.spellings().is_spelled.contains(&true);
        while let Some(&byte) = text.first() {
            let mut length = 0;
            if takes_runs
                && let [Reading { terminal, at: Position::Guest { slot, mark }, .. }] =
                    &mut self.readings[..]
            {
                let follow = &rules.shared.network.follow(*terminal).bytes;
                let run = &text[..text.iter().take_while(|&&byte| !follow.contains(byte)).count()];
                if !run.is_empty() {
                    match self.guests[*slot as usize].step_bytes(*mark, run) {
                        Some(after) => (*mark, length) = (after, run.len()),
                        // Single bytes will find the one that is refused.
                        None => takes_runs = false,
                    }
                }
            }
            self.offset += length;
            if length == 0 && !self.step(rules, Unit::TextByte(byte), 1) {
                return false;
            }
            text = &text[length.max(1)..];
        }
        true
    }

    /// Frees the guests' states since the latest point. A real token also counts against the caps.
    #[inline]
    fn end_token(&mut self, is_real: bool) -> bool {
        for reading in &mut self.readings {
            match &mut reading.at {
                Position::Text(at) if is_real => at.end_token(),
                Position::Guest { slot, mark } => {
                    let began = self.saved[self.latest..].iter().find_map(|saved| match saved.at {
                        Position::Guest { slot: same, mark } if same == *slot => Some(mark),
                        _ => None,
                    });
                    if began != Some(*mark) {
                        let guest = &mut self.guests[*slot as usize];
                        *mark = guest.end_token(began.unwrap_or(Checkpoint::START), *mark);
                    }
                }
                _ => {}
            }
        }
        !work::has_failed()
    }

    /// Reads a unit of `length` bytes. One that is refused changes nothing.
    #[inline]
    fn step(&mut self, rules: &LabelledRules, unit: Unit, length: usize) -> bool {
        let shared = &rules.shared;
        if let ([only], Unit::Byte(byte)) = (&mut self.readings[..], unit)
            && !shared.network.follow(only.terminal).bytes.contains(byte)
        {
            let Some(at) = read(shared, &mut self.guests, only.terminal, Some(only.at), unit)
            else {
                return false;
            };
            (only.at, self.offset) = (at, self.offset + length);
            return true;
        }
        self.advance(rules, unit);
        self.take_next(shared, length)
    }

    /// Fills `next` with the readings that take `unit`.
    #[inline]
    fn advance(&mut self, rules: &LabelledRules, unit: Unit) {
        self.next.clear();
        match unit {
            Unit::Byte(byte) => self.begin_terminals(rules, Next::Byte(byte), unit),
            Unit::Token(_) => self.begin_terminals(rules, Next::Token, unit),
            Unit::TextByte(byte) => {
                self.begin_terminals(rules, Next::Byte(byte), unit);
                if rules.spellings().is_spelled.contains(&true) {
                    self.begin_terminals(rules, Next::Token, unit);
                }
            }
        }
        for (rank, reading) in (0..).zip(&self.readings) {
            let Reading { terminal, at, mut origin } = *reading;
            origin.preference.rank = 2 * rank;
            let at = read(&rules.shared, &mut self.guests, terminal, Some(at), unit);
            self.next.extend(at.map(|at| Reading { terminal, at, origin }));
        }
    }

    /// Ends the terminals that `next` can follow.
    #[inline]
    fn reduce(&mut self, shared: &CompiledNetwork, next: Next) -> Option<Ending> {
        let network = &*shared.network;
        for (rank, &Reading { terminal, at, mut origin }) in (0..).zip(&self.readings) {
            if network.follow(terminal).contains(next)
                && is_complete(shared, &mut self.guests, terminal, at)
            {
                // It comes right after the reading that stays in this terminal.
                origin.preference.rank = 2 * rank + 1;
                self.stacks.complete(terminal, origin);
            }
        }
        work::or_fail(self.stacks.reduce(network, next, self.offset, &shared.limits))?
    }

    /// Adds to `next` the readings in which `unit` begins a terminal that can begin with `next`.
    #[inline]
    fn begin_terminals(&mut self, rules: &LabelledRules, next: Next, unit: Unit) {
        let (shared, network) = (&rules.shared, &*rules.shared.network);
        self.reduce(shared, next);
        let is_spelling = matches!((next, unit), (Next::Token, Unit::TextByte(_)));
        for &origin in &self.stacks.opened {
            let terminals =
                network.expansion(self.stacks.frames.state(origin.frame)).terminals.iter();
            for &terminal in terminals.filter(|&&terminal| network.first(terminal).contains(next)) {
                let at = match *network.terminal(terminal) {
                    Terminal::Tokens(set)
                        if is_spelling && rules.spellings().is_spelled[set as usize] =>
                    {
                        Some(Position::Literal(Trie::ROOT as usize))
                    }
                    _ if is_spelling => continue,
                    Terminal::Guest(source) => {
                        let slot = self.guests.len() as u32;
                        // A value ends by itself, so its cap in tokens has no bearing on how it is read.
                        self.guests.push(shared.prototype(source).guest(None, &shared.vocabulary));
                        Some(Position::Guest { slot, mark: Checkpoint::START })
                    }
                    _ => None,
                };
                match read(shared, &mut self.guests, terminal, at, unit) {
                    Some(at) => self.next.push(Reading { terminal, at, origin }),
                    None if matches!(at, Some(Position::Guest { .. })) => _ = self.guests.pop(),
                    None => {}
                }
            }
        }
    }

    /// Goes on with the readings in `next`, if there are any. Of those with the same future, only the
    /// preferred is kept.
    #[inline]
    fn take_next(&mut self, shared: &CompiledNetwork, length: usize) -> bool {
        if self.next.len() > 1 {
            // Of those that begin after the same reading, the one that has passed fewer marks was added
            // first, and is still in an earlier part.
            self.next.sort_by_key(|it| it.origin.preference.rank);
            (0..).zip(&mut self.next).for_each(|(rank, it)| it.origin.preference.rank = rank);
            let future = |it: &Reading| (it.terminal, it.origin.frame, it.at);
            self.next.sort_by_key(|it| (future(it), it.origin.preference));
            self.next.dedup_by_key(|it| future(it));
            self.next.sort_by_key(|it| it.origin.preference.rank);
            if self.next.len() > shared.limits.parser_items {
                work::fail(too_ambiguous(&shared.limits));
            }
        }
        if self.next.is_empty() || work::has_failed() {
            return false;
        }
        std::mem::swap(&mut self.readings, &mut self.next);
        self.offset += length;
        true
    }

    /// Ends the text if it is complete.
    pub fn end(&mut self, rules: &LabelledRules) -> bool {
        self.ending = self.reduce(&rules.shared, Next::End);
        self.ending.is_some()
    }

    /// Ends a text that is not complete, in its preferred reading.
    pub fn cut_short(&mut self) {
        self.ending = Some(self.stacks.cut_short(self.readings[0].origin));
    }

    /// What is settled after `known`, which every reading's history begins with.
    #[inline]
    pub fn settled_after(&self, known: History) -> Settled {
        let histories = &self.stacks.histories;
        let length = histories.last(known).length + 1;
        let next_of = |history| histories.prefix(history, length);
        let first = next_of(self.ending.map_or(self.readings[0].origin.history, |it| it.history));
        let others = if self.is_ended() { &[] } else { &self.readings[1..] };
        let others = others.iter().map(|reading| next_of(reading.origin.history));
        match first {
            Some(next) if others.clone().all(|other| other == first) => {
                let last = histories.last(next);
                Settled::Mark(last.mark, last.offset, next)
            }
            _ => {
                let offsets =
                    others.chain([first]).flatten().map(|next| histories.last(next).offset);
                Settled::Until(offsets.fold(self.offset, usize::min))
            }
        }
    }

    /// The captures of the preferred reading, each before those inside it. Where the text could end,
    /// they are those that it would then have.
    pub fn captures(&mut self, rules: &LabelledRules) -> Vec<(CaptureId, Range<usize>)> {
        let lengths = self.stacks.lengths();
        let ending = self.ending.or_else(|| self.reduce(&rules.shared, Next::End));
        let ending = ending.unwrap_or_else(|| self.stacks.cut_short(self.readings[0].origin));
        let captures = self.stacks.trails.list(ending.trail);
        self.stacks.truncate(lengths);
        captures
    }
}

/// Steps a terminal from a position, or from its start.
#[inline]
fn read(
    shared: &CompiledNetwork,
    guests: &mut [Box<dyn Guest>],
    terminal: Symbol,
    at: Option<Position>,
    unit: Unit,
) -> Option<Position> {
    match (shared.network.terminal(terminal), at, unit) {
        (_, Some(Position::Guest { slot, mark }), _) => {
            let guest = &mut guests[slot as usize];
            let mark = match unit {
                Unit::Byte(byte) => guest.step(mark, byte),
                Unit::TextByte(byte) => guest.step_bytes(mark, &[byte]),
                Unit::Token(token) if shared.vocabulary.text(token).is_none() => {
                    guest.step_control(mark, token)
                }
                Unit::Token(_) => None,
            };
            mark.map(|mark| Position::Guest { slot, mark })
        }
        (&Terminal::Tokens(set), None, Unit::Token(token)) => {
            bits::get(&shared.token_masks[set as usize], token).then_some(Position::Done)
        }
        (&Terminal::Tokens(set), Some(Position::Literal(node)), Unit::TextByte(byte)) => {
            let trie = shared.vocabulary.trie();
            let child = trie.child(node as NodeId, byte)?;
            has_token(shared, set, trie.subtree(child)).then_some(Position::Literal(child as usize))
        }
        (terminal, _, Unit::Byte(byte) | Unit::TextByte(byte)) => {
            at.or_else(|| Position::start(terminal))?.step(terminal, byte)
        }
        _ => None,
    }
}

#[inline]
fn is_complete(
    shared: &CompiledNetwork,
    guests: &mut [Box<dyn Guest>],
    terminal: Symbol,
    at: Position,
) -> bool {
    match (shared.network.terminal(terminal), at) {
        (_, Position::Guest { slot, mark }) => guests[slot as usize].is_complete(mark),
        (&Terminal::Tokens(set), Position::Literal(node)) => {
            has_token(shared, set, shared.vocabulary.trie().own(node as NodeId))
        }
        (terminal, _) => at.is_complete(terminal),
    }
}

/// Whether a token set has one of the tokens at these positions of the trie.
fn has_token(shared: &CompiledNetwork, set: u32, positions: Range<u32>) -> bool {
    let tokens = shared.vocabulary.trie().tokens(positions);
    tokens.iter().any(|&token| bits::get(&shared.token_masks[set as usize], token))
}
