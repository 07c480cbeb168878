//! The runs of neighbouring chunks of a text: XGrammar's `Substring` and llguidance's `%regex`.

use super::rules::{Expr, Rules};
use crate::automata::regular::Language;
use crate::error::{ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;

/// Any run of neighbouring chunks, also the empty one.
pub(super) fn substring(chunks: &[&str], rules: &mut Rules, limits: &Limits) -> Result<Expr> {
    let language = work::part(work::left() / 2, || {
        match chunks.iter().all(|chunk| chunk.chars().count() == 1) {
            true => Language::from_spans(&chunks.concat(), limits),
            false => Language::from_runs(chunks, limits),
        }
    });
    match language {
        Ok(language) => {
            let runs = rules.text(language);
            return Ok(rules.optional(runs));
        }
        Err(error) if error.kind() != ErrorKind::Limit => return Err(error),
        Err(_) => {}
    }
    // The parser follows a text that is too long for an automaton. Each entry has the runs that end
    // with one chunk.
    let mut runs = vec![Expr::EMPTY];
    for chunk in chunks {
        let parts = [rules.optional(runs[runs.len() - 1]), rules.literal(chunk)];
        runs.push(rules.sequence(parts));
    }
    Ok(rules.choice(runs))
}
