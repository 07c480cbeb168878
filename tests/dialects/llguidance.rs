//! What llguidance and XGrammar add to Lark.

use maskwright::{TextGenerator, TokenId};
use rand::SeedableRng;

use super::common::reference::pick;
use super::common::vocabularies::bytes_and;
use super::*;

fn lark(text: &str) -> Result<Grammar> {
    Grammar::from_lark(text)
}

#[test]
fn a_substring_is_any_run_of_chunks() {
    for (value, chunks) in [
        (json!({"substring_chunks": ["ab", "", "a", "ab", "b a"]}), &["ab", "a", "ab", "b a"][..]),
        (json!({"substring_words": "ab  a..b"}), &["ab", "  ", "a", "..", "b"]),
        (json!({"substring_chars": "ab.a"}), &["a", "b", ".", "a"]),
    ] {
        let matcher = &mut matcher(&lark(&format!("start: S \"!\"\nS: %regex {value}")).unwrap());
        let runs = (1..=chunks.len()).flat_map(|count| chunks.windows(count).map(<[_]>::concat));
        let runs = Vec::from_iter(runs.chain([String::new()]));
        for text in all_texts("ab .", 5).iter().chain(&runs) {
            assert_eq!(
                accepts(matcher, &format!("{text}!")),
                runs.contains(text),
                "{value} {text}"
            );
        }
    }
    refused(
        lark("start: %regex {\"words\": \"\"}"),
        ErrorKind::Invalid,
        (1, 22),
        "substring_words",
    );
}

/// Whether `text` is a list of ascending ranges, by parsing it.
fn is_ranges(text: &str, (min, max, width): (u32, u32, usize), counts: [usize; 2]) -> bool {
    let number = |text: &str| text.parse().ok().filter(|it: &u32| format!("{it:0width$}") == text);
    let range = |text: &str| text.split_once('-').and_then(|(a, b)| number(a).zip(number(b)));
    let ranges: Option<Vec<_>> = text.split("; ").filter(|_| !text.is_empty()).map(range).collect();
    ranges.is_some_and(|ranges| {
        (counts[0]..=counts[1]).contains(&ranges.len())
            && ranges.iter().all(|&(a, b)| min <= a && a <= b && b <= max)
            && ranges.windows(2).all(|pair| pair[0].1 < pair[1].0)
    })
}

