"""Replays JSON Schema cases through Maskwright's Python package and its peers' packages.

Each engine runs alone on one thread, in a process that is replaced when a case runs out of time.
"""

import argparse
import gzip
import json
import multiprocessing
import time
from collections import Counter
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import plots
import tiktoken
from engines import ENGINES, Bitmask, Engine, Request
from tiktoken.load import load_tiktoken_bpe
from tqdm import tqdm

# How Llama 3 cuts a text into words, and its control tokens after the ranks.
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
WARM_UP = '{"type": "object", "properties": {"a": {"type": "string"}}}'
PERCENTILES = [10, 25, 50, 75, 90, 95, 99, 99.5, 99.9]


class Case(NamedTuple):
    schema: str
    # Each text's tokens, and whether it is valid.
    texts: list[tuple[list[int], bool]]


class Result(NamedTuple):
    outcome: str
    first_mask_ns: int = 0
    steps_ns: tuple[int, ...] = ()


def load_encoding(ranks: str) -> tiktoken.Encoding:
    merges = load_tiktoken_bpe(ranks)
    eos = {"<|endoftext|>": len(merges)}
    return tiktoken.Encoding("ranks", pat_str=WORDS, mergeable_ranks=merges, special_tokens=eos)


def load_cases(path: Path, every: int, encoding: tiktoken.Encoding) -> list[Case]:
    cases = []
    for line in gzip.decompress(path.read_bytes()).splitlines()[::every]:
        case = json.loads(line)
        labelled = [(text, key == "accept") for key in ("accept", "reject") for text in case[key]]
        texts = [(encoding.encode_ordinary(text), valid) for text, valid in labelled]
        cases.append(Case(json.dumps(case["grammar"]), texts))
    return cases


def allows(
    start: Callable[[], Request], tokens: list[int], eos: int, bitmask: Bitmask, steps: list[int]
) -> bool:
    clock, words = time.perf_counter_ns, bitmask[0].data
    fill, accept, is_complete = start()
    for token in tokens:
        began = clock()
        fill()
        filled = clock()
        if not words[token >> 5] >> (token & 31) & 1:
            return False
        checked = clock()
        accept(token)
        steps.append(clock() - checked + filled - began)
    fill()
    return is_complete() if is_complete else bool(words[eos >> 5] >> (eos & 31) & 1)


def replay(engine: Engine, case: Case, eos: int, bitmask: Bitmask) -> Result:
    steps: list[int] = []
    began = time.perf_counter_ns()
    try:
        start = engine.compile(case.schema)
        start().fill()
        first_mask = time.perf_counter_ns() - began
        seen = {(allows(start, tokens, eos, bitmask, steps), valid) for tokens, valid in case.texts}
    except Exception:
        return Result("refused")
    if (True, False) in seen:
        return Result("wrong_accept")
    return (
        Result("wrong_reject") if (False, True) in seen else Result("pass", first_mask, (*steps,))
    )


def serve(name: str, ranks: str, connection: Connection) -> None:
    encoding = load_encoding(ranks)
    bitmask = np.zeros((1, (encoding.n_vocab + 31) // 32), dtype=np.int32)
    engine = ENGINES[name](encoding, bitmask, ranks)
    engine.compile(WARM_UP)().fill()
    connection.send(None)
    while True:
        connection.send(replay(engine, connection.recv(), encoding.eot_token, bitmask))


def run(name: str, ranks: str, cases: list[Case], seconds: float) -> Iterator[Result]:
    context, pending = multiprocessing.get_context("spawn"), cases[::-1]
    while pending:
        ours, theirs = context.Pipe()
        worker = context.Process(target=serve, args=(name, ranks, theirs), daemon=True)
        worker.start()
        theirs.close()
        ours.recv()
        try:
            while pending:
                ours.send(pending.pop())
                if not ours.poll(seconds):
                    yield Result("timed_out")
                    break
                yield ours.recv()
        except EOFError:
            yield Result("fault")
        finally:
            worker.kill()
            worker.join()


def summary(results: list[Result]) -> dict[str, Any]:
    """Microseconds, over cases that passed."""

    def row(nanoseconds: list[int]) -> dict[str, float]:
        if not nanoseconds:
            return {}
        times = np.array(nanoseconds) / 1e3
        ranked = np.percentile(times, PERCENTILES, method="inverted_cdf")
        curve = {f"p{share}": float(time) for share, time in zip(PERCENTILES, ranked, strict=True)}
        return {"mean": float(times.mean()), **curve}

    return {
        "cases": len(results),
        "first_mask": row([result.first_mask_ns for result in results]),
        "step": row([step for result in results for step in result.steps_ns]),
    }


def report(results: dict[str, list[Result]]) -> dict[str, Any]:
    engines = {}
    for name, own in results.items():
        ours = results["maskwright precomputed" if name == "glrmask" else "maskwright"]
        both = [(a, b) for a, b in zip(own, ours, strict=True) if a.outcome == b.outcome == "pass"]
        engines[name] = {
            "outcomes": Counter(result.outcome for result in own),
            **summary([theirs for theirs, _ in both]),
            "maskwright_on_these_cases": summary([our for _, our in both]),
        }
    return engines


def show(name: str, times: dict[str, Any]) -> None:
    columns = [("first_mask", "p50"), ("first_mask", "p99")]
    columns += [("step", column) for column in ("mean", "p50", "p99", "p99.9")]
    cells = [f"{row} {column} {times[row].get(column, np.nan):.1f}" for row, column in columns]
    print(f"  {name:<24}{', '.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a gzipped case file of JSON Schemas")
    parser.add_argument("--ranks", default="target/vocabularies/llama3.tiktoken")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    parser.add_argument("--seconds", type=float, default=10, help="the time limit for one case")
    parser.add_argument("--peers", nargs="*", choices=[*ENGINES][2:], default=[*ENGINES][2:])
    parser.add_argument("--out", type=Path, default=Path("target/benchmarks"))
    arguments = parser.parse_args()

    cases = load_cases(arguments.cases, arguments.every, load_encoding(arguments.ranks))
    results = {
        name: list(tqdm(run(name, arguments.ranks, cases, arguments.seconds), name, len(cases)))
        for name in [*ENGINES][:2] + arguments.peers
    }
    engines = report(results)
    for name, engine in engines.items():
        print(f"{name}: {dict(engine['outcomes'])}; µs on {engine['cases']} cases")
        show(name, engine)
        if name in arguments.peers:
            show("ours on the same cases", engine["maskwright_on_these_cases"])
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "peers.json").write_text(json.dumps(engines, indent=2))
    plots.draw(engines, f"{len(cases):,} schemas, from Python", arguments.out / "peers.svg")


if __name__ == "__main__":
    main()
