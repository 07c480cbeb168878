//! Reads GBNF, as llama.cpp and XGrammar write it.

mod attributes;
mod macros;

use std::collections::{HashMap, HashSet};

use regex_syntax::hir::ClassUnicode;

use super::options::GrammarOptions;
use super::rules::{CfgSource, Expr, Rules};
use super::scanner::{KnownTokens, Scanner, clean};
use crate::automata::regular::{class_of, scalar_range};
use crate::error::{Error, Result};
use crate::support::stack::deeper;
use crate::support::work;
use attributes::{Attributes, Narrowings};
use macros::MACROS;

/// The work of reading one element.
const ELEMENT_WORK: usize = 8;

pub(crate) fn read_gbnf(text: &str, options: &GrammarOptions) -> Result<CfgSource> {
    let limits = &options.limits;
    let text = clean(text, limits)?;
    let mut reader = GbnfReader {
        scanner: Scanner::new(&text, limits),
        options,
        rules: Rules::labelled(),
        names: HashMap::new(),
        dotted_names: dotted_names(&text),
        defines_json: text.match_indices("Json").any(|(at, name)| {
            !text[..at].ends_with(is_in_word) && begins_body(&text[at + name.len()..])
        }),
        tokens: KnownTokens::default(),
        narrowings: Narrowings::new(),
    };
    reader.space();
    while reader.scanner.peek().is_some() {
        reader.rule()?;
    }
    let GbnfReader { scanner, names, .. } = &reader;
    let undefined = names.iter().filter(|(_, name)| !name.is_defined);
    if let Some((text, name)) = undefined.min_by_key(|(_, name)| name.offset) {
        return Err(scanner.invalid(name.offset, format!("the rule `{text}` is not defined")));
    }
    let &Name { rule: root, offset, .. } =
        names.get("root").ok_or_else(|| scanner.invalid(0, "there is no rule named `root`"))?;
    reader.narrow_within(root)?;
    reader.scanner.finish(reader.rules, root, offset)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '-' || c == '_'
}

/// The names with a dot that begin a rule. XGrammar allows those, while llama.cpp reads `a.b` as
/// two rules with any character between them.
fn dotted_names(text: &str) -> HashSet<&str> {
    let starts = text.lines().map(str::trim_start).filter_map(|line| {
        let (name, rest) = line.split_at(line.find(|c| !is_in_word(c) && c != '.')?);
        (name.contains('.') && begins_body(rest)).then_some(name)
    });
    starts.collect()
}

/// Whether the name before `rest` is being defined, perhaps with attributes.
fn begins_body(rest: &str) -> bool {
    const LONGEST_ATTRIBUTES: usize = 512;
    let after = match rest.strip_prefix('[') {
        Some(inside) => {
            let end = inside.bytes().take(LONGEST_ATTRIBUTES).position(|byte| byte == b']');
            end.map_or("", |end| &inside[end + 1..])
        }
        None => rest,
    };
    after.trim_start().starts_with("::=")
}

struct Name {
    rule: Expr,
    is_defined: bool,
    /// Where it is defined, or first used.
    offset: usize,
}

struct GbnfReader<'t> {
    scanner: Scanner<'t>,
    options: &'t GrammarOptions,
    rules: Rules,
    names: HashMap<&'t str, Name>,
    dotted_names: HashSet<&'t str>,
    defines_json: bool,
    tokens: KnownTokens<'t>,
    narrowings: Narrowings,
}

impl<'t> GbnfReader<'t> {
    /// Line ends are space too: a rule ends where the next one begins.
    fn space(&mut self) {
        self.scanner.take_while(char::is_whitespace);
        while self.scanner.eat("#") {
            self.scanner.take_while(|c| c != '\n');
            self.scanner.take_while(char::is_whitespace);
        }
    }

