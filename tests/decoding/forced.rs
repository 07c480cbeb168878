use maskwright::{Grammar, GrammarOptions, Matcher, Token, Vocabulary, Whitespace};

use crate::common::json::compile;
use crate::common::vocabularies::{ALL, bytes_and, real, single_bytes};
use crate::{byte_tokens, feed, text_of};

fn regex(regex: &str, vocabulary: &Vocabulary) -> Matcher {
    Grammar::from_regex(regex).unwrap().compile(vocabulary).unwrap().matcher()
}

#[test]
fn bytes_stop_at_the_first_choice() {
    for (pattern, forced) in [
        ("abc[de]", &b"abc"[..]),
        ("ab(cd)?", b"ab"),
        ("a*", b""),
        ("x[éè]", b"x\xc3"),
        ("a{5000}", &[b'a'; 4096]),
    ] {
        assert_eq!(regex(pattern, &single_bytes()).forced_bytes().unwrap(), forced, "{pattern}");
    }
}

#[test]
fn json_is_forced_across_its_parts() {
    let schema = r#"{"type":"object","properties":{"kind":{"const":"a\n"},"n":{"type":"integer"}},
        "required":["kind","n"]}"#;
    let spaced = Whitespace::Separators { comma: ", ".into(), colon: ": ".into() };
    let mut matcher = compile(schema, &GrammarOptions::new().whitespace(spaced)).matcher();
    assert_eq!(matcher.forced_bytes().unwrap(), br#"{"kind": "a\n", "n": "#);
    assert_eq!(matcher.accepted_tokens(), 0);

    let mut matcher = compile(schema, &GrammarOptions::new()).matcher();
    assert_eq!(matcher.forced_bytes().unwrap(), b"{");
    feed(&mut matcher, &byte_tokens("{\""));
    assert_eq!(matcher.forced_tokens().unwrap(), byte_tokens("kind\""));
}

#[test]
fn a_tail_is_held_back_only_for_a_token_that_is_allowed() {
    let vocabulary = bytes_and(&[b"ab", b"cd", b"de", b"cdx"]);
    assert_eq!(regex("abcd[ef]", &vocabulary).forced_tokens().unwrap(), [257]);
    assert_eq!(regex("abcd[xy]", &vocabulary).forced_tokens().unwrap(), [257]);
    assert_eq!(regex("abcd[fg]", &vocabulary).forced_tokens().unwrap(), [257, 258]);
}

#[test]
fn the_encoder_is_used_where_it_spells_the_text() {
    let vocabulary = bytes_and(&[b"ab", b"abc"]);
    assert_eq!(regex("abc", &vocabulary).forced_tokens().unwrap(), [258]);
    vocabulary.set_encoder(|_| vec![257, 99]);
    assert_eq!(regex("abc", &vocabulary).forced_tokens().unwrap(), [257, 99]);
    assert_eq!(regex("abc[éè]", &vocabulary).forced_tokens().unwrap(), [257, 99]);
    assert_eq!(regex("abcabc", &vocabulary).forced_tokens().unwrap(), [258, 258]);
    assert_eq!(regex("abc", &vocabulary).max_tokens(2).unwrap().forced_tokens().unwrap(), [0; 0]);
}

#[test]
fn the_encoder_sees_the_text_before() {
    let vocabulary = bytes_and(&[b"ab", b"xa"]);
    vocabulary.set_encoder(|text| match text {
        "ab" => vec![257],
        "xab" => vec![258, 98],
        _ => byte_tokens(text),
    });
    // After `x`, the encoder has no token that begins where the forced text does.
    for (before, forced) in [("y", byte_tokens("ab")), ("é", byte_tokens("ab")), ("x", vec![257])]
    {
        let mut matcher = regex(".ab", &vocabulary);
        feed(&mut matcher, &byte_tokens(before));
        assert_eq!(matcher.forced_tokens().unwrap(), forced, "{before}");
    }
}

#[test]
fn tokens_stop_before_a_byte_that_the_vocabulary_lacks() {
    let tokens = [Token::Control("end".into()), Token::Text("a".into()), Token::Text(" a".into())];
    let vocabulary = Vocabulary::new(tokens, &[0]).unwrap();
    assert_eq!(regex("aab", &vocabulary).forced_tokens().unwrap(), [1, 1]);
    assert_eq!(regex("aa", &vocabulary).drop_leading_space(true).forced_tokens().unwrap(), [2, 1]);
}

#[test]
fn real_vocabularies_spell_a_forced_sentence() {
    for name in ALL {
        let vocabulary = real(name);
        let mut matcher = regex("The answer is (yes|no)", &vocabulary);
        let tokens = matcher.forced_tokens().unwrap();
        assert_eq!((text_of(&vocabulary, &tokens), tokens.len()), (b"The answer is".into(), 3));
        feed(&mut matcher, &tokens);
    }
}
