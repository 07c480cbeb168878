"""The ways to make a grammar."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._errors import GrammarError, GrammarWarning, Place
from ._options import GrammarOptions, KeyOrder, native_options, snapshot
from ._quotes import Quotes
from ._stored import Stored
from ._text import Json, Schema, json_text, reading_grammar, strings
from ._tool_format import ToolFormat

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _tools(
    tools: str, format: str | ToolFormat, turn: dict[str, Any], options: _native.Options
) -> _native.Grammar:
    layout = format._native if isinstance(format, ToolFormat) else _native.ToolFormat.named(format)
    return _native.Grammar.tools(tools, layout, turn, options)


# These names and their arguments are part of the stored format.
_READERS: dict[str, Callable[..., _native.Grammar]] = {
    "json_schema": _native.Grammar.json_schema,
    "regex": _native.Grammar.regex,
    "choices": _native.Grammar.choices,
    "gbnf": _native.Grammar.gbnf,
    "lark": _native.Grammar.lark,
    "structural_tag": _native.Grammar.structural_tag,
    "tools": _tools,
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


class _Recipe(NamedTuple):
    """How a grammar was made, which is what a pickle holds."""

    kind: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    parts: tuple[Grammar, ...]

    def build(self) -> _native.Grammar:
        if self.kind in _READERS:
            options = native_options(self.options)
            with reading_grammar():
                return _READERS[self.kind](*self.arguments, options)
        for part in self.parts:
            if not isinstance(part, Grammar):
                raise TypeError(f"a part must be a Grammar, not a {type(part).__name__}")
        with reading_grammar():
            return _COMBINATORS[self.kind]([part._native for part in self.parts], *self.arguments)


def _named_function(choice: Mapping[str, Any]) -> str:
    function = choice.get("function", choice)
    name = function.get("name") if isinstance(function, Mapping) else None
    if not isinstance(name, str):
        raise GrammarError(f"tool_choice names no function: {choice!r}")
    return name


class Grammar(Stored):
    """A parsed and checked grammar, independent of any vocabulary.

    Each way to make one raises `GrammarError` for a bad one, and releases the GIL.
    """

    __module__ = "maskwright"

    _native: _native.Grammar
    _recipe: _Recipe

    def __init__(self) -> None:
        raise TypeError("make a Grammar with from_json_schema, from_regex or one of their kin")

    @classmethod
    def _of(cls, recipe: _Recipe) -> Grammar:
        grammar = cls.__new__(cls)
        grammar._native, grammar._recipe = recipe.build(), recipe
        return grammar

    @classmethod
    def _read(cls, kind: str, options: GrammarOptions, *arguments: Any) -> Grammar:
        return cls._of(_Recipe(kind, arguments, snapshot(options), ()))

    @classmethod
    def _combine(cls, kind: str, parts: Iterable[Grammar], *arguments: Any) -> Grammar:
        return cls._of(_Recipe(kind, arguments, {}, tuple(parts)))

    @classmethod
    def from_json_schema(cls, schema: Schema, **options: Unpack[GrammarOptions]) -> Grammar:
        """The JSON texts that satisfy a schema: text, a dict, or a Pydantic model or adapter."""
        return cls._read("json_schema", options, json_text(schema))

    @classmethod
    def any_json(cls, **options: Unpack[GrammarOptions]) -> Grammar:
        """Any JSON value."""
        return cls.from_json_schema(True, **options)

    @classmethod
    def any_json_object(cls, **options: Unpack[GrammarOptions]) -> Grammar:
        """Any JSON object."""
        return cls.from_json_schema({"type": "object"}, **options)

    @classmethod
    def from_regex(cls, regex: str, **options: Unpack[GrammarOptions]) -> Grammar:
        r"""The texts that a regex matches as a whole, in Rust's syntax. `\d` is `[0-9]`."""
        return cls._read("regex", options, regex)

    @classmethod
    def from_choices(cls, choices: Iterable[str], **options: Unpack[GrammarOptions]) -> Grammar:
        """Exactly one of these texts. No character in them has a special meaning."""
        return cls._read("choices", options, strings(choices, "choices"))

    @classmethod
    def from_gbnf(cls, grammar: str, **options: Unpack[GrammarOptions]) -> Grammar:
        """The texts of the rule `root` in a GBNF grammar, as llama.cpp and XGrammar read it."""
        return cls._read("gbnf", options, grammar)

    @classmethod
    def from_lark(cls, grammar: str, **options: Unpack[GrammarOptions]) -> Grammar:
        """The texts of the rule `start` in a Lark grammar, with llguidance's additions."""
        return cls._read("lark", options, grammar)

    @classmethod
    def from_structural_tag(cls, tag: Json, **options: Unpack[GrammarOptions]) -> Grammar:
        """A structural tag in either of XGrammar's forms, as text or a dict."""
        return cls._read("structural_tag", options, json_text(tag))

    @classmethod
    def from_tools(
        cls,
        tools: Json,
        format: str | ToolFormat,
        *,
        tool_choice: Literal["auto", "required", "none"] | Mapping[str, Any] = "auto",
        parallel: bool = True,
        reasoning: Literal["off", "optional", "required", "begun"] = "off",
        reasoning_tokens: int | None = None,
        response_schema: Schema | None = None,
        argument_order: KeyOrder = "any",
        **options: Unpack[GrammarOptions],
    ) -> Grammar:
        """One turn of a model that has OpenAI's `tools` and `tool_choice`.

        `format` is one of `ToolFormat.names()`, or a `ToolFormat`. `reasoning` is "begun" when
        the prompt ends with the opening marker, and `reasoning_tokens` caps it. With
        `response_schema` the output is calls or that JSON, with no free text.
        """
        name = _named_function(tool_choice) if isinstance(tool_choice, Mapping) else None
        turn = {
            "choice": tool_choice if name is None else "named",
            "name": name,
            "parallel": parallel,
            "reasoning": reasoning,
            "reasoning_tokens": reasoning_tokens,
            "response_schema": None if response_schema is None else json_text(response_schema),
            "argument_order": argument_order,
        }
        return cls._read("tools", options, json_text(tools), format, turn)

    @classmethod
    def from_quotes(cls, quotes: Quotes) -> Grammar:
        """One of a document's spans."""
        return cls._combine("quotes", (), quotes)

    @classmethod
    def literal(cls, text: str) -> Grammar:
        """Exactly this text, in any tokenisation. It never matches a control token."""
        return cls._combine("literal", (), text)

    @classmethod
    def control_token(cls, name: str) -> Grammar:
        """The control token of this name, or else the one token with this text."""
        return cls._combine("control_token", (), name)

    @classmethod
    def text_until(cls, marker: str) -> Grammar:
        """Any text up to the first `marker`, and that marker."""
        return cls._combine("text_until", (), marker)

    @classmethod
    def triggered(cls, spans: Mapping[str, Grammar] | Iterable[tuple[str, Grammar]]) -> Grammar:
        """Any text, in which each trigger is followed by a text of its grammar."""
        pairs = list(spans.items() if isinstance(spans, Mapping) else spans)
        return cls._combine("triggered", [rest for _, rest in pairs], [text for text, _ in pairs])

    @classmethod
    def sequence(cls, grammars: Iterable[Grammar]) -> Grammar:
        """A text of each grammar, one after the other."""
        return cls._combine("sequence", grammars)

    @classmethod
    def choice(cls, grammars: Iterable[Grammar]) -> Grammar:
        """A text of any one of the grammars."""
        return cls._combine("choice", grammars)

    def repeat(self, min: int = 0, max: int | None = None) -> Grammar:
        """From `min` to `max` texts of this grammar. None is no upper bound."""
        return self._combine("repeat", [self], min, max)

    def intersection(self, other: Grammar) -> Grammar:
        """The texts of both grammars, which must be regular."""
        return self._combine("intersection", [self, other])

    def complement(self) -> Grammar:
        """All texts but those of this grammar, which must be regular."""
        return self._combine("complement", [self])

    def warnings(self) -> list[GrammarWarning]:
        """The parts that compile but probably do not do what was meant."""
        return [GrammarWarning(Place(*place), cause) for place, cause in self._native.warnings()]

    def __repr__(self) -> str:
        return f"<Grammar: {self._recipe.kind}>"

    def _save(self) -> dict[str, Any]:
        # A flat list with parts first, since grammars nest more deeply than pickle can recurse.
        steps: list[tuple[Any, ...]] = []
        positions: dict[Grammar, int] = {}
        pending: list[Grammar] = [self]
        while pending:
            kind, arguments, options, parts = pending[-1]._recipe
            if unsaved := [part for part in parts if part not in positions]:
                pending.extend(unsaved)
            elif (grammar := pending.pop()) not in positions:
                positions[grammar] = len(steps)
                steps.append((kind, arguments, options, [positions[part] for part in parts]))
        return {"steps": steps}

    def _load(self, saved: dict[str, Any]) -> None:
        made: list[Grammar] = []
        for kind, arguments, options, positions in saved["steps"]:
            parts = tuple(made[position] for position in positions)
            made.append(self._of(_Recipe(kind, arguments, options, parts)))
        self._native, self._recipe = made[-1]._native, made[-1]._recipe
