//! Coarse classes of characters, by which a walk decides whole subtrees of the token trie.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, HirKind};

use crate::automata::regular::{Fed, Language, Partial};
use crate::support::ByteSet;
use crate::vocab::{NodeId, Vocabulary};

/// A set of classes, one bit each.
pub(crate) type Classes = u64;

/// Marks a token that is not the beginning of UTF-8 text.
pub(super) const BROKEN: Classes = 1 << 1;
pub(super) const DIGITS: Classes = 1 << 2;
/// A character that a token leaves unfinished. It may turn out to be any that is beyond ASCII.
const UNFINISHED: Classes = 1 << 9;
/// Beyond ASCII, each of these properties is a class, so that `\w` and `\S` hold whole classes.
const PROPERTIES: [&str; 6] = [r"\p{Lu}", r"\p{Ll}", r"[\p{Lt}\p{Lm}\p{Lo}]", r"\pM", r"\d", r"\s"];
const FIRST_PROPERTY: usize = 48;
/// The characters beyond ASCII that have none of them.
const OTHERS: Classes = 1 << 0;
pub(crate) const NOT_ASCII: Classes =
    OTHERS | UNFINISHED | ((1 << PROPERTIES.len()) - 1) << FIRST_PROPERTY;
/// The bits above the classes hold a height.
const CLASS_BITS: u32 = 56;

/// Every ASCII mark is a class of its own, and so are space, tab, CR and LF. A byte beyond ASCII has
/// all the classes that it could be part of.
const OF_BYTE: [Classes; 256] = {
    let (mut table, mut byte, mut marks) = ([NOT_ASCII; 256], 0, 9);
    while byte < 0x80 {
        table[byte] = 1
            << match byte as u8 {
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
    assert!(marks < FIRST_PROPERTY);
    table
};

/// The first code point and the class of each run of characters beyond ASCII, in order.
static RUNS: LazyLock<Vec<(u32, Classes)>> = LazyLock::new(|| {
    let mut ranges = Vec::new();
    for (bit, property) in (FIRST_PROPERTY..).zip(PROPERTIES) {
        let hir = regex_syntax::parse(property).expect("it is a valid regex");
        let HirKind::Class(Class::Unicode(class)) = hir.kind() else {
            unreachable!("it is a class")
        };
        let beyond = class.iter().filter(|range| !range.start().is_ascii());
        ranges.extend(beyond.map(|range| (range.start() as u32, range.end() as u32 + 1, 1 << bit)));
    }
    ranges.sort_unstable();
    let mut runs = vec![(0x80, OTHERS)];
    for (start, end, class) in ranges {
        runs.pop_if(|gap| gap.0 == start);
        runs.extend([(start, class), (end, OTHERS)]);
    }
    runs
});

#[inline]
pub(crate) fn of_byte(byte: u8) -> Classes {
    OF_BYTE[byte as usize]
}

pub(crate) fn of_bytes(bytes: ByteSet) -> Classes {
    bytes.iter().fold(0, |classes, byte| classes | of_byte(byte))
}

/// The classes of the characters in `first..=last`, which are beyond ASCII.
fn of_range(first: char, last: char) -> Classes {
    if (first, last) == ('\u{80}', char::MAX) {
        return NOT_ASCII;
    }
    let from = RUNS.partition_point(|run| run.0 <= first.into()) - 1;
    let runs = RUNS[from..].iter().take_while(|run| run.0 <= last.into());
    runs.fold(0, |classes, run| classes | run.1)
}

/// For each class of a language's own alphabet, the classes that it has a character of.
pub(super) fn of_alphabet(language: &Language) -> Box<[Classes]> {
    let alphabet = &language.table().alphabet;
    let mut classes = vec![0; alphabet.count()];
    for byte in 0..0x80 {
        classes[alphabet.class(char::from(byte)) as usize] |= of_byte(byte);
    }
    for (first, last, class) in alphabet.runs(0x80, char::MAX.into()) {
        classes[class as usize] |= of_range(first, last) | UNFINISHED;
    }
    classes.into()
}

/// What lies below each node of a vocabulary's trie.
pub(crate) struct Subtrees {
    below: Vec<u64>,
    /// The bytes of the longest token.
    pub longest: u32,
}

impl Subtrees {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let (trie, nodes) = (vocabulary.trie(), vocabulary.trie().node_count());
        // A character's class belongs to the node of its last byte.
        let (mut own, mut partials) = (vec![0; nodes], vec![Some(Partial::NONE); nodes]);
        for node in 0..nodes as NodeId {
            for child in trie.children(node) {
                let byte = trie.label(child);
                let fed = partials[node as usize].map(|partial| partial.feed_utf8(byte));
                (own[child as usize], partials[child as usize]) = match fed {
                    Some(Fed::Char(..)) if byte.is_ascii() => (of_byte(byte), Some(Partial::NONE)),
                    Some(Fed::Char(c, _)) => (of_range(c, c), Some(Partial::NONE)),
                    Some(Fed::Pending(partial)) if trie.own(child).is_empty() => (0, Some(partial)),
                    Some(Fed::Pending(partial)) => (UNFINISHED, Some(partial)),
                    _ => (BROKEN | NOT_ASCII | of_byte(byte), None),
                };
            }
        }
        let longest = vocabulary.texts().map(|(_, text)| text.len() as u32).max().unwrap_or(0);
        let mut subtrees = Subtrees { below: vec![0; nodes], longest };
        for node in (0..nodes as NodeId).rev() {
            let (mut classes, mut height) = (0, 0);
            for child in trie.children(node) {
                classes |= subtrees.classes(child) | own[child as usize];
                height = height.max((subtrees.below[child as usize] >> CLASS_BITS) + 1);
            }
            subtrees.below[node as usize] = height.min(u8::MAX.into()) << CLASS_BITS | classes;
        }
        subtrees
    }

    /// The classes of the characters that end below `node`, or are left unfinished there. There are
    /// none only at a leaf.
    #[inline]
    pub fn classes(&self, node: NodeId) -> Classes {
        self.below[node as usize] & ((1 << CLASS_BITS) - 1)
    }

    /// At least the most bytes that a token has after `node`.
    #[inline]
    pub fn height(&self, node: NodeId) -> u64 {
        match self.below[node as usize] >> CLASS_BITS {
            0xFF => self.longest.into(),
            height => height,
        }
    }
}
