"""How a grammar was made, which is what its pickle holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _native
from ._options import native_options
from ._text import reading_grammar
from ._tools import native_format

Step: TypeAlias = tuple[str, tuple[Any, ...], dict[str, Any], list[int]]

# These names and their arguments are part of the stored format.
_READERS: dict[str, Callable[..., _native.Grammar]] = {
    "text": _native.Grammar.text,
    "choices": _native.Grammar.choices,
    "tools": lambda tools, format, *rest: _native.Grammar.tools(
        tools, native_format(format), *rest
    ),
}
_COMBINATORS: dict[str, Callable[..., _native.Grammar]] = {
    "quotes": lambda _, quotes: quotes._native.grammar(),
    "literal": lambda _, text: _native.Grammar.literal(text),
    "control_token": lambda _, name: _native.Grammar.control_token(name),
    "text_until": lambda _, marker: _native.Grammar.text_until(marker),
    "triggered": lambda parts, triggers: _native.Grammar.triggered(triggers, parts),
    "sequence": _native.Grammar.sequence,
    "choice": _native.Grammar.choice,
    "repeat": lambda parts, min, max: parts[0].repeat(min, max),
    "intersection": lambda parts: parts[0].intersection(parts[1]),
    "complement": lambda parts: parts[0].complement(),
}


@dataclass(eq=False, repr=False)
class Recipe:
    kind: str
    arguments: tuple[Any, ...]
    options: dict[str, Any] = field(default_factory=dict)
    parts: Sequence[Recipe] = ()

    def build(self, parts: Sequence[_native.Grammar] = ()) -> _native.Grammar:
        """The grammar, given those of its parts."""
        if self.kind in _READERS:
            options = native_options(self.options)
            with reading_grammar():
                return _READERS[self.kind](*self.arguments, options)
        with reading_grammar():
            return _COMBINATORS[self.kind](parts, *self.arguments)

    def steps(self) -> list[Step]:
        """A flat list with parts first, since grammars nest more deeply than pickle can recurse."""
        positions: dict[Recipe, int] = {}
        pending = [self]
        while pending:
            if unlisted := [part for part in pending[-1].parts if part not in positions]:
                pending.extend(unlisted)
            else:
                positions.setdefault(pending.pop(), len(positions))
        return [
            (one.kind, one.arguments, one.options, [positions[part] for part in one.parts])
            for one in positions
        ]


def follow(steps: list[Step]) -> tuple[Recipe, _native.Grammar]:
    """The recipe that these are the steps of, and its grammar."""
    recipes: list[Recipe] = []
    grammars: list[_native.Grammar] = []
    for kind, arguments, options, parts in steps:
        recipes.append(Recipe(kind, arguments, options, [recipes[part] for part in parts]))
        grammars.append(recipes[-1].build([grammars[part] for part in parts]))
    return recipes[-1], grammars[-1]
