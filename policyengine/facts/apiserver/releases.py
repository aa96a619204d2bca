"""Whether the target release serves an object's kind, fields and values, and which others do."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Path, dig, dotted, prefixes
from policyengine.facts.origins import Origin
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of, reads
from policyengine.model import versions
from policyengine.model.context import Context
from policyengine.model.workloads import api_group
from policyengine.schema import api_versions, registry
from policyengine.schema.release_gaps import Gap, GapFinder, Standing
from policyengine.schema.validate import Violation

_DECODING = ("type", "additionalProperties")


class Features:
    """What the target cluster has, by its version and its declared feature gates."""

    sidecars: Annotated[bool, "Init containers with `restartPolicy: Always`."]
    in_place_resize: Annotated[bool, "Resizing a running pod, and `resizePolicy`."]
    pod_level_resources: Annotated[bool, "`spec.resources`."]
    container_restart_rules: Annotated[bool, "Any `restartPolicy` on any container."]
    whole_hugepages: Annotated[bool, "Refusing hugepages that are no multiple of the page size."]
    zone_in_schedule_refused: Annotated[bool, "Refusing `TZ=` in a CronJob's `schedule`."]

    def __init__(self, context: Context) -> None:
        has = context.version.has
        self.sidecars = has(versions.SIDECARS)
        self.in_place_resize = has(versions.IN_PLACE_RESIZE)
        self.pod_level_resources = has(versions.POD_LEVEL_RESOURCES)
        self.container_restart_rules = has(versions.CONTAINER_RESTART_RULES)
        self.whole_hugepages = has(versions.WHOLE_HUGEPAGES)
        self.zone_in_schedule_refused = has(versions.ZONE_IN_SCHEDULE_REFUSED)


@fact_of(Subject)
def features(subject: Subject) -> Features:
    """What the target cluster has."""
    return subject.context.derived(Features)


class UnservedKind:
    """A kind that its built-in `apiVersion` has in no known release, or a slip in the two."""

    api_version: Annotated[str, "The version as written."]
    served_in: Annotated[str | None, "Another version that has the kind, or the one meant."]
    meant: Annotated[str | None, "The kind that it is most likely a misspelling of."]

    def __init__(self, api_version: str, served_in: str | None, meant: str | None) -> None:
        self.api_version = api_version
        self.served_in = served_in
        self.meant = meant


class UnservedVersion:
    """An `apiVersion` of a built-in kind that the target cluster, or a later one, lacks."""

    name: Annotated[str, "The version as written."]
    added_in: Annotated[int | None, "The later minor version that adds it, if one does."]
    removed_in: Annotated[int | None, "The minor version that removed it, if one has."]
    current: Annotated[str | None, "The version to use; absent if the target has no such kind."]

    def __init__(
        self, name: str, added_in: int | None, removed_in: int | None, current: str | None
    ) -> None:
        self.name = name
        self.added_in = added_in
        self.removed_in = removed_in
        self.current = current

    def origin(self, field: str | None) -> Origin | None:
        return Origin(("apiVersion",))


class Prerelease:
    """An alpha or beta `apiVersion` that the target release has."""

    name: Annotated[str, "The version as written."]
    is_on_by_default: Annotated[bool, "Whether it is served without `--runtime-config`."]
    removed_in: Annotated[int | None, "The later minor version that removes it, if one does."]
    successor: Annotated[str | None, "A more mature version that the target release has too."]

    def __init__(self, name: str, kind: str, minor: int) -> None:
        served = api_versions.versions_of(kind)[name]
        current = api_versions.current(kind, minor)
        self.name = name
        self.is_on_by_default = api_versions.is_on_by_default(name, served)
        self.removed_in = served.removed
        self.successor = None if current == name else current

    def origin(self, field: str | None) -> Origin | None:
        return Origin(("apiVersion",))


class ReleaseGap:
    """A field or a value that releases take differently."""

    what: Annotated[str, "The field, with its value if that is what matters, ready to print."]
    standing: Annotated[Standing, "What the target release makes of it."]
    is_assumed: Annotated[bool, "Neither the release nor the gate that decides it was stated."]
    is_essential: Annotated[bool, "If it is dropped, the pod runs, but not as it was meant to."]
    added_in: Annotated[int | None, "The first minor version with it, even if behind a gate."]
    default_in: Annotated[int | None, "The first minor version that takes it with no gate set."]
    removed_in: Annotated[int | None, "The first minor version that no longer takes it."]
    gate: Annotated[str | None, "Its feature gate."]
    reason: Annotated[str | None, "Why a later release refuses the value."]

    def __init__(self, gap: Gap, version: versions.Version) -> None:
        feature, self.path = gap.feature, gap.path
        self._on_key = gap.value is None or isinstance(gap.value, dict)
        self.what = f"`{dotted(gap.path)}{'' if self._on_key else f': {gap.value}'}`"
        if isinstance(gap.value, dict):
            self.what += " as it is written"
        self.standing, self.is_essential = gap.standing, gap.is_essential
        self.gate = (feature and feature.gate) or None
        self.is_assumed = not (version.is_stated or self.gate in version.gates)
        self.added_in = gap.added_in or (feature and feature.first_release)
        since = max(feature.since if feature else 0, self.added_in or 0)
        self.default_in = since if 0 < since <= versions.NEWEST else None
        self.removed_in, self.reason = gap.removed_in, gap.reason

    def origin(self, field: str | None) -> Origin | None:
        return Origin(self.path, on_key=self._on_key and isinstance(self.path[-1], str))


@fact_of(Subject)
def is_version_stated(subject: Subject) -> bool:
    """Whether `kube_version` was given. If not, the cluster may be any release from it on."""
    return subject.context.version.is_stated


@fact_of(Subject)
def is_past_known_releases(subject: Subject) -> bool:
    """Whether the target is newer than every release whose kinds and fields are known."""
    return subject.context.version.minor > versions.NEWEST


@fact_of(Subject)
def is_release_known(subject: Subject) -> bool:
    """True if the target's own schema is known. If not, the rule is not evaluated."""
    minor = subject.context.version.minor
    if (nearest := versions.with_schema(minor)) != minor:
        raise MissingContext(
            f"the fields of Kubernetes 1.{minor} are not known, so those of 1.{nearest} were used",
            help="update policyengine" if minor > nearest else "confirm with `--dry-run=server`",
        )
    return True


