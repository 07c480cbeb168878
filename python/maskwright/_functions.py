"""Python's functions and classes as tools. Pydantic gives their schemas and reads their calls."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from ._text import Json, json_text

Tool: TypeAlias = Callable[..., Any] | Mapping[str, Any]
Tools: TypeAlias = Json | Sequence[Tool]

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class TypedTool:
    """A function with annotated parameters, or a class that Pydantic reads as an object."""

    def __init__(self, tool: Callable[..., Any]) -> None:
        try:
            from pydantic import TypeAdapter
        except ImportError as error:
            raise ImportError(f"{error}: a function or a class as a tool needs it") from error

        if not hasattr(tool, "__name__"):
            raise TypeError(f"a tool must have a __name__, which a {type(tool).__name__} lacks")
        self.tool, self.name = tool, tool.__name__
        self._parameters: list[inspect.Parameter] = []
        if not isinstance(tool, type):
            self._parameters = list(inspect.signature(tool, eval_str=True).parameters.values())
        self._adapter: TypeAdapter[Any] = TypeAdapter(
            tool if isinstance(tool, type) else self._model_of_parameters()
        )

    def _model_of_parameters(self) -> Any:
        """Each name is an alias, since a model's own fields cannot be `json` or `_id`."""
        from pydantic import Field, create_model

        fields: dict[str, Any] = {}
        for index, parameter in enumerate(self._parameters):
            if parameter.kind not in _NAMED:
                raise TypeError(
                    f"a tool takes its arguments by name, so {self.name} cannot have the "
                    f"{parameter.kind.description} parameter {parameter.name!r}"
                )
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field_{index}"] = Annotated[hint, Field(alias=parameter.name)], default
        return create_model(self.name, **fields)

    def entry(self) -> dict[str, Any]:
        """The tool's definition. Its docstring is its description."""
        from pydantic.json_schema import GenerateJsonSchema

        class Untitled(GenerateJsonSchema):
            """A title that repeats its key only makes the prompt longer."""

            def field_title_should_be_set(self, schema: Any) -> bool:
                return False

        schema = self._adapter.json_schema(schema_generator=Untitled)
        # A class that holds itself is only a reference, but templates look for `properties`.
        if reference := schema.pop("$ref", None):
            schema |= schema["$defs"][reference.rpartition("/")[2]]
        if schema.get("type") != "object":
            raise TypeError(f"a class as a tool must have fields, which {self.name} does not")
        schema.pop("title", None)
        description = schema.pop("description", None)
        if not isinstance(self.tool, type):
            description = inspect.getdoc(self.tool)
        return {"name": self.name, "description": description, "parameters": schema}

    def read(self, arguments: str) -> Any:
        """An instance of the class, or the keywords for the function with their values typed."""
        from pydantic.fields import FieldInfo

        value = self._adapter.validate_json(arguments)
        if isinstance(self.tool, type):
            return value
        # The function has its own defaults, but for those that are written as a `Field`.
        return {
            parameter.name: getattr(value, field)
            for field, parameter in zip(type(value).model_fields, self._parameters, strict=True)
            if field in value.model_fields_set or isinstance(parameter.default, FieldInfo)
        }


class ToolList:
    """A caller's tools as JSON text, and those of them that are functions or classes, by name."""

    def __init__(self, tools: Tools | None) -> None:
        if callable(tools):
            raise TypeError("tools must be a list, even of one tool")
        self.typed: dict[str, TypedTool] = {}
        if isinstance(tools, list | tuple):
            tools = [self._entry(tool) if callable(tool) else tool for tool in tools]
        self.text = json_text([] if tools is None else tools)

    def _entry(self, tool: Callable[..., Any]) -> dict[str, Any]:
        typed = TypedTool(tool)
        self.typed[typed.name] = typed
        return typed.entry()

    def read(self, name: str, arguments: str) -> Any:
        return self.typed[name].read(arguments) if name in self.typed else json.loads(arguments)
