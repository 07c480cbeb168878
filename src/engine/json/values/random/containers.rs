//! Whether a container goes on, and with which key.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use smallvec::SmallVec;

use super::strings;
use crate::engine::json::values::Values;
use crate::engine::proposal::{Fullness, Goal, Proposal};
use crate::syntax::schema::shapes::{Items, Object, OtherKeys, Shapes};

/// Guesses at the bytes of a member and of an item, to spread the spare bytes with.
const MEMBER_BYTES: usize = 24;
const ITEM_BYTES: u64 = 3;
/// An array that can have more items than this is filled less often.
const FEW_ITEMS: u64 = 16;

pub(crate) enum Sequel<T> {
    Close,
    More(T),
}

fn is_described(shapes: &Shapes, others: &OtherKeys) -> bool {
    !others.value.is_any() || !shapes.text(others.text).language.is_any()
}

/// Whether the schema says anything of the keys that have no name, or of their values.
pub(super) fn describes_others(shapes: &Shapes, object: &Object) -> bool {
    object.others.iter().any(|others| is_described(shapes, others))
}

/// Whether an object gets the optional key `name`, if `spare` bytes are left for `keys` keys.
fn wants(goal: Goal, spare: usize, keys: usize, name: &[u8]) -> bool {
    let chance = match goal.fullness {
        Fullness::Fewest => return false,
        Fullness::Most => return true,
        Fullness::Some => (spare as f64 / (MEMBER_BYTES * keys) as f64).min(0.55),
    };
    let mix = |seed: u64, &byte: &u8| seed.wrapping_mul(257).wrapping_add(byte.into());
    let seed = name.iter().fold(goal.salt.into(), mix);
    Xoshiro256PlusPlus::seed_from_u64(seed).random_bool(chance)
}

impl Values<'_> {
    pub fn choose_item(&mut self, is_first: bool, out: &mut Proposal) -> Option<Sequel<()>> {
        let id = out.rng.pick(self.threads())?.frame;
        let frame = self.frame(id);
        let array = self.shapes.array(frame.shape.array()?);
        let (count, goal) = (frame.count.into(), out.goal(self.at.depth));
        let is_overdue = out.spare(goal.due) == 0;
        if count < array.min {
            // Not every item brings a residual nearer to its end.
            let may_stray = matches!(array.items, Items::Residual { .. });
            return (!(is_overdue && may_stray)).then_some(Sequel::More(()));
        }
        let (positions, has_any_rest) = match &array.items {
            Items::Positions { prefix, rest } => (prefix.len() as u64, rest.is_any()),
            _ => (0, false),
        };
        let missing = array.max.saturating_sub(count);
        let can_fill = missing <= out.room() as u64 / ITEM_BYTES
            && (array.max <= FEW_ITEMS || goal.salt.is_multiple_of(3))
            && goal.due > goal.start;
        let goes_on = match goal.fullness {
            _ if missing == 0 => false,
            Fullness::Fewest => false,
            Fullness::Most if can_fill => true,
            _ if is_overdue => false,
            _ if count < positions => !out.rng.one_in(8),
            _ if positions > 0 && has_any_rest => out.allows_undeclared_keys && out.rng.one_in(3),
            _ if is_first => true,
            Fullness::Most => out.rng.chance(3, 4),
            Fullness::Some => out.rng.one_in(2),
        };
        if !goes_on && self.lacks_repeat(id) {
            return None;
        }
        Some(if goes_on { Sequel::More(()) } else { Sequel::Close })
    }

    /// Chooses between closing the object and a next key, which is spelled from after its opening
    /// quote. `None` leaves the choice to the shortest completion.
    pub fn choose_key(&mut self, may_close: bool, out: &mut Proposal) -> Option<Sequel<Vec<u8>>> {
        let frame = out.rng.pick(self.threads())?.frame;
        let (shapes, object, goal) = (self.shapes, self.object_of(frame)?, out.goal(self.at.depth));
        let (progress, names) = (self.store.progress(frame), shapes.literals(object.names));
        let is_overdue = out.spare(goal.due) == 0;
        if is_overdue && self.threads().len() > 1 {
            return None;
        }
        let name = |position: u32| names.get(object.keys[position as usize].rank);
        let named = |position| Some(Sequel::More(strings::constant(name(position))));
        let later = progress.position..object.keys.len() as u32;
        let allowed = later.filter(|&position| object.allows_key(progress, position));
        let (spare, keys) = (out.spare(goal.due), object.keys.len() - progress.position as usize);
        let mut wanted = allowed.clone().filter(|&position| {
            object.keys[position as usize].required
                || (!is_overdue && wants(goal, spare, keys, name(position)))
        });
        match wanted.next() {
            Some(first) if first < object.ordered => return named(first),
            Some(first) => {
                let unordered: SmallVec<[u32; 32]> = [first].into_iter().chain(wanted).collect();
                return named(out.rng.pick(&unordered)?);
            }
            None => {}
        }

        let has_others = !object.others.is_empty() && object.allows_others(progress);
        let has_names = object.keys.iter().any(|key| key.value.is_some());
        let are_meant = !has_names || describes_others(shapes, object);
        let takes_other = has_others
            && !is_overdue
            && match goal.fullness {
                Fullness::Fewest => false,
                _ if !are_meant => out.allows_undeclared_keys && out.rng.one_in(3),
                Fullness::Most => out.rng.chance(3, 4),
                Fullness::Some => out.rng.chance(3, 5),
            };
        if !takes_other {
            if may_close && object.can_close(progress) {
                return Some(Sequel::Close);
            }
            if is_overdue {
                return None;
            }
            if let Some(position) = out.rng.pick(&allowed.collect::<Vec<_>>()) {
                return named(position);
            }
        }
        let weighted = object.others.iter().map(|others| {
            (if is_described(shapes, others) { super::DESCRIBED } else { 1 }, others.text)
        });
        let text = out.rng.weighted(&weighted.collect::<SmallVec<[_; 4]>>())?;
        let text = shapes.text(text);
        strings::free(text, text.language.start()?, 0, out).map(Sequel::More)
    }
}
