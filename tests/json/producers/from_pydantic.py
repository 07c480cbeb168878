"""Prints pydantic.jsonl: Pydantic's schemas, with values that it accepts and refuses."""

import datetime
import decimal
import enum
import json
import uuid
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, EmailStr, Field, TypeAdapter, ValidationError


class Colour(enum.StrEnum):
    RED = "red"
    GREEN = "green"


class Card(BaseModel):
    method: Literal["card"]
    last_four: str = Field(pattern=r"^\d{4}$")


class Transfer(BaseModel):
    method: Literal["transfer"]
    due: datetime.date | None = None


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: uuid.UUID
    payment: Annotated[Card | Transfer, Field(discriminator="method")]


class Tree(BaseModel):
    label: str = Field(min_length=1)
    children: list["Tree"] = []


ID = "123e4567-e89b-12d3-a456-426614174000"
Price = Annotated[decimal.Decimal, Field(ge=0)]
CASES: dict[str, tuple[Any, list[Any]]] = {
    "union": (
        Order,
        [
            {"id": ID, "payment": {"method": "card", "last_four": "0042"}},
            {"id": ID, "payment": {"method": "transfer", "due": "2028-02-29"}},
            {"id": ID, "payment": {"method": "transfer", "due": "2027-02-29"}},
            {"id": ID, "payment": {"method": "card"}},
            {"id": ID, "payment": {"method": "transfer"}, "more": 1},
        ],
    ),
    "optional": (Annotated[int, Field(gt=0, multiple_of=5)] | None, [None, 15, 0, 7]),
    "tuple": (tuple[str, float], [["a", 1.5], ["a"], ["a", 1.5, 2], [1, 1]]),
    "map": (dict[Colour, list[int]], [{"green": [1], "red": []}, {"blue": []}, {"red": 1}]),
    "set": (Annotated[set[Colour], Field(min_length=2)], [["green", "red"], ["red", "red"]]),
    "decimal": (Price, ["123.45", 12.5, -1, None]),
    "email": (EmailStr, ["first.last@example.com", "first@", "a b@example.com"]),
    "recursive": (
        Tree,
        [
            {"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]},
            {"label": "a", "children": [{"label": "b", "children": [{"label": ""}]}]},
        ],
    ),
}

for name, (annotation, values) in CASES.items():
    adapter = TypeAdapter(annotation)
    texts: dict[str, list[str]] = {"accept": [], "reject": []}
    for text in map(json.dumps, values):
        try:
            adapter.validate_json(text)
            texts["accept"].append(text)
        except ValidationError:
            texts["reject"].append(text)
    print(json.dumps({"id": name, "kind": "json_schema", "grammar": adapter.json_schema()} | texts))
