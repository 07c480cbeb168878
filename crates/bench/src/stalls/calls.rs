//! The slowest call on a matcher, over extreme inputs. A call may also refuse, if it does so in time.
//!
//! Each input runs in a capped process of its own, in all of its forms, without and with a budget.

use std::env;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use maskwright_cases::Tokenizer;
use serde::{Deserialize, Serialize};

use super::Bench;
use super::replay::{Output, Replay};
use super::table::Target;
use crate::clock::Clock;
use crate::limits::extremes::MOST_SECONDS;
use crate::limits::inputs::{EXTREMES, Expected, Extreme, Form, list};
use crate::limits::process::spawn;
use crate::statistics::microseconds;

/// What each budget allows beyond its output's tokens. The second is enough for most inputs to end.
const SPARE_TOKENS: [usize; 2] = [256, 100_000];

/// Inputs whose completions are dear.
const COMPLETIONS: &[Extreme] = &[
    schema("100 properties of a 40-way oneOf", unions, || r#"{"p0":{"k7":1}"#.into()),
    schema("10,000 unique integers", || UNIQUE_INTEGERS.into(), || "[1,2,3".into()),
    Extreme {
        forms: &[Form::SchemaInTool],
        ..schema("60 objects of 100,000 members", crowded, String::new)
    },
    schema("minContains of 10^9", || MANY_MATCHES.into(), || "[1,2,1".into()),
];
const UNIQUE_INTEGERS: &str =
    r#"{"type": "array", "items": {"type": "integer"}, "uniqueItems": true, "minItems": 10000}"#;
const MANY_MATCHES: &str =
    r#"{"type": "array", "contains": {"const": 1}, "minContains": 1000000000}"#;

fn unions() -> String {
    let branch = |n| format!(r#"{{"type": "object", "required": ["k{n}"]}}"#);
    let property = |n| format!(r#""p{n}": {{"oneOf": [{}]}}"#, list(40, ",", |k| branch(k + n)));
    format!(r#"{{"type": "object", "properties": {{{}}}}}"#, list(100, ",", property))
}

fn crowded() -> String {
    let object = r#""type": "object", "minProperties": 100000"#;
    let property = |n| format!(r#""k{n}": {{{object}, "additionalProperties": {{"const": {n}}}}}"#);
    format!(r#"{{"type": "object", "properties": {{{}}}}}"#, list(60, ",", property))
}

const fn schema(name: &'static str, text: fn() -> String, output: fn() -> String) -> Extreme {
    Extreme {
        name,
        forms: &[Form::Schema],
        text,
        output,
        expected: Expected::Limit,
        is_heavy: true,
    }
}

fn inputs() -> impl Iterator<Item = &'static Extreme> {
    COMPLETIONS.iter().chain(EXTREMES)
}

/// The microseconds of the slowest call of each allowance, and which call it was.
#[derive(Default, Deserialize, Serialize)]
struct Slowest {
    /// The compile and the first matcher with a budget may each take a compile's allowance.
    preparing: (f64, String),
    others: (f64, String),
}

pub fn be_child(input: usize, tokenizer: &Tokenizer) -> Result<()> {
    let input = inputs().nth(input).context("there is no such input")?;
    let (vocabulary, mut clock) = (tokenizer.vocabulary(), Clock::new());
    let mut slowest = Slowest::default();
    for &form in input.forms {
        let mut note = |is_preparing, time: Duration, call: &str| {
            let kept = if is_preparing { &mut slowest.preparing } else { &mut slowest.others };
            if microseconds(&time) > kept.0 {
                *kept = (microseconds(&time), format!("{form:?}, {call}"));
            }
        };
        let text = form.wrap((input.text)());
        let tokens = tokenizer.encode(&form.output(&(input.output)()));
        let mut tokens = tokens.context("a byte has no token")?;
        // This takes the mask after the last token, and need not be allowed.
        tokens.push(vocabulary.eos_ids()[0]);
        vocabulary.clear_shared_masks();
        let (compiled, time) = clock.time(|| form.compile(&text, vocabulary));
        note(true, time, "the compile");
        let Ok(compiled) = compiled else { continue };

        let mut replay = Replay::new(&compiled, None);
        let budgets = SPARE_TOKENS.map(|spare| Some(tokens.len() + spare));
        let mut output = Output { tokens, max_tokens: None };
        for max_tokens in [None].into_iter().chain(budgets) {
            output.max_tokens = max_tokens;
            let budget = max_tokens.map_or(String::new(), |most| format!(" with budget {most}"));
            let (timed, matcher) = replay.follow(&output);
            note(max_tokens == budgets[0], timed.start, &format!("a new matcher{budget}"));
            if let Some((time, step)) = timed.steps.into_iter().zip(0..).max() {
                note(false, time, &format!("step {step}{budget}"));
            }
            let Some(mut matcher) = matcher else { continue };
            let calls = [
                ("forced_tokens", clock.time(|| matcher.forced_tokens()).1),
                ("is_complete", clock.time(|| matcher.is_complete()).1),
                ("fork", clock.time(|| matcher.fork()).1),
                ("reset", clock.time(|| matcher.reset()).1),
            ];
            for (call, time) in calls {
                note(false, time, &format!("{call}{budget}"));
            }
        }
    }
    Ok(serde_json::to_writer(io::stdout(), &slowest)?)
}

impl Bench<'_> {
    pub(super) fn calls(&mut self) -> Result<()> {
        let (mut preparing, mut others) = (Vec::new(), Vec::new());
        for (index, input) in inputs().enumerate().filter(|(_, it)| self.is_chosen(it.name)) {
            let named = |(time, call): (f64, String)| (time, format!("{}: {call}", input.name));
            match spawn::<Slowest>(env::args_os().skip(1), index) {
                Ok(slowest) => {
                    preparing.push(named(slowest.preparing));
                    others.push(named(slowest.others));
                }
                Err(error) => others.push(named((f64::INFINITY, format!("{error:.100}")))),
            }
        }
        for (name, mut calls, target) in [
            ("Extreme inputs: slowest call on a matcher", others, Target::Units(50.0)),
            (
                "Extreme inputs: slowest compile or first matcher",
                preparing,
                Target::Seconds(MOST_SECONDS),
            ),
        ] {
            calls.sort_by(|a, b| b.0.total_cmp(&a.0));
            writeln!(io::stdout(), "  {name}")?;
            for (time, call) in calls.iter().take(self.arguments.slowest.get()) {
                writeln!(io::stdout(), "{:>10.1} ms  {call}", time / 1e3)?;
            }
            self.table.add_largest(name, calls.iter().map(|call| call.0), target);
        }
        Ok(())
    }
}
