//! A grammar's text, and its errors and warnings shown at their place in it.

use std::collections::HashMap;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, ensure};
use maskwright::{Grammar, GrammarOptions, Place};
use maskwright_cases::{Kind, lark_imports, read_grammar};
use percent_encoding::percent_decode_str;
use referencing::unescape_segment;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{references, yaml};

pub struct GrammarText {
    /// The file or flag that the text came from.
    pub origin: String,
    pub kind: Kind,
    /// What the library reads.
    pub text: String,
    /// The file as it was saved, if it is YAML.
    yaml: Option<String>,
    /// The files that its references name, each with its URI.
    documents: Vec<(String, GrammarText)>,
    /// For `FILE#POINTER`, that pointer. The file is then the first of `documents`.
    pointer: Option<String>,
}

fn is_yaml(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// The argument itself, if it is JSON in place of a file's name.
fn inline_json(argument: &Path) -> Option<&str> {
    argument.to_str().filter(|text| text.trim_start().starts_with(['{', '[']) && !argument.exists())
}

/// The two parts of `FILE#POINTER`. The name of a file may have a `#` too.
fn file_and_pointer(argument: &Path) -> Option<(&Path, &str)> {
    let text =
        argument.to_str().filter(|_| !argument.exists() && inline_json(argument).is_none())?;
    let splits =
        || text.match_indices('#').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    splits().find(|(file, _)| file.is_file()).or_else(|| splits().next())
}

impl GrammarText {
    pub fn new(origin: impl Into<String>, kind: Kind, text: String) -> Self {
        let origin = origin.into();
        GrammarText { origin, kind, text, yaml: None, documents: Vec::new(), pointer: None }
    }

    /// Reads a file, inline JSON, or the schema at `FILE#POINTER`. With no `kind`, the extension
    /// tells it, and the text tells a structural tag from a schema.
    pub fn open(argument: &Path, kind: Option<Kind>) -> Result<Self> {
        if let (Some((file, pointer)), None | Some(Kind::JsonSchema)) =
            (file_and_pointer(argument), kind)
        {
            return Self::read_part(file, pointer);
        }
        let is_json = is_yaml(argument) || inline_json(argument).is_some();
        let likely = if is_json { Some(Kind::JsonSchema) } else { Kind::of_file(argument) };
        let likely = kind.or(likely).with_context(|| {
            let (name, known) = (argument.display(), ".json, .yaml, .regex, .gbnf or .lark");
            format!("{name} does not end in {known}: rename it, or give `check` its --kind")
        })?;
        let mut text = Self::read(argument, likely)?;
        if kind.is_none() && likely == Kind::JsonSchema {
            text.kind = Kind::of_json(&text.text);
        }
        Ok(text)
    }

    /// Reads a whole file or inline JSON, and the files that its references or imports name.
    pub fn read(argument: &Path, kind: Kind) -> Result<Self> {
        let (mut text, folder) = match inline_json(argument) {
            Some(json) if matches!(kind, Kind::JsonSchema | Kind::StructuralTag) => {
                (Self::new("<inline>", kind, json.into()), None)
            }
            _ => (Self::read_alone(argument, kind)?, argument.parent()),
        };
        let folder = folder.unwrap_or("".as_ref());
        text.documents = references::documents(&text.text, "", folder)?;
        if kind == Kind::Lark {
            let imports = lark_imports(&text.text, folder)?.into_iter();
            text.documents
                .extend(imports.map(|(name, it)| (name.clone(), Self::new(name, kind, it))));
        }
        Ok(text)
    }

    pub fn read_alone(file: &Path, kind: Kind) -> Result<Self> {
        let mut text = Self::new(file.display().to_string(), kind, read_grammar(file)?);
        if is_yaml(file) && matches!(kind, Kind::JsonSchema | Kind::StructuralTag) {
            ensure!(!text.text.trim().is_empty(), "{} is empty", text.origin);
            // The last line end belongs to a block of text that ends the file.
            let yaml = text.text + "\n";
            text.text =
                yaml::to_json(&yaml).with_context(|| format!("cannot read {}", text.origin))?;
            text.yaml = Some(yaml);
        }
        Ok(text)
    }

    /// The library reads a reference into the file, so that the part's own references still work.
    fn read_part(file: &Path, pointer: &str) -> Result<Self> {
        let (whole, uri) = (Self::read_alone(file, Kind::JsonSchema)?, references::file_uri(file)?);
        let (origin, reference) =
            (format!("{}#{pointer}", whole.origin), format!("{uri}#{pointer}"));
        let mut part = Self::new(origin, Kind::JsonSchema, json!({"$ref": reference}).to_string());
        part.pointer = Some(percent_decode_str(pointer).decode_utf8_lossy().into_owned());
        let others = references::documents(&whole.text, &uri, file.parent().unwrap_or(file))?;
        part.documents = [(uri, whole)].into_iter().chain(others).collect();
        Ok(part)
    }

    /// The schema as compact JSON, to show a model.
    #[cfg_attr(not(feature = "model"), allow(dead_code))]
    pub fn shown(&self) -> Result<String> {
        let Some(pointer) = &self.pointer else {
            return Ok(serde_json::from_str::<Value>(&self.text)?.to_string());
        };
        let whole: Value = serde_json::from_str(&self.documents[0].1.text)?;
        Ok(whole.pointer(pointer).unwrap_or(&whole).to_string())
    }

    /// `options`, with the files that the references name.
    pub fn with_documents(&self, options: &GrammarOptions) -> GrammarOptions {
        let documents = self.documents.iter();
        documents.fold(options.clone(), |options, (uri, file)| options.document(uri, &file.text))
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
        self.report(self.kind.build(&self.text, &self.with_documents(options)))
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
        let ours = error.downcast_ref::<maskwright::Error>();
        // An error in the syntax of another file begins with that file's URI.
        let is_about = |uri| ours.is_some_and(|ours| ours.cause().starts_with(&format!("{uri} ")));
        let file = self.documents.iter().find(|(uri, _)| is_about(uri)).map_or(self, |(_, it)| it);
        anyhow!("{error}\n{}", file.excerpt(ours.and_then(maskwright::Error::place)))
    }

    fn excerpt(&self, place: Option<&Place>) -> String {
        let located = place.and_then(|place| self.locate(place));
        let Some((file, offset)) = located else { return format!(" --> {}", self.origin) };
        let mark = AnnotationKind::Primary.span(offset..offset);
        let saved = file.yaml.as_ref().unwrap_or(&file.text);
        let snippet = Snippet::source(saved).path(&file.origin).annotation(mark);
        let group = annotate_snippets::Group::with_level(Level::ERROR).element(snippet);
        Renderer::plain().render(&[group])
    }

    /// The file that has this place, and its offset in the file as it was saved.
    fn locate(&self, place: &Place) -> Option<(&Self, usize)> {
        match place {
            Place::Pointer(pointer) => {
                let in_document = self.documents.iter().find_map(|(uri, file)| {
                    Some((file, pointer.strip_prefix(uri)?.strip_prefix('#')?))
                });
                let in_own = self.pointer.is_none().then_some((self, pointer.as_str()));
                let (file, pointer) = in_document.or(in_own)?;
                Some((file, file.offset_of_pointer(pointer)?))
            }
            Place::Text { line, column } if self.yaml.is_none() => {
                let line = self.text.split('\n').nth(line.checked_sub(1)?)?;
                let at = line.char_indices().nth(column.saturating_sub(1));
                Some((self, self.offset_of(&line[at.map_or(line.len(), |(at, _)| at)..])))
            }
            _ => None,
        }
    }

    fn offset_of_pointer(&self, pointer: &str) -> Option<usize> {
        let mut keys = pointer.split('/');
        // Anything before the first slash is the address of a document that is no file of ours.
        keys.next().filter(|address| address.is_empty())?;
        let path: Vec<String> = keys.map(|key| unescape_segment(key).into_owned()).collect();
        match &self.yaml {
            Some(yaml) => yaml::offset(yaml, &path),
            None => Some(self.offset_of(value_at(&self.text, &path)?)),
        }
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }
}

/// The part of `json` that these keys and indexes lead to.
fn value_at<'a>(json: &'a str, path: &[String]) -> Option<&'a str> {
    path.iter().try_fold(json.trim_start(), |json, key| {
        let value: &RawValue = if json.starts_with('[') {
            serde_json::from_str::<Vec<_>>(json).ok()?.into_iter().nth(key.parse().ok()?)?
        } else {
            serde_json::from_str::<HashMap<String, _>>(json).ok()?.remove(key)?
        };
        Some(value.get())
    })
}
