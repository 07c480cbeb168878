//! Terminals whose lookarounds see the text around them.
//!
//! Such a regex is compiled for whole outputs in which two *marks* stand around its match. The regex
//! steps over a mark wherever it reads a character, so its lookarounds do not notice them. In that
//! automaton, the state after the first mark says what a lookbehind has seen. The state after the second
//! is the guard on what may follow.
//!
//! Under `\bif\b`, with `|` for a mark, it accepts `(|if| x` and refuses `a|if|` and `|if|x`.

use std::collections::hash_map::Entry;

use regex_syntax::hir::{ClassUnicode, Hir};
use rustc_hash::FxHashMap;

use super::alphabet::{Alphabet, Class};
use super::chars::class_of;
use super::dfa::{DEAD, StateId, Table};
use super::expr::{Expr, ExprId, Exprs, Side};
use super::extension::Extension;
use super::guards::{EndGuards, Guard, GuardedText, chars_where, rooted};
use super::language::Language;
use super::{UNBOUNDED, hir};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

/// In a text, this character is read as the one before it. Both are noncharacters.
const MARK: char = '\u{10FFFF}';
const LIKE_MARK: char = '\u{10FFFE}';

/// A terminal's texts, for each thing that can stand before it.
pub(crate) struct Surrounded {
    /// The first is for the start of the output.
    pub variants: Vec<GuardedText>,
    /// The characters after which each variant holds.
    pub preceding: Vec<ClassUnicode>,
}

impl Surrounded {
    /// With `is_longest`, a text is the match that Python finds, and not just any.
    pub fn new(regex: &Hir, is_longest: bool, limits: &Limits) -> Result<Self> {
        work::part(limits.compile_work, || {
            let any = Marked::new(regex, limits)?;
            let first = match is_longest {
                true => Marked::new(&Extension::Atomic.around(regex.clone()), limits)?,
                false => any.clone(),
            };
            let (alphabet, classes) = any.table().alphabet.product(&first.table().alphabet);
            let (any_entries, first_entries) = (any.entries()?, first.entries()?);
            let mut entries = vec![(any.after_mark(0), first.after_mark(0))];
            let mut variant_of = Vec::new();
            for &(ours, theirs) in &classes {
                let entry = (any_entries[ours as usize], first_entries[theirs as usize]);
                let known = entries.iter().position(|&known| known == entry);
                entries.extend(known.is_none().then_some(entry));
                variant_of.push(known.unwrap_or(entries.len() - 1));
            }
            let variants = entries
                .iter()
                .map(|&entry| guarded([&any, &first], entry, (&alphabet, &classes), limits));
            let preceding = (0..entries.len()).map(|variant| {
                chars_where(&alphabet, |class| variant_of[class as usize] == variant)
            });
            Ok(Surrounded {
                variants: variants.collect::<Result<_>>()?,
                preceding: preceding.collect(),
            })
        })
    }

    /// A terminal that looks at nothing before it.
    pub fn alone(text: GuardedText) -> Self {
        Surrounded { variants: vec![text], preceding: vec![class_of(&[('\0', char::MAX)])] }
    }

    /// The variant after a character, or at the start of the output.
    pub fn after(&self, last: Option<char>) -> &GuardedText {
        let has =
            |chars: &ClassUnicode, c| chars.iter().any(|it| (it.start()..=it.end()).contains(&c));
        let variant = last.and_then(|c| self.preceding.iter().position(|chars| has(chars, c)));
        &self.variants[variant.unwrap_or(0)]
    }

    /// Its texts that are in `allowed`, with the guards that they have here.
    pub fn within(&self, allowed: &Language, limits: &Limits) -> Result<Self> {
        self.map(|variant| variant.within(allowed, limits))
    }

    /// Its texts, of which none may go on to become a longer string of `rivals`.
    pub fn yielding_to(&self, rivals: &Language, limits: &Limits) -> Result<Self> {
        self.map(|variant| variant.yielding_to(rivals, limits))
    }

