"""What is replaced in SGLang's chat API, so that it keeps from us nothing that we would take."""

from __future__ import annotations

import functools
from typing import Any

from .. import Error, Grammar
from .._serving.interface import Needs, unmet
from .._serving.settings import Settings
from .._serving.steps import logger

_NEEDS: Needs = {
    "sglang.srt.entrypoints.openai.serving_chat:Draft202012Validator.check_schema": "schema",
    "sglang.srt.entrypoints.openai.serving_chat:SchemaError": None,
    "sglang.srt.runtime_context:RuntimeContext.config_leaf": "name",
}


@functools.cache
def install(backend_name: str) -> None:
    """The backend works without these changes, so a server that lacks their places still starts."""
    if faults := "; ".join(unmet(_NEEDS)):
        logger.warning("SGLang may refuse tools, or leave calls free under `auto`: %s", faults)
        return
    from sglang.srt.entrypoints.openai import serving_chat
    from sglang.srt.runtime_context import RuntimeContext

    own_leaf, own_validator = RuntimeContext.config_leaf, serving_chat.Draft202012Validator

    def config_leaf(context: Any, name: str, *rest: Any, **keywords: Any) -> Any:
        """The API builds tags for `auto` and for whole turns only if it reads XGrammar's name."""
        value = own_leaf(context, name, *rest, **keywords)
        return "xgrammar" if name == "grammar_backend" and value == backend_name else value

    class Validator:
        """The API refuses a tool's schema that is in an older draft, or that `lenient` repairs."""

        def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
            return own_validator(*arguments, **keywords)

        @staticmethod
        def check_schema(schema: Any, *rest: Any, **keywords: Any) -> None:
            try:
                own_validator.check_schema(schema, *rest, **keywords)
            except serving_chat.SchemaError:
                if not _compiles(schema):
                    raise

    RuntimeContext.config_leaf, serving_chat.Draft202012Validator = config_leaf, Validator


def _compiles(schema: Any) -> bool:
    # SGLang's tool parsers read a schema as a dict.
    if not isinstance(schema, dict):
        return False
    try:
        Grammar.from_json_schema(schema, **Settings.from_environment().options)
    except Error:
        return False
    return True
