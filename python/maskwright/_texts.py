"""Random texts of a grammar, for tests and fuzzing."""

from __future__ import annotations

import random
from collections.abc import Callable

from . import _native
from ._arguments import explained
from ._grammar import Grammar


@explained
class TextGenerator:
    """Writes random texts of a grammar, with no model and no tokenizer.

    `max_bytes` defaults to 4,096 more than the shortest text has.
    """

    def __init__(
        self, grammar: Grammar, *, max_bytes: int | None = None, seed: int | None = None
    ) -> None:
        self._native = _native.TextGenerator(grammar._native, max_bytes)
        self._seeds = random.Random(seed)

    def sample(self) -> str:
        """A valid text. Bounds, empty and longest strings, and escapes come often."""
        return self._native.sample(self._seeds.getrandbits(64))

    def mutate(self, text: str | bytes) -> str:
        """A valid text that differs from `text` in one place. An invalid `text` is repaired."""
        data = text.encode() if isinstance(text, str) else text
        return self._native.mutate(data, self._seeds.getrandbits(64))

    def near_miss(self) -> str:
        """An invalid text that is one small change away from a valid one."""
        return self._native.near_miss(self._seeds.getrandbits(64))

    def shrink(self, text: str | bytes, still_fails: Callable[[str], object]) -> str:
        """A small valid text that `still_fails`, made by dropping parts of the valid `text`."""
        if not callable(still_fails):
            raise TypeError(f"still_fails must be a function, not a {type(still_fails).__name__}")
        return self._native.shrink(text.encode() if isinstance(text, str) else text, still_fails)

    def from_bytes(self, data: bytes) -> str:
        """The valid text that a fuzzer's bytes stand for."""
        return self._native.arbitrary(data)

    def fuzz_mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        """`mutate` with the arguments of a libFuzzer mutator. Empty if no text fits."""
        return self._native.fuzz_mutate(data, max_size, seed)

    def fuzz_crossover(self, first: bytes, second: bytes, max_size: int, seed: int) -> bytes:
        """A valid text with a part of `second` in `first`. Empty if no text fits."""
        return self._native.fuzz_crossover(first, second, max_size, seed)
