"""Finds the fields and values of an object on which the target release and others differ.

Only the branches of a kind that lead to such a field are walked.
"""

from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from policyengine.base.cache import cached
from policyengine.base.json_paths import Json, Path
from policyengine.model.versions import NEWEST, OLDEST_SCHEMA, Feature, Version, with_schema
from policyengine.schema.api_versions import versions_of
from policyengine.schema.gated_fields import ROWS, Allowed, Barred, Gated

_HERE = ""
"""In a branch, the key of the checks on the field itself. Each is a standing, and then either
the index of a row or the releases that add and remove the field."""


class Standing(StrEnum):
    """How the target release takes a field or a value that other releases take differently."""

    Taken = "Taken"
    Dropped = "Dropped"
    Refused = "Refused"
    NotYetAdded = "NotYetAdded"
    Removed = "Removed"
    RemovedLater = "RemovedLater"


class Gap(NamedTuple):
    standing: Standing
    path: Path
    value: Any = None
    """If it is the value that matters, and not the field."""
    feature: Feature | None = None
    added_in: int | None = None
    removed_in: int | None = None
    reason: str | None = None
    is_essential: bool = False


class GapFinder:
    def __init__(self, api_version: str, kind: str, version: Version) -> None:
        served = versions_of(kind).get(api_version)
        name = served.definition if served and served.by(with_schema(version.minor)) else None
        key = repr((name, version.minor, sorted(version.gates.items()))).encode()
        self._branches = cached("gaps", key, lambda: _branches(name, version)) if name else {}

    def find(self, data: Json) -> list[Gap]:
        found: list[Gap] = []
        _walk(data, self._branches, (), found)
        return found


def _walk(holder: Json, branches: Json, path: Path, found: list[Gap]) -> None:
    for key in holder:
        if key not in branches or key == _HERE:
            continue
        value, branch = holder[key], branches[key]
        if _HERE in branch:
            for check in branch[_HERE]:
                _check(check, value, holder, (*path, key), found)
        if type(value) is list:
            for index, item in enumerate(value):
                if isinstance(item, dict):
                    _walk(item, branch, (*path, key, index), found)
        elif isinstance(value, dict):
            _walk(value, branch, (*path, key), found)


def _check(check: Any, value: Any, holder: Json, path: Path, found: list[Gap]) -> None:
    standing, index, added_in, removed_in = check
    row = None if index is None else ROWS[index]
    if row is None or standing == Standing.NotYetAdded:
        found.append(Gap(Standing(standing), path, None, row and row.feature, added_in, removed_in))
    elif isinstance(row, Gated):
        if value not in (None, []) and (row.matters is None or row.matters(value, holder)):
            found.append(
                Gap(Standing.Dropped, path, feature=row.feature, is_essential=row.is_essential)
            )
    else:
        is_list = type(value) is list
        for position, item in enumerate(value if is_list else [value]):
            if item is not None and (why := row.test(item, holder)):
                where = (*path, position) if is_list else path
                gap = Gap(Standing(standing), where, item, row.feature)
                if isinstance(row, Barred):
                    gap = gap._replace(removed_in=row.feature.since, reason=str(why))
                found.append(gap)


def _branches(root: str, version: Version) -> Json:
    from policyengine.schema import releases

    minor = with_schema(version.minor)
    rows: dict[str, list[tuple[list[str], int]]] = {}
    for index, row in enumerate(ROWS):
        title, *steps = row.field.split(".")
        rows.setdefault(title, []).append((steps, index))

    @cache
    def branches(name: str) -> Json:
        had_in: dict[str, list[int]] = {}
        for release in range(OLDEST_SCHEMA, NEWEST + 1):
            for key in releases.definition(name, release).get("properties", ()):
                had_in.setdefault(key, []).append(release)
        fields, own = releases.definition(name, minor).get("properties", {}), {}
        for key, field in fields.items():
            inner = field.get("items", field).get("$ref", "").rpartition("/")[2]
            if inner and key != "status" and not inner.endswith(".JSONSchemaProps"):
                own[key] = branches(inner)
        gates: dict[str, int] = {}
        for steps, index in rows.get(name.rpartition(".")[2], ()):
            gates.setdefault(steps[0], index)
            if steps[0] in fields and (standing := _standing(ROWS[index], version)):
                own = _with_check(own, steps, (standing.value, index, None, None))
        check: tuple[str, int | None, int | None, int | None]
        for key, had in had_in.items():
            removed_in = had[-1] + 1 if had[-1] < NEWEST else None
            if key not in fields and had[-1] > minor:
                check = Standing.NotYetAdded.value, gates.get(key), had[0], removed_in
            # If the whole type goes, that is said of its `apiVersion`, or of the field that has it.
            elif removed_in and releases.definition(name, removed_in):
                gone = Standing.RemovedLater if key in fields else Standing.Removed
                check = gone.value, None, None, removed_in
            else:
                continue
            own = _with_check(own, [key], check)
        return {key: branch for key, branch in own.items() if branch}

    return branches(root)


def _standing(row: Gated | Allowed | Barred, version: Version) -> Standing | None:
    has = version.has(row.feature)
    if isinstance(row, Gated):
        return None if has else Standing.Dropped
    if isinstance(row, Barred):
        return Standing.Removed if has else Standing.RemovedLater
    # The checks on single fields are those of the default release, which may have to be overruled.
    if has:
        return None if Version().has(row.feature) else Standing.Taken
    return Standing.Refused


def _with_check(branches: Json, steps: list[str], check: object) -> Json:
    """A copy, since a definition's branches are shared by all the fields of its type."""
    if not steps:
        return branches | {_HERE: [*branches.get(_HERE, ()), check]}
    return branches | {steps[0]: _with_check(branches.get(steps[0], {}), steps[1:], check)}
