"""The plugin under the official wheel's validation, requests and `StructuredOutputManager`."""

import json
import os
import random
import re
import sys
import time
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from types import SimpleNamespace
from unittest.mock import Mock

import jsonschema
import numpy as np
import pytest
import torch
import vllm.engine.arg_utils
import vllm.plugins
import vllm.v1.structured_output
import vllm.version
from judging import (
    BAD_CALL,
    CALL,
    COLOURS,
    DATE,
    EOS,
    ESCAPED_DATE,
    IMPOSSIBLE,
    LOGITS,
    OLDER_TAG,
    PERSON,
    SLOPPY,
    TAG,
    allowed,
)
from vllm.config import SpeculativeConfig, StructuredOutputsConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import DraftTokenIds
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager, backend_xgrammar
from vllm.v1.structured_output.backend_types import StructuredOutputGrammar, StructuredOutputOptions

import maskwright.vllm
from maskwright._serving.interface import unmet

FINISH = {"maskwright_finish_within_max_tokens": 1}


def load_plugins():
    vllm.plugins.plugins_loaded = False
    vllm.plugins.load_general_plugins()


@pytest.fixture(scope="module", autouse=True)
def _turned_on():
    """Installing the package changes nothing; the variable does."""
    os.environ.pop("MASKWRIGHT_VLLM", None)
    own = StructuredOutputManager.grammar_init
    load_plugins()
    assert StructuredOutputManager.grammar_init is own
    assert "maskwright.vllm._patch" not in sys.modules
    os.environ["MASKWRIGHT_VLLM"] = "1"
    load_plugins()
    load_plugins()
    assert StructuredOutputManager.grammar_init is not own


@dataclass
class ModelConfig:
    """The real class would load the model's code, which wants a GPU."""

    logits: int = LOGITS
    generation: dict = field(default_factory=dict)
    max_model_len = 400
    is_diffusion = skip_tokenizer_init = False

    def get_vocab_size(self):
        return self.logits

    def try_get_generation_config(self):
        return self.generation


class Engine:
    """Calls the manager as vLLM's input processor and scheduler do."""

    def __init__(self, tokenizer, model=None, drafts=0, executor="uni", speculation=None, **config):
        self.tokenizer, self.model = tokenizer, model or ModelConfig()
        self.config = StructuredOutputsConfig(**config)
        whole = SimpleNamespace(
            model_config=self.model,
            structured_outputs_config=self.config,
            parallel_config=SimpleNamespace(distributed_executor_backend=executor),
            scheduler_config=SimpleNamespace(max_num_seqs=256),
            speculative_config=speculation,
            num_speculative_tokens=drafts,
            num_spec_tokens_for_verification=drafts,
        )
        with pytest.MonkeyPatch.context() as patch:
            loader = "cached_tokenizer_from_config"
            patch.setattr(vllm.v1.structured_output, loader, lambda model_config: tokenizer)
            self.manager = StructuredOutputManager(whole)

    def admit(self, constraint, prompt="Hi", **sampling):
        sampling = {"max_tokens": 300, **sampling}
        params = SamplingParams(
            structured_outputs=StructuredOutputsParams(**constraint), **sampling
        )
        params._validate_structured_outputs(self.model, self.config, self.tokenizer)
        params.update_from_generation_config(self.model.generation, EOS)
        request = Request(f"r{id(params)}", self.encode(prompt), params, None)
        self.manager.grammar_init(request)
        while request.structured_output_request.grammar is None:
            time.sleep(0.001)
        return request

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def masks(self, *requests, draft=()):
        by_id = {request.request_id: request for request in requests}
        drafts = {name: list(draft) for name in by_id if draft}
        return self.manager.grammar_bitmask(by_id, list(by_id), drafts)

    def allowed(self, request):
        return allowed(self.masks(request)[0])

    def commit(self, request, tokens):
        request.append_output_token_ids(tokens)
        return self.manager.accept_tokens(request, tokens)

    def takes(self, constraint, text, **sampling):
        request = self.admit(constraint, **sampling)
        for token in [*self.encode(text), EOS]:
            is_allowed = token in self.allowed(request)
            assert self.commit(request, [token]) == is_allowed
            if not is_allowed:
                return False
        return request.structured_output_request.grammar.is_terminated()

    def write_at_random(self, request, seed):
        """The text from here to end-of-sequence, which must come within `max_tokens`."""
        draw, tokens = random.Random(seed), []
        while EOS not in tokens:
            assert request.num_output_tokens < request.max_tokens
            tokens.append(draw.choice(self.allowed(request)))
            assert self.commit(request, tokens[-1:])
        return self.tokenizer.decode(tokens[:-1])


