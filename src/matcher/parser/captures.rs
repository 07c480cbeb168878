//! The named parts of an output.

use std::borrow::Cow;
use std::ops::Range;

use super::Parser;
use super::transcript::Transcript;
use crate::automata::regular::{Language, TextState};
use crate::error::Result;
use crate::support::work;
use crate::syntax::rules::label::Capture as Label;

/// The text of a rule with `[capture]`, of a tag's content, or of a regex's named group.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Capture<'a> {
    name: &'a str,
    text: &'a [u8],
    start: usize,
    tokens: Range<usize>,
}

impl<'a> Capture<'a> {
    fn new(name: &'a str, bytes: Range<usize>, transcript: &'a Transcript) -> Self {
        let (start, tokens) = (bytes.start, transcript.tokens_of(&bytes));
        Capture { name, text: &transcript.text[bytes], start, tokens }
    }

    /// The name of the capture or group. That of a tag is the marker that it begins with.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its text. Only a grammar that takes any token can split a character, which gives U+FFFD.
    pub fn text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.text)
    }

    /// Its span in the parser's [text](Parser::text).
    pub fn bytes(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The positions of the tokens that hold those bytes.
    pub fn tokens(&self) -> Range<usize> {
        self.tokens.clone()
    }
}

impl Parser {
    /// The captures in the order in which they begin, each before those inside it. One that is
    /// repeated is listed each time, but a regex's group only for its last match.
    ///
    /// Before the text has ended, these are the complete ones of one reading, which later text may
    /// overturn.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for the groups of a regex that has a lookaround.
    ///
    /// ```
    /// use maskwright::{Grammar, Token, Vocabulary};
    ///
    /// let vocabulary = Vocabulary::new([Token::Control("<eos>".into())], &[0])?;
    /// let mut parser = Grammar::from_regex(r"(?<year>\d{4})-(?<month>\d\d)")?.compile(&vocabulary)?.parser()?;
    /// parser.feed_text("2027-03")?;
    /// let captures = parser.captures()?;
    /// assert_eq!((captures[1].name(), &*captures[1].text()), ("month", "03"));
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn captures(&mut self) -> Result<Vec<Capture<'_>>> {
        let found = work::step(|| Ok(self.tracer.captures(&self.rules)))?;
        let (labels, transcript) = (&self.rules.labels().captures, &self.transcript);
        let is_ignored = |(id, _): &&(u32, _)| labels[*id as usize] == Label::Ignored;
        let ignored = joined(found.iter().filter(is_ignored).map(|(_, bytes)| bytes.clone()));
        let mut captures = Vec::new();
        for (id, bytes) in found {
            let bytes = trimmed(bytes, &ignored);
            let (start, text) = (bytes.start, &transcript.text[bytes.clone()]);
            let mut add = |name, bytes| captures.push(Capture::new(name, bytes, transcript));
            match &labels[id as usize] {
                Label::Named(name) => add(&**name, bytes),
                Label::Suffixed(suffix, names) => {
                    let middle = start + suffix_start(suffix, &String::from_utf8_lossy(text));
                    for (name, bytes) in names.iter().zip([start..middle, middle..bytes.end]) {
                        if let Some(name) = name {
                            add(name, bytes);
                        }
                    }
                }
                Label::Groups(regex) => {
                    let groups = regex.0.find(text)?.into_iter().flatten();
                    let mut groups =
                        Vec::from_iter(groups.filter_map(|(name, at)| Some((name, at?))));
                    groups.sort_by_key(|(_, at)| at.start);
                    groups
                        .into_iter()
                        .for_each(|(name, at)| add(name, start + at.start..start + at.end));
                }
                Label::Ignored => {}
            }
        }
        Ok(captures)
    }
}

/// Ascending spans, in which those that touch are one.
fn joined(spans: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut spans = Vec::from_iter(spans);
    spans.dedup_by(|next, span| {
        let touches = span.end == next.start;
        span.end = if touches { next.end } else { span.end };
        touches
    });
    spans
}

/// `bytes` without the `ignored` text at its ends.
fn trimmed(mut bytes: Range<usize>, ignored: &[Range<usize>]) -> Range<usize> {
    let around = |byte: usize| {
        ignored
            .get(ignored.partition_point(|span| span.end <= byte))
            .filter(|span| span.start <= byte)
    };
    if let Some(span) = around(bytes.start) {
        bytes.start = span.end.min(bytes.end);
    }
    if let Some(span) = bytes.clone().next_back().and_then(around) {
        bytes.end = span.start;
    }
    bytes
}

/// Where the longest ending of `text` that is in `suffix` begins.
fn suffix_start(suffix: &Language, text: &str) -> usize {
    // Each state that some ending has reached, with the earliest start of those.
    let mut endings: Vec<(TextState, usize)> = Vec::new();
    for (offset, c) in text.char_indices() {
        let begun = endings.into_iter().chain(suffix.start().map(|start| (start, offset)));
        endings =
            begun.filter_map(|(state, start)| Some((suffix.step(state, c)?, start))).collect();
        endings.sort_unstable();
        endings.dedup_by_key(|&mut (state, _)| state);
    }
    let whole = endings.into_iter().filter(|&(state, _)| suffix.is_accepting(state));
    whole.map(|(_, start)| start).min().unwrap_or(text.len())
}
