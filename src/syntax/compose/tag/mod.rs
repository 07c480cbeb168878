//! Structural tags, as XGrammar defines them.

mod dispatch;
mod syntax;

use serde_json::Value;

use super::free_text::FreeTexts;
use super::input::{invalid, parse};
use super::part::{FreeText, Kind, Part, TokenRef};
use super::schemas::{embedded, schema_part, style_named};
use crate::error::{Place, Result, Warning};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::gbnf::read_gbnf;
use crate::syntax::grammar::Grammar;
use crate::syntax::lark::read_lark;
use crate::syntax::options::{GrammarOptions, KeyOrder, Whitespace};
use crate::syntax::regex;
use syntax::Node;

impl Grammar {
    /// The texts of a structural tag, in the JSON that vLLM and SGLang pass on: either
    /// `{"type": "structural_tag", "format": ...}` or the older `{"structures": ..., "triggers": ...}`.
    ///
    /// ```
    /// let tag = r#"{"type": "structural_tag", "format": {
    ///     "type": "tag", "begin": "<think>", "content": {"type": "any_text"}, "end": "</think>"
    /// }}"#;
    /// let thought = maskwright::Grammar::from_structural_tag(tag)?;
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_structural_tag(tag: &str) -> Result<Self> {
        Self::from_structural_tag_with(tag, &GrammarOptions::default())
    }

    /// Like [`from_structural_tag`](Self::from_structural_tag), with options for its schemas.
    pub fn from_structural_tag_with(tag: &str, options: &GrammarOptions) -> Result<Self> {
        work::compile(&options.limits, || Self::read_tag(tag, options))
    }

    fn read_tag(tag: &str, options: &GrammarOptions) -> Result<Self> {
        let root: Node = parse(tag, &options.limits)?;
        let mut reader = TagReader { options, free_texts: FreeTexts::default() };
        let ends = Ends::default();
        let part = match (&root.format, &root.structures, root.kind.as_deref()) {
            (Some(format), ..) => reader.read(format, "/format", &ends)?,
            (None, Some(structures), _) => reader.structures(&root, structures)?,
            (None, None, None | Some("structural_tag")) => {
                return Err(invalid("", "a structural tag needs `format` or `structures`"));
            }
            (None, None, Some(_)) => reader.read(&root, "", &ends)?,
        };
        part.into_grammar(&options.limits)
    }
}

/// What ends the nearest enclosing tag. Free text and runs of tokens stop there.
#[derive(Default)]
struct Ends {
    markers: Vec<String>,
    token: Option<TokenRef>,
}

impl Ends {
    fn free_text(&self, node: &Node) -> FreeText {
        FreeText {
            excludes: node.excludes.clone().unwrap_or_default(),
            markers: self.markers.clone(),
            within: None,
            takes_controls: true,
            end_token: self.token.clone(),
        }
    }
}

struct TagReader<'a> {
    options: &'a GrammarOptions,
    free_texts: FreeTexts,
}

fn required<'n, T>(field: &'n Option<T>, name: &str, at: &str) -> Result<&'n T> {
    field.as_ref().ok_or_else(|| invalid(at, format!("`{name}` is missing")))
}

fn token_ref(token: &Value, at: &str) -> Result<TokenRef> {
    let id = || token.as_u64()?.try_into().ok().map(TokenRef::Id);
    let named = token.as_str().map(|name| TokenRef::Name(name.into()));
    named.or_else(id).ok_or_else(|| invalid(at, "a token is an id or a string"))
}

fn token_refs(tokens: &Option<Vec<Value>>, at: &str) -> Result<Vec<TokenRef>> {
    tokens.iter().flatten().map(|token| token_ref(token, at)).collect()
}

fn token_part(listed: Vec<TokenRef>, is_negated: bool, at: &str) -> Part {
    Part::new(Kind::Token { listed, is_negated, place: Some(Place::Pointer(at.into())) })
}

/// One token that is none of the node's `exclude_tokens`, and none of `others`.
fn other_token(node: &Node, at: &str, others: impl IntoIterator<Item = TokenRef>) -> Result<Part> {
    let mut listed = token_refs(&node.exclude_tokens, at)?;
    listed.extend(others);
    Ok(token_part(listed, true, at))
}

