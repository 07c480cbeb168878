//! Upper bounds on what it takes to make an item differ from the earlier ones.
//!
//! # Why they are upper bounds
//!
//! A detour (`distinct.rs`) ends at the first scalar that can be a new one, since it tries that
//! before anything else. A value that is sure to lead to such a scalar is *open*. Up to there a detour
//! may have to write whatever the schema allows: any constant, each optional key of an object that
//! takes no others, and one more item than any earlier array had. A [`Detour`] is the sum of these,
//! and comes on top of what the containers require.
//!
//! For example, an item that requires a string `a` and allows a Boolean `b` is open. From its start a
//! detour needs only a few letters. From after `a` it needs `,"b":false` too.
//!
//! A detour through a residual, or round a recursion, has no bound.

use rustc_hash::FxHashSet;

use super::scalars::escaped;
use super::shape_bounds::{FULL_REACH, ShapeBound, ShapeBounder, ShapeRef};
use super::sizer::Size;
use crate::automata::number::{Decimal, PLENTY_OF_DIGITS};
use crate::engine::json::values::Shape;
use crate::support::ByteSet;
use crate::syntax::schema::UNBOUNDED;
use crate::syntax::schema::shapes::{ArrayId, Comparison, Items, LazyValue, Object, ValueId};

/// The most numbers that are listed to find how long they are.
const MOST_LISTED: u64 = 1 << 14;
/// The most residuals of one array that are visited.
const MOST_RESIDUALS: usize = 24;
/// The levels of required members that are searched for a plentiful scalar.
const OPEN_LEVELS: u32 = 8;
/// An array with at most this many items is counted at its greatest length.
const FEW_ITEMS: u64 = 16;

/// Names the part of a detour that lies in one value or container.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Detour {
    /// From the start of a value, after so many other detours of the same completion.
    Whole(ValueId, u64),
    /// From anywhere in a value or a container in which a token can open so many more brackets.
    InValue(ValueId, u32),
    InContainer(Shape, u32),
}

impl Detour {
    pub fn within(shape: Shape) -> Self {
        Detour::InContainer(shape, FULL_REACH)
    }
}

