"""What callers pass for JSON and for lists of strings, as plain text."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

from ._errors import ArgumentError, GrammarError, LimitError


class PydanticModel(Protocol):
    """A subclass of Pydantic's `BaseModel`."""

    @classmethod
    def model_json_schema(cls) -> dict[str, Any]: ...


class PydanticAdapter(Protocol):
    """One of Pydantic's `TypeAdapter`s."""

    def json_schema(self) -> dict[str, Any]: ...


Json: TypeAlias = str | bytes | bool | Mapping[str, Any] | Sequence[Any]
Schema: TypeAlias = str | bytes | bool | Mapping[str, Any] | type[PydanticModel] | PydanticAdapter


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def json_text(value: object) -> str:
    """Text as it is, and any other value as JSON. A Pydantic model stands for its schema."""
    if isinstance(value, str):
        return value
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        value = value.model_json_schema()
    elif hasattr(value, "json_schema") and hasattr(value, "validate_json"):
        value = value.json_schema()
    try:
        if isinstance(value, bytes):
            return value.decode()
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError) as error:
        raise GrammarError(f"the grammar is not JSON: {error}") from None
    except RecursionError:
        raise LimitError("the grammar is nested too deeply for Python's json module") from None


def grammar_text(kind: str, value: object) -> str:
    """The text of a grammar. Only the kinds that are JSON may be given as another value."""
    if kind not in ("json_schema", "structural_tag") and not isinstance(value, str):
        raise TypeError(f"a {kind} grammar must be a str, not a {type(value).__name__}")
    return json_text(value)


def strings(values: Iterable[str], name: str) -> list[str]:
    """A list of `values`. One string would otherwise count as a list of its characters."""
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list of strings, not one string")
    return list(values)


@contextmanager
def reading_grammar() -> Iterator[None]:
    """Makes whatever is wrong with a grammar's parts a `GrammarError`."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise GrammarError(f"the grammar is not valid Unicode: {error}") from None
    except ArgumentError as error:
        refusal = GrammarError(str(error))
        refusal.cause, refusal.place = error.cause, error.place
        raise refusal from None
