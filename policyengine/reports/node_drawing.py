"""Nodes drawn in plain characters: one with the pods that hold its parts, or a fleet's pools."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from string import ascii_lowercase, ascii_uppercase

from policyengine.base.english import plural
from policyengine.model.scheduler.node_groups import NodeGroup
from policyengine.model.topology import availability
from policyengine.model.topology.admission import Host, Placement
from policyengine.model.topology.device_manager import Group
from policyengine.model.topology.machine import Machine
from policyengine.model.topology.memory_manager import installed

FREE, RESERVED, IN_USE, OTHERS = ".", "#", "*", "+"
REQUESTED, STRANDED, UNREQUESTED = "#", "!", "-"
_BAR = 32
_POOLS_DRAWN = 12
_ROW = 48

Row = tuple[str, str, str]
"""A resource, its marks, and the same in numbers."""


def draw(name: str, host: Host, admitted: list[Placement]) -> Iterator[str]:
    """`host` is the node after the `admitted` placements, one for each pod on it."""
    machine = host.machine
    holding = [placement for placement in admitted if _holds(placement)]
    marks = chain(ascii_uppercase, ascii_lowercase, repeat(OTHERS))
    marked = list(zip(marks, holding, strict=False))
    sections: dict[str, list[Row]] = {}
    for position, numa in enumerate(machine.node.numa_nodes):
        socket = f", socket {numa.socket}" if machine.knows_sockets and numa.cores else ""
        rows = [*_cores(host, position, marked), *_memory(host, position, marked)]
        sections[f"NUMA node {numa.id}{socket}"] = rows + _devices(host, 1 << position, marked)
    for locality in dict.fromkeys(group.locality for group in host.devices.installed):
        if locality.bit_count() != 1:
            title = (
                f"On {availability.nodes(locality, machine)}" if locality else "Without affinity"
            )
            sections[title] = _devices(host, locality, marked)
    rows = list(chain(*sections.values()))
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    inner = max(sum(widths) + 6, *(len(title) + 4 for title in sections))
    yield f"{name}: {_settings(machine)}"
    for title, section in sections.items():
        yield f"+{f'- {title} ':-<{inner}}+"
        for row in section:
            yield f"| {'  '.join(map(str.ljust, row, widths)):<{inner - 2}} |"
    yield f"+{'-' * inner}+"
    legend = {mark: placement.after.admitted_pods[-1].name for mark, placement in marked}
    legend |= {OTHERS: "other pods", RESERVED: "reserved", IN_USE: "already in use", FREE: "free"}
    shown = "".join(row[1] for row in rows)
    entries = [f"{mark} {meaning}" for mark, meaning in legend.items() if mark in shown]
    for start in range(0, len(entries), 6):
        yield "  " + "   ".join(entries[start : start + 6])


def draw_pools(pools: list[NodeGroup]) -> Iterator[str]:
    shown = pools[:_POOLS_DRAWN]
    width = max((len(name) for pool in shown for name in pool.resources), default=0)
    for pool in shown:
        count = pool.members.bit_count()
        yield f"{count:,} nodes like {pool.name}" if count > 1 else pool.name
        for name, (total, requested, stranded) in pool.resources.items():
            parts = Counter({REQUESTED: min(requested, total), STRANDED: stranded})
            bar = _bar(parts, total - parts.total(), total, _BAR).replace(FREE, UNREQUESTED)
            words = f"{_rounded(name, requested)} of {_rounded(name, total)} requested"
            words += f", {_rounded(name, stranded)} stranded by alignment" if stranded else ""
            yield f"  {name:<{width}}  {bar}  {words}"
    if rest := pools[_POOLS_DRAWN:]:
        nodes = sum(pool.members.bit_count() for pool in rest)
        yield f"{plural(len(rest), 'smaller pool')} of {plural(nodes, 'node')} in all, not drawn"


def _rounded(resource: str, units: int) -> str:
    if resource == "cpu":
        return f"{units / 1000:,.2f}".rstrip("0").rstrip(".")
    if "/" in resource or not units:
        return f"{units:,}"
    shift, suffix = next((s for s in ((40, "Ti"), (30, "Gi")) if units >> s[0]), (20, "Mi"))
    return f"{units / (1 << shift):,.1f}".removesuffix(".0") + suffix


def _holds(placement: Placement) -> bool:
    return any(grant.cpus or grant.memory_nodes or grant.devices for grant in placement.grants)


def _settings(machine: Machine) -> str:
    scope = ["pod scope"] if machine.pod_scope else []
    pinning = ["static CPUs"] * machine.pins_cpus + ["static memory"] * machine.pins_memory
    policy = f"topology policy {machine.policy}"
    return ", ".join(
        [f"kubelet {machine.version}", policy, *scope, *pinning, *sorted(machine.options)]
    )


def _cores(host: Host, position: int, marked: list[tuple[str, Placement]]) -> Iterator[Row]:
    machine = host.machine
    cpus = machine.cpus_by_node[position]
    free = host.cpus.free & cpus if machine.pins_cpus else cpus
    marks = dict.fromkeys(free, FREE) | dict.fromkeys(host.cpus.reserved, RESERVED)
    for mark, placement in marked:
        marks |= {cpu: mark for grant in placement.grants for cpu in grant.cpus}
    cores = [
        "".join(marks.get(cpu, IN_USE) for cpu in core)
        for core in machine.node.numa_nodes[position].cores
    ]
    gap = " " if machine.threads > 1 else ""
    each = max(1, _ROW // (machine.threads + len(gap)))
    summary = (
        f"{len(free)} of {len(cpus)} free" if machine.pins_cpus else f"{len(cpus)}, not pinned"
    )
    for start in range(0, len(cores), each):
        row = gap.join(cores[start : start + each])
        yield ("", row, "") if start else ("cpu", row, summary)


def _memory(host: Host, position: int, marked: list[tuple[str, Placement]]) -> Iterator[Row]:
    for name, size in installed(host.machine.node.numa_nodes[position]).items():
        key, total = (position, name), availability.quantity(name, size)
        if size > 0 and not host.machine.pins_memory:
            yield name, "", f"{total}, not pinned"
        elif size > 0:
            free = host.memory.free[key]
            parts = Counter({RESERVED: size - host.memory.allocatable[key]})
            for mark, placement in marked:
                parts[mark] += placement.before.memory.free[key] - placement.after.memory.free[key]
            summary = f"{availability.quantity(name, free)} of {total} free"
            yield name, _bar(parts, free, size), summary


def _devices(host: Host, locality: int, marked: list[tuple[str, Placement]]) -> list[Row]:
    rows = []
    groups: dict[str, list[Group]] = {}
    for group in host.devices.installed:
        if group.locality == locality:
            groups.setdefault(group.resource, []).append(group)
    for resource, own in groups.items():
        total, free = (
            sum(count[g] for g in own) for count in (host.devices.installed, host.devices.free)
        )
        parts: Counter[str] = Counter()
        for mark, placement in marked:
            taken = placement.before.devices.free - placement.after.devices.free
            parts[mark] += sum(taken[group] for group in own)
        rows.append((resource, _bar(parts, free, total), f"{free} of {total} free"))
    return rows


def _bar(parts: Counter[str], free: int, total: int, width: int = 0) -> str:
    """To scale, except that no part is too small to show."""
    parts = +parts + Counter({IN_USE: total - free - parts.total(), FREE: free})
    width = width or min(total, _BAR)
    cells = {mark: max(1, round(size * width / total)) for mark, size in parts.items()}
    if cells:
        largest = max(cells, key=cells.__getitem__)
        cells[largest] = max(1, cells[largest] + width - sum(cells.values()))
    return "".join(mark * count for mark, count in cells.items())
