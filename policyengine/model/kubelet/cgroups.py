"""The numbers that the kubelet hands to the container runtime."""

from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import versions
from policyengine.model.kubelet.critical_pods import why_critical
from policyengine.model.pod import Container, Pod, QoS
from policyengine.model.versions import Version

CFS_PERIOD = 100_000
"""Microseconds."""
QUOTA_OFF = -1
_MIN_QUOTA = 1000
_MIN_SHARES, _MAX_SHARES = 2, 262_144
_EXPENDABLE = 1000


def oom_score_adj(
    pod: Pod, container: Container, node_memory: int | None, version: Version
) -> int | None:
    """None if it depends on `node_memory`, the node's capacity in bytes, and that is unknown."""
    protected = -997 if version.has(versions.SANDBOX_OUTLIVES_GUARANTEED) else -998
    critical = pod.spec.get("priorityClassName") == "system-node-critical"
    if not version.has(versions.ONLY_NODE_CRITICAL_PROTECTED):
        critical = critical or why_critical(pod) is not None
    if pod.qos is QoS.Guaranteed or critical:
        return protected
    if pod.qos is QoS.BestEffort:
        return _EXPENDABLE
    request = _memory_request(container)
    if container.is_sidecar and version.has(versions.SIDECAR_OOM_SCORE):
        request = max(request, min(map(_memory_request, pod.containers), default=0))
    request += _share_of_pod_request(pod)
    if not request:
        return _EXPENDABLE - 1
    if not node_memory:
        return None
    return max(1000 + protected, min(1000 - 1000 * request // node_memory, _EXPENDABLE - 1))


def effective_limit(pod: Pod, container: Container, resource: str) -> Quantity:
    """The container's limit, else the pod-level one. Zero is no limit."""
    own = container.resources.limits.get(resource, ZERO)
    return own if own or pod.resources is None else pod.resources.limits.get(resource, ZERO)


def cpu_shares(pod: Pod, container: Container) -> int:
    request = container.resources.requests.get("cpu", effective_limit(pod, container, "cpu"))
    return max(_MIN_SHARES, min(request.milli * 1024 // 1000, _MAX_SHARES))


def cpu_quota(
    pod: Pod, container: Container, exclusive: bool, version: Version, period: int = CFS_PERIOD
) -> int:
    """Microseconds in each `period`; 0 is unset. `exclusive`: it has CPUs of its own."""
    if exclusive and version.has(versions.NO_QUOTA_ON_EXCLUSIVE_CPUS):
        return QUOTA_OFF
    limit = effective_limit(pod, container, "cpu")
    return max(_MIN_QUOTA, limit.milli * period // 1000) if limit else 0


def memory_limit(pod: Pod, container: Container) -> int:
    """Bytes; 0 is unset."""
    return effective_limit(pod, container, "memory").value


def _memory_request(container: Container) -> int:
    return container.resources.requests.get("memory", ZERO).value


def _share_of_pod_request(pod: Pod) -> int:
    """The pod-level memory request that no container requests, shared equally among them."""
    if pod.resources is None or not pod.resources.requests.get("memory"):
        return 0
    unassigned = pod.resources.requests["memory"] - pod.aggregate("requests").get("memory", ZERO)
    return unassigned.value // len(pod.all_containers)
