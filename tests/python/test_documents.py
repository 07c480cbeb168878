"""`classify` and `extract_from`, with a model that has only the methods that it must."""

import enum
import json

import numpy as np
import pydantic
import pytest

import maskwright as mw
from helpers import AB, BYTES, CALL, EOS


class Reader(mw.LanguageModel):
    """`script` gives the texts that it may answer a prompt with, and the weight of each."""

    vocabulary = BYTES

    def __init__(self, script):
        self.script, self.prompts = script, []

    def prompt(self, text):
        self.prompts.append(text)
        return [*text.encode(), CALL]

    def new_context(self):
        return []

    def logits(self, context, tokens):
        context.extend(byte for it in tokens for byte in (b"ab" if it == AB else [it]))
        weights = np.full(BYTES.size, 1e-9, np.float32)
        if CALL in context:
            prompt, output = context[: context.index(CALL)], context[context.index(CALL) + 1 :]
            for text, weight in self.script(bytes(prompt).decode()).items():
                if (whole := [*text.encode(), EOS])[: len(output)] == output:
                    weights[whole[len(output)]] += weight
        return np.log(weights)


class Mood(enum.Enum):
    GLAD = "glad"
    SAD = 2


def moods(prompt):
    opening = 'The best label for this text is "'
    return {f'{opening}glad"': 10, f'{opening}sad"': 3 if prompt.endswith("tears") else 1}


@pytest.mark.parametrize(
    "labels", [["glad", "sad"], {"glad": "", "sad": "Unhappy"}, Mood, dict.fromkeys(Mood, "A mood")]
)
def test_a_label_comes_back_as_it_was_given(labels):
    extractor = mw.Extractor(Reader(moods), system="Be fair.")
    found, blank = extractor.classify(labels, iter(["tears", ""]), "How?")
    glad, sad = labels
    assert (found.label, found.depends_on_batch) == (sad, False)
    assert found.probabilities == pytest.approx({glad: 0.25, sad: 0.75}, abs=1e-4)
    assert blank.label is None and isinstance(blank.error, mw.ArgumentError)
    assert extractor.model.prompts[0].startswith("Be fair.\n\nHow?")
    assert extractor.classify(labels, ["tears", "smiles"])[0].depends_on_batch


class Trip(pydantic.BaseModel):
    city: str | None = pydantic.Field(None, description="Where to")
    day: str = "any"
    note: str | None = pydantic.Field(json_schema_extra={"x-grounded": False})

    @pydantic.field_validator("city")
    @classmethod
    def is_known(cls, city):
        assert city != "Mars", "too far"
        return city


def trips(prompt):
    city = "Mars" if "Mars" in prompt and "too far" not in prompt else "Malmö"
    return {f'{{"city": "{city}"': 1, '{"day": "Unknown"': 1, '{"note": "new"': 1}


def test_a_typed_value_with_spans_in_characters():
    extractor, documents = mw.Extractor(Reader(trips)), ["Åk till Malmö!", "Mars or Malmö"]
    examples = [("To Rome.", Trip(city="Rome", note=None))]
    found, retried = extractor.extract_from(Trip, documents, None, examples, grounded=True)
    assert found.value == retried.value == Trip(city="Malmö", note="new")
    assert found.fields["/city"] == mw.Field(pytest.approx(1, abs=1e-4), False, (8, 13))
    assert mw.describe_fields(Trip) == "- city: Where to\n- day\n- note (required)"
    assert '{"city": "Rome", "note": null}' in extractor.model.prompts[-1]
    found, refused = extractor.extract_from(Trip, documents, retries=0)
    assert found.value.day == "Unknown" and isinstance(refused.error, pydantic.ValidationError)


def test_a_plain_schema_gives_plain_values():
    extractor = mw.Extractor(Reader(lambda _: {"[12345678901234567890123]": 1}))
    (found,) = extractor.extract_from({"type": "array", "items": {"type": "integer"}}, ["x"])
    assert found.value == [12345678901234567890123] and list(found.fields) == ["/0"]


def test_fields_in_another_document_are_grounded():
    extractor, trip = mw.Extractor(Reader(trips)), Trip.model_json_schema()
    options = {"documents": {"api.json": {"schemas": {"trip": trip}}}}
    schema = {"$ref": "api.json#/schemas/trip"}
    (found,) = extractor.extract_from(schema, ["Malmö"], grounded=True, grammar_options=options)
    assert found.value == {"city": "Malmö", "note": "new"}


def test_what_is_wrong_with_a_call_is_raised():
    extractor = mw.Extractor(Reader(lambda _: 1 / 0))
    for call in (extractor.classify, extractor.extract_from):
        with pytest.raises(ZeroDivisionError):
            call(Mood, ["x"])
        with pytest.raises(TypeError, match="one string"):
            call(Mood, "x")
    with pytest.raises(mw.ArgumentError, match="min_confidence"):
        extractor.extract_from(int, ["x"], min_confidence=2)


def test_a_loop_is_ended():
    model = Reader(lambda _: {'"' + "so " * 999: 1})
    compiled = mw.compile(mw.Grammar.from_type(str), BYTES)
    output = mw.generate(model, compiled, "?", end_repetition=True)
    assert output.repetition_ended and json.loads(output.text) == "so " * 16
