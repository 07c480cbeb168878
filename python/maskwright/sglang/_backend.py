"""SGLang's interfaces of a backend and of one request's grammar."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

import torch
from sglang.srt.constrained import base_grammar_backend
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils.device import is_pin_memory_available

from .. import ArgumentError, Matcher, Vocabulary, apply_bitmask
from .._serving import steps
from .._serving.grammars import Compiler, source
from .._serving.settings import DRAFT_COST, FINISH, VARIABLE, Settings
from .._serving.vocabulary import served_vocabulary, with_controls
from . import _trees

# It holds the place of an answer's schema in a frame.
_SCHEMA = "the schema of the answer"


def create(tokenizer: Any, vocab_size: int, eos_ids: set[int]) -> BaseGrammarBackend:
    """The backend, inside the reasoning wrapper that SGLang gives only to its own."""
    serving = get_serving()
    options = _options(serving)
    # SGLang refuses any grammar with U+0000, as in `[^\u0000]`, for XGrammar's sake.
    base_grammar_backend._grammar_key_contains_nul = lambda *_, **__: False
    _trees.install(RequestGrammar)
    stops = [*eos_ids, *(getattr(tokenizer, "additional_stop_token_ids", None) or ())]
    backend = Backend(served_vocabulary(tokenizer, vocab_size, stops), options)
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    strict = serving.enable_strict_thinking
    return ReasonerGrammarBackend(backend, parser, tokenizer, enable_strict_thinking=strict)


def _options(serving: Any) -> dict[str, Any]:
    settings = Settings.from_environment()
    if settings.finishes:
        raise ArgumentError(f"{VARIABLE}: {FINISH} needs max_tokens, which SGLang does not pass")
    if settings.draft_token_cost is not None:
        raise ArgumentError(f"{VARIABLE}: {DRAFT_COST} is for drafts, which only vLLM takes")
    if serving.constrained_json_whitespace_pattern is not None:
        raise ArgumentError(
            "Maskwright does not read --constrained-json-whitespace-pattern: "
            f'use --constrained-json-max-whitespace-cnt, or "whitespace" in {VARIABLE}'
        )
    # XGrammar, the default backend, closes objects too. Its clients' regexes keep their meaning.
    options = {"closed_objects": True, "regex_dialect": "xgrammar", **settings.options}
    if serving.constrained_json_disable_any_whitespace:
        options["whitespace"] = "compact"
    elif serving.constrained_json_max_whitespace_cnt is not None:
        options["whitespace"] = serving.constrained_json_max_whitespace_cnt
    return options


class _Bitmasks:
    """SGLang asks a grammar for these, or the backend when a request only has strict thinking."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: object) -> torch.Tensor:
        shape = (batch_size, (vocab_size + 31) // 32)
        pinned = is_pin_memory_available()
        return torch.full(shape, -1, dtype=torch.int32, device="cpu", pin_memory=pinned)

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: torch.device | str) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Backend(_Bitmasks, BaseGrammarBackend):
    """Compiles on SGLang's threads. Its base class keeps each result and hands out copies."""

    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(self, vocabulary: Vocabulary, options: dict[str, Any]) -> None:
        super().__init__()
        self.compiler, self.options = Compiler(vocabulary), options
        self.ends_repetition = Settings.from_environment().ends_repetition
        # An option that the engine refuses stops the server here, and not each request.
        self.compiler.compile("json", "true", options)

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        return self._compile("json", "true" if key_string == "$$ANY$$" else key_string)

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._compile("regex", key_string)

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        return self._compile("grammar", key_string)

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._compile("structural_tag", _with_every_schema(key_string))

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        """The markers around an answer must not match its text. SGLang calls this as it starts."""
        self.compiler = Compiler(with_controls(self.compiler.vocabulary, token_ids))

    def compile_framed_grammar(
        self, grammar: RequestGrammar, frame: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> BaseGrammarObject:
        """A whole turn of a model that writes its answer in a message, after any reasoning."""
        kind, text = source(*grammar.constraint)
        content: dict[str, Any] = {"type": "json_schema", "json_schema": _SCHEMA}
        if kind == "regex":
            content = {"type": "regex", "pattern": text}
        elif kind != "json_schema":
            syntax = "lark" if kind == "lark" else "ebnf"
            content = {"type": "grammar", "grammar": text, "syntax": syntax}
        tag = json.dumps(frame(content))
        # A schema goes in as its text, since Python would round its decimals.
        if kind == "json_schema":
            tag = tag.replace(json.dumps(_SCHEMA), text.removeprefix("\ufeff"))
        # The answer's warnings are in the log already.
        return self._grammar("structural_tag", tag)

    def reset(self) -> None:
        super().reset()
        self.compiler.cache.clear()

    def _compile(self, kind: str, text: str) -> BaseGrammarObject:
        grammar = self._grammar(kind, text)
        if isinstance(grammar, RequestGrammar):
            self.compiler.report(kind, text, self.options)
        return grammar

    def _grammar(self, kind: str, text: str) -> BaseGrammarObject:
        try:
            ends = self.ends_repetition and kind == "json"
            matcher = self.compiler.compile(kind, text, self.options).matcher(end_repetition=ends)
            # What would fail the first step is the client's error too.
            matcher.fill_bitmask(self.allocate_vocab_mask(matcher.vocabulary.size, 1, "cpu"))
        except ValueError as error:
            return InvalidGrammarObject(str(error))
        return RequestGrammar(matcher, (kind, text), is_cache_hit=False)


def _with_every_schema(tag: str) -> str:
    """SGLang leaves out the schema of a tool that has no parameters, and means any value."""

    def complete(node: Any) -> bool:
        if not isinstance(node, dict):
            return False
        key = "schema" if node.keys() >= {"begin", "end"} and "content" not in node else None
        if node.get("type") in ("json_schema", "qwen_xml_parameter"):
            key = "json_schema"
        if key is not None and node.get(key) is None:
            node[key] = {}
            return True
        lists = [node.get(name) for name in ("structures", "elements", "tags")]
        below = [item for items in lists if isinstance(items, list) for item in items]
        return any([complete(child) for child in (node.get("format"), node.get("content"), *below)])

    try:
        parsed = json.loads(tag)
        return json.dumps(parsed) if complete(parsed) else tag
    except (ValueError, RecursionError):
        # The engine's reader names the place.
        return tag


class RequestGrammar(_Bitmasks, BaseGrammarObject):
    """One request's matcher."""

    def __init__(self, matcher: Matcher, constraint: tuple[str, str], is_cache_hit: bool) -> None:
        super().__init__()
        self.matcher, self.constraint = matcher, constraint
        self.grammar_stats = GrammarStats(dispatch_type=constraint[0], is_cache_hit=is_cache_hit)

    def accept_token(self, token: int) -> None:
        if not self.is_terminated() and not self.try_accept_tokens([token]):
            raise ValueError(f"the grammar does not allow token {token} here")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.is_terminated() or not steps.accept_all(self.matcher, tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self.matcher.rollback(k)

    def is_terminated(self) -> bool:
        return self.matcher.is_finished()

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        steps.fill(self.matcher, vocab_mask, idx)

    @staticmethod
    def fill_vocab_mask_batched(entries: list[Any], vocab_mask: torch.Tensor) -> None:
        """Each entry is a row and its grammar, which SGLang may have wrapped."""
        matchers, rows = [], []
        for entry in entries:
            if type(entry.grammar) is RequestGrammar:
                matchers.append(entry.grammar.matcher)
                rows.append(entry.row)
            else:
                entry.grammar.fill_vocab_mask(vocab_mask, entry.row)
        steps.fill_batch(matchers, vocab_mask, rows)

    def copy(self) -> RequestGrammar:
        """A grammar at the start, as those of SGLang's own backends are."""
        matcher = self.matcher.fork()
        matcher.reset()
        return RequestGrammar(matcher, self.constraint, is_cache_hit=True)
