"""One pod template of one object: how many pods its controller makes, and how it treats them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, dig, items_at, text_at
from policyengine.model.apiserver.classes import priority_class_of
from policyengine.model.context import Context
from policyengine.model.kubelet.critical_pods import is_static
from policyengine.model.node_selection import selector_at
from policyengine.model.pod import Pod
from policyengine.model.scheduler.pod_info import PodInfo
from policyengine.model.scheduler.storage import labels_at
from policyengine.model.selectors import Selector, from_labels
from policyengine.model.topology.requests import need_containers

_REVISION_LABELS = {
    "Deployment": "pod-template-hash",
    "StatefulSet": "controller-revision-hash",
    "DaemonSet": "controller-revision-hash",
    "Rollout": "rollouts-pod-template-hash",
}
_SPREAD_BY_DEFAULT = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "Rollout")
_GANG_MARKS = (
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "scheduling.k8s.io/group-name",
    "kueue.x-k8s.io/queue-name",
)

Identity = tuple[str, str, str]
"""Kind, namespace and name."""


class Workload:
    """`pod` is as it is created. Raises ShapeError."""

    def __init__(self, data: Json, pod: Pod, context: Context, most: int = 0) -> None:
        need_containers(pod)
        self.data = data
        self.pod = pod
        self.kind = text_at(data, "kind")
        self.namespace = pod.namespace or context.settings.namespace
        self.identity: Identity = self.kind, self.namespace, pod.name
        self.owner = self._owner()
        """The controller of an exported object."""
        maker = self.owner[0] if self.owner and self.kind == "Pod" else self.kind
        self.daemon = maker == "DaemonSet"
        self.finishes = maker in ("Job", "CronJob", "ScaledJob", "PodTemplate")
        """Its pods give their room back, so they can wait their turn."""
        self.static = is_static(pod)
        self.replaced = maker != "Pod" and not self.static
        """Whether a controller makes another when one of its pods goes."""
        self.node_name = text_at(pod.spec, "nodeName")
        exported = data.get("status") or text_at(data, "metadata", "uid")
        self.running = bool(self.kind == "Pod" and self.node_name and exported)
        self.count = 0 if self._is_idle() else pod.replicas
        self.most = 0 if self._is_idle() else max(most, self.count)
        """With its own operator's autoscaling."""
        self.not_modelled = self._not_modelled()
        priority_class = priority_class_of(pod, context)
        self._never_preempts = (
            priority_class is not None and priority_class.preemption_policy == "Never"
        )
        self.info = self.revision("current")
        self.home = (self.node_name or _named_by_affinity(self.info)) if self.daemon else ""
        """The node that an exported pod of a DaemonSet is for."""

    def revision(self, name: str) -> PodInfo:
        """Its pod, with the label by which the controller tells one template from the next."""
        label = _REVISION_LABELS.get(self.kind)
        added = {label: f"{self.pod.name}-{name}"} if label else {}
        if self.kind == "Job":
            added = dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), self.pod.name)
        info = PodInfo(self.pod, self.namespace, added, self.daemon)
        info.preempts &= not self._never_preempts
        if self.kind in _SPREAD_BY_DEFAULT:
            # A Deployment's pods belong to a ReplicaSet, which selects one revision.
            info.siblings = self._selector() + from_labels(
                added if self.kind != "StatefulSet" else {}
            )
        return info

    @cached_property
    def turn(self) -> tuple[object, ...]:
        """The higher priority first, as in the scheduler's queue, and then the larger."""
        sizes = (-self.info.requests.get(name, 0) for name in ("cpu", "memory"))
        return self.finishes, -self.info.priority, *sizes, self.identity, str(self.pod.path)

    @property
    def key(self) -> Hashable:
        """Equal for two copies of a workload. One with only a `generateName` has no copies."""
        return (self.identity, self.pod.path) if dig(self.data, ("metadata", "name")) else self

    def _selector(self) -> Selector:
        if self.kind == "ReplicationController":
            return from_labels(labels_at(self.data, "spec", "selector") or self.pod.labels)
        spec = self.data.get("spec")
        return (isinstance(spec, dict) and selector_at(spec, "selector", ("spec",))) or ()

    def _owner(self) -> Identity | None:
        for reference in items_at(self.data, "metadata", "ownerReferences"):
            if reference.get("controller") is not False:
                return text_at(reference, "kind"), self.namespace, text_at(reference, "name")
        return None

    def _is_idle(self) -> bool:
        if self.kind == "Pod":
            leaving = dig(self.data, ("metadata", "deletionTimestamp"))
            return bool(leaving) or text_at(self.data, "status", "phase") in ("Succeeded", "Failed")
        return self.finishes and (
            dig(self.data, ("spec", "suspend")) is True
            or any(
                each.get("type") in ("Complete", "Failed") and each.get("status") == "True"
                for each in items_at(self.data, "status", "conditions")
            )
        )

    def _not_modelled(self) -> MissingContext | None:
        spec = self.pod.spec
        if self.running:
            return None
        if self.node_name and spec.get("resourceClaims"):
            return MissingContext(
                "`nodeName` bypasses the scheduler, which alone allocates and reserves claims",
                help="select the node by its label kubernetes.io/hostname",
            )
        if self.node_name:
            return None
        name = spec.get("schedulerName")
        if text_at(self.data, "apiVersion").startswith("batch.volcano.sh/"):
            name = text_at(self.data, "spec", "schedulerName") or "volcano"
        if name and name != "default-scheduler":
            return MissingContext(f"the scheduler `{name}` is not modelled")
        marks = {
            *self.pod.labels,
            *self.pod.annotations,
            *labels_at(self.data, "metadata", "labels"),
        }
        if (
            marks.intersection(_GANG_MARKS)
            or spec.get("schedulingGroup")
            or spec.get("workloadRef")
        ):
            return MissingContext("gang scheduling and queueing are not modelled")
        if spec.get("schedulingGates"):
            return MissingContext("it is not known when scheduling gates are lifted")
        return None


def _named_by_affinity(pod: PodInfo) -> str:
    fields = (field for term in pod.constraints.affinity or () for field in term.fields)
    return next((each.values[0] for each in fields if each.operator == "In" and each.values), "")


def copies(given: Iterable[Workload]) -> list[list[Workload]]:
    """The copies of each workload, as overlays hold them, with the smallest first."""
    found: dict[Hashable, list[Workload]] = {}
    for workload in given:
        found.setdefault(workload.key, []).append(workload)
    return [sorted(same, key=_size) if len(same) > 1 else same for same in found.values()]


def _size(workload: Workload) -> tuple[object, ...]:
    count, requests = workload.count, workload.info.requests
    amounts = (count * requests.get(name, 0) for name in ("cpu", "memory", "pods"))
    return not workload.running, *amounts, repr(workload.data)
