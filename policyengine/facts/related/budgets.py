"""What the disruption controller makes of a PodDisruptionBudget."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.json_paths import dig
from policyengine.facts.related.autoscalers import HPA, KEDA, resting_replicas
from policyengine.facts.related.neighbours import (
    is_owned,
    named,
    namespace_of,
    workloads_in,
    written_at,
)
from policyengine.facts.related.selection import selected_pods, selector_of
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import fact, fact_of, reads
from policyengine.manifests.manifest import Manifest
from policyengine.model.budgets import desired_healthy
from policyengine.model.workloads import WORKLOAD

_BUDGET = "PodDisruptionBudget"
_SCALED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout")


class Disruptions:
    """The status of a budget while all the pods that it selects are healthy."""

    expected: Annotated[int, "How many pods those are, with autoscalers at their minimum."]
    allowed: Annotated[int, "How many of them may be evicted."]

    def __init__(self, expected: int, allowed: int) -> None:
        self.expected = expected
        self.allowed = allowed


@reads(WORKLOAD, HPA, KEDA)
@fact_of(Subject)
def disruptions(subject: Subject) -> Disruptions | None:
    """What this PodDisruptionBudget allows. Absent unless its pods have a number of replicas."""
    spec, pods = subject.object.get("spec"), selected_pods(subject)
    least = dig(spec, ("minAvailable",))
    # Only a plain `minAvailable` works for pods that have no controller.
    counted = (*_SCALED, "Pod") if type(least) is int else _SCALED
    if not pods or any(pod.kind not in counted for pod in pods):
        return None
    replicas: dict[tuple[str, str], int] = {}
    for pod in pods:
        key = pod.kind, pod.name
        if not is_owned(pod.subject.manifest):
            replicas[key] = max(replicas.get(key, 0), resting_replicas(pod))
    expected = sum(replicas.values())
    return Disruptions(expected, max(0, expected - desired_healthy(spec, expected)))


class Budget:
    """A PodDisruptionBudget that selects a pod."""

    name: Annotated[str, "Its name."]

    def __init__(self, manifest: Manifest) -> None:
        self.name = manifest.name or ""
        self._manifest = manifest

    @fact
    def described(self) -> str:
        """How a sentence refers to it, with where it is written."""
        return f"{_BUDGET} `{self.name}`{written_at(self._manifest)}"


@reads(_BUDGET, WORKLOAD)
@fact_of(Pod)
def budgets(pod: Pod) -> list[Budget]:
    """The PodDisruptionBudgets of its scope that select it."""
    index = pod.subject.scope.derived(_by_workload, namespace_of(pod.subject))
    return list(index.get((pod.kind, pod.name), {}).values())


def _by_workload(scope: Scope, namespace: str) -> dict[tuple[str, str], dict[str, Budget]]:
    index: dict[tuple[str, str], dict[str, Budget]] = {}
    for name, manifests in named(scope, _BUDGET, namespace).items():
        for manifest in manifests:
            selector = selector_of(_BUDGET, manifest.data)
            near = workloads_in(scope, namespace)
            for each in () if selector is None else near.selected(selector):
                key = each.subject.kind, each.subject.manifest.name or ""
                index.setdefault(key, {})[name] = Budget(manifest)
    return index
