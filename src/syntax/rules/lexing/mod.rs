//! Turns what a lexer would decide into plain rules.
//!
//! In Lark a terminal takes its longest match, a lazy rule wins once its marker is written, and
//! indentation opens and closes blocks. The engine has no lexer, and lets a terminal end anywhere.
//! So the rules are rewritten until every way through them is one that a lexer would take. Masks,
//! completions and random texts then hold without knowing of any of this.
//!
//! A reader registers each use of a terminal, a *lexeme*, in a [`Lexicon`]. Then:
//!
//! | Module | Its step |
//! | --- | --- |
//! | `graph` | Copies the rules, with the ignored text in its places, and finds what can come next |
//! | `lexemes` | Gives each lexeme its guards: the conditions on the text that follows it |
//! | `contexts` | Reads a lexeme in a *context*, which holds the guards that are still undecided |
//! | `specialise` | Writes each rule once for each context that matters to it, and drops what is dead |
//! | `exceptions` | Lets a lexeme end anywhere if it could otherwise never be followed |
//! | `columns` | Writes each block once for each column that it can begin in |
//!
//! # Example
//!
//! Take `start: (NAME | "(" ")") ("x" | "!")` with `NAME: /[a-z]+/`. After `NAME` the context says
//! that no letter comes next, which rules out `"x"`. So the rule becomes
//! `NAME "!" | "(" ")" ("x" | "!")`.
//!
//! # Vetoes
//!
//! That split is costly in a real language, where it would reach every level of an expression, and
//! the parser would follow all the copies at once. But there a space may stand after each word, so
//! that no such condition can lead to a dead end. The word then keeps a *veto*, a set of bytes that
//! cannot come right after it, and its rules stay whole. The engine knows of vetoes, and that a space
//! gets around one.

mod columns;
mod contexts;
mod exceptions;
mod graph;
mod lexemes;
mod specialise;
mod starts;

use std::rc::Rc;

use crate::automata::regular::Surrounded;
use rustc_hash::FxHashMap;

use super::arena::{Expr, Rules};
use crate::error::{Place, Result, Warning};
use crate::limits::Limits;
use columns::Grid;
use contexts::Contexts;
use graph::Graph;
use specialise::Specialiser;

/// Finding a warning's place reads the text before it.
const MOST_WARNINGS: usize = 100;

/// A terminal, a token or a schema, as a rule uses it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) struct Lexeme {
    pub text: Expr,
    pub role: Role,
    /// Its index in the lexicon, if its lookarounds see the text around it.
    pub surrounded: Option<usize>,
}

impl Lexeme {
    pub fn new(text: Expr, role: Role) -> Self {
        Lexeme { text, role, surrounded: None }
    }
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Role {
    Greedy,
    /// Once it has matched, it wins over the lexemes that could have begun where it did.
    Lazy,
    /// Its end is the indentation of the next line.
    LineBreak,
}

/// The text that a grammar ignores between its lexemes.
pub(crate) struct Gap {
    /// Each with its offset in the grammar.
    pub ignored: Vec<(Lexeme, usize)>,
    /// Whether at most one ignored text may stand at a place.
    pub is_once: bool,
    pub is_at_start: bool,
    /// The lexeme that ends a line, if the grammar has indentation. Brackets make it ignored text.
    pub line_break: Option<(Lexeme, usize)>,
}

#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub(crate) struct GapId(usize);

/// What one of the lexicon's expressions stands for.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Mark {
    /// A lexeme and the gap after it.
    Word {
        lexeme: Lexeme,
        gap: GapId,
        offset: usize,
    },
    /// A gap, as far as any word can follow it.
    Gap(GapId),
    /// The line comments at the end of a gap.
    Comments(GapId),
    Indent {
        offset: usize,
    },
    Dedent {
        offset: usize,
    },
}

/// How a lexicon is turned into rules.
#[derive(Clone, Copy)]
pub(crate) struct Lexing<'a> {
    pub longest_match: bool,
    /// Whether a lexeme may keep a veto on a byte. Without any veto, regular rules stay regular.
    pub can_veto: fn(u8) -> bool,
    pub limits: &'a Limits,
    /// The place of an offset in the grammar.
    pub place: &'a dyn Fn(usize) -> Place,
}

/// The uses of terminals in some rules. The expressions that it hands out mean nothing until it is
/// [resolved](Self::resolve).
#[derive(Default)]
pub(crate) struct Lexicon {
    gaps: Vec<Gap>,
    surrounded: Vec<Rc<Surrounded>>,
    marks: Vec<(Expr, Mark)>,
    exprs: FxHashMap<Mark, Expr>,
}

impl Lexicon {
    pub fn gap(&mut self, gap: Gap) -> GapId {
        self.gaps.push(gap);
        GapId(self.gaps.len() - 1)
    }

