//! Reads Lark grammars.
//!
//! Each use of a terminal becomes a word of a [`Lexicon`], which decides where it can end.

mod attributes;
mod common;
mod directives;
mod document;
mod files;
mod first_match;
mod imports;
mod instances;
mod literals;
mod parameters;
mod piece;
mod regexes;
mod syntax;
mod words;

use std::collections::HashMap;

use super::embedded::read_schema;
use super::options::GrammarOptions;
use super::rules::lexing::{GapId, Lexeme, Lexicon, Lexing, Role};
use super::rules::{CfgSource, Expr, Rules};
use super::scanner::{KnownTokens, Scanner};
use super::substring::substring;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::support::stack::deeper;
use crate::support::work;
use document::Document;
use files::Files;
use imports::Importer;
use instances::{Instance, Scope};
use piece::{Piece, Pieces};
use syntax::{Definition, Item, Kind};

/// The work of building one item.
const ITEM_WORK: usize = 8;

pub(crate) fn read_lark(text: &str, options: &GrammarOptions) -> Result<CfgSource> {
    // A veto also holds for the text after an embedded grammar, which often begins a new line.
    read_lark_with_vetoes(text, options, |byte| !byte.is_ascii_whitespace())
}

/// `can_veto` says which bytes a terminal may leave to a [veto](super::rules::lexing#vetoes). That
/// changes how fast the steps are, and not which texts are valid.
pub(crate) fn read_lark_with_vetoes(
    text: &str,
    options: &GrammarOptions,
    can_veto: fn(u8) -> bool,
) -> Result<CfgSource> {
    let files = Files::new(text, options)?;
    let mut source = build(&files, options, can_veto).map_err(|error| files.place_error(error))?;
    source.own_warnings.iter_mut().for_each(|warning| files.place_warning(warning));
    Ok(source)
}

fn build(files: &Files, options: &GrammarOptions, can_veto: fn(u8) -> bool) -> Result<CfgSource> {
    let scanner = Scanner::new(&files.text, &options.limits);
    let importer = &mut Importer { files, scanner: &scanner, chain: vec![files.first()] };
    let document = Document::new(files.parse(files.first(), &scanner)?, importer)?;
    let offset = document.definitions.get("start").map_or(0, |start| start[0].offset);
    let mut builder = Builder {
        scanner,
        document: &document,
        options,
        rules: Rules::labelled(),
        lexicon: Lexicon::default(),
        gap: GapId::default(),
        instances: HashMap::new(),
        pending: Vec::new(),
        terminals: HashMap::new(),
        tokens: KnownTokens::default(),
        schemas: HashMap::new(),
        empty_schema: None,
        nested: HashMap::new(),
        finished: HashMap::new(),
        lexemes: HashMap::new(),
        warnings: Vec::new(),
    };
    let root = builder.root(offset)?;
    let Builder { scanner, mut rules, lexicon, empty_schema, mut warnings, .. } = builder;
    let (longest_match, place) = (!options.ends_anywhere, &|offset| scanner.place(offset));
    let lexing = Lexing { longest_match, can_veto, limits: &options.limits, place };
    let root = lexicon.resolve(&mut rules, root, lexing, &mut warnings)?;
    let mut source = scanner.finish(rules, root, offset).map_err(|error| match empty_schema {
        Some(cause) if error.kind() == ErrorKind::Unsatisfiable => cause,
        _ => error,
    })?;
    source.own_warnings = warnings;
    Ok(source)
}

fn is_terminal(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_uppercase())
}

struct Builder<'d, 't> {
    scanner: Scanner<'t>,
    document: &'d Document<'t>,
    options: &'d GrammarOptions,
    rules: Rules,
    lexicon: Lexicon,
    /// The ignored text that may follow each terminal.
    gap: GapId,
    instances: HashMap<Instance<'t>, Expr>,
    /// The rules that are still to be defined, with their arguments.
    pending: Vec<(Expr, &'d [Definition<'t>], Instance<'t>)>,
    /// The nested grammars, by their offsets.
    nested: HashMap<usize, Expr>,
    /// `None` while a terminal is being built.
    terminals: HashMap<&'t str, Option<Piece>>,
    /// The named terminals that rules have used.
    finished: HashMap<&'t str, Expr>,
    /// Those of the names, and of the regexes with their flags.
    lexemes: HashMap<(&'t str, Option<&'t str>), Lexeme>,
    warnings: Vec<Warning>,
    tokens: KnownTokens<'t>,
    schemas: HashMap<(&'t str, Option<u32>), Expr>,
    /// Why the first schema that no value satisfies is so.
    empty_schema: Option<Error>,
}

impl<'d, 't> Builder<'d, 't> {
    fn root(&mut self, offset: usize) -> Result<Expr> {
        if !self.document.defines("start") {
            return Err(self.scanner.invalid(offset, "there is no rule named `start`"));
        }
        self.gap = self.gap()?;
        let start = Instance { name: "start", arguments: Vec::new(), value: None };
        let start = self.instance(start, offset)?;
        while let Some((rule, definitions, instance)) = self.pending.pop() {
            let bodies = definitions.iter().map(|definition| {
                let body = self.body(definition, &instance)?;
                self.captured(definition, body)
            });
            let bodies = bodies.collect::<Result<Vec<_>>>()?;
            let body = self.rules.choice(bodies);
            self.rules.define(rule, body);
        }
        Ok(self.lexicon.whole(&mut self.rules, start, self.gap))
    }

