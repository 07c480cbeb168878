"""The ways to make a grammar."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import explained
from ._errors import GrammarWarning, Place
from ._functions import ToolList, Tools
from ._native import Grammar as NativeGrammar
from ._options import GrammarKind, GrammarOptions, snapshot
from ._quotes import Quotes
from ._recipe import Recipe, follow
from ._stored import Stored
from ._text import Json, Schema, grammar_text, json_text, strings
from ._tools import ToolFormat, ToolOptions, split_options
from ._types import Type

if TYPE_CHECKING:
    from typing_extensions import Unpack


@explained
class Grammar(Stored):
    """A parsed and checked grammar, independent of any vocabulary.

    Each way to make one raises `GrammarError` for a bad one, and releases the GIL.
    """

    __module__ = "maskwright"

    _native: _native.Grammar
    _recipe: Recipe

    def __init__(self) -> None:
        raise TypeError("make a Grammar with from_json_schema, from_regex or one of their kin")

    @classmethod
    def _of(cls, recipe: Recipe, parts: Iterable[Grammar] = ()) -> Grammar:
        grammar = cls.__new__(cls)
        grammar._native, grammar._recipe = recipe.build([part._native for part in parts]), recipe
        return grammar

    @classmethod
    def _of_native(cls, native: NativeGrammar) -> Grammar:
        """A grammar that callers never see, and so needs no recipe that a pickle could follow."""
        grammar = cls.__new__(cls)
        grammar._native, grammar._recipe = native, Recipe("native", ())
        return grammar

    @classmethod
    def _combine(cls, kind: str, grammars: Iterable[Grammar], *arguments: Any) -> Grammar:
        parts = list(grammars)
        for part in parts:
            if not isinstance(part, Grammar):
                raise TypeError(f"a part must be a Grammar, not a {type(part).__name__}")
        return cls._of(Recipe(kind, arguments, parts=[part._recipe for part in parts]), parts)

    @classmethod
    def from_text(
        cls, kind: GrammarKind, text: Schema, **options: Unpack[GrammarOptions]
    ) -> Grammar:
        """A grammar whose kind is known only at run time."""
        return cls._of(Recipe("text", (kind, grammar_text(kind, text)), snapshot(options)))

    @classmethod
    def from_json_schema(cls, schema: Schema, **options: Unpack[GrammarOptions]) -> Grammar:
        """The JSON texts that satisfy a schema: text, a dict, or a Pydantic model or adapter."""
        return cls.from_text("json_schema", schema, **options)

    @classmethod
    def from_type(cls, type: Any, **options: Unpack[GrammarOptions]) -> Grammar:
        """The JSON texts that Pydantic reads as this type, which may be a model, a dataclass, a
        `TypedDict`, an enum or any other that it knows. A JSON Schema stands for itself.

        `closed_objects` is on by default.
        """
        options.setdefault("closed_objects", True)
        return cls.from_json_schema(Type(type, options).schema, **options)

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
        return cls.from_text("regex", regex, **options)

    @classmethod
    def from_choices(cls, choices: Iterable[str], **options: Unpack[GrammarOptions]) -> Grammar:
        """Exactly one of these texts. No character in them has a special meaning."""
        return cls._of(Recipe("choices", (strings(choices, "choices"),), snapshot(options)))

    @classmethod
    def from_gbnf(cls, grammar: str, **options: Unpack[GrammarOptions]) -> Grammar:
        """The texts of the rule `root` in a GBNF grammar, as llama.cpp and XGrammar read it."""
        return cls.from_text("gbnf", grammar, **options)

    @classmethod
    def from_lark(cls, grammar: str, **options: Unpack[GrammarOptions]) -> Grammar:
        """The texts of the rule `start` in a Lark grammar, with llguidance's additions."""
        return cls.from_text("lark", grammar, **options)

    @classmethod
    def from_structural_tag(cls, tag: Json, **options: Unpack[GrammarOptions]) -> Grammar:
        """A structural tag in either of XGrammar's forms, as text or a dict."""
        return cls.from_text("structural_tag", json_text(tag), **options)

    @classmethod
    def from_tools(
        cls, tools: Tools, format: str | ToolFormat, **options: Unpack[ToolOptions]
    ) -> Grammar:
        """One turn of a model that has these `tools`, and writes in `format`.

        The tools are functions, Pydantic models, or JSON in the form of OpenAI, Anthropic, MCP or
        Gemini. With a function or a model among them, `closed_objects` is on by default.
        The format is one of `ToolFormat.names()`, or a `ToolFormat`.
        """
        listed = ToolList(tools)
        turn, rest = split_options(listed, options)
        return cls._of(Recipe("tools", (listed.text, format, turn), rest))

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

    def _save(self) -> dict[str, Any]:
        return {"steps": self._recipe.steps()}

    def _load(self, saved: dict[str, Any]) -> None:
        self._recipe, self._native = follow(saved["steps"])