@pytest.fixture(scope="module")
def engine(tokenizer):
    return Engine(tokenizer)


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ({"json": PERSON}, '{"name": "Zoë", "age": 3}', '{"name": "Zoë", "age": -3}'),
        ({"json": json.dumps(COLOURS)}, '["red", "blue", "green"]', '["red", "blue", "red"]'),
        ({"json_object": True}, '{"a": [1]}', "[1]"),
        ({"regex": r"\d{2}-\d"}, "12-3", "12-"),
        ({"regex": ""}, "", "a"),
        ({"regex": r"\<.\w"}, "<\na", "<\né"),
        ({"choice": ["a|b", 'c"\n']}, 'c"\n', "a"),
        ({"grammar": '\ufeff# a: b\r\n\r\nroot ::= "a" root?'}, "aaa", "ab"),
        ({"grammar": '// a ::= b\nstart: "::=" NUMBER\nNUMBER: /[0-9]+/'}, "::=12", "::="),
        ({"structural_tag": json.dumps(OLDER_TAG)}, f"So: {CALL}.", f"So: {BAD_CALL}."),
        ({"structural_tag": json.dumps(TAG)}, CALL, BAD_CALL),
    ],
)
def test_each_kind_of_constraint(engine, constraint, good, bad):
    assert engine.takes(constraint, good)
    assert not engine.takes(constraint, bad)


@pytest.mark.parametrize(
    ("constraint", "sampling", "message"),
    [
        ({"json": IMPOSSIBLE}, {}, "/properties/age"),
        ({"json": '{"type":\n}'}, {}, "line 2"),
        ({"json": {"items": {"pattern": r"(a)\1"}}}, {}, "/items/pattern"),
        ({"regex": "a("}, {}, "column 2"),
        ({"regex": "\ud800"}, {}, "surrogate"),
        ({"choice": []}, {}, "empty list"),
        ({"grammar": "root ::= missing"}, {}, "line 1"),
        ({"grammar": "start: <|absent|>"}, {}, "no token <|absent|>"),
        ({"structural_tag": '{"format": {"type": "tag"}}'}, {}, "/format"),
        ({"regex": r"\x04"}, {}, "no token"),
        ({"json": PERSON}, {"max_tokens": 3, "extra_args": FINISH}, "max_tokens is 3"),
        ({"json": PERSON}, {"extra_args": {"maskwright_key_order": []}}, "maskwright_key_order"),
        ({"json": PERSON}, {"extra_args": {"maskwright_closed_objects": "no"}}, "true or false"),
        ({"json": PERSON}, {"extra_args": {"maskwright_limits": 1}}, "is not a setting"),
    ],
)
def test_validation_names_the_fault(engine, constraint, sampling, message):
    with pytest.raises(VLLMValidationError) as raised:
        engine.admit(constraint, **sampling)
    assert message in str(raised.value)


def test_the_api_leaves_structural_tags_to_us(engine):
    tag = {"type": "structural_tag", "format": {"type": "regex", "pattern": "a("}}
    ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], response_format=tag)
    with pytest.raises(VLLMValidationError, match="/format/pattern"):
        engine.admit({"structural_tag": json.dumps(tag)})


