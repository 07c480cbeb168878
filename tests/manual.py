"""Runs the Python examples of the manual with the installed package, each page as one program."""

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Their examples call a running server, as `tests/stacks/serve` does.
CLIENT_PAGES = {"vllm.md", "sglang.md"}
# They need packages and a model file of their own, so `.ci/runtimes` names them.
RUNTIME_PAGES = {"llama-cpp-python.md", "mlx.md"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--without", metavar="PACKAGE", help="leave out the examples that import this")
parser.add_argument("pages", type=Path, nargs="*", help="run only these")
arguments = parser.parse_args()
without, pages = arguments.without, [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The engine reports an encoder's failure this way, and goes on.
failures, count = [], 0
sys.unraisablehook = lambda report: failures.append(report.exc_value)
for page in arguments.pages or [page for page in pages if page.name not in RUNTIME_PAGES]:
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    imports = []
    for example in re.finditer(r"^```python\n(.*?)^```", text, re.S | re.M):
        before = text.count("\n", 0, example.start(1))
        # An example goes on from those before it, and so needs what they import.
        imports += re.findall(r"^(?:from|import) (\w+)", example[1], re.M)
        if page.name in CLIENT_PAGES or without in imports:
            print(f"left out  {page.name}:{before}")
            continue
        exec(compile("\n" * before + example[1], page, "exec"), names)
        assert not failures, failures
        print(f"ok        {page.name}:{before}")
        count += 1
assert count > 0
