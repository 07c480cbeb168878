//! What budgets cost, and whether forced tokens are the tokenizer's own, on the valid texts of cases.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use maskwright::{CompiledGrammar, GrammarOptions, TokenId, TokenMask};
use maskwright_cases::{Case, Settings, Tokenizer, read_cases};

#[derive(clap::Args)]
pub struct Sample {
    /// A case file, plain or gzipped
    cases: PathBuf,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
    /// Take only every Nth case
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Take only the cases whose id contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    #[command(flatten)]
    settings: Settings,
}

impl Sample {
    fn read(&self) -> Result<(Vec<Case>, Tokenizer)> {
        let cases = read_cases(&self.cases)?.into_iter();
        let cases = cases.filter(|case| case.id.contains(&self.only)).step_by(self.every.get());
        Ok((cases.collect(), Tokenizer::load(&self.tokenizer, &[])?))
    }

    fn compile(&self, case: &Case, tokenizer: &Tokenizer) -> Option<CompiledGrammar> {
        let options = self.settings.apply(case.options.apply(GrammarOptions::new()));
        case.kind.build(&case.grammar, &options).ok()?.compile(tokenizer.vocabulary()).ok()
    }
}

#[derive(clap::Args)]
pub struct BudgetArguments {
    /// The budgets to compare with none
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1000000,1024")]
    max_tokens: Vec<usize>,
    /// Count each budget from the end of each text, so that 0 is the tightest
    #[arg(long)]
    spare: bool,
    /// Each step counts with its least time in this many runs, each on a cold grammar
    #[arg(long, value_name = "N", default_value = "2")]
    runs: NonZeroUsize,
    /// How many of the cases that a budget slows most to list
    #[arg(long, value_name = "N", default_value_t = 5)]
    slowest: usize,
    #[command(flatten)]
    sample: Sample,
}

/// The steps that were taken both with a budget and without.
#[derive(Default)]
struct Steps<'a> {
    free: Vec<Duration>,
    budgeted: Vec<Duration>,
    /// What the budget added to each case.
    added: Vec<(Duration, &'a str)>,
}

pub fn time_budgets(arguments: &BudgetArguments) -> Result<()> {
    let (cases, tokenizer) = arguments.sample.read()?;
    let vocabulary = tokenizer.vocabulary();
    vocabulary.prepare();
    let mut mask = TokenMask::new(vocabulary.size());
    let mut results = Vec::from_iter(arguments.max_tokens.iter().map(|_| Steps::default()));
    for case in cases.iter().progress() {
        let texts = case.accept.iter().filter_map(|text| tokenizer.encode(text));
        let texts = Vec::from_iter(texts.map(|text| [&text, &vocabulary.eos_ids()[..1]].concat()));
        let mut least_times = |budget: Option<usize>| {
            let runs = (0..arguments.runs.get()).map_while(|_| {
                let compiled = arguments.sample.compile(case, &tokenizer)?;
                let times = texts.iter().map(|text| {
                    let start = if arguments.spare { text.len() } else { 0 };
                    time_steps(&compiled, budget.map(|tokens| start + tokens), text, &mut mask)
                });
                Some(Vec::from_iter(times))
            });
            runs.reduce(|mut least, run| {
                let pairs = least.iter_mut().flatten().zip(run.into_iter().flatten());
                pairs.for_each(|(least, time)| *least = time.min(*least));
                least
            })
        };
        let Some(free) = least_times(None) else { continue };
        for (steps, &budget) in results.iter_mut().zip(&arguments.max_tokens) {
            let start = steps.free.len();
            for (free, budgeted) in free.iter().zip(least_times(Some(budget)).unwrap_or_default()) {
                let both = free.len().min(budgeted.len());
                steps.free.extend(&free[..both]);
                steps.budgeted.extend(&budgeted[..both]);
            }
            let [free, budgeted] =
                [&steps.free, &steps.budgeted].map(|times| times[start..].iter().sum::<Duration>());
            steps.added.push((budgeted.saturating_sub(free), &case.id));
        }
    }
    for (mut steps, budget) in results.into_iter().zip(&arguments.max_tokens) {
        ensure!(!steps.free.is_empty(), "no valid text takes a step under a budget of {budget}");
        let title = format!("budget {budget}, {} steps, µs", steps.free.len());
        println!("{title:<40}{:>10}{:>10}{:>10}{:>10}{:>10}", "mean", "p50", "p99", "p99.9", "max");
        let [free, budgeted] = [steps.free, steps.budgeted].map(summary);
        let ratios = std::array::from_fn(|column| budgeted[column] / free[column]);
        for (name, row) in [("without", free), ("with", budgeted), ("ratio", ratios)] {
            println!("  {name:<38}{}", row.map(|value| format!("{value:>10.2}")).concat());
        }
        steps.added.sort_unstable_by(|a, b| b.cmp(a));
        for (added, id) in steps.added.iter().take(arguments.slowest) {
            println!("  {added:>10.1?} more on {id}");
        }
    }
    Ok(())
}

