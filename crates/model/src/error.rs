//! Errors, each with what was being done and why it failed.

use std::fmt::Display;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A model could not be fetched, read or run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        // With RUST_BACKTRACE set, candle puts a backtrace after its first line.
        Error(message.to_string().split("\n   0: ").next().unwrap_or_default().to_owned())
    }
}

pub(crate) trait Context<T> {
    /// Puts `subject` before the cause.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(format_args!("{subject}: {cause}")))
    }
}
