//! Reads an output back: values, the parts of a turn, and captures.
//!
//! The engine's tracer follows the text through the grammar's labelled rules, and says how much of it
//! is settled. `roles` hands that much to the role that it lies in. For a value, that is a reporter,
//! which is the schema's own recogniser. What they report goes into the `findings`.
//!
//! `steps` takes each token or text through all that, and takes it back in a rollback.

mod captures;
mod event;
mod findings;
mod message;
mod roles;
mod source;
mod steps;
mod text;
mod transcript;

use std::fmt;
use std::sync::Arc;

use crate::engine::trace::{LabelledRules, Tracer};
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::syntax::rules::label::{Mark, Role};
use crate::vocab::TokenId;
pub use captures::Capture;
pub use event::{Event, EventKind, ValueType};
use findings::Findings;
pub use message::{AssistantMessage, ToolCall};
use roles::Roles;
pub(super) use source::ParserSource;
use steps::{Journal, Step};
use transcript::Transcript;

/// Reads one output back, with the grammar that made its masks.
///
/// Take one for each request from a [`CompiledGrammar`](crate::CompiledGrammar). It returns an [`Event`]
/// as soon as no later text can change it. Once adjacent deltas are [joined](Event::join), the events
/// are the same however the output is cut up.
///
/// ```
/// use maskwright::{EventKind, Grammar, Token, Vocabulary};
///
/// let tokens = [r#"{"name":""#, "Ada", r#"","age":3"#, "6}", "<eos>"].map(|text| Token::Text(text.into()));
/// let compiled = Grammar::from_json_schema(r#"{"type": "object"}"#)?.compile(&Vocabulary::new(tokens, &[4])?)?;
///
/// let mut parser = compiled.parser()?;
/// let events = parser.feed(&[0, 1, 2])?;
/// assert_eq!((events[2].kind(), events[2].text()), (EventKind::StringDelta, "Ada"));
/// assert_eq!((events[2].pointer().unwrap(), events[2].tokens()), ("/name".into(), 1..2));
/// assert_eq!(parser.json().unwrap(), r#"{"name":"Ada"}"#); // the 3 may yet go on
///
/// parser.feed(&[3, 4])?;
/// assert_eq!(parser.value()?.unwrap()["age"], 36);
/// # Ok::<(), maskwright::Error>(())
/// ```
///
/// # Errors
///
/// Each call that reads fails with [`Refused`](ErrorKind::Refused) at text that the grammar does not
/// allow, and [`Error::offset`] is where that begins. The parser has then read all before the refused
/// token or character, and [`take_events`](Self::take_events) gives the events of that. A step that passes
/// one of the [`Limits`](crate::Limits) is a [`Limit`](ErrorKind::Limit) error, and changes nothing.
#[derive(Clone)]
pub struct Parser {
    rules: Arc<LabelledRules>,
    /// The request's own stop tokens.
    stop_tokens: Vec<TokenId>,
    drops_leading_space: bool,
    tracer: Tracer,
    transcript: Transcript,
    roles: Roles,
    findings: Findings,
    /// The end of a text that may be the beginning of a token's name. It has not been read.
    held: Vec<u8>,
    journal: Journal,
}

impl Parser {
    pub(super) fn new(
        rules: Arc<LabelledRules>,
        stop_tokens: Vec<TokenId>,
        drops_leading_space: bool,
    ) -> Self {
        let (transcript, findings, held, journal) = Default::default();
        let (tracer, roles) = (Tracer::new(), Roles::new());
        let mut parser = Parser {
            rules,
            stop_tokens,
            drops_leading_space,
            tracer,
            transcript,
            roles,
            findings,
            held,
            journal,
        };
        parser.save();
        parser
    }

    /// Reads tokens, each of which is one step. End-of-sequence or a stop token ends the text.
    pub fn feed(&mut self, tokens: &[TokenId]) -> Result<Vec<Event>> {
        for &token in tokens {
            self.step(Step::Token(token), &[])?;
        }
        Ok(self.take_events())
    }

    /// Reads text, in one step. It may end inside a character or a marker.
    ///
    /// A control token's name is that token wherever the grammar takes it. Caps in tokens do not apply.
    /// Call [`finish`](Self::finish) at the end.
    pub fn feed_text(&mut self, text: impl AsRef<[u8]>) -> Result<Vec<Event>> {
        let text = text.as_ref();
        self.step(Step::Text(text.len()), text)?;
        Ok(self.take_events())
    }

    /// Ends the text as end-of-sequence does, in one step. That gives the events which only the end
    /// decides. A text that is not complete is refused, and what was read of it still stands.
    pub fn finish(&mut self) -> Result<Vec<Event>> {
        self.step(Step::Finish, &[])?;
        Ok(self.take_events())
    }

    /// The events that no call has returned yet. There are some only after an error.
    #[inline]
    pub fn take_events(&mut self) -> Vec<Event> {
        self.findings.take_events(&self.transcript)
    }

    /// Takes back the last `steps`, and with them their events.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if there were fewer.
    pub fn rollback(&mut self, steps: usize) -> Result<()> {
        let Some(kept) = self.steps().checked_sub(steps) else {
            let cause = format!("cannot roll back {steps} steps: there were {}", self.steps());
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        work::step(|| self.go_back(kept))
    }

    /// An independent parser at the same point, with the same steps to roll back.
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// The number of steps: one for each token, and for each call of `feed_text` or `finish`.
    pub fn steps(&self) -> usize {
        self.journal.len()
    }

    /// Whether the text has ended.
    pub fn is_finished(&self) -> bool {
        self.tracer.is_ended()
    }

    /// The text that has been read, which is what spans count. A control token is written as its name,
    /// and one that only ends the text is left out.
    pub fn text(&self) -> &[u8] {
        &self.transcript.text
    }

    /// The latest value so far, as compact JSON. In a turn that is the response, or the arguments of
    /// the latest call.
    ///
    /// It is always valid JSON. It holds a growing string, but never half a number, key or constant.
    /// Numbers are spelled as the model wrote them.
    pub fn json(&self) -> Option<String> {
        self.findings.json()
    }

    /// The value of [`json`](Self::json). It takes time in proportion to the whole value, so follow a
    /// long one by its events.
    ///
    /// # Errors
    ///
    /// [`Limit`](ErrorKind::Limit) if `serde_json` cannot hold it: it is more than 127 levels deep, or a
    /// constant of the schema is past the range of `f64`.
    pub fn value(&self) -> Result<Option<serde_json::Value>> {
        let value = self.json().map(|json| serde_json::from_str(&json)).transpose();
        value.map_err(|error| Error::from_source(ErrorKind::Limit, error).about("the value"))
    }

    /// The turn so far. If the grammar is not one of tools, all its text is content.
    pub fn message(&self) -> AssistantMessage {
        let is_of_turn = |mark: &Mark| matches!(mark, Mark::Begin(Role::Content | Role::Call(_)));
        if self.rules.labels().marks().any(is_of_turn) {
            return self.findings.message();
        }
        let text = &self.text()[..self.transcript.char_start(self.text().len())];
        let content = (!text.is_empty()).then(|| String::from_utf8_lossy(text).into());
        AssistantMessage { content, ..AssistantMessage::default() }
    }
}

impl fmt::Debug for Parser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parser")
            .field("steps", &self.steps())
            .field("finished", &self.is_finished())
            .finish()
    }
}
