//! The steps of a batch of requests on two threads, beside one thread.

use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use maskwright::{GrammarOptions, Matcher, TokenId};
use maskwright_cases::{Tokenizer, read_cases};

const REQUESTS: usize = 256;
const ROUNDS: usize = 200;
/// The least time of this many runs is reported.
const RUNS: usize = 15;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
}

/// A request that writes one text again and again, with its row of the batch's masks.
#[repr(align(128))]
struct Request<'a> {
    matcher: Matcher,
    tokens: &'a [TokenId],
    mask: Vec<u32>,
}

impl Request<'_> {
    fn step(&mut self) {
        if self.matcher.accepted_tokens() == self.tokens.len() {
            self.matcher.reset();
        }
        let token = self.tokens[self.matcher.accepted_tokens()];
        let step =
            self.matcher.fill_mask(&mut self.mask).and_then(|()| self.matcher.accept_token(token));
        assert!(step.is_ok_and(|allowed| allowed), "the text was allowed before");
    }
}

/// The microseconds for one step of every request, on one thread and on two.
fn time(requests: &mut [Request], step: impl Fn(&mut Request) + Sync) -> [f64; 2] {
    let mut least = [f64::INFINITY; 2];
    for threads in [1, 2].repeat(RUNS) {
        let (start, began) = (Barrier::new(threads), Instant::now());
        thread::scope(|scope| {
            for share in requests.chunks_mut(REQUESTS / threads) {
                scope.spawn(|| {
                    start.wait();
                    (0..ROUNDS).for_each(|_| share.iter_mut().for_each(&step));
                });
            }
        });
        let round = began.elapsed().as_secs_f64() * 1e6 / ROUNDS as f64;
        least[threads - 1] = least[threads - 1].min(round);
    }
    least
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (cases, tokenizer) =
        (read_cases(&arguments.cases)?, Tokenizer::load(Tokenizer::DEFAULT, &[])?);
    let vocabulary = tokenizer.vocabulary();
    let spread = cases.iter().step_by((cases.len() / (2 * REQUESTS)).max(1));
    let usable = spread.filter_map(|case| {
        let grammar = case.kind.build(&case.grammar, &GrammarOptions::new()).ok()?;
        let compiled = grammar.compile(vocabulary).ok()?;
        let tokens = tokenizer.encode(case.accept.first()?)?;
        (compiled.matcher().count_allowed(&tokens).ok()? == tokens.len())
            .then_some((compiled, tokens))
    });
    let mut usable: Vec<_> = usable.take(REQUESTS).collect();
    ensure!(usable.len() == REQUESTS, "this needs {REQUESTS} cases with a valid text");
    usable.sort_by_key(|(_, tokens)| tokens.len());

    let batch = |grammar_of: fn(usize) -> usize| -> Vec<Request> {
        let request = |index| {
            let (compiled, tokens) = &usable[grammar_of(index)];
            let mask = vec![0; vocabulary.mask_words()];
            let mut request = Request { matcher: compiled.matcher(), tokens, mask };
            // Requests are at different points of their texts.
            (0..tokens.len() + index).for_each(|_| request.step());
            request
        };
        (0..REQUESTS).map(request).collect()
    };
    let (mut one, mut many) = (batch(|_| REQUESTS / 2), batch(|index| index * 101 % REQUESTS));
    let whole = vec![u32::MAX; vocabulary.mask_words()];
    let mut out = io::stdout();
    writeln!(
        out,
        "{:<28}{:>12}{:>12}{:>8}",
        "µs for 256 requests", "1 thread", "2 threads", "ratio"
    )?;
    for (name, [single, double]) in [
        ("one grammar", time(&mut one, |request| request.step())),
        ("256 grammars", time(&mut many, |request| request.step())),
        ("a bare copy", time(&mut one, |request| request.mask.copy_from_slice(black_box(&whole)))),
    ] {
        writeln!(out, "{name:<28}{single:>12.0}{double:>12.0}{:>8.2}", single / double)?;
    }
    Ok(())
}
