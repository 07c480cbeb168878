"""A grammar joined with a vocabulary."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _native
from ._bans import Bans
from ._grammar import Grammar
from ._native import Matcher
from ._stored import Stored
from ._vocabulary import Vocabulary


class CompiledGrammar(Stored):
    """A grammar ready for one vocabulary. Its matchers share its stored masks, across threads."""

    __module__ = "maskwright"

    _native: _native.CompiledGrammar

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        if not isinstance(grammar, Grammar) or not isinstance(vocabulary, Vocabulary):
            given = f"a {type(grammar).__name__} and a {type(vocabulary).__name__}"
            raise TypeError(f"a compile takes a Grammar and a Vocabulary, not {given}")
        self._native = grammar._native.compile(vocabulary._native)
        self._grammar, self._vocabulary = grammar, vocabulary

    @property
    def vocabulary(self) -> Vocabulary:
        """The vocabulary that the masks are for."""
        return self._vocabulary

    def matcher(
        self,
        max_tokens: int | None = None,
        bans: Bans | None = None,
        *,
        drop_leading_space: bool = False,
        stop_token_ids: Iterable[int] = (),
    ) -> Matcher:
        """A matcher at the start of a new output.

        With `max_tokens` the text is complete by that many tokens, end-of-sequence included, or
        this raises `BudgetError`. Pass `vocabulary.drops_leading_space` as `drop_leading_space`
        when the output is decoded without its prompt. `stop_token_ids` end this output as
        end-of-sequence does, and never match text.
        """
        banned = None if bans is None else bans._for(self._vocabulary)
        return self._native.matcher(
            self._vocabulary, max_tokens, banned, drop_leading_space, stop_token_ids
        )

    def precompute(self) -> None:
        """Stores the masks of the reachable states now, up to `Limits.cache_bytes`."""
        self._native.precompute()

    def _save(self) -> dict[str, Any]:
        return {"grammar": self._grammar, "vocabulary": self._vocabulary}


def compile(grammar: Grammar, vocabulary: Vocabulary) -> CompiledGrammar:
    """Joins a grammar with a vocabulary."""
    return CompiledGrammar(grammar, vocabulary)
