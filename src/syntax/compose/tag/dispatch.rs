//! Tags, and the nodes that choose among them.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::syntax::Node;
use super::{Ends, TagReader, other_token, required, token_part, token_ref, token_refs};
use crate::error::Result;
use crate::syntax::compose::input::invalid;
use crate::syntax::compose::marker::Marker;
use crate::syntax::compose::part::{Kind, Label, MarkedPart, Part, SpanCount, TokenRef};
use crate::syntax::rules::label::Capture;

#[derive(Clone)]
enum Begin {
    Text(String),
    Token(TokenRef),
}

impl Begin {
    /// `content` as a capture that is named after this beginning.
    fn capturing(&self, content: Part) -> Part {
        let name = match self {
            Begin::Text(text) | Begin::Token(TokenRef::Name(text)) => text.as_str().into(),
            Begin::Token(TokenRef::Id(id)) => format!("<[{id}]>").into(),
        };
        content.labelled(Label::Capture(Capture::Named(name)))
    }
}

#[derive(Clone)]
pub(super) struct Tag {
    begin: Begin,
    /// The content and the end.
    rest: Part,
    pointer: String,
}

impl Tag {
    fn span(self) -> MarkedPart {
        match self.begin {
            Begin::Text(text) => (Marker::new(&text), self.rest),
            Begin::Token(token) => {
                let begin = token_part(vec![token], false, &self.pointer);
                (Marker::default(), Part::sequence([begin, self.rest]))
            }
        }
    }
}

pub(super) fn one_of(tags: Vec<Tag>) -> Part {
    Part::new(Kind::Spans(tags.into_iter().map(Tag::span).collect()))
}

/// The token of a `{"type": "token"}` object.
fn token_of(edge: &Value, at: &str) -> Result<TokenRef> {
    let token = edge.get("token").ok_or_else(|| invalid(at, "this must be a string or a token"))?;
    token_ref(token, at)
}

fn ends_of(node: &Node, at: &str) -> Result<(Ends, Part)> {
    let (end, at) = (required(&node.end, "end", at)?, &format!("{at}/end"));
    let markers = match end {
        Value::String(text) => vec![text.clone()],
        Value::Array(texts) => {
            let texts: Option<Vec<_>> =
                texts.iter().map(|text| text.as_str().map(String::from)).collect();
            let cause = "a list of ends must have one or more strings, and nothing else";
            texts.filter(|texts| !texts.is_empty()).ok_or_else(|| invalid(at, cause))?
        }
        _ => {
            let token = token_of(end, at)?;
            let part = token_part(vec![token.clone()], false, at);
            return Ok((Ends { markers: Vec::new(), token: Some(token) }, part));
        }
    };
    let part = Part::markers(&markers);
    Ok((Ends { markers, token: None }, part))
}

/// `free`, after a first tag if the node asks for one.
fn with_first(node: &Node, first: Part, free: Part) -> Part {
    match (node.at_least_one, node.stop_after_first) {
        (Some(true), Some(true)) => first,
        (Some(true), _) => Part::sequence([first, free]),
        _ => free,
    }
}

/// Runs of `other`, each of which a `span` may follow.
fn between_tokens(other: Part, span: Part, repeats: bool) -> Part {
    match repeats {
        true => Part::choice([other, span]).repeat(0, None),
        false => Part::sequence([other.repeat(0, None), span.optional()]),
    }
}

pub(super) fn triggered_tags(node: &Node, at: &str, tags: Vec<Tag>, ends: &Ends) -> Result<Part> {
    let triggers = required(&node.triggers, "triggers", at)?.clone();
    let known: HashSet<_> = triggers.iter().map(String::as_str).collect();
    if known.contains("") {
        return Err(invalid(at, "a trigger cannot be empty"));
    }
    let lengths: BTreeSet<_> = triggers.iter().map(String::len).collect();
    for Tag { begin, pointer, .. } in &tags {
        let Begin::Text(begin) = begin else {
            return Err(invalid(
                pointer,
                "a tag that begins with a token needs `token_triggered_tags`",
            ));
        };
        let beginnings = lengths.range(..=begin.len()).filter_map(|&length| begin.get(..length));
        let count = beginnings.filter(|beginning| known.contains(beginning)).count();
        if count != 1 {
            return Err(invalid(
                pointer,
                format!("{begin:?} begins with {count} of the triggers, not one"),
            ));
        }
    }
    let (first, spans) = (one_of(tags.clone()), tags.into_iter().map(Tag::span).collect());
    let (text, count) =
        (ends.free_text(node), SpanCount::repeating(node.stop_after_first != Some(true)));
    Ok(with_first(node, first, Part::new(Kind::Triggered { text, triggers, spans, count })))
}

