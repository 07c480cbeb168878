//! Control over the tables that all grammars on one vocabulary share.

use crate::automata::regular::Encoding;
use crate::engine::masks::TextMasks;
use crate::vocab::Vocabulary;

impl Vocabulary {
    /// Builds the tables that depend on the vocabulary alone, which the first request would
    /// otherwise wait for. A server calls this once, at its start.
    pub fn prepare(&self) {
        crate::engine::json::prepare(self);
        crate::engine::cfg::prepare(self);
        crate::engine::bans::prepare(self);
        self.table(crate::engine::token_groups::TokenGroups::new);
        for encoding in [Encoding::JsonString, Encoding::Utf8] {
            TextMasks::of(self).prepare(self, encoding);
        }
    }

    /// Bounds the stored masks of patterns, formats and regexes, which all grammars on this
    /// vocabulary share. Those that do not fit are evicted now. Default: 32 MiB.
    pub fn limit_shared_masks(&self, bytes: usize) {
        TextMasks::of(self).set_capacity(bytes);
    }

    /// The memory that those masks take now.
    pub fn shared_mask_bytes(&self) -> usize {
        TextMasks::of(self).bytes()
    }

    /// Forgets the masks of the patterns and formats that earlier grammars had. Masks stay the
    /// same. It is for the benchmarks' cold starts, and no part of the public API.
    #[doc(hidden)]
    pub fn clear_shared_masks(&self) {
        TextMasks::of(self).clear();
    }
}
