//! Whole masks, against trying each token, on vocabularies whose tokens cross every boundary.

use maskwright::{Grammar, Matcher, Reasoning, TokenId, ToolFormat, Tools, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::styles::SAMPLES;
use crate::{tag, tokens, tools, vocabulary};

/// Stretches of `text` and of some awkward texts, as words.
fn cut_from(text: &str, controls: &[&str], random: &mut StdRng) -> Vocabulary {
    let chars: Vec<char> = text.chars().collect();
    let awkward =
        [" ab", " a:", "  a", " }", "\n\n", "\nx", "a\n", "x<", "\\\"", "null", "none", "12"];
    let stretches = (0..150).map(|_| {
        let start = random.random_range(0..chars.len());
        let longest = if random.random() { 5 } else { 60 };
        chars[start..].iter().take(random.random_range(2..longest)).collect()
    });
    let words: Vec<String> = stretches.chain(awkward.map(String::from)).collect();
    vocabulary(controls, &words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn checked_mask(matcher: &mut Matcher, path: &[TokenId]) -> Vec<TokenId> {
    let known = matcher.vocabulary().clone();
    let show = |token| {
        known.text(token).map_or(format!("‹{token}›"), |text| text.escape_ascii().to_string())
    };
    let place = || path.iter().map(|&token| show(token)).collect::<Vec<_>>().join("|");
    let mask = matcher.mask().unwrap_or_else(|error| panic!("{error} after {}", place()));
    for token in 0..known.size() as TokenId {
        let fits = matcher.accept_token(token).unwrap();
        matcher.rollback(fits.into()).unwrap();
        assert_eq!(mask.allows(token), fits, "\"{}\" after {}", show(token), place());
    }
    mask.allowed().collect()
}

/// Follows `text` to a random point, and then wanders off.
fn walk(grammar: &Grammar, text: &str, controls: &[&str], seed: u64) {
    let random = &mut StdRng::seed_from_u64(seed);
    let known = cut_from(text, controls, random);
    let (compiled, guide) = (grammar.compile(&known).unwrap(), tokens(&known, text));
    for guided in [guide.len(), random.random_range(0..guide.len()), 0] {
        let (mut matcher, mut path) = (compiled.matcher(), Vec::new());
        while path.len() < guided + 12 && !matcher.is_finished() {
            let allowed = checked_mask(&mut matcher, &path);
            let words: Vec<_> = allowed.iter().copied().filter(|&token| token > 256).collect();
            let token = (guide[..guided].get(path.len()).filter(|token| allowed.contains(token)))
                .or(words.choose(random).filter(|_| random.random()))
                .or(allowed.choose(random));
            path.push(*token.unwrap());
            assert!(matcher.accept_token(path[path.len() - 1]).unwrap());
        }
    }
}

fn schemas() -> [Value; 4] {
    let list = json!({"type": "array", "items": {"enum": ["x", "y", 1]}, "uniqueItems": true});
    [
        json!(true),
        json!({"properties": {"s": {"type": "string"}, "n": {"type": "integer"}, "l": list}}),
        json!({
            "properties": {"s": {"type": ["string", "null"], "maxLength": 9}, "n": {"enum": [7, "7x", "none"]}, "l": {"type": "array"}},
            "required": ["s", "n"], "additionalProperties": false,
        }),
        json!({"properties": {"s": {"type": "string", "pattern": "^a.*>$"}}, "propertyNames": {"pattern": "^[snl]$"}}),
    ]
}

#[test]
fn masks_of_styles_equal_their_steps() {
    for (style, controls, text) in SAMPLES {
        for (seed, schema) in (0..).zip(schemas()) {
            let content = json!({"type": "json_schema", "style": style, "json_schema": schema});
            let grammar =
                tag(json!({"type": "tag", "begin": "<f>", "content": content, "end": "\n</f>"}));
            let text = format!("<f>{text}\n</f>");
            walk(&grammar, &text, &[], seed);
            if !controls.is_empty() {
                walk(&grammar, &text, controls, seed);
            }
        }
    }
}

#[test]
fn masks_of_tool_calls_equal_their_steps() {
    for (seed, (format, controls, text)) in (0..).zip(tools::TURNS) {
        let request = Tools::new(tools::list()).reasoning(Reasoning::Optional).reasoning_tokens(9);
        let grammar = Grammar::from_tools(&request, &ToolFormat::named(format).unwrap()).unwrap();
        walk(&grammar, text, &[], seed);
        walk(&grammar, text, controls, seed);
    }
}

#[test]
fn masks_on_a_real_vocabulary_equal_their_steps() {
    let known = crate::common::vocabularies::real("mistral");
    for (style, prefixes) in [
        ("qwen_xml", ["<parameter=", "<parameter=s>", "<parameter=s>a\n</"]),
        ("gemma", ["{", "{s", "{s:<|\"|>a"]),
    ] {
        let compiled = crate::styled(style, schemas()[1].clone()).compile(&known).unwrap();
        for prefix in prefixes {
            let (mut matcher, path) = (compiled.matcher(), tokens(&known, prefix));
            assert!(path.iter().all(|&token| matcher.accept_token(token).unwrap()));
            checked_mask(&mut matcher, &path);
        }
    }
}
