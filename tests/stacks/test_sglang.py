"""The plugin under SGLang's own registry, base classes, mask building and reasoning wrapper."""

import argparse
import json
from inspect import getattr_static
from itertools import chain
from types import SimpleNamespace

import pytest
import torch
from judging import (
    BAD_CALL,
    CALL,
    DATE,
    EOS,
    ESCAPED_DATE,
    IMPOSSIBLE,
    LOGITS,
    MODEL,
    OLDER_TAG,
    PERSON,
    SLOPPY,
    TAG,
    allowed,
)
from sglang.srt import runtime_context
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.parser.inkling_tokenizer import INKLING_SPECIAL_TOKEN_IDS as INKLING
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import (
    build_grammar_mask,
    build_verify_grammar_mask,
    traverse_tree,
)
from sglang.srt.server_args import ServerArgs
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import maskwright.sglang


@pytest.fixture(scope="module", autouse=True)
def _loaded():
    load_plugins()


class Server:
    """Calls the backend as SGLang's grammar manager and sampler do."""

    def __init__(self, tokenizer, logits=LOGITS, **arguments):
        self.tokenizer = tokenizer
        with get_context().override_server_args(grammar_backend="maskwright", **arguments):
            self.backend = create_grammar_backend(None, tokenizer, logits, {0})

    def grammar(self, kind, text, reasoning=False):
        key = (kind, text if isinstance(text, str) else json.dumps(text))
        value, is_cached = self.backend.get_cached_or_future_value(key, reasoning)
        if not is_cached:
            value = value.result()
            self.backend.set_cache(key, value.copy())
        return value

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def takes(self, kind, constraint, text):
        grammar = self.grammar(kind, constraint)
        for token in [*self.encode(text), EOS]:
            if token not in next_tokens(grammar):
                with pytest.raises(ValueError, match=f"token {token}"):
                    grammar.accept_token(token)
                return False
            grammar.accept_token(token)
            assert grammar.current_token == token
        return grammar.is_terminated()


def next_tokens(grammar):
    return allowed(build_grammar_mask([grammar], vocab_size=LOGITS, device="cpu").vocab_mask[0])


@pytest.fixture(scope="module")
def server(tokenizer):
    return Server(tokenizer)


def test_the_backend_is_a_choice_but_not_the_default():
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    assert parser.parse_args(["--model-path", "m"]).grammar_backend is None
    chosen = parser.parse_args(["--model-path", "m", "--grammar-backend", "maskwright"])
    assert chosen.grammar_backend == "maskwright"


WITHOUT_SCHEMA = {
    "structures": [{"begin": "<f>", "schema": None, "end": "</f>"}],
    "triggers": ["<f"],
}


@pytest.mark.parametrize(
    ("kind", "constraint", "good", "bad"),
    [
        ("json", PERSON, '{"name": "Zoë", "age": 3}', '{"name": "Zoë", "age": 3, "x": 1}'),
        ("json", "$$ANY$$", "[1, {}]", "[1,]"),
        ("regex", r"\d{2}-\d", "12-3", "12-"),
        ("regex", r"\<.\w", "<\na", "<\né"),
        ("ebnf", 'root ::= "a" root?', "aaa", "ab"),
        ("full_assistant_ebnf", 'start: "a"+', "aaa", "ab"),
        ("structural_tag", TAG, CALL, BAD_CALL),
        ("structural_tag", OLDER_TAG, f"So: {CALL}.", BAD_CALL),
        ("structural_tag", {**OLDER_TAG, "at_least_one": True}, CALL, "No call."),
        ("structural_tag", WITHOUT_SCHEMA, '<f>{"a": 1}</f>', "<f>a</f>"),
        ("structural_tag", {"format": {"type": "json_schema"}}, "[1]", "a"),
    ],
)
def test_each_kind_of_constraint(server, kind, constraint, good, bad):
    assert server.takes(kind, constraint, good)
    assert not server.takes(kind, constraint, bad)
    assert server.grammar(kind, constraint).grammar_stats.is_cache_hit


