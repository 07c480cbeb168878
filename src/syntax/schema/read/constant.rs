//! The terms for `const` and `enum`.

use smallvec::SmallVec;

use super::json::{Kind, Value};
use super::keywords::Parts;
use super::objects::Names;
use super::spend_on_text;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{NAMES_AT_ONCE, Node, NumberConstant, Term, Terms, Types};

/// The term for exactly these values.
pub(super) fn any_of<'a>(
    terms: &mut Terms,
    values: impl IntoIterator<Item = Value<'a>>,
) -> Result<Term> {
    let (mut strings, mut numbers) = (Names::new(), Vec::new());
    let (mut literals, mut containers) = (Types::NONE, Parts::new());
    let (values, mut texts) = (values.into_iter(), SmallVec::<[&str; NAMES_AT_ONCE]>::new());
    terms.reserve_names(values.size_hint().0);
    for value in values {
        match value.kind() {
            Kind::Null => literals = literals.or(Types::NULL),
            Kind::True => literals = literals.or(Types::TRUE),
            Kind::False => literals = literals.or(Types::FALSE),
            Kind::String => {
                let text = value.as_str().unwrap_or_default();
                spend_on_text(text)?;
                texts.push(text);
                if texts.len() == NAMES_AT_ONCE {
                    terms.extend_names(&texts, &mut strings);
                    texts.clear();
                }
            }
            Kind::Number => {
                let text = value.as_number().unwrap_or_default();
                work::spend(12 + text.len())?;
                numbers.push(NumberConstant { value: value.to_decimal()?, text: terms.name(text) });
            }
            Kind::Array => containers.push(deeper(|| array(terms, value))?),
            Kind::Object => containers.push(deeper(|| object(terms, value))?),
        }
    }
    terms.extend_names(&texts, &mut strings);
    let strings = if strings.is_empty() { Term::NEVER } else { terms.strings(strings) };
    let scalars = [strings, terms.numbers(numbers), terms.types(literals)];
    Ok(terms.any_of(scalars.into_iter().chain(containers)))
}

fn array(terms: &mut Terms, array: Value) -> Result<Term> {
    work::spend(16 + 4 * array.children().len())?;
    let items: Parts = array.children().map(|item| any_of(terms, [item])).collect::<Result<_>>()?;
    let count = items.len() as u64;
    let parts = [
        terms.types(Types::ARRAY),
        terms.items(&items, Term::ANY),
        terms.add(Node::ItemCount { min: count, max: count }),
    ];
    Ok(terms.all(parts))
}

fn object(terms: &mut Terms, object: Value) -> Result<Term> {
    work::spend(24 + 6 * object.children().len())?;
    let mut declared = Vec::with_capacity(object.children().len());
    for value in object.children() {
        spend_on_text(value.key())?;
        declared.push((terms.name(value.key()), any_of(terms, [value])?));
    }
    let names: Names = declared.iter().map(|&(name, _)| name).collect();
    let parts = [
        terms.types(Types::OBJECT),
        terms.properties(declared),
        terms.required(names.iter().copied()),
        terms.members(names, Term::ANY, Term::NEVER),
    ];
    Ok(terms.all(parts))
}
