//! Regex and choice grammars, against the `regex` crate and the naive mask.

mod common;

use common::reference::random_walks;
use common::vocabularies::{ALL, bytes_and, real, single_bytes};
use maskwright::{ErrorKind, Grammar, GrammarOptions, Limits, Matcher, Place, TokenMask};

const REGEXES: &[&str] = &[
    r"[a-z]{3,10}-[0-9]+",
    r"[^,]{1,40}",
    r"[A-Z][a-z]+ [0-9]{1,3}",
    r"[^β-ψб-ю]+\.",
    r"[丁-龠]{2,4}",
    r"🐙|🐙🌊|🐚",
    r"価格：(高|低)、[0-9]{1,2}円",
    r"(?i)\w+(\s\w+){0,2}\b",
    r"(?s).*end",
];

fn reference(regex: &str) -> regex::Regex {
    regex::Regex::new(&format!("^(?:{regex})$")).unwrap()
}

fn matcher(grammar: &Grammar) -> Matcher {
    grammar.compile(&single_bytes()).unwrap().matcher()
}

/// Whether the masks let every byte of `text` through, and then end-of-sequence.
fn accepts(matcher: &mut Matcher, text: &str) -> bool {
    matcher.reset();
    text.bytes().map(u32::from).chain([256]).all(|token| {
        let is_allowed = matcher.mask().unwrap().allows(token);
        assert_eq!(matcher.accept_token(token).unwrap(), is_allowed);
        is_allowed
    })
}

#[test]
fn short_texts_agree_with_regex() {
    let mut texts = vec![String::new()];
    for index in 0..156 {
        let longer = ['a', 'B', ' ', 'é', '🐙'].map(|c| format!("{}{c}", texts[index]));
        texts.extend(longer);
    }
    let regexes =
        ["", "a|aB|é+", "(?i)(ab?){1,2}É?", r"\w{2,3}", r"(\b.)*", r"[^a]\S?$", "(.🐙)*|B{3}"];
    for regex in regexes {
        let (mut ours, theirs) = (matcher(&Grammar::from_regex(regex).unwrap()), reference(regex));
        for text in &texts {
            assert_eq!(accepts(&mut ours, text), theirs.is_match(text), "{regex} on {text:?}");
        }
    }
}

#[test]
fn masks_equal_the_naive_mask_on_real_vocabularies() {
    let mut finished = 0;
    for (seed, regex) in (0..).zip(REGEXES) {
        let (grammar, theirs) = (Grammar::from_regex(regex).unwrap(), reference(regex));
        for (offset, name) in (0..).zip(ALL) {
            let walks = random_walks(&grammar, &real(name), [seed * 8 + offset], 6);
            for walk in walks.into_iter().filter(|walk| walk.finished) {
                assert!(theirs.is_match(str::from_utf8(&walk.text).unwrap()), "{regex}, {name}");
                finished += 1;
            }
        }
    }
    assert!(finished >= 10);
}

#[test]
fn masks_equal_the_naive_mask_where_tokens_split_characters() {
    let text = "価格：低、12円🐙🌊 end.".as_bytes();
    let pieces: Vec<&[u8]> = (2..6).flat_map(|size| text.windows(size)).collect();
    for regex in REGEXES {
        let (grammar, theirs) = (Grammar::from_regex(regex).unwrap(), reference(regex));
        for walk in random_walks(&grammar, &bytes_and(&pieces), 0..20, 60) {
            assert!(!walk.finished || theirs.is_match(str::from_utf8(&walk.text).unwrap()));
        }
    }
}

#[test]
fn ranges_stop_at_their_ends_and_digits_are_ascii() {
    let mut range = matcher(&Grammar::from_regex(r"[\u{7FF}-\u{9FA0}]|\d").unwrap());
    assert!(["\u{7FF}", "\u{800}", "\u{9FA0}", "7"].iter().all(|text| accepts(&mut range, text)));
    assert!(!["\u{7FE}", "\u{9FA1}", "٣", ""].iter().any(|text| accepts(&mut range, text)));
}

#[test]
fn choices_are_plain_text() {
    let choices = ["a.c", "", "x|y", "first\n\t\"second\"", "(", "a.c", "a.cé"];
    let mut choice = matcher(&Grammar::from_choices(choices).unwrap());
    assert!(choices.iter().all(|text| accepts(&mut choice, text)));
    assert!(!["abc", "x", "first", "a."].iter().any(|text| accepts(&mut choice, text)));

    let many = (0..50_000u64).map(|number| format!("item {}", number * 7919));
    let mut choice = matcher(&Grammar::from_choices(many).unwrap());
    assert!(accepts(&mut choice, "item 79190") && !accepts(&mut choice, "item 79191"));
}

#[test]
fn faults_are_typed_and_placed() {
    let kind = |regex| Grammar::from_regex(regex).unwrap_err().kind();
    assert_eq!(kind("a^b"), ErrorKind::Unsatisfiable);
    assert_eq!(kind("[a&&b]"), ErrorKind::Unsatisfiable);
    assert_eq!(kind(r"(a)\1"), ErrorKind::Unsupported);
    assert_eq!(kind("(?=a)"), ErrorKind::Unsatisfiable);
    assert_eq!(kind(r"(?-u:\xFF)"), ErrorKind::Invalid);
    let error = Grammar::from_regex("é(a").unwrap_err();
    assert_eq!(error.place(), Some(&Place::Text { line: 1, column: 2 }));
    assert_eq!(Grammar::from_choices([""; 0]).unwrap_err().kind(), ErrorKind::Unsatisfiable);

    let mut limits = Limits::default();
    limits.automaton_states = 5;
    let error = Grammar::from_regex_with("abcdefgh", &GrammarOptions::new().limits(limits));
    assert_eq!(error.unwrap_err().limit(), Some("automaton_states"));
}

#[test]
fn steps_allocate_nothing_after_precompute() {
    let vocabulary = bytes_and(&[b"ab", b"abc-", b"-1", "é".as_bytes()]);
    let grammar = Grammar::from_regex("[a-zé]{2,30}-[0-9]+").unwrap();
    let compiled = grammar.compile(&vocabulary).unwrap();
    compiled.precompute().unwrap();
    let (mut matcher, mut mask) = (compiled.matcher(), TokenMask::new(vocabulary.size()));
    for byte in "abéc-12".bytes() {
        let filling = allocation_counter::measure(|| matcher.fill_mask(mask.words_mut()).unwrap());
        assert_eq!(filling.count_total, 0);
        assert!(matcher.accept_token(byte.into()).unwrap());
    }
}
