//! The most bytes that the writer can need after one more token.
//!
//! That is what each open container can need, plus the most that is needed inside any one value that
//! the token can reach. What follows a residual, or an item that is excluded by value, is up to the
//! solver and has no bound.

use std::num::Saturating;

use smallvec::SmallVec;

use super::scalars::escaped;
use super::{Endings, Writer};
use crate::json::plan::{
    ArrayId, Items, LazyValue, LiteralsId, NumberId, ObjectId, TextId, ValueId,
};
use crate::json::values::{FrameId, Head, Shape, TOP, Thread, Values, range};
use crate::stack::deeper;
use crate::vocab::ByteSet;

type Bytes = Saturating<usize>;

const NONE: Bytes = Saturating(0);
const NO_BOUND: Bytes = Saturating(usize::MAX);
/// A value with a longer shortest text has no bound.
const LONGEST_VALUE: usize = 1 << 16;
/// The rest of an escaped surrogate pair, a keyword's five letters, or a quote and a colon.
const SLACK: Bytes = Saturating(12);
/// Extents hold for earlier strings up to this length, and grow no faster than that length does.
const RIVAL_BYTES: usize = 64;
/// Stands for all the brackets that one token can open.
const WHOLE_STRIDE: u32 = u32::MAX;

/// How far one token of a vocabulary can go.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    /// The most that it opens.
    pub brackets: u32,
    pub bytes: usize,
    /// The bytes that it can have just before a quote.
    pub before_quote: ByteSet,
}

/// A part of a plan, with the number of brackets that can still be opened in it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Part {
    Value(ValueId, u32),
    Object(ObjectId, u32),
    Array(ArrayId, u32),
    /// The value of the named key with this rank.
    Key(ObjectId, u32),
    Text(TextId),
    Literals(LiteralsId),
    Number(NumberId),
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// What a container needs besides the value that is under way.
    own: Bytes,
    /// What that value needs.
    inner: Bytes,
}

const UNBOUNDED: Extent = Extent { own: NO_BOUND, inner: NO_BOUND };

fn count(number: u64) -> Bytes {
    Saturating(number.try_into().unwrap_or(usize::MAX))
}

impl Values<'_> {
    /// No [`complete`](Self::complete) after one more token writes more than this.
    #[inline]
    pub fn completion_bound(self, endings: &Endings, stride: impl Fn() -> Stride) -> Option<usize> {
        loop {
            let extents = endings.extents.read();
            let missing = match self.add_extents(|part| extents.get(&part).copied().ok_or(part)) {
                Ok(bytes) => {
                    let gaps = endings.separators.iter().map(|separator| separator.len()).sum();
                    return Some(((bytes + SLACK + Saturating(gaps)) * self.rival_scale()).0);
                }
                Err(missing) => missing,
            };
            drop(extents);
            let error = self.store.error.take();
            let values = Values { plan: self.plan, store: self.store, at: self.at };
            let mut measurer =
                Measurer { writer: Writer::new(values, endings, 0), stride: stride() };
            measurer.extent(missing);
            // A part that passes a limit has no bound, and is no error until a step needs it.
            self.store.error = error;
        }
    }

    #[inline]
    fn rival_scale(&self) -> Bytes {
        let is_remembered = |thread: &Thread| match thread.head {
            Head::Text { other, .. } => other.is_some() || self.set_history(thread.frame).is_some(),
            _ => false,
        };
        let is_long = self.lexeme_len() > RIVAL_BYTES && self.threads().iter().any(is_remembered);
        let longest =
            self.store.longest_remembered.max(if is_long { self.lexeme_len() } else { 1 });
        Saturating(longest.div_ceil(RIVAL_BYTES))
    }

    #[inline]
    fn add_extents(&self, extent: impl Fn(Part) -> Result<Extent, Part>) -> Result<Bytes, Part> {
        let (mut own, mut inner) = (NONE, NONE);
        let mut level = SmallVec::<[FrameId; 8]>::new();
        for &thread in self.threads() {
            level.push(thread.frame);
            if let Some(part) = self.part_of(thread) {
                inner = inner.max(extent(part)?.inner);
            }
        }
        while level[0] != TOP {
            if level.len() > 1 {
                level.sort_unstable();
                level.dedup();
            }
            let (frames, mut most) = (level.len(), NONE);
            for index in 0..frames {
                let frame = self.frame(level[index]);
                let found = extent(match frame.shape {
                    Shape::Object(id) => Part::Object(id, WHOLE_STRIDE),
                    Shape::Array(id) | Shape::AfterItem(id, _) => Part::Array(id, WHOLE_STRIDE),
                })?;
                (most, inner) = (most.max(found.own), inner.max(found.inner));
                self.store.words[range(frame.parents)]
                    .iter()
                    .for_each(|&parent| level.push(parent));
            }
            level.drain(..frames);
            own += most;
        }
        Ok(own + inner)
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
                let names = self.plan.literals(self.plan.built_object(id)?.names);
                Some(Part::Key(id, names.complete(span, self.lexeme_len())?))
            }
        }
    }
}

