"""How right a model's answers are with Maskwright's defaults, no constraint, and Outlines.

    python benchmarks/extraction.py FOLDER

The folder holds clinc.jsonl, snips.jsonl, xquad.jsonl and bfcl.jsonl, as docs/extraction.md
describes them. Each figure has a 95% interval from a bootstrap over the items.
"""

from __future__ import annotations

import argparse
import itertools
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

import maskwright as mw
from maskwright.transformers import Model

Item = dict[str, Any]
METHODS = ["maskwright", "alone", "free", "outlines"]
NAMES = dict(
    zip(METHODS, ["Maskwright", "One at a time", "No constraint", "Outlines"], strict=True)
)


@dataclass
class Score:
    """One item's part in a ratio, and each of its answers' confidence and rightness."""

    points: float
    out_of: float = 1
    answers: list[tuple[float, bool]] = field(default_factory=list)


def ratio(scores: Sequence[Score]) -> float:
    return sum(it.points for it in scores) / (sum(it.out_of for it in scores) or np.nan)


def auroc(scores: Sequence[Score]) -> float:
    """The chance that a right answer is surer than a wrong one. A tie counts half."""
    answers = [answer for score in scores for answer in score.answers]
    right, wrong = ([sure for sure, it in answers if it == wanted] for wanted in (True, False))
    signs = np.sign(np.subtract.outer(right, wrong))
    return float(signs.mean() + 1) / 2 if signs.size else np.nan


def with_interval(measure: Callable[[Sequence[Score]], float], scores: list[Score]) -> str:
    draws = np.random.default_rng(0).integers(len(scores), size=(1000, len(scores)))
    low, high = np.nanpercentile([measure([scores[at] for at in it]) for it in draws], [2.5, 97.5])
    return f"{measure(scores):.2f} ({low:.2f} to {high:.2f})"


