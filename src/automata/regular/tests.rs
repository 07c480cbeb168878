//! Languages against `regress`, `regex` and plain enumeration.

use rand::prelude::*;

use super::{Fed, Language, Partial, Spelling, TextState};
use crate::error::{ErrorKind, Place};
use crate::limits::Limits;

const CHARS: [char; 4] = ['a', 'b', '\n', 'é'];

fn ecma(pattern: &str) -> Language {
    Language::from_ecma(pattern, &Limits::default()).unwrap_or_else(|e| panic!("{pattern}: {e}"))
}

fn regex(regex: &str) -> Language {
    Language::from_regex(regex, &Limits::default()).unwrap_or_else(|e| panic!("{regex}: {e}"))
}

fn texts(chars: &[char], longest: usize) -> Vec<String> {
    let mut all = vec![String::new()];
    let mut level = 0..1;
    for _ in 0..longest {
        for index in level.clone() {
            for c in chars {
                all.push(format!("{}{c}", all[index]));
            }
        }
        level = level.end..all.len();
    }
    all
}

struct Dialect {
    atoms: &'static [&'static str],
    assertions: &'static [&'static str],
    looks: &'static [&'static str],
}

const ECMA: Dialect = Dialect {
    atoms: &["a", "b", "é", ".", "[ab]", "[^a]", r"\w", r"\W", r"\s", r"\n", "[^]"],
    assertions: &["^", "$", r"\b", r"\B"],
    looks: &["?=", "?!", "?<=", "?<!"],
};
const RUST: Dialect = Dialect {
    atoms: &["a", "b", "é", ".", "[ab]", "[^a]", r"\w", r"\W", r"\s", "(?i:É)"],
    assertions: &["^", "$", r"\b", r"\B", "(?m:^)", "(?m:$)", r"(?-u:\b)", r"\<", r"\b{end-half}"],
    looks: &["?:"],
};
const FINITE: Dialect = Dialect { atoms: &["a", "b", "[ab]"], assertions: &[""], looks: &["?:"] };

fn pattern(dialect: &Dialect, depth: u32, rng: &mut StdRng) -> String {
    const REPEATS: [&str; 12] =
        ["", "", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "*?"];
    let mut text = String::new();
    for _ in 0..rng.random_range(1..4) {
        let repeat = REPEATS.choose(rng).unwrap();
        // `regress` never returns from some nested loops whose bodies match the empty string.
        let is_risky = dialect.looks == ECMA.looks && !repeat.is_empty();
        let tail = if is_risky { dialect.atoms.choose(rng).unwrap() } else { "" };
        text += &match rng.random_range(0..if depth == 0 { 5 } else { 9 }) {
            0..4 => format!("{}{repeat}", dialect.atoms.choose(rng).unwrap()),
            4 => dialect.assertions.choose(rng).unwrap().to_string(),
            5 => format!("(?:{}{tail}){repeat}", pattern(dialect, depth - 1, rng)),
            6 => {
                let [left, right] = [(); 2].map(|()| pattern(dialect, depth - 1, rng));
                format!("(?:(?:{left}|{right}){tail}){repeat}")
            }
            _ => format!(
                "({}{})",
                dialect.looks.choose(rng).unwrap(),
                pattern(dialect, depth - 1, rng)
            ),
        };
    }
    text
}

fn assert_agrees_with_regress(pattern: &str, flags: &str, texts: &[impl AsRef<str>]) {
    let (ours, theirs) = (ecma(pattern), regress::Regex::with_flags(pattern, flags).unwrap());
    for text in texts.iter().map(AsRef::as_ref) {
        assert_eq!(ours.matches(text), theirs.find(text).is_some(), "{pattern} on {text:?}");
    }
}

fn after(language: &Language, text: &str) -> Option<TextState> {
    text.chars().try_fold(language.start()?, |state, c| language.step(state, c))
}

