"""Compiled rule files, ready to run. Loading one needs neither the parser nor the checker."""

import importlib
import marshal
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from types import FunctionType
from typing import Any, NamedTuple

from policyengine.base.errors import BadValue, Error, NotEvaluated
from policyengine.base.quantity import Quantity
from policyengine.language.runtime import operations, values

Trail = tuple[Any, tuple[Any, ...]]
"""A value, and the keys that lead on from it. A key `(x,)` is the item or key x itself."""
Evidence = tuple[str | None, Any, Trail]
"""An expression as written, its value, and its trail. With no expression it is only a place."""
Edit = tuple[str, Trail, Any]
_Function = Callable[[operations.Root], Any]


class Failure(NamedTuple):
    """A requirement that did not hold."""

    clause: int
    message: str
    help: str | list[str] | None
    because: str | list[str] | None
    evidence: list[Evidence]
    at: Trail | None
    loops: tuple[Trail, ...]
    """The loop variables, innermost first."""
    edits: tuple[Edit, ...]


class Key(NamedTuple):
    """One key of an eviction order, for one pod."""

    text: str
    value: Any
    order: Any
    """An int, bool or str that sorts as the value does."""
    descending: bool


def _among_others(function: _Function, secrets: bool, root: operations.Root) -> Iterator[Any]:
    """Runs a rule that reads other objects, which may be at fault, or be confidential."""
    root.suspects = {}
    try:
        yield from function(root)
    except Exception as error:
        for blame in () if isinstance(error, NotEvaluated) else root.suspects.values():
            blame()
        if secrets and isinstance(error, BadValue):
            raise Error("it could not use a value, which is not shown for a Secret") from None
        raise


_import = cache(importlib.import_module)


class Declaration:
    def __init__(self, pack: "Pack", packed: dict[str, Any]) -> None:
        self.pack = pack
        self.name: str = packed["name"]
        self.line: int = packed["line"]
        self.doc: str = packed["doc"]
        self.text: str = packed["text"]
        self.needs: list[str] = packed["needs"]
        self.reads: list[str] = packed["reads"]
        """The kinds of the other objects that it looks at."""
        self.parameters: list[str] = packed["parameters"]
        self.globals: list[str] = packed["globals"]
        self._packed = packed

    @cached_property
    def run(self) -> _Function:
        """Linked on first use, so that a run imports only the facts that it reads."""
        namespace = self.pack.namespace
        for module, function in self._packed["imports"]:
            imported = _import(module)
            if function:
                namespace[f"function {function}"] = getattr(imported, function)
        for identifier, number in self._packed["numbers"].items():
            namespace[identifier] = Quantity(*number)
        linked = FunctionType(marshal.loads(self._packed["code"]), namespace)
        secrets: bool | None = self._packed["secrets"]
        return linked if secrets is None else partial(_among_others, linked, secrets)


class Rule(Declaration):
    """Running it yields the fields of a `Failure` for each requirement that does not hold."""

    def __init__(self, pack: "Pack", packed: dict[str, Any]) -> None:
        super().__init__(pack, packed)
        self.kinds: dict[str, tuple[str, ...]] = packed["kinds"]
        """What follows `on`, each with the API groups that its schema is for."""
        self.outcomes: list[str] = packed["outcomes"]
        """The outcome of each requirement, indexed by `Failure.clause`."""
        self.properties: frozenset[str] = packed["properties"]
        """What follows `is`, in the rule or for its pack."""
        self.link: str | None = packed["link"]
        self.tags: tuple[str, ...] = packed["tags"]


class Eviction(Declaration):
    def rank(self, root: operations.Root) -> tuple[str | None, list[Key]]:
        """The `exempt` condition that holds, as written, or else the keys to sort by."""
        exempt, keys = self.run(root)
        return exempt, list(map(Key._make, keys))


class Parameter:
    def __init__(self, packed: dict[str, Any]) -> None:
        self.name: str = packed["name"]
        self.doc: str = packed["doc"]
        self.type: str = packed["type"]
        self.required: bool = packed["required"]
        self.default: Any = packed["default"]
        self._packed = packed

    def read(self, value: Any) -> Any:
        """A JSON value as rules see it."""
        return self._read(value, self.name, self._packed["shape"])

    def _read(self, value: Any, written: str, shape: list[str]) -> Any:
        inner = partial(self._read, shape=shape[1:])
        if shape[:1] == ["list"]:
            return values.as_list(value, written, inner)
        if shape and value is not None:
            entries = values.as_mapping(value, written).items()
            return {key: inner(v, f"{written}.{key}") for key, v in entries if v is not None}
        converter = self._packed["converter"]
        item = getattr(values, converter)(value, written) if converter else value
        choices = self._packed["choices"]
        return values.as_choice(item, written, choices) if choices else item


class Test:
    def __init__(self, packed: dict[str, Any]) -> None:
        self.name: str = packed["name"]
        self.line: int = packed["line"]
        self.setups: list[tuple[str, str, bool, int]] = packed["setups"]
        """The keyword; a path or text; whether it is inline text; and the line."""
        self.expectations: list[tuple[str, str | None, str | None, int]] = packed["expectations"]
        """An outcome, "admit" or "no"; the rule; words that the finding holds; and the line."""


class Pack:
    """One rule file."""

    def __init__(self, name: str, file: str, packed: dict[str, Any]) -> None:
        self.name = name
        self.file = file
        self.rules = [Rule(self, rule) for rule in packed["rules"]]
        self.evictions = [Eviction(self, eviction) for eviction in packed["evictions"]]
        self.tests = [Test(test) for test in packed["tests"]]
        self.parameters = {each["key"]: Parameter(each) for each in packed["parameters"]}
        """By name, or for one that it imports, by `pack/name`."""
        self.values = {
            name: parameter.read(parameter.default)
            for name, parameter in self.parameters.items()
            if not parameter.required
        }
        self.namespace = vars(values) | vars(operations) | {"parameters": self.values}
        self.namespace["load"] = _import

    def parameters_of(self, pack: str) -> dict[str, str]:
        """The keys of the parameters that it has from that pack, by their names."""
        return {
            parameter.name: key
            for key, parameter in self.parameters.items()
            if (key.rpartition("/")[0] or self.name) == pack
        }
