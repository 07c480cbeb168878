//! Short strings, numbers and keywords.

use std::borrow::Cow;

use super::Writer;
use crate::automata::regular::{TextState, avoid_forbidden, is_plain};
use crate::engine::json::values::history::History;
use crate::engine::json::values::words::keyword;
use crate::engine::json::values::{FrameId, Head, Thread, Values};
use crate::support::work;
use crate::syntax::schema::shapes::{IndexRange, Literals, Text, TextId, ValueId};

/// The letters that make a string differ from the forbidden ones.
const LETTERS: &[u8; 62] = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// The search for a string of a pattern takes about as long as writing this many bytes.
const FORBIDDEN_WORK: usize = 64;
/// Finding that one numbered string is taken takes about as long as writing this many bytes.
const TRY_WORK: usize = 8;

/// The plain spelling of whole characters inside a string.
pub(crate) fn escaped(text: &[u8]) -> Cow<'_, [u8]> {
    if text.iter().all(|&byte| is_plain(byte)) {
        return text.into();
    }
    let quoted = serde_json::Value::from(String::from_utf8_lossy(text)).to_string();
    quoted.as_bytes()[1..quoted.len() - 1].to_vec().into()
}

/// The string with this number, in a list of all strings of [`LETTERS`] by length: the empty
/// string, `a`, `b` and so on.
pub(super) fn numbered(mut number: usize) -> String {
    let mut text = String::new();
    while number > 0 {
        text.push(LETTERS[(number - 1) % LETTERS.len()].into());
        number = (number - 1) / LETTERS.len();
    }
    text
}

fn shortest_of(list: &Literals, span: IndexRange) -> Option<&[u8]> {
    span.indexes().map(|index| list.get(index)).min_by_key(|text| text.len())
}

impl Writer<'_> {
    /// Writes the shortest number or keyword of a value.
    pub(super) fn word(&mut self, id: ValueId) -> Option<()> {
        let (shapes, value) = (self.values.shapes, self.values.shapes.value(id));
        let numbers = value.numbers.iter().map(|&number| {
            let mut text = Vec::new();
            shapes.number(number).shortest_completion(b"", &mut text);
            Cow::from(text)
        });
        let numerals = value.numerals.map(|list| shapes.literals(list));
        let numeral = numerals.and_then(|list| shortest_of(list, list.all()));
        let keywords = (*b"ntf").into_iter().filter_map(keyword);
        let keywords =
            keywords.filter(|&(kind, _)| value.keywords.is_some_and(|all| all.meets(kind)));
        let constants = numeral.into_iter().chain(keywords.map(|(_, word)| word));
        self.write(&numbers.chain(constants.map(Cow::from)).min_by_key(|text| text.len())?)
    }

    /// Writes the rest of a word, and gives the frame that goes on after it.
    pub(super) fn end_word(&mut self, Thread { head, frame }: Thread) -> Option<FrameId> {
        let (shapes, length, mut rest) = (self.values.shapes, self.values.lexeme_len(), Vec::new());
        match head {
            Head::Keyword(first) => rest.extend(&keyword(first)?.1[length..]),
            Head::Numeral { list, span } => {
                rest.extend(&shortest_of(shapes.literals(list), span)?[length..])
            }
            Head::Number(number) => {
                shapes.number(number).shortest_completion(self.values.lexeme(), &mut rest)
            }
            _ => return None,
        }
        self.write_word(&rest).map(|()| frame)
    }

    pub(super) fn write_word(&mut self, rest: &[u8]) -> Option<()> {
        self.write(rest)?;
        self.values.extend_lexeme(rest);
        self.values.note_word();
        Some(())
    }

    /// Writes the rest of a string and its quote. A named key's span must start with that key.
    pub(super) fn end_string(&mut self, thread: Thread) -> Option<()> {
        let (shapes, length) = (self.values.shapes, self.values.lexeme_len());
        let history = self.values.history_of(thread);
        let rest: Cow<[u8]> = match thread.head {
            Head::NamedKey { span } => {
                self.values.names_of(thread.frame)?.get(span.start)[length..].into()
            }
            Head::Constant { list, span } => {
                let constants = span.indexes().map(|index| shapes.literals(list).get(index));
                let unused = constants.filter(|constant| !self.values.store.has(history, constant));
                let rests = unused.map(|constant| &constant[length..]);
                rests.min_by_key(|rest| escaped(rest).len())?.into()
            }
            Head::Text { text: id, state, excluded, .. } => {
                let text = shapes.text(id);
                let rest = if excluded.is_empty() && history == History::EMPTY {
                    rest_of_text(text, state, String::new(), self.room())
                } else {
                    self.rest_among_forbidden(id, state, history)
                };
                rest?.into_bytes().into()
            }
            _ => return None,
        };
        self.write(&escaped(&rest))?;
        self.values.extend_lexeme(&rest);
        self.write(b"\"")
    }

    fn rest_among_forbidden(
        &mut self,
        id: TextId,
        state: TextState,
        history: History,
    ) -> Option<String> {
        let is_whole = self.values.lexeme_len() == 0;
        let earlier = self.last_made_up.string.filter(|&(known, _)| known == id && is_whole);
        let first = earlier.map_or(0, |(_, number)| number);
        let (rest, number) = self.values.unused_string(id, state, history, first, self.room())?;
        self.last_made_up.string = is_whole.then_some((id, number));
        Some(rest)
    }
}

/// Appends to `start`, which has led to `state`, a shortest completion of at most `room` characters.
fn rest_of_text(text: &Text, state: TextState, mut start: String, room: usize) -> Option<String> {
    if !text.language.is_accepting(state) {
        if text.language.fewest_chars(state) > room as u64 {
            return None;
        }
        text.language.shortest_completion(state, &mut start);
    }
    Some(start)
}

impl Values<'_> {
    /// A short rest with which the lexeme is a string of a text, and is neither excluded nor in
    /// `history`. It tries the [`numbered`] strings from `first` on, and gives the last number tried.
    pub(in crate::engine::json::values) fn unused_string(
        &self,
        id: TextId,
        state: TextState,
        history: History,
        first: usize,
        room: usize,
    ) -> Option<(String, usize)> {
        let text = self.shapes.text(id);
        let (language, store) = (&text.language, &*self.store);
        let excluded = text.excluded.map(|list| self.shapes.literals(list));
        let first_forbidden = |text: &[u8]| store.first_forbidden(excluded, history, text);
        let so_far = std::str::from_utf8(self.lexeme()).ok()?;
        let is_free = language.ends_with_any_letters();
        let tries = if is_free { usize::MAX } else { LETTERS.len() };
        let mut tried = first;
        let mut readable = (tried..=tries).filter_map(|number| {
            tried = number;
            let start = numbered(number);
            let state = start.chars().try_fold(state, |state, c| language.step(state, c))?;
            rest_of_text(text, state, start, room)
        });
        let is_new = |rest: &String| {
            let whole = [so_far, rest].concat();
            first_forbidden(whole.as_bytes()) != Some(whole.as_bytes())
        };
        let rest = readable.find(is_new).or_else(|| {
            let mut whole = so_far.to_owned();
            let state = avoid_forbidden(language, state, &mut whole, None, first_forbidden)?;
            rest_of_text(text, state, whole.split_off(so_far.len()), room)
        });
        work::charge(if is_free { TRY_WORK * (tried - first) } else { FORBIDDEN_WORK });
        Some((rest?, tried))
    }
}
