//! Identifiers, anchors and references. URIs are resolved only when a reference needs them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use referencing::{Uri, uri};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Holds, holds};
use super::json::{Document, Kind, Value, ValueId};
use super::lenient::nearby_definition;
use super::library::Documents;
use super::spend_on_text;
use crate::error::{ErrorKind, Result};
use crate::support::stack::deeper;
use crate::support::work;

/// The name under which `$recursiveAnchor` acts as a dynamic anchor.
pub(super) const RECURSIVE_ANCHOR: &str = "";

/// People write these in identifiers, though a URI may not hold them.
const NOT_IN_URIS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

pub(super) type ResourceId = usize;

/// A schema, and the innermost resource that holds it or that it starts.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub value: Value<'a>,
    pub resource: ResourceId,
}

/// A document's root, or a schema with an identifier or a `$schema` of its own.
struct Resource<'a> {
    root: Value<'a>,
    draft: Draft,
    /// The resource that references are resolved against, by the rules of the draft.
    base: ResourceId,
    /// The same, if `id` and `$id` both count whatever the draft.
    lenient_base: ResourceId,
    document_root: ResourceId,
    /// The resource that `id` is relative to. A document's root has none.
    parent: Option<ResourceId>,
    id: &'a str,
    uri: Option<Rc<Uri<String>>>,
    dynamic_anchors: Vec<(&'a str, Site<'a>)>,
}

pub(super) struct Resources<'a> {
    documents: &'a dyn Documents,
    all: Vec<Resource<'a>>,
    by_root: FxHashMap<ValueId, ResourceId>,
    /// The URI that each document's root was found at.
    locations: FxHashMap<ResourceId, &'a str>,
    /// By the root of each indexed document, its resources that are not in `by_uri` yet.
    indexed: FxHashMap<ResourceId, Vec<ResourceId>>,
    anchors: HashMap<(ResourceId, &'a str), Site<'a>>,
    by_uri: HashMap<String, ResourceId>,
    supplied_by_uri: Option<HashMap<String, usize>>,
    /// The roots of the documents that have a dynamic anchor.
    dynamic_documents: FxHashSet<ResourceId>,
    /// Each `$schema` that names no known draft.
    pub unknown_drafts: Vec<Value<'a>>,
}

impl<'a> Resources<'a> {
    pub fn new(documents: &'a dyn Documents) -> Self {
        Resources {
            documents,
            all: Vec::new(),
            by_root: FxHashMap::default(),
            locations: FxHashMap::default(),
            indexed: FxHashMap::default(),
            anchors: HashMap::new(),
            by_uri: HashMap::new(),
            supplied_by_uri: None,
            dynamic_documents: FxHashSet::default(),
            unknown_drafts: Vec::new(),
        }
    }

    pub fn draft(&self, resource: ResourceId) -> Draft {
        self.all[resource].draft
    }

    pub fn base(&self, resource: ResourceId) -> ResourceId {
        self.all[resource].base
    }

