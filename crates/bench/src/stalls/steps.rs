//! The rows that hold a slowest step.
//!
//! Each case runs on a newly compiled grammar, after the masks that grammars share have been
//! emptied, so its times do not depend on the cases before it. CPU time still holds interrupts and
//! the neighbours' use of the caches. The slowest cases therefore run again, and each step keeps its
//! least time.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use maskwright::{BanList, Bans, CompiledGrammar, KeyOrder, Vocabulary};
use maskwright_cases::{Case, Settings};

use super::replay::{Output, Replay, Stop, Timed};
use super::table::Target;
use super::{Bench, MASKBENCH, STALLS, prepared, requests};
use crate::statistics::{Row, microseconds};

/// The request in stalls.jsonl whose words MaskBench is run with.
const BANNED_WORDS: &str = "bans-100";
/// Noise does not explain a step this slow, so its case is not run again.
const BEYOND_NOISE: Duration = Duration::from_millis(100);

/// A grammar and the requests that are made of it.
struct Job<'a> {
    case: &'a Case,
    settings: &'a Settings,
    bans: Option<&'a BanList>,
    outputs: Vec<Output>,
}

impl Job<'_> {
    fn compile(&self, vocabulary: &Vocabulary) -> Option<CompiledGrammar> {
        self.case.build(self.settings).ok()?.compile(vocabulary).ok()
    }

    /// `None` if the grammar is refused.
    fn run(&self, vocabulary: &Vocabulary, bans: Option<&Bans>) -> Option<Vec<Timed>> {
        vocabulary.clear_shared_masks();
        let compiled = self.compile(vocabulary)?;
        let mut replay = Replay::new(&compiled, bans);
        Some(self.outputs.iter().map(|output| replay.follow(output).0).collect())
    }

    fn compile_bans(&self, vocabulary: &Vocabulary) -> Result<Option<Bans>> {
        Ok(self.bans.map(|list| list.compile(vocabulary)).transpose()?)
    }
}

struct Measured<'a> {
    job: Job<'a>,
    times: Vec<Timed>,
    /// The slowest step's time, output and position.
    slowest: (Duration, usize, usize),
    /// The slowest step of the first run, once there have been others.
    at_first: Option<Duration>,
}

fn slowest_of(times: &[Timed]) -> (Duration, usize, usize) {
    let steps = times.iter().enumerate().flat_map(|(output, timed)| {
        timed.steps.iter().enumerate().map(move |(step, &time)| (time, output, step))
    });
    steps.max().unwrap_or_default()
}

impl<'a> Measured<'a> {
    fn new(job: Job<'a>, vocabulary: &Vocabulary, bans: Option<&Bans>) -> Option<Self> {
        let times = job.run(vocabulary, bans)?;
        Some(Measured { job, slowest: slowest_of(&times), times, at_first: None })
    }

    /// The bans are compiled anew as well, since they store masks.
    fn run_again(&mut self, vocabulary: &Vocabulary, runs: usize) -> Result<()> {
        self.at_first = Some(self.slowest.0);
        for _ in 0..if self.slowest.0 < BEYOND_NOISE { runs } else { 0 } {
            let again = self.job.run(vocabulary, self.job.compile_bans(vocabulary)?.as_ref());
            let again =
                again.with_context(|| format!("{} compiled only once", self.job.case.id))?;
            for (kept, again) in self.times.iter_mut().zip(again) {
                kept.start = kept.start.min(again.start);
                for (kept, again) in kept.steps.iter_mut().zip(again.steps) {
                    *kept = again.min(*kept);
                }
            }
        }
        self.slowest = slowest_of(&self.times);
        Ok(())
    }

    fn steps(&self) -> impl Iterator<Item = &Duration> {
        self.times.iter().flat_map(|timed| &timed.steps)
    }

    /// Each output that did not reach its end, with its index.
    fn stops(&self) -> impl Iterator<Item = (usize, &Stop)> {
        let stops = self.times.iter().map(|timed| timed.stop.as_ref()).enumerate();
        stops.filter_map(|(output, stop)| Some((output, stop?)))
    }

    fn describe(&self, output: usize, stop: &Stop) -> String {
        let (id, steps) = (&self.job.case.id, self.times[output].steps.len());
        format!("{id}, text {output}, step {}: {stop}", steps.saturating_sub(1))
    }

