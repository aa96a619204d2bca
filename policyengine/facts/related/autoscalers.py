"""Autoscalers, the workloads that they are aimed at, and the replicas that follow."""

from __future__ import annotations

import re
from typing import Annotated, Any

from policyengine.base.json_paths import Json, Path, dig, indexed_at, items_at
from policyengine.facts.origins import Origin, WrittenAt
from policyengine.facts.related.neighbours import (
    is_applied_with,
    is_owned,
    named,
    namespace_of,
    pods_of,
    workloads_near,
    written_at,
)
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import fact, fact_of, function, reads
from policyengine.manifests.manifest import Manifest
from policyengine.model.workloads import WORKLOAD

HPA, KEDA = "HorizontalPodAutoscaler", "ScaledObject"
_DEFAULT_TARGET = 80


def _whole(value: Any, default: int) -> int:
    return value if type(value) is int else default


def _aim(kind: str, data: Json) -> tuple[Path, str, str]:
    """Where an autoscaler names its workload, and that one's kind and name."""
    path = ("spec", "targetRef" if kind == "VerticalPodAutoscaler" else "scaleTargetRef")
    default = "Deployment" if kind == KEDA else ""
    return path, str(dig(data, (*path, "kind")) or default), str(dig(data, (*path, "name")) or "")


class Utilization(WrittenAt):
    """A metric that divides what pods use by what they request."""

    resource: Annotated[str, "Such as `cpu`."]
    container: Annotated[str | None, "The name of the one container that it measures."]
    target: Annotated[int | None, "The share that it aims at, in percent."]

    def __init__(self, resource: str, container: Any, path: Path, target: Any) -> None:
        self.target = int(target) if re.fullmatch("[0-9]{1,9}", str(target)) else None
        self.resource = resource
        self.container = container if isinstance(container, str) else None
        self._path = path


class Autoscaler:
    """A HorizontalPodAutoscaler, or a KEDA ScaledObject, which makes one."""

    kind: Annotated[str, "Which of the two it is."]
    name: Annotated[str, "Its name."]
    min_replicas: Annotated[int, "The fewest replicas that it keeps while there is work."]

    def __init__(self, manifest: Manifest) -> None:
        self.kind = manifest.kind
        self.name = manifest.name or ""
        field = "minReplicas" if self.kind == HPA else "minReplicaCount"
        self.min_replicas = max(1, _whole(dig(manifest.data, ("spec", field)), 1))
        self.manifest = manifest

    @fact
    def described(self) -> str:
        """How a sentence refers to it, with where it is written."""
        return f"{self.kind} `{self.name}`{written_at(self.manifest)}"

    @fact
    def utilizations(self) -> list[Utilization]:
        """Its metrics that are a share of requests. With no metric at all, it has that of CPU."""
        spec = self.manifest.data.get("spec")
        found = []
        for index, trigger in indexed_at(spec, "triggers"):
            sort = trigger.get("metricType") or dig(trigger, ("metadata", "type"))
            if trigger.get("type") in ("cpu", "memory") and sort == "Utilization":
                container = dig(trigger, ("metadata", "containerName"))
                path, target = ("spec", "triggers", index), dig(trigger, ("metadata", "value"))
                found.append(Utilization(trigger["type"], container, path, target))
        metrics = indexed_at(spec, "metrics")
        for index, metric in metrics:
            source = metric.get("resource") or metric.get("containerResource")
            if (target := dig(source, ("target", "averageUtilization"))) is not None:
                name, container = str(dig(source, ("name",))), dig(source, ("container",))
                found.append(Utilization(name, container, ("spec", "metrics", index), target))
        # In autoscaling/v1, the metrics that it has no field for are kept in an annotation.
        others = ("metadata", "annotations", "autoscaling.alpha.kubernetes.io/metrics")
        if (target := dig(spec, ("targetCPUUtilizationPercentage",))) is not None:
            found.append(
                Utilization("cpu", None, ("spec", "targetCPUUtilizationPercentage"), target)
            )
        elif self.kind == HPA and not metrics and not dig(self.manifest.data, others):
            found.append(Utilization("cpu", None, ("spec", "scaleTargetRef"), _DEFAULT_TARGET))
        return found


@fact_of(Subject)
def autoscaler(subject: Subject) -> Autoscaler | None:
    """This object, if it is a HorizontalPodAutoscaler or a ScaledObject."""
    return Autoscaler(subject.manifest) if subject.kind in (HPA, KEDA) else None


