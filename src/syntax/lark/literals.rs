//! Lark's strings and regexes.

use regex_syntax::hir::Hir;

use crate::automata::regular::parse_regex;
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
    pub(super) fn hir(&self, offset: usize, pattern: &str, flags: &str) -> Result<Hir> {
        const BYTE_WORK: usize = 32;
        if pattern.contains('\n') && !flags.contains('x') {
            return Err(self.invalid(offset, "this regex is not closed on its line"));
        }
        work::spend(BYTE_WORK * pattern.len())?;
        let flags: String = "imsx".chars().filter(|&flag| flags.contains(flag)).collect();
        let prefix = if flags.is_empty() { flags } else { format!("(?{flags})") };
        let hir = parse_regex(&[&prefix, pattern].concat(), self.limits).map_err(|error| {
            let inside = match error.place() {
                Some(&Place::Text { line: 1, column }) => {
                    pattern.char_indices().nth(column.saturating_sub(1 + prefix.len()))
                }
                _ => None,
            };
            error.at(self.place(inside.map_or(offset, |(at, _)| offset + 1 + at)))
        })?;
        if hir.properties().look_set().contains_word() {
            let cause = "a word boundary depends on the text around the terminal";
            return Err(self.unsupported(offset, cause));
        }
        Ok(hir)
    }
}
