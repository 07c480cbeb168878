//! The XML-like and Gemma spellings of arguments.

use maskwright::{ErrorKind, Grammar};
use serde_json::{Value, json};

use crate::{check, check_with, styled, vocabulary};

/// One value in each style, and the control tokens of its model.
pub const SAMPLES: [(&str, &[&str], &str); 9] = [
    (
        "qwen_xml",
        &[],
        "<parameter=s>\na \"é\" <b>\n</parameter>\n<parameter=n>\n7\n</parameter>\n<parameter=l>\n[\"x\", \"y\"]\n</parameter>\n",
    ),
    (
        "minimax_xml",
        &[],
        r#"<parameter name="s">a "é" <b></parameter><parameter name="n">7</parameter><parameter name="l">["x","y"]</parameter>"#,
    ),
    (
        "glm_xml",
        &["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"],
        "<arg_key>s</arg_key>\n<arg_value>a \"é\" <b></arg_value><arg_key>n</arg_key><arg_value>7</arg_value><arg_key>l</arg_key><arg_value>[\"x\",\"y\"]</arg_value>",
    ),
    (
        "deepseek_xml",
        &["｜DSML｜"],
        r#"<｜DSML｜parameter name="s" string="true">a "é" <b></｜DSML｜parameter><｜DSML｜parameter name="n" string="false">7</｜DSML｜parameter><｜DSML｜parameter name="l" string="false">["x","y"]</｜DSML｜parameter>"#,
    ),
    (
        "deepseek_v4_1_xml",
        &["｜DSML｜"],
        r#"<｜DSML｜ parameter name="s" string="true">a "é" <b></｜DSML｜ parameter><｜DSML｜ parameter name="n" string="false">7</｜DSML｜ parameter><｜DSML｜ parameter name="l" string="false">["x","y"]</｜DSML｜ parameter>"#,
    ),
    (
        "cohere_xml",
        &[],
        r#"<cofl:value name="s" type="raw">a "é" <b></cofl:value><cofl:value name="n" type="json">7</cofl:value><cofl:value name="l" type="list"><cofl:value type="raw">x</cofl:value><cofl:value type="raw">y</cofl:value></cofl:value>"#,
    ),
    (
        "kimi_k3_xml",
        &["<|open|>", "<|sep|>", "<|close|>"],
        r#"<|open|>argument key="s" type="string"<|sep|>a "é" <b><|close|>argument<|sep|><|open|>argument key="n" type="number"<|sep|>7<|close|>argument<|sep|><|open|>argument key="l" type="array"<|sep|>["x","y"]<|close|>argument<|sep|>"#,
    ),
    (
        "minimax_m3_xml",
        &["]<]minimax[>["],
        r#"]<]minimax[>[<s>a "é" <b>]<]minimax[>[</s>]<]minimax[>[<n>7]<]minimax[>[</n>]<]minimax[>[<l>]<]minimax[>[<item>x]<]minimax[>[</item>]<]minimax[>[<item>y]<]minimax[>[</item>]<]minimax[>[</l>"#,
    ),
    ("gemma", &["<|\"|>"], r#"{s:<|"|>a "é" <b><|"|>, n:7,l:[<|"|>x<|"|>,<|"|>y<|"|>]}"#),
];

#[test]
fn each_style_spells_the_same_value() {
    let value = json!({"s": "a \"é\" <b>", "n": 7, "l": ["x", "y"]});
    for (style, controls, text) in SAMPLES {
        for known in [vocabulary(&[], &[]), vocabulary(controls, &[])] {
            check_with(
                &styled(style, json!({"const": value})),
                &known,
                &[text],
                &[&text.replace('7', "8")],
            );
            check_with(&styled(style, json!(true)), &known, &[text], &[&text[..text.len() - 2]]);
        }
    }
}

#[test]
fn every_keyword_holds_in_each_style() {
    let with = |key: &str, schema: Value| json!({"properties": {key: schema}});
    let list = json!({"type": "array", "items": {"type": "string"}, "uniqueItems": true});
    for (style, _, text) in SAMPLES {
        let repeated = text.replace(">y", ">x").replace("\"y", "\"x");
        check(&styled(style, with("l", list.clone())), &[text], &[&repeated]);
        check(
            &styled(style, with("s", json!({"type": "string", "maxLength": 9, "minLength": 9}))),
            &[text],
            &[],
        );
        for schema in [
            with("s", json!({"type": "string", "maxLength": 8})),
            with("s", json!({"type": "string", "pattern": "^b"})),
            with("n", json!({"type": "integer", "multipleOf": 2})),
            json!({"maxProperties": 2}),
            json!({"dependentRequired": {"n": ["m"]}}),
        ] {
            check(&styled(style, schema), &[], &[text]);
        }
    }
}

#[test]
fn an_untyped_value_is_read_as_whatever_fits() {
    let one = |schema: Value, accept: &[&str], reject: &[&str]| {
        let wrap = |values: &[&str]| {
            values.iter().map(|value| format!("<parameter=v>{value}</parameter>")).collect()
        };
        let [accept, reject]: [Vec<String>; 2] = [wrap(accept), wrap(reject)];
        let [accept, reject] =
            [&accept, &reject].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
        check(&styled("qwen_xml", json!({"properties": {"v": schema}})), &accept, &reject);
    };
    one(
        json!({"enum": ["nul", "none", null, 12, "1x"]}),
        &["nul", "\nnone\n", " null ", "12", "1x"],
        &["nu", "1", "\"none\"", " none"],
    );
    one(
        json!({"type": ["string", "array"], "maxLength": 3}),
        &["[1", "[1, 2]", ""],
        &["[1, 2", "abcd"],
    );
    one(
        json!({"type": "string", "minLength": 1}),
        &["\n\n\n", "<", "</parameter"],
        &["\n", "\n\n", "a</parameter>b"],
    );
    one(json!({"type": "array"}), &["[\"</p>\"]"], &["[\"</parameter>\"]"]);
}

#[test]
fn keys_are_never_repeated_and_declared_ones_may_hold_anything() {
    let grammar = styled(
        "gemma",
        json!({"properties": {"dc:title": {"type": "integer"}, "a b": {"type": "null"}}}),
    );
    check(
        &grammar,
        &["{dc:title:1, a b :null, c:2}", "{}"],
        &["{c:1,c:2}", "{c d:1}", "{:1}", "{\"c\":1}", "{c:\"x\"}"],
    );
    let nested = "]<]minimax[>[<a>]<]minimax[>[<b>x]<]minimax[>[</b>]<]minimax[>[</a>";
    check(
        &styled("minimax_m3_xml", json!({})),
        &["", nested],
        &[&nested.replace("/b", "/a"), &nested.repeat(2)],
    );
}

/// Walks at random over single bytes, and fails where no token is left.
fn assert_no_dead_end(grammar: &Grammar) {
    let compiled = grammar.compile(&vocabulary(&[], &[])).unwrap();
    for mut seed in 0..20u64 {
        let (mut matcher, mut text) = (compiled.matcher(), String::new());
        for _ in 0..200 {
            let mask = matcher.mask().unwrap_or_else(|error| panic!("{text:?}: {error}"));
            let is_new_space = |id: &u32| *id > 32 || !text.ends_with(char::is_whitespace);
            let mut allowed: Vec<_> = (0..256).filter(|&id| mask.allows(id)).collect();
            if allowed.iter().any(is_new_space) {
                allowed.retain(is_new_space);
            }
            if allowed.is_empty() {
                assert!(mask.allows(crate::EOS), "{text:?}");
                break;
            }
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let token = allowed[(seed >> 33) as usize % allowed.len()];
            assert!(matcher.accept_token(token).unwrap());
            text.push(char::from(token as u8));
        }
    }
}

#[test]
fn a_key_that_a_style_cannot_spell_is_never_begun() {
    let nothing = json!({"type": "null"});
    let keys = json!({"pattern": "^(a>b|c|d<|e\n|)$"});
    let named = json!({"type": "object", "propertyNames": keys, "additionalProperties": nothing});
    let matched = json!({
        "type": "object",
        "patternProperties": {"^x[<y]z?$": named, "^w\"$": nothing},
        "additionalProperties": false,
        "minProperties": 2,
    });
    let mut dependent = named.clone();
    dependent["not"] = json!({"additionalProperties": false});
    for (style, ..) in SAMPLES {
        for schema in [&named, &matched, &dependent] {
            assert_no_dead_end(&styled(style, schema.clone()));
        }
        let schema = json!({"type": "object", "propertyNames": keys, "minProperties": 2});
        let format = json!({"type": "json_schema", "style": style, "json_schema": schema});
        let tag = json!({"type": "structural_tag", "format": format}).to_string();
        let error = Grammar::from_structural_tag(&tag).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{style}");
    }
}

#[test]
fn named_keys_and_those_in_nested_json_may_hold_anything() {
    let names = json!({"anyOf": [{"const": "k<"}, {"pattern": "^[a<]+$"}]});
    let schema = json!({
        "type": "object",
        "propertyNames": names,
        "properties": {"<a": {"type": "null"}},
        "additionalProperties": {"$ref": "#"},
    });
    check(
        &styled("qwen_xml", schema.clone()),
        &[
            r#"<parameter=a>{"a<":{}}</parameter>"#,
            "<parameter=k<>{}</parameter><parameter=<a>null</parameter>",
        ],
        &["<parameter=a<>{}</parameter>"],
    );
    check(&styled("gemma", schema), &["{a:{k<:{},<a:null,aa:{}}}"], &["{a:{a<:{}}}"]);
}

#[test]
fn minimax_m3_takes_no_whitespace_around_a_number() {
    let grammar = styled("minimax_m3_xml", json!({"additionalProperties": {"type": "integer"}}));
    let text = |value: &str| format!("]<]minimax[>[<a>{value}]<]minimax[>[</a>");
    check(&grammar, &[&text("1")], &[&text(" 1"), &text("1\n")]);
}

#[test]
fn a_string_that_holds_the_stop_is_never_begun() {
    let grammar = styled(
        "qwen_xml",
        json!({"properties": {"v": {"const": "</parameter>"}}, "additionalProperties": false}),
    );
    let mask = grammar.compile(&vocabulary(&[], &[])).unwrap().matcher().mask().unwrap();
    assert!(!mask.allows(b'<'.into()));
}

#[test]
fn a_budget_finishes_odd_keys_and_constants_in_each_style() {
    let vocabulary = vocabulary(&[], &[]);
    for (style, ..) in SAMPLES {
        for odd in
            ["", "é", "é\"", "a b", "a:", "<", ">", "a\n", "\u{1}", "/", "\\", "😀", "a}", "7"]
        {
            let strings = json!({"anyOf": [{"const": odd}, {"type": "string", "minLength": 9}]});
            for value in [strings, json!({"type": "object", "required": [odd]})] {
                let schema =
                    json!({"type": "object", "required": ["b", odd], "properties": {"b": value}});
                let matcher = styled(style, schema).compile(&vocabulary).unwrap().matcher();
                let needed = matcher.max_tokens(0).unwrap_err().needed_tokens();
                assert!(needed.is_some_and(|tokens| tokens < 300), "{style}, {odd:?}: {needed:?}");
            }
        }
    }
}

#[test]
fn a_root_without_objects_has_no_element() {
    for (style, ..) in SAMPLES.into_iter().filter(|sample| sample.0 != "gemma") {
        let root = |schema| styled(style, schema);
        check(&root(json!({"type": "string"})), &["", "a \"é\"\n"], &[]);
        check(
            &root(json!({"type": "string", "pattern": "^a+$", "maxLength": 2})),
            &["aa"],
            &["aaa", "\"a\""],
        );
        check(&root(json!({"type": "string", "not": {"const": "a"}})), &["", "ab"], &["a"]);
        check(
            &root(json!({"enum": ["a\"b", 7, null]})),
            &["a\"b", "7", "null"],
            &["\"a\\\"b\"", "a"],
        );
        check(&root(json!({"type": "integer", "maximum": 9})), &["9"], &["10"]);
    }
    check(&styled("qwen_xml", json!({"type": "string"})), &[], &["a</parameter>"]);
    check(&styled("qwen_xml", json!({"type": "array"})), &["[\"a\"]"], &["a"]);
    let array =
        json!({"type": "json_schema", "style": "cohere_xml", "json_schema": {"type": "array"}});
    let error = Grammar::from_structural_tag(&array.to_string()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}

#[test]
fn a_key_in_an_attribute_has_entities() {
    let words =
        vocabulary(&[], &["R&", "&amp;", "&amp;D", "&quot", ";\"", "\" type", "R&D", "&lt;"]);
    for (style, begin, end, less) in [
        (
            "kimi_k3_xml",
            "<|open|>argument key=\"",
            "\" type=\"number\"<|sep|>1<|close|>argument<|sep|>",
            "<",
        ),
        ("cohere_xml", "<cofl:value name=\"", "\" type=\"json\">1</cofl:value>", "&lt;"),
    ] {
        let schema = json!({"properties": {"R&D": {}, "R\"": {}, "R": {}, "<": {}, "&amp;": {}}});
        let grammar = styled(style, schema);
        for key in ["R&amp;D", "R&quot;", "R", less, "&amp;amp;", "other"] {
            check_with(&grammar, &words, &[&format!("{begin}{key}{end}")], &[]);
        }
        for key in ["R&D", "R\"", "R&amp;", "R&lt;", "a&b"] {
            check_with(&grammar, &words, &[], &[&format!("{begin}{key}{end}")]);
        }
        // The tightest budget is met, though the key is longer than in JSON.
        let key = "&\"".repeat(40);
        let schema = json!({"properties": {&key: {"const": 1}}, "required": [key]});
        let compiled = styled(style, schema).compile(&vocabulary(&[], &[])).unwrap();
        let length = begin.len() + 40 * "&amp;&quot;".len() + end.len();
        assert!(compiled.matcher().max_tokens(length + 1).is_ok());
        assert!(compiled.matcher().max_tokens(length - 1).is_err());
    }
}

#[test]
fn qwen_takes_pythons_booleans_where_its_template_writes_them() {
    let one = |style, schema: Value, text: &str, fits: bool| {
        let key = if style == "qwen_xml" { "=v" } else { " name=\"v\"" };
        let text = [format!("<parameter{key}>\n{text}\n</parameter>")];
        let texts = [text[0].as_str()];
        let (accept, reject) = texts.split_at(usize::from(fits));
        let words = vocabulary(&[], &["True", ">\nFalse", "\nT"]);
        check_with(&styled(style, json!({"properties": {"v": schema}})), &words, accept, reject);
    };
    for text in ["True", "False", "true"] {
        one("qwen_xml", json!({"type": "boolean"}), text, true);
        one("qwen_xml", json!({"enum": [true, false, "Tr"]}), text, true);
        one("qwen_xml", json!({"type": "integer"}), text, false);
    }
    one("qwen_xml", json!({"const": false}), "True", false);
    one("qwen_xml", json!({"type": "array"}), "[True]", false);
    one("qwen_xml", json!({"type": "null"}), "None", false);
    one("minimax_xml", json!({"type": "boolean"}), "True", false);
}
