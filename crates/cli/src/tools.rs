//! The flags that make a grammar of a list of tools.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maskwright::{Grammar, GrammarOptions, KeyOrder, Reasoning, ToolChoice, ToolFormat, Tools};
use maskwright_cases::{Kind, Settings, read_grammar};

use crate::grammar_text::GrammarText;

/// They go with a flag `--tools` of the command's own.
#[derive(Default, PartialEq, clap::Args)]
#[group(requires = "tools")]
#[command(next_help_heading = "Tool calls")]
pub struct ToolFlags {
    /// A built-in format such as hermes, llama3 or mistral, or a format's .json file [default for
    /// generate: the model's own]
    #[arg(long, value_name = "NAME_OR_FILE")]
    tool_format: Option<String>,
    /// auto, required, none, the name of the tool to call, or a request's tool_choice as JSON
    /// [default: auto]
    #[arg(long, value_name = "CHOICE")]
    tool_choice: Option<String>,
    /// End the output with its first call
    #[arg(long)]
    no_parallel_calls: bool,
    /// Whether the model reasons first [default: off]
    #[arg(long, value_name = "WHEN")]
    reasoning: Option<When>,
    /// End the reasoning after this many tokens
    #[arg(long, value_name = "N", requires = "reasoning")]
    reasoning_tokens: Option<u32>,
    /// A JSON Schema for the answer, if the model calls no tool
    #[arg(long, value_name = "FILE")]
    response_schema: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum When {
    Off,
    Optional,
    Required,
    /// The chat template opens the reasoning
    Begun,
}

impl ToolFlags {
    /// Builds the grammar of the tools in `list`, and prints its warnings.
    pub fn build(
        &self,
        list: &GrammarText,
        settings: &Settings,
        options: &GrammarOptions,
    ) -> Result<Grammar> {
        let (tools, options) = self.tools(list, settings, options)?;
        let format = self.format()?.context("--tools needs a --tool-format")?;
        list.report(Grammar::from_tools_with(&tools, &format, &options).map_err(Into::into))
    }

    /// The tools in `list` under these flags, and `options` with the documents that they need.
    pub fn tools(
        &self,
        list: &GrammarText,
        settings: &Settings,
        options: &GrammarOptions,
    ) -> Result<(Tools, GrammarOptions)> {
        let tools = Tools::new(&list.text);
        let tools = match self.tool_choice.as_deref().unwrap_or("auto") {
            mode @ ("auto" | "required" | "none") => tools.choice_json(mode),
            json if json.trim_start().starts_with('{') => tools.choice_json(json),
            name => tools.choice(ToolChoice::Named(name.into())),
        };
        let mut tools = tools
            .parallel(!self.no_parallel_calls)
            .argument_order(settings.key_order().unwrap_or(KeyOrder::Any))
            .reasoning(match self.reasoning {
                None | Some(When::Off) => Reasoning::Off,
                Some(When::Optional) => Reasoning::Optional,
                Some(When::Required) => Reasoning::Required,
                Some(When::Begun) => Reasoning::Begun,
            });
        if let Some(most) = self.reasoning_tokens {
            tools = tools.reasoning_tokens(most);
        }
        let mut options = options.clone();
        if let Some(file) = &self.response_schema {
            // On its own first, so that an error is shown in its own file.
            let schema = GrammarText::open(file, Some(Kind::JsonSchema))?;
            options = schema.with_documents(&options);
            schema.kind.build(&schema.text, &options).map_err(|error| schema.explain(error))?;
            tools = tools.response_schema(schema.text);
        }
        Ok((tools, options))
    }

    pub fn format(&self) -> Result<Option<ToolFormat>> {
        let Some(name) = self.tool_format.as_deref() else { return Ok(None) };
        // A name such as `deepseek-v3.1` only looks as if it had an extension.
        if Path::new(name).extension().is_none() || ToolFormat::names().any(|known| known == name) {
            return Ok(Some(ToolFormat::named(name)?));
        }
        let text = read_grammar(name.as_ref())?;
        let file = GrammarText::new(name, Kind::JsonSchema, text);
        ToolFormat::from_json(&file.text).map(Some).map_err(|error| file.explain(error.into()))
    }
}
