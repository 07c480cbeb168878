//! Masks applied to logits in the CPU's memory.

use std::sync::LazyLock;

use fearless_simd::{Level, dispatch, mask16x32, prelude::*, u16x32};
use pyo3::prelude::*;

use crate::array::{Element, FLOAT16, FLOAT32, INT16, Rows};
use crate::errors::{argument_error, detached};
use crate::numbers::row_indices;
use crate::threads;

const FLOAT16_NEG_INFINITY: u16 = 0xfc00;
const BFLOAT16_NEG_INFINITY: u16 = 0xff80;

/// The vector instructions in use: "avx512", "avx2", "sse4.2" or "portable".
#[pyfunction]
pub fn simd_path() -> &'static str {
    maskwright::simd_path()
}

/// NumPy has no bfloat16, so those logits come as int16.
#[pyfunction]
pub fn apply_bitmask(
    logits: &Bound<'_, PyAny>,
    dtype: &str,
    bitmask: &Bound<'_, PyAny>,
    rows: Option<&Bound<'_, PyAny>>,
) -> PyResult<()> {
    let rows = rows.map(row_indices).transpose()?;
    let (view, banned) = match dtype {
        "float16" => (FLOAT16, FLOAT16_NEG_INFINITY),
        "bfloat16" => (INT16, BFLOAT16_NEG_INFINITY),
        _ => {
            let logits = Rows::new(logits, "logits", FLOAT32)?;
            return apply(logits, bitmask, rows, maskwright::apply_mask);
        }
    };
    static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);
    apply(Rows::new(logits, "logits", view)?, bitmask, rows, |logits, mask| {
        dispatch!(*LEVEL, simd => apply_to_halves(simd, logits, mask, banned));
    })
}

fn apply<T: Element>(
    mut logits: Rows<T>,
    bitmask: &Bound<'_, PyAny>,
    rows: Option<Vec<usize>>,
    kernel: impl Fn(&mut [T], &[u32]) + Sync,
) -> PyResult<()> {
    // A read-only view can claim more rows than could be listed.
    logits.check_writable()?;
    let masks = Rows::bitmask(bitmask)?;
    let (count, given) = (logits.count(), masks.count());
    if rows.is_none() && count != given {
        return Err(argument_error(format!("logits has {count} rows, but bitmask has {given}")));
    }
    let (written, read) = (logits.addresses(), masks.addresses());
    if written.start < read.end && read.start < written.end {
        return Err(argument_error("logits and bitmask share memory".into()));
    }
    let rows = rows.unwrap_or_else(|| (0..count).collect());
    let masks = rows.iter().map(|&row| masks.row(row)).collect::<PyResult<Vec<_>>>()?;
    let mut pairs = Vec::from_iter(logits.rows_mut(&rows)?.into_iter().zip(masks));
    if let [(logits, mask)] = &mut pairs[..] {
        kernel(logits, mask);
        return Ok(());
    }
    detached(bitmask.py(), || {
        threads::for_each(&mut pairs, None, |(logits, mask)| kernel(logits, mask));
        Ok(())
    })
}

/// Writes `banned` over the 16-bit logits that `mask` does not allow or does not reach.
#[inline(always)]
fn apply_to_halves<S: Simd>(simd: S, logits: &mut [u16], mask: &[u32], banned: u16) {
    let (reached, beyond) = logits.split_at_mut(logits.len().min(mask.len() * 32));
    beyond.fill(banned);
    let (vectors, tail) = reached.as_chunks_mut::<32>();
    let all_banned = u16x32::splat(simd, banned);
    // Hides that a lane is stored back unchanged, since masked stores are slow on some processors.
    let zero = std::hint::black_box(0u16);
    for (logits, words) in vectors.chunks_mut(4).zip(mask.chunks(4)) {
        if words == [0; 4] {
            logits.iter_mut().for_each(|logits| all_banned.store_array(logits));
        } else if words != [u32::MAX; 4] {
            for (logits, &word) in logits.iter_mut().zip(words) {
                let values = u16x32::load_array_ref(simd, logits) | zero;
                let allowed = mask16x32::from_bitmask(simd, word.into());
                allowed.select(values, all_banned).store_array(logits);
            }
        }
    }
    for (at, logit) in tail.iter_mut().enumerate() {
        if mask[vectors.len()] >> at & 1 == 0 {
            *logit = banned;
        }
    }
}
