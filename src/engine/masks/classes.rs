//! Coarse classes of bytes, by which a walk decides whole subtrees of the token trie.

use smallvec::{SmallVec, smallvec};

use crate::automata::regular::{Language, TextState};
use crate::support::ByteSet;
use crate::vocab::{NodeId, Vocabulary};

/// A set of classes, one bit each.
pub(crate) type Classes = u64;

/// Every ASCII mark is a class of its own, and so are space, tab, CR and LF.
const OF_BYTE: [Classes; 256] = {
    let (mut table, mut byte, mut marks) = ([0; 256], 0, 9);
    while byte < 256 {
        table[byte] = 1
            << match byte as u8 {
                0x80.. => 0,
                b'0'..=b'9' => 2,
                b'a'..=b'f' => 3,
                b'g'..=b'z' => 4,
                b'A'..=b'F' => 5,
                b'G'..=b'Z' => 6,
                0x7F => 7,
                b'\t' | b'\n' | b'\r' | b' '.. => {
                    marks += 1;
                    marks
                }
                _ => 8,
            };
        byte += 1;
    }
    table
};
pub(crate) const NOT_ASCII: Classes = 1 << 0;
/// Marks a token that is not the beginning of UTF-8 text.
const BROKEN: Classes = 1 << 1;
const DIGITS: Classes = 1 << 2;
/// The bits above the classes hold a height.
const CLASS_BITS: u32 = 48;

#[inline]
pub(crate) fn of_byte(byte: u8) -> Classes {
    OF_BYTE[byte as usize]
}

pub(crate) fn of_bytes(bytes: ByteSet) -> Classes {
    bytes.iter().fold(0, |classes, byte| classes | of_byte(byte))
}

/// The classes in which every character leads from the automaton's state `node` back to it.
pub(crate) fn looping(language: &Language, node: u32) -> Classes {
    let table = language.table();
    let leaves = |class| table.target(node, class) != node;
    let ascii = (0..0x80).filter(|&byte| leaves(table.alphabet.class(char::from(byte))));
    let mut others = table.alphabet.runs(0x80, char::MAX.into());
    let beyond = if others.any(|(.., class)| leaves(class)) { NOT_ASCII } else { 0 };
    !ascii.fold(BROKEN | beyond, |classes, byte| classes | of_byte(byte))
}

/// It says no if the digits lead to many states, which is rare and would take longer to follow.
fn takes_any_digits(language: &Language, state: TextState, count: u64) -> bool {
    const MOST_STATES: usize = 8;
    let after_any = |states: SmallVec<[TextState; MOST_STATES]>, _| {
        let mut targets = SmallVec::new();
        for state in states {
            for digit in '0'..='9' {
                let target = language.step(state, digit)?;
                if !targets.contains(&target) {
                    (targets.len() < MOST_STATES).then(|| targets.push(target))?;
                }
            }
        }
        Some(targets)
    };
    (0..count).try_fold(smallvec![state], after_any).is_some()
}

/// What lies below each node of a vocabulary's trie.
pub(crate) struct Subtrees {
    below: Vec<u64>,
    /// The bytes of the longest token.
    pub longest: u32,
}

impl Subtrees {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let trie = vocabulary.trie();
        let is_broken = |&token| {
            let text = vocabulary.text(token).unwrap_or_default();
            str::from_utf8(text).is_err_and(|error| error.error_len().is_some())
        };
        let longest = vocabulary.texts().map(|(_, text)| text.len() as u32).max().unwrap_or(0);
        let mut subtrees = Subtrees { below: vec![0; trie.node_count()], longest };
        for node in (0..trie.node_count() as NodeId).rev() {
            let broken = trie.tokens(trie.own(node)).first().is_some_and(is_broken);
            let (mut classes, mut height) = (if broken { BROKEN } else { 0 }, 0);
            for child in trie.children(node) {
                classes |= subtrees.classes(child) | of_byte(trie.label(child));
                height = height.max((subtrees.below[child as usize] >> CLASS_BITS) + 1);
            }
            subtrees.below[node as usize] = height.min(u16::MAX.into()) << CLASS_BITS | classes;
        }
        subtrees
    }

    #[inline]
    pub fn classes(&self, node: NodeId) -> Classes {
        self.below[node as usize] & ((1 << CLASS_BITS) - 1)
    }

    /// Whether the tokens below `node` go on with digits alone, and all stay in `language` from `state`.
    #[inline]
    pub fn digits_stay(&self, node: NodeId, language: &Language, state: TextState) -> bool {
        self.classes(node) == DIGITS && takes_any_digits(language, state, self.height(node))
    }

    /// At least the most bytes that a token has after `node`.
    #[inline]
    pub fn height(&self, node: NodeId) -> u64 {
        match self.below[node as usize] >> CLASS_BITS {
            0xFFFF => self.longest.into(),
            height => height,
        }
    }
}
