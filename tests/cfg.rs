//! GBNF and Lark: their syntax, their errors, tokens, embedded schemas and limits.

mod common;

use common::reference::random_walks;
use common::vocabularies::{bytes_and, real, single_bytes};
use maskwright::{Error, ErrorKind, Grammar, Matcher, Place, Result, Token, TokenId, Vocabulary};

fn gbnf(text: &str) -> Result<Grammar> {
    Grammar::from_gbnf(text)
}

fn lark(text: &str) -> Result<Grammar> {
    Grammar::from_lark(text)
}

/// Whether the text is valid, by a mask and a step for each byte.
fn judge(grammar: &Grammar, text: &str) -> Result<bool> {
    let mut matcher = grammar.compile(&single_bytes())?.matcher();
    for byte in text.bytes() {
        let is_allowed = matcher.mask()?.allows(byte.into());
        assert_eq!(matcher.accept_token(byte.into())?, is_allowed, "in {text:?}");
        if !is_allowed {
            return Ok(false);
        }
    }
    Ok(matcher.is_complete())
}

#[track_caller]
fn check(grammar: Result<Grammar>, accept: &[&str], reject: &[&str]) {
    let grammar = grammar.unwrap();
    accept.iter().for_each(|text| assert!(judge(&grammar, text).unwrap(), "{text:?} is refused"));
    reject.iter().for_each(|text| assert!(!judge(&grammar, text).unwrap(), "{text:?} is accepted"));
}

#[track_caller]
fn refused(grammar: Result<Grammar>, kind: ErrorKind, (line, column): (usize, usize), words: &str) {
    let error = grammar.and_then(|grammar| grammar.compile(&single_bytes())).unwrap_err();
    assert_eq!(
        (error.kind(), error.place()),
        (kind, Some(&Place::Text { line, column })),
        "{error}"
    );
    assert!(error.cause().contains(words), "{error}");
}

