//! One row of the loop.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::options::GenerateOptions;
use super::output::{Explanation, Output, Step, StopReason};
use crate::draft::Drafts;
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::{CompiledGrammar, Matcher};
use crate::sampling::Sampler;
use crate::vocab::{TokenId, TokenMask, Vocabulary, bits};

type Stream<'a> = dyn FnMut(&Step) -> ControlFlow<()> + 'a;

/// One request, for [`generate`](crate::generate()) or [`generate_batch`](crate::generate_batch).
#[derive(Clone, Debug)]
pub struct Generation {
    pub(super) grammar: CompiledGrammar,
    prompt: Vec<TokenId>,
    options: GenerateOptions,
}

impl Generation {
    /// Asks for a text of `grammar` that follows `prompt`.
    pub fn new(grammar: &CompiledGrammar, prompt: &[TokenId], options: &GenerateOptions) -> Self {
        Generation { grammar: grammar.clone(), prompt: prompt.to_vec(), options: options.clone() }
    }

    /// Goes as far as the first token that the model has to choose.
    pub(super) fn start(self, context_tokens: usize, stream: &mut Stream) -> Result<Row> {
        let Generation { grammar, prompt, options } = self;
        let length = prompt.len();
        if length == 0 {
            return Err(Error::new(ErrorKind::Argument, "the prompt has no token"));
        }
        let Some(room) = context_tokens.checked_sub(length) else {
            let cause =
                format!("the prompt has {length} tokens, but the context holds {context_tokens}");
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        // The model never reads the last token.
        let most_tokens = options.max_tokens.min(room.saturating_add(1));
        let began = Instant::now();
        let vocabulary = grammar.vocabulary.clone();
        let mut request =
            options.matcher.clone().drop_leading_space(vocabulary.drops_leading_space());
        if options.budget {
            request = request.max_tokens(most_tokens);
        }
        let matcher = grammar.matcher_with(&request).map_err(|error| match error.kind() {
            ErrorKind::Budget if most_tokens < options.max_tokens => {
                error.about("the prompt leaves too little of the model's context")
            }
            _ => error,
        })?;
        let mut row = Row {
            sampler: Sampler::new(&options.sampling, &prompt)?,
            mask: TokenMask::new(vocabulary.size()),
            unread: prompt,
            drafts: None,
            drafted: 0,
            unwritten: Vec::new(),
            has_stopped: false,
            output: Output {
                text: String::new(),
                tokens: Vec::new(),
                stop: StopReason::Cancelled,
                budget_shaped: false,
                repetition_ended: false,
                forward_passes: 0,
                drafted_tokens: 0,
                accepted_draft_tokens: 0,
                model_time: Duration::ZERO,
                mask_time: began.elapsed(),
                sampling_time: Duration::ZERO,
                draft_time: Duration::ZERO,
            },
            matcher,
            vocabulary,
            options,
            most_tokens,
        };
        let start = || row.options.drafter.as_ref().map(|it| it.start(&row.matcher, &row.unread));
        row.drafts = timed(&mut row.output.draft_time, start);
        row.write_forced(stream)?;
        Ok(row)
    }
}

/// A generation that is under way. Between calls, it has either stopped or is waiting for logits.
pub(super) struct Row {
    matcher: Matcher,
    sampler: Sampler,
    vocabulary: Vocabulary,
    options: GenerateOptions,
    most_tokens: usize,
    /// The mask for the token that the model chooses next.
    mask: TokenMask,
    drafts: Option<Drafts>,
    /// The tokens that the model has yet to read, of which the last `drafted` are a draft.
    pub unread: Vec<TokenId>,
    pub drafted: usize,
    /// The first bytes of a character that the next token has to finish.
    unwritten: Vec<u8>,
    pub has_stopped: bool,
    output: Output,
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = work();
    *total += began.elapsed();
    result
}

/// How many of the `forced` bytes lead up to a key's colon. It is 0 if a string value comes first.
fn forced_key(forced: &[u8]) -> usize {
    let colon = forced.windows(2).position(|pair| pair == b"\":");
    let is_first = |&end: &usize| forced[..end].iter().filter(|&&byte| byte == b'"').count() <= 2;
    colon.map(|quote| quote + 2).filter(is_first).unwrap_or(0)
}

impl Row {
    pub fn into_output(mut self) -> Output {
        if let Some(drafts) = &mut self.drafts {
            // It fails only for a matcher that is not its own.
            let _ = timed(&mut self.output.draft_time, || drafts.learn(&self.matcher));
        }
        Output {
            budget_shaped: self.matcher.budget_shaped(),
            repetition_ended: self.matcher.repetition_ended(),
            ..self.output
        }
    }

    pub fn has_drafter(&self) -> bool {
        self.drafts.is_some()
    }

    /// Adds a draft to `unread`, for a pass that `rows` rows share.
    pub fn draft(&mut self, most_tokens: usize, rows: usize) {
        let Some(drafts) = self.drafts.as_mut().filter(|_| most_tokens > 0) else { return };
        // The pass gives one token more than the draft has.
        let most_tokens = most_tokens.min(self.most_tokens - self.output.tokens.len() - 1);
        let is_alone = rows == 1 && self.unread.len() == 1;
        let propose = || drafts.propose_for_pass(&mut self.matcher, most_tokens, rows, is_alone);
        let draft = timed(&mut self.output.draft_time, propose).unwrap_or_default();
        self.drafted = draft.len();
        self.unread.extend(draft);
    }

