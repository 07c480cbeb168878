//! Lists of tools and choices among them, in each provider's form.

use maskwright::{ErrorKind, Grammar, Result, ToolChoice, ToolFormat, Tools};
use serde_json::{Value, json};

use crate::check;

fn build(format: &str, tools: &Tools) -> Result<Grammar> {
    Grammar::from_tools(tools, &ToolFormat::named(format)?)
}

fn hermes(list: &Value) -> Result<Grammar> {
    build("hermes", &Tools::new(list.to_string()))
}

fn call(name: &str, arguments: Value) -> String {
    format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {arguments}}}\n</tool_call>")
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]})
}

#[test]
fn every_form_of_a_function_has_its_schema_enforced() {
    let (schema, output) = (schema(), json!({"type": "string"}));
    let mcp = json!({"name": "f", "title": "F", "inputSchema": schema, "outputSchema": output,
        "annotations": {"readOnlyHint": true}, "_meta": {"ui": output}});
    for list in [
        json!([{"type": "function", "function": {"name": "f", "parameters": schema}}]),
        json!([{"type": "function", "name": "f", "parameters": schema, "output_schema": output}]),
        json!([{"name": "f", "input_schema": schema, "input_examples": [{"type": "object"}]}]),
        json!([{"type": "custom", "name": "f", "input_schema": schema, "x-ui": output}]),
        json!([mcp]),
        json!([{"toolSpec": {"name": "f", "inputSchema": {"json": schema}}}]),
        json!({"tools": [mcp], "nextCursor": "2"}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [mcp]}}),
        json!([{"functionDeclarations": [{"name": "f", "parameters": schema, "response": output}]}]),
        json!({"functionDeclarations": [{"name": "f", "parametersJsonSchema": schema}]}),
        json!([{"google_search": null, "function_declarations": [
            {"name": "f", "parameters": null, "parameters_json_schema": schema}]}]),
    ] {
        let grammar = hermes(&list).unwrap_or_else(|error| panic!("{list}: {error}"));
        assert_eq!(grammar.warnings(), [], "{list}");
        check(&grammar, &[&call("f", json!({"a": 1}))], &[&call("f", json!({}))]);
        let shown = Tools::new(list.to_string()).for_chat_template().unwrap();
        let function = json!({"name": "f", "description": "", "parameters": schema});
        let expected = json!([{"type": "function", "function": function}]);
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), expected);
    }
}

#[test]
fn geminis_dialect_keeps_its_meaning() {
    for (property, valid, invalid) in [
        (json!({"type": "STRING", "max_length": 1, "enum": null}), json!("x"), json!("xy")),
        (json!({"type": "ARRAY", "minItems": "1"}), json!([1]), json!([])),
        (json!({"items": {"type": "BOOLEAN"}}), json!([true]), json!([1])),
        (json!({"any_of": [{"type": "NULL"}, {"type": "NUMBER"}]}), json!(1.5), json!("x")),
        (json!({"type": "STRING", "enum": ["x"], "nullable": true}), json!(null), json!("y")),
        (json!({"type": "INTEGER", "format": "enum", "enum": ["101"]}), json!(101), json!("101")),
        (json!({"ref": "#/defs/word", "nullable": true}), json!(null), json!(1)),
        (
            json!({"additional_properties": {"ref": "#/defs/word"}}),
            json!({"k": "x"}),
            json!({"k": 1}),
        ),
    ] {
        // A property may have a keyword's name.
        let parameters = json!({"type": "OBJECT", "properties": {"any_of": property},
            "defs": {"word": {"type": "STRING"}}});
        let list = json!([{"function_declarations": [{"name": "f", "parameters": parameters}]}]);
        let grammar = hermes(&list).unwrap();
        assert_eq!(grammar.warnings(), [], "{list}");
        let [valid, invalid] = [valid, invalid].map(|value| call("f", json!({"any_of": value})));
        check(&grammar, &[&valid], &[&invalid]);
    }
}

