//! What the recognisers of one compiled schema share, in JSON or in a style.

use std::sync::Arc;

use super::spelling::{Cursor, JsonReader};
use super::values::{Endings, Store};
use crate::engine::masks::{StateCache, TextMasks};
use crate::error::Error;
use crate::support::work;
use crate::syntax::layout::Layout;
use crate::syntax::schema::JsonSource;
use crate::syntax::schema::shapes::Shapes;
use crate::vocab::Vocabulary;

pub(crate) struct Shared<T> {
    pub shapes: Arc<Shapes>,
    pub layout: Layout,
    pub vocabulary: Vocabulary,
    pub texts: Arc<TextMasks>,
    pub cache: StateCache,
    pub(super) endings: Endings,
    nesting: usize,
    /// What its spelling needs besides.
    pub tables: T,
}

impl<T> Shared<T> {
    /// Its cache is empty.
    pub fn new(source: &JsonSource, vocabulary: &Vocabulary, tables: T) -> Arc<Self> {
        let (layout, limits) = (source.layout(), &source.options().limits);
        let as_json = source.markup().is_none().then_some(vocabulary);
        Arc::new(Shared {
            shapes: source.current_shapes(),
            layout: layout.clone(),
            vocabulary: vocabulary.clone(),
            texts: TextMasks::of(vocabulary),
            cache: StateCache::new(limits.cache_bytes),
            endings: Endings::new(&layout.gaps, limits.nesting, as_json),
            nesting: limits.nesting,
            tables,
        })
    }

    #[inline]
    pub(super) fn reader<'a>(&'a self, store: &'a mut Store) -> JsonReader<'a> {
        JsonReader { shapes: &self.shapes, layout: &self.layout, store }
    }

    /// Frees the states between the two ends of a token, and checks how deep it has led and how
    /// much is stored.
    #[inline]
    pub(super) fn end_token(&self, store: &mut Store, before: Cursor, after: Cursor) -> Cursor {
        if after.depth() as usize > self.nesting {
            let subject = "the output is nested too deeply";
            work::fail(Error::past_limit("nesting", self.nesting, subject));
        }
        work::or_fail(self.shapes.limits.check_matcher_bytes(after.position.stored_bytes()));
        let mut reader = self.reader(store);
        let mut values = reader.values(&after);
        values.compact(before.position);
        Cursor { position: values.suspend(), ..after }
    }

    /// Its memory, apart from the shapes.
    pub fn stored_bytes(&self) -> usize {
        size_of::<Self>() + self.cache.memory_bytes() + self.endings.memory_bytes()
    }
}
