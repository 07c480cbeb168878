"""Counts the instructions of a small fixed workload with Valgrind, and fails on a clear rise."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Counts vary by about one percent with the seeds of hash maps, and by a few with the compiler.
ALLOWED_RISE = 1.15
COUNTED = "maskwright_bench::workload::counted"
VOCABULARY = ["target/vocabularies/smollm2.json", "2"]
CASES = ["grammars/*.cases.jsonl", "benchmarks/*.cases.jsonl", "tests/json/producers/*.jsonl"]


def count(bench: Path) -> dict[str, int]:
    cases = [path for pattern in CASES for path in sorted(Path().glob(pattern))]
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--toggle-collect={COUNTED}", f"--dump-after={COUNTED}"]
        valgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/part"]
        names = subprocess.run(
            [*valgrind, *options, bench, "workload", *VOCABULARY, *cases],
            env={**os.environ, "MASKWRIGHT_SIMD": "avx2"},
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout.splitlines()
        dumps = [Path(folder, f"part.{index + 1}").read_text() for index in range(len(names))]
    totals = [int(re.findall(r"^totals: (\d+)", dump, re.MULTILINE)[0]) for dump in dumps]
    return dict(zip(names, totals, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="a release build of maskwright-bench")
    parser.add_argument("record", type=Path, help="the counts to compare with")
    parser.add_argument("--update", action="store_true", help="write the counts to the record")
    arguments = parser.parse_args()

    counts = count(arguments.bench)
    if arguments.update:
        arguments.record.write_text(json.dumps(counts, indent=2) + "\n")
    recorded = json.loads(arguments.record.read_text())
    for name, total in counts.items():
        print(f"{name:<32}{total:>14,}{total / recorded[name]:>8.2f} of the record")
    risen = [name for name in recorded if counts[name] > ALLOWED_RISE * recorded[name]]
    if risen:
        sys.exit(f"error: more instructions in {', '.join(risen)}; if that is meant, pass --update")


if __name__ == "__main__":
    main()