#[test]
fn a_schema_that_would_go_unenforced_is_an_error() {
    let schema = schema();
    for (tool, place) in [
        (json!({"name": "f", "schema": schema}), "/0/schema"),
        (json!({"name": "f", "params": schema.to_string()}), "/0/params"),
        (json!({"name": "f", "args": schema["properties"]}), "/0/args"),
        (json!({"name": "f", "properties": schema["properties"]}), "/0/properties"),
        (json!({"name": "f", "arguments": [{"name": "a", "type": "string"}]}), "/0/arguments"),
        (json!({"function": {"name": "f", "paramters": schema}}), "/0/function/paramters"),
        (json!({"name": "f", "paramters": {"n": "integer"}}), "/0/paramters"),
        (json!({"name": "f", "fields": {"n": {"type": "int", "required": true}}}), "/0/fields"),
        (json!({"type": "Function", "name": "f", "parameters": schema}), "/0"),
        (json!({"type": "funtion", "function": {"name": "f", "parameters": schema}}), "/0"),
        (json!({"function": {"name": "f"}, "parameters": schema}), "/0/parameters"),
        (json!({"name": "f", "parameters": schema, "inputSchema": schema}), "/0/inputSchema"),
        (json!({"name": "f", "format": {"type": "text"}}), "/0/format"),
        (json!({"functionDeclarations": [], "a/b": schema}), "/0/a~1b"),
        (
            json!({"type": "namespace", "name": "n", "tools": [{"name": "f", "in": schema}]}),
            "/0/tools/0/in",
        ),
    ] {
        let error = hermes(&json!([tool])).unwrap_err();
        assert_eq!(
            (error.kind(), error.place().unwrap().to_string()),
            (ErrorKind::Invalid, place.into())
        );
    }
}

#[test]
fn a_built_in_tool_is_a_warning_until_it_must_be_called() {
    for (built_in, choice) in [
        (json!({"type": "web_search"}), json!({"type": "web_search_preview"})),
        (json!({"type": "mcp", "server_label": "s"}), json!({"type": "mcp", "name": "t"})),
        (json!({"type": "bash_20250124", "name": "bash"}), json!({"type": "tool", "name": "bash"})),
        (json!({"googleSearch": {}}), json!({"name": "googleSearch"})),
    ] {
        let list = json!([built_in, {"name": "f"}]);
        for format in ToolFormat::names() {
            let tools = Tools::new(list.to_string());
            let warnings = build(format, &tools).unwrap().warnings();
            assert!(matches!(&warnings[..], [only] if only.to_string().starts_with("at /0")));
            let error = build(format, &tools.choice_json(choice.to_string())).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        }
        check(&hermes(&list).unwrap(), &[&call("f", json!({}))], &[&call("bash", json!({}))]);
    }
}

#[test]
fn a_namespace_is_a_part_of_its_members_names() {
    let members = json!([{"type": "function", "name": "f", "parameters": schema()}, {"name": "g"}]);
    let list = json!([{"type": "namespace", "name": "n", "tools": members}, {"name": "f"}]);
    let [joined, dotted] = ["n__f", "n.f"].map(|name| call(name, json!({"a": 1})));
    let [outer, other] = ["f", "n__g"].map(|name| call(name, json!({})));
    let wrong = [call("n__f", json!({})), call("g", json!({}))];
    check(&hermes(&list).unwrap(), &[&joined, &dotted, &outer, &other], &[&wrong[0], &wrong[1]]);
    for (choice, allowed, refused) in [
        (json!({"name": "f"}), &outer, &joined),
        (json!({"name": "g"}), &other, &joined),
        (json!({"name": "f", "namespace": "n"}), &joined, &other),
        (json!({"type": "namespace", "name": "n"}), &dotted, &outer),
    ] {
        let tools = Tools::new(list.to_string()).choice_json(choice.to_string());
        check(&build("hermes", &tools).unwrap(), &[allowed], &[refused]);
    }
    let error = hermes(&json!([list[0], {"name": "n__g"}])).unwrap_err();
    assert!(error.cause().contains("also named \"n__g\""), "{error}");
}

fn custom(syntax: &str, definition: &str) -> [Value; 2] {
    let nested =
        json!({"type": "grammar", "grammar": {"syntax": syntax, "definition": definition}});
    let flat = json!({"type": "grammar", "syntax": syntax, "definition": definition});
    [
        json!([{"type": "custom", "name": "f", "format": flat}]),
        json!([{"type": "custom", "custom": {"name": "f", "format": nested}}]),
    ]
}

const NESTED: &str = r#"start: "(" start+ ")" | /"[^"()]{0,3}"/ | "\n" | /[\\a]/"#;

#[test]
fn a_custom_tools_grammar_holds_for_its_decoded_input() {
    let input = |text: &str| call("f", json!({"input": text}));
    for (syntax, definition, valid, invalid) in [
        ("regex", "on|\"off\"\n", "\"off\"\n", "only"),
        ("lark", "start: INT (\"\\t\" INT)*\n%import common.INT", "1\t22", "1\\t22"),
        ("lark", NESTED, "((\"\\\t\u{1}\")\n\\a)", "((\"abcd\"))"),
        ("lark", NESTED, "(((a)))", "(((a))"),
    ] {
        for list in custom(syntax, definition) {
            let unescaped = input("@").replace('@', valid).replace("(a)", "\"\"");
            let wrong = [&*input(invalid), &unescaped, &call("f", json!({}))];
            check(&hermes(&list).unwrap(), &[&input(valid)], &wrong);
        }
    }
    for format in [json!(null), json!({"type": "text"})] {
        let grammar = hermes(&json!([{"type": "custom", "name": "f", "format": format}])).unwrap();
        check(&grammar, &[&input("any\nthing")], &[&call("f", json!({"input": 1}))]);
    }
    let error = hermes(&custom("regex", "a(")[0]).unwrap_err();
    assert!(error.to_string().contains("at /0/format/definition: line 1, column 2"), "{error}");
}

