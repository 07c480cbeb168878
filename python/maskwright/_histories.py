"""Finds each row's matcher from its token ids alone.

A runtime's loop tells a processor neither where the prompt ends, nor how beams were reordered, nor
which draft tokens were dropped. But in every mode, a row less its last token begins a row of the
call before.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arguments import explained
from ._bans import Bans
from ._bitmask import allocate_bitmask
from ._compiled import CompiledGrammar
from ._errors import ArgumentError, BatchError
from ._native import Matcher, fill_bitmasks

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


class _Trackers(threading.local):
    """One for each width of logits, since an assistant with another tokenizer has other ids."""

    def __init__(self) -> None:
        self.by_width: dict[int, Tracker] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Trackers, ()


class HistoryProcessor:
    """The base of the logits processors that a runtime calls with all the token ids so far."""

    @explained
    def __init__(
        self,
        grammar: CompiledGrammar | Sequence[CompiledGrammar],
        *,
        max_tokens: int | None = None,
        bans: Bans | None = None,
        drop_leading_space: bool | None = None,
    ) -> None:
        grammars = list(grammar) if isinstance(grammar, Sequence) else [grammar]
        if not grammars or not all(isinstance(one, CompiledGrammar) for one in grammars):
            raise TypeError("pass what maskwright.compile returns, or a list of those")
        self._vocabulary = vocabulary = grammars[0].vocabulary
        if any(one.vocabulary is not vocabulary for one in grammars):
            raise ArgumentError("the grammars must be compiled for one Vocabulary")
        drop = vocabulary.drops_leading_space if drop_leading_space is None else drop_leading_space
        self._starts = [one.matcher(max_tokens, bans, drop_leading_space=drop) for one in grammars]
        self._only_end = allocate_bitmask(1, vocabulary)
        vocabulary._native.fill_eos_bitmask(self._only_end, 0)
        self._trackers = _Trackers()

    def reset(self) -> None:
        """Makes the next prompt start a new text, even if it is an earlier one and its output."""
        self._trackers.by_width.clear()

    def _bitmask(self, ids: NDArray[Any], width: int) -> NDArray[np.int32]:
        """The mask after each row of `ids`, for logits of this width."""
        if (rows := len(ids)) % len(self._starts):
            raise ArgumentError(f"{len(self._starts)} grammars do not fit a batch of {rows} rows")
        tracker = self._trackers.by_width.setdefault(width, Tracker(self._starts))
        matchers = tracker.matchers(ids.astype(np.int64))
        bitmask = allocate_bitmask(len(matchers), self._vocabulary)
        try:
            fill_bitmasks(matchers, bitmask)
        except BatchError as batch:
            raise next(iter(batch.errors.values())) from None
        # A beam of probability 0, a refused draft or a stopped row is off the grammar. Nothing that
        # follows it is used, but sampling needs some token.
        bitmask[[row for row, matcher in enumerate(matchers) if matcher is None]] = self._only_end
        return bitmask
