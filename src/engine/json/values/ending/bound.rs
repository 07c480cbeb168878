//! An upper bound on the completion that will be needed after one more token, whichever it is.
//!
//! While a request has more tokens left than this bound, no token can lead past its budget, so the
//! mask needs no change and no completion is written. The bound is read on every step, and
//! therefore only adds up numbers that were computed once for each shape (see [`ShapeBound`]).
//!
//! # Why it is an upper bound
//!
//! The next token closes some of the open containers, perhaps none. Let C be the innermost one that
//! stays open. The completion after the token has three pieces:
//!
//! 1. The rest of the member or item of C in which the token ends, with any containers that the
//!    token opened there. C's `inner` is the maximum of this over all such places.
//! 2. The rest of C. This is at most C's `own` as it is now, because writing a member or an item
//!    never adds to what a table requires, and the bound of a residual covers all its branches.
//! 3. The rest of each container around C, which is that container's `own`.
//!
//! C is not known in advance, so the bound is the maximum over the open containers. From the
//! innermost one outwards, `size = own + max(size, inner)` computes it. Threads are alternatives,
//! so they also combine by the maximum. Last come the pieces that no shape knows: a half-written
//! escape or keyword, the whitespace after separators, and the length of earlier strings that the
//! completion must differ from.
//!
//! A container inside an item that must differ from earlier ones may need more than it requires,
//! which its [`Detour`] adds to its `own`.
//!
//! # Example
//!
//! After `{"a":[1`, let the object still require `"b"`. The token `,2` stays in the array, and
//! leaves `]`, which is the array's `own`, and `,"b":0}`, which is the object's. The token `],"`
//! leaves `b":0}`, which the object's `inner` and `own` cover. The bound is at least as large as
//! both.

use smallvec::SmallVec;

use super::distinct_bounds::Detour;
use super::shape_bounds::{FULL_REACH, ShapeBound, ShapeBounder, ShapeRef};
use super::sizer::{Size, TextSizer};
use super::{Endings, Writer};
use crate::engine::completion::LengthBound;
use crate::engine::json::values::{FrameId, Head, Shape, TOP, Thread, Values};
use crate::support::work;

/// The most bytes that a token can leave half-written: the rest of an escaped surrogate pair, the
/// five letters of a keyword, or a quote and a colon.
const SLACK: usize = 12;

impl Values<'_> {
    /// An upper bound on what [`complete`](Self::complete) writes after any one more token; `None`
    /// if no bound is known.
    #[inline]
    pub fn completion_bound(
        self,
        endings: &Endings,
        sizer: impl FnOnce() -> Option<TextSizer>,
    ) -> Option<LengthBound> {
        let sizer = endings.sizer.get_or_init(sizer).as_ref()?;
        let size = loop {
            let bounds = endings.bounds.read();
            let missing = match self.sum_bounds(|part| bounds.get(&part).ok_or(part)) {
                Ok(size) => break size,
                Err(missing) => missing,
            };
            drop(bounds);
            (!work::is_cancelled()).then_some(())?;
            let values = Values { shapes: self.shapes, store: self.store, at: self.at };
            // A shape that passes a limit gets no bound. That is no error until a step needs the
            // shape.
            work::look_ahead(|| {
                ShapeBounder::new(Writer::new(values, endings, 0), sizer).most_in(missing)
            });
        };
        let gaps: usize = endings.separators.iter().map(|separator| separator.len()).sum();
        let forbidden = (size.forbidden as usize).saturating_mul(self.longest_forbidden());
        let Size { bytes, tokens, .. } =
            size + sizer.scalar(forbidden) + sizer.half_written(SLACK + gaps);
        (bytes < u32::MAX).then_some(LengthBound { bytes: bytes as usize, tokens: tokens as usize })
    }

    /// An upper bound on the length of the earlier strings that a completion may have to differ
    /// from. The string under way counts if it will be remembered.
    #[inline]
    fn longest_forbidden(&self) -> usize {
        let is_remembered = |thread: &Thread| match thread.head {
            Head::Text { other, .. } => {
                other.is_some()
                    || self.store.facts.depth() > 1
                    || self.set_history(thread.frame).is_some()
            }
            _ => false,
        };
        let longest = self.store.longest_remembered;
        let is_longer = self.lexeme_len() > longest && self.threads().iter().any(is_remembered);
        if is_longer { self.lexeme_len() } else { longest }
    }

    /// Combines the bounds of the open containers as the module's header says. It fails with the
    /// first shape whose bound has not been computed.
    #[inline]
    pub(super) fn sum_bounds<'e>(
        &self,
        mut bound: impl FnMut(ShapeRef) -> Result<&'e ShapeBound, ShapeRef>,
    ) -> Result<Size, ShapeRef> {
        let mut size = Size::NONE;
        let mut level = SmallVec::<[FrameId; 8]>::new();
        for &thread in self.threads() {
            level.push(thread.frame);
            if let Some(part) = self.shape_under_way(thread) {
                size = size.max(bound(part)?.inner);
            }
        }
        let mut compared_depth = self.store.facts.depth();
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
                    Shape::Array(id) => ShapeRef::Array(id, FULL_REACH),
                })?;
                let mut own = found.own(frame.position, frame.count, frame.missing);
                if compared_depth > 1 {
                    own = own + bound(ShapeRef::Detour(Detour::within(frame.shape)))?.inner;
                }
                size = size.max(own + below.max(found.inner));
                for parent in self.parents(frame) {
                    level.push(parent);
                }
            }
            level.drain(..frames);
            compared_depth = compared_depth.saturating_sub(1);
        }
        Ok(size)
    }

    /// The value that the thread is in, unless its container's `inner` certainly covers it.
    #[inline]
    fn shape_under_way(&self, thread: Thread) -> Option<ShapeRef> {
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
                let names = self.shapes.literals(self.shapes.table_object(id)?.names);
                Some(ShapeRef::Key(id, names.complete(span, self.lexeme_len())?))
            }
        }
    }
}
