//! The types that a JSON value can have.

/// A set of JSON types.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Types(pub u8);

impl Types {
    pub const NONE: Self = Types(0);
    pub const NULL: Self = Types(1);
    pub const TRUE: Self = Types(2);
    pub const FALSE: Self = Types(4);
    pub const BOOLEAN: Self = Types(6);
    pub const INTEGER: Self = Types(8);
    /// The numbers that are not integers.
    pub const FRACTION: Self = Types(16);
    pub const NUMBER: Self = Types(24);
    pub const STRING: Self = Types(32);
    pub const ARRAY: Self = Types(64);
    pub const OBJECT: Self = Types(128);
    pub const ALL: Self = Types(255);

    pub const fn or(self, other: Self) -> Self {
        Types(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Types(self.0 & other.0)
    }

    pub const fn complement(self) -> Self {
        Types(!self.0)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