#[test]
fn int_ranges_ascend() {
    let random = &mut StdRng::seed_from_u64(6);
    for (min, max, width, counts) in [
        (0, 120, 0, [0, 999]),
        (8, 101, 3, [1, 2]),
        (0, 0, 0, [0, 1]),
        (9, 31, 0, [2, 3]),
        (0, 5, 0, [0, 0]),
    ] {
        let mut value = json!({"min": min, "max": max, "width": width, "separator": "; ", "min_ranges": counts[0]});
        if counts[1] < 999 {
            value["max_ranges"] = counts[1].into();
        }
        let grammar = lark(&format!("start: %int_ranges {value}")).unwrap();
        let (matcher, generator) = (&mut matcher(&grammar), TextGenerator::new(&grammar).unwrap());
        for round in 0..3000 {
            let mut at = 0u32;
            let mut number = |random: &mut StdRng| {
                at = (at + random.random_range(0..max / 2 + 3)).saturating_sub(1);
                format!("{at:0digits$}", digits = if random.random_bool(0.05) { 2 } else { width })
            };
            let ranges = (0..round % 5).map(|_| format!("{}-{}", number(random), number(random)));
            let mut text = Vec::from_iter(ranges).join("; ");
            if round < 200 {
                text = generator.sample(random).unwrap();
            }
            assert_eq!(
                accepts(matcher, &text),
                is_ranges(&text, (min, max, width), counts),
                "{value} {text}"
            );
        }
    }
    let fault = |value: &str| lark(&format!("start: %int_ranges {value}"));
    refused(fault(r#"{"max": 10, "width": 1}"#), ErrorKind::Invalid, (1, 8), "`width`");
    refused(fault(r#"{"max": 1, "separator": "-"}"#), ErrorKind::Invalid, (1, 8), "`separator`");
    refused(fault(r#"{"max": 4294967295}"#), ErrorKind::Limit, (1, 8), "automaton_states");
}

#[test]
fn a_nested_grammar_has_its_own_names_and_ignores_its_own_text() {
    let text = r#"start: item %lark {
        start: item+ %lark { start: "." }
        item: "b"
        %ignore " "
    } item
    item: "a"
    %ignore "_""#;
    check(lark(text), &["ab.a", "a_b b. _a"], &["aa.a", "ab_b.a", "ab.a "]);
    refused(lark("start: %lark {\n a: \"a\" }"), ErrorKind::Invalid, (1, 8), "`start`");
    refused(lark("start: %lark { start: \"a\""), ErrorKind::Invalid, (1, 26), "expected `}`");
    refused(lark("start: \"a\" }"), ErrorKind::Invalid, (1, 12), "end of the line");
}

#[test]
fn parametric_rules_carry_a_value() {
    let texts = all_texts("abc", 6);
    let agrees = |text: &str, is_valid: &dyn Fn(&str, [usize; 3]) -> bool| {
        let matcher = &mut matcher(&lark(text).unwrap());
        for text in &texts {
            let counts = ['a', 'b', 'c'].map(|c| text.matches(c).count());
            assert_eq!(accepts(matcher, text), is_valid(text, counts), "{text}");
        }
    };
    let each_once = r#"start: p::0x0
        p::_: "" %if or(is_ones([0:3]), and(bit_count_eq(_, 1), not(bit_set(2))))
            | "a" p::set_bit(0) %if bit_clear(0)
            | "b" p::bit_or(2) %if is_zeros([1:2])
            | "c" p::set_bit(2) %if le(_, 3)"#;
    agrees(each_once, &|text, counts| counts == [1; 3] || text == "a" || text == "b");
    let counted = r#"start: p::0
        p::_ : "a" p::incr([4:6]) | "b" p::decr([4:6]) %if gt([4:6], 0)
             | "c" q::clear_bit(5) | "" %if true
        q::_ : "" %if ne(_, 0) | "c" p::bit_and(0)"#;
    fn is_counted(text: &str, count: u8) -> bool {
        match text.split_at_checked(1) {
            None => true,
            Some(("a", rest)) => is_counted(rest, 3.min(count + 1)),
            Some(("b", rest)) => count > 0 && is_counted(rest, count - 1),
            Some((_, "")) => count % 2 == 1,
            Some((_, rest)) => rest.strip_prefix('c').is_some_and(|rest| is_counted(rest, 0)),
        }
    }
    agrees(counted, &|text, _| is_counted(text, 0));

    use ErrorKind::Invalid;
    refused(lark("start: p\np::_: \"a\""), Invalid, (1, 8), "needs `::`");
    refused(lark("start: p::1\np: \"a\""), Invalid, (1, 8), "takes no value");
    refused(lark("start: \"a\" %if true"), Invalid, (1, 12), "`::_`");
    refused(lark("start: p::set_bit(64)"), Invalid, (1, 19), "up to 63");
    let endless = lark("start: p::0\np::_: \"a\" p::incr(_) | \"\"");
    assert_eq!(endless.unwrap_err().limit(), Some("compile_work"));
}

#[test]
fn the_text_of_a_stop_stays_in_the_output() {
    let empty = "start: name\nname[stop=\"\"]: /[a-z]+/";
    check(lark(empty), &["a", "abc"], &[""]);
    assert_eq!(warnings(lark(empty)), [""; 0]);
    let rule = "\nword[stop=\";\"]: /.*/";
    check(lark(&format!("start: word \"!\"{rule}")), &["ab;!"], &["ab!", "a;b;!"]);
    check(lark(&format!("start: word \";\" \"!\"{rule}")), &["ab;!"], &["ab;;!"]);
    assert!(warnings(lark(&format!("start: word{rule}")))[0].starts_with("at line 2, column 11: "));
}

#[test]
fn max_chars_counts_characters() {
    check(lark("start: a \".\"\na[max_chars=2]: /[^.]*/"), &["éé.", "."], &["abc."]);
    check(lark("start: a\na[max_chars=3, suffix=\";\"]: /.*/"), &["ab;"], &["abc;"]);
}

const CAPPED: [&str; 4] = [
    "start: a \"!\"\na[max_tokens=2]: /[a-z]+(@[a-z]+|é{3})/",
    "start: a+\na[max_tokens=3, suffix=\"</é>\"]: /.*/",
    r#"start: (a "!")+
       a[max_tokens=3]: %json {"type": "array", "minItems": 2, "items": {"type": "string"}}"#,
    r#"start: a "!"
       a[max_tokens=9]: %json {"type": "object", "required": ["a", "b"], "minProperties": 3}"#,
];

#[test]
fn past_max_tokens_a_text_takes_a_shortest_way_to_its_end() {
    check(lark(CAPPED[0]), &["ab@c!", "a@c!", "aééé!"], &["abc@d!", "ab@cd!", "abééé!"]);
    check(lark(CAPPED[1]), &["abc</é>", "a</é>xyz</é>"], &["abcd</é>"]);
    check(
        lark(CAPPED[2]),
        &[r#"["a",""]!"#, r#"["",""]!["b",""]!"#],
        &[r#"["ab",""]!"#, r#"["","b"]!"#],
    );
    check(Grammar::from_gbnf("root[max_tokens=2] ::= [a]* [b]"), &["aab"], &["aaab"]);
    check(lark("start: a \"!\"\na[max_tokens=0]: %json {}"), &["!"], &["1!"]);
    assert!(
        CAPPED.iter().all(|text| warnings(lark(text)).iter().any(|it| it.contains("may pass")))
    );
    assert_eq!(warnings(lark("start[max_tokens=2]: /.*/")), [""; 0]);
}

#[test]
fn caps_leave_no_dead_end_and_keep_budgets_and_random_texts() {
    let words: [&[u8]; 9] =
        [b"ab", b"@a", b"a!", b"</", b"\xA9>", b"\",\"", b"\"]!", b"{\"a\":", b"}!"];
    let (vocabulary, random) = (bytes_and(&words), &mut StdRng::seed_from_u64(7));
    for text in CAPPED {
        let grammar = lark(text).unwrap();
        let generator = TextGenerator::new(&grammar).unwrap();
        for _ in 0..20 {
            let sample = generator.sample(random).unwrap();
            assert!(accepts(&mut matcher(&grammar), &sample), "{text}: {sample:?}");
        }
        let compiled = grammar.compile(&vocabulary).unwrap();
        for _ in 0..10 {
            let mut matcher = compiled.matcher();
            while !matcher.is_finished() && matcher.accepted_tokens() < 60 {
                let allowed = Vec::from_iter(matcher.mask().unwrap().allowed());
                let all = 0..vocabulary.size() as TokenId;
                let taken = all.filter(|&token| matcher.fork().accept_token(token).unwrap());
                assert_eq!(Vec::from_iter(taken), allowed, "{text}");
                assert!(matcher.accept_token(pick(&allowed, &vocabulary, random)).unwrap());
            }
        }
        for budget in (22..40).chain([300]) {
            let (mut matcher, mut used) = (compiled.matcher().max_tokens(budget).unwrap(), 0);
            while !matcher.is_finished() {
                let allowed: Vec<TokenId> = matcher.mask().unwrap().allowed().collect();
                assert!(matcher.accept_token(pick(&allowed, &vocabulary, random)).unwrap());
                used += 1;
            }
            assert!(used <= budget, "{text}");
        }
    }
}
