//! For each keyword, a small change to a value that is likely to overturn its check.

use super::{quoted, write};
use crate::automata::number::Decimal;
use crate::automata::regular::{ByteLimits, Language};
use crate::support::chooser::Chooser;
use crate::syntax::schema::read::evaluate::Check;
use crate::syntax::schema::read::json::{Kind, Value};
use crate::syntax::schema::term::{Node, Terms, Types, UNBOUNDED};

/// A value of each type.
const STRANGERS: [(Types, &str); 8] = [
    (Types::NULL, "null"),
    (Types::TRUE, "true"),
    (Types::FALSE, "false"),
    (Types::INTEGER, "1"),
    (Types::FRACTION, "0.5"),
    (Types::STRING, "\"x\""),
    (Types::ARRAY, "[]"),
    (Types::OBJECT, "{}"),
];
/// Characters on which the regex engines of validators agree.
const MARKS: [char; 12] = ['!', ' ', 'a', 'Z', '0', '_', '-', '.', '/', '"', '#', '€'];
/// Up to here, adding a thousandth changes an `f64`.
const SMALL: f64 = 1e12;

/// The JSON text to put in place of `value`.
pub(super) fn overturn(
    terms: &Terms,
    check: Check,
    value: Value,
    most_bytes: usize,
    rng: &mut Chooser,
) -> Option<String> {
    let outside = |min: u64, max: u64, rng: &mut Chooser| {
        let counts = match check.held {
            true => [min.checked_sub(1), max.checked_add(1)],
            false => [Some(min), (max != UNBOUNDED).then_some(max)],
        };
        let counts = counts.into_iter().flatten().filter(|&count| count <= most_bytes as u64);
        rng.pick(&counts.collect::<Vec<_>>()).map(|count| count as usize)
    };
    match terms.node(check.term) {
        &Node::Types(types) => {
            of_type(if check.held { types.complement() } else { types }, value, rng)
        }
        Node::Strings(_) if check.held => Some(quoted(&misspelled(value.as_str()?, rng))),
        Node::Strings(names) => Some(quoted(terms.text(rng.pick(names)?))),
        Node::Numbers(_) if check.held => {
            beyond(&value.to_decimal().ok()?, rng.one_of([1.0, -1.0]))
        }
        Node::Numbers(all) => Some(all.get(rng.below(all.len()))?.value.to_string()),
        &Node::Length { min, max } => {
            let chars = value.as_str()?.chars();
            let filler = std::iter::repeat(chars.clone().last().unwrap_or('a'));
            Some(quoted(&chars.chain(filler).take(outside(min, max, rng)?).collect::<String>()))
        }
        Node::Matches(language) if !check.held => {
            Some(quoted(&member_of(language, most_bytes, rng)?))
        }
        Node::Matches(_) => Some(quoted(&misspelled(value.as_str()?, rng))),
        node @ (Node::Minimum { bound, exclusive } | Node::Maximum { bound, exclusive }) => {
            let is_whole = !value.as_number()?.contains(['.', 'e', 'E']);
            let distance = if is_whole { 1.0 } else { rng.one_of([1.0, 0.5, 0.001]) };
            let is_below = matches!(node, Node::Minimum { .. }) == check.held;
            match *exclusive == check.held {
                true => Some(bound.to_string()),
                false => beyond(bound, if is_below { -distance } else { distance }),
            }
        }
        Node::MultipleOf(step) if !check.held => Some(step.to_string()),
        Node::MultipleOf(step) => {
            let near = value.to_decimal().ok().filter(|near| near.to_f64().abs() < 1e6)?;
            let step = step.to_f64();
            beyond(&near, if step >= 2.0 { 1.0 } else { step / 2.0 })
        }

        Node::Required(names) if value.kind() == Kind::Object => {
            let mut names: Vec<_> = names.iter().map(|&name| terms.text(name)).collect();
            if check.held {
                let dropped = rng.pick(&names)?;
                return Some(object(value.children().filter(|m| m.key() != dropped).map(member)));
            }
            names.retain(|name| value.get(name).is_none());
            with_keys(value, names.into_iter().map(String::from), rng)
        }
        Node::Properties(properties) => {
            let (name, _) = rng.pick(properties.declared())?;
            with_keys(value, [terms.text(name).to_owned()], rng)
        }
        &Node::Members { keys, .. } => {
            if let Node::Matches(language) = terms.node(keys)
                && rng.one_in(2)
            {
                return with_keys(value, [member_of(language, most_bytes, rng)?], rng);
            }
            let near = value.children().nth(rng.below(value.children().len() + 1));
            with_keys(value, [misspelled(near.map_or("extra", Value::key), rng)], rng)
        }
        &Node::MemberCount { min, max } if value.kind() == Kind::Object => {
            let count = outside(min, max, rng)?;
            match count.checked_sub(value.children().len()) {
                Some(more) => with_keys(value, (0..more).map(|n| format!("extra{n}")), rng),
                None => Some(object(value.children().take(count).map(member))),
            }
        }

        _ if value.kind() != Kind::Array => None,
        node => {
            let mut items: Vec<String> = value.children().map(json).collect();
            let at = rng.below(items.len());
            let one = items.get(at).cloned().unwrap_or_else(|| stranger(rng));
            match *node {
                Node::ItemCount { min, max } => {
                    let count = outside(min, max, rng)?;
                    let added = count.saturating_sub(items.len()).saturating_mul(one.len());
                    (added <= most_bytes).then(|| items.resize(count, one))?
                }
                Node::Contains { .. } if rng.one_in(2) => items.retain(|item| *item != one),
                Node::Contains { .. } | Node::Unique => items.push(one),
                _ => items.push(stranger(rng)),
            }
            Some(format!("[{}]", items.join(",")))
        }
    }
}

