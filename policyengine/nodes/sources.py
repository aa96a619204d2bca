"""Reads the files that are given as nodes, and recognises each document in them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from policyengine.base.errors import Error, Errors, nearest
from policyengine.base.files import decode
from policyengine.base.json_paths import ShapeError
from policyengine.manifests.inputs.paths import Inputs
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import is_candidate
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.own_formats import schema_errors
from policyengine.manifests.pastes import Format, is_document, sections
from policyengine.manifests.reader import from_configz, piece_documents
from policyengine.model.kubelet.config import FIELDS
from policyengine.model.selectors import from_labels
from policyengine.nodes.describe_node import read_description
from policyengine.nodes.exports import kubelet_part, node_part
from policyengine.nodes.kubelet_flags import read_flags
from policyengine.nodes.lscpu_numactl import read_lscpu, read_lscpu_json, read_numactl
from policyengine.nodes.nvidia_smi import read_gpus
from policyengine.nodes.openshift import kubelet_config_part, overlapping_sets, performance_part
from policyengine.nodes.part import Output, Part, Role, name_and_labels
from policyengine.nodes.resource_topology import topology_part
from policyengine.nodes.sriov import policy_part, state_part

_GROUPS = {
    "Node": "v1",
    "NodeResourceTopology": "topology.node.k8s.io",
    "KubeletConfiguration": "kubelet.config.k8s.io",
    "KubeletConfig": "machineconfiguration.openshift.io",
    "MachineConfigPool": "machineconfiguration.openshift.io",
    "PerformanceProfile": "performance.openshift.io",
    "SriovNetworkNodePolicy": "sriovnetwork.openshift.io",
    "SriovNetworkNodeState": "sriovnetwork.openshift.io",
    "NodeProfile": "policyengine",
}

_READERS = {
    Format.describe_node: read_description,
    Format.gpu_topology: read_gpus,
    Format.kubelet_flags: read_flags,
    Format.lscpu: read_lscpu,
    Format.numactl: read_numactl,
}
_NAMED_EXPORT = r"lscpu|numactl|nvidia-smi|describe|flags|configz"
_TEXT_FILE = r"[^.]*|.*\.(?:txt|out|env)"
_LARGEST_PASTE = 64 << 20
_SAMPLE = 1 << 16
_ACCEPTED = (
    "give a NodeProfile, Node, NodeResourceTopology, kubelet settings or SR-IOV policies, or the "
    "output of `kubectl describe node`, `lscpu -p`, `numactl -H` or `nvidia-smi topo -m`"
)


def read_nodes(paths: Iterable[str | os.PathLike[str]]) -> list[Manifest]:
    """The documents that describe nodes. Raises Error for a path that holds none."""
    manifests = []
    for path in dict.fromkeys(os.fspath(path) for path in paths):
        texts = set(_text_files(path))
        with Inputs([path, *texts]) as inputs:
            for error in inputs.errors:
                raise error
            found = [
                manifest
                for piece in _whole_pastes(inputs.pieces)
                for manifest in _read(piece, optional=piece.file in texts)
            ]
        if not found:
            raise Error("describes no node", path, help=_ACCEPTED)
        manifests += found
    return manifests


def _text_files(directory: str) -> Iterator[str]:
    """A directory is searched for YAML and JSON anyway."""
    for folder, below, names in os.walk(directory):
        below[:] = [name for name in below if not name.startswith(".")]
        for name in names:
            path = os.path.join(folder, name)
            if (
                (re.search(_NAMED_EXPORT, name) or re.fullmatch(_TEXT_FILE, name))
                and not (
                    name.startswith(".") or name.endswith((".sh", ".md")) or is_candidate(name)
                )
                and os.path.isfile(path)
                and os.path.getsize(path) <= _LARGEST_PASTE
            ):
                yield path


def _whole_pastes(pieces: list[Piece]) -> Iterator[Piece]:
    """Rejoins a large file of pasted text, which was split into pieces as if it were YAML."""
    for _, same in groupby(pieces, key=lambda piece: piece.file):
        first, *rest = same
        if first.offset is not None:
            with open(first.source, "rb") as file:
                if sections(decode(head := file.read(_SAMPLE))):
                    whole = head + file.read(_LARGEST_PASTE)
                    if len(whole) > _LARGEST_PASTE:
                        limit = f"is past the limit of {_LARGEST_PASTE >> 20} MiB for pasted text"
                        raise Error(limit, first.file)
                    first, rest = Piece.of(whole, first.file, first.scope), []
        yield from (first, *rest)


def _read(piece: Piece, optional: bool) -> list[Manifest]:
    """An `optional` file was found in a directory and not named, so it may be unrelated."""
    if piece.offset is not None or piece.skip:
        return [] if optional else _documents(piece)
    text = piece.text()
    if not (pasted := sections(text)):
        if optional and not re.search(_NAMED_EXPORT, os.path.basename(piece.file)):
            return []
        # A pipe cannot be read again.
        return _documents(piece._replace(source=text.encode()))
    found: list[Manifest] = []
    unusable = []
    for format, line, part in pasted:
        if format in _READERS:
            found += _READERS[format](part, piece.file, line)
        elif format:
            unusable.append(format.error(piece.file, line, "a description of a node"))
        elif is_document(part):
            found += _documents(piece._replace(source=part.encode(), line=line))
    if unusable and not (found or optional):
        raise unusable[0]
    return found


def _documents(piece: Piece) -> list[Manifest]:
    mappings = [
        read_lscpu_json(each) if not each.kind and isinstance(each.data.get("cpus"), list) else each
        for each in piece_documents(piece)
    ]
    for each in mappings:
        if each.api_version == "policyengine/v1" and not describes_nodes(each):
            raise each.error(("kind",), "`kind` must be `NodeProfile`")
    return [each for each in mappings if describes_nodes(each)]


def describes_nodes(manifest: Manifest) -> bool:
    """Other projects have kinds named Node and NodeProfile too."""
    if isinstance(manifest, Output):
        return True
    if not manifest.kind:
        return from_configz(manifest) is not manifest
    group = (manifest.api_version or "").partition("/")[0]
    ours = manifest.kind == "NodeProfile" and "." not in group
    return ours or (manifest.kind in _GROUPS and group in ("", _GROUPS[manifest.kind]))


def parts_of(given: Iterable[Manifest], discovered: Iterable[Manifest]) -> list[Part]:
    manifests = [(each, False) for each in given if describes_nodes(each)]
    manifests += [(each, True) for each in discovered if describes_nodes(each) and not each.partial]
    pools = [manifest for manifest, _ in manifests if manifest.kind == "MachineConfigPool"]
    parts, errors = [], list[Error]()
    valid: set[str] = set()
    for manifest, is_discovered in manifests:
        try:
            if manifest.kind == "NodeProfile":
                parts.append(_profile_part(manifest, valid)._replace(discovered=is_discovered))
            elif manifest.kind == "PerformanceProfile" and (found := [*overlapping_sets(manifest)]):
                # Among the manifests, a rule reports it.
                errors += [] if is_discovered else [manifest.error(*each) for each in found]
            elif manifest.kind != "MachineConfigPool":
                parts.append(export_part(manifest, pools)._replace(discovered=is_discovered))
        except Errors as several:
            errors += several.errors
        except ShapeError as error:
            if manifest.kind == "NodeProfile" or not is_discovered:
                errors.append(manifest.error(error.path, str(error)))
    if errors:
        raise Errors(errors)
    return _without_stubs(parts)


def _without_stubs(parts: list[Part]) -> list[Part]:
    """Drops Nodes without a capacity, and lone SR-IOV states, that were found among the manifests.

    One is kept for its labels if a profile or a NodeResourceTopology describes that node, and no
    full Node does.
    """
    labelled = {part.name for part in parts if part.role in (Role.profile, Role.topology)}
    labelled -= {part.name for part in parts if part.role is Role.node and "capacity" in part.spec}
    kept = [
        part
        for part in parts
        if not (part.discovered and part.role is Role.node)
        or "capacity" in part.spec
        or part.name in labelled
    ]
    named = {part.name for part in kept if part.role in (Role.profile, Role.topology, Role.node)}
    return [p for p in kept if not (p.discovered and p.role is Role.sriov_state) or p.name in named]


def export_part(manifest: Manifest, pools: list[Manifest]) -> Part:
    if isinstance(manifest, Output):
        if manifest.role is Role.node:
            return node_part(manifest)
        labels = manifest.data.get("metadata", {}).get("labels", {})
        spec = manifest.data["spec"]
        return Part(manifest.role, manifest, manifest.name, spec, labels, places={"kubelet": ()})
    match manifest.kind:
        case "Node":
            return node_part(manifest)
        case "NodeResourceTopology":
            return topology_part(manifest)
        case "PerformanceProfile":
            return performance_part(manifest)
        case "KubeletConfig":
            return kubelet_config_part(manifest, pools)
        case "SriovNetworkNodePolicy":
            return policy_part(manifest)
        case "SriovNetworkNodeState":
            return state_part(manifest)
    return kubelet_part(from_configz(manifest))


def _profile_part(manifest: Manifest, valid: set[str]) -> Part:
    """Profiles that differ only in the values of their metadata are validated once."""
    metadata = manifest.data.get("metadata")
    if isinstance(metadata, dict) and isinstance(metadata.get("name"), bool) and manifest.document:
        # kubectl never reads a profile, and other YAML writers leave a name such as `n` bare.
        _, written = manifest.document.layout.follow((*manifest.root, "metadata", "name"))[-1]
        manifest.name = metadata["name"] = manifest.document.text[written.start : written.end]
    outline = manifest.data | {"metadata": isinstance(metadata, dict) and list(metadata)}
    if (content := json.dumps(outline)) not in valid:
        if errors := schema_errors(manifest, "nodeprofile") or _misspelt_settings(manifest):
            raise Errors(errors)
        valid.add(content)
    name, labels = name_and_labels(manifest)
    spec = manifest.data["spec"]
    if selector := from_labels(spec.get("nodeSelector")):
        for key in sorted(spec.keys() & {"count", "zones"}):
            raise ShapeError(("spec", key), "left out beside `nodeSelector`, which selects Nodes")
        return Part(Role.pool_profile, manifest, name, spec, labels, selector)
    return Part(Role.profile, manifest, name, spec, labels)


def _misspelt_settings(manifest: Manifest) -> list[Error]:
    """A whole configuration may be pasted in, so only a near miss of a field is refused."""
    return [
        manifest.error(
            ("spec", "kubelet", key),
            f"the kubelet has no setting `{key}`",
            f"did you mean `{meant}`?",
        )
        for key in manifest.data["spec"].get("kubelet", ())
        if key not in FIELDS and (meant := nearest(key, FIELDS, likeness=0.88))
    ]