@pytest.mark.parametrize(
    ("kind", "constraint", "message"),
    [
        ("json", IMPOSSIBLE, "/properties/age"),
        ("regex", "a(", "column 2"),
        ("regex", r"\x04", "no token"),
        ("ebnf", "root ::= missing", "line 1"),
        ("structural_tag", "{\n]", "line 2"),
        ("structural_tag", {"format": {"type": "tag"}}, "/format"),
    ],
)
def test_a_bad_grammar_names_the_fault(server, kind, constraint, message):
    grammar = server.grammar(kind, constraint)
    assert isinstance(grammar, InvalidGrammarObject) and message in grammar.error_message


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_batch_is_masked_row_by_row(server, dtype):
    digit, complete = server.grammar("regex", "7"), server.grammar("regex", "7")
    complete.accept_token(*server.encode("7"))
    logits = torch.zeros(3, LOGITS, dtype=dtype)
    build_grammar_mask([digit, None, complete], vocab_size=LOGITS, device="cpu").apply(logits)
    kept = [row.isfinite().nonzero().flatten().tolist() for row in logits]
    assert kept == [server.encode("7"), list(range(LOGITS)), [0, EOS]]


def test_a_tree_of_drafts_leaves_the_grammar_where_it_was(server):
    grammar = server.grammar("regex", "1[23]|45")
    one, two, three, four, five, six = server.encode("123456")
    tokens = torch.tensor([0, one, six, four, two, EOS])
    children, siblings = torch.tensor([1, 4, -1, -1, 5, -1]), torch.tensor([-1, 2, 3, -1, -1, -1])
    masks = grammar.allocate_vocab_mask(LOGITS, 6, "cpu")
    traverse_tree(children, siblings, tokens, grammar, masks, LOGITS)
    rows = [allowed(masks[node]) for node in (0, 1, 3, 4)]
    assert rows == [[one, four], [two, three], [five], [0, EOS]]
    assert not grammar.try_accept_tokens([one, five])
    assert next_tokens(grammar) == [one, four]


def test_the_grammar_waits_for_the_end_of_reasoning(tokenizer):
    server = Server(tokenizer, reasoning_parser="qwen3")
    assert next_tokens(server.grammar("regex", "7")) == server.encode("7")
    grammar = server.grammar("regex", "7", reasoning=True)
    for token in server.encode("<think>Hmm.</think>"):
        assert token in next_tokens(grammar)
        grammar.accept_token(token)
    assert next_tokens(grammar) == server.encode("7")
    grammar.accept_token(*server.encode("7"))
    grammar.rollback(2)
    assert len(next_tokens(grammar)) >= LOGITS - 1


def test_strict_thinking_works_without_a_grammar(tokenizer, monkeypatch):
    monkeypatch.setenv("SGLANG_MAX_THINK_TOKENS", "3")
    server = Server(tokenizer, reasoning_parser="deepseek-r1", enable_strict_thinking=True)
    grammar = server.backend.init_strict_reasoning_grammar(True)
    for token in server.encode(" so so so"):
        grammar.accept_token(token)
    assert next_tokens(grammar) == server.encode("</think>")


@pytest.mark.parametrize(
    ("arguments", "options", "good", "bad"),
    [
        (
            {"constrained_json_disable_any_whitespace": True},
            {},
            '{"name":"","age":1}',
            '{ "name":"","age":1}',
        ),
        (
            {"constrained_json_max_whitespace_cnt": 1},
            {},
            '{ "name":"","age":1}',
            '{  "name":"","age":1}',
        ),
        ({}, {"key_order": "any", "closed_objects": False}, '{"age":1,"x":1,"name":""}', "{}"),
    ],
)
def test_settings(tokenizer, monkeypatch, arguments, options, good, bad):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", json.dumps(options))
    server = Server(tokenizer, **arguments)
    assert server.takes("json", PERSON, good)
    assert not server.takes("json", PERSON, bad)


