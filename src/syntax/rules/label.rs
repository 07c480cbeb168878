//! What the parts of a grammar mean to a parser.
//!
//! Labels change no text. The rules for masks are built without them, and those for a parser with
//! them. There a label takes one of two forms:
//!
//! - A *role*, such as reasoning or a call, has a *mark* on each side: a terminal without text. So a
//!   parser knows of a role as soon as it begins, and can stream what lies in it.
//! - A *capture* is a rule of its own, which is known once it is complete. It needs no mark before
//!   it, and so may be left-recursive.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::arena::{Expr, Node, Rules};
use super::network::{StateId, Symbol};
use crate::automata::regular::{Language, NamedGroups};
use crate::syntax::schema::JsonSource;

/// A part of the output that a parser reports while it is being written.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum Role {
    Reasoning,
    Content,
    /// A span inside free text, which is no part of that text.
    Span,
    /// All of a call that comes after the tool's name.
    Call(Arc<Callee>),
    /// An id that the model has made up for its call.
    CallId,
    /// The number that the model has given its call.
    CallIndex,
    /// A value of the embedded schema with this index.
    Value(u32),
    /// A string that a style writes with nothing around it. One of finitely many is not streamed.
    BareString {
        is_streamed: bool,
    },
}

/// The tool of a call.
#[derive(Eq, Hash, PartialEq)]
pub(crate) struct Callee {
    pub name: String,
    /// What stands before and after a [`Role::CallIndex`] in the call's id, if the id is made of that.
    pub around_index: Option<(String, String)>,
}

/// A part of the output that a parser looks up afterwards.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum Capture {
    Named(Arc<str>),
    /// A text that ends in a match of the language. The text before that has the first name, and the
    /// match has the second.
    Suffixed(Language, [Option<Arc<str>>; 2]),
    /// A match of a regex.
    Groups(Identity<NamedGroups>),
    /// Text that Lark ignores. No capture begins or ends with it.
    Ignored,
}

/// A shared value that equals only its clones.
pub(crate) struct Identity<T>(pub Arc<T>);

impl<T> Clone for Identity<T> {
    fn clone(&self) -> Self {
        Identity(self.0.clone())
    }
}

impl<T> PartialEq for Identity<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Identity<T> {}

impl<T> Hash for Identity<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// A terminal without text.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum Mark {
    Begin(Role),
    /// The end of the innermost role.
    End,
}

/// An index of [`Rules::captures`], and then of [`Labels::captures`].
pub(crate) type CaptureId = u32;

/// The labels of a network. Those of a network for masks are empty.
#[derive(Clone, Default)]
pub(crate) struct Labels {
    pub captures: Vec<Capture>,
    /// The mark that each terminal is, as far as the last that is one.
    pub(super) marks: Vec<Option<Mark>>,
    /// The capture that each rule is, as far as the last that is one.
    pub(super) rules: Vec<Option<CaptureId>>,
    /// For an edge without text that goes around some captures: those, which are empty there.
    pub skipped: FxHashMap<(StateId, StateId), Vec<CaptureId>>,
    /// The last state of each rule.
    pub last_states: Vec<StateId>,
}

impl Labels {
    #[inline]
    pub fn mark(&self, symbol: Symbol) -> Option<&Mark> {
        self.marks.get(symbol.index()).filter(|_| !symbol.is_rule())?.as_ref()
    }

    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.marks.iter().flatten()
    }

    #[inline]
    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    #[inline]
    pub fn capture_of(&self, rule: Symbol) -> Option<CaptureId> {
        *self.rules.get(rule.index())?
    }
}

/// Each of these gives the bare text unless the rules [keep labels](Rules::keeps_labels).
impl Rules {
    /// Rules that keep their labels.
    pub fn labelled() -> Self {
        let mut rules = Rules::new();
        rules.keeps_labels = true;
        rules
    }

    pub fn in_role(&mut self, role: Role, body: Expr) -> Expr {
        if !self.keeps_labels {
            return body;
        }
        let [begin, end] = [Mark::Begin(role), Mark::End].map(|mark| self.intern(Node::Mark(mark)));
        self.sequence([begin, body, end])
    }

    /// The texts of a schema, as a value.
    pub fn value(&mut self, source: JsonSource) -> Expr {
        let text = self.embed(source);
        self.in_role(Role::Value(self.embeds.len() as u32 - 1), text)
    }

    /// `body` as a value of `source`, which must have all its texts.
    pub fn as_value(&mut self, source: JsonSource, body: Expr) -> Expr {
        self.embeds.push(source);
        self.in_role(Role::Value(self.embeds.len() as u32 - 1), body)
    }

    pub fn captured(&mut self, capture: &Capture, body: Expr) -> Expr {
        if !self.keeps_labels {
            return body;
        }
        let id = *self.capture_ids.entry(capture.clone()).or_insert_with(|| {
            self.captures.push(capture.clone());
            self.captures.len() as CaptureId - 1
        });
        self.recaptured(id, body)
    }

    /// `body` in the place of the body of a capture that these rules have.
    pub(super) fn recaptured(&mut self, capture: CaptureId, body: Expr) -> Expr {
        if !self.keeps_labels || body == Expr::NOTHING || body == Expr::EMPTY {
            return body;
        }
        self.intern(Node::Captured { capture, body })
    }

    /// `gap` as ignored text, which matters only where there are captures.
    pub(super) fn ignored(&mut self, gap: Expr) -> Expr {
        if self.captures.is_empty() { gap } else { self.captured(&Capture::Ignored, gap) }
    }
}
