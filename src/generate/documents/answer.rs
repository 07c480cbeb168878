//! A model's JSON as a tree in which each scalar knows how sure the model was of it.

use std::ops::Range;

use super::schema::{Part, Schema, escaped};
use crate::automata::regular::find_words;
use crate::error::{Error, ErrorKind, Result};
use crate::generate::Step;
use crate::matcher::{Event, EventKind, ValueType};

/// The tree is walked by recursion.
const MOST_LEVELS: usize = 200;
/// A span has one right spelling, so the doubts about this many of its tokens count. Other values
/// can be worded in many ways, and only their least likely token counts.
const SPAN_TOKENS: usize = 3;
/// A value that is this sure stays, even if a surer field has the same words.
const SURE: f64 = 0.8;

/// What is known of one scalar of an [`Extraction`](crate::Extraction).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// Its JSON pointer.
    pub pointer: String,
    /// From 0 to 1: the model's own probability of the value's least likely token, before any mask.
    /// For a span, it is the product over the three least likely.
    pub confidence: f64,
    /// Whether a mask overruled the model inside the value, or the budget or the guard against
    /// repetition narrowed its masks.
    pub is_steered: bool,
    /// If any field is grounded: the bytes of the document at which this string stands as whole words.
    pub span: Option<Range<usize>>,
}

/// What the loop reported of one token.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    pub probability: f64,
    is_overruled: bool,
    is_narrowed: bool,
}

impl Evidence {
    pub fn of(step: &Step) -> Self {
        Evidence {
            probability: step.explanation.map_or(1.0, |it| it.probability.into()),
            is_overruled: step.explanation.is_some_and(|it| it.is_overruled),
            is_narrowed: step.is_narrowed,
        }
    }
}

/// A JSON value. Scalars keep their spelling, so that no number is rounded.
#[derive(Clone)]
pub(super) enum Answer {
    Scalar { json: String, field: Field },
    Array(Vec<Answer>),
    Object(Vec<(String, Answer)>),
}

/// A grounded document, and the bytes of it that the model was shown.
pub(super) type Source<'a> = Option<(&'a str, Range<usize>)>;

impl Answer {
    /// `events` are those of a value, whose tokens have `evidence`. A top object may be left open.
    pub fn read(events: &[Event], evidence: &[Evidence], source: Source) -> Result<Self> {
        let (mut open, mut text) = (vec![Answer::Array(Vec::new())], String::new());
        for event in events {
            match (event.kind(), event.value_type()) {
                (EventKind::ValueBegin, _) if open.len() > MOST_LEVELS => {
                    let cause = format!("the value has more than {MOST_LEVELS} levels");
                    return Err(Error::new(ErrorKind::Limit, cause));
                }
                (EventKind::ValueBegin, Some(ValueType::Array)) => open.push(Self::Array(vec![])),
                (EventKind::ValueBegin, Some(ValueType::Object)) => open.push(Self::Object(vec![])),
                (EventKind::StringDelta, _) => text += event.text(),
                (EventKind::ValueEnd, Some(kind)) => {
                    let value = match kind {
                        ValueType::Array | ValueType::Object => open.pop(),
                        _ => {
                            Some(Self::scalar(event, &std::mem::take(&mut text), evidence, &source))
                        }
                    };
                    match (open.last_mut(), value) {
                        (Some(Self::Array(items)), Some(value)) => items.push(value),
                        (Some(Self::Object(members)), Some(value)) => {
                            members.push((key_of(event), value));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        match open.pop() {
            Some(unclosed @ Self::Object(_)) if open.len() == 1 => Ok(unclosed),
            Some(Self::Array(mut whole)) if whole.len() == 1 => Ok(whole.remove(0)),
            _ => Err(Error::new(ErrorKind::Unsupported, "the output is not one JSON value")),
        }
    }

    fn scalar(end: &Event, text: &str, evidence: &[Evidence], source: &Source) -> Self {
        let (tokens, is_string) = (end.tokens(), end.value_type() == Some(ValueType::String));
        let own = evidence.get(tokens.clone()).unwrap_or_default();
        // It is the next token that cuts a number short.
        let next = evidence.get(tokens.end).filter(|_| end.value_type() == Some(ValueType::Number));
        let span = source.as_ref().filter(|_| is_string).and_then(|(document, shown)| {
            let start = shown.start + find_words(&document[shown.clone()], text)?;
            Some(start..start + text.len())
        });
        let mut probabilities = Vec::from_iter(own.iter().map(|it| it.probability));
        probabilities.sort_by(f64::total_cmp);
        probabilities.truncate(if span.is_some() { SPAN_TOKENS } else { 1 });
        let field = Field {
            pointer: String::new(),
            confidence: probabilities.into_iter().product(),
            is_steered: own.iter().any(|it| it.is_overruled || it.is_narrowed)
                || next.is_some_and(|it| it.is_narrowed),
            span,
        };
        Self::Scalar { json: if is_string { quoted(text) } else { end.text().into() }, field }
    }

    /// The `null` that takes the place of a value of this confidence.
    pub fn null_for(confidence: f64) -> Self {
        let (pointer, confidence) = (String::new(), 1.0 - confidence);
        let field = Field { pointer, confidence, is_steered: true, span: None };
        Self::Scalar { json: "null".into(), field }
    }

    /// Compact JSON.
    pub fn json(&self) -> String {
        self.write(",", ":")
    }

    /// JSON in the layout that the model is to write.
    pub fn spaced(&self) -> String {
        self.write(", ", ": ")
    }

    fn write(&self, comma: &str, colon: &str) -> String {
        let write = |value: &Answer| value.write(comma, colon);
        match self {
            Self::Scalar { json, .. } => json.clone(),
            Self::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(write)).join(comma))
            }
            Self::Object(members) => {
                let members = members.iter().map(|(key, it)| quoted(key) + colon + &write(it));
                format!("{{{}}}", Vec::from_iter(members).join(comma))
            }
        }
    }

    /// Appends each scalar's field. This value stands at `pointer`.
    pub fn list_fields(&self, pointer: String, fields: &mut Vec<Field>) {
        match self {
            Self::Scalar { field, .. } => fields.push(Field { pointer, ..field.clone() }),
            Self::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    item.list_fields(format!("{pointer}/{index}"), fields);
                }
            }
            Self::Object(members) => {
                for (key, member) in members {
                    member.list_fields(format!("{pointer}/{}", escaped(key)), fields);
                }
            }
        }
    }

