//! Grammars as editors save them.

use maskwright::GrammarKind::{Gbnf, JsonSchema, Lark, StructuralTag};
use maskwright::{Grammar, GrammarOptions, Place, Result, ToolChoice, ToolFormat, Tools};

use crate::common::json::crossing_tokens;
use crate::masks;

type Read = fn(&str) -> Result<Grammar>;

const SCHEMA: &str = "{\n  \"properties\": {\"città\": {\"enum\": [\"東京\", \"Zürich\"]}},\n  \"required\": [\"città\"]\n}";
const VALUE: &str = r#"{"città": "東京"}"#;

fn tools(text: &str) -> Result<Grammar> {
    Grammar::from_tools(
        &Tools::new(text).choice(ToolChoice::Required),
        &ToolFormat::named("hermes")?,
    )
}

/// The texts that hold `schema` from their second line on, each with its reader and an output.
fn holders(schema: &str) -> [(Read, String, String); 4] {
    let call = format!("<tool_call>\n{{\"name\": \"é\", \"arguments\": {VALUE}}}\n</tool_call>");
    [
        (
            |text| Grammar::from_text(JsonSchema, text, &GrammarOptions::new()),
            format!("\n{schema}"),
            VALUE.into(),
        ),
        (
            |text| Grammar::from_text(Lark, text, &GrammarOptions::new()),
            format!("// é\nstart: A %json {schema}\n  | \"b\"\nA: /é+/"),
            format!("é{VALUE}"),
        ),
        (
            |text| Grammar::from_text(StructuralTag, text, &GrammarOptions::new()),
            format!("{{\"type\": \"json_schema\",\n  \"json_schema\": {schema}}}"),
            VALUE.into(),
        ),
        (tools, format!("[{{\"name\": \"é\",\n  \"parameters\": {schema}}}]"), call),
    ]
}

#[test]
fn line_ends_marks_blank_lines_and_tabs_change_no_mask() {
    let gbnf: (Read, _, _) = (
        |text| Grammar::from_text(Gbnf, text, &GrammarOptions::new()),
        "# é\nroot ::= a (\n  \"東\" |\n  [α-ω]+ )\na ::= \"é\"".into(),
        "éβγ".into(),
    );
    let vocabulary = crossing_tokens();
    for (read, clean, output) in holders(SCHEMA).into_iter().chain([gbnf]) {
        let masks_of = |text: &str| {
            let grammar = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
            masks(&grammar.compile(&vocabulary).unwrap(), &output)
        };
        for end in ["\n", "\r\n", "\r", "\n\n", " \t\r\n \r\n"] {
            let saved = format!("\u{feff}\n{clean}\n").replace('\n', end).replace("  ", "\t");
            assert_eq!(masks_of(&saved), masks_of(&clean), "{saved:?}");
        }
    }
}

#[test]
fn what_json_forbids_has_its_line_and_cause() {
    for (from, to, line, cause) in [
        ("]\n}", "],\n\n}", 4, "trailing comma"),
        ("ich\"]", "ich\",\n]", 3, "trailing comma"),
        ("\n  \"required", "\n  // note\n  \"required", 4, "no comments"),
    ] {
        for (read, text, _) in holders(&SCHEMA.replace(from, to)) {
            for end in ["\n", "\r\n"] {
                let error = read(&format!("\u{feff}{}", text.replace('\n', end))).unwrap_err();
                let is_there =
                    matches!(error.place(), Some(&Place::Text { line: at, .. }) if at == line);
                assert!(is_there && error.cause().contains(cause), "{text}: {error}");
            }
        }
    }
}