    fn definitions(
        &self,
        name: &str,
        arguments: usize,
        offset: usize,
    ) -> Result<&'d [Definition<'t>]> {
        let Some(definitions) = self.document.definitions.get(name) else {
            return Err(self.scanner.invalid(offset, format!("`{name}` is not defined")));
        };
        match definitions
            .iter()
            .map(|known| known.parameters.len())
            .find(|&count| count != arguments)
        {
            Some(count) => Err(self
                .scanner
                .invalid(offset, format!("`{name}` takes {count} arguments, not {arguments}"))),
            None => Ok(definitions),
        }
    }

    /// Works on the rules, and gives an error the place at `offset`.
    fn at<T>(&mut self, offset: usize, work: impl FnOnce(&mut Pieces) -> Result<T>) -> Result<T> {
        let done = work(&mut Pieces { rules: &mut self.rules, limits: self.scanner.limits });
        done.map_err(|error| error.at(self.scanner.place(offset)))
    }

    fn body(&mut self, definition: &Definition<'t>, instance: &Instance<'t>) -> Result<Expr> {
        if definition.attributes.is_empty() {
            let scope = Scope { instance, parameters: &definition.parameters };
            return self.in_rule(&definition.body, scope);
        }
        let text = self.with_attributes(definition)?;
        let is_lazy = definition.attributes.ends_early() && !self.options.ends_anywhere;
        Ok(self.word(text, if is_lazy { Role::Lazy } else { Role::Greedy }, definition.offset))
    }

    fn in_rule(&mut self, item: &Item<'t>, scope: Scope<'_, 't>) -> Result<Expr> {
        work::spend(ITEM_WORK)?;
        let mut all = |items: &[Item<'t>]| -> Result<Vec<Expr>> {
            deeper(|| items.iter().map(|item| self.in_rule(item, scope)).collect())
        };
        let terminal = match &item.kind {
            Kind::Sequence(parts) => {
                let mut built = all(parts)?;
                for index in
                    (1..parts.len()).filter(|&at| self.repeats_stop(&parts[at - 1], &parts[at]))
                {
                    built[index] = Expr::EMPTY;
                }
                return Ok(self.rules.sequence(built));
            }
            Kind::Choice(branches) => {
                return all(branches).map(|branches| self.rules.choice(branches));
            }
            Kind::Repeat(body, min, max) => {
                let body = all(std::slice::from_ref(body))?[0];
                return Ok(self.rules.repeat(body, *min, *max));
            }
            Kind::Name(name, arguments) if !is_terminal(name) || scope.get(name).is_some() => {
                return self.call((name, arguments), scope, item.offset);
            }
            &Kind::Parametric(name, argument) => {
                return self.call_with((name, argument), scope, item.offset);
            }
            Kind::If(body, condition) => {
                return match scope.instance.value.map(|value| condition.holds(value)) {
                    Some(true) => Ok(all(std::slice::from_ref(body))?[0]),
                    Some(false) => Ok(Expr::NOTHING),
                    None => Err(self.no_value(item.offset)),
                };
            }
            Kind::Nested => {
                let inside = self.nested(item.offset)?;
                return Ok(self.lexicon.enclosed(&mut self.rules, inside, self.gap));
            }
            Kind::Token { set, end } => {
                self.tokens.get(&self.scanner, (item.offset, *end), set.clone(), &mut self.rules)?
            }
            Kind::Json(schema) => self.schema(schema, None, item.offset)?,
            _ => return self.terminal_in_rule(item),
        };
        Ok(self.word(terminal, Role::Greedy, item.offset))
    }

    fn schema(&mut self, schema: &'t str, max_tokens: Option<u32>, offset: usize) -> Result<Expr> {
        if let Some(&known) = self.schemas.get(&(schema, max_tokens)) {
            return Ok(known);
        } else if max_tokens == Some(0) {
            return Ok(Expr::EMPTY);
        }
        let capped = max_tokens.map(|_| GrammarOptions { max_tokens, ..self.options.clone() });
        let options = capped.as_ref().unwrap_or(self.options);
        let expr = match read_schema(schema, options, &self.scanner, offset) {
            Ok(source) => self.rules.embed(source),
            Err(error) if error.kind() == ErrorKind::Unsatisfiable => {
                self.empty_schema.get_or_insert(error);
                Expr::NOTHING
            }
            Err(error) => return Err(error),
        };
        self.schemas.insert((schema, max_tokens), expr);
        Ok(expr)
    }

