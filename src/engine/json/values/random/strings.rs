//! Random strings, each spelled from after its opening quote, with its closing quote.

use std::io::Write;

use crate::automata::regular::{ByteLimits, TextState};
use crate::engine::json::values::ending::escaped;
use crate::engine::json::values::{Head, Values};
use crate::engine::proposal::Proposal;
use crate::syntax::schema::shapes::Text;

impl Values<'_> {
    /// Whether the current string has begun.
    pub fn has_lexeme(&self) -> bool {
        self.lexeme_len() > 0
    }

    pub fn propose_rest_of_string(&mut self, out: &mut Proposal) {
        let rest = match out.rng.pick(self.threads()).map(|thread| thread.head) {
            Some(Head::Constant { list, span }) => {
                let index = span.start + out.rng.below(span.indexes().len()) as u32;
                Some(constant(&self.shapes.literals(list).get(index)[self.lexeme_len()..]))
            }
            Some(Head::Text { text, state, .. }) => {
                free(self.shapes.text(text), state, out.due_at(self.at.depth), out)
            }
            _ => None,
        };
        out.write(&rest.unwrap_or_default());
    }
}

pub(super) fn constant(text: &[u8]) -> Vec<u8> {
    [&escaped(text)[..], b"\""].concat()
}

/// A completion of `state`. Some have escapes that JSON does not demand.
pub(super) fn free(
    text: &Text,
    state: TextState,
    due: usize,
    out: &mut Proposal,
) -> Option<Vec<u8>> {
    let room = ByteLimits { spare: out.spare(due), most: out.room() };
    let is_plain = text.is_plain();
    let text = text.language.random_completion(state, &mut out.rng, room)?;
    let is_escaped = out.rng.one_in(if text.is_ascii() { 24 } else { 3 });
    let mut spelled = Vec::with_capacity(text.len() + 1);
    for c in text.chars() {
        match c {
            // Some readers end a line at these.
            '\u{85}' | '\u{2028}' | '\u{2029}' => write_in_hex(c, &mut spelled),
            '/' if is_escaped => spelled.extend(b"\\/"),
            ' '..='~' if is_plain => write_plain(c, &mut spelled),
            _ if is_escaped && (!c.is_ascii() || out.rng.one_in(4)) => {
                write_in_hex(c, &mut spelled)
            }
            _ => write_plain(c, &mut spelled),
        }
    }
    spelled.push(b'"');
    Some(spelled)
}

fn write_plain(c: char, out: &mut Vec<u8>) {
    out.extend_from_slice(&escaped(c.encode_utf8(&mut [0; 4]).as_bytes()));
}

fn write_in_hex(c: char, out: &mut Vec<u8>) {
    for unit in c.encode_utf16(&mut [0; 2]) {
        // A vector takes every write.
        let _ = write!(out, "\\u{unit:04x}");
    }
}
