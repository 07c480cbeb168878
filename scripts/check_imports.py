"""Fails if a part of the library imports from a later stage of the pipeline."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each stage may import from itself and from those before it.
PIPELINE = [
    ("error", "limits"),
    ("support",),
    ("automata",),
    ("vocab",),
    ("syntax",),
    ("engine",),
    ("budget",),
    ("matcher",),
    ("draft",),
    ("sampling",),
    ("fuzz",),
    ("generate",),
]
STAGES = {name: index for index, names in enumerate(PIPELINE) for name in names}
# A macro's `$crate` is a path for its caller, through the public API.
PATH = re.compile(r"(?<!\$)\b(crate|super(?:::super)*)::(\w+|[{*])")


def faults(file: Path, source: Path) -> Iterator[str]:
    modules = [part for part in file.relative_to(source).with_suffix("").parts if part != "mod"]
    if modules[0] not in STAGES:
        yield f"{file}: {modules[0]} is no stage of the pipeline"
        return
    depth = len(modules)
    for number, line in enumerate(file.read_text().splitlines(), 1):
        depth += line == "mod tests {"
        for start, name in PATH.findall("" if line.lstrip().startswith("//") else line):
            if start != "crate" and start.count("super") < depth:
                continue
            if name not in STAGES:
                yield f"{file}:{number}: name the stage that {start}::{name} comes from"
            elif STAGES[name] > STAGES[modules[0]]:
                yield f"{file}:{number}: {modules[0]} imports from {name}, which comes later"


def main() -> None:
    source = Path(__file__).parent.parent / "src"
    files = [file for file in sorted(source.rglob("*.rs")) if file != source / "lib.rs"]
    found = [fault for file in files for fault in faults(file, source)]
    if found:
        sys.exit("\n".join(found))
    print(f"the imports of {len(files)} files follow the pipeline")


if __name__ == "__main__":
    main()
