"""The spans of a document."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import explained
from ._limits import Limits
from ._stored import Stored
from ._text import reading_grammar


@dataclass(frozen=True)
class Quote:
    """A span of a document: `document[start:end]` is the first place where `text` stands."""

    text: str
    start: int
    end: int


@explained
class Quotes(Stored):
    """The spans of one document, or those of them that `regex` matches as a whole.

    Pass it to `Grammar.from_quotes`, or bind it to a name in `formats`.
    """

    __module__ = "maskwright"

    def __init__(
        self, document: str, regex: str | None = None, *, limits: Limits | None = None
    ) -> None:
        self._document, self._regex, self._limits = document, regex, limits
        with reading_grammar():
            self._native = _native.Quotes(document, regex, limits)

    def locate(self, text: str) -> Quote | None:
        """Where `text` first stands, if it is one of the spans."""
        if not self._native.has(text):
            return None
        start = self._document.index(text)
        return Quote(text, start, start + len(text))

    def _save(self) -> dict[str, Any]:
        return {"document": self._document, "regex": self._regex, "limits": self._limits}
