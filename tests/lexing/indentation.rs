//! `_INDENT` and `_DEDENT`, and the grammars of Python and YAML.

use maskwright::ErrorKind::{Invalid, Unsupported};
use maskwright::TokenId;

use crate::common::reference::random_walks;
use crate::common::vocabularies::real;
use crate::{accepts, all_texts, check, judged, lark, matcher, python, refused, root, samples};

const TREE: &str = r#"
start: _NL? node+
node: value (_NL | ":" _NL _INDENT node+ _DEDENT)
value: NAME | "(" value* ")" | "not" value
NAME: /[a-z]+/
_NL: (/\r?\n[\t ]*/ | COMMENT)+
COMMENT: /#[^\n]*/
%ignore " "
%ignore COMMENT
%declare _INDENT _DEDENT
"#;
const PYTHON: &str = include_str!("../../grammars/python.lark");
const YAML: &str = include_str!("../../grammars/yaml.lark");

#[test]
fn blocks_are_those_of_larks_indenter() {
    let lines = ["a\n", "a:\n", " ", "  ", "(\n", ")\n", "#\n"];
    let texts = all_texts(&lines, 5).into_iter().map(|text| format!("a:\n {text}"));
    let texts = Vec::from_iter(texts.filter(|text| !text.ends_with(' ')).step_by(3));
    let (grammar, texts) = (lark(TREE), [texts, samples(&lark(TREE), 200, 120)].concat());
    let (matcher, verdicts) = (&mut matcher(&grammar), judged(&[(TREE, &texts)]).remove(0));
    for (text, &is_valid) in texts.iter().zip(&verdicts) {
        assert_eq!(accepts(matcher, text), is_valid, "{text:?}");
    }
    assert!(verdicts.iter().filter(|&&is_valid| is_valid).count() > 300);
}

#[test]
fn margins_keywords_and_the_end_of_the_text() {
    let tree = lark(TREE);
    let tabs = ["a:\n\tb:\n\t\tc\n        d\n", "a:\n    b:\n\tc\n", "a:\r\n\t b\r\n"];
    check(&tree, &tabs, &["a:\n\tb\n    c\n", "a:\n  b:\n    c\n   d\n"]);
    check(&tree, &["not a\n", "nota\n", "not(a)\n"], &["not\n", "nota b\n"]);
    let deep = |column| format!("a:\n{}b\n", " ".repeat(column));
    check(&tree, &[&deep(100)], &[&deep(101)]);
    // The end of the text closes each block, even in mid-line.
    let open =
        "start: \"a\" [_NL _INDENT start _DEDENT] \"!\"?\n_NL: /\\n */\n%declare _INDENT _DEDENT";
    check(&lark(open), &["a\n a\n  a!"], &["a\n a!!", "a\na"]);
    check(&lark("start: \"a\" | \"b\" OTHER\n%declare OTHER"), &["a"], &["b"]);
}

#[test]
fn a_number_is_the_longest_of_any_kind() {
    let grammar = r#"
start: (value (NAME | "." NAME)? _NL [_INDENT start _DEDENT])+
value: INT | FLOAT | OCTAL
INT: /[0-9]+/
FLOAT.2: /[0-9]+(\.[0-9]*|e[0-9]+)/
OCTAL.2: /0o[0-7]*/
NAME: /[a-z][a-z0-9]*/
_NL: /\n */
%ignore " "
%declare _INDENT _DEDENT
"#;
    let texts = all_texts(&["0", "1", ".", "e", "o", " "], 4);
    let texts = Vec::from_iter(texts.iter().map(|text| format!("1\n 0{text} a\n")));
    let (matcher, verdicts) =
        (&mut matcher(&lark(grammar)), judged(&[(grammar, &texts)]).remove(0));
    for (text, &is_valid) in texts.iter().zip(&verdicts) {
        assert_eq!(accepts(matcher, text), is_valid, "{text:?}");
    }
    check(&lark(grammar), &["1or\n", "1 .a\n", "1.a\n", "1e\n"], &["0or.a\n", "1e1e1 a\n"]);
}

