//! How one family of models writes reasoning, calls and answers.

use std::sync::{Arc, LazyLock, OnceLock};

use serde::Deserialize;

use crate::automata::regular::{Language, parse_with_case};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::compose::input::{invalid, parse};
use crate::syntax::compose::marker::Marker;
use crate::syntax::compose::part::{Kind, Part};
use crate::syntax::compose::schemas::style_named;
use crate::syntax::rules::label::{Callee, Role};

/// Each name with the text of `grammars/tools/NAME.json`, and then Qwen 3's name for Hermes' format.
macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, built_in!(@file $name)),)* ("qwen3", built_in!(@file "hermes"))]
    };
    (@file $name:literal) => {
        include_str!(concat!("../../../../grammars/tools/", $name, ".json"))
    };
}

/// Where several read a model's call, [`ToolFormat::for_model`] takes the first.
const BUILT_IN: [(&str, &str); 19] = built_in![
    "hermes",
    "qwen3-coder",
    "llama3",
    "harmony",
    "mistral",
    "mistral-v11",
    "mistral-v3",
    "gemma4",
    "deepseek-v3",
    "deepseek-v3.1",
    "deepseek-v3.2",
    "deepseek-v4",
    "deepseek-v4.1",
    "glm",
    "kimi-k2",
    "kimi-k3",
    "minimax-m2",
    "minimax-m3"
];

pub(super) const NAME: &str = "$NAME";
pub(super) const JSON_NAME: &str = "$JSON_NAME";
pub(super) const INDEX: &str = "$INDEX";
pub(super) const ID: &str = "$ID";
/// What the model makes up inside a marker, and the regex of each.
const MADE_UP: [(&str, &str); 2] = [(INDEX, "0|[1-9][0-9]{0,3}"), (ID, "[0-9A-Za-z]{9}")];

/// The markers around a model's reasoning, tool calls and answer.
///
/// A format is a small JSON file. Those in `grammars/tools/` are built in, and are there to be
/// copied and changed.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct ToolFormat(pub(super) Arc<Layout>);

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub(super) struct Layout {
    pub reasoning: Option<Block>,
    /// A remark that may come before the calls, where those cannot stand in free text.
    pub preamble: Option<Block>,
    #[serde(default)]
    pub triggers: Vec<String>,
    /// The markers around all the calls of a turn, if they stand together at its end.
    pub calls: Option<Block>,
    pub call: Block,
    pub before_arguments: Option<Spellings>,
    pub arguments: String,
    #[serde(default)]
    pub separator: Spellings,
    #[serde(default)]
    pub answer: Block,
    /// What a parser would misread in reasoning, a preamble or an answer.
    pub text_excludes: Option<Excludes>,
    /// What it would misread in an answer that also has calls.
    pub mixed_excludes: Option<Excludes>,
    /// What it would misread in a string of the arguments or of a response.
    pub string_excludes: Option<Excludes>,
    /// The id that the model's chat template expects of an earlier call.
    pub call_id: Option<String>,
    /// The text of the file.
    #[serde(skip)]
    source: String,
}

/// The texts in which none of a list of regexes has a match.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(try_from = "Vec<String>")]
pub(super) struct Excludes(pub Language);

impl TryFrom<Vec<String>> for Excludes {
    type Error = String;

