"""Finds each row's matcher from its token ids alone.

`generate` tells a processor neither where the prompt ends, nor how beams were reordered, nor which
draft tokens were dropped. But in every mode, a row less its last token begins a row of the call
before.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native import Matcher

Ids: TypeAlias = NDArray[np.int64]


class _Histories:
    """The rows of one `generate` call. A matcher stays before the first token that it refused."""

    def __init__(self, prompts: Ids, matchers: list[Matcher], group: int) -> None:
        self.prompts, self.matchers, self.group = prompts, matchers, group
        self.outputs = prompts[:, :0]

    def begins(self, ids: Ids) -> bool:
        return np.array_equal(ids[:, : self.prompts.shape[1]], self.prompts)

    def follow(self, ids: Ids) -> list[Matcher | None] | None:
        """Each row's matcher, which is None off the grammar; or None if no row goes on."""
        outputs = ids[:, self.prompts.shape[1] :]
        parents = self._parents(outputs[:, :-1])
        if parents is None:
            return None
        self.outputs = outputs
        self.matchers = [
            self.matchers[parent] if parent == row else self.matchers[parent].fork()
            for row, parent in enumerate(parents)
        ]
        rows = [_step(*row) for row in zip(self.matchers, outputs, strict=True)]
        return rows if any(rows) else None

    def _parents(self, starts: Ids) -> list[int] | None:
        known = self.outputs[:, : starts.shape[1]]
        if known.shape != starts.shape:
            return None
        parents = list(range(len(starts)))
        for row in np.flatnonzero((known != starts).any(axis=1)).tolist():
            first = row - row % self.group
            same = np.flatnonzero((known[first : first + self.group] == starts[row]).all(axis=1))
            if same.size == 0:
                return None
            parents[row] = first + int(same[0])
        return parents


def _step(matcher: Matcher, output: Ids) -> Matcher | None:
    kept, accepted = max(len(output) - 1, 0), matcher.accepted_tokens()
    if accepted > kept:
        matcher.rollback(accepted - kept)
    # What follows end-of-sequence is padding.
    if len(output) == 0 or matcher.is_finished():
        return matcher
    return matcher if accepted >= kept and _accepts(matcher, int(output[-1])) else None


def _accepts(matcher: Matcher, token: int) -> bool:
    return 0 <= token < matcher.vocabulary.size and matcher.accept_token(token)


class Tracker:
    """Tells a step of a known `generate` call from the start of a new one."""

    def __init__(self, starts: list[Matcher]) -> None:
        """`starts` has a matcher for each group of rows."""
        self._starts = starts
        # Each one's prompts begin those of the next. A refused draft token looks like a new, longer
        # prompt, so the earlier ones are kept until a call shows which it was.
        self._calls: list[_Histories] = []

    def matchers(self, ids: Ids) -> list[Matcher | None]:
        """The matcher after each row of `ids`, or None for a row that has left the grammar."""
        while self._calls and not self._calls[-1].begins(ids):
            self._calls.pop()
        for position in reversed(range(len(self._calls))):
            if rows := self._calls[position].follow(ids):
                del self._calls[position + 1 :]
                return rows
        group = len(ids) // len(self._starts)
        matchers = [start.fork() for start in self._starts for _ in range(group)]
        self._calls.append(_Histories(ids, matchers, group))
        return list(matchers)
