//! The masks of a style.
//!
//! In a string or a key, a mask starts as the vocabulary's mask for its language. A walk then
//! decides the few tokens that this may have wrong: those that leave the string, or follow a known
//! one. Elsewhere the walk finds all tokens. The bits that it flips are stored under the state's
//! identity.

use super::Shared;
use super::notation::{CONTROLS, TextKind, each};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use crate::automata::regular::{Encoding, Language, Partial};
use crate::engine::json::values::{Head, Notes};
use crate::engine::masks::{TokenReader, Write};
use crate::support::stack::deeper;
use crate::support::{ByteSet, work};
use crate::vocab::{NodeId, Trie, bits};

#[derive(Clone, Default)]
pub(super) struct Scratch {
    key: Vec<u32>,
    /// Pairs of a word's index and the bits to flip in it.
    flips: Vec<u32>,
    mask: Vec<u32>,
}

pub(super) struct Fill<'a> {
    pub shared: &'a Shared,
    pub reader: MarkupReader<'a>,
    pub scratch: &'a mut Scratch,
}

impl<'a> Fill<'a> {
    pub fn fill(&mut self, at: MarkupCursor, mask: &mut [u32]) {
        if let Phase::Undecided(openers) = at.phase {
            let mut part = vec![0; mask.len()];
            mask.fill(0);
            for opener in each(openers) {
                let Some(reading) = self.reader.replay(at, opener) else { continue };
                self.fill(reading, &mut part);
                bits::unite(mask, &part);
            }
            return;
        }
        self.reader.json.store.notes = Notes::default();
        let span = self.write_texts(&at, mask);
        if span.is_none() {
            mask.fill(0);
        }
        let is_identified = self.identify(&at);
        let Scratch { key, flips, .. } = self.scratch;
        flips.clear();
        if is_identified && self.shared.cache.read(key, flips) {
            return flips
                .as_chunks()
                .0
                .iter()
                .for_each(|&[index, bits]| mask[index as usize] ^= bits);
        }
        let base = mask.to_vec();
        self.walk(at, span, mask);
        let store = &self.reader.json.store;
        if is_identified && !store.notes.read_history && !work::has_failed() {
            let changes = (0..).zip(base.iter().zip(&*mask)).filter(|(_, (old, new))| old != new);
            self.scratch.flips.extend(changes.flat_map(|(index, (old, new))| [index, old ^ new]));
            self.shared.cache.insert(&self.scratch.key, &self.scratch.flips);
        }
    }

    /// Writes the tokens that stay in the strings under way, and returns their kind. `None` if no
    /// string of a language is under way, and then nothing is written.
    fn write_texts(&mut self, at: &MarkupCursor, mask: &mut [u32]) -> Option<TextKind> {
        let (Shared { shapes, texts, vocabulary, .. }, notation) =
            (self.shared, self.reader.notation);
        let (span, json) = (self.reader.span(at)?, self.reader.in_span(at)?);
        let mut has_text = false;
        for thread in self.reader.json.values(&json).threads() {
            let Head::Text { text, state, .. } = thread.head else { continue };
            let (language, quoted) = (&shapes.text(text).language, shapes.text(text).encoding);
            let encoding = if span == TextKind::Quoted { quoted } else { Encoding::Utf8 };
            let how = if std::mem::replace(&mut has_text, true) { Write::Add } else { Write::Over };
            texts.write(
                TokenReader { vocabulary, language, encoding },
                state,
                json.partial,
                how,
                mask,
            );
        }
        if has_text && span == TextKind::Key {
            self.narrow(mask, &notation.keys, json.partial);
        }
        has_text.then_some(span)
    }

    /// Keeps the tokens that begin a string of `language`.
    fn narrow(&mut self, mask: &mut [u32], language: &Language, partial: Partial) {
        let Some(start) = language.start() else { return mask.fill(0) };
        let (Shared { texts, vocabulary, .. }, other) = (self.shared, &mut self.scratch.mask);
        other.resize(mask.len(), 0);
        texts.fill_utf8(vocabulary, language, (start, partial), other);
        bits::intersect(mask, other);
    }

    /// Writes the state's identity into the scratch key, and says whether it has one.
    fn identify(&mut self, at: &MarkupCursor) -> bool {
        let (key, reach) = (&mut self.scratch.key, self.reader.notation.reach);
        key.clear();
        key.extend(at.phase.identity());
        key.extend(at.json.identity());
        key.extend([at.run.into(), at.json.position.depth]);
        for span in [at.names, at.held] {
            let length = (span.end - span.start).min(2 * reach.chars);
            key.push(length);
            key.extend(&self.reader.units[span.start as usize..][..length as usize]);
        }
        self.reader.json.values(&at.json).identify(reach, key).is_some()
    }

