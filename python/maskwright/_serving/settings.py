"""A server's settings, from its environment."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

from .. import ArgumentError, Drafter, Grammar, Limits

VARIABLE = "MASKWRIGHT_OPTIONS"
FINISH = "finish_within_max_tokens"
END_REPETITION = "end_repetition"
DRAFT_COST = "draft_token_cost"
# Clients send schemas with slips, and a model that is overruled in a date escapes into `\u0032`.
_DEFAULTS = {"lenient": True, "plain_ascii": True}


@dataclass(frozen=True)
class Settings:
    """The keywords for each grammar, and whether outputs finish within their `max_tokens`."""

    options: dict[str, Any]
    finishes: bool
    draft_token_cost: float | None = None
    ends_repetition: bool = False

    @classmethod
    def from_environment(cls) -> Settings:
        """Reads and checks the JSON object in `MASKWRIGHT_OPTIONS`."""
        try:
            options = json.loads(os.environ.get(VARIABLE, "").strip() or "{}")
            if not isinstance(options, dict):
                raise TypeError("it must be a JSON object")
            options = {**_DEFAULTS, **options}
            finishes = switch(FINISH, options.pop(FINISH, False))
            ends_repetition = switch(END_REPETITION, options.pop(END_REPETITION, False))
            if (cost := options.pop(DRAFT_COST, None)) is not None:
                Drafter(token_cost=cost)
            if "limits" in options:
                options["limits"] = Limits(**options["limits"])
            if isinstance(options.get("whitespace"), list):
                options["whitespace"] = tuple(options["whitespace"])
            Grammar.any_json(**options)
        except (ValueError, TypeError, OverflowError) as error:
            raise ArgumentError(f"{VARIABLE}: {error}") from error
        return cls(options, finishes, cost, ends_repetition)


def switch(name: str, value: object) -> bool:
    """A Boolean setting. vLLM turns a request's `true` into 1."""
    if value not in (0, 1):
        raise ArgumentError(f"{name} must be true or false, not {value!r}")
    return bool(value)