impl TagReader<'_> {
    pub(super) fn tag(&mut self, node: &Node, at: &str) -> Result<Tag> {
        let begin = match required(&node.begin, "begin", at)? {
            Value::String(text) => Begin::Text(text.clone()),
            token => Begin::Token(token_of(token, &format!("{at}/begin"))?),
        };
        let (ends, end) = ends_of(node, at)?;
        let older = format!("{at}/schema");
        let content = match (&node.schema, &node.content) {
            (Some(schema), None) => self.older_schema(schema.get(), &older)?,
            _ => self.content(node, at, &ends)?,
        };
        let rest = Part::sequence([begin.capturing(content), end]);
        Ok(Tag { begin, rest, pointer: at.into() })
    }

    fn tag_list(&mut self, tags: &[Node], at: &str) -> Result<Vec<Tag>> {
        tags.iter()
            .enumerate()
            .map(|(index, tag)| self.tag(tag, &format!("{at}/{index}")))
            .collect()
    }

    pub(super) fn tags(&mut self, node: &Node, at: &str) -> Result<Vec<Tag>> {
        self.tag_list(required(&node.tags, "tags", at)?, &format!("{at}/tags"))
    }

    /// The older form of the root.
    pub(super) fn structures(&mut self, root: &Node, structures: &[Node]) -> Result<Part> {
        triggered_tags(root, "", self.tag_list(structures, "/structures")?, &Ends::default())
    }

    pub(super) fn tags_with_separator(&mut self, node: &Node, at: &str) -> Result<Part> {
        let separator = Part::marker(required(&node.separator, "separator", at)?);
        let tag = one_of(self.tags(node, at)?);
        let tags =
            if node.stop_after_first == Some(true) { tag } else { tag.separated_by(separator) };
        Ok(if node.at_least_one == Some(true) { tags } else { tags.optional() })
    }

    pub(super) fn token_triggered_tags(
        &mut self,
        node: &Node,
        at: &str,
        ends: &Ends,
    ) -> Result<Part> {
        required(&node.trigger_tokens, "trigger_tokens", at)?;
        let (triggers, tags) = (token_refs(&node.trigger_tokens, at)?, self.tags(node, at)?);
        let mut begins = Vec::new();
        for Tag { begin, pointer, .. } in &tags {
            let Begin::Token(token) = begin else {
                return Err(invalid(
                    pointer,
                    "a tag that begins with a string needs `triggered_tags`",
                ));
            };
            begins.push(token.clone());
        }
        let other =
            other_token(node, at, triggers.into_iter().chain(begins).chain(ends.token.clone()))?;
        let tag = one_of(tags);
        let free = between_tokens(other, tag.clone(), node.stop_after_first != Some(true));
        Ok(with_first(node, tag, free))
    }

    fn rules<'n>(
        &mut self,
        node: &'n Node,
        at: &str,
        ends: &Ends,
    ) -> Result<Vec<(&'n Value, Part)>> {
        let rules = required(&node.rules, "rules", at)?.iter().enumerate();
        let read = |(index, (pattern, format)): (_, &'n (Value, Node))| {
            Ok((pattern, self.read(format, &format!("{at}/rules/{index}/1"), ends)?))
        };
        rules.map(read).collect()
    }

    pub(super) fn dispatch(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Part> {
        let (mut triggers, mut spans) = (Vec::new(), Vec::new());
        for (pattern, rest) in self.rules(node, at, ends)? {
            let pattern = pattern.as_str().filter(|pattern| !pattern.is_empty());
            let pattern = pattern
                .ok_or_else(|| invalid(at, "a pattern must be a string that is not empty"))?;
            triggers.push(pattern.into());
            spans.push((Marker::new(pattern), Begin::Text(pattern.into()).capturing(rest)));
        }
        // Unlike triggered tags, a dispatch stops at its tag's end only if that is in `excludes`.
        let text = Ends::default().free_text(node);
        let count = SpanCount::repeating(node.repeats != Some(false));
        Ok(Part::new(Kind::Triggered { text, triggers, spans, count }))
    }

    pub(super) fn token_dispatch(&mut self, node: &Node, at: &str, ends: &Ends) -> Result<Part> {
        let (mut triggers, mut tags) = (Vec::new(), Vec::new());
        for (pattern, rest) in self.rules(node, at, ends)? {
            let token = token_ref(pattern, at)?;
            triggers.push(token.clone());
            let begin = Begin::Token(token);
            tags.push(Tag { rest: begin.capturing(rest), begin, pointer: at.into() });
        }
        Ok(between_tokens(
            other_token(node, at, triggers)?,
            one_of(tags),
            node.repeats != Some(false),
        ))
    }
}
