//! The cache of compiled grammars.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use maskwright::GrammarKind::{self, JsonSchema, Regex};
use maskwright::{
    Cancellation, CompileCache, ErrorKind, GrammarOptions, KeyOrder, Quotes, ToolChoice,
    ToolFormat, Tools,
};

use crate::cancelling::{endless, unlimited};
use crate::common::json::accepts;
use crate::common::vocabularies::{bytes_and, single_bytes};
use crate::{hard, masks, options_with};

fn wait_for_misses(cache: &CompileCache, misses: u64) {
    while cache.stats().misses < misses {
        thread::yield_now();
    }
}

#[test]
fn every_part_of_a_request_is_in_its_key() {
    let (cache, plain, bytes) = (CompileCache::new(1 << 30), GrammarOptions::new(), single_bytes());
    let (wider, hermes) = (bytes_and(&[b"tr"]), ToolFormat::named("hermes").unwrap());
    let tools = Tools::new(r#"[{"name": "f"}]"#);
    let quoting = |text| plain.clone().quote_format("q", &Quotes::new(text).unwrap());
    for round in 0..2 {
        for options in [
            plain.clone(),
            plain.clone().key_order(KeyOrder::Any),
            plain.clone().closed_objects(true),
            plain.clone().format("a", "b"),
            plain.clone().document("a", "b"),
            quoting("a"),
            quoting("b"),
            options_with(|limits| limits.nesting = 9),
        ] {
            cache.compile(JsonSchema, "true", &options, &bytes.clone()).unwrap();
        }
        assert!(!accepts(&cache.compile(Regex, "true", &plain, &bytes).unwrap(), "1"));
        let other = cache.compile(JsonSchema, "true", &plain, &wider).unwrap();
        assert!(other.matcher().accept_token(257).unwrap());
        assert!(accepts(&cache.compile_choices(&["a", "bc"], &plain, &bytes).unwrap(), "a"));
        assert!(accepts(&cache.compile_choices(&["ab", "c"], &plain, &bytes).unwrap(), "c"));
        assert!(accepts(&cache.compile_tools(&tools, &hermes, &plain, &bytes).unwrap(), "hi"));
        let required = tools.clone().choice(ToolChoice::Required);
        assert!(!accepts(&cache.compile_tools(&required, &hermes, &plain, &bytes).unwrap(), "hi"));
        let error = cache.compile(JsonSchema, "false", &plain, &bytes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsatisfiable);
        let stats = cache.stats();
        assert_eq!((stats.entries, stats.misses, stats.hits), (15, 15, 15 * round));
    }
    cache.clear();
    assert_eq!((cache.stats().entries, cache.stats().bytes), (0, 0));
}

#[test]
fn many_threads_share_one_compile() {
    let (cache, vocabulary) = (CompileCache::new(1 << 30), single_bytes());
    let (schema, barrier) = (hard(JsonSchema, 4, 8), Barrier::new(8));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                barrier.wait();
                let compiled =
                    cache.compile(JsonSchema, &schema, &GrammarOptions::new(), &vocabulary);
                assert!(accepts(&compiled.unwrap(), "{}"));
            });
        }
    });
    assert_eq!((cache.stats().misses, cache.stats().hits), (1, 7));
}

#[test]
fn a_slow_or_cancelled_compile_holds_up_nobody_else() {
    let (cache, vocabulary, slow) = (CompileCache::new(1 << 20), single_bytes(), endless(Regex));
    let ask = |cancellation: &Cancellation| {
        cancellation.run(|| cache.compile(Regex, &slow, &unlimited(), &vocabulary)).unwrap_err()
    };
    let [first, second] = [(); 2].map(|()| Cancellation::new());
    thread::scope(|scope| {
        let compiling = scope.spawn(|| ask(&first));
        wait_for_misses(&cache, 1);
        let waiting = scope.spawn(|| ask(&second));
        let impatient = ask(&Cancellation::with_timeout(Duration::from_millis(20)));
        assert!(impatient.cause().contains("deadline"));
        assert!(cache.compile(Regex, "a", &unlimited(), &vocabulary).is_ok());

        first.cancel();
        assert_eq!(compiling.join().unwrap().kind(), ErrorKind::Cancelled);
        // The one who waited now compiles.
        wait_for_misses(&cache, 3);
        assert!(!waiting.is_finished());
        second.cancel();
    });
    assert_eq!(cache.stats().entries, 1);
}

#[test]
fn the_least_recently_used_go_first_and_one_too_large_goes_alone() {
    let (cache, vocabulary) = (CompileCache::new(20_000), single_bytes());
    let is_hit = |kind: GrammarKind, text: &str| {
        let before = cache.stats().hits;
        cache.compile(kind, text, &GrammarOptions::new(), &vocabulary).unwrap();
        assert!(cache.stats().bytes <= 20_000);
        cache.stats().hits > before
    };
    assert!(!is_hit(Regex, "often"));
    assert!((0..100).all(|n| !is_hit(Regex, &n.to_string()) && is_hit(Regex, "often")));
    assert!(!is_hit(Regex, "0"));
    assert!((0..2).all(|_| !is_hit(JsonSchema, &hard(JsonSchema, 4, 8))));
    assert!(is_hit(Regex, "99"));
}

#[test]
fn a_grammar_that_grows_is_weighed_again_and_works_after_its_eviction() {
    let (cache, vocabulary) = (CompileCache::new(100_000), single_bytes());
    let ask = |kind, text| cache.compile(kind, text, &GrammarOptions::new(), &vocabulary).unwrap();
    let schema = r#"{"items": {"contains": {"type": "null"}, "minContains": 300}}"#;
    let mut matcher = ask(JsonSchema, schema).matcher();
    for _ in 0..10 {
        ask(Regex, "a");
    }
    assert_eq!(cache.stats().entries, 2);
    for byte in format!("[[{}", "null,".repeat(299)).bytes() {
        assert!(matcher.accept_token(byte.into()).unwrap());
    }
    masks(&ask(Regex, "a"), "a");
    assert!(format!("{cache:?}").contains("evictions: 1"), "{cache:?}");
    assert!(b"null]]".iter().all(|&byte| matcher.accept_token(byte.into()).unwrap()));
}
