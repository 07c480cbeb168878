//! Vector kernels, each written once and compiled for every instruction set.
//!
//! All paths give the same bits: vectors have 16 lanes everywhere, sums are taken in one order, and
//! no multiply is fused with an add.

mod masking;
mod weights;

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use fearless_simd::Level;

pub(crate) use weights::{Cutoff, Softmax, Weights};

const LANES: usize = 16;

/// The number of scores in a [`Block`].
pub(crate) const BLOCK: usize = 128;

/// The unit in which scores are summarised and skipped. A score is finite or -inf.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub(crate) struct Block(pub(crate) [f32; BLOCK]);

impl Block {
    pub(crate) const EMPTY: Block = Block([f32::NEG_INFINITY; BLOCK]);
}

/// The kernels for one instruction set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernels {
    name: &'static str,
    level: Level,
}

impl Default for Kernels {
    /// The path that `MASKWRIGHT_SIMD` names if this processor has it, or else the widest.
    fn default() -> Self {
        static CHOSEN: LazyLock<Kernels> = LazyLock::new(|| {
            let (wanted, paths) = (std::env::var("MASKWRIGHT_SIMD"), Kernels::available());
            let named = paths.iter().find(|path| wanted.as_deref() == Ok(path.name));
            *named.unwrap_or(&paths[0])
        });
        *CHOSEN
    }
}

impl Kernels {
    /// The paths that this processor can run, widest first.
    fn available() -> Vec<Self> {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let paths = [
            ("avx512", Level::new().as_avx512().map(Level::Avx512)),
            ("avx2", Level::new().as_avx2().map(Level::Avx2)),
            ("sse4.2", Level::new().as_sse4_2().map(Level::Sse4_2)),
            ("portable", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let paths = [("portable", Some(Level::new()))];
        let kernels = |(name, level): (_, Option<_>)| Some(Kernels { name, level: level? });
        paths.into_iter().filter_map(kernels).collect()
    }
}

/// The vector instructions in use: `avx512`, `avx2`, `sse4.2` or `portable` (NEON on 64-bit Arm,
/// SSE2 on x86).
///
/// It is the widest that the processor has, unless the environment variable `MASKWRIGHT_SIMD` names
/// another that it has. The variable is read once. The choice changes speed and never a result.
pub fn simd_path() -> &'static str {
    Kernels::default().name
}
