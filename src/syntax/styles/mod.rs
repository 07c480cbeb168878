//! The XML-like and Gemma styles, in which models write the arguments of a tool.

mod bare;
mod keys;
mod table;

use super::layout::SPACES;
use super::options::{GrammarOptions, Whitespace};
use super::schema::JsonSource;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::support::ByteSet;
pub(crate) use bare::BareValues;
pub(crate) use keys::{keys_after, not_in_keys};
pub(crate) use table::{Content, MARKUPS, Markup, NOT_STRING_BYTES};

impl Markup {
    /// A schema whose values are written in this style. The strings of `options` must leave out
    /// those that hold the style's stop.
    pub fn schema(&'static self, schema: &str, options: &GrammarOptions) -> Result<JsonSource> {
        let objects_only = options.objects_only || !self.is_braced;
        let bare_keys = Some(keys::bare_keys(self).clone());
        let options = &GrammarOptions { objects_only, bare_keys, ..options.clone() };
        let source = JsonSource::with_markup(schema, Some(self), options)?;
        // Between braces, these would be read as a gap or as the object's end.
        let is_misread = |key: &str| key.starts_with([' ', '\t', '\n', '\r', '}']);
        if self.is_braced
            && let Some(key) = source.current_shapes().find_key(is_misread)
        {
            let cause = format!("the {} style cannot write the key {key:?}", self.name);
            return Err(Error::new(ErrorKind::Unsupported, cause).at(Place::Pointer(String::new())));
        }
        Ok(source)
    }

    /// A superset of the bytes that its texts begin with.
    pub fn first_bytes(&self) -> ByteSet {
        let mut bytes = if self.is_braced { NOT_STRING_BYTES } else { SPACES };
        bytes.insert(if self.is_braced { self.stop } else { self.key_open }.as_bytes()[0]);
        bytes
    }
}

impl GrammarOptions {
    /// The longest run of whitespace between a style's elements. The other settings are about JSON's
    /// separators, and under them elements still go on their own lines.
    pub(crate) fn longest_gap(&self) -> u16 {
        if let Whitespace::UpTo(longest) = self.whitespace { longest } else { 1 }
    }
}
