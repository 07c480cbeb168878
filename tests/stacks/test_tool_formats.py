"""The built-in tool formats against their models' chat templates and vLLM's parsers.

A format must take what the template writes, and may allow nothing in which the parser finds a call
that breaks its tool's schema. The templates are the copies that Hugging Face ships in `trl`.
"""

import importlib.metadata
import json
import random
from pathlib import Path

import jsonschema
import pytest
from judging import MODEL
from transformers import AutoTokenizer
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.parser.harmony_utils import get_encoding
from vllm.parser.parser_manager import ParserManager
from vllm.tokenizers.hf import get_cached_tokenizer

import maskwright as mw

SCHEMAS = {
    "book": {
        "type": "object",
        "properties": {
            "city": {"type": "string"},
            "nights": {"type": "integer", "minimum": 1},
            "pets": {"type": "boolean"},
            "floor": {"type": ["integer", "null"]},
            "rooms": {"type": "array", "items": {"type": "boolean"}},
        },
        "required": ["city"],
        "additionalProperties": False,
    },
    "now": {"type": "object", "properties": {}, "additionalProperties": False},
}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "", "parameters": schema}}
    for name, schema in SCHEMAS.items()
]
# No call has a null: Qwen3-Coder's template prints one as `None`, which vLLM reads as a string.
CALLS = [
    ("now", {}),
    ("book", {"city": 'São "Paulo"\n<b>', "nights": 2}),
    ("book", {"pets": True, "city": "Oslo", "rooms": [True, False]}),
    ("book", {"city": "Oslo", "pets": False, "floor": 3}),
]

# Each format's parsers of tools and of reasoning.
PARSERS = {
    "hermes": ("hermes", "qwen3"),
    "qwen3-coder": ("qwen3_coder", "qwen3"),
    "llama3": ("llama3_json", None),
    "harmony": ("openai", "openai_gptoss"),
}
MARKERS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<|python_tag|>"]
MARKERS += [
    f"<|{name}|>" for name in ["start", "channel", "constrain", "message", "end", "call", "return"]
]

# Pieces of calls, right and wrong, that random turns are made of.
THINKING = ["<think>", "</think>", "Hm", "\n"]
PIECES = {
    "hermes": [
        *THINKING,
        '<tool_call>\n{"name": "now", "arguments": {}}\n</tool_call>',
        '<tool_call>{"name":"rm","arguments":{}}</tool_call>',
        '<tool_call>\n{"name": "book", "arguments": {}}',
        "</tool_call>",
    ],
    "qwen3-coder": [
        *THINKING,
        "<tool_call>\n<function=now>\n</function>\n</tool_call>",
        "<function=book>\n<parameter=city>\n",
        "\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>\n",
        "<function=rm>\n</function>",
        "< parameter =nights>0",
    ],
    "llama3": [
        *["<|python_tag|>", "; ", "\n", "So ", "{", "}", '{"sum": 1}'],
        '{"name": "now", "parameters": {}}',
        '{"type": "function", "name": "book", "parameters": {"city": "x"}}',
        '{"name":"rm","parameters":{}}',
        '{ "name": "book", "arguments": {}}',
        '{"parameters": {}, "n\\u0061me": "rm"}',
    ],
    "harmony": [
        *["<|channel|>analysis<|message|>", "<|channel|>final<|message|>", "Hm", "<|return|>"],
        "<|end|><|start|>assistant",
        "<|channel|>commentary to=functions.now<|message|>{}<|call|>",
        " to=functions.now<|channel|>analysis json<|message|>{}<|call|>",
        "<|channel|>commentary to=functions.book<|message|>{}<|call|>",
        "<|channel|>commentary to=rm<|message|>{}<|call|>",
    ],
}


@pytest.fixture(scope="module", params=["control tokens", "text"])
def tokenizer(request):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(MARKERS, special_tokens=request.param == "control tokens")
    return get_cached_tokenizer(tokenizer)


@pytest.fixture(scope="module")
def vocabulary(tokenizer):
    return mw.Vocabulary.from_tokenizer(tokenizer)


@pytest.fixture(autouse=True)
def _harmony_ranks(monkeypatch, tmp_path):
    """Harmony's parser would otherwise download the ranks that `scripts/test` has fetched."""
    ranks = Path(__file__).parents[2] / "target/vocabularies/o200k.tiktoken"
    (tmp_path / "o200k_base.tiktoken").symlink_to(ranks)
    monkeypatch.setenv("TIKTOKEN_ENCODINGS_BASE", str(tmp_path))


def accepts(compiled, tokenizer, text):
    matcher = compiled.matcher()
    tokens = tokenizer.encode(text, add_special_tokens=False)
    return all(matcher.accept_token(token) for token in [*tokens, tokenizer.eos_token_id])


