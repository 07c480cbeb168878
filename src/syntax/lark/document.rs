//! What the statements of a Lark grammar add up to.

use std::collections::HashMap;

use super::imports::Importer;
use super::syntax::{Definition, Item, Statement};
use crate::error::Result;
use crate::support::stack::deeper;
use crate::syntax::scanner::Scanner;

pub(super) struct Document<'t> {
    /// For each name, its definition and the extensions of it.
    pub definitions: HashMap<&'t str, Vec<Definition<'t>>>,
    pub ignored: Vec<Item<'t>>,
    /// The terminals that no text spells, each with its offset.
    pub declared: HashMap<&'t str, usize>,
    /// Whether at most one ignored text may stand at a place.
    pub ignores_once: bool,
    pub ignores_at_start: bool,
    /// Whether it is written for llguidance.
    pub has_additions: bool,
    /// The grammar of each `%lark`, by its offset.
    pub nested: HashMap<usize, Document<'t>>,
}

impl<'t> Document<'t> {
    pub fn new(statements: Vec<Statement<'t>>, importer: &mut Importer<'_, 't>) -> Result<Self> {
        let scanner = importer.scanner;
        let mut document = Document {
            definitions: HashMap::new(),
            ignored: Vec::new(),
            declared: HashMap::new(),
            ignores_once: false,
            ignores_at_start: true,
            has_additions: false,
            nested: HashMap::new(),
        };
        let (mut imports, mut changes) = (Vec::new(), Vec::new());
        for statement in statements {
            match statement {
                Statement::Define(definition) => document.define(definition, scanner)?,
                Statement::Override(definition) => changes.push((definition, true)),
                Statement::Extend(definition) => changes.push((definition, false)),
                Statement::Declare { offset, name } => _ = document.declared.insert(name, offset),
                Statement::Ignore(item) => document.ignored.push(item),
                Statement::Import(import) => imports.push(import),
                Statement::Nested(offset, inside) => {
                    document.nested.insert(offset, deeper(|| Document::new(inside, importer))?);
                }
                Statement::Addition => document.has_additions = true,
                Statement::Settings(settings) => {
                    document.ignores_once = settings.ignore_once.unwrap_or(document.ignores_once);
                    document.ignores_at_start =
                        settings.allow_initial_skip.unwrap_or(document.ignores_at_start);
                }
            }
        }
        importer.import(imports, &mut document)?;
        for (definition, replaces) in changes {
            let Definition { name, offset, .. } = definition;
            let known = document.definitions.get_mut(name).ok_or_else(|| {
                scanner.invalid(offset, format!("`{name}` has no definition to change"))
            })?;
            if replaces {
                known.clear();
            }
            known.push(definition);
        }
        Ok(document)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.definitions.contains_key(name) || self.declared.contains_key(name)
    }

    pub fn define(&mut self, definition: Definition<'t>, scanner: &Scanner) -> Result<()> {
        let Definition { name, offset, .. } = definition;
        match self.definitions.insert(name, vec![definition]) {
            Some(_) => Err(scanner.invalid(offset, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }
}
