"""One forward pass over several of `transformers`' attention caches.

Each text keeps a cache of its own, so that rows can stop, and take back drafts, one at a time. For
a pass the caches are stacked with their ends aligned, and the new tokens follow them. Padding thus
stands only before and after a text, never inside it, where it would shift a sliding window:

    . . a b c | D E .      `.` is padding, and the capitals are new
    f g h i j | K L M
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer


def is_plain(cache: Any) -> bool:
    """Whether it holds only keys and values, which can be stacked and cut."""
    kinds: set[type] = {DynamicLayer}
    if hasattr(DynamicSlidingWindowLayer, "activate_past_recording"):
        kinds.add(DynamicSlidingWindowLayer)
    return all(type(layer) in kinds for layer in cache.layers)


def keep_next_pass(cache: Any) -> None:
    """Has a sliding window drop what has left it, and keep all that the next pass adds."""
    for layer in cache.layers:
        if layer.is_sliding:
            layer.activate_past_recording()
            if layer.is_initialized:
                layer.crop(0)


def groups(lengths: Sequence[int], spare_tokens: int) -> list[list[int]]:
    """The rows of each pass. A further pass has to save more than `spare_tokens` of padding."""
    rows = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    passes = [rows[:1]]
    for done, row in enumerate(rows[1:], 1):
        saved = (lengths[passes[-1][0]] - lengths[row]) * (len(rows) - done)
        if saved > spare_tokens:
            passes.append([])
        passes[-1].append(row)
    return [sorted(group) for group in passes if group]


class Batch:
    """Some caches and their new tokens, as the inputs of one pass."""

    def __init__(self, caches: Sequence[Any], tokens: Sequence[list[int]], stacked: Any) -> None:
        """`stacked` is an empty cache, which takes the states of all the others."""
        self.caches, self.tokens, self.stacked = caches, tokens, stacked
        self.pasts = [cache.get_seq_length() for cache in caches]
        self.width = max(map(len, tokens))
        # Prompts end together, so that only the last positions need logits.
        self.ends = [len(new) if any(self.pasts) else self.width for new in tokens]
        keep_next_pass(stacked)
        for layer, own in self._layers():
            if any(one.is_initialized for one in own):
                keys, values = [one.keys for one in own], [one.values for one in own]
                _set(layer, _stack(keys), _stack(values))
                if layer.is_sliding:
                    layer.cumulative_length = max(self.pasts)

    def inputs(self) -> dict[str, torch.Tensor]:
        """The ids, positions and attention mask."""
        longest = max(self.pasts)
        ids = torch.zeros((len(self.tokens), self.width), dtype=torch.long)
        positions = torch.zeros_like(ids)
        mask = torch.zeros((len(self.tokens), longest + self.width), dtype=torch.long)
        for row, (past, new, end) in enumerate(
            zip(self.pasts, self.tokens, self.ends, strict=True)
        ):
            start = end - len(new)
            ids[row, start:end] = torch.tensor(new)
            positions[row, start:end] = torch.arange(past, past + len(new))
            # No token sees the padding that follows it, so that needs no mask.
            mask[row, longest + start - past :] = 1
        return {"input_ids": ids, "position_ids": positions, "attention_mask": mask}

    def unstack(self) -> None:
        """After the pass, gives each cache a view of its own states."""
        for layer, own in self._layers():
            # A layer that shares another's states has none.
            if not layer.is_initialized:
                continue
            for row, (one, new, end) in enumerate(zip(own, self.tokens, self.ends, strict=True)):
                stop = layer.keys.shape[-2] - self.width + end
                start = stop - len(new) - _length(one.keys)
                part = slice(row, row + 1), slice(None), slice(start, stop)
                _set(one, layer.keys[part], layer.values[part])
                if one.is_sliding:
                    one.cumulative_length += len(new)

    def _layers(self) -> list[tuple[Any, list[Any]]]:
        return [
            (layer, [cache.layers[index] for cache in self.caches])
            for index, layer in enumerate(self.stacked.layers)
        ]


def _set(layer: Any, keys: torch.Tensor, values: torch.Tensor) -> None:
    """Gives a layer these states, which its `update` would copy."""
    if not layer.is_initialized:
        layer.lazy_initialization(keys, values)
    layer.keys, layer.values = keys, values


def _length(states: torch.Tensor | None) -> int:
    return 0 if states is None or states.numel() == 0 else states.shape[-2]


def _stack(rows: list[torch.Tensor | None]) -> torch.Tensor:
    """One tensor in which all rows end together, after zeros."""
    longest = max(rows, key=_length)
    assert longest is not None
    stacked = longest.new_empty((len(rows), *longest.shape[1:]))
    for row, states in enumerate(rows):
        start = stacked.shape[-2] - _length(states)
        stacked[row, :, :start] = 0
        if states is not None and _length(states):
            stacked[row, :, start:] = states[0]
    return stacked
