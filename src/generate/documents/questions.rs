//! The generations that one document takes.
//!
//! A small model that writes all the fields in a row copies its own earlier values, and is then sure
//! of each copy. So each optional field of the top object is a question of its own, whose answer
//! begins with that key. The required fields are one question, so a later one can build on an earlier.
//!
//! A question's object is open, and the row is stopped once it has its members. If the object had
//! to close there, the model's wish to go on would count as doubt about the last value.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, json};

use super::schema::{Part, SPAN_FORMAT, Schema};
use crate::automata::regular::Language;
use crate::error::Result;
use crate::limits::Limits;
use crate::matcher::CompiledGrammar;
use crate::syntax::grammar::Grammar;
use crate::syntax::options::{GrammarOptions, KeyOrder};
use crate::vocab::Vocabulary;

/// The URI under which a question finds the caller's schema.
const WHOLE: &str = "x-whole-schema.json";

pub(super) struct Question {
    schema: String,
    /// The members that it asks for. None if it asks for the whole value.
    pub keys: Vec<String>,
    /// Whether its one member may turn out to be absent.
    pub is_optional: bool,
}

pub(super) struct Questions {
    pub list: Vec<Question>,
    options: GrammarOptions,
    /// The grammars, where they are the same for every document.
    shared: Option<Vec<CompiledGrammar>>,
}

impl Questions {
    /// One question for the value as `schema` has it.
    pub fn whole(schema: &Schema, options: &GrammarOptions) -> Self {
        let (schema, options) = schema.source(options);
        let list = vec![Question { schema, keys: Vec::new(), is_optional: false }];
        Questions { list, options, shared: None }
    }

    /// The questions for a value whose absent members are `null`.
    pub fn by_field(schema: &Schema, options: &GrammarOptions) -> Result<Self> {
        let with_nulls = schema.with_nulls()?;
        let Some(object) = schema.top_object(options.closed_objects) else {
            return Ok(Self::whole(&with_nulls, options));
        };
        let is_optional = |(key, member): &(String, Part)| {
            let parts = schema.expand(vec![member.clone()]);
            let may_lack = !object.requires(key) || parts.iter().any(|it| it.has_type("null"));
            may_lack && member.json.get("const").is_none()
        };
        let (optional, required): (Vec<_>, Vec<_>) =
            object.children("properties").into_iter().partition(is_optional);
        if optional.is_empty() {
            return Ok(Self::whole(&with_nulls, options));
        }
        let question = |members: &[(String, Part)], is_optional| {
            let references = members.iter().map(|(key, member)| {
                let (uri, pointer) = schema.address(member);
                let steps = pointer.split('/').map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
                let fragment = Vec::from_iter(steps.map(|step| step.to_string())).join("/");
                let uri = if uri.is_empty() { WHOLE } else { uri };
                (key.clone(), json!({"$ref": format!("{uri}#{fragment}")}))
            });
            let properties = Map::from_iter(references);
            let keys = Vec::from_iter(properties.keys().cloned());
            let schema = json!({
                "type": "object", "properties": properties, "required": keys,
                "additionalProperties": true,
            });
            Question { schema: schema.to_string(), keys, is_optional }
        };
        let together = (!required.is_empty()).then(|| question(&required, false));
        let list = together.into_iter().chain(optional.chunks(1).map(|one| question(one, true)));
        let (text, options) = with_nulls.source(options);
        let options = options.document(WHOLE, text).key_order(KeyOrder::Declared);
        Ok(Questions { list: list.collect(), options, shared: None })
    }

    pub fn limits(&self) -> &Limits {
        &self.options.limits
    }

    /// Each question's grammar. `spans` are those of the document, if any field is grounded.
    pub fn grammars(
        &mut self,
        spans: Option<&Language>,
        vocabulary: &Vocabulary,
    ) -> Result<Vec<CompiledGrammar>> {
        if let Some(shared) = &self.shared {
            return Ok(shared.clone());
        }
        let mut options = self.options.clone();
        options.quote_formats.extend(spans.map(|spans| (SPAN_FORMAT.into(), spans.clone())));
        let grammars = self.list.iter().map(|question| {
            Grammar::from_json_schema_with(&question.schema, &options)?.compile(vocabulary)
        });
        let grammars = grammars.collect::<Result<Vec<_>>>()?;
        self.shared = spans.is_none().then(|| grammars.clone());
        Ok(grammars)
    }
}
