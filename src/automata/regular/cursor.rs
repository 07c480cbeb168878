//! Reading the spellings that all regex dialects share. The cursor is the text that is still unread.

use super::UNBOUNDED;

pub(super) trait Cursor<'a> {
    fn eat(&mut self, prefix: &str) -> bool;
    fn bump(&mut self) -> Option<char>;
    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str;
    /// Skips `(?#...)`, and if `is_verbose` also whitespace and comments after `#`.
    fn skip_comments(&mut self, is_verbose: bool);
    /// What lies between a `{` and the next `}`.
    fn braced(&mut self) -> Option<&'a str>;
    fn hex_digits(&mut self, count: usize) -> Option<u32>;
    /// The code point of an octal escape whose first digit has the value `first`.
    fn octal(&mut self, first: u32) -> u32;
    /// The counts of `*`, `+`, `?`, `{n}`, `{m,}`, `{,n}` or `{m,n}`. Braces may hold what
    /// `is_blank` allows.
    fn quantifier(&mut self, is_blank: fn(char) -> bool) -> Option<(u64, u64)>;
}

pub(super) fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

impl<'a> Cursor<'a> for &'a str {
    fn eat(&mut self, prefix: &str) -> bool {
        self.strip_prefix(prefix).map(|rest| *self = rest).is_some()
    }

    fn bump(&mut self) -> Option<char> {
        let c = self.chars().next()?;
        *self = &self[c.len_utf8()..];
        Some(c)
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, *self) = self.split_at(self.find(|c| !test(c)).unwrap_or(self.len()));
        taken
    }

    fn skip_comments(&mut self, is_verbose: bool) {
        loop {
            self.take_while(|c| is_verbose && c.is_whitespace());
            let group = self.strip_prefix("(?#").and_then(|comment| comment.split_once(')'));
            match group {
                Some((_, rest)) => *self = rest,
                None if is_verbose && self.eat("#") => _ = self.take_while(|c| c != '\n'),
                None => return,
            }
        }
    }

    fn braced(&mut self) -> Option<&'a str> {
        let (inside, rest) = self.strip_prefix('{')?.split_once('}')?;
        *self = rest;
        Some(inside)
    }

    fn hex_digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.split_at_checked(count)?;
        hex(digits).inspect(|_| *self = rest)
    }

    fn octal(&mut self, first: u32) -> u32 {
        let mut value = first;
        for _ in 0..2 {
            let digit = self.chars().next().and_then(|c| c.to_digit(8));
            let Some(digit) = digit.filter(|_| value < 32) else { break };
            self.bump();
            value = value * 8 + digit;
        }
        value
    }

    fn quantifier(&mut self, is_blank: fn(char) -> bool) -> Option<(u64, u64)> {
        let number = |rest: &mut &str| {
            rest.take_while(is_blank);
            let digits = rest.take_while(|c| c.is_ascii_digit());
            rest.take_while(is_blank);
            (!digits.is_empty()).then(|| digits.parse().unwrap_or(UNBOUNDED).min(UNBOUNDED - 1))
        };
        let mut rest = *self;
        let counts = match rest.bump()? {
            '*' => (0, UNBOUNDED),
            '+' => (1, UNBOUNDED),
            '?' => (0, 1),
            '{' => {
                let min = number(&mut rest);
                let max = if rest.eat(",") { number(&mut rest).unwrap_or(UNBOUNDED) } else { min? };
                rest.eat("}").then_some((min.unwrap_or(0), max))?
            }
            _ => return None,
        };
        *self = rest;
        Some(counts)
    }
}
