//! The regexes of Lark's terminals.

use rand::SeedableRng;

use super::*;

fn lark(text: &str) -> Result<Grammar> {
    Grammar::from_lark(text)
}

#[test]
fn a_terminal_has_the_match_that_python_finds_first() {
    let atoms = ["a", "a", "b", "b", "c", ".", "[^a]", "(?<!a)", "(?=[ab])", "(?!c)"];
    let repeats = ["*", "+", "?", "*?", "+?", "??", "{2}", "{,2}", "{1,3}?"];
    let random = &mut StdRng::seed_from_u64(3);
    let mut part =
        |depth| format!("/({})/", random_regex(random, [&atoms, &["(", "(?>"], &repeats], depth));
    // The two ends keep every lookaround inside the terminal.
    let grammars = (0..300).map(|index| match index % 3 {
        0 => format!("start: T\nT: /./ {} /./", part(2)),
        1 => format!("start: T\nT: \"a\" U U? \"c\"\nU: {}", part(1)),
        _ => format!("start: T\nT: /./ (\"b\" | \"ba\"+ | \"a\"..\"c\" \"c\") {} \"a\"", part(1)),
    });
    assert!(compare("lark", &Vec::from_iter(grammars), &all_texts("abc", 5), lark) > 250);
}

#[test]
fn lazy_repeats_see_the_whole_terminal() {
    check(lark(r#"start: /"(\\.|[^"])*?"/"#), &[r#""a\"b""#], &[r#""a"b""#]);
    check(lark(r#"start: /'.*?(?<!\\)'/"#), &[r"'it\'s'"], &["'a'b'"]);
    check(lark("start: /a+?b??c/ /x.*?y+/"), &["aabcxzyy"], &["acxyzy"]);
    check(lark("start: /.*?b|.*?c/"), &["cb", "c"], &["bb"]);
    check(lark("start: /#.*?$/m"), &["#ab"], &["#a\n"]);
    let mixed = lark("start: A\nA: /.*?/ (\"a\" & /./)");
    refused(mixed, ErrorKind::Unsupported, (2, 4), "lazy repeat");
}

#[test]
fn a_branch_that_python_never_takes_gets_a_warning() {
    let text = "start: N\nN: /[0-9]|[1-9][0-9]/";
    check(lark(text), &["4"], &["42"]);
    assert!(
        warnings(lark(text))[0].starts_with("at line 2, column 1: this terminal never matches")
    );
    check(Grammar::from_lark_with(text, &in_dialect(RegexDialect::Rust)), &["4", "42"], &[]);
    check(lark(&format!("%llguidance {{}}\n{text}")), &["4", "42"], &[]);
    assert_eq!(warnings(lark("start: N /[a-z]*z/\nN: /[0-9]/ | /[1-9][0-9]/")), [""; 0]);
}

#[test]
fn regexes_are_pythons_but_take_rusts_spellings() {
    check(lark(r"start: /\<a{,2}\>{[[]\Z/"), &["<aa>{["], &["aa{["]);
    check(lark(r"start: /\p{Greek}\u{61}(?i)b[[:digit:]]/"), &["αaB1"], &["aab1"]);
    refused(lark("start: /a\n b(/x"), ErrorKind::Invalid, (2, 3), "unclosed group");
    refused(lark(r"start: /(a)\1/"), ErrorKind::Unsupported, (1, 12), "backreference");
}

#[test]
fn builtin_terminals_agree_with_larks() {
    // Inside a longer terminal, Lark's own two would run past their closing marks. Ours never do.
    let closed = ["ESCAPED_STRING", "C_COMMENT"];
    let import = |module, name| {
        let user = if !closed.contains(&name) { "T\nT: " } else { "" };
        format!("start: {user}\"<\" {name} \">>\"\n%import {module}.{name}")
    };
    for (module, names, chars, longest) in [
        (
            "common",
            "INT SIGNED_INT DECIMAL _EXP FLOAT SIGNED_FLOAT NUMBER SIGNED_NUMBER",
            "1.e-",
            5,
        ),
        ("common", "DIGIT HEXDIGIT LCASE_LETTER UCASE_LETTER LETTER WORD CNAME", "1aFg_é", 2),
        ("common", "_STRING_INNER _STRING_ESC_INNER ESCAPED_STRING", "\"\\>\n", 5),
        ("common", "WS WS_INLINE CR LF NEWLINE", " \t\r\n\x0C\u{A0}", 3),
        ("common", "SH_COMMENT CPP_COMMENT SQL_COMMENT", "#/-\n", 3),
        ("common", "C_COMMENT", "/*\n", 7),
        ("unicode", "WS WS_INLINE", " \t\r\n\x0C\u{A0}", 2),
        ("python", "NAME COMMENT _NEWLINE SLASH", "é1_#\r\n /", 3),
        ("python", "_SPECIAL_DEC DEC_NUMBER _EXP DECIMAL FLOAT_NUMBER IMAG_NUMBER", "01_.ej", 4),
        ("python", "HEX_NUMBER OCT_NUMBER BIN_NUMBER", "08_xOb", 4),
        ("python", "STRING", "\"'\\Rb\n", 5),
        ("python", "LONG_STRING", "\"\\", 10),
    ] {
        let texts =
            Vec::from_iter(all_texts(chars, longest).iter().map(|text| format!("<{text}>>")));
        let grammars = Vec::from_iter(names.split(' ').map(|name| import(module, name)));
        assert_eq!(compare("lark", &grammars, &texts, lark), grammars.len(), "{names}");
    }
}
