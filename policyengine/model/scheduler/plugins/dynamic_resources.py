"""DynamicResources: a pod goes only where all its claims can be allocated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from policyengine.base.english import plural
from policyengine.base.errors import MissingContext
from policyengine.model.dra import bounds, reasons
from policyengine.model.dra.allocations import Allocations
from policyengine.model.dra.claims import Claims
from policyengine.model.dra.inventory import Inventory
from policyengine.model.fleet import first, positions
from policyengine.model.scheduler.cache import Cache
from policyengine.model.scheduler.framework import Filter, Plugin
from policyengine.model.scheduler.plugins.node_resources import UNSTATED, Column, Columns
from policyengine.model.scheduler.pod_info import PodInfo

_LINES_SHOWN = 4
_NODES_EXPLAINED = 100


class DynamicResources(Plugin):
    """No pod is preempted for its devices, so none of these filters is resolvable."""

    def __init__(self, cache: Cache, columns: Columns, inventory: Inventory, backwards: bool):
        super().__init__(cache)
        self.allocations = Allocations(inventory, self.fleet, backwards)
        self._excesses: dict[int, dict[Claims, str]] = {}
        for resource in inventory.resources:
            # Where no device plugin has it, it is for this plugin to count.
            columns[resource] = Column([size or UNSTATED for size in columns[resource].allocatable])

    def after(self, pod: PodInfo, reached: Callable[[], int]) -> Iterator[Filter]:
        """Its filters. `reached` gives the nodes that pass all the others."""
        if (claims := pod.claims) is None:
            return
        if claims.absent:
            yield Filter.fixed(claims.absent, 0)
            return
        allocations = self.allocations
        yield Filter(
            "the scheduler meets an error in its claims",
            partial(self._without_error, claims, reached, pod.daemon),
            resolvable=False,
            relents=True,
            explain=partial(self._why_error, claims, reached, pod.daemon),
        )
        yield Filter(
            "its claims cannot be allocated",
            lambda: allocations.reaching(claims) & allocations.feasibility(claims).passing,
            resolvable=False,
            explain=partial(self._lines, partial(reasons.why_unallocated, allocations, claims)),
        )

    def reserves(self, pod: PodInfo) -> bool:
        return pod.claims is not None

    def reserve(self, pod: PodInfo, node: int, change: int) -> None:
        assert pod.claims is not None
        (self.allocations.add if change > 0 else self.allocations.remove)(pod.claims, node)

    def on(self, nodes: int, local: bool = False) -> tuple[Counter[str], Counter[str]]:
        """By driver, the devices that the nodes reach, or have to themselves; and those held."""
        allocations = self.allocations
        reached = (each for node in positions(nodes) for each in allocations.layout.devices(node))
        ids = {each.id for each in reached if not local or each.nodes == nodes}
        held = (id.driver for id in ids if id in allocations.holders)
        return Counter(id.driver for id in ids), Counter(held)

    def limits(self, claims: Claims, room: dict[int, int]) -> list[int]:
        return list(bounds.limits(self.allocations, claims, room))

    def excess(self, pod: PodInfo, crowd: list[tuple[PodInfo, int]], nodes: int) -> str:
        """For a scheduler that places no more pods, so that the answer can be kept."""
        if pod.claims is None:
            return ""
        if nodes not in self._excesses:
            claiming = ((each.claims, count) for each, count in crowd if each.claims)
            self._excesses[nodes] = bounds.excesses(self.allocations, claiming, nodes)
        return self._excesses[nodes].get(pod.claims, "")

    def _without_error(self, claims: Claims, reached: Callable[[], int], daemon: bool) -> int:
        """An error on one node ends the attempt on all. A DaemonSet's pod tries only its own."""
        allocations, found = self.allocations, self.allocations.feasibility(claims)
        if found.doubt and found.undecided & reached():
            claims.give_up(found.doubt)
        for key in (claim.key for claim in claims.each if claim.key):
            idle = key in allocations.shared and not allocations.users[key]
            if idle and (nodes := reached()) and not nodes & allocations.shared[key].nodes:
                message = f"the claim {key[1]} is allocated to no pod, and may be allocated anew"
                claims.give_up(MissingContext(message, help="export it again, or without `status`"))
        if daemon or not found.failing:
            return ~found.failing
        return 0 if found.failing & reached() & ~self.cache.cordoned else -1

    def _why_error(
        self, claims: Claims, reached: Callable[[], int], daemon: bool, nodes: int
    ) -> Iterator[str]:
        failing = self.allocations.feasibility(claims).failing & (nodes if daemon else reached())
        why = reasons.why_failing(self.allocations, claims, first(failing))
        yield f"{self.fleet.names(nodes)}: {why}; on that error the scheduler tries no further"

    def _lines(self, why: Callable[[int], str], nodes: int) -> Iterator[str]:
        alike: dict[str, int] = {}
        for node in islice(positions(nodes), _NODES_EXPLAINED):
            reason = why(node)
            alike[reason] = alike.get(reason, 0) | 1 << node
        for reason, members in islice(alike.items(), _LINES_SHOWN):
            nodes ^= members
            yield f"{self.fleet.names(members)}: {reason}"
        if nodes:
            yield f"and so on, for {plural(nodes.bit_count(), 'node')}"
