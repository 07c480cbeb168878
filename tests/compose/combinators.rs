//! Grammars made of other grammars.

use maskwright::{ErrorKind, Grammar};

use crate::{check, check_with, vocabulary};

#[test]
fn every_kind_of_grammar_can_be_a_part() {
    let value = Grammar::choice([
        Grammar::from_json_schema(r#"{"type": "integer", "maximum": 9}"#).unwrap(),
        Grammar::from_regex("[a-c]+").unwrap(),
        Grammar::from_choices(["x.", "y"]).unwrap(),
        Grammar::from_gbnf(r#"root ::= "(" root? ")""#).unwrap(),
    ]);
    let item = Grammar::sequence([value.unwrap(), Grammar::literal(";")]).unwrap();
    let list = item.repeat(2, Some(3)).unwrap();
    check(&list, &["9;abc;", "x.;(());y;"], &["9;", "10;a;", "xx;a;", "(();a;", "1;2;3;4;"]);
}

#[test]
fn a_marker_works_in_any_tokenisation() {
    let grammar =
        Grammar::sequence([Grammar::text_until("</t>").unwrap(), Grammar::literal("ok")]).unwrap();
    for words in [&[][..], &["</t>"], &["a</", "t>o"], &["a</t>ok", "</t>b"]] {
        check_with(
            &grammar,
            &vocabulary(&[], words),
            &["a</t>ok", "</</t>ok"],
            &["a</t>b</t>ok", "aok"],
        );
    }
    check_with(&grammar, &vocabulary(&["</t>"], &[]), &["a</t>ok", "<¦/t></t>ok"], &["a<¦/t>ok"]);
}

#[test]
fn the_first_of_two_overlapping_markers_counts() {
    check(&Grammar::text_until("aa").unwrap(), &["aa", "babaa"], &["aaa", "a", "baab"]);
    let digit = Grammar::from_regex(r"\d").unwrap();
    let grammar = Grammar::triggered([("``", digit), ("#", Grammar::literal("!"))]).unwrap();
    check(&grammar, &["", "a`b``1`#!``2"], &["```1", "``", "#", "a``x"]);
}

#[test]
fn a_literal_is_text_and_a_control_token_is_not() {
    let known = vocabulary(&["<s>"], &[]);
    check_with(&Grammar::literal("<s>"), &known, &["<¦s>"], &["<s>"]);
    check_with(&Grammar::control_token("<s>"), &known, &["<s>"], &["<¦s>"]);
    let error = Grammar::control_token("<t>").compile(&known).unwrap_err();
    assert_eq!(error.to_string(), "the vocabulary has no token \"<t>\"");
}

#[test]
fn regular_grammars_are_intersected_and_negated() {
    let (word, keywords) = (
        Grammar::from_regex("[a-z]{1,4}").unwrap(),
        Grammar::from_choices(["if", "else"]).unwrap(),
    );
    let name = word.intersection(&keywords.complement().unwrap()).unwrap();
    check(&name, &["i", "iff", "els"], &["if", "else", "", "elses"]);
    check(&word.complement().unwrap(), &["", "A", "abcde"], &["a", "abcd"]);
    let kind = |result: maskwright::Result<Grammar>| result.unwrap_err().kind();
    assert_eq!(kind(word.intersection(&Grammar::literal("1"))), ErrorKind::Unsatisfiable);
    assert_eq!(kind(Grammar::from_json_schema("{}").unwrap().complement()), ErrorKind::Unsupported);
    assert_eq!(kind(Grammar::choice([])), ErrorKind::Unsatisfiable);
    assert_eq!(kind(word.repeat(2, Some(1))), ErrorKind::Argument);
}

#[test]
fn joined_regular_grammars_are_regular() {
    let regex = |text: &str| Grammar::from_regex(text).unwrap();
    let pair = Grammar::sequence([regex("[ab]{1,2}"), Grammar::literal("é"), regex("b{2,}|")]);
    let item = Grammar::choice([pair.unwrap(), regex("[^c]*").complement().unwrap()]).unwrap();
    let mut texts = vec![String::new()];
    for index in 0..85 {
        texts.extend(["a", "b", "c", "é"].map(|last| format!("{}{last}", texts[index])));
    }
    for (min, max) in [(1, Some(1)), (0, None), (2, Some(3))] {
        let joined = Grammar::sequence([item.repeat(min, max).unwrap(), regex("a?")]).unwrap();
        let max = max.map_or(String::new(), |max| max.to_string());
        let same = format!("^([ab]{{1,2}}é(b{{2,}}|)|.*c.*){{{min},{max}}}a?$");
        let same = regex::Regex::new(&same).unwrap();
        let (inside, outside): (Vec<_>, Vec<_>) =
            texts.iter().map(String::as_str).partition(|text| same.is_match(text));
        check(&joined.intersection(&regex(".*")).unwrap(), &inside, &outside);
        check(&joined.complement().unwrap(), &outside, &inside);
    }
    check(&Grammar::text_until("ab").unwrap().complement().unwrap(), &["a", "abab"], &["aab"]);
    let lark =
        Grammar::from_lark("start: A\nA: (B \"!\")+ & /.{4}/\nB: /[a-c]+/ & ~\"b\"").unwrap();
    check(&lark, &["a!c!", "abc!"], &["a!b!", "a!"]);
    let double = |grammar: Grammar, _| Grammar::sequence([grammar.clone(), grammar]);
    let huge = (0..100).try_fold(regex("ab"), double).unwrap();
    assert_eq!(huge.complement().unwrap_err().limit(), Some("automaton_states"));
}

#[test]
fn rules_that_are_regular_can_be_intersected_and_negated() {
    let short = Grammar::from_regex(".{0,3}").unwrap();
    for list in [
        Grammar::from_gbnf("root ::= item | item \",\" root\nitem ::= [a-b]"),
        Grammar::from_gbnf("root ::= [a-b] more\nmore ::= \"\" | \",\" root"),
        Grammar::from_lark("start: start \",\" item | item\nitem: \"a\" | \"b\""),
    ] {
        let list = list.unwrap();
        check(&list.intersection(&short).unwrap(), &["a", "b,a"], &["", "a,", "a,b,a"]);
        check(&list.complement().unwrap(), &["", "a,", "ab"], &["a", "a,b,a"]);
    }
    let nested = Grammar::from_gbnf(r#"root ::= "(" root? ")""#).unwrap();
    assert_eq!(nested.complement().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn shared_parts_do_not_multiply_and_depth_is_bounded() {
    let double = |grammar: Grammar, _| Grammar::sequence([grammar.clone(), grammar]);
    let first = Grammar::from_json_schema("{}").unwrap();
    let huge = (0..100).try_fold(first.clone(), double).unwrap();
    assert!(huge.warnings().is_empty());
    assert!(
        huge.compile(&vocabulary(&[], &[])).unwrap().matcher().mask().unwrap().allows(b'1'.into())
    );
    assert_eq!((0..600).try_fold(first, double).unwrap_err().limit(), Some("nesting"));
}

#[test]
fn the_whole_keeps_the_limits_that_its_parts_have_changed() {
    let part = |nesting| {
        let mut limits = maskwright::Limits::default();
        limits.nesting = nesting;
        Grammar::from_regex_with("a", &maskwright::GrammarOptions::new().limits(limits)).unwrap()
    };
    let depth_of_refusal = |grammar: Grammar| {
        let wrap = |inner: &Grammar| Grammar::sequence([Grammar::literal("b"), inner.clone()]).ok();
        std::iter::successors(Some(grammar), wrap).count()
    };
    assert_eq!(depth_of_refusal(part(9)), 9);
    assert_eq!(depth_of_refusal(part(600)), 600);
    assert_eq!(depth_of_refusal(part(9).repeat(0, None).unwrap()), 8);
    assert_eq!(depth_of_refusal(Grammar::choice([part(4), part(10)]).unwrap()), 9);
}
