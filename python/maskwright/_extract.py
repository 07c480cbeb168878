"""Typed values, regex matches, quotes and replies from a model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
from ._arguments import explained, fault
from ._chat import Prompt, Reply, native_chat, prompt_tokens
from ._compiled import compile
from ._documents import (
    Classification,
    Extraction,
    Labels,
    named_labels,
    read_classification,
    read_extraction,
)
from ._errors import ArgumentError, GrammarWarning, InternalError
from ._functions import ToolList, Tools
from ._generate import (
    GenerateOptions,
    Generation,
    LanguageModel,
    Output,
    generate,
    native_generate_options,
)
from ._grammar import Grammar
from ._limits import Limits
from ._options import GrammarOptions, native_options, snapshot
from ._quotes import Quote, Quotes
from ._stored import Stored
from ._stream import Stream, whole_text
from ._text import strings
from ._tools import ToolFormat, ToolOptions, split_options
from ._types import Type

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")

_FOR_A_MODEL: dict[str, Any] = {"closed_objects": True, "plain_ascii": True}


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
    def extract(
        self, type: type[T], prompt: Prompt, *, retries: int = 0, **options: Unpack[GrammarOptions]
    ) -> T: ...
    @overload
    def extract(
        self, type: Any, prompt: Prompt, *, retries: int = 0, **options: Unpack[GrammarOptions]
    ) -> Any: ...
    def extract(
        self, type: Any, prompt: Prompt, *, retries: int = 0, **options: Unpack[GrammarOptions]
    ) -> Any:
        """The answer as any type that Pydantic reads, or as the value of a JSON Schema.

        `closed_objects` and `plain_ascii` are on by default. If a validator of your own refuses the
        answer, the model is shown its message and asked again, up to `retries` times. After that,
        Pydantic's `ValidationError` is raised.
        """
        if retries < 0:
            raise ArgumentError(f"retries must be at least 0, but is {retries}")
        grammar, kind = _typed(type, options)
        for _ in range(retries + 1):
            text = self._answer(grammar, prompt)
            value, objection = kind.try_read(text)
            if objection is None:
                return value
            prompt = [
                *([{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt),
                {"role": "assistant", "content": text},
                {"role": "user", "content": f"That is not valid: {objection}\nCorrect it."},
            ]
        raise value

    def classify(
        self,
        labels: Labels,
        texts: Iterable[str],
        instruction: str | None = None,
        *,
        independent: bool = False,
    ) -> list[Classification]:
        """The label of each text, or its own error.

        `labels` are strings, an enum, or a dict from either to descriptions. The other texts help
        to find the model's bias, unless `independent` gives each the result that it has alone.
        """
        self.last_output, named = None, named_labels(labels)
        pairs = [(name, description) for _, name, description in named]
        rows = _native.classify(
            self.model, self._system, pairs, strings(texts, "texts"), instruction, independent
        )
        return [read_classification(row, named) for row in rows]

    def extract_from(
        self,
        type: Any,
        documents: Iterable[str],
        instruction: str | None = None,
        examples: Iterable[tuple[str, Any]] | None = None,
        grounded: bool = False,
        *,
        min_confidence: float | None = None,
        reasoning_tokens: int = 0,
        retries: int = 2,
        grammar_options: GrammarOptions | None = None,
    ) -> list[Extraction[Any]]:
        """A value of a type or a JSON Schema for each document, or its own error.

        It writes the prompt. `instruction` follows each document, and `examples` are documents with
        their right values. `grounded` holds free strings to whole words of the document. An
        optional value is left out if it is less sure than `min_confidence`, 0.03 by default. The
        model may first write `reasoning_tokens` of free text. `retries` is as in `extract`, and
        `grammar_options` is a dict of that call's other keywords.
        """
        options = grammar_options or {}
        grammar, kind = _typed(type, options)
        self._begin(grammar.warnings())
        rows = _native.extract_from(
            self.model,
            self._system,
            native_generate_options(self._options, self.model.vocabulary),
            kind.schema,
            native_options(_FOR_A_MODEL | snapshot(options)),
            strings(documents, "documents"),
            kind.try_read,
            instruction,
            [(document, kind.write(value)) for document, value in examples or ()],
            grounded,
            min_confidence,
            reasoning_tokens,
            retries,
        )
        return [read_extraction(row) for row in rows]

    @overload
    def stream(
        self, type: type[T], prompt: Prompt, **options: Unpack[GrammarOptions]
    ) -> Stream[T]: ...
    @overload
    def stream(
        self, type: Any, prompt: Prompt, **options: Unpack[GrammarOptions]
    ) -> Stream[Any]: ...
    def stream(self, type: Any, prompt: Prompt, **options: Unpack[GrammarOptions]) -> Stream[Any]:
        """Like `extract`, as events and partial values. A `Grammar` as `type` gives its text."""
        if isinstance(type, Grammar) and options:
            raise TypeError("a Grammar already has its options")
        grammar, kind = (type, None) if isinstance(type, Grammar) else _typed(type, options)
        read = str if kind is None else kind.read
        self._begin(grammar.warnings())
        tokens = prompt_tokens(self.model, prompt, self._system, None)
        generation = Generation(compile(grammar, self.model.vocabulary), tokens, **self._options)
        return Stream(
            _native.Stream(self.model, generation._native, None), lambda text, _: read(text)
        )

    def reply(
        self,
        prompt: Prompt,
        tools: Tools | None = None,
        *,
        format: str | ToolFormat | None = None,
        **options: Unpack[ToolOptions],
    ) -> Reply:
        """The model's next turn, in which it may call `tools`.

        A tool is a function, a Pydantic model or a definition in JSON. `format` defaults to
        `ToolFormat.for_model`, or to "hermes" if the model's template knows nothing of tools.
        `closed_objects` and `plain_ascii` are on by default.
        """
        stream = self._stream_reply(prompt, ToolList(tools), format, options)
        self.last_output = stream.finish()
        return stream.result()

    def stream_reply(
        self,
        prompt: Prompt,
        tools: Tools | None = None,
        *,
        format: str | ToolFormat | None = None,
        **options: Unpack[ToolOptions],
    ) -> Stream[Reply]:
        """Like `reply`, as events."""
        return self._stream_reply(prompt, ToolList(tools), format, options)

    def _stream_reply(
        self, prompt: Prompt, tools: ToolList, format: str | ToolFormat | None, options: ToolOptions
    ) -> Stream[Reply]:
        settings, rest = split_options(tools, options)
        chat = native_chat(prompt, self._system, tools, format, settings)
        turn = chat.turn(self.model, native_options(_FOR_A_MODEL | rest))
        grammar = Grammar._of_native(turn.grammar())
        self._begin(grammar.warnings(), depth=1)
        compiled = compile(grammar, self.model.vocabulary)
        generation = Generation(compiled, turn.prompt(), **self._options)
        native = _native.Stream(self.model, generation._native, turn)
        return Stream(native, lambda _, message: Reply(message, tools))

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
        self._begin(grammar.warnings(), depth=1)
        compiled = compile(grammar, self.model.vocabulary)
        self.last_output = generate(
            self.model, compiled, prompt, system=self._system, **self._options
        )
        return whole_text(self.last_output)

    def _begin(self, found: list[GrammarWarning], depth: int = 0) -> None:
        """`depth` is the number of calls between this one and the public method."""
        self.last_output = None
        for warning in found:
            # The level is that of the code which called the public method, through `explained`.
            warnings.warn(str(warning), stacklevel=4 + depth)


def _typed(type: Any, options: GrammarOptions) -> tuple[Grammar, Type]:
    """The grammar of a type, and what reads its texts."""
    kind = Type(type, options)
    settings: dict[str, Any] = {**_FOR_A_MODEL, **options}
    return Grammar.from_json_schema(kind.schema, **settings), kind
