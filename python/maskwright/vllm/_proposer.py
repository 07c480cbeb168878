"""The workers' side of the speculative method in vLLM 0.32, whose runner reads the scheduler's
drafts by itself."""

from __future__ import annotations

from typing import Any

import torch
from vllm.platforms import current_platform
from vllm.v1.sample import rejection_sampler


class Proposer:
    """Proposes nothing."""

    def __init__(self, vllm_config: Any) -> None:
        if current_platform.is_cpu():
            rejection_sampler.expand_batch_to_tokens = _expand_batch_to_tokens

    def load_model(self, target_model: Any) -> None:
        """There is no model."""

    def propose(self, sampled_token_ids: list[list[int]], *_: Any, **__: Any) -> list[list[int]]:
        return [[] for _ in sampled_token_ids]


def _expand_batch_to_tokens(
    x: torch.Tensor,
    cu_num_tokens: torch.Tensor,
    num_tokens: int,
    replace_from: int = 0,
    replace_to: int = 0,
) -> torch.Tensor:
    """Each request's setting, once for each token of its draft.

    vLLM's CPU kernel for this writes into an integer copy. That leaves the drafts' temperature,
    top-k and top-p uninitialised, and then even a masked token can be drawn.
    """
    counts = torch.diff(cu_num_tokens, prepend=cu_num_tokens.new_zeros(1))
    replaced = x.masked_fill(x == replace_from, replace_to)
    return replaced.repeat_interleave(counts.long(), output_size=num_tokens)
