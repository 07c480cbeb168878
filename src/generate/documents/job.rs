//! One call's way from documents to checked answers.
//!
//! A document is read in *windows*. One that is too long for the model's context, or for the
//! automaton of its spans, is halved until it fits.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use super::answer::Answer;
use super::options::ExtractOptions;
use super::questions::Questions;
use super::rows::{self, MOST_ROWS, MOST_TOKENS, Prefixes, Row};
use super::schema::Schema;
use super::windows::{Reading, halves, join};
use super::wording::Wording;
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Result};
use crate::generate::{
    ChatMessage, Extractor, GenerateOptions, Generation, LanguageModel, Output, common_prefix,
    generate_batch,
};
use crate::matcher::CompiledGrammar;
use crate::support::work;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::{GrammarOptions, KeyOrder, Whitespace};
use crate::vocab::TokenId;

const LONGEST_GROUNDED_WINDOW: usize = 1 << 15;
const SHORTEST_WINDOW: usize = 64;

/// A document, and the earlier answers for it that the type refused, each with its objection.
pub(super) struct Request<'a> {
    pub document: &'a str,
    pub history: Vec<ChatMessage>,
}

#[derive(Clone)]
struct Window {
    request: usize,
    bytes: Range<usize>,
    /// Whether it is asked by field. That is given up for a schema with which it does not work.
    by_field: bool,
}

/// A window that is ready for the model.
struct Ready {
    window: Window,
    prompt: Vec<TokenId>,
    grammars: Vec<CompiledGrammar>,
    reasoning: Option<String>,
}

pub(super) struct Job<'a, M: LanguageModel> {
    extractor: &'a mut Extractor<M>,
    options: &'a ExtractOptions,
    schema: Schema,
    /// The caller's own schema, with keys in any order.
    checker: CompiledGrammar,
    is_grounded: bool,
    by_field: Questions,
    whole: Questions,
    wording: Wording<'a>,
    prefixes: Prefixes<M::Context>,
}

