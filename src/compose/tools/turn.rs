//! The grammar of one turn: reasoning, then calls or an answer.

use super::format::{Block, Layout, with_name};
use super::list::functions;
use super::{Reasoning, ToolChoice, Tools};
use crate::compose::free_text::FreeTexts;
use crate::compose::part::{FreeText, Kind, Part, Span, SpanCount};
use crate::compose::schemas::{schema_part, style_named};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::Grammar;
use crate::options::GrammarOptions;

pub(super) struct Turn<'a> {
    pub tools: &'a Tools,
    pub layout: &'a Layout,
    pub options: &'a GrammarOptions,
}

fn misuse(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, cause)
}

impl Block {
    fn around(&self, content: Part) -> Part {
        Part::sequence([Part::markers(self.begin.all()), self.ending(content)])
    }

    fn ending(&self, content: Part) -> Part {
        Part::sequence([content, Part::markers(self.end.all()), Part::markers(self.after.all())])
    }

    fn text(&self, max_tokens: Option<u32>) -> Part {
        Part::text(FreeText { excludes: Vec::new(), markers: self.end.all().to_vec() }, max_tokens)
    }
}

impl Turn<'_> {
    pub fn whole(&self) -> Result<Part> {
        let Tools { choice, parallel, response_schema, .. } = self.tools;
        let spans = self.spans()?;
        let call = Part::new(Kind::Spans(spans.clone()));
        let calls = match choice {
            ToolChoice::Auto | ToolChoice::Required if *parallel => {
                call.separated_by(Part::markers(self.layout.separator.all()))
            }
            _ => call,
        };
        let body = match choice {
            ToolChoice::Required | ToolChoice::Named(_) => calls,
            ToolChoice::None => self.answer(Vec::new())?,
            ToolChoice::Auto if self.layout.triggers.is_empty() || response_schema.is_some() => {
                let preamble = self
                    .layout
                    .preamble
                    .iter()
                    .map(|block| block.around(block.text(None)).optional());
                Part::choice([Part::sequence(preamble.chain([calls])), self.answer(Vec::new())?])
            }
            ToolChoice::Auto => self.answer(spans)?,
        };
        Ok(Part::sequence(self.reasoning()?.into_iter().chain([body])))
    }

    fn reasoning(&self) -> Result<Option<Part>> {
        let block = match (&self.layout.reasoning, self.tools.reasoning) {
            (_, Reasoning::Off) if self.tools.reasoning_tokens.is_some() => {
                return Err(misuse("the reasoning has a cap in tokens, but is off"));
            }
            (_, Reasoning::Off) | (None, Reasoning::Optional) => return Ok(None),
            (None, _) => return Err(misuse("this tool format has no markers for reasoning")),
            (Some(block), _) => block,
        };
        let text = block.text(self.tools.reasoning_tokens);
        Ok(Some(match self.tools.reasoning {
            Reasoning::Begun => block.ending(text),
            Reasoning::Optional => block.around(text).optional(),
            _ => block.around(text),
        }))
    }

    /// Each way to begin each call that may be made, with its arguments and its end.
    fn spans(&self) -> Result<Vec<Span>> {
        let mut functions = functions(&self.tools.list, &self.options.limits)?;
        match &self.tools.choice {
            ToolChoice::None => functions.clear(),
            ToolChoice::Named(name) => {
                functions.retain(|function| function.name == *name);
                functions.first().ok_or_else(|| misuse(format!("no tool is named {name:?}")))?;
            }
            ToolChoice::Required if functions.is_empty() => {
                return Err(misuse("a call is required, but there are no tools"));
            }
            _ => {}
        }
        let key_order = self.tools.argument_order;
        let options = GrammarOptions { key_order, objects_only: true, ..self.options.clone() };
        let (style, free_texts) = (style_named(&self.layout.arguments)?, &mut FreeTexts::default());
        let (call, mut spans) = (&self.layout.call, Vec::new());
        let end = call.ending(Part::sequence([]));
        for function in functions {
            let (schema, at) = (function.parameters, &function.pointer);
            let arguments =
                schema_part(schema, at, style, Vec::new(), options.clone(), free_texts)?;
            let rest = Part::sequence([arguments, end.clone()]);
            spans.extend(
                call.begin
                    .all()
                    .iter()
                    .map(|begin| (with_name(begin, &function.name), rest.clone())),
            );
        }
        Ok(spans)
    }

    /// The response, or else free text with these calls in it.
    fn answer(&self, spans: Vec<Span>) -> Result<Part> {
        let Layout { answer, reasoning, triggers, .. } = self.layout;
        if let Some(schema) = &self.tools.response_schema {
            return Ok(
                answer.around(Part::of(&Grammar::from_json_schema_with(schema, self.options)?)?)
            );
        }
        // Reasoning that began in the answer would escape its cap.
        let others = reasoning.iter().flat_map(|block| [&block.begin, &block.end]);
        let markers = others.chain([&answer.end]).flat_map(|texts| texts.all()).cloned().collect();
        let text = FreeText { excludes: Vec::new(), markers };
        let count = if self.tools.parallel { SpanCount::Any } else { SpanCount::AtMostOne };
        Ok(answer.around(Part::new(Kind::Triggered {
            text,
            triggers: triggers.clone(),
            spans,
            count,
        })))
    }
}
