//! A Lark grammar's text, and those of the grammars that it can import.
//!
//! All of them are joined into one text, so that one offset names a place in any. An error that lies
//! past the first is moved to the `%import` that led there, and its cause then names the file.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::syntax::{self, Statement};
use crate::error::{Error, Place, Result, Warning};
use crate::support::work;
use crate::syntax::options::GrammarOptions;
use crate::syntax::scanner::{Scanner, clean};

pub(super) struct Files<'o> {
    pub text: Cow<'o, str>,
    /// The caller's own text is the first.
    files: Vec<File<'o>>,
    /// The names that imports make up.
    names: boxcar::Vec<String>,
}

pub(super) struct File<'o> {
    /// Its path, with slashes and without `.lark`.
    pub path: &'o str,
    range: Range<usize>,
    /// The offset of the first `%import` in the caller's text that led here.
    pub imported_at: OnceCell<usize>,
}

impl<'o> Files<'o> {
    pub fn new(text: &'o str, options: &'o GrammarOptions) -> Result<Self> {
        let mut text = clean(text, &options.limits)?;
        let mut files = vec![File { path: "", range: 0..text.len(), imported_at: OnceCell::new() }];
        let documents = if text.contains("%import") { &options.documents[..] } else { &[] };
        for (uri, document) in documents.iter().filter(|it| !it.1.trim_start().starts_with('{')) {
            let (text, document) = (text.to_mut(), clean(document, &options.limits)?);
            options.limits.check_grammar_bytes(text.len() + document.len())?;
            text.extend(["\n", &document]);
            let path = uri.strip_prefix("./").unwrap_or(uri);
            let (path, range) = (
                path.strip_suffix(".lark").unwrap_or(path),
                text.len() - document.len()..text.len(),
            );
            files.push(File { path, range, imported_at: OnceCell::new() });
        }
        Ok(Files { text, files, names: boxcar::Vec::new() })
    }

    pub fn first(&self) -> &File<'o> {
        &self.files[0]
    }

    /// The file that `importer` means by `module`. A leading dot is the importer's own folder.
    pub fn find(&self, module: &str, importer: &File) -> Result<&File<'o>, String> {
        let folder = importer.path.rfind('/').filter(|_| module.starts_with('.'));
        let folder = &importer.path[..folder.map_or(0, |slash| slash + 1)];
        let path = format!("{folder}{}", module.trim_start_matches('.').replace('.', "/"));
        work::charge(self.files.len());
        self.files[1..].iter().rfind(|file| file.path == path).ok_or(path)
    }

    pub fn parse<'t>(&self, file: &File, whole: &Scanner<'t>) -> Result<Vec<Statement<'t>>> {
        let mut scanner = Scanner::new(&whole.text[..file.range.end], whole.limits);
        scanner.offset = file.range.start;
        if file.range.start > 0 {
            work::spend(file.range.len() / 8)?;
        }
        syntax::parse(&mut scanner)
    }

    /// Keeps a name for as long as the text.
    pub fn keep(&self, name: String) -> &str {
        &self.names[self.names.push(name)]
    }

    /// For a place in an imported file: its `%import`, and `cause` with the file and the place in it.
    fn moved(&self, place: &Place, cause: &str) -> Option<(Place, String)> {
        let &Place::Text { line, column } = place else { return None };
        let mut imported = self.files.iter().rev();
        imported.find_map(|file| {
            let import = *file.imported_at.get()?;
            let lines_before = self.text[..file.range.start].matches('\n').count();
            let inner = Place::Text { line: line.checked_sub(lines_before + 1)? + 1, column };
            let cause = format!("in {}.lark, at {inner}: {cause}", file.path);
            Some((Place::in_text(&self.text, import), cause))
        })
    }

    pub fn place_error(&self, error: Error) -> Error {
        match error.place().and_then(|place| self.moved(place, error.cause())) {
            Some((place, cause)) => error.with_cause(cause).at(place),
            None => error,
        }
    }

    pub fn place_warning(&self, warning: &mut Warning) {
        if let Some((place, cause)) = self.moved(warning.place(), warning.cause()) {
            *warning = Warning::new(place, cause);
        }
    }
}
