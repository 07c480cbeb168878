//! One generation for each document: a regex's match, a quote, or a schema's value with quotes in it.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use maskwright::{Grammar, GrammarOptions, Pattern, Quotes};
use serde_json::Map;
use serde_json::value::RawValue;

use super::records::Record;
use crate::writer::Writer;

pub enum Shape {
    /// Its strings of format `quote` are spans.
    Schema {
        text: String,
        options: GrammarOptions,
    },
    Regex {
        text: String,
        pattern: Pattern,
    },
    AnySpan,
}

pub struct Single {
    pub shape: Shape,
    pub question: String,
    pub quote: bool,
}

impl Single {
    /// The keys that a record has beside its value.
    pub fn details(&self) -> Vec<&'static str> {
        let has_span = self.quote && !matches!(self.shape, Shape::Schema { .. });
        let has_groups = matches!(self.shape, Shape::Regex { .. });
        let all = [
            ("start", has_span),
            ("end", has_span),
            ("groups", has_groups),
            ("budget_shaped", true),
        ];
        all.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
    }

    pub fn answer(&self, writer: &mut Writer, document: &str) -> Result<Record> {
        ensure!(!document.trim().is_empty(), "the document is empty");
        let quotes = match &self.shape {
            Shape::Regex { text, .. } if self.quote => Some(Quotes::matching(document, text)?),
            _ => self.quote.then(|| Quotes::new(document)).transpose()?,
        };
        let grammar = match (&self.shape, &quotes) {
            (Shape::Schema { text, options }, Some(quotes)) => Grammar::from_json_schema_with(
                text,
                &options.clone().quote_format("quote", quotes),
            )?,
            (Shape::Regex { pattern, .. }, None) => pattern.grammar().clone(),
            (_, quotes) => quotes.as_ref().context("no grammar was given")?.grammar().clone(),
        };
        let shown = document.trim().replace("\r\n", "\n");
        let prompt = writer.prompt(&format!("{shown}\n\n{}", self.question))?;
        let output = writer.write(&grammar, &prompt, |_| ControlFlow::Continue(()))?;

        let mut details = Map::new();
        let value = if let Shape::Schema { .. } = self.shape {
            // Line breaks stand only between JSON's tokens. Parsing would round long numbers.
            RawValue::from_string(output.text.split(['\r', '\n']).map(str::trim).collect())?
        } else {
            if let Some(range) = quotes.and_then(|quotes| quotes.locate(&output.text)) {
                details.extend([
                    ("start".into(), range.start.into()),
                    ("end".into(), range.end.into()),
                ]);
            }
            serde_json::value::to_raw_value(&output.text)?
        };
        if let Shape::Regex { pattern, .. } = &self.shape {
            let groups = pattern.whole_match(&output.text).into_iter().flat_map(|m| m.groups);
            details.insert("groups".into(), groups.collect());
        }
        details.insert("budget_shaped".into(), output.budget_shaped.into());
        Ok(Record { value: Some(value), details, ..Record::default() })
    }
}
