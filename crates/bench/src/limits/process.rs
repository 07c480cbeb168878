//! Runs one grammar in a process of its own, under a cap on memory and on a small stack.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, fs, io, thread};

use anyhow::{Context, Result, anyhow, ensure};
use maskwright_cases::Tokenizer;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::inputs::{Form, follow};

const STACK_BYTES: usize = 2 << 20;
/// Runs its arguments in 2 GiB, and ends them as hung after 20 seconds of CPU.
const CAPPED: &str = r#"ulimit -v 2097152 && ulimit -t 20 && exec "$0" "$@""#;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the rows that hold this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub only: String,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
    /// Be the child that measures this row
    #[arg(long, hide = true)]
    pub child: Option<usize>,
}

/// The cost of a compile, the masks of one output, and dropping it all.
#[derive(Deserialize, Serialize)]
pub struct Cost {
    pub outcome: String,
    pub is_expected: bool,
    pub cpu_seconds: f64,
    /// The most resident memory, above that at the start.
    pub peak_bytes: u64,
}

/// A field of the process's status, such as `VmRSS`, in bytes.
pub fn memory(field: &str) -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let kibibytes = line.with_context(|| format!("the process's status has no {field}"))?;
    Ok(kibibytes.trim_end_matches("kB").trim().parse::<u64>()? << 10)
}

/// The time that this thread has run for.
fn cpu_seconds() -> Result<f64> {
    // The scheduler brings the count up to date when it is entered.
    thread::yield_now();
    let counts = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(counts.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

/// Runs this program under the caps, as the child for `row`, and reads the JSON that it prints.
pub fn spawn<T: DeserializeOwned>(
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    row: usize,
) -> Result<T> {
    let mut command = Command::new("sh");
    command.args(["-c", CAPPED]).arg(env::current_exe()?);
    let child = command.args(arguments).arg(format!("--child={row}")).output()?;
    ensure!(child.status.success(), "{} {}", child.status, child.stderr.escape_ascii());
    Ok(serde_json::from_slice(&child.stdout)?)
}

impl Arguments {
    /// Runs this command again, as the child for `row`.
    pub fn spawn(&self, row: usize) -> Result<Cost> {
        spawn(env::args_os().skip(1), row)
    }

    /// The child's part: it prints the cost.
    pub fn measure(
        &self,
        form: Form,
        text: String,
        output: &str,
        is_expected: impl FnOnce(&maskwright::Result<bool>) -> bool,
    ) -> Result<()> {
        let (tokenizer, text) = (Tokenizer::load(&self.tokenizer, &[])?, form.wrap(text));
        let tokens = tokenizer.encode(&form.output(output)).context("a byte has no token")?;
        let vocabulary = tokenizer.vocabulary().clone();
        vocabulary.prepare();
        // This resets the peak.
        fs::write("/proc/self/clear_refs", "5")?;
        let resident = memory("VmRSS")?;
        let (outcome, seconds) = thread::scope(|scope| {
            let run = || follow(&form.compile(&text, &vocabulary)?, &tokens);
            let timed = move || (run(), cpu_seconds());
            let running =
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, timed)?;
            running.join().map_err(|_| anyhow!("the library panicked"))
        })?;
        let cost = Cost {
            cpu_seconds: seconds?,
            peak_bytes: memory("VmHWM")?.saturating_sub(resident),
            is_expected: is_expected(&outcome),
            outcome: match outcome {
                Ok(true) => "works".into(),
                Ok(false) => "refuses its output".into(),
                Err(error) => match error.limit() {
                    Some(limit) => limit.into(),
                    None => format!("{:?}: {:.60}", error.kind(), error.cause()),
                },
            },
        };
        Ok(serde_json::to_writer(io::stdout(), &cost)?)
    }
}
