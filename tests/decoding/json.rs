//! Budgets for JSON Schemas.

use maskwright::{CompiledGrammar, Grammar, GrammarOptions, KeyOrder, Vocabulary, Whitespace};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use serde_json::Value;

use crate::budget::{needed, walk};
use crate::common::json::{crossing_tokens, validator};
use crate::common::schemas::{Maker, few_values, with_compared_items};
use crate::common::vocabularies::{bytes_and, real, single_bytes};
use crate::{byte_tokens, feed};

/// Each schema, with one of its shortest texts.
const SCHEMAS: &[(&str, &str)] = &[
    ("true", "0"),
    (r#"{"enum":["a long one",false,"\n\n",[1,2,3]]}"#, "false"),
    (r#"{"type":"number","minimum":123.5,"multipleOf":0.25}"#, "124"),
    (r#"{"type":"string","format":"date"}"#, r#""2000-01-01""#),
    (r#"{"type":"string","pattern":"^é+\\t","minLength":3}"#, r#""é\ta""#),
    (r#"{"type":"string","maxLength":2,"not":{"enum":["","a"]}}"#, r#""b""#),
    (
        r#"{"type":"object","required":["b","x\""],"properties":{"a":{"minLength":40,"type":"string"},
            "b":{"type":"array","minItems":2,"items":{"type":"boolean"}},"c":{"type":"integer"}}}"#,
        r#"{"b":[true,true],"x\"":0}"#,
    ),
    (r#"{"type":"object","minProperties":3}"#, r#"{"":0,"a":0,"b":0}"#),
    (
        r#"{"type":"object","minProperties":2,"patternProperties":{"^x[12]?$":{"type":"null"}},
            "additionalProperties":false}"#,
        r#"{"x":null,"x1":null}"#,
    ),
    (r#"{"type":"array","minItems":3,"uniqueItems":true}"#, "[0,1,2]"),
    (
        r#"{"type":"array","minItems":4,"uniqueItems":true,"items":{"type":"integer","minimum":8}}"#,
        "[8,9,10,11]",
    ),
    (
        r#"{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string"}}"#,
        r#"["","a","b"]"#,
    ),
    (
        r#"{"type":"array","minItems":2,"uniqueItems":true,"items":{"enum":["a","b","the longest"]}}"#,
        r#"["a","b"]"#,
    ),
    (
        r#"{"type":"array","minItems":3,"uniqueItems":true,"items":{"enum":["a",false,null]}}"#,
        r#"["a",null,false]"#,
    ),
    (
        r#"{"type":"array","minItems":2,"uniqueItems":true,"items":{"type":"object","required":["a"],
            "properties":{"a":{"type":"string"}}}}"#,
        r#"[{"a":""},{"a":"a"}]"#,
    ),
    (
        r#"{"type":"array","minItems":3,"contains":{"const":"needle"},"minContains":2}"#,
        r#"[0,"needle","needle"]"#,
    ),
    (
        r#"{"type":"array","prefixItems":[{"const":"ab"},{"type":"object"}],"items":false,"minItems":1}"#,
        r#"["ab"]"#,
    ),
    (
        r##"{"anyOf":[{"type":"array","minItems":1,"items":{"$ref":"#"}},
            {"type":"object","required":["a"],"properties":{"a":{"$ref":"#"}}},
            {"type":"string","minLength":70,"maxLength":70,"pattern":"^a*$"}]}"##,
        r#""aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa""#,
    ),
    (
        r#"{"type":"object","oneOf":[{"required":["a","b","c"]},{"required":["ab"]},{"required":["x1","b"]}],
            "not":{"additionalProperties":{"not":{"const":"a long witness"}}}}"#,
        r#"{"ab":"a long witness"}"#,
    ),
    (
        r#"{"type":"object","not":{"additionalProperties":{"not":{"const":"a long witness"}}}}"#,
        r#"{"":"a long witness"}"#,
    ),
    (
        r#"{"anyOf":[{"type":"array","prefixItems":[{"type":"object"},{"const":"a long one"}],"minItems":2},
            {"type":"array","prefixItems":[{"type":"object"},{"const":1}],"minItems":2}]}"#,
        "[{},1]",
    ),
    (
        r#"{"type":"object","maxProperties":9,"allOf":[
            {"not":{"patternProperties":{"^a":{"not":{"const":"A"}}}}},
            {"not":{"patternProperties":{"^b":{"not":{"const":"B"}}}}}]}"#,
        r#"{"a":"A","b":"B"}"#,
    ),
];