    fn map(&self, change: impl Fn(&GuardedText) -> Result<GuardedText>) -> Result<Self> {
        let variants = self.variants.iter().map(change).collect::<Result<_>>()?;
        Ok(Surrounded { variants, preceding: self.preceding.clone() })
    }

    /// The guards that some text ends with.
    pub fn guards(&self) -> impl Iterator<Item = &EndGuards> {
        self.variants.iter().flat_map(GuardedText::guards_in_use)
    }

    /// The texts that it has after anything, with guards that pass `test`.
    pub fn texts(&self, test: impl Fn(&EndGuards) -> bool, limits: &Limits) -> Result<Language> {
        if let [only] = &self.variants[..] {
            return only.texts(test, limits);
        }
        let all = self.variants.iter().map(|variant| variant.texts(&test, limits));
        Language::choice(&all.collect::<Result<Vec<_>>>()?, limits)
    }
}

/// The matches that begin in the `entry` states of two automata. The first has all matches, and the
/// second those that Python finds.
fn guarded(
    [any, first]: [&Marked; 2],
    entry: (StateId, StateId),
    (alphabet, classes): (&Alphabet, &[(Class, Class)]),
    limits: &Limits,
) -> Result<GuardedText> {
    let (mut states, mut ids) = (vec![entry], FxHashMap::from_iter([(entry, 0)]));
    let mut table = Table { alphabet: alphabet.clone(), next: Vec::new(), accepting: Vec::new() };
    let (mut guards, mut ends, mut known) = (Vec::new(), Vec::new(), FxHashMap::default());
    while let Some(&(ours, theirs)) = states.get(table.states()) {
        limits.allow_states(states.len() as u64)?;
        work::spend(classes.len())?;
        table.next.extend(classes.iter().map(|&(a, b)| {
            match (any.target(ours, a), first.target(theirs, b)) {
                (DEAD, _) | (_, DEAD) => DEAD,
                pair => *ids.entry(pair).or_insert_with(|| {
                    states.push(pair);
                    states.len() as StateId - 1
                }),
            }
        }));
        let rests = (any.after_mark(ours), first.after_mark(theirs));
        if let Entry::Vacant(unknown) = known.entry(rests) {
            let (asserted, longest) = (any.guard(rests.0, limits)?, first.guard(rests.1, limits)?);
            unknown.insert((!longest.is_empty()).then_some(guards.len() as u32));
            let longest = if longest == asserted { Guard::free() } else { longest };
            guards.push(EndGuards { asserted, longest });
        }
        table.accepting.push(known[&rests].is_some());
        ends.push(known[&rests].unwrap_or(0));
    }
    Ok(GuardedText { table, ends, guards })
}

/// The outputs in which two marks stand around a match.
#[derive(Clone)]
struct Marked(Language);

impl Marked {
    fn new(regex: &Hir, limits: &Limits) -> Result<Self> {
        let mut exprs = Exprs::new();
        let body = hir::lower(regex, &mut exprs)?;
        let (mark, other) = (exprs.char(MARK), exprs.class(&class_of(&[('\0', LIKE_MARK)])));
        let body = stepping_over(mark, body, Side::Ahead, &mut exprs)?;
        let text = exprs.repeat(other, 0, UNBOUNDED);
        let parts = [text, mark, body, mark, text, exprs.push(Expr::End)];
        let root = exprs.concat(&parts);
        Language::from_expr(&mut exprs, root, limits).map(Marked)
    }

    fn table(&self) -> &Table {
        self.0.table()
    }

    /// The state after a character of a text, which is never a mark.
    fn target(&self, state: StateId, class: Class) -> StateId {
        let table = self.table();
        let is_mark = class == table.alphabet.class(MARK);
        match state {
            _ if state as usize >= table.states() => DEAD,
            _ => table.target(state, if is_mark { table.alphabet.class(LIKE_MARK) } else { class }),
        }
    }

    fn after_mark(&self, state: StateId) -> StateId {
        let table = self.table();
        if state as usize >= table.states() {
            DEAD
        } else {
            table.target(state, table.alphabet.class(MARK))
        }
    }

