"""The stored format of pickles."""

from __future__ import annotations

import pickle
from typing import Any

FORMAT = 1


class Stored:
    """Pickles as the format's version and what it takes to build the object again.

    A pickle names only public classes, so each subclass sets `__module__` to the package.
    """

    def _save(self) -> dict[str, Any]:
        raise NotImplementedError

    def _load(self, saved: dict[str, Any]) -> None:
        type(self).__init__(self, **saved)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return FORMAT, self._save()

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        if state[0] != FORMAT:
            raise pickle.UnpicklingError(
                f"this {type(self).__name__} was pickled in format {state[0]}, "
                f"but this version of Maskwright reads format {FORMAT}"
            )
        self._load(state[1])
