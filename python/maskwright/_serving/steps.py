"""Steps that can fail one request, but never the loop that runs them all."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from .. import Error, Matcher
from .._bitmask import Array
from .._native import fill_served_bitmasks

logger = logging.getLogger("maskwright")


def fill(matcher: Matcher, bitmask: Array, row: int) -> None:
    """Fills a row. If the step fails, the row allows end-of-sequence alone.

    Neither server catches an error here, but both fail a request whose token is refused, and the
    matcher refuses end-of-sequence unless the text is valid.
    """
    try:
        matcher.fill_bitmask(bitmask, row)
    except Error as error:
        _report(error)
        matcher.vocabulary._native.fill_eos_bitmask(bitmask, row)


def fill_batch(
    matchers: Sequence[Matcher],
    bitmask: Array,
    first_rows: Sequence[int],
    drafts: Sequence[Sequence[int]] | None = None,
    trees: Sequence[tuple[Sequence[int], Sequence[int]]] | None = None,
    repeats_refusal: bool = False,
) -> None:
    """Like `fill` for each matcher and each token of its draft, in one call without the GIL."""
    errors = fill_served_bitmasks(matchers, bitmask, first_rows, drafts, trees, repeats_refusal)
    for error in errors:
        _report(error)


def _report(error: Error) -> None:
    logger.error("Maskwright cannot go on with a request: %s", error)


def accept_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Accepts the tokens up to the one that ends the text, or else none of them."""
    start = matcher.accepted_tokens()
    try:
        if all(matcher.is_finished() or matcher.accept_token(token) for token in tokens):
            return True
    except Error as error:
        _report(error)
    matcher.rollback(matcher.accepted_tokens() - start)
    return False


def count_allowed(matcher: Matcher, draft: Sequence[int]) -> int:
    """How many tokens of a draft are allowed, up to the one that ends the text."""
    start = matcher.accepted_tokens()
    try:
        for token in draft:
            if matcher.is_finished() or not matcher.accept_token(token):
                break
    except Error:
        # Padding and steps past a limit end a draft. The request may never come there.
        pass
    count = matcher.accepted_tokens() - start
    matcher.rollback(count)
    return count
