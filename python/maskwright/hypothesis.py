"""A strategy for Hypothesis: the texts of a grammar. It needs `pip install hypothesis`."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from hypothesis import strategies

from . import _native
from ._grammar import Grammar

if TYPE_CHECKING:
    from hypothesis.internal.conjecture.data import ConjectureData

__all__ = ["from_grammar"]

# The most shorter texts that one example passes through.
_OFFERS = 256
# The chance that a new example refuses one of them.
_REFUSES = 0.9995
_SEEDS = strategies.integers(0, 2**64 - 1)


def from_grammar(
    grammar: Grammar, *, max_bytes: int | None = None
) -> strategies.SearchStrategy[str]:
    """Valid texts, as `TextGenerator.sample` writes them. A failing one shrinks to valid texts."""
    return _Texts(_native.TextGenerator(grammar._native, max_bytes))


class _OutOfOffers(Exception):
    pass


class _Texts(strategies.SearchStrategy[str]):
    """Hypothesis shrinks its own choices, and never a value. So an example is a seed, and then one
    choice for each shorter text that the generator's shrinker offers. Nearly every new example
    refuses them all. Hypothesis shrinks a choice to `False`, which takes that text."""

    def __init__(self, generator: _native.TextGenerator) -> None:
        super().__init__()
        self._generator = generator

    def do_draw(self, data: ConjectureData) -> str:
        text, offers = self._generator.sample(data.draw(_SEEDS)), 0

        def takes(shorter: str) -> bool:
            nonlocal text, offers
            if offers == _OFFERS:
                raise _OutOfOffers
            offers += 1
            if data.draw_boolean(_REFUSES):
                return False
            text = shorter
            return True

        with contextlib.suppress(_OutOfOffers):
            self._generator.shrink(text.encode(), takes)
        # Taking a text can lead to more offers, and Hypothesis never shrinks to more choices.
        for _ in range(offers, _OFFERS):
            data.draw_boolean(forced=True)
        return text

    def __repr__(self) -> str:
        return "from_grammar(...)"
