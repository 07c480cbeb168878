//! Between regexes, expressions and languages.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Repetition};
use rustc_hash::FxHashMap;

use super::arena::{Expr, Node, Rules};
use super::simplify::simplify;
use crate::automata::regular::{Extension, Language, any_text, class_of};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

/// The parts of one expression that have become automata.
type Joined = FxHashMap<Expr, Language>;

impl Rules {
    /// The whole matches of a regex. Its assertions see no text but that of the match.
    pub fn regex(&mut self, hir: &Hir, limits: &Limits) -> Result<Expr> {
        let mut all = |parts: &[Hir]| -> Result<Vec<Expr>> {
            deeper(|| parts.iter().map(|part| self.regex(part, limits)).collect())
        };
        let is_plain = hir.properties().look_set().is_empty() && hir.properties().is_utf8();
        Ok(match hir.kind() {
            HirKind::Empty => Expr::EMPTY,
            HirKind::Literal(text) if is_plain => self.literal(&String::from_utf8_lossy(&text.0)),
            HirKind::Class(Class::Unicode(class)) => self.chars(class),
            HirKind::Class(Class::Bytes(class)) if is_plain => {
                self.chars(&class.to_unicode_class().unwrap_or_else(ClassUnicode::empty))
            }
            HirKind::Capture(group) if Extension::of(hir).is_none() => {
                all(std::slice::from_ref(&group.sub))?[0]
            }
            HirKind::Repetition(repeat) if is_plain => {
                let body = all(std::slice::from_ref(&repeat.sub))?[0];
                self.repeat(body, repeat.min.into(), repeat.max.map(u64::from))
            }
            HirKind::Concat(parts) if is_plain => {
                let parts = all(parts)?;
                self.sequence(parts)
            }
            HirKind::Alternation(branches) => {
                let branches = all(branches)?;
                self.choice(branches)
            }
            _ => self.text(Language::from_hir(hir, limits)?),
        })
    }

    /// `expr` as a regex, if it is made of characters alone and has at most `room` nodes.
    pub(super) fn to_hir(&self, expr: Expr, room: &mut usize) -> Option<Hir> {
        // `Hir` compares its parts by recursion, on whatever stack is left.
        const DEEPEST: usize = 100;
        self.hir_within(expr, room, DEEPEST)
    }

    fn hir_within(&self, expr: Expr, room: &mut usize, depth: usize) -> Option<Hir> {
        *room = room.checked_sub(1)?;
        let depth = depth.checked_sub(1)?;
        let mut all = |parts: &[Expr]| -> Option<Vec<Hir>> {
            deeper(|| parts.iter().map(|&part| self.hir_within(part, room, depth)).collect())
        };
        Some(match self.node(expr) {
            Node::Literal(text) => {
                *room = room.checked_sub(text.len() / 8)?;
                Hir::literal(text.as_bytes())
            }
            Node::Chars(ranges) => {
                *room = room.checked_sub(ranges.len() / 8)?;
                Hir::class(Class::Unicode(class_of(ranges)))
            }
            Node::Sequence(parts) => Hir::concat(all(parts)?),
            Node::Choice(branches) => Hir::alternation(all(branches)?),
            &Node::Repeat { body, min, max } => {
                let (min, max) = (min.try_into().ok()?, max.map(u32::try_from).transpose().ok()?);
                let sub = Box::new(all(&[body])?.pop()?);
                Hir::repetition(Repetition { min, max, greedy: true, sub })
            }
            _ => return None,
        })
    }

    /// `expr` with bodies in place of rules, and repeats in place of recursion at a rule's ends.
    pub fn without_rules(&mut self, expr: Expr) -> Result<Expr> {
        simplify(self, expr)
    }

