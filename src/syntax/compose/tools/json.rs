//! JSON that is read one level at a time, so that a schema stays text and its numbers stay exact.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::limits::Limits;
use crate::syntax::compose::input::{invalid, parse};

/// A well-formed value, and the pointer to it.
#[derive(Clone)]
pub(super) struct Json<'a> {
    pub text: &'a str,
    pub at: String,
}

/// The members of an object that have not been taken yet.
pub(super) struct Fields<'a> {
    pub at: String,
    pub rest: Vec<(String, Json<'a>)>,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, limits: &Limits) -> Result<Self> {
        Ok(Json { text: parse::<&RawValue>(text, limits)?.get(), at: String::new() })
    }

    /// The value as a `T`, which an error calls `expected`.
    pub fn read<T: Deserialize<'a>>(&self, expected: &str) -> Result<T> {
        serde_json::from_str(self.text)
            .map_err(|_| invalid(&self.at, format!("expected {expected}")))
    }

    pub fn string(&self) -> Result<String> {
        self.read("a string")
    }

    pub fn items(&self) -> Result<Vec<Json<'a>>> {
        let items = self.read::<Vec<&RawValue>>("a list")?.into_iter().enumerate();
        Ok(items.map(|(index, item)| self.child(&index.to_string(), item)).collect())
    }

    /// A null member counts as absent, since that is how the SDKs write a field that is not set.
    pub fn fields(&self) -> Result<Fields<'a>> {
        let members = self.read::<BTreeMap<String, &RawValue>>("an object")?.into_iter();
        let rest = members.filter(|(_, value)| value.get() != "null").map(|(key, value)| {
            let child = self.child(&key.replace('~', "~0").replace('/', "~1"), value);
            (key, child)
        });
        Ok(Fields { at: self.at.clone(), rest: rest.collect() })
    }

    fn child(&self, step: &str, value: &'a RawValue) -> Json<'a> {
        Json { text: value.get(), at: [&self.at, "/", step].concat() }
    }
}

impl<'a> Fields<'a> {
    /// Removes a member, in whichever [case](is_key) its key is written.
    pub fn take(&mut self, name: &str) -> Option<Json<'a>> {
        let index = self.rest.iter().position(|(key, _)| is_key(key, name))?;
        Some(self.rest.remove(index).1)
    }

    pub fn take_string(&mut self, name: &str) -> Result<Option<String>> {
        self.take(name).map(|value| value.string()).transpose()
    }

    pub fn require(&mut self, name: &str) -> Result<Json<'a>> {
        self.take(name).ok_or_else(|| invalid(&self.at, format!("`{name}` is missing")))
    }
}

/// Whether `key` is `name` in snake case or camel case. The SDKs write one and the wire the other.
pub(super) fn is_key(key: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    letters(key).eq(letters(name))
}
