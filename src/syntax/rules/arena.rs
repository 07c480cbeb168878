//! The form that every context-free grammar is written in, whatever its source.

use std::collections::HashMap;
use std::sync::Arc;

use regex_syntax::hir::ClassUnicode;

use super::free_text::Atom;
use super::label::{Capture, CaptureId, Mark};
use super::tokens::{NamedTokens, TokenName};
use crate::automata::regular::Language;
use crate::support::ByteSet;
use crate::syntax::schema::JsonSource;
use crate::vocab::TokenId;

/// A set of texts, as an index into its [`Rules`]. It may be used any number of times.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Expr(pub(super) u32);

impl Expr {
    /// No text.
    pub const NOTHING: Expr = Expr(0);
    /// The empty text alone.
    pub const EMPTY: Expr = Expr(1);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The parts of a node always come before it. Only the body of a rule may come later.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) enum Node {
    Literal(Arc<str>),
    Chars(Arc<[(char, char)]>),
    Text {
        language: Language,
        max_tokens: Option<u32>,
    },
    /// A text that is not empty, after which none of the bytes of `veto` comes. A space can.
    Vetoing {
        language: Language,
        veto: ByteSet,
    },
    Tokens(u32),
    Embedded(u32),
    Sequence(Arc<[Expr]>),
    Choice(Arc<[Expr]>),
    Repeat {
        body: Expr,
        min: u64,
        max: Option<u64>,
    },
    Rule(u32),
    Mark(Mark),
    Captured {
        capture: CaptureId,
        body: Expr,
    },
    /// A text that is not empty, and that a later step puts in its place.
    Placeholder(u8),
}

/// An arena of expressions, in which equal ones are one.
pub(crate) struct Rules {
    pub(super) nodes: Vec<Node>,
    pub(super) bodies: Vec<Expr>,
    pub(super) token_sets: Vec<NamedTokens>,
    pub(super) embeds: Vec<JsonSource>,
    /// Whether a token stands for the text of its name.
    pub spells_tokens: bool,
    /// Whether [labels](super::label) are written, or only the texts in them.
    pub keeps_labels: bool,
    pub(super) captures: Vec<Capture>,
    pub(super) capture_ids: HashMap<Capture, CaptureId>,
    ids: HashMap<Node, Expr>,
    single_tokens: HashMap<TokenId, Expr>,
}

impl Rules {
    pub fn new() -> Self {
        Rules {
            nodes: vec![Node::Choice(Arc::new([])), Node::Sequence(Arc::new([]))],
            bodies: Vec::new(),
            token_sets: Vec::new(),
            embeds: Vec::new(),
            spells_tokens: false,
            keeps_labels: false,
            captures: Vec::new(),
            capture_ids: HashMap::new(),
            ids: HashMap::new(),
            single_tokens: HashMap::new(),
        }
    }

    /// A copy that will only be read, and so needs no table of equal expressions.
    pub(super) fn frozen(&self) -> Self {
        let (nodes, bodies) = (self.nodes.clone(), self.bodies.clone());
        let (token_sets, embeds) = (self.token_sets.clone(), self.embeds.clone());
        Rules { nodes, bodies, token_sets, embeds, captures: self.captures.clone(), ..Rules::new() }
    }