fn compile(schema: &str, options: &GrammarOptions, vocabulary: &Vocabulary) -> CompiledGrammar {
    Grammar::from_json_schema_with(schema, options).unwrap().compile(vocabulary).unwrap()
}

fn spellings() -> [GrammarOptions; 3] {
    let spaced = Whitespace::Separators { comma: ",\n ".into(), colon: ": ".into() };
    [
        GrammarOptions::new(),
        GrammarOptions::new().whitespace(spaced).escaped_constants(true),
        GrammarOptions::new().whitespace(Whitespace::Compact).key_order(KeyOrder::Any),
    ]
}

#[track_caller]
fn check_valid(schema: &str, text: &str) {
    let value: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    assert!(validator(&serde_json::from_str(schema).unwrap()).is_valid(&value), "{schema}: {text}");
}

#[test]
fn the_smallest_budget_is_that_of_a_shortest_text() {
    for &(schema, shortest) in SCHEMAS {
        check_valid(schema, shortest);
        let compiled = compile(schema, &GrammarOptions::new(), &single_bytes());
        assert_eq!(
            needed(&compiled),
            shortest.len() + 1,
            "{schema}: {}",
            walk(&compiled, needed(&compiled), 0)
        );
    }
}

#[test]
fn the_alternative_with_the_fewest_tokens_counts() {
    let vocabulary = bytes_and(&[b"\":\"\",\"", b"longer"]);
    for (schema, tokens) in [
        (r#"{"type":"object","required":["a","b"],"properties":{"a":{},"b":{"const":0}}}"#, 9),
        (r#"{"anyOf":[{"const":["abcd"]},{"const":["longer"]}]}"#, 5),
    ] {
        let compiled = compile(schema, &GrammarOptions::new(), &vocabulary);
        assert_eq!(needed(&compiled), tokens + 1, "{}", walk(&compiled, needed(&compiled), 0));
    }
}

#[test]
fn walks_end_valid_and_in_time() {
    let vocabulary = crossing_tokens();
    for &(schema, _) in SCHEMAS {
        for (options, spare) in spellings().into_iter().zip([6, 0, 12]) {
            let compiled = compile(schema, &options, &vocabulary);
            check_valid(schema, &walk(&compiled, needed(&compiled) + spare, spare as u64));
        }
    }
}

/// Debug builds compare each plan of a near step with the bound that a far-off step would trust.
#[test]
fn bounds_hold_on_the_way_through_residuals_and_rivals() {
    let vocabulary = crossing_tokens();
    for schema in [
        r#"{"type":"number","exclusiveMinimum":0.000001,"maximum":0.00000100001}"#,
        r#"{"type":"array","uniqueItems":true,"items":{"type":"object","additionalProperties":false,
            "properties":{"a":{"const":0},"the only other key":{"const":"and its long value"}}}}"#,
        r#"{"type":"array","uniqueItems":true,"minItems":3,"items":{"type":"array","minItems":1,
            "items":{"anyOf":[{"type":"integer"},{"type":"array"}]},"contains":{"type":"array"}}}"#,
        r#"{"type":"object","patternProperties":{"^a+b?$":{"const":0}},"additionalProperties":false}"#,
        r#"{"type":"object","propertyNames":{"pattern":"^...$"},"allOf":[
            {"not":{"patternProperties":{"ab":{"not":{"const":"a long witness"}}}}}]}"#,
    ] {
        let compiled = compile(schema, &GrammarOptions::new(), &vocabulary);
        for seed in 0..2 {
            check_valid(schema, &walk(&compiled, needed(&compiled) + 10, seed));
        }
    }
}

