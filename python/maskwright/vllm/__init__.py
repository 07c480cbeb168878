"""Structured output for vLLM: `MASKWRIGHT_VLLM=1 vllm serve MODEL`."""

from __future__ import annotations

import logging
import os

from .._serving.interface import Needs, Server, unimplemented, unmet
from .._serving.settings import Settings
from .._serving.steps import logger

__all__ = ["register"]

_VLLM = Server("vLLM", first=(0, 32), last=(0, 36), way_out="unset MASKWRIGHT_VLLM")
_OUTPUTS = "vllm.v1.structured_output"
_NEEDS: Needs = {
    # What is replaced.
    "vllm.sampling_params:SamplingParams._validate_structured_outputs": (
        "model_config structured_outputs_config tokenizer"
    ),
    f"{_OUTPUTS}:StructuredOutputManager.grammar_init": "request",
    f"{_OUTPUTS}:StructuredOutputManager.grammar_bitmask": (
        "requests structured_output_request_ids scheduled_spec_decode_tokens"
    ),
    "vllm.engine.arg_utils:EngineArgs.create_speculative_config": None,
    f"{_OUTPUTS}.backend_xgrammar:validate_xgrammar_grammar": "sampling_params",
    f"{_OUTPUTS}.backend_xgrammar:XgrammarBackend": None,
    f"{_OUTPUTS}.backend_guidance:GuidanceBackend": None,
    # What the replacements use.
    f"{_OUTPUTS}:StructuredOutputManager.enable_in_reasoning": None,
    f"{_OUTPUTS}:StructuredOutputManager.executor": None,
    f"{_OUTPUTS}:StructuredOutputManager.reasoner_cls": None,
    f"{_OUTPUTS}:StructuredOutputManager.tokenizer": None,
    f"{_OUTPUTS}:StructuredOutputManager.vllm_config": None,
    f"{_OUTPUTS}:StructuredOutputManager._use_async_grammar_compilation": None,
    f"{_OUTPUTS}.backend_types:StructuredOutputBackend": "vllm_config tokenizer vocab_size",
    f"{_OUTPUTS}.backend_types:StructuredOutputGrammar": None,
    f"{_OUTPUTS}.backend_types:StructuredOutputOptions": None,
    f"{_OUTPUTS}.request:get_structured_output_key": "params",
    f"{_OUTPUTS}.request:StructuredOutputRequest.grammar": None,
    f"{_OUTPUTS}.request:StructuredOutputRequest.reasoning_ended": None,
    f"{_OUTPUTS}.request:StructuredOutputRequest.structured_output_key": None,
    "vllm.config:ModelConfig.get_vocab_size": "",
    "vllm.config:ModelConfig.is_diffusion": None,
    "vllm.config:ModelConfig.try_get_generation_config": "",
    "vllm.config:StructuredOutputsConfig.backend": None,
    "vllm.config:StructuredOutputsConfig.enable_in_reasoning": None,
    "vllm.config:StructuredOutputsConfig.reasoning_parser": None,
    "vllm.config:VllmConfig.num_speculative_tokens": None,
    "vllm.exceptions:VLLMValidationError": None,
    "vllm.sampling_params:SamplingParams.all_stop_token_ids": None,
    "vllm.sampling_params:SamplingParams.extra_args": None,
    "vllm.sampling_params:StructuredOutputsParams._backend": None,
    "vllm.v1.request:Request.max_tokens": None,
    "vllm.v1.request:Request.num_output_tokens": None,
    "vllm.v1.request:Request.num_prompt_tokens": None,
    "vllm.v1.request:Request.structured_output_request": None,
}


def register() -> None:
    """vLLM calls this in each of its processes. Without `MASKWRIGHT_VLLM=1` it does nothing."""
    wanted = os.environ.get("MASKWRIGHT_VLLM", "")
    if wanted in ("", "0"):
        return
    if wanted != "1":
        raise RuntimeError(f"MASKWRIGHT_VLLM must be 1 or 0, not {wanted!r}")
    # A bad setting stops the server as it starts.
    Settings.from_environment()
    from vllm.version import __version__

    _VLLM.require(__version__, unmet(_NEEDS))
    from . import _speculation
    from ._backend import Backend, RequestGrammar
    from ._patch import install

    _VLLM.require(__version__, unimplemented(Backend, RequestGrammar))
    install()
    _speculation.install(_VLLM, __version__)

    # vLLM sends only its own logger's records to its log.
    for handler in logging.getLogger("vllm").handlers:
        logger.addHandler(handler)
    logging.getLogger("vllm.maskwright").info("Structured outputs use Maskwright.")
    _VLLM.report_if_untested(__version__)
    if os.environ.get("VLLM_USE_RUST_FRONTEND", "0") not in ("", "0", "auto"):
        logger.warning(
            "Maskwright enforces the constraints that vLLM's Rust front end passes on. That front "
            "end cannot be patched, and still refuses what the configured backend lacks, such as "
            "uniqueItems under xgrammar. With VLLM_USE_RUST_FRONTEND=0, Maskwright judges them all."
        )
