//! The grammars, each with a reader of its texts that shares no code with the engine.
//!
//! Each offers `cat` somewhere, beside another way on, so that a ban on it has to be gone around.

use maskwright::{Grammar, GrammarOptions, KeyOrder, Reasoning, ToolChoice, ToolFormat, Tools};
use regex::Regex;
use serde_json::{Map, Value, json};

/// What a grammar's markers are in the vocabulary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markers {
    ControlTokens,
    TextTokens,
    Bytes,
}

impl Markers {
    pub const ALL: [Markers; 3] = [Markers::ControlTokens, Markers::TextTokens, Markers::Bytes];
}

pub struct Case {
    pub name: String,
    pub grammar: Grammar,
    pub markers: &'static [&'static str],
    /// Whether its markers have to be tokens.
    pub names_tokens: bool,
    /// It gets the text with each control token's name in its place.
    pub is_valid: Box<dyn Fn(&str) -> bool + Sync>,
}

impl Case {
    fn new(name: &str, grammar: Grammar, is_valid: impl Fn(&str) -> bool + Sync + 'static) -> Self {
        let is_valid = Box::new(is_valid);
        Case { name: name.into(), grammar, markers: &[], names_tokens: false, is_valid }
    }

    fn like_regex(name: &str, grammar: Grammar, regex: &str) -> Self {
        let regex = whole(regex);
        Case::new(name, grammar, move |text| regex.is_match(text))
    }

    fn with_markers(self, markers: &'static [&'static str]) -> Self {
        Case { markers, ..self }
    }

    fn with_tokens(self, markers: &'static [&'static str]) -> Self {
        Case { markers, names_tokens: true, ..self }
    }
}

fn whole(regex: &str) -> Regex {
    Regex::new(&format!("^(?s:{regex})$")).unwrap()
}

fn json_reader(schema: &Value) -> impl Fn(&str) -> bool + Sync + use<> {
    let validator = jsonschema::validator_for(schema).unwrap();
    move |text| serde_json::from_str(text).is_ok_and(|value| validator.is_valid(&value))
}

pub fn tag(format: Value) -> Grammar {
    let tag = json!({"type": "structural_tag", "format": format});
    Grammar::from_structural_tag(&tag.to_string()).unwrap()
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    for regex in [r"(cat|horse) [a-cé]{2,5}", r" ?a*(cat|dog)[0-9]+€", r"(?s).{0,6}!"] {
        cases.push(Case::like_regex(regex, Grammar::from_regex(regex).unwrap(), regex));
    }
    let choices = Grammar::from_choices(["cat", "cats", "horse", " a"]).unwrap();
    cases.push(Case::like_regex("choices", choices, "cats?|horse| a"));
    cases.extend(schemas().chain(context_free()).chain(composed()).chain(turns()));
    cases.extend(STYLES.iter().flat_map(|style| style.cases()));
    cases
}

fn schemas() -> impl Iterator<Item = Case> {
    let schemas = [
        json!({"type": "object", "required": ["pet", "n"], "properties": {
            "pet": {"enum": ["cat", "horse"]},
            "note": {"type": "string", "maxLength": 6},
            "n": {"type": "integer", "minimum": 10, "maximum": 300}}}),
        json!({"type": "array", "minItems": 2, "uniqueItems": true,
            "items": {"enum": ["a", "ab", "cat"]}}),
        json!({"type": "array", "minItems": 2, "uniqueItems": true, "items": {"type": "string"}}),
        json!({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "object",
            "properties": {"a": {"enum": ["a", "ab", "cat"]}, "b": {"type": "boolean"}},
            "required": ["a"], "additionalProperties": false}}),
        json!({"type": "array", "not": {"uniqueItems": true}, "maxItems": 4,
            "items": {"enum": ["a", "cat", [1]]}}),
        json!({"oneOf": [{"type": "string", "pattern": "^(cat|a+)é$"}, {"type": "null"},
            {"type": "array", "items": {"$ref": "#"}, "maxItems": 2}]}),
        json!({"type": "object", "required": ["n"], "properties": {
            "n": {"type": "number", "minimum": 10}, "s": {"type": "string", "pattern": "^[a-z]+t$"}}}),
        json!({"type": "object", "minProperties": 2,
            "patternProperties": {"^c.+$": {"type": "string", "minLength": 3}}}),
        json!({"type": "array", "minItems": 2, "uniqueItems": true, "items": {"type": "object",
            "properties": {"a": {"type": "string"}}, "additionalProperties": false}}),
    ];
    schemas.into_iter().zip([KeyOrder::Any, KeyOrder::Declared].into_iter().cycle()).map(
        |(schema, order)| {
            let (text, options) = (schema.to_string(), GrammarOptions::new().key_order(order));
            let grammar = Grammar::from_json_schema_with(&text, &options).unwrap();
            Case::new(&text, grammar, json_reader(&schema))
        },
    )
}

