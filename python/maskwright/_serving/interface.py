"""Checks at start-up that a server still has what a backend relies on.

A version's number says little: most releases change nothing that we touch, and a patch release can.
So a backend lists what it needs, and only a need that is not met stops the server.
"""

from __future__ import annotations

import dis
import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from .steps import logger

Needs: TypeAlias = Mapping[str, str | None]
"""Each `module:attribute`, and for a function the parameters that we count on, in their order."""


@dataclass(frozen=True)
class Server:
    """A serving stack, and the first and last of its releases that the backend is tested with."""

    name: str
    first: tuple[int, int]
    last: tuple[int, int]
    way_out: str

    def require(self, version: str, faults: Iterable[str]) -> None:
        """Stops the server if there is any fault, and names them all."""
        if listed := "; ".join(faults):
            raise RuntimeError(
                f"Maskwright cannot run in {self.name} {version}: {listed}. "
                f"Install {self.name} {self._tested()}, or {self.way_out}."
            )

    def report_if_untested(self, version: str) -> None:
        release = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if not self.first <= release <= self.last:
            logger.warning(
                "Maskwright is tested with %s %s. This is %s, which has all that it needs.",
                *(self.name, self._tested(), version),
            )

    def _tested(self) -> str:
        return " to ".join(f"{major}.{minor}" for major, minor in sorted({self.first, self.last}))


def unmet(needs: Needs) -> Iterator[str]:
    """A sentence for each need that the installed server does not meet."""
    for path, parameters in needs.items():
        name = path.replace(":", ".")
        try:
            found = _find(path)
        except (ImportError, AttributeError) as error:
            yield f"{name} is missing" + (f" ({error})" if isinstance(error, ImportError) else "")
            continue
        if parameters is not None and not _takes(found, parameters.split()):
            actual = _parameters(found) if callable(found) else []
            yield f"{name} takes ({', '.join(actual)}), not ({', '.join(parameters.split())})"


def unimplemented(*classes: type) -> Iterator[str]:
    """A sentence for each method that a server's base class asks of ours, and does not get."""
    for ours in classes:
        base = ours.__bases__[-1]
        for method in sorted(getattr(ours, "__abstractmethods__", ())):
            yield f"{base.__name__}.{method} is new, and has no implementation here"
        for method, theirs in inspect.getmembers(base, inspect.isfunction):
            if method.startswith("__") or getattr(ours, method) is theirs:
                continue
            asked = _parameters(theirs)
            own = inspect.signature(getattr(ours, method)).parameters
            is_open = any(it.kind is it.VAR_POSITIONAL for it in own.values())
            if len(asked) > len(own.keys() - {"self"}) and not is_open:
                yield f"{base.__name__}.{method} has new parameters: ({', '.join(asked)})"


def _find(path: str) -> Any:
    module, _, attributes = path.partition(":")
    *parents, last = attributes.split(".")
    owner = pkgutil.resolve_name(f"{module}:{'.'.join(parents)}")
    if isinstance(owner, type) and not hasattr(owner, last) and _instances_have(owner, last):
        return None
    return getattr(owner, last)


def _instances_have(owner: type, attribute: str) -> bool:
    """No instance exists at start-up, so this reads the class's fields and what its methods set."""
    fields = [name for base in owner.__mro__ for name in inspect.get_annotations(base)]
    methods = [inspect.unwrap(it) for _, it in inspect.getmembers(owner, inspect.isfunction)]
    code = (step for method in methods for step in dis.get_instructions(method))
    stored = (step.argval for step in code if step.opname == "STORE_ATTR")
    return attribute in fields or attribute in stored


def _parameters(function: Any) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name != "self"]


def _takes(function: Any, names: list[str]) -> bool:
    """Whether these are its first parameters, and any others can be left out."""
    if not callable(function) or _parameters(function)[: len(names)] != names:
        return False
    return all(
        it.default is not it.empty or it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        for it in inspect.signature(function).parameters.values()
        if it.name not in ("self", *names)
    )
