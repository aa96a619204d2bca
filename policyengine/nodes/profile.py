"""Builds a Node, with its hardware, from a NodeProfile.

Every other description of a node is first made into a NodeProfile.
"""

from itertools import count, islice

from policyengine.base import fields
from policyengine.base.cpuset import MAX_CPUS
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, Path, ShapeError
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.kubelet.config import read_kubelet
from policyengine.model.node import (
    MAX_DEVICES,
    MAX_NUMA_NODES,
    DeviceGroup,
    Kubelet,
    Node,
    NumaNode,
    Taint,
    Unknown,
    left_for_pods,
)
from policyengine.model.resource_names import HUGEPAGES, is_extended, is_hugepages
from policyengine.model.versions import Version, parse_minor


def node_from_profile(data: Json, version: Version) -> Node:
    """`data` must suit the schema. Raises ShapeError for a machine that cannot exist."""
    spec = data["spec"]
    if "hardware" in spec and "numaNodes" in spec:
        raise ShapeError(("spec", "hardware"), "left out when there are `numaNodes`")
    entries = long_form(spec["hardware"]) if "hardware" in spec else spec.get("numaNodes", [])
    numa_nodes = read_numa_nodes(entries)
    devices = read_devices(spec.get("devices", []), numa_nodes)
    check_use(entries, numa_nodes, devices)

    version = version._replace(
        minor=fields.field(spec, "kubeletVersion", _minor, ("spec",)) or version.minor
    )
    try:
        kubelet = read_kubelet(spec.get("kubelet", {}), version)
    except ShapeError as error:
        raise ShapeError(("spec", "kubelet", *error.path), error.expected) from None
    kubelet = kubelet._replace(startup_resize=spec.get("startupResize"))

    unknown = {Unknown(aspect) for aspect in spec.get("unknown", ())}
    if not entries:
        unknown.add(Unknown.numa)
    if any(map(_lacks_cores, entries)):
        unknown.add(Unknown.cores)
    if stand_ins := _reserved_stand_ins(entries, numa_nodes, kubelet):
        reserved = {"cpu": Quantity.of(len(stand_ins)), **kubelet.reserved}
        kubelet = kubelet._replace(reserved_cpus=stand_ins, reserved=reserved)
        unknown.add(Unknown.cores)

    measured = _capacity(numa_nodes, devices)
    if not all("memory" in entry for entry in entries):
        measured.pop("memory")
    capacity = measured | fields.table(spec, "capacity", fields.amount, ("spec",))
    capacity.setdefault("pods", _pods(kubelet, capacity.get("cpu", ZERO)))
    unplaced = [name for name, total in capacity.items() if total and not measured.get(name)]
    if "memory" not in measured or any(is_hugepages(name) for name in unplaced):
        unknown.add(Unknown.memory)
    return Node(
        *identity(data),
        version._replace(gates={**version.gates, **kubelet.gates}),
        kubelet,
        numa_nodes,
        devices,
        capacity,
        left_for_pods(capacity, kubelet)
        | fields.table(spec, "allocatable", fields.amount, ("spec",)),
        frozenset(unknown),
        frozenset(name for name in unplaced if is_extended(name)),
        requested=fields.table(spec, "inUse", fields.amount, ("spec",)),
        running_pods={
            name: fields.table(spec["runningPods"], name, fields.amount, ("spec", "runningPods"))
            for name in spec.get("runningPods", ())
        },
    )


def identity(data: Json) -> tuple[str, dict[str, str], tuple[Taint, ...]]:
    """The name, the labels with those that a kubelet adds, and the taints."""
    name = data["metadata"]["name"]
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    labels |= data["metadata"].get("labels") or {}
    written = data["spec"].get("taints", ())
    taints = tuple(Taint(item["key"], item.get("value", ""), item["effect"]) for item in written)
    return name, labels, taints


def pool_of(node: Node, spec: Json) -> list[Node]:
    """The nodes that a profile's `count` and `zones` stand for. They share all but their labels."""
    zones = spec.get("zones", ())
    size, nodes = pool_size(spec), []
    for index in range(size):
        name, labels = node.name, dict(node.labels)
        if size > 1:
            name = labels["kubernetes.io/hostname"] = f"{node.name}-{index + 1}"
        if zones:
            labels["topology.kubernetes.io/zone"] = zones[index % len(zones)]
        nodes.append(node._replace(name=name, labels=labels))
    return nodes


def pool_size(spec: Json) -> int:
    return int(spec.get("count", len(spec.get("zones", ())) or 1))


