//! OpenAI's custom tools, which take one text in place of arguments.
//!
//! No open model has a spelling for such a call. vLLM and SGLang both show the tool as a function
//! with one string argument, `input`, so the tool's grammar holds for that string once it is decoded.

use super::json::Json;
use crate::automata::regular::{Language, RegexDialect, is_plain};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::syntax::compose::free_text::FreeTexts;
use crate::syntax::compose::input::invalid;
use crate::syntax::compose::part::{Kind, Label, Part};
use crate::syntax::compose::schemas::{embedded, schema_part};
use crate::syntax::lark::read_lark_with_vetoes;
use crate::syntax::options::{GrammarOptions, Whitespace};
use crate::syntax::regex;
use crate::syntax::rules::{CfgSource, Rules};
use crate::syntax::styles::Markup;

/// [`Custom::PARAMETERS`], with a format that is bound to the tool's grammar.
const BOUND_PARAMETERS: &str = r#"{"properties": {"input": {"type": "string", "format": "input"}},
    "required": ["input"], "additionalProperties": false}"#;

enum Syntax {
    Text,
    Regex(String),
    Lark(String),
}

pub(super) struct Custom {
    syntax: Syntax,
    /// The pointer to the grammar, or else to the tool.
    at: String,
}

impl Custom {
    /// What the model is shown.
    pub const PARAMETERS: &str =
        r#"{"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}"#;

    /// From the `format` of the tool at this pointer.
    pub fn read(format: Option<Json>, at: &str) -> Result<Self> {
        let text = Custom { syntax: Syntax::Text, at: at.into() };
        let Some(format) = format else { return Ok(text) };
        let mut fields = format.fields()?;
        match fields.require("type")?.string()?.as_str() {
            "text" if fields.rest.is_empty() => return Ok(text),
            "grammar" => {}
            _ => return Err(invalid(&format.at, r#"a format is {"type": "text"} or a grammar"#)),
        }
        // Chat Completions nest the grammar, and Responses do not.
        if let Some(grammar) = fields.take("grammar") {
            fields = grammar.fields()?;
        }
        let (syntax, definition) = (fields.require("syntax")?, fields.require("definition")?);
        let syntax = match syntax.string()?.as_str() {
            "regex" => Syntax::Regex(definition.string()?),
            "lark" => Syntax::Lark(definition.string()?),
            other => return Err(invalid(&syntax.at, format!("{other:?} is not regex or lark"))),
        };
        Ok(Custom { syntax, at: definition.at })
    }

    /// The tool's description, followed by its grammar.
    pub fn describe(&self, description: Option<String>) -> Option<String> {
        let grammar = match &self.syntax {
            Syntax::Text => return description,
            Syntax::Regex(regex) => format!("`input` matches this regex: {regex}"),
            Syntax::Lark(lark) => format!("`input` follows this Lark grammar:\n{lark}"),
        };
        Some(description.map(|text| text + "\n\n").unwrap_or_default() + &grammar)
    }

    /// The arguments of a call. A grammar that this style cannot hold leaves the tool without calls.
    pub fn arguments(
        &self,
        style: Option<&'static Markup>,
        mut options: GrammarOptions,
        free_texts: &mut FreeTexts,
    ) -> Result<Part> {
        // OpenAI gives these grammars to llguidance.
        options.regex_dialect.get_or_insert(RegexDialect::Rust);
        let language = match &self.syntax {
            Syntax::Text => Ok(Language::any()),
            Syntax::Regex(regex) => regex::parse(regex, &options)
                .and_then(|(hir, _)| Language::from_hir(&hir, &options.limits)),
            // Only a plain byte is the same inside a JSON string.
            Syntax::Lark(lark) => match read_lark_with_vetoes(lark, &options, is_plain) {
                Ok(source) => match as_language(lark, &source, &options) {
                    Err(error) if error.kind() == ErrorKind::Unsupported => {
                        return self.context_free(&source, style, &options);
                    }
                    language => language,
                },
                Err(error) => Err(error),
            },
        };
        match language {
            Ok(language) => options.quote_formats.push(("input".into(), language)),
            Err(error) => return embedded(Err(error), &self.at),
        }
        schema_part(BOUND_PARAMETERS, &self.at, style, Vec::new(), options, free_texts)
    }

    /// A schema's strings are regular, so the object around any other grammar is written out here.
    fn context_free(
        &self,
        source: &CfgSource,
        style: Option<&'static Markup>,
        options: &GrammarOptions,
    ) -> Result<Part> {
        let input = match (style, &options.strings) {
            (None, None) => source.in_json_string(),
            _ => {
                let cause = "a recursive grammar cannot be kept from writing this format's markers";
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
        };
        let input = match input {
            Ok(input) => Part::new(Kind::Rules(input)),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Ok(Part::new(Kind::Nothing(error.at(Place::Pointer(self.at.clone())))));
            }
            Err(error) => return embedded(Err(error), &self.at),
        };
        let (spaces, colon) = match &options.whitespace {
            &Whitespace::UpTo(most) => (most, ":"),
            Whitespace::Compact => (0, ":"),
            Whitespace::Separators { colon, .. } => (0, colon.as_str()),
        };
        let string = Part::sequence([Part::marker("\""), input, Part::marker("\"")]);
        let tokens = [Part::marker("\"input\""), Part::marker(colon), string, Part::marker("}")];
        let spaced = tokens.into_iter().flat_map(|token| [Part::new(Kind::Spaces(spaces)), token]);
        let object = Part::sequence([Part::marker("{")].into_iter().chain(spaced));
        Ok(object.labelled(Label::Json(spaces.max(colon.len() as u16 - 1))))
    }
}

/// The error is `Unsupported` if the grammar is not regular.
fn as_language(lark: &str, source: &CfgSource, options: &GrammarOptions) -> Result<Language> {
    if source.network.has_vetoes() && !source.is_recursive()? {
        return as_language(lark, &read_lark_with_vetoes(lark, options, |_| false)?, options);
    }
    let (mut rules, limits) = (Rules::new(), &options.limits);
    let root = source.copy_into(&mut rules, Rules::literal);
    let root = rules.without_rules(root)?;
    Language::choice(&rules.languages(root, limits)?, limits)
}