#[test]
fn gbnf_syntax() {
    check(
        gbnf(r#"root ::= "\x41\u00e9\U0001F600\n\"\\" [\]\-^] [^a-c] ."#),
        &["Aé😀\n\"\\-d\n"],
        &["Aé😀\n\"\\-a."],
    );
    check(
        gbnf("root ::= a-b_1 # note\n  | \"x\"\n\na-b_1 ::=\n (\"y\" |\n \"z\")+ |"),
        &["x", "yzy", ""],
        &["xy"],
    );
    check(
        gbnf(r#"root ::= "a"{2} "b"{1,} "c"{,2} "d"{1, -1} [+-]"#),
        &["aabccd-"],
        &["abd+", "aabcccd+"],
    );
    check(gbnf("root ::= x \"!\"\nx ::= ((\"a\")) (=(\"!\"))"), &["a!"], &["a!!"]);
    check(
        gbnf(r#"root ::= [\uD000-\uDFFF] | [] | "a" never   never ::= "b" never"#),
        &["\u{D7FF}"],
        &["a"],
    );
}

#[test]
fn lark_syntax() {
    check(
        lark("?start.2: a -> x\n  // note\n  | \"k\"i ~ 2..3\n!a: [\"0\"..\"9\"] /\\/x/i{2}"),
        &["5/x/X", "kKk"],
        &["k", "/x"],
    );
    check(
        lark("start: A A\nA: \"a\" \"b\"\n%import common (WS, INT)\n%ignore WS"),
        &[" ab\tab\n", "abab"],
        &["a bab"],
    );
    check(
        lark("start: list{N, \";\"}\nlist{x, s}: x (s x)*\n%import common.SIGNED_NUMBER -> N"),
        &["1;-.5e3"],
        &["1;"],
    );
    check(
        lark("start: A b\nA: \"a\"\nb: \"b\"\n%extend A: \"c\"\n%override b: \"\\d\\u00e9\""),
        &["c\\dé"],
        &["ab"],
    );
    check(
        lark("start: W \"!\"\nW: /[a-z]+/ & ~(\"if\" | /x.*/)"),
        &["i!", "iff!"],
        &["if!", "xy!"],
    );
    check(
        lark("%llguidance {\"ignore_once\": true}\n%ignore / {1,2}/\nstart: \"a\" \"b\""),
        &["a  b"],
        &["a   b"],
    );
    check(lark("start: /^a+$/ /b./s"), &["aab\n"], &["b\n"]);
    check(lark("start: /(a|b)*a(a|b){200}/"), &[&"a".repeat(201)], &[&"a".repeat(200)]);
}

#[test]
fn lazy_matches_stop_at_their_first_end() {
    check(lark(r#"start: /".*?"/ "!""#), &[r#""a"!"#], &[r#""a"b"!"#]);
    check(lark("start: C+\nC: \"/*\" /(.|\\n)*?/ \"*/\""), &["/* a *//**/"], &["/* */ */"]);
    check(lark("start: head /[0-9]/\nhead[lazy]: /.*<f>/"), &["a<<f>1"], &["<f>a<f>1"]);
    check(lark("start: head \"!\"\nhead[capture, suffix=\"aa\"]: /.*/"), &["baa!"], &["baaa!"]);
}

#[test]
fn files_as_editors_save_them() {
    let saved = |text: &str| format!("\u{FEFF}\r\n{}\r\n\r\n", text.replace('\n', " \t\r\n"));
    check(gbnf(&saved("root\t::= é # ü\né ::= \"é\"\n\t| \"b\"")), &["é", "b"], &["é\r"]);
    check(lark(&saved("start:\ta // ü\na: \"é\"\n\n\t| \"b\"")), &["é", "b"], &["é\r"]);
    refused(gbnf(&saved("root ::= \"é\" x")), ErrorKind::Invalid, (2, 14), "`x` is not defined");
}

#[test]
fn errors_name_their_place() {
    use ErrorKind::{Invalid, Unsatisfiable, Unsupported};
    refused(gbnf("a ::= \"x\""), Invalid, (1, 1), "`root`");
    refused(gbnf("root ::= \"x"), Invalid, (1, 10), "never closed");
    refused(gbnf("root ::= (\"x\"\nb ::= \"y\""), Invalid, (2, 1), "expected `)`");
    refused(gbnf("root ::= [z-a]"), Invalid, (1, 11), "backwards");
    refused(gbnf("root ::= \"a\"{3,2}"), Invalid, (1, 14), "above");
    refused(gbnf("root ::= \"a\"\nroot ::= \"b\""), Invalid, (2, 1), "twice");
    refused(gbnf("\nroot ::= \"a\" root"), Unsatisfiable, (2, 1), "never ends");
    refused(gbnf("root ::= \"a\" <|tool|>"), Invalid, (1, 14), "no token <|tool|>");
    refused(gbnf("root ::= <[257]>"), Invalid, (1, 10), "past the vocabulary");
    refused(lark("start: a"), Invalid, (1, 8), "`a` is not defined");
    refused(lark("start: A\nA: \"a\" A"), Invalid, (2, 8), "contains itself");
    refused(lark("start: /a(b/i"), Invalid, (1, 10), "unclosed group");
    refused(lark("start[temperature=1]: /.*/"), Unsupported, (1, 7), "temperature");
    refused(lark("start: %json {\n  \"type\": 1,\n}"), Invalid, (2, 12), "trailing comma");
    refused(lark("start: %json {\"type\": 1}"), Invalid, (1, 8), "at /type");
    refused(lark("start: \"a\" %json false\n"), Unsatisfiable, (1, 12), "in this schema");
}

const END: TokenId = 256;
const CALL: TokenId = 257;
const STOP: TokenId = 258;
const THOUGHT: TokenId = 259;
const WORD: TokenId = 260;

fn with_markers(grammar: Result<Grammar>) -> Matcher {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>", "<|call|>", "<|stop|>"].map(|name| Token::Control(name.into()));
    let texts = ["</think>", "ab"].map(|text| Token::Text(text.into()));
    let tokens = bytes.chain(controls).chain(texts).chain([Token::Unused]);
    grammar.unwrap().compile(&Vocabulary::new(tokens, &[END, STOP]).unwrap()).unwrap().matcher()
}

/// The allowed tokens after `tokens`, on which the mask and the steps must agree.
fn after(matcher: &mut Matcher, tokens: &[TokenId]) -> Vec<TokenId> {
    matcher.reset();
    tokens.iter().for_each(|&token| assert!(matcher.accept_token(token).unwrap(), "{token}"));
    let allowed: Vec<_> = matcher.mask().unwrap().allowed().collect();
    let taken = (0..262).filter(|&token| matcher.fork().accept_token(token).unwrap());
    assert_eq!(taken.collect::<Vec<_>>(), allowed);
    allowed
}

#[test]
fn named_tokens() {
    let matcher = &mut with_markers(lark("start: \"a\" <|call|> \"b\" <|stop|>"));
    assert_eq!(after(matcher, &[97]), [CALL]);
    assert_eq!(after(matcher, &[97, CALL, 98]), [STOP]);
    assert!(matcher.accept_token(STOP).unwrap() && matcher.is_finished());

    let matcher = &mut with_markers(gbnf("root ::= !<[0-254,259]>{0,2} </think> | \"abc\""));
    assert_eq!(after(matcher, &[]), [97, 255, CALL, THOUGHT, WORD]);
    assert_eq!(after(matcher, &[WORD]), [99, 255, CALL, THOUGHT, WORD]);
    assert_eq!(after(matcher, &[WORD, CALL]), [THOUGHT]);

    // Free text does not swallow a marker that the tokenizer keeps as text.
    let matcher = &mut with_markers(lark("start: /.*/ </think> \"!\""));
    assert_eq!(after(matcher, &[WORD, THOUGHT]), [33]);
}

#[test]
fn a_cap_counts_tokens_and_lets_a_character_finish() {
    let matcher = &mut with_markers(lark("start: text \"!\"\ntext[max_tokens=2]: /[abé]*/"));
    assert_eq!(after(matcher, &[WORD]), [33, 97, 98, 0xC3, WORD]);
    assert_eq!(after(matcher, &[WORD, WORD]), [33]);
    assert_eq!(after(matcher, &[WORD, 0xC3]), [0xA9]);
    assert_eq!(after(matcher, &[WORD, 0xC3, 0xA9]), [33]);
}

const EMBEDDING: [&str; 4] = [
    r#"start: ("(" %json {"properties": {"a": {"maxLength": 2}}, "type": "object"} ");\n")+"#,
    r#"start: (%json {"type": "string", "maxLength": 3} /[,:a-z]/)+"#,
    r#"start: "=" (%json {"type": "integer"} | %json {"items": {"type": "array"}}) /[^"]/ start?"#,
    r#"start: (%json {"enum": [1, 12, true, "x", [[]]]} | " ")+"#,
];

#[test]
fn tokens_cross_into_and_out_of_schemas() {
    let words = r#"({ ({" {} }) "}) "}}); ]}); }); ", "a": "x"x ="," 12 121 1, e1 ]], ]]= []]1 "" =[ =1; "]]x"#;
    let mut words: Vec<_> = words.split(' ').map(str::as_bytes).collect();
    words.extend([&b"\"});\n({\""[..], b"({});\n(", b" true ", b"\xA9\"})"]);
    for text in EMBEDDING {
        let grammar = lark(text).unwrap();
        let walks = random_walks(&grammar, &bytes_and(&words), 0..40, 40);
        assert!(walks.iter().any(|walk| walk.finished), "{text}");
        random_walks(&grammar, &real("mistral"), 0..1, 20);
    }
    check(
        lark(EMBEDDING[0]),
        &["({\"a\": \"xy\"});\n({});\n"],
        &["({\"a\": \"xyz\"});\n", "({} );\n"],
    );
}

#[test]
fn large_counts_are_exact() {
    let copies = |count| "(())".repeat(count);
    let grammar = gbnf("root ::= x{700,1001}\nx ::= \"(\" x? \")\"");
    check(grammar, &[&copies(700), &copies(855), &copies(1001)], &[&copies(699), &copies(1002)]);
    check(gbnf("root ::= ((\"ab\"{1000}){1000}){0,9223372036854775807}"), &[""], &["abab"]);
}

#[test]
fn long_texts_need_no_more_readings_than_short_ones() {
    let mut limits = maskwright::Limits::default();
    limits.parser_items = 20;
    let options = maskwright::GrammarOptions::new().limits(limits);
    let item = "\nitem ::= \"x\" | \"(\" root \")\"";
    for list in [
        "root ::= item (\"+\" root)?",
        "root ::= item rest\nrest ::= | \"+\" root",
        "root ::= (root \"+\")? item",
        "root ::= sum | item\nsum ::= root \"+\" root",
        "root ::= (gap item gap \"+\"?)*\ngap ::= \" \"*",
    ] {
        let grammar = Grammar::from_gbnf_with(&[list, item].concat(), &options);
        check(grammar, &[&["x+(x+x)+".repeat(500), "x".into()].concat()], &["x++"]);
    }
}

#[test]
fn hostile_grammars_work_or_pass_a_limit() {
    let limit = |error: Error| error.limit();
    let ambiguous = gbnf("root ::= \"a\" | \"a\" root root \"a\"? \"b\"?").unwrap();
    assert_eq!(judge(&ambiguous, &"a".repeat(5000)).map_err(limit), Err(Some("parser_items")));
    let brackets = ["(".repeat(100_000), ")".repeat(100_000)];
    assert_eq!(
        gbnf(&format!("root ::= {}", brackets.concat())).map_err(limit).unwrap_err(),
        Some("nesting")
    );
    assert_eq!(
        lark(&format!("start: {}", brackets.concat())).map_err(limit).unwrap_err(),
        Some("nesting")
    );
    check(gbnf("root ::= \"(\" root? \")\""), &[&brackets.concat()], &[]);
    let endless = lark("start: t{\"a\"}\nt{x}: x | t{x x}");
    assert_eq!(endless.map_err(limit).unwrap_err(), Some("compile_work"));

    let rules = |count, rule: fn(usize) -> String| String::from_iter((0..count).map(rule));
    let doubling = rules(40, |at| format!("r{at} ::= r{0} r{0}\n", at + 1));
    check(gbnf(&format!("root ::= r0\n{doubling}r40 ::= \"a\"?")), &["aaa"], &["b"]);
    let chain = rules(20_000, |at| format!("r{at} ::= \"a\" r{} | \"b\"\n", at + 1));
    check(gbnf(&format!("root ::= r0\n{chain}r20000 ::= root")), &["aaab"], &["ba"]);
}

#[test]
fn xgrammars_macros_for_text() {
    let root = |body: &str| gbnf(&format!("root ::= {body}\nx.1 ::= \"x\"+"));
    check(root(r#""=" Regex("^\\d\\w.$")+"#), &["=1a\n2_é"], &["=1éa", "="]);
    check(root(r#"Regex("a.", flags="i")"#), &["Ab"], &["a\n"]);
    check(root(r#"Regex( "a.", flags = "su" )"#), &["a\n"], &["Ab"]);
    check(root(r#"Regex("(?i)[ké]+")"#), &["kKé"], &["É", "\u{212A}"]);
    check(root(r#"Regex(".*", json_string=true)"#), &["", "é'"], &["\"", "\\", "\n"]);
    check(root(r#"Substring("ab", "", "c", "ab")"#), &["", "abc", "cab"], &["b", "abab"]);
    check(root(r#"Substring("a", "é", "c")"#), &["", "éc"], &["ac"]);
    check(
        root(r#"TagDispatch(("<a>", x.1), ("aa", x.1), excludes=("no",)) "no""#),
        &["no", "1<a>xx<a no", "aax<a>xno"],
        &["<a>yno", "nono", "aaaxno"],
    );
    let once = r#"TagDispatch(("<a>", x.1), loop_after_dispatch=false, excludes=())"#;
    check(root(once), &["y", "y<a>x"], &["<a>xy"]);
    check(gbnf("root ::= a.a\na ::= [x]"), &["x-x"], &["xx"]);
}

#[test]
fn gbnf_embeds_a_schema_unless_a_rule_has_the_macros_name() {
    let unique = r#"root ::= "=" Json("{\"type\": \"array\", \"uniqueItems\": true}") ";""#;
    check(gbnf(unique), &["=[1, 2];"], &["=[1, 1];", "=1;"]);
    check(gbnf("root ::= Json(\"{}\")\nJson ::= \"a\""), &["a{}"], &["1"]);
    let bad = r#"root ::= "=" Json("{\"items\": {\"type\": 1}}")"#;
    refused(gbnf(bad), ErrorKind::Invalid, (1, 14), "at /items/type");
    refused(gbnf("root ::= Json()"), ErrorKind::Invalid, (1, 10), "one schema");
}

#[test]
fn xgrammars_macros_for_tokens() {
    let root = |body: &str| gbnf(&format!("root ::= {body}\nx ::= \"x\""));
    check(root("Token(97, 98) ExcludeToken(97)"), &["ab", "bc"], &["aa", "cb"]);
    check(root("TokenTagDispatch((97, x), excludes=(98,))"), &["", "1ax2ax"], &["ay", "b"]);
    check(root("TokenTagDispatch((97, x), loop_after_dispatch=false)"), &["1ax"], &["ax1"]);
}

#[test]
fn xgrammars_attributes() {
    let lazy = "root ::= a[b]\na[capture=\"n\", lazy] ::= tail \".\"\ntail ::= \"\" | [^] tail";
    check(gbnf(lazy), &["xy.b"], &["x.y.b"]);
    check(gbnf("root[lazy] ::= Regex(\"a*b+\")"), &["aab"], &["abb"]);
    check(gbnf("root ::= a \".\" a\na[max_chars=2] ::= [^.]*"), &["éé.a"], &["abc."]);
    check(gbnf("root[max_tokens=2, capture] ::= [^]*"), &["ab"], &["abc"]);
    let nested = "root[max_chars=4] ::= (a \",\")*\na[lazy] ::= [a-z]+";
    check(gbnf(nested), &["a,b,"], &["ab,", "a,b,c,"]);
    let hidden = "root[capture_hidden_stop_bytes=1, stop_capture=\"s\"] ::= \"a\"";
    check(gbnf(hidden), &["a"], &[""]);
}

#[test]
fn xgrammars_additions_name_their_faults() {
    use ErrorKind::{Invalid, Unsupported};
    for (text, kind, column, words) in [
        (r#"root ::= Regex("a", flag="i")"#, Invalid, 10, "`flag` is unknown"),
        (r#"root ::= Regex("a", flags="x")"#, Invalid, 10, "`x` is not one of the flags"),
        (r#"root ::= Regex("a)|(b")"#, Invalid, 10, "in `Regex`"),
        (r#"root ::= Regex("a" "b")"#, Invalid, 20, "expected `)`"),
        (r#"root ::= TagDispatch(("", root))"#, Invalid, 10, "cannot be empty"),
        (r#"root ::= TagDispatch(("a", b))"#, Invalid, 28, "not defined"),
        ("root ::= Token()", Invalid, 10, "a token id"),
        ("root ::= Token(9999)", Invalid, 10, "past the vocabulary"),
        ("root[lasy] ::= [a]", Invalid, 6, "not an attribute"),
        ("root[lazy, lazy] ::= [a]", Invalid, 12, "twice"),
        ("root[temperature=0.7] ::= [a]", Unsupported, 6, "sampler"),
        ("root[max_chars=9] ::= [(] root? [)]", Unsupported, 1, "itself"),
        ("root[lazy] ::= Token(1)", Unsupported, 1, "regular"),
    ] {
        refused(gbnf(text), kind, (1, column), words);
    }
}
