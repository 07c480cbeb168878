"""Drafts as a speculative method: `--speculative-config '{"method": "maskwright"}'`.

vLLM expects drafts from its workers, but the matchers live in the scheduler's process. So the
workers' side of the method proposes nothing, and the scheduler gives each constrained request its
draft just before it plans a step. A draft needs the latest token, so scheduling is synchronous.
"""

from __future__ import annotations

import functools
from importlib.util import find_spec
from typing import Any

from vllm.engine.arg_utils import EngineArgs

from .. import ArgumentError
from .._serving.interface import Needs, Server, unmet
from ._backend import is_constrained
from ._model import METHOD, PROPOSER, is_drafting

_DEFAULT_TOKENS = 8
_REGISTRY = "vllm.v1.worker.gpu.spec_decode.speculator_config"
_SCHEDULER = "vllm.v1.core.sched.scheduler:Scheduler"
NEEDS: Needs = {
    f"{_SCHEDULER}.schedule": None,
    f"{_SCHEDULER}.update_draft_token_ids": "draft_token_ids",
    f"{_SCHEDULER}.running": None,
    f"{_SCHEDULER}.structured_output_manager": None,
    "vllm.v1.request:Request.num_computed_tokens": None,
    "vllm.v1.request:Request.spec_token_ids": None,
}


@functools.cache
def install(server: Server, version: str) -> None:
    """Adds the method's name. Nothing else changes until a server chooses it."""
    own = EngineArgs.create_speculative_config
    # Until vLLM had a registry of methods, it took a proposer's class.
    has_registry = find_spec("vllm.v1.spec_decode.custom_class_proposer") is None

    @functools.wraps(own)
    def create_speculative_config(self: EngineArgs, *arguments: Any, **keywords: Any) -> Any:
        config = {key.replace("-", "_"): it for key, it in (self.speculative_config or {}).items()}
        if METHOD in (config.get("method"), getattr(self, "spec_method", None)):
            server.require(version, unmet(NEEDS))
            _choose(self, config, has_registry)
        return own(self, *arguments, **keywords)

    EngineArgs.create_speculative_config = create_speculative_config
    if has_registry and find_spec(_REGISTRY) is not None:
        from vllm.v1.worker.gpu.spec_decode.speculator_config import register_speculative_method

        register_speculative_method(METHOD, "maskwright.vllm._speculator_config.Config")


def _choose(arguments: EngineArgs, config: dict[str, Any], has_registry: bool) -> None:
    if arguments.async_scheduling:
        raise ArgumentError(f"the speculative method {METHOD} cannot run with --async-scheduling")
    if arguments.pipeline_parallel_size > 1:
        raise ArgumentError(f"the speculative method {METHOD} cannot run with pipeline parallelism")
    if config.get("model") or arguments.spec_model:
        raise ArgumentError(f"the speculative method {METHOD} takes no model")
    if arguments.spec_tokens is None:
        config.setdefault("num_speculative_tokens", _DEFAULT_TOKENS)
    if not has_registry:
        config |= {"method": "custom_class", "model": PROPOSER}
        arguments.spec_method = None
    arguments.speculative_config, arguments.async_scheduling = config, False


@functools.cache
def patch_scheduler() -> None:
    """The engine calls this if its method is ours, so no other server imports or pays for it."""
    from vllm.v1.core.sched.scheduler import Scheduler

    own_schedule, own_update = Scheduler.schedule, Scheduler.update_draft_token_ids

    @functools.wraps(own_schedule)
    def schedule(self: Scheduler, *arguments: Any, **keywords: Any) -> Any:
        if is_drafting(self.vllm_config):
            add_drafts(self.structured_output_manager, self.running)
        return own_schedule(self, *arguments, **keywords)

    @functools.wraps(own_update)
    def update_draft_token_ids(self: Scheduler, draft_token_ids: Any) -> None:
        # The workers' placeholders would take slots, also in requests without a constraint.
        if not is_drafting(self.vllm_config):
            own_update(self, draft_token_ids)

    Scheduler.schedule, Scheduler.update_draft_token_ids = schedule, update_draft_token_ids


def add_drafts(manager: Any, running: list[Any]) -> None:
    """Gives a draft to each constrained request whose next pass reads only its latest token."""
    for request in running:
        if (
            request.structured_output_request is not None
            and request.num_output_tokens > 0
            and request.num_computed_tokens == request.num_tokens - 1
            and not request.spec_token_ids
            and is_constrained(manager, request)
        ):
            room = max(request.max_tokens - request.num_output_tokens - 1, 0)
            grammar = request.structured_output_request.grammar
            request.spec_token_ids = grammar.propose(room, len(running))
