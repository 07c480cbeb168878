//! Gives each terminal the guards that can matter, and applies the rules of a lexer with indentation.
//!
//! Most terminals need no automaton here: nothing that can follow them could have been a part of them.

use std::rc::Rc;

use super::graph::{Graph, Terminal};
use super::{Lexing, Role};
use crate::automata::regular::{EndGuards, Guard, GuardedText, Language, Surrounded, class_of};
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::syntax::rules::arena::{Node, Rules};

impl Terminal {
    /// Gives an error this terminal's place.
    pub fn placed<T>(&self, result: Result<T>, lexing: Lexing) -> Result<T> {
        result.map_err(|error| error.at((lexing.place)(self.offset)))
    }

    /// False for a token or a schema.
    pub fn has_automaton(&self, rules: &Rules) -> bool {
        self.outline.is_regular || matches!(rules.node(self.lexeme.text), Node::Text { .. })
    }

    pub fn language(&mut self, rules: &Rules, lexing: Lexing) -> Result<Language> {
        if let Some(known) = &self.language {
            return Ok(known.clone());
        }
        let language = match rules.node(self.lexeme.text) {
            Node::Text { language, .. } => Ok(language.clone()),
            _ => rules.one_language(self.lexeme.text, lexing.limits),
        };
        Ok(self.language.insert(self.placed(language, lexing)?).clone())
    }

    fn with_guards(&mut self, rules: &Rules, lexing: Lexing) -> Result<Rc<Surrounded>> {
        if let Some(known) = &self.guarded {
            return Ok(known.clone());
        }
        let guarded = GuardedText::new(&self.language(rules, lexing)?, true, lexing.limits);
        Ok(self.guarded.insert(Rc::new(Surrounded::alone(self.placed(guarded, lexing)?))).clone())
    }

    fn may_go_on(&self) -> bool {
        self.outline.is_regular && self.outline.width.is_none()
    }

    /// Whether it is like a name or a number: it has no fixed length, and holds no space.
    fn is_word(&self) -> bool {
        let has_spaces = self.outline.used.iter().any(|r| (r.start()..=r.end()).contains(&' '));
        !self.is_ignored && self.lexeme.role == Role::Greedy && self.may_go_on() && !has_spaces
    }

    /// Keeps the texts that are also in `allowed`. Each has the guards that it had.
    fn narrow(&mut self, allowed: &Language, rules: &mut Rules, lexing: Lexing) -> Result<()> {
        let all = self.language(rules, lexing)?;
        let language = all.intersect(allowed, lexing.limits)?;
        if language != all {
            let guarded = self.with_guards(rules, lexing)?.within(allowed, lexing.limits)?;
            self.guarded = Some(Rc::new(guarded));
            self.lexeme.text = rules.text(language.clone());
            self.language = Some(language);
        }
        Ok(())
    }
}

/// The ASCII characters that can follow an ignored terminal, if it is like a line comment: it goes on
/// with any other character.
pub(super) fn comment_stops(
    terminal: &mut Terminal,
    rules: &Rules,
    lexing: Lexing,
) -> Result<Option<u128>> {
    if !terminal.may_go_on()
        || terminal.outline.used.ranges().last().is_none_or(|r| r.end() < char::MAX)
    {
        return Ok(None);
    }
    let mut stops = class_of(&[]);
    for guards in terminal.with_guards(rules, lexing)?.guards() {
        let mut allowed = guards.longest.refused();
        allowed.negate();
        stops.union(&allowed);
    }
    let is_comment = stops.ranges().last().is_none_or(|range| range.end() < ' ');
    let points = stops.iter().flat_map(|range| range.start()..=range.end());
    Ok(is_comment.then(|| points.fold(0, |bits, c| bits | 1 << c as u32)))
}