impl<'a, M: LanguageModel> Job<'a, M> {
    pub fn new(
        extractor: &'a mut Extractor<M>,
        schema: &str,
        grammar_options: &GrammarOptions,
        options: &'a ExtractOptions,
    ) -> Result<Self> {
        let loose =
            grammar_options.clone().key_order(KeyOrder::Any).whitespace(Whitespace::default());
        let checker = Grammar::from_json_schema_with(schema, &loose)?;
        let checker = checker.compile(extractor.model.vocabulary())?;
        let mut grammar_options = grammar_options.clone();
        if grammar_options.whitespace == Whitespace::default() {
            // One layout leaves the model nothing to choose between the values.
            let (comma, colon) = (", ".into(), ": ".into());
            grammar_options.whitespace = Whitespace::Separators { comma, colon };
        }
        let schema = Schema::new(schema, &grammar_options)?;
        let grounded = schema.grounded(options.grounded)?;
        if options.grounded && grounded.is_none() {
            let cause =
                "nothing can be grounded: the schema has no string without a format or an enum";
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let written = grounded.as_ref().unwrap_or(&schema);
        let mut job = Job {
            by_field: Questions::by_field(written, &grammar_options)?,
            whole: Questions::whole(written, &grammar_options),
            wording: Wording::new(&schema, options)?,
            is_grounded: grounded.is_some(),
            prefixes: Prefixes::new(&[]),
            extractor,
            options,
            schema,
            checker,
        };
        for (index, (document, json)) in options.examples.iter().enumerate() {
            let answer =
                job.check(json.trim()).map_err(|it| it.about(format!("example {index}")))?;
            job.wording.add_example(document, answer.spaced());
        }
        let (one, other) = (job.prompt("a", &[], None)?, job.prompt("1", &[], None)?);
        job.check_room(&one).map_err(|error| error.about("with no document"))?;
        // The last shared token may join with the start of another document.
        job.prefixes = Prefixes::new(&one[..common_prefix(&one, &other).saturating_sub(1)]);
        Ok(job)
    }

    /// Reads `json` if the caller's schema allows it.
    fn check(&self, json: &str) -> Result<Answer> {
        let mut parser = self.checker.parser()?;
        let events = [parser.feed_text(json)?, parser.finish()?].concat();
        Answer::read(&events, &[], None)
    }

    fn prompt(
        &mut self,
        text: &str,
        history: &[ChatMessage],
        reasoning: Option<&str>,
    ) -> Result<Vec<TokenId>> {
        self.extractor.prompt_of(self.wording.messages(text, history, reasoning))
    }

    fn check_room(&self, prompt: &[TokenId]) -> Result<()> {
        let context = self.extractor.model.context_tokens();
        let answer = self.extractor.options.max_tokens.min(context / 8);
        let needed = (prompt.len() + answer).saturating_add(self.options.reasoning_tokens);
        if needed > context {
            let cause = format!(
                "the prompt and its answer need {needed} tokens, but the context holds {context}"
            );
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(())
    }

    fn questions(&mut self, window: &Window) -> &mut Questions {
        if window.by_field { &mut self.by_field } else { &mut self.whole }
    }

    /// `None` if the window has to be halved.
    fn prepare(&mut self, mut window: Window, request: &Request) -> Result<Option<Ready>> {
        let text = &request.document[window.bytes.clone()];
        if self.is_grounded && text.len() > LONGEST_GROUNDED_WINDOW {
            return Ok(None);
        }
        let prompt = self.prompt(text, &request.history, None)?;
        let vocabulary = self.extractor.model.vocabulary().clone();
        let fitted = self.check_room(&prompt).and_then(|()| {
            let limits = self.whole.limits();
            let spans = || work::compile(limits, || Language::from_word_spans(text, limits));
            self.is_grounded.then(spans).transpose()
        });
        let spans = match fitted {
            Err(error) if error.kind() == ErrorKind::Limit && text.len() > SHORTEST_WINDOW => {
                return Ok(None);
            }
            spans => spans?,
        };
        let mut grammars = self.questions(&window).grammars(spans.as_ref(), &vocabulary);
        if grammars.is_err() && window.by_field {
            window.by_field = false;
            grammars = self.whole.grammars(spans.as_ref(), &vocabulary);
        }
        let grammars = grammars.map_err(|error| match error.kind() {
            ErrorKind::Unsatisfiable => {
                error.about("no span of the document fits a required field")
            }
            _ => error,
        })?;
        Ok(Some(Ready { window, prompt, grammars, reasoning: None }))
    }

    /// Each request's answer.
    pub fn read(&mut self, requests: &[&Request]) -> Vec<Result<Reading>> {
        let whole = |(request, it): (usize, &&Request)| Window {
            request,
            bytes: 0..it.document.len(),
            by_field: true,
        };
        let mut pending = VecDeque::from_iter(requests.iter().enumerate().map(whole));
        let mut readings = Vec::from_iter(requests.iter().map(|_| Vec::new()));
        while !pending.is_empty() {
            let (mut group, mut tokens, mut results) = (Vec::new(), 0, Vec::new());
            while group.len() < MOST_ROWS
                && tokens < MOST_TOKENS
                && let Some(window) = pending.pop_front()
            {
                let request = requests[window.request];
                if request.document[window.bytes.clone()].trim().is_empty() {
                    continue;
                }
                match self.prepare(window.clone(), request) {
                    Ok(Some(ready)) => {
                        tokens += ready.prompt.len();
                        group.push(ready);
                    }
                    Ok(None) => {
                        for bytes in halves(request.document, &window.bytes).into_iter().rev() {
                            pending.push_front(Window { bytes, ..window });
                        }
                    }
                    Err(error) => results.push((window, Err(error))),
                }
            }
            if self.options.reasoning_tokens > 0 {
                group = self.reason(group, requests, &mut results);
            }
            for (ready, reading) in group.iter().zip(self.answer(&group, requests)) {
                let window = ready.window.clone();
                match reading.as_ref().ok().and_then(|it| self.check(&it.answer.json()).err()) {
                    None => results.push((window, reading)),
                    Some(_) if window.by_field => {
                        pending.push_front(Window { by_field: false, ..window })
                    }
                    Some(error) => {
                        results.push((window, Err(error.about("the schema refuses the answer"))))
                    }
                }
            }
            for (window, reading) in results {
                readings[window.request].push((window.bytes.start, reading));
            }
        }
        let root = self.schema.expand(vec![self.schema.root()]);
        let joined = readings.into_iter().map(|windows| {
            let mut reading = join(windows, |answer| self.check(&answer.json()).is_ok())?;
            reading.answer.order_keys(&root);
            Ok(reading)
        });
        joined.collect()
    }

    /// Lets the model reason about each window, and makes its prompt ask for the answer.
    fn reason(
        &mut self,
        group: Vec<Ready>,
        requests: &[&Request],
        failures: &mut Vec<(Window, Result<Reading>)>,
    ) -> Vec<Ready> {
        let Extractor { model, options, .. } = &mut *self.extractor;
        let options = options.clone().max_tokens(self.options.reasoning_tokens.saturating_add(1));
        let options = options.budget(true).min_tokens(0).end_repetition(false);
        let outputs = match Grammar::from_regex("(?s).*")
            .and_then(|it| it.compile(model.vocabulary()))
        {
            Ok(grammar) => {
                let rows = group.iter().map(|it| Generation::new(&grammar, &it.prompt, &options));
                generate_batch(model, rows, |_, _| ControlFlow::Continue(()))
            }
            Err(error) => vec![Err(error); group.len()],
        };
        let mut reasoned = Vec::new();
        for (ready, output) in group.into_iter().zip(outputs) {
            let Request { document, history } = requests[ready.window.request];
            let asked = output.and_then(|Output { text, .. }| {
                let prompt =
                    self.prompt(&document[ready.window.bytes.clone()], history, Some(&text))?;
                Ok((prompt, Some(text)))
            });
            match asked {
                Ok((prompt, reasoning)) => reasoned.push(Ready { prompt, reasoning, ..ready }),
                Err(error) => failures.push((ready.window, Err(error))),
            }
        }
        reasoned
    }

    /// Asks all the questions about `group`, and puts each window's answers together.
    fn answer(&mut self, group: &[Ready], requests: &[&Request]) -> Vec<Result<Reading>> {
        let (mut rows, mut counts, least) = (Vec::new(), Vec::new(), self.options.min_confidence);
        for ready in group {
            let questions = self.questions(&ready.window).list.iter().zip(&ready.grammars);
            let own = questions.map(|(question, grammar)| {
                let least = if question.is_optional { least } else { 0.0 };
                Row::new(&ready.prompt, grammar, question.keys.len(), least)
            });
            counts.push(own.collect::<Result<Vec<_>>>().map(|own| {
                let count = own.len();
                rows.extend(own);
                count
            }));
        }
        let options = GenerateOptions { draws_values: true, ..self.extractor.options.clone() };
        let ends_repetition = options.end_repetition.unwrap_or(true);
        let options = options.explain(true).end_repetition(ends_repetition);
        let outputs = rows::run(&mut self.extractor.model, &mut self.prefixes, &mut rows, &options);
        let mut rows = rows.into_iter().zip(outputs);
        let readings = group.iter().zip(counts).map(|(ready, count)| {
            let own = Vec::from_iter(rows.by_ref().take(count?));
            self.assemble(ready, requests[ready.window.request].document, own)
        });
        readings.collect()
    }

    fn assemble(
        &self,
        ready: &Ready,
        document: &str,
        rows: Vec<(Row, Result<Output>)>,
    ) -> Result<Reading> {
        let questions = if ready.window.by_field { &self.by_field } else { &self.whole };
        let (mut budget_shaped, mut repetition_ended) = (false, false);
        let mut answer = Answer::Object(Vec::new());
        for (question, (row, output)) in questions.list.iter().zip(rows) {
            let output = output?;
            budget_shaped |= output.budget_shaped;
            repetition_ended |= output.repetition_ended;
            let source = self.is_grounded.then(|| (document, ready.window.bytes.clone()));
            match &question.keys[..] {
                [] => answer = Answer::read(&row.events, &row.evidence, source)?,
                [key] if row.is_doubtful => {
                    let doubt = row.evidence.last().map_or(0.0, |it| it.probability);
                    answer.merge(Answer::Object(vec![(key.clone(), Answer::null_for(doubt))]));
                }
                _ => answer.merge(Answer::read(&row.events, &row.evidence, source)?),
            }
        }
        if ready.window.by_field {
            let root = self.schema.expand(vec![self.schema.root()]);
            if self.options.min_confidence > 0.0 {
                let optional = questions.list.iter().filter(|question| question.is_optional);
                answer.settle_shared_spans(&Vec::from_iter(optional.flat_map(|it| &it.keys)));
            }
            answer.drop_absent(&self.schema, &root, self.options.min_confidence);
        }
        let reasoning = ready.reasoning.clone();
        Ok(Reading { answer, budget_shaped, repetition_ended, reasoning })
    }
}
