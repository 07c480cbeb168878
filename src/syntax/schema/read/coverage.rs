//! Which subschemas apply to a value in place, and on what condition each one's annotations count.

use rustc_hash::FxHashMap;

use super::draft::Keyword;
use super::json::{Kind, Value};
use super::keywords::Parts;
use super::reader::{Schema, SchemaReader, endless_cycle};
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::Term;

/// A schema, and the condition on which it counts, given that the schema above it does.
pub(super) type Guarded<'a> = (Schema<'a>, Term);

#[derive(Default)]
struct Walk<'a> {
    /// Each schema with its in-place subschemas. Those come earlier in the list.
    finished: Vec<(Schema<'a>, Vec<Guarded<'a>>)>,
    /// By schema, its position in `finished` once it is there.
    positions: FxHashMap<usize, Option<usize>>,
}

impl<'a> SchemaReader<'a> {
    /// `schema` and all that applies in place below it, each once, with the condition on which it
    /// counts. The walk ends at a subschema with the keyword `stop`, which evaluates everything.
    pub(super) fn contributors(
        &mut self,
        schema: Schema<'a>,
        stop: &str,
    ) -> Result<Vec<Guarded<'a>>> {
        let mut walk = Walk::default();
        self.walk(schema, stop, &mut walk)?;
        let mut ways = vec![Parts::new(); walk.finished.len()];
        ways[walk.finished.len() - 1].push(Term::ANY);
        let mut contributors = Vec::with_capacity(ways.len());
        while let (Some((schema, below)), Some(ways_here)) = (walk.finished.pop(), ways.pop()) {
            let condition = self.terms.any_of(ways_here);
            for (child, guard) in below {
                if let Some(position) = walk.positions[&child.index] {
                    ways[position].push(self.terms.all([condition, guard]));
                }
            }
            if condition != Term::NEVER && !schema.is_only_a_reference() {
                contributors.push((schema, condition));
            }
        }
        Ok(contributors)
    }

    fn walk(&mut self, schema: Schema<'a>, stop: &str, walk: &mut Walk<'a>) -> Result<()> {
        match walk.positions.get(&schema.index) {
            Some(Some(_)) => return Ok(()),
            Some(None) => return Err(endless_cycle(schema.value)),
            None => {}
        }
        let is_last = !walk.positions.is_empty() && schema.keyword(stop).is_some();
        walk.positions.insert(schema.index, None);
        let below = if is_last { Vec::new() } else { self.in_place_subschemas(schema)? };
        work::spend(8 + schema.value.children().len() + 8 * below.len())?;
        for &(child, _) in &below {
            self.deeper(schema, |reader| reader.walk(child, stop, walk))?;
        }
        walk.positions.insert(schema.index, Some(walk.finished.len()));
        walk.finished.push((schema, below));
        Ok(())
    }

    fn in_place_subschemas(&mut self, schema: Schema<'a>) -> Result<Vec<Guarded<'a>>> {
        use Keyword::*;
        let only_reference = schema.is_only_a_reference();
        let mut below = Vec::new();
        for value in schema.value.children().filter(|value| value.kind() != Kind::Null) {
            let keyword = Keyword::named(value.key()).filter(|&keyword| {
                schema.draft.has(keyword) && (!only_reference || keyword == Ref)
            });
            match keyword {
                Some(keyword @ (Ref | DynamicRef | RecursiveRef)) => {
                    below.push((self.target(schema, keyword, value)?, Term::ANY));
                }
                Some(AllOf) => {
                    for part in value.children() {
                        below.push((self.child(schema, part)?, Term::ANY));
                    }
                }
                Some(AnyOf | OneOf) => {
                    for branch in value.children() {
                        below.push(self.when_it_holds(schema, branch)?);
                    }
                }
                Some(If) => {
                    let (condition, holds) = self.when_it_holds(schema, value)?;
                    below.push((condition, holds));
                    for (key, guard) in [("then", holds), ("else", holds.not())] {
                        if let Some(branch) = schema.value.get(key) {
                            below.push((self.child(schema, branch)?, guard));
                        }
                    }
                }
                Some(DependentSchemas) => {
                    for then in value.children().filter(|then| then.kind() == Kind::Object) {
                        below.push((self.child(schema, then)?, self.has_key(then.key())?.meant()));
                    }
                }
                _ => {}
            }
        }
        Ok(below)
    }

    fn when_it_holds(&mut self, parent: Schema<'a>, value: Value<'a>) -> Result<Guarded<'a>> {
        let child = self.child(parent, value)?;
        Ok((child, self.term(child)?.meant()))
    }
}
