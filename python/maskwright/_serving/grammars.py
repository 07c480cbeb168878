"""The kinds of constraint that a request can hold."""

from __future__ import annotations

import json
import re
from typing import Any, cast

from .. import CompileCache, CompiledGrammar, Grammar, Vocabulary
from .._options import GrammarKind
from .reports import Reporter

_CACHE_BYTES = 512 << 20
# Servers take both languages in one field. Only GBNF begins with a name, perhaps its attributes,
# and `::=`.
_GBNF = re.compile(
    r'\ufeff?(?:\s|#[^\n]*\n)*[\w.-]+\s*(?:\[(?:[^\]"]|"(?:\\.|[^"\\])*")*\]\s*)?::='
)


class Compiler:
    """Compiles each constraint once for one vocabulary, whichever threads ask.

    A `kind` is json, json_object, regex, choice, grammar or structural_tag.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.cache = vocabulary, CompileCache(_CACHE_BYTES)
        self.reporter = Reporter()

    def compile(self, kind: str, text: str, options: dict[str, Any]) -> CompiledGrammar:
        if kind == "choice":
            return self.cache.compile_choices(json.loads(text), self.vocabulary, **options)
        return self.cache.compile(*source(kind, text), self.vocabulary, **options)

    def report(self, kind: str, text: str, options: dict[str, Any]) -> None:
        """Has the warnings of a constraint that compiles logged, unless they have been."""
        if kind != "choice":
            ours, text = source(kind, text)
            self.reporter.report(ours, text, lambda: Grammar.from_text(ours, text, **options))


def source(kind: str, text: str) -> tuple[GrammarKind, str]:
    """A server's constraint as the engine's kind and text."""
    match kind:
        case "json":
            return "json_schema", text
        case "json_object":
            return "json_schema", '{"type": "object"}'
        case "grammar":
            return "gbnf" if _GBNF.match(text) else "lark", text
    return cast(GrammarKind, kind), text
