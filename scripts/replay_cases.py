"""Replay the conformance cases. Fail on a wrong accept, a fault, or fewer passes than recorded."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# A run that takes this long has hung.
TIMEOUT_SECONDS = 600
NEVER_ALLOWED = ("wrong_accept", "fault")


def runs(folder: Path) -> list[list[str]]:
    """Each run's arguments: every file as it is, and MaskBench again with keys in any order."""
    files = [[path.name] for path in sorted(folder.glob("*.jsonl*"))]
    return [*files, ["maskbench.jsonl.gz", "--key-order", "any"]]


def replay(binary: Path, folder: Path, arguments: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "summary.json"
        command = [str(binary.resolve()), "test", *arguments, "--json", str(output)]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, timeout=TIMEOUT_SECONDS)
        # Status 1 says only that some case did not pass.
        if done.returncode != 1:
            done.check_returncode()
        summary: dict[str, Any] = json.loads(output.read_bytes())
        return summary


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the maskwright command")
    parser.add_argument("cases", type=Path, help="the folder of case files")
    parser.add_argument("passes", type=Path, help="the JSON file of recorded passes")
    parser.add_argument("--record", action="store_true", help="record the passes of this run")
    options = parser.parse_args()

    recorded: dict[str, int] = json.loads(options.passes.read_bytes())
    passes: dict[str, int] = {}
    problems: list[str] = []
    for arguments in runs(options.cases):
        name = " ".join(arguments)
        summary = replay(options.binary, options.cases, arguments)
        passes[name] = summary["pass"]
        print(f"{name}: {summary['pass']} of {summary['cases']} pass", flush=True)
        problems += [
            f"{name}: {failure['id']}: {failure['outcome']}: {failure['reason']}"
            for failure in summary["failures"]
            if failure["outcome"] in NEVER_ALLOWED
        ]
    if options.record:
        options.passes.write_text(json.dumps(passes, indent=2) + "\n")
    else:
        problems += [
            f"{name}: passes fell from {count} to {passes.get(name, 0)}"
            for name, count in recorded.items()
            if passes.get(name, 0) < count
        ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
