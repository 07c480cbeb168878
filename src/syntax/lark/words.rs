//! The uses of terminals in rules, the text that is ignored between them, and declared terminals.

use super::Builder;
use super::first_match::{has_lazy_repeat, looks_outside};
use super::piece::Piece;
use super::syntax::{Item, Kind};
use crate::automata::regular::{Extension, Surrounded};
use crate::error::{Result, Warning};
use crate::syntax::rules::Expr;
use crate::syntax::rules::lexing::{Gap, GapId, Lexeme, Role};

const INDENT: &str = "_INDENT";
const DEDENT: &str = "_DEDENT";
/// The names that an `Indenter`'s line break goes by, the usual one first.
const LINE_BREAKS: [&str; 2] = ["_NEWLINE", "_NL"];

impl<'t> Builder<'_, 't> {
    pub(super) fn word(&mut self, text: Expr, role: Role, offset: usize) -> Expr {
        self.lexicon.word(&mut self.rules, Lexeme::new(text, role), self.gap, offset)
    }

    fn lexeme(&mut self, item: &Item<'t>, role: Role) -> Result<Lexeme> {
        let key = match item.kind {
            Kind::Name(name, ref arguments) if arguments.is_empty() => Some((name, None)),
            Kind::Regex { pattern, flags } => Some((pattern, Some(flags))),
            _ => None,
        };
        if let Some(&known) = key.and_then(|key| self.lexemes.get(&key)) {
            return Ok(Lexeme { role, ..known });
        }
        let lexeme = match self.piece(item)? {
            Piece::Regex(hir, _) if looks_outside(&hir) => {
                // Without longest match, a lazy repeat still stops where Python stops it.
                let hir = if has_lazy_repeat(&hir) { Extension::Atomic.around(hir) } else { hir };
                let limits = self.scanner.limits;
                let surrounded = Surrounded::new(&hir, !self.options.ends_anywhere, limits);
                let lexeme =
                    surrounded.and_then(|it| self.lexicon.surrounded(&mut self.rules, it, limits));
                Lexeme {
                    role,
                    ..lexeme.map_err(|error| error.at(self.scanner.place(item.offset)))?
                }
            }
            piece => {
                let name = key.and_then(|(name, flags)| flags.is_none().then_some(name));
                Lexeme::new(self.finish_terminal(item, name, piece)?, role)
            }
        };
        self.lexemes.extend(key.map(|key| (key, lexeme)));
        Ok(lexeme)
    }

    /// The name of the terminal that ends a line, if the grammar has indentation.
    fn line_break(&self) -> Result<Option<&'static str>> {
        let declared = |name| self.document.declared.get(name);
        let (Some(&offset), Some(_)) = (declared(INDENT), declared(DEDENT)) else {
            return Ok(None);
        };
        let name =
            LINE_BREAKS.into_iter().find(|name| self.document.definitions.contains_key(name));
        let cause = "indentation needs a terminal named `_NEWLINE` or `_NL`, which ends a line";
        name.map(Some).ok_or_else(|| self.scanner.invalid(offset, cause))
    }

    pub(super) fn gap(&mut self) -> Result<GapId> {
        let (document, mut ignored, mut line_break) = (self.document, Vec::new(), None);
        for item in &document.ignored {
            ignored.push((self.lexeme(item, Role::Greedy)?, item.offset));
        }
        if let Some(name) = self.line_break()? {
            let offset = document.definitions[name][0].offset;
            let item = Item { offset, kind: Kind::Name(name, Vec::new()) };
            line_break = Some((self.lexeme(&item, Role::LineBreak)?, offset));
        }
        let (is_once, is_at_start) = (document.ignores_once, document.ignores_at_start);
        Ok(self.lexicon.gap(Gap { ignored, is_once, is_at_start, line_break }))
    }

    pub(super) fn terminal_in_rule(&mut self, item: &Item<'t>) -> Result<Expr> {
        let (line_break, offset) = (self.line_break()?, item.offset);
        let role = match item.kind {
            Kind::Name(INDENT, _) if line_break.is_some() => {
                return Ok(self.lexicon.indent(&mut self.rules, offset));
            }
            Kind::Name(DEDENT, _) if line_break.is_some() => {
                return Ok(self.lexicon.dedent(&mut self.rules, offset));
            }
            Kind::Name(name, _) if self.document.declared.contains_key(name) => {
                let cause = format!("`{name}` is only declared, so it matches nothing");
                self.warn(self.document.declared[name], |place| Warning::new(place, cause));
                return Ok(Expr::NOTHING);
            }
            Kind::Name(name, _) if Some(name) == line_break => Role::LineBreak,
            _ => Role::Greedy,
        };
        let lexeme = self.lexeme(item, role)?;
        Ok(self.lexicon.word(&mut self.rules, lexeme, self.gap, offset))
    }
}
