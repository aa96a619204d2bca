"""Which claim holds which devices, as pods come and go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.model.dra.allocator import MOST_STEPS, Problem, allocate
from policyengine.model.dra.claims import Claim, Claims, Exported, Key, Spec
from policyengine.model.dra.inventory import Inventory
from policyengine.model.dra.offers import Offers
from policyengine.model.dra.slices import Device, DeviceId, Layout, selected
from policyengine.model.fleet import Fleet, positions

MOST_USERS = 256
"""The pods that one claim can be reserved for."""


class Allocation(NamedTuple):
    devices: tuple[DeviceId, ...] = ()
    nodes: int = -1
    """Those that can reach them all."""


class Feasibility:
    """The nodes on which some claims could be allocated now."""

    def __init__(self) -> None:
        self.passing = self.failing = self.undecided = 0
        """`failing` is where the scheduler meets an error. Those that are `undecided` pass too."""
        self.doubt: MissingContext | None = None
        self.changes_seen: int | None = None


def _layout(fleet: Fleet, inventory: Inventory) -> tuple[Layout, dict[Hashable, Offers]]:
    return inventory.layout(fleet), {}


class Allocations:
    """With `backwards`, slices are tried in the other order."""

    def __init__(self, inventory: Inventory, fleet: Fleet, backwards: bool = False) -> None:
        self.inventory = inventory
        self.fleet = fleet
        self.layout, self._offers = fleet.derived(_layout, inventory)
        self.holders: dict[DeviceId, str] = {}
        self.shared: dict[Key, Allocation] = {}
        self.users: Counter[Key] = Counter()
        self._backwards = backwards
        self._own: dict[tuple[Claims, int], list[dict[Claim, Allocation]]] = {}
        self._released: dict[Hashable, list[Allocation]] = {}
        """So that a pod which is put back after a trial gets what it had."""
        self._changes: list[int] = []
        """The nodes that each change concerned."""
        self._feasibility: dict[tuple[Spec, ...], Feasibility] = {}
        self._exported: dict[Key, Allocation] = {}
        """Those that come with the running pods which use them, and go with the last."""
        self._lasting: set[Key] = set()
        for key, status in inventory.exported.items():
            self._note(key, status)

    def unallocated(self, claims: Claims) -> list[Claim]:
        return [claim for claim in claims.each if claim.key not in self.shared]

    def reaching(self, claims: Claims) -> int:
        """The nodes on which one more pod can use those of the claims that are allocated."""
        nodes = -1
        for key in (claim.key for claim in claims.each if claim.key):
            if key in self.shared:
                nodes &= self.shared[key].nodes if self.users[key] < MOST_USERS else 0
        return nodes

    def offers(self, claims: Iterable[Claim]) -> Offers:
        key = tuple(claim.spec for claim in claims), self._backwards
        if key not in self._offers:
            self._offers[key] = Offers(self.layout, self.inventory, *key)
        return self._offers[key]

    def problem(self, claims: Iterable[Claim], node: int) -> tuple[Problem, list[Device]]:
        return self.offers(claims).problem(node, self.holders)

    def feasibility(self, claims: Claims) -> Feasibility:
        """For those that are not allocated. Only the nodes where something changed are searched."""
        wanted = self.unallocated(claims)
        known = self._feasibility.setdefault(tuple(claim.spec for claim in wanted), Feasibility())
        stale = self.fleet.all
        if known.changes_seen is not None:
            stale = reduce(or_, self._changes[known.changes_seen :], 0)
        known.changes_seen = len(self._changes)
        if not stale:
            return known
        known.doubt = known.doubt or next(filter(None, (c.spec.obstacle for c in wanted)), None)
        known.passing &= ~stale
        known.failing &= ~stale
        known.undecided &= ~stale
        offers = self.offers(wanted)
        for node in positions(stale):
            answer = None if known.doubt else allocate(offers.problem(node, self.holders)[0])
            if answer is None or answer.undecided:
                known.doubt = known.doubt or _past_limit()
                known.undecided |= 1 << node
            elif answer.fault:
                known.failing |= 1 << node
            if answer is None or answer.undecided or answer.picks is not None:
                known.passing |= 1 << node
        return known

    def add(self, claims: Claims, node: int) -> None:
        """A pod comes to the node."""
        for key in (claim.key for claim in claims.each if claim.key):
            self.users[key] += 1
            if key in self._exported:
                self.shared[key] = self._hold(self._exported.pop(key), claims.owner)
        wanted, own = self.unallocated(claims), {}
        found = self._as_before(claims, wanted, node) or self._afresh(wanted, node)
        for claim, allocation in zip(wanted, found, strict=True):
            self._hold(allocation, claims.owner)
            if claim.key:
                self.shared[claim.key] = allocation
            else:
                own[claim] = allocation
        self._own.setdefault((claims, node), []).append(own)

    def remove(self, claims: Claims, node: int) -> None:
        """A pod leaves the node. A claim gives its devices back when its last pod goes."""
        leaving = self._own[claims, node].pop()
        for claim in claims.each:
            if key := claim.key:
                self.users[key] -= 1
                if not (self.users[key] or key in self._lasting):
                    leaving[claim] = self.shared.pop(key)
        for claim, allocation in leaving.items():
            self._released.setdefault(claim.key or (claims, claim, node), []).append(allocation)
            for device in allocation.devices:
                self.holders.pop(device, None)
            self._changed(allocation)

    def held(self, claims: Claims, node: int, replica: int) -> dict[str, list[DeviceId]]:
        """By claim, the devices of one of the replicas on a node, counting those from zero."""
        own = self._own[claims, node][replica]
        held = ((c.name, self.shared[c.key] if c.key else own[c]) for c in claims.each)
        return {name: list(each.devices) for name, each in held if each.devices}

    def _note(self, key: Key, status: Exported) -> None:
        allocation = Allocation(status.devices, selected(self.fleet, status.node_selector))
        running = self.inventory.running.get(key, set())
        self.users[key] = len(set(status.users) - running)
        if running and not self.users[key]:
            self._exported[key] = allocation
        else:
            self.shared[key] = self._hold(allocation, f"the claim {key[1]}")
            self._lasting.add(key)

    def _as_before(self, claims: Claims, wanted: Sequence[Claim], node: int) -> list[Allocation]:
        """Empty unless each claim can have what it last had here."""
        stacks = [self._released.get(claim.key or (claims, claim, node), []) for claim in wanted]
        found: list[Allocation] = []
        taken: set[DeviceId] = set()
        for stack in stacks:
            last = next((each for each in reversed(stack) if each.nodes >> node & 1), None)
            devices = set(last.devices if last else ())
            if last is None or devices & taken or not self.holders.keys().isdisjoint(devices):
                return []
            found.append(last)
            taken |= devices
        for stack, allocation in zip(stacks, found, strict=True):
            stack.remove(allocation)
        return found

    def _afresh(self, wanted: Sequence[Claim], node: int) -> list[Allocation]:
        """A pod that no filter has passed, such as a running one, may be given nothing."""
        if any(claim.spec.obstacle for claim in wanted):
            return [Allocation()] * len(wanted)
        problem, devices = self.problem(wanted, node)
        picked: list[list[Device]] = [[] for _ in wanted]
        for want, at in allocate(problem).picks or ():
            picked[problem.wants[want].claim].append(devices[at])
        return [
            Allocation(
                tuple(device.id for device in each),
                reduce(and_, (device.nodes for device in each), -1),
            )
            for each in picked
        ]

    def _hold(self, allocation: Allocation, holder: str) -> Allocation:
        self.holders.update((device, holder) for device in allocation.devices)
        self._changed(allocation)
        return allocation

    def _changed(self, allocation: Allocation) -> None:
        pools = {(device.driver, device.pool) for device in allocation.devices}
        self._changes += (self.layout.nodes_of.get(pool, 0) for pool in pools)


def _past_limit() -> MissingContext:
    return MissingContext(
        f"the search for a pod's devices is past the limit of {MOST_STEPS:,} steps on one node",
        help="narrow its requests with selectors, or try the pod on a cluster",
    )
