"""Errors and warnings, each with its cause and its place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._native import Event

PlaceFields = tuple[str | None, int | None, int | None]


@dataclass(frozen=True)
class Place:
    """A JSON pointer, or else a line and a column, both counted from 1."""

    pointer: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        if self.pointer is None:
            return f"line {self.line}, column {self.column}"
        return self.pointer or "the root"


@dataclass(frozen=True)
class GrammarWarning:
    """Something in a grammar that compiles but probably is not what its author meant."""

    place: Place
    cause: str

    def __str__(self) -> str:
        return f"at {self.place}: {self.cause}"


class Error(Exception):
    """The base of Maskwright's exceptions."""

    kind: str = "other"
    """What went wrong, such as "invalid", "unsupported" or "unsatisfiable"."""
    cause: str
    """The message without the place."""
    place: Place | None = None
    """Where in the caller's input the cause lies, if it lies in one place."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.cause = message


class GrammarError(Error, ValueError):
    """A grammar is malformed, cannot be enforced, or has no text."""

    kind = "invalid"


class LimitError(GrammarError):
    """A grammar passed one of the `Limits`, in its compile or in a step."""

    kind = "limit"
    limit: str | None = None
    """The name of that field."""


class VocabularyError(Error, ValueError):
    """A tokenizer file or token list cannot be read."""

    kind = "vocabulary"


class ArgumentError(Error, ValueError):
    """A setting, shape, stride or token id is wrong."""

    kind = "argument"


class BudgetError(Error, ValueError):
    """No complete text fits in `max_tokens`."""

    kind = "budget"
    needed_tokens: int | None = None
    """The smallest budget that is accepted, unless none is."""


class NoTokenError(Error, ValueError):
    """No token can come next."""

    kind = "no_token"


class BannedError(NoTokenError):
    """The grammar can go on only with something that is banned."""

    kind = "banned"


class RefusedError(Error, ValueError):
    """A `Parser` was given text that the grammar does not allow."""

    kind = "refused"
    offset: int = 0
    """The byte of the output at which that text begins."""
    events: Sequence[Event] = ()
    """The events of what the same call read before it. A pickle leaves them out."""

    def __reduce__(self) -> tuple[Any, ...]:
        return RefusedError, self.args, {**vars(self), "events": ()}


class ModelError(Error, RuntimeError):
    """A `LanguageModel` failed for one row."""

    kind = "model"


class CancelledError(Error):
    """A `Cancellation` stopped the compile, on request or at its deadline."""

    kind = "cancelled"


class InternalError(Error, RuntimeError):
    """A fault in Maskwright. Drop the matcher or sampler that raised it."""

    kind = "internal"


class BatchError(Error):
    """Some rows of a batch failed, and the others were done."""

    kind = "batch"
    results: list[Any]
    """Each row's answer or error, in the order of the call."""
    errors: dict[int, Error]
    """The errors alone, by their position in the call."""

    def __init__(self, results: list[Any]) -> None:
        self.results = results
        self.errors = {at: row for at, row in enumerate(results) if isinstance(row, Error)}
        at, first = next(iter(self.errors.items()))
        super().__init__(f"{len(self.errors)} of {len(results)} failed; position {at}: {first}")

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchError, (self.results,)


_CLASSES: dict[str, type[Error]] = {
    "invalid": GrammarError,
    "unsupported": GrammarError,
    "unsatisfiable": GrammarError,
    "limit": LimitError,
    "vocabulary": VocabularyError,
    "argument": ArgumentError,
    "budget": BudgetError,
    "no_token": NoTokenError,
    "banned": BannedError,
    "refused": RefusedError,
    "model": ModelError,
    "cancelled": CancelledError,
}


def snake_case(variant: str) -> str:
    """Python's spelling of a Rust variant's name."""
    return re.sub("(?<=.)(?=[A-Z])", "_", variant).lower()


def from_native(
    variant: str,
    message: str,
    cause: str,
    place: PlaceFields | None,
    limit: str | None,
    needed_tokens: int | None,
) -> Error:
    """The exception for one of the engine's errors. The native module calls this."""
    kind = snake_case(variant)
    error = _CLASSES.get(kind, Error)(message)
    error.kind, error.cause, error.place = kind, cause, Place(*place) if place else None
    if isinstance(error, LimitError):
        error.limit = limit
    if isinstance(error, BudgetError):
        error.needed_tokens = needed_tokens
    return error
