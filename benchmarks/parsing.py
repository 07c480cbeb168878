"""Streams one call with a long argument through our parser, vLLM's, and `jiter` on each prefix.

It needs the package, and vLLM and `jiter` on `PYTHONPATH` as `.ci/stacks` installs them.
"""

from __future__ import annotations

import argparse
import importlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from transformers import AutoTokenizer

import maskwright as mw

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARAMETERS = {"type": "object", "properties": {"code": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "save", "parameters": PARAMETERS}}]
# Each format, vLLM's name for it, and what stands around the argument.
FORMATS = [
    ("hermes", "hermes", '<tool_call>\n{"name": "save", "arguments": {"code": %s}}\n</tool_call>'),
    (
        "qwen3-coder",
        "qwen3_coder",
        "<tool_call>\n<function=save>\n<parameter=code>\n%s\n</parameter>\n</function>\n</tool_call>",
    ),
]

Step = tuple[int, str]


def ours(compiled: mw.CompiledGrammar, steps: list[Step]) -> Iterator[str]:
    parser = compiled.parser()
    for token, _ in steps:
        yield "".join([event.json for event in parser.feed(token)])


def vllm_parser(name: str, tokenizer: object) -> Callable[[list[Step]], Iterator[str]]:
    protocol = importlib.import_module("vllm.entrypoints.openai.chat_completion.protocol")
    manager = importlib.import_module("vllm.parser.parser_manager").ParserManager
    cached = importlib.import_module("vllm.tokenizers.hf").get_cached_tokenizer(tokenizer)
    request = protocol.ChatCompletionRequest(model=MODEL, messages=[], tools=TOOLS)
    parser = manager.get_parser(name, None, enable_auto_tools=True)(cached, request.tools)

    def stream(steps: list[Step]) -> Iterator[str]:
        for position, (token, text) in enumerate(steps, 1):
            delta = parser.parse_delta(text, [token], request, [], finished=position == len(steps))
            yield "".join([it.function.arguments or "" for it in delta.tool_calls] if delta else [])

    return stream


def reparsed(steps: list[Step]) -> Iterator[str]:
    """What a client does for a partial object. It is given the JSON alone."""
    from_json, so_far = importlib.import_module("jiter").from_json, b""
    for position, (_, text) in enumerate(steps, 1):
        so_far += text.encode()
        value = from_json(so_far, partial_mode="trailing-strings")
        yield json.dumps(value) if position == len(steps) else ""


def report(name: str, deltas: Iterator[str], code: str) -> None:
    began = time.thread_time()
    pieces = list(deltas)
    seconds = time.thread_time() - began
    assert json.loads("".join(pieces)) == {"code": code}, name
    print(f"  {name:<24}{seconds * 1e3:>10.1f} ms{seconds / len(pieces) * 1e6:>10.1f} µs a token")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kilobytes", type=int, nargs="*", default=[10, 100])
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    vocabulary = mw.Vocabulary.from_tokenizer(tokenizer)

    def steps_of(text: str) -> list[Step]:
        tokens = tokenizer.encode(text, add_special_tokens=False)
        return [(token, str(tokenizer.decode([token]))) for token in tokens]

    # In ASCII, each token is whole characters.
    source = Path(argparse.__file__).read_text(encoding="ascii", errors="ignore")
    for kilobytes in parser.parse_args().kilobytes:
        size = 1000 * kilobytes
        code = (source * (1 + size // len(source)))[:size].strip()
        print(f"{kilobytes} KB of Python, in CPU time")
        for format, theirs, around in FORMATS:
            steps = steps_of(around % (json.dumps(code) if format == "hermes" else code))
            compiled = mw.compile(mw.Grammar.from_tools(TOOLS, format), vocabulary)
            report(f"{format}: ours", ours(compiled, steps), code)
            report(f"{format}: vLLM", vllm_parser(theirs, tokenizer)(steps), code)
        report("jiter on each prefix", reparsed(steps_of(json.dumps({"code": code}))), code)


if __name__ == "__main__":
    main()
