"""The generation loop: a model, a matcher and a sampler, in turns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, cast

from . import _native
from ._arguments import explained
from ._bans import Bans, native_bans
from ._bitmask import Array
from ._chat import Prompt, chat_tokens, prompt_tokens
from ._compiled import CompiledGrammar
from ._errors import BatchError, Error, snake_case
from ._functions import Tools
from ._native import Drafter
from ._vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

StopReason: TypeAlias = Literal[
    "end_of_sequence", "nothing_more", "max_tokens", "context_full", "cancelled"
]


class LanguageModel(ABC):
    """A model: tokens in, logits out."""

    vocabulary: Vocabulary
    """The model's tokens."""
    context_tokens: int | None = None
    """The most tokens that one context can read."""

    @abstractmethod
    def prompt(self, text: str) -> list[int]:
        """The tokens that ask the model to answer `text`."""

    @explained
    def chat_prompt(
        self, messages: Prompt, *, system: str | None = None, tools: Tools | None = None
    ) -> list[int]:
        """The tokens that ask for the next message, through the `ChatTemplate` in `chat_template`.

        Without that attribute, the whole conversation goes to `prompt` as one text.
        """
        return chat_tokens(self, messages, system, tools)

    @abstractmethod
    def new_context(self) -> Any:
        """What the model keeps of one text, such as its attention cache, before it has read any."""

    @abstractmethod
    def logits(self, context: Any, tokens: list[int]) -> Array:
        """Reads `tokens` into `context`, and gives float32 logits on the CPU for the next token."""

    def batch_logits(self, rows: list[tuple[Any, list[int]]]) -> Iterable[Array | Exception]:
        """`logits` for each context and its tokens. A model that batches overrides this.

        An exception that is returned in place of a row fails that row alone, with `ModelError`.
        """
        return (self.logits(context, tokens) for context, tokens in rows)

    def draft_tokens(self, rows: int) -> int:
        """The longest draft that the model will check for each of `rows` rows that run together.

        A model that answers more than 0 overrides `draft_logits` and `forget` too.
        """
        return 0

    def draft_logits(self, rows: list[tuple[Any, list[int], int]]) -> Iterable[Array | Exception]:
        """Like `batch_logits`, but each row also has a count. Its answer has that many rows: the
        logits after each of the last `count` tokens."""
        raise NotImplementedError("the model has draft_tokens, but no draft_logits")

    def forget(self, context: Any, tokens: int) -> None:
        """Takes the last `tokens` tokens out of `context`. They are the refused end of a draft."""
        raise NotImplementedError("the model has draft_tokens, but no forget")

    def copy_context(self, context: Any) -> Any:
        """A context that has read what `context` has, and goes on by itself. None if it cannot be.

        With it, `extract_from` reads a prompt once for all its fields.
        """
        return None

    def tree_logits(
        self, context: Any, tokens: list[int], parents: list[int | None], count: int
    ) -> Array | None:
        """The logits after each of the last `count` tokens of a tree. None if it cannot read one.

        Token `i` follows the earlier token `parents[i]`, or else `context`, which stays as it is.
        With it, `classify` scores all labels in one pass.
        """
        return None


class GenerateOptions(TypedDict, total=False):
    """The keywords of a generation. Those from `temperature` on are a `Sampler`'s."""

    max_tokens: int
    """The most tokens of output, end-of-sequence included. Default: 1,024."""
    min_tokens: int
    """Holds back end-of-sequence for this many tokens, unless nothing else is allowed."""
    budget: bool
    """Completes the text within `max_tokens` and the context, and never cuts it. Default: on."""
    forced_tokens: bool
    """Writes the tokens that the grammar forces without asking the model. Default: on."""
    explain: bool
    """Gives each drawn token an `Explanation`."""
    bans: Bans | None
    """What the output never holds."""
    drafter: Drafter | None
    """Guesses tokens for the model to check. That saves passes and changes no token."""
    end_repetition: bool
    """Closes a JSON string or array in which the model repeats itself. On in `extract_from`."""
    temperature: float
    """Default: 0, which takes the likeliest token."""
    top_k: int
    top_p: float
    min_p: float
    logit_bias: Mapping[int, float] | None
    repetition_penalty: float
    frequency_penalty: float
    presence_penalty: float
    seed: int | None


