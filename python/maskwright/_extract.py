"""Typed values, regex matches and quotes from a model."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
from ._arguments import explained, fault
from ._chat import Prompt
from ._compiled import compile
from ._errors import BudgetError, InternalError
from ._generate import GenerateOptions, LanguageModel, Output, generate
from ._grammar import Grammar
from ._limits import Limits
from ._options import GrammarOptions
from ._quotes import Quote, Quotes
from ._stored import Stored

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


@dataclass(frozen=True)
class Match:
    """A text that a `Pattern` matches as a whole."""

    text: str
    groups: dict[str, str | None]
    """Each named group in the regex's order, with its text if it took part."""


@explained
class Pattern(Stored):
    """A regex whose named groups are wanted, in the syntax of `Grammar.from_regex`."""

    __module__ = "maskwright"

    def __init__(self, regex: str, *, limits: Limits | None = None) -> None:
        self._regex, self._limits = regex, limits
        self._grammar = Grammar.from_regex(regex, limits=limits)
        self._native = _native.Pattern(regex, limits)

    @property
    def grammar(self) -> Grammar:
        """The grammar of the whole matches."""
        return self._grammar

    def whole_match(self, text: str) -> Match | None:
        """The groups of `text`, if the regex matches all of it."""
        groups = self._native.groups(text)
        return None if groups is None else Match(text, dict(groups))

    def _save(self) -> dict[str, Any]:
        return {"regex": self._regex, "limits": self._limits}


@explained
class Extractor:
    """Asks a model for one value at a time, with the same options for each.

    The model sees the prompt and not the grammar, so the prompt should say what the answer holds.
    A prompt is a user's text or a list of messages, and `system` comes before it.
    Each of a grammar's warnings is a `UserWarning`.
    """

    last_output: Output | None = None
    """The output behind the latest answer, which says whether the budget shaped it."""

    def __init__(
        self, model: LanguageModel, *, system: str | None = None, **options: Unpack[GenerateOptions]
    ) -> None:
        if not hasattr(model, "vocabulary"):
            raise TypeError(fault("model", model, LanguageModel))
        options.setdefault("drafter", _native.Drafter())
        self.model, self._system, self._options = model, system, options

    @overload
    def extract(self, type: type[T], prompt: Prompt, **options: Unpack[GrammarOptions]) -> T: ...
    @overload
    def extract(self, type: Any, prompt: Prompt, **options: Unpack[GrammarOptions]) -> Any: ...
    def extract(self, type: Any, prompt: Prompt, **options: Unpack[GrammarOptions]) -> Any:
        """The answer as a Pydantic model, or any other type that Pydantic reads.

        `closed_objects` and `plain_ascii` are on by default. A validator that checks more than the
        type's schema says can still raise Pydantic's `ValidationError`.
        """
        from pydantic import TypeAdapter

        adapter = type if isinstance(type, TypeAdapter) else TypeAdapter(type)
        options.setdefault("closed_objects", True)
        options.setdefault("plain_ascii", True)
        return adapter.validate_json(
            self._answer(Grammar.from_json_schema(adapter, **options), prompt)
        )

    def regex(self, pattern: Pattern | str, prompt: Prompt) -> Match:
        """The answer as a match of `pattern`, with its named groups."""
        pattern = Pattern(pattern) if isinstance(pattern, str) else pattern
        found = pattern.whole_match(self._answer(pattern.grammar, prompt))
        if found is None:
            raise InternalError("the regex does not match the output")
        return found

    def quote(self, quotes: Quotes, prompt: Prompt) -> Quote:
        """The answer as one of `quotes`, with its offsets."""
        quote = quotes.locate(self._answer(Grammar.from_quotes(quotes), prompt))
        if quote is None:
            raise InternalError("the output is not a quote")
        return quote

    def text(self, grammar: Grammar, prompt: Prompt) -> str:
        """The answer as a whole text of `grammar`."""
        return self._answer(grammar, prompt)

    def _answer(self, grammar: Grammar, prompt: Prompt) -> str:
        self.last_output = None
        for warning in grammar.warnings():
            # The level is that of the code which called the public method.
            warnings.warn(str(warning), stacklevel=4)
        compiled = compile(grammar, self.model.vocabulary)
        self.last_output = output = generate(
            self.model, compiled, prompt, system=self._system, **self._options
        )
        if not output.is_complete:
            raise BudgetError(f"the output was cut short after {len(output.token_ids)} tokens")
        return output.text
