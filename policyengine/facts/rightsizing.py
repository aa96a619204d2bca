"""What containers were measured to use, and how far their requests are free to follow it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from copy import copy
from typing import Annotated

from policyengine.base.english import plural
from policyengine.base.errors import BadValue, MissingContext
from policyengine.base.json_paths import mapping_at
from policyengine.base.quantity import NANO, ZERO, Notation, Quantity
from policyengine.facts.kubelet.pinning import exclusive_cpus
from policyengine.facts.related.autoscalers import HPA, KEDA, resting_replicas
from policyengine.facts.related.neighbours import (
    is_owned,
    namespace_of,
    workloads_in,
    workloads_near,
)
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Container, Pod, Subject
from policyengine.language.declare import Keys, fact, fact_of, function, reads
from policyengine.model.adjustments import adjusted, limit_range_objection
from policyengine.model.apiserver.quotas import Quota, charge, quotas_of, read_quota
from policyengine.model.eviction.pod_owners import Owners, owner_key, usage_by_owner
from policyengine.model.eviction.sentences import size
from policyengine.model.eviction.usage import WHOLE_POD, Measurements, PodStats
from policyengine.model.pod import QoS, amounts_at
from policyengine.model.qos import COUNTED
from policyengine.model.workloads import WORKLOAD


class Measured:
    """What a container used of one resource, over all the replicas and samples."""

    peak: Annotated[Quantity, "The most that any replica used; else `recommended`."]
    samples: Annotated[int, "At how many moments one replica was measured."]
    recommended: Annotated[Quantity | None, "A VerticalPodAutoscaler's target, margin included."]

    def __init__(
        self, resource: str, replicas: Sequence[dict[Hashable, int]], target: Quantity | None
    ) -> None:
        self._notation: Notation = "binary" if resource == "memory" else "decimal"
        self._values = sorted(value for replica in replicas for value in replica.values())
        self.samples = max(map(len, replicas), default=0)
        self.recommended = target
        self.peak = self.at(100)

    def at(self, percent: float) -> Quantity:
        if not self._values:
            return self.recommended or ZERO
        rank = -int(-len(self._values) * percent // 100)
        return Quantity(self._values[max(rank, 1) - 1], self._notation)

    @fact
    def described(self) -> str:
        """Such as "at most 910Mi in 3 samples"."""
        peak = size(self.peak.value) if self._notation == "binary" else self.peak.rounded()
        seen = f"at most {peak} in {plural(self.samples, 'sample')}"
        parts = [f"{peak} in one sample" if self.samples == 1 else seen] if self.samples else []
        if self.recommended is not None:
            parts.append(f"{self.recommended} by a VerticalPodAutoscaler's recommendation")
        return ", and ".join(parts)


ByResource = Annotated[dict[str, Measured], Keys(COUNTED, "cpu|memory")]


@function
def percentile(usage: Measured, percent: Quantity) -> Quantity:
    """The least measured amount that this share of the samples, from 0 to 100, does not pass."""
    if not ZERO <= percent <= Quantity.of(100):
        raise BadValue(f"a percentile is from 0 to 100, not {percent}")
    return usage.at(percent.nano / NANO)


def _measurements(subject: Subject) -> Measurements:
    if subject.scope.usage is None:
        raise MissingContext("no usage was given", help="add --usage")
    return subject.scope.usage


def _owners(scope: Scope) -> Owners[tuple[str, str, str | None]]:
    """A workload that is defined twice is there once."""
    owners: Owners[tuple[str, str, str | None]] = Owners()
    found = {(each.kind, each.name or "", each.namespace) for each in scope.objects(WORKLOAD)}
    for workload in found:
        owners.add(*workload, workload)
    return owners


def measured_replicas(pod: Pod) -> list[PodStats]:
    """The measured pods that are its own beyond doubt. Raises MissingContext."""
    if "_measured_replicas" not in vars(pod):
        usage, scope = _measurements(pod.subject), pod.subject.scope
        by_namespace = usage.derived(usage_by_owner).get(owner_key(pod.kind, pod.name), {})
        near = (None, pod.namespace) if pod.namespace else by_namespace
        # The scope's index lacks the roles of a workload, and an object that is judged alone.
        own = {(pod.kind, pod.subject.manifest.name, pod.namespace)}
        vars(pod)["_measured_replicas"] = [
            stats
            for namespace in near
            for stats in by_namespace.get(namespace, ())
            if own.issuperset(scope.derived(_owners).all_of(stats))
        ]
    replicas: list[PodStats] = vars(pod)["_measured_replicas"]
    return replicas


def _measured(pod: Pod, container: str) -> dict[str, Measured]:
    running = [each.name for each in pod.containers + pod.sidecars]
    recommendations = _measurements(pod.subject).recommendations.get((pod.kind, pod.name), ())
    found = {}
    for resource in COUNTED:
        series = [_series(each, container, resource, running) for each in measured_replicas(pod)]
        targets = [
            target
            for each in recommendations
            if each.applies_in(pod.namespace)
            if (target := each.targets.get((container, resource))) is not None
        ]
        if any(series) or targets:
            found[resource] = Measured(resource, series, max(targets, default=None))
    return found


def _series(
    stats: PodStats, container: str, resource: str, running: list[str]
) -> dict[Hashable, int]:
    """A pod's total is that of a container only if nothing else is known to run in it."""
    if own := stats.samples.get((container, resource)):
        return own
    alone = running == [container] and all(n in (WHOLE_POD, container) for n, _ in stats.samples)
    return stats.samples.get((WHOLE_POD, resource), {}) if alone else {}