    /// The languages whose union is `expr`.
    pub fn languages(&self, expr: Expr, limits: &Limits) -> Result<Vec<Language>> {
        let is_text = |part: &Expr| matches!(self.node(*part), Node::Text { .. });
        match self.node(expr) {
            Node::Text { language, max_tokens: None } => Ok(vec![language.clone()]),
            Node::Choice(branches) if branches.iter().any(is_text) => {
                let all = branches.iter().map(|&branch| deeper(|| self.languages(branch, limits)));
                Ok(all.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => Ok(vec![self.one_language(expr, limits)?]),
        }
    }

    /// A regular expression as one automaton.
    pub fn one_language(&self, expr: Expr, limits: &Limits) -> Result<Language> {
        self.language(expr, &mut Joined::default(), limits)
    }

    /// `expr` as one automaton. What is no regex is joined from the automata of its parts.
    fn language(&self, expr: Expr, joined: &mut Joined, limits: &Limits) -> Result<Language> {
        if let Some(known) = joined.get(&expr) {
            return Ok(known.clone());
        }
        let mut room = limits.automaton_states;
        let hir = self.to_hir(expr, &mut room);
        work::spend(limits.automaton_states - room)?;
        let mut all = |parts: &[Expr]| -> Result<Vec<Language>> {
            deeper(|| parts.iter().map(|&part| self.language(part, joined, limits)).collect())
        };
        let language = match (hir, self.node(expr)) {
            (Some(hir), _) => Language::from_hir(&hir, limits)?,
            (_, Node::Text { language, max_tokens: None }) => language.clone(),
            (_, Node::Sequence(parts)) => Language::sequence(&all(parts)?, limits)?,
            (_, Node::Choice(branches)) => Language::choice(&all(branches)?, limits)?,
            (_, &Node::Repeat { body, min, max }) => all(&[body])?[0].repeat(min, max, limits)?,
            _ => {
                let cause = "only a regular text of moderate size can be intersected, negated, capped or lazy";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        };
        joined.insert(expr, language.clone());
        Ok(language)
    }

    fn union(&mut self, languages: Vec<Language>) -> Expr {
        let texts: Vec<_> = languages.into_iter().map(|language| self.text(language)).collect();
        self.choice(texts)
    }

    /// The texts of a regular expression under a cap on characters, on tokens, or on both.
    pub fn capped(
        &mut self,
        expr: Expr,
        max_chars: Option<u64>,
        max_tokens: Option<u32>,
        limits: &Limits,
    ) -> Result<Expr> {
        let mut branches = Vec::new();
        for language in self.languages(expr, limits)? {
            let language = language.with_length(0, max_chars.unwrap_or(u64::MAX))?;
            branches.push(match max_tokens {
                Some(most) => self.capped_text(language, most),
                None => self.text(language),
            });
        }
        Ok(self.choice(branches))
    }

    /// The texts of both regular expressions.
    pub fn intersection(&mut self, left: Expr, right: Expr, limits: &Limits) -> Result<Expr> {
        let both = meet(&self.languages(left, limits)?, &self.languages(right, limits)?, limits)?;
        Ok(self.union(both))
    }

    /// All texts but those of a regular expression.
    pub fn complement(&mut self, expr: Expr, limits: &Limits) -> Result<Expr> {
        let mut others = vec![Language::any()];
        for language in self.languages(expr, limits)? {
            others = meet(&others, &language.complement(limits)?, limits)?;
        }
        Ok(self.union(others))
    }

    /// The texts of a regular expression that do not begin with a shorter one.
    pub fn shortest(&mut self, expr: Expr, limits: &Limits) -> Result<Expr> {
        let (all, longer) = match self.to_hir(expr, &mut { limits.automaton_states }) {
            Some(hir) => {
                let longer = Hir::concat(vec![hir.clone(), any_text(1)]);
                (Language::from_hir(&hir, limits)?, Language::from_hir(&longer, limits)?)
            }
            None => {
                let all = self.one_language(expr, limits)?;
                let more = Language::any().with_length(1, u64::MAX)?;
                (all.clone(), Language::sequence(&[all, more], limits)?)
            }
        };
        let first = meet(&[all], &longer.complement(limits)?, limits)?;
        Ok(self.union(first))
    }
}

fn meet(left: &[Language], right: &[Language], limits: &Limits) -> Result<Vec<Language>> {
    const MOST_PAIRS: usize = 256;
    if left.len() * right.len() > MOST_PAIRS {
        let cause = "an intersection or negation has too many alternatives";
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| a.intersect(b, limits)));
    pairs.filter(|both| !both.as_ref().is_ok_and(Language::is_empty)).collect()
}
