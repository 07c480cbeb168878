"""Valid samples for each second of CPU time: `maskwright sample` beside hypothesis-jsonschema.

Usage: speed.py MASKWRIGHT SCHEMA...    It needs `pip install hypothesis-jsonschema`.
"""

import json
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

OUR_SAMPLES = 50_000
THEIR_SAMPLES = 200


def ours(command: str, schema: Path) -> tuple[list[object], float]:
    """The time is the whole process's, with its start and its compile."""
    flags = ["sample", "--schema", str(schema), "-n", str(OUR_SAMPLES), "--seed", "1"]
    before = os.times()
    lines = subprocess.check_output([command, *flags]).splitlines()
    after = os.times()
    seconds = after.children_user + after.children_system
    seconds -= before.children_user + before.children_system
    return [json.loads(line) for line in lines], seconds


def theirs(schema: object) -> tuple[list[object], float]:
    """The time is that of drawing alone."""
    hypothesis = import_module("hypothesis")
    strategy = import_module("hypothesis_jsonschema").from_schema(schema)
    settings = hypothesis.settings(
        max_examples=THEIR_SAMPLES,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
        derandomize=True,
    )
    values: list[object] = []

    def keep(value: object) -> None:
        values.append(value)

    before = time.process_time()
    settings(hypothesis.given(strategy)(keep))()
    return values, time.process_time() - before


def report(name: str, schema: object, values: list[object], seconds: float) -> None:
    """Validation is slow, so the share that is valid comes from the first thousand."""
    validator = import_module("jsonschema").validators.validator_for(schema)(schema)
    checked = values[:1000]
    share = sum(map(validator.is_valid, checked)) / len(checked)
    size = sum(len(json.dumps(value, separators=(",", ":"))) for value in checked) / len(checked)
    rate = share * len(values) / seconds
    print(f"  {name}: {rate:,.0f} a second, {share:.1%} valid, {size:.0f} bytes on average")


def main() -> None:
    command, *files = sys.argv[1:]
    for file in map(Path, files):
        schema = json.loads(file.read_bytes())
        print(file)
        report("maskwright", schema, *ours(command, file))
        try:
            report("hypothesis-jsonschema", schema, *theirs(schema))
        except Exception as error:  # Its error for a recursive schema has no public type.
            print(f"  hypothesis-jsonschema: {type(error).__name__}")


if __name__ == "__main__":
    main()
