//! The most that the writer can need after one more token.
//!
//! The token ends in some open container, or in a value that it begins there. So the bound is what
//! that container and those around it still need, plus the most that is needed inside one of its parts.

use smallvec::SmallVec;

use super::extents::{Extent, Measurer, Part, WHOLE_STRIDE};
use super::gauge::{Gauge, Size};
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
            let extents = endings.extents.read();
            let missing = match self.add_extents(|part| extents.get(&part).ok_or(part)) {
                Ok(size) => break size,
                Err(missing) => missing,
            };
            drop(extents);
            let values = Values { plan: self.plan, store: self.store, at: self.at };
            // A part that passes a limit has no bound, and is no error until a step needs it.
            work::look_ahead(|| {
                Measurer { writer: Writer::new(values, endings, 0), gauge }.most_in(missing)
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
    fn add_extents<'e>(
        &self,
        extent: impl Fn(Part) -> Result<&'e Extent, Part>,
    ) -> Result<Size, Part> {
        let mut size = Size::NONE;
        let mut level = SmallVec::<[FrameId; 8]>::new();
        for &thread in self.threads() {
            level.push(thread.frame);
            if let Some(part) = self.part_of(thread) {
                size = size.max(extent(part)?.inner);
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
                let found = extent(match frame.shape {
                    Shape::Object(id) => Part::Object(id, WHOLE_STRIDE),
                    Shape::Array(id) | Shape::AfterItem(id, _) => Part::Array(id, WHOLE_STRIDE),
                })?;
                let own = found.own(frame.position, frame.count, frame.missing);
                size = size.max(own + below.max(found.inner));
                self.store.words[range(frame.parents)]
                    .iter()
                    .for_each(|&parent| level.push(parent));
            }
            level.drain(..frames);
        }
        Ok(size)
    }

    /// What the thread is in, where its container's extent may not cover that.
    #[inline]
    fn part_of(&self, thread: Thread) -> Option<Part> {
        match thread.head {
            Head::Between | Head::Keyword(_) | Head::Text { other: Some(_), .. } => None,
            Head::Value(value) => Some(Part::Value(value, WHOLE_STRIDE)),
            Head::Numeral { list, .. } | Head::Constant { list, .. } => Some(Part::Literals(list)),
            Head::Number(number) => Some(Part::Number(number)),
            Head::Text { text, .. } => Some(Part::Text(text)),
            Head::NamedKey { span } => {
                let Shape::Object(id) = self.frame(thread.frame).shape else { return None };
                let object =
                    self.plan.built_object(id).filter(|object| object.residual.is_none())?;
                let names = self.plan.literals(object.names);
                Some(Part::Key(id, names.complete(span, self.lexeme_len())?))
            }
        }
    }
}
