//! Regex grammars, bans and patterns.

use maskwright::{BanList, MatcherOptions, Pattern, TextGenerator};
use rand::SeedableRng;

use super::*;

fn regex(regex: &str) -> Result<Grammar> {
    Grammar::from_regex(regex)
}

fn python(regex: &str) -> Result<Grammar> {
    Grammar::from_regex_with(regex, &in_dialect(RegexDialect::Python))
}

fn pattern(pattern: &str) -> Result<Grammar> {
    Grammar::from_json_schema(&json!({"type": "string", "pattern": pattern}).to_string())
}

fn random_regexes(seed: u64, count: usize, parts: [&[&str]; 3]) -> Vec<String> {
    let random = &mut StdRng::seed_from_u64(seed);
    (0..count).map(|_| random_regex(random, parts, 2)).collect()
}

#[test]
fn random_regexes_agree_with_python() {
    let atoms =
        r"a a b b . \n [^a] []a] [[b] \w \W \s \b ^ $ \A \Z (?<=a) (?<![ab]b) \x61 \141 { \< (?#c)";
    let atoms = Vec::from_iter(atoms.split(' '));
    let openings = ["(", "(?:", "(?=", "(?!", "(?>", "(?s:", "(?m:", "(?i:"];
    let repeats = ["*", "+", "?", "*?", "+?", "??", "{2}", "{,2}", "{1,}?", "{,}"];
    let regexes = random_regexes(1, 600, [&atoms, &openings, &repeats]);
    assert!(compare("whole", &regexes, &all_texts("ab\n<", 4), python) > 300);
}

