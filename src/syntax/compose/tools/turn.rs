//! The grammar of one turn: reasoning, then calls or an answer.

use super::choice::{Choice, Mode};
use super::format::{Block, Excludes, Layout, Spellings, with_name};
use super::list::{Input, read_tools};
use super::{Reasoning, Tools};
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::compose::free_text::FreeTexts;
use crate::syntax::compose::marker::Marker;
use crate::syntax::compose::part::{FreeText, Kind, MarkedPart, Part, SpanCount};
use crate::syntax::compose::schemas::{schema_part, style_named};
use crate::syntax::grammar::Grammar;
use crate::syntax::options::GrammarOptions;
use crate::syntax::rules::label::Role;
use crate::syntax::styles::Markup;

pub(super) struct Turn<'a> {
    pub tools: &'a Tools,
    pub choice: Choice,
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
        Part::sequence([content, self.end.part(), Part::markers(self.after.all())])
    }
}

impl Turn<'_> {
    pub fn whole(&self) -> Result<Part> {
        let Layout { triggers, preamble, separator, .. } = self.layout;
        let is_parallel = self.tools.parallel && !self.choice.is_single;
        let mut spans = self.spans()?;
        let mut count = if is_parallel { SpanCount::Any } else { SpanCount::AtMostOne };
        let mut calls = Part::new(Kind::Spans(spans.clone()));
        if is_parallel {
            calls = calls.separated_by(Part::markers(separator.all()));
        }
        if let Some(block) = &self.layout.calls {
            // All the calls are then one span, which ends the free text.
            let rest = block.ending(calls);
            spans = block.begin.all().iter().map(|it| (Marker::new(it), rest.clone())).collect();
            (calls, count) = (Part::new(Kind::Spans(spans.clone())), SpanCount::AtMostOne);
        }
        let body = match self.choice.mode {
            Mode::Required => calls,
            Mode::None => self.answer()?,
            Mode::Auto if triggers.is_empty() || self.tools.response_schema.is_some() => {
                let remark = |block: &Block| {
                    block.around(self.text(block, None).in_role(Role::Content)).optional()
                };
                let calls = Part::sequence(preamble.iter().map(remark).chain([calls]));
                Part::choice([calls, self.answer()?])
            }
            Mode::Auto => self.mixed_answer(spans, count)?,
        };
        Ok(Part::sequence(self.reasoning()?.into_iter().chain([body])))
    }

    fn free_text(&self, markers: Vec<String>) -> FreeText {
        let within = self.layout.text_excludes.as_ref().map(|excludes| excludes.0.clone());
        FreeText { markers, within, ..FreeText::default() }
    }

    /// The free text inside `block`.
    fn text(&self, block: &Block, max_tokens: Option<u32>) -> Part {
        Part::text(self.free_text(block.end.all().to_vec()), max_tokens)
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
        let text = self.text(block, self.tools.reasoning_tokens).in_role(Role::Reasoning);
        Ok(Some(match self.tools.reasoning {
            Reasoning::Begun => block.ending(text),
            Reasoning::Optional => block.around(text).optional(),
            _ => block.around(text),
        }))
    }

    /// The options for the schemas that are written in `style`.
    fn options_for(&self, style: Option<&Markup>) -> Result<GrammarOptions> {
        let mut options = self.options.clone();
        if let Some(Excludes(strings)) = &self.layout.string_excludes {
            let stop = style.iter().map(|markup| markup.stop.to_owned()).collect();
            let unstopped = FreeTexts::default().without(stop, &options.limits)?;
            options.strings = Some(strings.intersect(&unstopped, &options.limits)?);
        }
        Ok(options)
    }

    /// Each way to begin each call that may be made, with its arguments and its end.
    fn spans(&self) -> Result<Vec<MarkedPart>> {
        let Layout { call, before_arguments, arguments, .. } = self.layout;
        let tools = self.choice.select(read_tools(&self.tools.list, &self.options.limits)?)?;
        let (style, free_texts) = (style_named(arguments)?, &mut FreeTexts::default());
        let key_order = self.tools.argument_order;
        let options = GrammarOptions { key_order, objects_only: true, ..self.options_for(style)? };
        let before = before_arguments.as_ref().map(Spellings::part);
        let (end, mut spans) = (call.ending(Part::sequence([])), Vec::new());
        for tool in tools {
            let arguments = match &tool.input {
                Input::Arguments(schema, at) => {
                    schema_part(schema, at, style, Vec::new(), options.clone(), free_texts)?
                }
                Input::Custom(custom) => custom.arguments(style, options.clone(), free_texts)?,
                Input::BuiltIn(error) => Part::new(Kind::Nothing(error.clone())),
            };
            let rest = Part::sequence(before.iter().cloned().chain([arguments, end.clone()]));
            for name in tool.names() {
                let rest = rest.clone().in_role(self.layout.call_of(&name));
                let begins = call.begin.all().iter();
                spans.extend(begins.map(|begin| (with_name(begin, &name), rest.clone())));
            }
        }
        Ok(spans)
    }

    /// The response, or else free text without a call.
    fn answer(&self) -> Result<Part> {
        let Some(schema) = &self.tools.response_schema else {
            return self.free_answer(None, Vec::new(), SpanCount::AtMostOne);
        };
        let response = Grammar::from_json_schema_with(schema, &self.options_for(None)?)?;
        Ok(self.layout.answer.around(response.root.in_role(Role::Content)))
    }

    /// Free text that may have these calls in it.
    fn mixed_answer(&self, spans: Vec<MarkedPart>, count: SpanCount) -> Result<Part> {
        let Some(Excludes(mixable)) = &self.layout.mixed_excludes else {
            return self.free_answer(None, spans, count);
        };
        // The branches have no text in common, so that a step soon follows only one of them.
        let mut branches = vec![self.free_answer(Some(mixable), spans, count)?];
        for others in mixable.complement(&self.options.limits)? {
            branches.push(self.free_answer(Some(&others), Vec::new(), count)?);
        }
        Ok(Part::choice(branches))
    }

    /// An answer whose free text also lies `within` a language.
    fn free_answer(
        &self,
        within: Option<&Language>,
        spans: Vec<MarkedPart>,
        count: SpanCount,
    ) -> Result<Part> {
        let Layout { answer, reasoning, triggers, .. } = self.layout;
        // Reasoning that began in the answer would escape its cap.
        let others = reasoning.iter().flat_map(|block| [&block.begin, &block.end]);
        let markers = others.chain([&answer.end]).flat_map(|texts| texts.all()).cloned().collect();
        let (mut text, triggers) = (self.free_text(markers), triggers.clone());
        if let Some(within) = within {
            let allowed = text.within.unwrap_or_else(Language::any);
            text.within = Some(allowed.intersect(within, &self.options.limits)?);
        }
        let content = Part::new(Kind::Triggered { text, triggers, spans, count });
        Ok(answer.around(content.in_role(Role::Content)))
    }
}
