"""How one family of models writes reasoning, calls and answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _native
from ._stored import Stored
from ._text import json_text


class ToolFormat(Stored):
    """A format of your own for `Grammar.from_tools`, from its JSON."""

    __module__ = "maskwright"

    def __init__(self, layout: str | bytes | Mapping[str, Any]) -> None:
        self._layout = json_text(layout)
        self._native = _native.ToolFormat.from_json(self._layout)

    @staticmethod
    def names() -> list[str]:
        """The built-in formats, which `Grammar.from_tools` takes by name."""
        return _native.ToolFormat.names()

    def _save(self) -> dict[str, Any]:
        return {"layout": self._layout}