    pub(super) fn intern(&mut self, node: Node) -> Expr {
        const INTERN_WORK: usize = 20;
        crate::support::work::charge(INTERN_WORK);
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Expr(self.nodes.len() as u32 - 1)
        })
    }

    /// The number of expressions.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.index()]
    }

    /// What `expr` is made of. That of a rule is its body.
    pub fn parts(&self, expr: Expr) -> &[Expr] {
        match self.node(expr) {
            Node::Sequence(parts) | Node::Choice(parts) => parts,
            Node::Repeat { body, .. } | Node::Captured { body, .. } => std::slice::from_ref(body),
            Node::Rule(rule) => std::slice::from_ref(&self.bodies[*rule as usize]),
            _ => &[],
        }
    }

    /// `root` and all that it is made of, nearest first.
    pub fn reachable(&self, root: Expr) -> Vec<Expr> {
        let (mut found, mut is_found, mut done) = (vec![root], vec![false; self.nodes.len()], 0);
        is_found[root.index()] = true;
        while let Some(&expr) = found.get(done) {
            let is_new = |part: &&Expr| !std::mem::replace(&mut is_found[part.index()], true);
            found.extend(self.parts(expr).iter().filter(is_new));
            done += 1;
        }
        found
    }

    /// Exactly this text, in any tokenisation. It never matches a control token.
    pub fn literal(&mut self, text: &str) -> Expr {
        if text.is_empty() { Expr::EMPTY } else { self.intern(Node::Literal(text.into())) }
    }

    /// One character of `class`.
    pub fn chars(&mut self, class: &ClassUnicode) -> Expr {
        match class.ranges() {
            [] => Expr::NOTHING,
            [only] if only.start() == only.end() => {
                self.literal(only.start().encode_utf8(&mut [0; 4]))
            }
            all => self.intern(Node::Chars(all.iter().map(|r| (r.start(), r.end())).collect())),
        }
    }

    /// Any string of `language`. [`Language::any`] is free text.
    pub fn text(&mut self, language: Language) -> Expr {
        if language.is_empty() {
            return Expr::NOTHING;
        }
        self.intern(Node::Text { language, max_tokens: None })
    }

    /// A string of `language` that has `max_tokens` tokens to itself. A character that the last of them
    /// leaves half written is still finished, and a text that cannot end there takes a shortest way to
    /// where it can.
    pub fn capped_text(&mut self, language: Language, max_tokens: u32) -> Expr {
        if language.is_empty() || max_tokens == 0 {
            return if language.matches("") { Expr::EMPTY } else { Expr::NOTHING };
        }
        self.intern(Node::Text { language, max_tokens: Some(max_tokens) })
    }

    /// One whole token of `set`. Repeat it for a run of tokens with a cap.
    pub fn token(&mut self, set: NamedTokens) -> Expr {
        if self.spells_tokens {
            let texts: Vec<_> = set.spellings().iter().map(|text| self.literal(text)).collect();
            return self.choice(texts);
        }
        self.token_sets.push(set);
        self.intern(Node::Tokens(self.token_sets.len() as u32 - 1))
    }

    /// Exactly these characters and tokens.
    pub fn atoms(&mut self, atoms: &[Atom]) -> Expr {
        let (mut parts, mut text) = (Vec::new(), String::new());
        for &atom in atoms {
            match atom {
                Atom::Char(c) => text.push(c),
                Atom::Control(id) => {
                    let known = self.single_tokens.get(&id).copied();
                    let token = known
                        .unwrap_or_else(|| self.token(NamedTokens::of([TokenName::Ids(id..=id)])));
                    self.single_tokens.insert(id, token);
                    parts.extend([self.literal(&std::mem::take(&mut text)), token]);
                }
            }
        }
        parts.push(self.literal(&text));
        self.sequence(parts)
    }

    /// A text that another recogniser reads, such as the JSON of a schema.
    pub fn embed(&mut self, source: JsonSource) -> Expr {
        self.embeds.push(source);
        self.intern(Node::Embedded(self.embeds.len() as u32 - 1))
    }

    pub fn sequence(&mut self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        let parts: Vec<_> = parts.into_iter().filter(|&part| part != Expr::EMPTY).collect();
        match parts[..] {
            [] => Expr::EMPTY,
            [only] => only,
            _ if parts.contains(&Expr::NOTHING) => Expr::NOTHING,
            _ => self.intern(Node::Sequence(parts.into())),
        }
    }

    pub fn choice(&mut self, branches: impl IntoIterator<Item = Expr>) -> Expr {
        let mut branches: Vec<_> = branches.into_iter().filter(|&b| b != Expr::NOTHING).collect();
        branches.sort_unstable();
        branches.dedup();
        match branches[..] {
            [] => Expr::NOTHING,
            [only] => only,
            _ => self.intern(Node::Choice(branches.into())),
        }
    }

    pub fn optional(&mut self, body: Expr) -> Expr {
        self.choice([Expr::EMPTY, body])
    }

    /// `min` to `max` copies of `body`. The cost grows with the logarithm of the counts.
    pub fn repeat(&mut self, body: Expr, min: u64, max: Option<u64>) -> Expr {
        match (body, min, max) {
            (_, _, Some(max)) if min > max => Expr::NOTHING,
            (Expr::EMPTY, ..) | (Expr::NOTHING, 0, _) | (_, _, Some(0)) => Expr::EMPTY,
            (Expr::NOTHING, ..) | (_, 1, Some(1)) => body,
            (_, 0, Some(1)) => self.optional(body),
            _ => self.intern(Node::Repeat { body, min, max }),
        }
    }

    /// An expression that can be used before it is [defined](Self::define), for recursion. Until
    /// then it matches nothing.
    pub fn declare(&mut self) -> Expr {
        self.bodies.push(Expr::NOTHING);
        self.intern(Node::Rule(self.bodies.len() as u32 - 1))
    }

    /// Gives `rule`, which [`declare`](Self::declare) returned, its meaning.
    pub fn define(&mut self, rule: Expr, body: Expr) {
        let &Node::Rule(index) = self.node(rule) else { unreachable!("only rules are defined") };
        self.bodies[index as usize] = body;
    }
}
