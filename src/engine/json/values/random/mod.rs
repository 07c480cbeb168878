//! Random values. Each choice follows one thread, and a choice that is not made is left to the
//! shortest completion.

mod containers;
mod strings;

use smallvec::SmallVec;

use super::{Head, Values};
use crate::engine::proposal::Proposal;
use crate::syntax::schema::shapes::{Items, LiteralsId, NumberId, Shapes, TextId, Value, ValueId};
use crate::syntax::schema::{Types, UNBOUNDED};
pub(crate) use containers::Sequel;

/// How much likelier a kind of value is if the schema says something about it. Many schemas
/// describe an object and never say that the value must be one.
const DESCRIBED: usize = 24;
/// The weight of a type, beside 1 for a constant.
const TYPE: usize = 3;
/// The constants of one list weigh no more than this together.
const MOST_CONSTANTS: usize = 32;

#[derive(Clone, Copy)]
enum Start {
    Keyword(&'static str),
    Numeral(LiteralsId),
    Number(NumberId),
    Constant(LiteralsId),
    Text(TextId),
    Bracket(u8),
}

type Starts = SmallVec<[(usize, Start); 8]>;

impl Values<'_> {
    /// Proposes a whole scalar, or an opening bracket.
    pub fn propose_value(&mut self, out: &mut Proposal) {
        let (shapes, mut seen, mut starts) =
            (self.shapes, SmallVec::<[ValueId; 4]>::new(), Starts::new());
        for thread in self.threads() {
            if let Head::Value(id) = thread.head
                && !seen.contains(&id)
            {
                seen.push(id);
                add_starts(shapes, shapes.value(id), &mut starts);
            }
        }
        let due = out.due_at(self.at.depth);
        if out.spare(due) == 0 && starts.len() > 1 {
            starts.retain(|start| !matches!(start.1, Start::Bracket(_)));
        }
        let literal = |list, out: &mut Proposal| {
            let list = shapes.literals(list);
            list.get(out.rng.below(list.all().end as usize) as u32)
        };
        match out.rng.weighted(&starts) {
            Some(Start::Keyword(word)) => out.write(word.as_bytes()),
            Some(Start::Numeral(list)) => {
                let numeral = literal(list, out);
                out.write(numeral);
            }
            Some(Start::Number(id)) => {
                let number = shapes.number(id).random(&mut out.rng);
                out.write(number.unwrap_or_default().as_bytes());
            }
            Some(Start::Constant(list)) => {
                let constant = strings::constant(literal(list, out));
                out.write(b"\"");
                out.write(&constant);
            }
            Some(Start::Text(id)) => {
                let text = shapes.text(id);
                let start = text.language.start();
                if let Some(text) = start.and_then(|at| strings::free(text, at, due, out)) {
                    out.write(b"\"");
                    out.write(&text);
                }
            }
            Some(Start::Bracket(bracket)) => {
                out.open(self.at.depth);
                out.write(&[bracket]);
            }
            None => {}
        }
    }
}

fn add_starts(shapes: &Shapes, value: &Value, starts: &mut Starts) {
    let has = |kind| value.keywords.is_some_and(|all| all.meets(kind));
    let types = [
        has(Types::NULL),
        has(Types::TRUE) && has(Types::FALSE),
        !value.numbers.is_empty(),
        !value.texts.is_empty(),
        !value.arrays.is_empty(),
        !value.objects.is_empty(),
    ];
    let is_typed = types.iter().filter(|&&is_allowed| !is_allowed).count() > 1;
    let mut add = |weight: usize, is_described: &dyn Fn() -> bool, start| {
        starts.push((weight * if is_typed || is_described() { DESCRIBED } else { 1 }, start));
    };
    for (kind, word) in [(Types::NULL, "null"), (Types::FALSE, "false"), (Types::TRUE, "true")] {
        if has(kind) {
            add(1, &|| false, Start::Keyword(word));
        }
    }
    let count = |list| (shapes.literals(list).all().end as usize).min(MOST_CONSTANTS);
    if let Some(list) = value.numerals {
        add(count(list), &|| true, Start::Numeral(list));
    }
    if let Some(list) = value.constants {
        add(count(list), &|| true, Start::Constant(list));
    }
    for &id in &value.numbers {
        add(TYPE, &|| shapes.number(id).is_constrained(), Start::Number(id));
    }
    for &id in &value.texts {
        add(TYPE, &|| !shapes.text(id).language.is_any(), Start::Text(id));
    }
    for array in value.arrays.iter().map(|&id| shapes.array(id)) {
        let has_any_items = matches!(&array.items,
            Items::Positions { prefix, rest } if prefix.is_empty() && rest.is_any());
        let is_described = || !has_any_items || array.min > 0 || array.max != UNBOUNDED;
        add(TYPE, &is_described, Start::Bracket(b'['));
    }
    for object in value.objects.iter().filter_map(|&id| shapes.built_object(id)) {
        let is_described =
            || !object.keys.is_empty() || containers::describes_others(shapes, object);
        add(TYPE, &is_described, Start::Bracket(b'{'));
    }
}
