"""Applies a manifest to the object that exists, and lists the changes that the server refuses."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from policyengine.base.json_paths import Json, Path, dig
from policyengine.model.versions import Version, with_schema
from policyengine.schema.release_gaps import GapFinder, Standing
from policyengine.schema.updates import immutability, stored
from policyengine.schema.updates.immutability import Forbidden, Update
from policyengine.schema.updates.merge import comparable, differences, merged


class Altered(NamedTuple):
    """An immutable field, and the places in it that differ."""

    field: Path
    differences: list[tuple[Path, Any, Any]]
    circumstance: str
    is_certain: bool
    """False if each difference may be only what the cluster has assigned or added."""


class Applied:
    def __init__(self, previous: Json, new: Json, definition: str, version: Version) -> None:
        field, minor = {"$ref": definition}, with_schema(version.minor)
        finder = GapFinder(new["apiVersion"], new["kind"], version)
        previous = previous | {"apiVersion": new["apiVersion"]}
        self._shows_more = stored.is_export(new) and not stored.is_export(previous)
        last = stored.last_applied(previous)
        self.live = stored.stored(_without_dropped(previous, finder))
        """The object as the cluster holds it."""
        new = {key: of for key, of in _without_dropped(new, finder).items() if key != "status"}
        self.result = stored.readmitted(merged(self.live, last, new, field, minor), self.live)
        """What it would hold next."""
        before, after = (comparable(each, field, minor) for each in (self.live, self.result))
        self.update = Update(before, after, version, new)

    def altered(self) -> Iterator[Altered]:
        update = self.update
        for row in immutability.IMMUTABLE.get(update.new["kind"], ()):
            if row.when and not row.when(update):
                continue
            free = [immutability.steps(each) for each in row.but(update).split()] if row.but else []
            for field in row.fields.split():
                path, (old, new) = immutability.steps(field), update.at(field)
                if old is None and row.once_set:
                    continue
                for steps in free:
                    old, new = _without(old, steps), _without(new, steps)
                if found := list(differences(old, new, path)):
                    certain = [each for each in found if self._is_certain(*each[1:])]
                    yield Altered(path, certain or found, row.circumstance, bool(certain))

    def _is_certain(self, old: Any, new: Any) -> bool:
        if old == stored.ASSIGNED:
            return bool(new == "None")  # No cluster assigns `clusterIP: None`.
        is_added = old is None or (isinstance(old, list) and len(new or ()) > len(old))
        return not (is_added and self._shows_more)

    def forbidden(self) -> Iterator[Forbidden]:
        if transitions := immutability.TRANSITIONS.get(self.update.new["kind"]):
            yield from transitions(self.update)


def _without_dropped(data: Json, finder: GapFinder) -> Json:
    dropped = [gap.path for gap in finder.find(data) if gap.standing == Standing.Dropped]
    data = deepcopy(data) if dropped else data
    for path in reversed(dropped):
        if path[-1] == "image" and isinstance(path[-2], int):
            del dig(data, path[:-2])[path[-2]]  # The whole volume goes.
            continue
        (dig(data, path[:-1]) or {}).pop(path[-1], None)
    return data


def _without(value: Any, steps: Path) -> Any:
    """A copy without that field, or any mapping that held nothing else."""
    step, rest = steps[0], steps[1:]
    if step == "*" and isinstance(value, list):
        return [_without(item, rest) for item in value]
    if not isinstance(value, dict) or step not in value:
        return value
    inner = _without(value[step], rest) if rest else None
    return {key: of for key, of in (value | {step: inner}).items() if key != step or inner}
