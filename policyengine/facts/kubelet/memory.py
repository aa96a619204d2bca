"""Facts about what counts against a pod's limits: its `emptyDir` volumes and the Java heap."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.json_paths import Path
from policyengine.base.quantity import Quantity
from policyengine.facts.origins import Origin, WrittenAt
from policyengine.facts.subject import Container, Pod
from policyengine.language.declare import fact_of
from policyengine.model.eviction.java_heap import max_heap
from policyengine.model.eviction.pod import EmptyDir, empty_dirs, volume_bound
from policyengine.model.kubelet.cgroups import effective_limit


class MemoryVolume:
    """An `emptyDir` with `medium: Memory`. What is written to it counts as the pod's memory."""

    name: Annotated[str, "The volume's name."]
    size_limit: Annotated[Quantity | None, "Its `sizeLimit`."]

    def __init__(self, volume: EmptyDir) -> None:
        self.name = volume.name
        self.size_limit = volume.size_limit
        self._path = volume.path

    def origin(self, field: str | None) -> Origin:
        return Origin((*self._path, "sizeLimit") if field == "size_limit" else self._path)


class SizedVolume:
    """An `emptyDir` with a `sizeLimit`, beside the limit that its files count against."""

    name: Annotated[str, "The volume's name."]
    size_limit: Annotated[Quantity, "Its `sizeLimit`."]
    resource: Annotated[str, "`memory`, `ephemeral-storage` or a size of hugepages."]
    limit: Annotated[Quantity | None, "The most of that resource that its writers may use."]
    holder: Annotated[str, "Whose limit that is: the pod's, or that of containers that mount it."]

    def __init__(self, volume: EmptyDir, size_limit: Quantity, pod: Pod) -> None:
        self.name = volume.name
        self.size_limit = size_limit
        self.resource, self.limit, self.holder = volume_bound(pod.model, volume)
        self._path = volume.path

    def origin(self, field: str | None) -> Origin | None:
        return Origin((*self._path, "sizeLimit")) if field in (None, "size_limit") else None


class Heap(WrittenAt):
    """The heap of a Java process."""

    size: Annotated[Quantity, "The most that it may grow to. Java's `k`, `m` and `g` are binary."]
    setting: Annotated[str, "What sets it, such as `-Xmx2g` or `-XX:MaxRAMPercentage=75`."]

    def __init__(self, size: Quantity, setting: str, path: Path | None) -> None:
        self.size = size
        self.setting = setting
        self._path = path


@fact_of(Pod)
def memory_volumes(pod: Pod) -> list[MemoryVolume]:
    """Its `emptyDir` volumes that are held in memory."""
    return [MemoryVolume(each) for each in empty_dirs(pod.model) if each.medium == "Memory"]


@fact_of(Pod)
def sized_volumes(pod: Pod) -> list[SizedVolume]:
    """Its `emptyDir` volumes that have a `sizeLimit`."""
    return [SizedVolume(v, v.size_limit, pod) for v in empty_dirs(pod.model) if v.size_limit]


@fact_of(Container)
def java_heap(container: Container) -> Heap | None:
    """The heap that its command, arguments or variables set. Of several, the smallest."""
    limit = effective_limit(container.subject.pod.model, container.model, "memory")
    heap, path = max_heap(container.data, limit or None), container.model.path
    return heap and Heap(heap.size, heap.setting, path and (*path, *heap.path))
