//! Typed values, regex matches, quotes and replies from a model.

mod integer_keys;
mod pattern;
mod places;
mod scalars;
mod tools;
pub(super) mod typed;

use std::ops::{ControlFlow, Range};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::quotes::Quotes;
use super::{
    Chat, ChatMessage, GenerateOptions, Generation, LanguageModel, Output, Stream, generate,
    model_failed,
};
use crate::draft::Drafter;
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::AssistantMessage;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::GrammarOptions;
use crate::vocab::TokenId;
pub use pattern::{Match, Pattern};

/// Asks a model for one value at a time. The model sees the prompt and not the grammar, so the prompt
/// should say what the answer holds.
///
/// ```
/// # fn ask(model: impl maskwright::LanguageModel) -> maskwright::Result<()> {
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Person {
///     name: String,
///     age: u8,
/// }
///
/// let mut extractor = maskwright::Extractor::new(model);
/// let person: Person = extractor.extract("Give the name and age in JSON: Maria is 34.")?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Extractor<M> {
    pub(super) model: M,
    pub(super) options: GenerateOptions,
    pub(super) grammar_options: GrammarOptions,
    chat: Chat,
    pub(super) last_output: Option<Output>,
}

/// A span of a document.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Quote {
    /// Its text.
    pub text: String,
    /// The bytes of the document at which it first stands.
    pub range: Range<usize>,
}

impl<M: LanguageModel> Extractor<M> {
    /// An extractor with the default options.
    pub fn new(model: M) -> Self {
        Extractor {
            model,
            options: GenerateOptions::new().drafter(Drafter::new()),
            grammar_options: GrammarOptions::new(),
            chat: Chat::new(),
            last_output: None,
        }
    }

    /// The sampling, the budget and the bans of each call. Unless they have a drafter, the
    /// extractor keeps its own.
    pub fn options(mut self, options: GenerateOptions) -> Self {
        let drafter = options.drafter.clone().or(self.options.drafter);
        self.options = GenerateOptions { drafter, ..options };
        self
    }

    /// The whitespace, formats and limits of [`extract`](Self::extract) and [`reply`](Self::reply).
    pub fn grammar_options(mut self, options: GrammarOptions) -> Self {
        self.grammar_options = options;
        self
    }

    /// What comes before each prompt and each reply's chat: a system prompt, earlier messages and
    /// tools.
    pub fn chat(mut self, chat: Chat) -> Self {
        self.chat = chat;
        self
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model, to run it by hand.
    pub fn model_mut(&mut self) -> &mut M {
        &mut self.model
    }

    /// The output behind the latest answer, which says whether the budget shaped it.
    pub fn last_output(&self) -> Option<&Output> {
        self.last_output.as_ref()
    }

    /// The model's answer to `prompt`, as a `T`.
    pub fn extract<T: JsonSchema + DeserializeOwned>(&mut self, prompt: &str) -> Result<T> {
        self.extract_with(prompt, &self.grammar_options.clone())
    }

    /// Like [`extract`](Self::extract), with options for this call, such as a document's quotes.
    pub fn extract_with<T: JsonSchema + DeserializeOwned>(
        &mut self,
        prompt: &str,
        options: &GrammarOptions,
    ) -> Result<T> {
        typed::parse(self.text(&Grammar::from_type::<T>(&for_a_model(options))?, prompt)?)
    }

    /// Like [`extract`](Self::extract), as events and partial values.
    pub fn stream<T: JsonSchema + DeserializeOwned>(
        &mut self,
        prompt: &str,
    ) -> Result<Stream<&mut M>> {
        let grammar = Grammar::from_type::<T>(&for_a_model(&self.grammar_options))?;
        let generation = self.generation(&grammar, prompt)?;
        Stream::new(&mut self.model, generation)
    }

    /// The model's next message in `chat`. Its calls satisfy their tools' schemas, in which objects
    /// are closed. Running them is left to the caller.
    pub fn reply(&mut self, chat: &Chat) -> Result<AssistantMessage> {
        let mut stream = self.stream_reply(chat)?;
        let (output, message) = (stream.finish()?.clone(), stream.message());
        drop(stream);
        self.last_output.insert(output).whole_text()?;
        Ok(message)
    }

    /// Like [`reply`](Self::reply), as events.
    pub fn stream_reply(&mut self, chat: &Chat) -> Result<Stream<&mut M>> {
        self.last_output = None;
        let options = for_a_model(&self.grammar_options).closed_objects(true);
        let turn = self.chat.followed_by(chat).turn(&mut self.model, &options)?;
        let grammar = turn.grammar.compile(self.model.vocabulary())?;
        let generation = Generation::new(&grammar, &turn.prompt, &self.options);
        Ok(Stream::new(&mut self.model, generation)?.of_turn(turn))
    }

    /// The answer as a match of `pattern`, with its named groups.
    pub fn regex(&mut self, pattern: &Pattern, prompt: &str) -> Result<Match> {
        let text = self.text(pattern.grammar(), prompt)?;
        pattern.whole_match(text).ok_or_else(|| mismatch("the regex does not match the output"))
    }

    /// The answer as one of `quotes`, with its offsets.
    pub fn quote(&mut self, quotes: &Quotes, prompt: &str) -> Result<Quote> {
        let text = self.text(quotes.grammar(), prompt)?;
        let range = quotes.locate(text).ok_or_else(|| mismatch("the output is not a quote"))?;
        Ok(Quote { text: text.into(), range })
    }

    /// The answer as a whole text of `grammar`.
    pub fn text(&mut self, grammar: &Grammar, prompt: &str) -> Result<&str> {
        let generation = self.generation(grammar, prompt)?;
        let output = generate(&mut self.model, generation, |_| ControlFlow::Continue(()))?;
        self.last_output.insert(output).whole_text()
    }

    fn generation(&mut self, grammar: &Grammar, prompt: &str) -> Result<Generation> {
        self.last_output = None;
        let grammar = grammar.compile(self.model.vocabulary())?;
        let prompt = if self.chat.is_empty() {
            self.model.prompt(prompt).map_err(model_failed)?
        } else {
            self.prompt_of([ChatMessage::user(prompt)])?
        };
        Ok(Generation::new(&grammar, &prompt, &self.options))
    }

    /// The tokens that ask for the message after the extractor's own and `messages`.
    pub(super) fn prompt_of(
        &mut self,
        messages: impl IntoIterator<Item = ChatMessage>,
    ) -> Result<Vec<TokenId>> {
        self.chat.followed_by(&Chat::from_iter(messages)).prompt(&mut self.model)
    }
}

impl Output {
    pub(super) fn whole_text(&self) -> Result<&str> {
        if !self.stop.is_complete() {
            let cause = format!("the output was cut short after {} tokens", self.tokens.len());
            return Err(Error::new(ErrorKind::Budget, cause));
        }
        Ok(&self.text)
    }
}

/// `options`, with `plain_ascii` on unless they turn it off.
pub(super) fn for_a_model(options: &GrammarOptions) -> GrammarOptions {
    GrammarOptions { plain_ascii: options.plain_ascii.or(Some(true)), ..options.clone() }
}

fn mismatch(cause: &str) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}
