//! Upper bounds on the completion of each shape, computed once and shared by all requests.
//!
//! A shape's bound has two halves. `own` covers what a container still requires: its missing
//! members or items, and its closing bracket. `inner` covers the one scalar, member or item that a
//! token may leave unfinished.
//!
//! # Why they are upper bounds
//!
//! - The [`Writer`] adds only what a shape requires, and writes one fixed text for each whole
//!   value. `own` is the sum of those texts, with the longest member or item standing in wherever a
//!   minimum count leaves a choice.
//! - `inner` is the maximum over every place in the shape at which one token can end. A token opens
//!   only so many brackets, so the search ends even in a recursive schema.
//! - An unknown is always rounded up, and a shape that cannot be measured is [`Size::UNBOUNDED`].
//!
//! For example, an object that requires the integers `a` and `b`, in this order, has an `own` of
//! `,"a":0,"b":0}` at first, and of `,"b":0}` once `a` is written.
//!
//! # Why there are two kinds of bound
//!
//! This module measures tables, by their real texts and in tokens, which is tight. A residual has
//! no table: its successors can be exponentially many, and each costs a call of the solver. So
//! residuals get a [`TermBound`], which reads only their terms and is looser. One method for both
//! would make either the common case loose or the rare case slow. Arrays whose items are compared
//! are in `distinct_bounds.rs`.

use super::Writer;
use super::distinct_bounds::Detour;
use super::scalars::escaped;
use super::sizer::{Size, TextSizer};
use crate::support::stack::deeper;
use crate::support::{ByteSet, work};
use crate::syntax::schema::shapes::{
    ArrayId, Comparison, ESCAPE, FREE_LETTERS, Items, LazyValue, LiteralsId, NumberId, Object,
    ObjectId, TermBound, TextId, ValueId,
};

/// A value with a longer shortest text has no bound.
const LONGEST_VALUE: usize = 1 << 16;
/// A string with at most this many characters is counted at its greatest length, whichever strings
/// are forbidden.
const FEW_CHARS: u64 = 16;
/// A count of brackets that stands for the most that one token can open.
pub(super) const FULL_REACH: u32 = u32::MAX;

/// Names something that has a [`ShapeBound`]. For a value, an object or an array, the number says
/// how many more brackets the token can open inside it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum ShapeRef {
    Value(ValueId, u32),
    /// The shortest text of a value.
    Whole(ValueId),
    Object(ObjectId, u32),
    Array(ArrayId, u32),
    /// The value of the named key with this rank.
    Key(ObjectId, u32),
    Text(TextId),
    Literals(LiteralsId),
    Number(NumberId),
    Detour(Detour),
}

/// The most that a completion needs in one shape. A scalar has only `inner`.
#[derive(Default)]
pub(super) struct ShapeBound {
    /// The part that does not shrink as the container is written, such as its closing bracket.
    pub fixed: Size,
    /// For each position among the ordered keys, the required members from there on.
    required: Box<[Size]>,
    /// The container has at least `min` members or items, none of which needs more than `each`.
    pub min: u64,
    pub each: Size,
    /// What the scalar, member or item that is under way needs.
    pub inner: Size,
    pub sources: Sources,
}

/// Where the texts that a bound counts come from, so that bans can be tested against them.
#[derive(Default)]
pub(super) struct Sources {
    pub parts: Vec<ShapeRef>,
    /// Whether it also counts text that those parts do not tell.
    pub has_unknown_text: bool,
}

impl ShapeBound {
    pub fn of(inner: Size) -> Self {
        ShapeBound { inner, ..ShapeBound::default() }
    }

    /// What a container needs besides the member or item that is under way.
    #[inline]
    pub fn own(&self, position: u32, count: u32, missing: u32) -> Size {
        let required = self.required.get(position as usize).filter(|_| missing > 0);
        let counted = self.each * self.min.saturating_sub(count.into());
        self.fixed + required.copied().unwrap_or_default() + counted
    }

