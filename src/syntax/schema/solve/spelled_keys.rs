//! Formats that write keys without quotes, and so cannot spell every undeclared one.
//!
//! An object that takes any key is left as it is. Its key can end after any character, so the
//! format's reader refuses the others without leaving a dead end.

use super::Solver;
use crate::error::Result;
use crate::syntax::options::BareKeys;
use crate::syntax::schema::term::{Node, Term, Types};

impl Solver {
    /// The keys of `region` that an object at any depth can have.
    pub(super) fn spelled_keys(&mut self, region: Term) -> Result<Term> {
        let Some(BareKeys::Everywhere(keys)) = self.bare_keys.clone() else { return Ok(region) };
        if self.certain_types(region).meets(Types::STRING) {
            return Ok(region);
        }
        let constants = self.string_shapes(region)?.constants;
        let mut spelled = self.terms.add(Node::Matches(keys));
        if !constants.is_empty() {
            let named = self.terms.strings(constants);
            spelled = self.terms.all([spelled.not(), named.not()]).not();
        }
        Ok(self.terms.all([region, spelled.meant()]))
    }

    /// The objects of `root` whose own keys can be written.
    pub fn with_spelled_keys(&mut self, root: Term) -> Result<Term> {
        let Some(BareKeys::AtTheTop(keys)) = self.bare_keys.clone() else { return Ok(root) };
        if self.mentions([root], Types::OBJECT)?.key_sets.is_empty() {
            return Ok(root);
        }
        let shapes = self.object_shapes(root)?;
        let named = shapes.iter().flat_map(|shape| &shape.keys).map(|key| key.name);
        let spelled = self.terms.add(Node::Matches(keys));
        let no_others = self.terms.members(named, spelled.not(), Term::NEVER);
        Ok(self.terms.all([root, no_others.meant()]))
    }
}
