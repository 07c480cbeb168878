//! Each text is refused at the first byte after which it could not be completed.

use serde_json::{Map, Value, json};

use crate::{any_order, check, check_with};

#[test]
fn keys_keep_their_declared_order_through_references() {
    let schema = r##"{"allOf": [{"$ref": "#/$defs/base"}], "properties": {"z": {}}, "required": ["z", "m"],
        "$defs": {"base": {"properties": {"m": {}, "a": {}}}}}"##;
    check(
        schema,
        &[
            r#"{"m":1,"a":2,"z":3,"other":4}"#,
            r#"{"m":1,"z":3}"#,
            r#"{"|z":3}"#,
            r#"{"m":1,"z":3,"a|":2}"#,
        ],
    );
    check_with(schema, &any_order(), &[r#"{"other":4,"z":3,"a":2,"m":1}"#, r#"{"z":3|}"#]);
}

#[test]
fn each_branch_of_a_union_keeps_its_own_order() {
    let branch = |first: &str, second: &str, tag: u8| json!({"properties": {first: {"const": tag}, second: {"const": tag}}, "required": [first, second]});
    let schema = json!({"oneOf": [branch("a", "b", 1), branch("b", "a", 2)]}).to_string();
    check(&schema, &[r#"{"a":1,"b":1}"#, r#"{"b":2,"a":2}"#, r#"{"b":|1,"a":1}"#]);
    let beside = r#"{"anyOf": [{"properties": {"extra": {}, "answer": {"const": 1}}}, {"required": ["z"]}],
        "properties": {"reason": {}, "answer": {}}}"#;
    check(beside, &[r#"{"reason":0,"answer":1,"extra":0}"#, r#"{"answer":1,"reason|":0}"#]);
}

#[test]
fn no_key_comes_twice_however_it_is_spelled() {
    check(
        "{}",
        &[r#"{"a":1,"ab":2}"#, r#"{"a":1,"a|":2}"#, r#"{"a":1,"\u0061|":2}"#, r#"{"a":{"a":1}}"#],
    );
    check(r#"{"properties": {"a": {"type": "null"}}}"#, &[r#"{"\u0061|":1}"#, r#"{"\u0061b":1}"#]);
}

#[test]
fn keys_can_run_out() {
    let schema = r#"{"propertyNames": {"pattern": "^[ab][01]$"}}"#;
    check(
        schema,
        &[
            r#"{"a0":1,"a1":1,"|a0":1}"#,
            r#"{"a0":1,"a1":1,"b0":1,"b1":1|,"#,
            r#"{"a0":1,"a\u003|0":1}"#,
        ],
    );
}

#[test]
fn property_counts_look_ahead() {
    let closed = |more: &str| {
        format!(
            r#"{{"properties": {{"a": {{}}, "b": {{}}, "c": {{}}}}, "additionalProperties": false, {more}}}"#
        )
    };
    check(&closed(r#""minProperties": 2"#), &[r#"{"b":1,"c":1}"#, r#"{"|c":1}"#, r#"{"a":1|}"#]);
    check(
        &closed(r#""maxProperties": 2, "required": ["c"]"#),
        &[r#"{"a":1,"c":1}"#, r#"{"a":1,"|b":1}"#],
    );
}

#[test]
fn any_order_is_exact_for_hundreds_of_keys() {
    let names: Vec<String> = (0..300).map(|index| format!("k{index:03}")).collect();
    let properties: Map<String, Value> =
        names.iter().map(|name| (name.clone(), json!({}))).collect();
    let schema =
        json!({"properties": properties, "required": names, "additionalProperties": false});
    let members: Vec<String> = names.iter().rev().map(|name| format!("\"{name}\":0")).collect();
    let (all, most) = (members.join(","), members[1..].join(","));
    let texts = [
        format!("{{{all}}}"),
        format!("{{{all}|,"),
        format!("{{{most}|}}"),
        format!("{{{most},\"k29|8"),
    ];
    check_with(&schema.to_string(), &any_order(), &texts.each_ref().map(String::as_str));
}

#[test]
fn one_of_means_exactly_one() {
    check(
        r#"{"oneOf": [{"type": "string", "pattern": "a"}, {"type": "string", "pattern": "b"}]}"#,
        &[r#""aa""#, r#""a|b""#, r#""c|""#],
    );
    let schema = r#"{"type": "object", "oneOf": [{"properties": {"a": {}}, "additionalProperties": false}, {"required": ["a"]}]}"#;
    check(schema, &["{}", r#"{"a":1,"b":2}"#, r#"{"a":1|}"#]);
}

#[test]
fn negation_reads_the_meaning_and_not_our_narrowing() {
    check(r#"{"type": "number", "not": {"type": "integer"}}"#, &["1.5", "1.0|"]);
    check(r#"{"type": "integer", "not": {"format": "int8", "maximum": 200}}"#, &["201", "150|"]);
    let closed = any_order().closed_objects(true);
    check_with(
        r#"{"type": "object", "not": {"properties": {"a": {"type": "null"}}}}"#,
        &closed,
        &[r#"{"b":1,"a":1}"#, r#"{"b":1|}"#],
    );
}

#[test]
fn twenty_conditions_do_not_multiply() {
    let conditions: Vec<Value> = (0..20)
        .map(|index| {
            let (flag, detail) = (format!("flag{index}"), format!("detail{index}"));
            json!({"if": {"properties": {&flag: {"const": true}}, "required": [&flag]},
                   "then": {"properties": {&detail: {"type": "string"}}, "required": [&detail]}})
        })
        .collect();
    let schema = json!({"type": "object", "allOf": conditions}).to_string();
    let details: String = (0..20).map(|index| format!("\"detail{index}\":\"\",")).collect();
    let flags: Vec<String> = (0..20).map(|index| format!("\"flag{index}\":true")).collect();
    let all = format!("{{{details}{}}}", flags.join(","));
    let texts = [
        &all,
        r#"{"flag19":true|}"#,
        r#"{"detail7":1,"flag7":|true}"#,
        r#"{"detail7":1,"flag7":false}"#,
    ];
    check(&schema, &texts);
    check_with(&schema, &any_order(), &texts);
}

#[test]
fn unique_items_are_compared_by_value() {
    let schema = r#"{"uniqueItems": true}"#;
    check(
        schema,
        &[
            r#"["a","b",1,[1],{"a":1}]"#,
            r#"["a","\u0061|"]"#,
            "[1,1.0|]",
            "[1,10e-1|]",
            "[[1],[1|]]",
            "[null,|null]",
        ],
    );
    check(schema, &[r#"[{"a":1,"b":2},{"b":2,"a":1|}]"#, r#"[{"a":1,"b":2},{"b":2,"a":12}]"#]);
}

#[test]
fn unique_items_can_run_out() {
    let set = |items: &str| format!(r#"{{"uniqueItems": true, "items": {items}}}"#);
    check(
        &set(r#"{"enum": ["red", "rose", 1]}"#),
        &[r#"["red","r|ed"]"#, r#"["red","rose",|"r"#, r#"["red",1,"rose"|,"#],
    );
    check(&set(r#"{"type": "integer", "minimum": 9, "maximum": 10}"#), &["[10,|1", "[10,9|,"]);
    let integers = set(r#"{"type": "integer", "minimum": -1, "maximum": 11}"#);
    check(&integers, &["[1,1|]", "[1,10,11,|1", "[10,11,1]", "[10,1,1|0", "[-1,|-", "[0,|0"]);
    check(
        &set(r#"{"type": ["integer", "null"]}"#),
        &["[1,null,2,1|]", "[1,null,2,2|]", "[1,null,12]"],
    );
    let flag = r#"{"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"], "additionalProperties": false}"#;
    check(&set(flag), &[r#"[{"on":true},{"on":|true}]"#, r#"[{"on":true},{"on":false}|,"#]);
    let tuple =
        r#"{"uniqueItems": true, "minItems": 2, "prefixItems": [{"enum": [1, 2]}, {"const": 1}]}"#;
    check(tuple, &["[2,1]", "[|1"]);
}

#[test]
fn contains_keeps_room_for_what_must_be_found() {
    let schema =
        r#"{"contains": {"type": "null"}, "minContains": 2, "maxContains": 2, "maxItems": 4}"#;
    check(schema, &["[1,null,2,null]", "[1,2,|3", "[null,null,|null]", "[null|]"]);
    check(
        r#"{"type": "array", "not": {"uniqueItems": true}, "maxItems": 2}"#,
        &[r#"["a","a"]"#, r#"["a","|b"]"#],
    );
}

#[test]
fn a_long_set_with_contains_stays_exact() {
    let schema = r#"{"items": {"type": "string"}, "uniqueItems": true, "contains": {"const": "a"}, "minItems": 30, "maxItems": 31}"#;
    let others: String = (0..15).map(|index| format!("\"k{index}\",")).collect();
    let more = others.replace('k', "m");
    let full = more.trim_end_matches(',');
    let texts = [
        format!("[{others}\"a\",{full}|,"),
        format!("[{others}{more}\"a\"]"),
        format!("[{others}\"a\",\"k3|\""),
    ];
    check(schema, &texts.each_ref().map(String::as_str));
}

#[test]
fn a_recursive_schema_contradicts_its_own_negation() {
    let schema = r##"{"uniqueItems": true, "contains": {"properties": {"a": {"$ref": "#"}}}, "minContains": 3}"##;
    check(schema, &["[1,2,3]", r#"[1,2,{"a":[]}|]"#]);
}

#[test]
fn a_branch_without_a_value_is_never_entered() {
    let schema = r##"{"properties": {"loop": {"$ref": "#/$defs/loop"}, "lot": {}}, "additionalProperties": false,
        "$defs": {"loop": {"type": "object", "properties": {"next": {"$ref": "#/$defs/loop"}}, "required": ["next"]}}}"##;
    check(schema, &[r#"{"lot":1}"#, r#"{"lo|op":"#]);
}

#[test]
fn patterns_formats_and_lengths_hold_together() {
    check(
        r#"{"type": "string", "format": "ipv4", "maxLength": 9}"#,
        &[r#""10.1.1.10""#, r#""192.1|68."#],
    );
    check(r#"{"type": "string", "pattern": "^(?=.*\\d)\\w{3}$"}"#, &[r#""a1b""#, r#""ab|c""#]);
}
