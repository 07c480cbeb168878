"""The masks of a batch's draft trees, in one native call. SGLang has no hook for that."""

from __future__ import annotations

import functools
from typing import Any

import torch
from sglang.srt.utils.device import is_pin_memory_available

from .._serving import steps
from .._serving.interface import unmet

_PARAMETERS = (
    "grammars retrieve_next_token_cpu retrieve_next_sibling_cpu draft_tokens_cpu vocab_size"
)


@functools.cache
def install(ours: type) -> None:
    """Takes over the batches whose grammars are all of the class `ours`."""
    if any(unmet({"sglang.srt.sampling.grammar_mask:_generate_token_bitmask": _PARAMETERS})):
        steps.logger.warning("This SGLang fills the masks of drafts one row at a time.")
        return
    from sglang.srt.sampling import grammar_mask

    own = grammar_mask._generate_token_bitmask

    def generate_token_bitmask(
        grammars: list[Any],
        children: torch.Tensor,
        siblings: torch.Tensor,
        tokens: torch.Tensor,
        vocab_size: int,
    ) -> Any:
        rows = [row for row, grammar in enumerate(grammars) if grammar is not None]
        if not rows or any(type(grammars[row]) is not ours for row in rows):
            return own(grammars, children, siblings, tokens, vocab_size)
        nodes, words = tokens.shape[-1], (vocab_size + 31) // 32
        pinned = is_pin_memory_available()
        bitmask = torch.empty((tokens.numel(), words), dtype=torch.int32, pin_memory=pinned)
        if len(rows) < len(grammars):
            # The native call writes every row of the others.
            free = [row for row, grammar in enumerate(grammars) if grammar is None]
            bitmask.view(len(grammars), -1)[free] = -1
            children, siblings, tokens = children[rows], siblings[rows], tokens[rows]
        trees = list(zip(children.tolist(), siblings.tolist(), strict=True))
        matchers, firsts = [grammars[row].matcher for row in rows], [row * nodes for row in rows]
        # A tree's root is the latest accepted token.
        steps.fill_batch(matchers, bitmask, firsts, tokens[:, 1:].tolist(), trees)
        return bitmask, grammars[rows[-1]]

    grammar_mask._generate_token_bitmask = generate_token_bitmask