#[test]
fn generated_patterns_agree_with_regress() {
    let (mut rng, texts) = (StdRng::seed_from_u64(1), texts(&CHARS, 4));
    for round in 0..1200 {
        let (start, end) = (["", "^"][round % 2], ["", "$"][round / 2 % 2]);
        let body = pattern(&ECMA, round as u32 % 3, &mut rng);
        assert_agrees_with_regress(&format!("{start}{body}{end}"), "u", &texts);
    }
}

#[test]
fn generated_regexes_agree_with_regex() {
    let (mut rng, texts) = (StdRng::seed_from_u64(2), texts(&CHARS, 4));
    for round in 0..200 {
        let source = pattern(&RUST, round % 3, &mut rng);
        // The reference is given only the word characters that the texts have, to build quickly.
        let small = source.replace(r"\w", "[abé]").replace(r"\W", r"\n");
        let (ours, theirs) =
            (regex(&source), regex::Regex::new(&format!("^(?:{small})$")).unwrap());
        for text in &texts {
            assert_eq!(ours.matches(text), theirs.is_match(text), "{source} on {text:?}");
        }
    }
}

#[test]
fn escapes_and_lenient_spellings_agree_with_regress() {
    let texts = [
        "", "a", "A", "-", "_", ".", "{", "]", "a{,2}", "a{1", "0", "٣", "\0", "\t", "\u{8}",
        "\u{3}", "\u{85}", "\u{FEFF}", "\u{2028}", "🦊", "é", "Ω", "x", "u", "ab", "a\nb",
    ];
    let strict = r"^\p{Letter}$ ^\P{L}$ ^\p{Script=Greek}$ ^\p{digit}$ ^\u{1F98A}$ ^\uD83E\uDD8A$
        ^[\uD83E\uDD00-\uD83E\uDDFF]$ ^[\u0080-\uFFFF]$ ^\cC$ ^\0$ ^[\b]$ ^\x41$ ^\s$ ^\S$ ^.$ ^\d$
        ^(?<name>a)b$ [] ^[^]$ ^(?i:a)$ ^(?i:[^a])$ (?m:^b) a(?s:.)b ^(?=.{1,2}$)a ^(?=a{1,40}$)\w+";
    let lenient = r"^\-$ ^\_$ ^[\w-.]$ ^[.-\d]$ ^{$ ^]$ ^a{1$ ^[a-]$ ^\x$ ^\u$ ^[\11]$";
    for (patterns, flags) in [(strict, "u"), (lenient, "")] {
        patterns.split_whitespace().for_each(|one| assert_agrees_with_regress(one, flags, &texts));
    }
}

#[test]
fn faults_name_their_cause_and_position() {
    let fault = |pattern| Language::from_ecma(pattern, &Limits::default()).unwrap_err();
    for pattern in ["(", ")", "[a", "*", "a**", "a{2,1}", "[b-a]", "\\", r"\p{Nope}", "(?)a", r"\G"]
    {
        assert_eq!(fault(pattern).kind(), ErrorKind::Invalid, "{pattern}");
    }
    assert_eq!(fault(r"(?<n>a)\k<n>").kind(), ErrorKind::Unsupported);
    assert_eq!(
        fault(r"(é)\1").cause(),
        "a backreference cannot be enforced at character 4 of the pattern"
    );
    let error = Language::from_regex("ab\n[z-a]", &Limits::default()).unwrap_err();
    assert_eq!(error.place(), Some(&Place::Text { line: 2, column: 2 }));
}

#[test]
fn explosions_meet_a_limit() {
    let deep = "(".repeat(100_000) + &")".repeat(100_000);
    for source in
        ["(a|b)*a(a|b){200}", "((a{1000}){1000}){1000}", "((){99999}){99999}(a|bc){99999}", &deep]
    {
        for build in [Language::from_ecma, Language::from_regex] {
            assert_eq!(
                build(&format!("^{source}$"), &Limits::default()).unwrap_err().kind(),
                ErrorKind::Limit
            );
        }
    }
    assert!(ecma(&format!("{}a{}", "(?=(?<=b|".repeat(240), "))".repeat(240))).matches("a"));
}

