//! What a recogniser tells a drafter: the keys that its schema names, and their order.

use super::recognizer::{Checkpoint, Checkpoints, Recognizer};
use super::regex::RegexRecognizer;
use crate::support::ByteSet;

/// Knows which of a schema's keys a text is in. A mask cannot tell: an open object allows any byte
/// in a key, and a closed one allows its keys in no order.
pub(crate) trait KeyNamer: Recognizer {
    /// `None` unless `at` is in a key that can still become one that the schema names.
    fn named_keys(&mut self, at: Self::State) -> Option<NamedKeys>;
}

/// The ways for a key to go on as a named one. A key that is whole goes on with what closes it.
#[derive(Clone, Copy)]
pub(crate) struct NamedKeys {
    pub bytes: ByteSet,
    /// The byte of the key that is declared first.
    pub first: u8,
}

impl<R: KeyNamer> KeyNamer for Checkpoints<R> {
    fn named_keys(&mut self, at: Checkpoint) -> Option<NamedKeys> {
        self.ask(at, R::named_keys)
    }
}

impl KeyNamer for RegexRecognizer {
    fn named_keys(&mut self, _: Self::State) -> Option<NamedKeys> {
        None
    }
}