    fn word(&mut self) -> &'t str {
        self.scanner.take_while(is_in_word)
    }

    fn name(&mut self) -> &'t str {
        if !self.dotted_names.is_empty() {
            let start = self.scanner.offset;
            let dotted = self.scanner.take_while(|c| is_in_word(c) || c == '.');
            if self.dotted_names.contains(dotted) {
                return dotted;
            }
            // The next element scans the same run again, so it counts as work.
            _ = work::spend(dotted.len() / 8);
            self.scanner.offset = start;
        }
        self.word()
    }

    fn entry(&mut self, text: &'t str, offset: usize) -> &mut Name {
        self.names.entry(text).or_insert_with(|| Name {
            rule: self.rules.declare(),
            is_defined: false,
            offset,
        })
    }

    fn rule(&mut self) -> Result<()> {
        let (offset, text) = (self.scanner.offset, self.name());
        if text.is_empty() {
            return Err(self.scanner.expected("a rule"));
        }
        let (attributes, capture) = self.attributes(text)?;
        self.space();
        self.scanner.expect("::=")?;
        let body = self.choice()?;
        // XGrammar's note on what follows a rule speeds up its masks, and matches nothing.
        if self.scanner.eat("(=") {
            self.group()?;
            self.space();
        }
        let name = self.entry(text, offset);
        if std::mem::replace(&mut name.is_defined, true) {
            return Err(self
                .scanner
                .invalid(offset, format!("the rule `{text}` is defined twice")));
        }
        name.offset = offset;
        let mut rule = name.rule;
        if let Some(capture) = capture {
            let inner = self.rules.declare();
            let captured = self.rules.captured(&capture, inner);
            self.rules.define(std::mem::replace(&mut rule, inner), captured);
        }
        self.rules.define(rule, body);
        if attributes != Attributes::default() {
            self.narrowings.insert(rule, (attributes, offset));
        }
        Ok(())
    }

    fn choice(&mut self) -> Result<Expr> {
        let mut branches = vec![self.sequence()?];
        while self.scanner.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(self.rules.choice(branches))
    }

    fn sequence(&mut self) -> Result<Expr> {
        let mut parts = Vec::new();
        self.space();
        while let Some(mut part) = self.element()? {
            let (mut levels, nesting) = (0, self.scanner.limits.nesting);
            while let Some((min, max)) = self.repeat()? {
                levels += 1;
                if levels > nesting {
                    let error = Error::past_limit("nesting", nesting, "too many repeats in a row");
                    return Err(error.at(self.scanner.place(self.scanner.offset)));
                }
                part = self.rules.repeat(part, min, max);
            }
            parts.push(part);
        }
        Ok(self.rules.sequence(parts))
    }

    fn repeat(&mut self) -> Result<Option<(u64, Option<u64>)>> {
        work::spend(ELEMENT_WORK)?;
        self.space();
        if self.scanner.eat("{") {
            return self.scanner.counts().map(Some);
        }
        Ok(self.scanner.repeat_mark())
    }

    fn group(&mut self) -> Result<Expr> {
        self.scanner.open()?;
        let inside = deeper(|| self.choice())?;
        self.scanner.close(")")?;
        Ok(inside)
    }

    fn element(&mut self) -> Result<Option<Expr>> {
        let start = self.scanner.offset;
        Ok(Some(if self.scanner.peek() == Some('"') {
            let text = self.string()?;
            self.rules.literal(&text)
        } else if self.scanner.eat("[") {
            self.class(start)?
        } else if self.scanner.eat(".") {
            self.rules.chars(&class_of(&[('\0', char::MAX)]))
        } else if self.scanner.rest().starts_with("(=") {
            return Ok(None);
        } else if self.scanner.eat("(") {
            self.group()?
        } else if ["<", "!<"].iter().any(|mark| self.scanner.rest().starts_with(mark)) {
            let is_negated = self.scanner.eat("!");
            let set = self.scanner.token(is_negated)?;
            let span = (start, self.scanner.offset);
            self.tokens.get(&self.scanner, span, set, &mut self.rules)?
        } else {
            return self.reference();
        }))
    }

    /// To llama.cpp and XGrammar, `Json("a")` is a rule and a group, so it is where that rule is defined.
    fn is_macro(&self, name: &str) -> bool {
        MACROS.contains(&name) && !(name == "Json" && self.defines_json)
    }

    fn reference(&mut self) -> Result<Option<Expr>> {
        let (start, text) = (self.scanner.offset, self.name());
        if self.scanner.peek() == Some('(') && self.is_macro(text) {
            return self.call(text, start).map(Some);
        }
        self.space();
        if text.is_empty() || begins_body(self.scanner.rest()) {
            self.scanner.offset = start;
            return Ok(None);
        }
        Ok(Some(self.entry(text, start).rule))
    }

    fn string(&mut self) -> Result<String> {
        let (start, mut text) = (self.scanner.offset, String::new());
        self.scanner.expect("\"")?;
        while !self.scanner.eat("\"") {
            let (offset, point) = (self.scanner.offset, self.point(start, "literal")?);
            let cause = "a surrogate is not a character: write the whole code point with \\U";
            text.push(char::from_u32(point).ok_or_else(|| self.scanner.invalid(offset, cause))?);
        }
        Ok(text)
    }

    fn class(&mut self, start: usize) -> Result<Expr> {
        let (is_negated, mut ranges) = (self.scanner.eat("^"), Vec::new());
        while !self.scanner.eat("]") {
            let (offset, first) = (self.scanner.offset, self.point(start, "class")?);
            let is_range = !self.scanner.rest().starts_with("-]") && self.scanner.eat("-");
            let last = if is_range { self.point(start, "class")? } else { first };
            if first > last {
                return Err(self.scanner.invalid(offset, "the range runs backwards"));
            }
            ranges.extend(scalar_range(first, last));
        }
        let mut class = ClassUnicode::new(ranges);
        if is_negated {
            class.negate();
        }
        Ok(self.rules.chars(&class))
    }

    /// One code point of the literal or class that begins at `start`.
    fn point(&mut self, start: usize, what: &str) -> Result<u32> {
        let (offset, scanner) = (self.scanner.offset, &mut self.scanner);
        let is_escape = scanner.eat("\\");
        let Some(c) = scanner.bump() else {
            return Err(scanner.invalid(start, format!("this {what} is never closed")));
        };
        let point = match c {
            _ if !is_escape || c.is_ascii_punctuation() => c.into(),
            'x' => scanner.hex(2)?,
            'u' => scanner.hex(4)?,
            'U' => scanner.hex(8)?,
            '0' => 0,
            'a' => 0x07,
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0A,
            'v' => 0x0B,
            'f' => 0x0C,
            'r' => 0x0D,
            'e' => 0x1B,
            _ => return Err(scanner.invalid(offset, format!("`\\{c}` is not an escape in GBNF"))),
        };
        if point > char::MAX.into() {
            return Err(scanner.invalid(offset, "the code point is past the end of Unicode"));
        }
        Ok(point)
    }
}
