"""A workload's rolling update, and the room that quotas leave for it."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.quantity import ZERO, Quantity
from policyengine.facts.related.autoscalers import HPA, KEDA, resting_replicas
from policyengine.facts.related.neighbours import is_owned, namespace_of, workloads_in
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import fact, fact_of, reads
from policyengine.model import rollouts
from policyengine.model.apiserver.quotas import charge, quotas_in
from policyengine.model.workloads import WORKLOAD

_ALWAYS_RUNNING = (
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
    "CloneSet",
    "DeploymentConfig",
)


class RollingUpdate:
    """A Deployment's `maxSurge` and `maxUnavailable` as numbers of pods, at `resting_replicas`."""

    surge: Annotated[int, "How many pods may run beyond its replicas."]
    unavailable: Annotated[int, "How many old pods may go before a new one is Ready."]

    def __init__(self, rolling: rollouts.Rolling) -> None:
        self.surge, self.unavailable = rolling


@reads(HPA, KEDA)
@fact_of(Subject)
def rolling_update(subject: Subject) -> RollingUpdate | None:
    """Absent unless this is a Deployment with replicas, whose strategy is `RollingUpdate`."""
    if subject.kind != "Deployment" or subject.template is None:
        return None
    rolling = rollouts.rolling_update(subject.object, resting_replicas(subject.pod))
    return rolling and RollingUpdate(rolling)


class QuotaRoom:
    """How many of a workload's pods fit under one amount of a ResourceQuota."""

    quota: Annotated[str, "How a sentence refers to the quota."]
    alone: Annotated[int, "How many fit in an empty namespace."]

    def __init__(self, pod: Pod, quota: str, key: str, most: Quantity, each: Quantity) -> None:
        self.quota = quota
        self.alone = most.nano // each.nano
        self._pod, self._key, self._most, self._each = pod, key, most, each

    @reads(WORKLOAD, HPA, KEDA)
    @fact
    def others(self) -> Quantity:
        """What the scope's other workloads take; 0 if they cannot all be running beside it."""
        pod, subject = self._pod, self._pod.subject
        total, each = subject.scope.derived(_taken, namespace_of(subject), self._key)
        others = total - each.get((pod.kind, pod.name), ZERO)
        fit = others.nano + self._each.nano * resting_replicas(pod) <= self._most.nano
        return others if fit else ZERO

    @reads(WORKLOAD, HPA, KEDA)
    @fact
    def beside_others(self) -> int:
        """How many fit beside those."""
        return (self._most - self.others).nano // self._each.nano

    @fact
    def sentence(self) -> str:
        """The quota's amount, and what one pod takes of it."""
        return f"the quota's `{self._key}` is {self._most}, and each pod takes {self._each}"


def _taken(
    scope: Scope, namespace: str, key: str
) -> tuple[Quantity, dict[tuple[str, str], Quantity]]:
    """By the workloads of a namespace together, and by each."""
    each = {
        (pod.kind, pod.name): charge(pod.model, key) * Quantity.of(resting_replicas(pod))
        for workload in workloads_in(scope, namespace).selected(())
        if (pod := workload.pod) and pod.kind in _ALWAYS_RUNNING
        if not is_owned(pod.subject.manifest)
    }
    return sum(each.values(), ZERO), each


@reads("ResourceQuota")
@fact_of(Pod)
def quota_room(pod: Pod) -> list[QuotaRoom]:
    """One for each amount that a quota of its namespace counts it against."""
    return [
        QuotaRoom(pod, quota, key, most, each)
        for quota, hard, scopes in pod.subject.context.derived(quotas_in, pod.model.namespace)
        if not scopes
        for key, most in hard.items()
        if (each := charge(pod.model, key)) > ZERO
    ]
