//! A parser for ECMA-262 patterns, the dialect of JSON Schema.
//!
//! It reads code points, as under the `u` flag. It also takes the lenient spellings of the
//! standard's Annex B, such as a `{` that begins no repeat, because real schemas use them.
//!
//! Pydantic copies patterns into its schemas, so Python's and Rust's own spellings mean what they
//! mean there. All of them are errors under the `u` flag. Those that Annex B reads otherwise, such
//! as `{,3}`, get a warning.

use regex_syntax::hir::ClassUnicode;

use super::chars::{class_of, scalar_range};
use super::cursor::{Cursor, hex};
use super::expr::{ASCII_WORD, Expr, ExprId, Exprs, Side};
use super::hir::{self, named_class, rust_class_length};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

const LINE_ENDS: &[(char, char)] = &[('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')];
/// ECMA-262's `\s`. Unlike Unicode's `White_Space`, it has U+FEFF and lacks U+0085.
const SPACES: &[(char, char)] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{A0}', '\u{A0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200A}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202F}', '\u{202F}'),
    ('\u{205F}', '\u{205F}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{FEFF}', '\u{FEFF}'),
];

/// Also returns the cause of a warning, for the first spelling that Annex B reads otherwise.
pub(super) fn parse(
    pattern: &str,
    flags: Flags,
    exprs: &mut Exprs,
    limits: &Limits,
) -> Result<(ExprId, Option<String>)> {
    work::spend(pattern.len().saturating_mul(4))?;
    let mut parser =
        Parser { pattern, rest: pattern, exprs, limits, flags, is_verbose: false, warning: None };
    let root = parser.alternatives(0)?;
    if !parser.rest.is_empty() {
        return Err(parser.invalid(parser.rest, "unopened group"));
    }
    Ok((root, parser.warning))
}

/// What a group such as `(?i:…)` can switch on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    /// Whether only ASCII letters have cases, as in XGrammar.
    pub ascii_case: bool,
}

impl Flags {
    fn fold(self, class: &mut ClassUnicode) {
        let before = self.ascii_case.then(|| class.clone());
        class.case_fold_simple();
        if let Some(before) = before {
            class.intersect(&class_of(&[('\0', '\x7F')]));
            class.union(&before);
        }
    }
}

/// A code point, which may be a lone surrogate, or a class escape.
enum Item {
    Point(u32),
    Class(ClassUnicode),
}

struct Parser<'a> {
    pattern: &'a str,
    rest: &'a str,
    exprs: &'a mut Exprs,
    limits: &'a Limits,
    flags: Flags,
    /// Python's and Rust's flag `x`.
    is_verbose: bool,
    warning: Option<String>,
}

/// Java's names for all characters and for POSIX's classes, which AWS's API models use.
fn java_class(name: &str) -> Option<ClassUnicode> {
    named_class(&match name {
        "all" => "(?s:.)".into(),
        "Alnum" | "Blank" | "Graph" | "Print" | "XDigit" => {
            format!("[[:{}:]]", name.to_lowercase())
        }
        _ => return None,
    })
}

fn negated_if(negated: bool, mut class: ClassUnicode) -> ClassUnicode {
    if negated {
        class.negate();
    }
    class
}

impl<'a> Parser<'a> {
    /// An error that names its position. `at` is the rest of the pattern, from the fault on.
    fn fault(&self, kind: ErrorKind, at: &str, what: &str) -> Error {
        let position = self.pattern[..self.pattern.len() - at.len()].chars().count() + 1;
        Error::new(kind, format!("{what} at character {position} of the pattern"))
    }

    fn invalid(&self, at: &str, what: &str) -> Error {
        self.fault(ErrorKind::Invalid, at, what)
    }

    fn backreference(&self, at: &str) -> Error {
        self.fault(ErrorKind::Unsupported, at, "a backreference cannot be enforced")
    }

    /// Notes that the text from `at` to the cursor is read as `meaning`, unlike in Annex B.
    fn warn(&mut self, at: &str, meaning: &str) {
        let spelling = String::from_iter(at[..at.len() - self.rest.len()].chars().take(40));
        self.warning.get_or_insert_with(|| {
            format!("`{spelling}` is read as {meaning}, which it is not in ECMA-262")
        });
    }

