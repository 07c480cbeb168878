"""Conversations, functions and classes as tools, and streams."""

import dataclasses
import datetime
import enum
import json
import pickle
from typing import Annotated

import jsonschema
import numpy as np
import pydantic
import pytest

import maskwright as mw
from helpers import BYTES, EOS, ROOT, accepts


class Template(mw.ChatTemplate):
    """Knows nothing of tools."""

    def render(self, variables):
        turns = [f"[{it['role']}]{it['content']}<eos>" for it in variables["messages"]]
        return "".join(turns) + "[assistant]" * variables["add_generation_prompt"]

    def encode(self, text, reads_controls):
        stretches = text.split("<eos>") if reads_controls else [text]
        return [token for stretch in stretches for token in [EOS, *stretch.encode()]][1:]


class Talker(mw.LanguageModel):
    """Wants to write `answer`, and keeps the text of its latest prompt."""

    vocabulary, chat_template = BYTES, Template()

    def __init__(self, answer):
        self.answer, self.passes, self.heard = [*answer.encode(), EOS], 0, ""

    def prompt(self, text):
        return list(f"{text}[assistant]".encode())

    def new_context(self):
        return []

    def logits(self, context, tokens):
        context.extend(tokens)
        text = bytes(ord("|") if token == EOS else token for token in context)
        prompt, _, written = text.rpartition(b"[assistant]")
        self.heard, self.passes = prompt.decode(), self.passes + 1
        logits = np.zeros(BYTES.size, np.float32)
        logits[self.answer[min(len(written), len(self.answer) - 1)]] = 20
        return logits


def call(name, arguments):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {json.dumps(arguments)}}}\n</tool_call>'


class Unit(enum.Enum):
    CELSIUS = "C"


def forecast(
    day: datetime.date,
    json: Annotated[int, pydantic.Field(ge=1, description="Hours")] = 3,
    *,
    _unit: "Unit" = pydantic.Field(Unit.CELSIUS),  # noqa: B008
):
    """Gives the forecast."""


class Task(pydantic.BaseModel):
    """Plans a task."""

    title: str
    parts: list["Task"] = []


@dataclasses.dataclass
class Move:
    steps: int


TOOLS = [forecast, Task, Move, {"name": "raw", "input_schema": {"properties": {"a": {}}}}]


def test_a_reply_has_typed_calls_whose_results_go_back_in():
    answer = "So." + call("forecast", {"day": "2027-03-01"}) + call("Move", {"steps": 2})
    answer += call("Task", {"title": "a", "parts": [{"title": "b"}]}) + call("raw", {"a": 1})
    model, messages = Talker(answer), [{"role": "user", "content": "Go <eos>"}]
    extractor = mw.Extractor(model, system="Be brief.")
    reply = extractor.reply(messages, TOOLS)
    assert (reply.content, reply.reasoning, extractor.last_output.text) == ("So.", None, answer)
    assert [(it.tool, it.arguments) for it in reply.calls] == [
        (forecast, {"day": datetime.date(2027, 3, 1), "_unit": Unit.CELSIUS}),
        (Move, Move(2)),
        (Task, Task(title="a", parts=[Task(title="b")])),
        (None, {"a": 1}),
    ]
    assert model.heard.startswith("[system]Be brief.\n\nYou can call")
    assert all(words in model.heard for words in ["Gives the forecast.", "Hours", "Plans a task."])
    assert model.heard.endswith("|[user]Go <eos>|")

    messages += [reply.message, *(it.result(it.arguments) for it in reply.calls)]
    again = extractor.reply(json.loads(json.dumps(messages)), TOOLS)
    assert 'Result: {"day": "2027-03-01", "_unit": "C"}\nResult: {"steps": 2}' in model.heard
    assert len({it.id for it in reply.calls + again.calls}) == 8


def test_functions_and_classes_have_closed_objects_in_any_grammar():
    grammar = pickle.loads(pickle.dumps(mw.Grammar.from_tools(TOOLS, "hermes")))
    assert accepts(grammar, call("forecast", {"json": 1, "day": "2027-03-01"}))
    for name, arguments in [
        ("forecast", {"json": 0, "day": "2027-03-01"}),
        ("forecast", {"day": "2027-03-01", "more": 1}),
        ("Task", {"title": "a", "parts": [{"title": "b", "more": 1}]}),
    ]:
        assert not accepts(grammar, call(name, arguments))
    opened = mw.Grammar.from_tools(TOOLS, "hermes", closed_objects=False)
    assert accepts(opened, call("Move", {"steps": 1, "more": 1}))


