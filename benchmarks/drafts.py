"""Measures drafts on the tasks of a folder, with SmolLM2-360M-Instruct.

`record` stores the model's greedy outputs, which do not depend on drafts. `passes` replays them
without the model, and times the drafter beside llguidance. `speed` times the model with and without
drafts. `plot` draws what those and drafts_served.py have found.

A drafter first reads the even lines of a task, and the figures are those of the odd lines.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from draft_tasks import ANY_TEXT, FOLDER, MODEL, TASKS, requests, sample, save

import maskwright as mw

BATCH = 30


def load_model(weights=True):
    import torch
    import transformers

    from maskwright.transformers import Model

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    if weights:
        network = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    else:
        with torch.device("meta"):
            config = transformers.AutoConfig.from_pretrained(MODEL)
            network = transformers.AutoModelForCausalLM.from_config(config)
    return Model(network, tokenizer)


class Recorded:
    """A request, and the tokens that the model wrote for it."""

    def __init__(self, request, model, tokens):
        self.request, self.tokens = request, tokens
        self.prompt = model.prompt(request.prompt)
        self.compiled = mw.compile(request.grammar, model.vocabulary)

    def generation(self, **options):
        options = {"max_tokens": self.request.max_tokens, **options}
        return mw.Generation(self.compiled, self.prompt, **options)

    def replay(self, stream=None, **options):
        model = Replay(self.compiled.vocabulary, self.prompt + self.tokens)
        (output,) = mw.generate_batch(model, [self.generation(**options)], stream=stream)
        assert output.token_ids == self.tokens
        return output


class Replay(mw.LanguageModel):
    """Writes one text, and knows nothing once a draft has left it."""

    def __init__(self, vocabulary, tokens):
        self.vocabulary, self.tokens = vocabulary, tokens

    def prompt(self, text):
        raise NotImplementedError

    def new_context(self):
        return []

    def logits(self, context, tokens):
        return next(self.draft_logits([(context, tokens, 1)]))

    def draft_tokens(self, rows):
        return 1024

    def draft_logits(self, rows):
        for context, tokens, count in rows:
            context += tokens
            logits = np.zeros((count, self.vocabulary.size), np.float32)
            for row, token in enumerate(self.tokens[len(context) - count + 1 :][:count]):
                logits[row, token] = 1
            yield logits

    def forget(self, context, tokens):
        del context[-tokens:]


def record(arguments):
    model, outputs = load_model(), {}
    for task in TASKS:
        rows = [Recorded(it, model, None) for it in requests(arguments.tasks, task)]
        by_length = sorted(rows, key=lambda row: len(row.prompt))
        for start in range(0, len(rows), BATCH):
            batch = by_length[start : start + BATCH]
            written = mw.generate_batch(model, [row.generation() for row in batch])
            for row, output in zip(batch, written, strict=True):
                row.tokens = output.token_ids
            print(f"{task}: {start + len(batch)} of {len(rows)}", flush=True)
        outputs[task] = [row.tokens for row in rows]
    save("outputs", outputs)


def recorded(arguments, task, model):
    """The even lines and the odd ones."""
    outputs = json.loads((FOLDER / "outputs.json").read_text())[task]
    pairs = zip(requests(arguments.tasks, task), outputs, strict=True)
    rows = [Recorded(request, model, tokens) for request, tokens in pairs]
    return rows[0::2], rows[1::2]


def trained(rows, **settings):
    drafter = mw.Drafter(**settings)
    for row in rows:
        row.replay(drafter=drafter)
    return drafter


def ngram_draft(text, longest):
    """What followed the first occurrence of the longest end of `text` that has one, as in vLLM."""
    for size in range(longest, 0, -1):
        for start in range(len(text) - size):
            if text[start : start + size] == text[-size:]:
                return text[start + size :][:8]
    return []


def ngram_passes(row, longest, is_forced):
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


def tokens_a_pass(even, odd):
    tokens, forced = sum(len(row.tokens) for row in odd), []
    for row in odd:
        row.replay(stream=(steps := []).append)
        forced.append([step.is_forced for step in steps])

    def ngrams(flags):
        """With the longest n-gram that suits these outputs best."""
        return min(sum(map(ngram_passes, odd, [n] * len(odd), flags)) for n in (2, 3, 5))

    def drafted(drafter):
        return sum(row.replay(drafter=drafter()).forward_passes for row in odd)

    shared, cheap = trained(even), trained(even, token_cost=0.01)
    passes = {
        "Forced tokens": sum(flags.count(False) for flags in forced),
        "N-grams": ngrams([[False] * len(flags) for flags in forced]),
        "N-grams and forced tokens": ngrams(forced),
        "A new drafter each time": drafted(mw.Drafter),
        "Drafter": drafted(lambda: shared),
        "Drafter, token_cost 0.01": drafted(lambda: cheap),
    }
    return {name: tokens / count for name, count in passes.items()}


def drafter_microseconds(even, odd):
    """The CPU time of a proposal, with the learning before it, and that for 8 drafted tokens."""
    drafter, spent, calls, drafted = trained(even, token_cost=0), 0, 0, 0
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


def llguidance_microseconds(tokenizer, rows):
    """The CPU time of a mask and a token, as far as it allows each text."""
    import llguidance.numpy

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


def passes(arguments):
    import llguidance

    model, found = load_model(weights=False), {"passes": {}, "microseconds": {}}
    theirs = llguidance.LLTokenizer(
        model.tokenizer.backend_tokenizer.to_str(), eos_token=model.tokenizer.eos_token_id
    )
    for task in TASKS:
        even, odd = recorded(arguments, task, model)
        times = drafter_microseconds(even, odd)
        found["microseconds"][task] = times | {"llguidance": llguidance_microseconds(theirs, odd)}
        found["passes"][task] = tokens_a_pass(even, odd)
    for name, figures in found.items():
        save(name, figures, show=True)


class Timed(mw.LanguageModel):
    """Notes the time and the number of tokens at which the second forward pass begins."""

    def __init__(self, model, clock):
        self.model, self.clock, self.vocabulary = model, clock, model.vocabulary
        self.prompt, self.new_context = model.prompt, model.new_context
        self.draft_tokens, self.forget = model.draft_tokens, model.forget

    prompt = new_context = None

    def logits(self, context, tokens):
        return self.draft_logits([(context, tokens, 1)])[0]

    def draft_logits(self, rows):
        self.marks.append((self.clock(), len(self.steps)))
        return self.model.draft_logits(rows)

    def run(self, generation):
        """The output, and the tokens and seconds after the pass that reads the prompt."""
        self.marks, self.steps = [], []
        (output,) = mw.generate_batch(self, [generation], stream=self.steps.append)
        marks = [*self.marks, (self.clock(), len(self.steps))]
        return output, np.array([marks[-1][1] - marks[1][1], marks[-1][0] - marks[1][0]])


def report_difference(model, row, tokens):
    """Names the first token that differs from the recorded one, and how near a tie that was."""
    pairs = enumerate(zip(tokens, row.tokens, strict=False))
    at, pair = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
    logits = model.logits(model.new_context(), row.prompt + tokens[:at])
    print(f"token {at} differs: {pair} have the logits {logits[list(pair)].tolist()}")


def speed(arguments):
    model = load_model()
    timed = Timed(model, time.process_time if arguments.cpu_time else time.perf_counter)
    any_text = mw.compile(mw.Grammar.from_regex(ANY_TEXT), model.vocabulary)
    found, same, count = {}, 0, 0
    for task in TASKS:
        even, odd = recorded(arguments, task, model)
        drafter, free, drafted = trained(even), 0, 0
        for row in sample(odd, arguments.sample):
            free += timed.run(mw.Generation(any_text, row.prompt, max_tokens=24, budget=False))[1]
            output, figures = timed.run(row.generation(drafter=drafter))
            drafted += figures
            same, count = same + (output.token_ids == row.tokens), count + 1
            if output.token_ids != row.tokens:
                report_difference(model, row, output.token_ids)
        found[task] = {"No constraint": free[0] / free[1], "Drafter": drafted[0] / drafted[1]}
    save("speed", found, show=True)
    print(f"{same} of {count} texts are those that were recorded without drafts")


def plot(arguments):
    from plots import draw_bars

    titles = {
        "passes": "Tokens a forward pass",
        "speed": "Tokens a second, in our loop",
        "served": "Tokens a second, in vLLM",
    }
    files = {title: FOLDER / f"{name}.json" for name, title in titles.items()}
    panels = {title: json.loads(it.read_text()) for title, it in files.items() if it.exists()}
    draw_bars(panels, arguments.picture)


def main():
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