#[test]
fn pythons_spellings_work_in_rusts_dialect() {
    let spellings = r#"a\Z a{,2} {a} a{ {"a":{"a":a{1}}} [[]a [^[]+ [^[\]]* a(?#b) \0|\141 [\b]|a
        (?a)\w+ \é? (?=a)\w{2} (?!aa)[a{]+ .+(?<!a) (?>a|a})} a{,} \[[^[]*\]"#;
    let spellings = Vec::from_iter(spellings.split_whitespace().map(String::from));
    let mut texts = all_texts("a{}[]é", 3);
    texts.extend([r#"{"a":{"a":a}}"#, "\0", "\x08"].map(String::from));
    assert_eq!(compare("whole", &spellings, &texts, regex), spellings.len());
}

#[test]
fn a_lookaround_leaves_the_rest_of_a_rust_regex_as_it_is() {
    let atoms = r"a B é . \w \W \s \d \b \B \< \> \b{end} ^ $ \z \pL \p{Lu} [[:upper:]] [\w&&[^a]]
        [a-z--a] \x{e9} (?i) (?-u:\w)";
    let atoms = Vec::from_iter(atoms.split_whitespace());
    let openings = ["(", "(?i:", "(?s:", "(?m:", "(?mR:", "(?x: ", "(?U:"];
    let repeats = ["*", "+", "??", "*+", "{1, 2}", "{2}{2}"];
    let texts = all_texts("aBé \r", 3);
    let mut compared = 0;
    for source in random_regexes(2, 150, [&atoms, &openings, &repeats]) {
        let Ok(theirs) = regex::Regex::new(&format!("^(?:{source})$")) else { continue };
        let ours = regex(&format!("(?!x)(?:{source})"));
        assert!(
            ours.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::Unsatisfiable),
            "{source}"
        );
        let mut ours = ours.ok().map(|grammar| matcher(&grammar));
        for text in &texts {
            let is_accepted = ours.as_mut().is_some_and(|ours| accepts(ours, text));
            assert_eq!(is_accepted, theirs.is_match(text), "{source} on {text:?}");
        }
        compared += 1;
    }
    assert!(compared > 100);
}

#[test]
fn the_option_chooses_where_dialects_differ_and_else_there_is_a_warning() {
    for (source, in_rust, in_python) in [
        (r"\<[a-z]+\>", "ok", "<ok>"),
        ("[[:digit:]]", "7", "d]"),
        ("[a-c&&b-d]x|y", "y", "&x"),
        ("a*+a|b", "aa", "b"),
        ("a{1, 2}", "aa", "a{1, 2}"),
        (r"\b{start}a", "a", ""),
        ("(?x)[a b]c|d", "d", " c"),
    ] {
        let [rust, python] =
            [regex(source), python(source)].map(|it| it.ok().map(|it| matcher(&it)));
        let verdicts = |mut it: Option<Matcher>| {
            [in_rust, in_python].map(|text| it.as_mut().is_some_and(|it| accepts(it, text)))
        };
        let (rust, python) = (verdicts(rust), verdicts(python));
        assert!(rust[0] && (python[1] || in_python.is_empty()) && rust != python, "{source}");
        assert_eq!(warnings(regex(source)).len(), 1, "{source}");
        assert!(
            warnings(Grammar::from_regex_with(source, &in_dialect(RegexDialect::Rust))).is_empty()
        );
    }
    assert!(warnings(regex(r"«\<a"))[0].starts_with("at line 1, column 2: "));
    assert_eq!(warnings(regex(r"[a-z][-+]\\<\++ {2}|[^\[]|[[]")), [""; 0]);
}

#[test]
fn the_dialect_reaches_tags_and_formats() {
    let tag = r#"{"type": "structural_tag", "format": {"type": "regex", "pattern": "\\<a(?!b)."}}"#;
    let options = in_dialect(RegexDialect::Python).format("tag", r"\<a");
    check(Grammar::from_structural_tag_with(tag, &options), &["<ac"], &["ac", "<ab"]);
    assert!(warnings(Grammar::from_structural_tag(tag))[0].starts_with("at /format/pattern: "));
    let schema = Grammar::from_json_schema_with(r#"{"format": "tag"}"#, &options);
    check(schema, &["\"<a\""], &["\"a\""]);
}

#[test]
fn xgrammars_dot_takes_line_feeds_and_its_words_are_ascii() {
    let xgrammar = |regex| Grammar::from_regex_with(regex, &in_dialect(RegexDialect::XGrammar));
    check(xgrammar(r"^\<\w+\>.$"), &["<a_1>\n", "<a>é"], &["<é>a", "aa"]);
}

#[test]
fn python_takes_every_random_text_of_its_classes() {
    let classes = [r"\w{40}", r"\W{40}", r"[^\W\d]{40}", r"\D{40}", r"\S{40}", r"(?i)[^a-z]{40}"];
    for class in classes {
        let generator = TextGenerator::new(&python(class).unwrap()).unwrap();
        let texts = Vec::from_iter(
            (0..100).map(|seed| generator.sample(&mut StdRng::seed_from_u64(seed)).unwrap()),
        );
        assert_eq!(verdicts("whole", &[class.into()], &texts), [Some(vec![true; 100])], "{class}");
    }
    check(python(r"[\d\D][\w\W]\w\s"), &["٣\u{11F04}²\x1C"], &["aa\u{301} "]);
    check(python(r"\D|\d\d|(?!\d)x."), &["a", "12"], &["٣", "1٣"]);
}

#[test]
fn faults_are_placed_past_a_lookaround() {
    use ErrorKind::{Invalid, Unsupported};
    refused(regex("(?=a)(b"), Invalid, (1, 6), "unclosed group");
    refused(regex("{a}\n\\q"), Invalid, (2, 1), "escape");
    refused(python(r"(?P<a>.)(?P=a)"), Unsupported, (1, 9), "backreference");
    refused(python(r"a\N{DASH}"), Unsupported, (1, 2), r"\N");
    refused(python("a{3,2}"), Invalid, (1, 2), "order");
    refused(python("{3}"), Invalid, (1, 1), "nothing to repeat");
    assert_eq!(Pattern::new("(?<a>.)(?!b)").unwrap_err().kind(), Unsupported);
    let braces = Pattern::new("{(?<x>a|bc)}|(?<y>d)e").unwrap();
    assert_eq!(braces.whole_match("{bc}").unwrap().group("x"), Some("bc"));
    assert_eq!(braces.whole_match("de").unwrap().group("y"), Some("d"));
}

#[test]
fn bans_take_lookarounds_and_pythons_spellings() {
    let (sources, vocabulary) = ([r"(?<!b)aa", r"a(?!b)", r"b(?=a{,1}{)", r"a\Z"], single_bytes());
    let (sources, texts) = (sources.map(String::from), all_texts("ab{", 4));
    let free = regex("(?s).*").unwrap().compile(&vocabulary).unwrap();
    for (source, found) in sources.iter().zip(verdicts("search", &sources, &texts)) {
        let bans = BanList::new().regex(source).compile(&vocabulary).unwrap();
        let matcher = &mut free.matcher_with(&MatcherOptions::new().bans(bans)).unwrap();
        for (text, is_found) in texts.iter().zip(found.unwrap()) {
            assert_eq!(accepts(matcher, text), !is_found, "{source} on {text}");
        }
    }
}

#[test]
fn patterns_take_what_pydantic_copies() {
    let sources = [
        r"(?i)^(a|😀b)$",
        r"(?s)a.\Z",
        r"\Aa{,2}\Z",
        r"^[\U0001F600-\U0001F64F]+$",
        r"(?x) a b # c",
        r"^[^]a]$",
        r"a(?#b)]",
        r"\a",
    ];
    let texts = all_texts("aAb😀]\x07", 3);
    assert_eq!(compare("search", &sources.map(String::from), &texts, pattern), sources.len());
    check(pattern(r"\A[[:alpha:]_]\pN\x{e9}\z"), &["\"b1é\""], &["\"é1é\"", "\"a]1é\""]);
    check(pattern(r"^[\w&&[^a]]\p{XDigit}$"), &["\"bF\""], &["\"aF\"", "\"bG\""]);
    for source in [r"\A", "a{,3}", "[[:alpha:]]", r"\U0001F600", r"\x{41}"] {
        assert!(warnings(pattern(source))[0].starts_with("at /pattern: "), "{source}");
    }
    for source in ["(?i)a", r"[[:]\x41[a&&b]", "[^]", "a{,"] {
        assert_eq!(warnings(pattern(source)), [""; 0], "{source}");
    }
}
