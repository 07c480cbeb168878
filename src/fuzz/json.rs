//! The outline of a JSON text, and edits of it.
//!
//! A keyword such as `uniqueItems` or `if` can tie any two places of a value together, so no edit is
//! valid by construction. Each is read by the [`Writer`], from the first byte in which it differs
//! from the text that the writer last read. New values are its proposals, which come from the shapes.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::outline::{Outline, Part};
use super::words::{is_word_byte, quoted_length};
use super::writer::Writer;

/// The roles of parts. A member holds a key and a value.
const VALUE: u32 = 0;
const MEMBER: u32 = 1;
const KEY: u32 = 2;

/// The outline of well-formed JSON. A value's kind is its key, and how deep in arrays it is there.
pub(super) fn outline(text: &[u8]) -> Outline {
    let (mut parts, mut leaves) = (Vec::<Part>::new(), Vec::new());
    let (mut open, mut at) = (Vec::<u32>::new(), 0);
    while let Some(&byte) = text.get(at) {
        let start = at as u32;
        at += match byte {
            b'"' => quoted_length(&text[at..]).unwrap_or(1),
            b'-' | b'0'..=b'9' | b'n' | b't' | b'f' => {
                let is_inside = |byte: &&u8| is_word_byte(**byte) || b"+-.".contains(byte);
                text[at..].iter().take_while(is_inside).count()
            }
            _ => 1,
        };
        let parent = open.last().copied().unwrap_or(0);
        let around = open.last().map(|&part| parts[part as usize]);
        let part =
            |parent, kind, detail| Part { start, end: at as u32, parent, next: 0, kind, detail };
        let index = parts.len() as u32;
        match (byte, around) {
            (b',' | b':' | b' ' | b'\t' | b'\n' | b'\r', _) => continue,
            (b']' | b'}', _) => {
                parts[parent as usize].end = at as u32;
                open.pop();
            }
            (_, Some(object)) if text[object.start as usize] == b'{' => {
                parts.extend([part(parent, !object.kind, MEMBER), part(index, 0, KEY)]);
                open.push(index);
                continue;
            }
            _ => {
                let kind = match around {
                    Some(member) if member.detail == MEMBER => {
                        FxBuildHasher.hash_one(&text[parts[parent as usize + 1].range()]) as u32
                    }
                    _ => around.map_or(0, |array| array.kind).wrapping_add(1),
                };
                parts.push(part(parent, kind, VALUE));
                if matches!(byte, b'[' | b'{') {
                    open.push(index);
                    continue;
                }
                leaves.extend((!byte.is_ascii_lowercase()).then_some(index));
            }
        }
        // A value has ended, and with it its member.
        if let Some(member) = open.pop_if(|part| parts[*part as usize].detail == MEMBER) {
            parts[member as usize].end = at as u32;
        }
    }
    Outline::new(text, parts, leaves)
}

/// A random key.
pub(super) fn random_key(outline: &Outline, writer: &mut Writer) -> Option<usize> {
    outline.find(&mut writer.proposal.rng, |_, part| part.detail == KEY)
}

/// Edits of one text. Each leaves the writer with a valid text if it succeeds.
pub(super) struct JsonEdit<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub original: &'a Outline,
    /// A comma, and the whitespace that must follow it.
    pub comma: &'a [u8],
}

impl JsonEdit<'_, '_> {
    /// Changes about `spare` bytes. If `only_copies`, those come from `donor`.
    pub fn any(&mut self, donor: &Outline, only_copies: bool, spare: usize) -> Option<()> {
        match self.writer.proposal.rng.below(32) {
            choice if only_copies || choice < 6 => self.copy(donor),
            6..17 => self.rewrite(spare),
            17..24 => self.insert(spare),
            24..29 => self.delete(),
            29 | 30 => self.reorder(),
            _ => self.respell(),
        }
    }

    /// Puts `pieces` in the place of `range`.
    pub fn splice(&mut self, range: Range<usize>, pieces: &[&[u8]]) -> Option<()> {
        let (text, writer) = (&self.original.text, &mut *self.writer);
        let is_valid = writer.seek(&text[..range.start])
            && pieces.iter().all(|piece| writer.push(piece))
            && writer.end_with(&text[range.end..]);
        is_valid.then_some(())
    }

    fn find(&mut self, test: impl Fn(Part) -> bool) -> Option<(usize, Part)> {
        let index = self.original.find(&mut self.writer.proposal.rng, |_, part| test(part))?;
        Some((index, self.original.parts[index]))
    }

    /// Whether a part is a member or an item.
    fn is_child(outline: &Outline, part: Part) -> bool {
        part.start > 0 && outline.parts[part.parent as usize].detail == VALUE
    }

