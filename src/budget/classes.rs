//! An automaton over the equivalence classes of the states inside a text, built as tokens need it.
//!
//! A step of the recogniser and a look at its class take hundreds of nanoseconds, and a look-up here
//! takes one. A transition is learnt by reading its text again from the matcher's state, since a
//! recogniser keeps only the states of one path.

use hashbrown::HashMap;

use crate::automata::regular::{Fed, Partial, is_plain};
use crate::engine::completion::ClassKind;
use crate::engine::recognizer::{AnyRecognizer, Checkpoint};
use crate::engine::token_groups::byte_kind;
use crate::support::work;

/// Class 0 is that of the matcher's state.
pub(super) type ClassId = u16;

const UNSEEN: ClassId = ClassId::MAX;
/// The target of a byte that is not allowed.
pub(super) const REFUSED: ClassId = ClassId::MAX - 1;
/// The target of a byte whose effect the classes do not tell.
pub(super) const OUTSIDE: ClassId = ClassId::MAX - 2;
const MOST_CLASSES: usize = 4096;
/// The work of learning a transition, besides that of its text and its class.
const LEARNING_WORK: usize = 4;

pub(super) struct Automaton {
    start: Checkpoint,
    ids: HashMap<Box<[u32]>, ClassId>,
    next: Vec<[ClassId; 256]>,
    class_kinds: Vec<ClassKind>,
    words: Vec<u32>,
}

impl Automaton {
    pub fn new(start: Checkpoint, class: &[u32], class_kind: ClassKind) -> Self {
        Automaton {
            start,
            ids: HashMap::from_iter([(class.into(), 0)]),
            next: vec![[UNSEEN; 256]],
            class_kinds: vec![class_kind],
            words: Vec::new(),
        }
    }

    pub fn state_after(
        &self,
        recognizer: &mut dyn AnyRecognizer,
        text: &[u8],
    ) -> Option<Checkpoint> {
        text.iter().try_fold(self.start, |at, &byte| recognizer.step(at, byte))
    }

    /// Where `byte` leads from the class `from`, to which `text` has led.
    #[inline]
    pub fn step(
        &mut self,
        recognizer: &mut dyn AnyRecognizer,
        from: ClassId,
        text: &[u8],
        byte: u8,
    ) -> ClassId {
        match self.next[usize::from(from)][usize::from(byte)] {
            UNSEEN => self.learn(recognizer, from.into(), text, byte),
            next => next,
        }
    }

    /// The class after `text`, if it stays in the run.
    #[inline]
    pub fn read(&mut self, recognizer: &mut dyn AnyRecognizer, text: &[u8]) -> Option<ClassId> {
        (0..text.len()).try_fold(0, |class, at| {
            Some(self.step(recognizer, class, &text[..at], text[at])).filter(|&next| next < OUTSIDE)
        })
    }

    /// The [`byte_kind`] of each plain character that leads from `class` to another one. `text` has led
    /// to that class.
    pub fn leaving_kinds(
        &mut self,
        recognizer: &mut dyn AnyRecognizer,
        class: ClassId,
        text: &[u8],
    ) -> u64 {
        let mut kinds = 0;
        let mut pending = vec![(class, Partial::NONE, text.to_vec())];
        let mut seen = Vec::new();
        while let Some((from, partial, text)) = pending.pop() {
            for byte in (0..=u8::MAX).filter(|&byte| is_plain(byte)) {
                let fed = partial.feed_utf8(byte);
                if fed == Fed::Invalid || kinds & byte_kind(byte) != 0 {
                    continue;
                }
                match (self.step(recognizer, from, &text, byte), fed) {
                    (REFUSED, _) => {}
                    (next, Fed::Pending(partial)) if next != OUTSIDE => {
                        if !seen.contains(&(next, partial.shape())) {
                            seen.push((next, partial.shape()));
                            pending.push((next, partial, [&text[..], &[byte]].concat()));
                        }
                    }
                    (next, _) if next == class => {}
                    _ => kinds |= byte_kind(byte),
                }
            }
        }
        kinds
    }

    #[cold]
    fn learn(
        &mut self,
        recognizer: &mut dyn AnyRecognizer,
        from: usize,
        text: &[u8],
        byte: u8,
    ) -> ClassId {
        if work::spend(LEARNING_WORK + text.len() + self.words.len() / 8).is_err() {
            return OUTSIDE;
        }
        let is_coarse = self.class_kinds[from] == ClassKind::Coarse;
        let after = self.state_after(recognizer, text).and_then(|at| recognizer.step(at, byte));
        // A step that passes a limit says nothing of the tokens that take it.
        if work::take_failure().is_err() {
            self.next[from][usize::from(byte)] = OUTSIDE;
            return OUTSIDE;
        }
        self.words.clear();
        let next = match after.map(|at| recognizer.classify(at, &mut self.words)) {
            None if is_coarse => return OUTSIDE,
            None => REFUSED,
            Some(class_kind @ ClassKind::Coarse) => self.id(class_kind),
            Some(class_kind @ ClassKind::Exact) if !is_coarse => self.id(class_kind),
            Some(_) => OUTSIDE,
        };
        self.next[from][usize::from(byte)] = next;
        next
    }

    /// The id of the class in `words`.
    fn id(&mut self, class_kind: ClassKind) -> ClassId {
        match self.ids.get(self.words.as_slice()) {
            Some(&id) => id,
            None if self.next.len() == MOST_CLASSES => OUTSIDE,
            None => {
                let id = self.next.len() as ClassId;
                self.next.push([UNSEEN; 256]);
                self.class_kinds.push(class_kind);
                self.ids.insert(self.words.as_slice().into(), id);
                id
            }
        }
    }
}