impl ShapeBounder<'_> {
    pub(super) fn compared_array(&mut self, id: ArrayId, brackets: u32) -> Option<ShapeBound> {
        let (sizer, shapes) = (self.sizer, self.writer.values.shapes);
        let array = shapes.array(id);
        let bracket = sizer.scalar(1) + sizer.part_markers();
        let (classes, items) = match &array.items {
            Items::Positions { rest, .. } => (vec![self.resolve(rest)?], array.min),
            Items::Residual { .. } => self.classes_ahead(id)?,
        };
        let is_table = matches!(array.items, Items::Positions { .. });
        let (mut each, mut inner) = (Size::NONE, Size::NONE);
        for class in classes {
            let (new, under_way) = match array.comparison {
                Comparison::Distinct => self.distinct_item(class, items, is_table, brackets),
                _ => (
                    self.most_in(ShapeRef::Whole(class)),
                    self.most_in(ShapeRef::Value(class, brackets)),
                ),
            };
            (each, inner) = (each.max(new), inner.max(under_way));
        }
        let (each, inner) = (self.comma() + each, inner + sizer.part_markers());
        let mut bound = ShapeBound::of(inner);
        (bound.fixed, bound.min, bound.each) = match is_table {
            true => (bracket, items, each),
            false => (bracket + each * items, 0, Size::NONE),
        };
        Some(bound)
    }

    fn comma(&self) -> Size {
        self.sizer.scalar(self.writer.endings.separators[0].len()) + self.sizer.part_markers()
    }

    /// The classes of items that an array with a residual can still have, and the most items that a
    /// completion adds. It passes no residual twice, except to repeat an item.
    fn classes_ahead(&mut self, id: ArrayId) -> Option<(Vec<ValueId>, u64)> {
        let shapes = self.writer.values.shapes;
        let must_repeat = shapes.array(id).comparison == Comparison::Repeated;
        // Otherwise the completion may have to copy an earlier item, however long it is.
        (!must_repeat || shapes.takes_any_number_of_items(id)).then_some(())?;
        let (mut classes, mut arrays, mut visited) = (Vec::new(), vec![id], 0);
        while let Some(&array) = arrays.get(visited) {
            (arrays.len() <= MOST_RESIDUALS).then_some(())?;
            for &(class, next) in shapes.item_edges(array).ok()? {
                classes.extend((!classes.contains(&class)).then_some(class));
                arrays.extend((!arrays.contains(&next)).then_some(next));
            }
            visited += 1;
        }
        Some((classes, arrays.len() as u64 - 1 + if must_repeat { 2 } else { 0 }))
    }

    /// What each of `items` new items needs, and what the item under way does. A table adds items
    /// only while it has fewer than `items`.
    fn distinct_item(
        &mut self,
        id: ValueId,
        items: u64,
        is_table: bool,
        brackets: u32,
    ) -> (Size, Size) {
        let value = self.writer.values.shapes.value(id);
        let strings = self.unused_string(id, items);
        if value.first_bytes == ByteSet::of(b"\"") {
            let is_any = |&id| self.writer.values.shapes.text(id).language.is_any();
            self.sources.has_unknown_text |= !value.texts.iter().all(is_any);
            self.sources.parts.extend(value.constants.map(ShapeRef::Literals));
            return (strings, strings);
        }
        let within = self.most_in(ShapeRef::Value(id, brackets))
            + self.most_in(ShapeRef::Detour(Detour::InValue(id, brackets)));
        let new = match is_table.then(|| self.listed_numbers(id, items)).flatten() {
            Some(numbers) => numbers,
            None if items == 0 => Size::NONE,
            None => self.most_in(ShapeRef::Detour(Detour::Whole(id, items))),
        };
        (new, within.max(new))
    }

    fn unused_string(&self, id: ValueId, siblings: u64) -> Size {
        let value = self.writer.values.shapes.value(id);
        let constant = self.longest_of(value.constants);
        let texts = value.texts.iter().map(|&text| self.text(text, Some(constant), siblings));
        texts.fold(self.sizer.scalar(constant + 2), Size::max)
    }

    /// The longest of the first `count` numbers of a value that is one set of them. An array with
    /// fewer items lacks one of these.
    fn listed_numbers(&self, id: ValueId, count: u64) -> Option<Size> {
        let (values, sizer) = (&self.writer.values, self.sizer);
        let value = values.shapes.value(id);
        let (&[set], None) = (&value.numbers[..], value.numerals) else { return None };
        (value.first_bytes == ByteSet::of(b"-0123456789") && count <= MOST_LISTED).then_some(())?;
        let (numbers, mut seen) = (values.shapes.number(set), FxHashSet::default());
        let (mut word, mut longest) = (numbers.next_spelling(b"", None), Size::NONE);
        while let Some(text) = word.filter(|_| (seen.len() as u64) < count) {
            seen.insert(Decimal::parse(str::from_utf8(&text).ok()?).ok()?.rounded());
            longest = longest.max(sizer.text(&text));
            word = numbers.next_spelling(b"", Some(&text));
        }
        Some(longest)
    }

    pub(super) fn detour(&mut self, detour: Detour) -> Option<Size> {
        let is_same = |open: &Detour| match (*open, detour) {
            (Detour::Whole(open, _), Detour::Whole(id, _)) => open == id,
            _ => false,
        };
        if self.open_detours.iter().any(is_same) {
            return None;
        }
        self.open_detours.push(detour);
        let size = match detour {
            Detour::Whole(id, siblings) => self.whole_detour(id, siblings),
            Detour::InValue(id, brackets) => Some(self.detour_in_value(id, brackets)),
            Detour::InContainer(shape, brackets) => self.detour_in_container(shape, brackets),
        };
        self.open_detours.pop();
        size
    }

    fn containers(&self, id: ValueId) -> Vec<Shape> {
        let value = self.writer.values.shapes.value(id);
        let objects = value.objects.iter().map(|&id| Shape::Object(id));
        objects.chain(value.arrays.iter().map(|&id| Shape::Array(id))).collect()
    }

    fn any_scalar(&self, id: ValueId, siblings: u64) -> Size {
        let (shapes, sizer) = (self.writer.values.shapes, self.sizer);
        let value = shapes.value(id);
        let digits = |&id| shapes.number(id).most_bytes() + PLENTY_OF_DIGITS as usize + 1;
        let word = value.numbers.iter().map(digits).fold("false".len(), usize::max);
        sizer
            .scalar(word.max(self.longest_of(value.numerals)))
            .max(self.unused_string(id, siblings))
    }

    fn whole_detour(&mut self, id: ValueId, siblings: u64) -> Option<Size> {
        let mut size = self.any_scalar(id, siblings).max(self.most_in(ShapeRef::Whole(id)));
        if self.writer.values.shapes.value(id).has_plentiful_scalar {
            return Some(size);
        }
        for shape in self.containers(id) {
            let (required, from_start) = match shape {
                Shape::Object(id) => {
                    let object = self.writer.values.shapes.table_object(id)?;
                    let is_open = self.is_open_object(object, OPEN_LEVELS);
                    (ShapeRef::Object(id, 0), self.members(object, is_open, siblings)?)
                }
                Shape::Array(id) => (ShapeRef::Array(id, 0), self.items(id, siblings)?),
            };
            size = size.max(self.sizer.scalar(1) + self.most_in(required) + from_start);
        }
        Some(size)
    }

    fn detour_in_value(&mut self, id: ValueId, brackets: u32) -> Size {
        let mut size = self.most_in(ShapeRef::Detour(Detour::Whole(id, 0)));
        for shape in self.containers(id).into_iter().filter(|_| brackets > 0) {
            size =
                size.max(self.most_in(ShapeRef::Detour(Detour::InContainer(shape, brackets - 1))));
        }
        size
    }

    fn detour_in_container(&mut self, shape: Shape, brackets: u32) -> Option<Size> {
        let (shapes, brackets) =
            (self.writer.values.shapes, brackets.min(self.sizer.reach.brackets));
        let (later, values): (_, Vec<&LazyValue>) = match shape {
            Shape::Object(id) => {
                let object = shapes.table_object(id)?;
                let named = object.keys.iter().filter_map(|key| key.value.as_ref());
                let values = named.chain(object.others.iter().map(|others| &others.value));
                (self.members(object, false, 0)?, values.collect())
            }
            Shape::Array(id) => {
                let array = shapes.array(id);
                let Items::Positions { prefix, rest } = &array.items else { return None };
                let values = (0..array.max).zip(prefix.iter().chain([rest]));
                (self.items(id, 0)?, values.map(|(_, value)| value).collect())
            }
        };
        let mut under_way = Size::NONE;
        for value in values {
            let detour = Detour::InValue(self.resolve(value)?, brackets);
            under_way = under_way.max(self.most_in(ShapeRef::Detour(detour)));
        }
        Some(under_way + later)
    }

    fn part(&mut self, value: &LazyValue, siblings: u64) -> Option<Size> {
        let detour = Detour::Whole(self.resolve(value)?, siblings);
        Some(self.comma() + self.most_in(ShapeRef::Detour(detour)))
    }

    /// The members that a detour can write. If the object `is_open`, those are only required ones.
    fn members(&mut self, object: &Object, is_open: bool, siblings: u64) -> Option<Size> {
        let (sizer, shapes) = (self.sizer, self.writer.values.shapes);
        let marks = sizer.scalar(self.writer.endings.separators[1].len() + 2);
        let takes_new_key = object.max == UNBOUNDED
            && object.others.iter().any(|others| shapes.text(others.text).plentiful);
        let mut size = Size::NONE;
        for key in object.keys.iter().filter(|key| key.required || !(is_open || takes_new_key)) {
            let Some(value) = &key.value else { continue };
            let name = escaped(shapes.literals(object.names).get(key.rank)).len();
            let name = if key.required { Size::NONE } else { marks + sizer.scalar(name) };
            size = size + name + self.part(value, siblings)?;
        }
        let mut other = Size::NONE;
        for others in object.others.iter().filter(|_| !is_open) {
            takes_new_key.then_some(())?;
            let whole = ShapeRef::Whole(self.resolve(&others.value)?);
            let key = self.text(others.text, Some(0), siblings);
            other = other.max(self.comma() + marks + key + self.most_in(whole));
        }
        // One key may be under way, and the detour may add another.
        Some(size + other * 2)
    }

    /// The items that a detour can write.
    fn items(&mut self, id: ArrayId, siblings: u64) -> Option<Size> {
        let array = self.writer.values.shapes.array(id);
        let Items::Positions { prefix, rest } = &array.items else { return None };
        let siblings = siblings.saturating_add(1).saturating_mul(array.min.saturating_add(1));
        let mut size = Size::NONE;
        for (_, item) in (0..array.max).zip(prefix) {
            size = size + self.part(item, siblings)?;
        }
        let more = array.max.saturating_sub(prefix.len() as u64);
        if more == 0 {
            return Some(size);
        }
        let each = self.part(rest, siblings)?;
        if self.is_open(rest, OPEN_LEVELS) {
            return Some(size + each * array.min.max(1));
        }
        if more <= FEW_ITEMS {
            return Some(size + each * more);
        }
        // No earlier array is longer than the longest that the matcher remembers, but for those that
        // the next token or this completion lengthens.
        let reach = self.sizer.reach;
        let lengthened = siblings.saturating_add(u64::from(reach.commas + reach.brackets) + 1);
        (each.forbidden == 0).then(|| size + Size { forbidden: each.bytes, ..each * lengthened })
    }

    /// Whether a detour from the start of this value ends at a new scalar, having written only what
    /// is required.
    fn is_open(&mut self, lazy: &LazyValue, levels: u32) -> bool {
        let shapes = self.writer.values.shapes;
        let Some(value) = self.resolve(lazy).map(|id| shapes.value(id)) else { return false };
        value.has_plentiful_scalar
            || (levels > 0
                && value.first_bytes == ByteSet::of(b"{")
                && value.objects.iter().all(|&id| {
                    shapes
                        .table_object(id)
                        .is_some_and(|object| self.is_open_object(object, levels - 1))
                }))
    }

    fn is_open_object(&mut self, object: &Object, levels: u32) -> bool {
        let required = object.keys.iter().filter(|key| key.required);
        required.filter_map(|key| key.value.as_ref()).any(|value| self.is_open(value, levels))
    }
}