@fact_of(Subject)
def unserved_version(subject: Subject) -> UnservedVersion | None:
    """Its `apiVersion`, if the kind is built in and the target release lacks that version."""
    return subject.context.derived(_unserved_version, subject.manifest.api_version, subject.kind)


def _unserved_version(context: Context, name: str | None, kind: str) -> UnservedVersion | None:
    if name is None or not registry.is_validated(name, kind):
        return None
    served, minor = api_versions.versions_of(kind).get(name), context.version.minor
    if served is not None and served.by(minor):
        return None
    current = api_versions.current(kind, minor)
    if served is not None and served.since > minor:
        return UnservedVersion(name, served.since, None, current)
    return UnservedVersion(name, None, served and served.removed, current)


@fact_of(Subject)
def prerelease(subject: Subject) -> Prerelease | None:
    """Its `apiVersion`, if that is an alpha or beta one of a built-in kind."""
    return subject.context.derived(_prerelease, subject.manifest.api_version or "", subject.kind)


def _prerelease(context: Context, name: str, kind: str) -> Prerelease | None:
    served, minor = api_versions.versions_of(kind).get(name), context.version.minor
    if served is None or not served.by(minor) or api_versions.is_stable(name) or kind == "Rollout":
        return None
    return Prerelease(name, kind, minor)


@reads("CustomResourceDefinition")
@fact_of(Subject)
def unserved_kind(subject: Subject) -> UnservedKind | None:
    """Its kind, if no release has it there. Built-in kinds have `unserved_version` instead."""
    name, kind = subject.manifest.api_version, subject.kind
    if name is None or registry.is_validated(name, kind):
        return None
    from policyengine.schema.near_misses import slip

    found = slip(name, kind, subject.context.version.minor)
    if found is None or (api_group(name), kind) in subject.scope.derived(_custom_kinds):
        return None
    return UnservedKind(name, *found)


def _custom_kinds(scope: Scope) -> set[tuple[str, str]]:
    return {registry.defined_by(crd.data) for crd in scope.objects("CustomResourceDefinition")}


@fact_of(Subject)
def release_gaps(subject: Subject) -> list[ReleaseGap]:
    """Its fields and values that the target release, or a later one, drops or refuses."""
    manifest, context = subject.manifest, subject.context
    finder = context.derived(_finder, manifest.api_version or "", subject.kind)
    if not (gaps := finder.find(manifest.data)):
        return []
    # The server looks no further into what it drops, and lets an existing value stay.
    dropped = {gap.path for gap in gaps if gap.standing == Standing.Dropped}
    previous = subject.previous
    return [
        ReleaseGap(gap, context.version)
        for gap in sorted(gaps, key=lambda gap: [str(step).zfill(9) for step in gap.path])
        if gap.value is None
        or not (
            not dropped.isdisjoint(prefixes(gap.path))
            or (gap.reason and previous and dig(previous.data, gap.path) == gap.value)
        )
    ]


def _finder(context: Context, api_version: str, kind: str) -> GapFinder:
    return GapFinder(api_version, kind, context.version)


def without_release_gaps(violations: list[Violation], subject: Subject) -> list[Violation]:
    """Leaves out those that only say that the release lacks something: `release_gaps` has them."""
    if not (violations and (gaps := release_gaps(subject))):
        return violations
    paths: dict[Standing, set[Path]] = {standing: set() for standing in Standing}
    for gap in gaps:
        if not gap.reason:
            paths[gap.standing].add(gap.path)
    explained = paths[Standing.NotYetAdded] | paths[Standing.Removed]
    unchecked = paths[Standing.Dropped] | paths[Standing.Refused] | paths[Standing.Taken]
    return [
        each
        for each in violations
        if each.path not in explained
        # What the server drops, it has decoded first.
        and (each.keyword in _DECODING or unchecked.isdisjoint(prefixes(each.path)))
    ]
