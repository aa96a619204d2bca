"""The text of `resize.on.starting`, read as Go's JSON decoder reads it."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from policyengine.base.errors import Error
from policyengine.base.quantity import ZERO, Quantity, QuantityError, parse_quantity

if TYPE_CHECKING:
    from policyengine.model.context import Settings
    from policyengine.model.node import Node


KEY = "resize.on.starting"
_MAX_LENGTH = 256 * 1024


class Entry(NamedTuple):
    name: str = ""
    cpu: Quantity | None = None
    ignored: tuple[str, ...] = ()
    """Keys that mean nothing to the kubelet."""


class Annotation(NamedTuple):
    entries: tuple[Entry, ...] = ()
    unreadable: str | None = None
    """Why the kubelet drops the whole annotation."""

    def entry_of(self, container: str) -> Entry | None:
        """The last entry for a name wins."""
        return next((entry for entry in reversed(self.entries) if entry.name == container), None)

    def cpu_of(self, container: str) -> Quantity | None:
        """To the kubelet, a missing `cpu` is zero."""
        entry = self.entry_of(container)
        return None if entry is None else entry.cpu or ZERO


class _Unreadable(Exception):
    pass


class _Number(str):
    """A JSON number as it is spelt: a quantity reads the digits, never a float."""


def switch(settings: "Settings", node: "Node | None") -> bool | None:
    """Whether the kubelet honours the annotation, if that is known."""
    own = node.kubelet.startup_resize if node else None
    return settings.startup_resize if own is None else own


def read(value: object) -> Annotation:
    if value is None or value == "":
        return Annotation()
    if not isinstance(value, str):
        return Annotation(unreadable="it is not a string")
    return _read(value)


def serialised(value: object) -> str | None:
    """The string meant by a value that was left unquoted, so that YAML read it as a list."""
    if not isinstance(value, list):
        return None
    text = _dump(value)
    return None if read(text).unreadable else text


def with_cpu(value: object, container: str, cpu: Quantity | None) -> str | None:
    """The annotation with one container's boost set or removed. None if nothing is left."""
    import json

    text = serialised(value) or value
    entries, unreadable = read(text)
    if unreadable:
        raise Error(f"`{KEY}` cannot be edited, since {unreadable}")
    try:
        items = json.loads(str(text)) if entries else []
    except ValueError:
        raise Error(f"`{KEY}` cannot be edited, since a number in it is too long") from None
    own = [index for index, entry in enumerate(entries) if entry.name == container]
    if cpu is None:
        items = [item for index, item in enumerate(items) if index not in own]
    elif own:
        kept = {key: item for key, item in items[own[-1]].items() if key.lower() != "cpu"}
        items[own[-1]] = {**kept, "cpu": str(cpu)}
    else:
        items.append({"name": container, "cpu": str(cpu)})
    return _dump(items) if items else None


def _dump(items: list[Any]) -> str:
    import json

    return json.dumps(items, ensure_ascii=False, separators=(", ", ":"))


@lru_cache(maxsize=256)
def _read(text: str) -> Annotation:
    try:
        if len(text) > _MAX_LENGTH:
            raise _Unreadable("it is past the limit of 256 KiB on annotations")
        items = _decode(text)
        if items is None:
            return Annotation()
        if not isinstance(items, list):
            raise _Unreadable("it is not a JSON array")
        # A quantity reads its own bytes and undoes no escapes, so "\u0034" is not 4.
        raw = _decode(re.sub(r"\\.", "?", text)) if "\\" in text else items
        return Annotation(tuple(map(_entry, range(1, len(items) + 1), items, raw)))
    except _Unreadable as reason:
        return Annotation(unreadable=str(reason))


def _decode(text: str) -> Any:
    """Objects come as tuples of pairs, since every repeat of a key is decoded."""
    import json

    def refuse(word: str) -> NoReturn:
        raise _Unreadable(f"it is not JSON: `{word}` is not a value")

    try:
        return json.loads(
            text,
            object_pairs_hook=tuple,
            parse_int=_Number,
            parse_float=_Number,
            parse_constant=refuse,
        )
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip().partition("\n")[0][:20]
        where = f"at `{rest}`" if rest else "too early"
        raise _Unreadable(f"it is not JSON: it breaks off {where}") from None
    except RecursionError:
        raise _Unreadable("it is nested too deeply") from None


def _entry(number: int, pairs: Any, raw: Any) -> Entry:
    entry, ignored = Entry(), []
    if pairs is None:
        return entry
    if not isinstance(pairs, tuple):
        raise _Unreadable(f"entry {number} is not an object")
    for (key, value), (_, spelt) in zip(pairs, raw, strict=True):
        if key.lower() == "cpu":
            entry = entry._replace(cpu=_cpu(number, value, spelt))
        elif key.lower() != "name":
            ignored.append(key)
        elif type(value) is str:
            entry = entry._replace(name=value)
        elif value is not None:
            raise _Unreadable(f"the name in entry {number} is not a string")
    return entry._replace(ignored=tuple(ignored))


def _cpu(number: int, value: object, spelt: object) -> Quantity | None:
    try:
        if spelt is None:
            return None
        return parse_quantity(spelt.strip() if isinstance(spelt, str) else spelt)
    except QuantityError:
        shown = f"`{value}`" if isinstance(value, str) else "the cpu"
        raise _Unreadable(f"{shown} in entry {number} is not a quantity") from None
