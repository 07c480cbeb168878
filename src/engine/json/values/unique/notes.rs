//! Turns the machine's events inside a compared array into facts.

use jiter::{Jiter, Peek};

use super::facts::{Digest, Doubt, Hashed, Level, Piece};
use crate::automata::number::Decimal;
use crate::engine::json::values::ending::escaped;
use crate::engine::json::values::history::History;
use crate::engine::json::values::{IndexRange, Values, range};
use crate::support::stack::deeper;

/// A string is hashed in blocks of this many bytes, so that each try at closing a long one does not
/// hash it all again.
const BLOCK: u32 = 128;

/// Keeps apart the digests of things of different kinds.
#[derive(Clone, Copy, Hash)]
enum Tag {
    Object,
    Array,
    Key,
    String,
    Number,
    Keyword,
    Closed,
    Item,
    Unread,
}

impl Values<'_> {
    /// Adds a fact about the items under way, and says whether it is new. If so, none of them can
    /// equal an earlier item any more.
    fn learn(&mut self, fact: Digest) -> bool {
        if self.store.facts.has_doubt() {
            self.consult_items();
        }
        let is_new = self.store.facts.add(fact);
        if is_new {
            self.store.facts.set_doubt(Doubt::default());
        }
        is_new
    }

    /// Notes an opening bracket, given what the alternatives want of its items.
    #[cold]
    pub fn note_open(&mut self, is_object: bool, wants_distinct: bool, wants_repeat: bool) {
        let facts = &self.store.facts;
        let (id, outer) = (facts.log_length(), facts.level().copied());
        if outer.is_none() && !wants_distinct && !wants_repeat {
            return;
        }
        let tag = if is_object { Tag::Object } else { Tag::Array };
        let place = outer.map_or_else(|| Digest::of(id), |outer| Digest::of((outer.slot, tag)));
        if outer.is_some() {
            self.learn(place);
        }
        let facts = &mut self.store.facts;
        facts.open(Level {
            id,
            is_object,
            wants_distinct,
            wants_repeat,
            keeps_text: wants_repeat || outer.is_some_and(|outer| outer.keeps_text),
            has_near_repeat: false,
            has_exact_repeat: false,
            place,
            slot: place,
            sum: place,
            lost_digits: Digest::default(),
            items: 0,
            other_items: 0,
            outer_doubt: facts.doubt(),
        });
        facts.write(Piece::Bracket(if is_object { b'{' } else { b'[' }));
    }

    #[inline]
    pub fn note_close(&mut self) {
        if let Some(&Level { is_object, .. }) = self.store.facts.level() {
            self.store.facts.write(Piece::Bracket(if is_object { b'}' } else { b']' }));
            if let Some(closed) = self.store.facts.close()
                && self.store.facts.depth() > 0
            {
                self.note_value(Digest::of((closed.sum, Tag::Closed)), closed.lost_digits, false);
            }
        }
    }

    /// Notes the comma before an item, which is then in doubt.
    #[inline]
    pub fn note_comma(&mut self) {
        let facts = &mut self.store.facts;
        if facts.level().is_some_and(|level| level.wants_distinct) {
            facts.set_doubt(Doubt { depth: facts.depth(), has_outer: facts.has_doubt() });
        }
    }

    /// Notes an opening quote of a value. A string that is an item of the outermost array needs no
    /// facts, since its frame's history says all there is.
    #[inline]
    pub fn note_quote(&mut self) {
        if self.store.facts.depth() == 1 {
            self.store.facts.set_doubt(Doubt::default());
        }
    }

    /// Notes that a string ends unread. A mask corrects the tokens with which it is a known one, so
    /// it is new.
    pub fn note_unread(&mut self) {
        self.store.notes.has_unread = true;
        self.store.facts.set_doubt(Doubt::default());
    }

    /// Notes that the lexeme has ended as a key.
    #[inline]
    pub fn note_key(&mut self, unread: bool) {
        if let Some(&level) = self.store.facts.level() {
            self.store.facts.write(Piece::Key(self.at.lexeme));
            let slot = self.string_fact(level.place, Tag::Key, unread);
            self.store.facts.change(Level { slot, ..level });
            if self.learn(slot) && !unread {
                self.add_string(level.place);
            }
        }
    }

    /// Notes that the lexeme has ended as a string.
    #[inline]
    pub fn note_string(&mut self, unread: bool) {
        self.note_string_as(unread, false);
    }

    /// The same for the string that a completion starts in. If it is new, no later item counts as its
    /// repeat, so that the completion also works for the other new strings of its class.
    pub fn note_first_string(&mut self) {
        self.note_string_as(false, true);
    }

    #[inline]
    fn note_string_as(&mut self, unread: bool, stands_for_others: bool) {
        let Some(&Level { slot, wants_repeat, .. }) = self.store.facts.level() else { return };
        self.note_quote();
        let is_nested = self.store.facts.depth() > 1;
        if is_nested || wants_repeat {
            self.store.facts.write(Piece::String(self.at.lexeme));
            let fact = self.string_fact(slot, Tag::String, unread);
            let is_unlike = stands_for_others && !self.store.facts.has(fact);
            let difference = if is_unlike { Digest::of(Tag::Unread) } else { Digest::default() };
            if self.note_value(fact, difference, true) && !unread {
                self.add_string(slot);
            }
        }
    }

    /// Notes that the lexeme has ended as a number or a keyword.
    #[inline]
    pub fn note_word(&mut self) {
        if self.store.facts.depth() > 0 {
            self.store.facts.write(Piece::Word(self.at.lexeme));
            let (fact, lost_digits) = self.word_fact(self.lexeme());
            self.note_value(fact, lost_digits, false);
        }
    }

    /// Notes a whole value that was written without the machine's events.
    pub fn note_json(&mut self, json: &[u8]) -> Option<()> {
        if self.store.facts.depth() == 0 {
            return Some(());
        }
        let mut reader = Jiter::new(json);
        let first = reader.peek().ok()?;
        self.note_json_value(&mut reader, first)
    }

    fn note_json_value(&mut self, reader: &mut Jiter, first: Peek) -> Option<()> {
        self.begin_lexeme();
        match first {
            Peek::Object => {
                self.note_open(true, false, false);
                let mut key = reader.known_object().ok()?;
                while let Some(text) = key {
                    self.begin_lexeme();
                    self.extend_lexeme(text.as_bytes());
                    self.note_key(false);
                    let first = reader.peek().ok()?;
                    deeper(|| self.note_json_value(reader, first))?;
                    key = reader.next_key().ok()?;
                }
                self.note_close();
            }
            Peek::Array => {
                self.note_open(false, false, false);
                let mut item = reader.known_array().ok()?;
                while let Some(first) = item {
                    deeper(|| self.note_json_value(reader, first))?;
                    item = reader.array_step().ok()?;
                }
                self.note_close();
            }
            Peek::String => {
                self.extend_lexeme(reader.known_str().ok()?.as_bytes());
                self.note_string(false);
            }
            _ => {
                let start = reader.current_index();
                reader.known_skip(first).ok()?;
                self.extend_lexeme(reader.slice_to_current(start));
                self.note_word();
            }
        }
        Some(())
    }

    /// Notes the end of a value in the innermost level, and says whether it is new at its place.
    fn note_value(&mut self, fact: Digest, lost_digits: Digest, is_string: bool) -> bool {
        let Some(&(mut level)) = self.store.facts.level() else { return false };
        let is_new = self.learn(fact);
        let depth = self.store.facts.depth();
        level.items += 1;
        level.other_items += u32::from(!is_string);
        if level.wants_distinct {
            // The places of the outermost array are its own. Inner arrays share theirs.
            level.has_near_repeat |= match depth {
                1 => !is_new,
                _ => !self.store.facts.add(Digest::of((fact, Tag::Item, level.id))),
            };
        }
        if level.wants_repeat {
            let exact = Digest::of((fact, Tag::Item, level.id, lost_digits));
            level.has_exact_repeat |= !self.store.facts.add(exact);
        }
        if depth > 1 {
            let mut part = fact;
            if level.is_object {
                level.sum = level.sum.plus(fact);
            } else {
                level.sum = Digest::of((level.sum, fact));
                part = level.sum;
                self.learn(level.sum);
                self.store.longest_remembered =
                    self.store.longest_remembered.max(level.items as usize);
            }
            if lost_digits != Digest::default() {
                level.lost_digits = level.lost_digits.plus(Digest::of((part, lost_digits)));
            }
        }
        let facts = &mut self.store.facts;
        facts.change(level);
        if facts.doubt().depth == depth {
            facts.set_doubt(facts.outer_doubt(facts.doubt()));
        }
        is_new
    }

    /// The fact that `word` stands at the current place, and the digits that its rounding loses.
    pub(super) fn word_fact(&self, word: &[u8]) -> (Digest, Digest) {
        let slot = self.store.facts.level().map(|level| level.slot);
        let number = word.last().filter(|last| last.is_ascii_digit());
        let number = number.and_then(|_| Decimal::parse(std::str::from_utf8(word).ok()?).ok());
        let Some(number) = number else {
            return (Digest::of((slot, Tag::Keyword, word)), Digest::default());
        };
        let rounded = number.rounded();
        let lost_digits = if rounded == number { Digest::default() } else { Digest::of(&number) };
        (Digest::of((slot, Tag::Number, rounded)), lost_digits)
    }

    /// Whether the number or keyword `word` has never stood at the current place.
    pub(super) fn is_new_word(&self, word: &[u8]) -> bool {
        !self.store.facts.has(self.word_fact(word).0)
    }

    /// Whether the innermost array has the number or keyword `word` as an item.
    pub fn has_item(&self, word: &[u8]) -> bool {
        let (facts, (fact, _)) = (&self.store.facts, self.word_fact(word));
        facts.level().is_some_and(|level| match facts.depth() {
            1 => facts.has(fact),
            _ => facts.has(Digest::of((fact, Tag::Item, level.id))),
        })
    }

    /// A string that was closed unread is none that has stood there before.
    fn string_fact(&self, place: Digest, tag: Tag, unread: bool) -> Digest {
        if unread {
            return Digest::of((place, Tag::Unread));
        }
        let Hashed { text, digest } = self.hash_blocks();
        let rest = &self.store.decoded[text.end as usize..self.at.lexeme.end as usize];
        Digest::of((place, tag, digest, rest))
    }

    fn hash_blocks(&self) -> Hashed {
        let (mut hashed, IndexRange { start, end }) = (self.store.facts.hashed(), self.at.lexeme);
        if hashed.text.start != start {
            hashed = Hashed { text: IndexRange { start, end: start }, digest: Digest::default() };
        }
        while hashed.text.end + BLOCK <= end {
            let block = &self.store.decoded[hashed.text.end as usize..][..BLOCK as usize];
            hashed.digest = Digest::of((hashed.digest, block));
            hashed.text.end += BLOCK;
        }
        hashed
    }

    /// Hashes the whole blocks of the lexeme, once for all the tokens that will be tried after it.
    #[inline]
    pub fn hash_ahead(&mut self) {
        if self.store.facts.depth() > 0 && self.lexeme_len() >= BLOCK as usize {
            let hashed = self.hash_blocks();
            if hashed.text != self.store.facts.hashed().text {
                self.store.facts.set_hashed(hashed);
            }
        }
    }

    fn add_string(&mut self, place: Digest) {
        let strings = self.store.remember(self.store.facts.strings(place), self.at.lexeme);
        self.store.facts.set_strings(place, strings);
    }

    /// The keys, or else the strings, that earlier items have had at the current place.
    pub(super) fn earlier_strings(&self, are_keys: bool) -> History {
        let (facts, place) =
            (&self.store.facts, |it: &Level| if are_keys { it.place } else { it.slot });
        facts.level().map_or(History::EMPTY, |level| facts.strings(place(level)))
    }

    /// The items of the innermost array so far, as a JSON array.
    pub fn earlier_items(&self) -> String {
        let (mut json, decoded) = (Vec::new(), &self.store.decoded);
        for piece in self.store.facts.pieces() {
            let is_first = matches!(json.last(), None | Some(b'[' | b'{' | b':'));
            if !is_first && !matches!(piece, Piece::Bracket(b']' | b'}')) {
                json.push(b',');
            }
            match piece {
                Piece::Bracket(bracket) => json.push(bracket),
                Piece::Word(text) => json.extend_from_slice(&decoded[range(text)]),
                Piece::Key(text) | Piece::String(text) => {
                    json.push(b'"');
                    json.extend_from_slice(&escaped(&decoded[range(text)]));
                    json.push(b'"');
                    json.extend(matches!(piece, Piece::Key(_)).then_some(b':'));
                }
            }
        }
        json.push(b']');
        String::from_utf8_lossy(&json).into_owned()
    }
}
