//! YAML files, which the library is given as JSON.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::Value;
use serde_saphyr::{Options, Spanned};

/// YAML 1.2, in which `no` and `on` are strings.
fn options() -> Options {
    serde_saphyr::options! { strict_booleans: true, reject_unsupported_tags: true }
}

pub fn to_json(yaml: &str) -> Result<String> {
    let value: Value = serde_saphyr::from_str_with_options(yaml, options())
        .map_err(|error| anyhow!("{}", error.without_snippet()))?;
    Ok(value.to_string())
}

/// The offset in bytes of the value that these keys and indexes lead to.
pub fn offset(yaml: &str, path: &[String]) -> Option<usize> {
    let find = |reader: serde_saphyr::Deserializer| Finder(path).deserialize(reader);
    serde_saphyr::with_deserializer_from_str_with_options(yaml, options(), find).ok()?
}

/// Follows a path, and skips all else.
#[derive(Clone, Copy)]
struct Finder<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Finder<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Option<usize>, D::Error> {
        if !self.0.is_empty() {
            return reader.deserialize_any(self);
        }
        let span = Spanned::<IgnoredAny>::deserialize(reader)?.defined.span();
        Ok(span.byte_offset().map(|offset| offset as usize))
    }
}

impl<'de> Visitor<'de> for Finder<'_> {
    type Value = Option<usize>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a mapping or a sequence")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Option<usize>, A::Error> {
        let mut found = None;
        while let Some(key) = map.next_key::<String>()? {
            if key == self.0[0] {
                found = map.next_value_seed(Finder(&self.0[1..]))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Option<usize>, A::Error> {
        for _ in 0..self.0[0].parse().unwrap_or(0) {
            items.next_element::<IgnoredAny>()?;
        }
        let found = items.next_element_seed(Finder(&self.0[1..]))?.flatten();
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(found)
    }
}
