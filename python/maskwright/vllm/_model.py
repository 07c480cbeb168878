"""From a request's parameters to its matcher, alike in the API's process and the engine's."""

from __future__ import annotations

import dataclasses
import functools
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output.backend_types import StructuredOutputOptions
from vllm.v1.structured_output.request import get_structured_output_key

from .. import ArgumentError, CompiledGrammar, Drafter, Matcher, allocate_bitmask
from .._serving.grammars import Compiler
from .._serving.settings import END_REPETITION, FINISH, Settings, switch
from .._serving.steps import logger
from .._serving.vocabulary import add_encoder, served_vocabulary

BACKEND_NAME = "maskwright"
METHOD = "maskwright"
PROPOSER = "maskwright.vllm._proposer.Proposer"
_PREFIX = "maskwright_"
# Regexes keep the meaning that the configured backend gave them. `auto` begins with XGrammar.
_REGEX_DIALECTS = {"guidance": "rust", "outlines": "rust", "lm-format-enforcer": "python"}
# A GPU waits for the weights, so a few more tokens hardly lengthen its pass.
_GPU_TOKEN_COST = 0.01
_SWITCHES = ("closed_objects", FINISH, END_REPETITION)
# The fields of a request's `structured_outputs` and of the server's config that we or vLLM read.
_READ_FIELDS = {
    *("json", "json_object", "regex", "choice", "grammar", "structural_tag"),
    *("disable_any_whitespace", "disable_additional_properties", "backend"),
    *("reasoning_parser", "reasoning_parser_plugin", "enable_in_reasoning"),
}


@dataclass(frozen=True)
class Order:
    """What one request asks for."""

    compiled: CompiledGrammar
    stop_token_ids: Iterable[int]
    finishes: bool
    ends_repetition: bool

    def matcher(self, max_tokens: int | None) -> Matcher:
        """A matcher at the start. `max_tokens` counts only if the output is to finish."""
        budget = max_tokens if self.finishes else None
        return self.compiled.matcher(
            budget, stop_token_ids=self.stop_token_ids, end_repetition=self.ends_repetition
        )

    def check(self, max_tokens: int | None) -> None:
        """Raises what the request would meet, up to its first mask."""
        self.matcher(max_tokens).fill_bitmask(allocate_bitmask(1, self.compiled.vocabulary))


class ServedModel:
    """One model's vocabulary, settings and compiled grammars."""

    _lock: ClassVar = threading.Lock()
    _by_config: ClassVar[dict[int, ServedModel]] = {}

    @classmethod
    def of(cls, model_config: Any, config: Any, tokenizer: Any) -> ServedModel:
        """The one for `model_config`, which is made on first use and goes when that does."""
        with cls._lock:
            key = id(model_config)
            if key not in cls._by_config:
                cls._by_config[key] = cls(model_config, config, tokenizer)
                weakref.finalize(model_config, cls._by_config.pop, key)
            return cls._by_config[key]

    def __init__(self, model_config: Any, config: Any, tokenizer: Any) -> None:
        eos = model_config.try_get_generation_config().get("eos_token_id")
        listed = eos if isinstance(eos, list) else [eos]
        self.vocabulary = served_vocabulary(tokenizer, model_config.get_vocab_size(), listed)
        self.compiler = Compiler(self.vocabulary)
        self.settings = Settings.from_environment()
        self._drafter: Drafter | None = None
        # Objects stay as the configured backend had them: only under guidance are they open.
        own: dict[str, Any] = {"closed_objects": config.backend != "guidance"}
        own["regex_dialect"] = _REGEX_DIALECTS.get(config.backend, "xgrammar")
        self.options = {**own, **self.settings.options, **_vllm_options(config)}

    def drafter(self, max_tokens: int, tokenizer: Any) -> Drafter:
        """The one that all requests share, which is made on first use."""
        from vllm.platforms import current_platform

        with self._lock:
            if self._drafter is None:
                add_encoder(self.vocabulary, tokenizer)
                cost = self.settings.draft_token_cost
                if cost is None and not current_platform.is_cpu():
                    cost = _GPU_TOKEN_COST
                self._drafter = Drafter(max_tokens) if cost is None else Drafter(max_tokens, cost)
            return self._drafter

    def compile(self, kind: StructuredOutputOptions, text: str, **options: Any) -> CompiledGrammar:
        """A constraint under the server's options, and then `options`."""
        return self.compiler.compile(kind.name.lower(), text, {**self.options, **options})

    def report(self, kind: StructuredOutputOptions, text: str) -> None:
        """Logs a constraint's warnings. Only the engine does, since every front end leads there."""
        self.compiler.report(kind.name.lower(), text, self.options)

    def order(self, params: SamplingParams) -> Order:
        """Reads a request's constraint, stop tokens and settings."""
        options = {**_vllm_options(params.structured_outputs), **_our_options(params.extra_args)}
        finishes = options.pop(FINISH, self.settings.finishes)
        ends = options.pop(END_REPETITION, self.settings.ends_repetition)
        kind, text = get_structured_output_key(params.structured_outputs)
        compiled, stops = self.compile(kind, text, **options), params.all_stop_token_ids
        return Order(compiled, self.writable(stops), finishes, ends and is_json(kind))

    def writable(self, token_ids: Iterable[int]) -> list[int]:
        """Leaves out the ids that have no logit, which a model's config may list as its ends."""
        return [token for token in token_ids if 0 <= token < self.vocabulary.size]


def is_json(kind: StructuredOutputOptions) -> bool:
    """Whether the whole output is JSON, as the guard against repetition needs."""
    return bool(kind.name.startswith("JSON"))


def is_drafting(vllm_config: Any) -> bool:
    """Whether the server's speculative method is ours."""
    config = getattr(vllm_config, "speculative_config", None)
    return config is not None and (
        getattr(config, "custom_method", None) == METHOD or config.model == PROPOSER
    )


@functools.cache
def report_unread(what: str) -> None:
    """Logs once that a setting has no effect."""
    logger.warning("Maskwright does not read %s, so it has no effect.", what)


def _vllm_options(config: Any) -> dict[str, Any]:
    """vLLM's two switches, which a server and a request both have."""
    for field in dataclasses.fields(config):
        if field.name in _READ_FIELDS or field.name.startswith("_"):
            continue
        if (value := getattr(config, field.name)) != field.default and value not in ([], {}):
            report_unread(f"{field.name} in {type(config).__name__}")
    options: dict[str, Any] = {}
    if getattr(config, "disable_any_whitespace", False):
        options["whitespace"] = "compact"
    if getattr(config, "disable_additional_properties", False):
        options["closed_objects"] = True
    return options


def _our_options(extra_args: dict[str, Any] | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for key, value in (extra_args or {}).items():
        if not key.startswith(_PREFIX):
            continue
        name = key.removeprefix(_PREFIX)
        if name in _SWITCHES:
            options[name] = switch(key, value)
        elif name != "key_order":
            known = ", ".join(_PREFIX + name for name in ("key_order", *_SWITCHES))
            raise ArgumentError(f"{key} is not a setting; a request has {known}")
        elif value in ("declared", "any"):
            options[name] = value
        else:
            raise ArgumentError(f'{key} must be "declared" or "any", not {value!r}')
    return options
