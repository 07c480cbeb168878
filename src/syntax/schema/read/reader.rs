//! The walk over subschemas: each is read once, and cycles become forward terms.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::draft::{Draft, Keyword};
use super::json::{Kind, Value, ValueId};
use super::lenient::{foreign_keyword, is_foreign};
use super::library::Documents;
use super::resources::{RECURSIVE_ANCHOR, Resources, Site, has_recursive_anchor, split_fragment};
use super::scope::{Scope, Scopes};
use super::unknown_keys::likely_place;
use super::wrappers::are_properties;
use super::{Reading, Subschema, spend_on_text};
use crate::error::{Error, Place, Result, Warning};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::options::GrammarOptions;
use crate::syntax::schema::term::{Term, Terms, Types};

/// A walk through references may go this many times as deep as the text may nest. Real schemas
/// reach thousands of levels, since a walk visits mutually recursive definitions one within another.
const REFERENCE_DEPTH_FACTOR: usize = 40;
/// Warnings stop when they add up to this much text.
const WARNING_BYTES: usize = 64 << 10;

/// A schema, with the context in which it was reached.
#[derive(Clone, Copy)]
pub(super) struct Schema<'a> {
    pub value: Value<'a>,
    pub draft: Draft,
    is_lenient: bool,
    site: Site<'a>,
    scope: Scope,
    /// Its index in `visits` and `subschemas`.
    pub index: usize,
}

impl<'a> Schema<'a> {
    /// Whether the draft ignores every keyword here but `$ref`.
    pub fn is_only_a_reference(self) -> bool {
        self.draft.ignores_siblings_of_ref() && self.get("$ref").is_some()
    }

    /// The value of a key, unless it is a null that a lenient reader ignores.
    #[inline]
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        self.value.get(key).filter(|value| !self.is_lenient || value.kind() != Kind::Null)
    }

    /// The value of a keyword, if the draft has it.
    pub fn keyword(self, key: &str) -> Option<Value<'a>> {
        let value = self.get(key)?;
        Keyword::named(key).is_none_or(|keyword| self.draft.has(keyword)).then_some(value)
    }
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    /// Being read, with the forward term that stands for it if it was reached again.
    Open(Option<Term>),
    Read(Term),
}

