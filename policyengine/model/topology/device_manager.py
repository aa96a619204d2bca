"""The Device Manager. Devices are counted by group, since those of one group are alike."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from policyengine.model.kubelet.refusal import Cause, allocation_failed
from policyengine.model.topology.machine import Machine
from policyengine.model.topology.masks import Mask, Supply
from policyengine.model.topology.requests import ManagerRequest
from policyengine.model.topology.topology_manager import Offer
from policyengine.model.versions import SHARED_DEVICES_ALIGNED


class Group(NamedTuple):
    position: int
    resource: str
    locality: Mask
    """Empty for devices without affinity."""


Devices = Counter[Group]


class DeviceManager(NamedTuple):
    machine: Machine
    installed: Devices
    """In the order that stands in for the kubelet's random choice."""
    free: Devices
    reusable: Devices
    """Taken by the arriving pod's init containers. They stay the pod's for as long as it runs."""
    by_chance: frozenset[str] = frozenset()
    """Resources whose NUMA node that order decided, where a real kubelet picks at random."""

    @staticmethod
    def of(machine: Machine) -> DeviceManager:
        groups = sorted(machine.node.devices, key=lambda group: not group.numa_nodes)
        installed = Counter(
            {
                Group(position, group.resource, machine.locality(group.numa_nodes)): group.size
                for position, group in enumerate(groups)
            }
        )
        free = +installed
        for position, numa in enumerate(machine.node.numa_nodes):
            for resource, count in numa.in_use.items():
                free -= _first(_near(_of(free, resource), 1 << position), count)
        return DeviceManager(machine, installed, free, Counter())

    def supply(self, resource: str) -> Supply:
        return _supply(_of(self.free + self.reusable, resource))

    def offers(self, request: ManagerRequest) -> list[Offer]:
        offers = []
        for resource, wanted in request.devices.items():
            installed = _supply(_of(self.installed, resource))
            if not any(locality for locality, _ in installed):
                continue
            masks = self.machine.masks
            possible = roomy = masks.total(self.supply(resource)).at_least(wanted)
            for group in _of(self.reusable, resource):
                possible &= masks.touching(group.locality) or masks.every
            capable = masks.total(installed).at_least(wanted)
            width = masks.narrowest(capable).bit_count() if capable else masks.count
            ideal = masks.width.exactly(width)
            offers.append(Offer(resource, wanted, installed, width, possible, ideal, roomy))
        return offers

    def allocate(
        self, request: ManagerRequest, affinity: Mask | None
    ) -> tuple[DeviceManager, Devices]:
        if not request.devices:
            return self, Counter()
        taken: Devices = Counter()
        fresh: Devices = Counter()
        by_chance = set(self.by_chance)
        for resource, wanted in request.devices.items():
            reusable, free = _of(self.reusable, resource), _of(self.free, resource)
            if (missing := wanted - reusable.total()) > free.total():
                detail = f"requested number of devices unavailable for {resource}. "
                detail += f"Requested: {missing}, Available: {free.total()}"
                raise allocation_failed(Cause.too_few_devices, detail, resource)
            aligned = _near(free, affinity or 0)
            # Older kubelets pick a device on several NUMA nodes as if it were on any one of them.
            if not self.machine.version.has(SHARED_DEVICES_ALIGNED) and len(free) > 1:
                by_chance.update(g.resource for g in aligned if g.locality.bit_count() > 1)
            for source in reusable, aligned, free - aligned:
                if 0 < wanted < source.total() and len({group.locality for group in source}) > 1:
                    by_chance.add(resource)
                part = _first(source, wanted)
                wanted -= part.total()
                taken += part
                if source is not reusable:
                    fresh += part
        kept = self.reusable + fresh - taken if request.keeps_running else self.reusable + fresh
        after = self._replace(free=self.free - fresh, reusable=kept, by_chance=frozenset(by_chance))
        return after, taken

    def started(self) -> DeviceManager:
        return self._replace(reusable=Counter())


def _of(devices: Devices, resource: str) -> Devices:
    return Counter({group: count for group, count in devices.items() if group.resource == resource})


def _near(devices: Devices, nodes: Mask) -> Devices:
    return Counter({group: count for group, count in devices.items() if group.locality & nodes})


def _supply(devices: Devices) -> Supply:
    return tuple((group.locality, count) for group, count in sorted(devices.items()))


def _first(devices: Devices, wanted: int) -> Devices:
    taken: Devices = Counter()
    for group, count in sorted(devices.items()):
        taken[group] = min(count, wanted)
        wanted -= taken[group]
    return +taken