def test_a_limit_fails_its_request_alone(tokenizer, monkeypatch, caplog):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"limits": {"parser_items": 200}}')
    server = Server(tokenizer)
    (letter,) = server.encode("a")
    text = 'root ::= x "!"\nx ::= "a" x x "b"? | "a" x "c" | ""'
    failing = server.grammar("ebnf", text)
    for _ in range(300):
        if letter in next_tokens(failing):
            failing.accept_token(letter)
    assert next_tokens(failing) == [0, EOS] and "parser_items" in caplog.text
    with pytest.raises(ValueError, match="does not allow"):
        failing.accept_token(EOS)
    assert server.takes("ebnf", text, "aa!")


def test_what_cannot_be_honoured_stops_the_server(tokenizer, monkeypatch):
    with pytest.raises(ValueError, match="whitespace-pattern"):
        Server(tokenizer, constrained_json_whitespace_pattern=" ?")
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"finish_within_max_tokens": true}')
    with pytest.raises(ValueError, match="SGLang does not pass"):
        Server(tokenizer)


def test_an_untested_version_is_logged_and_runs(tokenizer, monkeypatch, caplog):
    monkeypatch.setattr(maskwright.sglang, "version", lambda _: "1.1.0")
    assert Server(tokenizer).takes("regex", "7", "7")
    assert "tested with SGLang 1.0. This is 1.1.0," in caplog.text


@pytest.mark.parametrize(
    ("path", "replacement", "message"),
    [
        ("base_grammar_backend.BaseGrammarBackend.dispatch_json", None, "dispatch_json is missing"),
        (
            "base_grammar_backend.BaseGrammarObject.rollback",
            lambda self, k, keep: 0,
            "rollback has",
        ),
        ("reasoner_grammar_backend.ReasonerGrammarBackend", lambda inner: 0, r"takes \(inner\)"),
        ("torch_ops.token_filter_torch_ops.set_token_filter_torch", None, "torch is missing"),
    ],
)
def test_a_changed_interface_is_named(server, monkeypatch, path, replacement, message):
    if replacement is None:
        monkeypatch.delattr(f"sglang.srt.constrained.{path}")
    else:
        monkeypatch.setattr(f"sglang.srt.constrained.{path}", replacement)
    with pytest.raises(RuntimeError, match=message):
        Server(server.tokenizer)


def test_we_have_each_method_that_xgrammars_backend_has(server):
    from sglang.srt.constrained.xgrammar_backend import XGrammarGrammar, XGrammarGrammarBackend

    pairs = (
        (XGrammarGrammarBackend, server.backend),
        (XGrammarGrammar, server.grammar("regex", "7")),
    )
    inherited = [
        name
        for theirs, ours in pairs
        for name, method in vars(theirs.__base__).items()
        if name[0] != "_" and name in vars(theirs) and getattr_static(ours, name) is method
    ]
    # Ours grow as they store masks, so SGLang's flat charge for each is the safer one.
    assert inherited == ["memory_size_bytes"]


def test_a_grammar_may_name_the_null_character(server):
    assert server.takes("json", {"type": "string", "pattern": "^[^\0]*$"}, '"a"')


def test_warnings_are_logged_once_for_each_grammar(tokenizer, caplog):
    server = Server(tokenizer)
    for format in ("colour", "colour", "two\nlines", "date"):
        server.grammar("json", {"properties": {format: {"type": "string", "format": format}}})
        server.backend.reset()
    server.backend.compiler.reporter.wait()
    first, second = (it.message for it in caplog.records if it.name == "maskwright")
    assert "/properties/colour" in first and r"two\nlines" in second and "\n" not in second


@pytest.mark.parametrize("is_on", [True, False])
def test_lenient_and_plain_ascii_are_on_unless_turned_off(tokenizer, monkeypatch, is_on):
    if not is_on:
        monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"lenient": false, "plain_ascii": false}')
    server = Server(tokenizer)
    assert server.takes("json", DATE, ESCAPED_DATE) != is_on
    assert isinstance(server.grammar("json", SLOPPY), InvalidGrammarObject) != is_on


