"""Runs the native comparison with llguidance, and writes its JSON and its plot."""

import argparse
import json
import subprocess
from pathlib import Path

import plots


def bench(*arguments: object, binary: str = "maskwright-bench") -> None:
    command = ["cargo", "run", "--quiet", "--release", "--bin", binary, "--"]
    print("\n$", binary, *arguments, flush=True)
    subprocess.run([*command, *map(str, arguments)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a case file of JSON Schemas")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    parser.add_argument("--out", type=Path, default=Path("target/benchmarks"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    cases, path = [arguments.cases, "--every", arguments.every], arguments.out / "native.json"

    bench("masks", *cases, "--variants", "--json", path)
    bench("wide")
    bench("threads", arguments.cases)
    bench("sampler")
    bench(*cases, binary="maskwright-memory")

    report = json.loads(path.read_text())
    times = report["first_text_alone"]
    engines = {
        name: {"outcomes": outcomes, **{row: times[row]["microseconds"][name] for row in times}}
        for name, outcomes in report["outcomes"].items()
    }
    title = f"{report['cases']:,} schemas, {report['tokens']:,} tokens, one thread, cold caches"
    plots.draw(engines, title, path.with_suffix(".svg"))


if __name__ == "__main__":
    main()
