"""All that is replaced in vLLM, which has no registry of backends."""

from __future__ import annotations

import copy
from concurrent.futures import wait
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.logger import init_logger
from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output import StructuredOutputManager, backend_guidance, backend_xgrammar

from ._backend import Backend
from ._model import ServedModel

_own_validation = SamplingParams._validate_structured_outputs


def install() -> None:
    """Sends every structured request to Maskwright, whichever backend is configured."""
    SamplingParams._validate_structured_outputs = _validate
    StructuredOutputManager.grammar_init = _grammar_init
    # The API has XGrammar judge structural tags under any backend, and hides its reasons.
    backend_xgrammar.validate_xgrammar_grammar = lambda _: None
    # Offline beam search makes a backend of its own.
    backend_xgrammar.XgrammarBackend = backend_guidance.GuidanceBackend = Backend
    init_logger("vllm.maskwright").info("Structured outputs use Maskwright.")


def _validate(params: SamplingParams, model_config: Any, config: Any, tokenizer: Any) -> None:
    if config is None or params.structured_outputs is None:
        return
    # Under XGrammar's name, vLLM runs its general checks and asks nothing of the tokenizer.
    general = copy.copy(config)
    general.backend, params.structured_outputs._backend = "xgrammar", None
    _own_validation(params, model_config, general, tokenizer)
    # An engine that was started without Maskwright refuses this name.
    params.structured_outputs._backend = "maskwright"
    try:
        ServedModel.of(model_config, config, tokenizer).check(params)
    except (ValueError, TypeError) as error:
        raise VLLMValidationError(f"Invalid structured output: {error}") from error


def _grammar_init(manager: StructuredOutputManager, request: Any) -> None:
    if request.structured_output_request is None:
        return
    # Until 0.35 the manager asks this attribute for its bitmask.
    if getattr(manager, "backend", None) is None:
        config = manager.vllm_config
        manager.backend = Backend(config, manager.tokenizer, config.model_config.get_vocab_size())
    grammar = manager.executor.submit(manager.backend.for_request, request)
    if not manager._use_async_grammar_compilation:
        wait([grammar])
    request.structured_output_request.grammar = grammar
