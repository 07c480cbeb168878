//! Turns parts into context-free rules.

use std::collections::HashMap;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use rustc_hash::FxHashMap;

use super::marker::Marker;
use super::part::{FreeText, Kind, Label, MarkedPart, Part, SpanCount, TokenRef};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::syntax::options::{GrammarOptions, Whitespace};
use crate::syntax::rules::label::Role;
use crate::syntax::rules::{Atom, Expr, NamedTokens, Rules, Search, TokenName};
use crate::syntax::schema::JsonSource;
use crate::vocab::{TokenId, Vocabulary};

/// A span's marker, and what follows it.
type Branch = (Vec<Atom>, Expr);

pub(super) struct Lowering<'a> {
    pub rules: Rules,
    /// Without one, markers are text and no token can be named.
    vocabulary: Option<&'a Vocabulary>,
    limits: &'a Limits,
    lowered: FxHashMap<usize, Expr>,
    tokens: HashMap<(Vec<TokenId>, bool), Expr>,
    free_texts: HashMap<FreeText, Expr>,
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
        let text = deeper(|| self.lower_kind(part.kind()))?;
        let expr = match self.label_of(part) {
            None => text,
            Some(Label::Role(role)) => self.rules.in_role(role.clone(), text),
            Some(Label::Capture(capture)) => self.rules.captured(capture, text),
            Some(&Label::Json(longest)) => {
                let whitespace = Whitespace::UpTo(longest);
                let options =
                    GrammarOptions::new().whitespace(whitespace).limits(self.limits.clone());
                self.rules.as_value(JsonSource::new("true", &options)?, text)
            }
        };
        self.lowered.insert(part.id(), expr);
        Ok(expr)
    }

    fn label_of<'p>(&self, part: &'p Part) -> Option<&'p Label> {
        part.label().filter(|_| self.rules.keeps_labels)
    }

    fn lower_kind(&mut self, kind: &Kind) -> Result<Expr> {
        Ok(match kind {
            Kind::Nothing(_) => Expr::NOTHING,
            Kind::Marker(marker) => self.rules.atoms(&marker.atoms(self.vocabulary)),
            Kind::Token { listed, is_negated, .. } if self.rules.spells_tokens => {
                let names = listed.iter().map(|token| match token {
                    &TokenRef::Id(id) => TokenName::Ids(id..=id),
                    TokenRef::Name(name) => TokenName::Name(name.clone()),
                });
                let set =
                    if *is_negated { NamedTokens::except(names) } else { NamedTokens::of(names) };
                self.rules.token(set)
            }
            Kind::Token { listed, is_negated, place } => {
                let ids: Result<_> = listed.iter().map(|token| self.id_of(token)).collect();
                let ids = ids.map_err(|error| place.iter().cloned().fold(error, Error::at))?;
                self.token(ids, *is_negated, place.as_ref())
            }
            Kind::Text { text, max_chars: None, max_tokens: None } => self.free_text(text)?,
            Kind::Text { text, max_chars, max_tokens } => {
                let language = self.search(text, &[])?.language(&[], self.limits)?;
                let language = language.with_length(0, max_chars.unwrap_or(u64::MAX))?;
                match *max_tokens {
                    Some(most) => self.rules.capped_text(language, most),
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
            Kind::MarkedRegex { regex, pointer, .. } if self.names_a_token(regex) => {
                let expr = self.marked_regex(regex, true, true);
                expr.map_err(|error| error.at(Place::Pointer(pointer.clone())))?
            }
            Kind::MarkedRegex { plain, .. } => self.lower(plain)?,
            Kind::Rules(source) => source.copy_into(&mut self.rules, Rules::literal),
            Kind::MarkedRules(source) => source.copy_into(&mut self.rules, |rules, text| {
                rules.atoms(&Marker::new(text).atoms(self.vocabulary))
            }),
            Kind::Schema(source, _) => self.rules.value(source.clone()),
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
            let set = if is_negated { NamedTokens::except(names) } else { NamedTokens::of(names) };
            self.rules.token(place.into_iter().cloned().fold(set, NamedTokens::at))
        })
    }

    fn literal_atoms(&self, literal: &[u8]) -> Vec<Atom> {
        Marker::new(&String::from_utf8_lossy(literal)).atoms(self.vocabulary)
    }

    fn names_a_token(&self, regex: &Hir) -> bool {
        match regex.kind() {
            HirKind::Literal(literal) => Atom::text(&self.literal_atoms(&literal.0)).is_none(),
            kind => deeper(|| kind.subs().iter().any(|part| self.names_a_token(part))),
        }
    }

    /// A part of a regex that names a token. The flags say whether it begins and ends the match.
    fn marked_regex(&mut self, regex: &Hir, is_first: bool, is_last: bool) -> Result<Expr> {
        if regex.properties().look_set().is_empty() && !self.names_a_token(regex) {
            return self.rules.regex(regex, self.limits);
        }
        let parts = regex.kind().subs();
        let lowered = parts.iter().enumerate().map(|(index, part)| {
            let (begins, ends) = match regex.kind() {
                HirKind::Concat(_) => (index == 0, index + 1 == parts.len()),
                HirKind::Repetition(_) => (false, false),
                _ => (true, true),
            };
            deeper(|| self.marked_regex(part, is_first && begins, is_last && ends))
        });
        let parts = lowered.collect::<Result<Vec<_>>>()?;
        Ok(match regex.kind() {
            HirKind::Literal(literal) => self.rules.atoms(&self.literal_atoms(&literal.0)),
            HirKind::Look(Look::Start | Look::StartLF) if is_first => Expr::EMPTY,
            HirKind::Look(Look::End | Look::EndLF) if is_last => Expr::EMPTY,
            HirKind::Look(_) => {
                let cause = "a regex that names a control token can have no assertion but `^` at \
                             its start and `$` at its end";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            HirKind::Repetition(repeat) => {
                self.rules.repeat(parts[0], repeat.min.into(), repeat.max.map(u64::from))
            }
            HirKind::Alternation(_) => self.rules.choice(parts),
            _ => self.rules.sequence(parts),
        })
    }

    fn branches(&mut self, spans: &[MarkedPart]) -> Result<Vec<Branch>> {
        let branch =
            |(marker, rest): &MarkedPart| Ok((marker.atoms(self.vocabulary), self.lower(rest)?));
        spans.iter().map(branch).collect()
    }

    /// A span whose marker takes in the constants and single tokens that come right after it.
    fn longest_branch(&mut self, (marker, rest): &MarkedPart) -> Result<Branch> {
        const MOST_PARTS: usize = 16;
        let (mut atoms, mut pending) = (marker.atoms(self.vocabulary), vec![rest]);
        let size = self.vocabulary.map_or(0, Vocabulary::size);
        for _ in 0..MOST_PARTS {
            let Some(part) = pending.pop_if(|part| self.label_of(part).is_none()) else { break };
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
            let beginning = self.rules.atoms(&first[..shared]);
            self.rules.sequence([beginning, rest])
        });
        let branches: Vec<_> = branches.collect();
        self.rules.choice(branches)
    }

    fn search(&self, text: &FreeText, triggers: &[Vec<Atom>]) -> Result<Search> {
        // A token that the vocabulary lacks is reported where the tag names it as its end.
        let end = text.end_token.as_ref().and_then(|token| self.id_of(token).ok());
        text.search(triggers, end, self.vocabulary)
    }

    fn free_text(&mut self, text: &FreeText) -> Result<Expr> {
        if let Some(&known) = self.free_texts.get(text) {
            return Ok(known);
        }
        let expr = self.rules.free_text(&self.search(text, &[])?, &[], self.limits)?;
        self.free_texts.insert(text.clone(), expr);
        Ok(expr)
    }

    /// The beginning of `marker` that spells all of `trigger`, which may end inside a control
    /// token's name.
    fn covering<'m>(&self, marker: &'m [Atom], trigger: &str) -> Option<&'m [Atom]> {
        let mut rest = trigger;
        for (index, &atom) in marker.iter().enumerate() {
            let mut buffer = [0; 4];
            let text = match atom {
                Atom::Char(c) => c.encode_utf8(&mut buffer),
                Atom::Control(id) => self.vocabulary?.controls().find(|known| known.0 == id)?.1,
            };
            if text.starts_with(rest) {
                return Some(&marker[..=index]);
            }
            rest = rest.strip_prefix(text)?;
        }
        None
    }

    fn triggered(
        &mut self,
        text: &FreeText,
        triggers: &[String],
        spans: &[MarkedPart],
        count: SpanCount,
    ) -> Result<Expr> {
        let mut branches = self.branches(spans)?;
        let mut all =
            Vec::from_iter(triggers.iter().map(|t| Marker::new(t).atoms(self.vocabulary)));
        for (marker, _) in branches.iter().filter(|(marker, _)| Atom::text(marker).is_none()) {
            crate::support::work::spend(all.len() / 4)?;
            if !all.iter().any(|trigger| marker.starts_with(trigger)) {
                let found = triggers.iter().find_map(|trigger| self.covering(marker, trigger));
                all.extend(found.map(<[Atom]>::to_vec));
            }
        }
        let (search, mut spans) = (self.search(text, &all)?, Vec::new());
        for trigger in all {
            if search.always_admits(&trigger, self.limits)? {
                continue;
            }
            let own = branches.extract_if(.., |(marker, _)| marker.starts_with(&trigger)).collect();
            spans.push((trigger, self.one_of(own)));
        }
        // Any text may come before the others, so they can share their beginnings.
        spans.push((Vec::new(), self.one_of(branches)));
        for (_, span) in &mut spans {
            *span = self.rules.in_role(Role::Span, *span);
        }
        self.rules.triggered(&search, &spans, count, self.limits)
    }
}
