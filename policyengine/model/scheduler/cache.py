"""Which pods are on which nodes, with counts by topology domain that follow every change.

As in `Fleet`, a node is its position, and a set of nodes is an integer with a bit for each.
"""

from __future__ import annotations

from policyengine.model.fleet import Fleet
from policyengine.model.scheduler.pod_index import PodIndex, Pods
from policyengine.model.scheduler.pod_info import PodInfo


class Tally:
    """How many of some pods each domain of a topology key holds, on the `counted` nodes."""

    __slots__ = ("_domains", "_values", "counted", "counts", "labelled", "levels")

    def __init__(self, fleet: Fleet, key: str | None, counted: int) -> None:
        self._domains, self._values = fleet.domains(key), fleet.values(key)
        self.labelled = fleet.labelled(key)
        self.counted = counted & self.labelled
        self.counts: dict[str | None, int] = {}
        self.levels = {0: self.labelled}
        """For each count, the nodes of the domains that hold that many."""

    @property
    def occupied(self) -> int:
        """The nodes of the domains that hold any."""
        return self.labelled ^ self.levels.get(0, 0)

    def vacant(self) -> int:
        """Every other node. A method, so that it can serve as a filter."""
        return ~self.occupied

    def add(self, node: int, change: int) -> None:
        if not self.counted >> node & 1:
            return
        value, levels = self._values[node], self.levels
        nodes, old = self._domains[value], self.counts.get(value, 0)
        new = self.counts[value] = old + change
        if rest := levels.pop(old) ^ nodes:
            levels[old] = rest
        levels[new] = levels.get(new, 0) | nodes


class Cache:
    def __init__(self, fleet: Fleet, index: PodIndex, present: int) -> None:
        self.fleet = fleet
        self.index = index
        self.present = present
        """The nodes that exist."""
        self.cordoned = 0
        """The nodes that are being drained."""
        self.places: dict[PodInfo, dict[int, int]] = {}
        """How many of each pod are on each node."""
        self.totals: dict[PodInfo, int] = {}
        self._tallies: dict[tuple[Pods, str | None, int], Tally] = {}
        self._following: dict[PodInfo, list[Tally]] = {}

    def tally(self, pods: Pods, key: str | None, counted: int = -1) -> Tally:
        tally = self._tallies.get((pods, key, counted))
        if tally is None:
            tally = self._tallies[pods, key, counted] = Tally(self.fleet, key, counted)
            for pod in pods:
                self._following.setdefault(pod, []).append(tally)
                for node, count in self.places.get(pod, {}).items():
                    tally.add(node, count)
        return tally

    def add(self, pod: PodInfo, node: int, change: int) -> None:
        self.totals[pod] = self.totals.get(pod, 0) + change
        places = self.places.setdefault(pod, {})
        if count := places.pop(node, 0) + change:
            places[node] = count
        for tally in self._following.get(pod, ()):
            tally.add(node, change)

    def change_nodes(self, present: int) -> None:
        """Tallies that were handed out no longer follow changes."""
        self.present = present
        self._tallies, self._following = {}, {}
