//! The rules that a grammar's definitions become: one for each list of arguments that a template
//! gets, for each value that a parametric rule gets, and for each nested grammar.

use std::mem;

use super::parameters::Argument;
use super::syntax::{Definition, Item, Kind};
use super::{Builder, ITEM_WORK};
use crate::error::{Error, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::Expr;

/// What a template is given.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Given<'t> {
    Texts(Expr),
    Template(&'t str),
}

/// A definition's name, and all that it is called with.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Instance<'t> {
    pub name: &'t str,
    pub arguments: Vec<Given<'t>>,
    pub value: Option<u64>,
}

/// The instance that is being built, and the names of its arguments.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 't> {
    pub instance: &'a Instance<'t>,
    pub parameters: &'a [&'t str],
}

impl<'t> Scope<'_, 't> {
    pub fn get(self, name: &str) -> Option<Given<'t>> {
        let index = self.parameters.iter().position(|&known| known == name)?;
        Some(self.instance.arguments[index])
    }
}

impl<'t> Builder<'_, 't> {
    /// The rule for `instance`, which is defined later if it is new.
    pub(super) fn instance(&mut self, instance: Instance<'t>, offset: usize) -> Result<Expr> {
        if let Some(&known) = self.instances.get(&instance) {
            return Ok(known);
        }
        let Instance { name, ref arguments, value } = instance;
        work::spend(4 * ITEM_WORK).map_err(|error| error.at(self.scanner.place(offset)))?;
        let definitions = self.definitions(name, arguments.len(), offset)?;
        if definitions.iter().any(|it| it.is_parametric != value.is_some()) {
            let cause = if value.is_some() { "takes no value" } else { "needs `::` and a value" };
            return Err(self.scanner.invalid(offset, format!("`{name}` {cause}")));
        }
        let rule = self.rules.declare();
        self.pending.push((rule, definitions, instance.clone()));
        self.instances.insert(instance, rule);
        Ok(rule)
    }

    /// A use of a rule, of a template, or of a template's parameter.
    pub(super) fn call(
        &mut self,
        (name, arguments): (&'t str, &[Item<'t>]),
        scope: Scope<'_, 't>,
        offset: usize,
    ) -> Result<Expr> {
        let name = match scope.get(name) {
            Some(Given::Texts(texts)) if arguments.is_empty() => return Ok(texts),
            Some(Given::Texts(_)) => {
                return Err(self.scanner.invalid(offset, format!("`{name}` is not a template")));
            }
            Some(Given::Template(template)) => template,
            None => name,
        };
        let given = arguments.iter().map(|argument| deeper(|| self.given(argument, scope)));
        let arguments = given.collect::<Result<_>>()?;
        self.instance(Instance { name, arguments, value: None }, offset)
    }

    fn given(&mut self, argument: &Item<'t>, scope: Scope<'_, 't>) -> Result<Given<'t>> {
        if let Kind::Name(name, arguments) = &argument.kind
            && arguments.is_empty()
        {
            let is_template = |all: &Vec<Definition>| !all[0].parameters.is_empty();
            if let Some(given) = scope.get(name) {
                return Ok(given);
            } else if self.document.definitions.get(name).is_some_and(is_template) {
                return Ok(Given::Template(name));
            }
        }
        self.in_rule(argument, scope).map(Given::Texts)
    }

    /// A use of a parametric rule.
    pub(super) fn call_with(
        &mut self,
        (name, argument): (&'t str, Argument),
        scope: Scope<'_, 't>,
        offset: usize,
    ) -> Result<Expr> {
        let value = argument.value(scope.instance.value).ok_or_else(|| self.no_value(offset))?;
        self.instance(Instance { name, arguments: Vec::new(), value: Some(value) }, offset)
    }

    pub(super) fn no_value(&self, offset: usize) -> Error {
        self.scanner.invalid(offset, "this needs a value, so its rule's name must end in `::_`")
    }

    /// The grammar of the `%lark` at `offset`, which has its own names and ignores its own text.
    pub(super) fn nested(&mut self, offset: usize) -> Result<Expr> {
        if let Some(&known) = self.nested.get(&offset) {
            return Ok(known);
        }
        let inner = &self.document.nested[&offset];
        let (document, gap) = (mem::replace(&mut self.document, inner), self.gap);
        let rules = (mem::take(&mut self.instances), mem::take(&mut self.pending));
        let terminals = (mem::take(&mut self.terminals), mem::take(&mut self.finished));
        let lexemes = mem::take(&mut self.lexemes);
        let root = deeper(|| self.root(offset))?;
        self.lexemes = lexemes;
        (self.document, self.gap) = (document, gap);
        (self.instances, self.pending) = rules;
        (self.terminals, self.finished) = terminals;
        self.nested.insert(offset, root);
        Ok(root)
    }
}
