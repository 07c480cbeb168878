//! `regex-syntax`'s parser, and the way from its tree to ours.

use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem};
use regex_syntax::hir::{self, Class, ClassUnicode, Hir, HirKind, Look};

use super::UNBOUNDED;
use super::chars::class_of;
use super::cursor::Cursor;
use super::expr::{ASCII_WORD, Expr, ExprId, Exprs, Side};
use super::extension::Extension;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

/// The work of parsing one byte, of looking up a Unicode class, and of folding a large class's case.
const BYTE_WORK: usize = 8;
const TABLE_WORK: usize = 400;
const FOLD_WORK: usize = 10_000;

/// Parses exactly the syntax of Rust's `regex`, with `\d` as `[0-9]`.
pub(super) fn parse(regex: &str, ignore_case: bool, limits: &Limits) -> Result<Hir> {
    work::spend(regex.len().saturating_mul(BYTE_WORK))?;
    let place = |span: &ast::Span| Place::in_text(regex, span.start.offset);
    let nesting = u32::try_from(limits.nesting).unwrap_or(u32::MAX);
    let parsed = ast::parse::ParserBuilder::new().nest_limit(nesting).build().parse(regex);
    let mut tree = parsed.map_err(|error| {
        let cause = error.kind().to_string();
        let fault = match error.kind() {
            ast::ErrorKind::NestLimitExceeded(_) => limits.too_deep(),
            ast::ErrorKind::UnsupportedBackreference | ast::ErrorKind::UnsupportedLookAround => {
                Error::new(ErrorKind::Unsupported, cause)
            }
            _ => Error::new(ErrorKind::Invalid, cause),
        };
        fault.at(place(error.span())).caused_by(error)
    })?;
    let mut pass = AstPass { large_classes: 0, folds_case: ignore_case };
    pass.visit(&mut tree);
    let class_work = if pass.folds_case { FOLD_WORK } else { TABLE_WORK };
    work::spend(pass.large_classes.saturating_mul(class_work))?;
    let mut translator =
        hir::translate::TranslatorBuilder::new().case_insensitive(ignore_case).build();
    translator.translate(regex, &tree).map_err(|error| {
        let cause = error.kind().to_string();
        Error::new(ErrorKind::Invalid, cause).at(place(error.span())).caused_by(error)
    })
}

/// A pass over the parsed regex. It turns `\d` into `[[:digit:]]`, and counts the large classes, so
/// that the work of translating them is charged before it is done.
struct AstPass {
    large_classes: usize,
    folds_case: bool,
}

impl AstPass {
    fn visit(&mut self, tree: &mut Ast) {
        let folds = |flags: &ast::Flags| flags.flag_state(ast::Flag::CaseInsensitive) == Some(true);
        deeper(|| match tree {
            Ast::ClassPerl(class) if class.kind == ClassPerlKind::Digit => {
                let (span, kind) = (class.span, ClassSet::Item(ascii_digit(class)));
                *tree = Ast::class_bracketed(ast::ClassBracketed { span, negated: false, kind });
            }
            Ast::ClassPerl(_) | Ast::ClassUnicode(_) => self.large_classes += 1,
            Ast::ClassBracketed(class) => self.visit_set(&mut class.kind),
            Ast::Repetition(repetition) => self.visit(&mut repetition.ast),
            Ast::Flags(set) => self.folds_case |= folds(&set.flags),
            Ast::Group(group) => {
                self.folds_case |= group.flags().is_some_and(folds);
                self.visit(&mut group.ast);
            }
            Ast::Alternation(all) => all.asts.iter_mut().for_each(|tree| self.visit(tree)),
            Ast::Concat(all) => all.asts.iter_mut().for_each(|tree| self.visit(tree)),
            Ast::Empty(_) | Ast::Literal(_) | Ast::Dot(_) | Ast::Assertion(_) => {}
        });
    }

    fn visit_set(&mut self, set: &mut ClassSet) {
        deeper(|| match set {
            ClassSet::Item(item) => self.visit_item(item),
            ClassSet::BinaryOp(operation) => {
                self.visit_set(&mut operation.lhs);
                self.visit_set(&mut operation.rhs);
            }
        });
    }

    fn visit_item(&mut self, item: &mut ClassSetItem) {
        match item {
            ClassSetItem::Perl(class) if class.kind == ClassPerlKind::Digit => {
                *item = ascii_digit(class);
            }
            ClassSetItem::Perl(_) | ClassSetItem::Unicode(_) => self.large_classes += 1,
            ClassSetItem::Range(range) => {
                self.large_classes += usize::from(range.end.c > '\u{FFF}')
            }
            ClassSetItem::Bracketed(class) => self.visit_set(&mut class.kind),
            ClassSetItem::Union(all) => all.items.iter_mut().for_each(|item| self.visit_item(item)),
            ClassSetItem::Empty(_) | ClassSetItem::Literal(_) | ClassSetItem::Ascii(_) => {}
        }
    }
}

fn ascii_digit(&ClassPerl { span, negated, .. }: &ClassPerl) -> ClassSetItem {
    ClassSetItem::Ascii(ast::ClassAscii { span, kind: ast::ClassAsciiKind::Digit, negated })
}

/// The characters of a class escape such as `\w` or `\p{Greek}`, if it names one.
pub(super) fn named_class(escape: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(escape).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(only) => {
            let c = str::from_utf8(&only.0).ok()?.chars().next()?;
            Some(class_of(&[(c, c)]))
        }
        _ => None,
    }
}

