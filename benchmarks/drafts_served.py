"""Times a real `vllm serve` on the CPU, without Maskwright's drafts and then with them.

Run it in the environment that tests/stacks/serve makes. Requests come one at a time, and each is
timed from its first token to its last.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from draft_tasks import MODEL, Request, requests, sample, save

sys.path.append(str(Path(__file__).parent.parent / "tests" / "stacks"))
from serve import DRAFTS, Server, serving  # type: ignore[import-not-found]


def timed(
    server: Server, clock: Callable[[], float], request: Request, is_constrained: bool
) -> tuple[str, int, float]:
    """The text, and the tokens after the first with their seconds."""
    chunks = server.chat(
        request.prompt,
        request.max_tokens if is_constrained else 24,
        extra={"structured_outputs": request.constraint if is_constrained else None},
        stream=True,
        stream_options={"include_usage": True},
    )
    text, began = "", 0.0
    for chunk in chunks:
        text += "".join(choice.delta.content or "" for choice in chunk.choices)
        began = began or (clock() if text else 0.0)
    return text, chunk.usage.completion_tokens - 1, clock() - began


def run(
    server: Server,
    arguments: argparse.Namespace,
    tasks: dict[str, list[Request]],
    sides: dict[str, bool],
) -> tuple[dict[str, dict[str, float]], list[str]]:
    """For each task and side, its rate; and the constrained texts."""
    clock = server.cpu_seconds if arguments.cpu_time else time.perf_counter
    rates: dict[str, dict[str, float]] = {}
    texts: list[str] = []
    for task, lines in tasks.items():
        # The first request loads code, and a drafter learns the layout from it.
        timed(server, clock, lines[0], "Drafter" in sides)
        runs: dict[str, list[tuple[str, int, float]]] = {name: [] for name in sides}
        for request in sample(lines[1::2], arguments.sample):
            for name, is_constrained in sides.items():
                runs[name].append(timed(server, clock, request, is_constrained))
        for name, rows in runs.items():
            written, tokens, seconds = zip(*rows, strict=True)
            rates.setdefault(task, {})[name] = sum(tokens) / sum(seconds)
            texts += written if sides[name] else ()
    return rates, texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="has snips.jsonl, bfcl.jsonl and clinc.jsonl")
    parser.add_argument("--only", action="append", choices=["snips", "bfcl", "free"])
    parser.add_argument("--sample", type=int, default=3, help="the requests of each task")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--compare", action="store_true", help="the texts without drafts too")
    arguments = parser.parse_args()
    tasks = {
        it: requests(arguments.tasks, it) for it in arguments.only or ["snips", "bfcl", "free"]
    }
    plain = {"No constraint": False} | ({"Masks alone": True} if arguments.compare else {})
    with serving(model=MODEL) as server:
        before, texts = run(server, arguments, tasks, plain)
    with serving("--speculative-config", json.dumps(DRAFTS), model=MODEL) as server:
        drafting = {"No constraint, drafts on": False, "Drafter": True}
        after, drafted = run(server, arguments, tasks, drafting)
    save("served", {task: before[task] | after[task] for task in tasks}, show=True)
    if arguments.compare:
        differing = [pair for pair in zip(texts, drafted, strict=True) if pair[0] != pair[1]]
        print(f"{len(texts) - len(differing)} of {len(texts)} texts are the same", *differing)


if __name__ == "__main__":
    main()
