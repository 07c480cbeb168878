//! Lark's strings and regexes.

use crate::automata::regular::{Regex, RegexDialect};
use crate::error::{Place, Result};
use crate::support::work;
use crate::syntax::scanner::Scanner;

impl<'t> Scanner<'t> {
    /// A string with the escapes of Python and of JSON. Any other backslash stands for itself.
    pub(super) fn string(&mut self) -> Result<String> {
        let (start, mut text) = (self.offset, String::new());
        self.expect("\"")?;
        loop {
            text.push_str(self.take_while(|c| !matches!(c, '"' | '\\' | '\n')));
            match self.bump() {
                Some('"') => return Ok(text),
                Some('\\') => text.push(self.escape()?),
                _ => return Err(self.invalid(start, "this string is never closed")),
            }
        }
    }

    fn escape(&mut self) -> Result<char> {
        let start = self.offset;
        let point = match self.bump() {
            Some(c @ ('"' | '\\' | '/')) => c.into(),
            Some('b') => 0x08,
            Some('t') => 0x09,
            Some('n') => 0x0A,
            Some('f') => 0x0C,
            Some('r') => 0x0D,
            Some('x') => self.hex(2)?,
            Some('U') => self.hex(8)?,
            Some('u') => match self.hex(4)? {
                high @ 0xD800..0xDC00 if self.eat("\\u") => {
                    let units = [high as u16, self.hex(4)? as u16];
                    char::decode_utf16(units).next().and_then(Result::ok).map_or(high, u32::from)
                }
                point => point,
            },
            _ => {
                self.offset = start;
                '\\'.into()
            }
        };
        char::from_u32(point)
            .ok_or_else(|| self.invalid(start - 1, "this escape is not a character"))
    }

    /// The pattern between two slashes.
    pub(super) fn regex(&mut self) -> Result<&'t str> {
        let start = self.offset;
        self.expect("/")?;
        loop {
            match self.bump() {
                Some('/') => return Ok(&self.text[start + 1..self.offset - 1]),
                Some('\\') => _ = self.bump(),
                Some(_) => {}
                None => return Err(self.invalid(start, "this regex is never closed")),
            }
        }
    }

    /// Parses the regex whose first slash is at `offset`.
    pub(super) fn parse_regex(
        &self,
        offset: usize,
        (pattern, flags): (&str, &str),
        dialect: RegexDialect,
    ) -> Result<Regex> {
        const BYTE_WORK: usize = 32;
        if pattern.contains('\n') && !flags.contains('x') {
            return Err(self.invalid(offset, "this regex is not closed on its line"));
        }
        work::spend(BYTE_WORK * pattern.len())?;
        Regex::parse_in_order(pattern, dialect, flags, self.limits).map_err(|error| {
            let place = match (self.place(offset), error.place()) {
                (Place::Text { line, column }, Some(&Place::Text { line: 1, column: inner })) => {
                    Place::Text { line, column: column + inner }
                }
                (Place::Text { line, .. }, Some(&Place::Text { line: inner, column })) => {
                    Place::Text { line: line + inner - 1, column }
                }
                (slash, _) => slash,
            };
            error.at(place)
        })
    }
}
