//! The smallest input of each fault that the targets in `fuzz/` have found.

use maskwright::{
    BanList, Grammar, GrammarOptions, Limits, Sampler, SamplerOptions, Token, Vocabulary,
};

#[test]
fn min_p_is_exact_where_logits_are_coarse() {
    // Neighbours here are 8 apart, and 1e-6 is e to the -13.8.
    let sampler = Sampler::new(&SamplerOptions::new().min_p(1e-6), &[]).unwrap();
    let distribution = sampler.distribution(&[1e8, 1e8 + 8.0, 1e8 + 16.0], None).unwrap();
    let kept: Vec<_> = distribution.log_probabilities().map(|(token, _)| token).collect();
    assert_eq!(kept, [1, 2]);
}

#[test]
fn a_first_token_that_loses_its_space_is_still_matched_whole() {
    let tokens = ["<eos>", " x", "a", " a"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(tokens, &[0]).unwrap();
    for (lark, expected) in [("start: <[^2]>", &[1, 3][..]), ("start: <[1]> | \"a\"", &[1, 2, 3])] {
        let compiled = Grammar::from_lark(lark).unwrap().compile(&vocabulary).unwrap();
        let mut matcher = compiled.matcher().drop_leading_space(true);
        assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), expected, "{lark}");
        for token in 0..4 {
            let is_accepted = matcher.count_allowed(&[token]).unwrap() == 1;
            assert_eq!(is_accepted, expected.contains(&token), "{lark}, token {token}");
        }
    }
}

