//! The most that the writer can need after one more token.
//!
//! The token ends in some open container, or in a value that it begins there. So the bound is what
//! that container and those around it still need, plus the most that is needed inside one of its parts.

use smallvec::SmallVec;

use super::gauge::{Gauge, Size};
use super::shape_bounds::{FULL_REACH, ShapeBound, ShapeBounder, ShapeRef};
use super::{Endings, Writer};
use crate::completion::Ceiling;
use crate::json::values::{FrameId, Head, Shape, TOP, Thread, Values, range};
use crate::work;

/// The rest of an escaped surrogate pair, a keyword's five letters, or a quote and a colon.
const SLACK: usize = 12;

impl Values<'_> {
    /// No [`complete`](Self::complete) after one more token writes more than this.
    #[inline]
    pub fn completion_bound(
        self,
        endings: &Endings,
        gauge: impl FnOnce() -> Option<Gauge>,
    ) -> Option<Ceiling> {
        let gauge = endings.gauge.get_or_init(gauge).as_ref()?;
        let size = loop {
            let bounds = endings.bounds.read();
            let missing = match self.sum_bounds(|part| bounds.get(&part).ok_or(part)) {
                Ok(size) => break size,
                Err(missing) => missing,
            };
            drop(bounds);
            let values = Values { plan: self.plan, store: self.store, at: self.at };
            // A part that passes a limit has no bound, and is no error until a step needs it.
            work::look_ahead(|| {
                ShapeBounder { writer: Writer::new(values, endings, 0), gauge }.most_in(missing)
            });
        };
        let gaps: usize = endings.separators.iter().map(|separator| separator.len()).sum();
        let rivals = (size.rivals as usize).saturating_mul(self.longest_rival());
        let Size { bytes, tokens, .. } =
            size + gauge.scalar(rivals.saturating_add(SLACK + gaps)) + gauge.part();
        (bytes < u32::MAX).then_some(Ceiling { bytes: bytes as usize, tokens: tokens as usize })
    }

    #[inline]
    fn longest_rival(&self) -> usize {
        let is_remembered = |thread: &Thread| match thread.head {
            Head::Text { other, .. } => other.is_some() || self.set_history(thread.frame).is_some(),
            _ => false,
        };
        let longest = self.store.longest_remembered;
        let is_longer = self.lexeme_len() > longest && self.threads().iter().any(is_remembered);
        if is_longer { self.lexeme_len() } else { longest }
    }

    #[inline]
    fn sum_bounds<'e>(
        &self,
        bound: impl Fn(ShapeRef) -> Result<&'e ShapeBound, ShapeRef>,
    ) -> Result<Size, ShapeRef> {
        let mut size = Size::NONE;
        let mut level = SmallVec::<[FrameId; 8]>::new();
        for &thread in self.threads() {
            level.push(thread.frame);
            if let Some(part) = self.part_of(thread) {
                size = size.max(bound(part)?.inner);
            }
        }
        while level[0] != TOP {
            if level.len() > 1 {
                level.sort_unstable();
                level.dedup();
            }
            let (frames, below) = (level.len(), size);
            for index in 0..frames {
                let frame = self.frame(level[index]);
                let found = bound(match frame.shape {
                    Shape::Object(id) => ShapeRef::Object(id, FULL_REACH),
                    Shape::Array(id) | Shape::AfterItem(id, _) => ShapeRef::Array(id, FULL_REACH),
                })?;
                let own = found.own(frame.position, frame.count, frame.missing);
                size = size.max(own + below.max(found.inner));
                for &parent in &self.store.words[range(frame.parents)] {
                    level.push(parent);
                }
            }
            level.drain(..frames);
        }
        Ok(size)
    }

    /// What the thread is in, where its container's bound may not cover that.
    #[inline]
    fn part_of(&self, thread: Thread) -> Option<ShapeRef> {
        match thread.head {
            Head::Between | Head::Keyword(_) | Head::Text { other: Some(_), .. } => None,
            Head::Value(value) => Some(ShapeRef::Value(value, FULL_REACH)),
            Head::Numeral { list, .. } | Head::Constant { list, .. } => {
                Some(ShapeRef::Literals(list))
            }
            Head::Number(number) => Some(ShapeRef::Number(number)),
            Head::Text { text, .. } => Some(ShapeRef::Text(text)),
            Head::NamedKey { span } => {
                let Shape::Object(id) = self.frame(thread.frame).shape else { return None };
                let names = self.plan.literals(self.plan.table_object(id)?.names);
                Some(ShapeRef::Key(id, names.complete(span, self.lexeme_len())?))
            }
        }
    }
}
