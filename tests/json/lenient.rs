//! Malformed schemas whose meaning is plain, each against a validator for the schema that was meant.

use maskwright::{ErrorKind, Grammar, GrammarOptions, ToolChoice, ToolFormat, Tools};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use crate::any_order;
use crate::common::json::{accepts, compile, validator};
use crate::common::schemas::Maker;
use crate::common::vocabularies::single_bytes;

const VALUES: &str = r#"[null, true, 0, 1, 2, 3, 2.5, 101, "", "a", "abc", "101", [], [1], [1, 1],
    ["a"], [1, "a"], [1, 2, 3], {}, {"a": 1}, {"a": "x"}, {"a": null}, {"b": 1}, {"a": 1, "b": 1},
    {"a": {}}, {"a": {"a": 1}}, {"a": [1]}, {"type": 1}, {"type": "x"}]"#;

fn lenient() -> GrammarOptions {
    any_order().lenient(true)
}

/// `written` allows what `meant` does, and has a warning at `place`.
#[track_caller]
fn repairs(written: &Value, meant: &Value, place: &str) {
    let grammar = Grammar::from_json_schema_with(&written.to_string(), &lenient());
    let grammar = grammar.unwrap_or_else(|error| panic!("{written}: {error}"));
    let (compiled, validator) = (grammar.compile(&single_bytes()).unwrap(), validator(meant));
    for value in serde_json::from_str::<Vec<Value>>(VALUES).unwrap() {
        let is_allowed = accepts(&compiled, &value.to_string());
        assert_eq!(is_allowed, validator.is_valid(&value), "{written} on {value}");
    }
    let place = maskwright::Place::Pointer(place.into());
    let warnings = grammar.warnings();
    assert!(warnings.iter().any(|warning| *warning.place() == place), "{written}: {warnings:?}");
}

/// The same, for a schema that is an error without the option.
#[track_caller]
fn repairs_error(written: Value, meant: Value, place: &str) {
    let error = Grammar::from_json_schema(&written.to_string()).expect_err(&written.to_string());
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    repairs(&written, &meant, place);
}

#[test]
fn a_null_keyword_is_absent() {
    let full = json!({"type": ["object", "array", "integer"], "minimum": 1, "required": ["a"],
        "properties": {"a": {"type": "integer"}}, "unevaluatedProperties": false,
        "items": {"type": "integer"}, "contains": {"const": 1}, "maxItems": 2});
    let keywords = "type enum $ref $dynamicRef allOf anyOf oneOf not if minimum maximum \
        exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format properties \
        patternProperties additionalProperties unevaluatedProperties propertyNames required \
        minProperties maxProperties dependencies dependentRequired dependentSchemas prefixItems \
        items unevaluatedItems contains minContains maxContains minItems maxItems uniqueItems";
    for keyword in keywords.split(' ') {
        let (mut written, mut meant) = (full.clone(), full.clone());
        written[keyword] = Value::Null;
        meant.as_object_mut().unwrap().remove(keyword);
        repairs_error(written, meant, &format!("/{keyword}"));
    }
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    let written = json!({"$schema": draft_7, "$ref": null, "type": "string"});
    repairs_error(written, json!({"type": "string"}), "/$ref");
    repairs_error(json!({"properties": {"a": null}}), json!(true), "/properties/a");
    repairs_error(json!({"properties": [], "required": {}}), json!(true), "/required");
    let written = json!({"anyOf": [{"type": "string"}, {"type": null}]});
    repairs_error(written, json!({"type": ["string", "null"]}), "/anyOf/1/type");
}

