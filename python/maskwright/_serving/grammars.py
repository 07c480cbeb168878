"""The kinds of constraint that a request can hold."""

from __future__ import annotations

import json
import re
from typing import Any, cast

from .. import CompileCache, CompiledGrammar, Vocabulary
from .._options import GrammarKind

_CACHE_BYTES = 512 << 20
# Servers take both languages in one field. Only GBNF begins with a name and `::=`.
_GBNF = re.compile(r"\ufeff?(?:\s|#[^\n]*\n)*[\w.-]+\s*::=")


class Compiler:
    """Compiles each constraint once for one vocabulary, whichever threads ask."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.cache = vocabulary, CompileCache(_CACHE_BYTES)

    def compile(self, kind: str, text: str, options: dict[str, Any]) -> CompiledGrammar:
        """`kind` is json, json_object, regex, choice, grammar or structural_tag."""
        match kind:
            case "choice":
                return self.cache.compile_choices(json.loads(text), self.vocabulary, **options)
            case "json":
                kind = "json_schema"
            case "json_object":
                kind, text = "json_schema", '{"type": "object"}'
            case "grammar":
                kind = "gbnf" if _GBNF.match(text) else "lark"
        return self.cache.compile(cast(GrammarKind, kind), text, self.vocabulary, **options)
