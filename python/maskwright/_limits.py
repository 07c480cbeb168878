"""The bounds on size, nesting, work and memory."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from . import _native
from ._stored import Stored

_DEFAULTS = _native.default_limits()


@dataclass(frozen=True, kw_only=True)
class Limits(Stored):
    """Bounds on what one grammar may cost. Passing one raises `LimitError`."""

    __module__ = "maskwright"

    grammar_bytes: int = _DEFAULTS["grammar_bytes"]
    """Bytes of grammar text."""
    nesting: int = _DEFAULTS["nesting"]
    """Levels of nesting in a grammar, and of open brackets in generated text."""
    automaton_states: int = _DEFAULTS["automaton_states"]
    """States in the automaton of one regex, pattern or intersection of them."""
    compile_work: int = _DEFAULTS["compile_work"]
    """Units of work in one compile; a unit takes some tens of nanoseconds."""
    step_work: int = _DEFAULTS["step_work"]
    """Units of work to expand the parts of a grammar that one step is the first to need."""
    parser_items: int = _DEFAULTS["parser_items"]
    """Partial readings that the parser of a context-free grammar handles at one byte."""
    compared_items: int = _DEFAULTS["compared_items"]
    """Items other than strings in one `uniqueItems` array of an output."""
    cache_bytes: int = _DEFAULTS["cache_bytes"]
    """Bytes of masks and states that one compiled grammar keeps for later requests."""
    matcher_bytes: int = _DEFAULTS["matcher_bytes"]
    """Bytes that one matcher keeps of its output."""

    def _save(self) -> dict[str, Any]:
        return asdict(self)
