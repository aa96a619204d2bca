"""What compiled rules call, besides `values`: loops, aggregates, patterns, and their limits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

from policyengine.base.errors import Error, MissingContext
from policyengine.base.quantity import ZERO, Quantity
from policyengine.base.regex import regex
from policyengine.language.runtime.values import show

T = TypeVar("T")

MAX_STEPS = 1_000_000
MAX_LENGTH = 1_000_000
MAX_BITS = 8192
HIDDEN = "(hidden)"
_EXAMPLES = 3
_SHORT = 256


class Root:
    """The base of the record whose facts are a declaration's top-level names."""

    steps = 0
    suspects: dict[object, Callable[[], None]]
    """If a rule that reads other objects fails: each raises NotEvaluated if those are at fault."""

    @property
    def confidential(self) -> bool:
        return False

    def each(self, items: Collection[T] | None) -> Collection[T]:
        if items is None:
            return ()
        self.steps += len(items)
        if self.steps > MAX_STEPS:
            raise Error(f"it passed the limit of {MAX_STEPS:,} loop steps for one object")
        return items

    def need(self, context: str) -> None:
        """Raise MissingContext unless the context was supplied."""

    def conceal(self, value: Any, certain: bool = False) -> Any:
        """Makes a value safe to print. It may stem from this object, or `certain`ly is secret."""
        revealing = value is not None and not isinstance(value, bool)
        return HIDDEN if revealing and (certain or self.confidential) else value

    def disclose(self, value: Any, certain: bool = False) -> Any:
        if self.conceal(value, certain) is not value:
            raise Error("its mutation would copy a confidential value into the patch")
        return value


def interpolate(*parts: Any) -> str:
    text: str = bounded("".join(map(show, parts)))
    return text


def bounded(value: Any) -> Any:
    """Keeps a chain of `let`s from doubling a value without end."""
    if isinstance(value, Quantity):
        if value.nano.bit_length() > MAX_BITS:
            raise Error(f"a number passed the limit of {MAX_BITS} bits")
    elif len(value) > MAX_LENGTH:
        raise Error(f"a text or list passed the limit of {MAX_LENGTH:,} in length")
    return value


def concatenate(one: Iterable[T] | None, other: Iterable[T] | None) -> list[T]:
    joined: list[T] = bounded([*(one or ()), *(other or ())])
    return joined


def parameter(values: dict[str, Any], name: str) -> Any:
    if name not in values:
        raise MissingContext(f"the parameter `{name}` is not set")
    return values[name]


def matches(text: str, pattern: str) -> bool:
    return (_search_short if len(text) <= _SHORT else _search)(text, pattern)


def _search(text: str, pattern: str) -> bool:
    return regex(pattern).search(text) is not None


_search_short = lru_cache(maxsize=1024)(_search)


def aggregate_count(items: Iterable[Any]) -> Quantity:
    return Quantity.of(len(items if isinstance(items, list) else list(items)))


def aggregate_sum(items: Iterable[Quantity]) -> Quantity:
    return sum(items, ZERO)


def aggregate_min(items: Iterable[Quantity]) -> Quantity | None:
    return min(items, default=None)


def aggregate_max(items: Iterable[Quantity]) -> Quantity | None:
    return max(items, default=None)


def aggregate_first(items: Iterable[T]) -> T | None:
    return next(iter(items), None)


def trail_among(value: Any, items: Iterable[tuple[Any, T]]) -> T:
    """The trail of the first item that is this value."""
    return next(trail for item, trail in items if item == value)


def examples(evidence: Iterator[list[T]]) -> list[T]:
    return list(chain.from_iterable(islice(evidence, _EXAMPLES)))


aggregate_all = all
aggregate_any = any
