"""Judges texts with Python's `re` and with Lark.

Reads `{"kind", "grammars", "texts"}` and prints, for each grammar, whether each text is valid, or
`null` if the reference refuses the grammar.
"""

import json
import re
import sys
import warnings
from collections.abc import Callable

from lark import Lark, LarkError


def parses(parser: Lark, text: str) -> bool:
    try:
        parser.parse(text)
    except LarkError:
        return False
    return True


def judge(kind: str, grammar: str) -> Callable[[str], object]:
    if kind == "lark":
        parser = Lark(grammar, parser="lalr")
        return lambda text: parses(parser, text)
    regex = re.compile(grammar)
    return regex.search if kind == "search" else regex.fullmatch


def verdicts(kind: str, grammar: str, texts: list[str]) -> list[bool] | None:
    try:
        is_valid = judge(kind, grammar)
    except (re.error, LarkError):
        return None
    return [bool(is_valid(text)) for text in texts]


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    job = json.load(sys.stdin.buffer)
    json.dump([verdicts(job["kind"], it, job["texts"]) for it in job["grammars"]], sys.stdout)


if __name__ == "__main__":
    main()
