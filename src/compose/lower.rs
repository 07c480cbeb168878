//! Turns parts into context-free rules.

use std::collections::HashMap;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use rustc_hash::FxHashMap;

use super::free_text::{FreeTexts, ending_with, takes_anywhere};
use super::marker::Atom;
use super::part::{FreeText, Kind, Part, Span, SpanCount, TokenRef};
use crate::cfg::{Expr, Rules, TokenName, TokenSet};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::regular::Language;
use crate::stack::deeper;
use crate::vocab::{Piece, TokenId, Vocabulary};

/// A span's marker, and what follows it.
type Branch = (Vec<Atom>, Expr);

pub(super) struct Lowering<'a> {
    pub rules: Rules,
    /// Without one, markers are text and no token can be named.
    vocabulary: Option<&'a Vocabulary>,
    limits: &'a Limits,
    lowered: FxHashMap<usize, Expr>,
    tokens: HashMap<(Vec<TokenId>, bool), Expr>,
    free_texts: FreeTexts,
}

impl<'a> Lowering<'a> {
    pub fn new(vocabulary: Option<&'a Vocabulary>, limits: &'a Limits) -> Self {
        let (lowered, tokens, free_texts) = Default::default();
        Lowering { rules: Rules::new(), vocabulary, limits, lowered, tokens, free_texts }
    }

    /// `part` must outlive this value.
    pub fn lower(&mut self, part: &Part) -> Result<Expr> {
        if let Some(&known) = self.lowered.get(&part.id()) {
            return Ok(known);
        }
        let expr = deeper(|| self.lower_kind(part.kind()))?;
        self.lowered.insert(part.id(), expr);
        Ok(expr)
    }

    fn lower_kind(&mut self, kind: &Kind) -> Result<Expr> {
        Ok(match kind {
            Kind::Nothing(_) => Expr::NOTHING,
            Kind::Marker(marker) => self.atoms(&marker.atoms(self.vocabulary)),
            Kind::Token { listed, is_negated, .. } if self.rules.spells_tokens => {
                let names = listed.iter().map(|token| match token {
                    &TokenRef::Id(id) => TokenName::Ids(id..=id),
                    TokenRef::Name(name) => TokenName::Name(name.clone()),
                });
                let set = if *is_negated { TokenSet::except(names) } else { TokenSet::of(names) };
                self.rules.token(set)
            }
            Kind::Token { listed, is_negated, place } => {
                let ids: Result<_> = listed.iter().map(|token| self.id_of(token)).collect();
                let ids = ids.map_err(|error| place.iter().cloned().fold(error, Error::at))?;
                self.token(ids, *is_negated, place.as_ref())
            }
            Kind::Text { text, max_chars, max_tokens } => {
                let language =
                    self.free(text, &[])?.with_length(0, max_chars.unwrap_or(u64::MAX))?;
                match *max_tokens {
                    Some(most) => self.rules.capped_text(language, most)?,
                    None => self.rules.text(language),
                }
            }
            Kind::Triggered { text, triggers, spans, count } => {
                self.triggered(text, triggers, spans, *count)?
            }
            Kind::Spans(spans) => {
                let branches: Result<_> =
                    spans.iter().map(|span| self.longest_branch(span)).collect();
                self.one_of(branches?)
            }
            &Kind::Spaces(most) => {
                let spaces = [' ', '\t', '\n', '\r'].map(|c| ClassUnicodeRange::new(c, c));
                let space = self.rules.chars(&ClassUnicode::new(spaces));
                self.rules.repeat(space, 0, Some(most.into()))
            }
            Kind::Language(language) => self.rules.text(language.clone()),
            Kind::Rules(source) => source.copy_into(&mut self.rules),
            Kind::Schema(source, _) => self.rules.embed(source.clone()),
            Kind::Sequence(parts) => {
                let parts = self.all(parts)?;
                self.rules.sequence(parts)
            }
            Kind::Choice(parts) => {
                let parts = self.all(parts)?;
                self.rules.choice(parts)
            }
            Kind::Repeat { body, min, max } => {
                let body = self.lower(body)?;
                self.rules.repeat(body, *min, *max)
            }
        })
    }

    fn all(&mut self, parts: &[Part]) -> Result<Vec<Expr>> {
        parts.iter().map(|part| self.lower(part)).collect()
    }

