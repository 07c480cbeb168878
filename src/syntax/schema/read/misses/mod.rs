//! Values that just fail a schema, by the specification's meaning.
//!
//! A valid value is evaluated, one of the checks on it is made to go the other way, and the result
//! is evaluated again. The masks have no say, since they also refuse some spellings of valid values.

mod edits;

use std::mem::discriminant;

use super::evaluate::{Check, Evaluator};
use super::json::{Document, Kind, Value, ValueId};
use super::read;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::chooser::Chooser;
use crate::support::stack::deeper;
use crate::syntax::options::GrammarOptions;
use crate::syntax::schema::term::{Term, Terms};

/// Tells the valid value's parts from the keys that the evaluator parses.
const DOCUMENT: u32 = 1;

pub(crate) struct Misses {
    /// Validators differ on whether they assert formats, so a miss must fail both ways.
    without_formats: (Terms, Term),
    with_formats: (Terms, Term),
    limits: Limits,
}

impl Misses {
    pub fn new(schema: &str, options: &GrammarOptions) -> Result<Self> {
        let reading = |ignores_formats| {
            let reading = read(schema, &GrammarOptions { ignores_formats, ..options.clone() });
            reading.map(|reading| (reading.terms, reading.root.meant()))
        };
        let limits = options.limits.clone();
        Ok(Misses { without_formats: reading(true)?, with_formats: reading(false)?, limits })
    }

    /// An invalid value of at most `most_bytes`, if one of `tries` changes to `valid` gives one.
    pub fn near(
        &self,
        valid: &str,
        tries: usize,
        most_bytes: usize,
        rng: &mut Chooser,
    ) -> Option<String> {
        let document = Document::parse(valid, "", DOCUMENT, &self.limits).ok()?;
        let (terms, root) = &self.without_formats;
        let mut checks = Evaluator::new(terms, false).checks(*root, document.root());
        checks.retain(|check| check.value.0 == DOCUMENT);
        // Each keyword is equally likely to be chosen. Otherwise nearly every miss would be a wrong
        // type.
        let keyword = |check: &Check| discriminant(terms.node(check.term));
        let mut by_keyword: Vec<Vec<Check>> = Vec::new();
        for check in checks {
            match by_keyword.iter_mut().find(|alike| keyword(&alike[0]) == keyword(&check)) {
                Some(alike) => alike.push(check),
                None => by_keyword.push(vec![check]),
            }
        }
        (0..tries).find_map(|_| {
            let alike = by_keyword.get(rng.below(by_keyword.len()))?;
            let check = rng.pick(alike)?;
            let value = find(document.root(), check.value)?;
            let edited = edits::overturn(terms, check, value, most_bytes, rng);
            // A keyword may reject every value of its type, so that no valid value has that type.
            let edited = edited.or_else(|| rng.one_in(8).then(|| edits::stranger(rng)))?;
            let mut text = String::new();
            write(document.root(), Some((check.value, &edited)), &mut text);
            (text.len() <= most_bytes && self.is_invalid(&text)).then_some(text)
        })
    }

    fn is_invalid(&self, json: &str) -> bool {
        Document::parse(json, "", DOCUMENT, &self.limits).is_ok_and(|document| {
            let mut readings = [&self.without_formats, &self.with_formats].into_iter();
            document.repeated_key().is_none()
                && readings.all(|(terms, root)| {
                    Evaluator::new(terms, false).verdict(*root, document.root()) == Some(false)
                })
        })
    }
}

fn find(root: Value, id: ValueId) -> Option<Value> {
    let mut pending = vec![root];
    std::iter::from_fn(|| pending.pop().inspect(|value| pending.extend(value.children())))
        .find(|value| value.id() == id)
}

fn quoted(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    // Some readers end a line at these.
    let line_ends = [('\u{85}', "\\u0085"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")];
    line_ends.into_iter().fold(quoted, |text, (c, escape)| text.replace(c, escape))
}

/// Appends `value` as compact JSON, with another text in place of one of its parts.
fn write(value: Value, replaced: Option<(ValueId, &str)>, out: &mut String) {
    if let Some((_, text)) = replaced.filter(|&(id, _)| id == value.id()) {
        return out.push_str(text);
    }
    let [open, close] = match value.kind() {
        Kind::Null => return out.push_str("null"),
        Kind::True => return out.push_str("true"),
        Kind::False => return out.push_str("false"),
        Kind::Number => return out.extend(value.as_number()),
        Kind::String => return out.extend(value.as_str().map(quoted)),
        Kind::Array => ['[', ']'],
        Kind::Object => ['{', '}'],
    };
    out.push(open);
    for (index, child) in value.children().enumerate() {
        out.extend((index > 0).then_some(','));
        out.extend((open == '{').then(|| quoted(child.key()) + ":"));
        deeper(|| write(child, replaced, out));
    }
    out.push(close);
}
