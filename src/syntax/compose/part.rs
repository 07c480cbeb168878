//! The tree that every composed grammar is written in.

use std::sync::Arc;

use regex_syntax::hir::Hir;
use rustc_hash::FxHashSet;

use super::marker::Marker;
use crate::automata::regular::{Language, NamedGroups};
use crate::error::{Error, ErrorKind, Place, Warning};
use crate::limits::Limits;
use crate::syntax::rules::CfgSource;
pub(crate) use crate::syntax::rules::SpanCount;
use crate::syntax::rules::label::{Capture, Identity, Role};
use crate::syntax::schema::JsonSource;
use crate::vocab::TokenId;

/// A set of texts. Clones are one part, which is lowered once.
#[derive(Clone)]
pub(crate) struct Part(Arc<Node>);

struct Node {
    kind: Kind,
    depth: usize,
    /// Why no text fits, if that is known without a vocabulary.
    conflict: Option<Error>,
    warnings: Vec<Warning>,
    label: Option<Label>,
}

/// What a part means to a parser.
pub(crate) enum Label {
    Role(Role),
    Capture(Capture),
    /// A value whose JSON is written out in parts, with runs of whitespace up to this length.
    Json(u16),
}

pub(crate) enum Kind {
    /// No text, for a reason that is worth a warning.
    Nothing(Error),
    Marker(Marker),
    /// One token of the list, or if `is_negated` any other but a stop id.
    Token {
        listed: Vec<TokenRef>,
        is_negated: bool,
        place: Option<Place>,
    },
    Text {
        text: FreeText,
        max_chars: Option<u64>,
        max_tokens: Option<u32>,
    },
    /// Free text in which each of `triggers` must be the beginning of a span's marker.
    Triggered {
        text: FreeText,
        triggers: Vec<String>,
        spans: Vec<MarkedPart>,
        count: SpanCount,
    },
    /// One of the spans.
    Spans(Vec<MarkedPart>),
    /// Up to this many of JSON's whitespace characters.
    Spaces(u16),
    Language(Language),
    /// A regex in which a control token's name means that token. Where it has none, it is `plain`.
    MarkedRegex {
        regex: Hir,
        plain: Part,
        pointer: String,
    },
    Rules(CfgSource),
    /// Rules in whose literals a control token's name means that token.
    MarkedRules(CfgSource),
    /// A schema, and the pointer to it in the caller's text.
    Schema(JsonSource, String),
    Sequence(Vec<Part>),
    Choice(Vec<Part>),
    Repeat {
        body: Part,
        min: u64,
        max: Option<u64>,
    },
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum TokenRef {
    Id(TokenId),
    /// A control token's name, or the text of a whole token.
    Name(String),
}

/// Any text without certain strings.
#[derive(Clone, Default, Eq, Hash, PartialEq)]
pub(crate) struct FreeText {
    pub excludes: Vec<String>,
    /// These are left out too, but a control token's name in one means only that token.
    pub markers: Vec<String>,
    /// It is also a text of this language, and then takes no control token.
    pub within: Option<Language>,
    /// Whether it may hold the control tokens that are neither left out nor stop ids.
    pub takes_controls: bool,
    /// A token that ends it, and so is left out.
    pub end_token: Option<TokenRef>,
}

/// A marker and what follows it.
pub(crate) type MarkedPart = (Marker, Part);

impl Kind {
    /// The token, if this is exactly one.
    pub fn only_token(&self) -> Option<&TokenRef> {
        match self {
            Kind::Token { listed, is_negated: false, .. } if listed.len() == 1 => listed.first(),
            _ => None,
        }
    }