#[test]
fn large_counts_cost_no_states() {
    for pattern in ["^[a-z]{1,5000}$", "^ab[0-9]{1,5000}c$", "[a-z]{1,5000}", "^(?=.{1,5000}$)a+$"]
    {
        assert!(ecma(pattern).table().states() <= 4, "{pattern}");
    }
    let labels = ecma(r"^(?=.{1,255}$)(.{1,63}\.){1,127}$");
    assert!(labels.matches(&"a.".repeat(127)) && !labels.matches(&"a.".repeat(128)));
    assert!(!ecma(r"^(?=.{1,256}$)(a\.){1,127}$").matches(&"a.".repeat(128)));
    let language = ecma("^ab[0-9]{1,5000}c$");
    for (digits, fits) in [(0, false), (1, true), (5000, true), (5001, false)] {
        assert_eq!(language.matches(&format!("ab{}c", "7".repeat(digits))), fits);
    }
    assert_eq!(regex("a*").with_length(1 << 50, 1 << 50).unwrap().count(9).unwrap(), 1);
    assert!(regex("(ab)*").with_length(1_000_001, 1_000_001).unwrap().is_empty());
}

#[test]
fn equal_sets_are_equal_languages() {
    let literals = Language::from_literals(["ab", "b", "", "bb", "b"], &Limits::default()).unwrap();
    let hash = |language: &Language| {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, language)
    };
    for same in [regex("([ab]?b)?"), ecma("^(|b|ab|bb)$")] {
        assert_eq!((hash(&same), &same), (hash(&literals), &literals));
    }
    assert_eq!(ecma(".*"), Language::any());
    assert_eq!(regex(r"\d[\D]"), regex("[0-9][^0-9]"));
    assert_eq!(Language::any().count(u64::MAX).unwrap(), u64::MAX);
    assert_eq!(
        Language::any().with_length(1, 1).unwrap().count(u64::MAX).unwrap(),
        0x110000 - 0x800
    );
}

#[test]
fn windows_are_exact() {
    let (mut rng, texts) = (StdRng::seed_from_u64(3), texts(&['a', 'b'], 7));
    for _ in 0..400 {
        let source = pattern(&FINITE, 1, &mut rng);
        let reference = regex::Regex::new(&format!("^(?:{source})$")).unwrap();
        let min = rng.random_range(0..=7);
        let max = rng.random_range(min..=7);
        let language = regex(&source).with_length(min as u64, max as u64).unwrap();
        let belongs =
            |text: &&String| (min..=max).contains(&text.len()) && reference.is_match(text);
        let members: Vec<_> = texts.iter().filter(belongs).collect();
        assert_eq!(language.count(1000).unwrap(), members.len() as u64, "{source} {min}..={max}");
        for text in &texts {
            let shortest = members.iter().find(|member| member.starts_with(text));
            let state = after(&language, text);
            assert_eq!(state.is_some(), shortest.is_some(), "{source} {min}..={max} {text}");
            let Some((state, shortest)) = state.zip(shortest) else { continue };
            let mut completed = text.clone();
            language.shortest_completion(state, &mut completed);
            assert!(members.contains(&&completed) && completed.len() == shortest.len());
        }
    }
}

#[test]
fn canonical_states_and_free_runs_keep_their_promises() {
    let (mut rng, short) = (StdRng::seed_from_u64(4), texts(&CHARS, 3));
    for _ in 0..600 {
        let min = rng.random_range(0..20);
        let max = *[min, min + 1, min + 12, u64::MAX].choose(&mut rng).unwrap();
        let language =
            ecma(&format!("^{}$", pattern(&ECMA, 1, &mut rng))).with_length(min, max).unwrap();
        let read =
            |from, text: &str| text.chars().try_fold(from, |state, c| language.step(state, c));
        let mut at = language.start();
        for _ in 0..25 {
            let Some(state) = at else { break };
            for text in &short {
                let outcome = |from| read(from, text).map(|end| language.is_accepting(end));
                assert_eq!(outcome(state), outcome(language.canonical(state, 3)));
                assert!(
                    outcome(state).is_some()
                        || text.chars().count() as u64 > language.free_run(state)
                );
            }
            at = CHARS.iter().filter_map(|&c| language.step(state, c)).choose(&mut rng);
        }
    }
    let bounded = Language::any().with_length(2, 9).unwrap();
    assert_eq!(bounded.free_run(after(&bounded, "a").unwrap()), 8);
}

