//! Finds the tokens of a mask after which no plan fits.
//!
//! Inside a text most of the vocabulary is allowed, but it leads to few classes of states. Those
//! tokens go through a small automaton over the classes, which is built as they need it.

use hashbrown::HashMap;

use super::plans::Planner;
use crate::mask::bits;
use crate::matcher::Progress;
use crate::recognizer::{Likeness, Recognizer};
use crate::vocab::{TokenId, Vocabulary};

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
        // An allowed stop token ends the text, whatever its bytes are.
        progress.stops.clear_in(&mut unsettled);
        if is_run {
            if class != self.class || self.staying.is_empty() || self.longest > room {
                *self = Survey { class, staying: vec![0; mask.len()], longest: 0 };
                if progress.recognizer.counts_plain_chars(progress.state) {
                    let too_long = self.add_plain_tokens(progress, planner, room, &unsettled);
                    too_long.into_iter().for_each(|token| visit(mask, token));
                    remove(&mut unsettled, &self.staying);
                }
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
            remove(&mut unsettled, &self.staying);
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

    /// Lets one plain token of each length stand for all. Gives the allowed ones that do not fit.
    fn add_plain_tokens<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        planner: &mut Planner,
        room: usize,
        mask: &[u32],
    ) -> Vec<TokenId> {
        let (plain, mut too_long) = (progress.vocabulary.table(PlainTokens::new), Vec::new());
        self.staying.copy_from_slice(&plain.mask);
        for tokens in &plain.by_chars {
            let mut allowed =
                tokens.iter().copied().filter(|&token| bits::get(mask, token)).peekable();
            let Some(&first) = allowed.peek() else { continue };
            let outlook = planner.plan_after(progress, first);
            if outlook.is_particular {
                allowed.for_each(|token| bits::clear(&mut self.staying, token));
                continue;
            }
            let length = outlook.plan.map_or(usize::MAX, |plan| plan.len());
            self.longest = self.longest.max(length);
            if length > room {
                too_long.extend(allowed);
            }
        }
        too_long
    }
}

fn remove(mask: &mut [u32], tokens: &[u32]) {
    mask.iter_mut().zip(tokens).for_each(|(word, tokens)| *word &= !tokens);
}

/// The tokens of whole characters that a JSON string holds without escapes.
struct PlainTokens {
    mask: Vec<u32>,
    by_chars: Vec<Vec<TokenId>>,
}

impl PlainTokens {
    fn new(vocabulary: &Vocabulary) -> Self {
        let (mut mask, mut by_chars) = (vec![0; vocabulary.mask_words()], Vec::new());
        for (token, text) in vocabulary.texts() {
            let Ok(text) = std::str::from_utf8(text) else { continue };
            if text.chars().all(|c| c >= ' ' && c != '"' && c != '\\') {
                let chars = text.chars().count();
                by_chars.resize(by_chars.len().max(chars + 1), Vec::new());
                by_chars[chars].push(token);
                bits::set(&mut mask, token);
            }
        }
        PlainTokens { mask, by_chars }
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
