"""`ToolFormat.for_model` on real chat templates and real response templates."""

import ast
import re
from typing import Literal

import numpy as np
import pytest
from templates import FOLDERS, TEMPLATES

import maskwright as mw

# The formats of the templates whose names match.
FORMATS = {
    "hermes": r"qwen2_5(_base|_v2)?|qwen3(_v2|_vl|_.*_2507.*)?|Nous.*-3-.*|Qwen-Q.*",
    "qwen3-coder": r"qwen3_(coder|[568]).*|nemotron_3.*|Qwen3(-Coder|\.5).*",
    "llama3": r"llama3_[12]|meta-llama.*",
    "harmony": r"gptoss|openai.*",
    "mistral": r"mistral_(large|medium).*|.*(Ministral|Devstral).*",
    "mistral-v11": r"Mistral-Small-3\.2.*",
    "mistral-v3": r".*Mistral-Nemo.*",
    "gemma4": r"gemma4.*|google-gemma-4.*",
    "deepseek-v3": r"deepseekv3(_v[24])?",
    "deepseek-v3.1": r"deepseekv3_v[56]|.*V3\.1",
    "deepseek-v3.2": r".*DeepSeek-V3\.2",
    "deepseek-v4": r".*DeepSeek-V4.*",
    "deepseek-v4.1": r"deepseekv4_1.*",
    "glm": r"glm.*|GLM.*",
    "kimi-k2": r"moonshotai-Kimi-K2",
    "kimi-k3": r"Kimi-K3",
    "minimax-m2": r"MiniMax-M2",
    "minimax-m3": r"MiniMax-M3",
}


@pytest.fixture
def found(tokenizer, monkeypatch):
    def format_of(template, response_template=None):
        monkeypatch.setattr(tokenizer, "chat_template", TEMPLATES[template].read_text())
        monkeypatch.setattr(tokenizer, "response_template", response_template)
        return mw.ToolFormat.for_model(tokenizer)

    return format_of


@pytest.mark.parametrize("format", FORMATS)
def test_a_chat_template_gives_its_format(found, format):
    names = [it for it in TEMPLATES if re.fullmatch(FORMATS[format], it) and "training" not in it]
    assert names
    assert {name: found(name).name for name in names} == dict.fromkeys(names, format)


class Indifferent(mw.LanguageModel):
    """Likes no token better than another, so only the masks and the budget shape its turn."""

    def __init__(self, tokenizer):
        self.vocabulary = mw.Vocabulary([*(bytes([b]) for b in range(256)), "<eos>"], 256)
        self.chat_template = mw.ChatTemplate.from_tokenizer(tokenizer)

    def prompt(self, text):
        raise AssertionError("the template writes the prompt")

    def new_context(self):
        return None

    def logits(self, context, tokens):
        return np.zeros(257, np.float32)


def book(city: Literal["Samarkand"]):
    """Reserves a room."""


@pytest.mark.parametrize("format", FORMATS)
def test_a_call_and_its_result_go_back_through_the_template(tokenizer, monkeypatch, format):
    name = next(it for it in TEMPLATES if re.fullmatch(FORMATS[format], it))
    monkeypatch.setattr(tokenizer, "chat_template", TEMPLATES[name].read_text())
    model, messages = Indifferent(tokenizer), [{"role": "user", "content": "Hello"}]
    extractor = mw.Extractor(model, max_tokens=400, drafter=None)
    reply = extractor.reply(messages, [book], tool_choice="required", parallel=False)
    assert [call.arguments for call in reply.calls] == [{"city": "Samarkand"}]
    messages += [reply.message, reply.calls[0].result("Room 12")]
    prompt = tokenizer.decode(model.chat_prompt(messages, tools=[book]))
    assert re.search("Hello.*Samarkand.*Room 12", prompt, re.S) and "Reserves a room." in prompt


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("smollm2", "writes no calls"),
        ("LFM2.5-Instruct", "no calls|tool_call_start"),
        # Each of these has a built-in format's call inside markers of its own.
        ("MiniMax-M1", "<tool_calls>"),
        ("ByteDance-Seed-OSS", "<seed:tool_call>"),
        ("NVIDIA-Nemotron-Nano-v2", "<TOOLCALL>"),
    ],
)
def test_another_format_is_an_error_that_shows_it(found, template, words):
    with pytest.raises(mw.GrammarError, match=words):
        found(template)


