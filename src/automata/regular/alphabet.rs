//! The partition of code points into equivalence classes, which are the columns of a DFA's table.
//!
//! Two characters share a class if the automaton treats them alike. `[a-z]+@` has three classes:
//! `a` to `z`, `@`, and everything else. A class is stored as *runs* of consecutive code points,
//! and ASCII also has a direct table.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::support::{memory, work};

/// The index of a class. Classes are numbered in the order of their lowest code points.
pub(crate) type Class = u32;

const END: u32 = char::MAX as u32 + 1;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Alphabet {
    ascii: [u8; 128],
    /// Where each run of one class begins. No run begins at a surrogate.
    starts: Vec<u32>,
    classes: Vec<Class>,
    count: usize,
}

/// The first scalar value at or after `point`.
fn skip_surrogates(point: u32) -> u32 {
    if (0xD800..0xE000).contains(&point) { 0xE000 } else { point }
}

impl Alphabet {
    /// Builds an alphabet from the first code point and the label of each run. Runs with the same
    /// label form a class, and every label is below `labels`. Also returns the label of each class.
    fn from_runs(runs: impl Iterator<Item = (u32, u32)>, labels: usize) -> (Self, Vec<u32>) {
        let mut class_of_label = vec![Class::MAX; labels];
        let (mut starts, mut classes, mut used) = (Vec::new(), Vec::new(), Vec::new());
        for (start, label) in runs {
            let class = &mut class_of_label[label as usize];
            if *class == Class::MAX {
                *class = used.len() as Class;
                used.push(label);
            }
            if classes.last() != Some(class) {
                starts.push(start);
                classes.push(*class);
            }
        }
        let (mut ascii, mut end) = ([0; 128], 128);
        for run in (0..starts.partition_point(|&start| start < 128)).rev() {
            ascii[starts[run] as usize..end].fill(classes[run] as u8);
            end = starts[run] as usize;
        }
        (Alphabet { ascii, starts, classes, count: used.len() }, used)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        memory::of_vec(&self.starts) + memory::of_vec(&self.classes)
    }

    /// The alphabet of one class.
    pub(super) fn whole() -> Self {
        Self::from_runs([(0, 0)].into_iter(), 1).0
    }

    /// The alphabet in which each of `chars` is a class by itself.
    pub(super) fn of_chars(chars: impl Iterator<Item = char>) -> Result<Self> {
        // `extend` inserts one at a time, whereas `collect` would first copy and sort a long text.
        let mut distinct = BTreeSet::new();
        distinct.extend(chars);
        let sets: Vec<_> = distinct.into_iter().map(|c| vec![(c, c)]).collect();
        Ok(Self::separating(&sets)?.0)
    }

    /// The coarsest alphabet in which each set is a union of classes, and each set's classes.
    pub(super) fn separating(sets: &[Vec<(char, char)>]) -> Result<(Self, Vec<Vec<Class>>)> {
        let edges = |&(lo, hi): &(char, char)| [lo as u32, skip_surrogates(hi as u32 + 1)];
        let mut starts: Vec<u32> = sets.iter().flatten().flat_map(edges).chain([0]).collect();
        starts.sort_unstable();
        starts.dedup();
        starts.pop_if(|start| *start == END);
        let runs_of = |range| {
            let [first, end] = edges(range).map(|edge| starts.partition_point(|&at| at < edge));
            first..end
        };
        let mut labels = vec![0; starts.len()];
        // For each label: the last set that split it, and the label of the part inside that set.
        let mut splits = vec![(usize::MAX, 0)];
        for (index, set) in sets.iter().enumerate() {
            for runs in set.iter().map(runs_of) {
                work::spend(runs.len())?;
                for label in &mut labels[runs] {
                    if splits[*label as usize].0 != index {
                        splits[*label as usize] = (index, splits.len() as u32);
                        splits.push((usize::MAX, 0));
                    }
                    *label = splits[*label as usize].1;
                }
            }
        }
        let (alphabet, _) = Self::from_runs(starts.iter().copied().zip(labels), splits.len());
        let members = sets.iter().map(|set| {
            let runs = set.iter().flat_map(|&(lo, hi)| alphabet.runs(lo as u32, hi as u32));
            let mut classes: Vec<Class> = runs.map(|(.., class)| class).collect();
            classes.sort_unstable();
            classes.dedup();
            classes
        });
        let members = members.collect();
        Ok((alphabet, members))
    }

    /// The coarsest alphabet that refines both. Also returns, for each of its classes, the class of
    /// `self` and the class of `other` that contain it.
    pub(super) fn product(&self, other: &Self) -> (Self, Vec<(Class, Class)>) {
        let mut starts = [&self.starts[..], &other.starts].concat();
        starts.sort_unstable();
        let (mut labels, mut pairs) = (FxHashMap::default(), Vec::new());
        let runs = starts.iter().map(|&start| {
            let pair = (self.search(start), other.search(start));
            let label = labels.entry(pair).or_insert_with(|| {
                pairs.push(pair);
                pairs.len() as u32 - 1
            });
            (start, *label)
        });
        let (alphabet, _) = Self::from_runs(runs, starts.len());
        (alphabet, pairs)
    }

    /// Merges each class `c` into the class `leaders[c]`. Also returns the leader of each new
    /// class.
    pub(super) fn merged(&self, leaders: &[Class]) -> (Self, Vec<Class>) {
        let labels = self.classes.iter().map(|&class| leaders[class as usize]);
        Self::from_runs(self.starts.iter().copied().zip(labels), self.count)
    }

    /// The number of classes.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn class(&self, c: char) -> Class {
        match self.ascii.get(c as usize) {
            Some(&class) => class.into(),
            None => self.search(c as u32),
        }
    }

    fn run_at(&self, point: u32) -> usize {
        self.starts.partition_point(|&start| start <= point) - 1
    }

    fn search(&self, point: u32) -> Class {
        self.classes[self.run_at(point)]
    }

    /// The first character, the last one and the class of each run within `lo..=hi`.
    pub fn runs(&self, lo: u32, hi: u32) -> impl Iterator<Item = (char, char, Class)> {
        let lo = skip_surrogates(lo);
        (self.run_at(lo)..self.starts.len()).map_while(move |run| {
            let first = self.starts[run].max(lo);
            let last = (self.starts.get(run + 1).unwrap_or(&END) - 1).min(hi);
            let last = char::from_u32(last).unwrap_or('\u{D7FF}');
            let first = char::from_u32(first).filter(|&first| first <= last)?;
            Some((first, last, self.classes[run]))
        })
    }

    /// The number of characters in each class.
    pub(super) fn sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.count];
        for (first, last, class) in self.runs(0, END) {
            sizes[class as usize] += (first..=last).count() as u64;
        }
        sizes
    }

    /// One character of each class, the most readable ones first.
    pub(super) fn samples(&self) -> Vec<char> {
        let readable = ('a'..='z').chain('0'..='9').chain('A'..='Z').chain('!'..='~');
        let rest = self.runs(0x80, END).chain(self.runs(0, 0x7F)).map(|(first, ..)| first);
        let mut seen = vec![false; self.count];
        let is_new = |&c: &char| !std::mem::replace(&mut seen[self.class(c) as usize], true);
        readable.chain([' ']).chain(rest).filter(is_new).take(self.count).collect()
    }
}