    pub fn parts(&self) -> Vec<&Part> {
        match self {
            Kind::Triggered { spans, .. } | Kind::Spans(spans) => {
                spans.iter().map(|(_, part)| part).collect()
            }
            Kind::Sequence(parts) | Kind::Choice(parts) => parts.iter().collect(),
            Kind::Repeat { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

impl Part {
    pub fn new(kind: Kind) -> Self {
        Part::with_warnings(kind, Vec::new())
    }

    pub fn with_warnings(kind: Kind, warnings: Vec<Warning>) -> Self {
        let parts = kind.parts();
        let first_conflict = || parts.iter().find_map(|part| part.conflict().cloned());
        let conflict = match &kind {
            Kind::Nothing(error) => Some(error.clone()),
            Kind::Sequence(_) | Kind::Repeat { min: 1.., .. } => first_conflict(),
            Kind::Choice(_) | Kind::Spans(_)
                if parts.iter().all(|part| part.conflict().is_some()) =>
            {
                let no_branch = || Error::new(ErrorKind::Unsatisfiable, "a choice has no branch");
                Some(first_conflict().unwrap_or_else(no_branch))
            }
            _ => None,
        };
        let depth = 1 + parts.iter().map(|part| part.depth()).max().unwrap_or(0);
        Part(Arc::new(Node { kind, depth, conflict, warnings, label: None }))
    }

    /// The same texts with a label. That adds no level of nesting.
    pub fn labelled(mut self, label: Label) -> Self {
        if let Some(node) = Arc::get_mut(&mut self.0).filter(|node| node.label.is_none()) {
            node.label = Some(label);
            return self;
        }
        let (depth, conflict) = (self.depth(), self.conflict().cloned());
        let (kind, warnings) = (Kind::Sequence(vec![self]), Vec::new());
        Part(Arc::new(Node { kind, depth, conflict, warnings, label: Some(label) }))
    }

    pub fn in_role(self, role: Role) -> Self {
        self.labelled(Label::Role(role))
    }

    /// The same texts, which are the matches of `regex`, with its named groups as captures.
    pub fn with_groups(self, regex: &Hir, limits: &Limits) -> Self {
        if !NamedGroups::are_in(regex) {
            return self;
        }
        let groups = Identity(Arc::new(NamedGroups::new(regex.clone(), limits)));
        self.labelled(Label::Capture(Capture::Groups(groups)))
    }

    pub fn marker(text: &str) -> Self {
        Part::new(Kind::Marker(Marker::new(text)))
    }

    /// One of some markers.
    pub fn markers(texts: &[String]) -> Self {
        Part::new(Kind::Spans(
            texts.iter().map(|text| (Marker::new(text), Part::sequence([]))).collect(),
        ))
    }

    pub fn text(text: FreeText, max_tokens: Option<u32>) -> Self {
        Part::new(Kind::Text { text, max_chars: None, max_tokens })
    }

    pub fn sequence(parts: impl IntoIterator<Item = Part>) -> Self {
        Part::new(Kind::Sequence(parts.into_iter().collect()))
    }

    pub fn choice(parts: impl IntoIterator<Item = Part>) -> Self {
        Part::new(Kind::Choice(parts.into_iter().collect()))
    }

    pub fn repeat(self, min: u64, max: Option<u64>) -> Self {
        Part::new(Kind::Repeat { body: self, min, max })
    }

    pub fn optional(self) -> Self {
        self.repeat(0, Some(1))
    }

    /// One or more of this, with `separator` between them.
    pub fn separated_by(self, separator: Part) -> Self {
        Part::sequence([self.clone(), Part::sequence([separator, self]).repeat(0, None)])
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn label(&self) -> Option<&Label> {
        self.0.label.as_ref()
    }

    pub fn depth(&self) -> usize {
        self.0.depth
    }

    pub fn conflict(&self) -> Option<&Error> {
        self.0.conflict.as_ref()
    }

    /// The warnings that it was made with.
    pub(super) fn own_warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// An estimate of what it and its parts hold, beside the schemas and automata that a compiled
    /// grammar shares with it.
    pub fn memory_bytes(&self) -> usize {
        /// A marker, with its allocations.
        const MARKER_BYTES: usize = 128;
        let own = |part: &Part| match part.kind() {
            Kind::Rules(source) | Kind::MarkedRules(source) => source.memory_bytes(),
            Kind::Triggered { spans, .. } | Kind::Spans(spans) => spans.len() * MARKER_BYTES,
            _ => 0,
        };
        self.all().map(|part| size_of::<Node>() + own(part)).sum()
    }

    /// It and all that it is made of, each once, in the order of the text.
    pub(super) fn all(&self) -> impl Iterator<Item = &Part> {
        let (mut pending, mut seen) = (vec![self], FxHashSet::default());
        std::iter::from_fn(move || {
            let part = std::iter::from_fn(|| pending.pop()).find(|part| seen.insert(part.id()))?;
            pending.extend(part.kind().parts().into_iter().rev());
            Some(part)
        })
    }

    /// The same for all clones, and for no other part that is alive.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}
