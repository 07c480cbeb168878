//! The text that a parser has read, and where its tokens end.

use std::ops::Range;

use crate::engine::report::Input;
use crate::vocab::TokenId;

/// What a stretch of the text came as.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Token,
    Control(TokenId),
    Text,
}

#[derive(Clone, Copy)]
struct Stretch {
    end: usize,
    /// The number of tokens that were fed up to its end.
    tokens: usize,
    source: Source,
}

#[derive(Clone, Default)]
pub(super) struct Transcript {
    /// A control token is written as its name.
    pub text: Vec<u8>,
    stretches: Vec<Stretch>,
}

impl Transcript {
    pub fn stretches(&self) -> usize {
        self.stretches.len()
    }

    pub fn stored_bytes(&self) -> usize {
        self.text.len() + self.stretches.len() * size_of::<Stretch>()
    }

    /// `is_fed` says whether the caller gave it as a token.
    #[inline]
    pub fn push(&mut self, text: &[u8], source: Source, is_fed: bool) {
        self.text.extend_from_slice(text);
        let tokens = self.tokens_in(self.stretches.len()) + usize::from(is_fed);
        self.stretches.push(Stretch { end: self.text.len(), tokens, source });
    }

    pub fn truncate(&mut self, stretches: usize) {
        self.stretches.truncate(stretches);
        self.text.truncate(self.stretches.last().map_or(0, |last| last.end));
    }

    #[inline]
    fn tokens_in(&self, stretches: usize) -> usize {
        self.stretches[..stretches].last().map_or(0, |last| last.tokens)
    }

    /// The number of stretches that end at or before `offset`.
    #[inline]
    fn ended_by(&self, offset: usize) -> usize {
        // Nearly every offset that is asked for lies in the last few.
        let recent = self.stretches.len().saturating_sub(4);
        let first =
            if self.stretches.get(recent).is_some_and(|it| it.end <= offset) { recent } else { 0 };
        first + self.stretches[first..].partition_point(|stretch| stretch.end <= offset)
    }

    /// The positions of the tokens that hold `bytes`.
    #[inline]
    pub fn tokens_of(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.tokens_in(self.ended_by(bytes.start));
        first..if bytes.is_empty() {
            first
        } else {
            self.tokens_in(self.ended_by(bytes.end - 1) + 1)
        }
    }

    /// The text of `bytes` as it came.
    #[inline]
    pub fn inputs(&self, bytes: Range<usize>) -> impl Iterator<Item = Input<'_>> {
        let mut start = bytes.start;
        self.stretches[self.ended_by(start)..].iter().map_while(move |stretch| {
            let end = stretch.end.min(bytes.end);
            let text = &self.text[start..end];
            (std::mem::replace(&mut start, end) < bytes.end).then_some(match stretch.source {
                Source::Token => Input::Token { text, is_last: end == stretch.end },
                Source::Control(token) => Input::Control(token),
                Source::Text => Input::Text(text),
            })
        })
    }

    /// `offset`, or the start of the character that it lies in.
    #[inline]
    pub fn char_start(&self, offset: usize) -> usize {
        let last = self.text[..offset].iter().rev().take(3);
        match (1..).zip(last).find(|(_, byte)| byte.leading_ones() != 1) {
            Some((back, byte)) if byte.leading_ones() as usize > back => offset - back,
            _ => offset,
        }
    }
}
