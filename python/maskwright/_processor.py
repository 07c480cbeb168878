"""A matcher that writes into logits."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from ._arguments import explained
from ._bitmask import Array, allocate_bitmask, apply_bitmask
from ._errors import NoTokenError
from ._native import Matcher


class LogitProcessor:
    """Keeps one request's logits within a grammar, for callers with a sampler of their own."""

    @explained
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self._bitmask = allocate_bitmask(1, matcher.vocabulary)

    def process(self, logits: Array) -> None:
        """Writes -inf over the tokens of one row that may not come next, padding included."""
        self.matcher.fill_bitmask(self._bitmask)
        given = np.shape(logits)[-1] if np.ndim(logits) else 0
        if 0 < given < self.matcher.vocabulary.size and self.matcher.allowed_tokens()[0] >= given:
            raise NoTokenError(f"every allowed token lies past the {given} logits")
        apply_bitmask(logits, self._bitmask)

    def accept_token(self, token_id: SupportsIndex) -> bool:
        """Steps over a token. Returns False, and changes nothing, if it is not allowed."""
        return self.matcher.accept_token(token_id)
