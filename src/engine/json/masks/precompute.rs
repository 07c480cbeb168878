//! Fills the cache with the states that texts reach, nearest first.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::JsonMachine;
use crate::automata::regular::is_plain;
use crate::engine::json::spelling::{Cursor, Expect};
use crate::engine::json::values::Head;
use crate::engine::recognizer::Recognizer;
use crate::support::{ByteSet, work};
use crate::syntax::layout::SPACES;

/// The units of work that a mask is taken to cost.
const MASK_WORK: usize = 200;

pub(super) fn visit_states(machine: &mut JsonMachine) {
    let shared = machine.shared.clone();
    let mut mask = vec![0; shared.vocabulary.mask_words()];
    let mut known = FxHashSet::default();
    let mut pending = VecDeque::from([Vec::new()]);
    while let Some(text) = pending.pop_front() {
        if work::spend(MASK_WORK + 2 * text.len()).is_err()
            || shared.cache.is_nearly_full()
            || shared.shapes.is_overgrown()
            || work::has_failed()
        {
            return;
        }
        let start = machine.start();
        let Some(at) = text.iter().try_fold(start, |at, &byte| machine.step(at, byte)) else {
            continue;
        };
        machine.fill(at, &mut mask);
        for byte in bytes_to_follow(machine, &at, &text).iter() {
            let Some(next) = machine.step(at, byte) else { continue };
            // Each further level of a recursion would multiply the states.
            if next.depth() > at.depth() && machine.reader().values(&next).recurs() {
                continue;
            }
            let mut identity = next.identity().to_vec();
            let values =
                machine.reader().values(&next).identify(shared.tables.reach, &mut identity);
            work::charge(identity.len());
            if values.is_some() && known.insert(identity) {
                pending.push_back([&text[..], &[byte]].concat());
            }
        }
    }
}

/// Leaves out the bytes that only lead to states which are rare or share their masks.
fn bytes_to_follow(machine: &mut JsonMachine, at: &Cursor, text: &[u8]) -> ByteSet {
    /// Past this, the digits of a bounded number lead to more states than are worth storing.
    const DIGITS: usize = 2;
    if at.in_string() && machine.reader().values(at).has_text() {
        return bytes_of_texts(machine, at);
    }
    let bytes = machine.next_bytes(*at);
    let mut unwanted = ByteSet::EMPTY;
    if !at.in_string() && machine.shared.layout.longest_run > 0 {
        unwanted = SPACES;
    }
    let number = text.iter().rev().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.');
    let digits = number.filter(|byte| byte.is_ascii_digit()).count();
    if at.expect == Expect::Word && digits > 0 {
        // Every exponent is a state of its own.
        unwanted |= ByteSet::of(if digits < DIGITS { b"eE" } else { b"eE0123456789" });
    }
    bytes.without(unwanted)
}

/// The bytes to follow in a string: the quote, the ASCII bytes that go on with a known string, and
/// one byte from each range that a language treats alike.
fn bytes_of_texts(machine: &mut JsonMachine, at: &Cursor) -> ByteSet {
    let mut reader = machine.reader();
    let (shapes, mut values) = (reader.shapes, reader.values(at));
    let known = values.next_known_bytes(false);
    let mut bytes = ByteSet([known.0[0], known.0[1], 0, 0]);
    for thread in values.threads() {
        let Head::Text { text, .. } = thread.head else { continue };
        for (first, last, _) in shapes.text(text).language.table().alphabet.runs(0x20, 0x7E) {
            let is_usual = |&byte: &u8| !known.contains(byte) && is_plain(byte);
            if let Some(byte) = (first as u8..=last as u8).find(is_usual) {
                bytes.insert(byte);
            }
        }
    }
    bytes.insert(b'"');
    bytes.remove(b'\\');
    bytes
}
