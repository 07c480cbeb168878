//! Finds the tokens of a mask after which no plan fits.
//!
//! Inside a text most of the vocabulary is allowed, but it leads to few classes of states. Those
//! tokens go through a small automaton over the classes, which is built as they need it.

use hashbrown::HashMap;

use super::plans::Planner;
use crate::mask::bits;
use crate::matcher::Progress;
use crate::recognizer::{Likeness, Recognizer};
use crate::vocab::TokenId;

type ClassId = u16;

const UNSEEN: ClassId = ClassId::MAX;
/// The target of a byte that leaves the run.
const OUTSIDE: ClassId = ClassId::MAX - 1;
const MOST_CLASSES: usize = 4096;

/// The tokens that stay in the run that was last looked at. The next step is often in the same class.
#[derive(Default)]
pub(super) struct Survey {
    class: Vec<u32>,
    staying: Vec<u32>,
    /// The most tokens in a plan after one of those.
    longest: usize,
}

impl Survey {
    /// Calls `visit` with each token of `mask` after which no plan of `room` tokens is found.
    pub fn each_too_long<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        planner: &mut Planner,
        room: usize,
        mask: &mut [u32],
        mut visit: impl FnMut(&mut [u32], TokenId),
    ) {
        let mut class = Vec::new();
        let is_run = !progress.drops_space_now()
            && progress.recognizer.classify(progress.state, &mut class) == Likeness::Run;
        let mut unsettled = mask.to_vec();
        if is_run {
            if class != self.class || self.staying.is_empty() || self.longest > room {
                *self = Survey { class, staying: vec![0; mask.len()], longest: 0 };
                let mut automaton = Automaton::new(&self.class);
                for token in bits::ones(&unsettled) {
                    let Some(length) = automaton.plan_length(progress, planner, token) else {
                        continue;
                    };
                    bits::set(&mut self.staying, token);
                    self.longest = self.longest.max(length);
                    if length > room {
                        visit(mask, token);
                    }
                }
            }
            unsettled.iter_mut().zip(&self.staying).for_each(|(word, staying)| *word &= !staying);
        }
        // Far-off budgets trust the bound blindly, so debug builds check it here.
        let bound = cfg!(debug_assertions).then(|| planner.bound(progress)).flatten();
        for token in bits::ones(&unsettled) {
            let length = planner.plan_after(progress, token).plan.map(|plan| plan.len());
            debug_assert!(length.zip(bound).is_none_or(|(length, bound)| length <= bound));
            if length.is_none_or(|length| length > room) {
                visit(mask, token);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Length {
    Unknown,
    /// The states of the class do not share a plan.
    Varies,
    Tokens(usize),
}

/// Class 0 is that of the matcher's state.
struct Automaton {
    ids: HashMap<Box<[u32]>, ClassId>,
    next: Vec<[ClassId; 256]>,
    lengths: Vec<Length>,
    words: Vec<u32>,
}

impl Automaton {
    fn new(class: &[u32]) -> Self {
        Automaton {
            ids: HashMap::from_iter([(class.into(), 0)]),
            next: vec![[UNSEEN; 256]],
            lengths: vec![Length::Unknown],
            words: Vec::new(),
        }
    }

    /// The length of the plan after `token`, if its class decides that. It is `usize::MAX` if there
    /// is no plan.
    #[inline]
    fn plan_length<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        planner: &mut Planner,
        token: TokenId,
    ) -> Option<usize> {
        let Progress { recognizer, vocabulary, state, .. } = progress;
        let (text, mut class) =
            (vocabulary.text(token).filter(|_| recognizer.reads_by_bytes(token))?, 0);
        for (index, &byte) in text.iter().enumerate() {
            let mut next = self.next[class][usize::from(byte)];
            if next == UNSEEN {
                next = self.class_after(recognizer, *state, &text[..=index]).unwrap_or(OUTSIDE);
                self.next[class][usize::from(byte)] = next;
            }
            class = usize::from(Some(next).filter(|&next| next != OUTSIDE)?);
        }
        if let Length::Unknown = self.lengths[class] {
            let outlook = planner.plan_after(progress, token);
            let length = outlook.plan.map_or(usize::MAX, |plan| plan.len());
            self.lengths[class] =
                if outlook.is_particular { Length::Varies } else { Length::Tokens(length) };
        }
        let Length::Tokens(length) = self.lengths[class] else { return None };
        Some(length)
    }

    #[cold]
    fn class_after<R: Recognizer>(
        &mut self,
        recognizer: &mut R,
        from: R::State,
        text: &[u8],
    ) -> Option<ClassId> {
        let at = text.iter().try_fold(from, |at, &byte| recognizer.step(at, byte))?;
        self.words.clear();
        if recognizer.classify(at, &mut self.words) != Likeness::Run {
            return None;
        }
        self.ids.get(self.words.as_slice()).copied().or_else(|| {
            let id = Some(self.next.len()).filter(|&id| id < MOST_CLASSES)? as ClassId;
            self.next.push([UNSEEN; 256]);
            self.lengths.push(Length::Unknown);
            self.ids.insert(self.words.as_slice().into(), id);
            Some(id)
        })
    }
}
