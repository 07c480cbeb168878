//! Takes a parser through its steps, and back.
//!
//! Every part of a parser only grows along one text, so to go back is to cut each short. A [`Point`]
//! holds their lengths, which is several times what a token adds to them. So a point is saved only now
//! and then. A rollback goes to the last one before its target, and takes the steps after that again.

use super::Parser;
use super::findings::Progress;
use super::roles::RolePoint;
use super::transcript::Source;
use crate::engine::trace::TracePoint;
use crate::error::{Error, Result};
use crate::support::work;
use crate::vocab::TokenId;

/// A point is saved after this many steps or bytes, which bounds what a rollback reads again.
const MOST_STEPS: usize = 16;
const MOST_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Token(TokenId),
    /// A text of this length.
    Text(usize),
    Finish,
}

#[derive(Clone)]
struct Point {
    steps: usize,
    text_bytes: usize,
    trace: TracePoint,
    stretches: usize,
    roles: RolePoint,
    findings: Progress,
    held: Box<[u8]>,
}

/// The steps so far.
#[derive(Clone, Default)]
pub(super) struct Journal {
    steps: Vec<Step>,
    /// The texts of the steps, one after the other.
    texts: Vec<u8>,
    /// The first is that of the start.
    points: Vec<Point>,
}

impl Journal {
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline]
    fn is_point_due(&self) -> bool {
        self.points.last().is_none_or(|point| {
            self.steps.len() - point.steps >= MOST_STEPS
                || self.texts.len() - point.text_bytes >= MOST_BYTES
        })
    }

    fn stored_bytes(&self) -> usize {
        self.steps.len() * size_of::<Step>()
            + self.texts.len()
            + self.points.len() * size_of::<Point>()
    }
}

impl Parser {
    /// Takes a step, which has `text` if it is one of text. If it fails, nothing has changed, unless
    /// that text is refused: then the step is the part before the refusal.
    #[inline]
    pub(super) fn step(&mut self, step: Step, text: &[u8]) -> Result<()> {
        let steps = self.journal.len();
        let done = work::step(|| {
            let refusal = self.read(step, text)?;
            self.journal.steps.push(step);
            self.journal.texts.extend_from_slice(text);
            // With a point after it, a refused text is never read again.
            if refusal.is_some() || self.journal.is_point_due() {
                self.save();
                self.rules.limits().check_matcher_bytes(self.stored_bytes())?;
            }
            Ok(refusal)
        });
        match done {
            Ok(refusal) => refusal.map_or(Ok(()), Err),
            Err(error) => work::step(|| self.go_back(steps)).and(Err(error)),
        }
    }

    /// An error inside the result is that of a text which was read up to there.
    #[inline]
    fn read(&mut self, step: Step, text: &[u8]) -> Result<Option<Error>> {
        let mut refusal = None;
        match step {
            Step::Token(token) => self.accept(token)?,
            Step::Text(1..) if self.is_finished() => {
                return Err(Error::refused(self.tracer.offset(), "text after the end"));
            }
            Step::Text(_) => refusal = self.read_text(text, false)?,
            Step::Finish => {
                self.read_held()?;
                if !self.is_finished() && !self.tracer.end(&self.rules) {
                    return Err(Error::refused(self.tracer.offset(), "the text to end"));
                }
            }
        }
        self.roles.catch_up(&self.rules, &self.tracer, &self.transcript, &mut self.findings)?;
        Ok(refusal)
    }

    /// An estimate. The recognisers of a value also keep to the limit by themselves.
    fn stored_bytes(&self) -> usize {
        self.journal.stored_bytes()
            + self.tracer.stored_bytes()
            + self.transcript.stored_bytes()
            + self.roles.stored_bytes()
            + self.findings.stored_bytes()
    }

    pub(super) fn save(&mut self) {
        self.journal.points.push(Point {
            steps: self.journal.steps.len(),
            text_bytes: self.journal.texts.len(),
            trace: self.tracer.save(),
            stretches: self.transcript.stretches(),
            roles: self.roles.save(),
            findings: self.findings.progress(),
            held: self.held[..].into(),
        });
    }

    /// Goes back to where it was after the first `steps`.
    pub(super) fn go_back(&mut self, steps: usize) -> Result<()> {
        let points = &mut self.journal.points;
        points.truncate(points.partition_point(|point| point.steps <= steps));
        let point = &points[points.len() - 1];
        self.tracer.restore(&point.trace);
        self.transcript.truncate(point.stretches);
        self.roles.restore(point.roles);
        self.findings.restore(&point.findings);
        self.held = point.held.to_vec();

        let (first, mut texts) = (point.steps, point.text_bytes);
        self.journal.steps.truncate(steps);
        for index in first..steps {
            let step = self.journal.steps[index];
            let length = if let Step::Text(length) = step { length } else { 0 };
            let text = self.journal.texts[texts..texts + length].to_vec();
            self.read(step, &text)?;
            texts += length;
        }
        self.journal.texts.truncate(texts);
        self.findings.forget_later_events();
        Ok(())
    }

    #[inline]
    fn read_held(&mut self) -> Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        self.read_text(&[], true)?.map_or(Ok(()), Err)
    }

    /// Takes a token as a matcher does.
    #[inline]
    fn accept(&mut self, token: TokenId) -> Result<()> {
        self.read_held()?;
        let Parser { rules, tracer, transcript, .. } = self;
        let (vocabulary, is_stop) = (rules.vocabulary(), self.stop_tokens.contains(&token));
        if let Some(mut text) = vocabulary.text(token).filter(|_| !is_stop && !tracer.is_ended()) {
            if self.drops_leading_space && transcript.stretches() == 0 {
                text = text.strip_prefix(b" ").unwrap_or(text);
            }
            transcript.push(text, Source::Token, true);
            return if tracer.read_token(rules, token, text) {
                Ok(())
            } else {
                Err(self.refusal().1)
            };
        }
        let ends = is_stop || vocabulary.eos_ids().contains(&token);
        if ends && (tracer.is_ended() || tracer.end(rules)) {
            transcript.push(&[], Source::Token, true);
            return Ok(());
        }
        let name = vocabulary.control_name(token).map(str::as_bytes).or(vocabulary.text(token));
        let (offset, text) = (tracer.offset(), name.unwrap_or_default());
        transcript.push(text, Source::Control(token), true);
        let is_read =
            !tracer.is_ended() && name.is_some() && tracer.read_whole(rules, token, text.len());
        if is_read && (!ends || tracer.end(rules)) {
            return Ok(());
        } else if is_read && !is_stop {
            // An end-of-sequence id that the grammar names ends the text wherever it stands.
            tracer.cut_short();
            return Ok(());
        }
        Err(match name {
            Some(name) => Error::refused(
                offset,
                format_args!("the token {:?}", String::from_utf8_lossy(name)),
            ),
            None => Error::refused(offset, format_args!("token {token}, which has no text,")),
        })
    }

    /// The error for the byte at which the tracer has stopped, and the start of its character.
    #[cold]
    pub(super) fn refusal(&self) -> (usize, Error) {
        const SHOWN_CHARS: usize = 12;
        let offset = self.transcript.char_start(self.tracer.offset());
        let rest = &self.text()[offset..];
        let rest = String::from_utf8_lossy(&rest[..rest.len().min(4 * SHOWN_CHARS)]);
        let shown = String::from_iter(rest.chars().take(SHOWN_CHARS));
        (offset, Error::refused(offset, format_args!("{shown:?}")))
    }
}