SPACED, EXTRA, SWAPPED = (
    '{"name": "", "age": 1}',
    '{"name":"","age":1,"x":1}',
    '{"age":1,"name":""}',
)


@pytest.mark.parametrize(
    ("config", "options", "taken"),
    [
        ({}, {}, [SPACED]),
        ({"backend": "xgrammar", "disable_any_whitespace": True}, {}, []),
        ({"backend": "guidance"}, {}, [SPACED, EXTRA]),
        ({"backend": "guidance", "disable_additional_properties": True}, {}, [SPACED]),
        ({}, {"closed_objects": False, "key_order": "any"}, [SPACED, EXTRA, SWAPPED]),
    ],
)
def test_the_settings_of_a_server(tokenizer, monkeypatch, config, options, taken):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", json.dumps(options))
    engine = Engine(tokenizer, **config)
    assert [it for it in (SPACED, EXTRA, SWAPPED) if engine.takes({"json": PERSON}, it)] == taken


def test_the_settings_of_a_request(tokenizer):
    engine, person = Engine(tokenizer, backend="guidance"), {"json": PERSON}
    assert not engine.takes({**person, "disable_any_whitespace": True}, SPACED)
    assert not engine.takes({**person, "disable_additional_properties": True}, EXTRA)
    assert not engine.takes(person, EXTRA, extra_args={"maskwright_closed_objects": 1, "other": 1})
    assert engine.takes(person, SWAPPED, extra_args={"maskwright_key_order": "any"})
    assert [engine.takes(person, text) for text in (SPACED, EXTRA, SWAPPED)] == [True, True, False]


def test_stop_tokens_wait_for_a_complete_text(tokenizer):
    engine = Engine(tokenizer, ModelConfig(generation={"eos_token_id": [0, EOS]}))
    (stop,), (digit,) = engine.encode("x"), engine.encode("1")
    stops = {0, EOS, stop, LOGITS - 1}
    request = engine.admit({"regex": r"[x1]+"}, stop_token_ids=[stop, LOGITS - 1])
    assert not stops & set(engine.allowed(request))
    assert stop in engine.allowed(engine.admit({"regex": r"[x1]+"}))
    assert engine.commit(request, [digit])
    assert stops <= set(engine.allowed(request))
    assert engine.commit(request, [stop, digit])
    assert request.structured_output_request.grammar.is_terminated()


@pytest.mark.parametrize("logits", [49_152, LOGITS])
def test_masks_have_the_width_of_the_logits(tokenizer, logits):
    engine = Engine(tokenizer, ModelConfig(logits), executor="external_launcher")
    (row,) = engine.masks(engine.admit({"regex": "(?s).*"}))
    assert len(row) * 32 == logits
    assert max(allowed(row)) == min(logits, len(tokenizer)) - 1
    engine.manager.clear_backend()


def test_drafts_get_the_masks_of_single_steps(tokenizer):
    engine = Engine(tokenizer, drafts=4)
    tokens = [*engine.encode('{"name":"Al","age":3}'), EOS]
    single, expected = engine.admit({"json": PERSON}), []
    for token in tokens:
        expected.append(engine.allowed(single))
        assert engine.commit(single, [token])
    request = engine.admit({"json": PERSON})
    grammar = request.structured_output_request.grammar
    for at, token in enumerate(tokens):
        good = tokens[at : at + 3]
        for wrong in (1, -1, LOGITS - 1, LOGITS + 7):
            assert grammar.validate_tokens([*good, wrong, token]) == good
            rows = engine.masks(request, draft=[*good, wrong])
            known = expected[at : at + 4]
            assert [allowed(row) for row in rows[: len(known)]] == known
        assert EOS in good or not grammar.accept_tokens("r", [*good, 1])
        assert engine.commit(request, [token])
    assert grammar.validate_tokens([EOS]) == []
    grammar.reset()
    assert engine.allowed(request) == expected[0]


