"""The requests of the drafts' benchmarks: a prompt and a grammar for each line of a task's file."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import maskwright as mw

T = TypeVar("T")

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
ANY_TEXT = r"(?s).*"
PYTHON_TYPE = re.compile('"type": "(dict|float|tuple|any)"')
FOLDER = Path(__file__).parent.parent / "target" / "benchmarks" / "drafts"


@dataclass(frozen=True)
class Request:
    prompt: str
    grammar: mw.Grammar
    max_tokens: int
    constraint: dict[str, Any]
    """The same grammar, as vLLM's `structured_outputs`."""
    lark: str
    """The same grammar, for llguidance."""


def snips(item: dict[str, Any]) -> Request:
    """Slots of a voice command. Each is an optional string."""
    fields = item["fields"]
    prompt = (
        f"Extract these fields from the text as a JSON object: {', '.join(fields)}. "
        f"Leave out a field that the text does not mention.\n\nText: {item['text']}"
    )
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    grammar = mw.Grammar.from_json_schema(schema, closed_objects=True, plain_ascii=True)
    closed = json.dumps({**schema, "additionalProperties": False})
    return Request(prompt, grammar, 160, {"json": schema}, f"start: %json {closed}")


def bfcl(item: dict[str, Any]) -> Request:
    """One call of a tool."""
    question = "\n".join(message["content"] for message in item["messages"])
    prompt = f"You have these tools:\n{json.dumps(item['tools'])}\n\nCall one for this: {question}"
    options: mw.ToolOptions = {"tool_choice": "required", "parallel": False, "closed_objects": True}
    grammar = mw.Grammar.from_tools(item["tools"], "hermes", **options)
    tags, rules, end = [], [], "}\n</tool_call>"
    for tool in item["tools"]:
        begin = f'<tool_call>\n{{"name": "{tool["name"]}", "arguments": '
        schema = json.loads(PYTHON_TYPE.sub(json_type, json.dumps(tool["parameters"])))
        content = {"type": "json_schema", "json_schema": schema}
        tags.append({"type": "tag", "begin": begin, "content": content, "end": end})
        rules.append(f"{json.dumps(begin)} %json {json.dumps(schema)} {json.dumps(end)}")
    tag = json.dumps({"type": "structural_tag", "format": {"type": "or", "elements": tags}})
    return Request(prompt, grammar, 160, {"structural_tag": tag}, "start: " + " | ".join(rules))


def json_type(found: re.Match[str]) -> str:
    return {"dict": '"type": "object"', "float": '"type": "number"'}.get(found[1], '"title": ""')


def free_text(item: dict[str, Any]) -> Request:
    """An answer to a spoken question, of which neither grammar nor prompt says much."""
    grammar = mw.Grammar.from_regex(ANY_TEXT)
    return Request(item["text"], grammar, 64, {"regex": ANY_TEXT}, "start: /(.|\\n)*/")


# Each task's file, how its lines become requests, and the step from one line to the next.
TASKS = {"snips": ("snips", snips, 1), "bfcl": ("bfcl", bfcl, 1), "free": ("clinc", free_text, 7)}


def requests(folder: Path, task: str) -> list[Request]:
    name, request, step = TASKS[task]
    lines = Path(folder, f"{name}.jsonl").read_text(encoding="utf-8-sig").splitlines()
    return [request(json.loads(line)) for line in lines[::step] if line.strip()]


def sample(rows: list[T], count: int) -> list[T]:
    """That many rows, evenly spread."""
    count = min(count, len(rows))
    return [rows[(2 * index + 1) * len(rows) // (2 * count)] for index in range(count)]


def save(name: str, figures: dict[str, Any], show: bool = False) -> None:
    """`figures` has a row of numbers for each task."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(figures))
    if show:
        print(f"{name:28}", *(f"{task:>9}" for task in figures))
        for label in next(iter(figures.values())):
            print(f"{label:28}", *(f"{row[label]:9.2f}" for row in figures.values()), flush=True)
