"""Compare Lark grammars' texts with Python's `lark`, both ways.

`lark` must parse our random texts. We must agree with it on those texts after a small edit,
which makes words touch or part, and on the texts that a case lists. A grammar with a terminal that
may end anywhere is listed apart, since `lark` is not meant to parse all of its texts.
"""

import argparse
import contextlib
import gzip
import json
import logging
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lark import Lark, LarkError, logger
from lark.indenter import PythonIndenter

EXCEPTION = "may end anywhere"
SHOWN = 3
# Earley's algorithm takes seconds for a longer text.
LONGEST_LISTED = 200


def judge_of(grammar: str) -> Callable[[str], bool]:
    """Earley's algorithm, which takes every grammar. An `Indenter` needs a lexer of its own."""
    options: dict[str, Any] = {"ambiguity": "forest", "regex": r"\p{" in grammar}
    if "_INDENT" in grammar:
        indenter = PythonIndenter()
        if "_NEWLINE" not in grammar:
            indenter.NL_type = "_NL"
        options |= {"lexer": "basic", "postlex": indenter}
    else:
        # Lark's default lexer fails where it expects a declared terminal, which no text spells.
        grammar = re.sub(r"(?m)^%declare (\w+)", r"\1: /[^\\s\\S]/", grammar)
    parsers = [Lark(grammar, **options)]
    if "postlex" in options:
        # That lexer knows nothing of the rules, and many grammars are written for one that does.
        with contextlib.suppress(LarkError):
            parsers.insert(0, Lark(grammar, parser="lalr", postlex=indenter))

    def parses(parser: Lark, text: str) -> bool:
        try:
            parser.parse(text)
        # The indenter raises the last two on a stray bracket, and on a comment that ends the text.
        except (LarkError, AssertionError, IndexError):
            return False
        except RuntimeError as error:
            # It has found two parses, and cannot join them.
            return "multiple start symbol items" in str(error)
        return True

    return lambda text: any(parses(parser, text) for parser in parsers)


def edited(text: str, chooser: random.Random) -> str:
    spaces = [at for at, char in enumerate(text) if char.isspace()]
    at = chooser.choice(spaces) if spaces and chooser.random() < 0.6 else None
    if at is not None:
        return text[:at] + text[at + 1 :]
    at = chooser.randrange(len(text) + 1)
    return text[:at] + chooser.choice([" ", "\n", text[at : at + 1], "e", "1"]) + text[at:]


def compare(case: dict[str, Any], options: argparse.Namespace, folder: Path) -> tuple[str, str]:
    """The kind of outcome, and its details."""

    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(part) for part in (options.binary, *arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    grammar = folder / "grammar.lark"
    grammar.write_text(case["grammar"], encoding="utf-8")
    checked = run("check", grammar)
    if checked.returncode != 0:
        return "refused", " ".join(checked.stderr.split()[:30])
    try:
        parses = judge_of(case["grammar"])
    except (LarkError, ImportError, OSError) as error:
        return "not read by lark", str(error).splitlines()[0]
    sample = ["sample", "--grammar", grammar, "--seed", 1, "-n", options.count]
    if run(*sample, "--out", folder / "texts", "--max-bytes", options.max_bytes).returncode != 0:
        run(*sample, "--out", folder / "texts").check_returncode()
    texts = [path.read_bytes().decode() for path in sorted((folder / "texts").iterdir())]
    faults = [f"lark refuses {text!a}" for text in texts if not parses(text)]
    summary = f"lark parses {len(texts) - len(faults)} of {len(texts)}"

    chooser = random.Random(1)
    listed = [text for text in case.get("accept", []) if len(text) <= LONGEST_LISTED]
    labelled = [(text, parses(text)) for text in [edited(text, chooser) for text in texts] + listed]
    lines = [
        {"id": ascii(text), "kind": "lark", "grammar": case["grammar"]}
        | {"accept" if is_valid else "reject": [text]}
        for text, is_valid in labelled
    ]
    (folder / "cases.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    run("test", folder / "cases.jsonl", "--json", folder / "summary.json")
    failures = json.loads((folder / "summary.json").read_bytes())["failures"]
    summary += f"; we agree on {len(lines) - len(failures)} of {len(lines)} others"
    faults = faults[:SHOWN] + [f"{it['outcome']}: {it['id']}" for it in failures[:SHOWN]]
    kind = "differs" if faults else "agrees"
    if EXCEPTION in checked.stdout + checked.stderr:
        kind = "has a terminal that may end anywhere"
    return kind, "\n    ".join([summary, *(fault[:300] for fault in faults)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the maskwright command")
    parser.add_argument("files", type=Path, nargs="+", help="grammars, or files of cases")
    parser.add_argument("--count", type=int, default=1000, help="random texts for each grammar")
    parser.add_argument("--max-bytes", type=int, default=80, help="the most bytes in one")
    options = parser.parse_args()
    logger.setLevel(logging.CRITICAL)

    kinds: dict[str, int] = {}
    for path in options.files:
        if path.suffix == ".lark":
            cases = [{"id": path.name, "kind": "lark", "grammar": path.read_text(encoding="utf-8")}]
        else:
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            cases = [json.loads(line) for line in data.splitlines()]
        for case in (case for case in cases if case["kind"] == "lark"):
            with tempfile.TemporaryDirectory() as folder:
                kind, details = compare(case, options, Path(folder))
            kinds[kind] = kinds.get(kind, 0) + 1
            print(f"{case['id']}: {kind}: {details}", flush=True)
    print("; ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items())))
    return 1 if "differs" in kinds else 0


if __name__ == "__main__":
    sys.exit(main())
