"""A type's JSON Schema, narrowed to what Pydantic reads.

Pydantic's own schemas describe more than it accepts: a `Decimal` is any string, and a `UUID4` has a
format that no validator knows. Here such strings get a pattern. Where that takes the place of a
format, `x-format` keeps a name for prompts, and says that the string is not free text.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Container
from datetime import date, timedelta
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]


def _any_case(word: str) -> str:
    return "".join(f"[{letter}{letter.upper()}]" for letter in word)


_INTEGER = "(0|-?[1-9][0-9]{0,39})"
_FLOAT = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?"
_FRACTION = f"{_INTEGER}(/[1-9][0-9]{{0,39}})?"
_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = f"(?!0000)([0-9]{{4}}-({_DAY})|{_LEAP_YEAR}-02-29)"
_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?"
_OFFSET = "([Zz]|[+-][0-9]{2}:[0-9]{2})"
_BYTE = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_BYTE}(\.{_BYTE}){{3}}"
_HEX = "[0-9A-Fa-f]"
_GROUP = f"{_HEX}{{1,4}}"
_IPV6 = f"({_GROUP}(:{_GROUP}){{7}}|({_GROUP}(:{_GROUP}){{0,3}})?::({_GROUP}(:{_GROUP}){{0,2}})?)"
_PREFIX4, _PREFIX6 = "(3[0-2]|[12]?[0-9])", "(12[0-8]|1[01][0-9]|[1-9]?[0-9])"
_LABEL = "[A-Za-z0-9]+(-[A-Za-z0-9]+)*"
# A host whose last label is a number is read as an IPv4 address.
_HOST = rf"(({_LABEL}\.)*(?=[A-Za-z]){_LABEL}|{_IPV4})"
_PORT = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_WORD = "[A-Za-z0-9._~-]+"
_PATH = "[!-~]*"
_RESERVED = "|".join(map(_any_case, ["arpa", "invalid", "local", "localhost", "onion", "test"]))
_ATOM = "[A-Za-z0-9_%+'-]+"
_EMAIL = rf"{_ATOM}(\.{_ATOM})*@({_LABEL}\.)+(?!({_RESERVED})(>|$))[A-Za-z]{{2,24}}"


def _base64(letters: str) -> str:
    one = f"[A-Za-z0-9{letters}]"
    return f"({one}{{4}})*({one}[AQgw]==|{one}{{2}}[AEIMQUYcgkosw048]=)?"


def _network4(bits: int) -> str:
    """The IPv4 networks of this prefix length, whose other bits are 0."""
    whole, step = bits // 8, 256 >> bits % 8
    cut = "(" + "|".join(map(str, range(0, 256, step))) + ")"
    return r"\.".join([*[_BYTE] * whole, cut, "0", "0", "0"][:4]) + f"/{bits}"


_NETWORK4 = "|".join(map(_network4, range(33)))
_NETWORK6 = "|".join(f"({_GROUP}:){{1,{n}}}:/{16 * n}" for n in range(1, 8)) + f"|{_IPV6}/128"

# Standard formats of which Pydantic reads only a part.
_PARTS = {
    "date": "(?!0000).*",
    "date-time": f"(?!0000)[0-9-]{{10}}[Tt]{_TIME}{_OFFSET}",
    "time": _TIME + _OFFSET,
    "duration": "[A-Z]+([0-9]{1,6}[A-Z]+)*",
    "email": _EMAIL,
    # Python's `re` has no `\p` or `\c`, and its lookbehinds and classes have rules of their own.
    "regex": r"([^\\(\[]|\\[dswDSW.]|\((\?:|(?!\?))|\[\^?(a-z|A-Z|0-9|[_ .,])+\])*",
}
# Formats of Pydantic's own. Those with no pattern take any string.
_OWN = {
    **dict.fromkeys(["binary", "password", "path"]),
    **{
        f"uuid{n}": f"{_HEX}{{8}}-{_HEX}{{4}}-{n}{_HEX}{{3}}-[89ABab]{_HEX}{{3}}-{_HEX}{{12}}"
        for n in range(1, 9)
    },
    "base64": _base64("+/"),
    "base64url": _base64("_-"),
    "fraction": _FRACTION,
    "name-email": f"(?=.{{0,64}}$)([A-Za-z]+( [A-Za-z]+)* <{_EMAIL}>|{_EMAIL})",
    "ipv4interface": f"{_IPV4}(/{_PREFIX4})?",
    "ipv6interface": f"{_IPV6}(/{_PREFIX6})?",
    "ipvanyaddress": f"{_IPV4}|{_IPV6}",
    "ipvanyinterface": f"{_IPV4}(/{_PREFIX4})?|{_IPV6}(/{_PREFIX6})?",
    "ipv4network": _NETWORK4,
    "ipv6network": _NETWORK6,
    "ipvanynetwork": f"{_NETWORK4}|{_NETWORK6}",
}
_BOUNDS = ("ge", "gt", "le", "lt", "multiple_of")


def _require(schema: Schema, pattern: str) -> Schema:
    """Makes the whole string match `pattern`, beside any pattern that it has."""
    whole = f"^(?:{pattern})$"
    if schema.setdefault("pattern", whole) != whole:
        others = [part for part in schema.get("allOf", ()) if part != {"pattern": whole}]
        schema["allOf"] = [*others, {"pattern": whole}]
    return schema


def _string(name: str, pattern: str) -> Schema:
    return _require({"type": "string", "x-format": name}, pattern)


def _dates_beyond(day: date, is_later: bool) -> str:
    """The ISO dates after or before `day`, which sort as their texts do."""
    text, branches = day.isoformat(), []
    for at, digit in enumerate(text):
        if digit != "-" and digit != ("9" if is_later else "0"):
            others = f"{int(digit) + 1}-9" if is_later else f"0-{int(digit) - 1}"
            branches.append(f"{text[:at]}[{others}].*")
    return "|".join(branches)


def _integer_keys(schema: Schema) -> Schema:
    """Short ranges are listed. Of longer ones, only the sign is enforced."""
    low = schema.get("minimum", schema.get("exclusiveMinimum", -sys.maxsize) + 1)
    high = schema.get("maximum", schema.get("exclusiveMaximum", sys.maxsize) - 1)
    if high - low <= 1000:
        keys = range(low, high + 1)
        return {"enum": [str(key) for key in keys if key % schema.get("multipleOf", 1) == 0]}
    signs = ("" if low < 0 else "(?!-)") + ("" if high > 0 else "(?![1-9])")
    return _require({}, signs + ("" if low <= 0 <= high else "(?!0)") + _INTEGER)


class _Narrowing(GenerateJsonSchema):
    bound_formats: Container[str] = ()

    def generate(self, schema: Any, mode: Any = "validation") -> Schema:
        whole = super().generate(schema, mode)
        # A named alias reaches `generate_inner`'s caller only as a reference.
        for part in [whole, *whole.get("$defs", {}).values()]:
            self._narrow_format(part)
        return whole

    def generate_inner(self, schema: Any) -> Schema:
        result = super().generate_inner(schema)
        if schema["type"] in ("dict", "frozendict", "ordered-dict", "counter"):
            self._narrow_keys(self._resolved(result), schema)
        self._narrow_format(result)
        return result

    def _resolved(self, schema: Schema) -> Schema:
        """What a reference names. One that is still being built is returned as it is."""
        name = self.json_to_defs_refs.get(schema.get("$ref"))  # type: ignore[arg-type]
        return schema if name is None else self.definitions.get(name, schema)

    def _narrow_format(self, schema: Schema) -> None:
        name = schema.get("format")
        if not isinstance(name, str) or name in self.bound_formats:
            return
        if name in _PARTS:
            _require(schema, _PARTS[name])
        elif name in _OWN:
            del schema["format"]
            if pattern := _OWN[name]:
                _require(schema, pattern)["x-format"] = name
        elif name == "zoneinfo":
            from zoneinfo import available_timezones

            schema["x-format"] = schema.pop("format")
            _require(schema, "|".join(map(re.escape, sorted(available_timezones()))))

    def _narrow_keys(self, result: Schema, schema: Any) -> None:
        """JSON's keys are strings, so those of another type are spelled as strings."""
        if "keys_schema" not in schema or result.get("type") != "object":
            return
        keys = self._resolved(self.generate_inner(schema["keys_schema"]))
        result["propertyNames"] = self._as_key(keys)
        for values in result.pop("patternProperties", {}).values():
            result["additionalProperties"] = values

    def _as_key(self, keys: Schema) -> Schema:
        if "anyOf" in keys and "type" not in keys:
            choices = [self._resolved(it) for it in keys["anyOf"] if it.get("type") != "null"]
            # A `Decimal` has a spelling of its own as a string.
            if choices[-1].get("x-format") in ("decimal", "fraction"):
                return dict(choices[-1])
            return {"anyOf": list(map(self._as_key, choices))}
        if "enum" in keys or "const" in keys:
            values = keys.get("enum", [keys.get("const")])
            return {"enum": [it if isinstance(it, str) else json.dumps(it) for it in values]}
        if keys.get("type") == "integer":
            return _integer_keys(keys)
        if keys.get("type") == "number":
            return _require({}, _FLOAT)
        return {"enum": ["true", "false"]} if keys.get("type") == "boolean" else dict(keys)

    def tagged_union_schema(self, schema: Any) -> Schema:
        """The tag chooses the branch, so it must be written even if it has a default."""
        result = super().tagged_union_schema(schema)
        if tag := result.get("discriminator", {}).get("propertyName"):
            result["required"] = [tag]
        return result

    def decimal_schema(self, schema: Any) -> Schema:
        """Bounds are exact on a number. A string, which keeps every digit, cannot have them."""
        number = super().decimal_schema(schema)["anyOf"][0]
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        # Each split is a most for the digits before the point, and one for those after it.
        splits = [(40, 40 if places is None else places)]
        if digits is not None:
            afters = range(digits + 1) if places is None else [min(places, digits)]
            splits = [(digits - after, after) for after in afters]
        if digits is not None or places is not None:
            number["anyOf"] = [
                {
                    "exclusiveMinimum": -(10**before),
                    "exclusiveMaximum": 10**before,
                    "multipleOf": float(f"1e-{after}"),
                }
                for before, after in splits
            ]
        if "multiple_of" in schema:
            # The number passes through a float, which must keep its last digit.
            number["allOf"] = [{"minimum": -(10**9), "maximum": 10**9}]
        if any(bound in schema for bound in _BOUNDS):
            return dict(number)
        spellings = [
            (f"(0|[1-9][0-9]{{0,{before - 1}}})" if before else r"0(?=\.)")
            + (rf"(\.[0-9]{{1,{after}}})?" if after else "")
            for before, after in splits
        ]
        return {"anyOf": [number, _string("decimal", f"-?({'|'.join(spellings)})")]}

    def fraction_schema(self, schema: Any) -> Schema:
        number: Schema = super().fraction_schema(schema)["anyOf"][0]
        if any(bound in schema for bound in _BOUNDS):
            return number
        return {"anyOf": [number, _string("fraction", _FRACTION)]}

    def complex_schema(self, schema: Any) -> Schema:
        return _string("complex", rf"{_FLOAT}(j|[+-][0-9]{{1,15}}(\.[0-9]{{1,15}})?j)?")

    def date_schema(self, schema: Any) -> Schema:
        result, one_day = {"type": "string", "format": "date"}, timedelta(1)
        bounds = {name: schema[name] for name in ("ge", "gt", "le", "lt") if name in schema}
        if "now_op" in schema:
            bounds["lt" if schema["now_op"] == "past" else "gt"] = date.today()
        for name, day in bounds.items():
            if isinstance(day, date) and date.min < day < date.max:
                day += {"ge": -one_day, "le": one_day}.get(name, timedelta())
                _require(result, _dates_beyond(day, name.startswith("g")))
        return result

    def datetime_schema(self, schema: Any) -> Schema:
        if schema.get("tz_constraint") == "naive":
            return _string("date-time with no offset", f"{_DATE}T{_TIME}")
        return super().datetime_schema(schema)

    def time_schema(self, schema: Any) -> Schema:
        if schema.get("tz_constraint") == "naive":
            return _string("time with no offset", _TIME)
        return super().time_schema(schema)

    def url_schema(self, schema: Any) -> Schema:
        schemes = schema.get("allowed_schemes")
        rest = f"://({_WORD}(:{_WORD})?@)?{_HOST}(:{_PORT})?([/?#]{_PATH})?"
        hosted = [re.escape(scheme) for scheme in schemes or () if scheme != "file"]
        urls = [f"({'|'.join(hosted)}){rest}"] if hosted else []
        if not schemes:
            urls.append(f"(?!file:)[a-z][a-z0-9+.-]*{rest}")
        if not schema.get("host_required"):
            urls += [f"file:///{_PATH}"] if not schemes or "file" in schemes else []
            urls += [] if schemes else [f"(data|mailto|tel|urn):[A-Za-z0-9+]{_PATH}"]
        return _require(super().url_schema(schema), "|".join(urls))

    def multi_host_url_schema(self, schema: Any) -> Schema:
        return self.url_schema(schema)


def adapter_of(type: Any) -> TypeAdapter[Any]:
    return type if isinstance(type, TypeAdapter) else TypeAdapter(type)


def narrowed_schema(adapter: TypeAdapter[Any], formats: Container[str]) -> Schema:
    """The formats that the caller has bound are left as they are."""

    class Generator(_Narrowing):
        bound_formats = formats

    return adapter.json_schema(schema_generator=Generator)
