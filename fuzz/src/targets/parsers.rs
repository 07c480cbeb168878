//! The input as a text for one of the readers. Its hash picks the options and the walks.

use maskwright::{ErrorKind, Grammar, Result, TokenId, ToolFormat, Tools, Vocabulary};
use serde::de::IgnoredAny;

use crate::Choices;
use crate::common::reference::try_walks;
use crate::generate::options::options;
use crate::generate::tags;
use crate::notes::note;
use crate::walks::{explore, unless_refused};

fn text<'a>(input: &'a [u8], choices: &mut Choices) -> std::borrow::Cow<'a, str> {
    choices.skip_bytes();
    let text = String::from_utf8_lossy(input);
    note(&text);
    text
}

/// A JSON Schema.
pub fn schema_text(input: &[u8], choices: &mut Choices) -> Result<()> {
    let (schema, options) = (text(input, choices), options(choices).nullable(true));
    let options = options.document("other.json", r#"{"items": {"$ref": "other.json"}}"#);
    let grammar = Grammar::from_json_schema_with(&schema, &options);
    if grammar.is_ok() {
        let schema = schema.strip_prefix('\u{FEFF}').unwrap_or(&schema);
        serde_json::from_str::<IgnoredAny>(schema).expect("a schema that compiles is JSON");
    }
    for text in explore(grammar, choices)? {
        let text = String::from_utf8(text).expect("the output is UTF-8");
        serde_json::from_str::<IgnoredAny>(&text).expect("the output is JSON");
    }
    Ok(())
}

/// A GBNF grammar.
pub fn gbnf_text(input: &[u8], choices: &mut Choices) -> Result<()> {
    explore(Grammar::from_gbnf_with(&text(input, choices), &options(choices)), choices).map(drop)
}

/// A Lark grammar.
pub fn lark_text(input: &[u8], choices: &mut Choices) -> Result<()> {
    explore(Grammar::from_lark_with(&text(input, choices), &options(choices)), choices).map(drop)
}

/// A structural tag, a list of tools or a tool format.
pub fn tag_text(input: &[u8], choices: &mut Choices) -> Result<()> {
    let (text, options) = (text(input, choices), options(choices));
    explore(Grammar::from_structural_tag_with(&text, &options), choices)?;
    let (list, format) = match unless_refused(ToolFormat::from_json(&text))? {
        Some(format) => (r#"[{"name": "f", "parameters": {"required": ["a"]}}]"#, format),
        None => {
            let name = choices.one_of(&Vec::from_iter(ToolFormat::names()));
            note(name);
            (&*text, ToolFormat::named(name)?)
        }
    };
    let tools = tags::settings(Tools::new(list), choices);
    note(format_args!("{tools:?}"));
    explore(tags::turn(&tools, &format, &options), choices).map(drop)
}

/// A `tokenizer.json` or tiktoken's ranks.
pub fn vocabulary_text(input: &[u8], choices: &mut Choices) -> Result<()> {
    let text = text(input, choices);
    let loaded = match text.contains('{') {
        true => Vocabulary::from_tokenizer_json(&text, &[0]),
        false => Vocabulary::from_tiktoken(&text, &[("<eos>", 40)], &[40]),
    };
    let vocabulary = match loaded {
        Ok(vocabulary) => vocabulary,
        Err(error) if error.kind() == ErrorKind::Vocabulary => return Ok(()),
        Err(error) => return Err(error),
    };
    note("compiled");
    assert!(vocabulary.text(vocabulary.size() as TokenId).is_none());
    assert!(vocabulary.controls().all(|(token, _)| vocabulary.text(token).is_none()));
    if vocabulary.size() < 1000 {
        let grammar = match choices.one_in(2) {
            true => Grammar::any_json(&options(choices))?,
            false => Grammar::from_regex("[a-é]{1,3}( [^a]+)*")?,
        };
        try_walks(&grammar, &vocabulary, [choices.byte().into()], 6)?;
    }
    Ok(())
}
