//! Extreme grammars, in every form that can hold them. The benchmarks use this file too.

use std::fmt::Display;

use maskwright::{
    CompiledGrammar, Error, ErrorKind, Grammar, GrammarKind, GrammarOptions, KeyOrder, Result,
    TokenId, ToolChoice, ToolFormat, Tools, Vocabulary,
};
use serde_json::json;

use Expected::{Endless, Limit, Works};
use Form::*;

const DEEP: usize = 100_000;
const HUGE: u64 = 1 << 63;

/// How a grammar's text reaches the library.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Form {
    Schema,
    AnyOrder,
    SchemaInLark,
    SchemaInTag,
    SchemaInTool,
    Regex,
    Pattern,
    KeyPattern,
    RegexInLark,
    RegexInTag,
    Gbnf,
    Lark,
    Tag,
    /// One on each line.
    Choices,
    ToolList,
}

const SCHEMAS: &[Form] = &[Schema, SchemaInLark, SchemaInTag, SchemaInTool];
const OBJECTS: &[Form] = &[Schema, AnyOrder, SchemaInLark, SchemaInTag, SchemaInTool];
const REGEXES: &[Form] = &[Regex, Pattern, KeyPattern, RegexInLark, RegexInTag];

impl Form {
    /// The whole text that the library reads.
    pub fn wrap(self, text: String) -> String {
        let anchored = || format!("^{text}$");
        match self {
            SchemaInLark => format!("start: %json {text}"),
            SchemaInTag => format!(r#"{{"type": "json_schema", "json_schema": {text}}}"#),
            SchemaInTool => format!(r#"[{{"name": "f", "parameters": {text}}}]"#),
            Pattern => json!({"type": "string", "pattern": anchored()}).to_string(),
            KeyPattern => json!({"patternProperties": {anchored(): false}}).to_string(),
            RegexInLark => format!("start: /{text}/"),
            RegexInTag => json!({"type": "regex", "pattern": text}).to_string(),
            _ => text,
        }
    }

    /// An output of the wrapped grammar, or the start of one.
    pub fn output(self, text: &str) -> String {
        match self {
            SchemaInTool => format!("<tool_call>\n{{\"name\": \"f\", \"arguments\": {text}"),
            Pattern => format!("\"{text}"),
            KeyPattern => format!("{{\"{text}"),
            _ => text.into(),
        }
    }

    pub fn compile(self, wrapped: &str, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let order = if self == AnyOrder { KeyOrder::Any } else { KeyOrder::Declared };
        let of_kind =
            |kind| Grammar::from_text(kind, wrapped, &GrammarOptions::new().key_order(order));
        let grammar = match self {
            Schema | AnyOrder | Pattern | KeyPattern => of_kind(GrammarKind::JsonSchema),
            SchemaInLark | RegexInLark | Lark => of_kind(GrammarKind::Lark),
            SchemaInTag | RegexInTag | Tag => of_kind(GrammarKind::StructuralTag),
            Regex => of_kind(GrammarKind::Regex),
            Gbnf => of_kind(GrammarKind::Gbnf),
            Choices => Grammar::from_choices(wrapped.lines()),
            SchemaInTool | ToolList => {
                let tools = Tools::new(wrapped).choice(ToolChoice::Required);
                Grammar::from_tools(&tools, &ToolFormat::named("hermes")?)
            }
        };
        grammar?.compile(vocabulary)
    }
}

/// Takes the mask before each token and after the last, and says whether every token was allowed.
pub fn follow(compiled: &CompiledGrammar, tokens: &[TokenId]) -> Result<bool> {
    let mut matcher = compiled.matcher();
    let mut mask = matcher.mask()?;
    for &token in tokens {
        if !mask.allows(token) || !matcher.accept_token(token)? {
            return Ok(false);
        }
        matcher.fill_mask(mask.words_mut())?;
    }
    Ok(true)
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Expected {
    Works,
    /// A limit error, or in some forms none.
    Limit,
    /// The error for a grammar that has no finite text.
    Endless,
}

pub struct Extreme {
    pub name: &'static str,
    pub forms: &'static [Form],
    pub text: fn() -> String,
    pub output: fn() -> String,
    pub expected: Expected,
    /// Whether it takes long in a build that is not optimised.
    pub is_heavy: bool,
}

impl Extreme {
    pub fn allows(&self, outcome: &Result<bool>) -> bool {
        match (outcome.as_ref().map_err(Error::kind), self.expected) {
            (Ok(&is_followed), Works | Limit) => is_followed,
            (Err(ErrorKind::Limit), Limit) => true,
            (Err(ErrorKind::Invalid | ErrorKind::Unsatisfiable), Endless) => true,
            _ => false,
        }
    }
}

pub fn list<T: Display>(count: usize, separator: &str, item: impl Fn(usize) -> T) -> String {
    Vec::from_iter((0..count).map(|n| item(n).to_string())).join(separator)
}

fn nest(open: &str, inside: &str, close: &str, levels: usize) -> String {
    [&open.repeat(levels), inside, &close.repeat(levels)].concat()
}

/// An object, as a tool's arguments must be, whose one property has this schema.
pub fn holding(schema: impl Display) -> String {
    format!(r#"{{"type": "object", "properties": {{"v": {schema}}}, "required": ["v"]}}"#)
}

pub fn properties(count: usize, are_required: bool) -> String {
    let required = list(if are_required { count } else { 0 }, ",", |n| format!(r#""p{n}""#));
    let all = list(count, ",", |n| format!(r#""p{n}": {{"type": "integer"}}"#));
    format!(r#"{{"type": "object", "properties": {{{all}}}, "required": [{required}]}}"#)
}

pub fn members(count: usize) -> String {
    format!("{{{}", list(count, ",", |n| format!(r#""p{n}":1"#)))
}

pub fn enumeration(count: usize) -> String {
    holding(format!(r#"{{"enum": [{}]}}"#, list(count, ",", |n| format!(r#""v{n}""#))))
}

/// Forty definitions, each of which names the next wherever `level` has `@`.
fn doubling(level: &str) -> String {
    let next = |n: usize| format!(r##"{{"$ref": "#/$defs/d{}"}}"##, n + 1);
    let all = list(40, ",", |n| format!(r#""d{n}": {}"#, level.replace('@', &next(n))));
    format!(r##"{{"$defs": {{{all}, "d40": {{"type": "object"}}}}, "$ref": "#/$defs/d0"}}"##)
}

/// Fifty levels of `oneOf` and `not`, each with one more `branch`.
fn alternating(branch: fn(usize) -> String) -> String {
    let level = |inner, n| format!(r#"{{"oneOf": [{}, {{"not": {inner}}}]}}"#, branch(n));
    (1..=50).fold(branch(0), level)
}

fn integers(schema: String) -> String {
    holding(format!(r#"{{"type": "integer", "allOf": [{schema}]}}"#))
}

macro_rules! extremes {
    ($($weight:ident $name:literal, $forms:expr, $expected:expr, $text:expr, $output:expr;)*) => {
        &[$(Extreme {
            name: $name,
            forms: $forms,
            text: || $text.into(),
            output: || $output.into(),
            expected: $expected,
            is_heavy: matches!(stringify!($weight).as_bytes(), b"heavy"),
        }),*]
    };
}

/// Each with its forms, its outcome, its text and the start of an output.
pub const EXTREMES: &[Extreme] = extremes! {
    light "100,000 levels of items", SCHEMAS, Limit, nest(r#"{"items":"#, "{}", "}", DEEP), "";
    light "100,000 levels in a constant", SCHEMAS, Limit,
        format!(r#"{{"const": {}}}"#, nest("[", "", "]", DEEP)), "";
    heavy "100,000 references in a chain", SCHEMAS, Limit,
        format!(r##"{{{}, "{DEEP}": {{}}, "$ref": "#/0"}}"##,
            list(DEEP, ",", |n| format!(r##""{n}": {{"$ref": "#/{}"}}"##, n + 1))), "{";
    light "100,000 levels of groups", REGEXES, Limit, nest("(", "a", ")", DEEP), "a";
    light "100,000 levels of classes", &[Regex, RegexInLark], Limit, nest("[", "a", "]", DEEP), "a";
    light "100,000 levels of groups", &[Gbnf], Limit,
        format!("root ::= {}", nest("(", r#""a""#, ")", DEEP)), "a";
    light "100,000 levels of groups", &[Lark], Limit,
        format!("start: {}", nest("(", r#""a""#, ")", DEEP)), "a";
    light "100,000 levels of repeats", &[Gbnf], Limit,
        format!(r#"root ::= "a"{}"#, "{1,2}".repeat(DEEP)), "aaaa";
    heavy "100,000 levels of rules", &[Gbnf], Limit,
        format!("root ::= r0\n{}\nr{DEEP} ::= \"a\"",
            list(DEEP, "\n", |n| format!(r#"r{n} ::= "(" r{} ")""#, n + 1))), "((((";
    heavy "100,000 levels of rules", &[Lark], Limit,
        format!("start: r0\n{}\nr{DEEP}: \"a\"",
            list(DEEP, "\n", |n| format!(r#"r{n}: "(" r{} ")""#, n + 1))), "((((";
    heavy "100,000 levels of terminals", &[Lark], Limit,
        format!("start: T0\n{}\nT{DEEP}: \"a\"",
            list(DEEP, "\n", |n| format!(r#"T{n}: "(" T{} ")""#, n + 1))), "((((";
    light "100,000 levels of formats", &[Tag], Limit,
        nest(r#"{"type": "star", "content":"#, r#"{"type": "any_text"}"#, "}", DEEP), "";
    light "100,000 levels in the output", SCHEMAS, Limit, "{}", format!(r#"{{"v":{}"#, "[".repeat(DEEP));
    heavy "100,000 levels in the output", &[Gbnf], Works, r#"root ::= "[" root* "]""#, nest("[", "", "]", DEEP);
    heavy "100,000 levels in the output", &[Lark], Works, r#"start: "[" start* "]""#, nest("[", "", "]", DEEP);

    light "a reference to itself", SCHEMAS, Endless, r##"{"$ref": "#"}"##, "";
    light "a property that holds itself", SCHEMAS, Endless, holding(r##"{"$ref": "#"}"##), "";
    light "rules with no base case", &[Gbnf], Endless, "root ::= a\na ::= \"x\" root | root", "";
    light "rules with no base case", &[Lark], Endless, "start: a\na: \"x\" start | start", "";

    light "allOf doubles 40 times", SCHEMAS, Works, doubling(r#"{"allOf": [@, @]}"#), r#"{"a":1}"#;
    light "anyOf doubles 40 times", SCHEMAS, Works, doubling(r#"{"anyOf": [@, @]}"#), r#"{"a":1}"#;
    heavy "oneOf doubles 40 times", SCHEMAS, Limit,
        doubling(r#"{"oneOf": [{"required": ["a"], "allOf": [@]}, {"properties": {"a": false}, "allOf": [@]}]}"#),
        r#"{"a":1}"#;
    light "properties double 40 times", SCHEMAS, Works,
        doubling(r#"{"type": "object", "properties": {"a": @, "b": @}, "required": ["a", "b"]}"#),
        r#"{"a":"#.repeat(40);
    light "rules double 40 times", &[Gbnf], Works,
        format!("root ::= r0\n{}\nr40 ::= \"a\"", list(40, "\n", |n| format!("r{n} ::= r{0} r{0}", n + 1))),
        "a".repeat(100);
    light "rules double 40 times", &[Lark], Works,
        format!("start: r0\n{}\nr40: \"a\"", list(40, "\n", |n| format!("r{n}: r{0} r{0}", n + 1))),
        "a".repeat(100);
    light "terminals double 40 times", &[Lark], Limit,
        format!("start: T0\n{}\nT40: \"a\"", list(40, "\n", |n| format!("T{n}: T{0} T{0}", n + 1))),
        "a".repeat(100);

    heavy "50 oneOf/not on bounds", SCHEMAS, Limit,
        integers(alternating(|n| format!(r#"{{"minimum": {}}}"#, n * 7 % 51))), r#"{"v":"#;
    heavy "50 oneOf/not on multiples", SCHEMAS, Limit,
        integers(alternating(|n| format!(r#"{{"multipleOf": {}}}"#, n + 2))), r#"{"v":"#;
    heavy "50 oneOf/not on patterns", SCHEMAS, Limit,
        holding(alternating(|n| format!(r#"{{"pattern": "x{n}"}}"#))), r#"{"v":"#;
    heavy "50 oneOf/not on keys", SCHEMAS, Limit,
        alternating(|n| format!(r#"{{"required": ["k{n}"]}}"#)), r#"{"k1":1,"k2":"#;

    heavy "(a|b)*a(a|b){200}", REGEXES, Limit, "(a|b)*a(a|b){200}", "abab";
    heavy "(a|b)*a(a|b){200}", &[Gbnf], Works, r#"root ::= [ab]* "a" [ab]{200}"#, "ab".repeat(200);
    light "((a{1000}){1000}){1000}", REGEXES, Limit, "((a{1000}){1000}){1000}", "aaaa";
    light "((a{1000}){1000}){1000}", &[Gbnf], Limit, r#"root ::= (("a"{1000}){1000}){1000}"#, "aaaa";
    light "((a{1000}){1000}){1000}", &[Tag], Limit,
        nest(r#"{"type": "repeat", "min": 1000, "max": 1000, "content":"#,
            r#"{"type": "const_string", "value": "a"}"#, "}", 3), "aaaa";
    heavy "1,000 hard patterns", SCHEMAS, Limit,
        format!(r#"{{"properties": {{{}}}}}"#,
            list(1000, ",", |n| format!(r#""p{n}": {{"pattern": "a[ab]{{12}}x{n}"}}"#))), "{";

    heavy "1,000,000 constants", SCHEMAS, Works, enumeration(1_000_000), r#"{"v":"v999999"}"#;
    heavy "1,000,000 constants", &[Choices], Limit, list(1_000_000, "\n", |n| format!("v{n}")), "v999999";
    heavy "1,000,000 constants", REGEXES, Limit,
        format!("({})", list(1_000_000, "|", |n| format!("v{n}"))), "v999999";
    heavy "1,000,000 constants", &[Gbnf], Limit,
        format!("root ::= {}", list(1_000_000, "|", |n| format!(r#""v{n}""#))), "v999999";
    heavy "1,000,000 constants", &[Lark], Limit,
        format!("start: {}", list(1_000_000, "|", |n| format!(r#""v{n}""#))), "v999999";
    heavy "1,000,000 numbers", SCHEMAS, Limit,
        holding(format!(r#"{{"enum": [{}]}}"#, list(1_000_000, ",", |n| n))), r#"{"v":999999}"#;
    heavy "oneOf of 2,000 constants", SCHEMAS, Works,
        holding(format!(r#"{{"oneOf": [{}]}}"#, list(2000, ",", |n| format!(r#"{{"const": "v{n}"}}"#)))),
        r#"{"v":"v1999"}"#;
    heavy "100,000 optional properties", OBJECTS, Works, properties(DEEP, false), members(1000);
    heavy "100,000 required properties", OBJECTS, Works, properties(DEEP, true), members(1000);
    heavy "100,000 tools", &[ToolList], Limit,
        format!("[{}]", list(DEEP, ",", |n| format!(r#"{{"name": "f{n}"}}"#))), "<tool_call>";

    light "maxItems and maxLength of 2^63", SCHEMAS, Works,
        holding(json!({"maxItems": HUGE, "items": {"maxLength": HUGE, "pattern": "^a+b$"}})),
        r#"{"v":["aab","ab"]}"#;
    light "minItems and minLength of 2^63", SCHEMAS, Works,
        holding(json!({"minItems": HUGE, "items": {"minLength": HUGE, "pattern": "^(aa)+$"}})),
        r#"{"v":["aaaa"#;
    light "maxLength of 10^9", SCHEMAS, Works,
        holding(json!({"maxLength": 1_000_000_000, "pattern": "^a+b$"})), r#"{"v":"aab"}"#;
    light "keys of 2^63 characters", SCHEMAS, Limit,
        json!({"type": "object", "propertyNames": {"minLength": HUGE}, "not": {"additionalProperties": false}})
            .to_string(), r#"{"a"#;
    heavy "2^63 unique objects", SCHEMAS, Limit,
        holding(json!({"type": "array", "minItems": HUGE, "uniqueItems": true, "items": {"type": "object"}})),
        r#"{"v":[{},"#;
    light "2^63 copies", &[Gbnf], Limit, format!(r#"root ::= ("a" | "bc"){{0,{HUGE}}}"#), "abca";
    light "2^63 copies", &[Lark], Limit, format!(r#"start: ("a" | "bc"){{0,{HUGE}}}"#), "abca";
    light "2^63 characters", &[Tag], Works, json!({"type": "any_text", "max_chars": HUGE}).to_string(), "abc";
    light "bounds of 1e999999", SCHEMAS, Works,
        holding(r#"{"minimum": -1e999999, "exclusiveMaximum": 1e999999, "not": {"const": 1e999999}}"#),
        r#"{"v":12.5}"#;
    light "a bound of 1e-999999", SCHEMAS, Works, holding(r#"{"exclusiveMinimum": 1e-999999}"#), r#"{"v":0.5}"#;
    light "a step of 1e999999", SCHEMAS, Limit, holding(r#"{"multipleOf": 1e999999}"#), r#"{"v":0}"#;
    light "a constant of 1e999999", SCHEMAS, Limit, holding(r#"{"const": 1e999999}"#), r#"{"v":1"#;

    heavy "100 MB", SCHEMAS, Limit, format!(r#"{{"title": "{}"}}"#, "a".repeat(100 << 20)), "";
    heavy "100 MB", &[Regex, Gbnf, Lark, Choices], Limit, "a".repeat(100 << 20), "";
    heavy "30 MB in one constant", SCHEMAS, Limit,
        holding(format!(r#"{{"const": "{}"}}"#, "a".repeat(30 << 20))), r#"{"v":"aaaa"#;
    heavy "30 MB in one constant", &[Regex, Choices], Limit, "a".repeat(30 << 20), "aaaa";
    heavy "30 MB in one constant", &[Gbnf], Limit, format!(r#"root ::= "{}""#, "a".repeat(30 << 20)), "aaaa";
    heavy "30 MB in one constant", &[Lark], Limit, format!(r#"start: "{}""#, "a".repeat(30 << 20)), "aaaa";
    heavy "30 MB in one constant", &[Tag], Limit,
        format!(r#"{{"type": "const_string", "value": "{}"}}"#, "a".repeat(30 << 20)), "aaaa";
    heavy "30 MB of small values", SCHEMAS, Limit, format!(r#"{{"examples": [{}0]}}"#, "0,".repeat(15 << 20)), "{";
};
