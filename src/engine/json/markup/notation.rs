//! A style joined with a vocabulary.

use std::sync::{Arc, OnceLock};

use crate::automata::regular::Language;
use crate::engine::json::values::Reach;
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;
use crate::syntax::styles::{MARKUPS, Markup, keys_after, not_in_keys};
use crate::vocab::{Piece, TokenId, Vocabulary};

/// A byte, or [`CONTROLS`] plus the id of a control token.
pub(super) type Unit = u32;
pub(super) const CONTROLS: Unit = 256;

/// A set of markers, one bit each.
pub(super) type Markers = u16;

pub(super) const KEY_OPEN: Markers = 1;
pub(super) const KEY_CLOSE: Markers = 1 << 1;
pub(super) const ITEM_OPEN: Markers = 1 << 2;
/// The end of an element whose content is complete.
pub(super) const CLOSE: Markers = 1 << 3;
/// The end of an element that holds other elements. It closes their container too.
pub(super) const LEAVE: Markers = 1 << 4;
/// The opening quote of a braced style.
pub(super) const QUOTE: Markers = 1 << 5;
/// The end of the top-level object, which has no text.
pub(super) const END: Markers = 1 << 6;
/// The bit of the style's first opener.
pub(super) const FIRST_OPENER: u32 = 7;

/// Each marker of a set.
pub(super) fn each(markers: Markers) -> impl Iterator<Item = Markers> {
    (0..Markers::BITS).map(|bit| 1 << bit).filter(move |marker| markers & marker != 0)
}

pub(super) fn is_space(unit: Unit) -> bool {
    u8::try_from(unit).is_ok_and(|byte| SPACES.contains(byte))
}

/// The kinds of text that the JSON reader is given as a string.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextKind {
    /// A value without quotes or escapes.
    Raw,
    Key,
    /// A string or key inside an element's JSON.
    Quoted,
}

/// A style's markers as units of one vocabulary, and the tables that its masks need.
pub(super) struct Notation {
    pub markup: &'static Markup,
    /// The text of each marker, in the order of their bits.
    markers: Vec<Vec<Unit>>,
    pub stop: Vec<Unit>,
    /// The markers that whitespace may come before.
    pub after_gap: Markers,
    /// The control tokens in the markers.
    pub controls: Vec<TokenId>,
    pub not_in_keys: ByteSet,
    /// The keys that need no declaration, and the same with one space before them.
    pub keys: Language,
    pub spaced_keys: Language,
    /// For each [`TextKind`], the tokens that may begin to close it.
    pub leavers: [Vec<TokenId>; 3],
    /// How much of a state one token can see, which is all that a mask's identity holds.
    pub reach: Reach,
    /// The length of the longest token that holds a whole marker which opens an element.
    pub longest_tagged: usize,
    /// The most tokens that it takes to write again what one token adds to the names of elements.
    pub name_tokens: usize,
}

#[derive(Default)]
struct Notations([OnceLock<Arc<Notation>>; MARKUPS.len()]);

impl Notation {
    pub fn of(markup: &'static Markup, vocabulary: &Vocabulary) -> Arc<Notation> {
        let all = vocabulary.table(|_| Notations::default());
        all.0[markup.index()].get_or_init(|| Arc::new(Notation::new(markup, vocabulary))).clone()
    }

    fn new(markup: &'static Markup, vocabulary: &Vocabulary) -> Self {
        let spell = |text: &str| -> Vec<Unit> {
            let pieces = vocabulary.pieces(text).into_iter();
            let units = pieces.flat_map(|piece| match piece {
                Piece::Text(text) => text.bytes().map(Unit::from).collect(),
                Piece::Control(token) => vec![CONTROLS + token],
            });
            units.collect()
        };
        let stop = spell(markup.stop);
        let close = [stop.clone(), spell(markup.after_stop)].concat();
        let mut markers =
            Vec::from([markup.key_open, markup.key_close, markup.item_open].map(spell));
        markers.extend([close.clone(), close, stop.clone(), Vec::new()]);
        markers.extend(markup.openers.iter().map(|(opener, _)| spell(opener)));
        let controls = markers.iter().flatten().filter_map(|unit| unit.checked_sub(CONTROLS));
        let padded = if markup.pads_content { CLOSE } else { 0 };
        let openers = if markup.has_gap_before_opener { Markers::MAX << FIRST_OPENER } else { 0 };

        let not_in_keys = not_in_keys(markup);
        Notation {
            markup,
            after_gap: KEY_OPEN | ITEM_OPEN | LEAVE | padded | openers,
            controls: controls.collect(),
            keys: keys_after("", not_in_keys),
            spaced_keys: keys_after(" ", not_in_keys),
            not_in_keys,
            leavers: leavers(markup, &stop, vocabulary),
            reach: reach(markup, vocabulary),
            longest_tagged: longest_tagged(markup, vocabulary),
            name_tokens: name_tokens(markup, vocabulary),
            markers,
            stop,
        }
    }