@reads(WORKLOAD)
@fact_of(Container)
def usage(container: Container) -> ByResource:
    """What it was measured to use of `cpu` and `memory`, if anything. Needs `--usage`."""
    return _measured(container.subject.pod, container.name)


@reads(WORKLOAD)
@fact_of(Pod)
def total_usage(pod: Pod) -> ByResource:
    """What its replicas were measured to use as a whole, if anything. Needs `--usage`."""
    totals = {name: [each.totals(name) for each in measured_replicas(pod)] for name in COUNTED}
    return {name: Measured(name, series, None) for name, series in totals.items() if any(series)}


@fact_of(Pod)
def unmutated(pod: Pod) -> Pod:
    """The same pod, before any rule mutated it."""
    subject = pod.subject
    return pod if subject.manifest is subject.written else subject.with_data(None).pod


@fact_of(Container)
def pinning_step(container: Container) -> int:
    """What its CPUs must be a multiple of to stay exclusive on its nodes; 0 if they are not."""
    if not exclusive_cpus(container):
        return 0
    from policyengine.facts.nodes import known_nodes

    nodes = known_nodes(container.subject.pod)
    whole = (node for node in nodes if "full-pcpus-only" in node.model.kubelet.cpu_options)
    return max((node.threads_per_core for node in whole), default=1)


@function
def request_objection(container: Container, resource: str, amount: Quantity) -> str | None:
    """Why it cannot request this: its limit, a LimitRange, or becoming Guaranteed.

    In a Guaranteed pod, the limit is taken to move with the request.
    """
    pod = container.subject.pod.model
    limit = amount if pod.qos is QoS.Guaranteed else container.limits.get(resource)
    if limit is not None and amount > limit:
        return f"its {resource} limit is {limit}"
    context = container.subject.context
    if (pod.qos is QoS.Guaranteed or amount != limit) and not context.objects(
        "LimitRange", pod.namespace
    ):
        return None
    changed = adjusted(pod, resource, {container.name: (amount, limit)})
    if changed.qos is QoS.Guaranteed and pod.qos is not QoS.Guaranteed:
        return f"its {resource} limit is {limit}, and that request would make the pod Guaranteed"
    return limit_range_objection(changed, context)


