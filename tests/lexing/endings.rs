//! Longest match, its exception, lazy rules and lookarounds, by example.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Place, ToolFormat, Tools};
use serde_json::json;

use crate::common::reference::random_walks;
use crate::common::vocabularies::{bytes_and, real};
use crate::{check, lark, matcher, refused};

const POINT: &str = "start: \"point\" INT INT\n%import common.INT\n%ignore \" \"";
const CALLS: &str = r#"
start: call* TEXT
call: head %json {"type": "integer"} "</f>"
head[lazy]: TEXT "<f>"
TEXT: /(.|\n)*/
"#;
const DELETE: &str = r#"
start: "DELETE" "FROM" CNAME "WHERE" CNAME ">" INT ";"
%import common (CNAME, INT, WS, SQL_COMMENT)
%ignore WS
%ignore SQL_COMMENT
"#;

fn loose(text: &str) -> Vec<(usize, usize)> {
    let warnings = lark(text).warnings().into_iter();
    let places =
        warnings.filter(|it| it.cause().contains("may end anywhere")).map(|it| match it.place() {
            &Place::Text { line, column } => (line, column),
            other => panic!("{other} is no place in a text"),
        });
    places.collect()
}

#[test]
fn a_terminal_takes_its_longest_match() {
    check(&lark(POINT), &["point 3 40", "point3  4 "], &["point 340"]);
    let number = "start: NUMBER \".\" /[a-z0-9]/\nNUMBER: /[0-9]+(\\.[0-9]+)?/";
    check(&lark(number), &["1.a", "1.5.5"], &["1.5"]);
    check(&lark("start: /\\w+/ /\\w+/\n%ignore \" \""), &["é ü"], &["éü", "aé"]);
    check(&lark("start: /a{1,20}/ \"ab\""), &[&("a".repeat(21) + "b")], &["aab"]);
    assert_eq!(loose(POINT), []);
}

#[test]
fn a_comment_runs_to_the_end_of_its_line() {
    check(
        &lark(DELETE),
        &["DELETE FROM logs -- old\nWHERE age > 30;", "DELETE FROM a WHERE b>1; -- done"],
        &["DELETE FROM logs -- WHERE age > 30;", "DELETE FROM logsWHERE age > 30;"],
    );
    let lines = "start: (\"a\"+ \"\\n\")+\n%ignore /#.*/\n%ignore \" \"";
    check(&lark(lines), &["a a # b\na\n# c"], &["a # b", "# a\n"]);
}

#[test]
fn a_lazy_rule_wins_once_its_marker_is_written() {
    check(&lark(CALLS), &["", "a <f", "a<f>1</f>b<f>2</f>"], &["a<f>x</f>", "<f>1", "<f>1</f><f>"]);
    let head = "\nhead[suffix=\"<f>\"]: TEXT\nTEXT: /.*/";
    let after = |start: &str| lark(&[start, head].concat());
    check(&after("start: \"=\" head \"1\" | \"=\" TEXT"), &["=a<f>1", "=a"], &["=a<f>2"]);
    // Where the lazy rule cannot begin, its marker is plain text.
    check(&after("start: (head \"1\")? TEXT"), &["<f>1<f>"], &["<f>2"]);
    check(&after("start: \"a\" head | \"b\" TEXT"), &["b<f>x"], &["a<f>x"]);
}

#[test]
fn a_terminal_that_nothing_could_follow_may_end_anywhere() {
    let end = r#"start: /.*/ "END""#;
    check(&lark(end), &["aEND", "ENDEND"], &["ENDa"]);
    assert_eq!(loose(end), [(1, 8)]);
    let shared = "start: (\"<t>\" text \"</t>\")? \"A:\" text\ntext: /.*/";
    check(&lark(shared), &["<t>a</t>A:b", "A:b"], &["<t>aA:b"]);
    assert_eq!(loose(shared), [(2, 7)]);
    let branch = r#"start: (/[a-z]+/ | "1") "x""#;
    check(&lark(branch), &["abx", "1x"], &["ab"]);
    assert_eq!(loose(branch), [(1, 9)]);
    check(&lark("start: /[0-9]+/ ~ 3"), &["123", "1234"], &["12"]);
    // This one can be followed, so it keeps its longest match.
    let either = r#"start: /.*/ ("END" | "\n")"#;
    check(&lark(either), &["aEND\n"], &["aEND"]);
    assert_eq!(loose(either), []);
}

