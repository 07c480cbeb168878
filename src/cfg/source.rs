//! Rules as a grammar.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use super::bound::Bound;
use super::lower::lower;
use super::machine::CfgMachine;
use super::masks::Masks;
use super::network::Network;
use super::rules::{Expr, Rules};
use super::simplify::simplify;
use super::snapshot::Snapshot;
use crate::bans::JsonStrings;
use crate::compiled::{Compiled, CompiledGrammar, Source};
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::limits::Limits;
use crate::matcher::Matcher;
use crate::recognizer::Checkpoints;
use crate::vocab::Vocabulary;
use crate::work;

pub(crate) struct CfgSource {
    network: Arc<Network>,
    pub(super) limits: Limits,
    written: Snapshot,
}

impl CfgSource {
    /// The texts of `root`. The error for there being none has no place.
    pub fn new(mut rules: Rules, root: Expr, limits: &Limits) -> Result<Self> {
        let written = Snapshot::of(&rules, root);
        let root = simplify(&mut rules, root)?;
        if root == Expr::NOTHING {
            let cause = "every way through it needs a part that matches nothing or never ends";
            return Err(Error::new(ErrorKind::Unsatisfiable, cause));
        }
        Ok(CfgSource {
            network: Arc::new(lower(rules, root, limits)?),
            limits: limits.clone(),
            written,
        })
    }

    /// Its texts, as an expression of other rules. `literal` writes each of its literals there.
    pub fn copy_into(&self, rules: &mut Rules, literal: impl Fn(&mut Rules, &str) -> Expr) -> Expr {
        self.written.copy_into(rules, literal)
    }
}

/// The memo and each embedded schema keep to `cache_bytes` by themselves. This bounds their sum.
struct CompiledRules {
    masks: RwLock<Arc<Masks>>,
    /// Past this memory, later requests start afresh.
    most_bytes: usize,
    requests: AtomicUsize,
}

impl CompiledRules {
    fn new(masks: Masks) -> Self {
        let first = masks.memory_bytes();
        let most_bytes =
            first.saturating_add(masks.bound.limits.cache_bytes.max(first).saturating_mul(2));
        CompiledRules { masks: RwLock::new(Arc::new(masks)), most_bytes, requests: 0.into() }
    }
}

impl Compiled for CompiledRules {
    fn matcher(&self) -> Matcher {
        /// Weighing visits every embedded source, so a request pays for this many.
        const SOURCES: usize = 8;
        let mut masks = self.masks.read().clone();
        let period = 1 + masks.bound.network.embeds.len() / SOURCES;
        if self.requests.fetch_add(1, Ordering::Relaxed) % period == period - 1
            && masks.memory_bytes() > self.most_bytes
        {
            masks = Arc::new(Masks::new(masks.bound.afresh()));
            *self.masks.write() = masks.clone();
        }
        let vocabulary = masks.bound.vocabulary.clone();
        Matcher::new(Checkpoints::new(CfgMachine::new(masks)), vocabulary, JsonStrings::Anywhere)
    }

    fn precompute(&self) -> Result<()> {
        let masks = self.masks.read().clone();
        work::compile(&masks.bound.limits, || Ok(masks.precompute()))
    }

    fn memory_bytes(&self) -> usize {
        let masks = self.masks.read().clone();
        masks.memory_bytes()
    }

    fn can_grow(&self) -> bool {
        Arc::strong_count(&self.masks.read()) > 1
    }
}

impl Source for CfgSource {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let bound = Bound::new(self.network.clone(), vocabulary, &self.limits)?;
        Ok(CompiledGrammar::new(CompiledRules::new(Masks::new(bound)), vocabulary))
    }

    fn compile_as_text(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        if self.network.token_sets.is_empty() {
            return self.compile(vocabulary);
        }
        let mut rules = Rules::new();
        rules.spells_tokens = true;
        let root = self.copy_into(&mut rules, Rules::literal);
        CfgSource::new(rules, root, &self.limits)?.compile(vocabulary)
    }

    fn warnings(&self) -> Vec<Warning> {
        self.network.embeds.iter().flat_map(|source| source.warnings()).collect()
    }
}
