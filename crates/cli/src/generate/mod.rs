//! `maskwright generate`.

mod explain;
mod flags;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use maskwright::Output;
use maskwright_candle::Turn;
use maskwright_cases::{Kind, Settings};
use serde_json::Value;

use crate::Status;
use crate::grammar_text::GrammarText;
use crate::tools::ToolFlags;
use crate::writer::{WriterFlags, model_options};
use explain::Report;
use flags::GrammarFlags;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// What to ask the model; `-` reads it from stdin
    prompt: String,
    /// Show on stderr which tokens were forced, free or overruled, and what the model wanted
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    grammar: GrammarFlags,
    #[command(flatten)]
    tool_flags: ToolFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writer: WriterFlags,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let options = arguments.settings.apply(model_options());
    let mut turn = Turn::default();
    // clap waives `requires` when another flag of the grammar's group is given.
    let has_tool_flags = arguments.tool_flags != ToolFlags::default();
    ensure!(
        arguments.grammar.tools.is_some() || !has_tool_flags,
        "the flags for tool calls need --tools"
    );
    let grammar = match &arguments.grammar.tools {
        Some(file) => {
            let list = GrammarText::read(file, Kind::JsonSchema)?;
            let options = list.with_documents(&options);
            let grammar = arguments.tool_flags.build(&list, &arguments.settings, &options)?;
            (turn.tools, turn.reasons) = (entries(&list.text)?, arguments.tool_flags.reasons());
            grammar
        }
        None => arguments.grammar.build(&options)?,
    };
    let question = match arguments.prompt.as_str() {
        "-" => io::read_to_string(io::stdin())?,
        question => question.to_owned(),
    };
    let mut writer = arguments.writer.load()?;
    writer.options = writer.options.explain(arguments.explain);
    let prompt = writer.prompt(&question, &turn)?;

    let (mut out, mut written) = (io::stdout().lock(), None);
    let mut report = arguments.explain.then(|| Report::new(writer.vocabulary()));
    let output = writer.write(&grammar, &prompt, |step| {
        report.iter_mut().for_each(|report| report.add(step));
        match written.insert(out.write_all(step.text.as_bytes()).and_then(|()| out.flush())) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    });
    if let Some(written) = written {
        written.and_then(|()| writeln!(out))?;
    }
    report.iter().try_for_each(Report::print)?;

    let Output {
        tokens, forward_passes, model_time, mask_time, sampling_time, budget_shaped, ..
    } = output?;
    eprintln!(
        "{} prompt tokens, {} output tokens in {forward_passes} passes; model {model_time:.2?}, \
         masks {mask_time:.2?}, sampling {sampling_time:.2?}",
        prompt.len(),
        tokens.len() - 1,
    );
    if budget_shaped {
        eprintln!("note: --max-tokens or the model's context shaped the output, to finish in time");
    }
    Ok(Status::Done)
}

/// A list of tools in any form, as the chat template reads it.
fn entries(list: &str) -> Result<Vec<Value>> {
    Ok(serde_json::from_str(&maskwright::Tools::new(list).for_chat_template()?)?)
}
