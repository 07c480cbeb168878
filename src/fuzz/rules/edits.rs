//! Edits of a derivation.
//!
//! # Example
//!
//! Under `list: item ("," item)* ("." item)?`, take `a,b.c` and go back to the state after `a`. With
//! no new step, the children from `.` on fit there, which gives `a.c`. With the steps `,` and `item`,
//! all the later children fit, which gives `a,x,b.c`.

use super::draft::Draft;
use super::{Tables, looks_the_same, symbol_of};
use crate::fuzz::outline::{Outline, Part};
use crate::fuzz::shrink::Splice;
use crate::support::chooser::Chooser;
use crate::syntax::rules::network::{StateId, Symbol};

/// The most later children at which a walk tries to rejoin its rule.
const REJOIN_PLACES: usize = 24;
/// The most siblings that are dropped together, and descendants that take a part's place.
const MOST_DROPPED: usize = 6;
const MOST_HOISTED: usize = 8;

impl Tables {
    /// A valid text that differs from `original` in about `spare` bytes. If `only_copies`, those
    /// come from `donor`.
    pub fn edit(
        &self,
        [original, donor]: [&Outline; 2],
        only_copies: bool,
        (spare, limit): (usize, usize),
        rng: &mut Chooser,
    ) -> Option<Vec<u8>> {
        let sources = [original, donor];
        let mut draft = Draft::new(self, rng, limit);
        draft.text.reserve(original.text.len() + 2 * spare);
        (draft.sources, draft.is_spacious) = (&sources, !draft.rng.one_in(8));
        let part = original.random_part(draft.rng);
        let (first, rest) = match draft.rng.below(16) {
            choice if only_copies || choice < 3 => draft.swap(original, part, donor)?,
            3..6 => draft.rewrite(original, part, spare)?,
            6 => draft.repeat(original, part)?,
            7..10 => draft.walk(original, part, 0, spare)?,
            _ => {
                let steps = 1 + draft.rng.streak(3);
                draft.walk(original, part, steps, spare)?
            }
        };
        // Most programs take no notice of a keyword's case, or of a space.
        let offset = |part| {
            original.parts.get(part).map_or(original.text.len(), |it: &Part| it.start as usize)
        };
        let (old, new) =
            (&original.text[offset(first)..offset(rest)], &draft.text[offset(first)..]);
        if looks_the_same(old, new) && !draft.rng.one_in(8) {
            return None;
        }
        draft.copy(original, rest..original.parts.len());
        Some(draft.text)
    }

    /// `original` with another text for one terminal, if that is valid.
    pub fn with_leaf(
        &self,
        original: &Outline,
        leaf: usize,
        text: &[u8],
        rng: &mut Chooser,
    ) -> Option<Vec<u8>> {
        let terminal = symbol_of(original.parts[leaf]);
        self.language(terminal)?.matches(str::from_utf8(text).ok()?).then_some(())?;
        let mut draft = Draft::new(self, rng, usize::MAX);
        draft.copy(original, 0..leaf);
        draft.append(text, terminal);
        draft.copy(original, leaf + 1..original.parts.len());
        Some(draft.text)
    }

    /// A text of a random terminal or rule, with about `spare` bytes.
    pub fn fragment(&self, spare: usize, rng: &mut Chooser) -> Option<Vec<u8>> {
        let symbol = match rng.one_in(3) {
            true => Symbol::rule(rng.below(self.network.starts.len()) as u32),
            false => Symbol::terminal(rng.below(self.network.terminals.len()) as u32),
        };
        let mut draft = Draft::new(self, rng, 8 * spare);
        draft.is_spacious = true;
        draft.write(symbol, spare)?;
        Some(draft.text)
    }