    /// The most that is needed anywhere in the shape, from its opening bracket on.
    fn most(&self) -> Size {
        self.own(0, 0, u32::MAX) + self.inner
    }
}

/// Computes [`ShapeBound`]s. Its writer supplies the shortest texts.
pub(super) struct ShapeBounder<'a> {
    pub writer: Writer<'a>,
    pub sizer: &'a TextSizer,
    /// The detours that are being measured.
    pub open_detours: Vec<Detour>,
    /// Those of the part that is being measured.
    pub sources: Sources,
}

impl<'a> ShapeBounder<'a> {
    pub fn new(writer: Writer<'a>, sizer: &'a TextSizer) -> Self {
        ShapeBounder { writer, sizer, open_detours: Vec::new(), sources: Sources::default() }
    }

    /// The most that a completion needs anywhere in `part`. This also stores the bound of `part`.
    pub fn most_in(&mut self, part: ShapeRef) -> Size {
        let endings = self.writer.endings;
        self.sources.parts.push(part);
        let known = endings.bounds.read().get(&part).map(ShapeBound::most);
        known.unwrap_or_else(|| {
            let outer = std::mem::take(&mut self.sources);
            let mut bound =
                deeper(|| self.measure(part)).unwrap_or(ShapeBound::of(Size::UNBOUNDED));
            bound.sources = std::mem::replace(&mut self.sources, outer);
            bound.sources.parts.dedup();
            if work::is_cancelled() {
                return Size::UNBOUNDED;
            }
            endings.bounds.write().entry(part).or_insert(bound).most()
        })
    }

    fn measure(&mut self, part: ShapeRef) -> Option<ShapeBound> {
        let (shapes, most) = (self.writer.values.shapes, self.sizer.reach.brackets);
        (!work::is_cancelled()).then_some(())?;
        Some(ShapeBound::of(match part {
            ShapeRef::Object(id, brackets) => {
                let brackets = brackets.min(most);
                return match shapes.table_object(id) {
                    Some(object) => self.object(object, brackets),
                    None => Some(self.term_bound(shapes.object_bound(id, brackets)?)),
                };
            }
            ShapeRef::Array(id, brackets) => return self.array(id, brackets.min(most)),
            ShapeRef::Value(id, brackets) => self.value(id, brackets.min(most)),
            ShapeRef::Whole(id) => self.whole(id)?,
            ShapeRef::Key(id, rank) => {
                let object = shapes.built_object(id)?;
                let key = &object.keys[object.positions[rank as usize] as usize];
                key.value.as_ref().map_or(Some(Size::NONE), |value| self.within(value, most))?
            }
            ShapeRef::Text(id) => self.text(id, shapes.text(id).excluded.map(|_| 0), 0),
            ShapeRef::Literals(list) => self.sizer.scalar(self.longest_of(Some(list)) + 2),
            ShapeRef::Number(id) => self.sizer.scalar(shapes.number(id).most_bytes()),
            ShapeRef::Detour(detour) => self.detour(detour)?,
        }))
    }

    pub fn resolve(&mut self, lazy: &LazyValue) -> Option<ValueId> {
        self.writer.values.shapes.resolve(lazy).ok()
    }

    /// A bound on the text that the writer gives a whole value.
    fn whole(&mut self, id: ValueId) -> Option<Size> {
        let shapes = self.writer.values.shapes;
        let value = shapes.value(id);
        if value.first_bytes == ByteSet::EMPTY {
            return Some(Size::NONE);
        }
        // The shortest text is no longer than that of one alternative.
        let objects = value.objects.iter().filter_map(|&id| shapes.object_bound(id, 0));
        let arrays = value.arrays.iter().filter_map(|&id| shapes.array_bound(id, 0));
        match objects.chain(arrays).map(|term_bound| term_bound.own).min() {
            Some(bytes) => Some(self.unknown(bytes)),
            None => Some(self.sizer.text(&self.writer.shortest(id, LONGEST_VALUE)?)),
        }
    }