impl TagReader<'_> {
    fn read(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Part> {
        deeper(|| self.read_node(node, at, ends))
    }

    fn read_node(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Part> {
        let kind = node.kind.as_deref().or(node.begin.as_ref().map(|_| "tag"));
        Ok(match *required(&kind, "type", at)? {
            "const_string" => Part::marker(required(&node.value, "value", at)?),
            "json_schema" => self.schema(node, at, node.style.as_deref().unwrap_or("json"))?,
            "qwen_xml_parameter" => self.schema(node, at, "qwen_xml")?,
            "any_text" => {
                let Node { max_chars, max_tokens, .. } = *node;
                Part::new(Kind::Text { text: ends.free_text(node), max_chars, max_tokens })
            }
            "regex" => self.regex(required(&node.pattern, "pattern", at)?, at)?,
            "grammar" => self.grammar(node, at)?,
            "token" => {
                token_part(vec![token_ref(required(&node.token, "token", at)?, at)?], false, at)
            }
            "exclude_token" => other_token(node, at, ends.token.clone())?,
            "any_tokens" => {
                other_token(node, at, ends.token.clone())?.repeat(0, node.max_tokens.map(u64::from))
            }
            "sequence" => Part::sequence(self.elements(node, at, ends)?),
            "or" => Part::choice(self.elements(node, at, ends)?),
            "optional" => self.content(node, at, ends)?.optional(),
            "plus" => self.content(node, at, ends)?.repeat(1, None),
            "star" => self.content(node, at, ends)?.repeat(0, None),
            "repeat" => {
                let (min, max) =
                    (*required(&node.min, "min", at)?, *required(&node.max, "max", at)?);
                let bound = u64::try_from(max).ok();
                if max < -1 || bound.is_some_and(|max| max < min) {
                    return Err(invalid(
                        at,
                        format!("`max` is {max}, but must be -1 or at least {min}"),
                    ));
                }
                self.content(node, at, ends)?.repeat(min, bound)
            }
            "tag" => dispatch::one_of(vec![self.tag(node, at)?]),
            "tags_with_separator" => self.tags_with_separator(node, at)?,
            "triggered_tags" => {
                let tags = self.tags(node, at)?;
                dispatch::triggered_tags(node, at, tags, ends)?
            }
            "token_triggered_tags" => self.token_triggered_tags(node, at, ends)?,
            "dispatch" => self.dispatch(node, at, ends)?,
            "token_dispatch" => self.token_dispatch(node, at, ends)?,
            other => return Err(invalid(at, format!("{other:?} is not a type of format"))),
        })
    }

    fn elements(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Vec<Part>> {
        let elements = required(&node.elements, "elements", at)?.iter().enumerate();
        elements
            .map(|(index, element)| self.read(element, &format!("{at}/elements/{index}"), ends))
            .collect()
    }

    fn content(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Part> {
        self.read(required(&node.content, "content", at)?, &format!("{at}/content"), ends)
    }

    fn regex(&self, pattern: &str, at: &str) -> Result<Part> {
        let (limits, pointer) = (&self.options.limits, format!("{at}/pattern"));
        let read = || {
            let (regex, warnings) = regex::parse(pattern, self.options)?;
            let plain = Part::new(regex::whole_matches(&regex, limits)?);
            let placed = |it: &Warning| Warning::new(Place::Pointer(pointer.clone()), it.cause());
            let kind = Kind::MarkedRegex { regex: regex.clone(), plain, pointer: pointer.clone() };
            let part = Part::with_warnings(kind, warnings.iter().map(placed).collect());
            Ok(part.with_groups(&regex, limits))
        };
        embedded(read(), &pointer)
    }

    fn grammar(&mut self, node: &Node, at: &str) -> Result<Part> {
        let text = required(&node.grammar, "grammar", at)?;
        let source = match node.syntax.as_deref() {
            None | Some("ebnf") => read_gbnf(text, self.options),
            Some("lark") => read_lark(text, self.options),
            Some(other) => {
                return Err(invalid(at, format!("`syntax` is {other:?}, not ebnf or lark")));
            }
        };
        embedded(
            source.map(|source| Part::new(Kind::MarkedRules(source))),
            &format!("{at}/grammar"),
        )
    }

    fn schema(&mut self, node: &Node, at: &str, style: &str) -> Result<Part> {
        let style = style_named(style).map_err(|error| invalid(at, error.cause()))?;
        let mut options = self.options.clone();
        if node.any_order == Some(true) {
            options.key_order = KeyOrder::Any;
        }
        if let Some(longest) = node.max_whitespace_cnt {
            options.whitespace = Whitespace::UpTo(longest.try_into().unwrap_or(u16::MAX));
        }
        let (pointer, excludes) =
            (format!("{at}/json_schema"), node.excludes.clone().unwrap_or_default());
        let schema = required(&node.json_schema, "json_schema", at)?.get();
        schema_part(schema, &pointer, style, excludes, options, &mut self.free_texts)
    }

    /// The schema of the older form, which may also be a string of JSON.
    fn older_schema(&mut self, schema: &str, at: &str) -> Result<Part> {
        let quoted: Option<String> = serde_json::from_str(schema).ok();
        let schema = quoted.as_deref().unwrap_or(schema);
        schema_part(schema, at, None, Vec::new(), self.options.clone(), &mut self.free_texts)
    }
}
