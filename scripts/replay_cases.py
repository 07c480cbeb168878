"""Replay the conformance cases. Fail on a wrong accept, a fault, or fewer passes than recorded.

Each key of the record is one run: a case file's path in the folder, and any flags of `test`.
`disputed.json`, beside the record, lists by reason the cases whose labels contradict the contract.
"""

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
    reasons = json.loads(options.passes.with_name("disputed.json").read_bytes())
    disputed = {case for cases in reasons.values() for case in cases}
    passes: dict[str, int] = {}
    files = {name.split()[0] for name in recorded}
    if absent := sorted(file for file in files if not (options.cases / file).is_file()):
        parser.error(f"{options.cases} lacks {', '.join(absent)}")
    problems: list[str] = []
    for name in recorded:
        summary = replay(options.binary, options.cases, name.split())
        passes[name] = summary["pass"]
        print(f"{name}: {summary['pass']} of {summary['cases']} pass", flush=True)
        problems += [
            f"{name}: {failure['id']}: {failure['outcome']}: {failure['reason']}"
            for failure in summary["failures"]
            if failure["outcome"] in NEVER_ALLOWED
            and not (failure["outcome"] == "wrong_accept" and failure["id"] in disputed)
        ]
    if options.record:
        options.passes.write_text(json.dumps(passes, indent=2) + "\n")
    else:
        problems += [
            f"{name}: passes fell from {count} to {passes[name]}"
            for name, count in recorded.items()
            if passes[name] < count
        ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
