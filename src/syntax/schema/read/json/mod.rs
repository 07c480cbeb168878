//! A JSON text as a compact tree that borrows from it and keeps key order and numbers' spellings.

mod value;

use std::cell::OnceCell;
use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use jiter::{Jiter, JiterError, Peek};
use rustc_hash::FxHashMap;

use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::{json_text, work};
pub(super) use value::{Value, ValueId};

/// Objects with more keys than this are searched through a hash table.
const SCANNED_KEYS: usize = 32;
/// The text and its decoded strings share one range of `u32` offsets.
const LONGEST_TEXT: usize = (u32::MAX / 2) as usize;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy, Default)]
struct OffsetRange {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    kind: Kind,
    key: OffsetRange,
    /// The text of a number or string, or the entries of a container.
    content: OffsetRange,
}

pub(super) struct Document<'t> {
    text: &'t str,
    /// The strings that had escapes. Their offsets start at the length of `text`.
    decoded: String,
    /// A container's children lie side by side, and the outermost value is last.
    entries: Vec<Entry>,
    root: u32,
    /// For each large object, by its first entry: the positions of its keys.
    key_tables: FxHashMap<u32, HashTable<u32>>,
    hasher: RandomState,
    parents: OnceCell<Vec<u32>>,
    /// Empty for the schema itself.
    uri: &'t str,
    number: u32,
    repeated_key: Option<OffsetRange>,
}

impl<'t> Document<'t> {
    /// `number` tells this document's values from those of the others.
    pub fn parse(text: &'t str, uri: &'t str, number: u32, limits: &Limits) -> Result<Self> {
        let most = limits.grammar_bytes.min(LONGEST_TEXT);
        if text.len() > most {
            return Err(Error::past_limit("grammar_bytes", most, "the schema is too long"));
        }
        let mut document = Document {
            text: json_text::without_bom(text),
            decoded: String::new(),
            entries: Vec::with_capacity((text.len() / 16).min(1 << 16) + 4),
            root: 0,
            key_tables: FxHashMap::default(),
            hasher: RandomState::new(),
            parents: OnceCell::new(),
            uri,
            number,
            repeated_key: None,
        };
        document.fill(limits)?;
        document.root = document.entries.len() as u32 - 1;
        Ok(document)
    }

    fn fill(&mut self, limits: &Limits) -> Result<()> {
        let (text, uri) = (self.text, self.uri);
        let fault = |error| syntax_error(text, uri, error);
        let mut json = Jiter::new(text.as_bytes());
        // Each open container, followed by the children that it has so far.
        let mut pending: Vec<Entry> = Vec::with_capacity(48);
        let mut open: Vec<usize> = Vec::with_capacity(16);
        let mut key = OffsetRange::default();
        loop {
            work::spend(2)?;
            let peek = json.peek().map_err(fault)?;
            let start = json.current_index();
            let (kind, content) = self.start_value(&mut json, peek).map_err(fault)?;
            pending.push(Entry { kind, key, content });
            let mut is_first = matches!(kind, Kind::Array | Kind::Object);
            if is_first {
                if open.len() >= limits.nesting {
                    let subject = "the schema is nested too deeply";
                    let error = Error::past_limit("nesting", limits.nesting, subject);
                    return Err(error.at(Place::in_text(text, start)));
                }
                open.push(pending.len() - 1);
            }
            key = loop {
                let Some(&container) = open.last() else {
                    self.entries.append(&mut pending);
                    return json.finish().map_err(fault);
                };
                let kind = pending[container].kind;
                if let Some(key) = self.next_child(&mut json, kind, is_first).map_err(fault)? {
                    break key;
                }
                pending[container].content = self.close(kind, &pending[container + 1..]);
                pending.truncate(container + 1);
                open.pop();
                is_first = false;
            };
        }
    }

    #[inline]
    fn start_value(
        &mut self,
        json: &mut Jiter,
        peek: Peek,
    ) -> Result<(Kind, OffsetRange), JiterError> {
        let kind = match peek {
            Peek::String => return Ok((Kind::String, self.span_of(json.known_str()?))),
            Peek::Object => Kind::Object,
            Peek::Array => Kind::Array,
            Peek::Null => json.known_null().map(|()| Kind::Null)?,
            Peek::True => json.known_bool(peek).map(|_| Kind::True)?,
            Peek::False => json.known_bool(peek).map(|_| Kind::False)?,
            _ => {
                let start = json.current_index() as u32;
                let len = json.known_number_bytes(peek)?.len() as u32;
                return Ok((Kind::Number, OffsetRange { start, len }));
            }
        };
        Ok((kind, OffsetRange::default()))
    }

