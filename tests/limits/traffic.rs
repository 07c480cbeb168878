//! Requests over schemas that keep changing, on several threads. The benchmarks use this file too.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use maskwright::{CompiledGrammar, GrammarKind, Result, TokenId};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

pub struct Request {
    pub kind: GrammarKind,
    pub grammar: String,
    pub output: String,
}

impl Request {
    /// A tenth of the requests are for a few grammars that stay. The others are for one of a hundred
    /// that are slowly replaced, about four requests for each.
    pub fn numbered(number: usize) -> Self {
        let mut rng = SmallRng::seed_from_u64(number as u64);
        let id = if number.is_multiple_of(10) {
            rng.random_range(0..8)
        } else {
            number / 4 + rng.random_range(0..100)
        };
        let schema = json!({
            "type": "object",
            "properties": {
                format!("name{id}"): {"type": "string", "maxLength": 8 + id % 500},
                "code": {"type": "string", "pattern": format!("^[a-z]{{1,{}}}-{id}$", 2 + id % 7)},
                "state": {"enum": ["open", format!("state {id}")]},
                "count": {"type": "integer", "minimum": 0, "maximum": 1000 + id},
                "ids": {"type": "array", "items": {"type": "number"}, "uniqueItems": true},
            },
            "required": ["code"],
        });
        let count = rng.random_range(0..1000);
        let output = json!({
            format!("name{id}"): format!("n{count}"),
            "code": format!("ab-{id}"),
            "state": format!("state {id}"),
            "count": count,
            "ids": [number, number + 1 + count],
        });
        let (kind, grammar) = match id % 8 {
            0 => (GrammarKind::Lark, format!("start: \"\\n\"? %json {schema}")),
            1 => {
                let tag = json!({"type": "json_schema", "json_schema": schema});
                (GrammarKind::StructuralTag, tag.to_string())
            }
            _ => (GrammarKind::JsonSchema, schema.to_string()),
        };
        Request { kind, grammar, output: output.to_string() }
    }
}

/// A hash of the mask before each token and after the last. It is 0 if a token is refused.
pub fn digest(compiled: &CompiledGrammar, tokens: &[TokenId]) -> Result<u64> {
    let (mut matcher, mut hasher) = (compiled.matcher(), DefaultHasher::new());
    let mut mask = matcher.mask()?;
    for token in tokens.iter().map(Some).chain([None]) {
        matcher.fill_mask(mask.words_mut())?;
        // Each word has its own odd factor, so that a change to any one changes the sum.
        let words = mask.words().iter().zip((1u32..).step_by(2));
        words
            .fold(0u32, |sum, (word, factor)| sum.wrapping_add(word.wrapping_mul(factor)))
            .hash(&mut hasher);
        if !token.map_or(Ok(true), |&token| matcher.accept_token(token))? {
            return Ok(0);
        }
    }
    Ok(hasher.finish())
}

/// What `serve` gives for each number below `requests`, which `threads` take in turn.
pub fn serve_all<T: Send>(
    requests: usize,
    threads: usize,
    serve: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(numbers.take_while(|&number| number < requests).map(|n| (n, serve(n))))
    };
    let mut answers = thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().unwrap()))
    });
    answers.sort_unstable_by_key(|&(number, _)| number);
    answers.into_iter().map(|(_, answer)| answer).collect()
}