class Target:
    """The workload that an autoscaler names."""

    kind: Annotated[str, "Its kind."]
    name: Annotated[str, "Its name."]

    def __init__(self, subject: Subject) -> None:
        self._path, self.kind, self.name = _aim(subject.kind, subject.object)
        self._subject = subject

    @reads(WORKLOAD)
    @fact
    def pods(self) -> list[Pod]:
        """Its pod, once for each definition of it in the scope."""
        found = workloads_near(self._subject).named(self.name)
        return pods_of(self._subject, (each for each in found if each.subject.kind == self.kind))

    @reads(WORKLOAD)
    @fact
    def lookalikes(self) -> list[Pod]:
        """The pods of the workloads that have its name, or a misspelling of it."""
        near = workloads_near(self._subject)
        names = [self.name, *near.names_like(self.name)]
        return pods_of(self._subject, (each for name in names for each in near.named(name)))

    @reads(HPA, KEDA)
    @fact
    def autoscalers(self) -> list[Autoscaler]:
        """The horizontal autoscalers of the scope that name it."""
        return _aimed_at(self._subject, self.kind, self.name)

    @reads(HPA, KEDA)
    @fact
    def other_autoscalers(self) -> list[Autoscaler]:
        """Those, besides this object, that are in the same file or configured cluster."""
        own = self._subject.written.identity
        return [
            each
            for each in self.autoscalers
            if each.manifest.identity != own and is_applied_with(self._subject, each.manifest)
        ]

    def origin(self, field: str | None) -> Origin | None:
        return Origin((*self._path, field) if field in ("kind", "name") else self._path)


@fact_of(Subject)
def scale_target(subject: Subject) -> Target:
    """What this horizontal or vertical autoscaler is aimed at."""
    return Target(subject)


def _aimed_at(subject: Subject, kind: str, name: str) -> list[Autoscaler]:
    return subject.scope.derived(_by_target, namespace_of(subject)).get((kind, name), [])


def _by_target(scope: Scope, namespace: str) -> dict[tuple[str, str], list[Autoscaler]]:
    index: dict[tuple[str, str], list[Autoscaler]] = {}
    for kind in HPA, KEDA:
        for manifests in named(scope, kind, namespace).values():
            # The autoscaler that KEDA made is not a second one.
            for each in (m for m in manifests if not is_owned(m)):
                index.setdefault(_aim(kind, each.data)[1:], []).append(Autoscaler(each))
    return index


@reads(HPA, KEDA)
@fact_of(Pod)
def autoscalers(pod: Pod) -> list[Autoscaler]:
    """The horizontal autoscalers of the scope that are aimed at its workload."""
    return _aimed_at(pod.subject, pod.kind, pod.name)


@reads(HPA, KEDA)
@fact_of(Pod)
def resting_replicas(pod: Pod) -> int:
    """How many replicas it runs under little load: its autoscaler's minimum, if it has one."""
    written = pod.model.replicas
    minimums = [each.min_replicas for each in _aimed_at(pod.subject, pod.kind, pod.name)]
    # An autoscaler leaves alone what has been scaled to zero.
    return max(minimums) if minimums and written else written


class VerticalAutoscaler:
    """A VerticalPodAutoscaler, with its defaults."""

    mode: Annotated[str, "Its `updateMode`."]
    min_replicas: Annotated[int | None, "Its `minReplicas`. Else the updater's flag decides."]
    has_startup_boost: Annotated[bool, "Whether it also boosts pods as they are created."]

    def __init__(self, data: Json) -> None:
        from policyengine.model.startup.vpa import VerticalPodAutoscaler

        self.mode = str(dig(data, ("spec", "updatePolicy", "updateMode")) or "Recreate")
        self.min_replicas = _whole(dig(data, ("spec", "updatePolicy", "minReplicas")), 0) or None
        self.has_startup_boost = VerticalPodAutoscaler.boosts(data)
        self.policies = items_at(data, "spec", "resourcePolicy", "containerPolicies")

    def origin(self, field: str | None) -> Origin | None:
        key = {"mode": ("updateMode",), "min_replicas": ("minReplicas",)}.get(field or "", ())
        return Origin(("spec", "updatePolicy", *key))


@fact_of(Subject)
def vertical_autoscaler(subject: Subject) -> VerticalAutoscaler | None:
    """This object, if it is a VerticalPodAutoscaler."""
    is_one = subject.kind == "VerticalPodAutoscaler"
    return VerticalAutoscaler(subject.object) if is_one else None


@function
def controls(vpa: VerticalAutoscaler, container: str, resource: str) -> bool:
    """Whether its `resourcePolicy` lets it change a request of the container of this name."""
    by_name = {str(policy.get("containerName")): policy for policy in reversed(vpa.policies)}
    policy = by_name.get(container) or by_name.get("*") or {}
    controlled = policy.get("controlledResources")
    resources = controlled if isinstance(controlled, list) else ("cpu", "memory")
    return policy.get("mode") != "Off" and resource in resources
