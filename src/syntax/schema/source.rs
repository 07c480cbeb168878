//! A JSON Schema that has been read and checked.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::shapes::Plan;
use super::{Solver, Term, Types};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::support::ByteSet;
use crate::support::work;
use crate::syntax::layout::Style;
use crate::syntax::options::GrammarOptions;
use crate::syntax::schema;
use crate::syntax::styles::Markup;

#[derive(Clone)]
pub(crate) struct JsonSource(Arc<Inner>);

struct Inner {
    text: Box<str>,
    options: GrammarOptions,
    style: Style,
    /// Absent if the values are written as JSON.
    markup: Option<&'static Markup>,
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
        Self::with_markup(text, None, options)
    }

    pub fn with_markup(
        text: &str,
        markup: Option<&'static Markup>,
        options: &GrammarOptions,
    ) -> Result<Self> {
        let (style, plan) = (Style::new(options)?, RwLock::new(plan(text, options)?));
        let (text, options, renewing) = (text.into(), options.clone(), Mutex::new(()));
        Ok(JsonSource(Arc::new(Inner { text, options, style, markup, plan, renewing })))
    }

    pub fn options(&self) -> &GrammarOptions {
        &self.0.options
    }

    pub fn markup(&self) -> Option<&'static Markup> {
        self.0.markup
    }

    /// A superset of the bytes that its texts begin with.
    pub fn first_bytes(&self) -> ByteSet {
        self.markup().map_or(ByteSet::of(b"\"[{-0123456789tfn"), Markup::first_bytes)
    }

    /// Whether it is written as elements, and allows the object that has none.
    pub fn matches_empty(&self) -> bool {
        let plan = self.current_plan();
        let is_empty = |&id| plan.object(id).is_ok_and(|it| it.required == 0 && it.min == 0);
        self.markup().is_some_and(|markup| !markup.is_braced)
            && plan.value(plan.root).objects.iter().any(is_empty)
    }

    pub fn style(&self) -> &Style {
        &self.0.style
    }

    #[cfg(feature = "fuzz")]
    pub fn misses(&self) -> Result<schema::Misses> {
        schema::Misses::new(&self.0.text, &self.0.options)
    }

    pub fn memory_bytes(&self) -> usize {
        let Inner { text, options, plan, .. } = &*self.0;
        size_of::<Inner>() + text.len() + options.heap_bytes() + plan.read().memory_bytes()
    }

    /// The plan for new requests. One that earlier outputs have grown past the cache's limit is
    /// left to the matchers that still use it.
    pub fn current_plan(&self) -> Arc<Plan> {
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

    pub fn warnings(&self) -> Vec<Warning> {
        schema::warnings(&self.0.text, &self.0.options)
    }
}
