//! A JSON Schema as a grammar.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::masks::{JsonMachine, Shared};
use super::plan::Plan;
use super::spelling::Style;
use crate::bans::JsonStrings;
use crate::compiled::{Compiled, CompiledGrammar, Source};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::limits::Limits;
use crate::matcher::Matcher;
use crate::options::GrammarOptions;
use crate::recognizer::Checkpoints;
use crate::schema::{self, Misses, Solver, Term, Types};
use crate::vocab::Vocabulary;
use crate::work;

#[derive(Clone)]
pub(crate) struct JsonSource(Arc<Inner>);

struct Inner {
    text: Box<str>,
    options: GrammarOptions,
    style: Style,
    plan: RwLock<Arc<Plan>>,
    /// Held by the one thread that replaces an overgrown plan.
    renewing: Mutex<()>,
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
    Plan::new(solver, root, options.plain_ascii == Some(true)).map(Arc::new)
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
        let (text, options, renewing) = (text.into(), options.clone(), Mutex::new(()));
        Ok(JsonSource(Arc::new(Inner { text, options, style, plan, renewing })))
    }

    pub(super) fn options(&self) -> &GrammarOptions {
        &self.0.options
    }

    pub(super) fn style(&self) -> &Style {
        &self.0.style
    }

    pub fn misses(&self) -> Result<Misses> {
        Misses::new(&self.0.text, &self.0.options)
    }

    pub fn memory_bytes(&self) -> usize {
        let Inner { text, options, plan, .. } = &*self.0;
        size_of::<Inner>() + text.len() + options.heap_bytes() + plan.read().memory_bytes()
    }

    /// The plan for new requests. One that earlier outputs have grown past the cache's limit is
    /// left to the matchers that still use it.
    pub(super) fn current_plan(&self) -> Arc<Plan> {
        self.renew_if(Plan::is_overgrown)
    }

    /// Replaces the plan if outputs have added anything to it.
    pub fn shed(&self) {
        self.renew_if(|plan| plan.added_bytes() > 0);
    }

    fn renew_if(&self, is_due: impl FnOnce(&Plan) -> bool) -> Arc<Plan> {
        let current = self.0.plan.read().clone();
        // The first compile has shown that this one ends within the limits.
        if is_due(&current)
            && let Some(_renewing) = self.0.renewing.try_lock()
            && let Ok(fresh) = work::shared(|| plan(&self.0.text, &self.0.options))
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

struct CompiledSchema {
    source: JsonSource,
    vocabulary: Vocabulary,
    unused: RwLock<JsonMachine>,
}

impl Compiled for CompiledSchema {
    fn matcher(&self) -> Matcher {
        let mut machine = self.unused.read().clone();
        if machine.has_overgrown_plan() {
            machine = self.source.machine(&self.vocabulary);
            *self.unused.write() = machine.clone();
        }
        Matcher::new(Checkpoints::new(machine), self.vocabulary.clone(), JsonStrings::AtEachQuote)
    }

    fn precompute(&self) -> Result<()> {
        let mut machine = self.unused.read().clone();
        work::compile(self.source.limits(), || Ok(machine.precompute()))
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.source.memory_bytes() + self.unused.read().stored_bytes()
    }

    fn can_grow(&self) -> bool {
        self.unused.read().has_clones()
    }
}

impl Source for JsonSource {
    fn limits(&self) -> &Limits {
        &self.0.options.limits
    }

    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let (source, unused) = (self.clone(), RwLock::new(self.machine(vocabulary)));
        Ok(CompiledGrammar::new(
            CompiledSchema { source, vocabulary: vocabulary.clone(), unused },
            vocabulary,
        ))
    }

    fn warnings(&self) -> Vec<Warning> {
        schema::warnings(&self.0.text, &self.0.options)
    }
}
