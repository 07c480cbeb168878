"""Gives the samples, mutations, crossovers and shrunk texts of case files to outside validators.

A schema's texts go to `jsonschema-rs`, which must be installed, and those that it refuses go on to
`jsonschema` with exact decimals. A Lark grammar's texts go to Python's `lark`.
"""

import argparse
import contextlib
import decimal
import gzip
import itertools
import json
import logging
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import lark
from compare_with_lark import EXCEPTION, judge_of

import maskwright as mw

Judge = Callable[[str], bool]
# The texts that descend from one sample.
FAMILY = 40


def schema_judge(schema: object) -> Judge:
    quick, exact = import_module("jsonschema_rs"), import_module("jsonschema").validators
    validator = None
    # A schema that names no draft is read by the newest one under which it is well formed.
    for build in [quick.validator_for, quick.Draft7Validator, quick.Draft4Validator]:
        with contextlib.suppress(ValueError):
            validator = validator or build(schema, validate_formats=True)
    if validator is None:
        raise ValueError("no draft reads it")

    def is_valid(text: str) -> bool:
        value = json.loads(text)
        if validator.is_valid(value):
            return True
        # A float may have lost digits. Any other refusal stands.
        errors = [json.dumps(error.instance) for error in validator.iter_errors(value)]
        if not all(any(map(str.isdigit, it)) and not it.startswith('"') for it in errors):
            return False
        decimal.getcontext().prec = 1000
        in_decimals = json.loads(json.dumps(schema), parse_float=decimal.Decimal)
        judge = exact.validator_for(in_decimals)(in_decimals)
        return bool(judge.is_valid(json.loads(text, parse_float=decimal.Decimal)))

    return is_valid


def lark_judge(grammar: str) -> Judge:
    """LALR is tried first where the grammar allows it, since it is a hundred times as fast."""
    thorough = judge_of(grammar)
    try:
        quick = lark.Lark(grammar, parser="lalr")
    except (lark.LarkError, ImportError):
        return thorough

    def is_valid(text: str) -> bool:
        with contextlib.suppress(lark.LarkError):
            quick.parse(text)
            return True
        return thorough(text)

    return is_valid


def texts(generator: mw.TextGenerator, max_bytes: int) -> Iterator[str]:
    chooser = random.Random(1)
    donor = generator.sample()
    while True:
        text = generator.sample()
        yield text
        for step in range(FAMILY):
            if step % 4 == 3:
                seed = chooser.getrandbits(32)
                child = generator.fuzz_crossover(text.encode(), donor.encode(), max_bytes, seed)
                text = child.decode() or text
            else:
                text = generator.mutate(text)
            yield text
        yield from shrunk(generator, text)
        donor = text


def shrunk(generator: mw.TextGenerator, text: str) -> list[str]:
    """The first few texts that a shrink offers."""
    offered: list[str] = []

    def fails(shorter: str) -> bool:
        offered.append(shorter)
        if len(offered) == 4:
            raise StopIteration
        return len(offered) == 2

    with contextlib.suppress(StopIteration):
        generator.shrink(text, fails)
    return offered


def check(case: dict[str, Any], options: argparse.Namespace, tally: Counter[str]) -> None:
    is_lark, source = case["kind"] == "lark", case["grammar"]
    try:
        grammar = mw.Grammar.from_lark(source) if is_lark else mw.Grammar.from_json_schema(source)
        least = len(mw.TextGenerator(grammar).from_bytes(b"").encode())
        if is_lark and any(EXCEPTION in str(warning) for warning in grammar.warnings()):
            tally["grammars with a terminal that may end anywhere"] += 1
            return
    except mw.Error:
        tally["grammars that Maskwright refuses"] += 1
        return
    try:
        is_valid = lark_judge(source) if is_lark else schema_judge(source)
    except (ValueError, lark.LarkError, ImportError, OSError):
        tally["grammars that the validator cannot read"] += 1
        return
    tally["grammars checked"] += 1
    max_bytes, deadline = least + options.spare_bytes, time.process_time() + options.seconds
    generator, seen = mw.TextGenerator(grammar, max_bytes=max_bytes, seed=1), set()
    for text in itertools.islice(texts(generator, max_bytes), options.count):
        if time.process_time() > deadline:
            break
        if text in seen:
            continue
        seen.add(text)
        tally["distinct texts"] += 1
        if not is_valid(text):
            tally["refused texts"] += 1
            print(f"{case['id']}: the validator refuses {text!a}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="gzipped files of cases")
    parser.add_argument("--count", type=int, default=140, help="texts for each grammar")
    parser.add_argument("--seconds", type=float, default=10, help="the most CPU time for each")
    parser.add_argument("--spare-bytes", type=int, default=300, help="above the shortest text")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    options = parser.parse_args()
    lark.logger.setLevel(logging.CRITICAL)
    tally = Counter[str]()
    for file in options.files:
        for line in gzip.decompress(file.read_bytes()).splitlines()[:: options.every]:
            check(json.loads(line), options, tally)
    print("; ".join(f"{name}: {count:,}" for name, count in sorted(tally.items())))
    return 1 if tally["refused texts"] else 0


if __name__ == "__main__":
    sys.exit(main())
