//! `maskwright generate`.

mod explain;
mod flags;
mod tools;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use maskwright::{Grammar, Output};
use maskwright_cases::Settings;

use crate::Status;
use crate::tools::ToolFlags;
use crate::writer::{WriterFlags, model_options};
use explain::Report;
use flags::GrammarFlags;
use tools::ToolRequest;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// What to ask the model; `-` reads it from stdin
    prompt: String,
    /// Show on stderr which tokens were forced, free or overruled, and what the model wanted
    #[arg(long)]
    explain: bool,
    /// With --tools, print the turn as OpenAI's assistant message in JSON, and not as its text
    #[arg(long)]
    print_message: bool,
    #[command(flatten)]
    grammar: GrammarFlags,
    #[command(flatten)]
    tool_flags: ToolFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writer: WriterFlags,
}

/// What the flags ask for. It is read first, so that its faults show before any download.
enum Request {
    Text(Grammar),
    Tools(Box<ToolRequest>),
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let options = arguments.settings.apply(model_options());
    // clap waives `requires` when another flag of the grammar's group is given.
    let has_tool_flags = arguments.tool_flags != ToolFlags::default() || arguments.print_message;
    ensure!(
        arguments.grammar.tools.is_some() || !has_tool_flags,
        "the flags for tool calls need --tools"
    );
    let request = match &arguments.grammar.tools {
        Some(file) => Request::Tools(
            ToolRequest::read(file, &arguments.tool_flags, &arguments.settings, &options)?.into(),
        ),
        None => Request::Text(arguments.grammar.build(&options)?),
    };
    let question = match arguments.prompt.as_str() {
        "-" => io::read_to_string(io::stdin())?,
        question => question.to_owned(),
    };
    let mut writer = arguments.writer.load()?;
    writer.options = writer.options.explain(arguments.explain);
    let (grammar, prompt) = match request {
        Request::Text(grammar) => (grammar, writer.prompt(&question)?),
        Request::Tools(tools) => tools.turn(&mut writer, &question)?,
    };

    let (mut out, mut written) = (io::stdout().lock(), None);
    let mut report = arguments.explain.then(|| Report::new(writer.vocabulary()));
    let output = writer.write(&grammar, &prompt, |step| {
        report.iter_mut().for_each(|report| report.add(step));
        if arguments.print_message {
            return ControlFlow::Continue(());
        }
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
    if arguments.print_message {
        writeln!(out, "{}", tools::message(&grammar, writer.vocabulary(), &tokens)?.json())?;
    }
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
