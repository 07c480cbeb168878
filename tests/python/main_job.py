"""The main job, for `.ci/python` to run with nothing but an installed package and NumPy."""

import json
import sys
from importlib import resources

import numpy as np

import maskwright as mw

assert mw.__file__.startswith(sys.prefix), mw.__file__
assert all((resources.files(mw) / name).is_file() for name in ["py.typed", "_native.pyi"])

vocabulary = mw.Vocabulary.from_file(sys.argv[1], eos_token_ids=[50256])
dice = {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True}
matcher = mw.compile(mw.Grammar.from_json_schema(dice), vocabulary).matcher(max_tokens=20)
sampler, bitmask, text = mw.Sampler(seed=1), mw.allocate_bitmask(1, vocabulary), b""
while not matcher.is_finished():
    logits = np.zeros(vocabulary.size, np.float32)
    matcher.fill_bitmask(bitmask, 0)
    mw.apply_bitmask(logits, bitmask)
    token = sampler.sample(logits)
    assert matcher.accept_token(token)
    text += vocabulary.token_bytes(token) or b""
assert sorted(json.loads(text)) == [1, 2, 3], text
print(f"maskwright {mw.__version__} on Python {sys.version.split()[0]} wrote {json.loads(text)}")
