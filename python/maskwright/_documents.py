"""The results of `Extractor.classify` and `Extractor.extract_from`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from . import _native
from ._arguments import explained
from ._options import GrammarOptions, native_options, snapshot
from ._text import strings
from ._types import Type

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")

Labels: TypeAlias = Iterable[str] | Mapping[Any, str] | type[Enum]


@dataclass(frozen=True)
class Classification:
    """The label of one text."""

    label: Any
    """The likeliest of the labels, as it was given. None if there is an `error`."""
    probabilities: dict[Any, float] = field(default_factory=dict)
    """That of each label, in their order. They sum to 1."""
    depends_on_batch: bool = False
    """Whether the other texts of the call had a part in it."""
    error: Exception | None = None

    @property
    def confidence(self) -> float:
        """The probability of `label`."""
        return self.probabilities.get(self.label, 0.0)


@dataclass(frozen=True)
class Field:
    """What is known of one scalar of an `Extraction`."""

    confidence: float
    """From 0 to 1, by the model's own probabilities of the value's least likely tokens."""
    is_steered: bool
    """Whether a mask overruled the model in it, or the budget or a repetition narrowed it."""
    span: tuple[int, int] | None
    """If any field is grounded: `document[start:end]` is this string, as whole words."""


@dataclass(frozen=True)
class Extraction(Generic[T]):
    """What was found in one document."""

    value: T | None
    """None if there is an `error`."""
    json: str | None = None
    """The same, as compact JSON."""
    fields: dict[str, Field] = field(default_factory=dict)
    """Each string, number, Boolean and null in it, by its JSON pointer."""
    budget_shaped: bool = False
    repetition_ended: bool = False
    """Whether the model repeated itself, and was led to an end."""
    reasoning: str | None = None
    error: Exception | None = None
    """One of Maskwright's errors, or the last `ValidationError`."""


def named_labels(labels: Labels) -> list[tuple[Any, str, str]]:
    """Each label, its name and its description. An enum's member has its string, or its name."""
    if isinstance(labels, Mapping):
        pairs = list(labels.items())
    else:
        pairs = [(label, "") for label in strings(labels, "labels")]

    def name(label: Any) -> Any:
        if isinstance(label, Enum):
            return label.value if isinstance(label.value, str) else label.name.lower()
        return label

    return [(label, name(label), description or "") for label, description in pairs]


def read_classification(row: Any, labels: list[tuple[Any, str, str]]) -> Classification:
    if isinstance(row, Exception):
        return Classification(None, error=row)
    best, probabilities, depends_on_batch = row
    by_name = {name: label for label, name, _ in labels}
    by_label = dict(zip(by_name.values(), probabilities, strict=True))
    return Classification(by_name[best], by_label, depends_on_batch)


def read_extraction(row: Any) -> Extraction[Any]:
    if isinstance(row, Exception):
        return Extraction(None, error=row)
    value, json, fields, *rest = row
    return Extraction(value, json, {pointer: Field(*own) for pointer, *own in fields}, *rest)


@explained
def describe_fields(type: Any, **options: Unpack[GrammarOptions]) -> str:
    """The fields of a type or a JSON Schema as lines for a prompt, as `extract_from` shows them.

    `documents` holds what the schema refers to.
    """
    return _native.describe_fields(Type(type, options).schema, native_options(snapshot(options)))
