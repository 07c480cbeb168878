//! Copies rules into a graph.
//!
//! With indentation, a line break inside brackets is ignored text. So a rule that is used both inside
//! and outside brackets is copied twice.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Graph, Part, PartId, Terminal, TerminalId};
use crate::error::{Error, ErrorKind, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::arena::{Expr, Node, Rules};
use crate::syntax::rules::lexing::starts::{Outlines, Starts};
use crate::syntax::rules::lexing::{GapId, Lexeme, Lexicon, Lexing, Mark, Role, lexemes};

/// The work of copying one expression.
const PART_WORK: usize = 4;
const UNPAIRED: &str = "`_INDENT` and its `_DEDENT` must stand in the same sequence of a rule";

/// A gap, and whether it stands inside brackets.
type GapKey = (GapId, bool);

#[derive(Clone)]
struct GapParts {
    /// What stands after a word.
    after: PartId,
    /// The line comments before a word, and what can follow one.
    comments: PartId,
    after_comments: Starts,
    separators: Rc<[TerminalId]>,
}

/// What a text does to the number of open brackets.
#[derive(Clone, Copy, Default)]
struct Brackets {
    change: i64,
    /// The most that it closes of those that were open before it.
    dip: i64,
    /// The offset of a bracket that makes `change` other than 0.
    offset: usize,
}

struct Importer<'a> {
    graph: Graph,
    lexicon: &'a Lexicon,
    rules: &'a Rules,
    lexing: Lexing<'a>,
    marks: FxHashMap<Expr, &'a Mark>,
    has_lazy_words: bool,
    has_indentation: bool,
    outlines: Outlines,
    parts: FxHashMap<(Expr, i64), PartId>,
    words: FxHashMap<(&'a Lexeme, GapKey), (PartId, TerminalId)>,
    gaps: FxHashMap<GapKey, GapParts>,
    brackets: FxHashMap<Expr, Brackets>,
}

impl Graph {
    pub fn new(lexicon: &Lexicon, rules: &Rules, root: Expr, lexing: Lexing) -> Result<Self> {
        let mut graph = Graph::default();
        let empty = Part::Sequence { parts: Rc::new([]), is_written: false };
        for part in [Part::Choice(Rc::new([])), empty, Part::Release, Part::Margin] {
            graph.push(part);
        }
        let is_lazy =
            |mark: &Mark| matches!(mark, Mark::Word { lexeme, .. } if lexeme.role == Role::Lazy);
        let mut importer = Importer {
            graph,
            lexicon,
            rules,
            lexing,
            marks: lexicon.marks.iter().map(|(expr, mark)| (*expr, mark)).collect(),
            has_lazy_words: lexicon.marks.iter().any(|(_, mark)| is_lazy(mark)),
            has_indentation: lexicon.gaps.iter().any(|gap| gap.line_break.is_some()),
            outlines: Outlines::default(),
            parts: FxHashMap::default(),
            words: FxHashMap::default(),
            gaps: FxHashMap::default(),
            brackets: FxHashMap::default(),
        };
        if let Some(gap) = lexicon.gaps.iter().position(|gap| gap.line_break.is_some()) {
            importer.graph.line_gap = Some(importer.gap((GapId(gap), false))?.after);
        }
        importer.graph.root = importer.part(root, 0)?;
        importer.graph.learn()?;
        Ok(importer.graph)
    }
}

impl<'a> Importer<'a> {
    fn unsupported(&self, offset: usize, cause: &str) -> Error {
        Error::new(ErrorKind::Unsupported, cause).at((self.lexing.place)(offset))
    }

    /// `expr`, where `depth` brackets are open.
    fn part(&mut self, expr: Expr, depth: i64) -> Result<PartId> {
        let dip = self.brackets(expr)?.dip;
        if depth < dip {
            return Ok(Graph::NOTHING);
        }
        let depth = depth.min(dip + 1);
        if let Some(&known) = self.parts.get(&(expr, depth)) {
            return Ok(known);
        }
        work::spend(PART_WORK)?;
        let rules = self.rules;
        let part = deeper(|| match (self.marks.get(&expr), rules.node(expr)) {
            (Some(&mark), _) => {
                let is_inside = depth + self.brackets(expr)?.change > 0;
                self.marked(mark, is_inside)
            }
            (_, Node::Sequence(parts)) => self.sequence(parts, depth),
            (_, Node::Choice(branches)) => {
                self.choice(branches.iter().map(std::slice::from_ref).collect(), depth)
            }
            (_, &Node::Repeat { body, min, max }) => {
                self.part(body, depth).map(|body| self.graph.repeat(body, min, max))
            }
            (_, &Node::Captured { capture, body }) => {
                self.part(body, depth).map(|body| self.graph.push(Part::Captured(capture, body)))
            }
            (_, Node::Rule(_)) => {
                let rule = self.graph.reserve();
                self.parts.insert((expr, depth), rule);
                let body = self.part(rules.parts(expr)[0], depth)?;
                self.graph.define(rule, Part::Rule(body));
                Ok(rule)
            }
            _ => unreachable!("a lexicon's rules have all their text in lexemes"),
        })?;
        self.parts.insert((expr, depth), part);
        Ok(part)
    }

    /// A lazy lexeme competes with those in the other branches of a choice. So that it also does in
    /// `"a" lazy | "a" TEXT`, branches that begin alike share their beginning.
    fn choice(&mut self, branches: Vec<&'a [Expr]>, depth: i64) -> Result<PartId> {
        let (mut groups, mut indices) = (Vec::<Vec<_>>::new(), FxHashMap::default());
        for mut branch in branches {
            if let [only] = branch
                && let Node::Sequence(parts) = self.rules.node(*only)
                && self.has_lazy_words
            {
                branch = parts;
            }
            let can_share = self.has_lazy_words && !self.has_indentation;
            let head =
                branch.first().filter(|_| can_share).map(|head| match self.marks.get(head) {
                    Some(Mark::Word { lexeme, gap, .. }) => Ok((lexeme, gap)),
                    _ => Err(head),
                });
            let index =
                head.map_or(groups.len(), |head| *indices.entry(head).or_insert(groups.len()));
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(branch);
        }
        let mut parts = Vec::new();
        for group in groups {
            work::spend(group.len())?;
            parts.push(match group[..] {
                [only] => self.sequence(only, depth)?,
                _ => {
                    let rests = group.iter().map(|branch| &branch[1..]).collect();
                    let head = self.part(group[0][0], depth)?;
                    let rest = deeper(|| self.choice(rests, depth))?;
                    self.graph.sequence(&[head, rest], true)
                }
            });
        }
        Ok(self.graph.choice(&parts))
    }

    /// It pairs each indent with its dedent.
    fn sequence(&mut self, exprs: &[Expr], mut depth: i64) -> Result<PartId> {
        let (mut parts, mut blocks) = (Vec::new(), Vec::new());
        for &expr in exprs {
            match (self.marks.get(&expr), blocks.last()) {
                (Some(&&Mark::Indent { offset }), _) => blocks.push((parts.len(), offset)),
                (Some(Mark::Dedent { .. }), Some(&(start, _))) => {
                    blocks.pop();
                    let gap = self.graph.line_gap.unwrap_or(Graph::EMPTY);
                    let body: Vec<_> = [gap].into_iter().chain(parts.drain(start..)).collect();
                    let body = self.graph.sequence(&body, true);
                    parts.push(self.graph.push(Part::Block(body)));
                }
                _ => parts.push(self.part(expr, depth)?),
            }
            depth += self.brackets(expr)?.change;
        }
        match blocks.pop() {
            Some((_, offset)) => Err(self.unsupported(offset, UNPAIRED)),
            None => Ok(self.graph.sequence(&parts, true)),
        }
    }

    fn marked(&mut self, mark: &'a Mark, is_inside: bool) -> Result<PartId> {
        Ok(match *mark {
            Mark::Word { ref lexeme, .. } if lexeme.role == Role::LineBreak && is_inside => {
                Graph::NOTHING
            }
            Mark::Word { ref lexeme, gap, offset } => {
                let (word, terminal) = self.word(lexeme, (gap, is_inside), offset)?;
                self.graph.push(Part::Use { word, terminal, offset })
            }
            Mark::Gap(gap) => self.gap((gap, is_inside))?.after,
            Mark::Comments(gap) => self.gap((gap, is_inside))?.comments,
            Mark::Indent { offset } | Mark::Dedent { offset } => {
                return Err(self.unsupported(offset, UNPAIRED));
            }
        })
    }

    fn word(
        &mut self,
        lexeme: &'a Lexeme,
        gap: GapKey,
        offset: usize,
    ) -> Result<(PartId, TerminalId)> {
        if let Some(&known) = self.words.get(&(lexeme, gap)) {
            return Ok(known);
        }
        let GapParts { after, comments, after_comments, separators } = self.gap(gap)?;
        let id = self.terminal(lexeme, offset, Some(separators))?;
        let terminal = &self.graph.terminals[id];
        let can_follow = terminal.outline.is_nullable || terminal.first.meets(after_comments);
        let parts = [
            if can_follow { comments } else { Graph::EMPTY },
            terminal.part,
            if terminal.ends_line() { Graph::EMPTY } else { after },
        ];
        let word = (self.graph.sequence(&parts, false), id);
        self.words.insert((lexeme, gap), word);
        Ok(word)
    }

    /// A terminal without `separators` is ignored text.
    fn terminal(
        &mut self,
        lexeme: &Lexeme,
        offset: usize,
        separators: Option<Rc<[TerminalId]>>,
    ) -> Result<TerminalId> {
        let (id, outline) =
            (self.graph.terminals.len(), self.outlines.of(self.rules, lexeme.text)?);
        let guarded = lexeme.surrounded.map(|index| self.lexicon.surrounded[index].clone());
        let looks_behind = guarded.as_ref().is_some_and(|it| it.variants.len() > 1);
        let flags = [
            (looks_behind, Starts::LOOKBEHIND),
            (outline.has_tokens, Starts::NO_CHAR),
            (separators.is_some(), Starts::WORD),
        ];
        let chars = self.graph.wide_classes.add(&outline.first);
        let part = self.graph.reserve();
        self.graph.terminals.push(Terminal {
            lexeme: *lexeme,
            outline,
            offset,
            part,
            is_ignored: separators.is_none(),
            separators: separators.unwrap_or_default(),
            first: flags.iter().filter(|flag| flag.0).fold(chars, |all, flag| all.with(flag.1)),
            language: None,
            guarded,
            added: None,
        });
        self.graph.define(part, Part::Terminal(id));
        Ok(id)
    }

    fn gap(&mut self, key: GapKey) -> Result<GapParts> {
        if let Some(known) = self.gaps.get(&key) {
            return Ok(known.clone());
        }
        let gap = &self.lexicon.gaps[key.0.0];
        let (mut spaces, mut comments) = (Vec::new(), Vec::new());
        let mut after_comments = Starts::NO_CHAR;
        for (lexeme, offset) in gap.ignored.iter().chain(gap.line_break.iter().filter(|_| key.1)) {
            if lexeme.text == Expr::NOTHING {
                continue;
            }
            let id = self.terminal(lexeme, *offset, None)?;
            let terminal = &mut self.graph.terminals[id];
            let can_move = self.lexing.longest_match && gap.is_at_start && !gap.is_once;
            let stops = match can_move {
                true => lexemes::comment_stops(terminal, self.rules, self.lexing)?,
                false => None,
            };
            match stops {
                Some(stops) => {
                    comments.push(terminal.part);
                    after_comments.ascii |= stops;
                }
                None => spaces.push(id),
            }
        }
        let graph = &mut self.graph;
        let space = Vec::from_iter(spaces.iter().map(|&id| graph.terminals[id].part));
        let (space, comment) = (graph.choice(&space), graph.choice(&comments));
        let after = if comments.is_empty() {
            graph.repeat(space, 0, gap.is_once.then_some(1))
        } else {
            let comments = graph.repeat(comment, 0, None);
            let one = graph.sequence(&[comments, space], false);
            graph.repeat(one, 0, None)
        };
        let comments = graph.repeat(comment, 0, None);
        let [after, comments] = [after, comments].map(|part| match part {
            Graph::EMPTY => part,
            _ => graph.push(Part::Gap(part)),
        });
        let separators = if gap.is_once { Rc::default() } else { spaces.into() };
        let parts = GapParts { after, comments, after_comments, separators };
        self.gaps.insert(key, parts.clone());
        Ok(parts)
    }

    fn brackets(&mut self, expr: Expr) -> Result<Brackets> {
        if !self.has_indentation {
            return Ok(Brackets::default());
        }
        if let Some(&known) = self.brackets.get(&expr) {
            return Ok(known);
        }
        let (rules, node) = (self.rules, self.rules.node(expr));
        if let Some(&&Mark::Word { ref lexeme, offset, .. }) = self.marks.get(&expr) {
            let change = match rules.node(lexeme.text) {
                Node::Literal(text) if ["(", "[", "{"].contains(&&**text) => 1,
                Node::Literal(text) if [")", "]", "}"].contains(&&**text) => -1,
                _ => 0,
            };
            return Ok(Brackets { change, dip: (-change).max(0), offset });
        }
        if let Node::Rule(_) = node {
            // A rule that is met again is taken to be balanced. If it is not, two branches differ.
            self.brackets.insert(expr, Brackets::default());
        }
        let parts = rules.parts(expr).iter().map(|&part| deeper(|| self.brackets(part)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let mut all = Brackets::default();
        for (index, part) in parts.iter().enumerate() {
            let offset = if part.change == 0 { all.offset } else { part.offset };
            all = match node {
                Node::Sequence(_) => Brackets {
                    change: all.change.saturating_add(part.change),
                    dip: all.dip.max(part.dip.saturating_sub(all.change)),
                    offset,
                },
                Node::Rule(_) | Node::Captured { .. } => *part,
                Node::Choice(_) if index == 0 => *part,
                _ if part.change == all.change => Brackets { dip: all.dip.max(part.dip), ..all },
                _ => {
                    let cause = "with indentation, all branches and repeats of a rule must leave \
                                 the same number of brackets open";
                    return Err(self.unsupported(offset, cause));
                }
            };
            if all.change.abs().max(all.dip) > self.lexing.limits.nesting as i64 {
                return Err(self.unsupported(offset, "this rule leaves too many brackets open"));
            }
        }
        self.brackets.insert(expr, all);
        Ok(all)
    }
}
