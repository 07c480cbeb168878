//! One value of a document: its parts, its place, and the errors about it.

use std::fmt::Write;
use std::hash::BuildHasher;

use super::{Document, Entry, Kind, OffsetRange, SCANNED_KEYS};
use crate::automata::number::Decimal;
use crate::error::{Error, ErrorKind, Place, Result};

/// Tells a value from all others in all documents.
pub(in crate::syntax::schema::read) type ValueId = (u32, u32);

#[derive(Clone, Copy)]
pub(in crate::syntax::schema::read) struct Value<'a> {
    pub document: &'a Document<'a>,
    pub(super) at: u32,
}

impl<'a> Value<'a> {
    pub fn id(self) -> ValueId {
        (self.document.number, self.at)
    }

    #[inline]
    fn entry(self) -> &'a Entry {
        &self.document.entries[self.at as usize]
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    /// Its key, if it is in an object.
    #[inline]
    pub fn key(self) -> &'a str {
        self.document.string(self.entry().key)
    }

    #[inline]
    fn text_if(self, kind: Kind) -> Option<&'a str> {
        (self.kind() == kind).then(|| self.document.string(self.entry().content))
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.text_if(Kind::String)
    }

    /// A number, as it is spelled.
    pub fn as_number(self) -> Option<&'a str> {
        self.text_if(Kind::Number)
    }

    pub fn as_bool(self) -> Option<bool> {
        matches!(self.kind(), Kind::True | Kind::False).then(|| self.kind() == Kind::True)
    }

    pub fn to_decimal(self) -> Result<Decimal> {
        let text = self.as_number().ok_or_else(|| self.expected("a number"))?;
        Decimal::parse(text).map_err(|error| error.at(self.place()))
    }

    /// The items of an array or the values of an object; nothing for a scalar.
    #[inline]
    pub fn children(self) -> impl ExactSizeIterator<Item = Value<'a>> + Clone + use<'a> {
        let is_container = matches!(self.kind(), Kind::Array | Kind::Object);
        let OffsetRange { start, len } =
            if is_container { self.entry().content } else { OffsetRange::default() };
        (start..start + len).map(move |at| Value { at, ..self })
    }

    #[inline]
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        let (document, OffsetRange { start, len }) = (self.document, self.entry().content);
        let found = if self.kind() != Kind::Object {
            None
        } else if len as usize <= SCANNED_KEYS {
            (start..start + len).find(|&at| document.has_key(at as usize, key))
        } else {
            let (table, hash) = (document.key_tables.get(&start)?, document.hasher.hash_one(key));
            table.find(hash, |&at| document.has_key(at as usize, key)).copied()
        };
        found.map(|at| Value { at, ..self })
    }

    /// The child that one decoded segment of a JSON pointer names.
    pub fn child(self, segment: &str) -> Option<Value<'a>> {
        if self.kind() != Kind::Array {
            return self.get(segment);
        }
        let OffsetRange { start, len } = self.entry().content;
        let index = referencing::parse_index(segment).filter(|&index| index < len as usize)?;
        Some(Value { at: start + index as u32, ..self })
    }

    /// What a JSON pointer without its first slash names within it.
    pub fn find(self, path: &str) -> Option<Value<'a>> {
        path.split('/').try_fold(self, |at, step| at.child(&referencing::unescape_segment(step)))
    }

    /// Itself, and then each container around it.
    pub fn ancestors(self) -> impl Iterator<Item = Value<'a>> {
        let parents = self.document.parents();
        std::iter::successors(Some(self), move |value| {
            let at = parents[value.at as usize];
            (at != u32::MAX).then_some(Value { at, ..self })
        })
    }

    /// Its JSON pointer, after `URI#` in a document other than the schema itself.
    pub fn pointer(self) -> String {
        let path: Vec<Value> = self.ancestors().collect();
        let mut pointer = self.document.uri.to_owned();
        if !pointer.is_empty() {
            pointer.push('#');
        }
        for pair in path.windows(2).rev() {
            let (child, parent) = (pair[0], pair[1]);
            pointer.push('/');
            if parent.kind() == Kind::Object {
                referencing::write_escaped_str(&mut pointer, child.key());
            } else {
                let _ = write!(pointer, "{}", child.at - parent.entry().content.start);
            }
        }
        pointer
    }

    pub fn place(self) -> Place {
        Place::Pointer(self.pointer())
    }

    /// A scalar as JSON, cut short if it is long.
    pub fn brief(self) -> Option<String> {
        const SHOWN: usize = 80;
        let shorten = |text: &str| match text.char_indices().nth(SHOWN) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        Some(match self.kind() {
            Kind::Null => "null".to_owned(),
            Kind::True | Kind::False => self.as_bool()?.to_string(),
            Kind::Number => shorten(self.as_number()?),
            Kind::String => serde_json::Value::from(shorten(self.as_str()?)).to_string(),
            Kind::Array | Kind::Object => return None,
        })
    }

    #[cold]
    pub fn invalid(self, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, cause).at(self.place())
    }

    #[cold]
    pub fn expected(self, what: &str) -> Error {
        let container = if self.kind() == Kind::Array { "an array" } else { "an object" };
        let found = self.brief().unwrap_or_else(|| container.to_owned());
        self.invalid(format!("expected {what}, found {found}"))
    }

    /// Its children, or an error that it is not `what`.
    #[inline]
    pub fn children_of(
        self,
        kind: Kind,
        what: &str,
    ) -> Result<impl ExactSizeIterator<Item = Value<'a>> + Clone + use<'a>> {
        if self.kind() == kind { Ok(self.children()) } else { Err(self.expected(what)) }
    }
}
