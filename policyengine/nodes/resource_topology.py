"""A NodeResourceTopology, as part of a profile."""

import re

from policyengine.base import fields
from policyengine.base.json_paths import Json, Path, ShapeError, mappings_at
from policyengine.base.quantity import Quantity
from policyengine.manifests.manifest import Manifest
from policyengine.model.node import MAX_NUMA_NODES
from policyengine.model.resource_names import is_extended, is_hugepages
from policyengine.nodes.part import Part, Role, name_and_labels

_OLD_POLICIES = {
    "None": "none",
    "BestEffort": "best-effort",
    "Restricted": "restricted",
    "SingleNUMANode": "single-numa-node",
}


def topology_part(manifest: Manifest) -> Part:
    name, _ = name_and_labels(manifest)
    zones = _zones(manifest.data)
    entries, devices, reserved_memory = [], [], []
    by_zone = {number: _zone_amounts(zone, path) for number, (path, zone) in zones.items()}
    cpus, memory = (
        sum(amounts[name][1] for amounts in by_zone.values() if name in amounts)
        for name in ("cpu", "memory")
    )
    for number, (path, zone) in zones.items():
        entry: Json = {"id": number, "cpus": 0} if cpus else {"id": number}
        amounts = by_zone[number]
        pages = {key: size for key, (size, _, _) in amounts.items() if is_hugepages(key) and size}
        for resource, (capacity, allocatable, _) in amounts.items():
            if resource == "cpu":
                entry["cpus"] = capacity
                if capacity > allocatable and cpus:
                    entry["reservedCpus"] = capacity - allocatable
            elif resource == "memory":
                # Its capacity includes the hugepages, and its allocatable does not.
                usable = max(capacity - sum(pages.values()), allocatable)
                entry["memory"] = _bytes(usable + sum(pages.values()))
                if usable > allocatable > 0:
                    limits = {"memory": _bytes(usable - allocatable)}
                    reserved_memory.append({"numaNode": number, "limits": limits})
            elif is_extended(resource) and allocatable:
                devices.append({"resource": resource, "count": allocatable, "numaNodes": [number]})
        if pages:
            entry["hugepages"] = {key: _bytes(size) for key, size in pages.items()}
        if distances := _distances(zone, path, zones):
            entry["distances"] = distances
        if in_use := {
            key: _bytes(total - free) if key == "memory" or key in pages else total - free
            for key, (_, total, free) in amounts.items()
            if total > free and key != "ephemeral-storage"
        }:
            entry["inUse"] = in_use
        entries.append(entry)

    # A kubelet offers CPUs or memory by NUMA node only under the static policy for them.
    kubelet = _policies(manifest.data)
    unknown = "options" if "topologyManagerPolicy" in kubelet else "kubelet"
    spec: Json = {"numaNodes": entries, "kubelet": kubelet, "unknown": [unknown], "allocatable": {}}
    if cpus:
        kubelet["cpuManagerPolicy"] = "static"
        spec["allocatable"]["cpu"] = cpus
    if memory:
        kubelet |= {"memoryManagerPolicy": "Static", "reservedMemory": reserved_memory}
        spec["allocatable"]["memory"] = _bytes(memory)
    if devices:
        spec["devices"] = devices
    return Part(Role.topology, manifest, name, spec, places={"numaNodes": ("zones",)})


def _bytes(size: int) -> str:
    return str(Quantity.of(size, "binary"))


def _zones(data: Json) -> dict[int, tuple[Path, Json]]:
    """The zones that are NUMA nodes, by ascending id."""
    zones: dict[int, tuple[Path, Json]] = {}
    for index, zone in enumerate(mappings_at(data, "zones", ())):
        if zone.get("type") == "Node":
            match = re.fullmatch(r"node-([0-9]{1,2})", str(zone.get("name")))
            if match is None or int(match[1]) >= MAX_NUMA_NODES or int(match[1]) in zones:
                expected = f"a name of its own, from `node-0` to `node-{MAX_NUMA_NODES - 1}`"
                raise ShapeError(("zones", index, "name"), expected)
            zones[int(match[1])] = (("zones", index), zone)
    if not zones:
        raise ShapeError(("zones",), "a list with a zone of type `Node`")
    return dict(sorted(zones.items()))


def _zone_amounts(zone: Json, path: Path) -> dict[str, tuple[int, int, int]]:
    """Capacity, allocatable and available, by resource."""
    amounts = {}
    for index, item in enumerate(mappings_at(zone, "resources", path)):
        place = (*path, "resources", index)
        capacity, allocatable, available = (
            fields.read(item.get(key), fields.amount, (*place, key)).value
            for key in ("capacity", "allocatable", "available")
        )
        if not available <= allocatable <= capacity:
            raise ShapeError(place, "such that available <= allocatable <= capacity")
        name = fields.read(item.get("name"), fields.text, (*place, "name"))
        amounts[name] = (capacity, allocatable, available)
    return dict(sorted(amounts.items()))


def _distances(zone: Json, path: Path, zones: dict[int, tuple[Path, Json]]) -> list[int] | None:
    costs = {
        str(cost.get("name")): fields.field(cost, "value", fields.count, (*path, "costs", index))
        for index, cost in enumerate(mappings_at(zone, "costs", path))
    }
    found = [cost for _, other in zones.values() if (cost := costs.get(other["name"]))]
    return found if len(found) == len(zones) else None


def _policies(data: Json) -> Json:
    kubelet: Json = {}
    old = data.get("topologyPolicies")
    if isinstance(old, list) and old:
        policy = str(old[0]).removesuffix("ContainerLevel").removesuffix("PodLevel")
        if not isinstance(old[0], str) or policy not in _OLD_POLICIES:
            raise ShapeError(("topologyPolicies", 0), "a policy such as `RestrictedPodLevel`")
        kubelet["topologyManagerPolicy"] = _OLD_POLICIES[policy]
        if old[0].endswith("PodLevel"):
            kubelet["topologyManagerScope"] = "pod"
    for attribute in mappings_at(data, "attributes", ()):
        name, value = attribute.get("name"), attribute.get("value")
        if name in ("topologyManagerPolicy", "topologyManagerScope"):
            kubelet[name] = value
        elif name == "topologyManagerMaxNUMANodes":
            kubelet["topologyManagerPolicyOptions"] = {"max-allowable-numa-nodes": str(value)}
    return kubelet