    fn id_of(&self, token: &TokenRef) -> Result<TokenId> {
        let Some(vocabulary) = self.vocabulary else {
            let cause = "a grammar that names a token cannot be intersected or negated";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        match token {
            &TokenRef::Id(id) => Ok(id),
            TokenRef::Name(name) => vocabulary.token_named(name).ok_or_else(|| {
                Error::new(ErrorKind::Invalid, format!("the vocabulary has no token {name:?}"))
            }),
        }
    }

    fn token(&mut self, ids: Vec<TokenId>, is_negated: bool, place: Option<&Place>) -> Expr {
        *self.tokens.entry((ids, is_negated)).or_insert_with_key(|(ids, _)| {
            let names = ids.iter().map(|&id| TokenName::Ids(id..=id));
            let set = if is_negated { TokenSet::except(names) } else { TokenSet::of(names) };
            self.rules.token(place.into_iter().cloned().fold(set, TokenSet::at))
        })
    }

    fn atoms(&mut self, atoms: &[Atom]) -> Expr {
        let (mut parts, mut text) = (Vec::new(), String::new());
        for &atom in atoms {
            match atom {
                Atom::Char(c) => text.push(c),
                Atom::Control(id) => {
                    parts.push(self.rules.literal(&std::mem::take(&mut text)));
                    parts.push(self.token(vec![id], false, None));
                }
            }
        }
        parts.push(self.rules.literal(&text));
        self.rules.sequence(parts)
    }

    fn branches(&mut self, spans: &[Span]) -> Result<Vec<Branch>> {
        let branch = |(marker, rest): &Span| Ok((marker.atoms(self.vocabulary), self.lower(rest)?));
        spans.iter().map(branch).collect()
    }

    /// A span whose marker takes in the constants and single tokens that come right after it.
    fn longest_branch(&mut self, (marker, rest): &Span) -> Result<Branch> {
        const MOST_PARTS: usize = 16;
        let (mut atoms, mut pending) = (marker.atoms(self.vocabulary), vec![rest]);
        let size = self.vocabulary.map_or(0, Vocabulary::size);
        for _ in 0..MOST_PARTS {
            let Some(part) = pending.pop() else { break };
            match part.kind() {
                Kind::Sequence(parts) if parts.len() <= MOST_PARTS => {
                    pending.extend(parts.iter().rev())
                }
                Kind::Marker(marker) => atoms.extend(marker.atoms(self.vocabulary)),
                kind => {
                    let token = kind.only_token().and_then(|token| self.id_of(token).ok());
                    let Some(id) = token.filter(|&id| (id as usize) < size) else {
                        pending.push(part);
                        break;
                    };
                    atoms.push(Atom::Control(id));
                }
            }
        }
        let rest: Result<Vec<_>> = pending.into_iter().rev().map(|part| self.lower(part)).collect();
        Ok((atoms, self.rules.sequence(rest?)))
    }

    /// Branches that begin alike share that beginning, so that a step follows one and not all.
    fn one_of(&mut self, mut branches: Vec<Branch>) -> Expr {
        branches.sort_unstable();
        self.factored(&branches, 0)
    }

    fn factored(&mut self, sorted: &[Branch], depth: usize) -> Expr {
        let groups = sorted.chunk_by(|a, b| a.0.len() > depth && a.0.get(depth) == b.0.get(depth));
        let branches = groups.map(|group| {
            let (first, last) = (&group[0].0[depth..], &group[group.len() - 1].0[depth..]);
            let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
            let rest = match group {
                [(_, rest)] => *rest,
                _ => deeper(|| self.factored(group, depth + shared)),
            };
            let beginning = self.atoms(&first[..shared]);
            self.rules.sequence([beginning, rest])
        });
        let branches: Vec<_> = branches.collect();
        self.rules.choice(branches)
    }

    fn is_text(&self, marker: &str) -> bool {
        self.vocabulary.is_none_or(|known| matches!(known.pieces(marker)[..], [Piece::Text(_)]))
    }

    fn free(&mut self, text: &FreeText, triggers: &[String]) -> Result<Language> {
        let markers = text.markers.iter().chain(triggers).filter(|marker| self.is_text(marker));
        let strings = text.excludes.iter().chain(markers).cloned().collect();
        let free = self.free_texts.without(strings, self.limits)?;
        text.within.iter().try_fold(free, |free, within| free.intersect(within, self.limits))
    }

    fn triggered(
        &mut self,
        text: &FreeText,
        triggers: &[String],
        spans: &[Span],
        count: SpanCount,
    ) -> Result<Expr> {
        let free = self.free(text, triggers)?;
        let (mut branches, mut leads) = (self.branches(spans)?, Vec::new());
        // Where a trigger can overlap itself or an excluded string, not any text may come before it.
        for trigger in triggers {
            let Some((last, _)) = trigger.char_indices().next_back() else { continue };
            if !self.is_text(trigger) || takes_anywhere(&free, &trigger[..last]) {
                continue;
            }
            let atoms: Vec<_> = trigger.chars().map(Atom::Char).collect();
            let own = branches.extract_if(.., |(marker, _)| marker.starts_with(&atoms));
            let own =
                own.map(|(marker, rest)| (marker[atoms.len() - 1..].to_vec(), rest)).collect();
            let before = self.rules.text(ending_with(&free, &trigger[..last], self.limits)?);
            let span = self.one_of(own);
            leads.push(self.rules.sequence([before, span]));
        }
        let (free, span) = (self.rules.text(free), self.one_of(branches));
        leads.push(self.rules.sequence([free, span]));
        let up_to_span = self.rules.choice(leads);
        Ok(match count {
            SpanCount::One => up_to_span,
            SpanCount::AtMostOne => self.rules.choice([free, up_to_span]),
            SpanCount::Any => {
                let spans = self.rules.repeat(up_to_span, 0, None);
                self.rules.sequence([spans, free])
            }
        })
    }
}
