//! Reads a tool format from Hugging Face's `response_template`.
//!
//! Such a template describes a parser: it has regexes for the markers around reasoning, content and
//! calls. A format lists texts that may be written. So each regex is spelled out, with `$NAME` for
//! the group that holds the tool's name: `<call>\s*(?P<name>\w+)` gives `<call>$NAME` and
//! `<call>\n$NAME`.
//!
//! A parser can skip what a model always writes, such as line feeds or a closing `</function>`. A
//! built-in format knows those, so one with the same markers is preferred to what is spelled out.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use super::format::{JSON_NAME, NAME, Spellings, ToolFormat};
use crate::automata::regular::{Extension, Regex, RegexDialect};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::compose::input::parse;
use crate::syntax::styles::{MARKUPS, Markup};

/// A regex with more spellings is refused. Each one is written out for each tool.
const MOST_SPELLINGS: usize = 64;
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// The text that stands for each named group.
type Groups<'a> = &'a [(&'a str, &'a str)];

fn unsupported(pointer: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Unsupported, cause).at(Place::Pointer(pointer.into()))
}

impl ToolFormat {
    pub(crate) fn from_response_template(text: &str) -> Result<Self> {
        let template: Value = parse(text, &Limits::default())?;
        if template.get("version").is_some_and(|version| version != 1) {
            return Err(unsupported("/version", "only version 1 is known"));
        }
        let field = |name: &str| {
            let spec = template["fields"].get(name)?;
            Some(Field { spec, at: format!("/fields/{name}") })
        };
        let calls = field("tool_calls");
        let mut layout = calls.ok_or_else(|| unsupported("/fields", "it has no calls"))?.calls()?;
        if let Some(reasoning) = REASONING_FIELDS.into_iter().find_map(field) {
            // An opening that is only a lookahead is for reasoning that the prompt has begun.
            let mut begin = reasoning.markers("open", &[])?;
            begin.retain(|marker| !marker.trim().is_empty());
            let end = reasoning.markers("close", &[])?;
            if !begin.is_empty() {
                layout["reasoning"] = json!({"begin": begin, "end": end});
            }
        }
        if let Some(content) = field("content") {
            let begin = content.markers("open", &[])?;
            if begin != [""] {
                layout["answer"] = json!({"begin": begin, "end": content.markers("close", &[])?});
                layout["triggers"] = json!([]);
            }
        }
        let spelled_out = ToolFormat::from_json(&layout.to_string())?;
        let mut built_in = ToolFormat::names().flat_map(ToolFormat::named);
        Ok(built_in.find(|known| known.has_markers_of(&spelled_out)).unwrap_or(spelled_out))
    }

    /// Whether, but for whitespace, it can begin and end calls and reasoning as `other` does.
    fn has_markers_of(&self, other: &ToolFormat) -> bool {
        let share = |ours: &[String], theirs: &[String], is_alike: fn(&str, &str) -> bool| {
            let theirs = Vec::from_iter(theirs.iter().map(|text| squeezed(text)));
            let mut ours = ours.iter().map(|text| squeezed(text));
            ours.any(|ours| theirs.iter().any(|theirs| is_alike(&ours, theirs)))
        };
        let up_to_arguments = |format: &ToolFormat| {
            let before = format.0.before_arguments.clone().unwrap_or_default();
            joined(&format.openings("f"), Spellings::all(&before))
        };
        let (ours, theirs) = (&self.0, &other.0);
        let reasons_alike = theirs.reasoning.iter().all(|theirs| {
            let mut ours = ours.reasoning.iter();
            ours.any(|ours| share(ours.begin.all(), theirs.begin.all(), |a, b| a == b))
        });
        ours.arguments == theirs.arguments
            && reasons_alike
            && share(&up_to_arguments(self), &up_to_arguments(other), |a, b| a == b)
            && share(ours.call.end.all(), theirs.call.end.all(), |a, b| {
                a.contains(b) || b.contains(a)
            })
    }
}

struct Field<'a> {
    spec: &'a Value,
    at: String,
}