    /// The ways to make a text shorter that only its tree shows. Some are invalid.
    pub fn reductions(&self, outline: &Outline, rng: &mut Chooser, out: &mut Vec<Splice>) {
        for (index, &part) in outline.parts.iter().enumerate() {
            let (range, parent) = (part.range(), part.parent as usize);
            for last in outline.siblings_from(index, parent).take(MOST_DROPPED) {
                out.push(Splice::cut(range.start..outline.parts[last].end as usize));
            }
            out.push(Splice::cut(range.start..outline.parts[parent].end as usize));
            let inside = outline.parts[index + 1..part.next as usize].iter();
            let alike = inside.filter(|inner| inner.kind == part.kind).take(MOST_HOISTED);
            out.extend(alike.map(|inner| Splice::hoist(range.clone(), inner.range())));
            if self.length(symbol_of(part)) < range.len() {
                let mut draft = Draft::new(self, rng, range.len());
                draft.is_shortest = true;
                if draft.write(symbol_of(part), 0).is_some() {
                    out.push(Splice::replace(range.clone(), &[&draft.text[..], b" "].concat()));
                    out.push(Splice::replace(range, &draft.text));
                }
            }
        }
    }
}

/// Each edit copies the original up to some part and writes what is new. It returns that part, and
/// the one from which the original goes on.
impl Draft<'_, '_> {
    /// Puts another part of the same symbol in this one's place. An ancestor makes the text deeper.
    fn swap(&mut self, original: &Outline, part: usize, donor: &Outline) -> Option<(usize, usize)> {
        let (old, text) = (original.parts[part], original.text_of(part));
        let is_other = |index| donor.text_of(index) != text;
        let other = donor.find(self.rng, |index, it| it.kind == old.kind && is_other(index))?;
        self.copy(original, 0..part);
        self.copy_part(donor, other);
        Some((part, old.next as usize))
    }

    fn rewrite(&mut self, original: &Outline, part: usize, spare: usize) -> Option<(usize, usize)> {
        let old = original.parts[part];
        self.copy(original, 0..part);
        self.write(symbol_of(old), self.text.len() + spare)?;
        Some((part, old.next as usize))
    }

    /// Repeats the children from `part` on, up to where their rule loops back.
    fn repeat(&mut self, original: &Outline, part: usize) -> Option<(usize, usize)> {
        let first = original.parts[part];
        let loops = |&last: &usize| self.tables.can_take(original.parts[last].detail, first);
        let siblings = original.siblings_from(part, first.parent as usize);
        let last = siblings.take(REJOIN_PLACES).find(loops).filter(|_| part > 0)?;
        self.copy(original, 0..part);
        for _ in 0..1 << self.rng.streak(4).min(5) {
            self.copy(original, part..original.parts[last].next as usize);
        }
        Some((part, part))
    }

    /// Leaves the rule's path next to `part` with some random `steps`, and then takes the shortest
    /// way to a later child or to the rule's end.
    fn walk(
        &mut self,
        original: &Outline,
        part: usize,
        mut steps: usize,
        spare: usize,
    ) -> Option<(usize, usize)> {
        let parent = original.parts[part].parent as usize;
        let (first, mut state) = match part > 0 && self.rng.one_in(2) {
            true => (original.parts[part].next as usize, original.parts[part].detail),
            false => (part.max(1), self.state_before(original, part.max(1), parent)),
        };
        let dropped = usize::from(steps == 0 || self.rng.one_in(3)) * (1 + self.rng.streak(4));
        let later = || original.siblings_from(first, parent).skip(dropped).take(REJOIN_PLACES);
        self.copy(original, 0..first);
        let due = self.text.len() + spare;
        loop {
            let fits = |&child: &usize| self.tables.can_take(state, original.parts[child]);
            if steps == 0
                && let Some(child) = later().find(fits)
            {
                return Some((first, child));
            }
            self.space(&mut state);
            let Some(step) = self.choose(state, if steps > 0 { due } else { 0 })? else {
                // To end the rule by chance would drop all its later children.
                return (steps == 0).then_some((first, original.parts[parent].next as usize));
            };
            let due = self.share(step, due);
            self.write(step.symbol, due)?;
            (state, steps) = (step.target, steps.saturating_sub(1));
        }
    }

    fn state_before(&self, original: &Outline, child: usize, parent: usize) -> StateId {
        let before = original.children(parent).take_while(|&sibling| sibling < child).last();
        let start = || self.tables.start(symbol_of(original.parts[parent]));
        before.map_or_else(start, |sibling| original.parts[sibling].detail)
    }
}
