//! Guesses at the next byte.
//!
//! Each kind of guess is a [`Reason`]: the next declared key, the model's usual whitespace, more of
//! a copied word. Several can apply at once, and the one that has most often been right is taken.

use std::ops::Range;

use smallvec::SmallVec;

use super::habits::{Habits, RateId, hash};
use super::outline::{Expect, Gap, Outline};
use super::reason::{Copying, Known, Reason, Sort, logarithm};
use super::source::{BREAK, Match, Mention, Source, is_word_byte};
use crate::engine::named_keys::NamedKeys;
use crate::engine::recognizer::{AnyRecognizer, Checkpoint};
use crate::matcher::only_byte;

/// The most gaps that one request keeps of its own.
const MOST_GAPS: usize = 32;
const MOST_USED: usize = 8;

/// A point in the accepted text or in a draft, apart from the recogniser's state.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    outline: Outline,
    copy: Option<Match>,
    /// The parts of the prompt that the latest values were copied from.
    used: SmallVec<[Range<usize>; MOST_USED]>,
}

impl Cursor {
    pub fn end_copy(&mut self) {
        self.copy = None;
    }
}

#[derive(Clone, Copy)]
struct Guess {
    byte: u8,
    chance: f32,
    rate: RateId,
}

/// All that is guessed at one point. The grammar allows each byte.
#[derive(Default)]
pub(super) struct Guesses {
    forced: Option<u8>,
    others: SmallVec<[Guess; 4]>,
    named: Option<NamedKeys>,
    /// Where the mention begins that a new value is guessed to be.
    mention: Option<usize>,
}

impl Guesses {
    /// The likeliest byte and its chance, once each chance is multiplied by the byte's `weight`.
    pub fn best(&self, weight: impl Fn(u8) -> f32) -> Option<(u8, f32)> {
        let weighted = self.others.iter().map(|it| (it.byte, it.chance * weight(it.byte)));
        let likeliest = weighted.reduce(|best, one| if one.1 > best.1 { one } else { best });
        self.forced.map(|byte| (byte, 1.0)).or(likeliest)
    }
}

/// Makes the guesses of one request, and learns from its output.
pub(super) struct Guesser<'a> {
    pub recognizer: &'a mut dyn AnyRecognizer,
    pub habits: &'a Habits,
    pub source: &'a mut Source,
    /// The request's own latest gap in each situation, which counts for more than the usual one.
    pub gaps: &'a mut Vec<(u64, Gap)>,
    pub cursor: &'a mut Cursor,
    pub at: Checkpoint,
}

