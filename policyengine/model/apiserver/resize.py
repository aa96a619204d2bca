"""Whether a running pod can be given new resources in place.

`refusals` is the API server's validation and `infeasible` the kubelet's check. `differences` finds
the other changes to the pod's spec, which a resize cannot carry.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from policyengine.base.errors import Problem
from policyengine.base.json_paths import Path, dig, items_at
from policyengine.base.quantity import ZERO, Quantity, QuantityError, parse_quantity
from policyengine.model import versions
from policyengine.model.node import Node
from policyengine.model.pod import Amounts, Container, Pod, QoS, Resources
from policyengine.model.versions import Version

RESIZABLE = ("cpu", "memory")
_SIDES = ("requests", "limits")
_MIRROR = "kubernetes.io/config.mirror"

_RESIZED_FIELDS = (("resources", "requests"), ("resources", "limits"))
_QUANTITIES = (("emptyDir", "sizeLimit"), ("resourceFieldRef", "divisor"))
_EMPTY: tuple[object, ...] = (None, "", [])
_IN_ORDER = ("command", "args")
_ZERO_IS_DEFAULT = ("timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")


_KEEP_CLASS = {
    QoS.Guaranteed: "change requests and limits together, so that they stay equal",
    QoS.Burstable: "keep some CPU or memory request above zero and below its limit",
    QoS.BestEffort: "replace the pod: a BestEffort pod cannot be given CPU or memory",
}


class Change(NamedTuple):
    """One request or limit that differs."""

    container: Container | None
    """As it is in the new pod. None for `spec.resources`."""
    side: str
    resource: str
    old: Quantity | None
    new: Quantity | None
    path: Path

    @property
    def restarts(self) -> bool:
        return self.container is not None and restarts_on(self.container, self.resource)

    @property
    def tightens_memory(self) -> bool:
        if (self.side, self.resource) != ("limits", "memory") or self.new is None:
            return False
        return self.old is None or self.new < self.old

    @property
    def label(self) -> str:
        return f"{self.resource} {self.side.removesuffix('s')}"

    def __str__(self) -> str:
        return f"the {self.label} of {self.container.title if self.container else 'the pod'}"


def restarts_on(container: Container, resource: str) -> bool:
    wanted = {"resourceName": resource, "restartPolicy": "RestartContainer"}
    return wanted in items_at(container.data, "resizePolicy")


def changes(old: Pod, new: Pod) -> list[Change]:
    """The requests and limits that differ, after defaulting: the pod's, then its containers'."""
    before = {container.name: container.resources for container in old.all_containers}
    own = (pod.resources or Resources({}, {}) for pod in (old, new))
    found = list(_changes(None, (*new.path, "spec"), *own))
    for each in new.all_containers:
        if each.name in before:
            found += _changes(each, each.path or (), before[each.name], each.resources)
    return found


def _changes(
    container: Container | None, holder: Path, old: Resources, new: Resources
) -> Iterator[Change]:
    for side in _SIDES:
        was: Amounts = getattr(old, side)
        now: Amounts = getattr(new, side)
        for name in sorted(was.keys() | now.keys()):
            if was.get(name) != now.get(name):
                path = (*holder, "resources", side, name)
                yield Change(container, side, name, was.get(name), now.get(name), path)


def refusals(old: Pod, new: Pod, version: Version) -> list[Problem]:
    """Why the API server would refuse the resize. It does not check that `new` is a valid pod.

    A problem has no `help` if the only way out is to replace the pod.
    """
    if barred := _barred(old, new, version):
        return [barred]
    changed = changes(old, new)
    found = [refusal for change in changed for refusal in _refuse(change, version)]
    if old.qos is not new.qos:
        where = changed[0].path[:-2] if changed else (*new.path, "spec")
        message = f"the QoS class would change from {old.qos} to {new.qos}"
        found.insert(0, Problem(where, message, _KEEP_CLASS[old.qos]))
    return found


def _barred(old: Pod, new: Pod, version: Version) -> Problem | None:
    """Why this pod takes no resize at all."""
    spec = (*new.path, "spec")
    if not version.has(versions.IN_PLACE_RESIZE):
        gate = versions.IN_PLACE_RESIZE.gate
        return Problem(spec, f"Kubernetes {version} resizes pods only with the {gate} gate on")
    if _MIRROR in old.annotations:
        return Problem(spec, "static pods cannot be resized", "edit its file on the node instead")
    pod_level = old.uses_pod_resources or new.uses_pod_resources
    if pod_level and not version.has(versions.POD_LEVEL_RESIZE):
        return Problem((*spec, "resources"), "pods with pod-level resources cannot be resized")
    if dig(old.spec, ("os", "name")) == "windows":
        return Problem((*spec, "os"), "Windows pods cannot be resized")
    if [c.name for c in old.all_containers] != [c.name for c in new.all_containers]:
        message = "containers cannot be added, removed, renamed or reordered"
        advice = "replace the pod, or if a webhook adds one, declare it in `injectedContainers`"
        return Problem((*spec, "containers"), message, advice)
    return None


def _refuse(change: Change, version: Version) -> Iterator[Problem]:
    container = change.container
    is_sidecar = container is not None and container.is_sidecar
    feature = versions.SIDECAR_RESIZE if is_sidecar else versions.INIT_CONTAINER_RESIZE
    if container and container.is_init and not version.has(feature):
        kind = "a sidecar" if is_sidecar else "an init container"
        why = f"Kubernetes {version} does not resize {kind}"
        yield Problem(change.path, f"{change} cannot change: {why}")
    elif change.resource not in RESIZABLE:
        yield Problem(change.path, f"{change} cannot change: only CPU and memory can be resized")
    elif change.new is None:
        yield Problem(change.path, f"{change} cannot be removed", "keep it, with a new value")
    elif change.tightens_memory and not (
        change.restarts or version.has(versions.MEMORY_LIMIT_DECREASE)
    ):
        verb = "added" if change.old is None else "lowered"
        message = f"{change} cannot be {verb} without a restart in Kubernetes {version}"
        yield Problem(change.path, message, "replace the pod: resizePolicy cannot change")


def infeasible(old: Pod, new: Pod, node: Node) -> str | None:
    """Why the kubelet would never make a resize that the API server accepted."""
    changed = {change.resource for change in changes(old, new)}
    if not changed:
        return None
    if not node.version.has(versions.IN_PLACE_RESIZE):
        return f"its kubelet has the {versions.IN_PLACE_RESIZE.gate} gate off"
    if new.qos is QoS.Guaranteed and (manager := _static_manager(node, changed)):
        return f"the pod is Guaranteed, and the {manager} manager's policy is static"
    return beyond_allocatable(old, new, node)


def _raised_requests(old: Pod, new: Pod) -> Iterator[tuple[str, Quantity]]:
    held, requests = old.scheduled_requests(), new.scheduled_requests()
    for resource in RESIZABLE:
        if (wanted := requests.get(resource, ZERO)) > held.get(resource, ZERO):
            yield resource, wanted


def beyond_allocatable(old: Pod, new: Pod, node: Node) -> str | None:
    for resource, wanted in _raised_requests(old, new):
        if wanted > (most := node.allocatable_of(resource)):
            return f"the pod would request {wanted} of {resource}, and {most} is allocatable"
    return None


def deferred(old: Pod, new: Pod, node: Node, others: Sequence[Pod]) -> str | None:
    """Why the kubelet would wait with a feasible resize until one of the node's other pods goes."""
    for resource, wanted in _raised_requests(old, new):
        taken = sum((each.scheduled_requests().get(resource, ZERO) for each in others), ZERO)
        if wanted > (left := node.allocatable_of(resource) - taken):
            return f"the pod would request {wanted} of {resource}, and the other pods leave {left}"
    return None


