"""The checks that the scheduler makes on totals, and that the kubelet repeats after aligning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from policyengine.base.json_paths import items_at, mapping_at, mappings_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.kubelet.refusal import Cause, Refused
from policyengine.model.node import Node
from policyengine.model.node_selection import Shortage, selector_at, shortages
from policyengine.model.pod import Amounts, Container, Pod
from policyengine.model.resource_names import DEVICE_CLASS, is_extended
from policyengine.model.selectors import selects
from policyengine.model.versions import ABSENT_INIT_RESOURCES_IGNORED

_FIRST = ("pods", "cpu", "memory", "ephemeral-storage")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_ANY_ADDRESS = "0.0.0.0"


class Port(NamedTuple):
    number: str
    protocol: str
    address: str

    def collides(self, other: Port) -> bool:
        shared = self.address == other.address or _ANY_ADDRESS in (self.address, other.address)
        return shared and self[:2] == other[:2]


class PodRequests(NamedTuple):
    """What one pod adds to a node's totals."""

    requests: Amounts
    ports: tuple[Port, ...]
    init_containers: Sequence[Container]

    @staticmethod
    def of(pod: Pod) -> PodRequests:
        return PodRequests(pod.scheduled_requests(), host_ports(pod), pod.init_containers)

    @property
    def counted(self) -> Amounts:
        return self.requests | {"pods": Quantity.of(1)}


class Totals(NamedTuple):
    node: Node
    used: Amounts
    ports: tuple[Port, ...] = ()

    @staticmethod
    def of(node: Node) -> Totals:
        return Totals(node, node.in_use)

    def plus(self, pod_requests: PodRequests) -> Totals:
        used = dict(self.used)
        for name, amount in pod_requests.counted.items():
            used[name] = used.get(name, ZERO) + amount
        return Totals(self.node, used, self.ports + pod_requests.ports)

    def shortages(self, pod_requests: PodRequests) -> list[Shortage]:
        return shortages(pod_requests.requests, self.node, self.used)

    def taken_port(self, pod_requests: PodRequests) -> Port | None:
        return next(
            (port for port in pod_requests.ports if any(map(port.collides, self.ports))), None
        )

    def schedules(self, pod_requests: PodRequests) -> bool:
        return not self.shortages(pod_requests) and not self.taken_port(pod_requests)

    def room(self, pod_requests: PodRequests, limit: int) -> int:
        """How many such pods the scheduler would send here, counting up to `limit`."""
        if not self.schedules(pod_requests):
            return 0
        fitting = (
            (self.node.allocatable[name] - self.used.get(name, ZERO)).nano // amount.nano
            for name, amount in pod_requests.counted.items()
            if amount.nano > 0 and name in self.node.allocatable
        )
        return min(1 if pod_requests.ports else limit, limit, *fitting)

    def refusal(self, pod_requests: PodRequests) -> Refused | None:
        """Unlike the scheduler, the kubelet ignores extended resources that the node lacks."""
        allocatable = self.node.allocatable
        short = {shortage.resource: shortage.wanted for shortage in self.shortages(pod_requests)}
        minded = set(allocatable)
        if not self.node.version.has(ABSENT_INIT_RESOURCES_IGNORED):
            minded.update(*(each.resources.requests for each in pod_requests.init_containers))
        for name in (*_FIRST, *sorted(short)):
            ignored = is_extended(name) or name.startswith(DEVICE_CLASS)
            if name in short and (name in minded or not ignored):
                amounts = short[name], self.used.get(name, ZERO), allocatable.get(name, ZERO)
                wanted, used, capacity = (q.milli if name == "cpu" else q.value for q in amounts)
                message = f"Node didn't have enough resource: {name}, "
                message += f"requested: {wanted}, used: {used}, capacity: {capacity}"
                return Refused(Cause.no_room, f"OutOf{name}", message, name)
        if self.taken_port(pod_requests):
            message = "Predicate NodePorts failed: node(s) didn't have free ports"
            return Refused(Cause.port_taken, "NodePorts", f"{message} for the requested pod ports")
        return None


def avoids_itself(pod: Pod) -> bool:
    """Whether a required anti-affinity keeps the pod's replicas on different nodes."""
    holder, path = pod.spec, (*pod.path, "spec")
    for key in ("affinity", "podAntiAffinity"):
        holder, path = mapping_at(holder, key, path), (*path, key)
    for index, term in enumerate(mappings_at(holder, _REQUIRED, path)):
        selector = selector_at(term, "labelSelector", (*path, _REQUIRED, index))
        if selector is not None and selects(selector, pod.labels):
            return True
    return False


def host_ports(pod: Pod) -> tuple[Port, ...]:
    found = []
    for container in pod.running_containers:
        for port in items_at(container.data, "ports"):
            own = port.get("containerPort") if pod.spec.get("hostNetwork") else None
            if number := port.get("hostPort") or own:
                protocol, address = port.get("protocol") or "TCP", port.get("hostIP")
                found.append(Port(str(number), str(protocol), str(address or _ANY_ADDRESS)))
    return tuple(found)
