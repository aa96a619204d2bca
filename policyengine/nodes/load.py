"""Turns the documents that describe nodes into NodeProfiles, and those into a Fleet."""

import json
from collections.abc import Iterable, Iterator

from policyengine.base.errors import Error, Errors, flatten
from policyengine.base.json_paths import Json, ShapeError, dotted
from policyengine.manifests.manifest import Manifest
from policyengine.model.fleet import Fleet
from policyengine.model.kubelet.start_failures import config_faults, machine_faults
from policyengine.model.node import Node
from policyengine.model.versions import Version
from policyengine.nodes.assignment import NodeAssignment
from policyengine.nodes.merge import error_in_source, merge
from policyengine.nodes.part import SETTINGS, Parts, Role, settings_unknown
from policyengine.nodes.profile import identity, node_from_profile, pool_of, pool_size
from policyengine.nodes.sources import parts_of

MAX_COUNTED_NODES = 20_000
"""Four times what Kubernetes supports in a cluster."""


def load_fleet(
    manifests: Iterable[Manifest], version: Version, discovered: Iterable[Manifest] = ()
) -> Fleet:
    """`discovered` documents were found among the manifests. Incomplete ones make no node."""
    described = describe(manifests, version, discovered)
    return Fleet(each for data, node in described for each in pool_of(node, data["spec"]))


def describe(
    manifests: Iterable[Manifest],
    version: Version,
    discovered: Iterable[Manifest] = (),
    name: str | None = None,
) -> list[tuple[Json, Node]]:
    """Each node or pool with its NodeProfile, by name. `name` is for one that nothing names."""
    assignment = NodeAssignment(parts_of(manifests, discovered), name)
    errors, described = assignment.errors, []
    built: dict[str, Node] = {}
    for node, parts in sorted(assignment.nodes.items()):
        labels = assignment.labels(node)
        metadata = {"name": node, **({"labels": labels} if labels else {})}
        attempts = [parts]
        if found := [role for role in SETTINGS if role in parts and parts[role].discovered]:
            # Settings found among the manifests may be a fragment. If invalid, rules report them.
            attempts.append({role: part for role, part in parts.items() if role not in found})
        for attempt in attempts:
            try:
                described.append(_describe(metadata, attempt, version, built))
                break
            except Error as error:
                if attempt is attempts[-1]:
                    errors += flatten(error)
    errors += _pool_errors(described, assignment.nodes)
    if errors:
        raise Errors(list({str(error): error for error in errors}.values()))
    return described


def _pool_errors(described: list[tuple[Json, Node]], parts: dict[str, Parts]) -> Iterator[Error]:
    pools = [(d["spec"], node) for d, node in described if pool_size(d["spec"]) > 1]
    names = {node.name for _, node in described} - {node.name for _, node in pools}
    total = 0
    for spec, node in pools:
        if (total := total + pool_size(spec)) > MAX_COUNTED_NODES:
            message = f"the profiles' counts pass the limit of {MAX_COUNTED_NODES:,} nodes"
            yield error_in_source(parts[node.name], ("count",), message)
            return
        if taken := next((each.name for each in pool_of(node, spec) if each.name in names), None):
            message = f"this makes a node `{taken}`, and another has that name"
            yield error_in_source(parts[node.name], ("count",), message, "rename one of them")


def _describe(
    metadata: Json, parts: Parts, version: Version, built: dict[str, Node]
) -> tuple[Json, Node]:
    try:
        spec = merge(parts)
        if Role.node in parts:
            spec = {"count": 1} | spec  # Once saved, it must not pass for a sample of a pool.
        data = {
            "apiVersion": "policyengine/v1",
            "kind": "NodeProfile",
            "metadata": metadata,
            "spec": spec,
        }
        key = json.dumps(spec | {"taints": None}, sort_keys=True)
        if key not in built:
            built[key] = _checked(node_from_profile(data, version), spec, parts)
    except ShapeError as error:
        path = error.path[1:]
        raise error_in_source(parts, path, f"`{dotted(path)}` must be {error.expected}") from None
    name, labels, taints = identity(data)
    sample = "count" not in spec
    return data, built[key]._replace(name=name, labels=labels, taints=taints, sample=sample)


def _checked(node: Node, spec: Json, parts: Parts) -> Node:
    counted = node.capacity.get("cpu")
    if node.numa_nodes and counted is not None and counted.value != len(node.cpus):
        message = f"`{node.name}` has {counted} CPUs, but {len(node.cpus)} in its NUMA nodes"
        raise error_in_source(parts, ("capacity", "cpu"), message)
    if not settings_unknown(spec):
        faults = config_faults(spec.get("kubelet", {}), node.version) or list(machine_faults(node))
        if faults:
            raise Errors(
                [
                    error_in_source(
                        parts, ("kubelet", *path), f"the kubelet would not start: {message}", hint
                    )
                    for path, message, hint in faults
                ]
            )
    return node