fn is_nested_list(text: &str) -> bool {
    let (innermost, mut text) = (Regex::new(r"\((cat|ab)(,(cat|ab))*\)").unwrap(), text.to_owned());
    while innermost.is_match(&text) {
        text = innermost.replace(&text, "ab").into_owned();
    }
    text == "cat" || text == "ab"
}

fn context_free() -> Vec<Case> {
    let lark = |text: &str, regex| Case::like_regex(text, Grammar::from_lark(text).unwrap(), regex);
    let gbnf = |text: &str, regex| Case::like_regex(text, Grammar::from_gbnf(text).unwrap(), regex);
    let nested = r#"root ::= "cat" | "ab" | "(" root ("," root)* ")""#;
    vec![
        Case::new(nested, Grammar::from_gbnf(nested).unwrap(), is_nested_list),
        lark(
            "start: /[ab]+/ (\"at\" | \"cat\") /[ab]+/\n%ignore \" \"",
            " *[ab]+( +at| *cat) *[ab]+ *",
        ),
        lark(r#"start: ("cat"|"horse") <|end|>"#, r"(cat|horse)<\|end\|>")
            .with_tokens(&["<|end|>"]),
        lark(r#"start: /a*/ " " ("cat"|"horse") <|end|>"#, r"a* (cat|horse)<\|end\|>")
            .with_tokens(&["<|end|>"]),
        lark(r#"start: "a" ("cat" | <|x|> "dog") <|end|>"#, r"a(cat|<\|x\|>dog)<\|end\|>")
            .with_tokens(&["<|x|>", "<|end|>"]),
        lark(r#"start: <|x|> %json {"enum": ["cat", [1]]} "!""#, r#"<\|x\|>("cat"|\[\s*1\s*\])!"#)
            .with_tokens(&["<|x|>"]),
        gbnf(
            r#"root ::= <think> !</think>* </think> ("cat" | "dog")"#,
            "<think>.*</think>(cat|dog)",
        )
        .with_tokens(&["<think>", "</think>"]),
    ]
}

fn composed() -> Vec<Case> {
    let pet = json!({"type": "json_schema", "json_schema": {"enum": ["cat", "horse"]}});
    let thought = json!({"type": "tag", "begin": "<think>", "content": {"type": "any_text"},
        "end": "</think>"});
    let call = json!({"type": "tag", "begin": "<call>", "content": pet, "end": "</call>"});
    let sequence = tag(json!({"type": "sequence", "elements": [thought, call]}));
    let triggered = tag(json!({"type": "triggered_tags", "triggers": ["<call>"], "tags": [call]}));
    let one_call = Regex::new(r#"<call>"(cat|horse)"</call>"#).unwrap();
    let parts = [Grammar::text_until("</think>"), Grammar::from_regex("cat|a{2,3}")];
    let combined = Grammar::sequence(parts.map(Result::unwrap)).unwrap();
    vec![
        Case::like_regex("tags", sequence, r#"<think>.*</think><call>"(cat|horse)"</call>"#)
            .with_markers(&["<think>", "</think>", "<call>", "</call>"]),
        Case::new("triggers", triggered, move |text| {
            !one_call.replace_all(text, " ").contains("<call>")
        })
        .with_markers(&["<call>", "</call>"]),
        Case::like_regex("combinators", combined, ".*</think>(cat|a{2,3})")
            .with_markers(&["</think>"]),
    ]
}

pub fn two_tools() -> Tools {
    let schema = json!({"type": "object", "properties": {"s": {"enum": ["a", "ab"]}},
        "required": ["s"], "additionalProperties": false});
    let tool = |name| json!({"type": "function", "function": {"name": name, "parameters": schema}});
    Tools::new(json!([tool("cat"), tool("horse")]).to_string()).choice(ToolChoice::Required)
}

/// The readers check the calls' names and arguments, and leave a format's framing to its own tests.
fn turns() -> Vec<Case> {
    let arguments = r#"\{\s*"s"\s*:\s*"ab?"\s*\}"#;
    let turn = |name, tools: Tools, markers, call: String| {
        let grammar = Grammar::from_tools(&tools, &ToolFormat::named(name).unwrap()).unwrap();
        Case::like_regex(name, grammar, &format!(".*{call}.*")).with_markers(markers)
    };
    let named = |key| format!(r#""name":\s*"(cat|horse)",\s*"{key}":\s*{arguments}"#);
    let calls = &["<think>", "</think>", "<tool_call>", "</tool_call>"];
    let element = r"<function=(cat|horse)>\s*<parameter=s>\n?ab?\n?</parameter>\s*</function>";
    let harmony =
        &["<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>", "<|call|>"];
    let message = format!(r"to=functions\.(cat|horse).*<\|message\|>{arguments}<\|call\|>");
    vec![
        turn("hermes", two_tools(), calls, named("arguments")),
        turn("hermes", two_tools().reasoning(Reasoning::Optional), calls, named("arguments")),
        turn("llama3", two_tools(), &["<|python_tag|>"], named("(?:parameters|arguments)")),
        turn("qwen3-coder", two_tools(), calls, element.into()),
        turn("harmony", two_tools(), harmony, message),
    ]
}

/// How a style writes a flat object.
pub struct Style {
    pub name: &'static str,
    pub markers: &'static [&'static str],
    /// A regex for one member, in which `KEY` and `VALUE` stand for those.
    member: &'static str,
}

pub const STYLES: [Style; 9] = [
    Style {
        name: "qwen_xml",
        markers: &["</parameter>"],
        member: "<parameter=KEY>VALUE</parameter>",
    },
    Style {
        name: "minimax_xml",
        markers: &["</parameter>"],
        member: r#"<parameter name="KEY">VALUE</parameter>"#,
    },
    Style {
        name: "minimax_m3_xml",
        markers: &["]<]minimax[>["],
        member: r"\]<\]minimax\[>\[<KEY>VALUE\]<\]minimax\[>\[</\w+>",
    },
    Style {
        name: "deepseek_xml",
        markers: &["｜DSML｜"],
        member: r#"<｜DSML｜parameter name="KEY" string="\w+">VALUE</｜DSML｜parameter>"#,
    },
    Style {
        name: "deepseek_v4_1_xml",
        markers: &["｜DSML｜"],
        member: r#"<｜DSML｜ parameter name="KEY" string="\w+">VALUE</｜DSML｜ parameter>"#,
    },
    Style {
        name: "glm_xml",
        markers: &["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"],
        member: r"<arg_key>KEY</arg_key>\s*<arg_value>VALUE</arg_value>",
    },
    Style {
        name: "cohere_xml",
        markers: &["</cofl:value>"],
        member: r#"<cofl:value name="KEY" type="\w+">VALUE</cofl:value>"#,
    },
    Style {
        name: "kimi_k3_xml",
        markers: &["<|open|>", "<|sep|>", "<|close|>"],
        member: r#"<\|open\|>argument key="KEY" type="\w+"<\|sep\|>VALUE<\|close\|>argument<\|sep\|>"#,
    },
    Style {
        name: "gemma",
        markers: &["<|\"|>"],
        member: r#"[{,]\s*KEY\s*:\s*(?:<\|"\|>VALUE<\|"\|>|(?<number>[0-9]+))(?:\s*\})?"#,
    },
];

impl Style {
    pub fn grammar(&self, schema: &Value) -> Grammar {
        tag(json!({"type": "json_schema", "style": self.name, "json_schema": schema}))
    }

    fn cases(&self) -> [Case; 3] {
        let strings = [
            json!({"enum": ["a", "ab", "cat"]}),
            json!({"type": "string", "pattern": "^a+$"}),
            json!({"type": "string", "minLength": 1}),
        ];
        strings.map(|string| {
            let schema = json!({"type": "object", "required": ["s"], "additionalProperties": false,
                "properties": {"s": string, "n": {"type": "integer", "minimum": 1, "maximum": 20}}});
            let name = format!("{} {string}", self.name);
            Case::new(&name, self.grammar(&schema), self.reader(&schema)).with_markers(self.markers)
        })
    }

    fn reader(&self, schema: &Value) -> impl Fn(&str) -> bool + Sync + use<> {
        let member = self.member.replace("KEY", "(?<key>[sn])").replace("VALUE", "(?<value>.*?)");
        let member = Regex::new(&format!(r"(?s)^\s*{member}\s*")).unwrap();
        let validator = jsonschema::validator_for(schema).unwrap();
        let has_own_lines = matches!(self.name, "qwen_xml" | "minimax_xml");
        move |mut text| {
            let mut object = Map::new();
            while let Some(found) = member.captures(text) {
                let mut value = found.name("value").or(found.name("number")).unwrap().as_str();
                if has_own_lines {
                    value = value.strip_prefix('\n').unwrap_or(value);
                    value = value.strip_suffix('\n').unwrap_or(value);
                }
                let number = serde_json::from_str(value).ok().filter(|_| &found["key"] == "n");
                if object.insert(found["key"].into(), number.unwrap_or(value.into())).is_some() {
                    return false;
                }
                text = &text[found[0].len()..];
            }
            text.is_empty() && validator.is_valid(&object.into())
        }
    }
}
