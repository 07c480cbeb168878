//! The syntax of Lark, with llguidance's additions.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::attributes::Attributes;
use super::directives::{IntRanges, Substring};
use super::imports::Import;
use super::parameters::{Argument, Condition};
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::NamedTokens;
use crate::syntax::scanner::Scanner;

/// The work of reading one item.
const ITEM_WORK: usize = 8;

pub(super) struct Item<'t> {
    pub offset: usize,
    pub kind: Kind<'t>,
}

pub(super) enum Kind<'t> {
    /// A rule, a terminal or a parameter, or a template with its arguments.
    Name(&'t str, Vec<Item<'t>>),
    /// A parametric rule, and what it is called with.
    Parametric(&'t str, Argument),
    /// A branch with a condition on its rule's value.
    If(Box<Item<'t>>, Condition),
    Text {
        text: String,
        ignores_case: bool,
    },
    Range(char, char),
    Regex {
        pattern: &'t str,
        flags: &'t str,
    },
    /// The regex of a terminal that comes with Lark.
    Builtin(String),
    Token {
        set: NamedTokens,
        end: usize,
    },
    Json(&'t str),
    /// `%lark`, whose statements are kept under this item's offset.
    Nested,
    Substring(Substring),
    IntRanges(IntRanges),
    Sequence(Vec<Item<'t>>),
    Choice(Vec<Item<'t>>),
    Repeat(Box<Item<'t>>, u64, Option<u64>),
    Both(Vec<Item<'t>>),
    Not(Box<Item<'t>>),
}

pub(super) struct Definition<'t> {
    pub name: &'t str,
    pub offset: usize,
    pub parameters: Vec<&'t str>,
    pub is_parametric: bool,
    pub attributes: Attributes<'t>,
    pub body: Item<'t>,
}

impl<'t> Definition<'t> {
    pub fn plain(name: &'t str, body: Item<'t>) -> Self {
        let (parameters, attributes) = Default::default();
        Definition { name, offset: body.offset, parameters, is_parametric: false, attributes, body }
    }
}

/// The options of `%llguidance`. Those that do not bear on the masks are read and left unused.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub ignore_once: Option<bool>,
    pub allow_initial_skip: Option<bool>,
    pub allow_invalid_utf8: Option<bool>,
    #[serde(rename = "no_forcing")]
    _no_forcing: Option<bool>,
}

pub(super) enum Statement<'t> {
    Define(Definition<'t>),
    Override(Definition<'t>),
    Extend(Definition<'t>),
    Ignore(Item<'t>),
    Import(Import<'t>),
    /// The statements of the `%lark` at this offset.
    Nested(usize, Vec<Statement<'t>>),
    Settings(Settings),
    /// The grammar has something that llguidance reads and Python's Lark does not.
    Addition,
    Declare {
        offset: usize,
        name: &'t str,
    },
}

pub(super) fn parse<'t>(scanner: &mut Scanner<'t>) -> Result<Vec<Statement<'t>>> {
    let statements = statements(scanner)?;
    match scanner.peek() {
        None => Ok(statements),
        Some(_) => Err(scanner.expected("the end of the line")),
    }
}

/// The statements up to the end of the text, or up to a `}`.
fn statements<'t>(scanner: &mut Scanner<'t>) -> Result<Vec<Statement<'t>>> {
    let mut parser = Parser { outer_depth: scanner.depth(), scanner, statements: Vec::new() };
    loop {
        parser.lines();
        if matches!(parser.scanner.peek(), None | Some('}')) {
            return Ok(parser.statements);
        }
        parser.statement()?;
        parser.space();
        if !matches!(parser.scanner.peek(), None | Some('\n' | '}')) {
            return Err(parser.scanner.expected("the end of the line"));
        }
    }
}

struct Parser<'s, 't> {
    scanner: &'s mut Scanner<'t>,
    /// The brackets that were open where these statements began.
    outer_depth: usize,
    statements: Vec<Statement<'t>>,
}

impl<'t> Parser<'_, 't> {
    /// Skips blanks and comments, and inside brackets line ends too.
    fn space(&mut self) {
        loop {
            self.scanner.blanks();
            if self.scanner.eat("//") || self.scanner.eat("#") {
                self.scanner.take_while(|c| c != '\n');
            }
            let is_nested = self.scanner.depth() > self.outer_depth;
            if !(self.scanner.eat("\\\n") || is_nested && self.scanner.eat("\n")) {
                return;
            }
        }
    }

    fn lines(&mut self) {
        self.space();
        while self.scanner.eat("\n") {
            self.space();
        }
    }

    fn note_addition(&mut self) {
        if !matches!(self.statements.last(), Some(Statement::Addition)) {
            self.statements.push(Statement::Addition);
        }
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.space();
        self.scanner.eat(mark)
    }

    /// An operator that may also begin a later line.
    fn eat_operator(&mut self, mark: &str) -> bool {
        let start = self.scanner.offset;
        self.lines();
        self.scanner.eat(mark) || {
            self.scanner.offset = start;
            false
        }
    }

    fn name(&mut self) -> Result<&'t str> {
        self.space();
        if !self.scanner.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.scanner.expected("a name"));
        }
        let name = self.scanner.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let arrow = usize::from(name.ends_with('-') && self.scanner.peek() == Some('>'));
        self.scanner.offset -= arrow;
        Ok(&name[..name.len() - arrow])
    }

    /// A list with commas, after its opening bracket.
    fn list<T>(
        &mut self,
        close: &str,
        mut entry: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.scanner.open()?;
        let mut entries = vec![deeper(|| entry(self))?];
        while self.eat(",") {
            entries.push(deeper(|| entry(self))?);
        }
        self.scanner.close(close).map(|()| entries)
    }

    fn statement(&mut self) -> Result<()> {
        let offset = self.scanner.offset;
        work::spend(ITEM_WORK)?;
        let directive = if self.scanner.eat("%") { self.name()? } else { "" };
        let statement = match directive {
            "" => Statement::Define(self.definition()?),
            "override" => Statement::Override(self.definition()?),
            "extend" => Statement::Extend(self.definition()?),
            "ignore" => Statement::Ignore(self.choice()?),
            "import" => return self.import(offset),
            "llguidance" | "grammar_options" => {
                let settings: Settings = self.json()?.0;
                if settings.allow_invalid_utf8 == Some(true) {
                    return Err(self.scanner.unsupported(offset, "the output is always UTF-8"));
                }
                Statement::Settings(settings)
            }
            "declare" => return self.declare(),
            _ => {
                return Err(self
                    .scanner
                    .invalid(offset, format!("`%{directive}` is not a directive")));
            }
        };
        self.statements.push(statement);
        Ok(())
    }

    fn declare(&mut self) -> Result<()> {
        loop {
            let name = self.name()?;
            self.statements
                .push(Statement::Declare { offset: self.scanner.offset - name.len(), name });
            self.space();
            if matches!(self.scanner.peek(), None | Some('\n')) {
                return Ok(());
            }
        }
    }

    fn import(&mut self, offset: usize) -> Result<()> {
        self.space();
        let path = self.scanner.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
        if self.eat("(") {
            for name in self.list(")", Self::name)? {
                self.statements.push(Statement::Import(Import {
                    offset,
                    module: path,
                    name,
                    alias: name,
                }));
            }
            return Ok(());
        }
        let (module, name) =
            path.rsplit_once('.').ok_or_else(|| self.scanner.expected("`.` and a name"))?;
        let alias = if self.eat("->") { self.name()? } else { name };
        self.statements.push(Statement::Import(Import { offset, module, name, alias }));
        Ok(())
    }

    /// The marks before a name, aliases and priorities shape only the tree, so they are skipped.
    fn definition(&mut self) -> Result<Definition<'t>> {
        self.space();
        self.scanner.take_while(|c| c == '?' || c == '!');
        let (offset, name) = (self.scanner.offset, self.name()?);
        let is_parametric = self.eat("::_");
        let parameters = if self.eat("{") { self.list("}", Self::name)? } else { Vec::new() };
        let mut attributes = Attributes::default();
        if self.eat("[") {
            self.note_addition();
            self.list("]", |parser| parser.attribute(name, &mut attributes))?;
        }
        if self.eat(".") {
            self.scanner.take_while(|c| c.is_ascii_digit() || c == '-' || c == '+');
        }
        self.space();
        if self.scanner.rest().starts_with("::=") {
            return Err(self
                .scanner
                .invalid(self.scanner.offset, "`::=` is GBNF: Lark has `:` here"));
        }
        self.scanner.expect(":")?;
        Ok(Definition { name, offset, parameters, is_parametric, attributes, body: self.choice()? })
    }

    /// A string, or any other value as it is written.
    fn capture_name(&mut self) -> Result<Arc<str>> {
        let Item { offset, kind } = self.value()?;
        Ok(match kind {
            Kind::Text { text, .. } => text.into(),
            _ => self.scanner.text[offset..self.scanner.offset].trim().into(),
        })
    }

    fn attribute(&mut self, rule: &str, attributes: &mut Attributes<'t>) -> Result<()> {
        let name = self.name()?;
        let offset = self.scanner.offset - name.len();
        match (name, self.eat("=")) {
            ("lazy", false) => attributes.is_lazy = true,
            ("capture", false) => attributes.capture = Some(rule.into()),
            ("capture", true) => attributes.capture = Some(self.capture_name()?),
            ("stop_capture", true) => attributes.stop_capture = Some(self.capture_name()?),
            ("suffix" | "stop", true) if attributes.suffix.is_some() => {
                return Err(self.scanner.invalid(offset, "a rule has one `suffix` or `stop`"));
            }
            ("suffix" | "stop", true) => {
                (attributes.suffix, attributes.is_stop) = (Some(self.value()?), name == "stop");
            }
            ("max_chars" | "max_tokens", true) => {
                let count =
                    self.scanner.number()?.ok_or_else(|| self.scanner.expected("a count"))?;
                match name {
                    "max_chars" => attributes.max_chars = Some(count),
                    _ => attributes.max_tokens = Some(count.try_into().unwrap_or(u32::MAX)),
                }
            }
            ("temperature", _) => {
                return Err(self.scanner.unsupported(offset, "a mask cannot set the temperature"));
            }
            _ => {
                return Err(self
                    .scanner
                    .invalid(offset, format!("`{name}` is not an attribute in this form")));
            }
        }
        Ok(())
    }

    fn choice(&mut self) -> Result<Item<'t>> {
        self.space();
        let (offset, mut branches) = (self.scanner.offset, Vec::new());
        while branches.is_empty() || self.eat_operator("|") {
            let mut all = vec![self.sequence()?];
            while self.eat_operator("&") {
                self.note_addition();
                all.push(self.sequence()?);
            }
            let mut branch = joined(all[0].offset, all, Kind::Both);
            if self.eat("->") {
                self.name()?;
            }
            if self.eat("%if") {
                let offset = self.scanner.offset - "%if".len();
                branch = Item { offset, kind: Kind::If(branch.into(), self.scanner.condition()?) };
            }
            branches.push(branch);
        }
        Ok(joined(offset, branches, Kind::Choice))
    }

    fn sequence(&mut self) -> Result<Item<'t>> {
        self.space();
        let (offset, mut parts) = (self.scanner.offset, Vec::new());
        while self.scanner.peek().is_some_and(|c| !"\n|&)],}-".contains(c))
            && !self.scanner.rest().starts_with("%if")
        {
            let offset = self.scanner.offset;
            let is_negated = self.scanner.eat("~");
            let mut part = self.value()?;
            if is_negated {
                self.note_addition();
                part = Item { offset, kind: Kind::Not(part.into()) };
            }
            if let Some((min, max)) = self.repeat()? {
                part = Item { offset, kind: Kind::Repeat(part.into(), min, max) };
            }
            parts.push(part);
            self.space();
        }
        Ok(joined(offset, parts, Kind::Sequence))
    }

    fn repeat(&mut self) -> Result<Option<(u64, Option<u64>)>> {
        if self.eat("{") {
            self.note_addition();
            return self.scanner.counts().map(Some);
        }
        let start = self.scanner.offset;
        if self.scanner.eat("~")
            && let Some(min) = self.scanner.number()?
        {
            let max = if self.scanner.eat("..") { self.scanner.number()? } else { Some(min) };
            let max = max.ok_or_else(|| self.scanner.expected("a count"))?;
            return self.scanner.ordered(start, min, Some(max)).map(Some);
        }
        self.scanner.offset = start;
        Ok(self.scanner.repeat_mark())
    }

    fn group(&mut self, close: &str) -> Result<Item<'t>> {
        self.scanner.open()?;
        let inside = deeper(|| self.choice())?;
        self.space();
        self.scanner.close(close).map(|()| inside)
    }

    fn value(&mut self) -> Result<Item<'t>> {
        work::spend(ITEM_WORK)?;
        self.space();
        let offset = self.scanner.offset;
        let kind = match self.scanner.peek() {
            _ if self.scanner.eat("(") => return self.group(")"),
            _ if self.scanner.eat("[") => Kind::Repeat(self.group("]")?.into(), 0, Some(1)),
            _ if self.scanner.eat("%json") => Kind::Json(self.json::<IgnoredAny>()?.1),
            _ if self.scanner.eat("%regex") => Kind::Substring(self.json()?.0),
            _ if self.scanner.eat("%int_ranges") => Kind::IntRanges(self.json()?.0),
            _ if self.scanner.eat("%lark") => self.nested(offset)?,
            Some('"') => self.text_or_range()?,
            Some('/') => {
                let pattern = self.scanner.regex()?;
                if pattern.contains("[[:") || pattern.contains("[^[:") || pattern.contains(":]]") {
                    self.note_addition();
                }
                Kind::Regex { pattern, flags: self.scanner.take_while(|c| "imslux".contains(c)) }
            }
            Some('<') => {
                self.note_addition();
                Kind::Token { set: self.scanner.token(false)?, end: self.scanner.offset }
            }
            Some(mark @ ('%' | '@')) => {
                self.scanner.bump();
                let cause = format!("`{mark}{}` is not supported in a rule", self.name()?);
                return Err(self.scanner.unsupported(offset, cause));
            }
            _ => self.reference()?,
        };
        Ok(Item { offset, kind })
    }

    fn nested(&mut self, offset: usize) -> Result<Kind<'t>> {
        self.note_addition();
        self.space();
        self.scanner.expect("{")?;
        self.scanner.open()?;
        let mut inside = deeper(|| statements(self.scanner))?;
        self.scanner.close("}")?;
        inside.push(Statement::Addition);
        self.statements.push(Statement::Nested(offset, inside));
        Ok(Kind::Nested)
    }

    fn reference(&mut self) -> Result<Kind<'t>> {
        let name = self.name()?;
        if self.scanner.eat("::") {
            self.note_addition();
            return Ok(Kind::Parametric(name, self.scanner.argument()?));
        }
        self.space();
        let inside = self.scanner.rest().strip_prefix('{').map(str::trim_start);
        if inside.is_none_or(|inside| inside.starts_with(|c: char| c.is_ascii_digit() || c == ','))
        {
            return Ok(Kind::Name(name, Vec::new()));
        }
        self.scanner.bump();
        Ok(Kind::Name(name, self.list("}", Self::choice)?))
    }

    fn text_or_range(&mut self) -> Result<Kind<'t>> {
        let (offset, text) = (self.scanner.offset, self.scanner.string()?);
        let ignores_case = self.scanner.eat("i");
        if !self.eat("..") {
            return Ok(Kind::Text { text, ignores_case });
        }
        self.space();
        match (text.parse(), self.scanner.string()?.parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Kind::Range(first, last)),
            _ => Err(self.scanner.invalid(offset, "a range runs from one character up to another")),
        }
    }

    /// A JSON value, and its text.
    fn json<T: Deserialize<'t>>(&mut self) -> Result<(T, &'t str)> {
        self.note_addition();
        self.lines();
        let rest = self.scanner.rest();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let value =
            values.next().ok_or_else(|| self.scanner.expected("JSON"))?.map_err(|error| {
                let (within, cause) = crate::support::json_text::locate(rest, &error);
                self.scanner.invalid(self.scanner.offset + within, format!("in JSON: {cause}"))
            })?;
        self.scanner.offset += values.byte_offset();
        Ok((value, &rest[..values.byte_offset()]))
    }
}

fn joined<'t>(
    offset: usize,
    items: Vec<Item<'t>>,
    join: fn(Vec<Item<'t>>) -> Kind<'t>,
) -> Item<'t> {
    match <[Item; 1]>::try_from(items) {
        Ok([only]) => only,
        Err(items) => Item { offset, kind: join(items) },
    }
}
