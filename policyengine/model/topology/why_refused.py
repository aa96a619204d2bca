"""Why a kubelet refused a pod: the cause, then what each resource wanted and found."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from policyengine.base.english import listed
from policyengine.base.quantity import ZERO
from policyengine.model import versions
from policyengine.model.kubelet.refusal import Cause, Refused
from policyengine.model.node_fit import PodRequests, Totals
from policyengine.model.pod import Pod
from policyengine.model.topology import availability
from policyengine.model.topology.admission import Host, Placement
from policyengine.model.topology.availability import amount, choices, describe_free, nodes, quantity
from policyengine.model.topology.masks import Family, Mask, Supply, members
from policyengine.model.topology.requests import is_memory
from policyengine.model.topology.topology_manager import Offer, eligible, preferred_hint


class WhyRefused(NamedTuple):
    cause: str
    details: tuple[str, ...] = ()


def explain(placement: Placement) -> WhyRefused:
    """Empty for an admitted pod."""
    refusal, host = placement.refusal, placement.during
    if refusal is None or host is None:
        return WhyRefused("")
    if refusal.cause in (Cause.no_room, Cause.port_taken):
        return WhyRefused(why_no_room(placement.pod, host.totals))
    if refusal.cause is Cause.not_selected:
        return WhyRefused(f"the pod is barred from {refusal.message}")
    request, machine = placement.refused_request, host.machine
    whole = machine.pod_scope and refusal.cause is Cause.unaligned
    who = "the pod" if whole else placement.pod.all_containers[len(placement.grants)].title
    if refusal.cause is not Cause.unaligned:
        cause = _not_allocated(placement, host, refusal, who)
        if refusal.cause in (Cause.part_of_a_core, Cause.part_of_a_byte):
            return WhyRefused(cause)
        short = list(request.memory) if refusal.resource == "memory" else [refusal.resource]
        return WhyRefused(cause, tuple(describe_free(placement, host, name) for name in short))
    details = []
    for offer in host.offers(request):
        suits = offer.possible & eligible(offer, machine)
        wish = f"; prefers {choices(suits, machine)}" if suits else ""
        details.append(describe_free(placement, host, offer.resource) + wish)
    return WhyRefused(_why_unaligned(placement, host, who), tuple(details))


def what_follows_refusal(kind: str) -> str:
    if kind in ("Pod", "PodTemplate"):
        return "the pod then stays Failed for good"
    if kind in ("Job", "CronJob"):
        return "the Job then re-creates the failed pod until its `backoffLimit`"
    return f"the {kind} then re-creates the failed pod in a loop"


def why_no_room(pod: Pod, totals: Totals) -> str:
    """Why the totals rule the pod out, for the scheduler as for the kubelet."""
    pod_requests, reasons = PodRequests.of(pod), []
    for resource, wanted, free in totals.shortages(pod_requests):
        allocatable = totals.node.allocatable.get(resource, ZERO)
        if resource == "pods":
            reasons.append(f"the node is at its limit of {allocatable} pods")
            continue
        has = f"{free} left of {allocatable}" if free != allocatable else f"{free or 'none'}"
        reasons.append(f"the pod requests {amount(resource, wanted)}, and the node has {has}")
    if port := totals.taken_port(pod_requests):
        reasons.append(f"host port {port.number}/{port.protocol} is taken")
    return "; ".join(reasons)


def _not_allocated(placement: Placement, host: Host, refusal: Refused, who: str) -> str:
    request, machine = placement.refused_request, host.machine
    wants = f"{who} wants {amount('cpu', request.cpus)}"
    match refusal.cause:
        case Cause.part_of_a_core:
            return (
                f"{wants}, but `full-pcpus-only` gives only whole cores, "
                f"and a core here has {machine.threads} threads"
            )
        case Cause.too_few_cores:
            free = len(host.cpus.on_unreserved_cores)
            return (
                f"{wants}, and {free} are free for `full-pcpus-only`, "
                "which counts no core with a reserved thread and no CPU left by an init container"
            )
        case Cause.uneven_cpus:
            return f"{wants}, and `distribute-cpus-across-numa` picks a NUMA node that is short"
        case Cause.part_of_a_byte:
            size = next(size for size in request.memory.values() if not size.is_whole)
            return f"{who} wants {size} of memory, and the Memory Manager takes only whole bytes"
        case Cause.too_few_cpus | Cause.too_few_devices:
            return _shortage(host, refusal.resource, request.amounts[refusal.resource], who)
    masks, hinted = machine.masks, (placement.hint and placement.hint.affinity) or 0
    roomy = masks.covering(hinted)
    for offer in host.memory.survey(request):
        if not offer.roomy:
            return _shortage(host, offer.resource, offer.wanted, who)
        roomy &= offer.roomy
    return (roomy and _memory_group_conflict(host, masks.narrowest(roomy), who)) or (
        f"the other resources put {who} where its memory fits only by spreading "
        "over more NUMA nodes than the Memory Manager prefers"
    )


def _why_unaligned(placement: Placement, host: Host, who: str) -> str:
    """The simplest reason for a TopologyAffinityError. `host` is the node at that moment."""
    offers, machine = host.offers(placement.refused_request), host.machine
    for offer in offers:
        if not offer.roomy:
            return _shortage(host, offer.resource, offer.wanted, who)
    for offer in offers:
        largest = max(
            _amount_within(offer.installed, 1 << node) for node in range(len(machine.ids))
        )
        if machine.policy == "single-numa-node" and largest < offer.wanted:
            most = quantity(offer.resource, largest)
            return f"{_confined(host, offer, who)}, and the largest has {most}"
    for offer in offers:
        if not offer.roomy & offer.ideal:
            return _fragmented(host, offer, who)
    unbound = [offer._replace(possible=offer.roomy) for offer in offers]
    if target := preferred_hint(unbound, machine):
        # There is room, so some resource must be barred from where it would go.
        mask = target.affinity or machine.all_nodes
        for offer in offers:
            if offer.roomy >> mask & 1 and not offer.possible >> mask & 1:
                if not is_memory(offer.resource):
                    return _tied_to_init_container(placement, host, offer, offers, mask, who)
                if sentence := _memory_group_conflict(host, mask, who):
                    return sentence
    return _no_common_numa_node(host, unbound, who)


def _amount_within(supply: Supply, mask: Mask) -> int:
    return sum(size for locality, size in supply if locality & mask)


def _shortage(host: Host, resource: str, wanted: int, who: str) -> str:
    supply = host.supply(resource)
    total, wish = sum(size for _, size in supply), amount(resource, wanted)
    if total < wanted:
        return f"{who} wants {wish}, and the whole node has {quantity(resource, total)} free"
    located = _amount_within(supply, host.machine.all_nodes)
    return f"{who} wants {wish}, and {located or 'none'} of the {total} free report a NUMA node"


def _memory_group_conflict(host: Host, mask: Mask, who: str) -> str | None:
    """Why memory cannot be pinned across `mask`, if earlier pinning is why."""
    machine, groups = host.machine, host.memory.groups
    others = (groups[node] for node in members(mask) if groups.get(node, mask) != mask)
    if not (group := next(others, 0)):
        return None
    taken = (
        f"to {nodes(group, machine)} alone"
        if group.bit_count() == 1
        else f"across {nodes(group, machine)}"
    )
    return (
        f"{who} needs its memory on {nodes(mask, machine)}, but memory is already pinned {taken}, "
        "and the Memory Manager lets a NUMA node belong to only one such group"
    )


def _wants(offer: Offer) -> str:
    return amount(offer.resource, offer.wanted)


def _confined(host: Host, offer: Offer, who: str) -> str:
    policy = host.machine.policy
    place = "one NUMA node"
    if policy != "single-numa-node":
        place = f"{availability.width(offer.width)}, the fewest that could hold that "
        place += "if nothing were in use or reserved"
    return f"{who} wants {_wants(offer)}, which `{policy}` confines to {place}"


def _fragmented(host: Host, offer: Offer, who: str) -> str:
    resource, supply = offer.resource, host.supply(offer.resource)
    sizes = sorted((size for _, size in supply if size), reverse=True)
    parts = [str(quantity(resource, size)) for _, size in supply if size]
    split = (
        f"as {listed(parts)}"
        if len(parts) <= 4
        else f"at most {quantity(resource, sizes[0])} in one place"
    )
    free = amount(resource, sum(sizes))
    return f"{_confined(host, offer, who)}; the node has {free} free, but {split}"


def _no_common_numa_node(host: Host, offers: Sequence[Offer], who: str) -> str:
    machine = host.machine

    def suits(offer: Offer) -> Family:
        return offer.possible & eligible(offer, machine)

    def together(offer: Offer) -> str:
        """Memory and hugepages share one width, which either may be the cause of."""
        joint = [each for each in offers if is_memory(each.resource)]
        return " with ".join(map(_wants, joint if offer in joint else [offer]))

    def place(offer: Offer, resource: str) -> str:
        """Where the offer fits, and how much of `resource` is there."""
        masks, supply = suits(offer), host.supply(resource)
        most = max(_amount_within(supply, mask) for mask in members(masks))
        has = "with at most" if masks.bit_count() > 1 else "with"
        return f"only on {choices(masks, machine)}, {has} {amount(resource, most)} free"

    demand = f"`{machine.policy}` wants"
    for pair in combinations(offers, 2):
        if preferred_hint(pair, machine):
            continue
        if pair[0].width != pair[1].width and machine.version.has(versions.EQUAL_MASKS_PREFERRED):
            wide, narrow = sorted(pair, key=lambda offer: -offer.width)
            return (
                f"{who} prefers {availability.width(wide.width)} for its {together(wide)} and "
                f"{availability.width(narrow.width)} for its {together(narrow)}, "
                f"but {demand} the same nodes for both"
            )
        if all(map(suits, pair)):
            other, fixed = pair
            here, there = (place(offer, other.resource) for offer in (fixed, other))
            return (
                f"{who} can get its {_wants(fixed)} {here}, and its {_wants(other)} {there}; "
                f"{demand} them together"
            )
    wanted = listed([_wants(offer) for offer in offers])
    return f"{who} wants {wanted}, and no place that `{machine.policy}` accepts has room for all"


def _tied_to_init_container(
    placement: Placement, host: Host, offer: Offer, offers: Sequence[Offer], better: Mask, who: str
) -> str:
    machine, resource = host.machine, offer.resource
    tie, count, names = 0, 0, []
    for container, grant in zip(placement.pod.all_containers, placement.grants, strict=False):
        left = [machine.nodes_of(frozenset([cpu])) for cpu in grant.cpus & host.cpus.reusable]
        if resource != "cpu":
            spare = (grant.devices & host.devices.reusable).elements()
            left = [group.locality for group in spare if group.resource == resource]
        if left:
            names.append(container.title)
            count = max(count, len(left))
            for mask in left:
                tie |= mask
    sentence = (
        f"{listed(names)} got {amount(resource, count)} on {nodes(tie, machine)}, "
        f"which {who} must reuse, so it is tied there"
    )
    for short in offers:
        here, there = (_amount_within(host.supply(short.resource), mask) for mask in (tie, better))
        if here < short.wanted:
            return (
                f"{sentence}: it wants {_wants(short)} and finds {quantity(short.resource, here)}, "
                f"against {quantity(short.resource, there)} free on {nodes(better, machine)}"
            )
    return f"{sentence}, although it would be aligned on {nodes(better, machine)}"
