"""Structured output for SGLang: `sglang serve --model-path MODEL --grammar-backend maskwright`."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

__all__ = ["register"]

_NAME = "maskwright"


def register() -> None:
    """SGLang calls this in each of its processes. It adds a choice to `--grammar-backend`."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import GRAMMAR_BACKEND_CHOICES, add_grammar_backend_choices

    if _NAME not in GRAMMAR_BACKEND_CHOICES:
        add_grammar_backend_choices([_NAME])
    register_grammar_backend(_NAME, _create)


def _create(_server_args: Any, tokenizer: Any, vocab_size: int, eos_ids: set[int] | None) -> Any:
    # SGLang only logs what a plugin raises, so the check waits until the backend is chosen.
    installed = version("sglang")
    if installed.split(".")[:2] != ["1", "0"]:
        raise RuntimeError(
            f"Maskwright supports SGLang 1.0, but this is {installed}: "
            "install that, or choose another --grammar-backend"
        )
    from ._backend import create

    return create(tokenizer, vocab_size, eos_ids or set())
