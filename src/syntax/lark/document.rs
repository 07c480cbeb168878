//! What the statements of a Lark grammar add up to.

use std::collections::HashMap;

use super::common;
use super::syntax::{Attributes, Definition, Item, Kind, Statement};
use crate::error::Result;
use crate::syntax::scanner::Scanner;

pub(super) struct Document<'t> {
    /// For each name, its definition and the extensions of it.
    pub definitions: HashMap<&'t str, Vec<Definition<'t>>>,
    pub ignored: Vec<Item<'t>>,
    /// Whether at most one ignored text may stand at a place.
    pub ignores_once: bool,
    pub ignores_at_start: bool,
    /// Whether it is written for llguidance.
    pub has_additions: bool,
}

impl<'t> Document<'t> {
    pub fn new(statements: Vec<Statement<'t>>, scanner: &Scanner) -> Result<Self> {
        let mut document = Document {
            definitions: HashMap::new(),
            ignored: Vec::new(),
            ignores_once: false,
            ignores_at_start: true,
            has_additions: false,
        };
        let (mut imports, mut changes) = (HashMap::new(), Vec::new());
        for statement in statements {
            match statement {
                Statement::Define(definition) => document.define(definition, scanner)?,
                Statement::Override(definition) => changes.push((definition, true)),
                Statement::Extend(definition) => changes.push((definition, false)),
                Statement::Ignore(item) => document.ignored.push(item),
                Statement::Import { offset, module, name, alias } => {
                    if imports.insert(alias, (module, name)) != Some((module, name)) {
                        document
                            .define(imported(offset, module, name, alias, scanner)?, scanner)?;
                    }
                }
                Statement::Addition => document.has_additions = true,
                Statement::Settings(settings) => {
                    document.ignores_once = settings.ignore_once.unwrap_or(document.ignores_once);
                    document.ignores_at_start =
                        settings.allow_initial_skip.unwrap_or(document.ignores_at_start);
                }
            }
        }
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

    fn define(&mut self, definition: Definition<'t>, scanner: &Scanner) -> Result<()> {
        let Definition { name, offset, .. } = definition;
        match self.definitions.insert(name, vec![definition]) {
            Some(_) => Err(scanner.invalid(offset, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }
}

fn imported<'t>(
    offset: usize,
    module: &str,
    name: &str,
    alias: &'t str,
    scanner: &Scanner,
) -> Result<Definition<'t>> {
    let pattern = common::pattern(module, name).ok_or_else(|| match module {
        _ if common::MODULES.contains(&module) => {
            scanner.invalid(offset, format!("`{module}` has no terminal `{name}`"))
        }
        _ => scanner.unsupported(offset, "only `common`, `python` and `unicode` can be imported"),
    })?;
    let body = Item { offset, kind: Kind::Builtin(pattern) };
    Ok(Definition {
        name: alias,
        offset,
        parameters: Vec::new(),
        attributes: Attributes::default(),
        body,
    })
}
