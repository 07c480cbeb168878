"""Real chat templates: those in `trl` and in llama.cpp's source, which `.ci/stacks` fetches."""

import importlib.metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = [
    Path(importlib.metadata.distribution("trl").locate_file("trl/chat_templates")),
    ROOT / "target/stacks/templates",
]
TEMPLATES = {file.stem: file for folder in FOLDERS for file in sorted(folder.glob("*.jinja"))}
assert {"qwen3", "MiniMax-M2"} <= TEMPLATES.keys(), "run .ci/stacks"