#[test]
fn a_budget_allows_no_token_that_passes_a_limit() {
    let texts = ["<eos>".into()].into_iter().chain((1..40).map(|length| "a".repeat(length)));
    let vocabulary = Vocabulary::new(texts.map(|text| Token::Text(text.into())), &[0]).unwrap();
    let mut limits = Limits::default();
    limits.parser_items = 200;
    let (gbnf, options) = (r#"root ::= "a" (root root root "a")?"#, GrammarOptions::new());
    let grammar = Grammar::from_gbnf_with(gbnf, &options.limits(limits)).unwrap();
    let compiled = grammar.compile(&vocabulary).unwrap();
    assert_eq!(compiled.matcher().accept_token(39).unwrap_err().limit(), Some("parser_items"));

    let start = || compiled.matcher().max_tokens(4).unwrap();
    let mask = start().mask().unwrap();
    for token in 0..40 {
        assert_eq!(start().accept_token(token).unwrap(), mask.allows(token), "token {token}");
    }
    assert!(mask.allows(1) && mask.allows(5) && !mask.allows(39));
}

#[test]
fn a_budget_may_end_at_a_stop_id_that_the_grammar_names() {
    let tokens = ["<eos>", "a"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(tokens, &[0]).unwrap();
    let grammar = Grammar::from_lark(r#"start: <[0]> "aaaaaaaaaaaa""#).unwrap();
    let mut matcher = grammar.compile(&vocabulary).unwrap().matcher().max_tokens(1).unwrap();
    assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), [0]);
    assert!(matcher.accept_token(0).unwrap() && matcher.is_finished());
}

fn single_bytes() -> Vocabulary {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    Vocabulary::new(bytes.chain([Token::Control("<eos>".into())]), &[256]).unwrap()
}

fn in_gemma(schema: &str) -> maskwright::Result<Grammar> {
    let format = format!(r#"{{"type": "json_schema", "style": "gemma", "json_schema": {schema}}}"#);
    Grammar::from_structural_tag(&format!(r#"{{"format": {format}}}"#))
}

#[test]
fn a_budget_writes_required_keys_that_are_empty_or_not_ascii() {
    for key in ["", "é", "😀a", "aé"] {
        let grammar = in_gemma(&format!(r#"{{"type": "object", "required": ["b", "{key}"]}}"#));
        let matcher = grammar.unwrap().compile(&single_bytes()).unwrap().matcher();
        let needed = matcher.max_tokens(0).unwrap_err().needed_tokens();
        assert_eq!(needed, Some(format!("{{b:0,{key}:0}}").len() + 1), "{key}");
    }
}

#[test]
fn a_budget_goes_on_with_a_string_that_its_object_needs_longer() {
    let schema = r#"{"type": "object", "not": {"additionalProperties": {"maxLength": 3}}}"#;
    let matcher = in_gemma(schema).unwrap().compile(&single_bytes()).unwrap().matcher();
    let needed = matcher.max_tokens(0).unwrap_err().needed_tokens();
    assert_eq!(needed, Some(r#"{a:<|"|>aaaa<|"|>}"#.len() + 1));
}

#[test]
fn a_key_that_would_be_read_as_a_gap_or_a_brace_is_refused() {
    for (schema, key) in [
        (r#"{"type": "object", "required": [" a"]}"#, "\" a\""),
        (r#"{"items": {"properties": {"}": {}}}}"#, "\"}\""),
        (r#"{"const": {"\tb": 1}}"#, r#""\tb""#),
    ] {
        let error = in_gemma(schema).unwrap_err();
        assert!(error.cause().ends_with(&format!("cannot write the key {key}")), "{error}");
    }
}

#[test]
fn a_budget_names_the_limit_that_keeps_it_from_a_draft() {
    let member = |count: usize| {
        let constants = Vec::from_iter((0..count).map(|n| n.to_string())).join(",");
        format!(r#"{{"type": "array", "minItems": 1, "items": {{"enum": [{constants}]}}}}"#)
    };
    let schema = format!(
        r#"{{"type": "object", "additionalProperties": false,
            "properties": {{"a": {}, "b": {}}}}}"#,
        member(300),
        member(40)
    );
    let (vocabulary, mut limited) = (single_bytes(), 0);
    for step_work in (0..14).map(|power| 1 << power) {
        let mut limits = Limits::default();
        limits.step_work = step_work;
        let options = GrammarOptions::new().limits(limits);
        let grammar = Grammar::from_json_schema_with(&schema, &options).unwrap();
        let mut matcher = grammar.compile(&vocabulary).unwrap().matcher().max_tokens(12).unwrap();
        // The text fits the budget, so only an error may stop it.
        let text = br#"{"a":[7]}"#.map(u32::from);
        match matcher.count_allowed(&text) {
            Ok(allowed) => assert_eq!(allowed, text.len(), "{step_work}"),
            Err(error) => {
                assert_eq!(error.limit(), Some("step_work"));
                limited += 1;
            }
        }
    }
    assert!((1..14).contains(&limited), "{limited}");
}

#[test]
fn a_rule_may_end_in_itself_before_an_empty_part() {
    let gbnf = r#"root ::= "x" | root inner
        inner ::= ("b" | inner) ("" | inner) | root"#;
    let compiled = Grammar::from_gbnf(gbnf).unwrap().compile(&single_bytes()).unwrap();
    for (text, is_valid) in [("x", true), ("xbxb", true), ("xx", true), ("b", false)] {
        let tokens = Vec::from_iter(text.bytes().map(u32::from).chain([256]));
        let allowed = compiled.matcher().count_allowed(&tokens).unwrap();
        assert_eq!(allowed == tokens.len(), is_valid, "{text}");
    }
}

#[test]
fn a_way_around_a_ban_is_not_lent_to_another_spelling_of_a_number() {
    let vocabulary = single_bytes();
    let bans = BanList::new().regex(r"\d{2}").compile(&vocabulary).unwrap();
    let grammar = Grammar::from_lark(r#"start: %json {"type": "number"} ("0" | "xx")"#).unwrap();
    let matcher = grammar.compile(&vocabulary).unwrap().matcher();
    // After `4` the way round is `e0xx`, which cannot follow `4E2`.
    let mut matcher = matcher.ban(&bans).unwrap().max_tokens(6).unwrap();
    for token in b"4E2xx".map(u32::from).into_iter().chain([256]) {
        assert!(matcher.mask().unwrap().allows(token), "token {token}");
        assert!(matcher.accept_token(token).unwrap(), "token {token}");
    }
}

#[test]
fn a_step_that_runs_out_of_work_takes_no_token_from_its_mask() {
    // These lead to one class of states, and each leaves another item to exclude.
    let words = (0..200).map(|n| format!(r#"x","k{n}""#));
    let bytes = (0..=255).map(|byte| vec![byte]).chain(words.map(Vec::from)).map(Token::Text);
    let tokens = [Token::Control("<eos>".into())].into_iter().chain(bytes);
    let vocabulary = Vocabulary::new(tokens, &[0]).unwrap();
    let schema = r#"{"type": "array", "minItems": 3, "uniqueItems": true}"#;
    let mut accepted = 0;
    for step_work in [10_000, 20_000, 40_000] {
        let mut limits = Limits::default();
        limits.step_work = step_work;
        let grammar = Grammar::from_json_schema_with(schema, &GrammarOptions::new().limits(limits));
        let compiled = grammar.unwrap().compile(&vocabulary).unwrap();
        let Ok(mut matcher) = compiled.matcher().max_tokens(16) else { continue };
        if !b"[[\"".iter().all(|&byte| matcher.accept_token(u32::from(byte) + 1).unwrap_or(false)) {
            continue;
        }
        let Ok(mask) = matcher.mask() else { continue };
        for token in mask.allowed().filter(|&token| token > 256) {
            match matcher.count_allowed(&[token]) {
                Ok(count) => assert_eq!(count, 1, "{step_work}: {token}"),
                Err(error) => assert_eq!(error.limit(), Some("step_work")),
            }
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}

#[test]
fn the_search_for_a_shortest_text_counts_against_a_limit() {
    let long =
        r#"{"type": "array", "items": {"type": "string"}, "uniqueItems": true, "minItems": 5000}"#;
    let schema =
        format!(r#"{{"type": "object", "properties": {{"a": {long}}}, "required": ["a"]}}"#);
    let mut limits = Limits::default();
    limits.compile_work = 30_000;
    let grammar = Grammar::from_json_schema_with(&schema, &GrammarOptions::new().limits(limits));
    let compiled = grammar.unwrap().compile(&single_bytes()).unwrap();
    assert_eq!(compiled.matcher().max_tokens(100_000).unwrap_err().limit(), Some("compile_work"));

    let compiled = Grammar::from_json_schema(&schema).unwrap().compile(&single_bytes()).unwrap();
    assert!(compiled.matcher().max_tokens(100_000).is_ok());
}

#[test]
fn finishing_a_multiple_counts_as_work() {
    let numbers = (0..1000).map(|number| Token::Text(number.to_string().into()));
    let vocabulary = Vocabulary::new(numbers.chain([Token::Unused]), &[1000]).unwrap();
    let grammar = Grammar::from_json_schema(r#"{"type": "integer", "multipleOf": 250}"#).unwrap();
    let mut matcher = grammar.compile(&vocabulary).unwrap().matcher().max_tokens(12).unwrap();
    assert!(matcher.accept_token(345).unwrap() && matcher.accept_token(731).unwrap());
    let before = maskwright::work_spent();
    assert!(matcher.mask().unwrap().allows(250));
    // Each token takes tens of long divisions.
    assert!(maskwright::work_spent() - before > 300 * 1000);
}

#[test]
fn an_ambiguous_grammars_readings_count_as_work() {
    let vocabulary = single_bytes();
    let spent = |grammar: &str| {
        let compiled = Grammar::from_gbnf(grammar).unwrap().compile(&vocabulary).unwrap();
        let mut matcher = compiled.matcher();
        assert!((0..40).all(|_| matcher.accept_token(b'a'.into()).unwrap()));
        let before = maskwright::work_spent();
        assert!(matcher.accept_token(b'a'.into()).unwrap());
        maskwright::work_spent() - before
    };
    assert!(spent(r#"root ::= "a" root "b" | "c""#) < 4);
    assert!(spent(r#"root ::= "a" root root "b"? | "a""#) > 40);
}
