//! The named keys of a JSON text.

use super::JsonMachine;
use super::spelling::{Cursor, Expect};
use crate::engine::named_keys::{KeyNamer, NamedKeys};

impl KeyNamer for JsonMachine {
    fn named_keys(&mut self, at: Cursor) -> Option<NamedKeys> {
        (at.expect == Expect::KeyChar).then_some(())?;
        self.reader().values(&at).named_keys(b'"')
    }
}