/// The length of the class that `text` begins with, as Rust reads it, and whether it has a nested
/// class or an operator.
pub(super) fn rust_class_length(text: &str) -> Result<Option<(usize, bool)>> {
    let (mut rest, mut depth, mut has_operation) = (text, 0, false);
    while let Some(c) = rest.bump() {
        match c {
            '\\' => _ = rest.bump(),
            '[' => {
                has_operation |= depth > 0;
                depth += 1;
                rest.eat("^");
                if !rest.eat("]") {
                    rest.take_while(|c| c == '-');
                }
            }
            ']' if depth == 1 => {
                work::spend((text.len() - rest.len()) / 8)?;
                return Ok(Some((text.len() - rest.len(), has_operation)));
            }
            ']' => depth -= 1,
            '&' | '-' | '~' => has_operation |= rest.starts_with(c),
            _ => {}
        }
    }
    work::spend(text.len() / 8).map(|()| None)
}

pub(super) fn lower(hir: &Hir, exprs: &mut Exprs) -> Result<ExprId> {
    lower_part(hir, false, exprs)
}

/// In an atomic group, `is_ordered` keeps the order of branches and the greed of repeats.
fn lower_part(hir: &Hir, is_ordered: bool, exprs: &mut Exprs) -> Result<ExprId> {
    if let Some((extension, body)) = Extension::of(hir) {
        let body = deeper(|| lower_part(body, extension == Extension::Atomic, exprs))?;
        return Ok(match extension {
            Extension::Look { side, negated } => exprs.look(body, side, negated),
            Extension::Atomic => exprs.push(Expr::Atomic(body)),
            Extension::Boundary { negated } => exprs.boundary(body, negated),
        });
    }
    let not_text =
        || Error::new(ErrorKind::Unsupported, "the regex matches bytes that are not UTF-8");
    work::spend(1)?;
    let mut lower_all = |all: &[Hir]| -> Result<Vec<ExprId>> {
        deeper(|| all.iter().map(|hir| lower_part(hir, is_ordered, exprs)).collect())
    };
    Ok(match hir.kind() {
        HirKind::Empty => exprs.concat(&[]),
        HirKind::Literal(literal) => {
            let text = str::from_utf8(&literal.0).map_err(|_| not_text())?;
            let chars: Vec<_> = text.chars().map(|c| exprs.char(c)).collect();
            exprs.concat(&chars)
        }
        HirKind::Class(Class::Unicode(class)) => exprs.class(class),
        HirKind::Class(Class::Bytes(class)) => {
            exprs.class(&class.to_unicode_class().ok_or_else(not_text)?)
        }
        HirKind::Look(look) => {
            work::spend(TABLE_WORK)?;
            lower_look(*look, exprs)
        }
        HirKind::Capture(capture) => lower_all(std::slice::from_ref(&capture.sub))?[0],
        HirKind::Repetition(repetition) => {
            let body = lower_all(std::slice::from_ref(&repetition.sub))?[0];
            let (min, max) = (repetition.min.into(), repetition.max.map_or(UNBOUNDED, u64::from));
            match is_ordered && !repetition.greedy {
                true => exprs.push(Expr::Lazy { body, min, max }),
                false => exprs.repeat(body, min, max),
            }
        }
        HirKind::Concat(all) => {
            let items = lower_all(all)?;
            exprs.concat(&items)
        }
        HirKind::Alternation(all) => {
            let branches = lower_all(all)?;
            if is_ordered { exprs.push(Expr::Either(branches)) } else { exprs.either(branches) }
        }
    })
}

fn lower_look(look: Look, exprs: &mut Exprs) -> ExprId {
    match look {
        Look::Start => exprs.push(Expr::Start),
        Look::End => exprs.push(Expr::End),
        Look::StartLF => exprs.line_edge(&[('\n', '\n')], Side::Behind),
        Look::EndLF => exprs.line_edge(&[('\n', '\n')], Side::Ahead),
        Look::StartCRLF | Look::EndCRLF => {
            let side = if look == Look::StartCRLF { Side::Behind } else { Side::Ahead };
            let edge = exprs.line_edge(&[('\n', '\n'), ('\r', '\r')], side);
            let (cr, lf) = (exprs.char('\r'), exprs.char('\n'));
            let apart = vec![exprs.look(cr, Side::Behind, true), exprs.look(lf, Side::Ahead, true)];
            let apart = exprs.either(apart);
            exprs.concat(&[edge, apart])
        }
        _ => {
            let is_unicode = hir::LookSet::singleton(look).contains_word_unicode();
            let unicode = if is_unicode { named_class(r"\w") } else { None };
            let word = exprs.class(&unicode.unwrap_or_else(|| class_of(ASCII_WORD)));
            match look {
                Look::WordAscii | Look::WordUnicode => exprs.boundary(word, false),
                Look::WordAsciiNegate | Look::WordUnicodeNegate => exprs.boundary(word, true),
                Look::WordStartAscii | Look::WordStartUnicode => exprs.between(word, false, true),
                Look::WordEndAscii | Look::WordEndUnicode => exprs.between(word, true, false),
                Look::WordStartHalfAscii | Look::WordStartHalfUnicode => {
                    exprs.look(word, Side::Behind, true)
                }
                _ => exprs.look(word, Side::Ahead, true),
            }
        }
    }
}
