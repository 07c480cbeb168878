//! Reads the JSON of a tag, a list of tools or a tool format.

use std::collections::HashMap;
use std::fmt::Write;

use jiter::{Jiter, JiterResult, Peek};

use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::reading::{self, without_bom};
use crate::stack::deeper;

/// `serde_json`'s fixed bound, which does not count the levels inside a schema.
const DEEPEST: usize = 128;

pub(super) fn invalid(pointer: &str, cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, cause).at(Place::Pointer(pointer.into()))
}

pub(super) fn parse<'t, T: serde::Deserialize<'t>>(text: &'t str, limits: &Limits) -> Result<T> {
    limits.check_grammar_bytes(text.len())?;
    let text = without_bom(text);
    let parsed = stacker::maybe_grow(1 << 20, 4 << 20, || serde_json::from_str(text));
    parsed.map_err(|error| {
        let (offset, cause) = reading::locate(text, &error);
        let error = match &*cause {
            "recursion limit exceeded" => Error::new(
                ErrorKind::Limit,
                format!("the JSON has more than {DEEPEST} levels outside its schemas"),
            ),
            _ => Error::new(ErrorKind::Invalid, cause),
        };
        error.at(Place::in_text(text, offset))
    })
}

fn fault(text: &str, offset: usize, cause: &str) -> Error {
    let (offset, cause) = reading::reword(text, offset, cause);
    Error::new(ErrorKind::Invalid, cause).at(Place::in_text(text, offset))
}

fn too_deep(most: usize) -> Error {
    Error::past_limit("nesting", most, "the JSON is nested too deeply")
}

/// The schemas in a JSON text, by their pointers. They stay text, so that their numbers stay exact.
pub(super) struct Schemas<'t>(HashMap<String, &'t str>);

impl<'t> Schemas<'t> {
    /// Finds the outermost values of these `keys`.
    pub fn find(text: &'t str, keys: &[&str], limits: &Limits) -> Result<Self> {
        let text = without_bom(text);
        let mut search = Search {
            text,
            keys,
            json: Jiter::new(text.as_bytes()),
            pointer: String::new(),
            found: HashMap::new(),
            is_too_deep: false,
        };
        let searched = search.value(limits.nesting.saturating_add(DEEPEST), true);
        match searched {
            _ if search.is_too_deep => Err(too_deep(limits.nesting)),
            Ok(()) => Ok(Schemas(search.found)),
            Err(error) => Err(fault(text, error.index, &error.error_type.to_string())),
        }
    }

    /// The schema at `pointer`, unless it is missing or null.
    pub fn get(&self, pointer: &str) -> Option<&'t str> {
        self.0.get(pointer).copied().filter(|&text| text != "null")
    }
}

struct Search<'t, 'k> {
    text: &'t str,
    keys: &'k [&'k str],
    json: Jiter<'t>,
    pointer: String,
    found: HashMap<String, &'t str>,
    is_too_deep: bool,
}

impl Search<'_, '_> {
    fn value(&mut self, levels: usize, is_searched: bool) -> JiterResult<()> {
        match self.json.peek()? {
            Peek::Array | Peek::Object if levels == 0 => {
                self.is_too_deep = true;
                self.json.finish()
            }
            Peek::Array => deeper(|| self.items(levels - 1, is_searched)),
            Peek::Object => deeper(|| self.members(levels - 1, is_searched)),
            scalar => self.json.known_skip(scalar),
        }
    }

    fn items(&mut self, levels: usize, is_searched: bool) -> JiterResult<()> {
        let (length, mut next, mut index) = (self.pointer.len(), self.json.known_array()?, 0);
        while next.is_some() {
            if is_searched {
                _ = write!(self.pointer, "/{index}");
            }
            self.value(levels, is_searched)?;
            self.pointer.truncate(length);
            (next, index) = (self.json.array_step()?, index + 1);
        }
        Ok(())
    }

    fn members(&mut self, levels: usize, is_searched: bool) -> JiterResult<()> {
        /// No field on the way to a schema has a longer name.
        const LONGEST_FIELD: usize = 16;
        let (length, mut next) = (self.pointer.len(), self.json.known_object()?);
        while let Some(key) = next {
            let is_searched = is_searched && key.len() <= LONGEST_FIELD && !key.contains('/');
            let is_schema = is_searched && self.keys.contains(&key);
            self.pointer.extend(["/", key].into_iter().filter(|_| is_searched));
            let start = self.json.current_index();
            self.value(levels, is_searched && !is_schema)?;
            if is_schema {
                let schema = self.text[start..self.json.current_index()].trim_start();
                self.found.insert(self.pointer.clone(), schema);
            }
            self.pointer.truncate(length);
            next = self.json.next_key()?;
        }
        Ok(())
    }
}
