"""Measures drafts on the tasks of a folder, with SmolLM2-360M-Instruct.

`record` stores the model's greedy outputs, which do not depend on drafts. `passes` replays them
without the model, and times the drafter beside llguidance. `speed` times the model with and without
drafts. `plot` draws what those and drafts_served.py have found.

A drafter first reads the even lines of a task, and the figures are those of the odd lines.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
import transformers
from draft_tasks import ANY_TEXT, FOLDER, MODEL, TASKS, Request, requests, sample, save
from numpy.typing import NDArray

import maskwright as mw
from maskwright.transformers import Model

Logits: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = list[tuple[Any, list[int], int]]

BATCH = 16


def load_model(weights: bool = True) -> Model:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    if weights:
        network = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    else:
        with torch.device("meta"):
            config = transformers.AutoConfig.from_pretrained(MODEL)
            network = transformers.AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    return Model(network, tokenizer)


class Recorded:
    """A request, and the tokens that the model wrote for it."""

    def __init__(self, request: Request, model: Model, tokens: list[int]) -> None:
        self.request, self.tokens = request, tokens
        self.prompt = model.prompt(request.prompt)
        self.compiled = mw.compile(request.grammar, model.vocabulary)

    def generation(self, drafter: mw.Drafter | None = None) -> mw.Generation:
        most = self.request.max_tokens
        return mw.Generation(self.compiled, self.prompt, max_tokens=most, drafter=drafter)

    def replay(
        self, drafter: mw.Drafter | None, stream: Callable[[mw.Step], None] | None = None
    ) -> mw.Output:
        model = Replay(self.compiled.vocabulary, self.prompt + self.tokens)
        (output,) = mw.generate_batch(model, [self.generation(drafter)], stream=stream)
        assert output.token_ids == self.tokens
        return output


class Replay(mw.LanguageModel):
    """Writes one text, and knows nothing once a draft has left it."""

    def __init__(self, vocabulary: mw.Vocabulary, tokens: list[int]) -> None:
        self.vocabulary, self.tokens = vocabulary, tokens

    def prompt(self, text: str) -> list[int]:
        raise NotImplementedError

    def new_context(self) -> list[int]:
        return []

    def logits(self, context: list[int], tokens: list[int]) -> Logits:
        return next(self.draft_logits([(context, tokens, 1)]))

    def draft_tokens(self, rows: int) -> int:
        return 1024

    def draft_logits(self, rows: Rows) -> Iterator[Logits]:
        for context, tokens, count in rows:
            context += tokens
            logits = np.zeros((count, self.vocabulary.size), np.float32)
            for row, token in enumerate(self.tokens[len(context) - count + 1 :][:count]):
                logits[row, token] = 1
            yield logits

    def forget(self, context: list[int], tokens: int) -> None:
        del context[-tokens:]


def record(arguments: argparse.Namespace) -> None:
    model, outputs = load_model(), {}
    for task in TASKS:
        rows = [Recorded(it, model, []) for it in requests(arguments.tasks, task)]
        by_length = sorted(rows, key=lambda row: len(row.prompt))
        for start in range(0, len(rows), BATCH):
            batch = by_length[start : start + BATCH]
            written = mw.generate_batch(model, [row.generation() for row in batch])
            for row, output in zip(batch, written, strict=True):
                row.tokens = output.token_ids
            print(f"{task}: {start + len(batch)} of {len(rows)}", flush=True)
            outputs[task] = [row.tokens for row in rows]
            save("outputs", outputs)


def recorded(tasks: Path, task: str, model: Model) -> tuple[list[Recorded], list[Recorded]]:
    """The even lines and the odd ones."""
    outputs = json.loads((FOLDER / "outputs.json").read_text())[task]
    pairs = zip(requests(tasks, task), outputs, strict=True)
    rows = [Recorded(request, model, tokens) for request, tokens in pairs]
    # A recording that was stopped lacks some.
    return [it for it in rows[0::2] if it.tokens], [it for it in rows[1::2] if it.tokens]


def trained(drafter: mw.Drafter, rows: list[Recorded]) -> mw.Drafter:
    for row in rows:
        row.replay(drafter)
    return drafter


def ngram_draft(text: list[int], longest: int) -> list[int]:
    """What followed the first occurrence of the longest end of `text` that has one, as in vLLM."""
    for size in range(longest, 0, -1):
        for start in range(len(text) - size):
            if text[start : start + size] == text[-size:]:
                return text[start + size :][:8]
    return []


def ngram_passes(row: Recorded, longest: int, is_forced: list[bool]) -> int:
    passes, position = 0, 0
    while position < len(row.tokens):
        if not is_forced[position]:
            passes += 1
            for token in ngram_draft(row.prompt + row.tokens[:position], longest):
                if position + 1 == len(row.tokens) or token != row.tokens[position]:
                    break
                position += 1
        position += 1
    return passes


def tokens_a_pass(even: list[Recorded], odd: list[Recorded]) -> dict[str, float]:
    tokens, forced = sum(len(row.tokens) for row in odd), []
    for row in odd:
        steps: list[mw.Step] = []
        row.replay(None, steps.append)
        forced.append([step.is_forced for step in steps])

    def ngrams(flags: list[list[bool]]) -> int:
        """With the longest n-gram that suits these outputs best."""
        return min(sum(map(ngram_passes, odd, [n] * len(odd), flags)) for n in (2, 3, 5))

    def drafted(drafter: mw.Drafter | None) -> int:
        return sum(row.replay(drafter or mw.Drafter()).forward_passes for row in odd)

    passes = {
        "Forced tokens": sum(flags.count(False) for flags in forced),
        "N-grams": ngrams([[False] * len(flags) for flags in forced]),
        "N-grams and forced tokens": ngrams(forced),
        "A new drafter each time": drafted(None),
        "Drafter": drafted(trained(mw.Drafter(), even)),
        "Drafter, token_cost 0.01": drafted(trained(mw.Drafter(token_cost=0.01), even)),
    }
    return {name: tokens / count for name, count in passes.items()}


def drafter_microseconds(even: list[Recorded], odd: list[Recorded]) -> dict[str, float]:
    """The CPU time of a proposal, with the learning before it, and that for 8 drafted tokens."""
    drafter, spent, calls, drafted = trained(mw.Drafter(token_cost=0), even), 0, 0, 0
    for row in odd:
        matcher, position = row.compiled.matcher(), 0
        drafts = drafter.start(matcher, row.prompt)
        while position < len(row.tokens):
            began = time.thread_time_ns()
            draft = drafts.propose(matcher)
            spent += time.thread_time_ns() - began
            calls, drafted = calls + 1, drafted + len(draft)
            for guess, token in zip([*draft, None], row.tokens[position:], strict=False):
                matcher.accept_token(token)
                position += 1
                if guess != token:
                    break
        drafts.learn(matcher)
    return {"A proposal": spent / calls / 1e3, "For 8 drafted tokens": 8 * spent / drafted / 1e3}


def llguidance_microseconds(model: Model, rows: list[Recorded]) -> float:
    """The CPU time of a mask and a token, as far as it allows each text."""
    import llguidance.numpy

    text, eos = model.tokenizer.backend_tokenizer.to_str(), model.tokenizer.eos_token_id
    tokenizer = llguidance.LLTokenizer(text, eos_token=eos)
    bitmask, spent, steps = llguidance.numpy.allocate_token_bitmask(1, tokenizer.vocab_size), 0, 0
    for row in rows:
        matcher = llguidance.LLMatcher(tokenizer, row.request.lark, log_level=0)
        assert not matcher.is_error(), matcher.get_error()
        for token in row.tokens:
            began = time.thread_time_ns()
            llguidance.numpy.fill_next_token_bitmask(matcher, bitmask)
            is_allowed = matcher.consume_token(token)
            if not is_allowed:
                break
            spent, steps = spent + time.thread_time_ns() - began, steps + 1
    return spent / steps / 1e3


def passes(arguments: argparse.Namespace) -> None:
    model, counts, times = load_model(weights=False), {}, {}
    for task in TASKS:
        even, odd = recorded(arguments.tasks, task, model)
        print(f"{task}: {len(odd)} outputs, after {len(even)}", flush=True)
        theirs = llguidance_microseconds(model, odd)
        times[task] = drafter_microseconds(even, odd) | {"An llguidance step": theirs}
        counts[task] = tokens_a_pass(even, odd)
    save("passes", counts, show=True)
    save("microseconds", times, show=True)


class Timed(Model):
    """Notes the time and the number of tokens at which each forward pass begins."""

    def __init__(self, model: Model, clock: Callable[[], float]) -> None:
        super().__init__(model.model, model.tokenizer)
        self.clock = clock
        self.marks: list[tuple[int, float]] = []
        self.steps: list[mw.Step] = []

    def draft_logits(self, rows: Rows) -> list[torch.Tensor]:
        self.marks.append((len(self.steps), self.clock()))
        return super().draft_logits(rows)

    def run(self, generation: mw.Generation) -> tuple[mw.Output, NDArray[np.float64]]:
        """The output, and the tokens and seconds after the pass that reads the prompt."""
        self.marks, self.steps = [], []
        (output,) = mw.generate_batch(self, [generation], stream=self.steps.append)
        self.marks.append((len(self.steps), self.clock()))
        return output, np.subtract(self.marks[-1], self.marks[1])


def report_difference(model: Model, row: Recorded, tokens: list[int]) -> None:
    """Names the first token that differs from the recorded one, and how near a tie that was."""
    pairs = enumerate(zip(tokens, row.tokens, strict=False))
    at, pair = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
    logits = model.logits(model.new_context(), row.prompt + tokens[:at])
    print(f"token {at} differs: {pair} have the logits {logits[list(pair)].tolist()}")


def speed(arguments: argparse.Namespace) -> None:
    model = Timed(load_model(), time.process_time if arguments.cpu_time else time.perf_counter)
    any_text = mw.compile(mw.Grammar.from_regex(ANY_TEXT), model.vocabulary)
    found, same, count = {}, 0, 0
    for task in TASKS:
        even, odd = recorded(arguments.tasks, task, model)
        drafter, free, drafted = trained(mw.Drafter(), even), np.zeros(2), np.zeros(2)
        for row in sample(odd, arguments.sample):
            free += model.run(mw.Generation(any_text, row.prompt, max_tokens=24, budget=False))[1]
            output, figures = model.run(row.generation(drafter))
            drafted += figures
            same, count = same + (output.token_ids == row.tokens), count + 1
            if output.token_ids != row.tokens:
                report_difference(model, row, output.token_ids)
        found[task] = {"No constraint": free[0] / free[1], "Drafter": drafted[0] / drafted[1]}
    save("speed", found, show=True)
    print(f"{same} of {count} texts are those that were recorded without drafts")


def plot(arguments: argparse.Namespace) -> None:
    from plots import draw_bars

    titles = {
        "passes": "Tokens a forward pass",
        "speed": "Tokens a second, in our loop",
        "served": "Tokens a second, in vLLM",
    }
    files = {title: FOLDER / f"{name}.json" for name, title in titles.items()}
    panels = {title: json.loads(it.read_text()) for title, it in files.items() if it.exists()}
    draw_bars(panels, arguments.picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (record, passes, speed, plot):
        one = commands.add_parser(command.__name__)
        one.set_defaults(run=command)
        if command is plot:
            one.add_argument("picture", type=Path, help="the file to write")
        else:
            one.add_argument("tasks", type=Path, help="has snips.jsonl, bfcl.jsonl and clinc.jsonl")
        if command is speed:
            one.add_argument("--sample", type=int, default=5, help="the requests of each task")
            one.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