    /// The state in which a match begins after a character of each class.
    fn entries(&self) -> Result<Vec<StateId>> {
        let classes = 0..self.table().alphabet.count() as Class;
        let row = |state| classes.clone().map(move |class| self.target(state, class));
        let entries = Vec::from_iter(row(0).map(|state| self.after_mark(state)));
        let (mut pending, mut seen) = (vec![0], vec![0]);
        while let Some(state) = pending.pop() {
            work::spend(entries.len() * seen.len())?;
            if !row(state).map(|state| self.after_mark(state)).eq(entries.iter().copied()) {
                let cause = "a lookbehind can see only one character before its terminal";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            for next in row(state) {
                if !seen.contains(&next) {
                    seen.push(next);
                    pending.push(next);
                }
            }
        }
        Ok(entries)
    }

    /// The texts that may follow the second mark.
    fn guard(&self, state: StateId, limits: &Limits) -> Result<Guard> {
        if state == DEAD {
            return Ok(Guard(Language::none()));
        }
        let mut table = rooted(self.table(), state);
        let [mark, like] = [MARK, LIKE_MARK].map(|c| table.alphabet.class(c) as usize);
        table.next.chunks_mut(table.alphabet.count()).for_each(|row| row[mark] = row[like]);
        Guard::of(&table, limits)
    }
}

/// `id`, but it passes a mark on that `side` of each character. An anchor means the nearest mark.
fn stepping_over(mark: ExprId, id: ExprId, side: Side, exprs: &mut Exprs) -> Result<ExprId> {
    work::spend(4)?;
    let all = |items: &[ExprId], side, exprs: &mut Exprs| -> Result<Vec<ExprId>> {
        deeper(|| items.iter().map(|&item| stepping_over(mark, item, side, exprs)).collect())
    };
    let expr = match exprs.get(id).clone() {
        Expr::Set(set) => {
            let mut chars = class_of(&exprs.sets[set as usize]);
            chars.difference(&class_of(&[(MARK, MARK)]));
            let (chars, skip) = (exprs.class(&chars), exprs.repeat(mark, 0, 1));
            Expr::Concat(if side == Side::Ahead { vec![skip, chars] } else { vec![chars, skip] })
        }
        Expr::Start => Expr::Look { body: mark, side: Side::Behind, negated: false },
        Expr::End => Expr::Look { body: mark, side: Side::Ahead, negated: false },
        Expr::Concat(items) => Expr::Concat(all(&items, side, exprs)?),
        Expr::Either(branches) => Expr::Either(all(&branches, side, exprs)?),
        Expr::Repeat { body, min, max } => {
            Expr::Repeat { body: all(&[body], side, exprs)?[0], min, max }
        }
        Expr::Lazy { body, min, max } => {
            Expr::Lazy { body: all(&[body], side, exprs)?[0], min, max }
        }
        Expr::Atomic(body) => Expr::Atomic(all(&[body], side, exprs)?[0]),
        Expr::Look { body, side, negated } => {
            Expr::Look { body: all(&[body], side, exprs)?[0], side, negated }
        }
        Expr::Automaton(_) => unreachable!("no regex is parsed into an automaton"),
    };
    Ok(exprs.push(expr))
}

/// The automaton whose state is the class of the last character.
pub(crate) struct LastChar {
    pub table: Table,
    /// A character of each class.
    pub samples: Vec<char>,
}

impl LastChar {
    /// Each of `sets` is a union of classes.
    pub fn new<'a>(sets: impl Iterator<Item = &'a ClassUnicode>) -> Result<Self> {
        let ranges = |set: &ClassUnicode| set.iter().map(|it| (it.start(), it.end())).collect();
        let (alphabet, _) = Alphabet::separating(&Vec::from_iter(sets.map(ranges)))?;
        let (mut samples, count) = (alphabet.samples(), alphabet.count());
        samples.sort_by_key(|&c| alphabet.class(c));
        work::spend(count * count)?;
        let next = (0..count).flat_map(|_| 0..count as StateId).collect();
        Ok(LastChar { table: Table { alphabet, next, accepting: vec![true; count] }, samples })
    }
}
