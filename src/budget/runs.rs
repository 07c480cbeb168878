//! Judges the tokens that stay inside a text by the equivalence classes of the states that they lead to.
//!
//! A *plain* token is made of whole characters that JSON does not escape, as nearly all tokens are. They
//! are judged in one of three ways, the cheapest that applies:
//!
//! | The class after plain characters | Plans that are worked out |
//! | --- | --- |
//! | Stays the same, as in a free string | One |
//! | Depends on their number, as under `minLength` | One for each length of token |
//! | Depends on the characters, as under a pattern | One for each class that a walk or a sweep of the trie meets |
//!
//! A plan is *particular* to its token if it writes a later key or item that has to differ from the
//! current one. Under `uniqueItems` and `minItems: 2`, the plan after `["hello` is `","a"]`. Other tokens
//! of the class *borrow* that plan, since it works after them too. The exceptions are those that could
//! make the current string equal to one that the plan writes, here `a`, and they are judged one by one.

use std::ops::Range;

use smallvec::SmallVec;

use super::PLANNING_WORK;
use super::classes::{Automaton, ClassId, OUTSIDE, REFUSED};
use super::plans::{Plan, Planner};
use super::rows::{RowId, Rows};
use crate::automata::regular::is_plain;
use crate::engine::completion::ClassKind;
use crate::engine::progress::Progress;
use crate::engine::token_groups::{ESCAPE_BYTES, TokenGroups};
use crate::support::work;
use crate::vocab::{TokenId, Trie, Vocabulary, bits};

/// A particular plan that is too long says little about the other tokens of its class. The class is
/// given up only after this many such plans.
const MOST_DOUBTS: usize = 512;
/// A walk of the token trie that enters more nodes than this is given up for a sweep.
const MOST_WALKED: usize = 1 << 13;

#[derive(Default)]
pub(super) struct Findings {
    /// The findings hold for any state of this class that has one of these numbers of tokens to spare.
    class: Vec<u32>,
    rooms: Range<usize>,
    /// The tokens that have to be judged alone.
    unsettled: Vec<u32>,
    /// Of the others, those after which no plan fits.
    too_long: Vec<u32>,
    pub borrowed_plans: Vec<Plan>,
    /// The plans that fit, but for those that begin inside an escape.
    pub fitting_plans: Vec<Plan>,
}

impl Findings {
    /// Makes these the findings of the current state, and says whether it is in a run at all.
    pub fn update(
        &mut self,
        progress: &mut Progress,
        planner: &mut Planner,
        room: usize,
        mask: &[u32],
    ) -> bool {
        let mut class = Vec::new();
        let kind = progress.recognizer.classify(progress.state, &mut class);
        if kind >= ClassKind::Coarse && !(self.rooms.contains(&room) && self.class == class) {
            planner
                .with_work(PLANNING_WORK, |it| self.find(progress, it, (&class, kind), room, mask));
        }
        kind >= ClassKind::Coarse
    }

    /// Takes the tokens that it has judged out of `unsettled`, and those that do not fit out of `mask`.
    /// Says whether there were any of those.
    pub fn apply(&self, mask: &mut [u32], unsettled: &mut [u32]) -> bool {
        let (verdicts, mut removed) = (self.unsettled.iter().zip(&self.too_long), 0);
        for ((word, open), (unsettled, too_long)) in mask.iter_mut().zip(unsettled).zip(verdicts) {
            let cleared = *open & too_long & !unsettled;
            (*word, *open, removed) = (*word & !cleared, *open & unsettled, removed | cleared);
        }
        removed != 0
    }

