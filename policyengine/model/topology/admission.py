"""One kubelet, admitting pods in turn. Nothing is changed in place: each step makes a new Host."""

from __future__ import annotations

from typing import NamedTuple

from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.model.kubelet.critical_pods import why_critical
from policyengine.model.kubelet.refusal import TOPOLOGY, Cause, Refused
from policyengine.model.node import Node, Unknown
from policyengine.model.node_fit import PodRequests, Totals
from policyengine.model.pod import Pod, QoS
from policyengine.model.resource_names import is_extended
from policyengine.model.topology.cpu_manager import CpuManager
from policyengine.model.topology.device_manager import DeviceManager, Devices
from policyengine.model.topology.machine import Cpus, Machine
from policyengine.model.topology.masks import Mask, Supply
from policyengine.model.topology.memory_manager import MemoryManager
from policyengine.model.topology.requests import (
    ManagerRequest,
    container_requests,
    is_memory,
    pod_scope_request,
)
from policyengine.model.topology.topology_manager import Hint, Offer, fallback_hint, preferred_hint


class Grant(NamedTuple):
    """What one container gets."""

    request: ManagerRequest
    hint: Hint | None
    """None under the topology policy `none`."""
    cpus: Cpus
    memory_nodes: Mask
    devices: Devices


class AdmittedPod(NamedTuple):
    """A pod that runs on the node, with what each of its containers got."""

    name: str
    pod: Pod
    grants: tuple[Grant, ...]


class Host(NamedTuple):
    """A kubelet's state: its resource managers, and the pods that it has admitted."""

    machine: Machine
    cpus: CpuManager
    memory: MemoryManager
    devices: DeviceManager
    totals: Totals
    admitted_pods: tuple[AdmittedPod, ...] = ()

    @staticmethod
    def of(node: Node) -> Host:
        machine = Machine(node)
        managers = CpuManager.of(machine), MemoryManager.of(machine), DeviceManager.of(machine)
        return Host(machine, *managers, Totals.of(node))

    def supply(self, resource: str) -> Supply:
        """What the arriving container could have of a resource, and where."""
        if is_memory(resource):
            return self.memory.supply(resource)
        return self.cpus.supply() if resource == "cpu" else self.devices.supply(resource)

    def offers(self, request: ManagerRequest) -> list[Offer]:
        return (
            self.cpus.offers(request) + self.memory.offers(request) + self.devices.offers(request)
        )


class Placement(NamedTuple):
    """A kubelet's decision on a pod."""

    pod: Pod
    before: Host
    after: Host
    requests: list[ManagerRequest]
    """Empty if only the totals could be checked."""
    grants: tuple[Grant, ...]
    """For each container in starting order. A refused pod has those made before the refusal."""
    refusal: Refused | None = None
    during: Host | None = None
    """The node at the moment of the refusal."""
    hint: Hint | None = None
    """The hint that the refused container could not be served under."""

    @property
    def admitted(self) -> bool:
        return self.refusal is None

    @property
    def refused_request(self) -> ManagerRequest:
        """What could not be aligned or allocated."""
        machine = self.before.machine
        if machine.pod_scope and self.refusal and self.refusal.cause is Cause.unaligned:
            return pod_scope_request(self.pod, self.requests, machine)
        return self.requests[len(self.grants)]

    def by_chance(self) -> list[str]:
        """The pod's device resources for which a real kubelet's random choice could differ."""
        used = {group.resource for grant in self.grants for group in grant.devices}
        return sorted(used & self.after.devices.by_chance)

    def hints(self) -> list[Hint]:
        """The best hint of each container that the kubelet got to."""
        machine = self.before.machine
        hints = [grant.hint for grant in self.grants if grant.hint]
        if self.during and machine.policy != "none" and len(hints) < len(self.requests):
            last = self.hint or fallback_hint(self.during.offers(self.refused_request), machine)
            hints += [last] * (len(self.requests) - len(hints) if machine.pod_scope else 1)
        return hints