    pub fn surrounded(
        &mut self,
        rules: &mut Rules,
        it: Surrounded,
        limits: &Limits,
    ) -> Result<Lexeme> {
        let text = rules.text(it.texts(|_| true, limits)?);
        self.surrounded.push(Rc::new(it));
        Ok(Lexeme { text, role: Role::Greedy, surrounded: Some(self.surrounded.len() - 1) })
    }

    /// `lexeme`, which is used at `offset`, and the ignored text after it.
    pub fn word(&mut self, rules: &mut Rules, lexeme: Lexeme, gap: GapId, offset: usize) -> Expr {
        match lexeme.text {
            Expr::EMPTY | Expr::NOTHING => lexeme.text,
            _ => self.mark(rules, Mark::Word { lexeme, gap, offset }),
        }
    }

    /// `start`, with the ignored text around it.
    pub fn whole(&mut self, rules: &mut Rules, start: Expr, gap: GapId) -> Expr {
        let lead = if self.gaps[gap.0].is_at_start {
            self.mark(rules, Mark::Gap(gap))
        } else {
            Expr::EMPTY
        };
        let parts = [lead, start, self.mark(rules, Mark::Comments(gap))];
        rules.sequence(parts)
    }

    /// Another grammar where a word could stand.
    pub fn enclosed(&mut self, rules: &mut Rules, inside: Expr, gap: GapId) -> Expr {
        let parts =
            [self.mark(rules, Mark::Comments(gap)), inside, self.mark(rules, Mark::Gap(gap))];
        rules.sequence(parts)
    }

    /// The start of a block. A [`dedent`](Self::dedent) must come later in the same sequence.
    pub fn indent(&mut self, rules: &mut Rules, offset: usize) -> Expr {
        self.mark(rules, Mark::Indent { offset })
    }

    pub fn dedent(&mut self, rules: &mut Rules, offset: usize) -> Expr {
        self.mark(rules, Mark::Dedent { offset })
    }

    fn mark(&mut self, rules: &mut Rules, mark: Mark) -> Expr {
        *self.exprs.entry(mark).or_insert_with_key(|mark| {
            let expr = rules.declare();
            self.marks.push((expr, *mark));
            expr
        })
    }

    /// The texts of `root` that a lexer would read. Each lexeme that may end anywhere gets a warning.
    pub fn resolve(
        self,
        rules: &mut Rules,
        root: Expr,
        lexing: Lexing,
        warnings: &mut Vec<Warning>,
    ) -> Result<Expr> {
        let mut graph = Graph::new(&self, rules, root, lexing)?;
        lexemes::prepare(&mut graph, rules, lexing)?;
        if graph.is_context_free() {
            self.define_plainly(rules);
            return Ok(root);
        }
        let mut specialiser = Specialiser::new(Contexts::new(graph, rules, lexing)?);
        let root = specialiser.with_exceptions()?;
        let Contexts { graph, mut loose, .. } = specialiser.contexts;
        loose.sort_unstable();
        loose.dedup();
        for &offset in loose.iter().take(MOST_WARNINGS) {
            let cause = "this terminal may end anywhere, since its longest match would take the \
                         text that must follow it";
            warnings.push(Warning::new((lexing.place)(offset), cause));
        }
        let Some(&(_, offset)) = self.gaps.iter().find_map(|gap| gap.line_break.as_ref()) else {
            return Ok(root);
        };
        let (root, grid) = rules.in_columns(root, &graph.margin_chars, lexing.limits)?;
        if grid != Grid::FULL {
            let Grid { step, last } = grid;
            let cause = format!(
                "so many rules can hold a block that blocks begin only in multiples of {step} \
                 columns, up to {last}: a larger `compile_work` gives more"
            );
            warnings.push(Warning::new((lexing.place)(offset), cause));
        }
        Ok(root)
    }

    /// Lets each lexeme end anywhere.
    fn define_plainly(&self, rules: &mut Rules) {
        let gaps = self.gaps.iter().map(|gap| {
            let ignored = rules.choice(gap.ignored.iter().map(|(lexeme, _)| lexeme.text));
            let gap = rules.repeat(ignored, 0, gap.is_once.then_some(1));
            rules.ignored(gap)
        });
        let gaps: Vec<_> = gaps.collect();
        for (expr, mark) in &self.marks {
            let body = match mark {
                Mark::Word { lexeme, gap, .. } => rules.sequence([lexeme.text, gaps[gap.0]]),
                Mark::Gap(gap) => gaps[gap.0],
                Mark::Comments(_) => Expr::EMPTY,
                Mark::Indent { .. } | Mark::Dedent { .. } => Expr::NOTHING,
            };
            rules.define(*expr, body);
        }
    }
}
