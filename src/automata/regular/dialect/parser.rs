//! A parser for the union of Python's and Rust's regex syntax.

use regex_syntax::hir::{Capture, Class, ClassUnicode, Hir, Look, Repetition};

use super::classes::Readings;
use super::{Difference, Regex, RegexDialect};
use crate::automata::regular::UNBOUNDED;
use crate::automata::regular::chars::{class_of, scalar_range};
use crate::automata::regular::cursor::{Cursor, hex};
use crate::automata::regular::extension::{Extension, group, python_end};
use crate::automata::regular::hir::{self, named_class, rust_class_length};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

const BYTE_WORK: usize = 8;

/// A spelling, what it is in Rust, and what it is in Python.
type Meanings = [&'static str; 3];

const ANGLE: Meanings = [r"`\<` or `\>`", "the edge of a word", "that character"];
const NAMED_BOUNDARY: Meanings = [r"`\b{...}`", "one edge of a word", r"`\b` and then text"];
const PLUS: Meanings = ["`+` after a repeat", "another repeat", "a possessive repeat"];
const SPACED_COUNT: Meanings = ["a count with spaces", "a repeat", "plain text"];
const SET_SYNTAX: Meanings =
    ["`[`, `&&`, `--` or `~~` in a class", "an operation on classes", "plain characters"];
const SPACED_CLASS: Meanings = ["a space in a class under the flag `x`", "nothing", "a space"];

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
    verbose: bool,
    ascii: bool,
    /// Rust's `-u`, under which a class has bytes.
    bytes: bool,
    swaps_greed: bool,
    crlf: bool,
    /// Whether this lies in a negative lookaround, so that a match refuses a text.
    refuses: bool,
}

impl Flags {
    /// Returns whether `letter` is a flag.
    fn set(&mut self, letter: char, on: bool) -> bool {
        match letter {
            'i' => self.ignore_case = on,
            'm' => self.multiline = on,
            's' => self.dot_all = on,
            'x' => self.verbose = on,
            'a' => self.ascii = on,
            'u' => (self.ascii, self.bytes) = (!on, !on),
            'U' => self.swaps_greed = on,
            'R' => self.crlf = on,
            _ => return false,
        }
        true
    }
}

/// A member of a class. A code point may be a lone surrogate.
enum Item {
    Point(u32),
    Escape(Readings),
}

pub(super) struct Parser<'a> {
    regex: &'a str,
    rest: &'a str,
    dialect: RegexDialect,
    limits: &'a Limits,
    flags: Flags,
    groups: u32,
    differences: Vec<Difference>,
}

impl<'a> Parser<'a> {
    pub fn new(regex: &'a str, dialect: RegexDialect, letters: &str, limits: &'a Limits) -> Self {
        let is_xgrammar = dialect == RegexDialect::XGrammar;
        let mut flags = Flags { dot_all: is_xgrammar, ascii: is_xgrammar, ..Flags::default() };
        letters.chars().for_each(|letter| _ = flags.set(letter, true));
        Parser { regex, rest: regex, dialect, limits, flags, groups: 0, differences: Vec::new() }
    }

    pub fn parse(mut self) -> Result<Regex> {
        work::spend(self.regex.len().saturating_mul(BYTE_WORK))?;
        let hir = self.alternatives(0)?;
        if !self.rest.is_empty() {
            return Err(self.invalid(self.rest, "unopened group"));
        }
        Ok(Regex { hir, differences: self.differences })
    }

    /// `at` is the rest of the regex, from the place on.
    fn place(&self, at: &str) -> Place {
        Place::in_text(self.regex, self.regex.len() - at.len())
    }

    fn invalid(&self, at: &str, cause: &str) -> Error {
        Error::new(ErrorKind::Invalid, cause).at(self.place(at))
    }

    fn unsupported(&self, at: &str, cause: &str) -> Error {
        Error::new(ErrorKind::Unsupported, cause).at(self.place(at))
    }

    /// Notes that the dialects differ at `at`, and says whether Rust's reading holds.
    fn reads_as_rust(&mut self, at: &str, [spelling, in_rust, in_python]: Meanings) -> bool {
        if self.differences.iter().all(|known| known.spelling != spelling) {
            let offset = self.regex.len() - at.len();
            self.differences.push(Difference { offset, spelling, in_rust, in_python });
        }
        self.dialect == RegexDialect::Rust
    }

    fn allow_depth(&self, depth: usize) -> Result<()> {
        if depth > self.limits.nesting {
            return Err(self.limits.too_deep().at(self.place(self.rest)));
        }
        Ok(())
    }

