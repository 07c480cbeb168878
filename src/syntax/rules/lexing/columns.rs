//! Writes each block once for each column that it can begin in.
//!
//! Indentation is not context-free, but it is once the columns are bounded. Only the rules that hold
//! a margin or a block are copied, which in a language like Python are the compound statements.
//! Where an expression can hold a block, nearly all rules are, and the grammar may get fewer columns.
//!
//! A block in column 4 is a margin of 4, and then a ladder: one more space, and either the block's
//! body for column 5 or the next rung. So the parser follows one reading, and not one for each column.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::arena::{Expr, Node, Rules};

/// The work that one copy of an expression or of a part takes, from here to the network.
const COPY_WORK: u64 = 40;
/// The columns of a tab, as Lark's `PythonIndenter` counts them.
const TAB: usize = 8;

/// The columns that a block can begin in: the multiples of `step`, up to `last`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub step: usize,
    pub last: usize,
}

impl Grid {
    pub const FULL: Grid = Grid { step: 1, last: 100 };

    /// The most useful one that has about this many columns. Three tabs are the least of any use.
    fn of(columns: usize) -> Self {
        let step = Self::FULL.last.div_ceil(columns.max(1)).next_power_of_two().min(4);
        Grid { step, last: columns.saturating_mul(step).clamp(3 * TAB, Self::FULL.last) }
    }
}

/// What stands for a margin, and around a block's body, until the columns are known.
const MARGIN: Node = Node::Placeholder(0);
const INDENT: Node = Node::Placeholder(1);
const DEDENT: Node = Node::Placeholder(2);

impl Rules {
    pub(super) fn margin(&mut self) -> Expr {
        self.intern(MARGIN)
    }

    pub(super) fn block(&mut self, body: Expr) -> Expr {
        let parts = [self.intern(INDENT), body, self.intern(DEDENT)];
        self.sequence(parts)
    }

    /// `root` in column 0, and the columns that its blocks got. A margin is made of `chars`, with its
    /// tabs first.
    pub(super) fn in_columns(
        &mut self,
        root: Expr,
        chars: &[char],
        limits: &Limits,
    ) -> Result<(Expr, Grid)> {
        // Recursion becomes repeats now, and not once for each column.
        let root = self.without_rules(root)?;
        let (margin, indent) = (self.margin(), self.intern(INDENT));
        let depends = self.users_of([margin, indent].into_iter());
        let copied = self.reachable(root).into_iter().filter(|expr| depends[expr.index()]);
        let size: usize = copied.map(|expr| 1 + self.parts(expr).len()).sum();
        let grid = Grid::of((limits.compile_work / 2 / (1 + COPY_WORK * size as u64)) as usize);
        let [has_spaces, has_tabs] = [' ', '\t'].map(|c| chars.contains(&c));
        let (copies, rungs) = Default::default();
        let mut columns =
            Columns { rules: self, indent, depends, grid, has_spaces, has_tabs, copies, rungs };
        Ok((columns.at(root, 0)?, grid))
    }

    /// For each expression, whether it is one of `leaves` or is made of one.
    fn users_of(&self, leaves: impl Iterator<Item = Expr>) -> Vec<bool> {
        let mut users = vec![Vec::new(); self.count()];
        for user in (0..self.count() as u32).map(Expr) {
            self.parts(user).iter().for_each(|part| users[part.index()].push(user));
        }
        let (mut is_user, mut pending) = (vec![false; self.count()], Vec::from_iter(leaves));
        while let Some(expr) = pending.pop() {
            is_user[expr.index()] = true;
            pending.append(&mut users[expr.index()]);
        }
        is_user
    }
}

struct Columns<'a> {
    rules: &'a mut Rules,
    indent: Expr,
    /// Whether an expression depends on the column.
    depends: Vec<bool>,
    grid: Grid,
    has_spaces: bool,
    has_tabs: bool,
    copies: FxHashMap<(Expr, usize), Expr>,
    rungs: FxHashMap<(Expr, usize, bool), Expr>,
}

