//! Whether the texts that an upper bound counts on are clear of a request's bans.
//!
//! Under bans a completion may have to take a detour, so a bound has to be much larger. But a ban
//! rarely touches a schema. Each [`ShapeBound`](super::shape_bounds::ShapeBound) lists the parts that it
//! was measured from. If none of their keys, constants or shortest texts holds a ban, and no text is
//! made up that could finish one, then every completion within the bound is allowed as it is.

use rustc_hash::FxHashMap;

use super::lexeme::NUMBER_BYTES;
use super::scalars::escaped;
use super::shape_bounds::{ShapeBound, ShapeRef};
use super::{Endings, Shortest};
use crate::automata::regular::Language;
use crate::engine::json::values::Values;
use crate::engine::shortcuts::TextScreen;
use crate::support::stack::deeper;
use crate::syntax::schema::shapes::Shapes;

/// A longer list of constants is not read for each request, and counts as touched.
const MOST_CONSTANTS: usize = 4096;

/// For one request's bans: whether each part that has been looked at is clear of them.
#[derive(Clone, Default)]
pub(crate) struct Screened(FxHashMap<ShapeRef, bool>);

struct Screening<'a> {
    shapes: &'a Shapes,
    endings: &'a Endings,
    bounds: &'a FxHashMap<ShapeRef, ShapeBound>,
    screen: &'a dyn TextScreen,
    known: &'a mut Screened,
}

impl Values<'_> {
    /// Call it after [`completion_bound`](Self::completion_bound) has given a bound here.
    pub fn is_bound_clear(
        &self,
        endings: &Endings,
        screen: &dyn TextScreen,
        known: &mut Screened,
    ) -> bool {
        let (shapes, bounds) = (self.shapes, &*endings.bounds.read());
        let mut screening = Screening { shapes, endings, bounds, screen, known };
        self.sum_bounds(|part| bounds.get(&part).filter(|_| screening.is_clear(part)).ok_or(part))
            .is_ok()
    }
}

impl Screening<'_> {
    #[inline]
    fn is_clear(&mut self, part: ShapeRef) -> bool {
        self.known.0.get(&part).copied().unwrap_or_else(|| {
            let sources = self.bounds.get(&part).map(|bound| &bound.sources);
            let is_clear = sources.is_none_or(|sources| !sources.has_unknown_text)
                && self.is_own_text_clear(part)
                && (sources.iter().flat_map(|sources| &sources.parts))
                    .all(|&part| deeper(|| self.is_clear(part)));
            self.known.0.insert(part, is_clear);
            is_clear
        })
    }

    fn is_own_text_clear(&self, part: ShapeRef) -> bool {
        match part {
            ShapeRef::Value(id, _) if self.shapes.value(id).keywords.is_some() => {
                self.screen.allows(b"[true,false,null]")
            }
            ShapeRef::Whole(id) => match self.endings.texts.read().get(&id) {
                Some(Shortest::Text(text)) => self.screen.allows(text),
                // A value that has no text is never written.
                _ => self.shapes.value(id).first_bytes.is_empty(),
            },
            ShapeRef::Literals(list) => {
                let list = self.shapes.literals(list);
                let (indexes, mut text) = (list.all().indexes(), Vec::new());
                let is_short = indexes.len() <= MOST_CONSTANTS;
                for index in indexes.filter(|_| is_short) {
                    text.extend(b"\"".iter().chain(&*escaped(list.get(index))).chain(b"\""));
                }
                is_short && self.screen.allows(&text)
            }
            ShapeRef::Text(id) => {
                let text = self.shapes.text(id);
                text.language.is_any()
                    || (text.excluded.is_none() && self.ends_clear(&text.language))
            }
            ShapeRef::Number(_) => NUMBER_BYTES.without(self.screen.inert()).is_empty(),
            ShapeRef::Detour(_) => false,
            ShapeRef::Value(..)
            | ShapeRef::Object(..)
            | ShapeRef::Array(..)
            | ShapeRef::Key(..) => true,
        }
    }

    /// Whether a string's completion is allowed at its start, and is inert anywhere after that.
    fn ends_clear(&self, language: &Language) -> bool {
        let Some(start) = language.start() else { return true };
        let is_inert = |&(c, _): &(char, _)| {
            u8::try_from(c).is_ok_and(|byte| byte >= b' ' && self.screen.inert().contains(byte))
        };
        let (most_chars, chars) = language.endings_ahead(start);
        most_chars <= MOST_CONSTANTS as u64 && chars.iter().all(is_inert) && {
            let mut text = String::new();
            language.shortest_completion(start, &mut text);
            self.screen.allows(&[b"\"", &*escaped(text.as_bytes()), b"\""].concat())
        }
    }
}