#[test]
fn no_terminal_begins_with_a_line_break() {
    let grammar = r#"
start: ("a" NOTE _NL [_INDENT start _DEDENT])+
NOTE: /r?'[a-z]*'/
_NL: (/\n */ | /'[a-z]*'/)+
%ignore " "
%declare _INDENT _DEDENT
"#;
    let texts = ["a r'x'\n", "a r'x''y'\n", "a 'x'\n"];
    assert_eq!(judged(&[(grammar, &texts.map(String::from))]), [[true, true, false]]);
    check(&lark(grammar), &texts[..2], &texts[2..]);
    // Here `r'x'` is a line break, and not the name `r` before one.
    let named = grammar.replace("/r?'[a-z]*'/", "/[q-z]+/").replace("| /'", "| /r?'");
    let texts = ["a r 'x'\n", "a rr'x'\n", "a q'x'\n", "a r'x'\n"];
    assert_eq!(judged(&[(&named, &texts.map(String::from))]), [[true, true, true, false]]);
    check(&lark(&named), &texts[..3], &texts[3..]);
}

#[test]
fn a_grammar_that_is_too_large_for_all_columns_gets_fewer() {
    let rule = |index| format!("%extend node: \"<{index}>\" _NL node \"<{index}>\" _NL\n");
    let tree = lark(&(TREE.to_owned() + &String::from_iter((0..600).map(rule))));
    assert!(tree.warnings()[0].cause().contains("multiples of 4 columns"), "{:?}", tree.warnings());
    check(&tree, &["a:\n    b:\n\tc\n"], &["a:\n  b\n"]);
}

#[test]
fn a_budget_leaves_room_for_the_margins() {
    let tokens = Vec::from_iter("a:\n    b:\n".bytes().map(TokenId::from));
    // The rest is a tab, `c`, a line feed and the end.
    let allowed = |budget| matcher(&lark(TREE)).max_tokens(budget).unwrap().count_allowed(&tokens);
    assert_eq!([allowed(14).unwrap(), allowed(13).unwrap()], [10, 8]);
}

#[test]
fn what_an_indenter_cannot_mean_names_its_place() {
    let with = |rules: &str| format!("{rules}\n_NL: /\\n */\n%declare _INDENT _DEDENT");
    refused(
        &with("start: \"a\" _NL _INDENT b\nb: \"b\" _DEDENT"),
        Unsupported,
        (2, 8),
        "same sequence",
    );
    refused(&with("start: \"a\" \"(\"? \"b\" _NL"), Unsupported, (1, 12), "brackets");
    refused("start: \"a\"\n%declare _INDENT _DEDENT", Invalid, (2, 10), "`_NEWLINE` or `_NL`");
    let bare = "start: \"a\" _NL\n_NL: /\\n/\n%declare _INDENT _DEDENT";
    refused(bare, Unsupported, (1, 12), "after each line");
}

#[test]
fn python_and_pyyaml_read_the_random_texts() {
    let (python, yaml) = (lark(PYTHON), lark(YAML));
    let texts = [&python, &yaml].map(|grammar| samples(grammar, 1000, 300));
    let verdicts = judged(&[("ast", &texts[0]), ("yaml", &texts[1])]);
    for ((texts, verdicts), most_faults) in texts.iter().zip(verdicts).zip([10, 0]) {
        let faults = Vec::from_iter(texts.iter().zip(verdicts).filter(|it| !it.1));
        println!("{} of {} texts are read", texts.len() - faults.len(), texts.len());
        assert!(faults.len() <= most_faults, "{faults:#?}");
    }
    for grammar in [python, yaml] {
        assert_eq!(random_walks(&grammar, &real("mistral"), 0..1, 20).len(), 1);
    }
}

/// It takes every tenth file, or every `STDLIB_EVERY`th, and prints where each refusal lies.
#[test]
fn python_accepts_the_standard_library() {
    let every = std::env::var("STDLIB_EVERY").map_or(10, |every| every.parse().unwrap());
    let grammar = std::fs::read_to_string(root().join("grammars/python.lark")).unwrap();
    let listing =
        python("library.py").output().expect("target/venv is missing: run `scripts/setup`");
    let paths = Vec::from_iter(str::from_utf8(&listing.stdout).unwrap().lines().step_by(every));
    let (mut matcher, mut accepted) = (matcher(&lark(&grammar)), 0);
    for path in &paths {
        let text = std::fs::read(path).unwrap();
        matcher.reset();
        let taken =
            text.iter().take_while(|&&byte| matcher.accept_token(byte.into()).unwrap()).count();
        if taken == text.len() && matcher.is_complete() {
            accepted += 1;
        } else {
            let near = &text[taken.saturating_sub(30)..text.len().min(taken + 10)];
            println!("{path}: {}", near.escape_ascii());
        }
    }
    println!("{accepted} of {} files are accepted", paths.len());
    assert!(accepted > 0 && accepted * 100 >= paths.len() * 95);
}
