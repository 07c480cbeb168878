//! A parser for ECMA-262 patterns, the dialect of JSON Schema.
//!
//! It reads code points, as under the `u` flag. It also takes the lenient spellings of the
//! standard's Annex B, such as a `{` that begins no repeat, because real schemas use them.

use regex_syntax::hir::ClassUnicode;

use super::UNBOUNDED;
use super::chars::{class_of, scalar_range};
use super::expr::{ASCII_WORD, Expr, ExprId, Exprs, Side};
use super::hir::named_class;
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

pub(super) fn parse(
    pattern: &str,
    flags: Flags,
    exprs: &mut Exprs,
    limits: &Limits,
) -> Result<ExprId> {
    work::spend(pattern.len().saturating_mul(4))?;
    let mut parser = Parser { pattern, rest: pattern, exprs, limits, flags };
    let root = parser.alternatives(0)?;
    if !parser.rest.is_empty() {
        return Err(parser.invalid(parser.rest, "unopened group"));
    }
    Ok(root)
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
}

fn negated_if(negated: bool, mut class: ClassUnicode) -> ClassUnicode {
    if negated {
        class.negate();
    }
    class
}

/// The number that `text` begins with, and what follows it.
fn number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| (digits.parse().unwrap_or(UNBOUNDED).min(UNBOUNDED - 1), rest))
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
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

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn alternatives(&mut self, depth: usize) -> Result<ExprId> {
        if depth > self.limits.nesting {
            return Err(self.limits.too_deep());
        }
        let mut branches = Vec::new();
        loop {
            let mut terms = Vec::new();
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                terms.push(self.term(depth)?);
            }
            branches.push(self.exprs.concat(&terms));
            if !self.eat("|") {
                return Ok(self.exprs.either(branches));
            }
        }
    }

    fn term(&mut self, depth: usize) -> Result<ExprId> {
        if let Some(assertion) = self.assertion() {
            return Ok(assertion);
        }
        let atom = self.atom(depth)?;
        let at = self.rest;
        let Some((min, max)) = self.quantifier() else { return Ok(atom) };
        if min > max {
            return Err(self.invalid(at, "repeat counts out of order"));
        }
        self.eat("?");
        Ok(self.exprs.repeat(atom, min, max))
    }

    fn assertion(&mut self) -> Option<ExprId> {
        let is_start = self.eat("^");
        if is_start || self.eat("$") {
            let side = if is_start { Side::Behind } else { Side::Ahead };
            return Some(match self.flags.multiline {
                true => self.exprs.line_edge(LINE_ENDS, side),
                false => self.exprs.push(if is_start { Expr::Start } else { Expr::End }),
            });
        }
        let negated = self.eat(r"\B");
        (negated || self.eat(r"\b")).then(|| {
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
        let (counts, rest) = match self.rest.split_at_checked(1)? {
            ("*", rest) => ((0, UNBOUNDED), rest),
            ("+", rest) => ((1, UNBOUNDED), rest),
            ("?", rest) => ((0, 1), rest),
            ("{", rest) => {
                let (min, rest) = number(rest)?;
                let (max, rest) = match rest.strip_prefix(',') {
                    Some(rest) => number(rest).unwrap_or((UNBOUNDED, rest)),
                    None => (min, rest),
                };
                ((min, max), rest.strip_prefix('}')?)
            }
            _ => return None,
        };
        self.rest = rest;
        Some(counts)
    }

    fn atom(&mut self, depth: usize) -> Result<ExprId> {
        let at = self.rest;
        if self.quantifier().is_some() {
            return Err(self.invalid(at, "nothing to repeat"));
        } else if self.eat("(") {
            return deeper(|| self.group(at, depth + 1));
        } else if self.eat("[") {
            return self.bracketed(at);
        } else if self.eat(".") {
            let ends = if self.flags.dot_all { &[] } else { LINE_ENDS };
            return Ok(self.exprs.class(&negated_if(true, class_of(ends))));
        } else if at.starts_with(r"\k<") || matches!(at.as_bytes(), [b'\\', b'1'..=b'9', ..]) {
            let cause = "a backreference cannot be enforced";
            return Err(self.fault(ErrorKind::Unsupported, at, cause));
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
        let outer = self.flags;
        let look = LOOKS.into_iter().find(|(opening, ..)| self.eat(opening));
        if look.is_none() && self.eat("?") {
            let is_known =
                if self.eat("<") || self.eat("P<") { self.name() } else { self.modifiers() };
            if !is_known {
                return Err(self.invalid(at, "a kind of group that ECMA-262 does not have"));
            }
        }
        let body = self.alternatives(depth)?;
        self.flags = outer;
        if !self.eat(")") {
            return Err(self.invalid(at, "unclosed group"));
        }
        Ok(look.map_or(body, |(_, side, negated)| self.exprs.look(body, side, negated)))
    }

    /// Reads a group's name and the `>` after it. Returns whether they were there.
    fn name(&mut self) -> bool {
        let name = self.rest;
        self.rest = name.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$');
        name.len() > self.rest.len() && self.eat(">")
    }

    /// Reads flags such as the `i-s:` of `(?i-s:…)`. Returns whether they were well formed.
    fn modifiers(&mut self) -> bool {
        let mut on = true;
        loop {
            match self.next() {
                Some(':') => return true,
                Some('-') if on => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                _ => return false,
            }
        }
    }

    fn bracketed(&mut self, opening: &str) -> Result<ExprId> {
        let negated = self.eat("^");
        let mut ranges = Vec::new();
        while !self.eat("]") {
            let at = self.rest;
            if at.is_empty() {
                return Err(self.invalid(opening, "unclosed character class"));
            }
            let first = self.item()?;
            let is_range = self.rest != "-" && !self.rest.starts_with("-]") && self.eat("-");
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

    /// One character or escape.
    fn item(&mut self) -> Result<Item> {
        let at = self.rest;
        let is_escape = self.eat("\\");
        let c = self.next().ok_or_else(|| self.invalid(at, "unfinished escape"))?;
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
            'c' => match self.next().filter(char::is_ascii_alphabetic) {
                Some(letter) => u32::from(letter) % 32,
                None => return Err(self.invalid(at, r"`\c` without a letter")),
            },
            '0'..='7' => self.octal(u32::from(c) - u32::from('0')),
            'x' => self.hex_digits(2).unwrap_or(c.into()),
            'u' => self.unicode_escape(at)?,
            // Annex B reads these as letters, which their authors never mean.
            'A' | 'Z' | 'z' | 'G' | 'Q' | 'h' | 'H' | 'R' | 'K' | 'X' => {
                return Err(self.invalid(at, &format!(r"ECMA-262 has no escape `\{c}`")));
            }
            _ => c.into(),
        }))
    }

    fn octal(&mut self, mut value: u32) -> u32 {
        for _ in 0..2 {
            let digit = self.rest.chars().next().and_then(|c| c.to_digit(8));
            let Some(digit) = digit.filter(|_| value < 32) else { break };
            self.next();
            value = value * 8 + digit;
        }
        value
    }

    fn hex_digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        hex(digits).inspect(|_| self.rest = rest)
    }

    fn braced(&mut self) -> Option<&'a str> {
        let (inside, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        self.rest = rest;
        Some(inside)
    }

    fn unicode_escape(&mut self, at: &str) -> Result<u32> {
        if self.rest.starts_with('{') {
            let point = self.braced().and_then(hex).filter(|&point| point <= char::MAX.into());
            return point.ok_or_else(|| self.invalid(at, "not a code point"));
        }
        let Some(unit) = self.hex_digits(4) else { return Ok('u'.into()) };
        let after = self.rest;
        if (0xD800..0xDC00).contains(&unit)
            && self.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.hex_digits(4)
        {
            return Ok(0x10000 + ((unit - 0xD800) << 10 | (low - 0xDC00)));
        }
        self.rest = after;
        Ok(unit)
    }

    fn property(&mut self, at: &str) -> Result<ClassUnicode> {
        let is_name =
            |name: &&str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_=".contains(&b));
        let escape = self.braced().filter(is_name).map(|name| format!(r"\p{{{name}}}"));
        let class = escape.and_then(|escape| named_class(&escape));
        let class = class.ok_or_else(|| self.invalid(at, "unknown Unicode property"))?;
        work::spend(100 + class.ranges().len())?;
        Ok(class)
    }
}
