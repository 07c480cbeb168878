//! XGrammar's macros, such as `Regex("[0-9]+", flags="i")`, and our own `Json`.

use regex_syntax::hir::ClassUnicode;

use super::{ELEMENT_WORK, GbnfReader};
use crate::automata::regular::{Language, PatternFlags, class_of, run_of};
use crate::error::{Error, ErrorKind, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::embedded::read_schema;
use crate::syntax::rules::{Atom, Expr, NamedTokens, Search, SpanCount, TokenName};
use crate::syntax::substring::substring;
use crate::vocab::TokenId;

pub(super) const MACROS: [&str; 7] =
    ["Json", "Regex", "Substring", "TagDispatch", "Token", "ExcludeToken", "TokenTagDispatch"];

enum Value {
    Text(String),
    Id(TokenId),
    Flag(bool),
    Rule(Expr),
    Tuple(Vec<Value>),
}

fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, cause)
}

impl Value {
    fn text(self) -> Result<String> {
        let Value::Text(text) = self else { return Err(invalid("expected a string")) };
        Ok(text)
    }

    fn marker(self) -> Result<String> {
        let text = Some(self.text()?).filter(|text| !text.is_empty());
        text.ok_or_else(|| invalid("a trigger or an excluded string cannot be empty"))
    }

    fn id(self) -> Result<TokenId> {
        let Value::Id(id) = self else { return Err(invalid("expected a token id")) };
        Ok(id)
    }

    /// A trigger, and the rule that follows it.
    fn pair(self) -> Result<(Value, Expr)> {
        if let Value::Tuple(items) = self
            && let Ok([trigger, Value::Rule(rule)]) = <[Value; 2]>::try_from(items)
        {
            return Ok((trigger, rule));
        }
        Err(invalid("expected a pair of a trigger and a rule"))
    }
}

/// A macro takes out the named arguments that it knows, and any that are left are an error.
#[derive(Default)]
struct Arguments<'t> {
    listed: Vec<Value>,
    named: Vec<(&'t str, Value)>,
}

impl Arguments<'_> {
    fn all<T>(&mut self, read: impl Fn(Value) -> Result<T>) -> Result<Vec<T>> {
        self.listed.drain(..).map(read).collect()
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|&(known, _)| known == name)?;
        Some(self.named.remove(index).1)
    }

    fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        match self.take(name) {
            None => Ok(default),
            Some(Value::Flag(flag)) => Ok(flag),
            Some(_) => Err(invalid(format!("`{name}` must be true or false"))),
        }
    }

    fn excludes<T>(&mut self, read: impl Fn(Value) -> Result<T>) -> Result<Vec<T>> {
        match self.take("excludes") {
            None => Ok(Vec::new()),
            Some(Value::Tuple(items)) => items.into_iter().map(read).collect(),
            Some(_) => Err(invalid("`excludes` must be a tuple")),
        }
    }
}

impl<'t> GbnfReader<'t> {
    /// The macro whose name begins at `start`, from its opening bracket on.
    pub(super) fn call(&mut self, name: &str, start: usize) -> Result<Expr> {
        let mut arguments = Arguments::default();
        self.list(|reader| {
            let (offset, key) = (reader.scanner.offset, reader.word());
            reader.space();
            if !key.is_empty() && reader.scanner.eat("=") {
                reader.space();
                arguments.named.push((key, reader.value()?));
            } else {
                reader.scanner.offset = offset;
                arguments.listed.push(reader.value()?);
            }
            Ok(())
        })?;
        self.expand(name, start, arguments).map_err(|error| {
            let cause = format!("in `{name}`: {}", error.cause());
            error.with_cause(cause).at(self.scanner.place(start))
        })
    }

