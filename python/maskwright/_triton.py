"""The CUDA kernel."""

import torch
import triton
import triton.language as tl

BLOCK = 4096


@triton.jit(do_not_specialize=["count"])
def _mask_block(
    logits: tl.tensor,
    bitmask: tl.tensor,
    rows: tl.tensor,
    count: tl.int32,
    width: tl.tensor,
    words: tl.tensor,
    logits_stride: tl.tensor,
    bitmask_stride: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    if rows is not None:
        row = tl.load(rows + row).to(tl.int64)
    if (row >= 0) & (row < count):
        token = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
        word = tl.load(bitmask + row * bitmask_stride + token // 32, token // 32 < words, 0)
        is_banned = (word >> (token % 32)) & 1 == 0
        tl.store(logits + row * logits_stride + token, -float("inf"), is_banned & (token < width))


def apply_with_triton(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    """Runs on the current stream of the logits' device."""
    (count, width), (given, words) = logits.shape, bitmask.shape
    grid = (count if rows is None else rows.shape[0], (width + BLOCK - 1) // BLOCK)
    with torch.cuda.device_of(logits):
        _mask_block[grid](
            logits,
            bitmask,
            rows,
            min(count, given),
            width,
            words,
            logits.stride(0),
            bitmask.stride(0),
            BLOCK,
        )
