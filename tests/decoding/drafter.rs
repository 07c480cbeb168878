//! What a drafter guesses, learns and keeps to itself.

use maskwright::{
    BanList, CompiledGrammar, Drafter, ErrorKind, Grammar, GrammarOptions, KeyOrder,
    MatcherOptions, Token, TokenId, ToolChoice, ToolFormat, Tools, Vocabulary,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::common::vocabularies::{bytes_and, single_bytes};
use super::{byte_tokens, feed, text_of};

const PERSON: &str = r#"{"type": "object", "properties": {
    "name": {"type": "string"}, "city": {"type": "string"}, "age": {"type": "integer"},
    "mood": {"enum": ["calm", "tense"]}, "pet": {"properties": {"kind": {"type": "string"}}}
}}"#;

fn person(order: KeyOrder) -> CompiledGrammar {
    let grammar = Grammar::from_json_schema_with(PERSON, &GrammarOptions::new().key_order(order));
    grammar.unwrap().compile(&single_bytes()).unwrap()
}

/// With a token for each byte, drafts have to be long.
fn drafter() -> Drafter {
    Drafter::new().max_tokens(60).unwrap().token_cost(0.02).unwrap()
}

fn draft(drafter: &Drafter, compiled: &CompiledGrammar, prompt: &str, output: &str) -> String {
    let mut matcher = compiled.matcher();
    let mut drafts = drafter.start(&matcher, &byte_tokens(prompt));
    feed(&mut matcher, &byte_tokens(output));
    let draft = drafts.propose(&mut matcher).unwrap();
    assert_eq!(matcher.accepted_tokens(), output.len());
    String::from_utf8(text_of(matcher.vocabulary(), &draft)).unwrap()
}

fn teach(drafter: &Drafter, compiled: &CompiledGrammar, prompt: &str, output: &str) {
    let mut matcher = compiled.matcher();
    let mut drafts = drafter.start(&matcher, &byte_tokens(prompt));
    feed(&mut matcher, &byte_tokens(output));
    drafts.learn(&matcher).unwrap();
}

#[track_caller]
fn assert_begins(draft: String, start: &str) {
    assert!(draft.starts_with(start), "{draft:?} does not begin with {start:?}");
}

#[test]
fn a_new_drafter_copies_a_value_and_goes_on_to_the_next_declared_key() {
    for order in [KeyOrder::Declared, KeyOrder::Any] {
        let prompt = "We met Maria Silva.";
        let guess = |output| draft(&drafter(), &person(order), prompt, output);
        assert_begins(guess("{\n\t\"name\": \"Mar"), "ia Silva\",\n\t\"city\": \"");
        assert_begins(guess("{\"name\": \"Mar"), "ia Silva\", \"city\": \"");
        assert_begins(guess("{\n  \"pet\": {"), "\n    \"kind\": \"");
    }
}

