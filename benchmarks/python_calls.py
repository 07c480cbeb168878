"""Times the Python package's fills, and its kernels beside XGrammar's.

It needs the package, `xgrammar` and `scripts/setup`'s vocabularies. `--cuda` times the GPU kernels.
"""

from __future__ import annotations

import argparse
import importlib
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

import maskwright as mw

LLAMA3 = Path(__file__).parents[1] / "target/vocabularies/llama3.tiktoken"
TOKENS = 128_256
# Between JSON's tokens, under a wide pattern, and inside a string.
SHARES_ALLOWED = [0.001, 0.5, 0.96]

Apply = Callable[[torch.Tensor, torch.Tensor], None]


def microseconds(call: Callable[[], object], calls: int) -> float:
    """The best of many short runs, which other processes disturb least."""
    return min(timeit.repeat(call, number=calls, repeat=30)) / calls * 1e6


def in_a_string(vocabulary: mw.Vocabulary) -> mw.Matcher:
    matcher = mw.compile(mw.Grammar.from_json_schema({"type": "string"}), vocabulary).matcher()
    quote = next(id for id in range(vocabulary.size) if vocabulary.token_bytes(id) == b'"')
    matcher.accept_token(quote)
    return matcher


def fills() -> None:
    # With two tokens the engine has almost nothing to do, so this bounds what Python adds.
    for vocabulary in [mw.Vocabulary([b'"', "<eos>"], 1), mw.Vocabulary.from_file(LLAMA3, 128_255)]:
        matcher, bitmask = in_a_string(vocabulary), mw.allocate_bitmask(1, vocabulary)
        array = microseconds(partial(matcher.fill_bitmask, bitmask, 0), 1000)
        tensor = microseconds(partial(matcher.fill_bitmask, torch.from_numpy(bitmask), 0), 1000)
        print(f"fill, {vocabulary.size} tokens: NumPy {array:.2f} µs, torch {tensor:.2f} µs")
    for rows in [8, 256, 2048]:
        batch = [matcher.fork() for _ in range(rows)], mw.allocate_bitmask(rows, vocabulary)
        one, any_number = (
            microseconds(partial(mw.fill_bitmasks, *batch, threads=threads), 3)
            for threads in [1, None]
        )
        print(f"fill, {rows} rows: one thread {one:.0f} µs, by default {any_number:.0f} µs")


def on_the_cpu(apply: Apply, logits: torch.Tensor, bitmask: torch.Tensor) -> str:
    return f"{microseconds(partial(apply, logits, bitmask), 1):9.1f}"


def on_the_gpu(apply: Apply, logits: torch.Tensor, bitmask: torch.Tensor) -> str:
    """The kernel alone, from a graph over more logits than the cache holds; then a whole call."""
    apply(logits, bitmask)
    copies, graph = [logits.clone() for _ in range(12)], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for copy in copies * 10:
            apply(copy, bitmask)

    def finished(launch: Callable[[], None]) -> None:
        launch()
        torch.cuda.synchronize()

    kernel = microseconds(partial(finished, graph.replay), 1) / (len(copies) * 10)
    call = microseconds(partial(finished, partial(apply, logits, bitmask)), 10)
    return f"{kernel:6.1f} /{call:6.1f}"


def kernels(device: str, batches: list[int], tokens: int) -> None:
    theirs = importlib.import_module("xgrammar").apply_token_bitmask_inplace
    time, random = on_the_gpu if device == "cuda" else on_the_cpu, np.random.default_rng(0)
    print(f"apply on {device}, {tokens} tokens, µs: dtype, rows, allowed, Maskwright, XGrammar")
    for dtype in [torch.float32, torch.float16, torch.bfloat16]:
        for rows in batches:
            for share in SHARES_ALLOWED:
                allowed = random.random((rows, (tokens + 31) // 32 * 32)) < share
                words = np.packbits(allowed, axis=1, bitorder="little").view(np.int32)
                bitmask = torch.from_numpy(words).to(device)
                ours = torch.randn(rows, tokens, device=device).to(dtype)
                peer = ours.clone()
                times = time(mw.apply_bitmask, ours, bitmask), time(theirs, peer, bitmask)
                assert torch.equal(ours, peer)
                print(f"{dtype!s:15} {rows:4} {share:6.1%}", *times, sep="   ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", action="store_true")
    parser.add_argument("--tokens", type=int, default=TOKENS, help="the width of the logits")
    arguments = parser.parse_args()
    if arguments.cuda:
        print(torch.cuda.get_device_name())
        kernels("cuda", [1, 32, 256], arguments.tokens)
    else:
        print(mw.simd_path())
        fills()
        kernels("cpu", [1, 32], arguments.tokens)


if __name__ == "__main__":
    main()
