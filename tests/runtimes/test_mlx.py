"""mlx-lm, with the model that `.ci/runtimes` puts in the current folder."""

import mlx.core as mx
import mlx_lm
import numpy as np
import pytest
from checks import MODEL_CHECKS, UNIQUE, compiled, validated

import maskwright as mw
from maskwright.mlx import LogitsProcessor, Model


@pytest.fixture(scope="module")
def loaded():
    return mlx_lm.load("model")


@pytest.fixture(scope="module")
def model(loaded):
    return Model(*loaded)


@MODEL_CHECKS
def test_the_model(model, check):
    check(model)


def test_one_processor_serves_several_calls_with_a_budget(loaded, model):
    processor = LogitsProcessor(compiled(model, UNIQUE), max_tokens=16)
    for prompt in ("1, 1, 1, 1", "Once upon a time"):
        text = mlx_lm.generate(*loaded, prompt, logits_processors=[processor], max_tokens=16)
        validated(text, UNIQUE)


@pytest.mark.parametrize("dtype", [mx.float32, mx.float16, mx.bfloat16])
def test_a_bitmask_is_applied_in_place(dtype):
    logits = mx.ones((2, 34), dtype)
    mw.apply_bitmask(logits, np.array([[0], [5]], np.int32), rows=[1])
    assert logits.dtype == dtype
    assert logits.tolist() == [[1] * 34, [1, -np.inf, 1] + [-np.inf] * 31]
