//! Puts a mask together from precomputed masks and stored walks.

use super::runs::{self, Edit};
use super::skeleton::{Content, TrieKind};
use super::walk::Walk;
use super::{Scratch, Shared};
use crate::automata::regular::TextState;
use crate::engine::json::spelling::{Cursor, Expect, JsonReader};
use crate::engine::json::values::{Head, Notes, Thread};
use crate::engine::masks::{TokenReader, Write};
use crate::support::work;
use crate::syntax::schema::shapes::Text;
use crate::vocab::{Trie, bits};

/// The first word of each kind of key in the cache.
#[derive(Clone, Copy)]
enum CacheKind {
    Outside,
    Tails,
    Known,
}

/// Which of the closing tokens have a content, before their quote, with which the string can end.
#[derive(Clone, Copy, PartialEq)]
enum Closers {
    None,
    /// Those that [`Scratch::ends`] marks.
    Some,
    /// All of them: only the string's length is bounded, and every content fits.
    All,
}

pub(super) struct Fill<'a> {
    pub shared: &'a Shared,
    pub reader: JsonReader<'a>,
    pub scratch: &'a mut Scratch,
    pub mask: &'a mut [u32],
}

impl<'a> Fill<'a> {
    /// Writes the mask of a position that is not in a string.
    pub fn outside(&mut self, at: &Cursor) {
        let longest_run = self.reader.layout.longest_run;
        // Skeletons take a run of whitespace as one byte, so its length is checked apart.
        let start = Cursor { run: if longest_run > 0 { 0 } else { at.run }, ..*at };
        let ignores_spaces = longest_run > 0 && at.depth() > 0 && at.expect != Expect::Word;
        let table = if ignores_spaces { TrieKind::Unspaced } else { TrieKind::Outside };
        self.find_runs(CacheKind::Outside, &start, None, |fill| {
            fill.walk(table).all(Trie::ROOT, &start)
        });
        let (tables, runs) = (&self.shared.tables, &mut self.scratch.runs);
        let is_written = tables.before_digits[table as usize].write(runs, self.mask)
            || (ignores_spaces && tables.before_any_string.write(runs, self.mask));
        if !is_written {
            self.mask.fill(0);
        }
        self.apply(at, |_| true);
        let too_long = self.shared.tables.leading_runs.iter();
        for &(_, token) in
            too_long.take_while(|&&(run, _)| run > longest_run.saturating_sub(at.run))
        {
            bits::clear(self.mask, token);
        }
    }

    /// Writes the mask of a position in a string: the union over its text threads, corrected for
    /// the strings that are known by name.
    pub fn in_string(&mut self, at: &Cursor) {
        let Shared { shapes, texts, tables: skeletons, vocabulary, .. } = self.shared;
        let (mut last_text, mut has_known) = (None, !at.partial.is_none());
        for index in 0..self.reader.values(at).threads().len() {
            let values = self.reader.values(at);
            let thread = values.threads()[index];
            has_known |= !values.forbids_nothing(thread);
            let Head::Text { text, state, .. } = thread.head else { continue };
            let text @ &Text { ref language, encoding, .. } = shapes.text(text);
            let closers = if at.partial.is_none() {
                self.find_closers(at, thread, text, state)
            } else {
                Closers::None
            };
            let partial = at.partial;
            let takes_any =
                closers == Closers::All && language.room(state) >= skeletons.reach.chars.into();
            let reader = TokenReader { vocabulary, language, encoding };
            let this_text = (language, encoding, state);
            if let Some(last) = last_text.replace(this_text) {
                // The alternatives of an object mostly take the same keys without a name.
                if last != this_text {
                    texts.write(reader, state, partial, Write::Add, self.mask);
                }
            } else if !(takes_any
                && skeletons.in_any_string.write(&mut self.scratch.runs, self.mask))
            {
                texts.write(reader, state, partial, Write::Over, self.mask);
            }
            match closers {
                Closers::None => {}
                Closers::All => self.apply(at, |_| true),
                Closers::Some => {
                    let ends = std::mem::take(&mut self.scratch.ends);
                    self.apply(at, |position| {
                        ends[skeletons.content_at[position as usize] as usize]
                    });
                    self.scratch.ends = ends;
                }
            }
        }
        if last_text.is_none() {
            self.mask.fill(0);
        }
        if has_known {
            self.find_runs(CacheKind::Known, at, None, |fill| fill.walk_known(at));
            self.apply(at, |_| true);
        }
    }

    /// Finds the runs for constants, named keys and forbidden strings, and for the tokens that
    /// close the string after finishing a half-written character.
    fn walk_known(&mut self, at: &Cursor) {
        if self.reader.values(at).free_run() < self.shared.tables.reach.chars.into()
            && self.walk(TrieKind::All).plain_prefixes(at).is_none()
        {
            self.walk(TrieKind::All).known_prefixes(Trie::ROOT, at);
        }
        if at.partial.is_none() {
            self.walk(TrieKind::Closers).known_ends(Trie::ROOT, at);
        } else {
            self.walk(TrieKind::Quoted).all(Trie::ROOT, at);
        }
    }

