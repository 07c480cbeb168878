//! `maskwright-llama-server` takes llama-server's arguments. It starts that program on a private
//! socket with our library preloaded, and listens in its place.

#[cfg(target_os = "linux")]
mod arguments;
#[cfg(target_os = "linux")]
mod keys;
#[cfg(target_os = "linux")]
mod launch;
#[cfg(target_os = "linux")]
mod proxy;
#[cfg(target_os = "linux")]
mod request;

use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    let ended = launch::run();
    #[cfg(not(target_os = "linux"))]
    let ended = Err("maskwright-llama-server runs on Linux only");
    ended.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