    /// The text of one marker.
    #[inline]
    pub fn units(&self, marker: Markers) -> &[Unit] {
        &self.markers[marker.trailing_zeros() as usize]
    }
}

fn longest_tagged(markup: &Markup, vocabulary: &Vocabulary) -> usize {
    let has = |text: &[u8], marker: &str| {
        !marker.is_empty() && text.windows(marker.len()).any(|part| part == marker.as_bytes())
    };
    let texts = vocabulary.texts().map(|(_, text)| text).filter(|text| text.contains(&b'<'));
    let tagged = texts.filter(|text| has(text, markup.key_open) || has(text, markup.item_open));
    tagged.map(<[u8]>::len).max().unwrap_or(0)
}

/// A token that lies inside a name is itself written again. One that also has a marker's byte is not.
fn name_tokens(markup: &Markup, vocabulary: &Vocabulary) -> usize {
    /// The rest of a character that the token has begun.
    const CONTINUATIONS: usize = 3;
    let is_mark = |byte: &u8| b"<>".contains(byte);
    let texts = vocabulary.texts().map(|(_, text)| text).take_while(|_| markup.repeats_name);
    let marked = texts.filter(|text| text.iter().any(is_mark));
    let tokens =
        marked.map(|text| text.split(is_mark).map(|it| vocabulary.greedy_tokens(it)).sum());
    tokens.fold(1, usize::max) + CONTINUATIONS
}

fn leavers(markup: &Markup, stop: &[Unit], vocabulary: &Vocabulary) -> [Vec<TokenId>; 3] {
    let with = |test: &dyn Fn(&[u8]) -> bool| {
        vocabulary.texts().filter(|(_, text)| test(text)).map(|(token, _)| token).collect()
    };
    let head: Vec<u8> = stop.iter().map_while(|&unit| u8::try_from(unit).ok()).collect();
    let meets_stop = |text: &[u8]| {
        let agrees = |start: usize| text[start..].iter().zip(&head).all(|(a, b)| a == b);
        !head.is_empty() && (0..text.len()).any(agrees)
    };
    let ends_in_space = |text: &[u8]| text.last().is_some_and(|&byte| SPACES.contains(byte));
    let after_key = markup.key_close.as_bytes()[0];
    [
        with(&|text| meets_stop(text) || (markup.trims_newline && text.ends_with(b"\n"))),
        with(&|text| text.contains(&after_key) || (markup.is_braced && ends_in_space(text))),
        with(&|text| text.contains(&b'"')),
    ]
}

fn reach(markup: &Markup, vocabulary: &Vocabulary) -> Reach {
    let most = |bytes: &[u8]| {
        let set = ByteSet::of(bytes);
        let count = |text: &[u8]| text.iter().filter(|&&byte| set.contains(byte)).count();
        vocabulary.texts().map(|(_, text)| count(text)).max().unwrap_or(0) as u32
    };
    let longest = vocabulary.texts().map(|(_, text)| text.len()).max().unwrap_or(0);
    // Every marker that ends or begins a member has a `>`. After one, the reader also tries a comma
    // and a bracket to see which markers can follow, so the counts have some to spare.
    Reach {
        closing_brackets: most(b"]}>") + 2,
        commas: most(b",>\"") + 2,
        digits: most(b"0123456789"),
        chars: (longest + markup.stop.len() + 1) as u32,
    }
}
