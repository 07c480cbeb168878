use super::*;
use crate::error::ErrorKind;
use crate::limits::Limits;

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn untidy_text_reads_like_clean_text() {
    let schema = "\u{feff}\r\n{\r\n\t\"\\u0065num\" :\t[\"é\", \"\\u00e8\\n\", \"\"]\r\n}\r\n\r\n";
    check(schema, &[r#""é""#, r#""è\n""#, r#""""#], &[r#""e""#]);
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    let error = refusal("\u{feff}{\r\n  \"é\": 1,}");
    assert_eq!(error.place(), Some(&Place::Text { line: 2, column: 9 }));
    assert!(error.cause().contains("trailing comma"));
    for text in ["", "{} {}", "{\"a\": NaN}", "{'a': 1}", "[1"] {
        assert!(matches!(refusal(text).place(), Some(Place::Text { .. })), "{text}");
    }
}

#[test]
fn a_repeated_key_has_its_last_value() {
    for others in [0, 100] {
        let others: String = (0..others).map(|n| format!(r#""k{n}": true,"#)).collect();
        let schema =
            format!(r#"{{"properties": {{"a": false, {others} "\u0061": {{"const": 1}}}}}}"#);
        check(&schema, &[r#"{"a": 1}"#], &[r#"{"a": 2}"#]);
        assert_eq!(warned_places(&schema), ["/properties/a"]);
    }
}

#[test]
fn deep_text_is_read_up_to_the_limit() {
    on_a_small_stack(|| {
        let nested = |depth| r#"{"not":"#.repeat(depth) + "true" + &"}".repeat(depth);
        check(&nested(500), &["1"], &[]);
        assert_eq!(refusal(&nested(100_000)).limit(), Some("nesting"));
        let constant = "[".repeat(499) + &"]".repeat(499);
        check(&format!(r#"{{"const": {constant}}}"#), &[], &["[]"]);
    });
}

#[test]
fn long_chains_of_references_are_read_up_to_the_limit() {
    on_a_small_stack(|| {
        let chain = |links: usize| {
            let link = |n| format!(r##""{n}": {{"$ref": "#/{}"}},"##, n + 1);
            let all: String = (0..links).map(link).collect();
            format!(r##"{{{all} "{links}": {{"const": 1}}, "$ref": "#/0"}}"##)
        };
        check(&chain(10_000), &["1"], &["2"]);
        assert_eq!(refusal(&chain(30_000)).limit(), Some("nesting"));
    });
}

#[test]
fn size_and_work_are_limited() {
    let schema = format!(r#"{{"enum": {:?}}}"#, (0..1000).collect::<Vec<_>>());
    for (limits, name) in [
        (Limits { grammar_bytes: 1000, ..Limits::default() }, "grammar_bytes"),
        (Limits { compile_work: 1000, ..Limits::default() }, "compile_work"),
    ] {
        let error = read(&schema, &GrammarOptions::new().limits(limits)).err().unwrap();
        assert_eq!((error.kind(), error.limit()), (ErrorKind::Limit, Some(name)));
    }
}
