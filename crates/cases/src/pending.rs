//! Stand-ins for calls that the library does not have yet. Its own take precedence once they exist.
#![allow(missing_docs)]

use anyhow::{Result, bail};
use maskwright::{Grammar, GrammarOptions, Vocabulary};

pub trait Pending {
    fn from_json_schema_with(_: &str, _: &GrammarOptions) -> Result<Grammar> {
        bail!("JSON Schemas are not supported")
    }
    fn any_json(_: &GrammarOptions) -> Result<Grammar> {
        bail!("JSON is not supported")
    }
    fn any_json_object(_: &GrammarOptions) -> Result<Grammar> {
        bail!("JSON is not supported")
    }
    fn from_regex(_: &str) -> Result<Grammar> {
        bail!("regexes are not supported")
    }
    fn from_choices(_: &[String]) -> Result<Grammar> {
        bail!("choices are not supported")
    }
    fn prepare(&self) {}
    fn clear_shared_masks(&self) {}
}

impl Pending for Grammar {}
impl Pending for Vocabulary {}
