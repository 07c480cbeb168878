"""The built-in tool formats against their models' chat templates and vLLM's parsers.

A format must take what the template writes, and may allow nothing in which the parser finds a call
that breaks its tool's schema.
"""

import contextlib
import functools
import json
import os
import random
import re
from pathlib import Path

import jinja2
import jsonschema
import pytest
from judging import MODEL
from templates import TEMPLATES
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
    "mistral": ("mistral", "mistral"),
    "mistral-v3": ("mistral", None),
    "gemma4": ("gemma4", "gemma4"),
    "deepseek-v3": ("deepseek_v3", "deepseek_v3"),
    "deepseek-v3.1": ("deepseek_v31", "deepseek_v3"),
    "deepseek-v3.2": ("deepseek_v32", "deepseek_v3"),
    "deepseek-v4": ("deepseek_v4", "deepseek_v4"),
    "deepseek-v4.1": ("deepseek_v41", "deepseek_v41"),
    "glm": ("glm47", "glm47"),
    "kimi-k2": ("kimi_k2", "kimi_k2"),
    "kimi-k3": ("kimi_k3", "kimi_k3"),
    "minimax-m2": ("minimax_m2", "minimax_m2"),
    "minimax-m3": ("minimax_m3", "minimax_m3"),
}

# The markers that are tokens of their own, for each family of models.
THINK = "<think> </think>"
MARKERS = {
    "hermes": f"{THINK} <tool_call> </tool_call>",
    "llama3": "<|python_tag|>",
    "harmony": "<|start|> <|channel|> <|constrain|> <|message|> <|end|> <|call|> <|return|>",
    "mistral-v3": "[TOOL_CALLS]",
    "mistral": "[TOOL_CALLS] [ARGS] [CALL_ID] [THINK] [/THINK]",
    "gemma": '<|channel> <channel|> <|tool_call> <tool_call|> <|"|>',
    "deepseek": f"{THINK} ｜DSML｜ <｜tool▁calls▁begin｜> <｜tool▁calls▁end｜> "
    "<｜tool▁call▁begin｜> <｜tool▁call▁end｜> <｜tool▁sep｜>",
    "kimi-k2": f"{THINK} <|tool_calls_section_begin|> <|tool_calls_section_end|> "
    "<|tool_call_begin|> <|tool_call_argument_begin|> <|tool_call_end|>",
    "kimi-k3": "<|open|> <|close|> <|sep|>",
    "minimax-m2": f"{THINK} <minimax:tool_call> </minimax:tool_call>",
    "minimax-m3": "<mm:think> </mm:think> ]<]minimax[>[ <tool_call> </tool_call>",
}
THOUGHTS = ("<think>", "[THINK]", "<|channel>thought", "<|open|>think<|sep|>", "<mm:think>")
TURN_ENDS = ["<|im_end|>", "<|eot_id|>", "<|tool_response>", "<｜end▁of▁sentence｜>", "[e~["]
TURN_ENDS += ["<|end_of_msg|>"]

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


@functools.cache
def tokens_of(family, are_controls):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(MARKERS[family].split(), special_tokens=are_controls)
    return get_cached_tokenizer(tokenizer), mw.Vocabulary.from_tokenizer(tokenizer)


@pytest.fixture(params=["control tokens", "text"])
def tokens(request, format):
    """SmolLM2's tokenizer and vocabulary, with the markers of the format's model."""
    family = next((name for name in MARKERS if format.startswith(name)), "hermes")
    return tokens_of(family, request.param == "control tokens")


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


def parsed_calls(format, tokenizer, text, has_begun=False):
    """The calls that vLLM finds in the whole text, and those that it finds while streaming."""
    is_harmony, thinks = format == "harmony", has_begun or text.lstrip().startswith(THOUGHTS)
    settings = {"enable_thinking": thinks, "thinking": thinks}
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


