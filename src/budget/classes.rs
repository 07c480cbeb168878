//! An automaton over the equivalence classes of the states inside a text, built as tokens need it.
//!
//! A step of the recogniser and a look at its class take hundreds of nanoseconds, and a look-up here
//! takes one. A recogniser keeps only the states of one path, so a transition is learnt by reading its
//! text again from where it leaves the last one.

use hashbrown::HashMap;

use crate::engine::completion::ClassKind;
use crate::engine::recognizer::{AnyRecognizer, Checkpoint};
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
    /// The bytes that the recogniser has read from there, each with the state after it.
    path: Vec<(u8, Checkpoint)>,
    ids: HashMap<Box<[u32]>, ClassId>,
    next: Vec<[ClassId; 256]>,
    class_kinds: Vec<ClassKind>,
    words: Vec<u32>,
}

impl Automaton {
    pub fn new(start: Checkpoint, class: &[u32], class_kind: ClassKind) -> Self {
        Automaton {
            start,
            path: Vec::new(),
            ids: HashMap::from_iter([(class.into(), 0)]),
            next: vec![[UNSEEN; 256]],
            class_kinds: vec![class_kind],
            words: Vec::new(),
        }
    }

    pub fn state_after(
        &mut self,
        recognizer: &mut dyn AnyRecognizer,
        text: &[u8],
    ) -> Option<Checkpoint> {
        let shared = self.path.iter().zip(text).take_while(|(step, byte)| step.0 == **byte).count();
        self.path.truncate(shared);
        let mut at = self.path.last().map_or(self.start, |step| step.1);
        for &byte in &text[shared..] {
            at = recognizer.step(at, byte)?;
            self.path.push((byte, at));
        }
        Some(at)
    }

    /// Call it when something else has stepped the recogniser.
    pub fn forget_path(&mut self) {
        self.path.clear();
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

    /// Whether [`step`](Self::step) gives the same for every text that leads to `from`.
    pub fn knows(&self, from: ClassId, byte: u8) -> bool {
        self.next[usize::from(from)][usize::from(byte)] != UNSEEN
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
            self.forget_path();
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
