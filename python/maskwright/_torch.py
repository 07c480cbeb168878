"""Masks applied to torch tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError

Array: TypeAlias = NDArray[Any] | torch.Tensor
Kernel: TypeAlias = Callable[[torch.Tensor, torch.Tensor, torch.Tensor | None], None]

_DTYPES = {torch.float32: "float32", torch.float16: "float16", torch.bfloat16: "bfloat16"}


def apply_bitmask(
    logits: torch.Tensor, bitmask: Array, rows: Iterable[SupportsIndex] | Array | None
) -> None:
    """`maskwright.apply_bitmask` for logits that are a tensor."""
    dtype = _DTYPES.get(logits.dtype)
    if dtype is None:
        wanted = "float32, float16 or bfloat16"
        raise TypeError(f"logits must have dtype {wanted}, but has {logits.dtype}")
    if logits.requires_grad:
        apply_with(apply_with_operators, logits, bitmask, rows)
    elif logits.is_cpu:
        bits = logits.view(torch.int16) if dtype == "bfloat16" else logits
        listed = rows.tolist() if isinstance(rows, torch.Tensor) else rows
        _native.apply_bitmask(bits, dtype, bitmask, listed)
    else:
        apply_with(
            _cuda_kernel() if logits.is_cuda else apply_with_operators, logits, bitmask, rows
        )


@cache
def _cuda_kernel() -> Kernel:
    # torch brings Triton along on Linux only.
    if find_spec("triton") is None:
        return apply_with_operators
    from ._triton import apply_with_triton

    return apply_with_triton


def apply_with(
    kernel: Kernel,
    logits: torch.Tensor,
    bitmask: Array,
    rows: Iterable[SupportsIndex] | Array | None,
) -> None:
    """Checks the arguments, brings them to the device of the logits, and runs `kernel`."""
    if not isinstance(bitmask, torch.Tensor):
        if not isinstance(bitmask, np.ndarray):
            found = type(bitmask).__name__
            raise TypeError(f"bitmask must be a NumPy array or a torch tensor, not a {found}")
        bitmask = torch.tensor(bitmask)
    if bitmask.dtype != torch.int32:
        raise TypeError(f"bitmask must have dtype int32, but has {bitmask.dtype}")
    logits, bitmask = _as_rows(logits, "logits"), _as_rows(bitmask, "bitmask")
    (count, width), given, device = logits.shape, bitmask.shape[0], logits.device
    if count > 1 and logits.stride(0) < width:
        raise ArgumentError(f"the rows of logits overlap: their stride is {logits.stride(0)}")
    if rows is None and count != given:
        raise ArgumentError(f"logits has {count} rows, but bitmask has {given}")
    chosen = None if rows is None else _chosen_rows(rows, min(count, given), device)
    if count > 0 and (chosen is None or chosen.shape[0] > 0):
        kernel(logits, bitmask if bitmask.device == device else bitmask.to(device), chosen)


def _as_rows(tensor: torch.Tensor, name: str) -> torch.Tensor:
    shape = tensor.shape
    if not 1 <= len(shape) <= 2 or shape[-1] == 0:
        wanted = "1 or 2 dimensions and rows that are not empty"
        raise ArgumentError(f"{name} must have {wanted}, but has shape {list(shape)}")
    if tensor.stride(-1) != 1 and shape[-1] > 1:
        stride = tensor.stride(-1)
        raise ArgumentError(f"each row of {name} must be contiguous, but its stride is {stride}")
    return tensor if len(shape) == 2 else tensor.unsqueeze(0)


def _chosen_rows(
    rows: Iterable[SupportsIndex] | Array, count: int, device: torch.device
) -> torch.Tensor:
    if isinstance(rows, torch.Tensor) and not rows.is_cpu:
        # Reading these would wait for the device, so the kernels skip any that is out of range.
        if rows.dim() != 1 or rows.dtype not in (torch.int32, torch.int64):
            raise TypeError(
                f"rows must be int32 or int64 of 1 dimension, not {rows.dtype} of {rows.dim()}"
            )
        return rows.to(device).contiguous()
    given = rows.tolist() if isinstance(rows, torch.Tensor | np.ndarray) else list(rows)
    if bool in map(type, given):
        raise TypeError("rows must be indices, not bool")
    listed = list(map(operator.index, given))
    if listed and not 0 <= min(listed) <= max(listed) < count:
        row = min(listed) if min(listed) < 0 else max(listed)
        raise IndexError(f"row {row} is out of range: logits and bitmask share {count} rows")
    if len(set(listed)) < len(listed):
        raise ArgumentError("a row stands twice in rows")
    return torch.tensor(listed, dtype=torch.int32).to(device, non_blocking=device.type == "cuda")


def apply_with_operators(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    """The kernel for any device, and for autograd."""
    count, device = min(logits.shape[0], bitmask.shape[0]), logits.device
    shifts = torch.arange(32, dtype=torch.int32, device=device)
    banned = (bitmask[:count, :, None] >> shifts & 1 == 0).flatten(1)
    banned = torch.nn.functional.pad(banned, (0, logits.shape[1] - banned.shape[1]), value=True)
    if rows is not None:
        banned &= (torch.arange(count, device=device)[:, None] == rows).any(1, keepdim=True)
    logits[:count].masked_fill_(banned, -torch.inf)
