"""Upper bounds on how many pods can have their claims, whichever devices each is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from policyengine.base.english import listed, plural
from policyengine.model.dra.allocations import MOST_USERS, Allocations
from policyengine.model.dra.allocator import Problem, demand_on
from policyengine.model.dra.claims import Claim, Claims, Spec
from policyengine.model.dra.slices import DeviceId
from policyengine.model.fleet import positions


def limits(allocations: Allocations, claims: Claims, room: dict[int, int]) -> Iterator[int]:
    """Lowers the most pods that each node takes, and gives limits for all the nodes together."""
    if not room or claims.absent or any(claim.spec.obstacle for claim in claims.each):
        return
    own = [claim for claim in claims.each if not claim.key]
    for node, most in room.items():
        problem, _ = allocations.problem(own, node)
        # The first pod that asks for all devices leaves none.
        once = [1 for want in problem.wants if want.size is None]
        room[node] = min([most, *once, *times(problem)])
    # Several nodes may reach the same device.
    demands = _demands(allocations, own, room)
    yield from (len(devices) // demand_on(devices, demands) for devices, _ in demands)
    for claim in claims.each:
        if claim.key:
            yield MOST_USERS - allocations.users[claim.key]
            if claim.key not in allocations.shared and _is_local(allocations, claim, room):
                yield max(room.values())


def excesses(
    allocations: Allocations, crowd: Iterable[tuple[Claims, int]], nodes: int
) -> dict[Claims, str]:
    """Of the pods that can run only on these nodes, those that together want more than is free."""
    alike: dict[tuple[Spec, ...], dict[Claims, int]] = {}
    for claims, count in crowd:
        alike.setdefault(tuple(c.spec for c in claims.each if not c.key), {})[claims] = count
    wanted: dict[frozenset[DeviceId], Counter[Claims]] = {}
    for specs, counts in alike.items():
        own = [Claim("", spec) for spec in specs]
        for devices, size in _demands(allocations, own, positions(nodes)):
            sizes = {claims: size * count for claims, count in counts.items()}
            wanted.setdefault(frozenset(devices), Counter()).update(sizes)
    found: dict[Claims, str] = {}
    for free in wanted:
        rivals = sum((sizes for own, sizes in wanted.items() if own <= free), Counter[Claims]())
        if rivals.total() > len(free):
            names = listed(claims.owner for claims in rivals)
            drivers = listed(sorted({device.driver for device in free}))
            want = f"{names} want {plural(rivals.total(), 'device')} of {drivers}"
            for claims in rivals:
                found.setdefault(claims, f"{want}, and {len(free):,} that suit them are free")
    return found


def times(problem: Problem) -> Iterator[int]:
    """Limits on how many times the wants can be met."""
    demands = problem.demands()
    yield from (len(devices) // demand_on(devices, demands) for devices, size in demands if size)
    for constraint in {each for want in problem.wants for each in want.constraints}:
        groups = [
            (Counter(problem.offers[at].values[constraint] for at in devices), size)
            for want, (devices, size) in zip(problem.wants, demands, strict=True)
            if constraint in want.constraints
        ]
        values = groups[0][0].keys() - {None}
        yield sum(min(counts[value] // size for counts, size in groups) for value in values)


def _demands(
    allocations: Allocations, claims: Sequence[Claim], nodes: Iterable[int]
) -> list[tuple[set[DeviceId], int]]:
    """For each request, the free devices on any of the nodes, and the fewest that it takes."""
    found: dict[int, set[DeviceId]] = {}
    least: dict[int, int] = {}
    for node in nodes:
        problem, devices = allocations.problem(claims, node)
        for want, (available, size) in enumerate(problem.demands()):
            found.setdefault(want, set()).update(devices[at].id for at in available)
            least[want] = min(size, least.get(want, size))
    return [(found[want], size) for want, size in least.items() if size]


def _is_local(allocations: Allocations, claim: Claim, nodes: Iterable[int]) -> bool:
    """Whether it needs a device that only one node can reach, so that its pods are all there."""
    local = set(range(len(claim.spec.requests)))
    for node in nodes:
        problem, devices = allocations.problem([claim], node)
        local = {
            w for w in local if all(devices[at].nodes == 1 << node for at in problem.fitting(w))
        }
    return bool(local)