#[test]
fn arrays_of_compared_items_end_in_time() {
    let (vocabulary, mut walks) = (crossing_tokens(), 0);
    for seed in 0..150 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut item, values) = few_values(random, 2);
        if seed % 2 == 0 {
            item = Maker::new(random).schema(2, false);
        }
        let schema = with_compared_items(random, item, &values).to_string();
        let options = &spellings()[seed as usize % 3];
        let Ok(grammar) = Grammar::from_json_schema_with(&schema, options) else { continue };
        let compiled = grammar.compile(&vocabulary).unwrap();
        println!("{schema}");
        let text = walk(&compiled, needed(&compiled) + seed as usize % 20, seed);
        // The validator reads long numbers inexactly.
        if !text.contains(['e', 'E']) || seed % 2 == 1 {
            check_valid(&schema, &text);
            walks += 1;
        }
    }
    assert!(walks > 60, "{walks}");
}

#[test]
fn compared_items_leave_no_dead_end_in_a_style() {
    let mut walks = 0;
    for (seed, style) in (0..30).zip(["qwen_xml", "minimax_m3_xml", "gemma"].iter().cycle()) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (item, values) = few_values(random, 2);
        let list = with_compared_items(random, item, &values);
        let tag = serde_json::json!({"type": "structural_tag", "format": {"type": "json_schema",
            "style": style, "json_schema": {"type": "object", "properties": {"a": list},
                "required": ["a"], "additionalProperties": false}}});
        let Ok(grammar) = Grammar::from_structural_tag(&tag.to_string()) else { continue };
        let compiled = grammar.compile(&single_bytes()).unwrap();
        println!("{tag}");
        walk(&compiled, needed(&compiled) + 60, seed);
        walks += 1;
    }
    assert!(walks > 15, "{walks}");
}

