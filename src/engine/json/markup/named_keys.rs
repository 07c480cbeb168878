//! The named keys of a style's text.

use super::MarkupMachine;
use super::notation::{KEY_CLOSE, TextKind};
use super::reader::MarkupCursor;
use crate::engine::named_keys::{KeyNamer, NamedKeys};

impl KeyNamer for MarkupMachine {
    fn named_keys(&mut self, at: MarkupCursor) -> Option<NamedKeys> {
        let mut reader = self.reader();
        let close = match reader.span(&at)? {
            TextKind::Raw => return None,
            TextKind::Quoted => b'"',
            // A control token has no byte, so the guess is one that no key can hold.
            TextKind::Key => {
                let unit = reader.notation.units(KEY_CLOSE).first();
                unit.and_then(|&unit| u8::try_from(unit).ok()).unwrap_or(u8::MAX)
            }
        };
        let json = reader.in_span(&at)?;
        reader.json.values(&json).named_keys(close)
    }
}
