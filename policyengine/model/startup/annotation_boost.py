"""What openFuyao's kubelet does with `resize.on.starting`."""

from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.pod import Container, Pod, QoS
from policyengine.model.startup.annotation import KEY, read
from policyengine.model.startup.boost import Boost, Cpu, Plan


def annotation_plan(pod: Pod, switched_off: str | None = None) -> Plan | None:
    """The boosts that the annotation gives; None if it asks for none.

    `switched_off` is the reason, if there is one, why this kubelet ignores the annotation.
    """
    asked = read(pod.annotations.get(KEY))
    if asked.unreadable:
        reason = f"the kubelet drops the annotation, since {asked.unreadable}"
        return Plan(KEY, tuple(Boost(c.name, None, reason) for c in pod.containers))
    if not asked.entries:
        return None
    blocked = switched_off
    if blocked is None and pod.qos is QoS.Guaranteed:
        blocked = "the pod is Guaranteed"
    boosts = (
        Boost(container.name, None, blocked) if blocked else _boost(container, cpu)
        for container in pod.all_containers
        if (cpu := asked.cpu_of(container.name)) is not None
    )
    return Plan(KEY, tuple(boosts))


def _boost(container: Container, cpu: Quantity) -> Boost:
    name, steady = container.name, Cpu.of(container)
    limit = steady.limit or ZERO
    if container.is_init:
        return Boost(name, None, "init containers and sidecars are never boosted")
    if container.data.get("readinessProbe") is None:
        return Boost(name, None, "it has no readinessProbe")
    if not container.resources.limits:
        return Boost(name, None, "it has no limits")
    if not limit and cpu <= ZERO:
        return Boost(name, None, f"it has no CPU limit, and {cpu} sets none")
    if cpu < limit:
        return Boost(name, None, f"{cpu} is below its limit of {limit}")
    if cpu == limit:
        return Boost(name, None, f"{cpu} is its limit already")
    capped = None if limit else f"it has no CPU limit, so {cpu} caps its start"
    return Boost(name, steady._replace(limit=cpu), capped)
