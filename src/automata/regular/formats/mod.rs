//! The string formats of JSON Schema, as regular languages. `docs/formats.md` lists the subsets.

mod calendar;
mod hosts;
mod patterns;
mod references;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use super::{Language, UNBOUNDED};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

const HEX: &str = "[0-9A-Fa-f]";

/// A format, approximated from both sides. The two languages are equal where it is enforced
/// exactly.
#[derive(Debug)]
pub(crate) struct Format {
    /// What may be written: only strings that have the format.
    pub inner: Language,
    /// Every string that has the format, and perhaps more. Its complement is safe under `not`.
    pub outer: Language,
}

/// The regexes that a format is built from.
struct Recipe {
    /// A string must match all of these.
    inner: Vec<String>,
    max_length: u64,
    /// `None` where `inner` is exact.
    outer: Option<String>,
}

impl Recipe {
    fn exact(regex: impl Into<String>) -> Recipe {
        Recipe { inner: vec![regex.into()], max_length: UNBOUNDED, outer: None }
    }

    fn between(inner: impl Into<String>, outer: impl Into<String>) -> Recipe {
        Recipe { outer: Some(outer.into()), ..Recipe::exact(inner) }
    }

    fn build(self) -> Result<Format> {
        let limits = Limits::default();
        let mut inner = Language::any();
        for regex in &self.inner {
            inner = inner.intersect(&Language::from_regex(regex, &limits)?, &limits)?;
        }
        let inner = inner.with_length(0, self.max_length)?;
        let outer = self.outer.map(|regex| Language::from_regex(&regex, &limits)).transpose()?;
        Ok(Format { outer: outer.unwrap_or_else(|| inner.clone()), inner })
    }
}

struct Entry {
    name: &'static str,
    recipe: fn() -> Recipe,
    built: OnceLock<Format>,
}

impl Entry {
    const fn new(name: &'static str, recipe: fn() -> Recipe) -> Entry {
        Entry { name, recipe, built: OnceLock::new() }
    }

    fn format(&self) -> &Format {
        self.built.get_or_init(|| {
            let built = work::shared(|| (self.recipe)().build());
            let format = built.expect("a standard format compiles");
            format.inner.mark_permanent();
            format.outer.mark_permanent();
            format
        })
    }
}

static FORMATS: [Entry; 19] = [
    Entry::new("date", || Recipe::exact(calendar::full_date())),
    Entry::new("time", calendar::time),
    Entry::new("date-time", calendar::date_time),
    Entry::new("duration", calendar::duration),
    Entry::new("email", hosts::email),
    Entry::new("idn-email", hosts::idn_email),
    Entry::new("hostname", hosts::hostname),
    Entry::new("idn-hostname", hosts::idn_hostname),
    Entry::new("ipv4", || Recipe::exact(hosts::ipv4())),
    Entry::new("ipv6", || Recipe::exact(hosts::ipv6(7))),
    Entry::new("uri", || references::uri(false)),
    Entry::new("uri-reference", || references::uri(true)),
    Entry::new("iri", || references::iri(false)),
    Entry::new("iri-reference", || references::iri(true)),
    Entry::new("uri-template", references::uri_template),
    Entry::new("uuid", references::uuid),
    Entry::new("json-pointer", || Recipe::exact(references::POINTER)),
    Entry::new("relative-json-pointer", references::relative_json_pointer),
    Entry::new("regex", patterns::regex),
];

static EARLY_HOSTNAME: Entry = Entry::new("hostname", hosts::early_hostname);

/// The standard format of this name, which is built on its first use.
pub(crate) fn format(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|entry| entry.name == name).map(Entry::format)
}

/// As [`format()`], for drafts 4 and 6, whose `hostname` knows nothing of Punycode.
pub(crate) fn format_before_draft_7(name: &str) -> Option<&'static Format> {
    if name == EARLY_HOSTNAME.name { Some(EARLY_HOSTNAME.format()) } else { format(name) }
}