    fn line(&self, vocabulary: &Vocabulary) -> String {
        let (time, output, step) = self.slowest;
        let first = self.at_first.unwrap_or(time);
        let median = Row::of_times(self.steps()).get("p50");
        let tokens = self.job.outputs.get(output).map_or(&[][..], |output| &output.tokens);
        let before =
            tokens[step.saturating_sub(8)..step].iter().flat_map(|&id| vocabulary.text(id));
        let before = Vec::from_iter(before.flatten().copied());
        format!(
            "{:>10.0} µs (first run {:.0}, median {median:.1})  {}, text {output}, step {step}, after `{}`",
            microseconds(&time),
            microseconds(&first),
            self.job.case.id,
            before[before.len().saturating_sub(30)..].escape_ascii(),
        )
    }
}

impl Bench<'_> {
    /// The slowest step over every text of a file's cases.
    pub(super) fn slowest_step(
        &mut self,
        name: &str,
        file: &str,
        order: Option<KeyOrder>,
        units: f64,
    ) -> Result<()> {
        let settings = &order.into_iter().fold(Settings::default(), Settings::with_key_order);
        let (cases, tokenizer) = (self.cases(file)?, self.tokenizer.clone());
        let measured = cases.iter().progress().filter_map(|case| {
            // A case without texts still has a first mask.
            let empty = (case.accept.is_empty() && case.reject.is_empty()).then(String::new);
            let texts = case.accept.iter().chain(&case.reject).chain(&empty);
            let outputs = texts.filter_map(|text| Output::of(text, &tokenizer)).collect();
            Measured::new(Job { case, settings, bans: None, outputs }, tokenizer.vocabulary(), None)
        });
        let mut measured: Vec<_> = measured.collect();
        writeln!(io::stdout(), "  {} of {} cases compile", measured.len(), cases.len())?;
        let listed = self.arguments.slowest.get();
        self.report(name, &mut measured, tokenizer.vocabulary(), listed, units)?;
        let failures = measured.iter().flat_map(|case| {
            let failures = case.stops().filter(|(_, stop)| !matches!(stop, Stop::NotAllowed));
            failures.map(|(output, stop)| case.describe(output, stop))
        });
        let failures: Vec<_> = failures.collect();
        // A text that an error ends has no slow steps, and must not count as quick.
        if !failures.is_empty() {
            self.report_stops(format!("{name}: texts ended by an error"), &failures)?;
        }
        Ok(())
    }

    /// MaskBench's valid texts, each with a quarter more tokens than it needs and eight to spare.
    /// All share one list of bans, as a server's requests would.
    pub(super) fn budget_and_bans(&mut self) -> Result<()> {
        let requests = requests::read(&self.arguments.folder.join(STALLS))?;
        let request = requests.into_iter().find(|request| request.case.id == BANNED_WORDS);
        let banned = request.and_then(|request| request.bans);
        let banned = banned.with_context(|| format!("{STALLS} has no bans in {BANNED_WORDS}"))?;
        let words = Vec::from_iter(banned.strings.iter().map(|word| word.to_lowercase()));
        let is_clean = |text: &&String| {
            let text = text.to_lowercase();
            !words.iter().any(|word| text.contains(word))
        };
        let (cases, tokenizer) = (self.cases(MASKBENCH)?, self.tokenizer.clone());
        let (vocabulary, settings, list) =
            (tokenizer.vocabulary(), &Settings::default(), banned.list());
        let bans = list.compile(vocabulary)?;

        let measured = cases.iter().progress().filter_map(|case| {
            let mut job = Job { case, settings, bans: Some(&list), outputs: Vec::new() };
            let plain = job.compile(vocabulary)?;
            let texts = case.accept.iter().filter(is_clean);
            for Output { tokens, .. } in texts.filter_map(|text| Output::of(text, &tokenizer)) {
                // A text whose keys are out of order is refused without a budget too.
                if plain.matcher().count_allowed(&tokens).is_ok_and(|count| count == tokens.len()) {
                    let max_tokens = Some((tokens.len() - 1) * 5 / 4 + 8);
                    job.outputs.push(Output { tokens, max_tokens });
                }
            }
            if job.outputs.is_empty() { None } else { Measured::new(job, vocabulary, Some(&bans)) }
        });
        let mut measured: Vec<_> = measured.collect();
        let texts: usize = measured.iter().map(|case| case.times.len()).sum();
        writeln!(io::stdout(), "  {texts} valid texts without a banned word")?;
        if measured.is_empty() {
            return Ok(());
        }
        let name = "MaskBench, budget and bans";
        let p99 = Row::of_times(measured.iter().flat_map(Measured::steps)).get("p99");
        self.table.add(format!("{name}: p99 step"), p99, Target::Units(0.1));
        self.report(name, &mut measured, vocabulary, self.arguments.slowest.get(), 2.5)?;
        self.report_cuts(name, &measured)
    }

    pub(super) fn stalls(&mut self) -> Result<()> {
        let mut requests = requests::read(&self.arguments.folder.join(STALLS))?;
        requests.retain(|request| self.is_chosen(&request.case.id));
        if requests.is_empty() {
            return Ok(());
        }
        let (tokenizer, settings) = (prepared(&self.arguments.llama3)?, &Settings::default());
        let vocabulary = tokenizer.vocabulary();
        let lists = requests.iter().map(|request| request.bans.as_ref().map(|bans| bans.list()));
        let (lists, mut measured) = (Vec::from_iter(lists), Vec::new());
        for (requests::Request { case, max_tokens, .. }, list) in requests.iter().zip(&lists) {
            let output = Output::of(&case.accept[0], &tokenizer).context("a byte has no token")?;
            let outputs = vec![Output { max_tokens: *max_tokens, ..output }];
            let job = Job { case, settings, bans: list.as_ref(), outputs };
            let bans = job.compile_bans(vocabulary)?;
            let times = Measured::new(job, vocabulary, bans.as_ref());
            measured.push(times.with_context(|| format!("{} does not compile", case.id))?);
        }
        self.report("stalls.jsonl", &mut measured, vocabulary, requests.len(), 2.5)?;
        self.report_cuts("stalls.jsonl", &measured)
    }

    /// Runs the slowest cases again until the `listed` slowest have all been, and lists those.
    fn report(
        &mut self,
        name: &str,
        measured: &mut [Measured],
        vocabulary: &Vocabulary,
        listed: usize,
        units: f64,
    ) -> Result<()> {
        let mut out = io::stdout();
        let steps = Row::of_times(measured.iter().flat_map(Measured::steps));
        writeln!(out, "{}\n{}", Row::heading("  µs, in the first run"), steps.line("step"))?;
        loop {
            measured.sort_by_key(|case| Reverse(case.slowest));
            match measured.iter_mut().take(listed).find(|case| case.at_first.is_none()) {
                Some(case) => case.run_again(vocabulary, self.arguments.runs.get() - 1)?,
                None => break,
            }
        }
        for case in measured.iter().take(listed) {
            writeln!(out, "{}", case.line(vocabulary))?;
        }
        let slowest = measured.iter().map(|case| microseconds(&case.slowest.0));
        self.table.add_largest(format!("{name}: slowest step"), slowest, Target::Units(units));
        Ok(())
    }

    /// For rows whose texts are all valid and fit their budgets.
    fn report_cuts(&mut self, name: &str, measured: &[Measured]) -> Result<()> {
        let starts = measured.iter().flat_map(|case| {
            case.times
                .iter()
                .enumerate()
                .map(|(text, timed)| (timed.start, &case.job.case.id, text))
        });
        if let Some((time, id, text)) = starts.max() {
            let time = microseconds(&time);
            writeln!(
                io::stdout(),
                "{time:>10.0} µs for the slowest new matcher: {id}, text {text}"
            )?;
        }
        let cuts = measured
            .iter()
            .flat_map(|case| case.stops().map(|(output, stop)| case.describe(output, stop)));
        self.report_stops(format!("{name}: valid texts cut"), &Vec::from_iter(cuts))
    }

    fn report_stops(&mut self, name: String, stops: &[String]) -> Result<()> {
        for stop in stops.iter().take(4 * self.arguments.slowest.get()) {
            writeln!(io::stdout(), "  stopped: {stop}")?;
        }
        self.table.add(name, stops.len() as f64, Target::Zero);
        Ok(())
    }
}