pub(super) fn prepare(graph: &mut Graph, rules: &mut Rules, lexing: Lexing) -> Result<()> {
    for terminal in graph.terminals.iter_mut().filter(|it| lexing.longest_match && it.may_go_on()) {
        let follow = graph.facts[terminal.part].follow.starts;
        let can_follow = |chars| graph.wide_classes.meeting(chars).meets(follow);
        if can_follow(&terminal.outline.used.clone())
            && graph
                .wide_classes
                .meeting(&terminal.language(rules, lexing)?.continuing_chars())
                .meets(follow)
        {
            terminal.with_guards(rules, lexing)?;
        }
    }
    for terminal in &mut graph.terminals {
        let follow = graph.facts[terminal.part].follow.starts;
        let lingers = |guards: &EndGuards| {
            guards.longest.lingers()
                && graph.wide_classes.meeting(&guards.longest.watched()).meets(follow)
        };
        drop_lingering(terminal, lingers, rules, lexing)?;
    }
    if graph.has_indentation() {
        if lexing.longest_match {
            reserve_keywords(graph, rules, lexing)?;
            keep_numbers_whole(graph, rules, lexing)?;
        }
        split_line_breaks(graph, rules, lexing)?;
    }
    Ok(())
}

/// Under `/"(\\"|[^"])*"/`, Python reads `"a\"` as a string if no other quote ever comes. Nobody means
/// that, and such guards would multiply every rule, so those texts are left out. A terminal whose
/// shortest text has such a guard, as that of `/a(.*b)?/` has, keeps them all.
fn drop_lingering(
    terminal: &mut Terminal,
    lingers: impl Fn(&EndGuards) -> bool,
    rules: &mut Rules,
    lexing: Lexing,
) -> Result<()> {
    let Some(guarded) = terminal.guarded.clone().filter(|it| it.guards().any(&lingers)) else {
        return Ok(());
    };
    let kept = guarded.texts(|guards| !lingers(guards), lexing.limits)?;
    let shortest = |language: &Language| language.start().map(|start| language.fewest_chars(start));
    if shortest(&kept) == shortest(&terminal.language(rules, lexing)?) {
        terminal.narrow(&kept, rules, lexing)?;
    }
    Ok(())
}

/// Lark's `Indenter` needs a lexer that runs before the parser. That lexer reads a whole name, and
/// then looks whether it is a keyword. So a keyword is no name, and ends where a name would.
fn reserve_keywords(graph: &mut Graph, rules: &mut Rules, lexing: Lexing) -> Result<()> {
    let keyword = |terminal: &Terminal| match rules.node(terminal.lexeme.text) {
        Node::Literal(text) if text.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            Some(text.clone())
        }
        _ => None,
    };
    let keywords: Vec<_> = (0..graph.terminals.len())
        .filter_map(|id| Some((id, keyword(&graph.terminals[id])?)))
        .collect();
    for id in 0..graph.terminals.len() {
        let name = &mut graph.terminals[id];
        if !name.is_word() {
            continue;
        }
        work::spend(keywords.len())?;
        let language = name.language(rules, lexing)?;
        let matched: Vec<_> = keywords.iter().filter(|(_, text)| language.matches(text)).collect();
        if matched.is_empty() {
            continue;
        }
        let guarded = name.with_guards(rules, lexing)?;
        let reserved = Language::from_literals(matched.iter().map(|it| &*it.1), lexing.limits)?;
        name.narrow(&reserved.complement(lexing.limits)?[0], rules, lexing)?;
        for (keyword, text) in matched {
            let Some(guards) = guarded.variants.iter().find_map(|it| it.guards_after(text)) else {
                continue;
            };
            let added = graph.terminals[*keyword].added.get_or_insert_with(|| guards.clone());
            added.longest = added.longest.and(&guards.longest, lexing.limits)?;
        }
    }
    Ok(())
}