#[test]
fn a_style_writes_a_custom_tools_input_raw() {
    let qwen = |list: &Value| build("qwen3-coder", &Tools::new(list.to_string())).unwrap();
    let call = |text| {
        format!(
            "<tool_call>\n<function=f>\n<parameter=input>\n{text}\n</parameter>\n</function>\n</tool_call>"
        )
    };
    check(&qwen(&custom("regex", "\"a\"\nb")[0]), &[&call("\"a\"\nb")], &[&call("a")]);
    let recursive = qwen(&custom("lark", NESTED)[0]);
    assert!(recursive.warnings()[0].cause().contains("recursive"));
    check(&recursive, &["Hi"], &[&call("a")]);
}

#[test]
fn every_form_of_a_choice_allows_the_same_turns() {
    let [f, g] = ["f", "g"].map(|name| call(name, json!({})));
    let turns = ["Hi", &f, &g, &format!("{f}\n{f}")];
    let list = r#"[{"name": "f"}, {"name": "g"}, {"type": "web_search"}]"#;
    let (flat, nested) = (
        json!({"type": "function", "name": "f"}),
        json!({"type": "function", "function": {"name": "f"}}),
    );
    let gemini = |mode, names: &[&str]| json!({"functionCallingConfig": {"mode": mode, "allowedFunctionNames": names}});
    let allowed = |mode, tools| json!({"type": "allowed_tools", "mode": mode, "tools": tools});
    // Each row has the indices of the turns that its choices allow.
    let rows: [(&[usize], Value); 9] = [
        (
            &[0, 1, 2, 3],
            json!(["auto", null, {}, {"type": "auto"}, {"mode": "auto"}, gemini("AUTO", &[])]),
        ),
        (
            &[1, 2, 3],
            json!(["required", {"type": "any"}, {"mode": "required"}, gemini("ANY", &[])]),
        ),
        (&[0], json!(["none", {"type": "none"}, gemini("NONE", &[]), allowed("auto", json!([]))])),
        (&[1], json!([flat, nested, {"type": "tool", "name": "f"}, {"name": "f"}])),
        (
            &[1],
            json!([{"type": "custom", "name": "f"}, {"type": "custom", "custom": {"name": "f"}}]),
        ),
        (&[0, 1, 2], json!([{"type": "auto", "disable_parallel_tool_use": true}])),
        (&[1, 2], json!([{"type": "any", "disable_parallel_tool_use": true}])),
        (
            &[0, 1, 3],
            json!([
                allowed("auto", json!([flat, {"type": "web_search"}])),
                gemini("VALIDATED", &["f"])
            ]),
        ),
        (
            &[1, 3],
            json!([
                {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [nested]}},
                {"allowed_tools": {"mode": "any", "tools": ["f"]}},
                {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["f"]}},
            ]),
        ),
    ];
    for (indices, choices) in rows {
        let accept: Vec<_> = indices.iter().map(|&index| turns[index]).collect();
        let reject: Vec<_> = turns.into_iter().filter(|turn| !accept.contains(turn)).collect();
        for choice in choices.as_array().unwrap() {
            let tools = Tools::new(list).choice_json(choice.to_string());
            check(&build("hermes", &tools).unwrap(), &accept, &reject);
        }
    }
    let replaced = Tools::new(list).choice_json("none").choice(ToolChoice::Required);
    check(&build("hermes", &replaced).unwrap(), &[&f], &["Hi"]);
}

#[test]
fn a_bad_choice_says_what_is_wrong() {
    for (choice, message) in [
        ("always", "\"always\" is not \"auto\""),
        (r#"{"type": "function"}"#, "names no function"),
        (r#"{"type": "auto",}"#, "trailing comma"),
        (r#"{"mode": "any", "allowedNames": ["f"]}"#, "at /allowedNames: "),
        (r#"{"allowed_tools": {"tools": ["x"]}}"#, "no tool is named \"x\""),
        (r#"{"allowed_tools": {"mode": "required", "tools": []}}"#, "there are no tools"),
    ] {
        let error = build("hermes", &Tools::new(r#"[{"name": "f"}]"#).choice_json(choice));
        let error = error.unwrap_err();
        assert!(error.kind() == ErrorKind::Argument && error.cause().contains(message), "{error}");
    }
}
