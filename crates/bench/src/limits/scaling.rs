//! Time and memory for a grammar or an output, and for one ten times its size.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::inputs::{Form, enumeration, list, members, properties};
pub use super::process::Arguments;

/// A name, the smaller size, and for any size the grammar and an output.
pub type Series = (&'static str, usize, Form, fn(usize) -> (String, String));

fn array(
    items: &str,
    is_unique: bool,
    count: usize,
    item: fn(usize) -> String,
) -> (String, String) {
    let schema = format!(r#"{{"type": "array", "items": {items}, "uniqueItems": {is_unique}}}"#);
    (schema, format!("[{}]", list(count, ",", item)))
}

/// An array with these keywords, and its first item.
fn long_string(keywords: &str, words: usize) -> (String, String) {
    let schema = format!(r#"{{"type": "array", "items": {{"type": "string"}}, {keywords}}}"#);
    (schema, format!(r#"["{}","#, " word".repeat(words)))
}

fn tools(count: usize) -> (String, String) {
    let tool = |n| format!(r#"{{"name": "f{n}", "parameters": {}}}"#, properties(4, true));
    let call = format!("<tool_call>\n{{\"name\": \"f7\", \"arguments\": {}}}}}", members(4));
    (format!("[{}]", list(count, ",", tool)), call)
}

/// Distinct numbers in no order.
fn scattered(n: usize) -> usize {
    n * 7919 % 1_000_003
}

const RECORD: &str = r#"{"type": "object", "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
    "required": ["id", "name"], "additionalProperties": false}"#;

fn record(n: usize) -> String {
    format!(r#"{{"id":{},"name":"n{n}"}}"#, scattered(n))
}

pub const SERIES: &[Series] = &[
    ("required properties", 5000, Form::Schema, |n| (properties(n, true), members(n))),
    ("optional properties", 5000, Form::Schema, |n| (properties(n, false), members(n))),
    ("required, in any order", 5000, Form::AnyOrder, |n| (properties(n, true), members(n))),
    ("optional, in any order", 5000, Form::AnyOrder, |n| (properties(n, false), members(n))),
    ("enum values", 100_000, Form::Schema, |n| (enumeration(n), r#"{"v":"v77"}"#.into())),
    ("oneOf constants", 5000, Form::Schema, |n| {
        let branches = list(n, ",", |n| format!(r#"{{"const": "v{n}", "title": "{n}"}}"#));
        (format!(r#"{{"oneOf": [{branches}]}}"#), r#""v77""#.into())
    }),
    ("tools", 500, Form::ToolList, tools),
    ("array items", 5000, Form::Schema, |n| array(RECORD, false, n, record)),
    ("undeclared keys", 2000, Form::Schema, |n| ("{}".into(), members(n))),
    ("list items in GBNF", 10_000, Form::Gbnf, |n| {
        (
            r#"root ::= "[" (root ("," root)*)? "]" | [0-9]+"#.into(),
            format!("[{}]", list(n, ",", |n| n)),
        )
    }),
    ("unique strings", 2000, Form::Schema, |n| {
        array(r#"{"type": "string"}"#, true, n, |n| format!(r#""s{}""#, scattered(n)))
    }),
    ("unique integers", 2000, Form::Schema, |n| {
        array(r#"{"type": "integer"}"#, true, n, |n| scattered(n).to_string())
    }),
    ("unique fractions", 2000, Form::Schema, |n| {
        array(r#"{"type": "number"}"#, true, n, |n| format!("{}.5", scattered(n)))
    }),
    ("unique objects", 2000, Form::Schema, |n| array(RECORD, true, n, record)),
    ("words, with contains", 2000, Form::Schema, |n| {
        long_string(r#""uniqueItems": true, "contains": {"const": "x"}"#, n)
    }),
    ("words, not unique", 2000, Form::Schema, |n| {
        long_string(r#""not": {"uniqueItems": true}"#, n)
    }),
];

pub fn run(arguments: &Arguments) -> Result<()> {
    if let Some(row) = arguments.child {
        let &(_, size, form, make) = SERIES.get(row / 2).context("there is no such row")?;
        let (grammar, output) = make(size * [1, 10][row % 2]);
        return arguments.measure(form, grammar, &output, |end| matches!(end, Ok(true)));
    }
    let mut out = io::stdout();
    let heads = ["n", "ms at n", "at 10n", "ratio", "MiB at n", "at 10n", "ratio"];
    writeln!(out, "{:<24}{}", "", heads.map(|head| format!("{head:>10}")).concat())?;
    for (index, &(name, size, ..)) in SERIES.iter().enumerate() {
        if !name.contains(&arguments.only) {
            continue;
        }
        let columns =
            |[small, large]: [f64; 2]| format!("{small:>10.1}{large:>10.1}{:>10.1}", large / small);
        let line = match [0, 1].map(|larger| arguments.spawn(2 * index + larger)) {
            [Err(error), _] | [_, Err(error)] => format!("  {error:#}"),
            [Ok(small), Ok(large)] => {
                let costs = [&small, &large];
                let failed = costs.iter().find(|cost| !cost.is_expected);
                columns(costs.map(|cost| cost.cpu_seconds * 1e3))
                    + &columns(costs.map(|cost| cost.peak_bytes as f64 / f64::from(1 << 20)))
                    + &failed.map_or(String::new(), |cost| format!("  {}", cost.outcome))
            }
        };
        writeln!(out, "{name:<24}{size:>10}{line}")?;
    }
    Ok(())
}
