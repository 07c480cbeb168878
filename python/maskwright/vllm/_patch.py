"""What is replaced in vLLM, which has no registry of backends."""

from __future__ import annotations

import copy
import functools
import re
from concurrent.futures import wait
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output import StructuredOutputManager, backend_guidance, backend_xgrammar

from ._backend import Backend
from ._bitmasks import grammar_bitmask
from ._model import BACKEND_NAME, ServedModel, is_drafting, report_unread
from ._speculation import patch_scheduler

_own_validation = SamplingParams._validate_structured_outputs
_own_init = StructuredOutputManager.__init__


def install() -> None:
    """Sends every structured request to Maskwright, whichever backend is configured."""
    SamplingParams._validate_structured_outputs = _validate
    StructuredOutputManager.__init__ = _init
    StructuredOutputManager.grammar_init = _grammar_init
    StructuredOutputManager.grammar_bitmask = grammar_bitmask
    # The API has XGrammar judge structural tags under any backend, and hides its reasons.
    backend_xgrammar.validate_xgrammar_grammar = lambda sampling_params, *_, **__: None
    # Offline beam search makes a backend of its own.
    backend_xgrammar.XgrammarBackend = backend_guidance.GuidanceBackend = Backend


def _validate(
    self: SamplingParams,
    model_config: Any,
    structured_outputs_config: Any,
    tokenizer: Any,
    *added: Any,
    **added_keywords: Any,
) -> None:
    config, constraint = structured_outputs_config, self.structured_outputs
    if config is None or constraint is None:
        return
    if constraint.regex and "\0" in constraint.regex:
        # vLLM refuses this character for XGrammar's sake, but not its escape.
        constraint.regex = re.sub(r"\\?\0|(\\.)", lambda it: it[1] or r"\x00", constraint.regex)
    # Under XGrammar's name, vLLM runs its general checks and asks nothing of the tokenizer.
    general = copy.copy(config)
    general.backend, constraint._backend = "xgrammar", None
    _own_validation(self, model_config, general, tokenizer, *added, **added_keywords)
    # An engine that was started without Maskwright refuses this name.
    constraint._backend = BACKEND_NAME
    try:
        ServedModel.of(model_config, config, tokenizer).order(self).check(self.max_tokens)
    except (ValueError, TypeError) as error:
        raise VLLMValidationError(f"Invalid structured output: {error}") from error


# The check of what vLLM has reads the code that this wraps.
@functools.wraps(_own_init)
def _init(self: StructuredOutputManager, *arguments: Any, **keywords: Any) -> None:
    _own_init(self, *arguments, **keywords)
    if is_drafting(self.vllm_config):
        patch_scheduler()


def _grammar_init(
    self: StructuredOutputManager, request: Any, *added: Any, **keywords: Any
) -> None:
    if request.structured_output_request is None:
        return
    if added or keywords:
        report_unread("a new argument of StructuredOutputManager.grammar_init")
    # Until 0.35 the manager asks this attribute for its bitmask.
    if getattr(self, "backend", None) is None:
        config = self.vllm_config
        self.backend = Backend(config, self.tokenizer, config.model_config.get_vocab_size())
    grammar = self.executor.submit(self.backend.for_request, request)
    if not self._use_async_grammar_compilation:
        wait([grammar])
    request.structured_output_request.grammar = grammar
