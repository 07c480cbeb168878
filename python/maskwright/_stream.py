"""A generation as an iterator of the parser's events."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from . import _native
from ._errors import BudgetError
from ._generate import Output, read_output
from ._native import Event

T = TypeVar("T")


def whole_text(output: Output) -> str:
    if not output.is_complete:
        raise BudgetError(f"the output was cut short after {len(output.token_ids)} tokens")
    return output.text


class Stream(Generic[T]):
    """An iterator of `Event`s, from an `Extractor`. The model runs as far as they are asked for."""

    def __init__(self, native: _native.Stream, read: Callable[[str, dict[str, Any]], T]) -> None:
        self._native, self._read = native, read

    def __iter__(self) -> Stream[T]:
        return self

    def __next__(self) -> Event:
        if (event := self._native.next_event()) is None:
            raise StopIteration
        return event

    def partials(self) -> Iterator[Any]:
        """The `value` after each token that changes it. Each is built anew, unlike the events."""
        while self._native.next_partial():
            yield self.value()

    def value(self) -> Any:
        """The JSON value so far, or the arguments of the latest call. None before it begins."""
        return json.loads(self._native.json() or "null")

    def message(self) -> dict[str, Any]:
        """The reasoning, content and calls so far, as OpenAI's assistant message."""
        message: dict[str, Any] = json.loads(self._native.message())
        return message

    def finish(self) -> Output:
        """Runs the generation to its end, and skips the events that are left."""
        return read_output(self._native.finish())

    def result(self) -> T:
        """Finishes, and gives what the `Extractor` would have given without a stream."""
        return self._read(whole_text(self.finish()), self.message())