/// That lexer also reads the longest number of any kind. If `3.` is a float, `3.real` does not begin
/// with an integer.
fn keep_numbers_whole(graph: &mut Graph, rules: &Rules, lexing: Lexing) -> Result<()> {
    let is_number = |terminal: &&mut Terminal| {
        let first = &terminal.outline.first;
        let has_digit = first.iter().any(|r| r.start() <= '9' && '0' <= r.end());
        terminal.is_word() && has_digit && first.ranges().last().is_some_and(|r| r.end() <= '9')
    };
    let mut numbers = Vec::from_iter(graph.terminals.iter_mut().filter(is_number));
    let kinds = numbers.iter_mut().map(|number| number.language(rules, lexing));
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    if kinds.iter().all(|kind| *kind == kinds[0]) || kinds.iter().any(Language::is_empty) {
        return Ok(());
    }
    let all = Language::choice(&kinds, lexing.limits)?;
    for number in numbers {
        let guarded = number.with_guards(rules, lexing)?.yielding_to(&all, lexing.limits)?;
        number.guarded = Some(Rc::new(guarded));
    }
    Ok(())
}

/// Cuts each line break after its last line feed. What is left of it is the next line's margin.
fn split_line_breaks(graph: &mut Graph, rules: &mut Rules, lexing: Lexing) -> Result<()> {
    for id in 0..graph.terminals.len() {
        let terminal = &mut graph.terminals[id];
        if !terminal.ends_line() {
            continue;
        }
        let (whole, guarded) =
            (terminal.language(rules, lexing)?, terminal.with_guards(rules, lexing)?);
        if terminal.looks_behind() {
            let cause = "with indentation, the terminal that ends a line cannot look behind it";
            return terminal.placed(Err(Error::new(ErrorKind::Unsupported, cause)), lexing);
        }
        let (head, lines, margin_chars) = terminal.placed(split(&whole, lexing), lexing)?;
        let mut asserted = Guard::free();
        for guards in guarded.within(&lines, lexing.limits)?.guards() {
            asserted = asserted.and(&guards.longest, lexing.limits)?;
            asserted = asserted.and(&guards.asserted, lexing.limits)?;
        }
        let first = terminal.outline.first.clone();
        terminal.added = Some(EndGuards { asserted, longest: Guard::free() });
        (terminal.guarded, terminal.lexeme.surrounded) = (None, None);
        terminal.lexeme.text = rules.text(head.clone());
        terminal.language = Some(head);
        graph.margin_chars = margin_chars;

        // The lexer tries the line break first, so no other terminal begins with one. That is so for
        // a comment, and for a long string if the line break takes those as comments. Nor is the
        // prefix of such a string a name.
        let others = Guard::against(&whole, false, lexing.limits)?;
        for other in graph.terminals.iter_mut().filter(|it| it.lexeme.role != Role::LineBreak) {
            let mut shared = other.outline.first.clone();
            shared.intersect(&first);
            let is_rival = other.has_automaton(rules) && !shared.ranges().is_empty();
            if is_rival && other.is_word() && lexing.longest_match {
                let guarded =
                    other.with_guards(rules, lexing)?.yielding_to(&whole, lexing.limits)?;
                other.guarded = Some(Rc::new(guarded));
            }
            if is_rival || other.is_ignored {
                other.narrow(others.language(), rules, lexing)?;
            }
        }
    }
    Ok(())
}

/// The texts of a line break that end in a line feed, those with any margin after them, and the
/// characters of that margin.
fn split(line_break: &Language, lexing: Lexing) -> Result<(Language, Language, Vec<char>)> {
    let limits = lexing.limits;
    let heads = line_break.intersect(&Language::from_regex(r"(?s).*\n", limits)?, limits)?;
    let others = line_break.complement(limits)?;
    for margin in [" \t", " ", "\t"] {
        let margins = Language::from_regex(&format!("[{margin}]*"), limits)?;
        let lines = Language::sequence(&[heads.clone(), margins], limits)?;
        let strays = others.iter().map(|other| Ok(other.intersect(&lines, limits)?.is_empty()));
        if !heads.is_empty() && !strays.collect::<Result<Vec<_>>>()?.contains(&false) {
            return Ok((heads, lines, margin.chars().collect()));
        }
    }
    let cause = "with indentation, this terminal must take all the spaces or tabs after each line \
                 feed, as `/(\\r?\\n[\\t ]*)+/` does";
    Err(Error::new(ErrorKind::Unsupported, cause))
}