    /// A bound on `bytes` bytes of unknown compact JSON. Every second byte may be a separator,
    /// which the layout's whitespace follows.
    fn unknown(&mut self, bytes: usize) -> Size {
        self.sources.has_unknown_text = true;
        let gap = self.writer.endings.separators.iter().map(|marks| marks.len() - 1).max();
        let gaps = self.sizer.scalar(gap.unwrap_or(0)) * bytes.div_ceil(2) as u64;
        self.sizer.unknown(bytes) + gaps
    }

    fn term_bound(&mut self, TermBound { own, inner, forbidden }: TermBound) -> ShapeBound {
        let taken = Size { forbidden: ESCAPE as u32, ..self.earlier_in_token() };
        let fixed = self.unknown(own) + taken * forbidden as u64;
        ShapeBound { fixed, ..ShapeBound::of(self.unknown(inner)) }
    }

    /// The next token can finish a string that later ones must differ from. That string is longer
    /// than the one under way by at most this much.
    fn earlier_in_token(&self) -> Size {
        self.sizer.scalar(self.sizer.reach.quoted_bytes)
    }

    /// The most that is needed anywhere in a value in which `brackets` more can be opened.
    fn within(&mut self, lazy: &LazyValue, brackets: u32) -> Option<Size> {
        let id = self.resolve(lazy)?;
        Some(self.most_in(ShapeRef::Value(id, brackets)))
    }

    fn value(&mut self, id: ValueId, brackets: u32) -> Size {
        let value = self.writer.values.shapes.value(id);
        let lists = value.numerals.into_iter().chain(value.constants).map(ShapeRef::Literals);
        let numbers = value.numbers.iter().map(|&id| ShapeRef::Number(id));
        let texts = value.texts.iter().map(|&id| ShapeRef::Text(id));
        let containers = brackets.checked_sub(1).into_iter().flat_map(|left| {
            let objects = value.objects.iter().map(move |&id| ShapeRef::Object(id, left));
            objects.chain(value.arrays.iter().map(move |&id| ShapeRef::Array(id, left)))
        });
        let parts =
            lists.chain(numbers).chain(texts).chain(containers).chain([ShapeRef::Whole(id)]);
        parts.map(|part| self.most_in(part)).fold(Size::NONE, Size::max)
    }

    fn object(&mut self, object: &Object, brackets: u32) -> Option<ShapeBound> {
        let (sizer, shapes) = (self.sizer, self.writer.values.shapes);
        let [comma, colon] = &self.writer.endings.separators;
        let punctuation = sizer.scalar(comma.len() + colon.len() + 2);
        let (marks, after_key) =
            (punctuation + sizer.part_markers(), punctuation + sizer.closing_markers());
        let mut required = vec![Size::NONE; object.ordered as usize + 1];
        let (mut each, mut inner) = (Size::NONE, Size::NONE);
        self.sources.parts.push(ShapeRef::Literals(object.names));
        for (position, key) in object.keys.iter().enumerate() {
            let Some(lazy) = &key.value else { continue };
            let (name, value) = (shapes.literals(object.names).get(key.rank), self.resolve(lazy)?);
            let (spelled, whole) = (escaped(name), self.most_in(ShapeRef::Whole(value)));
            if key.required {
                let start = [comma, &b"\""[..], &spelled, b"\"", colon].concat();
                let sum = &mut required[position.min(object.ordered as usize)];
                *sum = *sum + sizer.text(&start) + whole;
            }
            each = each.max(marks + sizer.scalar(spelled.len()) + whole);
            if self.can_end_in_one_token(name) {
                inner = inner.max(after_key + self.within(lazy, brackets)?);
            }
        }
        for others in &object.others {
            self.sources.has_unknown_text |=
                !shapes.text(others.text).language.ends_with_any_letters();
            let (key, value) = (self.text(others.text, Some(0), object.min), &others.value);
            let whole = ShapeRef::Whole(self.resolve(value)?);
            each = each.max(marks + key + self.most_in(whole));
            inner = inner.max(after_key + self.within(value, brackets)?);
        }
        for position in (1..required.len()).rev() {
            required[position - 1] = required[position - 1] + required[position];
        }
        let (fixed, required) = (sizer.scalar(1) + sizer.closing_markers(), required.into());
        Some(ShapeBound {
            fixed,
            required,
            min: object.min,
            each,
            ..ShapeBound::of(inner.max(each))
        })
    }

