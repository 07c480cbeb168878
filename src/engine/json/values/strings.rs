//! The events of strings and keys, on decoded characters.
//!
//! A string is *forbidden* if the one under way must not become it: an earlier key or item, a key
//! that has a name, or a constant under `not`. Usually that matters only at the closing quote. But
//! a finite language can run out: under `^[ab]x$` with `ax` taken, `a` is already a dead end. So
//! such a thread survives a character only if some string that is not forbidden is still ahead.

use super::history::History;
use super::{FrameId, Head, IndexRange, Stage, Store, Thread, Values};
use crate::automata::regular::{Partial, avoid_forbidden};
use crate::support::ByteSet;
use crate::syntax::schema::shapes::{Literals, LiteralsId, Member, Text, TextId, ValueId};

/// A range of code points.
pub(crate) type Chars = (u32, u32);

impl Store {
    /// The first string of `excluded` or of `history` that is not below `text`.
    #[inline]
    pub(super) fn first_forbidden<'s>(
        &'s self,
        excluded: Option<&'s Literals>,
        history: History,
        text: &[u8],
    ) -> Option<&'s [u8]> {
        let forbidden =
            [excluded.and_then(|list| list.lower_bound(text)), self.lower_bound(history, text)];
        forbidden.into_iter().flatten().min()
    }
}

impl<'a> Values<'a> {
    pub fn begin_key(&mut self) -> Option<()> {
        self.begin_lexeme();
        self.advance(|values, thread| values.spawn_keys(thread.frame, false))?;
        self.keep_differing(Stage::InKey, IndexRange::default())
    }

    pub fn begin_string(&mut self) -> Option<()> {
        self.begin_lexeme();
        self.advance(|values, Thread { head, frame }| match head {
            Head::Value(value) => values.spawn_strings(value, frame),
            _ => None,
        })?;
        self.note_quote();
        self.keep_differing(Stage::Value, IndexRange::default())
    }

    pub(super) fn spawn_keys(&mut self, frame: FrameId, one_is_enough: bool) -> Option<()> {
        let object = self.object_of(frame)?;
        let progress = self.store.progress(frame);
        let span = IndexRange { start: 0, end: object.keys.len() as u32 };
        let allows_others = object.allows_others(progress);
        if object.allowed(progress, span).next().is_some() {
            self.spawn(Head::NamedKey { span }, frame);
            if one_is_enough {
                return Some(());
            }
        }
        for (index, others) in (0..).zip(&object.others).filter(|_| allows_others) {
            self.spawn_text(others.text, Some(index), frame);
        }
        Some(())
    }

    pub(super) fn spawn_strings(&mut self, value: ValueId, frame: FrameId) -> Option<()> {
        let value = self.shapes.value(value);
        for &text in &value.texts {
            self.spawn_text(text, None, frame);
        }
        let list = value.constants?;
        let span = self.shapes.literals(list).all();
        self.has_constant(list, span, frame)
            .then(|| self.spawn(Head::Constant { list, span }, frame))?
    }

    fn spawn_text(&mut self, id: TextId, other: Option<u16>, frame: FrameId) -> Option<()> {
        let text = self.shapes.text(id);
        let state = text.language.start()?;
        let excluded =
            text.excluded.map_or(IndexRange::default(), |list| self.shapes.literals(list).all());
        let head = Head::Text { text: id, state, excluded, other };
        let is_left = text.plentiful || self.avoids_forbidden(Thread { head, frame }, 0, None);
        is_left.then(|| self.spawn(head, frame))?
    }

    /// The earlier strings that the thread's string must differ from.
    #[inline]
    pub(super) fn history_of(&self, thread: Thread) -> History {
        match thread.head {
            Head::Text { other: Some(_), .. } => self.frame(thread.frame).history,
            _ => self.set_history(thread.frame).unwrap_or(History::EMPTY),
        }
    }

    /// Whether `span` has a constant that is not yet in the set, if `frame` is one.
    #[inline]
    fn has_constant(&mut self, list: LiteralsId, span: IndexRange, frame: FrameId) -> bool {
        let history = self.set_history(frame).unwrap_or(History::EMPTY);
        if span.is_empty() || !self.store.consult(history) {
            return !span.is_empty();
        }
        let list = self.shapes.literals(list);
        span.indexes().any(|index| !self.store.has(history, list.get(index)))
    }

