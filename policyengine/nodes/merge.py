"""Merges the parts that describe one node into the `spec` of a NodeProfile."""

from policyengine.base import fields
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, Path, dig
from policyengine.model.node import MAX_DEVICES
from policyengine.model.resource_names import is_extended
from policyengine.nodes.nvidia_smi import GPU, with_gpus
from policyengine.nodes.part import PROFILES, SETTINGS, Part, Parts, Role, settings_unknown
from policyengine.nodes.profile import long_form, read_numa_nodes
from policyengine.nodes.sriov import with_virtual_functions

_NUMA_NODE_FIELDS = (
    "id",
    "socket",
    "sockets",
    "cores",
    "cpus",
    "reservedCpus",
    "memory",
    "hugepages",
    "distances",
    "inUse",
)


def merge(parts: Parts) -> Json:
    ordered = [parts[role] for role in sorted(parts)]
    spec: Json = {}
    for part in ordered:
        spec |= part.spec
    for key in ("nodeSelector", "kubelet", "unknown", "capacity", "allocatable", "taints"):
        spec.pop(key, None)
    gpus, state, policies = (spec.pop(key, None) for key in ("gpus", "sriov", "policies"))

    taints = [taint for part in ordered for taint in part.spec.get("taints", ())]
    if taints:
        spec["taints"] = list({repr(sorted(taint.items())): taint for taint in taints}.values())
    spec |= kubelet_settings(ordered)
    for part in ordered:
        # Totals over the zones only stand in for reservations that nothing else states.
        if part.role is not Role.topology or "unknown" in spec:
            for key in ("capacity", "allocatable"):
                if part.spec.get(key):
                    spec[key] = spec.get(key, {}) | part.spec[key]

    layouts = [part for part in ordered if "numaNodes" in part.spec or "hardware" in part.spec]
    tunings = [part.tune for part in ordered if part.tune]
    if layouts and (len(layouts) > 1 or tunings or gpus or layouts[0].role not in PROFILES):
        spec.pop("hardware", None)
        spec["numaNodes"] = _numa_nodes(layouts)
        if not any("cores" in entry or entry["cpus"] for entry in spec["numaNodes"]):
            return _without_layout(spec)
    for tune in tunings:
        spec = tune(spec)
    if Role.topology in parts:
        spec = _with_unattached_devices(spec)
    if layouts and not any(map(_lists_devices, ordered)):
        spec["unknown"] = [*spec.get("unknown", ()), "devices"]
    # A Node that lists no GPUs offers none, whatever is plugged in.
    offered = parts[Role.node].spec.get("capacity") if Role.node in parts else None
    if gpus and (offered is None or GPU in offered):
        spec = with_gpus(spec, gpus)
    if state or policies:
        spec = with_virtual_functions(spec, state, policies or [])
    return spec


def _lists_devices(part: Part) -> bool:
    """Whether a device or a size of hugepages that it leaves out is absent from the node."""
    if part.role in PROFILES:
        return "devices" not in part.spec.get("unknown", ())
    return part.role is Role.topology or "capacity" in part.spec


def kubelet_settings(ordered: list[Part]) -> Json:
    """A profile's own fields go over the best export. Both go over what was only inferred."""
    inferred: Json = {}
    stated: Json | None = None
    unknown = None if ordered[-1].role in PROFILES else ["kubelet"]
    for part in ordered:
        kubelet = part.spec.get("kubelet")
        not_known = settings_unknown(part.spec)
        if part.role is Role.flags and not (not_known and stated is None):
            stated = _with_flags(stated or {}, part.spec["kubelet"])
        elif not_known:
            inferred |= kubelet or {}
            unknown = ["options"] if unknown == ["options"] else not_known
        elif kubelet is not None:
            stated = kubelet if part.role in SETTINGS else (stated or {}) | kubelet
    if stated is not None:
        # A kubelet may have had these from its command line.
        reported = {
            key: inferred[key]
            for key in ("topologyManagerPolicy", "topologyManagerScope")
            if key in inferred
        }
        return {"kubelet": reported | stated}
    return ({"kubelet": inferred} if inferred else {}) | ({"unknown": unknown} if unknown else {})


def _with_flags(config: Json, flags: Json) -> Json:
    """A flag replaces the whole of the file's setting, but feature gates are merged."""
    merged = config | flags
    if "featureGates" in flags and isinstance(config.get("featureGates"), dict):
        merged["featureGates"] = config["featureGates"] | flags["featureGates"]
    if "evictionHard" in flags:
        merged.pop("mergeDefaultEvictionSettings", None)
    return merged


def _numa_nodes(layouts: list[Part]) -> list[Json]:
    merged: dict[int, Json] = {}
    earlier: tuple[Part, dict[int, int]] | None = None
    for part in layouts:
        entries = part.spec.get("numaNodes") or long_form(part.spec["hardware"])
        if any(entry.get("cores") or entry.get("cpus") for entry in entries):
            padded = [entry if "cores" in entry else {"cpus": 0} | entry for entry in entries]
            counts = {numa.id: len(numa.cpus) for numa in read_numa_nodes(padded) if numa.cpus}
            if earlier and earlier[1] != counts:
                source = earlier[0].manifest
                message = f"the CPUs by NUMA node are {counts} here, and {earlier[1]} in "
                raise part.error(("numaNodes",), message + (source.file or source.kind))
            earlier = part, counts
        for entry in entries:
            # An export rounds memory down to a MiB, where a NodeResourceTopology is exact.
            kept = merged.get(entry["id"], {"cpus": 0})
            exact = (
                {"memory": kept["memory"]} if part.role is Role.numactl and "memory" in kept else {}
            )
            merged[entry["id"]] = kept | entry | exact
    return [
        {
            key: entry[key]
            for key in _NUMA_NODE_FIELDS
            if key in entry and (key != "cpus" or "cores" not in entry)
        }
        for _, entry in sorted(merged.items())
    ]


def _without_layout(spec: Json) -> Json:
    """Zones that do not say how many CPUs they have still give the number of devices."""
    totals: dict[str, int] = {}
    for group in spec.get("devices", ()):
        totals[group["resource"]] = totals.get(group["resource"], 0) + group["count"]
    rest = {key: value for key, value in spec.items() if key not in ("numaNodes", "devices")}
    return rest | {"capacity": totals | spec.get("capacity", {})}


def _with_unattached_devices(spec: Json) -> Json:
    """A NodeResourceTopology lists every device that has an affinity, so the others have none."""
    listed = {group["resource"] for group in spec.get("devices", ())}
    others = [
        {"resource": name, "count": total.value}
        for name, total in fields.table(spec, "allocatable", fields.amount, ("spec",)).items()
        if is_extended(name) and name not in listed and 0 < total.value <= MAX_DEVICES
    ]
    return spec | {"devices": spec.get("devices", []) + others} if others else spec


def error_in_source(parts: Parts, path: Path, message: str, help: str | None = None) -> Error:
    """An error in the document that supplied the value at `path` of the merged `spec`."""
    ranked = [parts[role] for role in sorted(parts, reverse=True)]
    sources = (
        part
        for length in range(len(path), 0, -1)
        for part in ranked
        if dig(part.spec, path[:length]) is not None
    )
    fallback = parts.get(Role.gpus, ranked[0]) if path[:1] == ("devices",) else ranked[0]
    return next(sources, fallback).error(path, message, help)
