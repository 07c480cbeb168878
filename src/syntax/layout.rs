//! The whitespace and the escapes that a caller allows in JSON.

use super::options::{GrammarOptions, Whitespace};
use crate::error::{Error, ErrorKind, Result};
use crate::support::ByteSet;

pub(crate) const SPACES: ByteSet = ByteSet::of(b" \t\n\r");

/// What the caller chose about spellings.
#[derive(Clone)]
pub(crate) struct Layout {
    /// The longest run of free whitespace.
    pub longest_run: u16,
    /// The whitespace that must follow a comma, and that which must follow a colon.
    pub gaps: [Box<[u8]>; 2],
    pub escaped_constants: bool,
}

impl Layout {
    pub fn new(options: &GrammarOptions) -> Result<Self> {
        let gap = |separator: &str, mark: char| {
            let gap = separator.strip_prefix(mark).map(str::as_bytes);
            gap.filter(|gap| gap.len() < 256 && gap.iter().all(|&byte| SPACES.contains(byte)))
                .map(Box::from)
                .ok_or_else(|| {
                    let cause =
                        format!("separator {separator:?} is not '{mark}' followed by whitespace");
                    Error::new(ErrorKind::Argument, cause)
                })
        };
        let (longest_run, gaps) = match &options.whitespace {
            Whitespace::UpTo(longest) => (*longest, Default::default()),
            Whitespace::Compact => (0, Default::default()),
            Whitespace::Separators { comma, colon } => (0, [gap(comma, ',')?, gap(colon, ':')?]),
        };
        Ok(Layout { longest_run, gaps, escaped_constants: options.escaped_constants })
    }
}
