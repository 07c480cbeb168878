//! A text that is put together from pieces of outlines and from random walks through the rules.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Step, Tables, kind_of, symbol_of};
use crate::automata::regular::ByteLimits;
use crate::fuzz::outline::Outline;
use crate::fuzz::words::is_word_byte;
use crate::support::chooser::Chooser;
use crate::syntax::rules::network::{SEPARATOR, StateId, Symbol, Terminal};

/// The most steps in one draft, since rules can loop without writing.
const MOST_STEPS: usize = 1 << 13;

pub(super) struct Draft<'a, 'r> {
    pub tables: &'a Tables,
    pub rng: &'a mut Chooser<'r>,
    pub text: Vec<u8>,
    /// The texts whose parts are reused, so that a name comes twice.
    pub sources: &'a [&'a Outline],
    /// Whether it takes the optional space after each word. A grammar often lets words run together
    /// where its program does not.
    pub is_spacious: bool,
    /// Whether every choice is the shortest.
    pub is_shortest: bool,
    limit: usize,
    /// The last terminal of the text.
    last: Symbol,
    steps: usize,
}

impl<'a, 'r> Draft<'a, 'r> {
    pub fn new(tables: &'a Tables, rng: &'a mut Chooser<'r>, limit: usize) -> Self {
        Draft {
            tables,
            rng,
            text: Vec::new(),
            sources: &[],
            is_spacious: false,
            is_shortest: false,
            limit,
            last: Symbol::BEGIN,
            steps: 0,
        }
    }

    /// Appends a text that ends in the terminal `last`.
    pub fn append(&mut self, text: &[u8], last: Symbol) {
        if self.tables.network.must_separate(self.last, text) {
            self.text.push(SEPARATOR);
        }
        if !text.is_empty() {
            self.text.extend_from_slice(text);
            self.last = last;
        }
    }

    /// Appends the terminals of `source` that lie among `parts`, in preorder.
    pub fn copy(&mut self, source: &Outline, parts: Range<usize>) {
        let last = source.parts[parts.clone()].iter().rfind(|&&part| !symbol_of(part).is_rule());
        if let Some(&last) = last {
            let bytes = source.parts[parts.start].start as usize..last.end as usize;
            self.append(&source.text[bytes], symbol_of(last));
        }
    }

    pub fn copy_part(&mut self, source: &Outline, part: usize) {
        self.copy(source, part..source.parts[part].next as usize);
    }

    /// Writes a text of `symbol` that ends near the length `due`.
    pub fn write(&mut self, symbol: Symbol, due: usize) -> Option<()> {
        let mut open = SmallVec::<[(StateId, usize); 16]>::new();
        let mut next = Some((symbol, due));
        loop {
            match next.take() {
                Some((symbol, due)) if self.reuse(symbol, due).is_some() => {}
                Some((rule, due)) if rule.is_rule() => open.push((self.tables.start(rule), due)),
                Some((terminal, due)) => self.write_terminal(terminal, due)?,
                None => {}
            }
            let Some((mut state, due)) = open.pop() else { return Some(()) };
            self.space(&mut state);
            if let Some(step) = self.choose(state, due)? {
                open.push((step.target, due));
                next = Some((step.symbol, self.share(step, due)));
            }
        }
    }

    /// Takes the optional space in `state`, if it is wanted.
    pub fn space(&mut self, state: &mut StateId) {
        if self.is_spacious
            && let Some((terminal, target)) = self.tables.choices(*state).blank
            && let Some(&last) = self.text.last()
            && (is_word_byte(last) || (!last.is_ascii_whitespace() && self.rng.one_in(2)))
        {
            self.append(b" ", terminal);
            *state = target;
        }
    }

    /// A step after which the rule can still end near `due`, or `Some(None)` to end it here. `None`
    /// if the draft has grown too long.
    pub fn choose(&mut self, state: StateId, due: usize) -> Option<Option<Step>> {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.text.len() > self.limit {
            return None;
        }
        let (choices, ends) = (self.tables.choices(state), self.tables.network.state(state).ends);
        let spare = due.saturating_sub(self.text.len());
        if spare > 0 && !choices.padding.is_empty() && self.rng.one_in(48) {
            return Some(self.rng.pick(&choices.padding));
        }
        let shortest = if ends { 0 } else { choices.steps.first()?.length };
        let fitting = match ends && spare == 0 {
            true => 0,
            false => choices.steps.partition_point(|step| step.length <= spare.max(shortest)),
        };
        let drawn = self.rng.below(fitting + usize::from(ends));
        Some(choices.steps[..fitting].get(drawn).copied())
    }

    /// The length at which the symbol of `step` should end. It seldom gets all that is spare, so
    /// that later symbols have their turn.
    pub fn share(&mut self, step: Step, due: usize) -> usize {
        match due.saturating_sub(self.text.len().saturating_add(step.length)) {
            0 => 0,
            spare => {
                let share = spare >> self.rng.one_of([2, 1, 0, 0]);
                self.text.len() + self.tables.length(step.symbol) + share
            }
        }
    }

    /// Sometimes copies a part of this symbol that a source has.
    fn reuse(&mut self, symbol: Symbol, due: usize) -> Option<()> {
        let odds = if symbol.is_rule() { 8 } else { self.tables.is_varied(symbol).then_some(2)? };
        let source = self.rng.one_in(odds).then(|| self.rng.pick(self.sources))??;
        let (kind, room) = (kind_of(symbol), due.saturating_sub(self.text.len()).max(16));
        let part = source.find(self.rng, |_, it| it.kind == kind && it.range().len() <= room)?;
        self.copy_part(source, part);
        Some(())
    }

    fn write_terminal(&mut self, terminal: Symbol, due: usize) -> Option<()> {
        let tables = self.tables;
        let language = match tables.network.terminal(terminal) {
            Terminal::Literal(text) => {
                self.append(text, terminal);
                return Some(());
            }
            _ => tables.language(terminal)?,
        };
        let most = self.limit.checked_sub(self.text.len())?;
        if self.is_shortest {
            let mut text = String::new();
            (tables.length(terminal) <= most).then_some(())?;
            language.shortest_completion(language.start()?, &mut text);
            self.append(text.as_bytes(), terminal);
            return Some(());
        }
        // A stored text costs a copy, and a new one a walk through the automaton.
        let (samples, spare) =
            (tables.samples(terminal, language), due.saturating_sub(self.text.len()));
        if samples.texts.is_empty() || self.rng.one_in(if samples.are_varied { 6 } else { 64 }) {
            let room = ByteLimits { spare, most };
            let text = language.random_completion(language.start()?, self.rng, room)?;
            self.append(text.as_bytes(), terminal);
        } else {
            let fitting = samples.texts.partition_point(|text| text.len() <= spare.max(16));
            let text = &samples.texts[self.rng.below(fitting)];
            self.append(text.as_bytes(), terminal);
        }
        Some(())
    }
}
