"""Builds scopes: the context given with flags, plus that found among a scope's own manifests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from policyengine.base.errors import Error, Errors, flatten
from policyengine.base.json_paths import ShapeError
from policyengine.evaluator.scoping.members import Members
from policyengine.evaluator.settings.config import Config
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.runtime.program import Eviction
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.outlines import Identity, Outline
from policyengine.manifests.reader import read
from policyengine.model.context import CONTEXT_KINDS, NODE_KINDS, Context
from policyengine.model.workloads import ANY, WORKLOAD, WORKLOADS

if TYPE_CHECKING:
    from policyengine.model.eviction.usage import Measurements

CRD = "CustomResourceDefinition"
SURROUNDINGS = frozenset([*CONTEXT_KINDS, *NODE_KINDS])
"""The kinds that shape the effective pod or describe nodes. They are read before any verdict."""


def read_given(config: Config) -> tuple[list[Manifest], list[Manifest]]:
    """The context objects, CRDs included, and the descriptions of nodes."""
    objects, nodes = list[Manifest](), list[Manifest]()
    for source in config.context:
        found = [source] if isinstance(source, Manifest) else list(read(source))
        objects += [each for each in found if each.kind not in NODE_KINDS]
        nodes += [each for each in found if each.kind in NODE_KINDS]
    if not config.nodes and all(each.kind == "SriovNetworkNodePolicy" for each in nodes):
        return [*objects, *nodes], []  # As context, policies alone make no node.
    if config.nodes:
        from policyengine.nodes.sources import read_nodes

        nodes += [source for source in config.nodes if isinstance(source, Manifest)]
        nodes += read_nodes([source for source in config.nodes if isinstance(source, str)])
    return objects, nodes


class Scopes:
    def __init__(
        self,
        config: Config,
        objects: Sequence[Manifest],
        nodes: Sequence[Manifest],
        evictions: Mapping[str, Eviction],
        usage: Measurements | None,
    ) -> None:
        self._config = config
        self._given: dict[str, list[Manifest]] = {}
        for each in objects:
            self._given.setdefault(each.kind, []).append(each)
        self._objects, errors = _usable([each for each in objects if each.kind in CONTEXT_KINDS])
        self._nodes = nodes
        if errors:
            raise Errors(errors)
        fleet = None
        if nodes:
            from policyengine.nodes.load import load_fleet

            fleet = load_fleet(nodes, config.settings.version)
        context = Context(config.settings, _data(self._objects, nodes))
        self.base = Scope(context, fleet or None, config.templates, evictions, usage)
        self.base.find = partial(self._find, ())
        self.base.outline_workloads = partial(self._outline_workloads, ())
        charts = (*config.charts, *(chart for each in config.clusters for chart in each.charts))
        self.base.charts = [(chart.path, chart.values) for chart in charts]

    def of(self, members: Sequence[Members]) -> Scope:
        """The scope of objects that are applied with these."""
        found = _distinct(each.of(SURROUNDINGS) for each in members)
        scope = self._with_found(found) if found else self.base.copy()
        scope.surroundings = scope if found else self.base
        scope.find = partial(self._find, members)
        scope.outline_workloads = partial(self._outline_workloads, members)
        scope.definitions = partial(_definitions, members)
        scope.is_cluster = any(each.is_cluster for each in members)
        return scope

    def _find(self, members: Sequence[Members], kind: str) -> list[Manifest]:
        if kind != WORKLOAD:
            return self._of_kinds(members, None if kind == ANY else frozenset([kind]))
        found = self._of_kinds(members, self.workload_kinds)
        return [each for each in found if Subject(each, self.base).roles]

    def _outline_workloads(self, members: Sequence[Members]) -> list[Outline]:
        if len(members) != 1 or not self.workload_kinds.isdisjoint(self._given):
            return list(map(Outline.of, self._find(members, WORKLOAD)))
        return members[0].outlined(self.workload_kinds)

    @cached_property
    def workload_kinds(self) -> frozenset[str]:
        from policyengine.model.pod_templates import KNOWN, kinds_of

        return frozenset([*WORKLOADS, *kinds_of({**KNOWN, **self._config.templates})])

    def _of_kinds(self, members: Sequence[Members], kinds: frozenset[str] | None) -> list[Manifest]:
        found = _distinct(each.of(kinds) for each in members)
        named = self._given if kinds is None else sorted(kinds)
        if given := [each for name in named for each in self._given.get(name, ())]:
            # The version of an object that is about to be applied replaces the one that was given.
            replaced = {each.identity for each in found}
            return [*found, *(each for each in given if each.identity not in replaced)]
        return found

    def _with_found(self, found: Sequence[Manifest]) -> Scope:
        """What cannot be used is left out, with an error, so that the rest is still checked."""
        scope = self.base.copy()
        objects, scope.errors = _usable([each for each in found if each.kind in CONTEXT_KINDS])
        replaced = set(map(_identity, objects))
        kept = [each for each in self._objects if _identity(each) not in replaced]
        nodes = [each for each in found if each.kind in NODE_KINDS]
        data = _data([*kept, *objects], [*self._nodes, *nodes])
        scope.context = Context(self._config.settings, data)
        if nodes:
            from policyengine.nodes.load import load_fleet

            try:
                scope.fleet = load_fleet(self._nodes, scope.context.version, nodes) or None
            except Error as error:
                scope.errors += flatten(error)
        return scope


def _definitions(members: Sequence[Members], identity: Identity) -> list[Manifest]:
    return _distinct([each.definitions(identity) for each in members])


def _distinct(lists: Iterable[list[Manifest]]) -> list[Manifest]:
    """A named file is a member both of its directory and of the files named with it."""
    first, *more = [*filter(None, lists)] or [[]]
    return list({m.place: m for each in (first, *more) for m in each}.values()) if more else first


def _identity(manifest: Manifest) -> tuple[str, str, str]:
    return manifest.kind, manifest.namespace or "", manifest.name or ""


def _data(manifests: Iterable[Manifest], nodes: Sequence[Manifest]) -> list[dict[str, object]]:
    ordered = sorted(manifests, key=lambda each: (_identity(each), repr(each.data)))
    objects = [each.data | {"kind": each.kind} for each in ordered]
    if not (objects or nodes):
        return []
    from policyengine.model.apiserver.operator_objects import with_operator_objects

    return with_operator_objects(objects, [each.data for each in nodes])


def _usable(manifests: Sequence[Manifest]) -> tuple[list[Manifest], list[Error]]:
    """Those that the model can use, and an error for each of the others."""
    usable, errors = [], []
    for manifest in manifests:
        from policyengine.model.apiserver.context_objects import check_context_object

        try:
            check_context_object(manifest.data | {"kind": manifest.kind})
        except ShapeError as error:
            errors.append(manifest.error(error.path, str(error)))
        else:
            usable.append(manifest)
    return usable, errors
