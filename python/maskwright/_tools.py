"""The formats and settings of tool calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, cast

from . import _native
from ._arguments import explained
from ._errors import GrammarError
from ._functions import ToolList
from ._options import GrammarOptions, KeyOrder, snapshot
from ._stored import Stored
from ._template import ChatTemplate, TokenizerTemplate, template_of
from ._text import Schema, json_text, reading_grammar


class ToolOptions(GrammarOptions, total=False):
    """The keywords of `Grammar.from_tools`. `key_order` is that of the response."""

    tool_choice: Literal["auto", "required", "any", "none"] | Mapping[str, Any]
    """In the form of OpenAI, Anthropic or MCP, or Gemini's `tool_config`. Default: "auto"."""
    parallel: bool
    """Allows more than one call. Default: on."""
    reasoning: Literal["off", "optional", "required", "begun"]
    """Whether reasoning comes first; "begun" if the prompt ends with its marker. Default: "off"."""
    reasoning_tokens: int | None
    """Ends the reasoning after at most this many tokens."""
    response_schema: Schema | None
    """A schema for the answer. The output is then calls or that JSON, with no free text."""
    argument_order: KeyOrder
    """The order of the keys in arguments. Default: "any"."""


@explained
class ToolFormat(Stored):
    """How a model writes reasoning, calls and answers. Make one of your own from its JSON."""

    __module__ = "maskwright"

    def __init__(self, layout: str | bytes | Mapping[str, Any]) -> None:
        self._layout = json_text(layout)
        self._native = _native.ToolFormat.from_json(self._layout)

    @staticmethod
    def names() -> list[str]:
        """The built-in formats, which `Grammar.from_tools` takes by name."""
        return _native.ToolFormat.names()

    @classmethod
    def for_model(cls, model: Any) -> ToolFormat:
        """The format of a `LanguageModel`, a `ChatTemplate` or one of `transformers`' tokenizers.

        It is that of the model's `response_template`, or else the built-in one that reads back a
        call that its chat template writes. Without one, this raises `GrammarError` and says why.
        """
        if isinstance(model, ChatTemplate):
            template: ChatTemplate | None = model
        elif hasattr(model, "apply_chat_template"):
            template = TokenizerTemplate(model)
        elif hasattr(model, "vocabulary"):
            template = template_of(model)
        else:
            wanted = "a LanguageModel, or a tokenizer from AutoTokenizer.from_pretrained(name)"
            raise TypeError(f"model must be {wanted}, not a {type(model).__name__}")
        if template is None:
            raise GrammarError("the model's tool format is not known: it has no chat template")
        return cls(_native.format_for_template(template).json())

    @property
    def name(self) -> str | None:
        """Its name, if it is built in."""
        return self._native.name()

    def _save(self) -> dict[str, Any]:
        return {"layout": self._layout}


def native_format(format: str | ToolFormat) -> _native.ToolFormat:
    with reading_grammar():
        return (
            format._native if isinstance(format, ToolFormat) else _native.ToolFormat.named(format)
        )


def split_options(tools: ToolList, options: ToolOptions) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of the turn, and a snapshot of the grammar options."""
    rest: dict[str, Any] = dict(options)
    if tools.typed:
        rest.setdefault("closed_objects", True)
    choice, schema = rest.pop("tool_choice", "auto"), rest.pop("response_schema", None)
    turn = {
        "choice": json_text(choice),
        "name": None,
        "parallel": rest.pop("parallel", True),
        "reasoning": rest.pop("reasoning", "off"),
        "reasoning_tokens": rest.pop("reasoning_tokens", None),
        "response_schema": None if schema is None else json_text(schema),
        "argument_order": rest.pop("argument_order", "any"),
    }
    return turn, snapshot(cast(GrammarOptions, rest))