    /// Leaves in the scratch space the runs of the tokens that close a text, as if it had no
    /// forbidden strings.
    #[inline]
    fn find_closers(
        &mut self,
        at: &Cursor,
        thread: Thread,
        text: &Text,
        state: TextState,
    ) -> Closers {
        let closers = self.closers(text, state);
        if closers != Closers::None {
            self.find_runs(CacheKind::Tails, at, Some(thread), |fill| {
                match fill.reader.close_unread(at, thread) {
                    _ if fill.reader.store.notes.needed_unread => {
                        let all = fill.shared.tables.content_at.len() as u32;
                        runs::push(&mut fill.scratch.runs, Edit::Try, TrieKind::Tails, 0..all);
                    }
                    Some(closed) => fill.walk(TrieKind::Tails).all(Trie::ROOT, &closed),
                    None => {}
                }
                fill.reader.store.notes.has_unread = false;
            });
        }
        closers
    }

    #[inline]
    fn closers(&mut self, text: &Text, state: TextState) -> Closers {
        let (language, is_plain) = (&text.language, text.is_plain());
        let (skeletons, ends) = (&*self.shared.tables, &mut self.scratch.ends);
        ends.clear();
        match (language.bounds_only_length() && !is_plain).then(|| language.lengths_left(state)) {
            Some(left) if *left.start() == 0 && *left.end() >= skeletons.longest_content => {
                return Closers::All;
            }
            Some(left) => {
                ends.extend(skeletons.content_lengths.iter().map(|length| left.contains(length)))
            }
            None => {
                let first_bytes = language.next_bytes(state);
                ends.extend(skeletons.contents.iter().map(|Content { decoded, hides_ascii }| {
                    decoded.bytes().next().is_none_or(|byte| first_bytes.contains(byte))
                        && !(is_plain && *hides_ascii)
                        && (decoded.chars().try_fold(state, |state, c| language.step(state, c)))
                            .is_some_and(|end| language.is_accepting(end))
                }));
            }
        }
        if ends.contains(&true) { Closers::Some } else { Closers::None }
    }

    fn walk(&mut self, table: TrieKind) -> Walk<'_, 'a> {
        let Shared { tables: skeletons, vocabulary, .. } = self.shared;
        let (trie, runs) = (skeletons.trie(table, vocabulary), &mut self.scratch.runs);
        Walk { reader: &mut self.reader, skeletons, table, trie, runs, depth: 0 }
    }

    /// Leaves in the scratch space the runs that `walk` finds, from the cache if they are there.
    /// With `closing`, they depend only on what follows that thread's string.
    #[inline]
    fn find_runs(
        &mut self,
        part: CacheKind,
        at: &Cursor,
        closing: Option<Thread>,
        walk: impl FnOnce(&mut Self),
    ) {
        let Scratch { key, runs, .. } = self.scratch;
        let (values, reach) = (self.reader.values(at), self.shared.tables.reach);
        key.clear();
        runs.clear();
        key.push(part as u32);
        key.extend(at.identity());
        let identified = match closing {
            Some(thread) => values.identify_after(thread, reach, key),
            None => values.identify(reach, key),
        };
        if identified.is_some() && self.shared.cache.read(key, runs) {
            return;
        }
        self.reader.store.notes = Notes::default();
        walk(self);
        let store = &self.reader.store;
        if identified.is_some() && !store.notes.read_history && !work::has_failed() {
            self.shared.cache.insert(&self.scratch.key, &self.scratch.runs);
        }
    }

    /// Applies the runs in the scratch space, at the positions that `keep` picks.
    #[inline]
    fn apply(&mut self, at: &Cursor, keep: impl Fn(u32) -> bool) {
        let Shared { tables: skeletons, vocabulary, .. } = self.shared;
        for (edit, table, positions) in runs::iter(&self.scratch.runs) {
            let tokens = skeletons.trie(table, vocabulary).tokens(positions.clone());
            let tokens = positions.zip(tokens.iter().copied());
            match edit {
                Edit::Allow => tokens
                    .for_each(|(position, token)| bits::set_if(self.mask, token, keep(position))),
                Edit::Forbid => tokens.for_each(|(_, token)| bits::clear(self.mask, token)),
                Edit::Try => {
                    for (_, token) in tokens.filter(|&(position, _)| keep(position)) {
                        let end = self.reader.read(at, vocabulary.text(token).unwrap_or_default());
                        bits::set_if(self.mask, token, end.is_some());
                    }
                }
            }
        }
    }
}
