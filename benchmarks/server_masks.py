"""Times a server's whole call for the masks of 256 requests, with and without drafts.

It needs the official wheels that .ci/stacks installs, on PYTHONPATH. Each request is at another
point of a recorded output: run `drafts.py record` first. Three backends fill the same batch:
Maskwright in one call, Maskwright a row at a time in the server's own loop, and XGrammar.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from draft_tasks import FOLDER, MODEL, requests, save
from transformers import AutoTokenizer

REQUESTS, DRAFT = 256, 4
TOKENIZER = AutoTokenizer.from_pretrained(MODEL)
LOGITS, EOS = len(TOKENIZER), TOKENIZER.eos_token_id

Call = Callable[[], object]
# A schema, the tokens so far, and the next ones.
Row = tuple[str, list[int], list[int]]


def batch(tasks: Path) -> list[Row]:
    outputs = json.loads((FOLDER / "outputs.json").read_text())["snips"]
    pairs = [pair for pair in zip(requests(tasks, "snips"), outputs, strict=True) if pair[1]]
    rows = []
    for index, (request, tokens) in enumerate(islice(cycle(pairs), REQUESTS)):
        at = 7 * index % (len(tokens) - DRAFT - 1)
        rows.append((json.dumps(request.constraint["json"]), tokens[:at], tokens[at : at + DRAFT]))
    return rows


class ModelConfig:
    """The real class would load the model's code, which wants a GPU."""

    max_model_len, is_diffusion, skip_tokenizer_init = 2048, False, False
    hf_config = SimpleNamespace(model_type="llama")

    def get_vocab_size(self) -> int:
        return LOGITS

    def try_get_generation_config(self) -> dict[str, int]:
        return {"eos_token_id": EOS}


def vllm_call(rows: list[Row], draft: int, is_own_loop: bool = False) -> Call:
    from vllm.config import StructuredOutputsConfig
    from vllm.sampling_params import SamplingParams, StructuredOutputsParams
    from vllm.v1 import structured_output
    from vllm.v1.request import Request

    model, config = ModelConfig(), StructuredOutputsConfig(backend="xgrammar")
    whole = SimpleNamespace(
        model_config=model,
        structured_outputs_config=config,
        parallel_config=SimpleNamespace(distributed_executor_backend="external_launcher"),
        scheduler_config=SimpleNamespace(max_num_seqs=REQUESTS),
        speculative_config=SimpleNamespace(num_speculative_tokens=draft, model=None),
        num_speculative_tokens=draft,
        num_spec_tokens_for_verification=draft,
    )
    with patch.object(structured_output, "cached_tokenizer_from_config", lambda **_: TOKENIZER):
        manager = structured_output.StructuredOutputManager(whole)
    admitted = {}
    drafts: dict[str, list[int]] = {}
    for index, (schema, tokens, following) in enumerate(rows):
        params = SamplingParams(structured_outputs=StructuredOutputsParams(json=schema))
        params._validate_structured_outputs(model, config, TOKENIZER)
        request = admitted[str(index)] = Request(str(index), [1], params, None)
        manager.grammar_init(request)
        assert manager.accept_tokens(request, tokens)
        drafts |= {str(index): following} if draft else {}
    fill, names = type(manager).grammar_bitmask, list(admitted)
    if is_own_loop:
        from maskwright.vllm._bitmasks import own_bitmask as fill
    return lambda: fill(manager, admitted, names, drafts)


def vllm_calls(rows: list[Row]) -> dict[str, dict[str, Call]]:
    import maskwright.vllm

    drafts = {"vLLM": 0, "drafts": DRAFT}
    # Once the plug-in is on, every request goes to it.
    theirs = {name: vllm_call(rows, draft) for name, draft in drafts.items()}
    os.environ["MASKWRIGHT_VLLM"] = "1"
    maskwright.vllm.register()
    return {
        name: {
            "One call": vllm_call(rows, draft),
            "A row at a time": vllm_call(rows, draft, is_own_loop=True),
            "XGrammar": theirs[name],
        }
        for name, draft in drafts.items()
    }


def sglang_calls(rows: list[Row]) -> dict[str, dict[str, Call]]:
    from sglang.srt.constrained.base_grammar_backend import (
        BaseGrammarObject,
        create_grammar_backend,
    )
    from sglang.srt.plugins import load_plugins
    from sglang.srt.runtime_context import get_context
    from sglang.srt.sampling.grammar_mask import build_grammar_mask, build_verify_grammar_mask

    from maskwright.sglang._backend import RequestGrammar

    class RowByRow(RequestGrammar):
        fill_vocab_mask_batched = staticmethod(BaseGrammarObject.fill_vocab_mask_batched)

    load_plugins()
    children = torch.tensor([[*range(1, DRAFT + 1), -1]] * REQUESTS)
    tensors = children, torch.full_like(children, -1), torch.tensor([[0, *row[2]] for row in rows])
    tree, calls = SimpleNamespace(resolve=lambda: tensors), {}
    for label in ("One call", "A row at a time", "XGrammar"):
        name = "xgrammar" if label == "XGrammar" else "maskwright"
        with get_context().override_server_args(grammar_backend=name):
            backend = create_grammar_backend(None, TOKENIZER, LOGITS, {EOS})
        starts = {schema: backend.dispatch_json(schema) for schema in {row[0] for row in rows}}
        grammars = [starts[schema].copy() for schema, _, _ in rows]
        for grammar, (_, tokens, _) in zip(grammars, rows, strict=True):
            grammar.__class__ = RowByRow if label == "A row at a time" else type(grammar)
            for token in tokens:
                grammar.accept_token(token)
        place = {"grammars": grammars, "vocab_size": LOGITS, "device": "cpu"}
        calls[label] = (
            partial(build_grammar_mask, **place),
            partial(build_verify_grammar_mask, tree=tree, **place),
        )
    names = enumerate(["SGLang", "trees"])
    return {name: {label: pair[at] for label, pair in calls.items()} for at, name in names}


def microseconds(calls: dict[str, Call], clock: Callable[[], float]) -> dict[str, float]:
    """Medians of 15 turns. A turn's first call finds the caches cold, and its third warm."""
    times: dict[str, list[float]] = {
        f"{it}, {heat}": [] for heat in ("warm", "cold") for it in calls
    }
    for _ in range(15):
        for label, call in calls.items():
            marks = [clock()]
            for _ in range(3):
                call()
                marks.append(clock())
            times[f"{label}, cold"].append(1e6 * (marks[1] - marks[0]))
            times[f"{label}, warm"].append(1e6 * (marks[3] - marks[2]))
    return {label: statistics.median(own) for label, own in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="has snips.jsonl")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    rows, clock = (
        batch(arguments.tasks),
        time.process_time if arguments.cpu_time else time.perf_counter,
    )
    calls = vllm_calls(rows) | sglang_calls(rows)
    save("masks", {name: microseconds(own, clock) for name, own in calls.items()}, show=True)


if __name__ == "__main__":
    main()
