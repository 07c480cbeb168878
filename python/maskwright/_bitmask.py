"""Bitmasks, and applying them to logits."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import explained
from ._vocabulary import Vocabulary

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"


@explained
def allocate_bitmask(rows: int, vocabulary: Vocabulary | int) -> NDArray[np.int32]:
    """An int32 array for a vocabulary, or for a number of logits, that allows every token."""
    size = vocabulary.size if isinstance(vocabulary, Vocabulary) else vocabulary
    return np.full((rows, (size + 31) // 32), -1, dtype=np.int32)


def apply_bitmask(
    logits: Array, bitmask: Array, rows: Iterable[SupportsIndex] | Array | None = None
) -> None:
    """Writes -inf over the logits that the bitmask does not allow, and over those past its bits.

    `logits` is a NumPy or MLX array or a torch tensor on any device, of float32, float16 or
    bfloat16. Row `r` of the bitmask goes with row `r` of the logits, for each `r` in `rows` or else
    for all.
    """
    if isinstance(logits, np.ndarray):
        if logits.dtype == np.float32:
            _native.apply_bitmask(logits, "float32", bitmask, rows)
        elif logits.dtype == np.float16:
            _native.apply_bitmask(logits, "float16", bitmask, rows)
        else:
            raise TypeError(f"logits must have dtype float32 or float16, but has {logits.dtype}")
    elif "torch" in sys.modules and isinstance(logits, sys.modules["torch"].Tensor):
        import maskwright._torch

        maskwright._torch.apply_bitmask(logits, bitmask, rows)
    elif (mx := sys.modules.get("mlx.core")) and isinstance(logits, mx.array):
        # Only MLX may write to its arrays, so the mask is laid out beside them.
        refused = np.zeros(logits.shape, np.float32)
        _native.apply_bitmask(refused, "float32", bitmask, rows)
        logits[:] = mx.where(mx.array(refused < 0), -np.inf, logits)
    else:
        found = type(logits).__name__
        raise TypeError(
            f"logits must be an MLX array, a NumPy array or a torch tensor, not a {found}"
        )