    fn trie(&self) -> &'a Trie {
        self.shared.vocabulary.trie()
    }

    /// Corrects the mask that [`write_texts`](Self::write_texts) has begun.
    fn walk(&mut self, at: MarkupCursor, span: Option<TextKind>, mask: &mut [u32]) {
        let (vocabulary, notation) = (&self.shared.vocabulary, self.reader.notation);
        for &token in &notation.controls {
            bits::set_if(mask, token, self.reader.step(at, CONTROLS + token).is_some());
        }
        let Some(span) = span else { return self.below(Trie::ROOT, at, mask) };
        let firsts = self.reader.next_bytes(&at);
        for &token in &notation.leavers[span as usize] {
            let text = vocabulary.text(token).unwrap_or_default();
            if !bits::get(mask, token) && firsts.contains(text[0]) {
                let end = text.iter().try_fold(at, |at, &byte| self.reader.step(at, byte.into()));
                bits::set_if(mask, token, end.is_some());
            }
        }
        self.known(Trie::ROOT, at, span, mask);
        match at.phase {
            Phase::Raw(pending) if pending.is_fresh => {
                self.exactly(Trie::ROOT, at, const { ByteSet::of(b"\n") }, mask);
            }
            Phase::Marker { .. } => self.exactly(Trie::ROOT, at, notation.not_in_keys, mask),
            Phase::Braced => self.before_bare_key(at, mask),
            _ => {}
        }
    }

    /// Allows the tokens below `node`, whose bytes lead to `at`, that fit.
    fn below(&mut self, node: NodeId, at: MarkupCursor, mask: &mut [u32]) {
        let trie = self.trie();
        if trie.children(node).is_empty() {
            return;
        }
        let bytes = self.reader.next_bytes(&at);
        for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
            self.enter(child, at, mask);
        }
    }

    fn enter(&mut self, node: NodeId, from: MarkupCursor, mask: &mut [u32]) {
        let trie = self.trie();
        if let Some(at) = self.reader.step(from, trie.label(node).into()) {
            bits::set_all(mask, trie.tokens(trie.own(node)));
            deeper(|| self.below(node, at, mask));
        }
    }

    fn forbid(&self, node: NodeId, mask: &mut [u32]) {
        let trie = self.trie();
        bits::clear_all(mask, trie.tokens(trie.subtree(node)));
    }

    /// Decides afresh all tokens that go on from `node` with one of `bytes`.
    fn exactly(&mut self, node: NodeId, at: MarkupCursor, bytes: ByteSet, mask: &mut [u32]) {
        let trie = self.trie();
        for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
            self.forbid(child, mask);
            self.enter(child, at, mask);
        }
    }

    /// Corrects the tokens that go along a constant, a named key, a forbidden string or a stop.
    fn known(&mut self, node: NodeId, at: MarkupCursor, span: TextKind, mask: &mut [u32]) {
        let (trie, bytes) = (self.trie(), self.reader.known_bytes(&at));
        for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
            let Some(next) = self.reader.step(at, trie.label(child).into()) else {
                self.forbid(child, mask);
                continue;
            };
            bits::set_all(mask, trie.tokens(trie.own(child)));
            if self.reader.span(&next) == Some(span) && !matches!(next.phase, Phase::Braced) {
                deeper(|| self.known(child, next, span, mask));
            } else {
                self.below(child, next, mask);
            }
        }
    }

    /// Before a key of a braced style, decides the tokens that begin with whitespace or punctuation.
    /// Half of a vocabulary is words after one space, so where any key will do, those come from a
    /// stored mask.
    fn before_bare_key(&mut self, at: MarkupCursor, mask: &mut [u32]) {
        let MarkupReader { notation, strings, .. } = self.reader;
        let shapes = &self.shared.shapes;
        let is_open = self.reader.in_span(&at).is_some_and(|json| {
            self.reader.json.values(&json).threads().iter().any(|thread| {
                matches!(thread.head, Head::Text { text, .. } if shapes.text(text).language == *strings)
            })
        });
        let mut marks = notation.not_in_keys;
        if let Some(space) = self.trie().child(Trie::ROOT, b' ').filter(|_| is_open)
            && let Some(spaced) = self.reader.step(at, b' '.into())
            && self.reader.in_span(&spaced).is_some()
        {
            let mut words = vec![u32::MAX; mask.len()];
            self.narrow(&mut words, strings, Partial::NONE);
            self.narrow(&mut words, &notation.spaced_keys, Partial::NONE);
            bits::unite(mask, &words);
            self.known(space, spaced, TextKind::Key, mask);
            self.exactly(space, spaced, marks, mask);
            marks.remove(b' ');
        }
        self.exactly(Trie::ROOT, at, marks, mask);
    }
}
