"""What a parser returns besides its events."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Capture:
    """The text of a rule with `[capture]`, of a tag's content, or of a regex's named group."""

    name: str
    """The name of the capture or group. That of a tag is the marker that it begins with."""
    text: str
    bytes: tuple[int, int]
    """Its start and end in the bytes of `Parser.text()`."""
    tokens: tuple[int, int]
    """The start and end of the tokens that hold those bytes."""
