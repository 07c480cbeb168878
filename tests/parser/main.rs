//! Reading an output back: values, turns and captures.

mod captures;
#[allow(dead_code)]
#[path = "../crossed/cases.rs"]
mod cases;
#[path = "../common/mod.rs"]
mod common;
mod turns;
mod values;
mod walks;

use maskwright::{CompiledGrammar, Event, Grammar, Parser, Token, TokenId, Vocabulary};

const EOS: TokenId = 256;

/// Every byte, end-of-sequence, then `controls`, then `words`.
fn vocabulary(controls: &[&str], words: &[&str]) -> Vocabulary {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>"].iter().chain(controls).map(|&name| Token::Control(name.into()));
    let words = words.iter().map(|&word| Token::Text(word.into()));
    Vocabulary::new(bytes.chain(controls).chain(words), &[EOS]).unwrap()
}

fn compile(grammar: &Grammar) -> CompiledGrammar {
    grammar.compile(&vocabulary(&[], &[])).unwrap()
}

/// `events` with adjacent deltas joined.
fn joined(events: impl IntoIterator<Item = Event>) -> Vec<Event> {
    let mut events = Vec::from_iter(events);
    events.dedup_by(|next, event| event.join(next));
    events
}

/// A parser that has read all of `text`, and its events. They are the same byte by byte.
#[track_caller]
fn read(compiled: &CompiledGrammar, text: &str) -> (Parser, Vec<Event>) {
    let [whole, by_bytes] = [text.len().max(1), 1].map(|length| {
        let (mut parser, mut events) = (compiled.parser().unwrap(), Vec::new());
        for piece in text.as_bytes().chunks(length) {
            events.extend(
                parser.feed_text(piece).unwrap_or_else(|error| panic!("{text:?}: {error}")),
            );
        }
        events.extend(parser.finish().unwrap_or_else(|error| panic!("{text:?}: {error}")));
        (parser, joined(events))
    });
    assert_eq!(whole.1, by_bytes.1, "{text:?}");
    whole
}