/// The time of each step that is allowed. The first includes making the matcher.
fn time_steps(
    compiled: &CompiledGrammar,
    budget: Option<usize>,
    text: &[TokenId],
    mask: &mut TokenMask,
) -> Vec<Duration> {
    let (mut times, mut began) = (Vec::with_capacity(text.len()), Instant::now());
    let mut matcher = compiled.matcher();
    if let Some(tokens) = budget {
        let Ok(budgeted) = matcher.max_tokens(tokens) else { return times };
        matcher = budgeted;
    }
    for &token in text {
        let is_allowed = matcher.fill_mask(mask.words_mut()).is_ok() && mask.allows(token);
        if !(is_allowed && matcher.accept_token(token).unwrap_or(false)) {
            break;
        }
        let now = Instant::now();
        times.push(now - std::mem::replace(&mut began, now));
    }
    times
}

fn summary(mut times: Vec<Duration>) -> [f64; 5] {
    times.sort_unstable();
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let at = |thousandths: usize| micros(times[(times.len() * thousandths).div_ceil(1000) - 1]);
    [micros(times.iter().sum()) / times.len() as f64, at(500), at(990), at(999), at(1000)]
}

/// At each token of each valid text, the forced tokens should be the ones that the text goes on with.
pub fn compare_forced(sample: &Sample) -> Result<()> {
    const SHOWN: usize = 20;
    let (cases, tokenizer) = sample.read()?;
    let vocabulary = tokenizer.vocabulary();
    let show = |tokens: &[TokenId]| {
        let texts = tokens.iter().filter_map(|&token| vocabulary.text(token));
        Vec::from_iter(texts.map(String::from_utf8_lossy))
    };
    let (mut tokens_read, mut places, mut differing) = (0, 0, 0);
    for case in cases.iter().progress() {
        let Some(compiled) = sample.compile(case, &tokenizer) else { continue };
        for text in case.accept.iter().filter_map(|text| tokenizer.encode(text)) {
            let mut matcher = compiled.matcher();
            if matcher.count_allowed(&text).ok() != Some(text.len()) {
                continue;
            }
            tokens_read += text.len();
            for (position, &token) in text.iter().enumerate() {
                let (forced, rest) = (matcher.forced_tokens()?, &text[position..]);
                places += usize::from(!forced.is_empty());
                if !rest.starts_with(&forced) {
                    differing += 1;
                    if differing <= SHOWN {
                        let before = show(&text[position.saturating_sub(2)..position]);
                        let own = show(&rest[..rest.len().min(forced.len() + 1)]);
                        println!("{}: after {before:?}, {:?} for {own:?}", case.id, show(&forced));
                    }
                }
                matcher.accept_token(token)?;
            }
        }
    }
    println!(
        "{tokens_read} tokens: {places} places with forced tokens, {differing} of which differ \
         from the tokenizer's"
    );
    Ok(())
}
