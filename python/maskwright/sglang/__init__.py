"""Structured output for SGLang: `sglang serve --model-path MODEL --grammar-backend maskwright`."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

from .._serving.interface import Needs, Server, unimplemented, unmet

__all__ = ["register"]

_NAME = "maskwright"
_SGLANG = Server("SGLang", first=(1, 0), last=(1, 0), way_out="choose another --grammar-backend")
_BASE = "sglang.srt.constrained.base_grammar_backend"
_NEEDS: Needs = {
    f"{_BASE}:BaseGrammarBackend": "",
    f"{_BASE}:BaseGrammarBackend.dispatch_json": None,
    f"{_BASE}:BaseGrammarBackend.dispatch_regex": None,
    f"{_BASE}:BaseGrammarBackend.dispatch_ebnf": None,
    f"{_BASE}:BaseGrammarBackend.dispatch_structural_tag": None,
    f"{_BASE}:BaseGrammarObject": "",
    f"{_BASE}:BaseGrammarObject.accept_token": None,
    f"{_BASE}:BaseGrammarObject.apply_vocab_mask": None,
    f"{_BASE}:BaseGrammarObject.fill_vocab_mask": None,
    f"{_BASE}:GrammarStats.dispatch_type": None,
    f"{_BASE}:GrammarStats.is_cache_hit": None,
    f"{_BASE}:InvalidGrammarObject": "error_message",
    "sglang.srt.constrained.reasoner_grammar_backend:ReasonerGrammarBackend": (
        "grammar_backend reasoning_parser tokenizer enable_strict_thinking"
    ),
    "sglang.srt.constrained.torch_ops.token_filter_torch_ops:set_token_filter_torch": None,
    "sglang.srt.parser.reasoning_parser:ReasoningParser": None,
    "sglang.srt.parser.reasoning_parser:BaseReasoningFormatDetector.get_think_end_token_ids": (
        "tokenizer"
    ),
    "sglang.srt.runtime_context:get_serving": "",
    "sglang.srt.utils.device:is_pin_memory_available": "",
}


def register() -> None:
    """SGLang calls this in each of its processes. It adds a choice to `--grammar-backend`."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import GRAMMAR_BACKEND_CHOICES, add_grammar_backend_choices

    if _NAME not in GRAMMAR_BACKEND_CHOICES:
        add_grammar_backend_choices([_NAME])
    register_grammar_backend(_NAME, _create)
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    # Only when its arguments are published does a process know which backend is chosen.
    HookRegistry.register("sglang.srt.runtime_context.publish", _after_publish, HookType.AFTER)


def _after_publish(context: Any, *_: Any, **keywords: Any) -> None:
    # This runs under every backend, so a later SGLang must not make it fail.
    read = getattr(context, "config_leaf", None)
    if keywords.get("role") == "tokenizer" and read and read("grammar_backend") == _NAME:
        from ._chat import install

        install(_NAME)


def _create(
    _server_args: Any, tokenizer: Any, vocab_size: int, eos_ids: set[int] | None, *_: Any, **__: Any
) -> Any:
    # SGLang only logs what a plugin raises, so the checks wait until the backend is chosen.
    installed = version("sglang")
    _SGLANG.require(installed, unmet(_NEEDS))
    from ._backend import Backend, RequestGrammar, create

    _SGLANG.require(installed, unimplemented(Backend, RequestGrammar))
    _SGLANG.report_if_untested(installed)
    return create(tokenizer, vocab_size, eos_ids or set())
