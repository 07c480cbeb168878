//! Limits and options.

use maskwright::{GrammarOptions, KeyOrder, Limits, Whitespace};

use crate::Choices;
use crate::notes::note;

/// Low enough that an input takes milliseconds, and that the limits themselves are met.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.nesting = 40;
    limits.automaton_states = 2_000;
    limits.compile_work = 200_000;
    // A near mask that runs out of this depends on what earlier steps have expanded.
    limits.step_work = 10_000_000;
    limits.parser_items = 2_000;
    limits
}

pub fn options(choices: &mut Choices) -> GrammarOptions {
    let mut limits = limits();
    limits.cache_bytes = choices.one_of(&[1 << 20, 1 << 20, 3_000, 0]);
    let spaced = Whitespace::Separators { comma: ", ".into(), colon: ": ".into() };
    let whitespace =
        choices.one_of(&[Whitespace::default(), Whitespace::Compact, Whitespace::UpTo(2), spaced]);
    let order = choices.one_of(&[KeyOrder::Declared, KeyOrder::Any]);
    let (closed, escaped, cache) = (choices.one_in(4), choices.one_in(4), limits.cache_bytes);
    note(format_args!(
        "{whitespace:?}, {order:?}, closed {closed}, escaped {escaped}, cache {cache}"
    ));
    let options = GrammarOptions::new().limits(limits).whitespace(whitespace).key_order(order);
    options.closed_objects(closed).escaped_constants(escaped)
}
