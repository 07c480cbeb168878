//! Caches keep their bounds, and eviction changes no mask.

use maskwright::{CompileCache, Grammar, GrammarKind, GrammarOptions, TokenId};

use crate::common::json::{accepts, crossing_tokens};
use crate::common::vocabularies::single_bytes;
use crate::inputs::list;
use crate::traffic::{Request, digest, serve_all};
use crate::{SAMPLES, masks, options_with};

#[test]
fn tiny_caches_give_the_same_masks() {
    let (roomy, cramped) = (crossing_tokens(), crossing_tokens());
    for (kind, grammar, text) in SAMPLES {
        let compile =
            |options, vocabulary| Grammar::from_text(kind, grammar, &options)?.compile(vocabulary);
        let expected = masks(&compile(GrammarOptions::new(), &roomy).unwrap(), text);
        for bytes in [20_000, 5000, 500, 0] {
            cramped.limit_shared_masks(bytes);
            assert!(cramped.shared_mask_bytes() <= bytes);
            let compiled = compile(
                options_with(|limits| (limits.cache_bytes, limits.compile_work) = (bytes, 30_000)),
                &cramped,
            )
            .unwrap();
            for _ in 0..2 {
                assert_eq!(masks(&compiled, text), expected, "{kind:?} in {bytes} bytes");
                compiled.precompute().unwrap();
            }
            assert!(cramped.shared_mask_bytes() <= bytes);
        }
    }
    assert!(roomy.shared_mask_bytes() > 5000);
}

#[test]
fn outputs_that_keep_adding_shapes_leave_a_grammar_bounded() {
    const CACHE: usize = 100_000;
    // The last item must equal an earlier one, so its shape is made from them.
    let schema = r#"{"items": {"type": "number"}, "maxItems": 3, "not": {"uniqueItems": true}}"#;
    let branches = list(12, " | ", |n| {
        format!(r#""{n}:" %json {schema}{}"#, " ".repeat(n))
            .replace("true", &format!("true, \"title\": \"{n}\""))
    });
    for (kind, grammar) in
        [(GrammarKind::JsonSchema, schema), (GrammarKind::Lark, &format!("start: {branches}"))]
    {
        let grammar =
            Grammar::from_text(kind, grammar, &options_with(|limits| limits.cache_bytes = CACHE));
        let compiled = grammar.unwrap().compile(&single_bytes()).unwrap();
        let first = compiled.memory_bytes();
        let (mut earlier, mut has_shrunk) = (first, false);
        for n in 0..400 {
            let branch = if kind == GrammarKind::Lark { format!("{}:", n % 12) } else { "".into() };
            assert!(accepts(&compiled, &format!("{branch}[{n},{},{}]", n + 1, n + 1)));
            let now = compiled.memory_bytes();
            assert!(now < first + 3 * CACHE.max(first), "{kind:?}: {now} after {first}");
            has_shrunk |= now < std::mem::replace(&mut earlier, now);
        }
        assert!(has_shrunk, "{kind:?}");
    }
}

#[test]
fn threads_that_share_small_caches_give_the_masks_of_one_thread() {
    const REQUESTS: usize = 300;
    const CAPACITY: usize = 2 << 20;
    let (cache, shared, own) = (CompileCache::new(CAPACITY), crossing_tokens(), crossing_tokens());
    shared.limit_shared_masks(20_000);
    let bytes = |text: String| Vec::from_iter(text.bytes().map(TokenId::from));
    let together = serve_all(REQUESTS, 4, |number| {
        let Request { kind, grammar, output } = Request::numbered(number);
        let options = options_with(|limits| limits.cache_bytes = 10_000);
        let compiled = cache.compile(kind, &grammar, &options, &shared).unwrap();
        assert!(cache.stats().bytes <= CAPACITY);
        digest(&compiled, &bytes(output)).unwrap()
    });
    let alone = serve_all(REQUESTS, 1, |number| {
        let Request { kind, grammar, output } = Request::numbered(number);
        let grammar = Grammar::from_text(kind, &grammar, &GrammarOptions::new()).unwrap();
        digest(&grammar.compile(&own).unwrap(), &bytes(output)).unwrap()
    });
    assert!(together == alone && !alone.contains(&0));
    let stats = cache.stats();
    assert!(stats.hits > 0 && stats.evictions > 0, "{stats:?}");
}
