//! The `maskwright` command. Results go to stdout; progress, statistics and errors to stderr.

mod check;
#[cfg(feature = "model")]
mod extract;
#[cfg(feature = "model")]
mod generate;
mod grammar_text;
mod references;
mod sample;
#[cfg(feature = "model")]
mod sampler_flags;
mod test;
mod tools;
#[cfg(feature = "model")]
mod writer;
mod yaml;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Structured output for language models.
#[derive(Parser)]
#[command(name = "maskwright", version)]
enum Command {
    /// Run a model, and print text that obeys a grammar
    #[cfg(feature = "model")]
    Generate(Box<generate::Arguments>),
    /// Get a label, a value or a quote from each document, as JSON Lines or CSV
    #[cfg(feature = "model")]
    Extract(Box<extract::Arguments>),
    /// Replay files of cases through the masks, and list what fails
    Test(test::Arguments),
    /// Compile grammars, and show their errors and warnings
    Check(check::Arguments),
    /// Print random texts of a grammar, or write them as a seed corpus
    Sample(sample::Arguments),
}

/// The exit status.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Status {
    Done = 0,
    /// The command ran, and a case, an input or the grammar under check failed.
    Failed = 1,
    /// The command could not run. clap uses this status for bad flags too.
    Error = 2,
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        #[cfg(feature = "model")]
        Command::Generate(arguments) => generate::run(&arguments),
        #[cfg(feature = "model")]
        Command::Extract(arguments) => extract::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Sample(arguments) => sample::run(&arguments),
    };
    let status = result.unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("error: {}", maskwright_cases::describe(&error));
        }
        Status::Error
    });
    ExitCode::from(status as u8)
}
