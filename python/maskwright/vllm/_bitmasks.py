"""The masks of a whole batch, in one native call."""

from __future__ import annotations

from itertools import accumulate
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vllm.v1.structured_output import StructuredOutputManager

from .. import allocate_bitmask
from .._serving import steps
from ._backend import is_constrained

own_bitmask = StructuredOutputManager.grammar_bitmask
_matcher = attrgetter("structured_output_request.grammar.matcher")
# The property takes longer than a mask. The scheduler has read it, which leaves its value here.
_stored_matcher = attrgetter("structured_output_request._grammar.matcher")


class _Layout:
    """Where a manager's rows go. vLLM 0.32 packs them, and 0.36 gives each request a block."""

    def __init__(self, manager: Any, requests: dict[str, Any], name: str) -> None:
        rows, self.words = own_bitmask(manager, requests, [name], {}).shape
        self.block = rows if rows > 1 else None
        self.bitmask = allocate_bitmask(0, 32 * self.words)

    def first_rows(self, count: int, drafts: list[Any] | None) -> list[int]:
        """The first row of each request, and then the number of rows."""
        if self.block or not drafts:
            block = self.block or 1
            return list(range(0, (count + 1) * block, block))
        return list(accumulate((len(draft) + 1 for draft in drafts), initial=0))

    def rows(self, count: int) -> NDArray[np.int32]:
        """The same memory at each step, as with vLLM's own."""
        if count > len(self.bitmask):
            self.bitmask = allocate_bitmask(2 * count, 32 * self.words)
        return self.bitmask[:count]


def grammar_bitmask(
    self: StructuredOutputManager,
    requests: dict[str, Any],
    structured_output_request_ids: list[str],
    scheduled_spec_decode_tokens: dict[str, list[int]],
    *added: Any,
    **added_keywords: Any,
) -> Any:
    names, scheduled = structured_output_request_ids, scheduled_spec_decode_tokens
    if not names or added or added_keywords or self.vllm_config.model_config.is_diffusion:
        return own_bitmask(self, requests, names, scheduled, *added, **added_keywords)
    layout = vars(self).get("_maskwright_layout")
    if layout is None:
        layout = self._maskwright_layout = _Layout(self, requests, names[0])
    batch = [requests[name] for name in names]
    drafts = [scheduled.get(name, ()) for name in names] if scheduled else None
    *firsts, count = layout.first_rows(len(names), drafts)
    bitmask = layout.rows(count)
    if self.reasoner_cls is not None:
        # vLLM finds where reasoning ends, and the first mask after it may need a new budget.
        ours = [at for at, request in enumerate(batch) if _is_under_way(self, request)]
        theirs = sorted(set(range(len(batch))).difference(ours))
        if theirs:
            ends = [*firsts[1:], count]
            rows = np.concatenate([np.arange(firsts[at], ends[at]) for at in theirs])
            bitmask[rows] = own_bitmask(self, requests, [names[at] for at in theirs], scheduled)
            batch, firsts = [batch[at] for at in ours], [firsts[at] for at in ours]
            drafts = drafts and [drafts[at] for at in ours]
    try:
        matchers = list(map(_stored_matcher, batch))
    except AttributeError:
        matchers = list(map(_matcher, batch))
    steps.fill_batch(matchers, bitmask, firsts, drafts, repeats_refusal=layout.block is None)
    return bitmask


def _is_under_way(manager: Any, request: Any) -> bool:
    return is_constrained(manager, request) and _matcher(request).accepted_tokens() > 0
