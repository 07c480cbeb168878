//! The slowest steps and calls, and the other figures that have a target, beside those targets.
//!
//! Times are CPU times, on a prepared vocabulary. The unit U is llguidance's p99.9 step on MaskBench
//! in the same run, so that a target means the same on any machine.

mod calls;
mod peer;
mod replay;
mod requests;
mod sizes;
mod steps;
mod table;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use maskwright::KeyOrder;
use maskwright_cases::{Case, Tokenizer, read_cases};

use table::{Table, Target};

const MASKBENCH: &str = "cases/maskbench.jsonl.gz";
const SCHEMASTORE: &str = "field/schemastore.jsonl.gz";
const STALLS: &str = "field/stalls.jsonl";
const CONDITIONS: &str = "field/conditions.jsonl";
const LARK: &str = "field/lark-files.jsonl.gz";
const GBNF: &str = "field/gbnf-files.jsonl.gz";

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that holds the case files, in `cases/` and `field/`
    folder: PathBuf,
    /// Measure only these rows
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    only: Vec<Row>,
    /// Take only every Nth case of MaskBench and SchemaStore
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Take only the cases whose id contains this. U still comes from the others too
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    case: String,
    /// Take this many microseconds as U, instead of running llguidance for it
    #[arg(long, value_name = "MICROSECONDS")]
    unit: Option<NonZeroUsize>,
    /// How many of each row's slowest cases to list
    #[arg(long, value_name = "N", default_value = "5")]
    slowest: NonZeroUsize,
    /// Run the slowest cases this often, each time on a new compile, and keep a step's least time
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
    /// Llama 3's ranks, in whose tokens stalls.jsonl states its budgets
    #[arg(long, value_name = "FILE", default_value = "target/vocabularies/llama3.tiktoken")]
    llama3: String,
    /// The folder of the shipped grammars and their cases
    #[arg(long, value_name = "FOLDER", default_value = "grammars")]
    grammars: PathBuf,
    /// A case file with Lark for llguidance, in place of the GBNF cases that have the same ids
    #[arg(long, value_name = "FILE")]
    their_lark: Option<PathBuf>,
    /// Be the child that measures this extreme input
    #[arg(long, hide = true)]
    child: Option<usize>,
}

#[derive(Clone, Copy, Eq, PartialEq, ValueEnum)]
enum Row {
    /// The slowest step on MaskBench
    Maskbench,
    /// The same with keys in any order
    MaskbenchAny,
    /// The slowest step on SchemaStore
    Schemastore,
    /// The same with keys in any order
    SchemastoreAny,
    /// MaskBench with a tight budget and 100 banned words
    Budget,
    /// The slowest step of each request in stalls.jsonl
    Stalls,
    /// The slowest step in conditions.jsonl
    Conditions,
    /// The slowest step in the Lark files
    Lark,
    /// The slowest step in the GBNF files
    Gbnf,
    /// The slowest call on a matcher, over extreme inputs
    Calls,
    /// A request's memory, for ten times the output
    Memory,
    /// Time and memory for ten times the grammar or the output
    Scaling,
    /// The step on a schema's first text, beside llguidance
    Cold,
    /// The steps of each context-free grammar, beside llguidance
    Cfg,
    /// Sampling on a dense mask, beside one max and exp-sum pass
    Sampling,
    /// The time to the first mask, beside llguidance
    FirstMask,
}

/// What the rows share.
struct Bench<'a> {
    arguments: &'a Arguments,
    tokenizer: Arc<Tokenizer>,
    table: Table,
    /// Two rows need each of these, and they take long.
    warm_pass: Option<peer::Pass>,
    sizes: Option<Vec<sizes::Growth>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let tokenizer = Arc::new(prepared(&arguments.tokenizer)?);
    if let Some(input) = arguments.child {
        return calls::be_child(input, &tokenizer);
    }
    let table = Table::default();
    let mut bench = Bench { arguments, tokenizer, table, warm_pass: None, sizes: None };
    let rows = if arguments.only.is_empty() { Row::value_variants() } else { &arguments.only };
    for row in rows {
        let value = row.to_possible_value().expect("no row is hidden");
        let help = value.get_help().expect("each row has a comment");
        writeln!(io::stdout(), "\n== {}: {help}", value.get_name())?;
        bench.measure(*row)?;
    }
    ensure!(!bench.table.is_empty(), "no case of these rows has `{}` in its id", arguments.case);
    let unit = match arguments.unit {
        Some(unit) => Some(unit.get() as f64),
        None if bench.table.needs_unit() => Some(bench.measure_unit()?),
        None => None,
    };
    Ok(bench.table.write(&mut io::stdout(), unit)?)
}

fn prepared(name: &str) -> Result<Tokenizer> {
    let tokenizer = Tokenizer::load(name, &[])?;
    tokenizer.vocabulary().prepare();
    Ok(tokenizer)
}

impl Bench<'_> {
    fn measure(&mut self, row: Row) -> Result<()> {
        let any = Some(KeyOrder::Any);
        match row {
            Row::Maskbench => self.slowest_step("MaskBench", MASKBENCH, None, 1.0),
            Row::MaskbenchAny => self.slowest_step("MaskBench, any order", MASKBENCH, any, 1.0),
            Row::Schemastore => self.slowest_step("SchemaStore", SCHEMASTORE, None, 1.0),
            Row::SchemastoreAny => {
                self.slowest_step("SchemaStore, any order", SCHEMASTORE, any, 1.0)
            }
            Row::Budget => self.budget_and_bans(),
            Row::Stalls => self.stalls(),
            Row::Conditions => self.slowest_step("conditions.jsonl", CONDITIONS, None, 2.5),
            Row::Lark => self.slowest_step("Lark files", LARK, None, 2.5),
            Row::Gbnf => self.slowest_step("GBNF files", GBNF, None, 2.5),
            Row::Calls => self.calls(),
            Row::Memory => self.memory(),
            Row::Scaling => self.scaling(),
            Row::Cold => self.cold_step(),
            Row::Cfg => self.context_free(),
            Row::Sampling => self.sampling(),
            Row::FirstMask => self.first_mask(),
        }
    }

    /// The chosen cases of one of the folder's files.
    fn cases(&self, file: &str) -> Result<Vec<Case>> {
        let is_large = [MASKBENCH, SCHEMASTORE].contains(&file);
        let every = if is_large { self.arguments.every.get() } else { 1 };
        let cases = self.cases_at(&self.arguments.folder.join(file))?;
        Ok(cases.into_iter().step_by(every).collect())
    }

    fn cases_at(&self, path: &Path) -> Result<Vec<Case>> {
        Ok(read_cases(path)?.into_iter().filter(|case| self.is_chosen(&case.id)).collect())
    }

    fn is_chosen(&self, id: &str) -> bool {
        id.contains(&self.arguments.case)
    }

    fn sampling(&mut self) -> Result<()> {
        let mut ratios = Vec::new();
        for (logits, [ours, pass]) in crate::sampler::time_dense()? {
            writeln!(io::stdout(), "  {logits} logits: {ours:.1} µs, and the pass {pass:.1}")?;
            ratios.push(ours / pass);
        }
        let name = "Sampling on a dense mask, over one pass";
        self.table.add_largest(name, ratios, Target::RatioAtMost(2.0));
        Ok(())
    }
}