def admit(host: Host, pod: Pod, name: str = "") -> Placement:
    """Raises NotEvaluated if something unknown or unmodelled could change the answer."""
    machine = host.machine
    requests = container_requests(pod, machine)
    _need_what_matters(pod, requests, machine)
    now, pod_requests = host, PodRequests.of(pod)
    grants: list[Grant] = []
    hint = None
    try:
        shared = (
            _align(now, pod_scope_request(pod, requests, machine)) if machine.pod_scope else None
        )
        for request in requests:
            hint = shared or _align(now, request)
            now, grant = _allocate(now, request, hint)
            grants.append(grant)
            hint = None
        if unfit := host.totals.refusal(pod_requests):
            raise unfit
    except Refused as refusal:
        if refusal.cause is Cause.no_room and host.admitted_pods and why_critical(pod):
            raise NotEvaluated("preemption by critical pods is not modelled") from None
        refusal.__traceback__ = None
        memory = now.memory.settled(host.memory, admitted=False)
        after = host if memory == host.memory else host._replace(memory=memory)
        return Placement(pod, host, after, requests, tuple(grants), refusal, now, hint)
    machine.node.need_amounts(pod_requests.requests)
    if machine.node.devices or machine.node.unlocated:
        pod.need_networks()
    after = Host(
        machine,
        now.cpus.started(),
        now.memory.settled(host.memory, admitted=True),
        now.devices.started(),
        host.totals.plus(pod_requests),
        (*host.admitted_pods, AdmittedPod(name or pod.name, pod, tuple(grants))),
    )
    return Placement(pod, host, after, requests, tuple(grants))


def could_be_aligned(pod: Pod) -> bool:
    """Whether any hardware or kubelet setting could matter to the pod, beyond the totals."""
    limits = (name for container in pod.all_containers for name in container.resources.limits)
    return pod.qos is QoS.Guaranteed or any(map(is_extended, limits))


def _align(host: Host, request: ManagerRequest) -> Hint | None:
    machine = host.machine
    if machine.policy == "none":
        return None
    offers = host.offers(request)
    if hint := preferred_hint(offers, machine):
        return hint
    if machine.policy == "best-effort":
        return fallback_hint(offers, machine)
    raise Refused(Cause.unaligned, TOPOLOGY, "Resources cannot be allocated with Topology locality")


def _allocate(host: Host, request: ManagerRequest, hint: Hint | None) -> tuple[Host, Grant]:
    affinity = hint.affinity if hint else None
    devices, own_devices = host.devices.allocate(request, affinity)
    cpus, own_cpus = host.cpus.allocate(request, affinity)
    memory, memory_nodes = host.memory.allocate(request, hint)
    after = Host(host.machine, cpus, memory, devices, host.totals, host.admitted_pods)
    return after, Grant(request, hint, own_cpus, memory_nodes, own_devices)


def _need_what_matters(pod: Pod, requests: list[ManagerRequest], machine: Machine) -> None:
    if not could_be_aligned(pod):
        return
    node = machine.node
    node.need(Unknown.numa, Unknown.kubelet)
    if any(request.memory for request in requests):
        node.need(Unknown.memory)
    minds_cores = machine.options & {"full-pcpus-only", "align-by-socket"}
    if minds_cores and any(request.cpus for request in requests):
        node.need(Unknown.cores)
    if node.kubelet.unmodelled and any(
        request.cpus or request.memory or request.devices for request in requests
    ):
        raise NotEvaluated(f"`{node.kubelet.unmodelled[0]}` on `{node.name}` is not modelled")
    if machine.policy != "none" and (lost := node.unlocated & pod.aggregate("limits").keys()):
        raise MissingContext(
            f"nothing says where `{min(lost)}` is attached on `{node.name}`: "
            "list it under `devices` in a NodeProfile, or supply its NodeResourceTopology"
        )
