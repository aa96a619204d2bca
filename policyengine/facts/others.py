"""The other objects that a rule reads with `objects` and `all_objects`, as they are written."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from policyengine.base.errors import Error, MissingContext
from policyengine.base.json_paths import Json, ShapeError, dig
from policyengine.facts.index import Index
from policyengine.facts.origins import GivenObjects
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Pod, Subject
from policyengine.manifests.manifest import Manifest
from policyengine.model.workloads import api_group
from policyengine.schema import registry

Kinds = tuple[tuple[str, tuple[str, ...]], ...]
Values = Callable[[Json], list[Any]]
Lookup = tuple[str, Values, Callable[[], list[Any]]]
"""A relation, and the values of another object and of the subject that must stand in it."""

_EVERY = ""
_WORTH_AN_INDEX = 4


class _Listing:
    """Some of a scope's objects, with the indexes that rules have asked for."""

    def __init__(self) -> None:
        self.items: list[Json] = []
        self.positions: dict[object, range] = {}
        """By the place of an object, which is listed once for each of its pods."""
        self._indexes: dict[object, Index] = {}

    def besides(self, subject: Subject, lookups: Sequence[Lookup]) -> list[Json]:
        own, items = self.positions.get(subject.written.place, range(0)), self.items
        if lookups and len(items) > _WORTH_AN_INDEX:
            found = [self._look_up(subject, *lookup) for lookup in lookups]
            fewest = min(found, key=lambda parts: sum(map(len, parts)))
            return [items[at] for at in sorted({*chain(*fewest)}) if at not in own]
        return items[: own.start] + items[own.stop :]

    def _look_up(
        self, subject: Subject, relation: str, theirs: Values, ours: Callable[[], list[Any]]
    ) -> list[Sequence[int]]:
        # `theirs` is made anew for each subject, but its code is the same.
        key = (relation, theirs.__code__)
        if key not in self._indexes:
            steps = subject.steps

            def values(item: Json) -> list[Any]:
                subject.steps = 0
                return theirs(item)

            self._indexes[key] = Index(relation, self.items, values)
            subject.steps = steps
        return self._indexes[key].candidates(ours)


class _Others:
    """All that is kept for one scope. Each part is made when a rule first asks for it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._given = scope.derived(GivenObjects)
        self._namespaces: dict[Kinds, dict[str | None, list[Manifest]]] = {}
        self._listings: dict[object, _Listing] = {}
        self._workloads: dict[int, list[Json]] = {}
        self._misshapen: dict[int, bool] = {}
        self.pods: dict[int, Pod] = {}

    def listing(self, kinds: Kinds, namespace: str | None, with_pods: bool) -> _Listing:
        """The namespace None has the cluster-wide objects, and `_EVERY` has all."""
        key = (kinds, namespace, with_pods)
        if key in self._listings:
            return self._listings[key]
        if kinds not in self._namespaces:
            self._namespaces[kinds] = _by_namespace(self._scope, kinds)
        listing = _Listing()
        for manifest in self._namespaces[kinds].get(namespace, ()):
            items = self._with_pods(manifest) if with_pods else [manifest.data]
            self._given.manifests |= dict.fromkeys(map(id, items), manifest)
            start = len(listing.items)
            listing.positions[manifest.place] = range(start, start + len(items))
            listing.items += items
        return self._listings.setdefault(key, listing)

    def _with_pods(self, manifest: Manifest) -> list[Json]:
        """Its data once for each pod that can be read, as it is by identity that one is found."""
        if id(manifest) not in self._workloads:
            found = self._workloads[id(manifest)] = []
            for role in Subject(manifest, self._scope).each_role():
                data = dict(manifest.data) if role.role else manifest.data
                with suppress(ShapeError):
                    if role.template is not None:
                        self.pods[id(data)] = role.pod
                        found.append(data)
        return self._workloads[id(manifest)]

    def blame(self, items: list[Json]) -> None:
        """Raises MissingContext if one of them has a value of the wrong type."""
        from policyengine.facts.apiserver.schema import faults
        from policyengine.schema.validate import Flaw

        for other in (self._given.manifests[id(item)] for item in items):
            if id(other) not in self._misshapen:
                found = faults(Subject(other, self._scope))
                self._misshapen[id(other)] = any(each.flaw == Flaw.WrongType for each in found)
            if self._misshapen[id(other)]:
                place = f" at {other.file}:{other.line}" if other.file else ""
                message = f"it reads {other.kind} {other.name}{place}, which is not valid"
                raise MissingContext(message, help="mend that first")


def other_objects(
    subject: Subject,
    kinds: Kinds,
    everywhere: bool,
    lookups: Sequence[Lookup],
    with_pods: bool = False,
) -> list[Json]:
    others, found = subject.scope.derived(_Others), []
    own = subject.manifest.namespace or subject.context.settings.namespace
    for namespace in (_EVERY,) if everywhere else (own, None):
        if (listing := others.listing(kinds, namespace, with_pods)).items:
            found += listing.besides(subject, lookups)
    if found:
        subject.suspects[kinds] = partial(others.blame, found)
    return found


def other_workloads(
    subject: Subject, kinds: Kinds, everywhere: bool, lookups: Sequence[Lookup]
) -> list[Json]:
    """Only those that have a pod."""
    return other_objects(subject, kinds, everywhere, lookups, with_pods=True)


def pod_of(subject: Subject, workload: Json | None) -> Pod | None:
    if workload is None:
        return None
    if workload is subject.object and subject.template is not None:
        return subject.pod
    if pod := subject.scope.derived(_Others).pods.get(id(workload)):
        return pod
    raise Error("it read the `pod` of something that has none")


def _by_namespace(scope: Scope, kinds: Kinds) -> dict[str | None, list[Manifest]]:
    found = {
        each.place: each
        for kind, groups in kinds
        for each in scope.objects(kind)
        if registry.is_of(each.api_version, kind, groups)
    }.values()
    named = {each.kind for each in found if each.namespace}
    namespaces: dict[str | None, list[Manifest]] = {_EVERY: list(found)}
    for each in found:
        namespaced = scope.derived(_is_namespaced, each.api_version, each.kind, each.kind in named)
        key = (each.namespace or scope.context.settings.namespace) if namespaced else None
        namespaces.setdefault(key, []).append(each)
    return namespaces


def _is_namespaced(scope: Scope, api_version: str | None, kind: str, named: bool) -> bool:
    """`named`: some object of the kind names a namespace."""
    if registry.is_validated(api_version, kind):
        return registry.is_namespaced(kind)
    for crd in scope.objects("CustomResourceDefinition"):
        if registry.defined_by(crd.data) == (api_group(api_version), kind):
            return bool(dig(crd.data, ("spec", "scope")) != "Cluster")
    # With no CRD, go by convention: ClusterIssuer and GatewayClass, but not RayCluster.
    return named or not re.search(r"Cluster.|Class$", kind)