#[test]
fn intersections_and_complements_agree_with_membership() {
    let (mut rng, texts, limits) = (StdRng::seed_from_u64(5), texts(&CHARS, 4), Limits::default());
    for _ in 0..300 {
        let [left, right] = [(); 2].map(|()| {
            let max = *[2, 3, u64::MAX].choose(&mut rng).unwrap();
            ecma(&pattern(&ECMA, 1, &mut rng)).with_length(rng.random_range(0..3), max).unwrap()
        });
        let (both, others) =
            (left.intersect(&right, &limits).unwrap(), left.complement(&limits).unwrap());
        for text in &texts {
            assert_eq!(both.matches(text), left.matches(text) && right.matches(text));
            let holders = others.iter().filter(|other| other.matches(text)).count();
            assert_eq!(holders, usize::from(!left.matches(text)));
        }
    }
}

/// Checks the ways to finish `partial`, and returns the least and the greatest character.
fn explore(partial: Partial, written: &mut Vec<u8>) -> (u32, u32) {
    let (mut least, mut greatest) = (u32::MAX, 0);
    let is_worth_trying = |byte: &u8| match written.len() {
        // Most upper-case digits and most of the supplementary planes add time and no new case.
        3.. if partial.is_escape() => b"\\u0bCdf".contains(byte),
        2.. if !partial.is_escape() => matches!(byte, 0x7F | 0x80 | 0xBF | 0xC0),
        _ => true,
    };
    for byte in (0..=255).filter(is_worth_trying).collect::<Vec<u8>>() {
        written.push(byte);
        let quoted = [b"\"", &written[..], b"\""].concat();
        let parsed = serde_json::from_slice::<char>(&quoted).ok();
        let (lo, hi) = match partial.feed_json(byte) {
            Fed::Char(c, spelling) => {
                assert_eq!(parsed, Some(c));
                assert_eq!(spelling == Spelling::Plain, serde_json::to_vec(&c).unwrap() == quoted);
                (c.into(), c.into())
            }
            Fed::Pending(next) => {
                let (lo, hi) = explore(next, written);
                assert!(parsed.is_none() && lo <= hi, "{written:?} is a dead end");
                for point in [lo, hi] {
                    assert!(next.ranges().iter().any(|&(lo, hi)| (lo..=hi).contains(&point)));
                }
                (lo, hi)
            }
            Fed::Close | Fed::Invalid => {
                assert_eq!(parsed, None);
                (u32::MAX, 0)
            }
        };
        (least, greatest) = (least.min(lo), greatest.max(hi));
        written.pop();
    }
    (least, greatest)
}

#[test]
fn partial_characters_agree_with_serde_json() {
    assert_eq!(explore(Partial::NONE, &mut Vec::new()), (0, 0x10FFFF));
    let ranges = |bytes: &[u8]| {
        let partial =
            bytes.iter().fold(Partial::NONE, |partial, &byte| match partial.feed_json(byte) {
                Fed::Pending(next) => next,
                other => panic!("{other:?}"),
            });
        partial.ranges().into_iter().filter(|(lo, hi)| lo <= hi).collect::<Vec<_>>()
    };
    assert_eq!(ranges(b"\xE0"), [(0x800, 0xFFF)]);
    assert_eq!(ranges(b"\xED"), [(0xD000, 0xD7FF)]);
    assert_eq!(ranges(b"\xF4"), [(0x100000, 0x10FFFF)]);
    assert_eq!(ranges(br"\ud"), [(0xD000, 0xD7FF), (0x10000, 0x10FFFF)]);
    assert_eq!(ranges(br"\uD83E"), [(0x1F800, 0x1FBFF)]);
    assert_eq!(ranges(br"\uD83E\udd8"), [(0x1F980, 0x1F98F)]);
}
