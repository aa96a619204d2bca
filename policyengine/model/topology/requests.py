"""What a pod needs from the CPU, memory and device managers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from policyengine.base.errors import NotEvaluated
from policyengine.base.json_paths import ShapeError
from policyengine.model import versions
from policyengine.model.kubelet.pinning import exclusive_cpus, is_managed
from policyengine.model.pod import Amounts, Container, Pod
from policyengine.model.resource_names import is_hugepages
from policyengine.model.topology.machine import Machine


class ManagerRequest(NamedTuple):
    """What the managers must allocate for one container, or under pod scope for the pod."""

    cpus: int
    """Exclusive CPUs."""
    memory: Amounts
    """To be pinned, hugepages included."""
    devices: Mapping[str, int]
    """A count of zero still gives hints."""
    keeps_running: bool = True
    """False for an init container that ends, so that later containers reuse what it took."""

    @property
    def amounts(self) -> dict[str, int]:
        memory = {name: size.value for name, size in self.memory.items()}
        return ({"cpu": self.cpus} if self.cpus else {}) | memory | dict(self.devices)


def need_containers(pod: Pod) -> None:
    """Raises ShapeError unless it has containers, and none asks for less than nothing."""
    if not pod.containers:
        raise ShapeError((*pod.path, "spec", "containers"), "a list of at least one container")
    for container in pod.all_containers:
        for name, size in container.resources.requests.items():
            if size.nano < 0:
                side = "limits" if container.resources.limits.get(name) == size else "requests"
                raise ShapeError((*(container.path or ()), "resources", side, name), "zero or more")


def container_requests(pod: Pod, machine: Machine) -> list[ManagerRequest]:
    """For each container, in the order that they start. Raises ShapeError."""
    need_containers(pod)
    feature = versions.POD_LEVEL_RESOURCE_MANAGERS
    pins = machine.pins_cpus or machine.pins_memory
    if pins and pod.uses_pod_resources and machine.version.has(feature):
        raise NotEvaluated(f"the feature gate `{feature.gate}` is not modelled")
    managed = is_managed(pod, machine.version)
    return [_request_of(container, managed, machine) for container in pod.all_containers]


def pod_scope_request(pod: Pod, requests: list[ManagerRequest], machine: Machine) -> ManagerRequest:
    """The most that the containers hold at any one time."""
    running = cpus = 0
    for request in requests:
        cpus = max(cpus, running + request.cpus)
        running += request.cpus * request.keeps_running
    # The Memory Manager overlooks page sizes that only init containers and sidecars request.
    counted = {name for request in requests[len(pod.init_containers) :] for name in request.memory}
    memory = {name: total for name, total in pod.aggregate("requests").items() if name in counted}
    return ManagerRequest(cpus, memory, _devices(pod.aggregate("limits"), machine))


def _request_of(container: Container, managed: bool, machine: Machine) -> ManagerRequest:
    requests = container.resources.requests if managed and machine.pins_memory else {}
    return ManagerRequest(
        exclusive_cpus(container) if managed and machine.pins_cpus else 0,
        {name: size for name, size in requests.items() if is_memory(name)},
        _devices(container.resources.limits, machine),
        container.keeps_running,
    )


def is_memory(resource: str) -> bool:
    return resource == "memory" or is_hugepages(resource)


def _devices(limits: Amounts, machine: Machine) -> dict[str, int]:
    plugins = {group.resource for group in machine.node.devices}
    return {name: limits[name].value for name in sorted(plugins & limits.keys())}
