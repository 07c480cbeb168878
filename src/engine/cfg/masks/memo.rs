//! The answers that a compiled grammar has worked out, and the sets that they are made of.
//!
//! This is not a `StateCache` of `TokenSet`s. Sets are interned here, so that a question is a few words
//! and a union of the same sets is worked out once. A set is a shared whole mask with a few words added,
//! since many answers are one wide terminal's mask and a handful of other tokens.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashTable;
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::words::Words;
use crate::engine::cfg::thread::Position;
use crate::support::ByteSet;
use crate::syntax::rules::network::{StateId, Symbol, VetoId};
use crate::vocab::{NodeId, TrieRuns, Vocabulary, bits};

/// A list of words in a memo. Equal lists have one id, and the empty one has 0.
pub(super) type ListId = u32;

/// A set of tokens. Its list holds the number of its whole masks, their ids, and then the index
/// and the bits of some more words.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct TokenSetId(ListId);

/// Points within tokens at which something can begin: before the bytes that lead to some nodes of
/// the trie, and perhaps before every token whose first byte has no veto.
#[derive(Clone, Copy, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct Cuts(u32, VetoId);

impl Cuts {
    pub const NONE: Cuts = Cuts(0, VetoId::NONE);
    pub const FRONT: Cuts = Cuts(1, VetoId::NONE);