def response_template(name):
    """One of trl's, which cannot be imported without all that training needs."""
    source = (FOLDERS[0].parent / "chat_template_utils.py").read_text()
    names = {"_SUPPORTS_PARSE_RESPONSE_TOOLS": True}
    for node in ast.parse(source).body:
        target = node.targets[0].id if isinstance(node, ast.Assign) else ""
        if re.fullmatch(rf"_(XML|LFM)[A-Z0-9_]+|{name}_template", target):
            exec(ast.unparse(node), names)
    return names[f"{name}_template"]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("qwen3", "hermes"),
        ("qwen3_5", "qwen3-coder"),
        ("nemotron_3", "qwen3-coder"),
        ("glm4moe", "glm"),
        ("llama3", "llama3"),
        ("gptoss", "harmony"),
        ("gemma4", "gemma4"),
        ("deepseekv3", "deepseek-v3"),
        ("deepseekv3_v5", "deepseek-v3.1"),
    ],
)
def test_a_response_template_comes_first(found, name, format):
    assert found("MiniMax-M2", response_template(name)).name == format


def test_a_response_template_that_cannot_be_followed_leaves_the_chat_template(found):
    assert found("MiniMax-M2", response_template("lfm2_2_5")).name == "minimax-m2"
    with pytest.raises(mw.GrammarError, match="response_template at /fields/tool_calls"):
        found("smollm2", response_template("lfm2_2_5"))


CALL = {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}}
PARAMETER = r"<parameter=(?P<key>[^>]+)>\n?(?P<value>.*?)\n?</parameter>"


@pytest.mark.parametrize(
    "calls",
    [
        {"open": "<act>", "close": "</act>", "transform": {"function": "{content}"}},
        {
            "open_pattern": r"\s*<use (?P<name>\w+)>",
            "close": ["</use>", "<end>"],
            "transform": CALL,
        },
        {
            "open": "<ACTIONS>",
            "close": "</ACTIONS>",
            "transform_each": True,
            "transform": {"function": {"name": "{tool}", "arguments": "{input}"}},
        },
        {
            "open_pattern": r"<seed:call>\s*<function=(?P<name>[^>]+)>",
            "close_pattern": r"</function>\s*</seed:call>",
            "content": "xml-inline",
            "content_args": {"tag_pattern": PARAMETER},
            "transform": CALL,
        },
    ],
)
def test_transformers_reads_what_a_new_response_template_allows(found, tokenizer, calls):
    repeats = {"repeats": not calls.get("transform_each"), "content": "json"}
    thinking = {"open": "<ponder>", "close": "</ponder>"}
    fields = {"thinking": thinking, "tool_calls": repeats | calls, "content": {}}
    format = found("smollm2", {"start_anchor": "<|im_start|>assistant\n", "fields": fields})
    assert format.name is None
    schema = {"properties": {"city": {"enum": ["Oslo", "Rome"]}}, "required": ["city"]}
    settings = {"tool_choice": "required", "reasoning": "required", "closed_objects": True}
    grammar = mw.Grammar.from_tools([{"name": "book", "parameters": schema}], format, **settings)
    texts = mw.TextGenerator(grammar, max_bytes=300, seed=0)
    for text in (texts.sample() for _ in range(30)):
        assert text.startswith("<ponder>")
        parsed = tokenizer.parse_response(text, prefix="")["tool_calls"]
        assert len(parsed) == text.count("book") > 0, text
        for call in (call["function"] for call in parsed):
            assert call["name"] == "book", text
            assert call["arguments"] in [{"city": "Oslo"}, {"city": "Rome"}], text
