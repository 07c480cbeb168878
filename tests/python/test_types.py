"""Pydantic reads the random texts of `Grammar.from_type`. TEXTS sets how many of each type."""

import collections
import dataclasses
import datetime as dt
import enum
import ipaddress as ip
import os
import pathlib
import re
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple

import pydantic as pd
import pytest
from typing_extensions import TypeAliasType, TypedDict

import maskwright as mw
from helpers import accepts
from test_generate import Parrot


class Cat(pd.BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(pd.BaseModel):
    kind: Literal["dog"] = "dog"
    name: str


class Tree(pd.BaseModel):
    children: dict[int, "Tree"] = {}


@dataclasses.dataclass
class Order:
    id: pd.UUID4
    total: Decimal = Decimal(0)


class Row(TypedDict, total=False):
    at: pd.NaiveDatetime


class Point(NamedTuple):
    x: float
    y: float


Color, Level = enum.Enum("Color", {"RED": "red", "BLUE": "blue"}), enum.IntEnum("Level", "LOW HIGH")


def field(kind, **bounds):
    return Annotated[kind, pd.Field(**bounds)]


OWN = """AnyUrl AnyHttpUrl HttpUrl AnyWebsocketUrl FileUrl FtpUrl PostgresDsn RedisDsn MongoDsn
AmqpDsn KafkaDsn MySQLDsn EmailStr NameEmail UUID1 UUID3 UUID4 UUID5 UUID7 NaiveDatetime
AwareDatetime PastDate FutureDate IPvAnyAddress IPvAnyInterface IPvAnyNetwork SecretStr SecretBytes
Base64Bytes Base64UrlBytes PositiveInt NegativeFloat FiniteFloat StrictInt StrictBool JsonValue"""
TYPES = [getattr(pd, name) for name in OWN.split()]
TYPES += [bool, int, float, complex, str, bytes, Decimal, Fraction, uuid.UUID, pathlib.Path, Any]
TYPES += [dt.date, dt.time, dt.datetime, dt.timedelta, zoneinfo.ZoneInfo, re.Pattern]
TYPES += [ip.IPv4Address, ip.IPv6Address, ip.IPv4Interface, ip.IPv6Interface]
TYPES += [ip.IPv4Network, ip.IPv6Network, Color, Level, Order, Row, Point, Tree]
TYPES += [set[int], frozenset[str], tuple[int, str], collections.deque[int], list[Decimal | None]]
TYPES += [dict[key, int] for key in (int, float, bool, Color, Level, pd.UUID4, dt.date, Decimal)]
TYPES += [dict[pd.PositiveInt, str], dict[field(int, ge=1, le=5), str], collections.Counter[int]]
TYPES += [dict[field(str, pattern="^a+$"), int], field(Cat | Dog, discriminator="kind")]
TYPES += [field(Decimal, max_digits=5, decimal_places=2), field(Decimal, max_digits=4)]
TYPES += [field(Decimal, gt=0, decimal_places=2), field(Decimal, multiple_of=Decimal("0.05"))]
TYPES += [field(dt.date, ge=dt.date(2020, 2, 29), lt=dt.date(2021, 1, 1))]
TYPES += [list[TypeAliasType("Id", pd.UUID4)]]


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: str(kind)[:60])
def test_pydantic_reads_every_text(kind):
    grammar, adapter = mw.Grammar.from_type(kind), pd.TypeAdapter(kind)
    assert grammar.warnings() == []
    texts = mw.TextGenerator(grammar, seed=1, max_bytes=400)
    for _ in range(int(os.environ.get("TEXTS", 100))):
        adapter.validate_json(texts.sample())


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Decimal, '"-12.50"'),
        (Decimal, "12.5"),
        (field(Decimal, max_digits=5, decimal_places=2), "999.99"),
        (pd.HttpUrl, '"https://www.example.com:8080/a/b?c=d#e"'),
        (pd.AnyUrl, '"mailto:ann@example.com"'),
        (pd.EmailStr, '"ann.o\'neil+x@mail.example.co.uk"'),
        (pd.NaiveDatetime, '"2024-02-29T23:59:59.5"'),
        (dt.datetime, '"2024-02-29T23:59:59+05:30"'),
        (dt.timedelta, '"P1DT2H"'),
        (ip.IPv4Network, '"10.16.0.0/12"'),
        (dict[int, str], '{"-3": "a", "0": "b"}'),
        (field(dt.date, ge=dt.date(2020, 2, 29)), '"2020-02-29"'),
        ({"type": "array", "maxItems": 1}, "[1]"),
    ],
)
def test_usual_values_can_be_written(kind, text):
    assert accepts(mw.Grammar.from_type(kind), text)


def test_a_format_that_the_caller_binds_is_kept():
    grammar = mw.Grammar.from_type(pathlib.Path, formats={"path": "/tmp/[a-z]+"})
    assert accepts(grammar, '"/tmp/a"') and not accepts(grammar, '"/etc"')


class Learner(Parrot):
    """Answers 3 until it is told what is wrong with that."""

    def prompt(self, text):
        self.answer = Parrot("4" if "must be even" in text else "3").answer
        return [0]


def even(number):
    assert number % 2 == 0, "must be even"
    return number


def test_a_validators_message_goes_back_to_the_model():
    extractor, kind = mw.Extractor(Learner("")), Annotated[int, pd.AfterValidator(even)]
    assert extractor.extract(kind, "A number?", retries=1) == 4
    with pytest.raises(pd.ValidationError, match="must be even"):
        extractor.extract(kind, "A number?")
    with pytest.raises(pd.ValidationError, match="must be even"):
        mw.Extractor(Parrot("3")).extract(kind, "A number?", retries=2)


def test_extract_takes_a_plain_schema():
    assert mw.Extractor(Parrot("[1]")).extract({"type": "array"}, "?") == [1]