#[test]
fn without_longest_match_any_cut_will_do() {
    let options = GrammarOptions::new().longest_match(false);
    let any_cut = |text| Grammar::from_lark_with(text, &options).unwrap();
    check(&any_cut(POINT), &["point 340"], &["point 3"]);
    check(&any_cut(CALLS), &["a<f>x</f>"], &[]);
    check(&any_cut(DELETE), &["DELETE FROM logs -- WHERE age > 30;"], &[]);
    check(&any_cut(r#"start: /a+(?!b)/ /[ab]/"#), &["aa"], &["ab"]);
    check(&Grammar::from_gbnf("root ::= [0-9]+ \" \"* [0-9]+").unwrap(), &["340"], &["3"]);
}

#[test]
fn lookarounds_see_the_text_around_their_terminal() {
    let keyword = "start: /\\bif\\b/ /[a-z(]/ | /[a-z(]/ /\\bif\\b/\n%ignore \" \"";
    check(&lark(keyword), &["if a", "if(", "a if", "(if"], &["ifa", "aif"]);
    check(&lark(r#"start: /a(?=bc)/ /[b-d]+/"#), &["abcd"], &["ab", "abd"]);
    check(&lark(r#"start: /.+?(?=;)/ ";" /.*/"#), &["ab;c;"], &["ab"]);
    check(&lark(r#"start: /[ab]/? /(?<!a)c/"#), &["c", "bc"], &["ac"]);
    // Python takes back the last digit, so that the lookahead holds.
    check(&lark(r#"start: /[0-9]+(?![a-z])/ /[0-9]?[a-z]/"#), &["12a"], &["1a"]);
    refused(r#"start: /a(?=b)/"#, ErrorKind::Unsatisfiable, (1, 1), "matches nothing");
    refused(r#"start: "ab" /(?<=ab)c/"#, ErrorKind::Unsupported, (1, 13), "only one character");
    refused(r#"start: /a(?!1)/ %json {}"#, ErrorKind::Unsupported, (1, 17), "cannot see");
    refused(r#"start: %json {} /\ba/"#, ErrorKind::Unsupported, (1, 17), "cannot see");
}

#[test]
fn budgets_and_forced_bytes_count_the_space_between_words() {
    let vocabulary = bytes_and(&[b"point"]);
    let compiled = lark(POINT).compile(&vocabulary).unwrap();
    assert_eq!(compiled.matcher().max_tokens(0).unwrap_err().needed_tokens(), Some(5));
    let mut matcher = matcher(&lark("start: /a+/ \"b\" | /x\\b/ \"y\"\n%ignore \" \""));
    assert!(matcher.accept_token(b'x'.into()).unwrap());
    assert_eq!(matcher.forced_bytes().unwrap(), b" ");
}

#[test]
fn masks_on_a_real_vocabulary_equal_trying_each_token() {
    let words = "start: (NAME | NAME \"(\" start \")\" | NAME %json {} | NAME <[1]>)+\nNAME: /\\w+/\n%ignore \" \"";
    for text in [DELETE, CALLS, &words.replace(" | NAME <[1]>", "")] {
        assert_eq!(random_walks(&lark(text), &real("mistral"), 0..2, 15).len(), 2);
    }
    // A whole token ends a word as a space does.
    check(&lark(words), &["a\u{1}b"], &["a("]);
}

#[test]
fn a_custom_tools_grammar_keeps_its_words_apart() {
    let nested = "start: INT INT | \"(\" start \")\"\n%import common.INT\n%ignore \" \"";
    for (grammar, valid, invalid) in [(POINT, "point 3 4", "point 34"), (nested, "(3 4)", "(34)")] {
        let format = json!({"type": "grammar", "syntax": "lark", "definition": grammar});
        let tools = json!([{"type": "custom", "name": "f", "format": format}]).to_string();
        let format = ToolFormat::named("hermes").unwrap();
        let grammar = Grammar::from_tools(&Tools::new(&tools), &format).unwrap();
        let call = |input| {
            format!(
                "<tool_call>\n{{\"name\": \"f\", \"arguments\": {{\"input\": \"{input}\"}}}}\n</tool_call>"
            )
        };
        check(&grammar, &[&call(valid)], &[&call(invalid)]);
    }
}
