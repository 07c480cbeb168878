//! The bytes that can follow where a terminal begins inside a token.

use crate::engine::masks::classes::{Classes, NOT_ASCII, of_byte};
use crate::syntax::rules::network::{Network, Symbol, Terminal};

/// The classes of all the bytes that a terminal can read.
fn used_by(terminal: &Terminal) -> Classes {
    match terminal {
        Terminal::Literal(text) => text.iter().fold(0, |classes, &byte| classes | of_byte(byte)),
        Terminal::Text { language, .. } => {
            let (table, used) = (language.table(), language.used_classes());
            let ascii =
                (0..0x80).filter(|&byte| used[table.alphabet.class(char::from(byte)) as usize]);
            let mut others = table.alphabet.runs(0x80, char::MAX.into());
            let beyond = if others.any(|(.., class)| used[class as usize]) { NOT_ASCII } else { 0 };
            ascii.fold(beyond, |classes, byte| classes | of_byte(byte))
        }
        Terminal::Tokens(_) => 0,
        Terminal::Guest(_) => Classes::MAX,
    }
}

/// For each byte, the classes that the terminals which begin with it can read.
pub(super) fn opened_by(network: &Network) -> Box<[Classes; 256]> {
    let mut opened = Box::new([0; 256]);
    for (index, terminal) in (0..).zip(&network.terminals) {
        let (first, used) = (network.first(Symbol::terminal(index)).bytes, used_by(terminal));
        first.iter().for_each(|byte| opened[byte as usize] |= used);
    }
    opened
}
