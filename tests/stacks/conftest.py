"""`.ci/stacks` runs these tests, in an environment that has vLLM and SGLang."""

import pytest
from judging import MODEL
from transformers import AutoTokenizer


@pytest.fixture(scope="session")
def tokenizer():
    """SmolLM2's, with the markers of a reasoning model."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    return tokenizer


@pytest.fixture(autouse=True)
def _default_settings(monkeypatch):
    monkeypatch.delenv("MASKWRIGHT_OPTIONS", raising=False)
