//! A JSON Schema as a grammar.

use std::sync::Arc;

use parking_lot::RwLock;

use super::masks::{JsonMachine, Shared};
use super::plan::Plan;
use super::spelling::Style;
use crate::compiled::{CompiledGrammar, Source};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::matcher::Matcher;
use crate::options::GrammarOptions;
use crate::schema::{self, Solver, Term, Types};
use crate::vocab::Vocabulary;

#[derive(Clone)]
pub(crate) struct JsonSource(Arc<Inner>);

struct Inner {
    text: Box<str>,
    options: GrammarOptions,
    style: Style,
    plan: RwLock<Arc<Plan>>,
}

fn plan(text: &str, options: &GrammarOptions) -> Result<Arc<Plan>> {
    let reading = schema::read(text, options)?;
    let mut solver = Solver::new(reading.terms, options);
    if solver.is_empty(reading.root)? {
        return Err(schema::unsatisfiable(text, options));
    }
    let root =
        if options.objects_only { objects(&mut solver, reading.root)? } else { reading.root };
    let root = solver.with_spelled_keys(root)?;
    if solver.is_empty(root)? {
        let cause = "every object of this schema needs a key that the style cannot spell";
        return Err(Error::new(ErrorKind::Unsatisfiable, cause).at(Place::Pointer(String::new())));
    }
    Plan::new(solver, root).map(Arc::new)
}

fn objects(solver: &mut Solver, root: Term) -> Result<Term> {
    if solver.possible_types(root) == Types::OBJECT {
        return Ok(root);
    }
    let object = solver.terms.types(Types::OBJECT);
    let objects = solver.terms.all([root, object]);
    if solver.is_empty(objects)? {
        let cause = "arguments are an object, and this schema allows none";
        return Err(Error::new(ErrorKind::Unsatisfiable, cause).at(Place::Pointer(String::new())));
    }
    Ok(objects)
}

impl JsonSource {
    pub fn new(text: &str, options: &GrammarOptions) -> Result<Self> {
        let (style, plan) = (Style::new(options)?, RwLock::new(plan(text, options)?));
        Ok(JsonSource(Arc::new(Inner { text: text.into(), options: options.clone(), style, plan })))
    }

    pub(super) fn options(&self) -> &GrammarOptions {
        &self.0.options
    }

    pub(super) fn style(&self) -> &Style {
        &self.0.style
    }

    fn is_overgrown(&self, plan: &Plan) -> bool {
        plan.history_bytes() > self.0.options.limits.cache_bytes
    }

    /// The plan for new requests. One that earlier outputs have grown past the cache's limit is
    /// left to the matchers that still use it.
    pub(super) fn current_plan(&self) -> Arc<Plan> {
        let current = self.0.plan.read().clone();
        if self.is_overgrown(&current)
            && let Ok(fresh) = plan(&self.0.text, &self.0.options)
        {
            *self.0.plan.write() = fresh.clone();
            return fresh;
        }
        current
    }

    /// A recogniser with an empty cache, which its clones share.
    pub fn machine(&self, vocabulary: &Vocabulary) -> JsonMachine {
        let Inner { style, options, .. } = &*self.0;
        JsonMachine::new(Shared::new(self.current_plan(), style, &options.limits, vocabulary))
    }
}

impl Source for JsonSource {
    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let (source, vocabulary) = (self.clone(), vocabulary.clone());
        let fresh = RwLock::new(self.machine(&vocabulary));
        Ok(CompiledGrammar::new(move || {
            let mut machine = fresh.read().clone();
            if source.is_overgrown(machine.plan()) {
                machine = source.machine(&vocabulary);
                *fresh.write() = machine.clone();
            }
            Matcher::new(machine, vocabulary.clone())
        }))
    }

    fn warnings(&self) -> Vec<Warning> {
        schema::warnings(&self.0.text, &self.0.options)
    }
}
