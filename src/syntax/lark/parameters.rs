//! llguidance's parametric rules, which carry a value of 64 bits.
//!
//! `items::_: "a" items::set_bit(0) %if bit_clear(0) | ""` allows `a` once. Each value that a rule is
//! reached with becomes a rule of its own, so the result is an ordinary grammar.

use std::cmp::Ordering;

use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::scanner::Scanner;

/// Some neighbouring bits of the value, as their mask.
#[derive(Clone, Copy)]
pub(super) struct Bits(u64);

impl Bits {
    fn of(self, value: u64) -> u64 {
        (value & self.0) >> self.0.trailing_zeros()
    }

    /// The value 1 in these bits.
    fn one(self) -> u64 {
        1 << self.0.trailing_zeros()
    }
}

/// What a rule is called with.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Constant(u64),
    /// The caller's value, with only the bits of `keep` and with those of `add`.
    Masked {
        keep: u64,
        add: u64,
    },
    /// The caller's value, with one added to or taken from these bits, unless they would overflow.
    Counted {
        bits: Bits,
        is_up: bool,
    },
}

impl Argument {
    /// `None` if it needs the caller's value, and the caller has none.
    pub fn value(self, own: Option<u64>) -> Option<u64> {
        Some(match self {
            Argument::Constant(value) => value,
            Argument::Masked { keep, add } => own? & keep | add,
            Argument::Counted { bits, is_up: true } if own? & bits.0 != bits.0 => own? + bits.one(),
            Argument::Counted { bits, is_up: false } if own? & bits.0 != 0 => own? - bits.one(),
            Argument::Counted { .. } => own?,
        })
    }
}

/// What follows `%if`.
pub(super) enum Condition {
    /// Compares these bits with a number, or how many of them are set if `counts`.
    Compare {
        bits: Bits,
        counts: bool,
        test: fn(Ordering) -> bool,
        with: u64,
    },
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
}

impl Condition {
    pub fn holds(&self, value: u64) -> bool {
        work::charge(1);
        deeper(|| match self {
            &Condition::Compare { bits, counts, test, with } => {
                let field = bits.of(value);
                test(if counts { field.count_ones().into() } else { field }.cmp(&with))
            }
            Condition::All(all) => all.iter().all(|it| it.holds(value)),
            Condition::Any(all) => all.iter().any(|it| it.holds(value)),
            Condition::Not(inner) => !inner.holds(value),
        })
    }
}

fn comparison(name: &str) -> Option<fn(Ordering) -> bool> {
    Some(match name {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    })
}

impl<'t> Scanner<'t> {
    fn word(&mut self) -> (usize, &'t str) {
        self.blanks();
        (self.offset, self.take_while(|c| c.is_ascii_alphanumeric() || c == '_'))
    }

    fn mark(&mut self, mark: &str) -> Result<()> {
        self.blanks();
        self.expect(mark)
    }

    fn in_brackets<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.mark("(")?;
        self.open()?;
        let inside = deeper(|| inside(self))?;
        self.blanks();
        self.close(")").map(|()| inside)
    }

    fn constant(&mut self, most: u64) -> Result<u64> {
        let (offset, word) = self.word();
        let number =
            word.strip_prefix("0x").map_or_else(|| word.parse(), |it| u64::from_str_radix(it, 16));
        let number = number.ok().filter(|&number| number <= most);
        number.ok_or_else(|| self.invalid(offset, format!("expected a number up to {most}")))
    }

    fn bit(&mut self) -> Result<Bits> {
        self.in_brackets(|it| it.constant(63)).map(|index| Bits(1 << index))
    }

    /// `_`, or `[first:end]`.
    fn bits(&mut self) -> Result<Bits> {
        self.blanks();
        let offset = self.offset;
        if self.eat("_") {
            return Ok(Bits(u64::MAX));
        }
        self.expect("[")?;
        let first = self.constant(63)?;
        self.mark(":")?;
        let end = self.constant(64)?;
        self.mark("]")?;
        if end <= first {
            return Err(self.invalid(offset, "this range has no bits"));
        }
        Ok(Bits(u64::MAX >> (64 - (end - first)) << first))
    }

    /// What follows a rule's name and `::`.
    pub(super) fn argument(&mut self) -> Result<Argument> {
        let (offset, word) = self.word();
        let number = |it: &mut Self| it.in_brackets(|it| it.constant(u64::MAX));
        Ok(match word {
            "_" => Argument::Masked { keep: u64::MAX, add: 0 },
            "set_bit" => Argument::Masked { keep: u64::MAX, add: self.bit()?.0 },
            "clear_bit" => Argument::Masked { keep: !self.bit()?.0, add: 0 },
            "bit_or" => Argument::Masked { keep: u64::MAX, add: number(self)? },
            "bit_and" => Argument::Masked { keep: number(self)?, add: 0 },
            "incr" | "decr" => {
                Argument::Counted { bits: self.in_brackets(Self::bits)?, is_up: word == "incr" }
            }
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                self.offset = offset;
                Argument::Constant(self.constant(u64::MAX)?)
            }
            _ => return Err(self.invalid(offset, format!("`{word}` is not a rule's argument"))),
        })
    }

    pub(super) fn condition(&mut self) -> Result<Condition> {
        let (offset, word) = self.word();
        work::spend(8)?;
        let equals = |bits: Bits, is_set: bool| {
            let with = if is_set { bits.of(u64::MAX) } else { 0 };
            Condition::Compare { bits, counts: false, test: Ordering::is_eq, with }
        };
        let pair = |it: &mut Self| {
            let first = it.condition()?;
            it.mark(",")?;
            Ok(vec![first, it.condition()?])
        };
        Ok(match word {
            "true" => Condition::All(Vec::new()),
            "and" => Condition::All(self.in_brackets(pair)?),
            "or" => Condition::Any(self.in_brackets(pair)?),
            "not" => Condition::Not(self.in_brackets(Self::condition)?.into()),
            "bit_set" | "bit_clear" => equals(self.bit()?, word == "bit_set"),
            "is_ones" | "is_zeros" => equals(self.in_brackets(Self::bits)?, word == "is_ones"),
            _ => {
                let counted = word.strip_prefix("bit_count_");
                let test = comparison(counted.unwrap_or(word));
                let test = test
                    .ok_or_else(|| self.invalid(offset, format!("`{word}` is not a condition")))?;
                self.in_brackets(|it| {
                    let bits = it.bits()?;
                    it.mark(",")?;
                    let with = it.constant(u64::MAX)?;
                    Ok(Condition::Compare { bits, counts: counted.is_some(), test, with })
                })?
            }
        })
    }
}
