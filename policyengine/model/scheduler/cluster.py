"""What the scheduler is given: the nodes, the pods that there are or will be, and budgets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property, partial
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, ShapeError, dig, items_at, text_at
from policyengine.model.budgets import desired_healthy
from policyengine.model.context import Settings
from policyengine.model.dra.classes import class_for
from policyengine.model.fleet import Fleet, positions
from policyengine.model.node import Node
from policyengine.model.node_selection import selector_at
from policyengine.model.scheduler.pod_index import PodIndex, Pods
from policyengine.model.scheduler.pod_info import PodInfo, PodSelector, Replica, Volumes, units
from policyengine.model.scheduler.scheduler import Scheduler
from policyengine.model.scheduler.storage import Objects, Storage, labels_at
from policyengine.model.scheduler.workload import Identity, Workload
from policyengine.model.selectors import from_labels
from policyengine.model.workloads import NAMED_AFTER

if TYPE_CHECKING:
    from policyengine.model.dra.inventory import Inventory, Selects

KINDS = (
    "Namespace",
    "Service",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "CSINode",
    "PodDisruptionBudget",
    "HorizontalPodAutoscaler",
    "ScaledObject",
    "NodePool",
    "MachineAutoscaler",
    "DeviceClass",
    "DeviceTaintRule",
    "ResourceSlice",
    "ResourceClaim",
    "ResourceClaimTemplate",
)
"""What is read besides workloads."""
MAX_PODS = 300_000
"""Twice what Kubernetes supports in a cluster."""

_AUTOSCALERS = {
    "HorizontalPodAutoscaler": ("minReplicas", 1, "maxReplicas", 1),
    "ScaledObject": ("minReplicaCount", 0, "maxReplicaCount", 100),
}
"""The fields that bound the replicas, each with its default."""
_ROLLING = ("Deployment", "StatefulSet", "DaemonSet", "Rollout", "CloneSet", "DeploymentConfig")


class Budget(NamedTuple):
    name: str
    pods: Pods
    desired: int
    """How many of them must stay healthy."""


class Cluster:
    """`given` has no workload twice. With `at_max`, autoscaled ones have their most replicas."""

    def __init__(
        self,
        fleet: Fleet,
        given: Sequence[Workload],
        objects: Objects,
        settings: Settings,
        at_max: bool = False,
        selects: Selects | None = None,
    ) -> None:
        self.fleet = fleet
        self.workloads = sorted(given, key=lambda workload: workload.turn)
        """In the order in which they arrive, which does not depend on the order given."""
        self.settings = settings
        self._objects = objects
        self._by_identity = {workload.identity: workload for workload in given}
        self.existing: dict[Workload, list[Workload]] = {}
        """For a controller, the pods of it that were exported too."""
        self.wanted = self._wanted(at_max)
        """How many pods each makes, besides those."""
        self.unknown: dict[Workload, MissingContext] = {}
        """The workloads that are left out, and why."""
        self.replicas: dict[Workload, list[Replica]] = {}
        self.workload_of = {workload.info: workload for workload in self.workloads}
        self.after: dict[Replica, Replica] = {}
        """A StatefulSet makes a pod only when the one before it is Ready."""
        made = {
            (workload.namespace, f"{name}-{workload.pod.name}")
            for workload in given
            for name in _claim_templates(workload)
        }
        self._storage = Storage(objects, settings, made)
        self.inventory = self._add_claims(selects) if selects else None
        """The devices of ResourceSlices, if any pod could claim one."""
        self._make_replicas()
        namespaces = {
            text_at(item, "metadata", "name"): labels_at(item, "metadata", "labels")
            for item in objects("Namespace")
        }
        self.index = PodIndex(self.workload_of, namespaces)
        self._add_services()
        attaching = any(info.volumes.attached for info in self.workload_of)
        self._limits = self._storage.attach_limits() if attaching else {}

    def scheduler(self, present: int, dice: Random | None = None) -> Scheduler:
        """One that has placed no pod yet."""
        scheduler = Scheduler(self.fleet, self.index, self._limits, present)
        if self.inventory:
            from policyengine.model.scheduler.plugins.dynamic_resources import DynamicResources

            columns, backwards = scheduler.resources.columns, bool(dice and dice.getrandbits(1))
            scheduler.add_devices(
                DynamicResources(scheduler.cache, columns, self.inventory, backwards)
            )
        for name, amounts in self._used_by_others.items():
            scheduler.resources.occupy(self.fleet.position[name], amounts)
        return scheduler

    def daemons(self, workload: Workload, nodes: int) -> list[Replica]:
        """The pods that a DaemonSet makes for these nodes."""
        info, covered = workload.info, {pod.home for pod in self.existing.get(workload, ())}
        eligible = nodes & self.fleet.allowed(
            info.constraints._replace(node_name=workload.node_name)
        )
        names = (self.fleet.nodes[node].name for node in positions(eligible))
        return [Replica(f"{info.pod.name}-{n}", info, n) for n in names if n not in covered]

    @cached_property
    def daemon_sets(self) -> list[Workload]:
        return [w for w in self.workloads if w.kind == "DaemonSet" and w not in self.unknown]

    def on(self, fleet: Fleet) -> Cluster:
        """The same pods, with further nodes."""
        larger = copy(self)
        larger.fleet = fleet
        return larger

    def next_revision(self, workload: Workload) -> PodInfo:
        """Its pod after a change to the template that leaves the scheduling fields alone."""
        info = workload.revision("next")
        info.volumes, info.claims = workload.info.volumes, workload.info.claims
        self.workload_of[info] = workload
        return info

    def pods_of(self, workload: Workload) -> list[Replica]:
        """Those that it makes, and those of it that were exported."""
        return [r for w in (*self.existing.get(workload, ()), workload) for r in self.replicas[w]]

    @cached_property
    def budgets(self) -> dict[PodInfo, list[Budget]]:
        found: dict[PodInfo, list[Budget]] = {}
        for item in self._objects("PodDisruptionBudget"):
            spec = item.get("spec")
            try:
                selector = selector_at(spec, "selector", ()) if isinstance(spec, dict) else None
            except ShapeError:
                continue  # The API server refuses it.
            if selector is None:
                continue
            pods = self.index.selected(PodSelector(selector, (self._namespace(item),)))
            # Only a plain `minAvailable` counts pods that have no controller.
            plain = type(dig(spec, ("minAvailable",))) is int
            owners = {self.workload_of[pod] for pod in pods}
            expected = sum(len(self.replicas[w]) for w in owners if plain or w.replaced)
            desired = desired_healthy(spec, expected) if expected else MAX_PODS
            budget = Budget(text_at(item, "metadata", "name"), pods, desired)
            for pod in pods:
                found.setdefault(pod, []).append(budget)
        return found

    @cached_property
    def node_autoscaler(self) -> str | None:
        """What would add nodes for a Pending pod, if there is a sign of one."""
        pools = (text_at(item, "apiVersion") for item in self._objects("NodePool"))
        if any(version.startswith("karpenter.sh/") for version in pools) or any(
            self.fleet.labelled(f"karpenter.sh/{key}") for key in ("nodepool", "provisioner-name")
        ):
            return "Karpenter"
        images = (str(c.data.get("image")) for w in self.workloads for c in w.pod.containers)
        if self._objects("MachineAutoscaler") or any(
            image.rpartition("/")[2].partition(":")[0] == "cluster-autoscaler" for image in images
        ):
            return "the cluster autoscaler"
        return None

    def _wanted(self, at_max: bool) -> dict[Workload, int]:
        wanted = {each: each.most if at_max else each.count for each in self.workloads}
        for target, least, most in self._autoscalers():
            if (workload := self._by_identity.get(target)) and (workload.count or not least):
                wanted[workload] = most if at_max else min(max(workload.count, least), most)
        for workload in self.workloads:
            if controller := self._controller(workload):
                if workload.kind != "Pod" or _is_outgrown(workload, controller):
                    wanted[workload] = 0
                elif workload.count:
                    self.existing.setdefault(controller, []).append(workload)
                    wanted[controller] = max(0, wanted[controller] - 1)
        return wanted

    def _controller(self, workload: Workload) -> Workload | None:
        """The outermost of its owners that was given."""
        found = None
        for _ in range(3):  # As deep as Pod, Job, CronJob; and owners may form a loop.
            if workload.owner is None:
                break
            kind, namespace, name = workload.owner
            owner = self._by_identity.get(workload.owner)
            for outer in NAMED_AFTER.get(kind, ()):
                owner = owner or self._by_identity.get((outer, namespace, name.rpartition("-")[0]))
            if owner is None:
                break
            found = workload = owner
        return found

    def _autoscalers(self) -> Iterator[tuple[Identity, int, int]]:
        for kind, (low, least, high, most) in _AUTOSCALERS.items():
            for item in self._objects(kind):
                target = dig(item, ("spec", "scaleTargetRef"))
                identity = text_at(target, "kind") or "Deployment", self._namespace(item)
                written = dig(item, ("spec", low)), dig(item, ("spec", high))
                bounds = [
                    max(0, value) if type(value) is int else default
                    for value, default in zip(written, (least, most), strict=True)
                ]
                yield (*identity, text_at(target, "name")), bounds[0], bounds[1]

    def _make_replicas(self) -> None:
        total = 0
        for workload in self.workloads:
            if workload.kind == "DaemonSet":
                self.replicas[workload] = self.daemons(workload, self.fleet.all)
                self.wanted[workload] = len(self.replicas[workload])
            if (total := total + self.wanted[workload]) > MAX_PODS:
                raise TooManyPods(workload)
            if workload.kind != "DaemonSet":
                self.replicas[workload] = self._named(workload)
            name = workload.node_name
            if workload.not_modelled:
                self.unknown[workload] = workload.not_modelled
            elif workload.running and name not in self.fleet.position:
                self.unknown[workload] = MissingContext("it runs on a node that was not given")
            try:
                self._add_volumes(workload)
            except MissingContext as unknown:
                if not workload.running:
                    self.unknown.setdefault(workload, unknown)

    def _named(self, workload: Workload) -> list[Replica]:
        name, info, count = workload.pod.name, workload.info, self.wanted[workload]
        if workload.kind == "Pod":
            started = text_at(workload.data, "status", "startTime") or "~"
            return [Replica(name, info, workload.home, started)][:count]
        start = dig(workload.data, ("spec", "ordinals", "start"))
        start = start if type(start) is int else 0
        taken = {pod.pod.name for pod in self.existing.get(workload, ())}
        names = (f"{name}-{number}" for number in range(start, start + count + len(taken)))
        return [Replica(each, info) for each in names if each not in taken][:count]

    def _add_claims(self, selects: Selects) -> Inventory | None:
        supplied = cache(lambda name: class_for(name, self._objects, self.settings.version))
        claiming = [
            w
            for w in self.workloads
            if w.pod.spec.get("resourceClaims") or any(map(supplied, w.info.requests))
        ]
        if not claiming:
            return None
        from policyengine.model.dra.claims import Claims
        from policyengine.model.dra.inventory import Inventory

        fleet = self.fleet
        running = (
            (w.data, w.namespace, fleet.position[w.node_name])
            for w in claiming
            if w.running and w.count and w.node_name in fleet.position
        )
        try:
            inventory = Inventory(fleet, self._objects, self.settings, selects, running)
        except MissingContext as unusable:
            self.unknown.update((w, unusable) for w in claiming if not w.running)
            return None
        for w in claiming:
            claims = Claims(w.pod.name, partial(self.unknown.setdefault, w), w.running)
            try:
                inventory.read(claims, w.pod, w.namespace, w.data)
                inventory.read_extended(claims, w.info.requests, fleet.allowed(w.info.constraints))
            except MissingContext as unknown:
                claims.give_up(unknown)
            else:
                w.info.claims = claims if claims.each or claims.absent else None
        return inventory if any(w.info.claims for w in claiming) else None

    def _add_volumes(self, workload: Workload) -> None:
        workload.info.volumes = self._storage.volumes(workload.info, {})
        if not (templates := _claim_templates(workload)):
            return
        replicas = self.replicas[workload]
        infos: dict[Volumes, PodInfo] = {}
        for at, replica in enumerate(replicas):
            claims = {f"{name}-{replica.name}": each for name, each in templates.items()}
            volumes = self._storage.volumes(workload.info, claims)
            if volumes not in infos:
                infos[volumes] = copy(workload.info)
                infos[volumes].volumes = volumes
                self.workload_of[infos[volumes]] = workload
            replicas[at] = replica._replace(info=infos[volumes])
        in_turn = dig(workload.data, ("spec", "podManagementPolicy")) != "Parallel"
        if len(infos) > 1 and in_turn and workload.kind == "StatefulSet":
            self.after.update(zip(replicas[1:], replicas, strict=False))

    def _add_services(self) -> None:
        for service in self._objects("Service"):
            if selector := from_labels(labels_at(service, "spec", "selector")):
                for pod in self.index.selected(PodSelector(selector, (self._namespace(service),))):
                    pod.siblings = tuple(dict.fromkeys(pod.siblings + selector))

    @cached_property
    def _used_by_others(self) -> dict[str, Counter[str]]:
        """What a node's description says is in use, less what the running pods account for."""
        used = {node.name: Counter(units(node.in_use)) for node in self.fleet.derived(_busy)}
        for workload in self.workloads:
            if workload.running and workload.count and workload.node_name in used:
                used[workload.node_name] -= Counter(workload.info.requests)
        return used

    def _namespace(self, item: Json) -> str:
        return text_at(item, "metadata", "namespace") or self.settings.namespace


class TooManyPods(MissingContext):
    def __init__(self, workload: Workload) -> None:
        super().__init__(f"the workloads have too many pods, past the limit of {MAX_PODS:,}")
        self.workload = workload


def _busy(fleet: Fleet) -> list[Node]:
    return [node for node in fleet.nodes if node.in_use]


def _is_outgrown(pod: Workload, controller: Workload) -> bool:
    """Whether a rollout will replace it with a larger one. It may be larger through a webhook."""
    has, wants = pod.info.requests, controller.info.requests
    return controller.kind in _ROLLING and any(
        amount > has.get(name, 0) for name, amount in wants.items()
    )


def _claim_templates(workload: Workload) -> dict[str, Json]:
    templates = items_at(workload.data, "spec", "volumeClaimTemplates")
    return {text_at(each, "metadata", "name"): each for each in templates}
