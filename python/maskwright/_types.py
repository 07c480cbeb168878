"""A Python type or a plain schema: its JSON Schema, and what reads a text of that schema."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ._chat import _json
from ._options import GrammarOptions
from ._text import json_text


def _is_schema(value: object) -> bool:
    # Pydantic takes any other string as the name of a type.
    if isinstance(value, str):
        return value.lstrip("\ufeff \t\r\n").startswith("{")
    return isinstance(value, Mapping | bytes | bool)


class Type:
    """Anything that Pydantic reads, or a JSON Schema, which needs no Pydantic."""

    def __init__(self, type: Any, options: GrammarOptions) -> None:
        self._adapter: Any = None
        if _is_schema(type):
            self.schema = json_text(type)
            return
        from ._pydantic import adapter_of, narrowed_schema

        self._adapter = adapter_of(type)
        self.schema = json_text(narrowed_schema(self._adapter, options.get("formats") or ()))

    def read(self, text: str) -> Any:
        """The value. It raises Pydantic's `ValidationError` if a validator refuses it."""
        return json.loads(text) if self._adapter is None else self._adapter.validate_json(text)

    def try_read(self, text: str) -> tuple[Any, str | None]:
        """The value and None, or else the `ValidationError` and its message for the model."""
        try:
            return self.read(text), None
        except ValueError as error:
            if not hasattr(error, "errors"):
                raise
            return error, _objection(error)

    def write(self, value: object) -> str:
        """The JSON of a value, with only the fields that were set."""
        if self._adapter is None or isinstance(value, Mapping):
            return _json(value)
        text: bytes = self._adapter.dump_json(value, by_alias=True, exclude_unset=True)
        return text.decode()


def _objection(error: Any) -> str:
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
    return "; ".join(f"{place}: {message}" if place else message for place, message in faults)
