import json
import re

import hypothesis
import jsonschema
import pytest

import maskwright as mw
from maskwright.hypothesis import from_grammar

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


def test_shrinking_passes_through_valid_texts():
    def has_two_negatives(text):
        assert is_valid(text)
        return text.count("-") >= 2

    generator = mw.TextGenerator(GRAMMAR)
    small = generator.shrink("[3, -415, 0, -7, 8]", has_two_negatives)
    assert re.fullmatch(r"\[-\d,-\d\]", small)
    with pytest.raises(ZeroDivisionError):
        generator.shrink("[1,2]", lambda text: 1 / 0)
    with pytest.raises(mw.ArgumentError, match="offset 3"):
        generator.shrink("[1,x]", has_two_negatives)


SETTINGS = hypothesis.settings(database=None, derandomize=True, deadline=None)


def test_hypothesis_draws_varied_valid_texts():
    seen = set()

    @SETTINGS
    @hypothesis.given(from_grammar(GRAMMAR, max_bytes=60))
    def draw(text):
        assert is_valid(text) and len(text) <= 60
        seen.add(text)

    draw()
    assert len(seen) > 50


def test_hypothesis_shrinks_to_what_fails():
    line = {"properties": {"name": {"type": "string"}, "gift": {"type": "boolean"}}}
    schema = {"type": "array", "items": {"type": "object", **line}}
    texts = from_grammar(mw.Grammar.from_json_schema(schema), max_bytes=300)

    def has_late_gift(text):
        return any(item.get("gift") is True for item in json.loads(text)[1:])

    assert hypothesis.find(texts, has_late_gift, settings=SETTINGS) == '[{},{"gift":true}]'
