//! Measures Maskwright beside its peers.

mod clock;
mod decoding;
#[cfg(feature = "candle")]
mod finishing;
mod growth;
#[cfg(target_os = "linux")]
mod limits;
mod llguidance;
mod masks;
mod parsing;
mod sampler;
#[cfg(target_os = "linux")]
mod stalls;
mod statistics;
mod threads;
mod walks;
mod warm;
mod wide;
mod workload;

use clap::Parser;

/// Measures Maskwright beside its peers, in one process.
#[derive(Parser)]
enum Benchmark {
    /// Time to the first mask and time per step, beside llguidance
    Masks(masks::Arguments),
    /// The slowest steps and calls, and other figures that have a target, each beside its target
    #[cfg(target_os = "linux")]
    Stalls(stalls::Arguments),
    /// The slowest cold step of wide regexes, formats, bounded strings and bans, beside llguidance
    Wide,
    /// Time per step on texts that a grammar has met before, beside a bare copy of the mask
    Warm(warm::Arguments),
    /// A batch of 256 requests on two threads, beside one thread
    Threads(threads::Arguments),
    /// Time per step with and without a token budget
    Budget(decoding::BudgetArguments),
    /// Forced tokens beside the tokenizer's own
    Forced(decoding::Sample),
    /// A parser's time per token beside a matcher's, on long arguments or on case files
    Parsing(parsing::Arguments),
    /// Time per step near the 1,000th and the 10,000th token of an output
    Growth(growth::Arguments),
    /// The time and memory of extreme inputs, each in a process of its own under a cap of 2 GiB
    #[cfg(target_os = "linux")]
    Extremes(limits::extremes::Arguments),
    /// Time and memory for ten times the properties, constants, tools or output
    #[cfg(target_os = "linux")]
    Scaling(limits::scaling::Arguments),
    /// Memory over 100,000 requests for changing schemas through one compile cache
    #[cfg(target_os = "linux")]
    Churn(limits::churn::Arguments),
    /// A real model's share of valid outputs: free, with masks, and with masks and a budget
    #[cfg(feature = "candle")]
    Finishing(finishing::Arguments),
    /// Masking and sampling 128k logits, beside a full sort and candle
    Sampler,
    /// Writes that benchmark's logits and masks, for the one beside llama.cpp
    SamplerInputs,
    /// Random walks through each schema's masks, checked by a validator
    Walks(walks::Arguments),
    /// A small fixed workload, for counting instructions
    Workload(workload::Arguments),
}

fn main() -> std::process::ExitCode {
    let result = match Benchmark::parse() {
        Benchmark::Masks(arguments) => masks::run(&arguments),
        #[cfg(target_os = "linux")]
        Benchmark::Stalls(arguments) => stalls::run(&arguments),
        Benchmark::Wide => wide::run(),
        Benchmark::Warm(arguments) => warm::run(&arguments),
        Benchmark::Threads(arguments) => threads::run(&arguments),
        Benchmark::Budget(arguments) => decoding::time_budgets(&arguments),
        Benchmark::Forced(sample) => decoding::compare_forced(&sample),
        Benchmark::Parsing(arguments) => parsing::run(&arguments),
        Benchmark::Growth(arguments) => growth::run(&arguments),
        #[cfg(feature = "candle")]
        Benchmark::Finishing(arguments) => finishing::run(&arguments),
        #[cfg(target_os = "linux")]
        Benchmark::Extremes(arguments) => limits::extremes::run(&arguments),
        #[cfg(target_os = "linux")]
        Benchmark::Scaling(arguments) => limits::scaling::run(&arguments),
        #[cfg(target_os = "linux")]
        Benchmark::Churn(arguments) => limits::churn::run(&arguments),
        Benchmark::Sampler => sampler::run(),
        Benchmark::SamplerInputs => sampler::write_inputs(),
        Benchmark::Walks(arguments) => walks::run(&arguments),
        Benchmark::Workload(arguments) => workload::run(&arguments),
    };
    result
        .inspect_err(|error| eprintln!("error: {}", maskwright_cases::describe(error)))
        .map_or(2.into(), |()| 0.into())
}