@function
def nearest_request(
    container: Container, resource: str, amount: Quantity, step: Quantity
) -> Quantity:
    """From `amount` towards its present request in steps, the first that meets no objection."""
    if step <= ZERO:
        raise BadValue(f"a step must be above zero, not {step}")
    present = container.requests.get(resource, ZERO)
    stride = step if present > amount else -step
    steps = range(min((present - amount).nano // stride.nano, 2**62) + 1)

    def after(count: int) -> Quantity:
        return amount + Quantity(stride.nano * count)

    def is_allowed(count: int) -> bool:
        return request_objection(container, resource, after(count)) is None

    count = 0 if is_allowed(0) else bisect_left(steps, True, key=is_allowed)
    return after(count) if count in steps else present


class Allowance:
    """What a ResourceQuota has left of CPU or memory, with the scope's workloads as written."""

    quota: Annotated[str, "How a sentence refers to the quota."]
    key: Annotated[str, "Its key in `hard`, such as `requests.cpu`."]
    resource: Annotated[str, "`cpu` or `memory`."]
    pods: Annotated[list[Pod], "The pods that count against it, before any mutation."]
    spare: Annotated[Quantity, "What they leave, or `status.used` if that leaves less."]

    def __init__(self, quota: Quota, key: str, pods: list[Pod], used: Quantity) -> None:
        self.quota = quota.title
        self.key = key
        self.resource = key.rpartition(".")[2]
        self.pods = pods
        charges = (charge(pod.model, key) * Quantity.of(resting_replicas(pod)) for pod in pods)
        self.spare = quota.hard[key] - max(sum(charges, ZERO), used)
        self.kept: dict[str, Quantity] = {}


@function
def kept(allowance: Allowance, name: str) -> Quantity | None:
    """The number that `keep` was given under this name, for this workload or another."""
    return allowance.kept.get(name)


@function
def keep(allowance: Allowance, name: str, total: Quantity) -> Quantity:
    """The total, which must be the same for all of `allowance.pods`.

    `kept(a, name) ?? keep(a, name, sum(...))` works a sum out once, and not for each of them.
    """
    return allowance.kept.setdefault(name, total)


def _quotas(pod: Pod) -> dict[str, Quota]:
    """Those that cover it once it requests something, by title."""
    requesting = copy(pod.model)
    if requesting.qos is QoS.BestEffort:
        requesting.qos = QoS.Burstable
    return {each.title: each for each in quotas_of(requesting, pod.subject.context)}


def _allowances(scope: Scope, namespace: str, outsider: Pod | None) -> dict[str, list[Allowance]]:
    """By quota. `outsider` is a pod that is judged in the scope, but is not one of its objects."""
    in_use = {
        read_quota(item).title: amounts_at(mapping_at(item, "status", ()), "used", ("status",))
        for item in scope.context.objects("ResourceQuota", namespace)
    }
    covered: dict[str, tuple[Quota, list[Pod]]] = {}
    found = (each.pod for each in workloads_in(scope, namespace).selected(()))
    for pod in filter(None, [*found, outsider]):
        counted = [] if is_owned(pod.subject.manifest) else [pod]
        for title, quota in _quotas(pod).items():
            covered.setdefault(title, (quota, []))[1].extend(counted)
    return {
        title: [
            Allowance(quota, key, pods, in_use[title.partition(" (scope")[0]].get(key, ZERO))
            for key in quota.hard
            if key.rpartition(".")[2] in COUNTED
        ]
        for title, (quota, pods) in covered.items()
    }


@reads(WORKLOAD, HPA, KEDA, "ResourceQuota")
@fact_of(Pod)
def quota_allowances(pod: Pod) -> list[Allowance]:
    """One for each amount of CPU or memory in the quotas that cover it."""
    subject, quotas = pod.subject, _quotas(pod)
    if not quotas:
        return []
    namespace, name = namespace_of(subject), subject.manifest.name or ""
    if any(each.subject.kind == pod.kind for each in workloads_near(subject).named(name)):
        by_quota = subject.scope.derived(_allowances, namespace, None)
    else:
        by_quota = _allowances(subject.scope, namespace, unmutated(pod))
    return [each for title in quotas for each in by_quota.get(title, ())]
