//! Control over the tables that all grammars on one vocabulary share.

use crate::mask::{Encoding, TextMasks};
use crate::vocab::Vocabulary;

impl Vocabulary {
    /// Builds the tables that depend on the vocabulary alone, which the first request would
    /// otherwise wait for. A server calls this once, at its start.
    pub fn prepare(&self) {
        crate::json::prepare(self);
        crate::cfg::prepare(self);
        for encoding in [Encoding::JsonString, Encoding::Utf8] {
            TextMasks::of(self).prepare(self, encoding);
        }
    }

    /// Forgets the masks of the patterns and formats that earlier grammars had. Masks stay the
    /// same; this is for measuring a cold start.
    pub fn clear_shared_masks(&self) {
        TextMasks::of(self).clear();
    }
}
