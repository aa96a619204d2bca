"""Tells from a pod's name alone which workload made it."""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from policyengine.base.errors import Error
from policyengine.model.eviction.usage import Measurements, PodStats
from policyengine.model.workloads import WORKLOADS

T = TypeVar("T")

GENERATED_POD = "generated Pod"
_CUSTOM = ""
_LONGEST_STEM = 58
"""The API server cuts a generated name's stem to this, then adds five characters."""
# Generated parts have no vowels, which tells `web-x7k2p` from a pod of another `web-cache`.
_GENERATED = "[0-9b-df-hj-np-tv-z]"
_CONTROLLERS = (*(kind for kind in WORKLOADS if kind != "Pod"), _CUSTOM)
_FORMS = (
    (re.compile("(.+-)[0-9]+"), ("StatefulSet", *_CONTROLLERS)),
    (
        re.compile(f"(.+){_GENERATED}{{5}}"),
        ("DaemonSet", "ReplicaSet", "ReplicationController", "Job", GENERATED_POD, _CUSTOM),
    ),
    (re.compile("(.+-)[0-9]+-[a-z0-9]{5}"), ("CronJob", "Job")),
    (re.compile(f"(.+-){_GENERATED}{{1,10}}-[a-z0-9]{{5}}"), ("Deployment", "Rollout", _CUSTOM)),
    (re.compile("(.+-)[0-9]+-[0-9]+-[a-z0-9]{5}"), ("CronJob",)),
    (re.compile(f"(?=.{{63}}$)(.+-){_GENERATED}{{5,15}}"), _CONTROLLERS),
    (re.compile(f"(.{{{_LONGEST_STEM}}}){_GENERATED}{{5}}"), _CONTROLLERS),
)
_SUFFIX = f"{_GENERATED}{{5}}"
_OWN_CLUSTER = f"(?:raycluster-)?{_SUFFIX}"
_TRAINING = ("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob")
# How operators name their pods: a form, the `pod.name` of the role that it stands for, and kinds.
# A workload with one role has its own name, which is the first group.
_OPERATOR_FORMS = tuple(
    (re.compile(form), role, kinds)
    for form, role, kinds in (
        (f"(.+)-head(?:-{_SUFFIX})?", "{}-head", ("RayCluster",)),
        (f"(.+)-worker-{_SUFFIX}", "{}", ("RayCluster",)),
        (f"(.+?)-{_OWN_CLUSTER}-head(?:-{_SUFFIX})?", "{}-head", ("RayJob", "RayService")),
        (f"(.+?)-{_OWN_CLUSTER}-(.+)-worker-{_SUFFIX}", "{}-{}", ("RayJob", "RayService")),
        (f"(.+)-{_SUFFIX}", "{}-submitter", ("RayJob",)),
        (f"(.+)-([^-]+)-[0-9]+-[0-9]+-{_SUFFIX}", "{}-{}", ("JobSet",)),
        (f"(.+)-([^-]+)-[0-9]+-{_SUFFIX}", "{}-{}", ("JobSet",)),  # A job that is not Indexed.
        ("(.+)-[0-9]+", "{}-leader", ("LeaderWorkerSet",)),
        ("(.+)-[0-9]+-[0-9]+", "{}-worker", ("LeaderWorkerSet",)),
        ("(.+)-([a-z]+)-[0-9]+", "{}-{}", _TRAINING),
        (f"(.+)-launcher(?:-{_SUFFIX})?", "{}-launcher", ("MPIJob",)),
        (f"(.+)-[0-9]{{5}}-deployment-{_GENERATED}+-{_SUFFIX}", "{}", ("Service",)),
    )
)
_KNOWN_KINDS = {*WORKLOADS, *(kind for _, _, kinds in _OPERATOR_FORMS for kind in kinds)}


class Owners(Generic[T]):
    """Finds the workload that owns a measured pod, from the pod's name alone."""

    def __init__(self) -> None:
        self._index: dict[tuple[str, str], dict[str | None, list[T]]] = {}

    def add(self, kind: str, name: str, namespace: str | None, owner: T) -> None:
        """For the kind `GENERATED_POD`, `name` is a `generateName`."""
        key = owner_key(kind, name)
        self._index.setdefault(key, {}).setdefault(namespace or None, []).append(owner)

    def all_of(self, pod: PodStats) -> list[T]:
        """The owners that fit the likeliest form of the name. A missing namespace matches any."""
        for key in _possible_owners(pod):
            by_namespace = self._index.get(key, {})
            groups: Iterable[list[T]] = by_namespace.values()
            if pod.namespace is not None:
                groups = [by_namespace.get(pod.namespace) or by_namespace.get(None, [])]
            if owners := [owner for group in groups for owner in group]:
                return owners
        return []

    def of(self, pod: PodStats) -> T | None:
        owners = self.all_of(pod)
        if len(owners) > 1:
            raise ambiguous(pod, len(owners))
        return owners[0] if owners else None


def ambiguous(pod: PodStats, owners: int) -> Error:
    error = pod.error(f"the usage of `{pod.name}` fits {owners} of the workloads")
    error.help = (
        "give each workload once" if pod.namespace else "`kubectl top pod -A` prints namespaces"
    )
    return error


def owner_key(kind: str, name: str) -> tuple[str, str]:
    """What of a workload's kind and name is left in the names of its pods."""
    if kind == "Pod":
        return kind, name
    if kind == GENERATED_POD:
        return kind, name[:_LONGEST_STEM]
    return kind if kind in _KNOWN_KINDS else _CUSTOM, f"{name}-"[:_LONGEST_STEM]


def usage_by_owner(usage: Measurements) -> dict[tuple[str, str], dict[str | None, list[PodStats]]]:
    """The measured pods by each `owner_key` that they could have, and by namespace."""
    index: dict[tuple[str, str], dict[str | None, list[PodStats]]] = {}
    for pod in usage.pods:
        for key in dict.fromkeys(_possible_owners(pod)):
            index.setdefault(key, {}).setdefault(pod.namespace, []).append(pod)
    return index


def looks_generated(name: str) -> bool:
    """Whether it ends as the name of a controller's pod does."""
    return re.search(f"-(?:[0-9]+|{_GENERATED}{{5}})$", name) is not None


def _possible_owners(pod: PodStats) -> Iterator[tuple[str, str]]:
    """Each kind and name stem that could have given the pod its name, the likeliest first."""
    yield "Pod", pod.name
    if pod.node:
        # The kubelet adds its node's name to that of a static pod.
        yield "Pod", pod.name.removesuffix(f"-{pod.node}")
    for form, kinds in _FORMS:
        if match := form.fullmatch(pod.name):
            yield from ((kind, match[1][:_LONGEST_STEM]) for kind in kinds)
    for form, role, kinds in _OPERATOR_FORMS:
        if match := form.fullmatch(pod.name):
            names = role.format(*match.groups()), match[1]
            yield from (owner_key(kind, name) for name in names for kind in kinds)
