//! Reports a value that is written in a style, with the observer that JSON has.
//!
//! The reader holds back a value that fits several openers, and then takes all its text in one step.
//! Such a step is taken again here, one unit at a time, so that the observer sees each.

use super::MarkupMachine;
use super::notation::{CONTROLS, Markers, Unit, each};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use crate::engine::json::report::{Form, Observer};
use crate::engine::recognizer::Recognizer;
use crate::engine::report::{Input, Reporter, ValueSink};
use crate::syntax::schema::shapes::IndexRange;
use crate::vocab::Vocabulary;

/// A reader, and an observer of all that it has given the JSON reader.
struct Observed<'a> {
    reader: MarkupReader<'a>,
    vocabulary: &'a Vocabulary,
    observer: Observer,
    out: &'a mut dyn ValueSink,
}

/// Whether `after` is still in the undecided value that `before` is in.
fn is_still_held(before: &MarkupCursor, after: &MarkupCursor) -> bool {
    matches!(after.phase, Phase::Undecided(_)) && after.held.start == before.held.start
}

impl Observed<'_> {
    #[inline]
    fn step(&mut self, at: MarkupCursor, unit: Unit) -> Option<MarkupCursor> {
        let next = self.reader.step(at, unit)?;
        if let Phase::Undecided(openers) = at.phase {
            return if is_still_held(&at, &next) {
                Some(next)
            } else {
                self.decide(at, unit, openers)
            };
        }
        let length = match unit.checked_sub(CONTROLS) {
            Some(token) => self.vocabulary.control_name(token)?.len(),
            None => 1,
        };
        let ends_trimming = matches!(at.phase, Phase::Raw(raw) if raw.is_fresh);
        if ends_trimming && unit != Unit::from(b'\n') {
            self.see_as(&next, length, Form::Raw(self.observer.offset));
        } else {
            self.see(&next, length);
        }
        Some(next)
    }

    #[inline]
    fn see(&mut self, at: &MarkupCursor, length: usize) {
        let form = match at.phase {
            Phase::Json { .. } | Phase::Braced => Form::Json,
            Phase::Raw(raw) if raw.is_fresh => Form::Unplaced,
            Phase::Marker { .. } => Form::Unplaced,
            _ => Form::Raw(self.observer.offset + length),
        };
        self.see_as(at, length, form);
    }

    #[inline]
    fn see_as(&mut self, at: &MarkupCursor, length: usize, form: Form) {
        let values = self.reader.json.values(&at.json);
        self.observer.see(&at.json, &values, length, form, self.out);
    }

    /// Reads an undecided value as the only one of `openers` that takes `unit`.
    #[cold]
    fn decide(&mut self, at: MarkupCursor, unit: Unit, openers: Markers) -> Option<MarkupCursor> {
        let at = self.reader.hold(at, unit);
        let opener = each(openers).find(|&opener| self.reader.replay(at, opener).is_some())?;
        self.replay(at, opener)
    }

    fn replay(&mut self, at: MarkupCursor, opener: Markers) -> Option<MarkupCursor> {
        let held = IndexRange { start: at.held.end, ..at.held };
        let start = self.reader.open(MarkupCursor { held, ..at }, opener)?;
        self.see(&start, 0);
        at.held
            .indexes()
            .try_fold(start, |at, index| self.step(at, self.reader.units[index as usize]))
    }

    #[inline]
    fn settle(&mut self, mut at: MarkupCursor) -> Option<MarkupCursor> {
        while let Phase::Undecided(openers) = at.phase
            && self.reader.is_due(at, openers)
        {
            at = self.replay(at, 1 << openers.trailing_zeros())?;
        }
        Some(at)
    }

    fn finish(&mut self, mut at: MarkupCursor) -> Option<MarkupCursor> {
        while let Phase::Undecided(openers) = at.phase {
            let reader = &mut self.reader;
            let opener = each(openers).find(|&opener| {
                reader.replay(at, opener).is_some_and(|it| reader.is_complete(it))
            })?;
            at = self.replay(at, opener)?;
        }
        self.observer.finish(&self.reader.json.values(&at.json), self.out);
        Some(at)
    }

    fn read(&mut self, from: MarkupCursor, input: Input) -> Option<MarkupCursor> {
        let at = match input {
            Input::Token { text, is_last } => {
                let at = text.iter().try_fold(from, |at, &byte| self.step(at, byte.into()))?;
                if is_last { self.settle(at)? } else { at }
            }
            Input::Text(text) => text.iter().try_fold(from, |at, &byte| {
                self.step(at, byte.into()).and_then(|at| self.settle(at))
            })?,
            Input::Control(token) => {
                self.step(from, CONTROLS + token).and_then(|at| self.settle(at))?
            }
            Input::End => return self.finish(from),
        };
        self.observer.pause(&self.reader.json.values(&at.json), self.out);
        Some(at)
    }
}

impl Reporter for MarkupMachine {
    type Watch = (MarkupCursor, Observer);

    fn watch(&mut self, offset: usize, out: &mut dyn ValueSink) -> Self::Watch {
        let (at, mut observer) = (self.start(), Observer::new(offset));
        observer.see(&at.json, &self.reader().json.values(&at.json), 0, Form::Raw(offset), out);
        (at, observer)
    }

    fn report(
        &mut self,
        (from, observer): Self::Watch,
        input: Input,
        out: &mut dyn ValueSink,
    ) -> Option<Self::Watch> {
        let filler = self.filler();
        let (reader, vocabulary) = (filler.reader, &filler.shared.vocabulary);
        let mut observed = Observed { reader, vocabulary, observer, out };
        let (at, observer) = (observed.read(from, input)?, observed.observer);
        let json = self.shared.end_token(&mut self.store, from.json, at.json);
        Some((MarkupCursor { json, ..at }, observer))
    }
}
