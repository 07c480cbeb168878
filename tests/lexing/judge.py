"""Judges texts with Lark, Python's parser or PyYAML.

Reads a JSON list of readers, each with its texts, and prints the list of their verdicts.
"""

import ast
import json
import sys
import warnings
from collections.abc import Callable

import yaml
from compare_with_lark import judge_of

LOADERS: dict[str, Callable[[str], object]] = {"ast": ast.parse, "yaml": yaml.safe_load}


def verdicts(reader: str, texts: list[str]) -> list[bool]:
    def loads(text: str) -> bool:
        try:
            LOADERS[reader](text)
        except (SyntaxError, ValueError, yaml.YAMLError):
            return False
        return True

    return list(map(loads if reader in LOADERS else judge_of(reader), texts))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([verdicts(*batch) for batch in json.load(sys.stdin.buffer)]))
