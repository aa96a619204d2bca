"""`nodes`: builds NodeProfiles from what can be exported of a node."""

from collections.abc import Iterable
from typing import NamedTuple

from policyengine.base.json_paths import Json
from policyengine.manifests.from_python import Paths, as_paths
from policyengine.manifests.manifest import Manifest
from policyengine.model.node import Node
from policyengine.model.versions import Version
from policyengine.nodes.load import describe
from policyengine.nodes.sources import read_nodes


class NodeProfile(NamedTuple):
    """One node, or a pool with a `count`, as a document to save and as the model sees it."""

    data: Json
    """The NodeProfile document."""
    node: Node


def node_profiles(
    paths: Paths = (),
    objects: Iterable[Json] = (),
    version: Version | None = None,
    name: str | None = None,
    idle: bool = False,
) -> list[NodeProfile]:
    """One for each node that the files and the objects describe, by name.

    `name` is for a node that nothing names. `idle` leaves out what running pods hold.
    """
    version = version or Version()
    manifests = [*read_nodes(as_paths(paths)), *map(Manifest.of, objects)]
    profiles = [NodeProfile(*found) for found in describe(manifests, version, name=name)]
    return [_idle(profile) for profile in profiles] if idle else profiles


def _idle(profile: NodeProfile) -> NodeProfile:
    data, node = profile
    spec = _without_use(data["spec"])
    if "numaNodes" in spec:
        spec["numaNodes"] = [_without_use(entry) for entry in spec["numaNodes"]]
    return NodeProfile(data | {"spec": spec}, node.idle())


def _without_use(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key not in ("inUse", "runningPods")}
