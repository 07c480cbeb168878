"""Errors for arguments of the wrong type that say what to pass.

A wrong argument tends to fail somewhere below the call, as "'str' object has no attribute
'_native'". `explained` catches such an error, compares the arguments with the function's
annotations, and reports the first that does not fit. A call that succeeds is not checked, so it
costs next to nothing, and whatever quacks well enough keeps working.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, SupportsIndex, TypeVar, cast, get_args, get_origin

T = TypeVar("T")

_NAMES = {
    NoneType: "None",
    bool: "True or False",
    bytes: "bytes",
    float: "a number",
    int: "an integer",
    SupportsIndex: "an integer",
    str: "str",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
}
_PLURALS = {int: "integers", str: "strings", Callable: "functions", Mapping: "dicts"}
# Where those come from that a new user is likely to lack.
_MAKERS = {
    "CompiledGrammar": "maskwright.compile(grammar, vocabulary)",
    "Grammar": "Grammar.from_json_schema(schema) or one of its kin",
    "LanguageModel": "maskwright.transformers.Model(model, tokenizer)",
    "Matcher": "maskwright.compile(grammar, vocabulary).matcher()",
    "Vocabulary": "Vocabulary.from_tokenizer(tokenizer) or Vocabulary.from_pretrained(name)",
}
_DUCKS: dict[object, str] = {int: "__index__", SupportsIndex: "__index__", float: "__float__"}


class _Unpack(typing.Generic[T]):
    """Stands for `typing_extensions.Unpack`, which only type checkers import."""


def _choices(hint: Any) -> tuple[Any, ...]:
    choices = get_args(hint) if get_origin(hint) in (typing.Union, UnionType) else (hint,)
    return tuple(Mapping if typing.is_typeddict(choice) else choice for choice in choices)


def _is_list(hint: Any) -> bool:
    kind = get_origin(hint)
    return isinstance(kind, type) and issubclass(kind, Iterable) and not issubclass(kind, Mapping)


def _fits(value: object, hint: Any) -> bool:
    """Whether `value` is of the right kind, whatever its items are. In doubt, it is."""
    kind = get_origin(hint) or hint
    if kind is Literal:
        return any(isinstance(value, type(choice)) for choice in get_args(hint))
    if kind in _DUCKS:
        return hasattr(value, _DUCKS[kind])
    if _is_list(hint):
        return isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    if kind is Any or not isinstance(kind, type):
        return True
    if getattr(kind, "_is_protocol", False) or inspect.isabstract(kind):
        methods = getattr(kind, "__abstractmethods__", None) or vars(kind)
        public = [name for name in methods if not name.startswith("_")]
        if public:
            return all(hasattr(value, name) for name in public)
    return isinstance(value, kind)


def _describe(hint: Any) -> str:
    kind = get_origin(hint) or hint
    if kind is Literal:
        return ", ".join(f'"{choice}"' for choice in get_args(hint))
    if _is_list(hint):
        items = [_PLURALS.get(get_origin(it) or it) for it in _choices(get_args(hint)[0])]
        of = " or ".join(filter(None, items))
        return ("a tuple" if kind is tuple else "a list") + (f" of {of}" if of else "")
    if kind in _NAMES:
        return _NAMES[kind]
    name = get_args(hint)[0].__name__ if kind is type else kind.__name__
    return f"a {name} (from {_MAKERS[name]})" if name in _MAKERS else f"a {name}"


def fault(name: str, value: object, hint: Any) -> str | None:
    """What is wrong with `value` as the argument `name`, if anything."""
    fitting = [choice for choice in _choices(hint) if _fits(value, choice)]
    if not fitting:
        *others, last = dict.fromkeys(map(_describe, _choices(hint)))
        wanted = f"{', '.join(others)} or {last}" if others else last
        found = "None" if value is None else f"a {type(value).__name__}"
        if isinstance(value, str) and any(map(_is_list, _choices(hint))):
            found = "one string"
        return f"{name} must be {wanted}, not {found}"
    faults = [next(_faults_inside(name, value, choice), None) for choice in fitting]
    return faults[0] if all(faults) else None


def _faults_inside(name: str, value: object, hint: Any) -> Iterator[str]:
    parts: list[tuple[str, object, Any]] = []
    if isinstance(value, list | tuple) and _is_list(hint):
        parts = [(f"{name}[{at}]", item, get_args(hint)[0]) for at, item in enumerate(value)]
        if get_origin(hint) is tuple:
            parts = [(*part[:2], own) for part, own in zip(parts, get_args(hint), strict=False)]
    elif isinstance(value, Mapping) and get_origin(hint) is Mapping:
        key_hint, value_hint = get_args(hint)
        parts = [(f"a key of {name}", key, key_hint) for key in value]
        parts += [(f"{name}[{key!r}]", item, value_hint) for key, item in value.items()]
    return filter(None, (fault(*part) for part in parts))


def _faults(function: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> Iterator[str]:
    names = {**vars(sys.modules["maskwright"]), "Unpack": _Unpack, "Array": Any}
    try:
        given = inspect.signature(function).bind(*positional, **named).arguments
        hints = typing.get_type_hints(function, localns=names)
    # Python has said what is missing or too much, or an annotation is for type checkers alone.
    except (TypeError, NameError):
        return
    for name, value in given.items():
        hint = hints.get(name, Any)
        arguments = [(name, value, hint)]
        if get_origin(hint) is _Unpack:
            options = typing.get_type_hints(get_args(hint)[0], localns=names)
            if unknown := value.keys() - options.keys():
                what = "a grammar option" if "key_order" in options else "an option"
                yield f"{min(unknown)!r} is not {what}; they are {', '.join(options)}"
            arguments = [(key, item, options.get(key, Any)) for key, item in value.items()]
        yield from filter(None, (fault(*argument) for argument in arguments))


def explained(target: T) -> T:
    """Decorates a function, or the constructor and each public method of a class."""
    if isinstance(target, type):
        for name, member in list(vars(target).items()):
            if name == "__init__" or not name.startswith("_"):
                if isinstance(member, classmethod | staticmethod):
                    setattr(target, name, type(member)(explained(member.__func__)))
                elif inspect.isfunction(member):
                    setattr(target, name, explained(member))
        return target
    function = cast(Callable[..., Any], target)

    @functools.wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        try:
            return function(*positional, **named)
        except (TypeError, AttributeError) as error:
            if (found := next(_faults(function, positional, named), None)) is None:
                raise
            raise TypeError(found) from error

    return cast(T, call)