    fn is_null(&self) -> bool {
        matches!(self, Self::Scalar { json, .. } if json == "null")
    }

    /// That of its surest scalar other than `null`, if it has one.
    pub fn confidence(&self) -> Option<f64> {
        match self {
            Self::Scalar { field, .. } => (!self.is_null()).then_some(field.confidence),
            Self::Array(items) => items.iter().filter_map(Self::confidence).reduce(f64::max),
            Self::Object(all) => all.iter().filter_map(|it| it.1.confidence()).reduce(f64::max),
        }
    }

    /// Leaves out each optional member that is `null` or less sure than `least`. Where a member is
    /// required but may be `null`, that takes the place of an unsure value.
    pub fn drop_absent(&mut self, schema: &Schema, parts: &[Part], least: f64) {
        match self {
            Self::Scalar { .. } => {}
            Self::Array(items) => {
                let parts = schema.expand(parts.iter().flat_map(Part::items).collect());
                items.iter_mut().for_each(|item| item.drop_absent(schema, &parts, least));
            }
            Self::Object(members) => members.retain_mut(|(key, member)| {
                let inner = schema.member(parts, key);
                member.drop_absent(schema, &inner, least);
                let doubt = member.confidence().filter(|&confidence| confidence < least);
                if parts.iter().any(|part| part.requires(key)) {
                    if let Some(confidence) =
                        doubt.filter(|_| inner.iter().any(|it| it.has_type("null")))
                    {
                        *member = Self::null_for(confidence);
                    }
                    return true;
                }
                let is_declared = parts.iter().any(|it| it.json["properties"].get(&*key).is_some());
                !is_declared || (doubt.is_none() && !member.is_null())
            }),
        }
    }

    /// Where several of the members `keys` claim much the same words, the surest keeps them and the
    /// others become `null`.
    pub fn settle_shared_spans(&mut self, keys: &[&String]) {
        let Self::Object(members) = self else { return };
        let claims = members.iter_mut().filter(|(key, _)| keys.contains(&key));
        let mut claims = Vec::from_iter(claims.filter_map(|(_, member)| match &*member {
            Self::Scalar { field, .. } => Some((field.confidence, field.span.clone()?, member)),
            _ => None,
        }));
        claims.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut taken: Vec<Range<usize>> = Vec::new();
        for (confidence, span, member) in claims {
            // A name inside a long quotation is no rival of it.
            let is_taken = taken.iter().any(|other| {
                let shared = span.start.max(other.start)..span.end.min(other.end);
                3 * shared.len() >= span.len().max(other.len())
            });
            if is_taken && confidence < SURE {
                *member = Self::null_for(confidence);
            } else {
                taken.push(span);
            }
        }
    }

    /// Puts an object's members in the order in which `parts` declare them.
    pub fn order_keys(&mut self, parts: &[Part]) {
        let Self::Object(members) = self else { return };
        let declared = parts.iter().filter_map(|part| part.json["properties"].as_object());
        let declared = Vec::from_iter(declared.flat_map(|properties| properties.keys()));
        let position = |key: &String| declared.iter().position(|&it| it == key);
        members.sort_by_cached_key(|(key, _)| position(key).unwrap_or(usize::MAX));
    }

    /// Joins the answers for two parts of a document. Lists gain the items that they lack, objects
    /// are joined by their keys, and of other values the surer stays.
    pub fn merge(&mut self, later: Answer) {
        match (self, later) {
            (Self::Array(items), Self::Array(more)) => {
                let known = std::collections::HashSet::<_>::from_iter(items.iter().map(Self::json));
                items.extend(more.into_iter().filter(|item| !known.contains(&item.json())));
            }
            (Self::Object(members), Self::Object(more)) => {
                for (key, value) in more {
                    match members.iter_mut().find(|member| member.0 == key) {
                        Some((_, member)) => member.merge(value),
                        None => members.push((key, value)),
                    }
                }
            }
            (earlier, later) if later.confidence() > earlier.confidence() => *earlier = later,
            _ => {}
        }
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn key_of(member: &Event) -> String {
    let pointer = member.pointer().unwrap_or_default();
    pointer.rsplit('/').next().unwrap_or_default().replace("~1", "/").replace("~0", "~")
}