pub(super) struct SchemaReader<'a> {
    pub terms: Terms,
    pub options: &'a GrammarOptions,
    pub is_lenient: bool,
    /// Whether the text is in another dialect; see [`lenient`](super::lenient).
    pub is_foreign: bool,
    pub patterns: HashMap<&'a str, Term>,
    /// By name, and by whether the draft is before 7. An unknown format has no term.
    pub formats: HashMap<(&'a str, bool), Option<Term>>,
    documents: &'a dyn Documents,
    resources: Resources<'a>,
    scopes: Scopes<'a>,
    indexes: FxHashMap<(ValueId, Scope), usize>,
    visits: Vec<(Value<'a>, State)>,
    /// Pairs of a schema and a subschema that applies to the same value.
    in_place: Vec<(usize, usize)>,
    is_recursive: bool,
    depth: usize,
    subschemas: Option<Vec<Subschema>>,
    warnings: Vec<Warning>,
    warning_bytes: usize,
    warned: FxHashSet<ValueId>,
}

impl<'a> SchemaReader<'a> {
    pub fn new(documents: &'a dyn Documents, options: &'a GrammarOptions, places: bool) -> Self {
        let expected = (documents.schema().len() / 2).min(1 << 12);
        let is_lenient = options.lenient == Some(true);
        SchemaReader {
            terms: Terms::new(),
            options,
            is_lenient,
            is_foreign: is_lenient && is_foreign(documents.schema().root()),
            patterns: HashMap::new(),
            formats: HashMap::new(),
            documents,
            resources: Resources::new(documents),
            scopes: Scopes::default(),
            indexes: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
            visits: Vec::with_capacity(expected),
            in_place: Vec::new(),
            is_recursive: false,
            depth: 0,
            subschemas: places.then(Vec::new),
            warnings: Vec::new(),
            warning_bytes: 0,
            warned: FxHashSet::default(),
        }
    }

    pub fn read_root(mut self) -> Result<Reading> {
        let site = self.resources.open_schema();
        let schema = self.schema_at(site, Scope::default())?;
        let root = self.root_term(schema)?;
        if root == Term::ANY {
            self.explain_idle_root(schema);
        }
        if self.is_recursive {
            self.refuse_in_place_cycles()?;
        }
        for stated in std::mem::take(&mut self.resources.unknown_drafts) {
            self.warn(stated, || "this names no supported draft, and is ignored".into());
        }
        if let Some(value) = self.documents.schema().repeated_key() {
            self.warn(value, || "this key is repeated, and only its last value counts".into());
        }
        Ok(Reading {
            terms: self.terms,
            root,
            warnings: self.warnings,
            subschemas: self.subschemas.unwrap_or_default(),
            root_subschema: schema.index,
        })
    }

    fn root_term(&mut self, root: Schema<'a>) -> Result<Term> {
        if self.is_lenient && are_properties(root.value) {
            self.warn(root.value, || "these keys are read as the `properties` of an object".into());
            return self.define(root, |reader| {
                let parts =
                    [reader.terms.types(Types::OBJECT), reader.properties(root, root.value)?];
                Ok(reader.terms.all(parts))
            });
        }
        // A wrapper fails here if it has a `type` of its own, such as `json_schema`.
        self.term(root).map_err(|error| match likely_place(root.value) {
            Some(advice) => error.clone().with_cause(format!("{}; {advice}", error.cause())),
            None => error,
        })
    }

    /// Warns of the unknown keys of a root that allows any value, or of what it refers to.
    fn explain_idle_root(&mut self, root: Schema) {
        let Some(subschemas) = &self.subschemas else { return };
        for index in [&[root.index], &subschemas[root.index].in_place[..]].concat() {
            self.warn_if_idle(self.visits[index].0);
        }
    }

    fn schema_at(&mut self, site: Site<'a>, mut scope: Scope) -> Result<Schema<'a>> {
        if self.resources.has_dynamic_anchors() {
            scope = self.scopes.enter(scope, site.resource, &mut self.resources)?;
        }
        let value = site.value;
        let index = match self.indexes.entry((value.id(), scope)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                work::spend(8 + value.children().len())?;
                if let Some(subschemas) = &mut self.subschemas {
                    let pointer = value.pointer();
                    spend_on_text(&pointer)?;
                    subschemas.push(Subschema {
                        pointer,
                        term: Term::ANY,
                        keywords: Vec::new(),
                        properties: Vec::new(),
                        in_place: Vec::new(),
                        items: Vec::new(),
                    });
                }
                self.visits.push((value, State::Unread));
                *slot.insert(self.visits.len() - 1)
            }
        };
        let (draft, is_lenient) = (self.resources.draft(site.resource), self.is_lenient);
        Ok(Schema { value, draft, is_lenient, site, scope, index })
    }

    /// The subschema `value` of one of `parent`'s keywords.
    pub fn child(&mut self, parent: Schema<'a>, value: Value<'a>) -> Result<Schema<'a>> {
        let site = self.resources.enter(value, parent.site.resource);
        self.schema_at(site, parent.scope)
    }

    /// The schema that a `$ref`, `$dynamicRef` or `$recursiveRef` of `from` leads to.
    pub fn target(
        &mut self,
        from: Schema<'a>,
        keyword: Keyword,
        reference: Value<'a>,
    ) -> Result<Schema<'a>> {
        let (site, is_repair) =
            self.resources.resolve(reference, from.site.resource, self.is_lenient)?;
        if is_repair {
            let found = || site.value.pointer();
            self.warn(reference, || format!("this leads nowhere, so it is read as #{}", found()));
        }
        let anchor = match keyword {
            Keyword::RecursiveRef => has_recursive_anchor(site.value).then_some(RECURSIVE_ANCHOR),
            Keyword::DynamicRef => {
                let fragment = reference.as_str().map(|text| split_fragment(text).1);
                let name = site.value.get("$dynamicAnchor").and_then(Value::as_str);
                name.filter(|name| !name.is_empty() && fragment == Some(name))
            }
            _ => None,
        };
        let outermost = anchor.and_then(|anchor| self.scopes.find(from.scope, anchor));
        self.schema_at(outermost.unwrap_or(site), from.scope)
    }

    /// The term of a subschema for the keys, members or items of `parent`'s value.
    pub fn nested(&mut self, parent: Schema<'a>, value: Value<'a>) -> Result<Term> {
        let child = self.child(parent, value)?;
        self.term(child)
    }

    /// The term of a subschema for the same value as `parent`.
    pub fn applied(&mut self, parent: Schema<'a>, value: Value<'a>) -> Result<Term> {
        let child = self.child(parent, value)?;
        self.in_place.push((parent.index, child.index));
        self.term(child)
    }

    /// The term of a subschema that holds wherever `parent` does.
    pub fn merged(&mut self, parent: Schema<'a>, child: Schema<'a>) -> Result<Term> {
        self.in_place.push((parent.index, child.index));
        self.record(parent, |subschema| subschema.in_place.push(child.index));
        self.term(child)
    }

    pub fn term(&mut self, schema: Schema<'a>) -> Result<Term> {
        self.define(schema, |reader| match schema.value.kind() {
            Kind::True => Ok(Term::ANY),
            Kind::False => Ok(Term::NEVER),
            Kind::Object => reader.deeper(schema, |reader| reader.keywords(schema)),
            _ => (reader.repaired_schema(schema.value))
                .ok_or_else(|| schema.value.expected("a schema (an object or a boolean)")),
        })
    }

    /// The term of `schema`, for which `read` runs only the first time.
    #[inline]
    fn define(
        &mut self,
        schema: Schema<'a>,
        read: impl FnOnce(&mut Self) -> Result<Term>,
    ) -> Result<Term> {
        match self.visits[schema.index].1 {
            State::Read(term) | State::Open(Some(term)) => return Ok(term),
            State::Open(None) => {
                let forward = self.terms.forward();
                self.visits[schema.index].1 = State::Open(Some(forward));
                self.is_recursive = true;
                return Ok(forward);
            }
            State::Unread => self.visits[schema.index].1 = State::Open(None),
        }
        let term = read(self)?;
        let state = std::mem::replace(&mut self.visits[schema.index].1, State::Read(term));
        if let State::Open(Some(forward)) = state {
            self.terms.define(forward, term);
        }
        self.record(schema, |subschema| subschema.term = term);
        Ok(term)
    }

    /// Runs `level` one level deeper in the walk.
    pub fn deeper<T>(
        &mut self,
        schema: Schema<'a>,
        level: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let nesting = self.options.limits.nesting;
        if self.depth > nesting.saturating_mul(REFERENCE_DEPTH_FACTOR) {
            let subject = "a chain of references is too long";
            return Err(Error::past_limit("nesting", nesting, subject).at(schema.value.place()));
        }
        self.depth += 1;
        let result = deeper(|| level(self));
        self.depth -= 1;
        result
    }

    fn keywords(&mut self, schema: Schema<'a>) -> Result<Term> {
        let only_reference = schema.is_only_a_reference();
        let mut parts = SmallVec::<[Term; 8]>::new();
        for value in schema.value.children() {
            let Some(keyword) = Keyword::named(value.key()).or_else(|| self.unknown(schema, value))
            else {
                continue;
            };
            if self.is_lenient && self.is_blank(keyword, value) {
                continue;
            }
            let (key, draft) = (value.key(), schema.draft.name());
            if only_reference && keyword != Keyword::Ref {
                self.warn(value, || format!("{draft} ignores `{key}` beside `$ref`"));
            } else if !schema.draft.has(keyword) {
                self.warn(value, || format!("{draft} has no `{key}`, so it is ignored"));
            } else {
                let term = self.keyword(schema, keyword, value)?;
                if term != Term::ANY {
                    parts.push(term);
                    self.record(schema, |subschema| subschema.keywords.push((label(value), term)));
                }
            }
        }
        let term = self.terms.all(parts);
        Ok(if self.is_foreign { self.or_null(schema, term) } else { term })
    }

    /// The keyword that an unknown key of `schema` stands for. Only a text in another dialect has
    /// such keys.
    #[inline]
    fn unknown(&mut self, schema: Schema, member: Value) -> Option<Keyword> {
        if self.is_foreign
            && member.kind() != Kind::Null
            && let Some(name) = foreign_keyword(member.key())
        {
            self.warn(member, || format!("`{}` is read as `{name}`", member.key()));
            return Keyword::named(name);
        }
        if self.subschemas.is_some() {
            self.warn_if_misspelled(schema.value, member);
        }
        None
    }

    /// Adds to a schema's record for error messages, if the caller asked for places.
    #[inline]
    pub fn record(&mut self, schema: Schema, add: impl FnOnce(&mut Subschema)) {
        if let Some(subschemas) = &mut self.subschemas {
            add(&mut subschemas[schema.index]);
        }
    }

    /// Keeps the first warning for a value, if the caller asked for places.
    #[cold]
    pub fn warn(&mut self, at: Value, cause: impl FnOnce() -> String) {
        let is_wanted = self.subschemas.is_some() && self.warning_bytes < WARNING_BYTES;
        if is_wanted && self.warned.insert(at.id()) {
            let (pointer, cause) = (at.pointer(), cause());
            self.warning_bytes += pointer.len() + cause.len();
            self.warnings.push(Warning::new(Place::Pointer(pointer), cause));
        }
    }

    /// This check is separate because the walk cannot find every cycle of subschemas that apply to
    /// one value: it may first meet part of such a cycle through a property.
    fn refuse_in_place_cycles(&mut self) -> Result<()> {
        #[derive(Clone, Copy, PartialEq)]
        enum VisitState {
            New,
            OnPath,
            Done,
        }
        self.in_place.sort_unstable();
        let edges = &self.in_place;
        let first_edge = |from| edges.partition_point(|edge| edge.0 < from);
        let mut marks = vec![VisitState::New; self.visits.len()];
        let mut path = Vec::new();
        for (at, &(start, _)) in edges.iter().enumerate() {
            if marks[start] == VisitState::New {
                marks[start] = VisitState::OnPath;
                path.push((start, at));
            }
            while let Some((from, next)) = path.pop() {
                let Some(&(_, to)) = edges.get(next).filter(|edge| edge.0 == from) else {
                    marks[from] = VisitState::Done;
                    continue;
                };
                path.push((from, next + 1));
                match marks[to] {
                    VisitState::OnPath => return Err(endless_cycle(self.visits[from].0)),
                    VisitState::Done => {}
                    VisitState::New => {
                        marks[to] = VisitState::OnPath;
                        path.push((to, first_edge(to)));
                    }
                }
            }
        }
        Ok(())
    }
}

pub(super) fn endless_cycle(schema: Value) -> Error {
    schema.invalid("references lead back here without passing through a property or an item")
}

fn label(keyword: Value) -> String {
    match keyword.brief() {
        Some(value) => format!("{} {value}", keyword.key()),
        None => keyword.key().to_owned(),
    }
}
