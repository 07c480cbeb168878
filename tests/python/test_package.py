import re
import subprocess
import sys

import pytest

from helpers import ROOT


def test_importing_the_package_imports_nothing_heavy():
    heavy = {"torch", "triton", "transformers", "tokenizers", "pydantic", "huggingface_hub"}
    program = "import sys, maskwright; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "maskwright" in modules and not heavy.intersection(modules)


@pytest.mark.parametrize("page", ["python.md", "transformers.md"])
def test_the_examples_in_the_docs_run(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert "assert " in examples
    exec(examples, {"__name__": "example"})