    pub fn has_front(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn with_front(self, has_front: bool) -> Self {
        Cuts(self.0 & !1 | u32::from(has_front), VetoId::NONE)
    }

    pub fn veto(self) -> VetoId {
        self.1
    }

    /// These cuts, with `veto` on the one at the front.
    pub fn with_veto(self, veto: VetoId) -> Self {
        Cuts(self.0, if self.has_front() { veto } else { VetoId::NONE })
    }
}

/// What some part of the grammar makes of the tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Answer {
    /// Those that end inside the part.
    pub tokens: TokenSetId,
    /// Where the part can end inside the others.
    pub exits: Cuts,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Question {
    /// The rest of a terminal, from the front of each token.
    Within(Symbol, Position),
    /// A whole terminal.
    Terminal(Symbol, Cuts),
    /// The rest of a rule from a state.
    From(StateId, Cuts),
    /// The rest of a rule after a symbol that began in a state.
    After(StateId, Symbol, Cuts),
    /// The union of the whole masks in a list.
    Union(ListId),
    /// Those of some cuts that are before one of the bytes in a list. They are the `exits`.
    Before(Cuts, ListId),
    /// The paths on which a guest may end, for the description in a list.
    ShortestEndings(ListId),
    /// How many bytes the rule can still need after a token of `After`, or without a symbol, of `From`.
    LongestRest(StateId, Option<Symbol>, Cuts),
    /// How many bytes the rule of a state needs after each symbol that can begin there.
    ShortestRests(StateId),
}

pub(super) struct Memo {
    lists: boxcar::Vec<Box<[u32]>>,
    ids: RwLock<HashTable<(u64, ListId)>>,
    answers: RwLock<FxHashMap<Question, Answer>>,
    bytes: AtomicUsize,
    vocabulary: Vocabulary,
}

/// A list of cuts ends with the set of the bytes that come after them, in this many words.
const LABEL_WORDS: usize = 8;

pub(super) fn words_of(bytes: ByteSet) -> [u32; LABEL_WORDS] {
    std::array::from_fn(|half| (bytes.0[half / 2] >> (half % 2 * 32)) as u32)
}

impl Memo {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let lists = boxcar::Vec::new();
        lists.push(Box::default());
        Memo {
            lists,
            ids: RwLock::default(),
            answers: RwLock::default(),
            bytes: 0.into(),
            vocabulary: vocabulary.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn answer(&self, question: &Question) -> Option<Answer> {
        self.answers.read().get(question).copied()
    }

    pub fn remember(&self, question: Question, answer: Answer) {
        self.bytes.fetch_add(2 * size_of::<(Question, Answer)>(), Ordering::Relaxed);
        self.answers.write().insert(question, answer);
    }

    #[inline]
    fn list(&self, id: ListId) -> &[u32] {
        &self.lists[id as usize]
    }

    /// The answer to a question that asks for a plain list, if the memo has it.
    #[inline]
    pub fn known_list(&self, question: Question) -> Option<&[u32]> {
        self.answer(&question).map(|answer| self.list(answer.tokens.0))
    }

    /// The same, after storing what `build` gives if the memo lacks it.
    pub fn list_for(&self, question: Question, build: impl FnOnce() -> Vec<u32>) -> &[u32] {
        let answer = self.answer(&question).unwrap_or_else(|| {
            let answer = Answer { tokens: TokenSetId(self.intern(&build())), exits: Cuts::NONE };
            self.remember(question, answer);
            answer
        });
        self.list(answer.tokens.0)
    }

    pub fn intern(&self, words: &[u32]) -> ListId {
        const OVERHEAD: usize = 96;
        if words.is_empty() {
            return 0;
        }
        let hash = FxBuildHasher.hash_one(words);
        let find = |ids: &HashTable<(u64, ListId)>| {
            ids.find(hash, |&(other, id)| other == hash && self.list(id) == words)
                .map(|&(_, id)| id)
        };
        if let Some(known) = find(&self.ids.read()) {
            return known;
        }
        let mut ids = self.ids.write();
        find(&ids).unwrap_or_else(|| {
            self.bytes.fetch_add(OVERHEAD + size_of_val(words), Ordering::Relaxed);
            let id = self.lists.push(words.into()) as ListId;
            ids.insert_unique(hash, (hash, id), |entry| entry.0);
            id
        })
    }

    /// The cuts before `nodes`, in the order given.
    pub fn cuts(&self, nodes: &[NodeId]) -> Cuts {
        if nodes.is_empty() {
            return Cuts::NONE;
        }
        let (trie, mut labels) = (self.vocabulary.trie(), ByteSet::EMPTY);
        nodes.iter().for_each(|&node| labels.insert(trie.label(node)));
        Cuts(self.intern(&[nodes, &words_of(labels)].concat()) << 1, VetoId::NONE)
    }

    #[inline]
    pub fn nodes(&self, cuts: Cuts) -> &[NodeId] {
        self.list(cuts.0 >> 1).split_last_chunk::<LABEL_WORDS>().map_or(&[], |list| list.0)
    }

    /// The bytes that come after the cuts, apart from the one at the front.
    #[inline]
    pub fn labels(&self, cuts: Cuts) -> ByteSet {
        let words = self.list(cuts.0 >> 1).last_chunk().unwrap_or(&[0; LABEL_WORDS]);
        let half = |at: usize| u64::from(words[at]);
        ByteSet(std::array::from_fn(|word| half(2 * word + 1) << 32 | half(2 * word)))
    }

    /// Those that have a front must have the same veto.
    pub fn unite_cuts(&self, mut all: Vec<Cuts>) -> Cuts {
        let front = all.iter().copied().find(|cuts| cuts.has_front()).unwrap_or_default();
        all.iter_mut().for_each(|cuts| *cuts = cuts.with_front(false));
        let united = match distinct(all)[..] {
            [only] => only,
            ref several => self.cuts(&distinct(
                several.iter().flat_map(|&cuts| self.nodes(cuts)).copied().collect(),
            )),
        };
        united.with_front(front.has_front()).with_veto(front.veto())
    }

    /// A list of more words than this is slower to apply than a whole mask.
    fn most_listed(&self) -> usize {
        self.vocabulary.mask_words() / 8
    }

    pub fn of_mask(&self, mask: &[u32]) -> TokenSetId {
        let mut words = Vec::with_capacity(self.most_listed() + 16);
        for (start, block) in (0..).step_by(16).zip(mask.chunks(16)) {
            if block.iter().fold(0, |any, word| any | word) != 0 {
                words.extend(
                    (start..).zip(block).filter(|pair| *pair.1 != 0).map(|(at, &bits)| [at, bits]),
                );
            }
            if words.len() > self.most_listed() {
                return self.tokens(&[self.intern(mask)], &[]);
            }
        }
        self.tokens(&[], &words)
    }

    /// The tokens of `runs`, less `reserved`, which ascend.
    pub fn of_runs(&self, runs: &TrieRuns, reserved: &[u32], words: &mut Words) -> TokenSetId {
        let (trie, length) = (self.vocabulary.trie(), self.vocabulary.mask_words());
        if runs.count() == 0 {
            return TokenSetId::default();
        } else if runs.count() > self.most_listed() {
            let mut mask = vec![0; length];
            runs.add_to(trie, &mut mask);
            bits::clear_all(&mut mask, reserved);
            return self.of_mask(&mask);
        }
        let tokens = runs.tokens(trie).filter(|token| reserved.binary_search(token).is_err());
        self.tokens(&[], &words.merge(length, tokens.map(|id| [id / 32, 1 << (id % 32)])))
    }

    fn tokens(&self, masks: &[ListId], words: &[[u32; 2]]) -> TokenSetId {
        if masks.is_empty() && words.is_empty() {
            return TokenSetId::default();
        }
        TokenSetId(self.intern(&[&[masks.len() as u32], masks, words.as_flattened()].concat()))
    }

    #[inline]
    fn parts(&self, tokens: TokenSetId) -> (&[ListId], &[[u32; 2]]) {
        let Some((&count, rest)) = self.list(tokens.0).split_first() else { return (&[], &[]) };
        let (masks, words) = rest.split_at(count as usize);
        (masks, words.as_chunks().0)
    }

    pub fn unite(&self, all: Vec<TokenSetId>, words: &mut Words) -> TokenSetId {
        let all = distinct(all);
        if let [] | [_] = all[..] {
            return all.first().copied().unwrap_or_default();
        }
        let parts = all.iter().map(|&tokens| self.parts(tokens));
        let mut masks = distinct(parts.clone().flat_map(|parts| parts.0).copied().collect());
        if masks.len() > 1 {
            masks = vec![self.unite_masks(&masks)];
        }
        let covered = masks.first().map(|&mask| self.list(mask));
        let listed = parts.flat_map(|parts| parts.1);
        let new =
            listed.map(|&[at, bits]| [at, bits & !covered.map_or(0, |mask| mask[at as usize])]);
        let words = words.merge(self.vocabulary.mask_words(), new);
        if words.len() <= self.most_listed() {
            return self.tokens(&masks, &words);
        }
        let mut mask =
            covered.map_or_else(|| vec![0; self.vocabulary.mask_words()], <[u32]>::to_vec);
        add_words(&mut mask, &words);
        self.of_mask(&mask)
    }

    fn unite_masks(&self, masks: &[ListId]) -> ListId {
        let question = Question::Union(self.intern(masks));
        let answer = self.answer(&question).unwrap_or_else(|| {
            let mut mask = self.list(masks[0]).to_vec();
            masks[1..].iter().for_each(|&other| bits::unite(&mut mask, self.list(other)));
            let answer =
                Answer { tokens: self.tokens(&[self.intern(&mask)], &[]), exits: Cuts::NONE };
            self.remember(question, answer);
            answer
        });
        self.parts(answer.tokens).0[0]
    }

    /// Writes the union of `all` into `mask`, or adds it if `adds`.
    #[inline]
    pub fn write(
        &self,
        all: &[TokenSetId],
        mut adds: bool,
        written: &mut Vec<ListId>,
        mask: &mut [u32],
    ) {
        written.clear();
        for &whole in all.iter().flat_map(|&tokens| self.parts(tokens).0) {
            if written.contains(&whole) {
                continue;
            }
            written.push(whole);
            if std::mem::replace(&mut adds, true) {
                bits::unite(mask, self.list(whole));
            } else {
                mask.copy_from_slice(self.list(whole));
            }
        }
        if !adds {
            mask.fill(0);
        }
        all.iter().for_each(|&tokens| add_words(mask, self.parts(tokens).1));
    }
}

#[inline]
fn add_words(mask: &mut [u32], words: &[[u32; 2]]) {
    words.iter().for_each(|&[at, bits]| mask[at as usize] |= bits);
}

/// Sorted, and without duplicates or the value that stands for nothing.
fn distinct<T: Copy + Default + Ord>(mut values: Vec<T>) -> Vec<T> {
    values.retain(|&value| value != T::default());
    values.sort();
    values.dedup();
    values
}
