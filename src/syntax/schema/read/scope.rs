//! Dynamic scopes: what `$dynamicRef` and `$recursiveRef` find, given the way to them.

use std::collections::{BTreeMap, HashMap};

use rustc_hash::FxHashMap;

use super::json::ValueId;
use super::resources::{ResourceId, Resources, Site};
use crate::error::Result;
use crate::support::work;

/// An interned set of bindings from dynamic anchors to their outermost schemas.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub(super) struct Scope(Option<u32>);

#[derive(Default)]
pub(super) struct Scopes<'a> {
    bindings: Vec<BTreeMap<&'a str, Site<'a>>>,
    interned: HashMap<Vec<(&'a str, ValueId)>, Scope>,
    entered: FxHashMap<(Scope, ResourceId), Scope>,
}

impl<'a> Scopes<'a> {
    pub fn find(&self, scope: Scope, anchor: &str) -> Option<Site<'a>> {
        self.bindings[scope.0? as usize].get(anchor).copied()
    }

    /// The scope within `resource`, when it is reached from `outer`.
    pub fn enter(
        &mut self,
        outer: Scope,
        resource: ResourceId,
        resources: &mut Resources<'a>,
    ) -> Result<Scope> {
        let base = resources.base(resource);
        if let Some(&known) = self.entered.get(&(outer, base)) {
            return Ok(known);
        }
        let anchors = resources.dynamic_anchors(base)?;
        let mut scope = outer;
        if !anchors.is_empty() {
            let mut bindings =
                outer.0.map(|at| self.bindings[at as usize].clone()).unwrap_or_default();
            for &(name, site) in anchors {
                bindings.entry(name).or_insert(site);
            }
            bindings.keys().try_for_each(|name| work::spend(8 + name.len() / 8))?;
            let content = bindings.iter().map(|(&name, site)| (name, site.value.id())).collect();
            scope = *self.interned.entry(content).or_insert_with(|| {
                self.bindings.push(bindings);
                Scope(Some(self.bindings.len() as u32 - 1))
            });
        }
        self.entered.insert((outer, base), scope);
        Ok(scope)
    }
}
