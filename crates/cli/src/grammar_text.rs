//! A grammar's text, and its errors and warnings shown at their place in it.

use std::collections::HashMap;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Result, anyhow};
use maskwright::{Grammar, GrammarOptions, Place};
use maskwright_cases::{Kind, read_grammar};
use serde_json::value::RawValue;

pub struct GrammarText {
    /// The file or flag that the text came from.
    pub origin: String,
    pub kind: Kind,
    pub text: String,
}

/// The kind of grammar that a file's extension stands for. A `.json` file is read to tell.
pub fn kind_of(file: &Path) -> Result<Kind> {
    let unknown = || anyhow!("{} does not end in .json, .regex, .gbnf or .lark", file.display());
    Ok(match Kind::of_file(file).ok_or_else(unknown)? {
        Kind::JsonSchema => Kind::of_json(&read_grammar(file).unwrap_or_default()),
        kind => kind,
    })
}

impl GrammarText {
    pub fn read(path: &Path, kind: Kind) -> Result<Self> {
        Ok(GrammarText { origin: path.display().to_string(), kind, text: read_grammar(path)? })
    }

    /// Builds the grammar, and prints its warnings.
    pub fn build(&self, options: &GrammarOptions) -> Result<Grammar> {
        if self.kind == Kind::Regex && (self.text.is_empty() || self.text.trim() != self.text) {
            let cause = match self.text.is_empty() {
                true => "is empty, and so is every output",
                false => "begins or ends with whitespace, which every output then has too",
            };
            eprintln!("warning: the regex {cause}\n{}", self.excerpt(None));
        }
        self.report(self.kind.build(&self.text, options))
    }

    /// Shows the error or the warnings of a grammar that was built from this text.
    pub fn report(&self, grammar: Result<Grammar>) -> Result<Grammar> {
        let grammar = grammar.map_err(|error| self.explain(error))?;
        for warning in grammar.warnings() {
            eprintln!("warning: {warning}\n{}", self.excerpt(Some(warning.place())));
        }
        Ok(grammar)
    }

    /// `error`, followed by the line that it is about.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let place = error.downcast_ref().and_then(maskwright::Error::place);
        anyhow!("{error}\n{}", self.excerpt(place))
    }

    fn excerpt(&self, place: Option<&Place>) -> String {
        let Some(offset) = place.and_then(|place| self.offset(place)) else {
            return format!(" --> {}", self.origin);
        };
        let mark = AnnotationKind::Primary.span(offset..offset);
        let snippet = Snippet::source(&self.text).path(&self.origin).annotation(mark);
        let group = annotate_snippets::Group::with_level(Level::ERROR).element(snippet);
        Renderer::plain().render(&[group])
    }

    fn offset(&self, place: &Place) -> Option<usize> {
        let rest = match place {
            Place::Pointer(pointer) => value_at(&self.text, pointer)?,
            Place::Text { line, column } => {
                let line = self.text.split('\n').nth(line.checked_sub(1)?)?;
                let at = line.char_indices().nth(column.saturating_sub(1));
                &line[at.map_or(line.len(), |(at, _)| at)..]
            }
            _ => return None,
        };
        Some(rest.as_ptr().addr() - self.text.as_ptr().addr())
    }
}

/// The part of `json` that `pointer` names.
fn value_at<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    let mut keys = pointer.split('/');
    // Anything before the first slash is the address of another document.
    keys.next().filter(|address| address.is_empty())?;
    keys.try_fold(json.trim_start(), |json, key| {
        let value: &RawValue = if json.starts_with('[') {
            serde_json::from_str::<Vec<_>>(json).ok()?.into_iter().nth(key.parse().ok()?)?
        } else {
            let key = key.replace("~1", "/").replace("~0", "~");
            serde_json::from_str::<HashMap<String, _>>(json).ok()?.remove(&key)?
        };
        Some(value.get())
    })
}