    /// The root of the schema itself. It is opened first.
    pub fn open_schema(&mut self) -> Site<'a> {
        self.open(self.documents.schema(), Draft::Unstated)
    }

    fn open(&mut self, document: &'a Document<'a>, default: Draft) -> Site<'a> {
        let (root, resource) = (document.root(), self.all.len());
        let draft = self.stated_draft(root).unwrap_or(default);
        self.all.push(Resource {
            root,
            draft,
            base: resource,
            lenient_base: resource,
            document_root: resource,
            parent: None,
            id: identifier(root, draft).map_or("", |(id, _)| split_fragment(id).0),
            uri: None,
            dynamic_anchors: Vec::new(),
        });
        if document.mentions("$dynamicAnchor") || document.mentions("$recursiveAnchor") {
            self.dynamic_documents.insert(resource);
        }
        Site { value: root, resource }
    }

    fn open_other(&mut self, index: usize) -> Result<ResourceId> {
        let (document, location) = self.documents.other(index)?;
        if let Some(&resource) = self.by_root.get(&document.root().id()) {
            return Ok(resource);
        }
        let Site { value, resource } = self.open(document, self.draft(0));
        self.by_root.insert(value.id(), resource);
        self.locations.insert(resource, location);
        Ok(resource)
    }

    fn stated_draft(&mut self, schema: Value<'a>) -> Option<Draft> {
        let stated = schema.get("$schema")?;
        let draft = Draft::of_uri(stated.as_str()?);
        if draft.is_none() {
            self.unknown_drafts.push(stated);
        }
        draft
    }

    /// The site of `value`, which lies directly within `parent`.
    #[inline]
    pub fn enter(&mut self, value: Value<'a>, parent: ResourceId) -> Site<'a> {
        let may_start_one = ["$id", "id", "$schema"].iter().any(|key| value.get(key).is_some());
        Site { value, resource: if may_start_one { self.started(value, parent) } else { parent } }
    }

    fn started(&mut self, root: Value<'a>, parent: ResourceId) -> ResourceId {
        if let Some(&known) = self.by_root.get(&root.id()) {
            return known;
        }
        let draft = self.stated_draft(root).unwrap_or(self.draft(parent));
        let (id, mut is_proper) = identifier(root, draft).unwrap_or_default();
        let id = split_fragment(id).0;
        let (outer, new) = (&self.all[parent], self.all.len());
        if id.is_empty() && draft == outer.draft {
            return parent;
        }
        is_proper &= !(draft.ignores_siblings_of_ref() && root.get("$ref").is_some());
        self.all.push(Resource {
            root,
            draft,
            base: if is_proper && !id.is_empty() { new } else { outer.base },
            lenient_base: if id.is_empty() { outer.lenient_base } else { new },
            document_root: outer.document_root,
            parent: Some(if is_proper { outer.base } else { outer.lenient_base }),
            id,
            uri: None,
            dynamic_anchors: Vec::new(),
        });
        self.by_root.insert(root.id(), new);
        new
    }

    /// The schema that `reference` names. Where the draft's rules find none, it tries the bases
    /// that the author probably meant. It also says whether it took a lenient repair.
    pub fn resolve(
        &mut self,
        reference: Value<'a>,
        from: ResourceId,
        is_lenient: bool,
    ) -> Result<(Site<'a>, bool)> {
        let text = reference.as_str().ok_or_else(|| reference.expected("a URI reference"))?;
        spend_on_text(text)?;
        let (address, fragment) = split_fragment(text);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let Resource { base, lenient_base, document_root, .. } = self.all[from];
        let mut has_document = false;
        for base in [base, lenient_base, document_root] {
            let Some(resource) = self.addressed(address, base)? else { continue };
            has_document = true;
            if let Some(site) = self.within(resource, &fragment)? {
                return Ok((site, false));
            }
        }
        if is_lenient
            && address.is_empty()
            && let Some(value) = nearby_definition(reference, &fragment)?
        {
            return Ok((self.enter(value, from), true));
        }
        let text = reference.brief().unwrap_or_default();
        Err(reference.invalid(if has_document {
            format!("the reference {text} leads nowhere")
        } else {
            format!("the reference {text} names a document that was not supplied")
        }))
    }

    fn within(&mut self, resource: ResourceId, fragment: &str) -> Result<Option<Site<'a>>> {
        let root = Site { value: self.all[resource].root, resource };
        if fragment.is_empty() {
            return Ok(Some(root));
        }
        if let Some(pointer) = fragment.strip_prefix('/') {
            let found = pointer.split('/').try_fold(root, |site, segment| {
                let child = site.value.child(&referencing::unescape_segment(segment))?;
                Some(self.enter(child, site.resource))
            });
            if found.is_some() {
                return Ok(found);
            }
        }
        self.index(self.all[resource].document_root)?;
        let anchors: &HashMap<(ResourceId, &str), Site<'a>> = &self.anchors;
        Ok(anchors.get(&(resource, fragment)).copied())
    }

    /// The resource at `address`, a URI reference without a fragment.
    fn addressed(&mut self, address: &str, base: ResourceId) -> Result<Option<ResourceId>> {
        if address.is_empty() {
            return Ok(Some(base));
        }
        let base_uri = self.uri(base)?;
        let Some(uri) = self.join(&base_uri, address)? else { return Ok(None) };
        let uri = uri.as_str();
        for document_root in [0, self.all[base].document_root] {
            self.register_uris(document_root)?;
        }
        if let Some(&resource) = self.by_uri.get(uri) {
            return Ok(Some(resource));
        }
        let documents = self.documents;
        let supplied = self.supplied_by_uri.get_or_insert_with(|| {
            let uris = documents.supplied().iter().map(|(uri, _)| absolute(uri).into_string());
            uris.zip(0..).collect()
        });
        if let Some(index) = supplied.get(uri).copied().or_else(|| documents.meta_schema_index(uri))
        {
            return self.open_other(index).map(Some);
        }
        work::spend(documents.supplied().len())?;
        for index in 0..documents.supplied().len() {
            match self.open_other(index) {
                Ok(document_root) => self.register_uris(document_root)?,
                Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
                // A document that cannot be parsed is skipped, because it may not be the one that
                // is meant.
                Err(_) => {}
            }
        }
        Ok(self.by_uri.get(uri).copied())
    }

    fn join(&self, base: &Uri<String>, address: &str) -> Result<Option<Uri<String>>> {
        work::spend(16 + (base.as_str().len() + address.len()) / 4)?;
        Ok(uri::resolve_against(&base.borrow(), &encoded(address)).ok())
    }

    fn uri(&mut self, resource: ResourceId) -> Result<Rc<Uri<String>>> {
        let Resource { parent, id, ref uri, .. } = self.all[resource];
        if let Some(uri) = uri {
            return Ok(uri.clone());
        }
        let outer = match parent {
            Some(parent) => deeper(|| self.uri(parent))?,
            None => Rc::new(absolute(self.locations.get(&resource).unwrap_or(&""))),
        };
        let uri = self.join(&outer, id)?.map_or(outer, Rc::new);
        self.all[resource].uri = Some(uri.clone());
        Ok(uri)
    }

    fn register_uris(&mut self, document_root: ResourceId) -> Result<()> {
        self.index(document_root)?;
        let mut waiting = self.indexed.insert(document_root, Vec::new()).unwrap_or_default();
        // The first to claim a URI keeps it, so proper identifiers go first.
        waiting.sort_by_key(|&resource| self.base(resource) != resource);
        for resource in waiting {
            let uri = self.uri(resource)?;
            self.by_uri.entry(uri.as_str().to_owned()).or_insert(resource);
        }
        Ok(())
    }

    /// Finds the resources and anchors of a document.
    fn index(&mut self, document_root: ResourceId) -> Result<()> {
        if self.indexed.contains_key(&document_root) {
            return Ok(());
        }
        let mut found = Vec::new();
        let mut sites = vec![Site { value: self.all[document_root].root, resource: document_root }];
        let mut next = 0;
        while let Some(&site) = sites.get(next) {
            next += 1;
            work::spend(2 + site.value.children().len())?;
            let resource = &self.all[site.resource];
            if resource.root.id() == site.value.id() && resource.lenient_base == site.resource {
                found.push(site.resource);
            }
            self.add_anchors(site);
            for keyword in site.value.children() {
                let mut add = |value: Value<'a>| {
                    if value.kind() == Kind::Object {
                        sites.push(self.enter(value, site.resource));
                    }
                };
                match (holds(keyword.key()), keyword.kind()) {
                    (Holds::Schemas, Kind::Object) => add(keyword),
                    (Holds::Nothing, _) => {}
                    _ => keyword.children().for_each(add),
                }
            }
        }
        self.indexed.insert(document_root, found);
        Ok(())
    }

    fn add_anchors(&mut self, site: Site<'a>) {
        let Resource { draft, base, lenient_base, .. } = self.all[site.resource];
        let named = |key| site.value.get(key).and_then(Value::as_str);
        let in_id = identifier(site.value, draft).map(|(id, _)| split_fragment(id).1);
        let dynamic = named("$dynamicAnchor").filter(|name| !name.is_empty());
        for name in [named("$anchor"), dynamic, in_id].into_iter().flatten() {
            for resource in [base, lenient_base] {
                self.anchors.entry((resource, name)).or_insert(site);
            }
        }
        let is_root = self.all[base].root.id() == site.value.id();
        let recursive = (is_root && has_recursive_anchor(site.value)).then_some(RECURSIVE_ANCHOR);
        let names = dynamic.filter(|_| draft >= Draft::V2020).into_iter().chain(recursive);
        self.all[base].dynamic_anchors.extend(names.map(|name| (name, site)));
    }

    pub fn has_dynamic_anchors(&self) -> bool {
        !self.dynamic_documents.is_empty()
    }

    pub fn dynamic_anchors(&mut self, base: ResourceId) -> Result<&[(&'a str, Site<'a>)]> {
        let document_root = self.all[base].document_root;
        if self.dynamic_documents.contains(&document_root) {
            self.index(document_root)?;
        }
        Ok(&self.all[base].dynamic_anchors)
    }
}

pub(super) fn has_recursive_anchor(schema: Value) -> bool {
    schema.get("$recursiveAnchor").and_then(Value::as_bool) == Some(true)
}

/// A schema's identifier, and whether it is spelled as its draft spells it.
fn identifier<'a>(schema: Value<'a>, draft: Draft) -> Option<(&'a str, bool)> {
    let (proper, other) = if draft == Draft::V4 { ("id", "$id") } else { ("$id", "id") };
    let text = |key| schema.get(key).and_then(Value::as_str);
    text(proper).map(|id| (id, true)).or_else(|| text(other).map(|id| (id, false)))
}

pub(super) fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn encoded(address: &str) -> Cow<'_, str> {
    utf8_percent_encode(address, NOT_IN_URIS).into()
}

/// A document's location as an absolute URI. A relative one lies under a root of our own.
fn absolute(location: &str) -> Uri<String> {
    uri::from_str(&encoded(split_fragment(location).0))
        .or_else(|_| uri::from_str(""))
        .expect("the empty reference is valid")
}
