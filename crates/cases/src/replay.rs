//! Runs a case's texts through an engine, and judges the case.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use maskwright::{TokenId, Vocabulary};

use crate::case::Case;
use crate::engine::{Engine, Stop};
use crate::tokenizer::Tokenizer;

/// How many bytes of a text a message shows.
const EXCERPT_BYTES: usize = 60;

/// How a case went, from best to worst.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It compiled, and every text went the right way.
    Pass,
    /// It did not compile, or passed a limit.
    Refused,
    /// A valid text was not allowed.
    WrongReject,
    /// An invalid text was allowed.
    WrongAccept,
    /// The engine panicked, reached a dead end, or contradicted its own mask.
    Fault,
}

impl Outcome {
    /// Every outcome.
    pub const ALL: [Self; 5] =
        [Self::Pass, Self::Refused, Self::WrongReject, Self::WrongAccept, Self::Fault];
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Outcome::Pass => "pass",
            Outcome::Refused => "refused",
            Outcome::WrongReject => "wrong reject",
            Outcome::WrongAccept => "wrong accept",
            Outcome::Fault => "fault",
        })
    }
}

/// The worst outcome among a case's texts.
#[derive(Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// How it went.
    pub outcome: Outcome,
    /// The cause or the place in the text, on one line.
    pub reason: String,
}

impl Verdict {
    const PASS: Self = Verdict { outcome: Outcome::Pass, reason: String::new() };

    fn new(outcome: Outcome, reason: &str) -> Self {
        Verdict { outcome, reason: reason.lines().map(str::trim).collect::<Vec<_>>().join(" ") }
    }

    fn stopped(stop: Stop, place: &str) -> Self {
        let (outcome, cause) = match stop {
            Stop::Unsatisfiable(cause) | Stop::Refused(cause) => (Outcome::Refused, cause),
            Stop::Fault(cause) => (Outcome::Fault, cause),
        };
        Verdict::new(outcome, &format!("{place}{cause}"))
    }
}

/// One of a case's texts, as tokens.
pub struct Text<'a> {
    text: &'a str,
    valid: bool,
    index: usize,
    /// End-of-sequence is the last.
    tokens: Vec<TokenId>,
    vocabulary: &'a Vocabulary,
}

impl<'a> Text<'a> {
    /// The valid texts of `case` and then the invalid ones, less any that `tokenizer` cannot encode.
    pub fn all_of(case: &'a Case, tokenizer: &'a Tokenizer) -> Vec<Self> {
        let vocabulary = tokenizer.vocabulary();
        let label = |texts: &'a [String], valid| (0..).zip(texts).map(move |text| (valid, text));
        let texts = label(&case.accept, true).chain(label(&case.reject, false));
        let texts = texts.filter_map(|(valid, (index, text))| {
            let mut tokens = tokenizer.encode(text)?;
            tokens.push(vocabulary.eos_ids()[0]);
            Some(Text { text, valid, index, tokens, vocabulary })
        });
        texts.collect()
    }

    fn judge<E: Engine>(&self, engine: &mut E, compiled: &E::Compiled) -> Verdict {
        let mut matcher = engine.start(compiled);
        for (position, &token) in self.tokens.iter().enumerate() {
            match engine.step(&mut matcher, token) {
                Ok(true) => {}
                Ok(false) if self.valid => {
                    let reason = format!("{}is not allowed", self.place(position, " "));
                    return Verdict::new(Outcome::WrongReject, &reason);
                }
                Ok(false) => return Verdict::PASS,
                Err(stop) => return Verdict::stopped(stop, &self.place(position, ": ")),
            }
        }
        if self.valid {
            return Verdict::PASS;
        }
        let start: String = self.text.chars().take(4 * EXCERPT_BYTES).collect();
        let more = if start.len() < self.text.len() { "…" } else { "" };
        let reason =
            format!("reject[{}] is allowed: `{}{more}`", self.index, show(start.as_bytes()));
        Verdict::new(Outcome::WrongAccept, &reason)
    }

    /// Names the text and its token at `position`.
    fn place(&self, position: usize, separator: &str) -> String {
        let name = |id| self.vocabulary.controls().find(|control| control.0 == id).map(|c| c.1);
        let bytes = |id| self.vocabulary.text(id).or_else(|| name(id).map(str::as_bytes));
        let earlier = self.tokens[..position].iter().filter_map(|&id| bytes(id));
        let offset: usize = earlier.map(<[u8]>::len).sum();
        let from = offset.saturating_sub(EXCERPT_BYTES);
        let from = (0..=from).rfind(|&at| self.text.is_char_boundary(at)).unwrap_or(0);
        let before = show(&self.text.as_bytes()[from..offset]);
        let more = if from > 0 { "…" } else { "" };
        let token = match bytes(self.tokens[position]).filter(|_| position + 1 < self.tokens.len())
        {
            Some(text) => format!("`{}`", show(text)),
            None => "end-of-sequence".into(),
        };
        let list = if self.valid { "accept" } else { "reject" };
        format!(
            "{list}[{}] at byte {offset}, after `{more}{before}`: {token}{separator}",
            self.index
        )
    }
}

/// `bytes` on one line, with control characters and parts of characters escaped.
fn show(bytes: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

/// Compiles `case` and runs all of `texts`, so that a lesser failure never hides a wrong accept.
pub fn replay(engine: &mut impl Engine, case: &Case, texts: &[Text]) -> Verdict {
    let run = || {
        let compiled = match engine.compile(case) {
            Ok(compiled) => compiled,
            Err(Stop::Unsatisfiable(_)) if case.accept.is_empty() && !case.reject.is_empty() => {
                return Verdict::PASS;
            }
            Err(stop) => return Verdict::stopped(stop, ""),
        };
        let verdicts = texts.iter().map(|text| text.judge(engine, &compiled));
        verdicts.fold(Verdict::PASS, |a, b| if b.outcome > a.outcome { b } else { a })
    };
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref().copied()).unwrap_or_default();
        Verdict::new(Outcome::Fault, &format!("panic: {message}"))
    })
}
