"""Finds where a value that a rule read is written in the object.

A record takes part by defining `origin(field)`, where a `field` of None means the record
itself. It returns None for a field that is not written anywhere as such.
"""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from policyengine.base.json_paths import Json, Path, dig, dotted
from policyengine.base.quantity import Quantity
from policyengine.language.runtime.program import Trail
from policyengine.language.runtime.values import same
from policyengine.manifests.manifest import Manifest


class Origin(NamedTuple):
    path: Path | None
    note: str | None = None
    """Where the value came from, if it is not simply written at `path`."""
    notes: Mapping[str, str] = {}
    """The same, for each key of a map."""
    on_key: bool = False
    encode: Callable[[Any], Any] | None = None
    """For a field that is part of a larger value at `path`: gives that value once the field is
    set to the argument. In both, None means absent."""


class WrittenAt:
    """The base of a record that is written, with all its fields, at one path."""

    _path: Path | None

    def origin(self, field: str | None) -> Origin | None:
        return Origin(self._path)


class Located(NamedTuple):
    origin: Origin
    exact: bool = False
    """False if the origin is only that of something that holds the value."""
    label: str | None = None
    """Such as "limits.cpu of container `app`"."""
    container: str | None = None
    other: Manifest | None = None
    """The other object that the value is in. It then has no `origin.path`."""
    other_path: Path | None = None


class GivenObjects:
    """The other objects that rules have been given in one scope, by the identity of their data."""

    def __init__(self, _scope: object) -> None:
        self.manifests: dict[int, Manifest] = {}
        self._holders: dict[int, Manifest] = {}
        self._searched = 0

    def holding(self, value: object) -> Manifest | None:
        if id(value) in self.manifests:
            return self.manifests[id(value)]
        if id(value) not in self._holders and self._searched < len(self.manifests):
            for manifest in islice(self.manifests.values(), self._searched, None):
                self._holders |= dict.fromkeys(_paths(manifest.data), manifest)
            self._searched = len(self.manifests)
        return self._holders.get(id(value))


class Locator:
    def __init__(self, subject: Any, data: Json) -> None:
        self._subject = subject
        self._data = data
        self._paths: dict[int, Path] = {}

    def locate(self, trail: Trail) -> Located:
        value, keys = trail
        found, owner = Located(Origin(None)), self._subject
        while True:
            field = keys[0] if keys else None
            owner = getattr(value, "subject", owner)
            foreign = owner is not self._subject
            if hasattr(value, "origin"):
                found = self._within(value, keys, found, foreign)
                found = found._replace(other=owner.written) if foreign else found
                origin = value.origin(field)
                if origin is not None and foreign:
                    origin = Locator(owner, owner.object)._extend(origin, keys[1:])
                    return _elsewhere(found, owner.written, origin)
                if origin is not None:
                    return found._replace(origin=self._extend(origin, keys[1:]), exact=True)
            elif isinstance(value, dict | list) and (path := self._path_of(value)) is not None:
                return found._replace(origin=self._extend(Origin(path), keys), exact=True)
            elif isinstance(value, dict | list) and (other := self.other_holding(value)):
                there = Locator(None, other.data)
                return _elsewhere(found, other, there._extend(Origin(there._path_of(value)), keys))
            if not keys or value is None:
                return found
            value, keys = _follow(value, field), keys[1:]

    def other_holding(self, value: object) -> Manifest | None:
        """The other object that a mapping or a list is part of."""
        given: GivenObjects = self._subject.scope.derived(GivenObjects)
        return given.holding(value)

    def _within(self, record: Any, keys: tuple[Any, ...], found: Located, foreign: bool) -> Located:
        own = None if foreign else record.origin(None)
        if own is not None and own.path is not None:
            found = found._replace(origin=Origin(own.path))
        if title := getattr(record, "title", None):
            plain = keys and all(isinstance(key, str) for key in keys)
            label = f"{dotted(keys)} of {title}" if plain else None
            found = found._replace(label=label, container=None if foreign else record.name)
        return found

    def _extend(self, origin: Origin, keys: tuple[Any, ...]) -> Origin:
        path, on_key = origin.path, origin.on_key
        note = (
            origin.notes.get(keys[0], origin.note) if keys and type(keys[0]) is str else origin.note
        )
        for key in keys:
            if path is None or key is None:
                return Origin(None, note)
            holder = dig(self._data, path)
            if isinstance(key, tuple):
                on_key = isinstance(holder, dict)
                key = key[0] if on_key else _index(holder, key[0])
            elif isinstance(key, Quantity):
                key = key.value + (len(holder) if key.value < 0 and holder else 0)
            path = None if key is None else (*path, key)
        return origin._replace(path=path, note=note, on_key=on_key)

    def _path_of(self, value: object) -> Path | None:
        self._paths = self._paths or _paths(self._data)
        return self._paths.get(id(value))


def _paths(data: Json) -> dict[int, Path]:
    """Of each mapping and list in it, by identity."""
    paths = {}
    pending: list[tuple[Any, Path]] = [(data, ())]
    while pending:
        holder, path = pending.pop()
        paths[id(holder)] = path
        entries = holder.items() if isinstance(holder, dict) else enumerate(holder)
        pending += [(v, (*path, key)) for key, v in entries if isinstance(v, dict | list)]
    return paths


def _elsewhere(found: Located, other: Manifest, origin: Origin) -> Located:
    here = origin._replace(path=None)
    return found._replace(origin=here, exact=True, other=other, other_path=origin.path)


def _follow(value: Any, key: Any) -> Any:
    if isinstance(key, tuple):
        return key[0]
    if isinstance(key, Quantity):
        return value[key.value] if -len(value) <= key.value < len(value) else None
    return value.get(key) if isinstance(value, dict) else getattr(value, key, None)


def _index(items: Any, wanted: Any) -> int | None:
    return next((at for at, item in enumerate(items or ()) if same(item, wanted)), None)
