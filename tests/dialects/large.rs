//! Short regexes whose automata would be large.

use maskwright::TextGenerator;
use rand::SeedableRng;

use super::common::reference::random_walks;
use super::common::vocabularies::bytes_and;
use super::*;

/// Each regex, and the pieces that make texts near its edges.
const REGEXES: [(&str, &[&str]); 6] = [
    (
        "^<t>.{0,400}</t>.{1,200}$",
        &["<t>", "</t>", "a", "0123456789012345678901234567890123456789"],
    ),
    (r"^[\w-]+_\w{20}$", &["_", "a", "-", "aaaaaaa", "___a___"]),
    (r"^(mi-[0-9a-f]{17}|e:[\w-]{1,100}_\w{17})$", &["mi-", "e:", "_", "a", "aaaaaaaa", "a__a"]),
    (r"^(?!-)[ab-]*a[ab]{30}(?<!bb)$", &["-", "a", "b", "abbabaab"]),
    ("[A-Z][A-Z0-9]{19}", &["A", "7", "-", "777777", "A7AA7A"]),
    ("(?=.{1,32}$)[a-z](-*[a-z])*", &["a", "-", "--------", "----------------"]),
];

fn whole(regex: &str) -> Result<Grammar> {
    Grammar::from_regex(regex)
}

fn pattern(pattern: &str) -> Result<Grammar> {
    Grammar::from_json_schema(&json!({"type": "string", "pattern": pattern}).to_string())
}

#[test]
fn they_agree_with_python() {
    let random = &mut StdRng::seed_from_u64(4);
    for (index, (regex, pieces)) in REGEXES.into_iter().enumerate() {
        let text = |number: usize| {
            let count = random.random_range(0..if index == 0 { 60 } else { 12 });
            let rest = String::from_iter((0..count).map(|_| *pieces.choose(random).unwrap()));
            [pieces[number % 2], &rest].concat()
        };
        let (texts, regexes) = (Vec::from_iter((0..1500).map(text)), [regex.to_owned()]);
        assert!(
            verdicts("whole", &regexes, &texts)[0].as_ref().unwrap().contains(&true),
            "{regex}"
        );
        assert_eq!(compare("whole", &regexes, &texts, whole), 1);
        assert!(index == 0 || compare("search", &regexes, &texts, pattern) == 1);
    }
}

#[test]
fn their_masks_budgets_and_random_texts_hold() {
    for (index, (regex, pieces)) in REGEXES.into_iter().enumerate().take(4) {
        let vocabulary = bytes_and(&Vec::from_iter(pieces.iter().map(|piece| piece.as_bytes())));
        for build in [whole, pattern].into_iter().take(1 + index.min(1)) {
            let grammar = build(regex).unwrap();
            random_walks(&grammar, &vocabulary, 0..3, 50);
            let generator = TextGenerator::new(&grammar).unwrap();
            let mut texts = Vec::from_iter(
                (0..20).map(|seed| generator.sample(&mut StdRng::seed_from_u64(seed)).unwrap()),
            );
            let (compiled, random) =
                (grammar.compile(&single_bytes()).unwrap(), &mut StdRng::seed_from_u64(5));
            for _ in 0..5 {
                let (mut matcher, mut text) =
                    (compiled.matcher().max_tokens(45).unwrap(), Vec::new());
                while !matcher.is_finished() {
                    let allowed = Vec::from_iter(matcher.mask().unwrap().allowed());
                    let tame = Vec::from_iter(allowed.iter().copied().filter(|&it| it < 128));
                    let token = *tame.choose(random).unwrap_or(&allowed[0]);
                    assert!(matcher.accept_token(token).unwrap());
                    text.extend(u8::try_from(token));
                }
                assert!(text.len() < 45);
                texts.push(String::from_utf8(text).unwrap());
            }
            let theirs =
                regex::Regex::new(&regex.replace("(?!-)", "").replace("(?<!bb)", "")).unwrap();
            for text in texts {
                let decoded = serde_json::from_str(&text).unwrap_or(text);
                assert!(theirs.is_match(&decoded), "{regex} on {decoded:?}");
            }
        }
    }
}