    /// Moves to a container's next child and gives its key, or passes the closing bracket.
    #[inline]
    fn next_child(
        &mut self,
        json: &mut Jiter,
        container: Kind,
        is_first: bool,
    ) -> Result<Option<OffsetRange>, JiterError> {
        Ok(match (container, is_first) {
            (Kind::Object, true) => json.known_object()?.map(|key| self.span_of(key)),
            (Kind::Object, false) => json.next_key()?.map(|key| self.span_of(key)),
            (_, true) => json.known_array()?.map(|_| OffsetRange::default()),
            (_, false) => json.array_step()?.map(|_| OffsetRange::default()),
        })
    }

    #[inline]
    fn span_of(&mut self, string: &str) -> OffsetRange {
        let mut start = string.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if start >= self.text.len() {
            start = self.text.len() + self.decoded.len();
            self.decoded.push_str(string);
        }
        OffsetRange { start: start as u32, len: string.len() as u32 }
    }

    /// Stores a container's children. As in most parsers, a repeated key keeps its first position
    /// and its last value.
    fn close(&mut self, container: Kind, children: &[Entry]) -> OffsetRange {
        let start = self.entries.len();
        if container == Kind::Array || children.len() < 2 {
            self.entries.extend_from_slice(children);
        } else if children.len() <= SCANNED_KEYS {
            let mut signatures = 0u64;
            for &child in children {
                let key = self.string(child.key);
                let last = key.bytes().next_back().unwrap_or(0);
                let signature = 1 << ((key.len() * 7 + usize::from(last)) % 64);
                let earlier = (signatures & signature != 0)
                    .then(|| (start..self.entries.len()).find(|&at| self.has_key(at, key)));
                signatures |= signature;
                self.store(child, earlier.flatten());
            }
        } else {
            let mut table = HashTable::with_capacity(children.len());
            for &child in children {
                let key = self.string(child.key);
                let hash = self.hasher.hash_one(key);
                let earlier = table.find(hash, |&at| self.has_key(at as usize, key)).copied();
                if earlier.is_none() {
                    table.insert_unique(hash, self.entries.len() as u32, |&at| {
                        self.hasher.hash_one(self.string(self.entries[at as usize].key))
                    });
                }
                self.store(child, earlier.map(|at| at as usize));
            }
            self.key_tables.insert(start as u32, table);
        }
        OffsetRange { start: start as u32, len: (self.entries.len() - start) as u32 }
    }

    #[inline]
    fn store(&mut self, child: Entry, same_key: Option<usize>) {
        match same_key {
            None => self.entries.push(child),
            Some(at) => {
                self.entries[at] = child;
                self.repeated_key.get_or_insert(child.key);
            }
        }
    }

    #[inline]
    fn string(&self, span: OffsetRange) -> &str {
        let (start, len) = (span.start as usize, span.len as usize);
        match start.checked_sub(self.text.len()) {
            None => &self.text[start..start + len],
            Some(start) => &self.decoded[start..start + len],
        }
    }

    #[inline]
    fn has_key(&self, at: usize, key: &str) -> bool {
        let span = self.entries[at].key;
        span.len as usize == key.len() && self.string(span) == key
    }

    pub fn root(&self) -> Value<'_> {
        Value { document: self, at: self.root }
    }

    /// Makes one of its values the root. Pointers still start at the outermost one.
    pub fn set_root(&mut self, (_, at): ValueId) {
        self.root = at;
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether any object has this key.
    pub fn mentions(&self, key: &str) -> bool {
        (0..self.entries.len()).any(|at| self.has_key(at, key))
    }

    /// The value that replaced another of the same key, for the first such key.
    pub fn repeated_key(&self) -> Option<Value<'_>> {
        let start = self.repeated_key?.start;
        let at = self.entries.iter().position(|entry| entry.key.start == start)?;
        Some(Value { document: self, at: at as u32 })
    }

    fn parents(&self) -> &[u32] {
        self.parents.get_or_init(|| {
            let mut parents = vec![u32::MAX; self.entries.len()];
            for at in 0..self.entries.len() as u32 {
                for child in (Value { document: self, at }).children() {
                    parents[child.at as usize] = at;
                }
            }
            parents
        })
    }
}

#[cold]
fn syntax_error(text: &str, uri: &str, error: JiterError) -> Error {
    let subject = if uri.is_empty() { "the text" } else { uri };
    let (offset, cause) = json_text::reword(text, error.index, &error.error_type.to_string());
    Error::new(ErrorKind::Invalid, format!("{subject} is not JSON: {cause}"))
        .at(Place::in_text(text, offset))
}
