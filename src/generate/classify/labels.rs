//! The labels to choose from, and how a prompt shows them.

use std::collections::HashSet;

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};

/// What [`Extractor::classify`](crate::Extractor::classify) chooses from.
///
/// ```
/// let labels = maskwright::Labels::described([("bug", "Something is broken"), ("idea", "")])?;
/// assert_eq!(labels.names(), ["bug", "idea"]);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Labels {
    names: Vec<String>,
    /// Each name as the model reads and writes it.
    pub(super) shown: Vec<String>,
    descriptions: Vec<String>,
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, cause)
}

fn first_repeat(names: &[String]) -> Option<&String> {
    let mut seen = HashSet::new();
    names.iter().find(|&name| !seen.insert(name))
}

impl Labels {
    /// Labels whose names say what they mean.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if there is none, or one is blank or given twice.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::described(names.into_iter().map(|name| (name, "")))
    }

    /// Names and their descriptions, which may be empty. It fails as [`new`](Self::new) does.
    pub fn described(
        labels: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self> {
        let (names, descriptions): (Vec<String>, Vec<String>) =
            labels.into_iter().map(|(name, description)| (name.into(), description.into())).unzip();
        if names.is_empty() {
            return Err(refusal("there are no labels"));
        }
        if let Some(index) = names.iter().position(|name| name.trim().is_empty()) {
            return Err(refusal(format!("label {index} is blank")));
        }
        if let Some(name) = first_repeat(&names) {
            return Err(refusal(format!("the label {name:?} is given twice")));
        }
        // A model knows `pay bill` better than `pay_bill`.
        let words = Vec::from_iter(names.iter().map(|name| name.replace('_', " ").trim().into()));
        let are_clear = first_repeat(&words).is_none() && !words.iter().any(String::is_empty);
        Ok(Labels { shown: if are_clear { words } else { names.clone() }, names, descriptions })
    }

    /// The variants of an enum as serde names them, with their doc comments as descriptions.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) unless every value of `T` is one fixed string.
    pub fn from_type<T: JsonSchema>() -> Result<Self> {
        let schema = SchemaGenerator::default().into_root_schema_for::<T>().to_value();
        let variants = schema["oneOf"].as_array();
        let mut labels = Vec::new();
        for variant in variants.map_or(std::slice::from_ref(&schema), Vec::as_slice) {
            let description = variants.and(variant["description"].as_str()).unwrap_or_default();
            let listed = variant["enum"].as_array().map(Vec::as_slice);
            for name in listed.unwrap_or(std::slice::from_ref(&variant["const"])) {
                let Value::String(name) = name else {
                    return Err(refusal("labels need an enum whose variants hold no data"));
                };
                labels.push((name, description));
            }
        }
        Self::described(labels)
    }

    /// The names, in their order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What follows a colon in the prompt.
    pub(super) fn listing(&self) -> String {
        if self.descriptions.iter().all(|description| description.trim().is_empty()) {
            return format!(" {}.", self.shown.join(", "));
        }
        let lines = self.shown.iter().zip(&self.descriptions).map(|(name, description)| {
            let words = Vec::from_iter(description.split_whitespace()).join(" ");
            format!("\n- {name}{}{words}", if words.is_empty() { "" } else { ": " })
        });
        lines.collect()
    }
}