    fn alternatives(&mut self, depth: usize) -> Result<ExprId> {
        if depth > self.limits.nesting {
            return Err(self.limits.too_deep());
        }
        let mut branches = Vec::new();
        loop {
            let mut terms = Vec::new();
            self.rest.skip_comments(self.is_verbose);
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                terms.push(self.term(depth)?);
                self.rest.skip_comments(self.is_verbose);
            }
            branches.push(self.exprs.concat(&terms));
            if !self.rest.eat("|") {
                return Ok(self.exprs.either(branches));
            }
        }
    }

    fn term(&mut self, depth: usize) -> Result<ExprId> {
        if let Some(assertion) = self.assertion() {
            return Ok(assertion);
        }
        let atom = self.atom(depth)?;
        self.rest.skip_comments(self.is_verbose);
        let at = self.rest;
        let Some((min, max)) = self.quantifier() else { return Ok(atom) };
        if min > max {
            return Err(self.invalid(at, "repeat counts out of order"));
        }
        self.rest.eat("?");
        Ok(self.exprs.repeat(atom, min, max))
    }

    fn assertion(&mut self) -> Option<ExprId> {
        let is_start = self.rest.eat("^");
        if is_start || self.rest.eat("$") {
            let side = if is_start { Side::Behind } else { Side::Ahead };
            return Some(match self.flags.multiline {
                true => self.exprs.line_edge(LINE_ENDS, side),
                false => self.exprs.push(if is_start { Expr::Start } else { Expr::End }),
            });
        }
        let at = self.rest;
        for (spelling, edge) in [(r"\A", Expr::Start), (r"\z", Expr::End), (r"\Z", Expr::End)] {
            if self.rest.eat(spelling) {
                self.warn(at, "an edge of the string");
                return Some(self.exprs.push(edge));
            }
        }
        let negated = self.rest.eat(r"\B");
        (negated || self.rest.eat(r"\b")).then(|| {
            let word = self.exprs.class(&self.word());
            self.exprs.boundary(word, negated)
        })
    }

    fn word(&self) -> ClassUnicode {
        let mut word = class_of(ASCII_WORD);
        if self.flags.ignore_case {
            self.flags.fold(&mut word);
        }
        word
    }

    fn quantifier(&mut self) -> Option<(u64, u64)> {
        let at = self.rest;
        let counts = self.rest.quantifier(|_| false)?;
        if at.starts_with("{,") {
            self.warn(at, "a repeat");
        }
        Some(counts)
    }

    fn atom(&mut self, depth: usize) -> Result<ExprId> {
        let at = self.rest;
        if !at.starts_with("{,") && self.quantifier().is_some() {
            return Err(self.invalid(at, "nothing to repeat"));
        } else if at.starts_with("(?P=") {
            return Err(self.backreference(at));
        } else if self.rest.eat("(") {
            return deeper(|| self.group(at, depth + 1));
        } else if self.rest.eat("[") {
            return self.bracketed(at);
        } else if self.rest.eat(".") {
            let ends = if self.flags.dot_all { &[] } else { LINE_ENDS };
            return Ok(self.exprs.class(&negated_if(true, class_of(ends))));
        } else if at.starts_with(r"\k<") || matches!(at.as_bytes(), [b'\\', b'1'..=b'9', ..]) {
            return Err(self.backreference(at));
        }
        match self.item()? {
            Item::Class(class) => self.set(class, false),
            Item::Point(point) => match char::from_u32(point) {
                Some(c) if !self.flags.ignore_case => Ok(self.exprs.char(c)),
                _ => self.set(ClassUnicode::new(scalar_range(point, point)), false),
            },
        }
    }

    fn set(&mut self, mut class: ClassUnicode, negated: bool) -> Result<ExprId> {
        if self.flags.ignore_case {
            work::spend(class.iter().map(|range| range.len()).sum::<usize>() / 8)?;
            self.flags.fold(&mut class);
        }
        Ok(self.exprs.class(&negated_if(negated, class)))
    }

    fn group(&mut self, at: &str, depth: usize) -> Result<ExprId> {
        const LOOKS: [(&str, Side, bool); 4] = [
            ("?=", Side::Ahead, false),
            ("?!", Side::Ahead, true),
            ("?<=", Side::Behind, false),
            ("?<!", Side::Behind, true),
        ];
        let outer = (self.flags, self.is_verbose);
        let look = LOOKS.into_iter().find(|(opening, ..)| self.rest.eat(opening));
        if look.is_none() && self.rest.eat("?") {
            let is_known = if self.rest.eat("<") || self.rest.eat("P<") {
                self.name()
            } else {
                self.modifiers()
            };
            if !is_known {
                return Err(self.invalid(at, "a kind of group that ECMA-262 does not have"));
            }
            // Flags without a body hold to the end of the group around them.
            if at[..at.len() - self.rest.len()].ends_with(')') {
                return Ok(self.exprs.concat(&[]));
            }
        }
        let body = self.alternatives(depth)?;
        (self.flags, self.is_verbose) = outer;
        if !self.rest.eat(")") {
            return Err(self.invalid(at, "unclosed group"));
        }
        Ok(look.map_or(body, |(_, side, negated)| self.exprs.look(body, side, negated)))
    }

    /// Reads a group's name and the `>` after it. Returns whether they were there.
    fn name(&mut self) -> bool {
        let name = self.rest;
        self.rest = name.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$');
        name.len() > self.rest.len() && self.rest.eat(">")
    }

    /// Reads flags such as the `i-s:` of `(?i-s:…)`, or the `i)` of `(?i)`. Returns whether they
    /// were well formed.
    fn modifiers(&mut self) -> bool {
        let mut on = true;
        let is_empty = self.rest.starts_with(')');
        loop {
            match self.rest.bump() {
                Some(':' | ')') => return !is_empty,
                Some('-') if on => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                Some('x') => self.is_verbose = on,
                Some('a') => self.flags.ascii_case = on,
                _ => return false,
            }
        }
    }

    fn bracketed(&mut self, opening: &'a str) -> Result<ExprId> {
        if let Some(class) = self.rust_class(opening)? {
            return Ok(class);
        }
        let negated = self.rest.eat("^");
        let mut ranges = Vec::new();
        // In `[^]a]` the first `]` is a member, since the second would otherwise close nothing.
        let later = self.rest.strip_prefix(']').and_then(|rest| rest.split_once(['[', ']']));
        if let Some((members, _)) = later
            && !members.ends_with('\\')
            && self.rest[1 + members.len()..].starts_with(']')
        {
            self.rest.bump();
            self.warn(opening, "the start of a class that has `]`");
            ranges.extend(scalar_range(']'.into(), ']'.into()));
        }
        while !self.rest.eat("]") {
            let at = self.rest;
            if at.is_empty() {
                return Err(self.invalid(opening, "unclosed character class"));
            }
            let first = self.item()?;
            let is_range = self.rest != "-" && !self.rest.starts_with("-]") && self.rest.eat("-");
            let items = match (first, is_range.then(|| self.item()).transpose()?) {
                (Item::Point(lo), Some(Item::Point(hi))) if lo > hi => {
                    return Err(self.invalid(at, "range out of order"));
                }
                (Item::Point(lo), Some(Item::Point(hi))) => {
                    ranges.extend(scalar_range(lo, hi));
                    continue;
                }
                // Beside a class escape, a hyphen stands for itself.
                (first, last) => [Some(first), is_range.then_some(Item::Point('-'.into())), last],
            };
            for item in items.into_iter().flatten() {
                match item {
                    Item::Point(point) => ranges.extend(scalar_range(point, point)),
                    Item::Class(class) => ranges.extend_from_slice(class.ranges()),
                }
            }
        }
        self.set(ClassUnicode::new(ranges), negated)
    }

    /// The class at `opening`, if it holds one of POSIX's or an intersection, as Rust's can.
    fn rust_class(&mut self, opening: &'a str) -> Result<Option<ExprId>> {
        let members = opening.split(']').next().unwrap_or_default();
        let names_class = members.ends_with(':') && members[1..].contains("[:");
        if !names_class && !members.contains("&&[") {
            return Ok(None);
        }
        let Some((length, true)) = rust_class_length(opening)? else { return Ok(None) };
        let class = match hir::parse(&opening[..length], self.flags.ignore_case, self.limits) {
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported) => {
                return Ok(None);
            }
            class => class?,
        };
        self.rest = &opening[length..];
        self.warn(opening, "one class");
        hir::lower(&class, self.exprs).map(Some)
    }

    /// One character or escape.
    fn item(&mut self) -> Result<Item> {
        let at = self.rest;
        let is_escape = self.rest.eat("\\");
        let c = self.rest.bump().ok_or_else(|| self.invalid(at, "unfinished escape"))?;
        let class = |class| Ok(Item::Class(negated_if(c.is_ascii_uppercase(), class)));
        Ok(Item::Point(match c {
            _ if !is_escape => c.into(),
            'd' | 'D' => return class(class_of(&[('0', '9')])),
            'w' | 'W' => return class(self.word()),
            's' | 'S' => return class(class_of(SPACES)),
            'p' | 'P' => return class(self.property(at)?),
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' => match self.rest.bump().filter(char::is_ascii_alphabetic) {
                Some(letter) => u32::from(letter) % 32,
                None => return Err(self.invalid(at, r"`\c` without a letter")),
            },
            '0'..='7' => self.rest.octal(u32::from(c) - u32::from('0')),
            'x' | 'U' | 'a' => self.foreign_escape(at, c).unwrap_or(c.into()),
            'u' => self.unicode_escape(at)?,
            // Annex B reads these as letters, which their authors never mean.
            'A' | 'Z' | 'z' | 'G' | 'Q' | 'h' | 'H' | 'R' | 'K' | 'X' => {
                return Err(self.invalid(at, &format!(r"ECMA-262 has no escape `\{c}`")));
            }
            _ => c.into(),
        }))
    }

    /// The code point of `\xHH`, and of Python's or Rust's `\a`, `\x{H}`, `\U{H}` and `\UHHHHHHHH`.
    fn foreign_escape(&mut self, at: &str, letter: char) -> Option<u32> {
        let mut rest = self.rest;
        let point = match letter {
            'a' => 7,
            _ if rest.starts_with('{') => hex(rest.braced()?)?,
            'U' => rest.hex_digits(8)?,
            _ => return self.rest.hex_digits(2),
        };
        char::from_u32(point)?;
        self.rest = rest;
        self.warn(at, &format!("U+{point:04X}"));
        Some(point)
    }

    fn unicode_escape(&mut self, at: &str) -> Result<u32> {
        if self.rest.starts_with('{') {
            let point = self.rest.braced().and_then(hex).filter(|&point| point <= char::MAX.into());
            return point.ok_or_else(|| self.invalid(at, "not a code point"));
        }
        let Some(unit) = self.rest.hex_digits(4) else { return Ok('u'.into()) };
        let after = self.rest;
        if (0xD800..0xDC00).contains(&unit)
            && self.rest.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.rest.hex_digits(4)
        {
            return Ok(0x10000 + ((unit - 0xD800) << 10 | (low - 0xDC00)));
        }
        self.rest = after;
        Ok(unit)
    }

    fn property(&mut self, at: &str) -> Result<ClassUnicode> {
        let is_name =
            |name: &&str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_=".contains(&b));
        let name = match self.rest.starts_with('{') {
            true => self.rest.braced().filter(is_name),
            false => self.rest.split_at_checked(1).map(|(letter, rest)| {
                self.rest = rest;
                self.warn(at, "a Unicode property");
                letter
            }),
        };
        let class = name
            .and_then(|name| named_class(&format!(r"\p{{{name}}}")).or_else(|| java_class(name)));
        let class = class.ok_or_else(|| self.invalid(at, "unknown Unicode property"))?;
        work::spend(100 + class.ranges().len())?;
        Ok(class)
    }
}