#[test]
fn types_may_have_the_names_of_other_languages() {
    for (standard, names) in [
        ("string", "str STRING String char text"),
        ("integer", "int INTEGER long short byte Bigint int64"),
        ("number", "float NUMBER double decimal"),
        ("boolean", "bool BOOLEAN"),
        ("null", "NULL None"),
        ("array", "list ARRAY tuple ArrayList"),
        ("object", "dict OBJECT HashMap"),
    ] {
        for name in names.split(' ') {
            repairs_error(json!({"type": name}), json!({"type": standard}), "/type");
            let meant = json!({"items": {"type": standard}});
            repairs_error(json!({"items": name}), meant, "/items");
        }
    }
    repairs_error(json!({"type": "any"}), json!(true), "/type");
    repairs_error(json!({"type": ["int", null]}), json!({"type": ["integer", "null"]}), "/type/1");
}

#[test]
fn numbers_and_booleans_may_be_quoted() {
    let counts = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength \
        minItems maxItems minProperties maxProperties minContains maxContains";
    let numbers = counts.split(' ').map(|keyword| (keyword, json!(2)));
    let others = [("maximum", json!(2.5)), ("uniqueItems", json!(true))];
    for (keyword, value) in numbers.chain(others).chain([("additionalProperties", json!(false))]) {
        let written = json!({"contains": {}, keyword: value.to_string()});
        repairs_error(written, json!({"contains": {}, keyword: value}), &format!("/{keyword}"));
    }
    let written = json!({"minimum": 2, "exclusiveMinimum": "true"});
    repairs_error(written, json!({"exclusiveMinimum": 2}), "/exclusiveMinimum");
}

#[test]
fn a_reference_finds_the_nearest_definition_of_its_name() {
    let meant = json!({"properties": {"a": {"type": "integer"}}});
    let defs = json!({"N": {"type": "integer"}});
    for reference in ["#/$defs/N", "#/definitions/N", "#/components/schemas/N"] {
        let written = json!({"properties": {"a": {"$ref": reference, "$defs": defs}}});
        repairs_error(written, meant.clone(), "/properties/a/$ref");
    }
    let written = json!({"definitions": {"N": false},
        "allOf": [{"$defs": defs, "properties": {"a": {"$ref": "#/$defs/N"}}}]});
    repairs_error(written, meant, "/allOf/0/properties/a/$ref");
}

#[test]
fn draft_3_requires_a_property_in_its_own_schema() {
    let written = json!({"properties": {"a": {"required": true}, "b": {"required": false}}});
    repairs_error(written, json!({"required": ["a"]}), "/properties/a/required");
    repairs_error(json!({"required": true}), json!(true), "/required");
    repairs_error(json!({"required": "a"}), json!({"required": ["a"]}), "/required");
    let meant = json!({"dependentRequired": {"a": ["b"]}});
    repairs_error(json!({"dependencies": {"a": "b"}}), meant, "/dependencies/a");
}

#[test]
fn geminis_spellings_count_in_a_schema_that_has_its_types() {
    let object = |a: Value| json!({"type": "OBJECT", "properties": {"a": a}});
    let meant = |a: Value| json!({"type": "object", "properties": {"a": a}});
    let written = object(json!({"type": "STRING", "enum": ["x"], "nullable": true}));
    repairs_error(written, meant(json!({"enum": ["x", null]})), "/properties/a/nullable");
    let written = object(json!({"any_of": [{"type": "INTEGER"}], "min_items": null}));
    repairs_error(written, meant(json!({"type": "integer"})), "/properties/a/any_of");
    let written = json!({"type": "ARRAY", "min_items": "1", "maxItems": "2"});
    repairs_error(written, json!({"type": "array", "minItems": 1, "maxItems": 2}), "/min_items");
    repairs_error(json!({"type": "INTEGER", "enum": ["101"]}), json!({"const": 101}), "/enum");
}

