"""Says why a pod's claims cannot be allocated on a node."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterator

from policyengine.base.english import listed, plural, shortened
from policyengine.model.dra.allocations import MOST_USERS, Allocations
from policyengine.model.dra.allocator import MOST_DEVICES, Fault, allocate, demand_on
from policyengine.model.dra.claims import Claims, Request

_LONGEST_SELECTOR = 120


def why_unallocated(allocations: Allocations, claims: Claims, node: int) -> str:
    for key in (claim.key for claim in claims.each if claim.key):
        if allocations.users[key] >= MOST_USERS:
            return f"the claim {key[1]} is at its limit of {MOST_USERS} pods"
        if (held := allocations.shared.get(key)) and not held.nodes >> node & 1:
            where = allocations.fleet.names(held.nodes) or "a node that was not given"
            return f"all its pods share the claim {key[1]}, whose devices are on {where}"
    case = _Case(allocations, claims, node)
    return next(case.shortfalls(), "the free devices cannot meet all its requests at once")


def why_failing(allocations: Allocations, claims: Claims, node: int) -> str:
    return _Case(allocations, claims, node).fault()


class _Case:
    def __init__(self, allocations: Allocations, claims: Claims, node: int) -> None:
        self._allocations, self._node = allocations, node
        self._claims = allocations.unallocated(claims)
        self._offers = allocations.offers(self._claims)
        self._problem, self._devices = allocations.problem(self._claims, node)

    def fault(self) -> str:
        found = allocate(self._problem).fault
        assert found is not None
        fault, want, offer = found
        if fault is Fault.too_many:
            name = self._claims[self._problem.wants[want].claim].name
            return f"`{name}` wants more than {MOST_DEVICES} devices, the limit for one claim"
        device, title = self._devices[offer], self._title(want)
        where = f"{device.id.name} in the pool {device.id.pool}"
        if fault is Fault.unequal:
            same = listed(self._offers.attributes[c] for c in self._problem.wants[want].constraints)
            return f"{title} wants all devices with the same {same}, and {where} differs"
        error = self._allocations.inventory.fits(self._offers.requests[want], device.traits)
        return f"a selector of {title} fails on {where} ({error})"

    def shortfalls(self) -> Iterator[str]:
        """The plainest first."""
        problem, demands = self._problem, self._problem.demands()
        for want, (available, size) in enumerate(demands):
            if len(available) < size:
                yield f"{self._wants(want)}, and {self._has(want)}"
        for available, _ in demands:
            if (total := demand_on(available, demands)) > len(available):
                rivals = (w for w, (own, size) in enumerate(demands) if size and own <= available)
                want_all = f"{listed(map(self._title, rivals))} want {total} devices together"
                yield f"{want_all}, and the node has {len(available)} free"
        for constraint, attribute in enumerate(self._offers.attributes):
            groups = {
                want: Counter(problem.offers[at].values[constraint] for at in demands[want][0])
                for want, each in enumerate(problem.wants)
                if constraint in each.constraints
            }
            values = {value for counts in groups.values() for value in counts} - {None}
            if groups and not any(
                all(counts[value] >= demands[want][1] for want, counts in groups.items())
                for value in values
            ):
                parts = (
                    f"{self._title(want)} wants {demands[want][1]}, "
                    f"and the free ones are {_by_value(attribute, counts)}"
                    for want, counts in groups.items()
                )
                yield f"its devices must have the same {attribute}: {'; '.join(parts)}"

    def _title(self, want: int) -> str:
        claim = self._claims[self._problem.wants[want].claim]
        several = len(claim.spec.requests) > 1
        return (
            f"`{claim.name}/{self._offers.requests[want].name}`" if several else f"`{claim.name}`"
        )

    def _wants(self, want: int) -> str:
        _, device_class, selectors, size = self._offers.requests[want]
        amount = "all devices" if size is None else plural(size, "device")
        text = shortened(" ".join(" && ".join(selectors).split()), _LONGEST_SELECTOR)
        where = f" where `{text}`" if selectors else ""
        return f"{self._title(want)} wants {amount} of the class {device_class}{where}"

    def _has(self, want: int) -> str:
        allocations, fitting = self._allocations, self._problem.fitting(want)
        holders = [allocations.holders.get(self._devices[at].id) for at in fitting]
        if names := sorted(set(filter(None, holders))):
            left = holders.count(None) or "none"
            return f"the node has {left} left of {len(fitting)}, beside {listed(names, most=3)}"
        of_class = Request("", self._offers.requests[want].device_class)
        reached = allocations.layout.devices(self._node)
        total = sum(allocations.inventory.fits(of_class, each.traits) is True for each in reached)
        if total > len(fitting):
            return f"that holds for {len(fitting) or 'none'} of the node's {total}"
        return f"the node has {len(fitting) or 'none'}"


def _by_value(attribute: str, counts: Counter[Hashable]) -> str:
    name = attribute.rpartition("/")[2]
    parts = sorted(
        f"{count} with {name}={json.dumps(value[1], ensure_ascii=False)}"
        if isinstance(value, tuple)
        else f"{count} without it"
        for value, count in counts.items()
    )
    return listed(parts)
