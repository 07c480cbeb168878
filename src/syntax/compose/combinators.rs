//! The public ways to make a grammar of other grammars.

use super::lower::Lowering;
use super::marker::Marker;
use super::part::{FreeText, Kind, Part, SpanCount, TokenRef};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::grammar::Grammar;
use crate::syntax::rules::Expr;

/// The parts of some grammars, and the limits of a grammar that is made of them.
fn parts(grammars: impl IntoIterator<Item = Grammar>) -> (Vec<Part>, Limits) {
    let (parts, limits): (_, Vec<_>) = grammars.into_iter().map(|it| (it.root, it.limits)).unzip();
    (parts, Limits::of_parts(&limits))
}

fn leaf(kind: Kind) -> Grammar {
    Grammar { root: Part::new(kind), limits: Limits::default() }
}

fn triggered(spans: Vec<(String, Grammar)>, count: SpanCount) -> Result<Grammar> {
    let (triggers, grammars): (Vec<_>, Vec<_>) = spans.into_iter().unzip();
    if triggers.iter().any(String::is_empty) {
        return Err(Error::new(ErrorKind::Argument, "a trigger or marker cannot be empty"));
    }
    let (parts, limits) = parts(grammars);
    let spans = triggers.iter().map(|trigger| Marker::new(trigger)).zip(parts).collect();
    let kind = Kind::Triggered { text: FreeText::default(), triggers, spans, count };
    Part::new(kind).into_grammar(&limits)
}

/// The regular grammar that `operate` makes of some others.
fn regular<const N: usize>(
    operands: [&Grammar; N],
    operate: impl FnOnce(&mut Lowering, [Expr; N], &Limits) -> Result<Expr>,
) -> Result<Grammar> {
    let (parts, limits) = parts(operands.map(Grammar::clone));
    let languages = work::compile(&limits, || {
        let (mut lowering, mut exprs) = (Lowering::new(None, &limits), [Expr::NOTHING; N]);
        for (expr, part) in exprs.iter_mut().zip(&parts) {
            let lowered = lowering.lower(part)?;
            *expr = lowering.rules.without_rules(lowered)?;
        }
        let result = operate(&mut lowering, exprs, &limits)?;
        if result == Expr::NOTHING {
            let cause = "the intersection or negation leaves no text";
            return Err(Error::new(ErrorKind::Unsatisfiable, cause));
        }
        lowering.rules.languages(result, &limits)
    })?;
    Part::choice(languages.into_iter().map(|language| Part::new(Kind::Language(language))))
        .into_grammar(&limits)
}

/// Composition. A part keeps the options that it was made with, and the whole keeps the parts'
/// [`Limits`]: each limit that a part has changed from its default, and the largest if several have.
///
/// ```
/// use maskwright::Grammar;
///
/// let thought = [Grammar::literal("<think>"), Grammar::text_until("</think>")?];
/// let answer = Grammar::from_json_schema(r#"{"type": "integer"}"#)?;
/// let grammar = Grammar::sequence([Grammar::sequence(thought)?.repeat(0, Some(1))?, answer])?;
/// # Ok::<(), maskwright::Error>(())
/// ```
impl Grammar {
    /// Exactly this text, in any tokenisation. It never matches a control token.
    pub fn literal(text: &str) -> Self {
        let marker = Marker::default().then_plain(text);
        leaf(Kind::Marker(marker))
    }

    /// The control token of this name, or else the one token with this text. The compile fails if
    /// the vocabulary has neither.
    pub fn control_token(name: &str) -> Self {
        let listed = vec![TokenRef::Name(name.into())];
        leaf(Kind::Token { listed, is_negated: false, place: None })
    }

    /// Any text up to the first `marker`, and that marker. A control token's name in the marker
    /// means that token.
    pub fn text_until(marker: &str) -> Result<Self> {
        triggered(vec![(marker.into(), Grammar::literal(""))], SpanCount::One)
    }

    /// Any text, in which each trigger is followed by a text of its grammar. A control token's name
    /// in a trigger means that token.
    pub fn triggered(
        spans: impl IntoIterator<Item = (impl Into<String>, Grammar)>,
    ) -> Result<Self> {
        let spans = spans.into_iter().map(|(trigger, rest)| (trigger.into(), rest));
        triggered(spans.collect(), SpanCount::Any)
    }

    /// A text of each grammar, one after the other.
    pub fn sequence(grammars: impl IntoIterator<Item = Grammar>) -> Result<Self> {
        let (parts, limits) = parts(grammars);
        Part::sequence(parts).into_grammar(&limits)
    }

    /// A text of any one of the grammars.
    pub fn choice(grammars: impl IntoIterator<Item = Grammar>) -> Result<Self> {
        let (parts, limits) = parts(grammars);
        Part::choice(parts).into_grammar(&limits)
    }

    /// From `min` to `max` texts of this grammar. `None` is no upper bound.
    pub fn repeat(&self, min: u64, max: Option<u64>) -> Result<Self> {
        if let Some(max) = max.filter(|&max| max < min) {
            let cause = format!("a repeat's minimum {min} is above its maximum {max}");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        self.root.clone().repeat(min, max).into_grammar(&self.limits)
    }

    /// The texts of both grammars. Each must be a regex, a list of choices, a literal, an
    /// intersection, a complement, GBNF or Lark whose rules recur only at their ends, or any
    /// sequence, choice or repeat of those.
    pub fn intersection(&self, other: &Grammar) -> Result<Self> {
        regular([self, other], |lowering, [a, b], limits| lowering.rules.intersection(a, b, limits))
    }

    /// All texts but this grammar's. It must be regular, as for [`intersection`](Self::intersection).
    pub fn complement(&self) -> Result<Self> {
        regular([self], |lowering, [only], limits| lowering.rules.complement(only, limits))
    }
}
