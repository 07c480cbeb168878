"""Tokens and texts that an output never holds."""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from . import _native, _text
from ._arguments import explained
from ._limits import Limits
from ._stored import Stored
from ._vocabulary import Vocabulary


@explained
class Bans(Stored):
    """What an output never holds, however it is tokenised or escaped.

    Keep one for many requests: it is compiled once for each vocabulary, and stores its masks.
    """

    __module__ = "maskwright"

    def __init__(
        self,
        strings: Iterable[str] = (),
        regexes: Iterable[str] = (),
        token_ids: Iterable[int] = (),
        *,
        ignore_case: bool = False,
        limits: Limits | None = None,
    ) -> None:
        self._strings = _text.strings(strings, "strings")
        self._regexes = _text.strings(regexes, "regexes")
        self._token_ids = [operator.index(token) for token in token_ids]
        self._ignore_case, self._limits = ignore_case, limits
        self._compiled: WeakKeyDictionary[Vocabulary, _native.Bans] = WeakKeyDictionary()
        self._compiling = threading.Lock()

    def prepare(self, vocabulary: Vocabulary) -> None:
        """Checks and compiles the bans now instead of for the first matcher."""
        self._for(vocabulary)

    def _for(self, vocabulary: Vocabulary) -> _native.Bans:
        with self._compiling:
            if vocabulary not in self._compiled:
                lists = self._token_ids, self._strings, self._regexes
                self._compiled[vocabulary] = _native.Bans(
                    vocabulary._native, *lists, self._ignore_case, self._limits
                )
            return self._compiled[vocabulary]

    def _save(self) -> dict[str, Any]:
        return {
            "strings": self._strings,
            "regexes": self._regexes,
            "token_ids": self._token_ids,
            "ignore_case": self._ignore_case,
            "limits": self._limits,
        }


def native_bans(bans: Bans | None, vocabulary: Vocabulary) -> _native.Bans | None:
    if not isinstance(bans, Bans | None):
        raise TypeError(f"bans must be a maskwright.Bans, not a {type(bans).__name__}")
    return None if bans is None else bans._for(vocabulary)