impl Columns<'_> {
    fn at(&mut self, expr: Expr, column: usize) -> Result<Expr> {
        if !self.depends[expr.index()] {
            return Ok(expr);
        }
        if let Some(&known) = self.copies.get(&(expr, column)) {
            return Ok(known);
        }
        let parts = self.rules.parts(expr).to_vec();
        work::spend(4 + parts.len())?;
        let all = |columns: &mut Self| -> Result<Vec<Expr>> {
            deeper(|| parts.iter().map(|&part| columns.at(part, column)).collect())
        };
        let copy = match self.rules.node(expr).clone() {
            Node::Placeholder(_) => self.margin(column, 0),
            Node::Sequence(_) if parts[0] == self.indent => {
                let body = self.rules.sequence(parts[1..parts.len() - 1].iter().copied());
                self.block(body, column)?
            }
            Node::Sequence(_) => all(self).map(|parts| self.rules.sequence(parts))?,
            Node::Choice(_) => all(self).map(|branches| self.rules.choice(branches))?,
            Node::Repeat { min, max, .. } => {
                all(self).map(|body| self.rules.repeat(body[0], min, max))?
            }
            Node::Captured { capture, .. } => {
                all(self).map(|body| self.rules.recaptured(capture, body[0]))?
            }
            _ => {
                let rule = self.rules.declare();
                self.copies.insert((expr, column), rule);
                all(self).map(|body| self.rules.define(rule, body[0]))?;
                rule
            }
        };
        self.copies.insert((expr, column), copy);
        Ok(copy)
    }

    /// The ways to reach `column`, with at least `spaces` spaces at the end.
    fn margin(&mut self, column: usize, spaces: usize) -> Expr {
        let tabs = 0..=if self.has_tabs { (column - spaces) / TAB } else { 0 };
        let tabs = tabs.filter(|tabs| self.has_spaces || tabs * TAB == column);
        let texts = tabs.map(|tabs| "\t".repeat(tabs) + &" ".repeat(column - tabs * TAB));
        let texts: Vec<_> = texts.collect();
        let texts: Vec<_> = texts.iter().map(|text| self.rules.literal(text)).collect();
        self.rules.choice(texts)
    }

    /// A block inside one that begins in `column`.
    fn block(&mut self, body: Expr, column: usize) -> Result<Expr> {
        let mut ways = Vec::new();
        if self.has_spaces {
            let parts = [self.margin(column + 1, 1), self.rung(body, column + 1, false)?];
            ways.push(self.rules.sequence(parts));
        }
        if self.has_tabs {
            let tabs = column / TAB + 1;
            let parts =
                [self.rules.literal(&"\t".repeat(tabs)), self.rung(body, tabs * TAB, true)?];
            ways.push(self.rules.sequence(parts));
        }
        Ok(self.rules.choice(ways))
    }

    /// A block whose first margin has reached `column` so far.
    fn rung(&mut self, body: Expr, column: usize, takes_tabs: bool) -> Result<Expr> {
        if column > self.grid.last {
            return Ok(Expr::NOTHING);
        }
        if let Some(&known) = self.rungs.get(&(body, column, takes_tabs)) {
            return Ok(known);
        }
        let mut ways = Vec::new();
        if column.is_multiple_of(self.grid.step) {
            ways.push(deeper(|| self.at(body, column))?);
        }
        for (is_allowed, text, width) in [(self.has_spaces, " ", 1), (takes_tabs, "\t", TAB)] {
            if is_allowed {
                let rest = deeper(|| self.rung(body, column + width, width == TAB))?;
                let text = self.rules.literal(text);
                ways.push(self.rules.sequence([text, rest]));
            }
        }
        let rung = self.rules.choice(ways);
        self.rungs.insert((body, column, takes_tabs), rung);
        Ok(rung)
    }
}