def first_object(text: str) -> Item:
    """The JSON object at the first brace, if there is one."""
    try:
        return dict(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    except ValueError:
        return {}


class Bench:
    def __init__(self, name: str) -> None:
        network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.model = Model(network, transformers.AutoTokenizer.from_pretrained(name))
        self.extractor = mw.Extractor(self.model, max_tokens=200)
        self.any_text = mw.compile(mw.Grammar.from_regex("(?s).*"), self.model.vocabulary)
        self.drafter = mw.Drafter()

    def baseline(
        self, method: str, prompts: list[list[int]], shape: str | Item, max_tokens: int
    ) -> list[str]:
        """Greedy texts, which Outlines holds to `shape`, a regex or a schema."""
        if method == "outlines":
            return self.outlines(prompts, shape, max_tokens)
        options: Any = {"max_tokens": max_tokens, "budget": False, "drafter": self.drafter}
        rows = [mw.Generation(self.any_text, prompt, **options) for prompt in prompts]
        return [output.text for output in mw.generate_batch(self.model, rows)]

    def outlines(self, prompts: list[list[int]], shape: str | Item, max_tokens: int) -> list[str]:
        from outlines_core import Guide, Index, Vocabulary
        from outlines_core.json_schema import build_regex_from_schema

        tokenizer, by_text = self.model.tokenizer, dict[str, list[int]]()
        for token in set(range(len(tokenizer))) - set(tokenizer.all_special_ids):
            by_text.setdefault(tokenizer.decode([token]), []).append(token)
        regex = shape if isinstance(shape, str) else build_regex_from_schema(json.dumps(shape))
        index = Index(regex, Vocabulary(tokenizer.eos_token_id, by_text))
        outputs: list[list[int]] = [[] for _ in prompts]
        rows = [
            (Guide(index), self.model.new_context(), *it)
            for it in zip(prompts, outputs, strict=True)
        ]
        while rows:
            asked = [(context, output[-1:] or prompt) for _, context, prompt, output in rows]
            for row, logits in zip(rows, self.model.batch_logits(asked), strict=True):
                guide, output, allowed = row[0], row[3], row[0].get_tokens()
                output.append(allowed[np.asarray(logits)[allowed].argmax()])
                if output[-1] != tokenizer.eos_token_id:
                    guide.advance(output[-1], return_tokens=False)
            rows = [
                it for it in rows if it[3][-1] != tokenizer.eos_token_id and len(it[3]) < max_tokens
            ]
        return [tokenizer.decode(output, skip_special_tokens=True) for output in outputs]

    def clinc(self, method: str, items: list[Item]) -> Iterator[Score]:
        labels, texts = items[0]["labels"], [item["text"] for item in items]
        if method in ("maskwright", "alone"):
            results = self.extractor.classify(labels, texts, independent=method == "alone")
            for item, result in zip(items, results, strict=True):
                is_right = result.label == item["gold"]
                yield Score(is_right, answers=[(result.confidence, is_right)])
            return
        task = f"Classify the text with one of these labels: {', '.join(labels)}."
        prompts = [
            self.model.prompt(f"{task}\n\nText: {it}\n\nAnswer with the label.") for it in texts
        ]
        regex = "|".join(sorted(labels, key=len, reverse=True))
        for item, text in zip(items, self.baseline(method, prompts, f"({regex})", 20), strict=True):
            # The first label that the text names counts.
            named = re.search(rf"\b({regex.replace('_', '[_ ]')})\b", text.lower())
            yield Score(named is not None and named[0].replace(" ", "_") == item["gold"])

    def snips(self, method: str, items: list[Item]) -> Iterator[Score]:
        properties = {name: {"type": "string"} for name in items[0]["fields"]}
        schema, texts = {"type": "object", "properties": properties}, [it["text"] for it in items]
        results: list[Any] = [None] * len(items)
        if method == "maskwright":
            results = self.extractor.extract_from(schema, texts, grounded=True)
            values = [result.value or {} for result in results]
        else:
            task = "Extract these fields from the text as JSON. Leave out those that it lacks."
            fields = mw.describe_fields(schema)
            prompts = [self.model.prompt(f"{task}\n{fields}\n\nText: {text}") for text in texts]
            values = list(map(first_object, self.baseline(method, prompts, schema, 200)))
        for item, value, result in zip(items, values, results, strict=True):
            gold = {key: text.lower() for key, text in item["gold"].items()}
            right = {key: gold.get(key) == str(it).lower() for key, it in value.items() if it}
            answers = [
                (result.fields[f"/{key}"].confidence, it) for key, it in right.items() if result
            ]
            yield Score(2 * sum(right.values()), len(right) + len(gold), answers)

    def xquad(self, method: str, items: list[Item]) -> Iterator[Score]:
        schema = {
            "type": "object",
            "properties": {"answer": {"type": "string"}},
            "required": ["answer"],
        }
        for item in items:
            asked = f"Text: {item['text']}\n\n{item['question']}"
            if method == "maskwright":
                (found,) = self.extractor.extract_from(
                    schema, [item["text"]], item["question"], grounded=True
                )
                answer = (found.value or {}).get("answer", "")
            elif method == "free":
                prompt = self.model.prompt(f"{asked}\nAnswer in as few words as possible.")
                (answer,) = self.baseline(method, [prompt], "", 40)
            else:
                prompt = self.model.prompt(f"{asked}\nAnswer in JSON, in as few words as possible.")
                answer = first_object(self.baseline(method, [prompt], schema, 60)[0]).get(
                    "answer", ""
                )
            given, gold = words(answer), words(item["gold"])
            yield Score(2 * (given & gold).total() / (given.total() + gold.total() or 1))

    def bfcl(self, method: str, items: list[Item]) -> Iterator[Score]:
        for item in items:
            if method == "maskwright":
                calls = self.extractor.reply(
                    item["messages"], item["tools"], tool_choice="required"
                ).calls
                call = {"name": calls[0].name, "arguments": calls[0].arguments}
            else:
                prompt = self.model.chat_prompt(item["messages"], tools=item["tools"])
                schema = {"anyOf": list(map(call_schema, item["tools"]))}
                call = first_object(self.baseline(method, [prompt], schema, 200)[0])
            yield Score(any(is_right_call(call, gold) for gold in item["gold"]))


def words(text: str) -> Counter[str]:
    """SQuAD's words: in lower case, without punctuation and articles."""
    plain = re.sub(r"[^\w\s]", "", text.lower())
    return Counter(word for word in plain.split() if word not in ("a", "an", "the"))


def call_schema(tool: Item) -> Item:
    """Outlines needs JSON Schema's types in place of Python's."""
    types = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
    text = re.sub(
        r'"type": "(\w+)"', lambda it: f'"type": "{types.get(it[1], it[1])}"', json.dumps(tool)
    )
    properties = {"name": {"const": tool["name"]}, "arguments": json.loads(text)["parameters"]}
    return {"type": "object", "properties": properties, "required": list(properties)}


def is_right_call(call: Item, gold: Item) -> bool:
    """`gold` lists the right values of each argument, and "" if it may be left out."""
    wanted, given = gold.get(str(call.get("name"))), call.get("arguments")
    if wanted is None or not isinstance(given, dict) or given.keys() - wanted.keys():
        return False
    return all(given.get(key, "") in values for key, values in wanted.items())


TASKS = {
    "clinc": "CLINC accuracy",
    "snips": "SNIPS F1",
    "xquad": "XQuAD word F1",
    "bfcl": "BFCL right calls",
}


def groups_of(file: Path, arguments: argparse.Namespace) -> list[list[Item]]:
    """Items that share their labels or fields are one batch. Lines are counted from 0."""
    lines = [line for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
    items = map(json.loads, lines[arguments.lines == "odd" :: 2])
    by_shape = itertools.groupby(items, lambda it: it.get("labels") or it.get("fields") or it["id"])
    groups = [list(group)[: arguments.items] for _, group in by_shape]
    return groups[:: arguments.every]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument(
        "--lines", choices=["odd", "even"], default="odd", help="even is for tuning"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth batch")
    parser.add_argument("--items", type=int, metavar="N", help="take the first N of each batch")
    arguments = parser.parse_args()
    bench = Bench(arguments.model)
    print("| Task | Method | Items | Score | AUROC of the confidence | CPU seconds |")
    print("| --- " * 6 + "|")
    for task, method in itertools.product(arguments.tasks, arguments.methods):
        if method == "alone" and task != "clinc":
            continue
        began, scores = time.process_time(), list[Score]()
        for group in groups_of(arguments.folder / f"{task}.jsonl", arguments):
            scores += getattr(bench, task)(method, group)
            print(f"{task}, {method}: {ratio(scores):.3f} of {len(scores)}", file=sys.stderr)
        sure = with_interval(auroc, scores) if not np.isnan(auroc(scores)) else ""
        cells = [TASKS[task], NAMES[method], len(scores), with_interval(ratio, scores), sure]
        print(
            "|", " | ".join(map(str, cells)), f"| {time.process_time() - began:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