impl Field<'_> {
    /// The texts of the field's `open` or `close`, which may be literals or a regex.
    fn markers(&self, side: &str, groups: Groups) -> Result<Vec<String>> {
        let key = format!("{side}_pattern");
        let mut texts = match (&self.spec[side], self.spec[&key].as_str()) {
            (_, Some(regex)) => spell_out(regex, groups, &format!("{}/{key}", self.at))?,
            (Value::Array(all), _) => all.iter().flat_map(Value::as_str).map(Into::into).collect(),
            (only, _) => vec![only.as_str().unwrap_or_default().into()],
        };
        if side == "open" {
            // Whitespace before a marker is part of the free text.
            texts = texts.iter().map(|text| text.trim_start().into()).collect();
        }
        texts.sort_unstable();
        texts.dedup();
        Ok(texts)
    }

    /// The part of a format's file that describes calls.
    fn calls(&self) -> Result<Value> {
        let function = &self.spec["transform"]["function"];
        let source = |key: &str| function[key].as_str()?.strip_prefix('{')?.strip_suffix('}');
        let is_list = self.spec["transform_each"] == true;
        let (name, arguments) = match (source("name"), source("arguments")) {
            _ if function == "{content}" => ("content.name", "content.arguments"),
            (Some(name), Some(arguments)) => (name, arguments),
            _ => return Err(unsupported(&self.at, "its `transform` gives no name and arguments")),
        };
        let style = self.style()?;
        let (open, close) = (self.markers("open", &[(name, NAME)])?, self.markers("close", &[])?);
        let mut triggers = Vec::from_iter(open.iter().map(|text| first_tag(text)));
        triggers.dedup();
        // Calls that no tag sets off cannot be told from free text.
        let triggers = triggers.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
        let mut layout = json!({"triggers": triggers, "arguments": style, "separator": ["", "\n"]});
        if arguments == "content" && !is_list {
            layout["call"] = json!({"begin": open, "end": close});
            return Ok(layout);
        }
        let key = |path: &str| match is_list {
            true => Some(Value::from(path)).filter(|_| !path.contains('.')),
            false => {
                path.strip_prefix("content.").filter(|key| !key.contains('.')).map(Value::from)
            }
        };
        let (Some(name), Some(arguments), "json") = (key(name), key(arguments), style) else {
            return Err(unsupported(
                &self.at,
                "a call is not a JSON object of a name and arguments",
            ));
        };
        let begin = format!("{{{name}: {JSON_NAME}, {arguments}: ");
        let on_any_line = |text: &str| [text.to_owned(), format!("\n{text}")];
        if is_list {
            let end = joined(&["]".into(), "]\n".into()], &close);
            layout["calls"] = json!({"begin": joined(&open, &on_any_line("[")), "end": end});
            layout["call"] = json!({"begin": begin, "end": "}"});
            layout["separator"] = json!([", ", ","]);
        } else {
            let end = joined(&["}".into(), "}\n".into()], &close);
            layout["call"] = json!({"begin": joined(&open, &on_any_line(&begin)), "end": end});
        }
        Ok(layout)
    }

    /// The name of the style that the field's content parser reads.
    fn style(&self) -> Result<&'static str> {
        let (settings, at) = (&self.spec["content_args"], format!("{}/content_args", self.at));
        let found = match (self.spec["content"].as_str(), settings.get("string_delims")) {
            (Some("json"), None) => Some("json"),
            (Some("json"), Some(quotes)) => {
                let mut braced = MARKUPS.iter().filter(|markup| markup.is_braced);
                braced.find(|it| *quotes == json!([[it.stop, it.stop]])).map(|markup| markup.name)
            }
            (Some("xml-inline"), _) => {
                let regex = settings["tag_pattern"].as_str().unwrap_or_default();
                let elements = spell_out(regex, &[("key", "k"), ("value", "v")], &at)?;
                let writes = |markup: &&Markup| {
                    let Markup { key_open, key_close, stop, .. } = markup;
                    markup.openers.iter().any(|(opener, _)| {
                        let ours =
                            squeezed(&[key_open, "k", key_close, opener, "v", stop].concat());
                        elements.iter().any(|element| squeezed(element) == ours)
                    })
                };
                // Of two styles with the same tags, the later one takes a value as it stands.
                MARKUPS.iter().rfind(writes).map(|markup| markup.name)
            }
            _ => None,
        };
        found.ok_or_else(|| unsupported(&self.at, "its arguments are in no known style"))
    }
}

/// `text` up to its first `>` or `]`, if no tool's name comes sooner.
fn first_tag(text: &str) -> Option<&str> {
    let before_name = text.split(NAME).next()?;
    let tag = before_name.find(['>', ']']).map_or(before_name, |end| &before_name[..=end]);
    tag.starts_with(['<', '[']).then_some(tag)
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Each of `firsts` followed by each of `seconds`.
fn joined(firsts: &[String], seconds: &[String]) -> Vec<String> {
    firsts.iter().flat_map(|first| seconds.iter().map(move |it| format!("{first}{it}"))).collect()
}

fn spell_out(regex: &str, groups: Groups, at: &str) -> Result<Vec<String>> {
    let limits = Limits::default();
    let parsed = work::compile(&limits, || Regex::parse(regex, RegexDialect::Python, &limits));
    let parsed = parsed.map_err(|error| error.at(Place::Pointer(at.into())))?;
    let spelled = spellings(&parsed.hir, groups);
    spelled.ok_or_else(|| unsupported(at, "the regex matches too many texts to be a marker"))
}

/// Texts that `regex` matches. A repeat is taken once at most, and whitespace is a line feed.
fn spellings(regex: &Hir, groups: Groups) -> Option<Vec<String>> {
    let of = |part: &Hir| deeper(|| spellings(part, groups));
    let texts = match regex.kind() {
        _ if Extension::of(regex).is_some_and(|(kind, _)| kind != Extension::Atomic) => {
            vec![String::new()]
        }
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(text) => vec![str::from_utf8(&text.0).ok()?.into()],
        HirKind::Class(Class::Unicode(class)) => {
            let all = class.iter().flat_map(|range| range.start()..=range.end());
            let first = Vec::from_iter(all.take(MOST_SPELLINGS + 1));
            let is_space = first.len() <= MOST_SPELLINGS && first.contains(&'\n');
            if is_space { vec!["\n".into()] } else { first.into_iter().map(Into::into).collect() }
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Capture(group) => {
            match groups.iter().find(|(name, _)| group.name.as_deref() == Some(name)) {
                Some(&(_, text)) => vec![text.into()],
                None => of(&group.sub)?,
            }
        }
        HirKind::Repetition(repeat) => match repeat.min {
            0 => [vec![String::new()], of(&repeat.sub)?].concat(),
            1 => of(&repeat.sub)?,
            _ => return None,
        },
        HirKind::Alternation(parts) => parts.iter().map(of).collect::<Option<Vec<_>>>()?.concat(),
        HirKind::Concat(parts) => parts.iter().try_fold(vec![String::new()], |texts, part| {
            Some(joined(&texts, &of(part)?)).filter(|texts| texts.len() <= MOST_SPELLINGS)
        })?,
    };
    Some(texts).filter(|texts| texts.len() <= MOST_SPELLINGS)
}
