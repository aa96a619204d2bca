"""Which containers the static CPU and memory policies would pin, on a node that has them."""

from policyengine.base.quantity import ZERO
from policyengine.model import versions
from policyengine.model.pod import Container, Pod, QoS
from policyengine.model.versions import Version


def is_managed(pod: Pod, version: Version) -> bool:
    """Whether the CPU and memory managers look at the pod at all."""
    skipped = pod.uses_pod_resources and version.has(versions.MANAGERS_SKIP_POD_RESOURCES)
    return pod.qos is QoS.Guaranteed and not skipped


def exclusive_cpus(container: Container) -> int:
    """How many CPUs of its own a container of a managed pod gets."""
    request = container.resources.requests.get("cpu", ZERO)
    return request.value if request.is_whole else 0
