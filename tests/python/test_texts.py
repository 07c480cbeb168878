import json
import re

import jsonschema
import pytest

import maskwright as mw

SCHEMA = {"type": "array", "items": {"type": "integer", "maximum": 9}, "uniqueItems": True}
GRAMMAR = mw.Grammar.from_json_schema(SCHEMA)


def is_valid(text):
    return jsonschema.Draft202012Validator(SCHEMA).is_valid(json.loads(text))


def test_a_validator_accepts_the_samples_and_rejects_the_near_misses():
    generator = mw.TextGenerator(GRAMMAR, max_bytes=60, seed=1)
    for seed in range(50):
        sample = generator.sample()
        texts = [
            sample,
            generator.mutate(sample),
            generator.mutate(b"[1, 1"),
            generator.from_bytes(bytes([seed]) * 20),
            generator.fuzz_mutate(sample.encode(), 60, seed),
            generator.fuzz_crossover(sample.encode(), b"[7]", 60, seed),
        ]
        assert all(is_valid(text) and len(text) <= 60 for text in texts)
        assert not is_valid(generator.near_miss())


def test_a_seed_repeats_the_texts():
    words = mw.Grammar.from_regex("[a-z]{8}")
    first, same, other = (mw.TextGenerator(words, seed=seed) for seed in [1, 1, 2])
    texts = [first.sample() for _ in range(9)]
    assert all(re.fullmatch("[a-z]{8}", text) for text in texts) and len(set(texts)) > 1
    assert texts == [same.sample() for _ in range(9)] != [other.sample() for _ in range(9)]


def test_a_size_that_no_text_fits_is_an_error():
    with pytest.raises(mw.BudgetError, match="no text fits in 1 bytes"):
        mw.TextGenerator(GRAMMAR, max_bytes=1).sample()