    /// Puts a part of `donor` in the place of one of its kind, or next to one.
    fn copy(&mut self, donor: &Outline) -> Option<()> {
        let source = donor.find(&mut self.writer.proposal.rng, |_, part| part.detail != KEY)?;
        let (new, text) = (donor.parts[source], donor.text_of(source));
        let (_, old) = self.find(|part| part.kind == new.kind && part.detail == new.detail)?;
        let (range, comma) = (old.range(), self.comma);
        match self.writer.proposal.rng.below(4) {
            0 if Self::is_child(self.original, old) => {
                self.splice(range.start..range.start, &[text, comma])
            }
            1 if Self::is_child(self.original, old) => {
                self.splice(range.end..range.end, &[comma, text])
            }
            _ if self.original.text[range.clone()] == *text => None,
            _ => self.splice(range, &[text]),
        }
    }

    fn rewrite(&mut self, spare: usize) -> Option<()> {
        let range = self.find(|part| part.detail == VALUE)?.1.range();
        self.writer.seek(&self.original.text[..range.start]).then_some(())?;
        self.write_child(spare)?;
        let is_new = self.writer.text[range.start..] != self.original.text[range.clone()];
        (is_new && self.writer.end_with(&self.original.text[range.end..])).then_some(())
    }

    /// Writes one value, or one member if a key comes next.
    fn write_child(&mut self, spare: usize) -> Option<()> {
        let (level, writer) = (self.writer.cut_point().level, &mut *self.writer);
        writer.proposal.aim(writer.text.len() + spare);
        let has_ended = |writer: &mut Writer| {
            writer.text.last().is_some_and(|last| !b":, \t\n\r".contains(last))
                && writer.cut_point().level <= level
        };
        (writer.grow(has_ended) && writer.cut_point().level == level).then_some(())
    }

    /// Adds a member or an item. If the next one is then refused, the new one takes its place.
    fn insert(&mut self, spare: usize) -> Option<()> {
        let (original, text) = (self.original, &self.original.text);
        let (index, container) =
            self.find(|part| matches!(text[part.start as usize], b'[' | b'{'))?;
        let before = self.writer.proposal.rng.below(original.children(index).count() + 1);
        let mut later = original.children(index).skip(before).map(|child| original.parts[child]);
        let Some(next) = later.next() else {
            let end = container.end as usize - 1;
            let comma = if before > 0 { self.comma } else { b"" };
            (self.writer.seek(&text[..end]) && self.writer.push(comma)).then_some(())?;
            self.write_child(spare)?;
            return self.writer.end_with(&text[end..]).then_some(());
        };
        self.writer.seek(&text[..next.start as usize]).then_some(())?;
        self.write_child(spare)?;
        let (length, writer) = (self.writer.text.len(), &mut *self.writer);
        if writer.push(self.comma) && writer.end_with(&text[next.start as usize..]) {
            return Some(());
        }
        writer.text.truncate(length);
        writer.end_with(&text[next.end as usize..]).then_some(())
    }

    /// A member or an item, and the one after it.
    fn neighbours(&mut self) -> Option<(usize, Part, Option<Part>)> {
        let original = self.original;
        let (index, part) = self.find(|part| Self::is_child(original, part))?;
        let next = original.siblings_from(index, part.parent as usize).nth(1);
        Some((index, part, next.map(|next| original.parts[next])))
    }

    fn delete(&mut self) -> Option<()> {
        let (index, part, next) = self.neighbours()?;
        let siblings = self.original.children(part.parent as usize);
        let previous = siblings.take_while(|&sibling| sibling < index).last();
        let (start, end) = match (previous, next) {
            (_, Some(next)) => (part.start, next.start),
            (Some(previous), None) => (self.original.parts[previous].end, part.end),
            (None, None) => (part.start, part.end),
        };
        self.splice(start as usize..end as usize, &[])
    }

    fn reorder(&mut self) -> Option<()> {
        let (_, first, second) = self.neighbours()?;
        let (first, second, text) = (first.range(), second?.range(), &self.original.text);
        let pieces = [second.clone(), first.end..second.start, first.clone()].map(|it| &text[it]);
        self.splice(first.start..second.end, &pieces)
    }

    /// Adds whitespace next to a part, or writes one character of a string as an escape.
    fn respell(&mut self) -> Option<()> {
        let (range, text) = (self.find(|_| true)?.1.range(), &self.original.text);
        let rng = &mut self.writer.proposal.rng;
        let at = range.start + rng.below(range.len());
        if text[range.start] == b'"' && text[at].is_ascii_alphanumeric() && rng.one_in(2) {
            return self.splice(at..at + 1, &[format!("\\u{:04x}", text[at]).as_bytes()]);
        }
        let (at, space) =
            (rng.one_of([range.start, range.end]), rng.one_of([" ", "\t", "\n", "\r\n  "]));
        self.splice(at..at, &[space.as_bytes()])
    }
}
