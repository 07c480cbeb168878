//! What a compiled grammar says it holds, beside what the allocator counts.

use maskwright::{Grammar, GrammarKind, GrammarOptions};

use crate::common::json::crossing_tokens;
use crate::{SAMPLES, hard, masks};

#[test]
fn memory_bytes_is_near_what_is_allocated() {
    let vocabulary = crossing_tokens();
    let names = Vec::from_iter((0..2000).map(|n| format!("name {n}")));
    let constants = format!(r#"{{"items": {{"enum": {names:?}}}}}"#);
    let patterns = hard(GrammarKind::JsonSchema, 5, 7);
    let larger = [
        (GrammarKind::JsonSchema, constants.as_str(), r#"["name 17"]"#),
        (GrammarKind::JsonSchema, patterns.as_str(), r#"{"p1": "abbbbbbbx1"}"#),
    ];
    for (kind, grammar, text) in SAMPLES.into_iter().chain(larger) {
        let compile = || {
            let grammar = Grammar::from_text(kind, grammar, &GrammarOptions::new());
            grammar.unwrap().compile(&vocabulary).unwrap()
        };
        // This fills the tables of the vocabulary.
        masks(&compile(), text);
        for is_used in [false, true] {
            let mut compiled = None;
            let counted = allocation_counter::measure(|| {
                compiled = Some(compile());
                compiled
                    .iter()
                    .filter(|_| is_used)
                    .for_each(|compiled| drop(masks(compiled, text)));
            });
            let (said, held) = (compiled.unwrap().memory_bytes(), counted.bytes_current as usize);
            assert!(said >= held * 3 / 4 && said <= held * 3 / 2, "{kind:?}: {said} for {held}");
        }
    }
}
