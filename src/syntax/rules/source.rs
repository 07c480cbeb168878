//! Rules as a grammar.

use std::sync::Arc;

use super::arena::{Expr, Node, Rules};
use super::lower::lower;
use super::network::Network;
use super::simplify::simplify;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::limits::Limits;
use crate::support::memory;
use crate::syntax::schema::JsonSource;

pub(crate) struct CfgSource {
    pub network: Arc<Network>,
    pub limits: Limits,
    /// What its reader warns of.
    pub own_warnings: Vec<Warning>,
    /// The rules as they were written, and their root.
    written: (Rules, Expr),
}

impl Rules {
    /// The network for the texts of `root`.
    pub fn into_network(mut self, root: Expr, limits: &Limits) -> Result<Network> {
        let root = simplify(&mut self, root)?;
        if root == Expr::NOTHING {
            let cause = "every way through it needs a part that matches nothing or never ends";
            return Err(Error::new(ErrorKind::Unsatisfiable, cause));
        }
        lower(self, root, limits)
    }
}

impl CfgSource {
    /// The texts of `root`. The error for there being none has no place.
    pub fn new(mut rules: Rules, root: Expr, limits: &Limits) -> Result<Self> {
        let written = (rules.frozen(), root);
        rules.keeps_labels = false;
        let network = Arc::new(rules.into_network(root, limits)?);
        Ok(CfgSource { network, limits: limits.clone(), own_warnings: Vec::new(), written })
    }

    /// Whether a parser has anything to report of its texts.
    pub fn has_labels(&self) -> bool {
        !self.written.0.captures.is_empty() || !self.written.0.embeds.is_empty()
    }

    /// An estimate of its memory, without the embedded sources.
    pub fn memory_bytes(&self) -> usize {
        self.network.memory_bytes() + memory::of_vec(&self.written.0.nodes)
    }

    /// Its texts, as an expression of other rules. `literal` writes each of its literals there.
    pub fn copy_into(&self, rules: &mut Rules, literal: impl Fn(&mut Rules, &str) -> Expr) -> Expr {
        self.written.0.copy_into(self.written.1, rules, literal)
    }

    /// Whether it has recursion that no repeat can replace.
    pub fn is_recursive(&self) -> Result<bool> {
        let (rules, root) = self.written.0.alone(self.written.1)?;
        Ok(rules.reachable(root).into_iter().any(|expr| matches!(rules.node(expr), Node::Rule(_))))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let of_schemas = self.network.embeds.iter().flat_map(JsonSource::warnings);
        self.own_warnings.iter().cloned().chain(of_schemas).collect()
    }
}
