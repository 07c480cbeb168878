//! Finishes a JSON text from a cursor.

use super::spelling::{Cursor, Expect, JsonReader};
use super::values::{Endings, Stage};
use crate::engine::completion::{ClassKind, Completion};

/// The ASCII bytes that can go on with a half-written escape. Those that finish it soonest come
/// first.
const CHARACTER_BYTES: &[u8] = b"n\"\\/trbfu0123456789acde";

impl JsonReader<'_> {
    pub fn complete(&mut self, endings: &Endings, at: &Cursor, out: &mut Completion) -> Option<()> {
        let mut at = self.after_word(at);
        while !at.partial.is_none() {
            let mut bytes = (0x80..=0xbf).chain(CHARACTER_BYTES.iter().copied());
            let byte;
            (byte, at) = bytes.find_map(|byte| Some((byte, self.step(&at, byte)?)))?;
            out.text.push(byte);
        }
        for &byte in self.layout.rest_of_gap(&at) {
            at = self.step(&at, byte)?;
            out.text.push(byte);
        }
        let stage = match at.expect {
            Expect::ItemOrClose | Expect::KeyOrClose => Stage::Opened,
            Expect::Key => Stage::BeforeKey,
            Expect::KeyChar => Stage::InKey,
            Expect::Colon => Stage::BeforeColon,
            Expect::Value | Expect::Word | Expect::StringChar | Expect::CommaOrClose => {
                Stage::Value
            }
        };
        self.values(&at).complete(endings, stage, out)
    }

    pub fn classify(&mut self, at: &Cursor, words: &mut Vec<u32>) -> ClassKind {
        let at = self.after_word(at);
        let gap = self.layout.rest_of_gap(&at).len() as u32;
        words.push(at.expect as u32 | gap << 8);
        match self.values(&at).classify(at.partial, words) {
            None => ClassKind::Unknown,
            Some(()) if at.in_string() => ClassKind::Exact,
            Some(()) => ClassKind::SameCompletion,
        }
    }

    /// Ends the number or keyword under way if it can end here, so that all numbers at one place
    /// share a completion.
    pub(super) fn after_word(&mut self, at: &Cursor) -> Cursor {
        let mut values = self.values(at);
        if at.expect != Expect::Word || values.end_word().is_none() {
            return *at;
        }
        Cursor { position: values.suspend(), expect: Expect::CommaOrClose, ..*at }
    }
}
