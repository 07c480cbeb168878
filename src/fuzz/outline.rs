//! The structure of a valid text, and a cache of the structures that were recently needed.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::support::chooser::Chooser;

/// The most parts that one search for a kind looks at, so that it is quick in a long text too.
const MOST_SEARCHED: usize = 512;
/// The memory of one generation of the cache.
const GENERATION_BYTES: usize = 16 << 20;

/// A node of a text's tree: a rule or a terminal, or in JSON a value, a member or a key.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: u32,
    pub end: u32,
    /// The root is its own parent.
    pub parent: u32,
    /// The index of the first part after its descendants.
    pub next: u32,
    /// Parts of one kind can stand for each other: surely under rules, and probably in JSON.
    pub kind: u32,
    /// Under rules, the state of its parent's rule after it. In JSON, its role.
    pub detail: u32,
}

impl Part {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A valid text and its parts, in preorder.
pub(super) struct Outline {
    pub text: Box<[u8]>,
    pub parts: Vec<Part>,
    /// The parts that are names, strings or numbers.
    pub leaves: Vec<u32>,
}

impl Outline {
    /// It works out each part's `next`.
    pub fn new(text: &[u8], mut parts: Vec<Part>, leaves: Vec<u32>) -> Self {
        for index in (0..parts.len()).rev() {
            let next = parts[index].next.max(index as u32 + 1);
            let parent = parts[index].parent as usize;
            parts[index].next = next;
            parts[parent].next = parts[parent].next.max(next);
        }
        Outline { text: text.into(), parts, leaves }
    }

    pub fn text_of(&self, part: usize) -> &[u8] {
        &self.text[self.parts[part].range()]
    }

    pub fn children(&self, part: usize) -> impl Iterator<Item = usize> {
        self.siblings_from(part + 1, part)
    }

    /// The children of `parent`, from the one at `first` on.
    pub fn siblings_from(&self, first: usize, parent: usize) -> impl Iterator<Item = usize> {
        let inside =
            move |index: usize| (index < self.parts[parent].next as usize).then_some(index);
        std::iter::successors(inside(first), move |&at| inside(self.parts[at].next as usize))
    }

    pub fn random_part(&self, rng: &mut Chooser) -> usize {
        rng.below(self.parts.len())
    }

    pub fn random_leaf(&self, rng: &mut Chooser) -> Option<usize> {
        rng.pick(&self.leaves).map(|leaf| leaf as usize)
    }

    /// A random part that passes `test`.
    pub fn find(&self, rng: &mut Chooser, test: impl Fn(usize, Part) -> bool) -> Option<usize> {
        let first = self.random_part(rng);
        let mut around = (first..self.parts.len()).chain(0..first).take(MOST_SEARCHED);
        around.find(|&index| test(index, self.parts[index]))
    }
}

/// The outlines of recent texts, and `None` for those that have none. When the newer generation is
/// full, the older one is dropped.
#[derive(Default)]
pub(super) struct Outlines {
    newer: FxHashMap<Box<[u8]>, Option<Arc<Outline>>>,
    older: FxHashMap<Box<[u8]>, Option<Arc<Outline>>>,
    newer_bytes: usize,
}

impl Outlines {
    pub fn get(
        &mut self,
        text: &[u8],
        read: impl FnOnce() -> Option<Outline>,
    ) -> Option<Arc<Outline>> {
        const ENTRY_BYTES: usize = 192;
        if let Some(known) = self.newer.get(text) {
            return known.clone();
        }
        let outline = self.older.remove(text).unwrap_or_else(|| read().map(Arc::new));
        if self.newer_bytes > GENERATION_BYTES {
            (self.older, self.newer_bytes) = (std::mem::take(&mut self.newer), 0);
        }
        let parts = outline.as_ref().map_or(0, |outline| outline.parts.capacity());
        self.newer_bytes += ENTRY_BYTES + 2 * text.len() + parts * size_of::<Part>();
        self.newer.insert(text.into(), outline.clone());
        outline
    }
}