@pytest.mark.parametrize("reasoning", [{}, {"reasoning_parser": "deepseek_r1"}])
@pytest.mark.parametrize("drafts", [0, 3])
def test_one_call_gives_the_rows_of_vllms_own_loop(tokenizer, drafts, reasoning):
    from maskwright.vllm._bitmasks import own_bitmask

    engine = Engine(tokenizer, drafts=drafts, **reasoning)
    start = engine.encode("so</think>") if reasoning else []
    tokens, requests, scheduled = [*start, *engine.encode('{"name":"Al","age":3}'), EOS], {}, {}
    for at in range(len(tokens) + 1):
        for draft in (
            tokens[at:],
            [*tokens[at : at + 1], 1, 5],
            [*tokens[at : at + 1], -1, -1],
            [],
        ):
            request = engine.admit({"json": PERSON}, "<think>")
            assert all(engine.commit(request, [token]) for token in tokens[:at])
            requests[str(len(requests))] = request
            scheduled |= {str(len(requests) - 1): draft[:drafts]} if draft[:drafts] else {}
    ours = engine.manager.grammar_bitmask(requests, list(requests), scheduled).copy()
    theirs = own_bitmask(engine.manager, requests, list(requests), scheduled)
    assert ours.shape == theirs.shape
    block, first = len(ours) == len(requests) * (drafts + 1) and drafts + 1, 0
    for name in requests:
        used = len(scheduled.get(name, ())) + 1
        assert (ours[first : first + used] == theirs[first : first + used]).all(), name
        first += block or used


def speculative_config(**arguments):
    """What vLLM makes of the command line's settings, for a model that is not loaded."""
    arguments = EngineArgs(model=".", **arguments)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vllm.engine.arg_utils, "SpeculativeConfig", unchecked_config)
        return arguments, arguments.create_speculative_config(None, None)


def unchecked_config(**settings):
    config = object.__new__(SpeculativeConfig)
    for one in fields(SpeculativeConfig):
        default = one.default
        vars(config)[one.name] = getattr(default, "default", default)
    vars(config).update(settings)
    config.__post_init__()
    return config


def test_the_speculative_method_is_chosen_by_its_name():
    from maskwright.vllm._model import is_drafting

    for settings in (
        {"speculative_config": {"method": "maskwright"}},
        {"spec_method": "maskwright"},
    ):
        arguments, config = speculative_config(**settings)
        assert is_drafting(SimpleNamespace(speculative_config=config))
        assert config.num_speculative_tokens == 8 and arguments.async_scheduling is False
    with pytest.raises(ValueError, match="--async-scheduling"):
        speculative_config(spec_method="maskwright", async_scheduling=True)
    arguments, config = speculative_config(spec_method="ngram", spec_tokens=2)
    assert not is_drafting(SimpleNamespace(speculative_config=config))
    assert config.method == "ngram" and arguments.async_scheduling is None


def test_the_scheduler_drafts_for_constrained_requests_alone(tokenizer, monkeypatch):
    from vllm.v1.core.sched.scheduler import Scheduler

    from maskwright.vllm._speculation import NEEDS, add_drafts

    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"draft_token_cost": 0.01}')
    config = speculative_config(spec_method="maskwright")[1]
    engine = Engine(tokenizer, drafts=8, speculation=config, reasoning_parser="deepseek_r1")
    assert not list(unmet(NEEDS))
    prompt, start = "We met Maria Silva.<think>", engine.encode('</think>{"name": "Maria')
    running = [
        engine.admit({"json": PERSON}, prompt, max_tokens=n) for n in (99, len(start) + 3, 99, 99)
    ]
    running.append(Request("free", [1], SamplingParams(), None))
    for request, tokens in zip(running, [start, start, start, start[1:], start], strict=True):
        assert all(engine.commit(request, [token]) for token in tokens)
        request.num_computed_tokens = request.num_tokens - 1
    running[2].num_computed_tokens = 0
    add_drafts(engine.manager, running)
    draft = engine.encode(' Silva", "age":')
    assert running[0].spec_token_ids[: len(draft)] == draft
    assert [request.spec_token_ids for request in running[1:]] == [draft[:2], [], [], []]
    scheduler = SimpleNamespace(
        vllm_config=engine.manager.vllm_config, requests={"free": running[4]}
    )
    Scheduler.update_draft_token_ids(scheduler, DraftTokenIds(["free"], [[-1] * 8]))
    assert running[4].spec_token_ids == []


