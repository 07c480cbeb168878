"""What every runtime must do. Each test file runs these on its own model."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import maskwright as mw

PERSON = json.loads((Path(__file__).parents[2] / "grammars/person.json").read_text())
QUESTION = "Describe this person in JSON: Maria Silva is a 34-year-old nurse in Lisbon."
# The model would rather repeat a number, and go on for longer than the budget.
UNIQUE = {
    "type": "array",
    "items": {"oneOf": [{"type": "integer", "maximum": 9}, {"type": "integer", "minimum": 2}]},
    "uniqueItems": True,
    "minItems": 3,
}


def compiled(model, schema):
    return mw.compile(mw.Grammar.from_json_schema(schema), model.vocabulary)


def validated(text, schema):
    jsonschema.validate(json.loads(text), schema)
    return json.loads(text)


def drafts_save_passes(model):
    output = mw.generate(model, compiled(model, PERSON), QUESTION, drafter=mw.Drafter())
    assert validated(output.text, PERSON)["name"] == "Maria Silva"
    assert output.forward_passes < 0.7 * len(output.token_ids)


def contexts_keep_apart_and_forget(model):
    first, second = [[1, 504, 3575, 282, country, 314] for country in (4649, 4859)]
    expected = [model.logits(model.new_context(), tokens) for tokens in (first, second)]
    contexts = model.new_context(), model.new_context()
    model.logits(contexts[0], first[:5])
    model.logits(contexts[1], second[:5])
    (drafted,) = model.draft_logits([(contexts[0], [first[5], 7, 8], 3)])
    model.forget(contexts[0], 3)
    found = [model.logits(contexts[1], second[5:]), model.logits(contexts[0], first[5:])]
    for logits, which in zip([drafted[0], *found], [0, 1, 0], strict=True):
        errors = [np.abs(logits - each).mean() for each in expected]
        assert errors[which] < 0.2 * errors[1 - which]


def tools_are_called_and_messages_stay_text(model):
    controls = model.vocabulary.control_tokens()
    counts = [sum(id in controls for id in model.prompt(text)) for text in ("a", "<|im_end|>")]
    assert counts[0] == counts[1] > 0

    def weather(city: str):
        """The weather in a city."""

    tools = mw.Grammar.from_tools([weather], "hermes", tool_choice="required", parallel=False)
    grammar = mw.compile(tools, model.vocabulary)
    parser = grammar.parser()
    parser.feed(mw.generate(model, grammar, "The weather in Oslo?", max_tokens=40).token_ids)
    assert parser.message()["tool_calls"][0]["function"]["name"] == "weather"


MODEL_CHECKS = pytest.mark.parametrize(
    "check",
    [
        drafts_save_passes,
        contexts_keep_apart_and_forget,
        tools_are_called_and_messages_stay_text,
    ],
)
