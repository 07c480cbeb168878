//! The grammar of a Rust type: its `schemars` schema, less what serde would refuse.

use jiter::serde::JiterDeserializer;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::places::places;
use super::{integer_keys, scalars};
use crate::error::{Error, ErrorKind, Result};
use crate::support::json_text::depth;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::GrammarOptions;

impl Grammar {
    /// The JSON texts of a `T`. Its objects have only the keys that `T` reads.
    pub fn from_type<T: JsonSchema + DeserializeOwned>(options: &GrammarOptions) -> Result<Self> {
        let schema = schema_of::<T>();
        Self::from_json_schema_with(&schema.to_string(), &options.clone().closed_objects(true))
    }
}

pub(in crate::generate) fn schema_of<T: JsonSchema + DeserializeOwned>() -> Value {
    let mut schema = SchemaGenerator::default().into_root_schema_for::<T>();
    RecursiveTransform(spell_out_ip).transform(&mut schema);
    let mut schema = schema.to_value();
    let refusal = |text: &str| {
        let error = serde_json::from_str::<T>(text).err();
        error.filter(|error| !error.is_eof()).map(|error| error.to_string())
    };
    let can_begin = |text: &str| refusal(text).is_none();
    let places = places(&schema, &can_begin);
    scalars::narrow(&mut schema, &places, &refusal);
    integer_keys::narrow(&mut schema, &places, &can_begin);
    schema
}

/// `schemars` gives `IpAddr` a format of its own.
fn spell_out_ip(schema: &mut Schema) {
    if schema.get("format").is_some_and(|format| format == "ip") && schema.get("anyOf").is_none() {
        schema.remove("format");
        schema.insert("anyOf".into(), json!([{"format": "ipv4"}, {"format": "ipv6"}]));
    }
}

/// Reads an output of [`Grammar::from_type`], whose depth the matcher has limited.
pub(in crate::generate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    /// `serde_json` refuses a text with more levels.
    const SERDE_JSON_LEVELS: usize = 127;
    /// Derived code takes less stack for one level, even without optimisation.
    const STACK_PER_LEVEL: usize = 64 << 10;
    let (json, levels) = (with_plain_digits(json), depth(json));
    let value = match serde_json::from_str(&json) {
        Err(_) if levels > SERDE_JSON_LEVELS => stacker::grow(levels * STACK_PER_LEVEL, || {
            let mut reader = JiterDeserializer::new(json.as_bytes()).disable_recursion_limit();
            T::deserialize(&mut reader).map_err(|e| Error::from_source(ErrorKind::Unsupported, e))
        }),
        value => value.map_err(|e| Error::from_source(ErrorKind::Unsupported, e)),
    };
    value.map_err(|error| error.about("the type refuses a value that its schema allows"))
}

/// `serde_json` reads an integer key as it is written, without decoding its escapes.
fn with_plain_digits(mut json: &str) -> String {
    let mut plain = String::with_capacity(json.len());
    while let Some((before, escape)) = json.split_once('\\') {
        let code =
            escape.strip_prefix('u').and_then(|hex| u8::from_str_radix(hex.get(..4)?, 16).ok());
        plain += before;
        if let Some(digit @ (b'-' | b'0'..=b'9')) = code {
            plain.push(digit.into());
            json = &escape[5..];
        } else {
            let escaped = usize::from(escape.starts_with('\\'));
            plain.extend(["\\", &escape[..escaped]]);
            json = &escape[escaped..];
        }
    }
    plain + json
}