@dataclass(frozen=True)
class Explanation:
    """What a mask did to the model's own distribution."""

    wanted: int
    """The model's likeliest token."""
    wanted_probability: float
    is_overruled: bool
    """Whether the mask left that token out."""
    removed: float
    """The probability of all the tokens that the mask left out."""
    probability: float = 0.0
    """That of the token that was drawn."""


@dataclass(frozen=True)
class Step:
    """One token of a stream."""

    row: int
    """The position of its generation in the batch."""
    token_id: int
    text: str
    """The whole characters that it adds to the text."""
    is_forced: bool
    """Whether it was written without asking the model."""
    explanation: Explanation | None


@dataclass(frozen=True)
class Output:
    """A generation that has stopped."""

    text: str
    token_ids: list[int]
    """End-of-sequence included."""
    stop: StopReason
    budget_shaped: bool
    """Whether the budget narrowed a mask, so that the text may say less than the model would."""
    forward_passes: int
    model_seconds: float
    mask_seconds: float
    sampling_seconds: float
    drafted_tokens: int = 0
    """How many drafted tokens the model checked."""
    accepted_draft_tokens: int = 0
    """How many of those are in the output."""
    draft_seconds: float = 0.0
    repetition_ended: bool = False
    """Whether `end_repetition` led the text out of a loop."""

    @property
    def is_complete(self) -> bool:
        """Whether the text is whole and valid."""
        return self.stop in ("end_of_sequence", "nothing_more")


@explained
class Generation:
    """One request for `generate_batch`: a text of `grammar` that follows the tokens of `prompt`."""

    def __init__(
        self, grammar: CompiledGrammar, prompt: Iterable[int], **options: Unpack[GenerateOptions]
    ) -> None:
        native = native_generate_options(options, grammar.vocabulary)
        self._native = _native.Generation(grammar._native, prompt, native)


def native_generate_options(
    options: GenerateOptions, vocabulary: Vocabulary
) -> _native.GenerateOptions:
    rest: dict[str, Any] = {"temperature": 0.0, **options}
    banned = native_bans(rest.pop("bans", None), vocabulary)
    lengths = rest.pop("max_tokens", 1024), rest.pop("min_tokens", 0)
    flags = rest.pop("budget", True), rest.pop("forced_tokens", True), rest.pop("explain", False)
    drafter, ends = rest.pop("drafter", None), rest.pop("end_repetition", None)
    sampling = _native.SamplerOptions(**rest)
    return _native.GenerateOptions(sampling, banned, *lengths, *flags, drafter, ends)


def read_output(row: tuple[Any, ...]) -> Output:
    """An output from the native loop's fields."""
    text, token_ids, stop, *rest = row
    return Output(text, token_ids, cast(StopReason, snake_case(stop)), *rest)


@explained
def generate_batch(
    model: LanguageModel,
    generations: Sequence[Generation],
    *,
    stream: Callable[[Step], bool | None] | None = None,
) -> list[Output]:
    """Runs generations side by side, with one call to the model for each round.

    `stream` sees each token as it comes, and stops that row by returning True. If some rows fail,
    the others go on, and the `BatchError` holds their outputs. An exception that the model or
    `stream` raises ends the whole call.
    """

    def tell(row: int, token: int, text: str, is_forced: bool, why: tuple[Any, ...] | None) -> bool:
        step = Step(row, token, text, is_forced, None if why is None else Explanation(*why))
        return stream is not None and stream(step) is True

    natives = [generation._native for generation in generations]
    rows = _native.generate_batch(model, natives, None if stream is None else tell)
    results = [row if isinstance(row, Error) else read_output(row) for row in rows]
    outputs = [result for result in results if isinstance(result, Output)]
    if len(outputs) < len(results):
        raise BatchError(results)
    return outputs


@explained
def generate(
    model: LanguageModel,
    grammar: CompiledGrammar,
    prompt: Prompt | Iterable[int],
    *,
    system: str | None = None,
    tools: Tools | None = None,
    stream: Callable[[Step], bool | None] | None = None,
    **options: Unpack[GenerateOptions],
) -> Output:
    """Runs one generation to its end. `stream` sees each token, and stops it by returning True.

    `prompt` is a user's text, a list of messages, or tokens. `tools` are only shown to the model.
    """
    tokens = prompt_tokens(model, prompt, system, tools)
    try:
        return generate_batch(model, [Generation(grammar, tokens, **options)], stream=stream)[0]
    except BatchError as batch:
        raise batch.errors[0] from None
