"""Compiles XGrammar's tags for all its models, and has each engine judge the other's walks.

Usage: compare.py WALKER [WALKS_PER_TAG], where WALKER is the built `tag_walker` example.
"""

import itertools
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import xgrammar
from xgrammar import builtin_structural_tag as builtin

LONGEST_WALK = 120


def closed(**properties: Any) -> dict[str, Any]:
    required = list(properties)[:1]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


FIND = closed(
    query={"type": "string"},
    limit={"type": "integer", "minimum": 1, "maximum": 20},
    unit={"enum": ["km", "mi"]},
)
SAVE = closed(
    tags={"type": "array", "items": {"type": "boolean"}, "maxItems": 2},
    owner=closed(id={"type": ["string", "null"]}),
)
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": schema}}
    for name, schema in [("find", FIND), ("save", SAVE)]
]
CHOICES = ["auto", "required", "none", {"type": "function", "function": {"name": "save"}}]
STOPS = {
    "qwen_xml": "</parameter>",
    "minimax_xml": "</parameter>",
    "minimax_m3_xml": "]<]minimax[>[</",
    "deepseek_xml": "</｜DSML｜parameter>",
    "deepseek_v4_1_xml": "</｜DSML｜ parameter>",
    "glm_xml": "</arg_value>",
    "cohere_xml": "</cofl:value>",
    "kimi_k3_xml": "<|close|>argument<|sep|>",
    "gemma": '<|"|>',
}

# Where docs/tool-calls.md says that Maskwright is stricter. `¦` marks the refused token.
STRICTER = {
    "a long run of whitespace": r"(?=[\s¦]*¦\s)[\s¦]{66}",
    "whitespace around a constant": r"unit.{0,30}?(>\s*(km?|mi?)?\s*¦\s|¦>\s|>\s*(km|mi)\n¦)",
    "a token that runs from text into whole tokens": r"</think>\n¦\n.+$",
    "a stop inside a JSON string": r'"id"\s*:\s*"([^"\\]|\\.)*¦('
    + "|".join(map(re.escape, STOPS.values()))
    + ")",
}


def tags() -> Iterator[tuple[str, dict[str, Any]]]:
    for model in builtin._structural_tag_registry:
        markers = [False, True] if model in builtin._structural_tag_marker_tokens else [False]
        settings = itertools.product(
            CHOICES, ["enabled", "disabled", "auto"], [True, False], markers
        )
        for choice, reasoning, parallel, token_markers in settings:
            tag = builtin.get_model_structural_tag(
                model,
                TOOLS,
                choice,
                reasoning,
                parallel_tool_calls=parallel,
                token_markers=token_markers,
            )
            yield model, tag.model_dump()


def words(node: Any) -> set[str]:
    """Every marker of a tag."""
    if isinstance(node, dict):
        inner = [
            value for key, value in node.items() if key not in ("type", "json_schema", "style")
        ]
        return words([*inner, STOPS.get(node.get("style", ""))])
    if isinstance(node, list):
        return set().union(*map(words, node))
    return {node} if isinstance(node, str) and node else set()


def vocabulary(tag: dict[str, Any]) -> list[str]:
    markers = words(tag) | {'",', '"}', "]}", "null", "true", ">\n"}
    characters = set("".join(markers)) | set(map(chr, range(32, 127))) | set("\né")
    return ["<eos>", *sorted(markers | characters)]


def walk(compiled: xgrammar.CompiledGrammar, tokens: list[str], rng: random.Random) -> list[int]:
    matcher, path = xgrammar.GrammarMatcher(compiled), []
    long = [token for token, text in enumerate(tokens) if len(text) > 1]
    while len(path) < LONGEST_WALK and not matcher.is_terminated():
        first = rng.sample(long, len(long)) if rng.random() < 0.7 else []
        candidates = first + rng.sample(range(len(tokens)), len(tokens))
        path.append(next(token for token in candidates if matcher.accept_token(token)))
    return path


def taken_by(compiled: xgrammar.CompiledGrammar, path: list[int]) -> int:
    return len(list(itertools.takewhile(xgrammar.GrammarMatcher(compiled).accept_token, path)))


def main(program: str, walks_per_tag: str = "4") -> int:
    rng, counts = random.Random(0), Counter[str]()
    walker = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert walker.stdin and walker.stdout
    for text, model in {json.dumps(tag): model for model, tag in tags()}.items():
        tag = json.loads(text)
        tokens = vocabulary(tag)
        info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[0])
        compiled = xgrammar.GrammarCompiler(info, max_threads=1).compile_structural_tag(text)
        theirs = [walk(compiled, tokens, rng) for _ in range(int(walks_per_tag))]
        print(
            json.dumps({"tag": tag, "tokens": tokens, "walks": theirs}),
            file=walker.stdin,
            flush=True,
        )
        answer = json.loads(walker.stdout.readline())
        counts["tags"] += 1
        if "error" in answer:
            counts["unexplained"] += 1
            print(f"{model}: {answer['error']}")
            continue
        judged = [
            ("maskwright", path, taken) for path, taken in zip(theirs, answer["taken"], strict=True)
        ]
        judged += [("xgrammar", path, taken_by(compiled, path)) for path in answer["walks"]]
        for judge, path, taken in judged:
            if taken == len(path):
                counts["walks that agree"] += 1
                continue
            before = "".join(tokens[token] for token in path[:taken]) + "¦" + tokens[path[taken]]
            known = (
                name for name, pattern in STRICTER.items() if re.search(pattern, before, re.DOTALL)
            )
            reason = next(known, "unexplained") if judge == "maskwright" else "unexplained"
            counts[reason] += 1
            if reason == "unexplained":
                print(f"{model}: {judge} refuses {before[-110:]!r}")
    for name, count in counts.items():
        print(f"{count:6} {name}")
    return int(counts["unexplained"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
