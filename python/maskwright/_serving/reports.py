"""Writes a grammar's warnings to the log, once, while its request goes on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .. import Error, Grammar
from .steps import logger

# Clients choose the grammars, so the memory, the queue and the lines of each are bounded.
_REMEMBERED, _WAITING, _LINES, _LINE_CHARACTERS = 1 << 16, 64, 20, 500


class Reporter:
    """Finding warnings takes a second reading of the grammar, so it has a thread of its own."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "maskwright-warnings")
        self._room = threading.Semaphore(_WAITING)
        self._lock = threading.Lock()
        self._seen: dict[int, None] = {}

    def report(self, kind: str, text: str, read: Callable[[], Grammar]) -> None:
        """While the queue is full, a grammar waits for the next request that brings it."""
        key = hash((kind, text))
        with self._lock:
            if key in self._seen or not self._room.acquire(blocking=False):
                return
            self._seen[key] = None
            if len(self._seen) > _REMEMBERED:
                del self._seen[next(iter(self._seen))]
        self._thread.submit(self._log, kind, read)

    def wait(self) -> None:
        """Returns when all that was reported so far is in the log."""
        self._thread.submit(lambda: None).result()

    def _log(self, kind: str, read: Callable[[], Grammar]) -> None:
        try:
            lines = [str(warning) for warning in read().warnings()]
        except Error as error:
            lines = [f"its warnings cannot be listed: {error}"]
        finally:
            self._room.release()
        if len(lines) > _LINES:
            lines[_LINES:] = [f"and {len(lines) - _LINES} more warnings"]
        for line in lines:
            # A line break in a client's key must not start a line of the log.
            shown = "".join(
                c if c.isprintable() else ascii(c)[1:-1] for c in line[:_LINE_CHARACTERS]
            )
            logger.warning("Maskwright, on a request's %s: %s", kind, shown)