def long_form(hardware: Json) -> list[Json]:
    """The `numaNodes` that a `hardware` stanza stands for."""
    per_socket = int(hardware.get("numaNodesPerSocket", 1))
    nodes = int(hardware["sockets"]) * per_socket
    cores, threads = int(hardware["coresPerNumaNode"]), int(hardware["threadsPerCore"])
    if nodes > MAX_NUMA_NODES or nodes * cores * threads > MAX_CPUS:
        limits = f"within the limits of {MAX_NUMA_NODES} NUMA nodes and {MAX_CPUS} CPUs"
        raise ShapeError(("spec", "hardware"), limits)
    memory = {"memory": hardware["memoryPerNumaNode"]}
    if "hugepagesPerNumaNode" in hardware:
        memory["hugepages"] = hardware["hugepagesPerNumaNode"]
    _memory(hardware, ("spec", "hardware"), "PerNumaNode")

    def cpu(node: int, core: int, thread: int) -> int:
        match hardware.get("numbering"):
            case "adjacent":
                return (node * cores + core) * threads + thread
            case "interleaved":
                return (thread * cores + core) * nodes + node
        return (thread * nodes + node) * cores + core

    return [
        {
            "id": node,
            "socket": node // per_socket,
            "cores": [
                ",".join(str(cpu(node, core, thread)) for thread in range(threads))
                for core in range(cores)
            ],
            **memory,
        }
        for node in range(nodes)
    ]


def read_numa_nodes(entries: list[Json]) -> tuple[NumaNode, ...]:
    nodes: dict[int, NumaNode] = {}
    seen: set[int] = set()
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1]["id"]):
        path, number = ("spec", "numaNodes", index), int(entry["id"])
        if number in nodes:
            raise ShapeError((*path, "id"), f"unique, but NUMA node {number} is listed twice")
        distances = tuple(map(int, entry.get("distances", ())))
        if "distances" in entry and len(distances) != len(entries):
            expected = f"{len(entries)} numbers, one for each NUMA node"
            raise ShapeError((*path, "distances"), expected)
        if ("cores" in entry) == ("cpus" in entry):
            raise ShapeError(path, "a NUMA node with either `cores` or `cpus`")
        cores = _cores(entry, path, seen)
        sockets = _sockets(entry, path, cores)
        socket = int(entry.get("socket", min(sockets, default=number)))
        memory, in_use = _memory(entry, path), _sizes(entry, "inUse", path)
        nodes[number] = NumaNode(number, socket, cores, *memory, distances, in_use, sockets)
    if entries and not seen:
        raise ShapeError(("spec", "numaNodes"), "a machine with at least one CPU")
    owners = [
        each for numa in nodes.values() if numa.cores for each in numa.sockets or [numa.socket]
    ]
    if any(numa.sockets for numa in nodes.values()) and len(set(owners)) < len(owners):
        raise ShapeError(("spec", "numaNodes"), "without shared sockets where one has `sockets`")
    return tuple(nodes.values())


def _sockets(
    entry: Json, path: Path, cores: tuple[tuple[int, ...], ...]
) -> dict[int, frozenset[int]]:
    if "sockets" not in entry:
        return {}
    if "socket" in entry or "cores" not in entry:
        raise ShapeError((*path, "sockets"), "given with `cores`, and in place of `socket`")
    listed = fields.table(entry, "sockets", lambda value: fields.cpus(str(value)), path)
    socket_of = {cpu: int(socket) for socket, cpus in listed.items() for cpu in cpus}
    sockets: dict[int, frozenset[int]] = {}
    for core in filter(None, cores):
        if core[0] not in socket_of or len({socket_of.get(cpu) for cpu in core}) > 1:
            raise ShapeError((*path, "sockets"), f"such that one holds the core of CPU {core[0]}")
        sockets[socket_of[core[0]]] = sockets.get(socket_of[core[0]], frozenset()).union(core)
    return sockets


def _cores(entry: Json, path: Path, seen: set[int]) -> tuple[tuple[int, ...], ...]:
    """Where only `cpus` is known, each CPU stands in for a core."""
    if "cores" in entry:
        lists = [((*path, "cores", index), core) for index, core in enumerate(entry["cores"])]
    elif isinstance(entry["cpus"], str):
        lists = [((*path, "cpus"), entry["cpus"])]
    else:
        if len(seen) + entry["cpus"] > MAX_CPUS:
            raise ShapeError((*path, "cpus"), f"within the limit of {MAX_CPUS} CPUs on a node")
        unused = list(islice((cpu for cpu in count() if cpu not in seen), int(entry["cpus"])))
        seen.update(unused)
        return tuple((cpu,) for cpu in unused)
    cores = []
    for place, written in lists:
        cpus = fields.read(str(written), fields.cpus, place)
        if twice := cpus & seen:
            raise ShapeError(place, f"CPUs of its own, but CPU {min(twice)} is listed twice")
        seen |= cpus
        cores.append(tuple(sorted(cpus)))
    return tuple(cores) if "cores" in entry else tuple((cpu,) for cpu in cores[0])