def test_the_workers_get_the_schedulers_drafts(engine):
    config = speculative_config(spec_method="maskwright")[1]
    if config.method == "custom_class":
        from vllm.v1.spec_decode.custom_class_proposer import create_custom_proposer

        proposer = create_custom_proposer(SimpleNamespace(speculative_config=config))
        assert proposer.propose([[1], []], None, None, slot_mappings=None) == [[], []]
        return
    from vllm.v1.worker.gpu.model_runner import GPUModelRunner
    from vllm.v1.worker.gpu.spec_decode import init_speculator

    whole = Engine(engine.tokenizer, drafts=3, speculation=config).manager.vllm_config
    table = torch.zeros((3, 3), dtype=torch.int64)
    states = Mock(draft_tokens=table, req_id_to_index={"a": 2, "b": 0}, max_num_reqs=3)
    states.num_computed_tokens_np = states.prefill_len.np = np.zeros(3, np.int32)
    states.num_computed_prefill_tokens = np.zeros(3, np.int32)
    speculator = init_speculator(whole, torch.device("cpu"), states)
    assert speculator.propose(SimpleNamespace(num_reqs=2)).tolist() == [[-1] * 3] * 2
    output = SchedulerOutput.make_empty()
    output.scheduled_spec_decode_tokens = {"a": [7], "b": [4, 5, 6]}
    GPUModelRunner.update_requests(Mock(vllm_config=whole, req_states=states), output)
    assert table.tolist() == [[4, 5, 6], [0, 0, 0], [7, -1, -1]]


def test_a_large_batch_compiles_each_schema_once(tokenizer):
    from maskwright.vllm._model import ServedModel

    engine = Engine(tokenizer)
    requests = [engine.admit({"json": {"const": at % 10}}) for at in range(150)]
    rows = engine.masks(*requests)
    assert [allowed(row) for row in rows] == [engine.encode(str(at % 10)) for at in range(150)]
    assert (
        ServedModel.of(engine.model, engine.config, tokenizer).compiler.cache.stats().misses == 10
    )


def test_a_limit_fails_its_request_alone(tokenizer, monkeypatch, caplog):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"limits": {"parser_items": 200}}')
    engine = Engine(tokenizer)
    (letter,) = engine.encode("a")
    failing = engine.admit({"grammar": 'root ::= x "!"\nx ::= "a" x x "b"? | "a" x "c" | ""'})
    other = engine.admit({"regex": "a*"})
    for _ in range(300):
        first, second = map(allowed, engine.masks(failing, other))
        assert letter in second and engine.commit(other, [letter])
        if letter not in first:
            break
        assert engine.commit(failing, [letter])
    assert first == [EOS] and "parser_items" in caplog.text
    assert not engine.commit(failing, [EOS])
    assert engine.commit(other, [EOS])


def test_outputs_finish_within_max_tokens(tokenizer, monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"finish_within_max_tokens": true}')
    engine = Engine(tokenizer)
    for seed in range(3):
        text = engine.write_at_random(engine.admit({"json": PERSON}, max_tokens=16), seed)
        jsonschema.validate(json.loads(text), PERSON)
    crowded = engine.admit({"json": PERSON}, prompt=" a" * 380)
    engine.write_at_random(crowded, 0)
    assert crowded.num_tokens <= 400
    engine.admit({"json": PERSON}, max_tokens=3, extra_args=dict.fromkeys(FINISH, 0))