    fn next_group(&mut self) -> u32 {
        self.groups = self.groups.saturating_add(1);
        self.groups
    }

    fn alternatives(&mut self, depth: usize) -> Result<Hir> {
        self.allow_depth(depth)?;
        let mut branches = Vec::new();
        loop {
            let (index, mut terms) = (self.next_group(), Vec::new());
            self.rest.skip_comments(self.flags.verbose);
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                let atom = self.atom(depth)?;
                terms.push(self.repeats(atom, depth)?);
            }
            let is_last = !self.rest.eat("|");
            if is_last && branches.is_empty() {
                return Ok(Hir::concat(terms));
            }
            // `Hir` would move a prefix that all branches share, and so change the order of matches.
            let branch = Hir::concat(terms);
            branches.push(if branch.kind().subs().len() > 1 {
                group(index, branch)
            } else {
                branch
            });
            if is_last {
                return Ok(Hir::alternation(branches));
            }
        }
    }

    fn quantifier(&mut self) -> Option<(u64, u64)> {
        let (at, mut spaced) = (self.rest, self.rest);
        self.rest.quantifier(|_| false).or_else(|| {
            let counts = spaced.quantifier(char::is_whitespace)?;
            self.reads_as_rust(at, SPACED_COUNT).then(|| {
                self.rest = spaced;
                counts
            })
        })
    }

    /// `body` under the repeats that follow it.
    fn repeats(&mut self, mut body: Hir, mut depth: usize) -> Result<Hir> {
        loop {
            self.rest.skip_comments(self.flags.verbose);
            let at = self.rest;
            let Some((min, max)) = self.quantifier() else { return Ok(body) };
            if min > max {
                return Err(self.invalid(at, "the repeat's counts are out of order"));
            }
            depth += 1;
            self.allow_depth(depth)?;
            let count = |count: u64| {
                u32::try_from(count).map_err(|_| self.invalid(at, "the count is too large"))
            };
            let (min, max) = (count(min)?, (max != UNBOUNDED).then(|| count(max)).transpose()?);
            let is_lazy = self.rest.eat("?");
            let greedy = is_lazy == self.flags.swaps_greed;
            body = Hir::repetition(Repetition { min, max, greedy, sub: body.into() });
            if !is_lazy && self.rest.starts_with('+') && !self.reads_as_rust(self.rest, PLUS) {
                self.rest.bump();
                body = Extension::Atomic.around(body);
            }
        }
    }

    fn atom(&mut self, depth: usize) -> Result<Hir> {
        let at = self.rest;
        if self.quantifier().is_some() {
            return Err(self.invalid(at, "nothing to repeat"));
        } else if self.rest.eat("(") {
            return deeper(|| self.group(at, depth + 1));
        } else if at.starts_with('[') {
            return self.bracketed();
        } else if self.rest.eat(".") {
            let ends = [('\n', '\n'), ('\r', '\r')];
            let count = if self.flags.dot_all { 0 } else { 1 + usize::from(self.flags.crlf) };
            return self.class(at, Readings::of(class_of(&ends[..count])).negated_if(true));
        } else if let Some(assertion) = self.assertion()? {
            return Ok(assertion);
        }
        let is_octal = |digit: &u8| (b'0'..=b'7').contains(digit);
        let is_reference = match at.as_bytes() {
            [b'\\', b'1'..=b'3', second, third, ..] if is_octal(second) && is_octal(third) => false,
            [b'\\', b'1'..=b'9', ..] | [b'\\', b'k', b'<', ..] => true,
            _ => false,
        };
        if is_reference {
            return Err(self.unsupported(at, "backreferences are not supported"));
        }
        let readings = match self.item()? {
            Item::Escape(readings) => readings,
            Item::Point(point) => match char::from_u32(point) {
                Some(c) if !self.flags.ignore_case && !self.flags.bytes => {
                    return Ok(Hir::literal(c.encode_utf8(&mut [0; 4]).as_bytes()));
                }
                _ => self.cased(ClassUnicode::new(scalar_range(point, point)))?,
            },
        };
        self.class(at, readings)
    }

    fn cased(&self, class: ClassUnicode) -> Result<Readings> {
        match self.flags.ignore_case {
            true => Readings::folded(class, self.dialect, self.flags.ascii),
            false => Ok(Readings::of(class)),
        }
    }

    fn class(&self, at: &str, readings: Readings) -> Result<Hir> {
        let class = readings.settle(self.flags.refuses)?;
        if self.flags.bytes && !class.is_ascii() && at.starts_with(|c: char| c.is_ascii()) {
            return Err(self.invalid(at, "this can match bytes that are not UTF-8"));
        }
        Ok(Hir::class(Class::Unicode(class)))
    }

    fn assertion(&mut self) -> Result<Option<Hir>> {
        let (at, Flags { multiline, crlf, ascii, .. }) = (self.rest, self.flags);
        let word = |ascii_look, unicode_look| if ascii { ascii_look } else { unicode_look };
        let start = word(Look::WordStartAscii, Look::WordStartUnicode);
        let end = word(Look::WordEndAscii, Look::WordEndUnicode);
        let rust_boundaries = [
            (r"\<", start, ANGLE),
            (r"\>", end, ANGLE),
            (r"\b{start}", start, NAMED_BOUNDARY),
            (r"\b{end}", end, NAMED_BOUNDARY),
            (
                r"\b{start-half}",
                word(Look::WordStartHalfAscii, Look::WordStartHalfUnicode),
                NAMED_BOUNDARY,
            ),
            (
                r"\b{end-half}",
                word(Look::WordEndHalfAscii, Look::WordEndHalfUnicode),
                NAMED_BOUNDARY,
            ),
        ];
        for (spelling, look, meanings) in rust_boundaries {
            if at.starts_with(spelling) && self.reads_as_rust(at, meanings) {
                self.rest.eat(spelling);
                return Ok(Some(Hir::look(look)));
            }
        }
        let negated = self.rest.eat(r"\B");
        if negated || self.rest.eat(r"\b") {
            if ascii || self.dialect == RegexDialect::Rust {
                return Ok(Some(Hir::look(match negated {
                    true => word(Look::WordAsciiNegate, Look::WordUnicodeNegate),
                    false => word(Look::WordAscii, Look::WordUnicode),
                })));
            }
            let word = Readings::of_escape('w', self.dialect, ascii).settle(true)?;
            return Ok(Some(
                Extension::Boundary { negated }.around(Hir::class(Class::Unicode(word))),
            ));
        }
        let by_flags = |looks: [Look; 3]| looks[usize::from(multiline) * (1 + usize::from(crlf))];
        let look = if self.rest.eat("^") {
            by_flags([Look::Start, Look::StartLF, Look::StartCRLF])
        } else if self.rest.eat("$") {
            if !multiline && self.dialect == RegexDialect::Python {
                return Ok(Some(python_end()));
            }
            by_flags([Look::End, Look::EndLF, Look::EndCRLF])
        } else if self.rest.eat(r"\A") {
            Look::Start
        } else if self.rest.eat(r"\z") || self.rest.eat(r"\Z") {
            Look::End
        } else {
            return Ok(None);
        };
        Ok(Some(Hir::look(look)))
    }

    /// A group after its `(`. Flags without a body hold to the end of the group around them.
    fn group(&mut self, at: &str, depth: usize) -> Result<Hir> {
        let (outer, mut name, mut extension) = (self.flags, None, None);
        if let Some((kind, length)) = Extension::opened_by(self.rest) {
            self.rest = &self.rest[length..];
            self.flags.refuses ^= matches!(kind, Extension::Look { negated: true, .. });
            extension = Some(kind);
        } else if self.rest.starts_with("?P=") || self.rest.starts_with("?(") {
            return Err(self.unsupported(at, "backreferences are not supported"));
        } else if self.rest.eat("?P<") || self.rest.eat("?<") {
            let spelled = self.rest.take_while(|c| c.is_alphanumeric() || "_.[]".contains(c));
            if spelled.is_empty() || !self.rest.eat(">") {
                return Err(self.invalid(self.rest, "invalid capture group name"));
            }
            name = Some((self.next_group(), spelled));
        } else if self.rest.eat("?") && !self.modifiers(at)? {
            return Ok(Hir::empty());
        }
        let body = self.alternatives(depth)?;
        self.flags = outer;
        if !self.rest.eat(")") {
            return Err(self.invalid(at, "unclosed group"));
        }
        Ok(match (extension, name) {
            (Some(extension), _) => extension.around(body),
            (_, Some((index, name))) => {
                Hir::capture(Capture { index, name: Some(name.into()), sub: body.into() })
            }
            _ => body,
        })
    }

    /// Reads flags such as the `i-s:` of `(?i-s:…)`. Returns whether a body follows.
    fn modifiers(&mut self, opening: &str) -> Result<bool> {
        let (first, mut on) = (self.rest, true);
        loop {
            let at = self.rest;
            match self.rest.bump() {
                Some(':') => return Ok(true),
                Some(')') if at.len() < first.len() => return Ok(false),
                Some('-') if on => on = false,
                Some(letter) if self.flags.set(letter, on) => {}
                Some(_) => return Err(self.invalid(at, "unrecognized flag")),
                None => return Err(self.invalid(opening, "unclosed group")),
            }
        }
    }

    fn bracketed(&mut self) -> Result<Hir> {
        let opening = self.rest;
        if let Some(class) = self.rust_class()? {
            return Ok(class);
        }
        self.rest.bump();
        let negated = self.rest.eat("^");
        let (first, mut ranges) = (self.rest, Vec::new());
        let mut escapes = Readings::of(ClassUnicode::empty());
        // A `]` that comes first stands for itself, and so does a `-` that cannot make a range.
        while self.rest.len() == first.len() || !self.rest.eat("]") {
            let at = self.rest;
            if at.is_empty() {
                return Err(self.invalid(opening, "unclosed character class"));
            }
            let lo = match self.item()? {
                Item::Point(point) => point,
                Item::Escape(readings) => {
                    escapes.add(&readings)?;
                    continue;
                }
            };
            let is_range = self.rest != "-" && !self.rest.starts_with("-]") && self.rest.eat("-");
            match if is_range { self.item()? } else { Item::Point(lo) } {
                Item::Point(hi) if lo <= hi => ranges.extend(scalar_range(lo, hi)),
                _ => return Err(self.invalid(at, "invalid character class range")),
            }
        }
        escapes.add(&self.cased(ClassUnicode::new(ranges))?)?;
        self.class(opening, escapes.negated_if(negated))
    }

    /// The class that comes next, if only Rust has its syntax and Rust's reading holds.
    fn rust_class(&mut self) -> Result<Option<Hir>> {
        let (at, flags) = (self.rest, self.flags);
        let Some((length, has_operation)) = rust_class_length(at)? else { return Ok(None) };
        let (class, rest) = at.split_at(length);
        let meanings = match has_operation {
            true => SET_SYNTAX,
            false if flags.verbose && class.contains(char::is_whitespace) => SPACED_CLASS,
            false => return Ok(None),
        };
        let verbose = if flags.verbose { "(?x)" } else { "" };
        let ascii = if flags.ascii { "(?-u)" } else { "" };
        match hir::parse(&[verbose, ascii, class].concat(), flags.ignore_case, self.limits) {
            Ok(class) if self.reads_as_rust(at, meanings) => {
                self.rest = rest;
                Ok(Some(class))
            }
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Cancelled) => {
                Err(error.at(self.place(at)))
            }
            _ => Ok(None),
        }
    }

    /// One character or escape.
    fn item(&mut self) -> Result<Item> {
        let at = self.rest;
        let is_escape = self.rest.eat("\\");
        let c = self.rest.bump().ok_or_else(|| self.invalid(at, "incomplete escape sequence"))?;
        let escape = |it: Readings| Ok(Item::Escape(it.negated_if(c.is_ascii_uppercase())));
        Ok(Item::Point(match c {
            _ if !is_escape || !c.is_ascii_alphanumeric() => c.into(),
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => {
                let letter = c.to_ascii_lowercase();
                return escape(Readings::of_escape(letter, self.dialect, self.flags.ascii));
            }
            'p' | 'P' => return escape(self.property(at)?),
            'a' => 7,
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' if self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                self.rest.bump().map_or(0, u32::from) % 32
            }
            '0'..='7' => self.rest.octal(u32::from(c) - u32::from('0')),
            'x' => self.code_point(at, 2)?,
            'u' => self.code_point(at, 4)?,
            'U' => self.code_point(at, 8)?,
            'N' => {
                return Err(self.unsupported(at, r"`\N{...}` is not supported: write `\u` or `\U`"));
            }
            _ => return Err(self.invalid(at, "unrecognized escape sequence")),
        }))
    }

    fn code_point(&mut self, at: &str, digits: usize) -> Result<u32> {
        let point = self.rest.braced().map_or_else(|| self.rest.hex_digits(digits), hex);
        let point = point.filter(|&point| point <= char::MAX.into());
        point.ok_or_else(|| self.invalid(at, "this escape is not a character"))
    }

    fn property(&mut self, at: &str) -> Result<Readings> {
        let name =
            self.rest.braced().map(String::from).or_else(|| self.rest.bump().map(String::from));
        let class = name.and_then(|name| named_class(&format!(r"\p{{{name}}}")));
        let class = class.ok_or_else(|| self.invalid(at, "Unicode property not found"))?;
        work::spend(100 + class.ranges().len())?;
        self.cased(class)
    }
}
