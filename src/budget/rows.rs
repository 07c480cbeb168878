//! The automaton of classes as a sweep reads it, in which every state has a row.
//!
//! A sweep passes over no subtree. So where a walk would stop, it goes on in a row that no byte leaves:
//! after a refused byte, outside the classes, and in a class that plain characters do not change.

use super::classes::{ClassId, OUTSIDE, REFUSED};

pub(super) type RowId = u16;

const REFUSED_ROW: RowId = 0;
const OUTSIDE_ROW: RowId = 1;
/// The rows of the classes follow those two, in the order of their ids.
const FIRST_CLASS_ROW: RowId = 2;
const UNSEEN: RowId = RowId::MAX;

pub(super) struct Rows {
    next: Vec<[RowId; 256]>,
    is_made: Vec<bool>,
    /// Whether the plan of each row's tokens fits, once that is known.
    fits: Vec<Option<bool>>,
}

impl Rows {
    pub fn new() -> Self {
        Rows {
            next: vec![[REFUSED_ROW; 256], [OUTSIDE_ROW; 256]],
            is_made: vec![true; 2],
            // A refused token is in no mask, so there is nothing to note of it.
            fits: vec![Some(true), None],
        }
    }

    /// The row of `class`. If it is new, `is_final` says whether plain characters stay in it.
    pub fn of_class(&mut self, class: ClassId, is_final: impl FnOnce() -> bool) -> RowId {
        let row = match class {
            REFUSED => REFUSED_ROW,
            OUTSIDE => OUTSIDE_ROW,
            _ => FIRST_CLASS_ROW + class,
        };
        let (at, count) = (usize::from(row), self.next.len().max(usize::from(row) + 1));
        self.next.resize(count, [UNSEEN; 256]);
        self.is_made.resize(count, false);
        self.fits.resize(count, None);
        if !std::mem::replace(&mut self.is_made[at], true) && is_final() {
            self.next[at] = [row; 256];
        }
        row
    }

    #[inline]
    pub fn class(row: RowId) -> Option<ClassId> {
        row.checked_sub(FIRST_CLASS_ROW)
    }

    #[inline]
    pub fn next(&self, from: RowId, byte: u8) -> Option<RowId> {
        Some(self.next[usize::from(from)][usize::from(byte)]).filter(|&row| row != UNSEEN)
    }

    pub fn set_next(&mut self, from: RowId, byte: u8, row: RowId) {
        self.next[usize::from(from)][usize::from(byte)] = row;
    }

    #[inline]
    pub fn fits(&self, row: RowId) -> Option<bool> {
        self.fits[usize::from(row)]
    }

    pub fn set_fits(&mut self, row: RowId, fits: bool) {
        self.fits[usize::from(row)] = Some(fits);
    }
}
