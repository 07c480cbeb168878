"""Structured output for vLLM: `MASKWRIGHT_VLLM=1 vllm serve MODEL`."""

from __future__ import annotations

import os

from .._serving.settings import Settings

__all__ = ["register"]

_FIRST, _LAST = (0, 32), (0, 35)


def register() -> None:
    """vLLM calls this in each of its processes. Without `MASKWRIGHT_VLLM=1` it does nothing."""
    wanted = os.environ.get("MASKWRIGHT_VLLM", "")
    if wanted in ("", "0"):
        return
    if wanted != "1":
        raise RuntimeError(f"MASKWRIGHT_VLLM must be 1 or 0, not {wanted!r}")
    from vllm.version import __version__, __version_tuple__

    if not _FIRST <= tuple(__version_tuple__[:2]) <= _LAST:
        supported = "{}.{} to {}.{}".format(*_FIRST, *_LAST)
        raise RuntimeError(
            f"Maskwright supports vLLM {supported}, but this is {__version__}: "
            "install one of those, or unset MASKWRIGHT_VLLM"
        )
    # A bad setting stops the server as it starts.
    Settings.from_environment()
    from ._patch import install

    install()