def written_turn(tokenizer, template, calls, thinks, tools=TOOLS):
    """What the template writes for these calls, and whether its prompt opens the reasoning."""
    settings = {"chat_template": TEMPLATES[template].read_text(), "tools": tools, "tokenize": False}
    settings |= {"enable_thinking": thinks, "thinking": thinks}
    question = {"role": "user", "content": "Hello"}

    def with_arguments_as(form):
        functions = [{"name": name, "arguments": form(arguments)} for name, arguments in calls]
        listed = [{"id": "a1B2c3D4e", "type": "function", "function": it} for it in functions]
        answer = {"role": "assistant", "content": "", "tool_calls": listed}
        answer |= {"reasoning_content": "Hm"} if thinks else {}
        return tokenizer.apply_chat_template([question, answer], **settings)

    try:
        whole = with_arguments_as(dict)
    except (TypeError, jinja2.TemplateError):
        whole = with_arguments_as(json.dumps)
    prompt = tokenizer.apply_chat_template([question], add_generation_prompt=True, **settings)
    # Some templates leave the reasoning out of an earlier turn, though their prompt marks it.
    shared = os.path.commonprefix([prompt, whole])  # noqa: RUF071
    shared = prompt if shared == prompt else shared.rstrip("<|｜")
    turn, has_begun = whole.removeprefix(shared).rstrip("\n"), shared.rstrip().endswith(THOUGHTS)
    turn = turn if has_begun else turn.removeprefix("</think>")
    return functools.reduce(str.removesuffix, TURN_ENDS, turn), has_begun


# Each format's templates, and whether they write more than one call in a turn.
WRITERS = [
    ("hermes", "qwen2_5", True),
    ("hermes", "qwen3", True),
    ("qwen3-coder", "qwen3_coder", True),
    ("llama3", "llama3_1", False),
    ("llama3", "llama3_2", False),
    ("harmony", "gptoss", False),
    ("mistral", "mistral_medium_3_5", True),
    ("mistral", "unsloth-mistral-Devstral-Small-2507", True),
    ("mistral-v11", "Mistral-Small-3.2-24B-Instruct-2506", True),
    ("mistral-v3", "mistralai-Mistral-Nemo-Instruct-2407", True),
    ("gemma4", "gemma4", True),
    ("gemma4", "gemma4_v5", True),
    ("deepseek-v3", "deepseekv3_v2", True),
    ("deepseek-v3.1", "deepseekv3_v5", True),
    ("deepseek-v3.2", "deepseek-ai-DeepSeek-V3.2", True),
    ("deepseek-v4", "deepseek-ai-DeepSeek-V4", True),
    ("deepseek-v4.1", "deepseekv4_1_flash", True),
    ("glm", "glm4moe", True),
    ("glm", "glm5", True),
    ("kimi-k2", "moonshotai-Kimi-K2", True),
    ("kimi-k3", "Kimi-K3", True),
    ("minimax-m2", "MiniMax-M2", True),
    ("minimax-m3", "MiniMax-M3", True),
]


@pytest.mark.parametrize(("format", "template", "is_parallel"), WRITERS)
def test_a_format_takes_what_its_template_writes(tokens, format, template, is_parallel):
    tokenizer, vocabulary = tokens

    @functools.cache
    def compiled(choice, has_begun):
        reasoning = "begun" if has_begun else "optional"
        grammar = mw.Grammar.from_tools(TOOLS, format, tool_choice=choice, reasoning=reasoning)
        return mw.compile(grammar, vocabulary)

    for calls in [[call] for call in CALLS] + [CALLS] * is_parallel:
        for thinks in [False, True]:
            text, has_begun = written_turn(tokenizer, template, calls, thinks)
            assert accepts(compiled("auto", has_begun), tokenizer, text), text
            # Where a call is required, nothing comes before it but reasoning.
            bare = text.lstrip("\n").removeprefix("</mm:think>")
            assert accepts(compiled("required", has_begun), tokenizer, bare), text
            # vLLM takes Mistral's `[CALL_ID]` for a part of the name.
            for found in (
                parsed_calls(format, tokenizer, text, has_begun) if format in PARSERS else []
            ):
                assert [(name, json.loads(arguments)) for name, arguments in found] == calls, text