pub(super) fn stranger(rng: &mut Chooser) -> String {
    rng.one_of(STRANGERS).1.into()
}

/// A value of one of `types`, which resembles `value` where that is possible.
fn of_type(types: Types, value: Value, rng: &mut Chooser) -> Option<String> {
    let fitting: Vec<_> = STRANGERS.into_iter().filter(|one| one.0.meets(types)).collect();
    let is_digits = |text: &&str| text.len() < 12 && text.bytes().all(|byte| byte.is_ascii_digit());
    Some(match (rng.pick(&fitting)?, value.kind()) {
        ((Types::STRING, _), Kind::Null | Kind::True | Kind::False | Kind::Number) => {
            quoted(&json(value))
        }
        ((Types::ARRAY, _), _) => format!("[{}]", json(value)),
        ((Types::FRACTION, _), _) => {
            format!("{}.5", value.as_number().filter(is_digits).unwrap_or("0"))
        }
        ((_, text), _) => text.into(),
    })
}

fn member_of(language: &Language, most: usize, rng: &mut Chooser) -> Option<String> {
    language.random_completion(language.start()?, rng, ByteLimits { spare: 0, most })
}

fn misspelled(text: &str, rng: &mut Chooser) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let (at, mark) = (rng.below(chars.len()), rng.one_of(MARKS));
    match (chars.get(at), rng.below(6)) {
        (None, _) | (_, 0) => chars.push(mark),
        (_, 1) => chars.insert(at, mark),
        (_, 2) => drop(chars.remove(at)),
        (_, 3) => chars.truncate(at),
        (Some(c), 4) if c.is_ascii_alphabetic() => chars[at] = (*c as u8 ^ 0x20).into(),
        _ => chars[at] = mark,
    }
    chars.into_iter().collect()
}

/// A number about `distance` from `start`, and far enough for a reader of `f64` values to tell.
fn beyond(start: &Decimal, distance: f64) -> Option<String> {
    let start = start.to_f64();
    let distance =
        if start.abs() < SMALL { distance } else { start.abs().copysign(distance) / 2.0 };
    // Fifteen digits hide the error of the sum.
    let number: f64 = format!("{:.14e}", start + distance).parse().ok()?;
    number.is_finite().then(|| number.to_string())
}

fn json(value: Value) -> String {
    let mut text = String::new();
    write(value, None, &mut text);
    text
}

fn member(value: Value) -> String {
    format!("{}:{}", quoted(value.key()), json(value))
}

fn object(members: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

fn with_keys(
    value: Value,
    keys: impl IntoIterator<Item = String>,
    rng: &mut Chooser,
) -> Option<String> {
    let added = keys.into_iter().map(|key| format!("{}:{}", quoted(&key), stranger(rng)));
    (value.kind() == Kind::Object).then(|| object(value.children().map(member).chain(added)))
}