    /// Whether a token can hold the last byte of this name and the quote after it.
    fn can_end_in_one_token(&self, name: &[u8]) -> bool {
        let last = name.last().copied().unwrap_or(b'"');
        self.sizer.reach.before_quote.contains(last) || !(b' '..=b'~').contains(&last)
    }

    fn array(&mut self, id: ArrayId, brackets: u32) -> Option<ShapeBound> {
        let (sizer, shapes) = (self.sizer, self.writer.values.shapes);
        let comma = sizer.scalar(self.writer.endings.separators[0].len()) + sizer.part_markers();
        let (array, mut each, mut inner) = (shapes.array(id), Size::NONE, Size::NONE);
        match &array.items {
            _ if array.comparison != Comparison::None => return self.compared_array(id, brackets),
            Items::Positions { prefix, rest } => {
                for (position, lazy) in (0..array.max).zip(prefix.iter().chain([rest])) {
                    if position < array.min {
                        let whole = ShapeRef::Whole(self.resolve(lazy)?);
                        each = each.max(self.most_in(whole));
                    }
                    inner = inner.max(self.within(lazy, brackets)?);
                }
            }
            Items::Residual { .. } => {
                return Some(self.term_bound(shapes.array_bound(id, brackets)?));
            }
        }
        let (fixed, min) = (sizer.scalar(1) + sizer.closing_markers(), array.min);
        Some(ShapeBound {
            fixed,
            min,
            each: comma + each,
            ..ShapeBound::of(inner + sizer.closing_markers())
        })
    }

    /// A bound on a string and its quotes. `forbidden_constant` is `None` if no string is forbidden.
    /// Otherwise the forbidden ones include constants up to that length, and up to `siblings`
    /// strings that the same completion writes.
    pub fn text(&self, id: TextId, forbidden_constant: Option<usize>, siblings: u64) -> Size {
        let (sizer, text) = (self.sizer, self.writer.values.shapes.text(id));
        let width = |c: char| escaped(c.encode_utf8(&mut [0; 4]).as_bytes()).len();
        let widest = || text.language.completion_chars().map(width).max().unwrap_or(0);
        let shortest = match text.language.most_chars() {
            0 => Size::NONE,
            chars => sizer.scalar(widest()) * chars,
        };
        let inside = match forbidden_constant {
            None => shortest,
            Some(_) if text.language.ends_with_any_letters() => sizer.scalar(FREE_LETTERS),
            Some(_) if text.language.lengths().1 <= FEW_CHARS => {
                sizer.scalar(ESCAPE) * text.language.lengths().1
            }
            // At worst the string follows one forbidden string to its end, and then differs from it
            // by one character.
            Some(constant) => {
                let forbidden = if text.language.has_char_below(' ') { ESCAPE as u32 } else { 2 };
                let known = sizer.scalar(constant.max(self.longest_of(text.excluded)));
                let earlier = Size { forbidden, ..known.max(self.earlier_in_token()) };
                earlier + (shortest + sizer.scalar(ESCAPE)) * siblings.saturating_add(1)
            }
        };
        inside + sizer.scalar(2)
    }

    pub fn longest_of(&self, list: Option<LiteralsId>) -> usize {
        let Some(list) = list.map(|list| self.writer.values.shapes.literals(list)) else {
            return 0;
        };
        list.all().indexes().map(|index| escaped(list.get(index)).len()).max().unwrap_or(0)
    }
}
