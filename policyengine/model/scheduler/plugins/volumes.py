"""VolumeBinding, VolumeZone, VolumeRestrictions and NodeVolumeLimits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, partial

from policyengine.model.node_selection import EVERY_TAINT, Constraints
from policyengine.model.scheduler.cache import Cache
from policyengine.model.scheduler.framework import Filter, Plugin
from policyengine.model.scheduler.pod_info import PodInfo

AttachLimits = Mapping[str, Mapping[str, int]]
"""CSI driver -> node -> how many volumes it can attach."""


class VolumePlugins(Plugin):
    def __init__(self, cache: Cache, limits: AttachLimits) -> None:
        super().__init__(cache)
        position = self.fleet.position
        self._limits = {
            driver: {position[node]: most for node, most in nodes.items() if node in position}
            for driver, nodes in limits.items()
        }
        self._mounts: dict[tuple[str, str], Counter[int]] = {}
        """For each volume, how many pods on each node use it."""
        self._spare: dict[str, dict[int, int]] = {}
        """For each driver, the nodes by how many more volumes they can attach."""
        for driver, nodes in self._limits.items():
            spare = self._spare[driver] = {}
            for node, most in nodes.items():
                spare[most] = spare.get(most, 0) | 1 << node

    def pre_filter(self, pod: PodInfo) -> Iterator[Filter]:
        volumes = pod.volumes
        for terms, reason in volumes.nodes:
            reach = Constraints(affinity=terms or (), tolerations=EVERY_TAINT)
            yield Filter.fixed(reason, self.fleet.allowed(reach))
        for claim in sorted(volumes.single_pod):
            reason = f"another pod uses the claim {claim}, which is ReadWriteOncePod"
            users = self.cache.tally(frozenset(self._users[claim]), None)
            yield Filter(reason, partial(lambda tally: 0 if tally.occupied else -1, users))
        for disk, shares in sorted(volumes.disks):
            rivals = self._users.get((disk, False), []) + (
                [] if shares else self._users.get((disk, True), [])
            )
            users = self.cache.tally(frozenset(rivals), None)
            reason = f"another pod there mounts the disk {disk}"
            yield Filter(reason, users.vacant)
        for driver in sorted({driver for driver, _ in volumes.attached} & self._limits.keys()):
            wanted = [volume for volume in volumes.attached if volume[0] == driver]
            reason = f"no more volumes of {driver} can be attached"
            yield Filter(reason, partial(self._can_attach, driver, wanted))

    def reserves(self, pod: PodInfo) -> bool:
        return bool(self._limits and pod.volumes.attached)

    def reserve(self, pod: PodInfo, node: int, change: int) -> None:
        for volume in pod.volumes.attached:
            left = self._limits.get(volume[0], {})
            if node not in left:
                continue
            mounts = self._mounts.setdefault(volume, Counter())
            mounts[node] += change
            if mounts[node] == max(change, 0):  # Its first user came, or its last one left.
                spare = self._spare[volume[0]]
                spare[left[node]] ^= 1 << node
                left[node] -= change
                spare[left[node]] = spare.get(left[node], 0) | 1 << node

    def _can_attach(self, driver: str, wanted: list[tuple[str, str]]) -> int:
        full = sum(nodes for left, nodes in self._spare[driver].items() if left < len(wanted))
        attached = Counter(
            node for volume in wanted for node in +self._mounts.get(volume, Counter())
        )
        for node, count in attached.items():
            if len(wanted) - count <= max(self._limits[driver][node], 0):
                full &= ~(1 << node)
        return ~full

    @cached_property
    def _users(self) -> dict[Hashable, list[PodInfo]]:
        users: dict[Hashable, list[PodInfo]] = {}
        for pod in self.cache.index.pods:
            for key in (*pod.volumes.single_pod, *pod.volumes.disks):
                users.setdefault(key, []).append(pod)
        return users
