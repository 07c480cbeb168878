"""The workers' side of the speculative method in vLLM 0.36.

That runner takes only the lengths of the scheduler's drafts, and reads their tokens from a table
that its speculator has filled. So the scheduler's tokens are copied there before each pass.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from vllm.v1.worker.gpu.spec_decode.speculator import BaseSpeculator

from ._model import is_drafting

# vLLM's mark for a slot without a token.
_NONE = -1


class Speculator(BaseSpeculator):
    """Proposes nothing."""

    def __init__(self, vllm_config: Any, device: torch.device) -> None:
        shape = vllm_config.scheduler_config.max_num_seqs, vllm_config.num_speculative_tokens
        self.empty = torch.full(shape, _NONE, dtype=torch.int64, device=device)
        _patch_runner()

    def init_cudagraph_manager(self, cudagraph_mode: Any) -> None:
        """There is nothing to run."""

    def capture(self) -> None:
        """There is nothing to run."""

    def propose(self, input_batch: Any, *_: Any, **__: Any) -> torch.Tensor:
        return self.empty[: input_batch.num_reqs]


@functools.cache
def _patch_runner() -> None:
    from vllm.v1.worker.gpu.model_runner import GPUModelRunner

    own = GPUModelRunner.update_requests

    @functools.wraps(own)
    def update_requests(self: GPUModelRunner, scheduler_output: Any) -> None:
        own(self, scheduler_output)
        if is_drafting(self.vllm_config):
            copy_drafts(scheduler_output.scheduled_spec_decode_tokens, self.req_states)

    GPUModelRunner.update_requests = update_requests


def copy_drafts(drafts: dict[str, list[int]], states: Any) -> None:
    """Writes each request's draft into its row of the runner's table."""
    if not drafts:
        return
    table = states.draft_tokens
    rows = np.full((len(drafts), table.shape[1]), _NONE, dtype=np.int64)
    for row, draft in zip(rows, drafts.values(), strict=True):
        row[: len(draft)] = draft
    indices = torch.tensor([states.req_id_to_index[name] for name in drafts])
    table[indices.to(table.device)] = torch.from_numpy(rows).to(table.device, table.dtype)
