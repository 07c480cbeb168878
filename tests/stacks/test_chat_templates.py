"""The command line's chat templates against transformers', byte for byte."""

import json
import subprocess
from datetime import date

import pytest
from templates import ROOT, TEMPLATES
from transformers import PreTrainedTokenizerFast

PARAMETERS = {
    "type": "object",
    "required": ["where"],
    "properties": {
        "where": {"type": "string", "description": "São <b>Paulo</b> & 'more' 😀"},
        "budget": {"type": "number", "description": "", "minimum": 0.001, "maximum": 1e9},
        "rooms": {"type": "array", "description": "A", "items": {"enum": ["a", 2.0, None]}},
        "pets": {"type": ["boolean", "null"], "description": "B", "default": False},
        "guest": {"type": "object", "description": "C", "properties": {"z": {"type": "string"}}},
    },
}
FUNCTION = {"name": "book", "description": 'Books a "room".\nNow.', "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
ARGUMENTS = {
    "where": 'It\'s "é"\n<i>',
    "rooms": ["a", 2.0, None],
    "pets": True,
    "budget": 0.5,
    "guest": {"z": "it's", "a": {}},
}
USER = {"role": "user", "content": " Hello <there> \n"}


def with_call(arguments):
    function = {"name": "book", "arguments": arguments}
    calls = [{"id": "call00000", "type": "function", "function": function}]
    thought = {"reasoning_content": "Hm.", "thinking": "Hm."}
    result = {"role": "tool", "tool_call_id": "call00000", "name": "book", "content": '{"ok": 1}'}
    return [USER, {"role": "assistant", "content": "", "tool_calls": calls, **thought}, result]


ANSWER = {"role": "assistant", "content": "<think>\nA\n</think>\n\nHi"}
CHATS = [
    {"messages": [USER], "enable_thinking": False, "thinking": False},
    {"messages": [{"role": "system", "content": "Be brief."}, USER, ANSWER, USER]},
    {"messages": with_call(ARGUMENTS), "tools": TOOLS, "enable_thinking": True},
    {"messages": with_call(json.dumps(ARGUMENTS)), "tools": TOOLS},
]


def make_model(folder, files, **config):
    tokens = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}
    tokenizer = {"version": "1.0", "added_tokens": [], "model": model}
    files["tokenizer.json"] = json.dumps(tokenizer)
    files["tokenizer_config.json"] = json.dumps(tokens | config)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def compare(folders, chats):
    """How many chats transformers writes, and those of them that we write otherwise."""
    requests, expected = [], []
    for folder in folders:
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        for chat in chats:
            variables = {**chat, "add_generation_prompt": True}
            rest = {key: value for key, value in variables.items() if key != "messages"}
            try:
                text = tokenizer.apply_chat_template(chat["messages"], tokenize=False, **rest)
            except Exception:
                continue
            expected.append({"text": text})
            requests.append({"model": str(folder), "variables": variables})
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    program = ROOT / "target/release/examples/render"
    printed = subprocess.run(program, input=lines.encode(), capture_output=True, check=True).stdout
    rows = zip(requests, map(json.loads, printed.splitlines()), expected, strict=True)
    return len(expected), [
        (it["model"], ours, theirs) for it, ours, theirs in rows if ours != theirs
    ]


def test_real_templates(tmp_path):
    # Most of trl's templates also have a copy for training, which differs in little but its tags.
    names = [name for name in TEMPLATES if "training" not in name or "qwen3_" in name]
    # It adds text to a string that it marks `safe`, so Jinja escapes that text for HTML.
    names.remove("meetkai-functionary-medium-v3.1")
    sources = {name: {"chat_template.jinja": TEMPLATES[name].read_text()} for name in names}
    folders, today = [make_model(tmp_path / name, it) for name, it in sources.items()], date.today()
    written, differences = compare(folders, CHATS)
    if date.today() != today:
        written, differences = compare(folders, CHATS)
    assert written > 600
    assert differences == []


@pytest.mark.parametrize(
    ("files", "in_config"),
    [
        ({"chat_template.jinja": "file"}, "config"),
        ({"chat_template.jinja": "file", "additional_chat_templates/tool_use.jinja": "tool"}, None),
        ({}, [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]),
        ({}, "{{ tools | tojson(indent=2, sort_keys=true, ensure_ascii=true) }}"),
        ({}, "{{ tools | tojson(separators=(',', ':')) }} {{ documents }} {{ pad_token }}"),
        ({}, "{{ [0.0000001, 1e21, 1e15, 0.0001, -2.5e-10] | tojson }}"),
        ({}, "a {%- generation -%} {{ strftime_now('%Y') }} {%- endgeneration %} generation %}"),
    ],
)
def test_the_choice_of_a_template_and_its_functions(tmp_path, files, in_config):
    assert compare([make_model(tmp_path, files, chat_template=in_config)], CHATS) == (4, [])