@pytest.mark.parametrize("drafts", [0, 3])
def test_reasoning_is_free_and_counts_against_the_budget(tokenizer, drafts):
    engine = Engine(tokenizer, drafts=drafts, reasoning_parser="deepseek_r1")

    def after_reasoning(words):
        request = engine.admit({"json": PERSON}, "<think>", max_tokens=40, extra_args=FINISH)
        for token in engine.encode(" so" * words):
            assert len(engine.allowed(request)) == LOGITS
            assert engine.commit(request, [token])
        ending = engine.encode(" yes</think>{") if drafts else engine.encode("</think>")
        rows = engine.masks(request, draft=ending[:drafts])
        assert not drafts or (ending[2] in allowed(rows[2]) and EOS not in allowed(rows[2]))
        assert engine.commit(request, ending)
        return request

    text = engine.write_at_random(after_reasoning(20), 1)
    jsonschema.validate(json.loads("{" * bool(drafts) + text), PERSON)
    late = after_reasoning(35)
    assert engine.commit(late, engine.encode("{" * (not drafts) + '"name": "A long name'))


def test_beam_search_gets_the_backend(engine):
    from vllm.v1.structured_output.backend_guidance import GuidanceBackend

    backend = GuidanceBackend(engine.manager.vllm_config, engine.tokenizer, LOGITS)
    grammar = backend.compile_grammar(StructuredOutputOptions.JSON, json.dumps(COLOURS))
    assert not grammar.accept_tokens("beam", engine.encode('["red", "red"'))
    assert grammar.accept_tokens("beam", engine.encode('["red", "blue"'))


@pytest.mark.parametrize("version", ["0.31.0", "0.37.0rc1", "1.33.0", "dev"])
def test_an_untested_version_is_logged_and_runs(engine, monkeypatch, caplog, version):
    load_plugins()
    assert "tested with" not in caplog.text
    monkeypatch.setattr(vllm.version, "__version__", version)
    load_plugins()
    assert f"tested with vLLM 0.32 to 0.36. This is {version}," in caplog.text
    assert engine.takes({"regex": "7"}, "7")


@pytest.mark.parametrize(
    ("owner", "name", "replacement", "message"),
    [
        (SamplingParams, "_validate_structured_outputs", None, "_structured_outputs is missing"),
        (SamplingParams, "_validate_structured_outputs", lambda self, tokenizer: 0, "(tokenizer)"),
        (StructuredOutputManager, "grammar_init", None, "Manager.grammar_init is missing"),
        (StructuredOutputManager, "grammar_init", lambda self, request, rank: 0, "(request, rank)"),
        (vllm.v1.structured_output, "StructuredOutputManager", object, "executor is missing"),
        (backend_xgrammar, "validate_xgrammar_grammar", None, "xgrammar_grammar is missing"),
        (StructuredOutputGrammar, "rollback", lambda self, count, keep: 0, "rollback has new"),
    ],
)
def test_a_changed_interface_is_named(monkeypatch, owner, name, replacement, message):
    if replacement is None:
        monkeypatch.delattr(owner, name)
    else:
        monkeypatch.setattr(owner, name, replacement)
    with pytest.raises(RuntimeError, match=re.escape(message)):
        load_plugins()


def test_an_added_optional_parameter_is_passed_on(engine, monkeypatch):
    seen = []

    def own(self, model_config, structured_outputs_config, tokenizer, strict=False):
        seen.append(strict)

    monkeypatch.setattr(SamplingParams, "_validate_structured_outputs", own)
    monkeypatch.setattr("maskwright.vllm._patch._own_validation", own)
    load_plugins()
    params = SamplingParams(structured_outputs=StructuredOutputsParams(regex="7"))
    params._validate_structured_outputs(engine.model, engine.config, engine.tokenizer, strict=True)
    assert seen == [True] and params.structured_outputs._backend == "maskwright"


