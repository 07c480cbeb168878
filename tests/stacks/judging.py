"""Constraints and references that the tests of both servers use."""

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EOS = 2
# The tests' tokenizer has 49,156 ids.
LOGITS = 49_280

PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0}},
    "required": ["name", "age"],
}
COLOURS = {
    "type": "array",
    "items": {"enum": ["red", "green", "blue"]},
    "minItems": 3,
    "uniqueItems": True,
}
IMPOSSIBLE = {
    "type": "object",
    "properties": {"age": {"type": "integer", "minimum": 18, "maximum": 12}},
    "required": ["age"],
}
SLOPPY = {"type": "int", "minimum": "3", "description": None}
DATE, ESCAPED_DATE = {"type": "string", "format": "date"}, r'"\u0032027-01-01"'
OLDER_TAG = {
    "type": "structural_tag",
    "structures": [{"begin": "<f>", "schema": COLOURS, "end": "</f>"}],
    "triggers": ["<f>"],
}
TAG = {
    "type": "structural_tag",
    "format": {
        "type": "tag",
        "begin": "<f>",
        "content": {"type": "json_schema", "json_schema": COLOURS},
        "end": "</f>",
    },
}
CALL, BAD_CALL = '<f>["red","blue","green"]</f>', '<f>["red","blue","red"]</f>'


def allowed(row):
    """The ids in one row of a bitmask."""
    return np.flatnonzero(np.unpackbits(np.asarray(row).view(np.uint8), bitorder="little")).tolist()
