"""A grammar joined with a vocabulary."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._arguments import explained, fault
from ._bans import Bans, native_bans
from ._grammar import Grammar
from ._native import CompiledGrammar as NativeCompiled
from ._native import Matcher, Parser
from ._recipe import Recipe, follow
from ._stored import Stored
from ._vocabulary import Vocabulary


@explained
class CompiledGrammar(Stored):
    """A grammar ready for one vocabulary. Its matchers share its stored masks, across threads."""

    __module__ = "maskwright"

    _native: NativeCompiled

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._native = grammar._native.compile(vocabulary._native)
        self._recipe, self._vocabulary = grammar._recipe, vocabulary

    @classmethod
    def _of(cls, native: NativeCompiled, recipe: Recipe, vocabulary: Vocabulary) -> CompiledGrammar:
        compiled = cls.__new__(cls)
        compiled._native, compiled._recipe, compiled._vocabulary = native, recipe, vocabulary
        return compiled

    @property
    def vocabulary(self) -> Vocabulary:
        """The vocabulary that the masks are for."""
        return self._vocabulary

    def matcher(
        self,
        max_tokens: int | None = None,
        bans: Bans | None = None,
        *,
        stop_token_ids: Iterable[int] = (),
        drop_leading_space: bool = False,
        end_repetition: bool = False,
    ) -> Matcher:
        """A matcher at the start of a new output.

        With `max_tokens` the text is complete by that many tokens, end-of-sequence included, or
        this raises `BudgetError`. `stop_token_ids` end the text as end-of-sequence does. Pass
        `vocabulary.drops_leading_space` as `drop_leading_space` when the output is decoded without
        its prompt. `end_repetition` closes a JSON string or array that keeps repeating itself.
        """
        banned = native_bans(bans, self._vocabulary)
        return self._native.matcher(
            self._vocabulary, max_tokens, banned, stop_token_ids, drop_leading_space, end_repetition
        )

    def parser(
        self, *, stop_token_ids: Iterable[int] = (), drop_leading_space: bool = False
    ) -> Parser:
        """A parser at the start of a new output. Give it the options that the matcher had."""
        return self._native.parser(stop_token_ids, drop_leading_space)

    def precompute(self) -> None:
        """Stores the masks of the reachable states now, up to `Limits.cache_bytes`."""
        self._native.precompute()

    def memory_bytes(self) -> int:
        """An estimate of the memory that it holds now, which grows as it stores masks."""
        return self._native.memory_bytes()

    def _save(self) -> dict[str, Any]:
        return {"steps": self._recipe.steps(), "vocabulary": self._vocabulary}

    def _load(self, saved: dict[str, Any]) -> None:
        (self._recipe, grammar), self._vocabulary = follow(saved["steps"]), saved["vocabulary"]
        self._native = grammar.compile(self._vocabulary._native)


def compile(grammar: Grammar, vocabulary: Vocabulary) -> CompiledGrammar:
    """Joins a grammar with a vocabulary."""
    if not isinstance(grammar, Grammar) or not isinstance(vocabulary, Vocabulary):
        why = fault("grammar", grammar, Grammar) or fault("vocabulary", vocabulary, Vocabulary)
        raise TypeError(f"a compile takes a Grammar and a Vocabulary: {why}")
    return CompiledGrammar(grammar, vocabulary)
