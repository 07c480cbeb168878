//! The limits on reading one schema.

use crate::error::Result;
use crate::limits::Limits;
use crate::work;

/// Text that is copied or hashed costs one unit of work for this many bytes.
const BYTES_PER_UNIT: usize = 16;

pub(super) struct Budget<'a> {
    pub limits: &'a Limits,
}

impl<'a> Budget<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Budget { limits }
    }

    #[inline]
    pub fn spend(&self, units: usize) -> Result<()> {
        work::spend(units)
    }

    pub fn spend_on_text(&self, text: &str) -> Result<()> {
        self.spend(1 + text.len() / BYTES_PER_UNIT)
    }
}
