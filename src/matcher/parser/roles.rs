//! Hands each settled stretch of the text to the role that it lies in.

use super::findings::Findings;
use super::transcript::Transcript;
use crate::engine::report::{AnyReporter, Input, ValueSink};
use crate::engine::trace::{History, LabelledRules, Settled, Tracer};
use crate::error::{Error, Result};
use crate::syntax::rules::label::{Mark, Role};

/// A role that has begun.
#[derive(Clone)]
struct Begun {
    role: Role,
    start: usize,
    /// The index of the role around it.
    outer: Option<usize>,
}

/// How far the settled text has been handed on.
#[derive(Clone, Copy)]
pub(super) struct RolePoint {
    history: History,
    offset: usize,
    /// The index of the innermost role that is open.
    open: Option<usize>,
    begun: usize,
    reporters: usize,
    /// What the last reporter has saved.
    watch: usize,
}

#[derive(Clone)]
pub(super) struct Roles {
    at: RolePoint,
    begun: Vec<Begun>,
    /// One for each value. Those that have ended are kept for a rollback.
    reporters: Vec<Box<dyn AnyReporter>>,
}

impl Roles {
    pub fn new() -> Self {
        let at = RolePoint {
            history: History::EMPTY,
            offset: 0,
            open: None,
            begun: 0,
            reporters: 0,
            watch: 0,
        };
        Roles { at, begun: Vec::new(), reporters: Vec::new() }
    }

    pub fn save(&mut self) -> RolePoint {
        let watch = self.reporters.last_mut().map_or(0, |reporter| reporter.save());
        RolePoint { begun: self.begun.len(), reporters: self.reporters.len(), watch, ..self.at }
    }

    pub fn restore(&mut self, point: RolePoint) {
        self.begun.truncate(point.begun);
        self.reporters.truncate(point.reporters);
        if let Some(reporter) = self.reporters.last_mut() {
            reporter.restore(point.watch);
        }
        self.at = point;
    }

    /// An estimate. A value has a recogniser here and another in the tracer, each with its vectors.
    pub fn stored_bytes(&self) -> usize {
        const VALUE_BYTES: usize = 4096;
        self.begun.len() * size_of::<Begun>() + self.reporters.len() * VALUE_BYTES
    }

    /// Reports all that has become settled.
    #[inline]
    pub fn catch_up(
        &mut self,
        rules: &LabelledRules,
        tracer: &Tracer,
        transcript: &Transcript,
        out: &mut Findings,
    ) -> Result<()> {
        loop {
            let (mark, offset, history) = match tracer.settled_after(self.at.history) {
                Settled::Until(offset) => return self.pass_text(offset, transcript, out),
                Settled::Mark(mark, offset, history) => (mark, offset, history),
            };
            self.pass_text(offset, transcript, out)?;
            (self.at.history, self.at.offset) = (history, offset);
            match rules.labels().mark(mark) {
                Some(Mark::Begin(role)) => self.begin(role, rules, out),
                _ => self.end(transcript, out)?,
            }
        }
    }

    #[inline]
    fn role(&self, index: Option<usize>) -> Option<&Role> {
        Some(&self.begun[index?].role)
    }

    #[inline]
    fn pass_text(&mut self, end: usize, transcript: &Transcript, out: &mut Findings) -> Result<()> {
        let take = match self.role(self.at.open) {
            Some(Role::Content) => Findings::content,
            Some(Role::Reasoning) => Findings::reasoning,
            Some(Role::BareString { is_streamed: true }) => Findings::chars,
            Some(Role::Value(_)) => {
                let bytes = std::mem::replace(&mut self.at.offset, end)..end;
                return transcript.inputs(bytes).try_for_each(|input| self.report(input, out));
            }
            _ => return Ok(()),
        };
        let bytes = self.at.offset..transcript.char_start(end);
        if !bytes.is_empty() {
            self.at.offset = bytes.end;
            take(out, &String::from_utf8_lossy(&transcript.text[bytes.clone()]), bytes);
        }
        Ok(())
    }

    /// The tracer has read this input with the same recogniser, so only a limit can refuse it.
    #[inline]
    fn report(&mut self, input: Input, out: &mut Findings) -> Result<()> {
        let reported = self.reporters.last_mut().and_then(|it| it.report(input, out));
        reported.ok_or_else(|| Error::refused(self.at.offset, "the value that ends"))
    }

    fn begin(&mut self, role: &Role, rules: &LabelledRules, out: &mut Findings) {
        let (start, outer) = (self.at.offset, self.at.open);
        match role {
            Role::Call(callee) => out.begin_call(&callee.name, start),
            &Role::Value(source) => {
                out.set_response(self.role(outer) == Some(&Role::Content));
                self.reporters.push(rules.reporter(source, start, out));
            }
            Role::BareString { is_streamed: true } => out.begin_string(start),
            _ => {}
        }
        self.at.open = Some(self.begun.len());
        self.begun.push(Begun { role: role.clone(), start, outer });
    }

    fn end(&mut self, transcript: &Transcript, out: &mut Findings) -> Result<()> {
        let Some(Begun { role, start, outer }) =
            self.at.open.map(|index| self.begun[index].clone())
        else {
            return Ok(());
        };
        self.at.open = outer;
        let bytes = start..self.at.offset;
        let text = || String::from_utf8_lossy(&transcript.text[bytes.clone()]);
        match role {
            Role::Call(_) => out.end_call(bytes),
            Role::CallId => out.call_id(text().into(), bytes),
            Role::CallIndex => {
                if let Some(Role::Call(callee)) = self.role(outer)
                    && let Some((before, after)) = &callee.around_index
                {
                    out.call_id([before, &*text(), after].concat(), bytes);
                }
            }
            Role::Value(_) => {
                self.report(Input::End, out)?;
                out.set_response(false);
            }
            Role::BareString { is_streamed: true } => out.end(bytes.end),
            Role::BareString { is_streamed: false } => {
                out.begin_string(start);
                if !bytes.is_empty() {
                    out.chars(&text(), bytes.clone());
                }
                out.end(bytes.end);
            }
            Role::Reasoning | Role::Content | Role::Span => {}
        }
        Ok(())
    }
}
