"""vLLM's interfaces of a backend and of one request's grammar."""

from __future__ import annotations

import weakref
from typing import Any

import torch
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)

from .. import Drafts, Error, Matcher, allocate_bitmask
from .._serving import steps
from ._model import BACKEND_NAME, Order, ServedModel, is_drafting, is_json, report_unread


class Backend(StructuredOutputBackend):
    """Makes the grammar of each request, on the manager's threads."""

    def _model(self) -> ServedModel:
        config = self.vllm_config
        return ServedModel.of(config.model_config, config.structured_outputs_config, self.tokenizer)

    def for_request(self, request: Any) -> RequestGrammar:
        """Like `compile_grammar`, with the settings and budget that vLLM does not pass there."""
        config = self.vllm_config
        try:
            model, params = self._model(), request.sampling_params
            order = model.order(params)
            room = config.model_config.max_model_len - request.num_prompt_tokens
            max_tokens = min(request.max_tokens, room)
            # The Rust front end sends requests that our validation has not seen.
            if params.structured_outputs._backend != BACKEND_NAME:
                order.check(max_tokens)
            model.report(*request.structured_output_request.structured_output_key)
            outputs = config.structured_outputs_config
            grammar: RequestGrammar
            if order.finishes and outputs.reasoning_parser and not outputs.enable_in_reasoning:
                grammar = AfterReasoning(order, request, max_tokens, config.num_speculative_tokens)
            else:
                grammar = RequestGrammar(order.matcher(max_tokens))
            if is_drafting(config):
                drafter = model.drafter(config.num_speculative_tokens, self.tokenizer)
                grammar.drafts = drafter.start(grammar.matcher, request.prompt_token_ids or ())
            return grammar
        except Error as error:
            steps.logger.error("Maskwright refuses request %s: %s", request.request_id, error)
            raise

    def compile_grammar(
        self,
        request_type: StructuredOutputOptions,
        grammar_spec: str,
        stop_token_ids: set[int] | None = None,
        *added: Any,
        **added_keywords: Any,
    ) -> RequestGrammar:
        if added or added_keywords:
            report_unread("a new argument of compile_grammar")
        model = self._model()
        compiled = model.compile(request_type, grammar_spec)
        model.report(request_type, grammar_spec)
        stops = model.writable(stop_token_ids or ())
        ends = model.settings.ends_repetition and is_json(request_type)
        return RequestGrammar(compiled.matcher(stop_token_ids=stops, end_repetition=ends))

    def allocate_token_bitmask(self, max_num_seqs: int) -> torch.Tensor:
        return torch.from_numpy(allocate_bitmask(max_num_seqs, self.vocab_size))

    def destroy(self) -> None:
        """The compiled grammars go with the model's configuration."""


class RequestGrammar(StructuredOutputGrammar):
    """One request's matcher."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.drafts: Drafts | None = None

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        is_accepted = steps.accept_all(self.matcher, tokens)
        if self.drafts is not None and self.matcher.is_finished():
            self.drafts.learn(self.matcher)
        return is_accepted

    def propose(self, max_tokens: int, rows: int) -> list[int]:
        """A draft for a pass that `rows` requests share."""
        try:
            return self.drafts.propose(self.matcher, max_tokens, rows) if self.drafts else []
        except Error as error:
            steps.logger.error("Maskwright stops drafting for a request: %s", error)
            self.drafts = None
            return []

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: steps.count_allowed(self.matcher, tokens)]

    def rollback(self, num_tokens: int) -> None:
        self.matcher.rollback(num_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        steps.fill(self.matcher, bitmask, batch_index)

    def is_terminated(self) -> bool:
        return self.matcher.is_finished()

    def reset(self) -> None:
        self.matcher.reset()


class AfterReasoning(RequestGrammar):
    """Finishes within what the reasoning leaves of `max_tokens`, which is known only at its end."""

    def __init__(self, order: Order, request: Any, max_tokens: int, draft_tokens: int) -> None:
        super().__init__(order.matcher(max_tokens))
        # The request owns this grammar, and a cycle would keep both until a collection.
        self.request = weakref.proxy(request)
        self.order, self.max_tokens, self.draft_tokens = order, max_tokens, draft_tokens
        self.latest_start = 0

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        if self.matcher.accepted_tokens() == 0:
            written = self.request.num_output_tokens
            self._start_by(written + (self.draft_tokens if self._is_reasoning() else 0))
        super().fill_bitmask(bitmask, batch_index)

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        # A tool call can end the reasoning with a first token for which no mask was filled.
        if tokens and self.matcher.accepted_tokens() == 0:
            written = self.request.num_output_tokens
            self._start_by(written + (self.draft_tokens if self._is_reasoning() else -len(tokens)))
        return super().accept_tokens(request_id, tokens)

    def _is_reasoning(self) -> bool:
        """If so, this call is for a draft in which the reasoning ends at some place."""
        return self.request.structured_output_request.reasoning_ended is False

    def _start_by(self, position: int) -> None:
        # A smaller position keeps the matcher, whose masks the coming tokens were drawn from.
        if position <= self.latest_start:
            return
        self.latest_start = position
        try:
            self.matcher = self.order.matcher(max(self.max_tokens - position, 0))
        except Error:
            # The reasoning left too little, so the output is cut off as it is without a budget.
            self.matcher = self.order.matcher(None)


def is_constrained(manager: Any, request: Any) -> bool:
    """Whether the grammar is known to apply to a structured request's next token."""
    return bool(
        manager.reasoner_cls is None
        or manager.enable_in_reasoning
        or request.structured_output_request.reasoning_ended
    )