#[test]
fn a_value_is_guessed_from_what_the_question_mentions() {
    let schema = r#"{"properties": {"a": {"type": "number"}, "b": {"type": "number"}, "c": {"type": "string"}}}"#;
    let compiled = Grammar::from_json_schema(schema).unwrap().compile(&single_bytes()).unwrap();
    let prompt = "Step 3 of the rules.\nAdd 1,250 to 0.75 in 'deep red'.\nassistant\n";
    let guess = |output| draft(&drafter(), &compiled, prompt, output);
    assert_begins(guess(r#"{"a": "#), "1250");
    assert_begins(guess(r#"{"a": 1250, "b": "#), "0.75");
    assert_begins(guess(r#"{"a": 1250, "b": 0.75, "c": ""#), "deep");
}

#[test]
fn layout_and_order_carry_over_to_the_next_request() {
    let (drafter, compiled) = (drafter(), person(KeyOrder::Any));
    for _ in 0..3 {
        teach(&drafter, &compiled, "", "{\n   \"city\" : \"a\",\n   \"age\" : 1\n}");
    }
    assert_begins(draft(&drafter, &compiled, "", ""), "{\n   \"city\" : \"");
    assert_begins(draft(&drafter, &compiled, "", "{\n   \"city\" : \"b\""), ",\n   \"age\" : ");
    assert_eq!(draft(&drafter, &compiled, "", "{\n   \"city\" : \"b\",\n   \"age\" : 7\n"), "}");
}

#[test]
fn no_value_and_no_undeclared_key_carries_over() {
    let compiled = person(KeyOrder::Declared);
    let secret = r#"{"name": "Zyx Wvu", "age": 98765, "mood": "tense", "qqq_id": [4321]}"#;
    let drafter = drafter().token_cost(0.0).unwrap();
    (0..20).for_each(|_| teach(&drafter, &compiled, "Zyx Wvu is 98765", secret));
    let starts = [r#"{"name": ""#, r#"{"name": "Z"#, r#"{"age": "#, r#"{"age": 9"#];
    let more = [r#"{"mood": ""#, r#"{"mood": "tense", ""#, r#"{"q"#, r#"{"qqq_id": ["#];
    for start in starts.into_iter().chain(more).chain([""]) {
        let draft = draft(&drafter, &compiled, "", start);
        for leak in ["Zyx", "yx", "Wvu", "87", "tense", "qq_", "_id", "43"] {
            assert!(start.contains(leak) || !draft.contains(leak), "{start}: {draft}");
        }
    }
}

#[test]
fn drafts_stop_where_they_are_refused_and_come_back() {
    let compiled = Grammar::from_regex("[a-z ]*").unwrap().compile(&single_bytes()).unwrap();
    let (mut matcher, mut random) = (compiled.matcher(), StdRng::seed_from_u64(1));
    let phrase = byte_tokens("the quick brown fox jumps over a lazy dog ");
    let mut drafts = Drafter::new().start(&matcher, &phrase);
    let mut sent = |tokens: &[TokenId]| {
        Vec::from_iter(tokens.iter().map(|&token| {
            let length = drafts.propose(&mut matcher).unwrap().len();
            feed(&mut matcher, &[token]);
            length
        }))
    };
    let noise = Vec::from_iter((0..600).map(|_| random.random_range(97..123)));
    assert!(sent(&noise)[300..].iter().sum::<usize>() < 15);
    assert!(sent(&phrase.repeat(4))[100..].iter().all(|&length| length > 4));
}

#[test]
fn a_dearer_pass_or_a_larger_batch_gets_shorter_drafts() {
    let compiled = person(KeyOrder::Declared);
    let length = |cost, rows| {
        let mut matcher = compiled.matcher();
        let mut drafts = drafter().token_cost(cost).unwrap().start(&matcher, &[]);
        feed(&mut matcher, &byte_tokens(r#"{"name": "a""#));
        drafts.propose_in_batch(&mut matcher, usize::MAX, rows).unwrap().len()
    };
    assert!(length(0.05, 1) > 8);
    assert_eq!([length(0.9, 1), length(0.05, 256)], [0, 0]);
}

#[test]
fn drafts_are_in_the_tokenizers_own_tokens() {
    let vocabulary = bytes_and(&[b"ab", b"bc", b"abcd"]);
    let compiled = Grammar::from_regex("abc=abc").unwrap().compile(&vocabulary).unwrap();
    for own in [[257, 99], [97, 258]] {
        vocabulary.set_encoder(move |text| match text.strip_suffix("abc") {
            Some(before) => [&byte_tokens(before)[..], &own].concat(),
            None => byte_tokens(text),
        });
        let mut matcher = compiled.matcher();
        let draft = drafter().start(&matcher, &[]).propose(&mut matcher).unwrap();
        assert_eq!(draft, [&own[..], &[61], &own].concat());
    }
}

#[test]
fn a_draft_runs_through_a_tools_frame_in_any_style() {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>", "<tool_call>", "</tool_call>"].map(|it| Token::Control(it.into()));
    let vocabulary = Vocabulary::new(bytes.chain(controls), &[256]).unwrap();
    let list = r#"[{"name": "f", "parameters": {"properties": {"zone": {}, "area": {}}}}]"#;
    let tools = Tools::new(list).choice(ToolChoice::Required).parallel(false);
    let compiled = |format| {
        let grammar = Grammar::from_tools(&tools, &ToolFormat::named(format).unwrap());
        grammar.unwrap().compile(&vocabulary).unwrap()
    };
    let proposed = |format, tokens: &[TokenId]| {
        let mut matcher = compiled(format).matcher();
        feed(&mut matcher, tokens);
        drafter().start(&matcher, &[]).propose(&mut matcher).unwrap()
    };
    let begin = [vec![257], byte_tokens("\n{\"name\": \"f\", \"arguments\": {")].concat();
    assert!(proposed("hermes", &[]).starts_with(&begin));
    let call = [begin, byte_tokens("}")].concat();
    assert_eq!(proposed("hermes", &call), [125, 10, 258]);
    let begin = [vec![257], byte_tokens("\n<function=f>\n<parameter=")].concat();
    assert!(proposed("qwen3-coder", &begin).starts_with(&byte_tokens("zone>")));
}

#[test]
fn bans_and_budgets_cut_a_copy() {
    let vocabulary = single_bytes();
    let compiled = Grammar::from_regex("[a-z]*").unwrap().compile(&vocabulary).unwrap();
    let bans = BanList::new().strings(["ghi"]).compile(&vocabulary).unwrap();
    let plain = MatcherOptions::new;
    for (options, rest) in
        [(plain(), "efghij"), (plain().bans(bans), "efgh"), (plain().max_tokens(7), "ef")]
    {
        let mut matcher = compiled.matcher_with(&options).unwrap();
        let mut drafts = drafter().start(&matcher, &byte_tokens("abcdefghij"));
        feed(&mut matcher, &byte_tokens("abcd"));
        assert_eq!(drafts.propose(&mut matcher).unwrap(), byte_tokens(rest));
    }
}

#[test]
fn a_rollback_takes_back_what_could_be_copied() {
    let compiled = Grammar::from_regex("[a-z ]*").unwrap().compile(&single_bytes()).unwrap();
    let mut matcher = compiled.matcher();
    let mut drafts = drafter().start(&matcher, &[]);
    for word in ["orchard", "orchids"] {
        matcher.reset();
        feed(&mut matcher, &byte_tokens(&format!("{word} orc")));
        assert!(drafts.propose(&mut matcher).unwrap().starts_with(&byte_tokens(&word[3..])));
    }
}

#[test]
fn threads_share_one_drafter() {
    let (drafter, compiled) = (drafter(), person(KeyOrder::Any));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|_| teach(&drafter, &compiled, "", "{ \"age\":1 }")));
        }
    });
    assert_begins(draft(&drafter, &compiled, "", ""), "{ \"age\":");
}

#[test]
fn bad_settings_and_a_strange_matcher_are_refused() {
    for cost in [-0.1, 1.5, f32::NAN] {
        assert!(Drafter::new().token_cost(cost).unwrap_err().to_string().contains("token_cost"));
    }
    assert_eq!(Drafter::new().max_tokens(1025).unwrap_err().kind(), ErrorKind::Argument);
    let compiled = |regex, vocabulary| Grammar::from_regex(regex).unwrap().compile(vocabulary);
    let (ours, other) = (single_bytes(), bytes_and(&[b"ab"]));
    let mut drafts = drafter().start(&compiled("abc", &ours).unwrap().matcher(), &[9999]);
    let error = drafts.propose(&mut compiled("abc", &other).unwrap().matcher()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
    // Another grammar's matcher gets only what it allows.
    let mut matcher = compiled("axc", &ours).unwrap().matcher();
    assert_eq!(drafts.propose(&mut matcher).unwrap(), [97]);
    feed(&mut matcher, &byte_tokens("ax"));
    assert!(drafts.propose(&mut matcher).unwrap().is_empty());
}
