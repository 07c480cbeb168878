//! The JSON of a structural tag.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// The fields of every type of node, and of both forms of the root.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Node {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub format: Option<Box<Node>>,
    pub structures: Option<Vec<Node>>,

    /// Schemas stay text, so that their numbers stay exact.
    pub json_schema: Option<Box<RawValue>>,
    pub schema: Option<Box<RawValue>>,
    pub value: Option<String>,
    pub pattern: Option<String>,
    pub grammar: Option<String>,
    pub syntax: Option<String>,
    pub style: Option<String>,
    pub any_order: Option<bool>,
    pub max_whitespace_cnt: Option<u64>,
    pub excludes: Option<Vec<String>>,
    pub max_tokens: Option<u32>,
    pub max_chars: Option<u64>,

    pub token: Option<Value>,
    pub exclude_tokens: Option<Vec<Value>>,
    pub trigger_tokens: Option<Vec<Value>>,

    pub elements: Option<Vec<Node>>,
    pub content: Option<Box<Node>>,
    pub min: Option<u64>,
    pub max: Option<i64>,
    pub begin: Option<Value>,
    pub end: Option<Value>,
    pub tags: Option<Vec<Node>>,
    pub triggers: Option<Vec<String>>,
    pub separator: Option<String>,
    pub at_least_one: Option<bool>,
    pub stop_after_first: Option<bool>,
    pub rules: Option<Vec<(Value, Node)>>,
    #[serde(rename = "loop")]
    pub repeats: Option<bool>,
}