@pytest.mark.parametrize("format", mw.ToolFormat.names())
def test_a_required_call_is_valid_in_each_format(format):
    extractor = mw.Extractor(Talker("No"), max_tokens=400, temperature=30.0, seed=1)
    reply = extractor.reply("?", [Task], format=format, tool_choice="required", parallel=False)
    arguments = json.loads(reply.message["tool_calls"][0]["function"]["arguments"])
    jsonschema.validate(arguments, Task.model_json_schema())
    assert reply.calls[0].arguments == Task(**arguments)


def test_generate_and_extract_take_messages_with_or_without_a_template():
    model, digits = Talker("42"), mw.compile(mw.Grammar.from_regex(r"\d+"), BYTES)
    messages = [{"role": "system", "content": "Old"}, {"role": "user", "content": "N?"}]
    assert mw.generate(model, digits, messages, system="New").text == "42"
    assert model.heard == "[system]New|[user]N?|"
    mw.generate(model, digits, "N?", tools=[Move])
    assert '"name":"Move"' in model.heard
    model.chat_template = "{{ the source of a template }}"
    assert mw.Extractor(model).extract(int, messages) == 42
    assert model.heard == "Old\n\nN?"


def test_a_stream_is_lazy_and_gives_events_partial_values_and_the_result():
    model = Talker('{"title":"ab"}')
    extractor = mw.Extractor(model)
    assert (next(extractor.stream(Task, "?")).kind, model.passes) == ("value_begin", 0)
    stream = extractor.stream(Task, "?")
    assert list(stream.partials()) == [{}, {"title": ""}, {"title": "a"}, {"title": "ab"}]
    assert (stream.result(), list(stream)) == (Task(title="ab"), [])
    stream = extractor.stream(mw.Grammar.from_regex(".*"), "?")
    assert stream.result() == stream.finish().text == '{"title":"ab"}'

    stream = mw.Extractor(Talker("Hi" + call("Move", {"steps": 12}))).stream_reply("?", [Move])
    events = list(stream)
    assert "".join(event.text for event in events if event.kind == "content") == "Hi"
    assert "".join(event.json for event in events) == '{"steps":12}'
    assert stream.result().calls[0].arguments == Move(12)


def test_what_a_model_raises_comes_out_of_its_stream():
    model = Talker("1")
    model.logits = lambda *_: 1 / 0
    stream = mw.Extractor(model).stream(int, "?")
    with pytest.raises(ZeroDivisionError):
        next(stream)
    with pytest.raises(mw.ModelError):
        stream.result()


def reply(prompt, tools=None, **options):
    return mw.Extractor(Talker("")).reply(prompt, tools, **options)


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: reply("?", forecast), TypeError, "tools must be .*a list"),
        (lambda: reply("?", [lambda *all: 0]), TypeError, "by name.*'all'"),
        (lambda: reply("?", [int]), TypeError, "must have fields"),
        (lambda: reply("?", [Move, Move]), mw.GrammarError, "also named"),
        (lambda: reply("?", [Move], tool_choice="all"), mw.ArgumentError, "tool_choice"),
        (lambda: reply([{"role": "user"}]), mw.ArgumentError, "message 0: .* needs a `content`"),
        (lambda: reply([]), mw.ArgumentError, "no message"),
        (lambda: mw.ToolFormat.for_model(Talker("")), mw.GrammarError, "writes no calls"),
        (lambda: mw.ToolFormat.for_model("gpt2"), TypeError, "AutoTokenizer"),
    ],
)
def test_mistakes(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_the_readme_shows_the_example():
    """`tests/manual.py` runs the README's code with a real model."""
    example, readme = ((ROOT / name).read_text() for name in ["examples/tools.py", "README.md"])
    lines = [line for line in example.splitlines()[1:] if line and "sys" not in line]
    assert set(lines) <= set(readme.splitlines())
    assert all(len(it.read_text().splitlines()) <= 30 for it in ROOT.glob("examples/tools.*"))
