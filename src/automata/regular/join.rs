//! Sequences, choices, repeats and respellings of whole languages.

use regex_syntax::hir::{ClassUnicode, Hir};
use rustc_hash::FxHashMap;

use super::alphabet::{Alphabet, Class};
use super::chars::class_of;
use super::dfa::{DEAD, StateId, Table};
use super::expr::{AutomatonState, Expr, ExprId, Exprs};
use super::language::Language;
use super::{UNBOUNDED, hir};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

impl Language {
    /// A string of each part, one after the other.
    pub fn sequence(parts: &[Language], limits: &Limits) -> Result<Self> {
        join(parts, limits, |exprs, parts| exprs.concat(&parts))
    }

    /// The strings of any one part.
    pub fn choice(parts: &[Language], limits: &Limits) -> Result<Self> {
        join(parts, limits, |exprs, parts| exprs.push(Expr::Either(parts)))
    }

    /// From `min` to `max` of its strings in a row.
    pub fn repeat(&self, min: u64, max: Option<u64>, limits: &Limits) -> Result<Self> {
        let max = max.unwrap_or(UNBOUNDED);
        join(std::slice::from_ref(self), limits, |exprs, parts| exprs.repeat(parts[0], min, max))
    }

    /// The runs of one or more neighbouring `chunks`.
    pub fn from_runs(chunks: &[&str], limits: &Limits) -> Result<Self> {
        let length = chunks.iter().map(|chunk| chunk.len() + 1).sum();
        limits.allow_states(length as u64 / 4)?;
        work::spend(length)?;
        let mut exprs = Exprs::new();
        let spelled = (1..).zip(chunks).map(|(after, chunk)| {
            let chars = Vec::from_iter(chunk.chars().map(|c| exprs.char(c)));
            (exprs.concat(&chars), after)
        });
        let edges = Vec::from_iter(spelled);
        // The state with index `n` lies after the `n`th chunk.
        let after = |index| AutomatonState {
            edges: Vec::from_iter(edges.get(index).copied()),
            is_accepting: true,
        };
        let start = AutomatonState { edges: edges.clone(), is_accepting: false };
        let states = [start].into_iter().chain((1..=edges.len()).map(after)).collect();
        let whole = [exprs.push(Expr::Automaton(states)), exprs.push(Expr::End)];
        let root = exprs.concat(&whole);
        Language::from_expr(&mut exprs, root, limits)
    }

    /// Its strings with each character replaced. `spell` gives the texts for those of a class.
    pub fn respelled(&self, spell: fn(&ClassUnicode) -> Hir, limits: &Limits) -> Result<Self> {
        let mut exprs = Exprs::new();
        let whole = [lower(self, Some(spell), &mut exprs, limits)?, exprs.push(Expr::End)];
        let root = exprs.concat(&whole);
        Language::from_expr(&mut exprs, root, limits)
    }
}

/// Embeds each part's DFA in a syntax tree, lets `combine` connect them, and compiles the result.
fn join(
    parts: &[Language],
    limits: &Limits,
    combine: impl FnOnce(&mut Exprs, Vec<ExprId>) -> ExprId,
) -> Result<Language> {
    work::part(limits.compile_work, || {
        let mut exprs = Exprs::new();
        let parts = parts.iter().map(|part| lower(part, None, &mut exprs, limits));
        let parts = parts.collect::<Result<_>>()?;
        let whole = [combine(&mut exprs, parts), exprs.push(Expr::End)];
        let root = exprs.concat(&whole);
        Language::from_expr(&mut exprs, root, limits)
    })
}

/// An expression that matches the strings of `language`, with each class passed through `spell`.
fn lower(
    language: &Language,
    spell: Option<fn(&ClassUnicode) -> Hir>,
    exprs: &mut Exprs,
    limits: &Limits,
) -> Result<ExprId> {
    if language.is_empty() {
        return Ok(exprs.push(Expr::Either(Vec::new())));
    }
    let table = language.table().intersection(&counter(language.lengths(), limits)?, limits)?;
    let mut ranges = vec![Vec::new(); table.alphabet.count()];
    for (first, last, class) in table.alphabet.runs(0, char::MAX.into()) {
        ranges[class as usize].push((first, last));
    }
    let mut sets = FxHashMap::<Vec<Class>, ExprId>::default();
    let mut states = Vec::with_capacity(table.states());
    for (state, &is_accepting) in (0..).zip(&table.accepting) {
        let mut moves: Vec<(StateId, Class)> = table.row(state).iter().copied().zip(0..).collect();
        moves.retain(|&(target, _)| target != DEAD);
        moves.sort_unstable();
        let edges = moves.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let classes: Vec<_> = group.iter().map(|&(_, class)| class).collect();
            if let Some(&known) = sets.get(&classes) {
                return Ok((known, group[0].0));
            }
            let all = classes.iter().flat_map(|&class| &ranges[class as usize]);
            let chars = class_of(&all.copied().collect::<Vec<_>>());
            let set = match spell {
                Some(spell) => hir::lower(&spell(&chars), exprs)?,
                None => exprs.class(&chars),
            };
            sets.insert(classes, set);
            Ok((set, group[0].0))
        });
        states.push(AutomatonState { edges: edges.collect::<Result<_>>()?, is_accepting });
    }
    Ok(exprs.push(Expr::Automaton(states)))
}

/// The automaton of all strings of `min..=max` characters. A part's bounds on length do not hold
/// for the joined language, so they have to be counted in states.
pub(super) fn counter((min, max): (u64, u64), limits: &Limits) -> Result<Table> {
    let last = if max == UNBOUNDED { min } else { max };
    limits.allow_states(last)?;
    let after_last = if max == UNBOUNDED { last as StateId } else { DEAD };
    Ok(Table {
        alphabet: Alphabet::whole(),
        next: (1..=last as StateId).chain([after_last]).collect(),
        accepting: (0..=last).map(|length| length >= min).collect(),
    })
}
