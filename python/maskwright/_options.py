"""What a caller can choose about a grammar."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from . import _native
from ._limits import Limits
from ._quotes import Quotes
from ._text import Schema, json_text

GrammarKind: TypeAlias = Literal["json_schema", "regex", "gbnf", "lark", "structural_tag"]
KeyOrder: TypeAlias = Literal["declared", "any"]


class GrammarOptions(TypedDict, total=False):
    """The keywords of the `Grammar.from_...` methods."""

    key_order: KeyOrder
    """Default: "declared", the order of `properties`."""
    whitespace: int | Literal["compact"] | tuple[str, str]
    """The most bytes in a run (default: 64), none, or exactly this comma and this colon."""
    closed_objects: bool
    """Allows only the declared keys in objects that have `properties` and say nothing of others."""
    escaped_constants: bool
    r"""Also allows `\uXXXX` for the non-ASCII characters of constants and declared keys."""
    plain_ascii: bool
    r"""Refuses `\uXXXX` for printable ASCII under a `format` or a `pattern`."""
    nullable: bool
    """Reads OpenAPI 3.0's `nullable: true`."""
    longest_match: bool
    """Lets each terminal of a Lark grammar take its longest match (default: `True`)."""
    lenient: bool
    """Repairs malformed schemas whose meaning is plain, with warnings. Default: only for tools."""
    regex_dialect: Literal["rust", "python", "xgrammar"] | None
    """Whose reading a regex gets where engines differ. Default: Rust's, and Python's in Lark."""
    formats: Mapping[str, str | Quotes]
    """Binds `format` names, each to a regex for the whole string or to a document's quotes."""
    documents: Mapping[str, Schema]
    """What a `$ref` to each URI reads, and the Lark grammars that `%import` finds."""
    limits: Limits | None
    """The bounds on size, nesting, work and memory."""


def snapshot(options: GrammarOptions) -> dict[str, Any]:
    """A copy that later changes to the caller's objects do not reach."""
    if unknown := options.keys() - GrammarOptions.__optional_keys__:
        known = ", ".join(GrammarOptions.__annotations__)
        raise TypeError(f"{min(unknown)!r} is not a grammar option; they are {known}")
    copy: dict[str, Any] = dict(options)
    if formats := options.get("formats"):
        copy["formats"] = dict(formats)
    if documents := options.get("documents"):
        copy["documents"] = {uri: json_text(schema) for uri, schema in documents.items()}
    return copy


def native_options(options: dict[str, Any]) -> _native.Options:
    """The engine's form of a `snapshot`."""
    formats = (options.get("formats") or {}).items()
    bound = {name: it._native if isinstance(it, Quotes) else it for name, it in formats}
    return _native.Options(**{**options, "formats": bound})