    /// Takes the model's answer to `unread`, and goes on until the model is needed again. Returns
    /// how many tokens of the draft the model has to forget.
    ///
    /// Each token is drawn or forced just as it is without a draft. The draft only decides whether
    /// the logits for the next draw are at hand, so it can change neither a text nor its chance.
    pub fn advance(
        &mut self,
        logits: &[Vec<f32>],
        took: Duration,
        stream: &mut Stream,
    ) -> Result<usize> {
        let draft = self.unread.split_off(self.unread.len() - std::mem::take(&mut self.drafted));
        if logits.len() != draft.len() + 1 {
            let (given, wanted) = (logits.len(), draft.len() + 1);
            let cause = format!("the model gave {given} rows of logits in place of {wanted}");
            return Err(Error::new(ErrorKind::Model, cause));
        }
        self.unread.clear();
        self.output.forward_passes += 1;
        self.output.model_time += took;
        while !self.has_stopped && draft.starts_with(&self.unread) {
            self.draw(&logits[self.unread.len()], stream)?;
        }
        let accepted =
            draft.iter().zip(&self.unread).take_while(|(one, other)| one == other).count();
        self.unread.drain(..accepted);
        self.output.drafted_tokens += draft.len();
        self.output.accepted_draft_tokens += accepted;
        Ok(if self.has_stopped { 0 } else { draft.len() - accepted })
    }

    /// Writes a drawn token, and the forced ones that follow it.
    fn draw(&mut self, logits: &[f32], stream: &mut Stream) -> Result<()> {
        let draw = || self.sampler.sample(logits, Some(self.mask.words()));
        let token = timed(&mut self.output.sampling_time, draw)?;
        let explanation = self.options.explain.then(|| Explanation::new(logits, &self.mask, token));
        let explanation = explanation.flatten();
        self.write(
            Step { token, text: "", is_forced: false, explanation, is_narrowed: false },
            stream,
        )?;
        self.write_forced(stream)
    }

    fn stop(&mut self, reason: StopReason) {
        (self.has_stopped, self.output.stop) = (true, reason);
    }

    fn write_forced(&mut self, stream: &mut Stream) -> Result<()> {
        let mut forced = Vec::new().into_iter();
        while !self.has_stopped {
            if self.output.tokens.len() >= self.most_tokens {
                let is_context = self.most_tokens < self.options.max_tokens;
                self.stop(if is_context { StopReason::ContextFull } else { StopReason::MaxTokens });
                break;
            }
            if forced.len() == 0 {
                let began = Instant::now();
                forced = self.next_forced()?.into_iter();
                self.output.mask_time += began.elapsed();
            }
            let Some(token) = forced.next() else { break };
            self.write(
                Step { token, text: "", is_forced: true, explanation: None, is_narrowed: false },
                stream,
            )?;
        }
        Ok(())
    }

    /// The tokens that can be written without the model. If there are none, `mask` is ready for a
    /// draw.
    fn next_forced(&mut self) -> Result<Vec<TokenId>> {
        if self.options.forced_tokens {
            let mut forced = self.matcher.forced_tokens()?;
            if self.options.draws_values && !forced.is_empty() {
                let (key, mut length) = (forced_key(&self.matcher.forced_bytes()?), 0);
                forced.retain(|&token| {
                    length += self.vocabulary.text(token).map_or(0, <[u8]>::len);
                    length <= key
                });
            }
            if !forced.is_empty() {
                return Ok(forced);
            }
        }
        self.matcher.fill_mask(self.mask.words_mut())?;
        let ends = self.vocabulary.eos_ids();
        if self.mask.allowed().all(|token| ends.contains(&token)) {
            return Ok(self.mask.allowed().take(1).collect());
        }
        if self.output.tokens.len() < self.options.min_tokens {
            bits::clear_all(self.mask.words_mut(), ends);
        }
        let has_one = self.options.forced_tokens
            && !self.options.draws_values
            && self.mask.allowed().nth(1).is_none();
        Ok(self.mask.allowed().take(usize::from(has_one)).collect())
    }

    fn write(&mut self, step: Step, stream: &mut Stream) -> Result<()> {
        let token = step.token;
        timed(&mut self.output.mask_time, || self.matcher.accept_allowed(token))?;
        self.sampler.accept(token);
        self.unread.push(token);
        let name = || {
            let (_, name) = self.vocabulary.controls().find(|&(id, _)| id == token)?;
            (!self.matcher.is_finished()).then_some(name.as_bytes())
        };
        let mut bytes = self.vocabulary.text(token).or_else(name).unwrap_or_default();
        if self.output.tokens.is_empty() && self.vocabulary.drops_leading_space() {
            bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
        }
        self.output.tokens.push(token);
        self.unwritten.extend(bytes);
        let whole = match str::from_utf8(&self.unwritten) {
            Err(cut) if cut.error_len().is_none() => cut.valid_up_to(),
            _ => self.unwritten.len(),
        };
        let start = self.output.text.len();
        self.output.text += &String::from_utf8_lossy(self.unwritten.drain(..whole).as_slice());
        let is_narrowed = self.matcher.was_narrowed();
        let flow = stream(&Step { text: &self.output.text[start..], is_narrowed, ..step });
        if self.matcher.is_finished() {
            use StopReason::{EndOfSequence, NothingMore};
            self.stop(if step.is_forced { NothingMore } else { EndOfSequence });
        } else if flow.is_break() {
            self.stop(StopReason::Cancelled);
        }
        Ok(())
    }
}
