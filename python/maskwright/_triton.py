"""The CUDA kernel.

A store under a mask of single logits cannot be vectorised, and writes parts of memory sectors. So
where rows are aligned, groups of logits are skipped, filled or rewritten as a whole.
"""

import torch
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["count"])  # type: ignore[untyped-decorator]
def _mask_block(
    logits: tl.tensor,
    bitmask: tl.tensor,
    rows: tl.tensor,
    count: tl.tensor,
    width: tl.tensor,
    words: tl.tensor,
    logits_stride: tl.tensor,
    bitmask_stride: tl.tensor,
    BLOCK: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    if rows is not None:
        row = tl.load(rows + row)
    if (row >= 0) & (row < count):
        logits += row.to(tl.int64) * logits_stride
        bitmask += row.to(tl.int64) * bitmask_stride
        first = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK // GROUP)[:, None] * GROUP
        word = tl.load(bitmask + first // 32, first // 32 < words, 0)
        ALL: tl.constexpr = (1 << GROUP) - 1
        allowed = (word >> (first % 32)) & ALL
        if GROUP == 1:
            tl.store(logits + first, -float("inf"), (allowed == 0) & (first < width))
        else:
            lane = tl.arange(0, GROUP)[None, :]
            is_written = (first + lane < width) & (allowed != ALL)
            values = tl.load(logits + first + lane, is_written & (allowed != 0))
            masked = tl.full([1, 1], -float("inf"), tl.float32).to(values.dtype)
            values = tl.where((allowed >> lane) & 1 != 0, values, masked)
            tl.store(logits + first + lane, values, is_written)


def apply_with_triton(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    """Runs on the current stream of the logits' device."""
    (count, width), (given, words), stride = logits.shape, bitmask.shape, logits.stride(0)
    # Triton knows of an argument only whether 16 divides it.
    is_aligned = (logits.data_ptr() | width | stride) % 16 == 0
    block, group = (2048, 8) if is_aligned else (1024, 1)
    grid = count if rows is None else rows.shape[0], (width + block - 1) // block
    sizes = min(count, given), width, words, stride, bitmask.stride(0)
    with torch.cuda.device(logits.get_device()):
        _mask_block[grid](logits, bitmask, rows, *sizes, block, group)
