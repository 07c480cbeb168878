"""Conversations: the prompt of their next turn, and the reply."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeAlias

from . import _native
from ._functions import ToolList, Tools
from ._tools import ToolFormat, native_format, split_options


class PydanticMessage(Protocol):
    """A message of OpenAI's client."""

    def model_dump(self) -> dict[str, Any]: ...


Message: TypeAlias = Mapping[str, Any] | PydanticMessage
Prompt: TypeAlias = str | Sequence[Message]


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    try:
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value)
    except (ImportError, ValueError):
        raise TypeError(f"a message must be JSON, but holds a {type(value).__name__}") from None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)


def _is_message(value: object) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "model_dump")


def native_chat(
    prompt: Prompt,
    system: str | None,
    tools: ToolList,
    format: str | ToolFormat | None,
    turn: dict[str, Any],
) -> _native.Chat:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    if not isinstance(messages, Sequence) or not all(map(_is_message, messages)):
        raise TypeError('prompt must be a str, or a list of messages such as {"role": "user", ...}')
    layout = None if format is None else native_format(format)
    return _native.Chat(list(map(_json, messages)), system, tools.text, turn, layout)


def prompt_tokens(
    model: Any, prompt: Prompt | Iterable[int], system: str | None, tools: Tools | None
) -> list[Any]:
    """The tokens of whatever `generate` takes as a prompt."""
    is_alone = system is None and tools is None
    if isinstance(prompt, str) and is_alone:
        return list(model.prompt(prompt))
    if isinstance(prompt, str) or _is_message(prompt):
        return chat_tokens(model, prompt, system, tools)
    items = list(prompt)
    if any(map(_is_message, items)):
        return chat_tokens(model, items, system, tools)
    if not is_alone:
        raise TypeError("with `system` or `tools`, prompt must be a str or a list of messages")
    return items


def chat_tokens(model: Any, prompt: Any, system: str | None, tools: Tools | None) -> list[int]:
    listed = ToolList(tools)
    turn, _ = split_options(listed, {})
    return native_chat(prompt, system, listed, None, turn).prompt(model)


class ToolCall:
    """One call in a `Reply`. Running it is the caller's job."""

    def __init__(self, call: Mapping[str, Any], tools: ToolList) -> None:
        self._tools, self._json = tools, call["function"]["arguments"]
        self.id: str = call["id"]
        self.name: str = call["function"]["name"]

    @property
    def tool(self) -> Callable[..., Any] | None:
        """The function or class that is called, or None for a tool that was given as JSON."""
        typed = self._tools.typed.get(self.name)
        return None if typed is None else typed.tool

    @cached_property
    def arguments(self) -> Any:
        """For a class, its instance. Otherwise a dict, whose values have a function's types.

        A validator that checks more than the schema says raises Pydantic's `ValidationError` here.
        """
        return self._tools.read(self.name, self._json)

    def result(self, value: object) -> dict[str, Any]:
        """The message that gives the model this call's result. All but a str is written as JSON."""
        content = value if isinstance(value, str) else _json(value)
        return {"role": "tool", "tool_call_id": self.id, "name": self.name, "content": content}

    def __repr__(self) -> str:
        return f"<ToolCall {self.name} {self._json}>"


class Reply:
    """A model's turn in a conversation."""

    def __init__(self, message: dict[str, Any], tools: ToolList) -> None:
        self.message = message
        """The whole turn as OpenAI's assistant message, to add to the conversation."""
        self.content: str | None = message.get("content")
        self.reasoning: str | None = message.get("reasoning")
        self.calls = [ToolCall(call, tools) for call in message.get("tool_calls", ())]

    def __repr__(self) -> str:
        return f"<Reply {self.message}>"