def _static_manager(node: Node, changed: set[str]) -> str | None:
    """The resource manager that bars this change to a Guaranteed pod."""
    kubelet, has = node.kubelet, node.version.has
    barred = changed if has(versions.STATIC_POLICY_BARS_OWN_RESOURCE) else RESIZABLE
    pins_cpus = kubelet.cpu_policy == "static" and not has(versions.EXCLUSIVE_CPU_RESIZE)
    pins_memory = kubelet.memory_policy == "Static" and not has(versions.EXCLUSIVE_MEMORY_RESIZE)
    if pins_cpus and "cpu" in barred:
        return "CPU"
    return "memory" if pins_memory and "memory" in barred else None


def differences(first: object, second: object, path: Path, defaulted: bool) -> Iterator[Path]:
    """The paths at which two pod specs differ, other than in requests and limits.

    If `defaulted`, `first` was exported from a cluster, and what the cluster added is ignored.
    """
    if path[-2:] in _RESIZED_FIELDS or first == second:
        return
    if defaulted and _is_filled_in(first, second, path):
        return
    if path[-1:] == ("resources",):
        first, second = first or {}, second or {}
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from differences(first.get(key), second.get(key), (*path, key), defaulted)
    elif isinstance(first, list) and isinstance(second, list):
        if defaulted and path[-1] not in _IN_ORDER:
            yield from _missing_items(first, second, path)
        elif len(first) != len(second):
            yield path
        else:
            for index, pair in enumerate(zip(first, second, strict=True)):
                yield from differences(*pair, (*path, index), defaulted)
    elif not (first in _EMPTY and second in _EMPTY) and not _same_amount(first, second, path):
        yield path


def _is_filled_in(export: object, written: object, path: Path) -> bool:
    if written is None or (export is None and not written):
        return True  # The server leaves out most fields that are false, zero or empty.
    if path[-1:] == ("nodeSelectorTerms",):
        # A DaemonSet replaces them with the name of one node.
        return dig(export, (0, "matchFields")) is not None
    return written == 0 and path[-1] in _ZERO_IS_DEFAULT


def _missing_items(exported: list[Any], written: list[Any], path: Path) -> Iterator[Path]:
    """Controllers and webhooks add items anywhere: a StatefulSet puts its claims first."""
    by_name: dict[str, list[Any]] = {}
    for item in exported:
        by_name.setdefault(str(dig(item, ("name",))), []).append(item)
    for index, item in enumerate(written):
        namesakes = by_name.get(str(dig(item, ("name",))), ())
        found = (list(differences(each, item, (*path, index), True)) for each in namesakes)
        yield from min(found, key=len, default=[(*path, index)])


def _same_amount(first: object, second: object, path: Path) -> bool:
    try:
        return path[-2:] in _QUANTITIES and parse_quantity(first) == parse_quantity(second)
    except QuantityError:
        return False
