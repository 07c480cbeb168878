//! Stopping a compile, and the one allowance of work that it has.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use maskwright::{
    BanList, Cancellation, CompiledGrammar, ErrorKind, Grammar, GrammarKind, GrammarOptions,
    Quotes, ToolFormat, Tools,
};
use serde_json::json;

use crate::common::vocabularies::single_bytes;
use crate::{SAMPLES, hard, masks, options_with};

/// Limits under which [`endless`] grammars would compile for hours.
pub fn unlimited() -> GrammarOptions {
    options_with(|limits| (limits.compile_work, limits.automaton_states) = (u64::MAX, usize::MAX))
}

pub fn endless(kind: GrammarKind) -> String {
    let text = hard(kind, 3000, 40);
    // Without a lookaround, a regex that is too large for one automaton is quickly read as rules.
    if kind == GrammarKind::Regex { format!("(?=[ab]{{2}})(?:{text})") } else { text }
}

#[test]
fn a_compile_of_any_kind_stops_when_it_is_cancelled_or_late() {
    for (kind, ..) in SAMPLES {
        let text = endless(kind);
        let stop = |cancellation: &Cancellation| {
            let error =
                cancellation.run(|| Grammar::from_text(kind, &text, &unlimited())).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Cancelled, "{kind:?}: {error}");
            error.cause().to_owned()
        };
        let cancellation = Cancellation::new();
        thread::scope(|scope| {
            let compile = scope.spawn(|| stop(&cancellation));
            thread::sleep(Duration::from_millis(50));
            cancellation.cancel();
            assert!(compile.join().unwrap().contains("cancelled"));
        });
        assert!(stop(&Cancellation::with_timeout(Duration::from_millis(50))).contains("deadline"));
        let asked = AtomicUsize::new(0);
        let cancellation = Cancellation::when(move || asked.fetch_add(1, Ordering::Relaxed) == 20);
        assert!(stop(&cancellation).contains("cancelled") && cancellation.is_cancelled());
    }
}

#[test]
fn every_call_that_compiles_heeds_a_cancellation() {
    let vocabulary = single_bytes();
    let (regex, literal) = (Grammar::from_regex("a+").unwrap(), Grammar::literal("a"));
    let (compiled, format) =
        (regex.compile(&vocabulary).unwrap(), ToolFormat::named("hermes").unwrap());
    let errors = Cancellation::with_deadline(Instant::now()).run(|| {
        // One that has not taken effect does not hide the one around it.
        Cancellation::new().run(|| {
            [
                Grammar::from_choices(["a"]).err(),
                Grammar::from_tools(&Tools::new(r#"[{"name": "f"}]"#), &format).err(),
                regex.complement().err(),
                literal.compile(&vocabulary).err(),
                compiled.precompute().err(),
                Quotes::new("a").err(),
                BanList::new().compile(&vocabulary).err(),
            ]
        })
    });
    assert_eq!(
        errors.map(|error| error.map(|error| error.kind())),
        [Some(ErrorKind::Cancelled); 7]
    );
    assert!(literal.compile(&vocabulary).is_ok());
}

#[test]
fn a_cancellation_does_not_reach_what_steps_expand() {
    // So small a cache also has its shapes replaced.
    let (vocabulary, options) = (single_bytes(), options_with(|limits| limits.cache_bytes = 0));
    for (kind, grammar, text) in SAMPLES {
        let compile = || Grammar::from_text(kind, grammar, &options)?.compile(&vocabulary);
        let cancellation = Cancellation::new();
        let compiled = cancellation.run(compile).unwrap();
        cancellation.cancel();
        let expected = masks(&compile().unwrap(), text);
        for _ in 0..2 {
            assert_eq!(cancellation.run(|| masks(&compiled, text)), expected);
        }
    }
}

#[test]
fn all_patterns_of_a_grammar_share_one_allowance() {
    let options = options_with(|limits| limits.compile_work = 200_000);
    for kind in [GrammarKind::JsonSchema, GrammarKind::Lark, GrammarKind::StructuralTag] {
        assert!(Grammar::from_text(kind, &hard(kind, 2, 7), &options).is_ok(), "{kind:?}");
        let error = Grammar::from_text(kind, &hard(kind, 100, 7), &options).unwrap_err();
        assert_eq!(error.limit(), Some("compile_work"), "{kind:?}");
    }
    let tools = |count| {
        let schema = hard(GrammarKind::JsonSchema, 1, 7);
        let tool = |n| format!(r#"{{"name": "f{n}", "parameters": {schema}}}"#);
        let tools = Tools::new(format!("[{}]", Vec::from_iter((0..count).map(tool)).join(",")));
        Grammar::from_tools_with(&tools, &ToolFormat::named("hermes").unwrap(), &options)
    };
    assert!(tools(2).is_ok());
    assert_eq!(tools(100).unwrap_err().limit(), Some("compile_work"));
}

#[test]
fn a_standard_format_is_built_whatever_is_left_to_its_first_user() {
    let options = options_with(|limits| limits.compile_work = 100_000);
    assert!(Grammar::from_json_schema_with(r#"{"format": "idn-email"}"#, &options).is_ok());
}

/// A tag whose schema has 60 optional objects, each with a shortest text of `members` members.
fn crowded_objects(members: u64) -> CompiledGrammar {
    let keys = serde_json::Map::from_iter((0..60).map(|key| {
        let value = json!({"const": key});
        let object =
            json!({"type": "object", "minProperties": members, "additionalProperties": value});
        (format!("k{key}"), object)
    }));
    let schema = json!({"type": "object", "properties": keys, "additionalProperties": false});
    let tag =
        json!({"format": {"type": "json_schema", "style": "qwen_xml", "json_schema": schema}});
    let options = options_with(|limits| limits.compile_work = 3_000_000);
    let grammar = Grammar::from_structural_tag_with(&tag.to_string(), &options).unwrap();
    grammar.compile(&single_bytes()).unwrap()
}

fn work_of<T>(run: impl FnOnce() -> T) -> (T, u64) {
    let before = maskwright::work_spent();
    (run(), maskwright::work_spent() - before)
}

#[test]
fn measuring_a_grammars_schemas_takes_one_compiles_work() {
    for (members, expected) in [(10_000, 2_000_000..10_000_000), (1_000_000_000, 0..200_000)] {
        let compiled = crowded_objects(members);
        let (matcher, spent) = work_of(|| compiled.matcher().max_tokens(60));
        assert!(matcher.unwrap().is_complete());
        assert!(expected.contains(&spent), "{members}: {spent}");
    }
}

#[test]
fn measuring_a_grammars_schemas_can_be_cancelled_and_begun_again() {
    fn first_mask(compiled: &CompiledGrammar) -> maskwright::Result<Vec<u32>> {
        Ok(compiled.matcher().max_tokens(60)?.mask()?.allowed().collect())
    }
    let expected = first_mask(&crowded_objects(10_000)).unwrap();
    for checks in [2, 10, 40] {
        let (compiled, asked) = (crowded_objects(10_000), AtomicUsize::new(0));
        let late = Cancellation::when(move || asked.fetch_add(1, Ordering::Relaxed) == checks);
        let (cancelled, spent) = work_of(|| late.run(|| first_mask(&compiled)));
        assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(spent < 500_000, "{checks}: {spent}");
        assert_eq!(first_mask(&compiled).unwrap(), expected);
    }
}