def test_the_engine_judges_what_the_rust_front_end_sends(engine, monkeypatch, caplog):
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "1")
    load_plugins()
    assert "Rust front end" in caplog.text

    def unvalidated(params, *_):
        params.structured_outputs._backend = "xgrammar"

    monkeypatch.setattr(SamplingParams, "_validate_structured_outputs", unvalidated)
    assert engine.takes({"choice": ["a|b", "c"]}, "a|b")
    assert not engine.takes({"json": PERSON}, '{"name": "Zoë", "age": -3}')
    for constraint, message in (
        ({"json": IMPOSSIBLE}, "/properties/age"),
        ({"regex": r"\x04"}, "no"),
    ):
        error = engine.admit(constraint).structured_output_request.grammar
        assert isinstance(error, maskwright.Error) and message in str(error)


def test_every_field_of_a_request_and_of_the_config_is_read_or_logged(engine, caplog):
    from maskwright.vllm._model import _READ_FIELDS

    names = {it.name for it in fields(StructuredOutputsParams) + fields(StructuredOutputsConfig)}
    assert {name for name in names if name[0] != "_"} - _READ_FIELDS == {"whitespace_pattern"}
    assert engine.takes({"json": PERSON}, SPACED) and "does not read" not in caplog.text
    for _ in range(2):
        assert engine.takes({"json": PERSON, "whitespace_pattern": ""}, SPACED)
    assert caplog.text.count("does not read whitespace_pattern") == 1


@pytest.mark.parametrize("regex", ["[^\0]", "[^\\\0]", "[^\\\\\0]"])
def test_a_regex_may_hold_the_null_character(engine, regex):
    assert engine.takes({"regex": regex}, "0")
    assert engine.takes({"regex": regex}, "\\") == (regex.count("\\") < 2)


def test_end_ids_without_a_logit_are_left_out(tokenizer):
    engine = Engine(tokenizer, ModelConfig(generation={"eos_token_id": [EOS, LOGITS + 9]}))
    assert engine.takes({"regex": "7"}, "7")


def test_warnings_are_logged_once_for_each_grammar(tokenizer, caplog):
    from maskwright.vllm._model import ServedModel

    engine = Engine(tokenizer)
    for format in ("colour", "colour", "flavour", "date"):
        engine.admit({"json": {"type": "string", "format": format}})
    ServedModel.of(engine.model, engine.config, tokenizer).compiler.reporter.wait()
    first, second = (it for it in caplog.records if it.name == "maskwright")
    assert "colour" in first.message and "flavour" in second.message
    assert first.threadName.startswith("maskwright-warnings")


@pytest.mark.parametrize("is_on", [True, False])
def test_lenient_and_plain_ascii_are_on_unless_turned_off(tokenizer, monkeypatch, is_on):
    if not is_on:
        monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"lenient": false, "plain_ascii": false}')
    engine = Engine(tokenizer)
    assert engine.takes({"json": DATE}, ESCAPED_DATE) != is_on
    with nullcontext() if is_on else pytest.raises(VLLMValidationError):
        assert engine.takes({"json": SLOPPY}, "7")


@pytest.mark.parametrize(
    "options", ["{", "[]", '{"order": 1}', '{"key_order": "x"}', '{"limits": {"nesting": -1}}']
)
def test_bad_settings_stop_the_server(monkeypatch, options):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", options)
    with pytest.raises(ValueError, match="MASKWRIGHT_OPTIONS"):
        maskwright.vllm.register()


def test_a_repetition_is_ended_on_request(tokenizer):
    engine = Engine(tokenizer)
    (quote,), (word,) = engine.encode('"'), engine.encode(" so")
    for ends in (0, 1):
        asked = {"maskwright_end_repetition": ends}
        request = engine.admit({"json": {"type": "string"}}, max_tokens=99, extra_args=asked)
        assert engine.commit(request, [quote, *[word] * 48])
        assert (word in engine.allowed(request)) != ends
    engine.admit({"regex": "a+"}, extra_args=asked)