struct Measurer<'a> {
    writer: Writer<'a>,
    stride: Stride,
}

impl Measurer<'_> {
    fn extent(&mut self, part: Part) -> Extent {
        let endings = self.writer.endings;
        let known = endings.extents.read().get(&part).copied();
        known.unwrap_or_else(|| {
            let extent = deeper(|| self.measure(part)).unwrap_or(UNBOUNDED);
            endings.extents.write().insert(part, extent);
            extent
        })
    }

    fn measure(&mut self, part: Part) -> Option<Extent> {
        let (plan, most) = (self.writer.values.plan, self.stride.brackets);
        let inner = match part {
            Part::Object(id, brackets) => return self.object(id, brackets.min(most)),
            Part::Array(id, brackets) => return self.array(id, brackets.min(most)),
            Part::Value(id, brackets) => self.value(id, brackets.min(most))?,
            Part::Key(id, rank) => {
                let object = plan.built_object(id).filter(|object| object.residual.is_none())?;
                let key = &object.keys[object.positions[rank as usize] as usize];
                key.value.as_ref().map_or(Some(NONE), |value| self.within(value, most))?
            }
            Part::Text(id) => self.text(id, plan.text(id).excluded.is_some().then_some(NONE), NONE),
            Part::Literals(list) => self.longest_of(Some(list)) + Saturating(2),
            Part::Number(id) => Saturating(plan.number(id).most_bytes()),
        };
        Some(Extent { own: NONE, inner })
    }

    fn resolve(&mut self, lazy: &LazyValue) -> Option<ValueId> {
        self.writer.values.plan.resolve(lazy).ok()
    }

    fn shortest(&mut self, id: ValueId) -> Option<Bytes> {
        if self.writer.values.plan.value(id).first_bytes == ByteSet::EMPTY {
            return Some(NONE);
        }
        self.writer.shortest(id, LONGEST_VALUE).map(|text| Saturating(text.len()))
    }

    fn within(&mut self, lazy: &LazyValue, brackets: u32) -> Option<Bytes> {
        let id = self.resolve(lazy)?;
        Some(self.extent(Part::Value(id, brackets)).inner)
    }

    fn value(&mut self, id: ValueId, brackets: u32) -> Option<Bytes> {
        let value = self.writer.values.plan.value(id);
        let lists = value.numerals.into_iter().chain(value.constants).map(Part::Literals);
        let numbers = value.numbers.iter().map(|&id| Part::Number(id));
        let texts = value.texts.iter().map(|&id| Part::Text(id));
        let containers = brackets.checked_sub(1).into_iter().flat_map(|left| {
            let objects = value.objects.iter().map(move |&id| Part::Object(id, left));
            objects.chain(value.arrays.iter().map(move |&id| Part::Array(id, left)))
        });
        let whole = self.shortest(id)?;
        let extents =
            lists.chain(numbers).chain(texts).chain(containers).map(|part| self.extent(part));
        Some(extents.map(|extent| extent.own + extent.inner).fold(whole, Bytes::max))
    }

    fn object(&mut self, id: ObjectId, brackets: u32) -> Option<Extent> {
        let plan = self.writer.values.plan;
        let object = plan.built_object(id).filter(|object| object.residual.is_none())?;
        let [comma, colon] = &self.writer.endings.separators;
        let marks = Saturating(comma.len() + colon.len() + 2);
        let (mut required, mut longest, mut inner) = (NONE, NONE, NONE);
        for key in &object.keys {
            let Some(lazy) = &key.value else { continue };
            let (name, value) = (plan.literals(object.names).get(key.rank), self.resolve(lazy)?);
            let member = marks + Saturating(escaped(name).len()) + self.shortest(value)?;
            required += if key.required { member } else { NONE };
            longest = longest.max(member);
            if self.can_end_in_one_token(name) {
                inner = inner.max(self.within(lazy, brackets)?);
            }
        }
        let optional = count(object.min) + Saturating(1);
        for others in &object.others {
            let (key, value) =
                (self.text(others.text, Some(NONE), optional), self.resolve(&others.value)?);
            longest = longest.max(marks + key + self.shortest(value)?);
            inner = inner.max(self.within(&others.value, brackets)?);
        }
        Some(Extent { own: required + optional * longest + Saturating(1), inner })
    }

    /// Whether a token can hold the last byte of this name and the quote after it.
    fn can_end_in_one_token(&self, name: &[u8]) -> bool {
        let last = name.last().copied().unwrap_or(b'"');
        self.stride.before_quote.contains(last) || !(b' '..=b'~').contains(&last)
    }

    fn array(&mut self, id: ArrayId, brackets: u32) -> Option<Extent> {
        let plan = self.writer.values.plan;
        let (array, comma) = (plan.array(id), Saturating(self.writer.endings.separators[0].len()));
        let (mut own, mut inner) = (Saturating(1), NONE);
        match &array.items {
            Items::Positions { prefix, rest } => {
                for (position, lazy) in (0..array.max).zip(prefix.iter().chain([rest])) {
                    let missing = array.min.saturating_sub(position);
                    let times =
                        if position < prefix.len() as u64 { missing.min(1) } else { missing };
                    let item = self.resolve(lazy)?;
                    own += count(times) * (comma + self.shortest(item)?);
                    inner = inner.max(self.within(lazy, brackets)?);
                }
            }
            Items::Set(item) => {
                let item = plan.value(self.resolve(item)?);
                if item.first_bytes != ByteSet::of(b"\"") {
                    return None;
                }
                let (constant, items) =
                    (self.longest_of(item.constants), count(array.min) + Saturating(1));
                let texts = item.texts.iter().map(|&text| self.text(text, Some(constant), items));
                inner = texts.fold(constant + Saturating(2), Bytes::max);
                own += count(array.min) * (comma + inner);
            }
            Items::Residual { .. } => return None,
        }
        Some(Extent { own, inner })
    }

    /// A string and its quotes. If it has rivals, they include constants up to a length, and as many
    /// as `siblings` strings that the same completion writes.
    fn text(&self, id: TextId, rival_constant: Option<Bytes>, siblings: Bytes) -> Bytes {
        const ESCAPE: usize = r"\u0000".len();
        let text = self.writer.values.plan.text(id);
        let chars = count(text.language.most_chars());
        let inside = match rival_constant {
            None if chars == NONE => NONE,
            None => {
                let width = |c: char| escaped(c.encode_utf8(&mut [0; 4]).as_bytes()).len();
                chars * Saturating(text.language.completion_chars().map(width).max().unwrap_or(0))
            }
            // This many letters make more strings than an output holds.
            Some(_) if text.language.is_any() => Saturating(7),
            // The way out follows one rival, and leaves it with one character.
            Some(constant) => {
                let earlier = Saturating(RIVAL_BYTES + self.stride.bytes)
                    + constant
                    + self.longest_of(text.excluded);
                let chars = earlier + (siblings + Saturating(1)) * (chars + Saturating(1));
                chars.min(count(text.language.lengths().1)) * Saturating(ESCAPE)
            }
        };
        inside + Saturating(2)
    }

    fn longest_of(&self, list: Option<LiteralsId>) -> Bytes {
        let Some(list) = list.map(|list| self.writer.values.plan.literals(list)) else {
            return NONE;
        };
        Saturating(
            list.all().indexes().map(|index| escaped(list.get(index)).len()).max().unwrap_or(0),
        )
    }
}