VALUES = {
    "digits": ({"type": "string"}, "7"),
    "word": ({"type": "string"}, "true"),
    "empty": ({"type": "string"}, ""),
    "lines": ({"type": "string"}, '\n a\\b "é😀" &amp; <i>{x}</i>\t\n'),
    "number": ({"type": "number"}, -2.5),
    "flag": ({"type": "boolean"}, False),
    "list": ({"type": "array", "items": {"type": ["string", "boolean"]}}, ["a'b", True]),
    "none": ({"type": "array"}, []),
    "object": ({"type": "object", "additionalProperties": {"type": "array"}}, {"k": [1, {"a": 2}]}),
    "null": ({"type": ["integer", "null"]}, None),
}
# The first two print a null as Python's `None`, and the last leaves its key out.
UNEQUAL = {"qwen3_coder": {"null"}, "gemma4": {"null"}, "MiniMax-M3": {"null"}}


@pytest.mark.parametrize(("format", "template", "_"), WRITERS)
def test_a_value_that_the_template_writes_reads_back_equal(tokenizer, format, template, _):
    properties = {key: schema | {"description": ""} for key, (schema, _) in VALUES.items()}
    parameters = {"type": "object", "properties": properties, "additionalProperties": False}
    tools = [
        {
            "type": "function",
            "function": {"name": "put", "description": "", "parameters": parameters},
        }
    ]
    vocabulary, unequal = mw.Vocabulary([*(bytes([b]) for b in range(256)), "<eos>"], 256), set()
    has_begun = written_turn(tokenizer, template, [("put", {})], False, tools)[1]
    grammar = mw.Grammar.from_tools(tools, format, reasoning="begun" if has_begun else "optional")
    compiled = mw.compile(grammar, vocabulary)
    for key, (_, value) in VALUES.items():
        parser = compiled.parser()
        with contextlib.suppress(mw.RefusedError):
            parser.feed_text(
                written_turn(tokenizer, template, [("put", {key: value})], False, tools)[0]
            )
            parser.finish()
        if not parser.is_finished() or json.dumps(parser.value()) != json.dumps({key: value}):
            unequal.add(key)
    assert unequal == UNEQUAL.get(template, set())


@pytest.mark.parametrize("format", PARSERS)
def test_the_parser_finds_every_required_call(tokens, format):
    tokenizer, _ = tokens
    grammar = mw.Grammar.from_tools(TOOLS, format, tool_choice="required")
    texts = mw.TextGenerator(grammar, max_bytes=400, seed=0)
    for text in (texts.sample() for _ in range(40)):
        whole, streamed = parsed_calls(format, tokenizer, text)
        assert len(whole) == len(streamed) > 0, text
        assert all(is_valid(*call) for call in whole + streamed), text


def pieces_of(format, tokenizer):
    """A template's right and wrong turns, whole and cut at each marker, and the markers alone."""
    template = next(template for name, template, _ in WRITERS if name == format)
    pieces = ["Hm", "\n"]
    for call in [("now", {}), ("book", {"city": "x"}), ("rm", {}), ("book", {"nights": 0})]:
        turn, has_begun = written_turn(tokenizer, template, [call], thinks=False)
        turn = "<think>" * has_begun + turn
        cuts = [found.start() for found in re.finditer(r"[<\[]|x(?=[\"<\]])", turn)]
        pieces += [turn] * 8 + [turn[:cut] for cut in cuts] + [turn[cut:] for cut in cuts]
    return pieces


@pytest.mark.parametrize("format", PARSERS)
def test_whatever_the_parser_takes_for_a_call_was_checked(tokens, format):
    tokenizer, vocabulary = tokens
    compiled = mw.compile(mw.Grammar.from_tools(TOOLS, format, reasoning="optional"), vocabulary)
    dice, turns_with_calls = random.Random(0), 0
    pieces, count = (
        (PIECES[format], 2000) if format in PIECES else (pieces_of(format, tokenizer), 400)
    )
    texts = {"".join(dice.choices(pieces, k=dice.randint(1, 5))) for _ in range(count)}
    for text in sorted(texts):
        if accepts(compiled, tokenizer, text):
            whole, streamed = parsed_calls(format, tokenizer, text)
            assert all(is_valid(*call) for call in whole + streamed), text
            turns_with_calls += bool(whole)
    assert turns_with_calls > 1
