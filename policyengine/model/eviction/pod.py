"""What a pod's spec alone says about its eviction: its requests, limits and local volumes."""

from typing import NamedTuple

from policyengine.base.english import listed
from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at, mappings_at
from policyengine.base.quantity import ZERO, Quantity, QuantityError, parse_quantity
from policyengine.model import versions
from policyengine.model.eviction.signals import DISK, MEMORY
from policyengine.model.pod import Container, Pod
from policyengine.model.resource_names import is_hugepages
from policyengine.model.versions import Version


class EmptyDir(NamedTuple):
    name: str
    medium: str
    size_limit: Quantity | None
    path: Path


def volumes_of(pod: Pod) -> list[Json]:
    return mappings_at(pod.spec, "volumes", (*pod.path, "spec"))


def empty_dirs(pod: Pod) -> list[EmptyDir]:
    found = []
    for index, volume in enumerate(volumes_of(pod)):
        if volume.get("emptyDir") is None:
            continue
        path = (*pod.path, "spec", "volumes", index)
        source, path = mapping_at(volume, "emptyDir", path), (*path, "emptyDir")
        written = source.get("sizeLimit")
        try:
            limit = None if written is None else parse_quantity(written)
        except QuantityError:
            raise ShapeError((*path, "sizeLimit"), "a quantity") from None
        found.append(
            EmptyDir(str(volume.get("name")), str(source.get("medium") or ""), limit, path)
        )
    return found


def volume_bound(pod: Pod, volume: EmptyDir) -> tuple[str, Quantity | None, str]:
    """The resource that its files count as, the limit on them, and whose limit that is."""
    if not volume.medium:
        return DISK, storage_limit(pod), "the pod"
    resource, whole = MEMORY, memory_limit(pod)
    if volume.medium != "Memory":
        sizes = [name for name in pod.total("limits") if is_hugepages(name)]
        # The medium `HugePages-2Mi` draws on the resource `hugepages-2Mi`.
        resource = sizes[0] if len(sizes) == 1 else "h" + volume.medium[1:].replace("P", "p", 1)
        whole = pod.total("limits").get(resource)
    # A page is charged to the container that first writes it.
    writers = [each for each in pod.all_containers if _writes(each, volume.name)]
    limits = [each.resources.limits.get(resource, ZERO) for each in writers]
    if limits and all(limits) and (whole is None or sum(limits, ZERO) < whole):
        return resource, sum(limits, ZERO), listed(each.title for each in writers)
    return resource, whole, "the pod"


def _writes(container: Container, volume: str) -> bool:
    mounts = mappings_at(container.data, "volumeMounts", container.path or ())
    return any(mount.get("name") == volume and not mount.get("readOnly") for mount in mounts)


def ranked_request(pod: Pod, resource: str, version: Version) -> Quantity:
    """The request that the kubelet holds usage against, which is not always the scheduler's."""
    if not version.has(versions.EVICTION_SUMS_SIDECARS):
        apps = sum((c.resources.requests.get(resource, ZERO) for c in pod.containers), ZERO)
        inits = (c.resources.requests.get(resource, ZERO) for c in pod.init_containers)
        request = max([apps, *inits])
    elif pod.resources is not None and not pod.resources.is_empty:
        # The containers are then not read at all, even for what the pod level leaves out.
        request = pod.resources.requests.get(resource, ZERO)
    else:
        request = pod.aggregate("requests").get(resource, ZERO)
    return _with_overhead(pod, resource, request)


def memory_limit(pod: Pod) -> Quantity | None:
    """The limit of the pod's cgroup. One container without a limit leaves it without."""
    limit = pod.bounds().get(MEMORY)
    return _with_overhead(pod, MEMORY, limit) if limit else None


def storage_limit(pod: Pod) -> Quantity | None:
    """The disk use past which the pod is evicted. One container's limit binds the whole pod."""
    limit = pod.aggregate("limits").get(DISK)
    return None if limit is None else _with_overhead(pod, DISK, limit)


def _with_overhead(pod: Pod, resource: str, amount: Quantity) -> Quantity:
    return amount + pod.overhead.get(resource, ZERO) if amount else amount
