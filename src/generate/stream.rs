//! A generation as an iterator of the parser's events.

use std::collections::VecDeque;
use std::ops::{ControlFlow, DerefMut};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::batch::Batch;
use super::chat::ChatTurn;
use super::extract::typed;
use super::{Generation, LanguageModel, Output, Step};
use crate::error::Result;
use crate::matcher::MatcherOptions;
use crate::matcher::{AssistantMessage, Event, Parser};
use crate::vocab::TokenId;

type ContextOf<M> = <<M as std::ops::Deref>::Target as LanguageModel>::Context;

/// A generation that runs as far as its [`Event`]s are asked for. Dropping it stops the model.
///
/// `M` is `&mut` or a `Box` of the model. After an error there are no more events.
///
/// ```
/// # fn ask(model: impl maskwright::LanguageModel) -> maskwright::Result<()> {
/// let mut extractor = maskwright::Extractor::new(model);
/// let mut stream = extractor.stream::<Vec<String>>("List three colours in JSON.")?;
/// for colours in stream.partials() {
///     println!("so far: {}", colours?);
/// }
/// let colours: Vec<String> = stream.parse()?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Stream<M: DerefMut<Target: LanguageModel>> {
    model: M,
    /// `None` once the generation has stopped.
    batch: Option<Batch<ContextOf<M>>>,
    /// How it stopped, or why it failed.
    result: Option<Result<Output>>,
    has_reported_failure: bool,
    /// The tokens that are written but not parsed. They wait so that the value is never more than
    /// one token ahead of the events.
    tokens: VecDeque<TokenId>,
    events: VecDeque<Event>,
    parser: Parser,
    latest_partial: Option<String>,
    turn: Option<ChatTurn>,
}

fn into(tokens: &mut VecDeque<TokenId>) -> impl FnMut(usize, &Step) -> ControlFlow<()> {
    |_, step| {
        tokens.push_back(step.token);
        ControlFlow::Continue(())
    }
}

impl<M: DerefMut<Target: LanguageModel + Sized>> Stream<M> {
    /// Begins `generation`, without running the model yet. The events fail as
    /// [`generate`](crate::generate()) does.
    pub fn new(mut model: M, generation: Generation) -> Result<Self> {
        let drops = generation.grammar.vocabulary.drops_leading_space();
        let parser =
            generation.grammar.parser_with(&MatcherOptions::new().drop_leading_space(drops))?;
        let mut tokens = VecDeque::new();
        let batch = Some(Batch::start(&mut *model, [generation], &mut into(&mut tokens)));
        let events = VecDeque::new();
        Ok(Stream {
            model,
            batch,
            result: None,
            has_reported_failure: false,
            tokens,
            events,
            parser,
            latest_partial: None,
            turn: None,
        })
    }

    /// Says which turn of a chat this is, so that its calls get ids that no earlier call has.
    pub fn of_turn(mut self, turn: ChatTurn) -> Self {
        self.turn = Some(turn);
        self
    }

    /// The parser, which has the value and the captures so far.
    pub fn parser(&mut self) -> &mut Parser {
        &mut self.parser
    }

    /// The reasoning, content and calls so far.
    pub fn message(&self) -> AssistantMessage {
        self.turn.iter().fold(self.parser.message(), |message, turn| turn.with_ids(message))
    }

    /// The JSON value so far, after each token that changes it. In a turn with tools, that is the
    /// arguments of the latest call. Each item is a whole new value, so for a long output the events
    /// are far cheaper.
    pub fn partials(&mut self) -> impl Iterator<Item = Result<Value>> {
        std::iter::from_fn(move || {
            loop {
                if let Err(error) = self.next()? {
                    return Some(Err(error));
                }
                self.events.clear();
                let json = self.parser.json();
                if json != self.latest_partial {
                    self.latest_partial = json;
                    return self.parser.value().transpose();
                }
            }
        })
    }

    /// Runs the generation to its end, and skips the events that are left.
    pub fn finish(&mut self) -> Result<&Output> {
        self.for_each(drop);
        let result = self.result.as_ref().expect("the events end only when there is a result");
        result.as_ref().map_err(Clone::clone)
    }

    /// Finishes, and gives the JSON text as a `T`.
    ///
    /// # Errors
    ///
    /// [`Budget`](crate::ErrorKind::Budget) if the text was cut short.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T> {
        typed::parse(self.finish()?.whole_text()?)
    }

    /// Parses one more token, or else runs the model once. `false` if neither is left to do.
    fn advance(&mut self) -> bool {
        if let Some(token) = self.tokens.pop_front() {
            match self.parser.feed(&[token]) {
                Ok(events) => self.events.extend(events),
                Err(error) => {
                    self.events.extend(self.parser.take_events());
                    self.tokens.clear();
                    (self.batch, self.result) = (None, Some(Err(error)));
                }
            }
            return true;
        }
        let Some(batch) = &mut self.batch else { return false };
        if !batch.round(&mut *self.model, &mut into(&mut self.tokens)) {
            self.result = self.batch.take().and_then(|batch| batch.finish().pop());
        }
        true
    }
}

impl<M: DerefMut<Target: LanguageModel + Sized>> Iterator for Stream<M> {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        while self.events.is_empty() && self.advance() {}
        if let Some(event) = self.events.pop_front() {
            return Some(Ok(event));
        }
        let error = self.result.as_ref()?.as_ref().err().filter(|_| !self.has_reported_failure)?;
        self.has_reported_failure = true;
        Some(Err(error.clone()))
    }
}
