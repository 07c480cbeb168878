//! A JSON Schema that has been read and checked.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::shapes::Shapes;
use super::{Solver, Term, Types};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::support::ByteSet;
use crate::syntax::layout::Layout;
use crate::syntax::options::GrammarOptions;
use crate::syntax::schema;
use crate::syntax::styles::Markup;

#[derive(Clone)]
pub(crate) struct JsonSource(Arc<Inner>);

struct Inner {
    text: Box<str>,
    options: GrammarOptions,
    layout: Layout,
    /// Absent if the values are written as JSON.
    markup: Option<&'static Markup>,
    shapes: RwLock<Arc<Shapes>>,
    /// Held by the one thread that replaces overgrown shapes.
    renewing: Mutex<()>,
}

fn shapes(text: &str, options: &GrammarOptions) -> Result<Arc<Shapes>> {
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
    Shapes::new(solver, root, options.plain_ascii == Some(true)).map(Arc::new)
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
        let (layout, shapes) = (Layout::new(options)?, RwLock::new(shapes(text, options)?));
        let (text, options, renewing) = (text.into(), options.clone(), Mutex::new(()));
        Ok(JsonSource(Arc::new(Inner { text, options, layout, markup, shapes, renewing })))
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
        let shapes = self.current_shapes();
        let is_empty = |&id| shapes.object(id).is_ok_and(|it| it.required == 0 && it.min == 0);
        self.markup().is_some_and(|markup| !markup.is_braced)
            && shapes.value(shapes.root).objects.iter().any(is_empty)
    }

    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    #[cfg(feature = "fuzz")]
    pub fn misses(&self) -> Result<schema::Misses> {
        schema::Misses::new(&self.0.text, &self.0.options)
    }

    pub fn memory_bytes(&self) -> usize {
        let Inner { text, options, shapes, .. } = &*self.0;
        size_of::<Inner>() + text.len() + options.heap_bytes() + shapes.read().memory_bytes()
    }

    /// The shapes for new requests. Those that earlier outputs have grown past the cache's limit are
    /// left to the matchers that still use them.
    pub fn current_shapes(&self) -> Arc<Shapes> {
        self.renew_if(Shapes::is_overgrown)
    }

    /// Replaces the shapes if outputs have added anything to them.
    pub fn shed(&self) {
        self.renew_if(|shapes| shapes.added_bytes() > 0);
    }

    fn renew_if(&self, is_due: impl FnOnce(&Shapes) -> bool) -> Arc<Shapes> {
        let current = self.0.shapes.read().clone();
        if is_due(&current)
            && let Some(_renewing) = self.0.renewing.try_lock()
        {
            let fresh = Arc::new(current.afresh());
            *self.0.shapes.write() = fresh.clone();
            return fresh;
        }
        current
    }

    pub fn warnings(&self) -> Vec<Warning> {
        schema::warnings(&self.0.text, &self.0.options)
    }
}