    fn terminal(&mut self, item: &Item<'t>) -> Result<Expr> {
        let name = match &item.kind {
            Kind::Name(name, arguments) if arguments.is_empty() => Some(*name),
            _ => None,
        };
        if let Some(&known) = name.and_then(|name| self.finished.get(name)) {
            return Ok(known);
        }
        let piece = self.piece(item)?;
        self.finish_terminal(item, name, piece)
    }

    /// `name` is that of the terminal, if `item` is just a name.
    fn finish_terminal(
        &mut self,
        item: &Item<'t>,
        name: Option<&'t str>,
        piece: Piece,
    ) -> Result<Expr> {
        let defined = name.and_then(|name| self.document.definitions.get(name));
        let offset = defined.map_or(item.offset, |definitions| definitions[0].offset);
        let piece = self.as_matched(piece, offset)?;
        let expr = self.at(offset, |pieces| pieces.finish(piece))?;
        self.finished.extend(name.map(|name| (name, expr)));
        Ok(expr)
    }

    fn pieces(&mut self, items: &[Item<'t>]) -> Result<Vec<Piece>> {
        deeper(|| items.iter().map(|item| self.piece(item)).collect())
    }

    fn piece(&mut self, item: &Item<'t>) -> Result<Piece> {
        work::spend(ITEM_WORK)?;
        let offset = item.offset;
        match &item.kind {
            Kind::Name(name, arguments) if is_terminal(name) && arguments.is_empty() => {
                deeper(|| self.named_piece(name, offset))
            }
            Kind::Text { text, ignores_case } => regexes::text(text, *ignores_case),
            &Kind::Range(first, last) => Ok(regexes::range(first, last)),
            Kind::Regex { pattern, flags } => self.regex(offset, pattern, flags),
            Kind::Builtin(pattern) => {
                self.at(offset, |pieces| regexes::builtin(pattern, pieces.limits))
            }
            Kind::Substring(text) => self.at(offset, |Pieces { rules, limits }| {
                substring(&text.chunks(), rules, limits).map(Piece::Built)
            }),
            Kind::IntRanges(ranges) => self.at(offset, |Pieces { rules, limits }| {
                Ok(Piece::Built(rules.text(ranges.language(limits)?)))
            }),
            Kind::Sequence(parts) => {
                self.pieces(parts).and_then(|all| self.at(offset, |pieces| pieces.sequence(all)))
            }
            Kind::Choice(branches) => {
                self.pieces(branches).and_then(|all| self.at(offset, |pieces| pieces.choice(all)))
            }
            Kind::Repeat(body, min, max) => {
                let body = deeper(|| self.piece(body))?;
                self.at(offset, |pieces| pieces.repeat(body, *min, *max))
            }
            Kind::Both(all) => {
                let first = deeper(|| self.terminal(&all[0]))?;
                let both = all[1..].iter().try_fold(first, |left, item| {
                    let right = deeper(|| self.terminal(item))?;
                    self.at(offset, |Pieces { rules, limits }| {
                        rules.intersection(left, right, limits)
                    })
                });
                both.map(Piece::Built)
            }
            Kind::Not(inner) => {
                let inner = deeper(|| self.terminal(inner))?;
                self.at(offset, |Pieces { rules, limits }| rules.complement(inner, limits))
                    .map(Piece::Built)
            }
            Kind::Name(..)
            | Kind::Parametric(..)
            | Kind::If(..)
            | Kind::Token { .. }
            | Kind::Json(_)
            | Kind::Nested => {
                let cause = "only strings, regexes and terminals can stand in a terminal, under `&` \
                             or `~`, or in a rule with `lazy`, `suffix`, `stop` or a cap";
                Err(self.scanner.invalid(offset, cause))
            }
        }
    }

    fn named_piece(&mut self, name: &'t str, offset: usize) -> Result<Piece> {
        if let Some(known) = self.terminals.get(name) {
            let cause = || format!("the terminal `{name}` contains itself: only a rule can");
            return Pieces::copy(
                known.as_ref().ok_or_else(|| self.scanner.invalid(offset, cause()))?,
            );
        }
        self.terminals.insert(name, None);
        let mut bodies = Vec::new();
        for Definition { attributes, body, offset, .. } in self.definitions(name, 0, offset)? {
            if !attributes.is_empty() {
                return Err(self.scanner.invalid(*offset, "only a rule can have attributes"));
            }
            bodies.push(self.piece(body)?);
        }
        let piece = self.at(offset, |pieces| {
            let piece = match <[Piece; 1]>::try_from(bodies) {
                Ok([only]) => only,
                Err(bodies) => pieces.choice(bodies)?,
            };
            pieces.named(piece)
        })?;
        self.terminals.insert(name, Some(piece.clone()));
        Ok(piece)
    }
}