impl Guesser<'_> {
    pub fn guesses(&mut self) -> Guesses {
        let mut out = Guesses { named: self.recognizer.named_keys(self.at), ..Guesses::default() };
        if let Some(named) = out.named {
            self.guess_key(named, &mut out);
        } else if !self.guess_rest_of_word(&mut out) {
            out.forced = only_byte(self.recognizer, self.at);
            if out.forced.is_none() {
                self.guess_symbols(&mut out);
                self.guess_copy(&mut out);
                self.guess_mention(&mut out);
            }
        }
        out
    }

    /// Steps over a byte of a draft, for which `guesses` were made.
    pub fn step(&mut self, guesses: &Guesses, byte: u8) -> Option<()> {
        self.at = self.recognizer.step(self.at, byte)?;
        let Cursor { outline, copy, used } = &mut *self.cursor;
        let ends_value = match outline.expect {
            Expect::StringChar => byte == b'"',
            expect => expect == Expect::Word && !is_word_byte(byte) && byte != b'.',
        };
        if let Some(copy) = copy.filter(|copy| ends_value && copy.next < self.source.prompt_bytes) {
            used.truncate(MOST_USED - 1);
            used.insert(0, copy.last(outline.lexeme_bytes));
        }
        outline.push(byte, guesses.named.map(|named| named.bytes.contains(byte)));
        self.source.text.push(byte);
        let extend = |copy: Option<Match>| self.source.extend(copy?, byte);
        let mention = extend(guesses.mention.map(|next| Match { next, length: 0 }));
        *copy = match outline.expect {
            Expect::Word => mention.or(extend(*copy)).map(|it| self.source.without_separator(it)),
            _ => extend(*copy).or(mention),
        };
        Some(())
    }

    /// Steps over the text of an accepted token, and learns from it if it is new.
    pub fn read(&mut self, text: &[u8], is_new: bool) -> Option<()> {
        // A draft begins where a token does and ends at its first wrong byte, so only the guesses up
        // to there say how drafts fare.
        let mut counts = is_new;
        for &byte in text {
            let guesses = if counts || self.cursor.outline.is_in_gap() {
                self.guesses()
            } else {
                Guesses { named: self.recognizer.named_keys(self.at), ..Guesses::default() }
            };
            for guess in guesses.others.iter().filter(|_| counts) {
                self.habits.count(guess.rate, guess.byte == byte);
            }
            counts &= guesses.best(|_| 1.0).is_some_and(|(best, _)| best == byte);
            if is_new {
                self.learn_choice(&guesses, byte);
            }
            self.step(&guesses, byte)?;
        }
        Some(())
    }

    fn learn_choice(&mut self, guesses: &Guesses, byte: u8) {
        let outline = &self.cursor.outline;
        if let Some(named) = guesses.named {
            if named.bytes.len() > 1 && named.bytes.contains(byte) {
                self.habits.vote(hash((outline.order(), named.bytes)), byte.into());
            }
            return;
        }
        let is_in_word = outline.expect == Expect::Word && !b",]}".contains(&byte);
        if guesses.forced.is_some() || !outline.is_in_gap() || is_in_word || byte <= b' ' {
            return;
        }
        // The length of an array is a value, so only objects have a usual end.
        if outline.container.is_object && self.symbols().contains(&Some(byte)) {
            self.habits.vote(hash((outline.order(), outline.expect == Expect::First)), byte.into());
        }
        let ((situation, _), gap) = (outline.gap_before(Some(byte)), outline.gap());
        self.habits.vote(situation, gap.to_bits());
        self.gaps.retain(|&(other, _)| other != situation);
        self.gaps.truncate(MOST_GAPS - 1);
        self.gaps.insert(0, (situation, gap));
    }

    fn allows(&mut self, byte: u8) -> bool {
        self.recognizer.step(self.at, byte).is_some()
    }

    fn add(&self, out: &mut Guesses, byte: u8, reason: Reason) {
        let rate = RateId::of(reason);
        out.others.push(Guess { byte, chance: self.habits.chance(rate, reason.prior()), rate });
    }

    fn guess_key(&mut self, named: NamedKeys, out: &mut Guesses) {
        let key = |is_first_declared, known| Reason::Key { is_first_declared, known };
        if named.bytes.len() == 1 {
            return self.add(out, named.first, key(true, Known::Only));
        }
        let usual = self.habits.usual(hash((self.cursor.outline.order(), named.bytes)));
        match usual.map(|usual| (usual.choice as u8, usual.lead)) {
            Some((byte, lead)) if byte == named.first => {
                self.add(out, byte, key(true, Known::Usual(lead)))
            }
            Some((byte, lead)) if named.bytes.contains(byte) => {
                self.add(out, byte, key(false, Known::Usual(lead)));
                self.add(out, named.first, key(true, Known::Unusual(lead)));
            }
            _ => self.add(out, named.first, key(true, Known::Not)),
        }
    }

    /// The two symbols between which the text chooses here, if it is in a container's list.
    fn symbols(&self) -> SmallVec<[Option<u8>; 2]> {
        let outline = &self.cursor.outline;
        match outline.expect {
            Expect::First if outline.container.is_object => [Some(b'"'), Some(b'}')].into(),
            Expect::CommaOrClose | Expect::Word => [Some(b','), Some(outline.closer())].into(),
            _ => SmallVec::new(),
        }
    }

    /// Guesses at the punctuation that comes next, or at the whitespace before it.
    fn guess_symbols(&mut self, out: &mut Guesses) {
        let mut symbols = match self.cursor.outline.expect {
            _ if self.cursor.outline.expects_value() => {
                let opener = b"\"{[".iter().copied().find(|&byte| self.allows(byte));
                return self.guess_gap(opener, Known::Only, out);
            }
            Expect::Next => return self.guess_gap(Some(b'"'), Known::Only, out),
            Expect::Colon => return self.guess_gap(Some(b':'), Known::Only, out),
            _ => self.symbols(),
        };
        symbols.retain(|symbol| symbol.is_some_and(|byte| self.allows(byte)));
        let (outline, has_choice) = (&self.cursor.outline, symbols.len() > 1);
        let usual = self.habits.usual(hash((outline.order(), outline.expect == Expect::First)));
        let mut usual = usual.map(|usual| (usual.choice as u8, usual.lead));
        if has_choice && usual.is_none() && outline.container.is_object && !self.has_named_key() {
            usual = Some((b'}', 0));
        }
        for symbol in symbols {
            let known = match usual {
                _ if !has_choice => Known::Only,
                Some((byte, lead)) if symbol == Some(byte) => Known::Usual(lead),
                Some((_, lead)) => Known::Unusual(lead),
                None => Known::Not,
            };
            self.guess_gap(symbol, known, out);
        }
    }

    /// Whether an object has a named key left. After a comma, fixed separators need their space.
    fn has_named_key(&mut self) -> bool {
        let ways: &[&[u8]] = match self.cursor.outline.expect {
            Expect::First => &[b"\""],
            _ => &[b",\"", b", \""],
        };
        ways.iter().any(|way| {
            let key = way.iter().try_fold(self.at, |at, &byte| self.recognizer.step(at, byte));
            key.is_some_and(|key| self.recognizer.named_keys(key).is_some())
        })
    }

    fn guess_gap(&mut self, symbol: Option<u8>, known: Known, out: &mut Guesses) {
        let outline = &self.cursor.outline;
        let (expect, has_begun) = (outline.expect, outline.has_whitespace());
        let (situation, conventional) = outline.gap_before(symbol);
        let own = self.gaps.iter().find(|&&(other, _)| other == situation);
        let own = own.map(|&(_, gap)| (gap, Known::Own));
        let usual = || {
            let usual = self.habits.usual(situation)?;
            Some((Gap::from_bits(usual.choice), Known::Usual(usual.lead)))
        };
        let (whitespace, gap) = own.or_else(usual).unwrap_or((conventional, Known::Not));
        let (byte, gap) = match outline.next_of(whitespace) {
            Ok(Some(byte)) if self.allows(byte) => (Some(byte), gap),
            Ok(_) => (symbol, gap),
            // Whitespace before a comma is rare, so it speaks for the closing bracket.
            Err(()) if symbol == Some(b',') && known != Known::Only => return,
            Err(()) => (symbol, Known::Unusual(0)),
        };
        let reason = if expect == Expect::Word {
            let source = self.copy().map(|copy| match self.source.text[copy.next..] {
                [b'.', b'0'..=b'9', ..] => Sort::Digit,
                ref rest => Sort::of(rest.first()),
            });
            Reason::AfterNumber { symbol, known, source }
        } else {
            Reason::Symbol { expect, symbol, known, gap, has_begun }
        };
        byte.into_iter().for_each(|byte| self.add(out, byte, reason));
    }

    fn copy(&mut self) -> Option<Match> {
        self.cursor.copy = self.cursor.copy.or_else(|| self.source.search());
        self.cursor.copy
    }

    /// Most bytes are in the middle of a word, where one guess will do.
    fn guess_rest_of_word(&mut self, out: &mut Guesses) -> bool {
        let Some(Match { next, length }) = self.cursor.copy else { return false };
        let &[before, byte] = &self.source.text[next - 1..=next] else { return false };
        let is_letter = |byte: u8| is_word_byte(byte) && !byte.is_ascii_digit();
        if !is_letter(before) || !is_letter(byte) || !self.allows(byte) {
            return false;
        }
        self.add(out, byte, Reason::RestOfWord { length: logarithm(length), is_first: false });
        true
    }

    /// Guesses that the text goes on as its longest match does, or else that its string ends.
    fn guess_copy(&mut self, out: &mut Guesses) {
        let outline = &self.cursor.outline;
        let (expect, lexeme_bytes) = (outline.expect, outline.lexeme_bytes);
        if outline.is_in_gap() && expect != Expect::Word && !outline.expects_value() {
            return;
        }
        let copying = self.copy().map(|Match { next, length }| {
            let text = &self.source.text;
            let word = text[..next].iter().rev().take(32).take_while(|&&byte| is_word_byte(byte));
            let before = if expect == Expect::StringChar && lexeme_bytes == 0 {
                Sort::Quote
            } else {
                Sort::of(word.last().or(text.get(next - 1)))
            };
            // An apostrophe before no letter closes a quotation.
            let closes =
                text[next] == b'\'' && !text.get(next + 1).is_some_and(u8::is_ascii_alphabetic);
            let after = if closes { Sort::Stop } else { Sort::of(text.get(next)) };
            let later = if matches!(after, Sort::Space | Sort::Stop) {
                Sort::of(text.get(next + 1))
            } else {
                after
            };
            let is_mid_word = is_word_byte(text[next - 1]) && is_word_byte(text[next]);
            let copying = Copying {
                expect,
                length: logarithm(length),
                is_from_prompt: next < self.source.prompt_bytes,
                is_whole: expect != Expect::Text && length >= lexeme_bytes.min(32),
                around: [before, after, later],
            };
            (text[next], copying, is_mid_word && after != Sort::Digit)
        });
        if let Some((byte, copying, is_mid_word)) = copying
            && byte != BREAK
            && !(expect == Expect::Word && !is_word_byte(byte) && byte != b'.')
            && self.allows(byte)
        {
            let rest_of_word = Reason::RestOfWord { length: copying.length, is_first: true };
            self.add(out, byte, if is_mid_word { rest_of_word } else { Reason::Copy(copying) });
        }
        if matches!(expect, Expect::StringChar | Expect::KeyChar) && self.allows(b'"') {
            let end = Reason::Quote(copying.map(|(_, copying, _)| copying));
            self.add(out, b'"', if lexeme_bytes == 0 { Reason::EmptyString } else { end });
        }
    }

    /// Guesses that a value begins with the next thing of its type that the question mentions.
    fn guess_mention(&mut self, out: &mut Guesses) {
        let Cursor { outline, used, .. } = &*self.cursor;
        let is_number = outline.expects_value();
        // Only once the gap is over has a number's place no other guess.
        let begins = match is_number {
            true => out.others.iter().all(|guess| guess.byte.is_ascii_digit()),
            false => outline.expect == Expect::StringChar && outline.lexeme_bytes == 0,
        };
        let mut unused = self.source.mentions.iter().filter(|&&(at, mention)| {
            (mention == Mention::Number) == is_number && !used.iter().any(|it| it.contains(&at))
        });
        let Some(&(at, mention)) = begins.then(|| unused.next()).flatten() else { return };
        let (unused, is_first) = (unused.take(2).count() as u8, used.is_empty());
        let byte = self.source.text[at];
        if self.allows(byte) {
            out.mention = Some(at);
            self.add(out, byte, Reason::Mention { mention, unused, is_first });
        }
    }
}