def _memory(entry: Json, path: Path, suffix: str = "") -> tuple[int, dict[str, int]]:
    memory = fields.field(entry, f"memory{suffix}", fields.amount, path)
    hugepages = _sizes(entry, key := f"hugepages{suffix}", path)
    for name, size in hugepages.items():
        page = fields.read(name.removeprefix(HUGEPAGES), fields.amount, (*path, key, name))
        if not page or size % page.value:
            raise ShapeError((*path, key, name), f"a number of bytes that is a multiple of {page}")
    if memory is not None and sum(hugepages.values()) > memory.value:
        raise ShapeError((*path, key), f"no more than the memory, {memory}, which includes them")
    return memory.value if memory else 0, hugepages


def _sizes(holder: Json, key: str, path: Path) -> dict[str, int]:
    amounts = fields.table(holder, key, fields.amount, path)
    return {name: amount.value for name, amount in amounts.items()}


def read_devices(entries: list[Json], numa_nodes: tuple[NumaNode, ...]) -> tuple[DeviceGroup, ...]:
    ids = [numa.id for numa in numa_nodes]
    totals: dict[str, int] = {}
    groups = []
    for index, entry in enumerate(entries):
        path, resource = ("spec", "devices", index), entry["resource"]
        # Without a layout nothing is aligned, so the number of devices is all that counts.
        attached = tuple(sorted(map(int, entry.get("numaNodes", ())))) if ids else ()
        if missing := set(attached).difference(ids):
            expected = f"among the node's own, but there is no NUMA node {min(missing)}"
            raise ShapeError((*path, "numaNodes"), expected)
        totals[resource] = totals.get(resource, 0) + int(entry["count"])
        if totals[resource] > MAX_DEVICES:
            raise ShapeError((*path, "count"), f"within the limit of {MAX_DEVICES} of a resource")
        groups.append(DeviceGroup(resource, int(entry["count"]), attached))
    return tuple(groups)


def check_use(
    entries: list[Json], numa_nodes: tuple[NumaNode, ...], devices: tuple[DeviceGroup, ...]
) -> None:
    """No more can be in use or reserved on a NUMA node than is there."""
    by_id = {numa.id: numa for numa in numa_nodes}
    for index, entry in enumerate(entries):
        path, numa = ("spec", "numaNodes", index), by_id[entry["id"]]
        present = {
            "cpu": len(numa.cpus) - int(entry.get("reservedCpus", 0)),
            "memory": numa.memory - sum(numa.hugepages.values()),
            **numa.hugepages,
        }
        if present["cpu"] < 0:
            raise ShapeError((*path, "reservedCpus"), f"at most its {len(numa.cpus)} CPUs")
        for group in devices:
            if numa.id in group.numa_nodes:
                present[group.resource] = present.get(group.resource, 0) + group.size
        for name, used in numa.in_use.items():
            if used > present.get(name, 0):
                most = Quantity.of(present.get(name, 0), "binary")
                raise ShapeError((*path, "inUse", name), f"at most the {most} that it has")


def _lacks_cores(entry: Json) -> bool:
    if "cores" not in entry:
        return bool(entry["cpus"])
    return entry.keys().isdisjoint(("socket", "sockets")) and bool(entry["cores"])


def _minor(value: object) -> int:
    try:
        return parse_minor(fields.text(value))
    except Error as error:
        raise ValueError(f"a version such as `v1.34.3`, but {error.message}") from None


def _reserved_stand_ins(
    entries: list[Json], numa_nodes: tuple[NumaNode, ...], kubelet: Kubelet
) -> frozenset[int]:
    """Stand-in ids for the reserved CPUs, where only their number on each NUMA node is known."""
    counts = {entry["id"]: int(entry.get("reservedCpus", 0)) for entry in entries}
    real_ids = all("cores" in entry or isinstance(entry["cpus"], str) for entry in entries)
    if real_ids and kubelet.reserved_cpu_count:
        return frozenset()
    if kubelet.cpu_policy == "static" and kubelet.reserved_cpus and not any(counts.values()):
        expected = "given with CPU ids or `reservedCpus`, to tell where `reservedSystemCPUs` lie"
        raise ShapeError(("spec", "numaNodes"), expected)
    return frozenset(
        cpu
        for numa in numa_nodes
        for cpu in [cpu for core in numa.cores for cpu in core][: counts[numa.id]]
    )


def _capacity(
    numa_nodes: tuple[NumaNode, ...], devices: tuple[DeviceGroup, ...]
) -> dict[str, Quantity]:
    amounts = [(group.resource, Quantity.of(group.size)) for group in devices]
    for numa in numa_nodes:
        amounts.append(("cpu", Quantity.of(len(numa.cpus))))
        sizes = {"memory": numa.memory, **numa.hugepages}
        amounts += [(name, Quantity.of(size, "binary")) for name, size in sizes.items()]
    capacity: dict[str, Quantity] = {}
    for name, amount in amounts:
        capacity[name] = capacity.get(name, ZERO) + amount
    return capacity


def _pods(kubelet: Kubelet, cpus: Quantity) -> Quantity:
    return Quantity.of(
        min(kubelet.pods_per_core * cpus.value or kubelet.max_pods, kubelet.max_pods)
    )
