//! Memory over many requests for schemas that keep changing, and their masks beside one thread's.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use maskwright::{CompileCache, Grammar, GrammarOptions};
use maskwright_cases::Tokenizer;

use super::process::memory;
use super::traffic::{Request, digest, serve_all};

#[derive(clap::Args)]
pub struct Arguments {
    /// The number of requests
    #[arg(long, default_value_t = 100_000)]
    requests: usize,
    /// The threads that share the cache
    #[arg(long, default_value_t = 4)]
    threads: usize,
    /// The size of the compile cache, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 64)]
    cache: usize,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let &Arguments { requests, threads, cache, .. } = arguments;
    let tokenizer = Tokenizer::load(&arguments.tokenizer, &[])?;
    let (vocabulary, options) = (tokenizer.vocabulary(), GrammarOptions::new());
    let encode = |output: &str| tokenizer.encode(output).context("a byte has no token");
    vocabulary.prepare();
    let (cache, began) = (CompileCache::new(cache << 20), Instant::now());
    let heads = ["requests", "seconds", "process MiB", "cache MiB", "shared MiB", "evictions"];
    writeln!(io::stdout(), "{}", heads.map(|head| format!("{head:>12}")).concat())?;
    let report = |served: usize| -> Result<()> {
        let (stats, seconds) = (cache.stats(), began.elapsed().as_secs() as usize);
        let resident = (memory("VmRSS")? >> 20) as usize;
        let (cached, shared) = (stats.bytes >> 20, vocabulary.shared_mask_bytes() >> 20);
        let row = [served, seconds, resident, cached, shared, stats.evictions as usize];
        Ok(writeln!(io::stdout(), "{}", row.map(|cell| format!("{cell:>12}")).concat())?)
    };
    let shared = serve_all(requests, threads, |number| -> Result<u64> {
        if number.is_multiple_of(requests.div_ceil(10)) {
            report(number)?;
        }
        let Request { kind, grammar, output } = Request::numbered(number);
        Ok(digest(&cache.compile(kind, &grammar, &options, vocabulary)?, &encode(&output)?)?)
    });
    report(requests)?;

    vocabulary.clear_shared_masks();
    for (number, shared) in shared.into_iter().enumerate() {
        let Request { kind, grammar, output } = Request::numbered(number);
        let compiled = Grammar::from_text(kind, &grammar, &options)?.compile(vocabulary)?;
        let alone = digest(&compiled, &encode(&output)?)?;
        ensure!(alone != 0 && alone == shared?, "request {number} has other masks on one thread");
    }
    Ok(writeln!(
        io::stdout(),
        "All masks equal those of one thread that compiles each request anew."
    )?)
}
