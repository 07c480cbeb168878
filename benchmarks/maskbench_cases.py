"""Turns a folder of MaskBench's files into one gzipped case file."""

import argparse
import gzip
import json
from pathlib import Path


def case_line(path: Path) -> str:
    file = json.loads(path.read_bytes())
    accept, reject = (
        [
            json.dumps(test["data"], ensure_ascii=False)
            for test in file["tests"]
            if test["valid"] == label
        ]
        for label in (True, False)
    )
    case = {"id": path.stem, "kind": "json_schema", "grammar": file["schema"]}
    return json.dumps({**case, "accept": accept, "reject": reject}) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="maskbench/data in a clone of jsonschemabench")
    parser.add_argument("out", type=Path, help="the case file to write")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.json"))
    if not paths:
        parser.error(f"{arguments.folder} has no .json files")
    with gzip.open(arguments.out, "wt") as out:
        out.writelines(map(case_line, paths))


if __name__ == "__main__":
    main()
