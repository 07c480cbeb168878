"""Compiled grammars, kept for the requests that repeat them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._arguments import explained
from ._compiled import CompiledGrammar
from ._functions import ToolList, Tools
from ._options import GrammarKind, GrammarOptions, native_options, snapshot
from ._recipe import Recipe
from ._text import Schema, grammar_text, reading_grammar, strings
from ._tools import ToolFormat, ToolOptions, native_format, split_options
from ._vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class CacheStats:
    """What a `CompileCache` holds, and what it has done."""

    entries: int
    """The grammars and errors that it holds."""
    bytes: int
    hits: int
    """The requests that were answered without a compile of their own."""
    misses: int
    evictions: int


@explained
class CompileCache:
    """Compiled grammars by their text, options and vocabulary, within about `max_bytes`.

    Threads share it. When several ask for the same grammar, one compiles it and the others wait
    without the GIL. Errors are kept too, except `CancelledError`.
    """

    def __init__(self, max_bytes: int = 256 << 20) -> None:
        self._native = _native.CompileCache(max_bytes)

    def compile(
        self,
        kind: GrammarKind,
        text: Schema,
        vocabulary: Vocabulary,
        **options: Unpack[GrammarOptions],
    ) -> CompiledGrammar:
        """`Grammar.from_text`, compiled for `vocabulary`."""
        recipe = Recipe("text", (kind, grammar_text(kind, text)), snapshot(options))
        return _answer(recipe, vocabulary, self._native.text, *recipe.arguments)

    def compile_choices(
        self, choices: Iterable[str], vocabulary: Vocabulary, **options: Unpack[GrammarOptions]
    ) -> CompiledGrammar:
        """`Grammar.from_choices`, compiled for `vocabulary`."""
        recipe = Recipe("choices", (strings(choices, "choices"),), snapshot(options))
        return _answer(recipe, vocabulary, self._native.choices, *recipe.arguments)

    def compile_tools(
        self,
        tools: Tools,
        format: str | ToolFormat,
        vocabulary: Vocabulary,
        **options: Unpack[ToolOptions],
    ) -> CompiledGrammar:
        """`Grammar.from_tools`, compiled for `vocabulary`."""
        listed = ToolList(tools)
        text, (turn, rest) = listed.text, split_options(listed, options)
        recipe = Recipe("tools", (text, format, turn), rest)
        return _answer(recipe, vocabulary, self._native.tools, text, native_format(format), turn)

    def stats(self) -> CacheStats:
        """Its figures, after weighing the grammars in use again."""
        return CacheStats(*self._native.stats())

    def clear(self) -> None:
        """Drops every entry. Grammars that were handed out keep working."""
        self._native.clear()


def _answer(
    recipe: Recipe,
    vocabulary: Vocabulary,
    ask: Callable[..., _native.CompiledGrammar],
    *arguments: object,
) -> CompiledGrammar:
    options = native_options(recipe.options)
    with reading_grammar():
        native = ask(vocabulary._native, *arguments, options)
    return CompiledGrammar._of(native, recipe, vocabulary)