    fn try_from(regexes: Vec<String>) -> Result<Self, String> {
        let limits = Limits::default();
        let parsed = regexes.iter().map(|regex| {
            parse_with_case(regex, false, &limits)
                .map_err(|error| error.about(format_args!("{regex:?}")))
        });
        let language = work::compile(&limits, || {
            Language::avoiding(&parsed.collect::<Result<Vec<_>>>()?, &limits)
        });
        match language {
            Ok(language) if language.matches("") => Ok(Excludes(language)),
            Ok(_) => Err("an excluded regex cannot match the empty text".into()),
            Err(error) => Err(error.cause().into()),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub(super) struct Block {
    pub begin: Spellings,
    pub end: Spellings,
    /// What stands between the end and whatever comes next.
    pub after: Spellings,
}

/// The texts that may stand at one place.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(super) enum Spellings {
    One(String),
    Several(Vec<String>),
}

impl Default for Spellings {
    fn default() -> Self {
        Spellings::One(String::new())
    }
}

impl Spellings {
    pub fn all(&self) -> &[String] {
        match self {
            Spellings::One(only) => std::slice::from_ref(only),
            Spellings::Several(all) => all,
        }
    }

    fn has_made_up_text(&self) -> bool {
        self.all().iter().any(|text| MADE_UP.iter().any(|(name, _)| text.contains(name)))
    }

    /// One of the texts, with any index or id in the place of its placeholder.
    pub fn part(&self) -> Part {
        if !self.has_made_up_text() {
            return Part::markers(self.all());
        }
        Part::choice(self.all().iter().map(|text| with_made_up_text(text, 0)))
    }
}

/// `text` as a part, in which the placeholders of `MADE_UP[kind..]` stand for their texts.
fn with_made_up_text(text: &str, kind: usize) -> Part {
    static LANGUAGES: LazyLock<[Language; MADE_UP.len()]> = LazyLock::new(|| {
        let language = |regex| work::shared(|| Language::from_regex(regex, &Limits::default()));
        MADE_UP.map(|(_, regex)| language(regex).expect("ten states pass no limit"))
    });
    let Some((placeholder, _)) = MADE_UP.get(kind) else { return Part::marker(text) };
    let mut parts = Vec::new();
    for stretch in text.split(placeholder) {
        if !parts.is_empty() {
            let role = if *placeholder == ID { Role::CallId } else { Role::CallIndex };
            parts.push(Part::new(Kind::Language(LANGUAGES[kind].clone())).in_role(role));
        }
        parts.push(with_made_up_text(stretch, kind + 1));
    }
    Part::sequence(parts)
}

impl Layout {
    /// The role of a call of the tool `name`.
    pub fn call_of(&self, name: &str) -> Role {
        let around_index = self.call_id.as_ref().and_then(|id| id.split_once(INDEX));
        let around_index =
            around_index.map(|(a, b)| (a.replace(NAME, name), b.replace(NAME, name)));
        Role::Call(Arc::new(Callee { name: name.into(), around_index }))
    }

    /// Anywhere else, a placeholder for an index or an id would be taken for plain text.
    fn check_placeholders(&self) -> Result<()> {
        let Layout { reasoning, preamble, calls, call, answer, separator, .. } = self;
        let blocks = [reasoning, preamble, calls].into_iter().flatten().chain([answer]);
        let fixed = blocks.flat_map(|block| [&block.begin, &block.end, &block.after]);
        if fixed.chain([&call.begin, &call.after, separator]).any(Spellings::has_made_up_text) {
            let cause =
                format!("{INDEX} and {ID} can stand only in `before_arguments` and `call.end`");
            return Err(invalid("", cause));
        }
        match &self.call_id {
            Some(id) if !id.contains(INDEX) => {
                Err(invalid("/call_id", format!("{id:?} has no {INDEX}, so ids would repeat")))
            }
            _ => Ok(()),
        }
    }
}

impl ToolFormat {
    /// The names that [`named`](Self::named) takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// A built-in format, such as `hermes`, `llama3` or `mistral`.
    pub fn named(name: &str) -> Result<Self> {
        static LOADED: [OnceLock<Result<ToolFormat>>; BUILT_IN.len()] =
            [const { OnceLock::new() }; BUILT_IN.len()];
        let Some(index) = BUILT_IN.iter().position(|&(known, _)| known == name) else {
            let names = Self::names().collect::<Vec<_>>().join(", ");
            let cause = format!("{name:?} is not a tool format; the built-in ones are {names}");
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        LOADED[index].get_or_init(|| work::shared(|| Self::from_json(BUILT_IN[index].1))).clone()
    }

    /// A format from the text of its file.
    pub fn from_json(text: &str) -> Result<Self> {
        let layout = Layout { source: text.into(), ..parse(text, &Limits::default())? };
        layout.check_placeholders()?;
        style_named(&layout.arguments).map_err(|error| invalid("/arguments", error.cause()))?;
        if layout.triggers.iter().any(|trigger| trigger.is_empty() || has_name(trigger)) {
            return Err(invalid("/triggers", "a trigger cannot be empty or hold the tool's name"));
        }
        for begin in layout.call.begin.all() {
            let is_triggered = layout.triggers.iter().any(|trigger| begin.starts_with(trigger));
            if !has_name(begin) {
                return Err(invalid(
                    "/call/begin",
                    format!("{begin:?} has no {NAME} or {JSON_NAME}"),
                ));
            } else if !is_triggered && !layout.triggers.is_empty() && layout.calls.is_none() {
                return Err(invalid("/call/begin", format!("{begin:?} begins with no trigger")));
            }
        }
        Ok(ToolFormat(Arc::new(layout)))
    }

    /// Its name, if it is built in.
    pub fn name(&self) -> Option<&'static str> {
        BUILT_IN.iter().find(|&&(_, text)| text == self.json()).map(|&(name, _)| name)
    }

    /// The text of its file.
    pub fn json(&self) -> &str {
        &self.0.source
    }
}

fn has_name(template: &str) -> bool {
    template.contains(NAME) || template.contains(JSON_NAME)
}

/// `template` with a tool's name in it. The name is never read as a control token or a placeholder.
pub(super) fn with_name(template: &str, name: &str) -> Marker {
    let (quoted, mut marker) = (serde_json::Value::from(name).to_string(), Marker::default());
    for (index, stretch) in template.split(JSON_NAME).enumerate() {
        marker = marker.then_plain(if index > 0 { &quoted } else { "" });
        for (index, text) in stretch.split(NAME).enumerate() {
            marker = marker.then_plain(if index > 0 { name } else { "" }).then(text);
        }
    }
    marker
}
