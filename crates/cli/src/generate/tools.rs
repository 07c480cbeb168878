//! `generate --tools`, whose grammar depends on the model's chat template.

use std::path::Path;

use anyhow::Result;
use maskwright::{
    AssistantMessage, ErrorKind, Grammar, GrammarOptions, MatcherOptions, TokenId, ToolFormat,
    Tools, Vocabulary,
};
use maskwright_cases::{Kind, Settings};

use crate::grammar_text::GrammarText;
use crate::tools::ToolFlags;
use crate::writer::Writer;

pub struct ToolRequest {
    list: GrammarText,
    tools: Tools,
    format: Option<ToolFormat>,
    options: GrammarOptions,
}

impl ToolRequest {
    pub fn read(
        file: &Path,
        flags: &ToolFlags,
        settings: &Settings,
        options: &GrammarOptions,
    ) -> Result<Self> {
        let list = GrammarText::read(file, Kind::JsonSchema)?;
        let (tools, options) = flags.tools(&list, settings, &list.with_documents(options))?;
        let format = flags.format()?;
        // What Hermes' format refuses of a list, every format refuses.
        let trial = format.clone().map_or_else(|| ToolFormat::named("hermes"), Ok)?;
        let checked = Grammar::from_tools_with(&tools, &trial, &options);
        checked.map_err(|error| list.explain(error.into()))?;
        Ok(ToolRequest { list, tools, format, options })
    }

    /// The grammar and the prompt of the turn that answers `question`.
    pub fn turn(self, writer: &mut Writer, question: &str) -> Result<(Grammar, Vec<TokenId>)> {
        let is_given = self.format.is_some();
        let turn = match writer.turn(question, self.tools, self.format, &self.options) {
            Err(error) if error.place().is_some() => return Err(self.list.explain(error.into())),
            Err(error) if error.kind() == ErrorKind::Unsupported && !is_given => {
                return Err(anyhow::Error::from(error).context("--tools needs a --tool-format"));
            }
            turn => turn?,
        };
        if !is_given {
            eprintln!("tool format: {}", turn.format.name().unwrap_or("the model's own"));
        }
        Ok((self.list.report(Ok(turn.grammar))?, turn.prompt))
    }
}

/// The turn that `tokens` spell.
pub fn message(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    tokens: &[TokenId],
) -> Result<AssistantMessage> {
    let options = MatcherOptions::new().drop_leading_space(vocabulary.drops_leading_space());
    let mut parser = grammar.compile(vocabulary)?.parser_with(&options)?;
    parser.feed(tokens)?;
    Ok(parser.message())
}