    fn find(
        &mut self,
        progress: &mut Progress,
        planner: &mut Planner,
        (class, class_kind): (&[u32], ClassKind),
        room: usize,
        mask: &[u32],
    ) {
        let vocabulary = &progress.vocabulary.clone();
        let groups = &*vocabulary.table(TokenGroups::new);
        let mut mask = mask.to_vec();
        let whole_tokens = progress.recognizer.whole_tokens().to_vec();
        bits::subtract(&mut mask, &whole_tokens);
        bits::clear_all(&mut mask, &progress.stops);
        *self = Findings {
            class: class.to_vec(),
            rooms: 0..usize::MAX,
            unsettled: vec![0; mask.len()],
            too_long: vec![0; mask.len()],
            ..Findings::default()
        };
        let mut judge = Judge {
            automaton: Automaton::new(progress.state, class, class_kind),
            progress,
            planner,
            vocabulary,
            groups,
            room,
            mask: &mask,
            classes: Vec::new(),
            doubts: 0,
            found: self,
        };
        judge.plain_tokens();
        judge.other_tokens();
        judge.unsettle_repeats();
        bits::unite(&mut self.unsettled, &whole_tokens);
        if work::left() == 0 {
            self.rooms = 0..0;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Class {
    /// Whether its plan fits.
    fits: Option<bool>,
    /// Whether plain characters change nothing.
    is_final: Option<bool>,
}

struct Judge<'a> {
    progress: &'a mut Progress,
    planner: &'a mut Planner,
    vocabulary: &'a Vocabulary,
    groups: &'a TokenGroups,
    room: usize,
    /// The allowed tokens that are no more than their bytes.
    mask: &'a [u32],
    automaton: Automaton,
    classes: Vec<Class>,
    doubts: usize,
    found: &'a mut Findings,
}

/// Whether a completion is likely to write this very text as a later string. The plan after it is then
/// not the usual one, and a poor one to lend.
fn is_likely_later(text: &[u8]) -> bool {
    text.len() <= 2 && text.iter().all(u8::is_ascii_alphanumeric)
}

/// The first part of a token that is outside escapes, and so stands in the string as it is.
fn literal_part(text: &[u8], may_be_escaped: bool) -> &[u8] {
    let in_escape = |&(at, byte): &(usize, &u8)| {
        may_be_escaped && (at == 0 || byte.is_ascii_hexdigit() || br"\u".contains(byte))
    };
    let rest = &text[text.iter().enumerate().take_while(in_escape).count()..];
    rest.split(|&byte| byte == b'\\').next().unwrap_or_default()
}

pub(super) fn text_of(vocabulary: &Vocabulary, plan: &Plan) -> Vec<u8> {
    plan.iter().filter_map(|&token| vocabulary.text(token)).flatten().copied().collect()
}

impl Judge<'_> {
    #[inline]
    fn class(&mut self, id: ClassId) -> &mut Class {
        if self.classes.len() <= id.into() {
            self.classes.resize(usize::from(id) + 1, Class::default());
        }
        &mut self.classes[usize::from(id)]
    }

    /// Whether the plan of a class fits, if that is known or one of its `tokens` can tell.
    #[inline]
    fn fits(&mut self, class: ClassId, tokens: &[TokenId]) -> Option<bool> {
        self.class(class).fits.or_else(|| {
            let mut allowed = tokens.iter().copied().filter(|&token| bits::get(self.mask, token));
            let fits = allowed.find_map(|token| self.try_plan(token));
            self.class(class).fits = fits;
            fits
        })
    }

    fn try_plan(&mut self, token: TokenId) -> Option<bool> {
        self.automaton.forget_path();
        let search = self.planner.plan_after(self.progress, token)?;
        let (length, rooms) = (search.length().unwrap_or(usize::MAX), &mut self.found.rooms);
        if !bits::get(&self.groups.staying[2].1, token) {
            self.found.fitting_plans.extend(search.plan.clone().filter(|_| length <= self.room));
        }
        if search.is_particular {
            *rooms = 0..0;
            let text = self.vocabulary.text(token).filter(|text| !is_likely_later(text))?;
            match search.plan.filter(|_| length <= self.room) {
                Some(plan) if self.may_copy(&plan, text) => return None,
                Some(plan) => self.found.borrowed_plans.push(plan),
                None if self.doubts < MOST_DOUBTS => {
                    self.doubts += 1;
                    return None;
                }
                None => {}
            }
        } else if length <= self.room {
            rooms.start = rooms.start.max(length);
        } else {
            rooms.end = rooms.end.min(length);
        }
        Some(length <= self.room)
    }

    fn may_be_escaped(&self) -> bool {
        self.progress.last_bytes(ESCAPE_BYTES).contains(&b'\\')
    }

    /// Whether `plan` may write the string with this token again, as an array that needs a repeat does.
    fn may_copy(&self, plan: &Plan, text: &[u8]) -> bool {
        let (literal, written) =
            (literal_part(text, self.may_be_escaped()), text_of(self.vocabulary, plan));
        literal.is_empty() || written.windows(literal.len()).any(|part| part == literal)
    }

    /// Where to note the tokens with this verdict.
    #[inline]
    fn notes(&mut self, fits: Option<bool>) -> Option<&mut [u32]> {
        match fits {
            Some(true) => None,
            Some(false) => Some(&mut self.found.too_long),
            None => Some(&mut self.found.unsettled),
        }
    }

    /// Whether plain characters keep the class `id`, to which `text` leads, as it is.
    #[inline]
    fn is_final(&mut self, id: ClassId, text: &[u8]) -> bool {
        self.class(id).is_final.unwrap_or_else(|| {
            let (recognizer, automaton) = (&mut *self.progress.recognizer, &mut self.automaton);
            let at = automaton.state_after(recognizer, text);
            let is_final = at.is_some_and(|at| recognizer.counts_plain_chars(at))
                && automaton.step(recognizer, id, text, b'~') == id;
            *self.class(id).is_final.insert(is_final)
        })
    }

    fn plain_tokens(&mut self) {
        let groups = self.groups;
        if self.is_final(0, b"") {
            let fits = bits::ones(&groups.plain).find_map(|token| self.fits(0, &[token]));
            if let Some(notes) = self.notes(fits) {
                notes.copy_from_slice(&groups.plain);
            }
        } else if self.progress.recognizer.counts_plain_chars(self.progress.state) {
            for tokens in &groups.plain_by_chars {
                let fits = tokens.find_map(|token| {
                    bits::get(self.mask, token).then_some(())?;
                    self.vocabulary.text(token).filter(|text| !is_likely_later(text))?;
                    self.try_plan(token)
                });
                if let Some(notes) = self.notes(fits) {
                    tokens.as_slice().add_to(notes);
                }
            }
        } else if !self.walk_trie() {
            self.found.unsettled.fill(0);
            self.found.too_long.fill(0);
            self.sweep();
        }
    }

    /// Says whether it has come to the end.
    fn walk_trie(&mut self) -> bool {
        let (trie, mut text, mut walked) = (self.vocabulary.trie(), Vec::new(), 0);
        // A node's state is its class, and the length of the text that leads to it.
        trie.walk(Trie::ROOT, (0, 0), |(from, depth), node| {
            let byte = Some(trie.label(node)).filter(|&it| is_plain(it) && walked < MOST_WALKED)?;
            text.truncate(depth);
            let class = self.automaton.step(&mut *self.progress.recognizer, from, &text, byte);
            if class == REFUSED {
                return None;
            } else if class == OUTSIDE {
                bits::set_all(&mut self.found.unsettled, trie.tokens(trie.subtree(node)));
                return None;
            }
            text.push(byte);
            walked += 1;
            let is_final = self.is_final(class, &text);
            let tokens = trie.tokens(if is_final { trie.subtree(node) } else { trie.own(node) });
            let fits = self.class(class).fits.or_else(|| {
                let mut plain =
                    tokens.iter().filter(|&&token| bits::get(&self.groups.plain, token));
                plain.find_map(|&token| self.fits(class, &[token]))
            });
            if let Some(notes) = self.notes(fits) {
                bits::set_all(notes, tokens);
            }
            (!is_final).then_some((class, depth + 1))
        });
        walked < MOST_WALKED
    }

    fn sweep(&mut self) {
        let (trie, mut rows) = (&self.groups.plain_trie, Rows::new());
        let mut sweep = trie.sweep(rows.of_class(0, || false));
        loop {
            let depth = sweep.depth() + 1;
            let step = |index, from, byte| {
                rows.next(from, byte as u8).unwrap_or_else(|| {
                    let text = trie.text_before(depth, index).map(|byte| byte as u8);
                    self.learn_row(&mut rows, from, text.collect(), byte as u8)
                })
            };
            if !sweep.advance(step) {
                return;
            }
            for (token, row) in sweep.ended() {
                let fits = rows.fits(row).or_else(|| {
                    let fits = self.fits(Rows::class(row)?, &[token])?;
                    rows.set_fits(row, fits);
                    Some(fits)
                });
                match fits {
                    Some(fits) => bits::set_if(&mut self.found.too_long, token, !fits),
                    None => bits::set(&mut self.found.unsettled, token),
                }
            }
        }
    }

    /// The row after `byte` in the row `from`, to which `text` has led.
    #[cold]
    fn learn_row(
        &mut self,
        rows: &mut Rows,
        from: RowId,
        mut text: SmallVec<[u8; 32]>,
        byte: u8,
    ) -> RowId {
        let Some(class) = Rows::class(from) else { return from };
        let next = self.automaton.step(&mut *self.progress.recognizer, class, &text, byte);
        text.push(byte);
        let row = rows.of_class(next, || self.is_final(next, &text));
        if self.automaton.knows(class, byte) {
            rows.set_next(from, byte, row);
        }
        row
    }

    fn other_tokens(&mut self) {
        let Findings { unsettled, too_long, .. } = self.found;
        let mut others = self.mask.to_vec();
        for (index, &plain) in self.groups.plain.iter().enumerate() {
            unsettled[index] |= !plain;
            too_long[index] &= plain;
            others[index] &= !plain;
        }
        for token in bits::ones(&others) {
            let text = self.vocabulary.text(token);
            let class =
                text.and_then(|text| self.automaton.read(&mut *self.progress.recognizer, text));
            if let Some(fits) = class.and_then(|class| self.fits(class, &[token])) {
                bits::clear(&mut self.found.unsettled, token);
                bits::set_if(&mut self.found.too_long, token, !fits);
            }
        }
    }

    /// Unsettles the tokens that could make the current string equal to one that a borrowed plan writes.
    fn unsettle_repeats(&mut self) {
        let (vocabulary, trie) = (self.vocabulary, self.vocabulary.trie());
        let may_be_escaped = self.may_be_escaped();
        let Findings { borrowed_plans, unsettled, .. } = self.found;
        if borrowed_plans.is_empty() {
            return;
        }
        let written =
            Vec::from_iter(borrowed_plans.iter().flat_map(|plan| text_of(vocabulary, plan)));
        for start in 0..written.len() {
            let mut node = Trie::ROOT;
            for &byte in &written[start..] {
                let Some(child) = trie.child(node, byte) else { break };
                node = child;
                bits::set_all(unsettled, trie.tokens(trie.own(node)));
            }
        }
        let pairs: hashbrown::HashSet<&[u8]> =
            written.windows(1).chain(written.windows(2)).collect();
        for token in bits::ones(self.mask) {
            if !may_be_escaped && bits::get(&self.groups.plain, token) {
                continue;
            }
            let literal = literal_part(vocabulary.text(token).unwrap_or_default(), may_be_escaped);
            let mut parts = literal.windows(literal.len().clamp(1, 2));
            bits::set_if(unsettled, token, parts.all(|part| pairs.contains(part)));
        }
    }
}
