"""A cluster's classes, slices and claims, and whether they say enough to judge a pod."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from policyengine.base.errors import BadValue, MissingContext, NotEvaluated
from policyengine.base.json_paths import Json, dig, items_at
from policyengine.model import versions
from policyengine.model.context import Settings
from policyengine.model.dra import fields
from policyengine.model.dra.claims import (
    Claim,
    Claims,
    Exported,
    Key,
    Request,
    Spec,
    read_spec,
    read_status,
)
from policyengine.model.dra.classes import class_for, name_of, of_group
from policyengine.model.dra.slices import Layout, Slice, Traits, read_slice
from policyengine.model.fleet import Fleet, set_of
from policyengine.model.pod import Pod
from policyengine.model.resource_names import DEVICE_CLASS

Selects = Callable[[str, Traits], bool]
"""Evaluates a CEL selector. Raises BadValue where the scheduler would fail, or NotEvaluated."""

_CLAIM, _TEMPLATE = "ResourceClaim", "ResourceClaimTemplate"
_EXTENDED = "extended resources"
"""Names the claim that the scheduler has made for those of a running pod."""


_LISTINGS = {
    _CLAIM: "resourceclaims -A",
    _TEMPLATE: "resourceclaimtemplates -A",
    "DeviceClass": "deviceclasses",
    "ResourceSlice": "resourceslices",
}


def _export(kind: str) -> str:
    return f"give the output of `kubectl get {_LISTINGS[kind]} -o yaml` with --context"


def _not_given(kind: str, name: str) -> MissingContext:
    return MissingContext(f"the {kind} {name} was not given", help=_export(kind))


def without_plugin(fleet: Fleet, resource: str) -> int:
    """The nodes on which no device plugin has an extended resource."""
    return set_of(not node.allocatable.get(resource) for node in fleet.nodes)


class Inventory:
    """`running` gives pods with their namespaces and nodes. Raises MissingContext."""

    def __init__(
        self,
        fleet: Fleet,
        objects: Callable[[str], list[Json]],
        settings: Settings,
        cel: Selects,
        running: Iterable[tuple[Json, str, int]],
    ) -> None:
        self.fleet = fleet
        self.resources: set[str] = set()
        """The extended resources that pods ask for and DeviceClasses supply."""
        self.running: dict[Key, set[str]] = {}
        """The running pods that use each claim."""
        self._objects, self._settings, self._cel = objects, settings, cel
        self._unseen = 0
        """The nodes of running pods whose claims were not given."""
        self._verdicts: dict[tuple[str, Traits], bool | str] = {}
        self._obstacles: dict[Request, MissingContext | None] = {}
        self._slices = self._read_slices()
        self._layout = Layout(self.fleet, self._slices)
        self._selectors = self._read_classes()
        self.exported = self._read_statuses()
        for pod, namespace, node in running:
            for _, kind, source in _sources(pod.get("spec"), pod):
                if kind == _CLAIM and (namespace, source) in self.exported:
                    self.running.setdefault((namespace, source), set()).add(name_of(pod))
                elif not self._is_modelled(kind, (namespace, source)):
                    self._unseen |= 1 << node

    def read(self, claims: Claims, pod: Pod, namespace: str, written: Json) -> None:
        """Adds the claims that a pod names. `written` is its object, which may have a status."""
        for name, kind, source in _sources(pod.spec, written):
            if not (claims.running or self._settings.version.has(versions.DYNAMIC_RESOURCES)):
                raise MissingContext("resource claims are modelled from Kubernetes 1.34")
            key = namespace, source
            if spec := self._spec(kind, key):
                if kind == _TEMPLATE or all(each.key != key for each in claims.each):
                    self._add(claims, Claim(name, spec, key if kind == _CLAIM else None))
            elif claims.running:
                self._add(claims, Claim(name, Spec(obstacle=_not_given(kind, source))))
            elif self._settings.has_all(kind):
                claims.absent = f"the {kind} {source} does not exist in the namespace {namespace}"
            else:
                raise _not_given(kind, source)

    def read_extended(self, claims: Claims, requests: Mapping[str, int], nodes: int) -> None:
        """Adds the claims that the scheduler makes for extended resources on some of the nodes."""
        has = self._settings.version.has
        for resource, size in sorted(requests.items()):
            name = class_for(resource, self._objects, self._settings.version)
            if name and nodes & self.fleet.derived(without_plugin, resource):
                if resource.startswith(DEVICE_CLASS) and not has(versions.CLASSES_AS_RESOURCES):
                    # 1.34.3 schedules such a pod anywhere, and gives it no device.
                    raise MissingContext(f"`{DEVICE_CLASS}` is modelled from Kubernetes 1.35")
                self.resources.add(resource)
                if all(each.name != _EXTENDED for each in claims.each):
                    spec = Spec((Request(resource, name, (), size),), resource=resource)
                    self._add(claims, Claim(resource, spec))

    def fits(self, request: Request, device: Traits) -> bool | str:
        """Whether the class's selectors and then the request's pass, or how one of them fails."""
        for expression in self._selectors[request.device_class] + request.selectors:
            key = expression, device
            if key not in self._verdicts:
                try:
                    self._verdicts[key] = self._cel(expression, device)
                except BadValue as error:
                    self._verdicts[key] = error.message
            if self._verdicts[key] is not True:
                return self._verdicts[key]
        return True

    def layout(self, fleet: Fleet) -> Layout:
        return self._layout if fleet is self.fleet else Layout(fleet, self._slices)

    def _read_statuses(self) -> dict[Key, Exported]:
        found = {}
        for key, claim in self._named[_CLAIM].items():
            with fields.reading(_CLAIM, key[1]):
                if status := read_status(claim):
                    found[key] = status
        return found

    def _spec(self, kind: str, key: Key) -> Spec | None:
        if (item := self._named[kind].get(key)) is None:
            return None
        with fields.reading(kind, key[1]):
            return read_spec(item, ("spec",) if kind == _CLAIM else ("spec", "spec"))

    def _is_modelled(self, kind: str, key: Key) -> bool:
        spec = self._spec(kind, key)
        if spec is None or spec.obstacle:
            return False
        return all(request.device_class in self._selectors for request in spec.requests)

    def _add(self, claims: Claims, claim: Claim) -> None:
        spec = claim.spec
        obstacle, allocated = spec.obstacle, claims.running or claim.key in self.exported
        for request in () if obstacle else spec.requests:
            name = request.device_class
            if name in self._selectors:
                if request not in self._obstacles:
                    self._obstacles[request] = self._obstacle(request)
                obstacle = obstacle or self._obstacles[request]
            elif self._selectors and self._settings.has_all("DeviceClass") and not allocated:
                claims.absent = f"the DeviceClass {name} does not exist"
            else:
                obstacle = _not_given("DeviceClass", name)
        if obstacle and not allocated:
            raise obstacle.with_traceback(None)
        claims.each.append(claim._replace(spec=spec._replace(obstacle=obstacle)))

    def _obstacle(self, request: Request) -> MissingContext | None:
        layout, of_class, seen = self._layout, Request("", request.device_class), False
        if of_group(self._objects("DeviceTaintRule")):
            return MissingContext("DeviceTaintRules are not modelled")
        try:
            for node in range(len(self.fleet)):
                for device in layout.devices(node):
                    seen = seen or bool(self.fits(of_class, device.traits))
                    if not self.fits(request, device.traits):
                        continue
                    if device.traits.obstacle:
                        return device.traits.obstacle
                    if self._unseen >> node & 1:
                        message = (
                            "running pods hold devices, and their ResourceClaims were not given"
                        )
                        return MissingContext(message, help=_export(_CLAIM))
        except NotEvaluated as unknown:
            return MissingContext(unknown.message, help="try the pod on a cluster")
        # Drivers publish slices, so a repository has none, however complete it is.
        settings = self._settings
        listed = "ResourceSlice" in settings.whole_kinds or (settings.complete and self._slices)
        if not (seen or listed):
            return MissingContext(
                f"no ResourceSlice gives these nodes a device of the class {request.device_class}",
                help=_export("ResourceSlice"),
            )
        return layout.flaw(whole_pools=request.size is None)

    def _read_slices(self) -> list[Slice]:
        slices = list(map(read_slice, of_group(self._objects("ResourceSlice"))))
        counts = Counter((each.pool, each.generation) for each in slices)
        newest = dict(sorted(counts.keys()))
        strict = self._settings.version.has(versions.WHOLE_DEVICE_POOLS)
        usable = []
        for each in slices:
            partial = counts[each.pool, each.generation] != each.siblings
            if strict and each.generation < newest[each.pool]:
                continue
            if partial and not self._settings.has_all("ResourceSlice"):
                message = "a pool's ResourceSlices are not as many as its `resourceSliceCount`"
                for _, traits in each.devices:
                    traits.obstacle = MissingContext(message, help=_export("ResourceSlice"))
            elif partial and strict:
                usable.append(each._replace(devices=()))
                continue
            usable.append(each)
        return usable

    def _read_classes(self) -> dict[str, tuple[str, ...]]:
        found = {}
        for item in of_group(self._objects("DeviceClass")):
            with fields.reading("DeviceClass", name := name_of(item)):
                found[name] = fields.expressions(fields.inside(item, ("spec",)), ("spec",))
        return found

    @cached_property
    def _named(self) -> dict[str, dict[Key, Json]]:
        def key(item: Json) -> Key:
            namespace = dig(item, ("metadata", "namespace")) or self._settings.namespace
            return str(namespace), name_of(item)

        return {
            kind: {key(item): item for item in of_group(self._objects(kind))}
            for kind in (_CLAIM, _TEMPLATE)
        }


def _sources(spec: object, written: Json) -> Iterator[tuple[str, str, str]]:
    """Each claim's name in the pod, with the kind and the name of the object that describes it."""
    statuses = items_at(written, "status", "resourceClaimStatuses")
    made = {str(each.get("name")): each.get("resourceClaimName") for each in statuses}
    for claim in items_at(spec, "resourceClaims"):
        name = str(claim.get("name"))
        if source := claim.get("resourceClaimName") or made.get(name):
            yield name, _CLAIM, str(source)
        elif name not in made:
            yield name, _TEMPLATE, str(claim.get("resourceClaimTemplateName"))
    if source := dig(written, ("status", "extendedResourceClaimStatus", "resourceClaimName")):
        yield _EXTENDED, _CLAIM, str(source)
