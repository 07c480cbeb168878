//! What the readers of GBNF and Lark share: moving through the text, and the syntax they have in
//! common.

use std::borrow::Cow;
use std::collections::HashMap;

use super::rules::{CfgSource, Expr, NamedTokens, Rules, TokenName};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::work;

/// A grammar without a byte-order mark, and with LF alone at the ends of its lines.
pub(super) fn clean<'t>(text: &'t str, limits: &Limits) -> Result<Cow<'t, str>> {
    limits.check_grammar_bytes(text.len())?;
    let text = crate::support::json_text::without_bom(text);
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    })
}

pub(super) struct Scanner<'t> {
    pub text: &'t str,
    pub offset: usize,
    pub limits: &'t Limits,
    depth: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str, limits: &'t Limits) -> Self {
        Scanner { text, offset: 0, limits, depth: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.offset += c.len_utf8())
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        self.offset += if is_there { prefix.len() } else { 0 };
        is_there
    }

    pub fn expect(&mut self, prefix: &str) -> Result<()> {
        if self.eat(prefix) { Ok(()) } else { Err(self.expected(&format!("`{prefix}`"))) }
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::in_text(self.text, offset)
    }

    pub fn invalid(&self, offset: usize, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, cause).at(self.place(offset))
    }

    pub fn unsupported(&self, offset: usize, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, cause).at(self.place(offset))
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            None => "the end of the grammar".into(),
            Some('\n') => "the end of the line".into(),
            Some(c) => format!("`{c}`"),
        };
        self.invalid(self.offset, format!("expected {what}, found {found}"))
    }

    /// Enters a bracket.
    pub fn open(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > self.limits.nesting {
            let error = Error::past_limit(
                "nesting",
                self.limits.nesting,
                "the grammar is nested too deeply",
            );
            return Err(error.at(self.place(self.offset)));
        }
        Ok(())
    }

    pub fn close(&mut self, bracket: &str) -> Result<()> {
        self.depth -= 1;
        self.expect(bracket)
    }

    /// The brackets that are open.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn blanks(&mut self) {
        self.take_while(|c| c != '\n' && c.is_whitespace());
    }

    /// A whole number and the blanks around it, if there is one.
    pub fn number(&mut self) -> Result<Option<u64>> {
        self.blanks();
        let (start, digits) = (self.offset, self.take_while(|c| c.is_ascii_digit()));
        self.blanks();
        let number = (!digits.is_empty()).then(|| digits.parse()).transpose();
        number.map_err(|_| self.invalid(start, "the number is too large"))
    }

    /// The code point that some hexadecimal digits give.
    pub fn hex(&mut self, digits: usize) -> Result<u32> {
        let text =
            self.rest().get(..digits).filter(|text| text.bytes().all(|b| b.is_ascii_hexdigit()));
        let value = text.and_then(|text| u32::from_str_radix(text, 16).ok());
        let value = value.ok_or_else(|| self.expected(&format!("{digits} hexadecimal digits")))?;
        self.offset += digits;
        Ok(value)
    }

    /// The counts of `*`, `+` or `?`, if one is next.
    pub fn repeat_mark(&mut self) -> Option<(u64, Option<u64>)> {
        let marks = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        marks.into_iter().find(|(mark, _)| self.eat(mark)).map(|(_, counts)| counts)
    }

    /// The counts of `{n}`, `{m,}`, `{,n}` or `{m,n}`, after the opening brace.
    pub fn counts(&mut self) -> Result<(u64, Option<u64>)> {
        let (start, min) = (self.offset, self.number()?);
        let max = if self.eat(",") {
            let max = self.number()?;
            // XGrammar writes -1 for no bound.
            if max.is_none() && self.eat("-1") {
                self.blanks();
            }
            max
        } else {
            Some(min.ok_or_else(|| self.expected("a count"))?)
        };
        self.expect("}")?;
        self.ordered(start, min.unwrap_or(0), max)
    }

    pub fn ordered(&self, offset: usize, min: u64, max: Option<u64>) -> Result<(u64, Option<u64>)> {
        match max {
            Some(max) if min > max => {
                Err(self
                    .invalid(offset, format!("the least count {min} is above the greatest, {max}")))
            }
            _ => Ok((min, max)),
        }
    }

    /// `<name>`, `<[1,5-9]>`, `<[^1,5-9]>` or `<[*]>`.
    pub fn token(&mut self, mut is_negated: bool) -> Result<NamedTokens> {
        let (start, mut names) = (self.offset, Vec::new());
        if self.eat("<[*]>") {
            is_negated = !is_negated;
        } else if self.rest().starts_with("<[")
            && !self.rest()[2..].starts_with(char::is_alphabetic)
        {
            self.offset += 2;
            is_negated ^= self.eat("^");
            while names.is_empty() || self.eat(",") {
                let first = self.token_id()?;
                let last = if self.eat("-") { self.token_id()? } else { first };
                if first > last {
                    return Err(
                        self.invalid(start, format!("the range {first}-{last} runs backwards"))
                    );
                }
                names.push(TokenName::Ids(first..=last));
            }
            self.expect("]>")?;
        } else {
            self.take_while(|c| c != '>' && c != '\n');
            self.expect(">")?;
            names.push(TokenName::Name(self.text[start..self.offset].into()));
        }
        Ok(if is_negated { NamedTokens::except(names) } else { NamedTokens::of(names) })
    }

    pub fn token_id(&mut self) -> Result<u32> {
        let (start, id) = (self.offset, self.number()?.ok_or_else(|| self.expected("a token id"))?);
        id.try_into().map_err(|_| self.invalid(start, "the token id is too large"))
    }

    /// `set`, with its errors at `offset`.
    pub fn placed(&self, set: NamedTokens, offset: usize) -> Result<NamedTokens> {
        // Finding the place reads the text before it.
        work::spend(offset / 16)?;
        Ok(set.at(self.place(offset)))
    }

    /// The grammar of `root`, which is defined at `offset`.
    pub fn finish(&self, rules: Rules, root: Expr, offset: usize) -> Result<CfgSource> {
        CfgSource::new(rules, root, self.limits).map_err(|error| match error.kind() {
            ErrorKind::Unsatisfiable => error.at(self.place(offset)),
            _ => error,
        })
    }
}

/// The token sets of a grammar by their spelling, so that each is resolved once.
#[derive(Default)]
pub(super) struct KnownTokens<'t>(HashMap<&'t str, Expr>);

impl<'t> KnownTokens<'t> {
    /// The expression for `set`, which is spelled from `start` to `end`.
    pub fn get(
        &mut self,
        scanner: &Scanner<'t>,
        (start, end): (usize, usize),
        set: NamedTokens,
        rules: &mut Rules,
    ) -> Result<Expr> {
        let spelling = &scanner.text[start..end];
        if let Some(&known) = self.0.get(spelling) {
            return Ok(known);
        }
        let expr = rules.token(scanner.placed(set, start)?);
        self.0.insert(spelling, expr);
        Ok(expr)
    }
}