def parsed_calls(format, tokenizer, text):
    """The calls that vLLM finds in the whole text, and those that it finds while streaming."""
    is_harmony, thinks = format == "harmony", text.startswith("<think>")
    settings = {"enable_thinking": thinks}
    request = ChatCompletionRequest(
        model=MODEL, messages=[], tools=TOOLS, tool_choice="auto", chat_template_kwargs=settings
    )
    kind = ParserManager.get_parser(*PARSERS[format], enable_auto_tools=True, is_harmony=is_harmony)
    whole, streaming = (
        kind(tokenizer, request.tools, chat_template_kwargs=settings) for _ in range(2)
    )
    if is_harmony:
        tokens = get_encoding().encode(text, allowed_special="all")
        steps = [("", [token]) for token in tokens]
    else:
        tokens = tokenizer.encode(text, add_special_tokens=False)
        steps = list(stream(tokenizer, tokens))
    _, _, calls = whole.parse(text, request, True, tokens)
    streamed = {}
    for index, (piece, ids) in enumerate(steps, 1):
        delta = streaming.parse_delta(piece, ids, request, [], finished=index == len(steps))
        for call in delta.tool_calls if delta else []:
            name, arguments = streamed.get(call.index, ("", ""))
            added = call.function
            streamed[call.index] = (name + (added.name or ""), arguments + (added.arguments or ""))
    return [(call.name, call.arguments) for call in calls or []], list(streamed.values())


def stream(tokenizer, tokens):
    """Each step's text and tokens. A step holds whole characters."""
    pending = []
    for token in tokens:
        pending.append(token)
        if not (text := tokenizer.decode(pending)).endswith("\ufffd"):
            yield text, pending
            pending = []
    if pending:
        yield tokenizer.decode(pending), pending


def is_valid(name, arguments):
    try:
        jsonschema.validate(json.loads(arguments), SCHEMAS[name])
    except (KeyError, ValueError, jsonschema.ValidationError):
        return False
    return True


def written_turn(tokenizer, template, calls):
    """What the template writes for these calls, between the prompt and the end of the turn."""
    file = importlib.metadata.distribution("trl").locate_file(
        f"trl/chat_templates/{template}.jinja"
    )
    settings = {"chat_template": file.read_text(), "tools": TOOLS, "tokenize": False}
    question = {"role": "user", "content": "Hello"}
    calls = [{"type": "function", "function": {"name": n, "arguments": a}} for n, a in calls]
    answer = {"role": "assistant", "content": "", "tool_calls": calls}
    prompt = tokenizer.apply_chat_template([question], add_generation_prompt=True, **settings)
    whole = tokenizer.apply_chat_template([question, answer], **settings)
    assert whole.startswith(prompt)
    return whole.removeprefix(prompt).removesuffix("<|im_end|>\n").removesuffix("<|eot_id|>")


@pytest.mark.parametrize(
    ("format", "template", "is_parallel"),
    [
        ("hermes", "qwen2_5", True),
        ("hermes", "qwen3", True),
        ("qwen3-coder", "qwen3_coder", True),
        ("llama3", "llama3_1", False),
        ("llama3", "llama3_2", False),
        ("harmony", "gptoss", False),
    ],
)
def test_a_format_takes_what_its_template_writes(
    tokenizer, vocabulary, format, template, is_parallel
):
    for choice in ["auto", "required"]:
        grammar = mw.Grammar.from_tools(TOOLS, format, tool_choice=choice, reasoning="optional")
        compiled = mw.compile(grammar, vocabulary)
        for calls in [[call] for call in CALLS] + [CALLS] * is_parallel:
            text = written_turn(tokenizer, template, calls)
            assert accepts(compiled, tokenizer, text), text
            for found in parsed_calls(format, tokenizer, text):
                assert [(name, json.loads(arguments)) for name, arguments in found] == calls, text


@pytest.mark.parametrize("format", PARSERS)
def test_the_parser_finds_every_required_call(tokenizer, format):
    grammar = mw.Grammar.from_tools(TOOLS, format, tool_choice="required")
    texts = mw.TextGenerator(grammar, max_bytes=400, seed=0)
    for text in (texts.sample() for _ in range(40)):
        whole, streamed = parsed_calls(format, tokenizer, text)
        assert len(whole) == len(streamed) > 0, text
        assert all(is_valid(*call) for call in whole + streamed), text


@pytest.mark.parametrize("format", PARSERS)
def test_whatever_the_parser_takes_for_a_call_was_checked(tokenizer, vocabulary, format):
    compiled = mw.compile(mw.Grammar.from_tools(TOOLS, format, reasoning="optional"), vocabulary)
    dice, turns_with_calls = random.Random(0), 0
    texts = {"".join(dice.choices(PIECES[format], k=dice.randint(1, 5))) for _ in range(2000)}
    for text in sorted(texts):
        if accepts(compiled, tokenizer, text):
            whole, streamed = parsed_calls(format, tokenizer, text)
            assert all(is_valid(*call) for call in whole + streamed), text
            turns_with_calls += bool(whole)
    assert turns_with_calls > 1