    /// Whether a text thread, of whose string `length` bytes are read, can still end as a string
    /// that is not forbidden. If `next` is given, the next character must be in it.
    fn avoids_forbidden(&mut self, thread: Thread, length: usize, next: Option<Chars>) -> bool {
        let Head::Text { text, state, excluded, .. } = thread.head else { return false };
        let (text, history) = (self.shapes.text(text), self.history_of(thread));
        if !self.store.consult(history) && excluded.is_empty() {
            return true;
        }
        let excluded = text.excluded.map(|list| self.shapes.literals(list));
        let mut probe = std::mem::take(&mut self.store.probe);
        probe.clear();
        probe.push_str(std::str::from_utf8(&self.lexeme()[..length]).unwrap_or_default());
        let first_forbidden = |text: &[u8]| self.store.first_forbidden(excluded, history, text);
        let escapes =
            avoid_forbidden(&text.language, state, &mut probe, next, first_forbidden).is_some();
        self.store.probe = probe;
        self.store.notes.exhausted |= !escapes;
        escapes
    }

    #[inline]
    pub(super) fn names_of(&mut self, frame: FrameId) -> Option<&'a Literals> {
        Some(self.shapes.literals(self.object_of(frame)?.names))
    }

    #[inline]
    fn has_key(&mut self, span: IndexRange, frame: FrameId) -> bool {
        !span.is_empty()
            && (self.object_of(frame)).is_some_and(|object| {
                object.allowed(self.store.progress(frame), span).next().is_some()
            })
    }

    /// `as_constant` says whether constants and named keys may spell `c` as it was spelled.
    #[inline]
    pub fn push_char(&mut self, c: char, as_constant: bool) -> Option<()> {
        self.push(c.encode_utf8(&mut [0; 4]).as_bytes(), std::iter::once(c), as_constant)
    }

    /// Reads ASCII characters that are spelled as themselves.
    #[inline]
    pub fn push_plain(&mut self, text: &[u8]) -> Option<()> {
        self.push(text, text.iter().map(|&byte| char::from(byte)), true)
    }

    /// Reads `chars`, whose UTF-8 is `bytes`. A dead end stays a dead end, so one check after the
    /// last character is enough.
    #[inline]
    fn push(
        &mut self,
        bytes: &[u8],
        chars: impl Iterator<Item = char> + Clone,
        as_constant: bool,
    ) -> Option<()> {
        let (depth, before) = (self.lexeme_len(), self.at.threads);
        self.extend_lexeme(bytes);
        self.advance(|values, Thread { mut head, frame }| {
            let alive = match &mut head {
                Head::Text { text, state, excluded, .. } => {
                    let text = values.shapes.text(*text);
                    *state = chars.clone().try_fold(*state, |at, c| text.language.step(at, c))?;
                    if !excluded.is_empty() {
                        let list = values.shapes.literals(text.excluded?);
                        *excluded = list.with_bytes(*excluded, depth, bytes);
                    }
                    text.language.is_open_ended()
                        || values.avoids_forbidden(
                            Thread { head, frame },
                            values.lexeme_len(),
                            None,
                        )
                }
                Head::NamedKey { span } if as_constant => {
                    *span = values.names_of(frame)?.with_bytes(*span, depth, bytes);
                    values.has_key(*span, frame)
                }
                Head::Constant { list, span } if as_constant => {
                    *span = values.shapes.literals(*list).with_bytes(*span, depth, bytes);
                    values.has_constant(*list, *span, frame)
                }
                _ => false,
            };
            alive.then(|| values.spawn(head, frame))?
        })?;
        self.keep_differing(Stage::Value, before)
    }

    /// Keeps the threads whose next character can be what `partial` becomes, or among `as_constant`
    /// for constants and named keys.
    pub fn expect_char(&mut self, partial: Partial, as_constant: &[Chars]) -> Option<()> {
        let depth = self.lexeme_len();
        self.advance(|values, thread @ Thread { head, frame }| {
            let alive = match head {
                Head::Text { text, state, .. } => {
                    let Text { language, encoding, .. } = values.shapes.text(text);
                    encoding.can_become(partial, |low, high| {
                        language.next_char(state, low, high).is_some()
                            && (language.is_open_ended()
                                || values.avoids_forbidden(thread, depth, Some((low, high))))
                            && values.can_differ(thread, Stage::Value, Some((low, high)))
                    })
                }
                Head::NamedKey { span } => {
                    let names = values.names_of(frame)?;
                    let mut spans =
                        as_constant.iter().map(|c| names.with_char_in(span, depth, c.0, c.1));
                    spans.any(|span| {
                        let narrowed = Thread { head: Head::NamedKey { span }, frame };
                        values.has_key(span, frame)
                            && values.can_differ(narrowed, Stage::InKey, None)
                    })
                }
                Head::Constant { list, span } => as_constant.iter().any(|&(low, high)| {
                    let span = values.shapes.literals(list).with_char_in(span, depth, low, high);
                    let narrowed = Thread { head: Head::Constant { list, span }, frame };
                    values.has_constant(list, span, frame)
                        && values.can_differ(narrowed, Stage::Value, None)
                }),
                _ => false,
            };
            alive.then(|| values.spawn(head, frame))?
        })
    }

    /// Keeps only the constants and named keys.
    pub fn drop_texts(&mut self) -> Option<()> {
        self.advance(|values, Thread { head, frame }| {
            (!matches!(head, Head::Text { .. })).then(|| values.spawn(head, frame))?
        })
    }

    /// Drops the texts that refuse `\uXXXX` for printable ASCII.
    #[cold]
    pub fn drop_plain_texts(&mut self) -> Option<()> {
        self.advance(|values, Thread { head, frame }| match head {
            Head::Text { text, .. } if values.shapes.text(text).is_plain() => None,
            _ => values.spawn(head, frame),
        })
    }

    /// Whether the string so far is one that a text thread forbids.
    fn is_forbidden(&mut self, thread: Thread) -> bool {
        let Head::Text { text, excluded, .. } = thread.head else { return false };
        let list = self.shapes.text(text).excluded.map(|list| self.shapes.literals(list));
        let history = self.history_of(thread);
        list.is_some_and(|list| list.complete(excluded, self.lexeme_len()).is_some())
            || (self.store.consult(history) && self.store.has(history, self.lexeme()))
    }

    /// Whether the thread's string can end here.
    fn can_end(&mut self, thread: Thread) -> bool {
        let (depth, frame) = (self.lexeme_len(), thread.frame);
        let only = |index: u32| IndexRange { start: index, end: index + 1 };
        match thread.head {
            Head::Text { text, state, .. } => {
                self.shapes.text(text).language.is_accepting(state) && !self.is_forbidden(thread)
            }
            Head::NamedKey { span } => {
                (self.names_of(frame).and_then(|names| names.complete(span, depth)))
                    .is_some_and(|index| self.has_key(only(index), frame))
            }
            Head::Constant { list, span } => (self.shapes.literals(list).complete(span, depth))
                .is_some_and(|index| self.has_constant(list, only(index), frame)),
            _ => false,
        }
    }

    pub fn end_key(&mut self) -> Option<()> {
        self.advance(|values, thread| {
            values.can_end(thread).then(|| values.finish_key(thread, false))?
        })?;
        self.note_key(false);
        self.keep_differing(Stage::Value, IndexRange::default())
    }

    pub(super) fn finish_key(
        &mut self,
        Thread { head, frame }: Thread,
        unread: bool,
    ) -> Option<()> {
        let object = self.object_of(frame)?;
        let (text, index) = match head {
            Head::NamedKey { span } => {
                let member = Member::Named(object.positions[span.start as usize]);
                return self.after_key(frame, member, unread);
            }
            Head::Text { text, other, .. } => (text, other?.into()),
            _ => return None,
        };
        if object.residual.is_none() || self.shapes.text(text).plentiful {
            return self.after_key(frame, Member::Other(index, None), unread);
        }
        self.store.notes.needed_unread |= unread;
        self.store.notes.read_history |= !unread;
        let key = (!unread).then(|| String::from_utf8_lossy(self.lexeme()).into_owned())?;
        self.after_key(frame, Member::Other(index, Some(&key)), false)
    }

    pub fn end_string(&mut self) -> Option<()> {
        self.advance(|values, thread| {
            values.can_end(thread).then(|| values.finish_value(thread.frame))?
        })?;
        for index in self.at.threads.indexes().filter(|_| self.shapes.compares_items) {
            let frame = self.store.threads[index as usize].frame;
            self.store.threads[index as usize].frame = self.remember_item(frame, false);
        }
        self.note_string(false);
        self.keep_distinct()
    }

    /// Ends the string of one text thread without reading it, as if it were not forbidden. What follows
    /// is then the same for every token that closes the string.
    pub fn end_unread(&mut self, thread: Thread) -> Option<()> {
        self.note_unread();
        if let Head::Text { other: Some(_), .. } = thread.head {
            self.finish_key(thread, true);
            self.note_key(true);
        } else {
            let frame = self.remember_item(thread.frame, true);
            self.spawn(Head::Between, frame);
            self.note_string(true);
        }
        self.advance(|_, _| None)
    }

    /// Whether the string so far is all of some constant, named key or forbidden string.
    pub fn is_known_string(&mut self) -> bool {
        self.at.threads.indexes().any(|index| {
            let thread = self.store.threads[index as usize];
            if let Head::Text { .. } = thread.head {
                self.is_forbidden(thread)
                    || (self.store.facts.has_doubt() && {
                        self.consult_items();
                        self.store.has(self.known_strings(thread), self.lexeme())
                    })
            } else {
                self.can_end(thread)
            }
        })
    }

    /// The bytes that follow the string so far in some constant or named key, and in some forbidden
    /// string: of any text if `all_forbidden`, or else of those that could run out of strings.
    pub fn next_known_bytes(&mut self, all_forbidden: bool) -> ByteSet {
        let (mut bytes, depth) = (ByteSet::EMPTY, self.lexeme_len());
        let mut add = |byte: u8| bytes.insert(byte);
        for index in self.at.threads.indexes() {
            let thread = self.store.threads[index as usize];
            match thread.head {
                Head::Constant { list, span } => {
                    self.shapes.literals(list).each_next_byte(span, depth, &mut add)
                }
                Head::NamedKey { span } => {
                    let Some(object) = self.object_of(thread.frame) else { continue };
                    let names = self.shapes.literals(object.names);
                    let progress = self.store.progress(thread.frame);
                    if object.wide.is_none() {
                        let allowed = object.allowed(progress, span);
                        allowed.filter_map(|rank| names.next_byte(rank, depth)).for_each(&mut add);
                        continue;
                    }
                    names.each_next_byte(span, depth, |byte| {
                        let span = names.with_byte(span, depth, byte);
                        if object.allowed(progress, span).next().is_some() {
                            add(byte);
                        }
                    });
                }
                Head::Text { text, excluded, .. } => {
                    let (text, history) = (self.shapes.text(text), self.known_strings(thread));
                    if !all_forbidden && text.language.is_open_ended() {
                        continue;
                    }
                    if let Some(list) = text.excluded {
                        self.shapes.literals(list).each_next_byte(excluded, depth, &mut add);
                    }
                    self.store.notes.read_history |= self.store.facts.has_doubt();
                    if self.store.consult(history) {
                        self.store.each_byte_after(history, self.lexeme(), &mut add);
                    }
                }
                _ => {}
            }
        }
        bytes
    }

    /// Gives `visit` the rest of each constant and named key that can still be written. Returns `None`
    /// if `visit` does, if they are many, or if something other than its own text can rule one out.
    #[inline]
    pub fn each_known_rest(&mut self, mut visit: impl FnMut(&'a [u8]) -> Option<()>) -> Option<()> {
        const MOST: usize = 512;
        let (shapes, depth) = (self.shapes, self.lexeme_len());
        for index in self.at.threads.indexes() {
            let Thread { head, frame } = self.store.threads[index as usize];
            match head {
                _ if shapes.compares_items => return None,
                Head::Constant { list, span } if span.indexes().len() <= MOST => {
                    let list = shapes.literals(list);
                    span.indexes().try_for_each(|index| visit(&list.get(index)[depth..]))?;
                }
                Head::NamedKey { span } if span.indexes().len() <= MOST => {
                    let (object, names) = (self.object_of(frame)?, self.names_of(frame)?);
                    let mut allowed = object.allowed(self.store.progress(frame), span);
                    allowed.try_for_each(|rank| visit(&names.get(rank)[depth..]))?;
                }
                Head::Text { text, .. } if shapes.text(text).language.is_open_ended() => {}
                _ => return None,
            }
        }
        Some(())
    }

    #[inline]
    pub fn has_text(&self) -> bool {
        self.threads().iter().any(|thread| matches!(thread.head, Head::Text { .. }))
    }

    /// Whether the thread is a text with nothing to avoid.
    #[inline]
    pub fn forbids_nothing(&self, thread: Thread) -> bool {
        matches!(thread.head, Head::Text { excluded, .. } if excluded.is_empty())
            && self.history_of(thread) == History::EMPTY
            && !self.store.facts.has_doubt()
    }

    /// How many arbitrary characters, in any spelling, are certainly allowed next.
    #[inline]
    pub fn free_run(&self) -> u64 {
        let run = |&thread: &Thread| {
            let Head::Text { text, state, .. } = thread.head else { return 0 };
            let text @ Text { language, .. } = self.shapes.text(text);
            let run = if text.is_plain() { 0 } else { language.free_run(state) };
            // The last three characters are held back. They make more strings than an output can
            // have used up, so no dead end comes before them.
            if language.is_open_ended() || self.forbids_nothing(thread) {
                run
            } else {
                run.saturating_sub(3)
            }
        };
        self.threads().iter().map(run).max().unwrap_or(0)
    }

    /// A superset of the first UTF-8 bytes of the characters that texts allow next.
    #[inline]
    pub fn next_text_bytes(&self) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        for thread in self.threads() {
            if let Head::Text { text, state, .. } = thread.head {
                bytes |= self.shapes.text(text).language.next_bytes(state);
            }
        }
        bytes
    }
}
