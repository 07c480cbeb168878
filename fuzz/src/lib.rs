//! What the fuzz targets check. Each file of `fuzz_targets/` calls one module of [`targets`].

mod choices;
#[path = "../../tests/common/mod.rs"]
mod common;
mod generate;
mod notes;
pub mod targets;
mod walks;

use maskwright::{ErrorKind, Result};

pub use choices::Choices;

/// Runs one target on one input. A target panics at a fault, and returns an error only where it
/// meets a limit, which ends that input.
pub fn run(target: fn(&[u8], &mut Choices) -> Result<()>, input: &[u8]) {
    notes::begin();
    if let Err(error) = target(input, &mut Choices::new(input)) {
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        notes::note(format_args!("limit: {error}"));
    }
}