@pytest.mark.parametrize(
    ("kind", "constraint", "answer"),
    [
        ("json", '{"items": {"$ref": "#"}, "minimum": 0.1000000000000000001}', '[["a"]]'),
        ("regex", "[^ ]+", "a"),
        ("ebnf", "root ::= [^ ]+", "a"),
        ("ebnf", "start: /[^ ]+/", "a"),
    ],
)
def test_an_answer_is_framed_as_a_whole_turn(inkling, kind, constraint, answer):
    def takes(*parts):
        grammar = inkling.grammar(kind, constraint, reasoning=True)
        tokens = [[INKLING[part]] if part in INKLING else inkling.encode(part) for part in parts]
        return grammar.try_accept_tokens([*chain(*tokens), EOS])

    start, end = "<|message_model|>", "<|end_message|>"
    thought = (start, "<|content_thinking|>", "Hmm.", end)
    assert takes(*thought, start, "<|content_text|>", answer, end)
    assert takes(start, "<|content_text|>", answer, end)
    assert not takes(*thought, answer)
    assert not takes(start, "<|content_text|>", "0.1 ", end)
    assert not takes(start, "<|content_text|>", answer[:3], start, answer[3:], end)


@pytest.fixture(scope="module")
def inkling():
    """SmolLM2's tokens, with Inkling's markers as text at the ids that SGLang expects."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    file = json.loads(tokenizer.backend_tokenizer.to_str())
    file["model"]["vocab"] |= {name: id for name, id in INKLING.items() if name != "<|endoftext|>"}
    backend = Tokenizer.from_str(json.dumps(file))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|im_end|>")
    return Server(tokenizer, logits=200_064, reasoning_parser="inkling")


def test_the_chat_api_hands_us_all_that_we_take():
    from sglang.srt.entrypoints.openai import serving_chat

    def publish(backend):
        with get_context().override_server_args(grammar_backend=backend) as arguments:
            runtime_context.publish(arguments, role="tokenizer")
            return get_context().config_leaf("grammar_backend")

    def check(schema):
        serving_chat.Draft202012Validator.check_schema({"properties": {"a": schema}})

    older = {"type": "number", "minimum": 1, "exclusiveMinimum": True}
    assert publish("llguidance") == "llguidance"
    with pytest.raises(serving_chat.SchemaError):
        check(older)
    assert publish("maskwright") == "xgrammar"
    for schema in (older, SLOPPY, {"pattern": r"^\p{L}+$"}):
        check(schema)
    with pytest.raises(serving_chat.SchemaError):
        check({"type": 7})
    assert publish("llguidance") == "llguidance"


def test_one_call_gives_the_rows_of_sglangs_own_loops(server):
    tokens, grammars, drafts = [*server.encode('{"name":"Al","age":3}'), EOS], [None], [[0] * 6]
    for at in range(len(tokens) + 1):
        grammars.append(server.grammar("json", PERSON))
        assert grammars[-1].try_accept_tokens(tokens[:at])
        first, second = [*tokens[at:], 5, 5][:2]
        # The root has a refused child with one of its own, a right one, and one past the logits.
        drafts.append([0, 1, first, first, second, LOGITS + 3])
    count, drafts = len(grammars), torch.tensor(drafts)
    children = torch.tensor([[1, 3, 4, -1, -1, -1]] * count)
    siblings = torch.tensor([[-1, 2, 5, -1, -1, -1]] * count)
    tree = SimpleNamespace(resolve=lambda: (children, siblings, drafts))
    ours = build_verify_grammar_mask(grammars=grammars, tree=tree, vocab_size=LOGITS, device="cpu")
    theirs = torch.full_like(ours.vocab_mask, -1)
    for row in range(1, count):
        rows = theirs[6 * row : 6 * row + 6]
        traverse_tree(children[row], siblings[row], drafts[row], grammars[row], rows, LOGITS)
    assert torch.equal(ours.vocab_mask, theirs)
    roots = build_grammar_mask(grammars, vocab_size=LOGITS, device="cpu").vocab_mask
    assert torch.equal(roots, theirs[::6])


def test_a_repetition_is_ended(tokenizer, monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", '{"end_repetition": true}')
    server = Server(tokenizer)
    grammar = server.grammar("json", '{"type": "string"}')
    for token in server.encode('"' + " so" * 48):
        grammar.accept_token(token)
    assert next_tokens(grammar) == server.encode('"')
    assert server.takes("regex", "a+", "aa")
