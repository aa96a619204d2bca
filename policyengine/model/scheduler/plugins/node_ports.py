"""NodePorts: two pods on a node cannot have the same host port."""

from collections.abc import Iterator
from functools import cached_property

from policyengine.model.node_fit import Port
from policyengine.model.scheduler.framework import Filter, Plugin
from policyengine.model.scheduler.pod_info import PodInfo


class NodePorts(Plugin):
    def pre_filter(self, pod: PodInfo) -> Iterator[Filter]:
        return map(self._free, pod.ports)

    def _free(self, port: Port) -> Filter:
        users = self._users.get(port.number, ())
        tally = self.cache.tally(frozenset(pod for pod, own in users if port.collides(own)), None)
        return Filter(f"host port {port.number}/{port.protocol} is taken", tally.vacant)

    @cached_property
    def _users(self) -> dict[str, list[tuple[PodInfo, Port]]]:
        users: dict[str, list[tuple[PodInfo, Port]]] = {}
        for pod in self.cache.index.pods:
            for port in pod.ports:
                users.setdefault(port.number, []).append((pod, port))
        return users