#[test]
fn compared_items_need_no_more_than_their_shortest_texts() {
    let list = |items: Vec<String>| format!("[{}]", items.join(","));
    for (schema, shortest) in [
        (r#"{"type":"array","not":{"uniqueItems":true}}"#, "[0,0]".into()),
        (
            r#"{"type":"array","maxItems":2,"items":{"type":"string"},"not":{"uniqueItems":true}}"#,
            r#"["",""]"#.into(),
        ),
        (
            r#"{"type":"array","uniqueItems":true,"minItems":10000,"items":{"type":"integer","minimum":1}}"#,
            list((1..=10_000).map(|n| n.to_string()).collect()),
        ),
        (
            r#"{"type":"array","uniqueItems":true,"minItems":3,"items":{"type":"array","items":{"const":0}}}"#,
            "[[],[0],[0,0]]".into(),
        ),
    ] {
        let compiled = compile(schema, &GrammarOptions::new(), &single_bytes());
        assert_eq!(needed(&compiled), shortest.len() + 1, "{schema}");
    }
}

#[test]
fn a_string_that_must_differ_from_many_later_ones_keeps_its_tokens() {
    let schema = r#"{"type":"array","uniqueItems":true,"minItems":100,"items":{"type":"string"}}"#;
    let compiled = compile(schema, &GrammarOptions::new(), &real("mistral"));
    let vocabulary = compiled.matcher().vocabulary().clone();
    let opening = (0..).find(|&token| vocabulary.text(token) == Some(b"[\"")).unwrap();
    let mut matchers =
        [compiled.matcher(), compiled.matcher().max_tokens(needed(&compiled) + 20).unwrap()];
    let [free, budgeted] = matchers.each_mut().map(|matcher| {
        feed(matcher, &[opening]);
        matcher.mask().unwrap()
    });
    assert_eq!(free, budgeted);
}

#[test]
fn a_walk_on_a_real_vocabulary_ends_valid_and_in_time() {
    let schema = SCHEMAS[6].0;
    let compiled = compile(schema, &GrammarOptions::new(), &real("mistral"));
    assert!(needed(&compiled) < 16);
    check_valid(schema, &walk(&compiled, needed(&compiled) + 3, 1));
}

#[test]
fn a_far_off_budget_leaves_masks_alone() {
    let vocabulary = crossing_tokens();
    let mut random = StdRng::seed_from_u64(5);
    for &(schema, _) in SCHEMAS {
        let compiled = compile(schema, &GrammarOptions::new(), &vocabulary);
        let mut matchers = [compiled.matcher(), compiled.matcher().max_tokens(100_000).unwrap()];
        for _ in 0..5 {
            let [free, budgeted] = matchers.each_mut().map(|matcher| matcher.mask().unwrap());
            assert_eq!(free, budgeted, "{schema}");
            let crossing = free.allowed().filter(|&token| token > 256).choose(&mut random);
            let token = crossing.or(free.allowed().last()).unwrap();
            matchers.iter_mut().for_each(|matcher| feed(matcher, &[token]));
        }
        assert!(!matchers[1].budget_shaped());
    }
}

#[test]
fn a_string_is_closed_at_the_last_moment() {
    let schema = r#"{"type":"object","required":["a"],"properties":{"a":{"type":"string"}}}"#;
    let compiled = compile(schema, &GrammarOptions::new(), &single_bytes());
    let mut matcher = compiled.matcher().max_tokens(14).unwrap();
    feed(&mut matcher, &byte_tokens(r#"{"a":"abcd"#));
    let mask = matcher.mask().unwrap();
    assert!(mask.allows(b'e'.into()) && !mask.allows(b'\\'.into()) && !mask.allows(0xc3));
    feed(&mut matcher, &byte_tokens("e"));
    assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), byte_tokens("\""));
}

#[test]
fn huge_texts_are_refused_quickly_or_left_out() {
    for huge in [
        r#"{"type":"array","minItems":1000000000000}"#,
        r#"{"type":"string","minLength":1000000000}"#,
    ] {
        let matcher = compile(huge, &GrammarOptions::new(), &single_bytes()).matcher();
        assert_eq!(matcher.max_tokens(usize::MAX).unwrap_err().needed_tokens(), None);
        let either = format!(r#"{{"anyOf":[{huge},{{"const":null}}]}}"#);
        assert_eq!(
            walk(&compile(&either, &GrammarOptions::new(), &single_bytes()), 1 << 30, 0),
            "null"
        );
    }
}

#[test]
fn deep_nesting_is_closed() {
    let compiled = compile("true", &GrammarOptions::new(), &single_bytes());
    let mut matcher = compiled.matcher().max_tokens(801).unwrap();
    assert_eq!(matcher.count_allowed(&[b'['.into(); 500]).unwrap(), 400);
}

/// A mask judges tokens by their classes, and a draft judges each alone.
#[test]
fn a_narrowed_mask_agrees_with_single_steps() {
    let vocabulary = crossing_tokens();
    for (schema, start) in [
        (r#"{"items":{"type":"string","minLength":5,"maxLength":7}}"#, r#"["a"#),
        (r#"{"required":["ab"],"properties":{"aa":{"const":"a long one"}}}"#, r#"{"ab":0,"x":0,""#),
        (r#"{"uniqueItems":true,"minItems":3,"items":{"type":"string"}}"#, r#"["a","b"#),
        (r#"{"uniqueItems":true,"items":{"type":"string","maxLength":2}}"#, r#"["a","ab",""#),
        (r#"{"uniqueItems":true,"minItems":4,"items":{"type":"integer"}}"#, "[1,10,1"),
        (r#"{"type":"array","not":{"uniqueItems":true}}"#, r#"[[":{" ],""#),
        (r#"{"items":{"type":"string"},"not":{"uniqueItems":true}}"#, r#"["ab",",",""#),
        (r#"{"items":{"type":"string"},"maxItems":2,"not":{"uniqueItems":true}}"#, r#"["a"#),
        (
            r#"{"propertyNames":{"pattern":"^(?=.*b)[a-c]{2,4}$"},"minProperties":3}"#,
            r#"{"aab":0,"b"#,
        ),
    ] {
        let (compiled, start) =
            (compile(schema, &GrammarOptions::new(), &vocabulary), byte_tokens(start));
        let mut narrowed = 0;
        for max_tokens in start.len() + 2..start.len() + 14 {
            let Ok(mut matcher) = compiled.matcher().max_tokens(max_tokens) else { continue };
            if matcher.count_allowed(&start).unwrap() < start.len() {
                continue;
            }
            feed(&mut matcher, &start);
            let mask = matcher.mask().unwrap();
            for token in 0..vocabulary.size() as u32 {
                let is_allowed = matcher.count_allowed(&[token]).unwrap() == 1;
                assert_eq!(mask.allows(token), is_allowed, "{schema}, {max_tokens}: {token}");
            }
            narrowed += usize::from(!mask.allows(b'\\'.into()));
        }
        assert!(narrowed > 0, "{schema}");
    }
}
