//! JSON into a template, and out of it as Python's `json.dumps` writes it.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value};

use super::jinja::refusal;

/// Keys keep their order.
pub(super) fn to_jinja(json: &serde_json::Value) -> Value {
    use serde_json::Value::{Array, Bool, Null, Number, Object, String};
    match json {
        Null => ().into(),
        Bool(truth) => (*truth).into(),
        Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), Into::into),
        String(text) => text.as_str().into(),
        Array(items) => Vec::from_iter(items.iter().map(to_jinja)).into(),
        Object(members) => {
            Value::from_pairs(members.iter().map(|(key, value)| (key.as_str(), to_jinja(value))))
        }
    }
}

/// The filter, with the keywords of `json.dumps`. Jinja's own sorts keys and escapes HTML.
pub(super) fn tojson(value: &Value, keywords: Kwargs) -> Result<String, Error> {
    let flag =
        |name| keywords.get::<Option<Value>>(name).map(|it| it.is_some_and(|it| it.is_true()));
    let indent = match keywords.get::<Option<Value>>("indent")? {
        Some(width) if width.is_number() => Some(" ".repeat(usize::try_from(width)?.min(1 << 10))),
        text => text.and_then(|text| text.as_str().map(String::from)),
    };
    let (comma, colon) = match keywords.get::<Option<Value>>("separators")? {
        Some(pair) => {
            (pair.get_item_by_index(0)?.to_string(), pair.get_item_by_index(1)?.to_string())
        }
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let (is_ascii, sorts_keys) = (flag("ensure_ascii")?, flag("sort_keys")?);
    keywords.assert_all_used()?;
    Writer { indent, comma, colon, is_ascii, sorts_keys }.value(value, 0)
}

struct Writer {
    indent: Option<String>,
    comma: String,
    colon: String,
    is_ascii: bool,
    sorts_keys: bool,
}

impl Writer {
    fn value(&self, value: &Value, depth: usize) -> Result<String, Error> {
        /// A template can build a value of any depth.
        const DEEPEST: usize = 256;
        if depth > DEEPEST {
            return Err(refusal("the value is nested too deeply for tojson"));
        }
        Ok(match value.kind() {
            ValueKind::None => "null".into(),
            ValueKind::Bool => value.is_true().to_string(),
            ValueKind::Number if value.is_integer() => value.to_string(),
            ValueKind::Number => python_float(value.clone().try_into()?),
            ValueKind::String => self.string(&value.to_string()),
            ValueKind::Seq | ValueKind::Iterable => {
                let items = value.try_iter()?.map(|item| self.value(&item, depth + 1));
                format!("[{}]", self.members(items.collect::<Result<_, _>>()?, depth))
            }
            ValueKind::Map => {
                let mut keys = Vec::from_iter(value.try_iter()?);
                if self.sorts_keys {
                    keys.sort();
                }
                let members = keys.iter().map(|key| {
                    let member = self.value(&value.get_item(key)?, depth + 1)?;
                    Ok(self.string(&key.to_string()) + &self.colon + &member)
                });
                format!("{{{}}}", self.members(members.collect::<Result<_, Error>>()?, depth))
            }
            kind => return Err(refusal(format!("tojson got a value that is {kind}"))),
        })
    }

    /// What stands between the brackets of a container.
    fn members(&self, members: Vec<String>, depth: usize) -> String {
        let Some(indent) = self.indent.as_ref().filter(|_| !members.is_empty()) else {
            return members.join(&self.comma);
        };
        let [outer, inner] = [depth, depth + 1].map(|depth| format!("\n{}", indent.repeat(depth)));
        [&*inner, &members.join(&[&*self.comma, &inner].concat()), &outer].concat()
    }

    fn string(&self, text: &str) -> String {
        let mut quoted = String::new();
        for character in serde_json::Value::from(text).to_string().chars() {
            if self.is_ascii && character > '~' {
                let mut units = [0; 2];
                let units = character.encode_utf16(&mut units).iter();
                quoted.extend(units.map(|unit| format!("\\u{unit:04x}")));
            } else {
                quoted.push(character);
            }
        }
        quoted
    }
}

/// Rust's `Debug` chooses an exponent where Python does, but writes it with no sign or padding.
fn python_float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}