    /// Items in brackets, with commas between them.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.scanner.expect("(")?;
        self.scanner.open()?;
        self.space();
        while self.scanner.peek() != Some(')') {
            work::spend(ELEMENT_WORK)?;
            item(self)?;
            self.space();
            if !self.scanner.eat(",") {
                break;
            }
            self.space();
        }
        self.scanner.close(")")
    }

    fn value(&mut self) -> Result<Value> {
        let start = self.scanner.offset;
        Ok(match self.scanner.peek() {
            Some('"') => Value::Text(self.string()?),
            Some('0'..='9') => Value::Id(self.scanner.token_id()?),
            Some('(') => {
                let mut items = Vec::new();
                deeper(|| self.list(|reader| reader.value().map(|item| items.push(item))))?;
                Value::Tuple(items)
            }
            _ => match self.name() {
                "" => return Err(self.scanner.expected("an argument")),
                "true" => Value::Flag(true),
                "false" => Value::Flag(false),
                name => Value::Rule(self.entry(name, start).rule),
            },
        })
    }

    fn expand(&mut self, name: &str, start: usize, mut arguments: Arguments) -> Result<Expr> {
        let expr = match name {
            "Json" => self.json(&mut arguments, start)?,
            "Regex" => self.regex(&mut arguments)?,
            "Substring" => self.substring(&arguments.all(Value::text)?)?,
            "TagDispatch" => self.dispatch(&mut arguments)?,
            "TokenTagDispatch" => self.token_dispatch(&mut arguments, start)?,
            "Token" if arguments.listed.is_empty() => return Err(invalid("expected a token id")),
            _ => self.token(arguments.all(Value::id)?, name == "ExcludeToken", start)?,
        };
        match arguments.named.first() {
            Some((key, _)) => Err(invalid(format!("the argument `{key}` is unknown or repeated"))),
            None => Ok(expr),
        }
    }

    fn token(&mut self, ids: Vec<TokenId>, is_negated: bool, start: usize) -> Result<Expr> {
        let names = ids.into_iter().map(|id| TokenName::Ids(id..=id));
        let set = if is_negated { NamedTokens::except(names) } else { NamedTokens::of(names) };
        self.scanner.placed(set, start).map(|set| self.rules.token(set))
    }

    fn json(&mut self, arguments: &mut Arguments, start: usize) -> Result<Expr> {
        let Ok([schema]) = <[String; 1]>::try_from(arguments.all(Value::text)?) else {
            return Err(invalid("expected one schema"));
        };
        Ok(self.rules.embed(read_schema(&schema, self.options, &self.scanner, start)?))
    }

    /// XGrammar copies a schema's `pattern` into this macro, so it has that syntax.
    fn regex(&mut self, arguments: &mut Arguments) -> Result<Expr> {
        let Ok([pattern]) = <[String; 1]>::try_from(arguments.all(Value::text)?) else {
            return Err(invalid("expected one pattern"));
        };
        let flags = arguments.take("flags").map_or(Ok("s".into()), Value::text)?;
        if let Some(flag) = flags.chars().find(|&flag| !"isu".contains(flag)) {
            return Err(invalid(format!("`{flag}` is not one of the flags i, s and u")));
        }
        // XGrammar prints the flag `i` as the beginning of the pattern.
        let rest = pattern.strip_prefix("(?i)");
        let flags = PatternFlags {
            ignore_case: rest.is_some() || flags.contains('i'),
            dot_all: flags.contains('s'),
            ascii_case: true,
            multiline: false,
        };
        let limits = self.scanner.limits;
        let mut language = Language::from_whole_ecma(rest.unwrap_or(&pattern), flags, limits)?;
        if arguments.flag("json_string", false)? {
            let mut plain: ClassUnicode = class_of(&[('\0', '\x1F'), ('"', '"'), ('\\', '\\')]);
            plain.negate();
            language =
                language.intersect(&Language::from_hir(&run_of(plain, 0), limits)?, limits)?;
        }
        Ok(self.rules.text(language))
    }

    fn substring(&mut self, chunks: &[String]) -> Result<Expr> {
        let chunks = Vec::from_iter(chunks.iter().map(String::as_str));
        substring(&chunks, &mut self.rules, self.scanner.limits)
    }

    fn dispatch(&mut self, arguments: &mut Arguments) -> Result<Expr> {
        let mut avoided = arguments.excludes(|text| Ok(Atom::chars(&text.marker()?)))?;
        let mut spans = Vec::new();
        for (trigger, rule) in arguments.all(Value::pair)? {
            let trigger = trigger.marker()?;
            let literal = self.rules.literal(&trigger);
            avoided.push(Atom::chars(&trigger));
            spans.push((Atom::chars(&trigger), self.rules.sequence([literal, rule])));
        }
        let count = SpanCount::repeating(arguments.flag("loop_after_dispatch", true)?);
        let search = Search::new(&avoided, Vec::new())?;
        self.rules.triggered(&search, &spans, count, self.scanner.limits)
    }

    fn token_dispatch(&mut self, arguments: &mut Arguments, start: usize) -> Result<Expr> {
        let (mut avoided, mut spans) = (arguments.excludes(Value::id)?, Vec::new());
        for (trigger, rule) in arguments.all(Value::pair)? {
            let id = trigger.id()?;
            let trigger = self.token(vec![id], false, start)?;
            avoided.push(id);
            spans.push(self.rules.sequence([trigger, rule]));
        }
        let (other, span) = (self.token(avoided, true, start)?, self.rules.choice(spans));
        if arguments.flag("loop_after_dispatch", true)? {
            let either = self.rules.choice([other, span]);
            return Ok(self.rules.repeat(either, 0, None));
        }
        let parts = [self.rules.repeat(other, 0, None), self.rules.optional(span)];
        Ok(self.rules.sequence(parts))
    }
}