#[test]
fn a_wrapper_or_a_string_stands_for_the_schema_in_it() {
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}},
        "$defs": {"a": {"anyOf": [{"type": "integer"}, {"$ref": "#"}]}}});
    let named = json!({"name": "answer", "strict": true, "schema": schema});
    let function = json!({"name": "f", "description": "F.", "parameters": schema});
    for (wrapper, place) in [
        (json!(schema.to_string()), ""),
        (json!({"schema": schema}), "/schema"),
        (json!({"type": "json_schema", "json_schema": named}), "/json_schema/schema"),
        (json!({"type": "function", "function": function}), "/function/parameters"),
        (json!({"name": "f", "parameters": schema.to_string()}), "/parameters"),
        (json!({"name": "f", "input_schema": schema}), "/input_schema"),
        (json!({"name": "f", "inputSchema": schema}), "/inputSchema"),
        (
            json!({"openapi": "3.1.0", "components": {"schemas": {"A": schema}}}),
            "/components/schemas/A",
        ),
        (named, "/schema"),
        (function, "/parameters"),
    ] {
        repairs(&wrapper, &schema, place);
    }
    let properties = json!({"a": {"type": "integer"}, "type": {"type": "string"}});
    repairs(&properties, &json!({"type": "object", "properties": properties}), "");
}

#[test]
fn what_is_not_plain_is_still_an_error() {
    for schema in [
        json!({"type": "List[str]"}),
        json!({"type": "person"}),
        json!({"maximum": "many"}),
        json!({"minItems": "-1"}),
        json!({"enum": "a"}),
        json!({"$ref": "#/$defs/N", "$defs": {"M": {}}}),
        json!(r#"{"type": "#),
        json!("a person"),
    ] {
        let error = Grammar::from_json_schema_with(&schema.to_string(), &lenient()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    }
}

#[test]
fn a_valid_schema_means_the_same() {
    let mut schemas = vec![
        json!({"const": null}),
        json!({"type": "integer", "nullable": true, "enum": [1, "101"]}),
        json!({"type": "array", "max_items": 1, "maxitems": 1}),
        json!({"type": "object", "schema": {"type": "string"}}),
        json!({"items": {"type": "string"}, "a": {"type": "string"}}),
        json!({"default": {"type": "string"}, "x-a": {"type": "string"}}),
        json!({"properties": {"a": {"$ref": "#/$defs/N", "$defs": {"N": false}}}, "$defs": {"N": {}}}),
    ];
    let mut random = StdRng::seed_from_u64(7);
    schemas.extend((0..60).map(|_| Maker::new(&mut random).root(2)));
    let values: Vec<Value> = serde_json::from_str(VALUES).unwrap();
    for schema in schemas.iter().map(Value::to_string) {
        let [strict, lenient] = [any_order(), lenient()].map(|options| {
            let grammar = Grammar::from_json_schema_with(&schema, &options).ok()?;
            let compiled = grammar.compile(&single_bytes()).unwrap();
            let allowed = values.iter().map(|value| accepts(&compiled, &value.to_string()));
            Some((allowed.collect::<Vec<_>>(), grammar.warnings()))
        });
        assert_eq!(strict, lenient, "{schema}");
    }
    assert!(!accepts(&compile(r#"{"const": null}"#, &lenient()), "1"));
}

#[test]
fn tools_are_lenient_unless_the_caller_says_otherwise() {
    let grammar = |parameters: Value, options: &GrammarOptions| {
        let list =
            json!([{"type": "function", "function": {"name": "f", "parameters": parameters}}]);
        let tools = Tools::new(list.to_string()).choice(ToolChoice::Required);
        Grammar::from_tools_with(&tools, &ToolFormat::named("hermes").unwrap(), options)
    };
    for (parameters, cause) in
        [(json!({"type": "dict"}), "an object"), (json!("{a: 1..9}"), "not JSON")]
    {
        let warnings = grammar(parameters.clone(), &GrammarOptions::new()).unwrap().warnings();
        assert!(warnings[0].to_string().starts_with("at /0/function/parameters"), "{warnings:?}");
        assert!(warnings[0].cause().contains(cause), "{warnings:?}");
        assert!(grammar(parameters, &GrammarOptions::new().lenient(false)).is_err());
    }
    let bare = grammar(json!({"schema": {"type": "string"}}), &GrammarOptions::new()).unwrap();
    assert!(bare.warnings()[0].cause().contains("`properties`"));
}
