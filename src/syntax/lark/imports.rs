//! `%import`.
//!
//! As in Lark, an imported grammar brings all its definitions. Those that were asked for get their
//! new names, and the others get names that no grammar can spell, such as `item@lists`. So `%override`
//! and `%extend` also change what the imported rules use. Its `%ignore` is left behind.

use std::collections::HashMap;

use super::common;
use super::document::Document;
use super::files::{File, Files};
use super::syntax::{Definition, Item, Kind};
use crate::error::{Error, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::scanner::Scanner;

pub(super) struct Import<'t> {
    pub offset: usize,
    pub module: &'t str,
    pub name: &'t str,
    pub alias: &'t str,
}

/// The file that is being read, and those that import it.
pub(super) struct Importer<'a, 't> {
    pub files: &'t Files<'t>,
    pub scanner: &'a Scanner<'t>,
    pub chain: Vec<&'t File<'t>>,
}

impl<'t> Importer<'_, 't> {
    /// Adds to `document` what `imports` ask for.
    pub fn import(
        &mut self,
        mut imports: Vec<Import<'t>>,
        document: &mut Document<'t>,
    ) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        imports.retain(|it| seen.insert((it.module, it.name, it.alias)));
        imports.sort_by_key(|import| import.module);
        for imports in imports.chunk_by(|a, b| a.module == b.module) {
            let Import { offset, module, .. } = imports[0];
            let importer = self.chain[self.chain.len() - 1];
            match self.files.find(module, importer) {
                Ok(file) => {
                    file.imported_at.get_or_init(|| *importer.imported_at.get().unwrap_or(&offset));
                    let imported = deeper(|| self.read(file, offset))?;
                    self.merge(imported, imports, document)?;
                }
                Err(_) if common::MODULES.contains(&module.trim_start_matches('.')) => {
                    for import in imports {
                        if module == "python" && ["_INDENT", "_DEDENT"].contains(&import.name) {
                            document.declared.insert(import.alias, import.offset);
                        } else {
                            document.define(self.builtin(import)?, self.scanner)?;
                        }
                    }
                }
                Err(path) => {
                    let cause = format!("{path}.lark is not among the grammar's documents");
                    return Err(self.scanner.invalid(offset, cause));
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, file: &'t File<'t>, offset: usize) -> Result<Document<'t>> {
        let most = self.scanner.limits.nesting;
        if self.chain.iter().any(|&known| std::ptr::eq(known, file)) {
            return Err(self.scanner.invalid(offset, format!("{}.lark imports itself", file.path)));
        } else if self.chain.len() > most {
            let error = Error::past_limit("nesting", most, "the imports are nested too deeply");
            return Err(error.at(self.scanner.place(offset)));
        }
        self.chain.push(file);
        let document = Document::new(self.files.parse(file, self.scanner)?, self)?;
        self.chain.pop();
        Ok(document)
    }

    fn builtin(&self, import: &Import<'t>) -> Result<Definition<'t>> {
        let &Import { offset, module, name, alias } = import;
        let pattern = common::pattern(module.trim_start_matches('.'), name).ok_or_else(|| {
            let cause = format!("`{module}` has no terminal `{name}`");
            match module == "python" && !super::is_terminal(name) {
                true => self.scanner.unsupported(offset, cause + ": give its rules as a document"),
                false => self.scanner.invalid(offset, cause),
            }
        })?;
        Ok(Definition::plain(alias, Item { offset, kind: Kind::Builtin(pattern) }))
    }

    fn merge(
        &self,
        imported: Document<'t>,
        imports: &[Import<'t>],
        into: &mut Document<'t>,
    ) -> Result<()> {
        let mut names = HashMap::new();
        for &Import { offset, module, name, alias } in imports {
            if !imported.defines(name) {
                return Err(self.scanner.invalid(offset, format!("`{module}` has no `{name}`")));
            } else if into.defines(alias) {
                return Err(self.scanner.invalid(offset, format!("`{alias}` is defined twice")));
            }
            let first = *names.entry(name).or_insert(alias);
            if first != alias {
                let body = Item { offset, kind: Kind::Name(first, Vec::new()) };
                into.define(Definition::plain(alias, body), self.scanner)?;
            }
        }
        let module = imports[0].module;
        let mut rename = |name: &mut &'t str| {
            work::charge(4 + name.len() / 8);
            *name =
                names.entry(*name).or_insert_with(|| self.files.keep(format!("{name}@{module}")));
        };
        into.has_additions |= imported.has_additions;
        into.nested.extend(imported.nested);
        for (mut name, offset) in imported.declared {
            rename(&mut name);
            into.declared.insert(name, offset);
        }
        let mut all = Vec::from_iter(imported.definitions);
        all.sort_unstable_by_key(|&(name, _)| name);
        for (mut name, mut definitions) in all {
            rename(&mut name);
            for definition in &mut definitions {
                definition.name = name;
                definition.parameters.iter_mut().for_each(&mut rename);
                for item in definition.attributes.suffix.iter_mut().chain([&mut definition.body]) {
                    rename_in(item, &mut rename);
                }
            }
            work::spend(definitions.len())?;
            let offset = definitions[0].offset;
            if into.definitions.insert(name, definitions).is_some() {
                return Err(self.scanner.invalid(offset, format!("`{name}` is defined twice")));
            }
        }
        Ok(())
    }
}

fn rename_in<'t>(item: &mut Item<'t>, rename: &mut impl FnMut(&mut &'t str)) {
    let parts = match &mut item.kind {
        Kind::Name(name, arguments) => {
            rename(name);
            arguments
        }
        Kind::Parametric(name, _) => return rename(name),
        Kind::Sequence(parts) | Kind::Choice(parts) | Kind::Both(parts) => &mut parts[..],
        Kind::Repeat(body, ..) | Kind::Not(body) | Kind::If(body, _) => {
            std::slice::from_mut(&mut **body)
        }
        _ => return,
    };
    deeper(|| parts.iter_mut().for_each(|part| rename_in(part, rename)));
}
